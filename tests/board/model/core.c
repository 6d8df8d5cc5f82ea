#include "tests/board/model/model.h"

#include <unicorn/unicorn.h>

#define BRANCH_CYCLES 2
#define DIVIDE_CYCLES 6
#define CPSR_THUMB BIT(5)

/* QEMU's numbers for what an instruction raised. */
enum raised {
    RAISED_SVC = 2,
    RAISED_PREFETCH_ABORT = 3,
    RAISED_BKPT = 7,
    RAISED_RETURN = 8,
};

/* Unicorn takes its hooks as object pointers. */
#define HOOK(function) (__extension__(void *)(function))

uint32_t core_get(const struct board *board, int reg)
{
    uint32_t value = 0;

    uc_reg_read(board->core.engine, reg, &value);
    return value;
}

void core_set(struct board *board, int reg, uint32_t value)
{
    uc_reg_write(board->core.engine, reg, &value);
}

static inline void spend(struct board *board, uint32_t address, unsigned cycles)
{
    struct ledger *ledger = &board->ledger;
    struct clock *clock = &board->clock;

    board->core.executing = address;
    if (clock->ticks < clock->deadline)
        board->core.sampled = address;
    if (address - ledger->function_start >= ledger->function_size)
        ledger_find_function(board, address);
    *ledger->function_cycles += cycles;
    if (board->history)
        history_spend(board, address, cycles);
    if (board->callers)
        caller_ledger_spend(board, cycles);
    if (clock->ticks + cycles < clock->next_event) {
        clock->ticks += cycles;
        clock->cycles += cycles;
    } else {
        clock_advance(board, cycles);
    }
}

void core_spend(struct board *board, uint32_t address, unsigned cycles)
{
    monitor_ledger_stack(board, true);
    spend(board, address, cycles);
    monitor_ledger_stack(board, false);
    dwt_count(board, PROFILE_EXC, cycles);
}

static inline unsigned fetch(struct board *board, uint32_t address)
{
    if (address - FLASH_BASE < FLASH_SIZE)
        return load_le16(board->image.flash + (address - FLASH_BASE));

    const uint8_t *code = bus_memory(board, address, 2);

    board->core.ran_from_ram |= address >= RAM_BASE;
    return code ? load_le16(code) : 0;
}

static unsigned length_at(struct board *board, uint32_t address)
{
    return fetch(board, address) >= 0xe800 ? 4 : 2;
}

static unsigned bits_set(unsigned value)
{
    return (unsigned)__builtin_popcount(value);
}

static inline unsigned narrow_cost(unsigned code)
{
    if (code >= 0x4800 && code < 0xa000) /* a load or a store */
        return 2;
    if ((code & 0xf600) == 0xb400) /* PUSH, POP */
        return 1 + bits_set(code & 0x1ff);
    if ((code & 0xf000) == 0xc000) /* LDM, STM */
        return 1 + bits_set(code & 0xff);
    return 1;
}

static inline bool is_division(unsigned first)
{
    return (first & 0xffd0) == 0xfb90;
}

/* VLDM, VSTM, VPUSH and VPOP, which have their P and U bits unlike, and are no VLDR or VSTR. */
static inline bool is_fp_multiple(unsigned first)
{
    return (first & 0xff80) == 0xec80 || (first & 0xffa0) == 0xed20;
}

static inline unsigned wide_cost(unsigned first, unsigned second)
{
    if ((first & 0xfe00) == 0xf800) /* a load or a store */
        return 2;
    if ((first & 0xfe40) == 0xe800) /* LDM, STM */
        return 1 + bits_set(second);
    if ((first & 0xfe40) == 0xe840) /* LDRD, STRD, TBB */
        return 3;
    if ((first & 0xff20) == 0xed00) /* VLDR, VSTR */
        return 2;
    if (is_fp_multiple(first))
        return 1 + (second & 0xff);
    return is_division(first) ? DIVIDE_CYCLES : 1;
}

static void begin_it_block(struct board *board, unsigned mask)
{
    uint32_t end = board->core.pc;

    for (; mask & 0xf; mask <<= 1)
        end += length_at(board, end);
    board->core.it_end = end;
}

