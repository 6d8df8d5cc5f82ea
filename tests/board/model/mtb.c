#include "tests/board/model/model.h"

#define REACH 0x8000U /* bytes */
#define ENABLED BIT(31)
#define WRAPPED BIT(2)
#define EXC_RETURN UINT32_C(0xfffffff8)

uint32_t mtb_read(const struct mtb *mtb, uint32_t offset)
{
    const uint32_t registers[] = {mtb->position, mtb->master, mtb->flow, RAM_BASE};

    return offset / 4 < COUNT_OF(registers) ? registers[offset / 4] : 0;
}

void mtb_write(struct mtb *mtb, uint32_t offset, uint32_t value)
{
    mtb->is_first |= offset == 4 && value & ~mtb->master & ENABLED;
    if (offset == 0)
        mtb->position = value & (REACH - 4);
    else if (offset == 4)
        mtb->master = value & (ENABLED | 0x1f);
    else if (offset == 8)
        mtb->flow = value & (REACH - 1) & ~BIT(2);
}

static void record(struct board *board, uint32_t source, uint32_t destination)
{
    struct mtb *mtb = &board->mtb;
    const uint32_t at = mtb->position & ~UINT32_C(7), within = (UINT32_C(16) << (mtb->master & 0xf)) - 1;

    if (!(mtb->master & ENABLED))
        return;
    store_le32(board->ram + at, source);
    store_le32(board->ram + at + 4, destination | mtb->is_first);
    mtb->is_first = false;
    mtb->position =
        merge_bits(mtb->position, at + 8, within & ~UINT32_C(7)) | ((at + 8) & within ? 0 : WRAPPED);
    if (mtb->flow & 1 && (mtb->position & ~UINT32_C(7)) == (mtb->flow & ~UINT32_C(7)))
        mtb->master &= ~ENABLED;
}

static void arrive(struct board *board, uint32_t address)
{
    struct mtb *mtb = &board->mtb;

    if (mtb->has_returned)
        record(board, EXC_RETURN | 1, address);
    else if (mtb->next && address != mtb->next)
        record(board, mtb->last, address);
    mtb->has_returned = false;
}

void mtb_step(struct board *board, uint32_t address)
{
    const uint8_t *code = bus_memory(board, address, 2);

    arrive(board, address);
    board->mtb.last = address;
    board->mtb.next = address + (code && load_le16(code) >= 0xe800 ? 4 : 2);
}

void mtb_enter(struct board *board, uint32_t resume)
{
    struct mtb *mtb = &board->mtb;
    const uint8_t *code = bus_memory(board, mtb->last, 2);
    const bool is_chained = mtb->has_returned,
               has_faulted = resume == mtb->last && code && load_le16(code) != 0xe7fe;

    if (!is_chained && !has_faulted)
        arrive(board, resume);
    record(board, (is_chained ? EXC_RETURN : resume) | 1, board->core.pc);
    mtb->has_returned = false;
    mtb->next = 0;
}

void mtb_return(struct board *board)
{
    record(board, board->mtb.last | 1, EXC_RETURN);
    board->mtb.has_returned = true;
}
