#include "src/profile/figures.h"

#include "probe/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With more than this share of runs unmeasured, or of time unknown, samples give the truer load. */
#define TOLERATED_SHARE 0.05
/* Less than this does not show in a percentage with one decimal. */
#define INVISIBLE_SHARE 0.0005
/* How far target time may trail the host's for other causes than sleep: an inexact clock, and buffering. */
#define CLOCK_TOLERANCE 0.03
#define ARRIVAL_TOLERANCE_SECONDS 0.05
#define FEW_SAMPLES 100
#define FEW_POLLS 20
/* Polled samples are not lost with the trace, so they take over sooner. */
#define TOLERATED_SHARE_WITH_POLLING 0.01

/* What every figure of a span is worked out from. */
struct basis {
    const struct tally *span, *total;
    double clock_hz;
    struct figure seconds;
    double awake; /* the share of the span in which the core's clock ran */
    bool lossy;
    bool time_lost;     /* timestamps were lost too, so a share of the time that is left bounds nothing */
    bool counted;       /* exception packets have come, so that to see no entry means that there was none */
    bool polled;        /* enough of the span was polled for estimates to go by that */
    bool mostly_polled; /* there was no trace for much of that time */
    bool blurred;       /* late timestamps have moved enough time between contexts to show */
    bool by_samples;    /* too much time is unknown for loads to come from cycles */
    uint64_t weight;
    struct {
        uint64_t count, weight, asleep;
    } sampled[CONTEXT_COUNT];
};

static const struct figure unknown = {0, FIGURE_UNKNOWN, 0};

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static struct duration duration_of(const struct basis *basis, double cycles, enum certainty certainty)
{
    return (struct duration){cycles, basis->clock_hz > 0 ? cycles / basis->clock_hz : -1, certainty, 0};
}

static struct figure count_of(const struct basis *basis, uint64_t count)
{
    if (!basis->counted)
        return unknown;
    return (struct figure){(double)count, basis->lossy ? FIGURE_AT_LEAST : FIGURE_EXACT, 0};
}

static struct figure rate_of(const struct basis *basis, struct figure count)
{
    if (!basis->seconds.certainty || !count.certainty)
        return unknown;
    const bool estimated = basis->seconds.certainty == FIGURE_ESTIMATE || basis->time_lost;
    return (struct figure){count.value / basis->seconds.value, estimated ? FIGURE_ESTIMATE : count.certainty,
                           0};
}

static struct figure load_of(const struct basis *basis, double share, enum certainty certainty)
{
    return (struct figure){share * basis->awake,
                           basis->awake < 1 || basis->time_lost ? FIGURE_ESTIMATE : certainty, 0};
}

static struct figure cycle_load(const struct basis *basis, uint64_t cycles, enum certainty certainty)
{
    const uint64_t all = basis->span->sums.cycles;
    return all ? load_of(basis, ratio(cycles, all), certainty) : unknown;
}

static struct figure sample_load(const struct basis *basis, uint64_t weight)
{
    return basis->weight ? load_of(basis, ratio(weight, basis->weight), FIGURE_ESTIMATE) : unknown;
}

static struct figure polled_load(const struct basis *basis, uint64_t samples)
{
    return (struct figure){ratio(samples, basis->span->sums.polled_contexts), FIGURE_ESTIMATE, 0};
}

static struct figure estimated_load(const struct basis *basis, uint16_t context)
{
    return basis->polled ? polled_load(basis, basis->span->polled[context])
                         : sample_load(basis, basis->sampled[context].weight);
}

static enum certainty thread_certainty(const struct basis *basis)
{
    return basis->blurred ? FIGURE_ESTIMATE : basis->lossy ? FIGURE_AT_LEAST : FIGURE_EXACT;
}

static struct figure thread_context_load(const struct basis *basis, uint16_t context, uint64_t cycles)
{
    return basis->by_samples ? estimated_load(basis, context)
                             : cycle_load(basis, cycles, thread_certainty(basis));
}

