#include "probe/monitor/sweeper.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/monitor/fault_hook.h"
#include "probe/monitor/safety.h"
#include "probe/monitor/sampler.h"

#include <string.h>

#define SWEEP_NS (100 * NS_PER_MS)
#define CLOSING_NS (2 * NS_PER_MS)
#define CLOSING_PATIENCE_NS (80 * NS_PER_MS)
#define WARMING_PAUSE_NS (10 * NS_PER_MS)
#define RATE_SPAN_NS (400 * NS_PER_MS)

enum {
    BLOCKS_IN_A_STEP = 6,
    MARKS_IN_A_STEP = 4,
    ROW_BLOCKS = sizeof(struct monitor_row) / MONITOR_BLOCK,
    SPARE_BLOCKS = 3 * ROW_BLOCKS,
    WARMING_SWEEPS = 3, /* one for each bank, and one with the cost as measured */
    UNSOUND_LIMIT = 3,  /* in a row */
    BUSY_PART = 3,      /* a sweep takes at most this part of the probe's time */
    FIRST_TURN = 2,     /* 0 is a bank that was never used; and after 255 comes an even one */
};

static const char out_of_reach[] =
    "this chip's RAM is out of reach in sleep, and the core sleeps too much. " DOZING_CURE;

static const char *unreachable(const struct sweeper *sweeper)
{
    return sweeper->vectors.dozes ? out_of_reach : "its RAM cannot be read and written.";
}

static bool put(const struct sweeper *sweeper, size_t offset, uint32_t value)
{
    return monitor_write(&sweeper->target->bus, sweeper->image.address + (uint32_t)offset, value,
                         sweeper->vectors.dozes);
}

#define PUT(sweeper, member, value) put(sweeper, offsetof(struct monitor_state, member), value)

static bool fetch(struct sweeper *sweeper, size_t offset, size_t size)
{
    return monitor_read(&sweeper->target->bus, sweeper->image.address + (uint32_t)offset,
                        sweeper->image.words + offset / 4, size, sweeper->vectors.dozes);
}

static size_t offset_of_block(uint32_t block)
{
    return MONITOR_BLOCKS_AT + (size_t)block * MONITOR_BLOCK;
}

const char *sweeper_plan(struct sweeper *sweeper, struct target *target, const struct clock_choice *clock,
                         const struct monitor_state *state)
{
    const struct monitor_info *info = &target->info->monitor;
    struct vectors *vectors = &sweeper->vectors;
    const char *obstacle = counter_choose(&sweeper->counter, target, clock, state);
    vectors->target = target;
    vectors->dozes = safety_dozes(target);
    vectors->routine = (sweeper->counter.is_fast ? info->fast : info->any) | 1;
    vectors->fault_routine = fault_hook_is_usable(target->info) ? target->info->fault_hook.routine | 1 : 0;
    vectors->counts_ticks = sweeper->counter.period;
    return obstacle ? obstacle : vectors_plan(vectors, state);
}

/* Whether an earlier run has laid the RAM out. Its rows are kept, since a run may be on its way to one. */
static bool is_laid_out(const struct sweeper *sweeper)
{
    return sweeper->image.state.table == sweeper->vectors.own_table && sweeper->image.state.room;
}

/* Start-up code should have done this. */
static bool clear(struct sweeper *sweeper, size_t from, size_t to)
{
    uint32_t words[BLOCKS_IN_A_STEP * MONITOR_BLOCK / 4];
    for (size_t size; from < to; from += size) {
        size = MIN_OF(to - from, sizeof words);
        if (!bus_try_words(&sweeper->target->bus, sweeper->image.address + (uint32_t)from, words, size / 4))
            return false;
        for (size_t i = 0; i < size / 4; i++)
            if (words[i] && !put(sweeper, from + 4 * i, 0))
                return false;
    }
    return true;
}

/* Rows come first: one for each interrupt that is enabled, and if there is room a few for others and spans.
 */
