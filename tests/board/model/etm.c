#include "tests/board/model/model.h"

#include <inttypes.h>
#include <stdlib.h>

#define SYNC_PERIOD 1024 /* bytes */
#define I_SYNC_TRACE_ON 0x21
#define I_SYNC_OVERFLOW 0x41
#define LEAST_COUNT 4 /* of cycles */
#define TAIL_CHAIN UINT32_C(0xfffffffe)

enum flow {
    GOES_ON,
    BARRIER,
    DIRECT,
    INDIRECT,
};

struct etm {
    struct etm_output output;
    FILE *listing;  /* may be NULL */
    long size;      /* of all the trace so far */
    uint8_t reason; /* for the next I-sync of version 3 */
    bool counts_cycles, has_counted;
    uint64_t counted_at; /* in cycles */
    unsigned version, entries;
    bool has_quirks;
    long synced_at;             /* negative before the first sync */
    bool has_last, last_passes; /* an instruction whose outcome is not known yet */
    uint32_t last;
    bool owes_address; /* after an indirect branch, a return or, in version 4, an entry */
    bool is_off;       /* since the last sync */
    bool has_returned; /* and no instruction has run since */
    uint32_t address;  /* that was sent last */
    unsigned atom_count;
    uint32_t atoms;
};

struct etm *etm_new(unsigned version, bool has_quirks, bool counts_cycles, struct etm_output output)
{
    struct etm *etm = model_allocate(1, sizeof *etm);
    *etm = (struct etm){output,
                        .reason = I_SYNC_TRACE_ON,
                        .counts_cycles = counts_cycles,
                        .version = version,
                        .has_quirks = has_quirks,
                        .synced_at = -1};
    return etm;
}

static void put_in_file(void *file, uint8_t byte)
{
    fputc(byte, file);
}

bool etm_open(struct board *board, const char *path, unsigned version, bool has_quirks)
{
    char listing[512];
    etm_close(board);
    snprintf(listing, sizeof listing, "%s.txt", path);
    board->etm = etm_new(version, has_quirks, false, (struct etm_output){put_in_file, fopen(path, "wb")});
    board->etm->listing = fopen(listing, "w");
    if (!board->etm->output.context || !board->etm->listing)
        etm_close(board);
    return board->etm;
}

static void put(struct etm *etm, uint32_t byte)
{
    etm->output.put(etm->output.context, (uint8_t)byte);
    etm->size++;
}

/* These two write one packet of atoms, of whichever kind fits, and return how many it holds. */
static unsigned put_old_atoms(struct etm *etm, unsigned run, unsigned left)
{
    if (!run && left >= 2) {
        put(etm, 0x8a | (etm->atoms & 2 ? 0 : 4));
        return 2;
    }
    put(etm, 0x80 | run << 2 | (run < left ? 0x40 : 0));
    return MIN_OF(run + 1, left);
}

static unsigned put_new_atoms(struct etm *etm, unsigned run, unsigned left)
{
    static const struct {
        uint8_t count, atoms, header;
    } patterns[] = {{5, 0x1e, 0xf5}, {5, 0x00, 0xd5}, {5, 0x0a, 0xd6}, {5, 0x15, 0xd7},
                    {4, 0xe, 0xdc},  {4, 0x0, 0xdd},  {4, 0xa, 0xde},  {4, 0x5, 0xdf}};
    static const uint8_t short_headers[] = {0, 0xf6, 0xd8, 0xf8};
    if (run >= 3 && left >= 4) {
        const unsigned count = MIN_OF(run + 1, left);
        put(etm, (run < left ? 0xe0 : 0xc0) | (count - 4));
        return count;
    }
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (left >= patterns[i].count && (etm->atoms & (BIT(patterns[i].count) - 1)) == patterns[i].atoms) {
            put(etm, patterns[i].header);
            return patterns[i].count;
        }
    }
    const unsigned count = MIN_OF(left, 3);
    put(etm, short_headers[count] | (etm->atoms & (BIT(count) - 1)));
    return count;
}

static void flush_atoms(struct etm *etm)
{
    while (etm->atom_count) {
        const unsigned run = (unsigned)__builtin_ctz(~etm->atoms);
        const unsigned count = (etm->version == 3 ? put_old_atoms : put_new_atoms)(etm, run, etm->atom_count);
        etm->atom_count -= count;
        etm->atoms >>= count;
    }
}

void etm_close(struct board *board)
{
    struct etm *etm = board->etm;
    if (etm && etm->output.context) {
        flush_atoms(etm);
        fclose(etm->output.context);
    }
    if (etm && etm->listing)
        fclose(etm->listing);
    free(etm);
    board->etm = NULL;
}