/* Unicorn does not report an instruction whose condition failed, so the gap tells of it, or of a branch. */
static void account_for_jump(struct board *board, uint32_t address)
{
    struct core *core = &board->core;

    while (core->pc < core->it_end && core->pc != address) {
        dwt_instruction(board, core->pc);
        flow_step(board, core->pc, false);
        spend(board, core->pc, 1);
        board->ledger.pages[board->ledger.marks]->instructions++;
        core->pc += length_at(board, core->pc);
    }
    if (core->pc != address) {
        if (board->history)
            history_note_jump(board, address);
        if (board->ledger.monitor.end)
            monitor_ledger_before_branch(board, address);
        spend(board, core->executing, BRANCH_CYCLES);
        if (board->ledger.monitor.end)
            monitor_ledger_after_branch(board, address);
        dwt_count(board, PROFILE_CPI, BRANCH_CYCLES);
        core->it_end = 0;
    }
    core->pc = address;
}

static inline bool must_stop(struct board *board)
{
    struct core *core = &board->core;

    if (board->clock.ticks >= board->clock.deadline)
        return true;
    if (board->debug.has_breakpoints && fpb_matches(&board->debug, core->pc))
        debug_event(board, HALT_BREAKPOINT);
    if (!core->attention)
        return false;
    if (board->ledger.monitor.end)
        monitor_ledger_note_mask(board);
    if (core->step_done || core->reset_requested || board->debug.wanted_halt || nvic_due(board))
        return true;
    core->attention = false;
    return false;
}

static void stop(struct board *board, enum core_stop why)
{
    board->core.stop = why;
    uc_emu_stop(board->core.engine);
}

static bool divides_by_zero(struct board *board, uint32_t address)
{
    const int divisor = (int)(fetch(board, address + 2) & 0xf);

    return !core_get(board, divisor <= 12 ? UC_ARM_REG_R0 + divisor : UC_ARM_REG_LR);
}

__attribute__((noinline)) static void run_instruction(struct board *board, uint32_t address, uint32_t size)
{
    struct core *core = &board->core;

    if (address != core->pc)
        account_for_jump(board, address);
    /* Unicorn cannot stop inside an IT block. */
    if (address >= core->it_end) {
        core->it_end = 0;
        if (must_stop(board)) {
            stop(board, STOP_BOUNDARY);
            return;
        }
    }

    const unsigned code = fetch(board, address);
    const unsigned cost = size == 2 ? narrow_cost(code) : wide_cost(code, fetch(board, address + 2));

    if (board->history)
        history_note_instruction(board, address);
    if (board->callers)
        caller_ledger_step(board, address);
    flow_step(board, address, true);
    for (; etm_unit_stalls(board); board->etm_unit.stalled_cycles += 8)
        spend(board, address, 8);
    if (board->dwt.matches_instructions)
        dwt_instruction(board, address);
    core->pc = address + size;
    spend(board, address, cost);
    if (is_division(code) && board->nvic.ccr & CCR_DIV_0_TRP && divides_by_zero(board, address)) {
        core->fault_causes = CFSR_DIVBYZERO;
        stop(board, STOP_FAULT);
        return;
    }
    board->ledger.pages[board->ledger.marks]->instructions++;
    if (cost > 1)
        dwt_count(board, is_division(code) ? PROFILE_CPI : PROFILE_LSU, cost - 1);
    board->debug.retired = true;
    if ((code & 0xff00) == 0xbf00 && (code & 0xf))
        begin_it_block(board, code);
    else if ((code & 0xffe0) == 0xb660 || (code & 0xfff0) == 0xf380) /* CPS and MSR can unmask */
        core->attention = true;
    else if (size == 2 || (!is_division(code) && !is_fp_multiple(code) && (code & 0xfe40) != 0xe800))
        core->plain_costs[code] = (uint8_t)cost;
    if (board->calls && address == board->ledger.function_start)
        call_ledger_arrive(board, address);
    if (core->stepping)
        core->step_done = core->attention = true;
}

/*
 * Most instructions are plain: the first halfword gives their cost, and nothing but the clock and the ledger
 * sees them. This books those as run_instruction() would, with few branches, since it is most of a test's
 * time.
 */