static uint32_t count_sampler_blocks(const struct sweeper *sweeper)
{
    const uint32_t last_range = sweeper->image.blocks - sweeper->after_table_block;
    uint32_t rows = 1; /* for SysTick */
    for (size_t word = 0; word < COUNT_OF(sweeper->vectors.enabled); word++)
        rows += (uint32_t)__builtin_popcount(sweeper->vectors.enabled[word]);
    rows -= MIN_OF(rows, (sweeper->table_block - sweeper->first_block) / ROW_BLOCKS);
    const uint32_t free = last_range - MIN_OF(last_range, rows * ROW_BLOCKS);
    if (free < LEAST_SAMPLER_BLOCKS)
        return 0;
    return MIN_OF(MAX_OF(free - MIN_OF(free, SPARE_BLOCKS), LEAST_SAMPLER_BLOCKS), MOST_SAMPLER_BLOCKS);
}

static bool lay_out(struct sweeper *sweeper)
{
    const struct monitor_image *image = &sweeper->image;
    const uint32_t table = sweeper->vectors.own_table - image->address - (uint32_t)MONITOR_BLOCKS_AT;
    sweeper->first_block = (image->exceptions + MONITOR_BLOCK - 1) / MONITOR_BLOCK;
    sweeper->table_block = table / MONITOR_BLOCK;
    sweeper->after_table_block = vectors_end_block(&sweeper->vectors);
    if (is_laid_out(sweeper))
        return true;
    /* A table that has served for faults and stacks may still be in use, and all but their copy was clear. */
    const uint32_t end = image->blocks - count_sampler_blocks(sweeper);
    const bool has_table = image->state.table == sweeper->vectors.own_table;
    if (!has_table)
        memset(sweeper->vectors.ever_wrapped, 0, sizeof sweeper->vectors.ever_wrapped);
    const uint32_t sampled = MAX_OF(sweeper->after_table_block, image->blocks - MOST_SAMPLER_BLOCKS);
    return clear(sweeper, has_table ? offset_of_block(sampled) : offsetof(struct monitor_state, sums_spans),
                 offset_of_block(end)) &&
           PUT(sweeper, table, sweeper->vectors.own_table) &&
           PUT(sweeper, room,
               sweeper->first_block | sweeper->table_block << 8 | sweeper->after_table_block << 16 |
                   end << 24);
}

/* An operation that was under way when it last fell asleep has ended unseen. */
static bool forget_operations(struct sweeper *sweeper)
{
    const struct monitor_image *image = &sweeper->image;
    const uint32_t operations = image_block_at(image, image->state.operations);
    const uint32_t lists[] = {image->state.operations + MONITOR_BLOCK, image->state.units};
    bool is_done =
        !operations || clear(sweeper, offset_of_block(operations), offset_of_block(operations + 1));
    struct span_slot slot;
    for (size_t list = 0, slots = 0; list < COUNT_OF(lists); list++) {
        for (uint32_t block = image_block_at(image, lists[list]); block && slots++ < BLOCK_LIMIT;
             block = image_block_at(image, slot.next)) {
            memcpy(&slot, image_block(image, block, 1), sizeof slot);
            for (size_t bank = 0; bank < 2; bank++)
                if (slot.banks[bank].tag & 0xff00)
                    is_done &= put(sweeper,
                                   offset_of_block(block) + offsetof(struct span_slot, banks) +
                                       bank * sizeof *slot.banks,
                                   slot.banks[bank].tag & ~0xff00U);
        }
    }
    return is_done;
}

static unsigned open_bank(const struct sweeper *sweeper)
{
    return sweeper->setting >> 8 & 1;
}

static size_t offset_of_bank(unsigned bank)
{
    return offsetof(struct monitor_row, banks) + bank * sizeof(struct monitor_bank);
}

static bool change_banks(struct sweeper *sweeper)
{
    const uint32_t last = sweeper->setting >> 8 & 0xff,
                   turn = last < FIRST_TURN || last == 0xff ? FIRST_TURN : last + 1;
    const uint32_t bias = counter_bias(&sweeper->counter);
    sweeper->closed_scale = sweeper->scale;
    sweeper->scale = sweeper->counter.scale;
    sweeper->setting = counter_cost(&sweeper->counter) << 16 | turn << 8 | (uint32_t)offset_of_bank(turn & 1);
    if (bias != sweeper->bias && !PUT(sweeper, bias, sweeper->bias = bias))
        return false;
    return PUT(sweeper, setting, sweeper->setting);
}