static void add_atom(struct etm *etm, bool is_executed)
{
    etm->atoms |= (uint32_t)is_executed << etm->atom_count++;
    if (etm->atom_count == 15)
        flush_atoms(etm);
}

static void put_branch(struct etm *etm, uint32_t address, bool has_exception)
{
    const uint32_t changed = address ^ etm->address;
    const unsigned size = changed >> 27                   ? 5
                          : changed >> 20                 ? 4
                          : changed >> 13                 ? 3
                          : changed >> 7 || has_exception ? 2
                                                          : 1;
    put(etm, (address & 0x7e) | 1 | (size > 1 ? 0x80 : 0));
    for (unsigned i = 1; i + 1 < size; i++)
        put(etm, address >> 7 * i | 0x80);
    if (size > 1)
        put(etm, (size == 5 ? 0x10 | address >> 28 : address >> 7 * (size - 1) & 0x3f) |
                     (has_exception ? 0x40 : 0));
}

static void put_address(struct etm *etm, uint32_t address, bool has_exception)
{
    const uint32_t changed = address ^ etm->address;
    flush_atoms(etm);
    if (etm->version == 3) {
        put_branch(etm, address, has_exception);
    } else if (!changed) {
        put(etm, 0x90);
    } else {
        put(etm, changed >> 16 ? 0x9b : 0x96);
        put(etm, (address >> 1 & 0x7f) | (changed >> 8 && !(changed >> 16) ? 0x80 : 0));
        for (unsigned shift = 8; changed >> 8 && shift < (changed >> 16 ? 32 : 16); shift += 8)
            put(etm, address >> shift);
    }
    etm->address = address;
    etm->owes_address = false;
}

/* With `aligns` an A-sync comes first. */
static void put_alignment(struct etm *etm)
{
    etm->synced_at = etm->size;
    for (unsigned i = 0; i < (etm->version == 3 ? 5 : 11); i++)
        put(etm, 0);
    put(etm, 0x80);
}

static void put_sync(struct etm *etm, uint32_t address, bool aligns)
{
    const bool was_off = etm->synced_at < 0 || etm->is_off;
    flush_atoms(etm);
    if (aligns)
        put_alignment(etm);
    if (etm->version == 3) {
        put(etm, 0x08);
        put(etm, was_off ? etm->reason : 0x01);
        for (unsigned shift = 0; shift < 32; shift += 8)
            put(etm, (address | 1) >> shift);
    } else {
        static const uint8_t plain[] = {0x01, 0x00}, counting[] = {0x01, 0x09, 0x01, LEAST_COUNT};
        for (size_t i = 0; aligns && i < (etm->counts_cycles ? sizeof counting : sizeof plain); i++)
            put(etm, (etm->counts_cycles ? counting : plain)[i]);
        if (was_off)
            put(etm, 0x04);
        put(etm, 0x83);
        put(etm, address >> 1 & 0x7f);
        for (unsigned shift = 8; shift < 32; shift += 8)
            put(etm, address >> shift);
        put(etm, 0x00);
    }
    etm->address = address;
    etm->reason = I_SYNC_TRACE_ON;
    etm->is_off = etm->owes_address = false;
}

/* As a Cortex-M7's, each count commits one atom or exception. The counter runs on while trace is off. */
static void put_cycles(struct etm *etm, uint64_t now)
{
    uint64_t count = now - etm->counted_at - LEAST_COUNT;
    if (!etm->counts_cycles || now - etm->counted_at < LEAST_COUNT)
        return;
    flush_atoms(etm);
    if (!etm->has_counted || count >> 20) {
        put(etm, 0x0f);
        put(etm, 1);
    } else if (count < 4) {
        put(etm, 0x10 | (uint32_t)count);
    } else if (count < 16) {
        put(etm, 0x0c);
        put(etm, (uint32_t)count);
    } else {
        put(etm, 0x0e);
        put(etm, 1);
        for (; count >> 7; count >>= 7)
            put(etm, (uint32_t)count | 0x80);
        put(etm, (uint32_t)count);
    }
    etm->has_counted = true;
    etm->counted_at = now;
}

static enum flow flow_of(unsigned first, unsigned second)
{
    if (first < 0xe800) {
        if ((first >> 12 == 0xd && (first & 0x0e00) != 0x0e00) || first >> 11 == 0x1c ||
            (first & 0xf500) == 0xb100)
            return DIRECT;
        return first >> 8 == 0x47 || first >> 8 == 0xbd || (first & 0xfd87) == 0x4487 ? INDIRECT : GOES_ON;
    }
    if (first == 0xf3bf && (second & 0xfff0) == 0x8f60)
        return BARRIER;
    if (first >> 11 == 0x1e && second & 0x8000)
        return second & 0x1000 || (first & 0x0380) != 0x0380 ? DIRECT : GOES_ON;
    const bool loads_many = (first & 0xfe50) == 0xe810 && second & 0x8000;
    const bool loads_one = (first & 0xff70) == 0xf850 && second >> 12 == 15;
    return loads_many || loads_one || ((first & 0xfff0) == 0xe8d0 && (second & 0xffe0) == 0xf000) ? INDIRECT
                                                                                                  : GOES_ON;
}