static void on_instruction(uc_engine *engine, uint64_t wide_address, uint32_t size, void *context)
{
    struct board *board = context;
    struct core *core = &board->core;
    struct clock *clock = &board->clock;
    struct ledger *ledger = &board->ledger;
    const uint32_t address = (uint32_t)wide_address, offset = address - FLASH_BASE;
    const unsigned cost = offset < FLASH_SIZE ? core->plain_costs[load_le16(board->image.flash + offset)] : 0;
    const unsigned branch = address != core->pc ? BRANCH_CYCLES : 0;
    const uint64_t end = clock->ticks + branch + cost;

    (void)engine;
    if (!cost || end >= clock->next_event || end >= clock->deadline || core->it_end || core->attention ||
        core->stepping || address - ledger->function_start >= ledger->function_size ||
        core->executing - ledger->function_start >= ledger->function_size || board->debug.has_breakpoints ||
        board->history || board->calls || board->callers || flow_is_traced(board) ||
        board->dwt.matches_instructions || board->dwt.ctrl & (EVTENA(PROFILE_CPI) | EVTENA(PROFILE_LSU))) {
        run_instruction(board, address, size);
        return;
    }

    struct ledger_page *page = ledger->pages[ledger->marks];

    core->executing = core->sampled = address;
    core->pc = address + size;
    clock->ticks = end;
    clock->cycles += branch + cost;
    *ledger->function_cycles += branch + cost;
    page->instructions++;
    page->counted[PROFILE_CPI] += branch;
    page->counted[PROFILE_LSU] += cost - 1;
    board->debug.retired = true;
}

static void on_raise(uc_engine *engine, uint32_t number, void *context)
{
    (void)engine;
    switch (number) {
    case RAISED_SVC:
        stop(context, STOP_SVC);
        break;
    case RAISED_BKPT:
        stop(context, STOP_BKPT);
        break;
    case RAISED_RETURN:
        stop(context, STOP_RETURN);
        break;
    case RAISED_PREFETCH_ABORT:
        ((struct board *)context)->core.fault_causes = CFSR_IACCVIOL;
        stop(context, STOP_FAULT);
        break;
    default:
        stop(context, STOP_FAULT);
    }
}

static bool on_bad_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size, int64_t value,
                          void *context)
{
    struct board *board = context;

    (void)engine, (void)size, (void)value;
    if (type == UC_MEM_FETCH_UNMAPPED || type == UC_MEM_FETCH_PROT) {
        board->core.fault_causes = type == UC_MEM_FETCH_PROT ? CFSR_IACCVIOL : CFSR_IBUSERR;
    } else if (!board->core.fault_causes) {
        board->core.fault_causes = CFSR_PRECISERR | CFSR_BFARVALID;
        board->nvic.bfar = (uint32_t)address;
    }
    return false;
}

void core_stored(struct board *board, uint32_t address, unsigned size, uint32_t value)
{
    if (address == board->ledger.task_pointer && size == 4)
        ledger_set_task(board, value);
    if (address == board->ledger.variable && size == 4)
        ledger_write_variable(board, (int32_t)value);
    if (board->ledger.monitor.end)
        monitor_ledger_note_store(board, address);
    dwt_data_access(board, true, address, size, value);
}

static void on_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size, int64_t value,
                      void *context)
{
    (void)engine;
    if (type == UC_MEM_WRITE)
        core_stored(context, (uint32_t)address, (unsigned)size, (uint32_t)value);
    else
        dwt_data_access(context, false, (uint32_t)address, (unsigned)size, (uint32_t)value);
}

/* To the firmware, a register that is not modelled reads as 0 and ignores writes. */
static uint64_t read_register(struct board *board, uint64_t address, unsigned size)
{
    uint32_t value = 0;

    return board_bus_read(board, (uint32_t)address, size, &value) ? value : 0;
}

static uint64_t on_peripheral_read(uc_engine *engine, uint64_t offset, unsigned size, void *context)
{
    (void)engine;
    return read_register(context, PERIPHERAL_BASE + offset, size);
}