static void fail(struct sweeper *sweeper, const char *trouble)
{
    sweeper->trouble = sweeper->trouble ? sweeper->trouble : trouble;
}

/* A reset that only a debugger saw may have brought other firmware, which must not be written to. */
static bool is_still_ours(struct sweeper *sweeper)
{
    const struct monitor_state *state = &sweeper->image.state;
    if (!fetch(sweeper, 0, sizeof *state))
        fail(sweeper, unreachable(sweeper));
    else if (state->magic != MONITOR_MAGIC || !is_laid_out(sweeper))
        fail(sweeper, "the firmware keeps clearing its RAM.");
    else if ((sweeper->is_taken_over = state->setting != sweeper->setting))
        fail(sweeper, "another itmtop is using it.");
    return !sweeper->trouble;
}

static void close_bank(struct sweeper *sweeper)
{
    sweeper->vectors.dozes = safety_dozes(sweeper->target);
    sweeper->before = sweeper->reading;
    if (is_still_ours(sweeper) &&
        !(counter_read(&sweeper->counter, sweeper->target, sweeper->vectors.dozes, &sweeper->reading) &&
          change_banks(sweeper)))
        fail(sweeper, unreachable(sweeper));
    sweeper->stage = STAGE_CLOSING;
    sweeper->due = host_now_ns() + CLOSING_NS;
}

/* A run that chose the bank just before it was closed may have been preempted while it was being booked. */
static bool may_have_preempted_run(struct sweeper *sweeper)
{
    const uint32_t state = bus_read(&sweeper->target->bus, ICSR), active = state & ICSR_VECTACTIVE;
    const bool is_alone = core_has_itm(&sweeper->target->core) && state & ICSR_RETTOBASE;
    /* A kernel may idle in PendSV, which preempts no handler. */
    return active && active != EXCEPTION_PENDSV && !is_alone;
}

static void read_map(struct sweeper *sweeper)
{
    if (host_now_ns() - sweeper->reading.answered < CLOSING_PATIENCE_NS && may_have_preempted_run(sweeper)) {
        sweeper->due = host_now_ns() + CLOSING_NS;
        return;
    }
    if (!fetch(sweeper, 0, offset_of_block(sweeper->first_block)))
        fail(sweeper, unreachable(sweeper));
    sweeper->stage = STAGE_READING;
    sweeper->next = sweeper->first_block;
}

enum lapse {
    LAPSE_AS_EXPECTED,
    LAPSE_SHORT,
    LAPSE_LONG,
};

static enum lapse compare_with_host(const struct sweeper *sweeper)
{
    const struct rate_bounds expected = sweeper->counter.rate,
                             found = clock_rate_between(sweeper->before, sweeper->reading);
    if (expected.most <= 0)
        return LAPSE_AS_EXPECTED;
    if (found.most < expected.least)
        return LAPSE_SHORT;
    /* The first reading lacked a period if SysTick had wrapped, and its handler had not yet counted that. */
    struct counter_reading latest_start = sweeper->before;
    latest_start.cycles += MIN_OF(sweeper->counter.period, sweeper->reading.cycles - latest_start.cycles);
    return clock_rate_between(latest_start, sweeper->reading).least > expected.most ? LAPSE_LONG
                                                                                    : LAPSE_AS_EXPECTED;
}