static struct spread spread_of(const struct basis *basis, const struct histogram *histogram, uint64_t missed)
{
    const bool found = histogram->count;
    const bool typical = ratio(missed, histogram->count + missed) <= 0.01;
    const enum certainty middle = !found ? FIGURE_UNKNOWN : typical ? FIGURE_EXACT : FIGURE_ESTIMATE;
    const enum certainty top = !found                   ? FIGURE_UNKNOWN
                               : missed || basis->lossy ? FIGURE_AT_LEAST
                                                        : FIGURE_EXACT;
    return (struct spread){
        .count = histogram->count,
        .total_cycles = histogram->total,
        .min = duration_of(basis, (double)histogram_min(histogram), middle),
        .mean = duration_of(basis, ratio(histogram->total, histogram->count), middle),
        .p50 = duration_of(basis, (double)histogram_percentile(histogram, 50), middle),
        .p99 = duration_of(basis, (double)histogram_percentile(histogram, 99), middle),
        .max = duration_of(basis, (double)histogram->max, top),
    };
}

static uint64_t cycles_in_span(const struct interrupt_tally *interrupt)
{
    return interrupt->self.total - interrupt->earlier_cycles;
}

static bool has_long_open_run(const struct basis *basis, const struct interrupt_tally *interrupt)
{
    return ratio(interrupt->open_cycles, basis->span->sums.cycles) > INVISIBLE_SHARE;
}

static struct figure interrupt_load(const struct basis *basis, const struct interrupt_tally *interrupt,
                                    uint16_t number)
{
    const bool complete = !interrupt->unmeasured && !basis->lossy && !has_long_open_run(basis, interrupt);
    const struct figure timed =
        cycle_load(basis, cycles_in_span(interrupt), complete ? FIGURE_EXACT : FIGURE_AT_LEAST);
    const struct figure sampled = estimated_load(basis, number);
    const bool few_timed =
        ratio(interrupt->unmeasured, interrupt->self.count + interrupt->unmeasured) > TOLERATED_SHARE;
    if (timed.certainty && !basis->mostly_polled && (complete || (!few_timed && !basis->by_samples)))
        return timed;
    /* Samples are lost along with the rest, so they may fall short of what was measured outright. */
    if (sampled.certainty && (sampled.value >= timed.value || basis->polled))
        return sampled;
    return interrupt->self.count ? timed : unknown;
}

static void fill_interrupt(struct interrupt_figures *row, const struct basis *basis, uint16_t number)
{
    static const struct interrupt_tally idle;
    const struct interrupt_tally *interrupt =
        basis->span->interrupts[number] ? basis->span->interrupts[number] : &idle;
    const uint64_t periods = interrupt->period.count;
    row->number = number;
    row->entries = interrupt->entries;
    row->measured = interrupt->self.count;
    row->delayed = interrupt->delayed;
    row->samples = basis->sampled[number].count;
    row->depth = interrupt->depth;
    row->count = count_of(basis, interrupt->entries);
    row->rate = rate_of(basis, row->count);
    row->load = interrupt_load(basis, interrupt, number);
    row->cycles = cycles_in_span(interrupt);
    row->self = spread_of(basis, &interrupt->self, interrupt->unmeasured);
    row->wall = spread_of(basis, &interrupt->wall, interrupt->unmeasured);
    row->period =
        spread_of(basis, &interrupt->period, interrupt->entries - MIN_OF(periods + 1, interrupt->entries));
    row->jitter = duration_of(basis, row->period.max.cycles - row->period.min.cycles,
                              periods > 1 ? row->period.max.certainty : FIGURE_UNKNOWN);
    row->worst = row->self.max;
    /* The time between two entries is short by however long the clock stood still. */
    if (basis->awake < 1) {
        row->period = spread_of(basis, &idle.period, 0);
        row->jitter.certainty = FIGURE_UNKNOWN;
    }
}

