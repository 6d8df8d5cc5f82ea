#include "probe/monitor/vectors.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <string.h>

#define FILLING_NS (5 * NS_PER_SECOND)

enum {
    EXCEPTION_RESET = 1,
    EXCEPTION_SVCALL = 11,
    LEAST_ALIGNMENT = 256,
    TABLE_REACH = 4096, /* bytes by which a table in flash may lie before the code */
    ITCM_END = 0x200000,
};

static bool has_bit(const uint32_t *bits, uint32_t number)
{
    return bits[number / 32] >> number % 32 & 1;
}

static bool is_in_code(const struct firmware_info *info, uint32_t address, uint32_t reach)
{
    for (const struct code_range *range = info->code; range < info->code + info->code_count; range++)
        if (address + reach - range->address < range->size + reach)
            return true;
    return false;
}

/* Every core can fetch vectors from here. From the CCM of an STM32F4, lower down, it cannot. */
static bool is_in_sram(uint32_t address)
{
    return address >= 0x1ff00000 && address < 0x40000000;
}

static bool is_enabled(const struct vectors *vectors, uint32_t number)
{
    return number < EXCEPTION_FIRST_LINE || has_bit(vectors->enabled, number - EXCEPTION_FIRST_LINE);
}

static const struct monitor_info *info_of(const struct vectors *vectors)
{
    return &vectors->target->info->monitor;
}

bool vectors_is_wrapped(const struct vectors *vectors, uint32_t number)
{
    return number < vectors->count && vectors->table[number] == vectors->routine;
}

static uint32_t live_table(const struct vectors *vectors)
{
    return vectors->is_in_place ? vectors->first_vtor : vectors->own_table;
}

/* The firmware may have kept the wrapper as the handler before, and would then call itself through it. */
static bool is_replaced(const struct vectors *vectors, uint32_t number, uint32_t vector)
{
    const bool is_pinned =
        !vectors->is_in_place || (number < MONITOR_EXCEPTIONS && has_bit(vectors->ever_wrapped, number));
    return is_pinned && vector != vectors->handlers[number];
}

static enum handler_kind judge_anew(const struct vectors *vectors, uint32_t number, uint32_t vector)
{
    const struct firmware_info *info = vectors->target->info;
    if (is_replaced(vectors, number, vector))
        return HANDLER_REPLACED;
    const enum handler_kind kind =
        vector & 1 ? info->monitor.check(info->monitor.firmware, vector - 1) : HANDLER_ENDLESS;
    if (kind == HANDLER_ENDLESS)
        return kind;
    if (number < FIRST_WRAPPED)
        return HANDLER_OF_THE_KERNEL;
    if (number >= MONITOR_EXCEPTIONS)
        return HANDLER_HAS_NO_ROOM;
    /* With its table in RAM too, it may be meant to run while the flash, with the monitor in it, is away. */
    return kind == HANDLER_ORDINARY && vectors->is_in_place && !is_in_code(info, vector - 1, 0)
               ? HANDLER_IN_RAM
               : kind;
}

/* Returns the vector that the table should have. */
static uint32_t choose(struct vectors *vectors, uint32_t number)
{
    const uint32_t vector = vectors->table[number], tick = info_of(vectors)->tick | 1;
    struct vector_judgement *judged = &vectors->judged[number];
    /* The routine for faults jumps to the handler with LR and the stacks as they were, so any will do. */
    if (exception_is_fault(number) && number != EXCEPTION_SECURE_FAULT)
        return vectors->fault_routine && vector & 1 && !is_replaced(vectors, number, vector)
                   ? vectors->fault_routine
                   : vector;
    if (!vectors->routine || vector == (info_of(vectors)->sampler | 1))
        return vector;
    /* A table in RAM may be shorter than the core's, with other data after it. */
    if (number < FIRST_WRAPPED ? number != EXCEPTION_SVCALL && number != EXCEPTION_PENDSV
                               : vector == vectors->routine || vector == tick ||
                                     (vectors->is_in_place && !is_enabled(vectors, number)))
        return vector;
    if (judged->vector != vector || !vector)
        *judged = (struct vector_judgement){vector, judge_anew(vectors, number, vector)};
    if (judged->kind == HANDLER_ORDINARY)
        return vectors->routine;
    const bool only_counts = number == EXCEPTION_SYSTICK && vectors->counts_ticks &&
                             (judged->kind == HANDLER_SEES_FRAME || judged->kind == HANDLER_UNKNOWN ||
                              judged->kind == HANDLER_HAS_NO_ROOM);
    return only_counts ? tick : vector;
}

