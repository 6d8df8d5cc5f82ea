#include "src/profile/figures.h"

#include "probe/base/memory.h"
#include "src/profile/basis.h"
#include "src/profile/monitored.h"
#include "src/query/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a task whose id is taken to be sound. */
#define FREQUENT_SWITCHES 16

static void fill_interrupt(struct interrupt_figures *row, const struct figures *figures,
                           const struct basis *basis, uint16_t number)
{
    static const struct interrupt_tally idle;
    const struct interrupt_tally *interrupt =
        basis->span->interrupts[number] ? basis->span->interrupts[number] : &idle;
    row->number = number;
    row->is_monitor = number == EXCEPTION_OF_MONITOR && basis->total->monitored;
    row->entries = interrupt->entries;
    row->measured = interrupt->self.count;
    row->delayed = interrupt->delayed;
    row->samples = basis->sampled[number].count;
    row->depth = (uint32_t)interrupt->depth;
    row->count = turns_count(basis, interrupt->entries, TURN_SAMPLED);
    row->rate = turns_rate(basis, interrupt,
                           rate_of(basis, row->count, basis->gaps ? irregularity_of(interrupt) : 1));
    row->load = interrupt_load(figures, basis, interrupt, number);
    row->cycles = cycles_in_span(interrupt);
    time_interrupt(row, figures, basis, interrupt);
}

static struct figure switches_of(const struct basis *basis, uint64_t switches)
{
    struct figure count = turns_count(basis, switches, TURN_COUNTED);
    const struct tally *total = basis->total;
    size_t polled_tasks = 0;
    for (size_t context = CONTEXT_OTHER_TASKS; context < CONTEXT_COUNT; context++)
        polled_tasks += total->polled[context] > 0;
    /* Where polls find several tasks and the trace none, the switches are not traced. */
    if (polled_tasks > 1 && !total->sums.task_packets)
        return unknown;
    if (basis->span->sums.untraced_task_cycles && count.certainty)
        count.certainty = switches ? FIGURE_AT_LEAST : FIGURE_UNKNOWN;
    return count;
}

static void fill_task(struct task_figures *row, const struct figures *figures, const struct basis *basis,
                      uint16_t context)
{
    const struct task_tally *task = &basis->span->tasks[context - CONTEXT_OTHER_TASKS];
    row->context = context;
    row->cycles = task->cycles;
    row->samples = basis->sampled[context].count;
    row->load = thread_context_load(figures, basis, context);
    row->switches = (struct figure){(double)task->switches, figures->switches.certainty, 0};
    row->switch_rate = rate_of(basis, row->switches, 1);
    time_task(row, basis, task);
}

static void measure_link(struct figures *figures, const struct basis *basis, const struct settings *settings)
{
    const struct tally_sums *sums = &basis->span->sums;
    /*
     * Packets count in the window of their time, and bytes in that of their arrival, which for a file says
     * nothing. But only bytes tell of frames, and of what was dropped as doubtful.
     */
    const bool framed = settings_get(settings, SETTING_FRAMING, FRAMING_AUTO) != FRAMING_ITM;
    struct figure bytes = {(double)sums->losses.skipped_bytes, framed ? FIGURE_AT_LEAST : FIGURE_EXACT, 0};
    for (size_t kind = 0; kind < PACKET_CLASS_COUNT; kind++)
        bytes.value += (double)figures->packet_bytes[kind];
    if (settings_get(settings, SETTING_TIMING, TIMING_NONE) == TIMING_LIVE && (framed || basis->gaps))
        bytes = (struct figure){fmax(bytes.value, (double)sums->bytes), FIGURE_EXACT, 0};
    figures->bytes = sums->bytes;
    if (basis->seconds.certainty) {
        const double rate = bytes.value / basis->seconds.value;
        const bool is_exact = basis->seconds.certainty == FIGURE_EXACT && !basis->gaps;
        figures->byte_rate =
            (struct figure){rate, is_exact ? bytes.certainty : FIGURE_ESTIMATE,
                            is_exact ? 0 : rate * fmax(basis->seconds.error / basis->seconds.value, 0.1)};
    }
    const uint64_t baud = settings_get(settings, SETTING_BAUD, 0);
    if (!baud || !figures->byte_rate.certainty || settings_get(settings, SETTING_BAUD_IS_GUESSED, 0))
        return;
    /* Some of the bytes may have come from the chip's buffer. */
    if (settings_has(settings, SETTING_BUFFER_BYTES) && sums->losses.set_ups)
        return;
    /* A start and a stop bit go with each byte, or in Manchester with each group of one to eight. */
    const double most_bits = 10,
                 least_bits = settings_get(settings, SETTING_IS_MANCHESTER, 0) ? 8.25 : most_bits;
    const struct figure rate = figures->byte_rate;
    const bool is_rough = least_bits < most_bits && rate.certainty != FIGURE_AT_LEAST;
    const double bits = is_rough ? (least_bits + most_bits) / 2 : least_bits;
    figures->link_use = (struct figure){
        fmin(rate.value * bits / (double)baud, 1), is_rough ? FIGURE_ESTIMATE : rate.certainty,
        (rate.error * most_bits + rate.value * (bits - least_bits)) / (double)baud};
}