/* Holds the sweep's length against the host's clock. Returns whether its lengths can be trusted. */
static bool judge_time(struct sweeper *sweeper)
{
    const struct target *target = sweeper->target;
    const struct counter_reading first = sweeper->before, last = sweeper->reading;
    struct sweep_head *head = &sweeper->sweep.head;
    const bool slept = target->bus.sleeping_polls != sweeper->sleeping_polls;
    const bool is_cyccnt = sweeper->counter.address == DWT_CYCCNT;
    const enum lapse lapse = compare_with_host(sweeper);
    sweeper->sleeping_polls = target->bus.sleeping_polls;
    sweeper->has_slept |= slept;
    head->host_ns = last.answered - first.answered;
    head->host_error_ns = MAX_OF(last.answered - last.asked, first.answered - first.asked) + 2 * NS_PER_MS;
    const bool stops = is_cyccnt && !target->clock_runs_in_sleep &&
                       (sweeper->clock->found.sleep == SLEEP_IS_UNCOUNTED ||
                        (sweeper->has_slept && sweeper->clock->found.sleep == SLEEP_UNSEEN));
    head->misses_time = stops || lapse == LAPSE_SHORT;
    /* A tick is lost if SysTick waits for more than its period. */
    for (size_t i = 0; sweeper->counter.period && i < sweeper->sweep.interrupt_count; i++) {
        const struct summed_interrupt *row = &sweeper->sweep.interrupts[i];
        const uint64_t period = (uint64_t)sweeper->counter.period * sweeper->closed_scale.cycles_per_count;
        head->may_cut_runs |=
            row->number == EXCEPTION_SYSTICK && row->period.max + row->wall.max >= period + period * 3 / 4;
    }
    head->may_cut_runs |= sweeper->counter.period && lapse == LAPSE_SHORT;
    sweeper->counter.may_lose_ticks |= head->may_cut_runs != 0;
    if (sweeper->clock->told != sweeper->clock_hz || (is_cyccnt && sweeper->clock->is_written))
        fail(sweeper, "the core clock keeps changing.");
    if (sweeper->counter.period &&
        (bus_read(&sweeper->target->bus, SYST_RVR) & SYST_COUNT) + 1 != sweeper->counter.period)
        fail(sweeper, "SysTick is its clock, and the firmware keeps changing its period. Define "
                      "ITMTOP_MONITOR_TIMER as the address of a 32-bit timer.");
    /* In more time the counter may have gone round. */
    const bool may_have_wrapped =
        (double)head->host_ns / 1e9 * (sweeper->counter.rate.most > 0 ? sweeper->counter.rate.most : 1e9) >
        INT32_MAX;
    return !may_have_wrapped && (lapse == LAPSE_AS_EXPECTED || (lapse == LAPSE_SHORT && (stops || slept)));
}

static void follow_vectors(struct sweeper *sweeper)
{
    struct sweep *sweep = &sweeper->sweep;
    if (!sweeper->has_wrapped) {
        if (safety_has_interrupts(&sweeper->target->bus))
            fail(sweeper, "the firmware keeps turning all interrupts off.");
        return;
    }
    const enum vectors_news news = vectors_follow(&sweeper->vectors, sweeper->image.state.refused);
    if (news == VECTORS_MOVED)
        fail(sweeper, "the firmware keeps moving VTOR.");
    sweep->head.follows_gap |= news != VECTORS_AS_BEFORE;
    /* A row that is no longer wrapped and has nothing left to tell gives way to the reason. */
    size_t kept = 0;
    for (const struct summed_interrupt *row = sweep->interrupts;
         row < sweep->interrupts + sweep->interrupt_count; row++)
        if (vectors_is_wrapped(&sweeper->vectors, (uint32_t)row->number) || row->self.count ||
            row->self_bins || row->wall_bins)
            sweep->interrupts[kept++] = *row;
    sweep->interrupt_count = kept;
    vectors_list_left(&sweeper->vectors, sweep);
}