static void fill_task(struct task_figures *row, const struct basis *basis, uint16_t context, bool has_thread)
{
    const struct task_tally *task = &basis->span->tasks[context - CONTEXT_OTHER_TASKS];
    row->context = context;
    row->cycles = task->cycles;
    row->samples = basis->sampled[context].count;
    row->load = has_thread || basis->polled ? thread_context_load(basis, context, task->cycles)
                                            : cycle_load(basis, task->resident, FIGURE_ESTIMATE);
    row->switches = count_of(basis, task->switches);
    row->switch_rate = rate_of(basis, row->switches);

    const bool found = task->slices && basis->span->sums.cycles;
    const bool inexact = basis->span->sums.late_timestamps || basis->awake < 1;
    const enum certainty middle = !found ? FIGURE_UNKNOWN : inexact ? FIGURE_ESTIMATE : FIGURE_EXACT;
    const enum certainty longest = inexact ? FIGURE_ESTIMATE : basis->lossy ? FIGURE_AT_LEAST : FIGURE_EXACT;
    /* Time away is short by however long the clock stood still. */
    row->away = duration_of(basis, (double)task->longest_away,
                            !task->longest_away ? FIGURE_UNKNOWN
                            : basis->awake < 1  ? FIGURE_AT_LEAST
                                                : longest);
    row->slice = (struct spread){
        .count = found ? task->slices : 0,
        .total_cycles = task->slice_total,
        .min = duration_of(basis, (double)task->slice_min, middle),
        .mean = duration_of(basis, ratio(task->slice_total, task->slices), middle),
        .max = duration_of(basis, (double)task->slice_max, found ? longest : FIGURE_UNKNOWN),
    };
}

static void measure_length(struct figures *figures, struct basis *basis, const struct settings *settings)
{
    const struct tally_sums *sums = &basis->span->sums;
    const double target = figures->timed && basis->clock_hz > 0 ? (double)sums->cycles / basis->clock_hz : 0;
    const bool live = settings_get(settings, SETTING_TIMING, TIMING_NONE) == TIMING_LIVE;
    const double host = live ? (double)sums->host_ns / 1e9 : 0;
    /* Timestamps that were lost in noise explain a shortfall too. The time in a gap is not in `host`. */
    const bool all_arrived = sums->losses.skipped_bytes * 50 <= sums->bytes;
    const double polled = (double)sums->polled_ns / 1e9;

    basis->awake = 1;
    if (target > 0 && all_arrived && host > target * (1 + CLOCK_TOLERANCE) + ARRIVAL_TOLERANCE_SECONDS) {
        basis->awake = target / host;
        figures->stopped_share = (struct figure){1 - basis->awake, FIGURE_ESTIMATE, 0};
    }
    if (target > 0 && basis->awake == 1)
        basis->seconds = (struct figure){target, FIGURE_EXACT, 0};
    else if (host > ARRIVAL_TOLERANCE_SECONDS)
        basis->seconds = (struct figure){host, FIGURE_ESTIMATE, 0};

    basis->polled =
        sums->polled_contexts >= FEW_POLLS && (polled >= basis->seconds.value / 4 || !basis->weight);
    basis->mostly_polled = basis->polled && polled > 2 * basis->seconds.value;
    basis->counted |= sums->switches || (!sums->polled_contexts && basis->total->sums.bytes);
    basis->counted &= !basis->mostly_polled || sums->cycles;

    figures->length =
        (struct duration){(double)sums->cycles, -1, figures->timed ? FIGURE_EXACT : FIGURE_UNKNOWN, 0};
    if (basis->seconds.certainty) {
        figures->length.seconds = basis->seconds.value;
        figures->length.certainty = basis->seconds.certainty;
    } else if (polled > 0) {
        figures->length = (struct duration){(double)sums->cycles, polled, FIGURE_ESTIMATE, 0};
    }
    if (figures->length.certainty == FIGURE_EXACT && basis->time_lost)
        figures->length.certainty = FIGURE_AT_LEAST;
}