static uint64_t on_private_read(uc_engine *engine, uint64_t offset, unsigned size, void *context)
{
    (void)engine;
    call_ledger_load(context, PRIVATE_BASE + (uint32_t)offset);

    const uint64_t value = read_register(context, PRIVATE_BASE + offset, size);

    systick_note_load(context, PRIVATE_BASE + (uint32_t)offset - SCS_BASE);
    return value;
}

static void on_peripheral_write(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value,
                                void *context)
{
    (void)engine;
    board_bus_write(context, PERIPHERAL_BASE + (uint32_t)offset, size, (uint32_t)value);
}

static void on_private_write(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value, void *context)
{
    (void)engine;
    board_bus_write(context, PRIVATE_BASE + (uint32_t)offset, size, (uint32_t)value);
}

static uc_err add_hook(struct board *board, int type, void *function)
{
    uc_hook hook;

    return uc_hook_add(board->core.engine, &hook, type, function, board, 1, 0);
}

static bool map_memory(struct board *board)
{
    uc_engine *engine = board->core.engine;
    const uint32_t rom = UC_PROT_READ | UC_PROT_EXEC;

    /* Without VTOR the table is at 0, so the chip shows its flash there too. */
    if (board->chip->lacks_vtor && board->image.vectors >= FLASH_BASE &&
        uc_mem_map_ptr(engine, 0, FLASH_SIZE, UC_PROT_READ, board->image.flash))
        return false;
    return !uc_mem_map_ptr(engine, board->image.vectors < FLASH_BASE ? 0 : FLASH_BASE, FLASH_SIZE, rom,
                           board->image.flash) &&
           !uc_mem_map_ptr(engine, RAM_BASE, RAM_SIZE, UC_PROT_ALL, board->ram) &&
           !uc_mmio_map(engine, PERIPHERAL_BASE, PERIPHERAL_SIZE, on_peripheral_read, board,
                        on_peripheral_write, board) &&
           !uc_mmio_map(engine, PRIVATE_BASE, PRIVATE_SIZE, on_private_read, board, on_private_write, board);
}

bool core_open(struct board *board)
{
    /* A Cortex-M4 runs the code of all older cores too. */
    const int model = board->chip->architecture == ARMV8_M ? UC_CPU_ARM_CORTEX_M33 : UC_CPU_ARM_CORTEX_M4;

    /* UC_MODE_MCLASS would force a Cortex-M33, whatever the model. */
    if (uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &board->core.engine) ||
        uc_ctl(board->core.engine, (uc_control_type)(UC_CTL_CPU_MODEL | 1 << 26 | UC_CTL_IO_WRITE << 30),
               model) ||
        !map_memory(board) || add_hook(board, UC_HOOK_CODE, HOOK(on_instruction)) ||
        add_hook(board, UC_HOOK_INTR, HOOK(on_raise)) ||
        add_hook(board, UC_HOOK_MEM_INVALID, HOOK(on_bad_access)) ||
        add_hook(board, UC_HOOK_MEM_WRITE, HOOK(on_access))) {
        fputs("board: Unicorn cannot make the core\n", stderr);
        return false;
    }
    return true;
}

void core_close(struct board *board)
{
    if (board->core.engine)
        uc_close(board->core.engine);
}

void core_watch_reads(struct board *board)
{
    if (!board->core.watches_reads)
        board->core.watches_reads = !add_hook(board, UC_HOOK_MEM_READ_AFTER, HOOK(on_access));
}

void core_forget_code(struct board *board, uint32_t address)
{
    /* Unicorn's own macros for uc_ctl() overflow an int. */
    if (board->core.ran_from_ram)
        uc_ctl(board->core.engine,
               (uc_control_type)(UC_CTL_TB_REMOVE_CACHE | 2 << 26 | UC_CTL_IO_WRITE << 30), (uint64_t)address,
               (uint64_t)address + 4);
}

void core_forget_flash(struct board *board)
{
    const uint64_t base = board->image.vectors < FLASH_BASE ? 0 : FLASH_BASE;

    uc_ctl(board->core.engine, (uc_control_type)(UC_CTL_TB_REMOVE_CACHE | 2 << 26 | UC_CTL_IO_WRITE << 30),
           base, base + FLASH_SIZE);
}