static bool read_table(struct vectors *vectors, uint32_t address)
{
    struct bus *bus = &vectors->target->bus;
    return bus_try_words(bus, NVIC_ISER, vectors->enabled,
                         (vectors->count - EXCEPTION_FIRST_LINE + 31) / 32) &&
           monitor_read(bus, address, vectors->table, 4 * vectors->count, vectors->dozes);
}

static uint32_t place_table(const struct monitor_info *info, uint32_t count)
{
    uint32_t alignment = LEAST_ALIGNMENT;
    while (alignment < 4 * count)
        alignment *= 2;
    const uint32_t map = MIN_OF(count, MONITOR_EXCEPTIONS);
    const uint32_t first_free =
        info->state + (uint32_t)MONITOR_BLOCKS_AT + (map + MONITOR_BLOCK - 1) / MONITOR_BLOCK * MONITOR_BLOCK;
    return (first_free + alignment - 1) & -alignment;
}

/* The flash that appears at 0 is read at its own address, since an MPU may forbid null pointers. */
static uint32_t find_original(const struct vectors *vectors)
{
    const uint32_t flash = vectors->table[EXCEPTION_RESET] & 0xff000000;
    uint32_t there[VECTOR_TABLE_LIMIT] = {0};
    return !vectors->first_vtor && flash && is_in_code(vectors->target->info, flash, TABLE_REACH) &&
                   monitor_read(&vectors->target->bus, flash, there, 4 * vectors->count, vectors->dozes) &&
                   memcmp(there, vectors->table, 4 * vectors->count) == 0
               ? flash
               : vectors->first_vtor;
}

const char *vectors_plan(struct vectors *vectors, const struct monitor_state *state)
{
    static const char unreadable[] = "its vector table cannot be read.";
    struct target *target = vectors->target;
    const struct monitor_info *info = info_of(vectors);
    const uint32_t vtor = vectors->first_vtor = bus_read(&target->bus, VTOR);
    vectors->count = monitor_count_vectors(&target->bus);
    /* Armv7-M has at most 240 interrupts, which ICTR rounds up. */
    if (is_armv7m(target->core.architecture))
        vectors->count = MIN_OF(vectors->count, MONITOR_EXCEPTIONS);
    vectors->own_table = place_table(info, vectors->count);
    if (vectors->own_table + 4 * vectors->count > info->state + info->size)
        return "its RAM has no room for this chip's vector table. Raise ITMTOP_MONITOR_BYTES.";
    memset(vectors->table, 0, sizeof vectors->table);
    if (!read_table(vectors, vtor))
        return unreadable;

    const bool is_own = vtor == vectors->own_table && state->table == vtor && state->handlers != vtor;
    vectors->is_in_place =
        !is_own && (is_in_sram(vtor) || (target->core.part == PART_CORTEX_M7 && vtor < ITCM_END));
    if (!is_own && !vectors->is_in_place &&
        !((!vtor || is_in_code(target->info, vtor, TABLE_REACH)) &&
          is_in_code(target->info, vectors->table[EXCEPTION_RESET], 0)))
        return "VTOR points at a table that is not the ELF file's, as with a bootloader that forwards "
               "interrupts, "
               "or a SoftDevice.";
    if (!vectors->is_in_place && !is_in_sram(vectors->own_table))
        return "the core may not be able to fetch vectors from its RAM. Link .bss.itmtop_monitor into the "
               "main SRAM.";
    vectors->handlers_at = vectors->is_in_place ? vectors->own_table
                           : is_own             ? state->handlers
                                                : find_original(vectors);
    uint32_t protection;
    if (!vectors->handlers_at && target->options.monitor != MONITOR_ON &&
        bus_try_words(&target->bus, MPU_CTRL, &protection, 1) && protection & 1)
        return "it would read the vector table at address 0, which the MPU may forbid. If it does not, give "
               "--monitor on.";
    memcpy(vectors->ever_wrapped, state->ever_wrapped, sizeof vectors->ever_wrapped);
    memcpy(vectors->handlers, vectors->table, sizeof vectors->handlers);
    if (state->table == vectors->own_table && (is_own || vectors->is_in_place)) {
        memset(vectors->handlers, 0, sizeof vectors->handlers);
        if (!monitor_read(&target->bus, state->handlers, vectors->handlers, 4 * vectors->count,
                          vectors->dozes))
            return unreadable;
    }
    memset(vectors->judged, 0, sizeof vectors->judged);
    return NULL;
}