static void measure_link(struct figures *figures, const struct basis *basis, const struct settings *settings)
{
    const struct tally_sums *sums = &basis->span->sums;
    struct figure bytes = {(double)sums->bytes, FIGURE_EXACT, 0};
    /* When a file's bytes are read says nothing of when they were sent. Its packets do, but not its frames.
     */
    if (settings_get(settings, SETTING_TIMING, TIMING_NONE) != TIMING_LIVE) {
        const bool framed = settings_get(settings, SETTING_FRAMING, FRAMING_AUTO) != FRAMING_ITM;
        bytes =
            (struct figure){(double)sums->losses.skipped_bytes, framed ? FIGURE_AT_LEAST : FIGURE_EXACT, 0};
        for (size_t kind = 0; kind < PACKET_CLASS_COUNT; kind++)
            bytes.value += (double)figures->packet_bytes[kind];
    }
    figures->bytes = sums->bytes;
    figures->byte_rate = rate_of(basis, bytes);
    const uint64_t baud = settings_get(settings, SETTING_BAUD, 0);
    if (baud && figures->byte_rate.certainty) /* a start and a stop bit go with each byte */
        figures->link_use = (struct figure){fmin(figures->byte_rate.value * 10 / (double)baud, 1),
                                            figures->byte_rate.certainty, 0};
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
    figures->sample_gaps = sums->sample_gaps;
    figures->odd_sample_gaps = sums->odd_sample_gaps;
    figures->losses = sums->losses;
}

static void count_samples(struct figures *figures, struct basis *basis)
{
    for (size_t i = 0; i < figures->sample_rows; i++) {
        const struct sample_count *row = &figures->samples[i];
        basis->sampled[row->context].count += row->count;
        basis->sampled[row->context].weight += row->weight;
        basis->sampled[row->context].asleep += row->address == ADDRESS_SLEEP ? row->weight : 0;
        figures->sample_total += row->count;
        figures->sample_weight += row->weight;
    }
    basis->weight = figures->sample_weight;
}

/* Whatever is not proved to be an interrupt's or thread mode's is unknown. Returns whether any of it is in
 * doubt. */
static bool divide_cycles(struct figures *figures, struct basis *basis)
{
    const struct tally *span = basis->span;
    uint64_t in_handlers = 0, measured = 0, unmeasured = 0, delayed = 0;
    bool long_open_run = false;
    for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
        const struct interrupt_tally *interrupt = span->interrupts[number];
        if (!interrupt)
            continue;
        in_handlers += cycles_in_span(interrupt);
        measured += interrupt->self.count;
        unmeasured += interrupt->unmeasured;
        delayed += interrupt->delayed;
        long_open_run |= has_long_open_run(basis, interrupt);
    }
    figures->cycles = span->sums.cycles;
    figures->thread_cycles = span->sums.taskless_cycles;
    for (size_t i = 0; i < TASK_TALLIES; i++)
        figures->thread_cycles += span->tasks[i].cycles;
    figures->unknown_cycles = figures->cycles - figures->thread_cycles - in_handlers;
    if (measured + unmeasured)
        figures->timed_runs = (struct figure){ratio(measured, measured + unmeasured), FIGURE_EXACT, 0};

    const double unknown_share = ratio(figures->unknown_cycles, figures->cycles);
    const bool doubt = unmeasured || basis->lossy || long_open_run;
    basis->blurred = delayed && unknown_share > INVISIBLE_SHARE;
    const double tolerated = basis->polled ? TOLERATED_SHARE_WITH_POLLING : TOLERATED_SHARE;
    basis->by_samples = (basis->weight || basis->polled) &&
                        (!figures->cycles || basis->mostly_polled || (doubt && unknown_share > tolerated));
    return doubt && (basis->lossy || unknown_share > INVISIBLE_SHARE);
}

static void divide_load_by_polling(struct figures *figures, const struct basis *basis)
{
    const struct tally *span = basis->span;
    uint64_t in_handlers = 0;
    for (size_t number = 1; number < EXCEPTION_COUNT; number++)
        in_handlers += span->polled[number];
    const uint64_t in_thread = span->sums.polled_contexts - in_handlers,
                   asleep = MIN_OF(span->sums.polled_asleep, in_thread);
    figures->interrupt_load = polled_load(basis, in_handlers);
    figures->thread_load = polled_load(basis, in_thread - asleep);
    figures->sleep_load = polled_load(basis, asleep);
    figures->unknown_load = polled_load(basis, 0);
}