static void count_packets(struct figures *figures, const struct tally_sums *sums)
{
    static const uint8_t classes[PACKET_SKIPPED] = {
        [PACKET_INVALID] = PACKETS_INVALID,
        [PACKET_ENTER] = PACKETS_EXCEPTION,
        [PACKET_EXIT] = PACKETS_EXCEPTION,
        [PACKET_RETURN] = PACKETS_EXCEPTION,
        [PACKET_SAMPLE] = PACKETS_PC_SAMPLE,
        [PACKET_SLEEP] = PACKETS_SLEEP_SAMPLE,
        [PACKET_PROHIBITED] = PACKETS_PROHIBITED_SAMPLE,
        [PACKET_STIMULUS] = PACKETS_INSTRUMENTATION,
        [PACKET_DATA_PC] = PACKETS_DATA_TRACE,
        [PACKET_DATA_MATCH] = PACKETS_DATA_TRACE,
        [PACKET_DATA_ADDRESS] = PACKETS_DATA_TRACE,
        [PACKET_DATA_READ] = PACKETS_DATA_TRACE,
        [PACKET_DATA_WRITE] = PACKETS_DATA_TRACE,
        [PACKET_COUNTER] = PACKETS_EVENT_COUNTER,
        [PACKET_PMU] = PACKETS_PMU_OVERFLOW,
        [PACKET_TIMESTAMP] = PACKETS_LOCAL_TIMESTAMP,
        [PACKET_GLOBAL_LOW] = PACKETS_GLOBAL_TIMESTAMP,
        [PACKET_GLOBAL_HIGH] = PACKETS_GLOBAL_TIMESTAMP,
        [PACKET_PAGE] = PACKETS_EXTENSION,
        [PACKET_EXTENSION] = PACKETS_EXTENSION,
        [PACKET_SYNC] = PACKETS_SYNC,
        [PACKET_PADDING] = PACKETS_SYNC,
        [PACKET_OVERFLOW] = PACKETS_OVERFLOW,
    };
    for (size_t kind = 0; kind < COUNT_OF(classes); kind++) {
        figures->packets[classes[kind]] += kind == PACKET_PADDING ? 0 : sums->packets[kind];
        figures->packet_bytes[classes[kind]] += sums->packet_bytes[kind];
    }
    figures->late_timestamps = sums->late_timestamps;
    figures->sample_gaps = sample_gaps_of(sums);
    figures->odd_sample_gaps = MIN_OF(sums->odd_sample_gaps, figures->sample_gaps);
    figures->losses = sums->losses;
}

static struct interrupt_figures *list_interrupts(struct figures *figures, const struct basis *basis)
{
    size_t count = 0;
    for (uint16_t number = 0; number < EXCEPTION_COUNT; number++)
        count += basis->total->interrupts[number] != NULL;
    struct interrupt_figures *rows = must_calloc(count, sizeof *rows);
    for (uint16_t number = 0; number < EXCEPTION_COUNT; number++)
        if (basis->total->interrupts[number])
            fill_interrupt(&rows[figures->interrupt_count++], figures, basis, number);
    figures->interrupts = rows;
    return rows;
}

static int commonest_first(const void *left, const void *right)
{
    const struct preemption *a = left, *b = right;
    if (a->count.value != b->count.value)
        return a->count.value < b->count.value ? 1 : -1;
    return a->interrupt != b->interrupt ? a->interrupt - b->interrupt : a->victim - b->victim;
}