bool vectors_would_time_any(struct vectors *vectors)
{
    for (uint32_t number = FIRST_WRAPPED; number < vectors->count; number++)
        if (is_enabled(vectors, number) && choose(vectors, number) == vectors->routine)
            return true;
    return false;
}

/* A Cortex-M7 may fetch a vector from its cache or from behind it, so both get the word. */
static bool write_vector(const struct vectors *vectors, uint32_t address, uint32_t value)
{
    struct bus *bus = &vectors->target->bus;
    struct memory_port behind = bus->port;
    behind.cacheable = false;
    if (bus->port.cacheable)
        bus_write_on(bus, behind, address, value);
    return monitor_write(bus, address, value, vectors->dozes);
}

/* Makes the monitor's own table hold these words. */
static bool fill(const struct vectors *vectors, const uint32_t *wanted)
{
    struct bus *bus = &vectors->target->bus;
    const uint64_t deadline = host_now_ns() + FILLING_NS;
    uint32_t held[VECTOR_TABLE_LIMIT];
    if (!bus_try_words(bus, vectors->own_table, held, vectors->count))
        return false;
    for (uint32_t number = 0; number < vectors->count; number++)
        if (held[number] != wanted[number] &&
            (host_now_ns() > deadline ||
             !write_vector(vectors, vectors->own_table + 4 * number, wanted[number])))
            return false;
    memcpy(held, wanted, 4 * vectors->count);
    return monitor_read(bus, vectors->own_table, held, 4 * vectors->count, vectors->dozes) &&
           memcmp(held, wanted, 4 * vectors->count) == 0;
}

bool vectors_fill_some(struct vectors *vectors, uint32_t *next, uint32_t most)
{
    for (const uint32_t end = MIN_OF(*next + most, vectors->count); *next < end; ++*next)
        if (!write_vector(vectors, vectors->own_table + 4 * *next,
                          vectors->is_in_place ? vectors->handlers[*next] : choose(vectors, *next)))
            return false;
    return true;
}

static bool note_wrapped(struct vectors *vectors, uint32_t word)
{
    return !vectors->ever_wrapped[word] ||
           monitor_write(&vectors->target->bus,
                         MONITOR_FIELD(info_of(vectors)->state, ever_wrapped) + 4 * word,
                         vectors->ever_wrapped[word], vectors->dozes);
}

/* Changes one vector of the table that the core uses, unless the firmware has just done so. */
static void replace_live(struct vectors *vectors, uint32_t number, uint32_t vector)
{
    const uint32_t address = live_table(vectors) + 4 * number;
    uint32_t now = vectors->table[number];
    if (monitor_read(&vectors->target->bus, address, &now, sizeof now, vectors->dozes) &&
        now == vectors->table[number] && write_vector(vectors, address, vector))
        vectors->table[number] = vector;
}

/* Saves the firmware's handler, and leads its vector to one of the monitor's routines. */
static void lead_to(struct vectors *vectors, uint32_t number, uint32_t routine)
{
    const uint32_t place = vectors->own_table + 4 * number;
    uint32_t held = vectors->handlers[number] = vectors->table[number];
    vectors->ever_wrapped[number / 32] |= 1U << number % 32;
    if (vectors->is_in_place &&
        !(write_vector(vectors, place, vectors->handlers[number]) &&
          monitor_read(&vectors->target->bus, place, &held, sizeof held, vectors->dozes) &&
          held == vectors->handlers[number]))
        return;
    if (note_wrapped(vectors, number / 32))
        replace_live(vectors, number, routine);
}