static void sum_up(struct sweeper *sweeper)
{
    struct sweep *sweep = &sweeper->sweep;
    const bool are_sums_sound = sums_take(&sweeper->sums, &sweeper->image, !open_bank(sweeper),
                                          sweeper->reading.cycles, sweeper->closed_scale, sweep);
    const bool is_sound = judge_time(sweeper) && are_sums_sound;
    counter_take_pace(&sweeper->counter, sweeper->image.state.pace);
    follow_vectors(sweeper);
    sweeper->good_sweeps += is_sound;
    sweeper->unsound_sweeps = is_sound ? 0 : sweeper->unsound_sweeps + 1;
    if (sweeper->unsound_sweeps >= UNSOUND_LIMIT + (sweeper->good_sweeps ? 0 : WARMING_SWEEPS))
        fail(sweeper, sweeper->vectors.dozes
                          ? out_of_reach
                          : "its clock does not run steadily. If the firmware clears CYCCNT or stops "
                            "SysTick, define ITMTOP_MONITOR_TIMER as the address of a 32-bit timer.");
    if (!is_sound) {
        sweep->head = (struct sweep_head){.follows_gap = 1};
        sweep->interrupt_count = sweep->bin_count = sweep->span_count = 0;
        sums_break_off(&sweeper->sums);
    }
    sweeper->stage = STAGE_MARKING;
    sweeper->next = 0;
}

/* Reads the next few of the blocks that have been handed out. */
static void read_blocks(struct sweeper *sweeper)
{
    const uint32_t free = MIN_OF(sweeper->image.state.room & 0xff, sweeper->image.blocks);
    if (sweeper->next == sweeper->table_block)
        sweeper->next = sweeper->after_table_block;
    const bool is_before_table = sweeper->next < sweeper->table_block;
    const uint32_t end = is_before_table ? MIN_OF(free, sweeper->table_block) : free;
    if (sweeper->next >= end) {
        sum_up(sweeper);
        return;
    }
    /* The keys of open operations are the only words that go back to 0. */
    const uint32_t operations = image_block_at(&sweeper->image, sweeper->image.state.operations);
    if (operations)
        memset(sweeper->image.words + offset_of_block(operations) / 4, 0, MONITOR_BLOCK);
    const uint32_t count = MIN_OF(end - sweeper->next, BLOCKS_IN_A_STEP);
    if (!fetch(sweeper, offset_of_block(sweeper->next), (size_t)count * MONITOR_BLOCK))
        fail(sweeper, unreachable(sweeper));
    sweeper->next += count;
}

static void mark_rows(struct sweeper *sweeper)
{
    const size_t maximum = offset_of_bank(!open_bank(sweeper)) + offsetof(struct monitor_bank, self_max);
    for (unsigned marks = 0; sweeper->next < sweeper->image.exceptions && marks < MARKS_IN_A_STEP;
         sweeper->next++) {
        const uint32_t block = image_row_of(&sweeper->image, sweeper->next);
        if (!block || image_block(&sweeper->image, block, 3)[maximum / 4] <= 1)
            continue;
        marks++;
        if (!put(sweeper, offset_of_block(block) + maximum, 1))
            fail(sweeper, unreachable(sweeper));
    }
    if (sweeper->next < sweeper->image.exceptions)
        return;
    const uint64_t taken = host_now_ns() - sweeper->reading.asked;
    sweeper->due = sweeper->reading.asked + MAX_OF(SWEEP_NS, MIN_OF(BUSY_PART * taken, 2 * SWEEP_NS));
    sweeper->stage = STAGE_HELD;
}

uint64_t sweeper_due(const struct sweeper *sweeper)
{
    return sweeper->trouble || sweeper->stage == STAGE_HELD ? UINT64_MAX : sweeper->due;
}

void sweeper_step(struct sweeper *sweeper)
{
    if (sweeper->stage == STAGE_WAITING)
        close_bank(sweeper);
    else if (sweeper->stage == STAGE_CLOSING)
        read_map(sweeper);
    else if (sweeper->stage == STAGE_READING)
        read_blocks(sweeper);
    else if (sweeper->stage == STAGE_MARKING)
        mark_rows(sweeper);
}

bool sweeper_sweep(struct sweeper *sweeper)
{
    while (!sweeper->trouble && sweeper->stage != STAGE_HELD) {
        if (sweeper->stage == STAGE_CLOSING)
            host_sleep_ns(CLOSING_NS);
        sweeper_step(sweeper);
    }
    return !sweeper->trouble;
}

const struct sweep *sweeper_take(struct sweeper *sweeper)
{
    if (sweeper->stage != STAGE_HELD || sweeper->trouble || sweeper->clock->told != sweeper->clock_hz)
        return NULL;
    sweeper->stage = STAGE_WAITING;
    return &sweeper->sweep;
}

