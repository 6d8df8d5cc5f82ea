/* Reset, and exception entry and return, none of which Unicorn does. */
#include "tests/board/model/model.h"

#include <unicorn/unicorn.h>

#define ENTRY_CYCLES 12
#define RETURN_CYCLES 10
#define TAIL_CHAIN_CYCLES 6

#define PSR_FLAGS UINT32_C(0xf80f0000)
#define PSR_IT UINT32_C(0x0600fc00)
#define XPSR_THUMB BIT(24)
#define XPSR_PADDED BIT(9)
#define XPSR_EXCEPTION UINT32_C(0x1ff)
#define CONTROL_PSP BIT(1)
#define CONTROL_FPCA BIT(2)
#define CONTROL_SFPA BIT(3)

#define EXC_RETURN_BASE UINT32_C(0xffffffe1)
#define EXC_RETURN_PSP BIT(2)
#define EXC_RETURN_THREAD BIT(3)
#define EXC_RETURN_BASIC_FRAME BIT(4)

#define FRAME_PC 24
#define FRAME_XPSR 28
#define FRAME_S0 32
#define FRAME_FPSCR 96
#define BASIC_FRAME_SIZE 32
#define EXTENDED_FRAME_SIZE 104
#define STACKED_FP_REGISTERS 16

static const int stacked[] = {UC_ARM_REG_R0, UC_ARM_REG_R1,  UC_ARM_REG_R2,
                              UC_ARM_REG_R3, UC_ARM_REG_R12, UC_ARM_REG_LR};

uint32_t core_xpsr(const struct board *board)
{
    return (core_get(board, UC_ARM_REG_CPSR) & PSR_FLAGS) | XPSR_THUMB | nvic_current(&board->nvic);
}

void core_set_xpsr(struct board *board, uint32_t xpsr)
{
    core_set(board, UC_ARM_REG_IPSR, xpsr & XPSR_EXCEPTION);
    /* Only a write of CPSR makes Unicorn notice the change of mode. */
    core_set(board, UC_ARM_REG_CPSR, merge_bits(core_get(board, UC_ARM_REG_CPSR) & ~PSR_IT, xpsr, PSR_FLAGS));
}

/* The offset is ORed in, so a table that is not aligned to its size gives wrong vectors. */
static uint32_t vector(const struct board *board, unsigned number)
{
    const uint8_t *entry = bus_memory(board, board->nvic.vtor | 4 * number, 4);

    return entry ? load_le32(entry) : 0;
}

void core_reset(struct board *board)
{
    struct core *core = &board->core;

    /* Handler mode first, as it is always privileged. */
    core_set_xpsr(board, VECTOR_RESET);
    core_set(board, UC_ARM_REG_CONTROL, 0);
    core_set_xpsr(board, 0);
    core_set(board, UC_ARM_REG_CONTROL, 0);
    core_set(board, UC_ARM_REG_PRIMASK, 0);
    core_set(board, UC_ARM_REG_FAULTMASK, 0);
    core_set(board, UC_ARM_REG_BASEPRI, 0);
    core_set(board, UC_ARM_REG_SP, vector(board, 0) & ~UINT32_C(3));
    core_set(board, UC_ARM_REG_LR, UINT32_MAX);
    core->pc = core->executing = core->sampled = vector(board, VECTOR_RESET) & ~BIT(0);
    core->reset_requested = core->left_thumb = core->stepping = core->step_done = false;
    core_set_state(board, CORE_RUNNING);
}

static void lock_up(struct board *board)
{
    log_add(board, LOG_HANG, board->core.pc, 0);
    core_set_state(board, CORE_LOCKED_UP);
}

void core_fault(struct board *board, uint32_t causes)
{
    const unsigned number = nvic_choose_fault(board, causes);

    log_add(board, LOG_FAULT, board->core.pc, causes);
    if (number)
        nvic_pend(board, number);
    else
        lock_up(board);
}

static uint32_t frame_size(uint32_t exc_return)
{
    return exc_return & EXC_RETURN_BASIC_FRAME ? BASIC_FRAME_SIZE : EXTENDED_FRAME_SIZE;
}

static uint8_t *frame_at(const struct board *board, uint32_t address, uint32_t exc_return)
{
    return address >= RAM_BASE ? bus_memory(board, address, frame_size(exc_return)) : NULL;
}

/* Unicorn sets these bits at the first floating-point instruction, and then also resets FPSCR. */
static void set_fp_active(struct board *board, bool active)
{
    const uint32_t control = core_get(board, UC_ARM_REG_CONTROL);

    if (active || control & CONTROL_FPCA)
        core_set(board, UC_ARM_REG_CONTROL,
                 merge_bits(control, active ? UINT32_MAX : 0, CONTROL_FPCA | CONTROL_SFPA));
}

/* The choice is made only now, so one that came late and is more urgent goes first. */
static void start_handler(struct board *board, uint32_t exc_return)
{
    const unsigned number = nvic_due(board);

    nvic_activate(&board->nvic, number);
    set_fp_active(board, false);
    core_set(board, UC_ARM_REG_LR, exc_return);
    core_set_xpsr(board, number);
    const uint32_t resume = board->core.pc;

    board->core.pc = vector(board, number) & ~BIT(0);
    flow_enter(board, number, resume);
    ledger_enter(board, number);
    dwt_exception(board, EXCEPTION_ENTERED, number);
    debug_catch_vector(board, number);
}