/* Returns whether any vector was to be wrapped. */
static bool wrap_live(struct vectors *vectors)
{
    bool has_wrapped = false;
    for (uint32_t number = 0; number < vectors->count; number++) {
        const uint32_t wanted = choose(vectors, number);
        has_wrapped |= wanted != vectors->table[number];
        if (wanted != vectors->table[number])
            lead_to(vectors, number, wanted);
    }
    return has_wrapped;
}

static bool is_undisturbed(struct bus *bus)
{
    bus_read_status(bus);
    return bus_fine(bus) && !(bus->status_seen & (DHCSR_S_RESET_ST | DHCSR_S_HALT));
}

const char *vectors_wrap(struct vectors *vectors)
{
    static const char unwritten[] = "its RAM does not keep what is written.";
    struct bus *bus = &vectors->target->bus;
    const uint32_t state = info_of(vectors)->state;
    if ((vectors->is_in_place && !fill(vectors, vectors->handlers)) ||
        !monitor_write(bus, MONITOR_FIELD(state, handlers), vectors->handlers_at, vectors->dozes) ||
        (vectors->first_vtor != vectors->own_table &&
         !monitor_write(bus, MONITOR_FIELD(state, vtor), vectors->first_vtor, vectors->dozes)))
        return unwritten;
    if (live_table(vectors) == vectors->first_vtor) {
        wrap_live(vectors);
        return NULL;
    }
    for (uint32_t number = 0; number < vectors->count; number++) {
        vectors->table[number] = choose(vectors, number);
        if (vectors->table[number] != vectors->handlers[number])
            vectors->ever_wrapped[number / 32] |= 1U << number % 32;
    }
    for (uint32_t word = 0; word < COUNT_OF(vectors->ever_wrapped); word++)
        if (!note_wrapped(vectors, word))
            return unwritten;
    if (!fill(vectors, vectors->table))
        return unwritten;
    /* After a reset, start-up would clear the table under the core. */
    if (bus_read(bus, VTOR) != vectors->first_vtor || !is_undisturbed(bus))
        return NULL;
    bus_write_on(bus, bus->port, VTOR, vectors->own_table);
    const bool is_held = bus_read(bus, VTOR) == vectors->own_table;
    if (is_undisturbed(bus))
        return is_held ? NULL : "this core has no VTOR.";
    if (bus_read(bus, VTOR) == vectors->own_table)
        bus_write_on(bus, bus->port, VTOR, vectors->first_vtor);
    return NULL;
}

enum vectors_news vectors_follow(struct vectors *vectors, uint32_t refused)
{
    uint32_t before[VECTOR_TABLE_LIMIT];
    memcpy(before, vectors->table, sizeof before);
    if (!vectors_are_live(vectors) || !read_table(vectors, live_table(vectors)))
        return VECTORS_MOVED;
    bool has_changed = false;
    for (uint32_t number = 0; number < vectors->count; number++)
        has_changed |= (before[number] == vectors->routine) != vectors_is_wrapped(vectors, number);
    if (refused && vectors_is_wrapped(vectors, refused)) {
        vectors->judged[refused] = (struct vector_judgement){vectors->handlers[refused], HANDLER_HAS_NO_ROOM};
        const bool is_clock = refused == EXCEPTION_SYSTICK && vectors->counts_ticks;
        replace_live(vectors, refused, is_clock ? info_of(vectors)->tick | 1 : vectors->handlers[refused]);
    }
    return wrap_live(vectors) || has_changed ? VECTORS_CHANGED : VECTORS_AS_BEFORE;
}

static uint8_t priority_of(const uint32_t *registers, uint64_t number)
{
    return (uint8_t)(registers[number / 4] >> 8 * (number % 4));
}