static void list_preemptions(struct figures *figures, const struct tally *span)
{
    size_t capacity = 0;
    struct preemption *rows = must_reserve(NULL, &capacity, 0, sizeof *rows);
    for (const struct interrupt_figures *row = figures->interrupts;
         row < figures->interrupts + figures->interrupt_count; row++) {
        const struct interrupt_tally *interrupt = span->interrupts[row->number];
        for (size_t victim = 0; interrupt && victim < CONTEXT_COUNT; victim++) {
            const struct figure count = {(double)interrupt->preempted[victim], row->count.certainty, 0};
            if (interrupt->preempted[victim])
                APPEND(rows, figures->preemption_count, capacity,
                       (struct preemption){row->number, (uint16_t)victim, count});
        }
    }
    qsort(rows, figures->preemption_count, sizeof *rows, commonest_first);
    figures->preemptions = rows;
}

static struct figure blur(struct figure figure, double error)
{
    if (figure.certainty == FIGURE_AT_LEAST)
        return (struct figure){fmax(figure.value - error, 0), FIGURE_AT_LEAST, 0};
    return figure.certainty ? (struct figure){figure.value, FIGURE_ESTIMATE, figure.error + error} : figure;
}

/* So much of the load and so many of the switches may be the other task's, either way. */
static void doubt_pair(struct task_figures *one, struct task_figures *other, const struct basis *basis,
                       double load, double switches)
{
    for (struct task_figures *row = one; row; row = row == one ? other : NULL) {
        row->longest_slice = row->longest_away = (struct worst_case){0};
        row->stand_in_count = row->successor_count = 0;
        row->load = blur(row->load, load);
        row->switches = blur(row->switches, switches);
        row->switch_rate =
            blur(row->switch_rate, basis->seconds.value > 0 ? switches / basis->seconds.value : 0);
        for (const struct metric *metric = task_metrics.metrics;
             metric < task_metrics.metrics + task_metrics.count; metric++)
            if (metric->unit == METRIC_DURATION && metric->member.size)
                *(struct duration *)((char *)row + metric->member.offset) = (struct duration){.seconds = -1};
    }
}

/* Until its name was read, a task in a reused control block counted as the one before it. */
static void doubt_reused_blocks(struct task_figures *rows, const struct figures *figures,
                                const struct basis *basis, const struct task_roster *roster)
{
    /* Twenty names and priorities are read a second, and two readings must agree. */
    const double lag_seconds = 0.5 + 2 * (double)(roster->count + figures->interrupt_count) / 20;
    const double part = basis->seconds.value > 0 ? fmin(lag_seconds / basis->seconds.value, 1) : 1;
    for (size_t i = 0; i < roster->count; i++) {
        struct task_figures *earlier = &rows[i];
        if (roster->successors[i] && (earlier->cycles || earlier->load.value > 0))
            doubt_pair(earlier, &rows[roster->successors[i] - CONTEXT_FIRST_TASK], basis,
                       fmin(part, earlier->load.value + earlier->load.error),
                       fmin(2 * part * figures->switches.value + 1, earlier->switches.value));
    }
}

/* Whether a task has no name and ran just once. Small ids are serial numbers, and are trusted. */
static bool is_lone(const struct basis *basis, const struct task_roster *roster, size_t index)
{
    return basis->total->tasks[index + 1].switches == 1 && !roster->names[index][0] &&
           roster->ids[index] > 2 * roster->count;
}

/* No witness covers a task's id. One that came once, and is one bit from a frequent one, may be that one
 * after damage, or a task that ran once. */
static void doubt_lone_ids(struct task_figures *rows, struct figures *figures, const struct basis *basis,
                           const struct task_roster *roster)
{
    for (size_t lone = 0; lone < roster->count; lone++) {
        if (!is_lone(basis, roster, lone) || (!rows[lone].cycles && rows[lone].switches.value <= 0))
            continue;
        const double load = rows[lone].load.value + rows[lone].load.error;
        for (size_t other = 0; other < roster->count; other++) {
            if (__builtin_popcount(roster->ids[lone] ^ roster->ids[other]) != 1 ||
                basis->total->tasks[other + 1].switches < FREQUENT_SWITCHES)
                continue;
            doubt_pair(&rows[lone], &rows[other], basis, load, 1);
            figures->doubted_task = roster->ids[lone];
        }
    }
    /* A kernel may write the running task's id again, and that would have been no switch. */
    if (figures->doubted_task) {
        figures->switches = blur(figures->switches, 2);
        figures->switch_rate =
            blur(figures->switch_rate, basis->seconds.value > 0 ? 2 / basis->seconds.value : 0);
    }
}