static void stack(struct board *board, uint8_t *frame, uint32_t xpsr, bool has_fp)
{
    for (size_t i = 0; i < COUNT_OF(stacked); i++)
        store_le32(frame + 4 * i, core_get(board, stacked[i]));
    store_le32(frame + FRAME_PC, board->core.pc);
    store_le32(frame + FRAME_XPSR, board->core.left_thumb ? xpsr & ~XPSR_THUMB : xpsr);
    if (has_fp) {
        for (int i = 0; i < STACKED_FP_REGISTERS; i++)
            store_le32(frame + FRAME_S0 + 4 * i, core_get(board, UC_ARM_REG_S0 + i));
        store_le32(frame + FRAME_FPSCR, core_get(board, UC_ARM_REG_FPSCR));
    }
}

void core_take_exception(struct board *board)
{
    const uint32_t sp = core_get(board, UC_ARM_REG_SP);
    const uint32_t control = core_get(board, UC_ARM_REG_CONTROL);
    uint32_t exc_return = EXC_RETURN_BASE | (control & CONTROL_FPCA ? 0 : EXC_RETURN_BASIC_FRAME);
    const uint32_t address = (sp - frame_size(exc_return)) & ~UINT32_C(7);
    uint8_t *frame = frame_at(board, address, exc_return);

    if (frame)
        stack(board, frame, core_xpsr(board) | (sp & 4 ? XPSR_PADDED : 0), control & CONTROL_FPCA);
    else
        core_fault(board, CFSR_STKERR);
    board->core.left_thumb = false;
    if (board->core.state == CORE_LOCKED_UP)
        return;
    core_set(board, UC_ARM_REG_SP, address);
    if (board->nvic.depth == 0) {
        exc_return |= EXC_RETURN_THREAD | (control & CONTROL_PSP ? EXC_RETURN_PSP : 0);
        core_set(board, UC_ARM_REG_CONTROL, control & ~CONTROL_PSP);
    }
    dwt_instruction(board, board->core.pc);
    core_spend(board, board->core.pc, ENTRY_CYCLES);
    start_handler(board, exc_return);
}

static void unstack(struct board *board, const uint8_t *frame, uint32_t exc_return)
{
    const uint32_t xpsr = load_le32(frame + FRAME_XPSR);

    for (size_t i = 0; i < COUNT_OF(stacked); i++)
        core_set(board, stacked[i], load_le32(frame + 4 * i));
    if (!(exc_return & EXC_RETURN_BASIC_FRAME)) {
        for (int i = 0; i < STACKED_FP_REGISTERS; i++)
            core_set(board, UC_ARM_REG_S0 + i, load_le32(frame + FRAME_S0 + 4 * i));
        core_set(board, UC_ARM_REG_FPSCR, load_le32(frame + FRAME_FPSCR));
    }
    set_fp_active(board, !(exc_return & EXC_RETURN_BASIC_FRAME));
    core_set_xpsr(board, (xpsr & PSR_FLAGS) | nvic_current(&board->nvic));
    if (exc_return & EXC_RETURN_PSP)
        core_set(board, UC_ARM_REG_CONTROL, core_get(board, UC_ARM_REG_CONTROL) | CONTROL_PSP);
    core_set(board, UC_ARM_REG_SP,
             core_get(board, UC_ARM_REG_SP) + frame_size(exc_return) + (xpsr & XPSR_PADDED ? 4 : 0));
}

void core_return(struct board *board, uint32_t exc_return)
{
    const bool to_psp = exc_return & EXC_RETURN_PSP;
    const bool to_thread = exc_return & EXC_RETURN_THREAD;
    const uint8_t *frame =
        frame_at(board, core_get(board, to_psp ? UC_ARM_REG_PSP : UC_ARM_REG_MSP), exc_return);

    if (!frame || board->nvic.depth == 0 || to_thread != (board->nvic.depth == 1)) {
        lock_up(board);
        return;
    }
    if (board->history)
        history_note_jump(board, exc_return);
    flow_return(board);
    dwt_exception(board, EXCEPTION_EXITED, nvic_current(&board->nvic));
    ledger_exit(board);
    if (nvic_current(&board->nvic) != VECTOR_NMI)
        core_set(board, UC_ARM_REG_FAULTMASK, 0);
    nvic_deactivate(&board->nvic);
    board->core.pc = load_le32(frame + FRAME_PC) & ~BIT(0);
    if (nvic_due(board)) {
        core_spend(board, board->core.pc, TAIL_CHAIN_CYCLES);
        start_handler(board, exc_return | BIT(0));
        return;
    }
    unstack(board, frame, exc_return);
    core_spend(board, board->core.pc, RETURN_CYCLES);
    dwt_exception(board, EXCEPTION_RESUMED, nvic_current(&board->nvic));
}