static void divide_load(struct figures *figures, const struct basis *basis, bool doubt)
{
    uint64_t thread_weight = 0, thread_asleep = 0, handler_weight = 0;
    for (size_t context = 0; context < CONTEXT_COUNT; context++) {
        if (context == CONTEXT_THREAD || context > CONTEXT_UNKNOWN) {
            thread_weight += basis->sampled[context].weight;
            thread_asleep += basis->sampled[context].asleep;
        } else if (context != CONTEXT_UNKNOWN) {
            handler_weight += basis->sampled[context].weight;
        }
    }
    const uint64_t unknown_weight = basis->sampled[CONTEXT_UNKNOWN].weight;
    if (basis->by_samples) {
        figures->interrupt_load = sample_load(basis, handler_weight);
        figures->thread_load = sample_load(basis, thread_weight);
        figures->unknown_load = sample_load(basis, unknown_weight);
    } else {
        const uint64_t in_handlers = figures->cycles - figures->thread_cycles - figures->unknown_cycles;
        figures->interrupt_load = cycle_load(basis, in_handlers, doubt ? FIGURE_AT_LEAST : FIGURE_EXACT);
        figures->thread_load = cycle_load(basis, figures->thread_cycles, thread_certainty(basis));
        figures->unknown_load = cycle_load(basis, figures->unknown_cycles, FIGURE_EXACT);
    }

    figures->sleep_load = figures->stopped_share;
    if (basis->polled && figures->polled_addresses) { /* a polled address does not show sleep */
        figures->sleep_load = polled_load(basis, basis->span->sums.polled_asleep);
        figures->sleep_load.value =
            fmax(fmin(figures->sleep_load.value, figures->thread_load.value + figures->stopped_share.value),
                 figures->stopped_share.value);
        figures->thread_load = (struct figure){figures->thread_load.value + figures->stopped_share.value -
                                                   figures->sleep_load.value,
                                               FIGURE_ESTIMATE, 0};
    } else if (basis->weight) {
        const double in_thread = figures->thread_load.value * ratio(thread_asleep, thread_weight);
        const double in_unknown =
            figures->unknown_load.value * ratio(basis->sampled[CONTEXT_UNKNOWN].asleep, unknown_weight);
        figures->thread_load.value -= in_thread;
        figures->unknown_load.value -= in_unknown;
        figures->sleep_load.value += in_thread + in_unknown;
        figures->sleep_load.certainty =
            basis->by_samples ? FIGURE_ESTIMATE : figures_sample_load(figures, 0).certainty;
        if (thread_asleep && figures->sleep_load.certainty == FIGURE_ESTIMATE)
            figures->thread_load.certainty = FIGURE_ESTIMATE;
    }
    if (!figures->has_thread)
        figures->interrupt_load = figures->thread_load = figures->unknown_load = unknown;
}

static struct interrupt_figures *list_interrupts(struct figures *figures, const struct basis *basis)
{
    size_t count = 0;
    for (uint16_t number = 0; number < EXCEPTION_COUNT; number++)
        count += basis->total->interrupts[number] != NULL;
    struct interrupt_figures *rows = must_calloc(count, sizeof *rows);
    for (uint16_t number = 0; number < EXCEPTION_COUNT; number++)
        if (basis->total->interrupts[number])
            fill_interrupt(&rows[figures->interrupt_count++], basis, number);
    figures->interrupts = rows;
    return rows;
}

static struct task_figures *list_tasks(struct figures *figures, const struct basis *basis,
                                       const struct task_roster *roster)
{
    struct task_figures *rows = must_calloc(roster->count + 1, sizeof *rows);
    if (roster->overflowed)
        fill_task(&rows[figures->task_count++], basis, CONTEXT_OTHER_TASKS, figures->has_thread);
    for (size_t i = 0; i < roster->count; i++) {
        struct task_figures *row = &rows[figures->task_count++];
        fill_task(row, basis, (uint16_t)(CONTEXT_FIRST_TASK + i), figures->has_thread);
        row->id = roster->ids[i];
        row->has_priority = roster->priorities[i].known;
        row->priority = roster->priorities[i].value;
        memcpy(row->name, roster->names[i], sizeof row->name);
    }
    figures->tasks = rows;
    if (figures->has_thread || basis->polled)
        figures->taskless_load =
            thread_context_load(basis, CONTEXT_THREAD, basis->span->sums.taskless_cycles);
    if (roster->count)
        figures->switches = count_of(basis, basis->span->sums.switches);
    figures->switch_rate = rate_of(basis, figures->switches);
    return rows;
}