/* Traces the last instruction, now that the next is known. Returns whether it has an atom. */
static bool settle(struct etm *etm, const struct board *board, uint32_t next)
{
    const uint8_t *code = etm->has_last ? bus_memory(board, etm->last, 4) : NULL;
    etm->has_last = false;
    if (!code)
        return true;
    const enum flow flow = flow_of(load_le16(code), load_le16(code + 2));
    const bool is_executed =
        etm->last_passes && (flow != DIRECT || next != etm->last + (load_le16(code) < 0xe800 ? 2 : 4));
    if (etm->listing)
        fprintf(etm->listing, "0x%08" PRIx32 "\n", etm->last);
    if (etm->version == 3 || flow != GOES_ON)
        add_atom(etm, is_executed);
    if (flow != GOES_ON)
        put_cycles(etm, board->clock.cycles);
    etm->owes_address = flow == INDIRECT && is_executed;
    return etm->version == 3 || flow != GOES_ON;
}

void etm_pause(struct etm *etm, const struct board *board, uint32_t next)
{
    settle(etm, board, next);
    flush_atoms(etm);
    etm->is_off = true;
}

void etm_overflow(struct etm *etm)
{
    flush_atoms(etm);
    etm->has_last = false;
    etm->is_off = true;
    etm->reason = I_SYNC_OVERFLOW;
    if (etm->version == 4) {
        put(etm, 0x00);
        put(etm, 0x05);
    }
}

void etm_step(struct etm *etm, const struct board *board, uint32_t address, bool passes)
{
    const bool may_sync = settle(etm, board, address),
               is_due = etm->synced_at < 0 || etm->size - etm->synced_at >= SYNC_PERIOD;
    if (etm->owes_address && etm->synced_at >= 0 && !etm->is_off)
        put_address(etm, address, false);
    if (etm->is_off || (is_due && may_sync))
        put_sync(etm, address, is_due);
    etm->has_last = true;
    etm->has_returned = false;
    etm->last = address;
    etm->last_passes = passes;
}

static void put_old_exception(struct etm *etm, unsigned number, uint32_t handler, bool has_faulted)
{
    static const uint8_t faults[] = {[2] = 0x0a, 0x13, 0x0d, 0x15, 0x09};
    const unsigned code = number < sizeof faults       ? faults[number]
                          : number == 16               ? 8
                          : number > 16 && number < 24 ? number - 16
                                                       : number;
    const bool cancels = has_faulted || (etm->has_quirks && !etm->has_returned && etm->entries++ % 4 == 0);
    if (cancels)
        add_atom(etm, true);
    put_address(etm, handler, true);
    put(etm, (code & 0xf) << 1 | (cancels ? 0x20 : 0) | (code >> 4 ? 0x80 : 0));
    if (code >> 4)
        put(etm, code >> 4);
}

void etm_enter(struct etm *etm, const struct board *board, unsigned number, uint32_t resume)
{
    if (etm->synced_at < 0 || etm->is_off)
        return;
    /* An instruction that faults does not complete. */
    const bool has_faulted = number <= 6 && etm->has_last && etm->last == resume;
    etm->has_last &= !has_faulted;
    settle(etm, board, resume);
    if (etm->listing)
        fprintf(etm->listing, "exception %u\n", number);
    const bool is_chained = etm->has_returned && etm->has_quirks;
    if (etm->owes_address && !is_chained)
        put_address(etm, resume, false);
    if (etm->version == 3) {
        put_old_exception(etm, number, board->core.pc, has_faulted);
    } else {
        const unsigned code = number < 24 ? number : number + 0x1f0;
        flush_atoms(etm);
        put(etm, 0x06);
        put(etm, (code & 0x1f) << 1 | 0x81);
        put(etm, code >> 5);
        put_address(etm, is_chained ? TAIL_CHAIN : resume, false);
        put_cycles(etm, board->clock.cycles);
        put_address(etm, board->core.pc, false);
    }
    etm->has_returned = false;
}

void etm_return(struct etm *etm, const struct board *board)
{
    if (etm->synced_at < 0 || etm->is_off)
        return;
    settle(etm, board, TAIL_CHAIN);
    flush_atoms(etm);
    put(etm, etm->version == 3 ? 0x76 : 0x07);
    if (etm->listing)
        fputs("return\n", etm->listing);
    etm->has_returned = true;
}