static struct task_figures *list_tasks(struct figures *figures, const struct basis *basis,
                                       const struct task_roster *roster)
{
    struct task_figures *rows = must_calloc(roster->count + 1, sizeof *rows);
    figures->tasks = rows;
    if (roster->is_doubted)
        return rows;
    if (roster->count)
        figures->switches = switches_of(basis, basis->span->sums.switches);
    figures->switch_rate = rate_of(basis, figures->switches, 2);
    if (roster->overflowed)
        fill_task(&rows[figures->task_count++], figures, basis, CONTEXT_OTHER_TASKS);
    for (size_t i = 0; i < roster->count; i++) {
        struct task_figures *row = &rows[figures->task_count++];
        row->is_idle = task_roster_is_idle(roster, i);
        fill_task(row, figures, basis, (uint16_t)(CONTEXT_FIRST_TASK + i));
        row->id = roster->ids[i];
        row->has_priority = roster->priorities[i].known;
        row->priority = roster->priorities[i].value;
        memcpy(row->name, roster->names[i], sizeof row->name);
    }
    doubt_reused_blocks(rows + roster->overflowed, figures, basis, roster);
    doubt_lone_ids(rows + roster->overflowed, figures, basis, roster);
    figures->taskless_load = thread_context_load(figures, basis, CONTEXT_THREAD);
    return rows;
}

/* After a rebuild there may be several, of which the latest counts. */
static uint16_t find_idle_task(const struct task_roster *roster)
{
    for (size_t i = roster->is_doubted ? 0 : roster->count; i--;)
        if (roster->statuses[i] != TASK_RETIRED && task_roster_is_idle(roster, i))
            return (uint16_t)(CONTEXT_FIRST_TASK + i);
    return CONTEXT_THREAD;
}

struct figure_rows figures_compute(struct figures *figures, const struct tally *span,
                                   const struct tally *total, const struct task_roster *roster,
                                   const struct settings *settings)
{
    struct basis *basis = must_calloc(1, sizeof *basis);
    /* No capture confirms what a prescaled timestamp is worth, so one that itmtop chose counts twice. */
    const double prescaler = span->sums.prescaled_timestamps ? 2.0 * (double)total->facts.chosen_prescaler
                                                             : total->facts.witness.prescaler;
    basis->span = span;
    basis->total = total;
    basis->facts = &total->facts;
    basis->clock_hz = (double)span->clock_hz;
    basis->tick =
        prescaler > 1 ? prescaler * (span->is_scaled ? ratio(span->clock_hz, total->facts.clock_hz) : 1) : 0;
    basis->idle_task = find_idle_task(roster);
    basis->has_turns = turn_share(basis, TURN_TIMED) < 1;
    basis->clock_is_steady = settings_get(settings, SETTING_CLOCK_IS_STEADY, 0);
    basis->tick_cycles = settings_get(settings, SETTING_TICK_CYCLES, 0);
    /* Of the witnesses, only the samples show every loss that a probe hides. */
    const bool may_hide_a_gap = settings_get(settings, SETTING_HIDES_OVERRUNS, 0) && span->sums.bytes &&
                                !(total->facts.witness.sample_period && sample_gaps_of(&span->sums));
    basis->is_lossy = span->sums.losses.events || may_hide_a_gap;
    basis->gaps = span->sums.losses.events - span->sums.losses.overflows + may_hide_a_gap;

    const uint64_t *ever = total->sums.packets;
    *figures = (struct figures){.timed = (ever[PACKET_TIMESTAMP] || total->sums.cycles) &&
                                         !total->facts.witness.counts_no_cycles,
                                .has_thread = ever[PACKET_ENTER] || ever[PACKET_EXIT] || ever[PACKET_RETURN],
                                .polled_addresses = span->sums.polled_addresses,
                                .polled_contexts = span->sums.polled_contexts};
    figures->has_thread &= turn_share(basis, TURN_SAMPLED) < 1;
    basis->is_counted = figures->has_thread || (basis->has_turns && span->sums.bytes);
    count_packets(figures, &span->sums);
    measure_length(figures, basis, settings);
    measure_link(figures, basis, settings);
    divide_cycles(figures, basis);

    pool_samples(figures, basis);
    struct figure_rows rows = {.interrupts = list_interrupts(figures, basis)};
    rows.tasks = list_tasks(figures, basis, roster);
    divide_load(figures, basis);
    if (span->monitored && span->monitored->is_used)
        apply_monitor(figures, rows, basis);
    /* The trace beside the monitor is that of a sampled turn, though nothing takes turns. */
    figures->has_turns = figures->monitored ? turn_share(basis, TURN_COUNTED) > 0 : basis->has_turns;
    list_preemptions(figures, span);
    add_lateness(figures, rows.interrupts, basis);
    free(basis);
    return rows;
}