void core_set_state(struct board *board, enum core_state state)
{
    const bool changes = state != board->core.state, was_stopped = board->clock.stopped;

    ledger_settle(board);
    dwt_count_sleep(board);
    board->core.state = state;
    board->clock.stopped = state == CORE_ASLEEP && chip_stops_clock_in_sleep(board);
    if (changes || board->clock.stopped != was_stopped)
        history_note_state(board);
    clock_reschedule(&board->clock);
}

static void call_supervisor(struct board *board)
{
    if (nvic_can_preempt(board, VECTOR_SVCALL))
        nvic_pend(board, VECTOR_SVCALL);
    else
        core_fault(board, 0);
}

static bool is_hint(unsigned code)
{
    return (code & 0xff0f) == 0xbf00;
}

/* The target of a branch is what faults, if it cannot be fetched or is no Thumb code. */
static void take_fault(struct board *board)
{
    struct core *core = &board->core;
    const uint32_t cpsr = core_get(board, UC_ARM_REG_CPSR);

    core->left_thumb = !(cpsr & CPSR_THUMB);
    if (core->left_thumb)
        core->fault_causes = CFSR_INVSTATE;
    core->pc = core->fault_causes & (CFSR_INVSTATE | CFSR_IBUSERR | CFSR_IACCVIOL)
                   ? core_get(board, UC_ARM_REG_PC) & ~BIT(0)
                   : core->executing;
    core_fault(board, core->fault_causes);
}

static void emulate(struct board *board)
{
    struct core *core = &board->core;

    core->stop = STOP_WFI;
    core->fault_causes = 0;
    core->it_end = 0;
    /* The end is an odd address, which is never reached. */
    const uc_err error = uc_emu_start(core->engine, core->pc | 1, UINT32_MAX, 0, 0);
    if (error != UC_ERR_OK) {
        /* Unicorn takes WFE and YIELD for invalid. */
        core->stop = is_hint(fetch(board, core->executing)) ? STOP_BOUNDARY : STOP_FAULT;
        if (core->stop == STOP_FAULT && error == UC_ERR_INSN_INVALID)
            core->fault_causes = CFSR_UNDEFINSTR;
    }
    switch (core->stop) {
    case STOP_BOUNDARY:
        break;
    case STOP_WFI:
        if (!nvic_wakes(board) && !core->stepping)
            core_set_state(board, CORE_ASLEEP);
        break;
    case STOP_SVC:
        call_supervisor(board);
        break;
    case STOP_RETURN:
        core_return(board, core_get(board, UC_ARM_REG_PC));
        break;
    case STOP_BKPT:
        core->pc = core->executing;
        if (!debug_event(board, HALT_BREAKPOINT))
            core_fault(board, 0);
        break;
    case STOP_FAULT:
        take_fault(board);
        break;
    }
}

static void obey_requests(struct board *board)
{
    struct core *core = &board->core;

    if (core->state == CORE_IN_RESET)
        return;
    if (core->reset_requested)
        board_system_reset(board);
    if (core->step_done)
        debug_event(board, HALT_REQUEST);
    if (board->debug.wanted_halt)
        debug_enter_halt(board);
}

static void proceed(struct board *board)
{
    struct core *core = &board->core;

    if (core->state == CORE_ASLEEP && nvic_wakes(board))
        core_set_state(board, CORE_RUNNING);
    if (core->state != CORE_RUNNING) {
        clock_skip(board);
    } else if (nvic_due(board)) {
        core_take_exception(board);
        core->step_done = core->stepping;
    } else {
        emulate(board);
    }
    obey_requests(board);
}

void core_run(struct board *board)
{
    /* A debugger may have changed whether sleep stops the clock. */
    if (board->core.state == CORE_ASLEEP)
        core_set_state(board, CORE_ASLEEP);
    while (board->clock.ticks < board->clock.deadline)
        proceed(board);
}

void core_obey(struct board *board)
{
    obey_requests(board);
    while (board->core.stepping && board->core.state == CORE_RUNNING) {
        board->clock.deadline = board->clock.ticks + 1;
        proceed(board);
    }
}