/* Returns whether it went undisturbed. */
static bool sweep_after(struct sweeper *sweeper, uint64_t pause_ns)
{
    struct bus *bus = &sweeper->target->bus;
    for (const uint64_t end = host_now_ns() + pause_ns; host_now_ns() < end && bus_fine(bus);
         host_sleep_ns(NS_PER_MS))
        bus_read_status(bus);
    if (bus->status_seen & (DHCSR_S_HALT | DHCSR_S_RESET_ST) || !sweeper_sweep(sweeper))
        return false;
    sweeper->stage = STAGE_WAITING;
    sweeper->due = 0;
    return true;
}

/* The first sweeps only give the sums to start from, the cost of the monitor's code, and the clock's rate. */
static const char *warm_up(struct sweeper *sweeper, struct feed *feed)
{
    const bool measures = sweeper->counter.address != DWT_CYCCNT;
    struct counter_reading first = {0};
    for (unsigned sweeps = 0;
         sweeps < WARMING_SWEEPS || (measures && sweeper->reading.asked - first.answered < RATE_SPAN_NS);
         sweeps++) {
        if (!sweep_after(sweeper, (measures ? 4 : 1) * WARMING_PAUSE_NS))
            return sweeper->trouble;
        first = sweeps ? first : sweeper->reading;
    }
    const char *obstacle =
        measures ? counter_take_rate(&sweeper->counter, clock_rate_between(first, sweeper->reading),
                                     sweeper->has_slept, sweeper->target, sweeper->clock, feed)
                 : NULL;
    /* A slow clock's costs are known only now, and the runs that are under way must end first. */
    if (!obstacle && sweeper->counter.scale.cycles_per_count > 1 &&
        !(sweep_after(sweeper, 0) && sweep_after(sweeper, SWEEP_NS)))
        return sweeper->trouble;
    return obstacle;
}

const char *sweeper_wake(struct sweeper *sweeper, struct target *target, const struct clock_choice *clock,
                         struct feed *feed)
{
    const struct monitor_info *info = &target->info->monitor;
    const struct change change = sweeper->change;
    struct monitor_image *image = &sweeper->image;
    memset(sweeper, 0, sizeof *sweeper);
    sweeper->change = change;
    sweeper->target = target;
    sweeper->clock = clock;
    sweeper->clock_hz = clock->told;
    sweeper->sleeping_polls = target->bus.sleeping_polls;
    sweeper->vectors.dozes = safety_dozes(target);
    image->address = info->state;
    image->blocks = monitor_blocks(info->size);
    if (!fetch(sweeper, 0, sizeof image->state) || image->state.magic != MONITOR_MAGIC)
        return unreachable(sweeper);
    const char *obstacle = sweeper_plan(sweeper, target, clock, &image->state);
    if (obstacle)
        return obstacle;
    image->exceptions = MIN_OF(sweeper->vectors.count, MONITOR_EXCEPTIONS);
    sweeper->setting = is_laid_out(sweeper) ? image->state.setting : 0;
    sweeper->scale = sweeper->counter.scale;
    const bool changes_period = sweeper->counter.period || image->state.period;
    if (!lay_out(sweeper) || !PUT(sweeper, clock, sweeper->counter.address) ||
        (changes_period && !PUT(sweeper, period, sweeper->counter.period)) || !change_banks(sweeper))
        return unreachable(sweeper);
    sweeper->has_wrapped = safety_has_interrupts(&target->bus);
    obstacle = sweeper->has_wrapped ? vectors_wrap(&sweeper->vectors) : NULL;
    if (obstacle)
        return sweeper->vectors.dozes ? out_of_reach : obstacle;
    if (!sweeper_sweep(sweeper))
        return sweeper->trouble;
    sweeper->stage = STAGE_WAITING;
    if (!forget_operations(sweeper) || !PUT(sweeper, sums_spans, SUMMING_SPANS))
        return unreachable(sweeper);
    memset(sweeper->sums.slots, 0, sizeof sweeper->sums.slots);
    return warm_up(sweeper, feed);
}