void vectors_list_left(const struct vectors *vectors, struct sweep *sweep)
{
    struct bus *bus = &vectors->target->bus;
    const size_t wrapped = sweep->interrupt_count;
    uint32_t priorities[VECTOR_TABLE_LIMIT / 4] = {0};
    for (uint32_t number = EXCEPTION_SVCALL;
         number < vectors->count && sweep->interrupt_count < SWEEP_INTERRUPT_LIMIT; number++) {
        const struct vector_judgement *judged = &vectors->judged[number];
        if (judged->vector && !vectors_is_wrapped(vectors, number) && is_enabled(vectors, number) &&
            vectors->table[number] != (info_of(vectors)->sampler | 1) && judged->kind != HANDLER_ENDLESS &&
            judged->kind != HANDLER_ORDINARY)
            sweep->interrupts[sweep->interrupt_count++] =
                (struct summed_interrupt){.number = number, .kind = judged->kind};
    }
    if (sweep->interrupt_count == wrapped)
        return;
    bus_try_words(bus, SHPR, &priorities[1], 3);
    bus_try_words(bus, NVIC_IPR, &priorities[EXCEPTION_FIRST_LINE / 4],
                  (vectors->count - EXCEPTION_FIRST_LINE) / 4);
    for (struct summed_interrupt *row = sweep->interrupts; row < sweep->interrupts + wrapped; row++)
        for (const struct summed_interrupt *left = sweep->interrupts + wrapped;
             left < sweep->interrupts + sweep->interrupt_count; left++)
            row->includes_others |=
                left->number != EXCEPTION_SVCALL &&
                priority_of(priorities, left->number) < priority_of(priorities, row->number);
}

uint32_t vectors_end_block(const struct vectors *vectors)
{
    const struct monitor_info *info = info_of(vectors);
    const uint32_t end = vectors->own_table + 4 * vectors->count - info->state - (uint32_t)MONITOR_BLOCKS_AT;
    return MIN_OF((end + MONITOR_BLOCK - 1) / MONITOR_BLOCK, monitor_blocks(info->size));
}

static bool is_unhandled(const struct vectors *vectors, uint32_t number, uint32_t vector)
{
    const struct firmware_info *info = vectors->target->info;
    const struct word_reader memory = {bus_read_memory, &vectors->target->bus};
    struct handlers handlers = {{vector & ~1U}};
    return vector & 1 && info->handlers.follow(info->firmware, &memory, (uint16_t)number, &handlers) &&
           !handlers.at[1] && info->handlers.is_default(info->firmware, handlers.at[0] & ~1U);
}

bool vectors_has_free_line(const struct vectors *vectors, uint32_t number, enum line_use use)
{
    const struct firmware_info *info = vectors->target->info;
    const uint32_t vector = vectors->table[number];
    /* The Pico SDK panics if it is to set a handler where it finds ours. CLOCKS_IRQ hardly ever gets one. */
    if (is_enabled(vectors, number) || vector == (info->monitor.sampler | 1) ||
        (info->monitor.checks_vectors && number - EXCEPTION_FIRST_LINE != (info->monitor.fast ? 30U : 17U)))
        return false;
    /* A table in RAM may be shorter than the core's, with other data after it. */
    if (use == LINE_RESERVED)
        return !vectors->is_in_place && (!(vector & 1) || !(is_in_code(info, vector, 0) ||
                                                            info->name_function(info->firmware, vector - 1)));
    return is_unhandled(vectors, number, vector);
}

bool vectors_are_live(const struct vectors *vectors)
{
    return bus_read(&vectors->target->bus, VTOR) == live_table(vectors);
}

bool vectors_lend(struct vectors *vectors, uint32_t number)
{
    if (!vectors_are_live(vectors))
        return false;
    lead_to(vectors, number, info_of(vectors)->sampler | 1);
    return vectors->table[number] == (info_of(vectors)->sampler | 1);
}

enum loan vectors_check_loan(const struct vectors *vectors, uint32_t number)
{
    struct bus *bus = &vectors->target->bus;
    const uint32_t addresses[] = {live_table(vectors) + 4 * number, VTOR};
    uint32_t words[COUNT_OF(addresses)];
    if (!bus_try_sample(bus, addresses, words, COUNT_OF(words)) || words[1] != live_table(vectors))
        return LOAN_ENDED;
    if (words[0] == (info_of(vectors)->sampler | 1))
        return LOAN_HOLDS;
    return words[0] & 1 && !is_unhandled(vectors, number, words[0]) ? LOAN_TAKEN : LOAN_ENDED;
}