struct figure_rows figures_compute(struct figures *figures, const struct tally *span,
                                   const struct tally *total, const struct task_roster *roster,
                                   const struct settings *settings)
{
    struct basis *basis = must_calloc(1, sizeof *basis);
    basis->span = span;
    basis->total = total;
    basis->clock_hz = (double)span->clock_hz;
    basis->lossy = span->sums.losses.events;
    basis->time_lost = span->sums.losses.events > span->sums.losses.overflows;

    const uint64_t *ever = total->sums.packets;
    struct figure_rows rows = {.samples = sample_table_rows(&span->samples)};
    *figures = (struct figures){.timed = ever[PACKET_TIMESTAMP] || total->sums.cycles,
                                .has_thread = ever[PACKET_ENTER] || ever[PACKET_EXIT] || ever[PACKET_RETURN],
                                .samples = rows.samples,
                                .sample_rows = span->samples.rows,
                                .polled_addresses = span->sums.polled_addresses,
                                .polled_contexts = span->sums.polled_contexts};
    basis->counted = figures->has_thread;
    count_packets(figures, &span->sums);
    count_samples(figures, basis);
    measure_length(figures, basis, settings);
    measure_link(figures, basis, settings);
    const bool doubt = divide_cycles(figures, basis);
    if (basis->polled && basis->by_samples)
        divide_load_by_polling(figures, basis);
    else
        divide_load(figures, basis, doubt);
    if (figures->sleep_load.certainty) {
        figures->cpu_load = figures->sleep_load;
        figures->cpu_load.value = 1 - figures->sleep_load.value;
    }
    rows.interrupts = list_interrupts(figures, basis);
    rows.tasks = list_tasks(figures, basis, roster);
    figures_add_details(figures, &rows, span);
    free(basis);
    return rows;
}

void figure_rows_free(const struct figure_rows *rows)
{
    free(rows->interrupts);
    free(rows->preemptions);
    free(rows->tasks);
    free(rows->samples);
}

struct figure figures_sample_load(const struct figures *figures, uint64_t weight)
{
    if (!figures->sample_weight)
        return unknown;
    const double share = ratio(weight, figures->sample_weight), count = (double)figures->sample_total;
    const double error = 4 * sqrt((share * (1 - share) + 4 / count) / count);
    if (figures->polled_addresses)
        return (struct figure){share, FIGURE_ESTIMATE, error};
    const bool rough = figures->stopped_share.certainty || figures->losses.events ||
                       figures->sample_total < FEW_SAMPLES || figures->sample_rows >= SAMPLE_ROW_LIMIT;
    return (struct figure){share * (1 - figures->stopped_share.value), rough ? FIGURE_ESTIMATE : FIGURE_EXACT,
                           error};
}

struct figure figures_line_load(const struct figures *figures, uint64_t weight)
{
    return figures_sample_load(figures, weight);
}

struct figure figures_within_context(const struct figures *figures, struct figure load)
{
    load.error += figures->unknown_load.value * load.value;
    return load;
}

struct figure figures_time_share(const struct figures *figures, struct duration part)
{
    if (!figures->cycles || !part.certainty)
        return unknown;
    const bool in_seconds = part.seconds >= 0 && figures->length.seconds > 0;
    const double share =
        in_seconds ? part.seconds / figures->length.seconds : part.cycles / (double)figures->cycles;
    const bool time_lost = figures->losses.events > figures->losses.overflows;
    return (struct figure){fmin(share, 1), time_lost ? FIGURE_ESTIMATE : part.certainty, 0};
}