/* A worst case has the cycles of its figure, and those who stood in have their share of them. */
static void restore_worst_cases(struct task_figures *row)
{
    const double scaled = row->longest_away.length.cycles;
    for (struct stand_in *other = row->stand_ins; other < row->stand_ins + row->stand_in_count; other++) {
        other->time.cycles *= scaled > 0 ? row->away.cycles / scaled : 0;
        other->time.error *= scaled > 0 ? row->away.cycles / scaled : 0;
    }
    if (row->longest_slice.length.certainty)
        row->longest_slice.length = row->slice.max;
    if (row->longest_away.length.certainty)
        row->longest_away.length = row->away;
}

static void restore_duration(struct duration *scaled, double cycles)
{
    scaled->error = scaled->cycles > 0 ? scaled->error / scaled->cycles * cycles : 0;
    scaled->cycles = cycles;
}

/* Both totals have the same culprits, in the order in which they were first seen. */
static void restore_late_cycles(struct figures *figures, struct interrupt_figures *rows,
                                const struct figures *counted)
{
    struct late_sum *sums = (struct late_sum *)figures->late_sums;
    if (figures->late_sum_count != counted->late_sum_count)
        figures->late_sum_count = 0;
    for (size_t i = 0; i < figures->late_sum_count; i++) {
        restore_duration(&sums[i].total, counted->late_sums[i].total.cycles);
        restore_duration(&sums[i].worst, counted->late_sums[i].worst.cycles);
    }
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        restore_duration(&rows[i].late_limit, counted->interrupts[i].late_limit.cycles);
        for (struct late_entry *it = rows[i].latest; it < rows[i].latest + rows[i].latest_count; it++)
            restore_duration(&it->late, (double)(it->entered - it->due));
    }
}

/* Gives a row of the scaled total the cycles that the core counted. A duration keeps its mark and its
 * seconds, and its error keeps its share. */
static void restore_cycles(const struct metric_table *table, void *scaled_row, const void *counted_row)
{
    for (const struct metric *metric = table->metrics; metric < table->metrics + table->count; metric++) {
        void *into = (char *)scaled_row + metric->member.offset;
        const void *from = (const char *)counted_row + metric->member.offset;
        if (metric->unit == METRIC_CYCLES) {
            memcpy(into, from, metric->member.size);
        } else if (metric->unit == METRIC_DURATION && metric->member.size) {
            restore_duration(into, ((const struct duration *)from)->cycles);
        }
    }
}

struct figure_rows figures_retime(struct figures *figures, const struct tally *scaled,
                                  const struct task_roster *roster, const struct settings *settings)
{
    const struct figures counted = *figures;
    const struct figure_rows rows = figures_compute(figures, scaled, scaled, roster, settings);
    figures->mixed_clocks = true;
    figures->cycles = counted.cycles;
    figures->traced_cycles = counted.traced_cycles;
    figures->thread_cycles = counted.thread_cycles;
    figures->unknown_cycles = counted.unknown_cycles;
    figures->length.cycles = counted.length.cycles;
    /* The baud rate changes with the clock. */
    figures->link_use.certainty = FIGURE_UNKNOWN;
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        restore_cycles(&interrupt_metrics, &rows.interrupts[i], &counted.interrupts[i]);
        if (rows.interrupts[i].longest_period.length.certainty)
            rows.interrupts[i].longest_period.length = rows.interrupts[i].period.max;
    }
    for (size_t i = 0; i < figures->task_count; i++) {
        restore_cycles(&task_metrics, &rows.tasks[i], &counted.tasks[i]);
        restore_worst_cases(&rows.tasks[i]);
    }
    restore_late_cycles(figures, rows.interrupts, &counted);
    figures_free(&counted);
    return rows;
}
