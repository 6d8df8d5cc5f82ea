#include "src/check/evidence.h"

#include "probe/base/memory.h"
#include "src/check/called.h"
#include "src/format/format.h"
#include "src/query/derived.h"
#include "src/snapshot/wake_figures.h"

#include <math.h>
#include <stdlib.h>

/* What the proof of one rule starts from. */
struct proof {
    const struct rule *rule;
    const struct metric *metric;
    const struct check_input *checked;
    const struct figures *total;
    double clock_hz;
};

/* How many runs, periods or switches were seen, and how many more there may have been. */
struct run_coverage {
    double seen, missing;
};

static struct evidence lacking(enum doubt doubt)
{
    return (struct evidence){.proved = {0, INFINITY}, .below = doubt, .above = doubt};
}

/* For a figure that exception packets would have given. */
static struct evidence lacking_exceptions(const struct proof *proof)
{
    return lacking(proof->total->monitored   ? DOUBT_NOT_SUMMED
                   : proof->total->has_turns ? DOUBT_WITHHELD
                                             : DOUBT_NO_EXCEPTIONS);
}

static void widen(struct evidence *evidence, double low, double high, enum doubt doubt)
{
    if (fmax(low, 0) < evidence->proved.low) {
        evidence->proved.low = fmax(low, 0);
        evidence->below = doubt;
    }
    if (high > evidence->proved.high) {
        evidence->proved.high = high;
        evidence->above = doubt;
    }
}

static void prove_nothing(struct evidence *evidence, enum doubt doubt)
{
    evidence->proved = (struct range){0, INFINITY};
    evidence->below = evidence->above = doubt;
}

/* The value, give or take its error. The caller sets the upper end of a lower bound. */
static struct evidence of_figure(struct figure figure, enum doubt doubt)
{
    struct evidence evidence = {.measured = figure, .proved = {figure.value, figure.value}};
    widen(&evidence, figure.value - figure.error, figure.value + figure.error, doubt);
    if (figure_lacks_error(figure))
        prove_nothing(&evidence, DOUBT_NO_ERROR);
    return evidence;
}

static double unknown_share(const struct proof *proof)
{
    return proof->total->cycles ? (double)proof->total->unknown_cycles / (double)proof->total->cycles : 0;
}

static double share_missing(const struct proof *proof, struct run_coverage coverage)
{
    const struct figures *total = proof->total;
    const double counted = coverage.missing > 0 ? coverage.missing / (coverage.seen + coverage.missing) : 0;
    const bool lossy = total->losses.events && total->has_thread;
    return fmax(counted, lossy ? unknown_share(proof) : 0);
}

static bool is_allowed(const struct proof *proof, double missing)
{
    return missing > 0 && missing <= proof->checked->allowance * (1 + 1e-12);
}

/* A lower bound proves no upper limit, unless the user allows what it lacks. With `cut_only` and no run
 * missing, an end of the capture made the bound, and the caller sets the upper end. */
static void open_upwards(struct evidence *evidence, const struct proof *proof, double missing, bool cut_only)
{
    evidence->unmeasured = missing;
    if (evidence->measured.certainty == FIGURE_AT_LEAST && !is_allowed(proof, missing) &&
        (missing > 0 || !cut_only))
        widen(evidence, INFINITY, INFINITY, missing > 0 ? DOUBT_UNMEASURED : DOUBT_LOWER_BOUND);
}

/* A loss may have swallowed a whole run of anything, so each counts as one. */
static double share_lost(const struct proof *proof, double seen)
{
    return share_missing(proof, (struct run_coverage){seen, (double)proof->total->losses.events});
}

/* A late timestamp moves time between contexts. */
static double share_lost_or_late(const struct proof *proof, double seen)
{
    const double late = (double)proof->total->late_timestamps,
                 all = (double)proof->total->packets[PACKETS_LOCAL_TIMESTAMP];
    return fmax(share_lost(proof, seen), late > 0 ? late / fmax(all, late) : 0);
}

static struct run_coverage coverage_of_runs(const struct proof *proof, const struct interrupt_figures *row)
{
    /* One entry may lack its exit just because the capture ended. */
    const double unended = (double)row->entries - (double)row->measured - (double)row->delayed - 1;
    return (struct run_coverage){(double)row->measured,
                                 (double)row->delayed + fmax(unended, (double)proof->total->losses.events)};
}

static struct run_coverage coverage_of_periods(const struct proof *proof, const struct interrupt_figures *row,
                                               struct cut_lengths cut)
{
    const double seen = (double)row->period.count;
    return (struct run_coverage){
        seen, fmax((double)row->entries - 1 - cut.ends_in_entry - seen, (double)proof->total->losses.events)};
}

static bool is_in_cycles(const struct proof *proof)
{
    return proof->rule->unit->dimension == DIMENSION_CYCLES;
}

static double amount_of_cycles(const struct proof *proof, uint64_t cycles)
{
    return (double)cycles / (is_in_cycles(proof) ? 1 : proof->clock_hz);
}

/* `tick` is the step of the clock that timed it, in cycles. */
static struct evidence of_ticks(const struct proof *proof, struct duration duration, uint64_t tick)
{
    if (!duration.certainty)
        return lacking(proof->total->has_turns ? DOUBT_WITHHELD : DOUBT_NO_RUN);
    if (!is_in_cycles(proof) && (duration.seconds < 0 || proof->clock_hz <= 0))
        return lacking(DOUBT_NO_CLOCK);
    const struct figure figure = is_in_cycles(proof)
                                     ? (struct figure){duration.cycles, duration.certainty, duration.error}
                                     : duration_in_seconds(duration);
    struct evidence evidence =
        of_figure(figure, figure.certainty == FIGURE_ESTIMATE ? DOUBT_ESTIMATE : DOUBT_RESOLUTION);
    const double blur = tick > 1 ? amount_of_cycles(proof, tick) : 0;
    widen(&evidence, figure.value - blur, figure.value + blur, DOUBT_RESOLUTION);
    return evidence;
}

static struct evidence of_duration(const struct proof *proof, struct duration duration)
{
    return of_ticks(proof, duration, settings_get(&proof->checked->snapshot->settings, SETTING_PRESCALER, 1));
}

/* A run or period that is still going on at the end lasts at least `cycles`. If that is the longest,
 * nothing bounds it. */
static void add_unfinished(struct evidence *evidence, const struct proof *proof, uint64_t cycles)
{
    const double amount = amount_of_cycles(proof, cycles), longest = evidence->measured.value;
    const bool is_bound = evidence->measured.certainty == FIGURE_AT_LEAST;
    if (!cycles || !isfinite(amount) || (is_bound ? amount < longest * (1 - 1e-9) : amount <= longest))
        return;
    evidence->measured = (struct figure){fmax(amount, longest), FIGURE_AT_LEAST, 0};
    evidence->proved.low = fmax(evidence->proved.low, amount);
    evidence->proved.high = INFINITY;
    evidence->above = DOUBT_CUT_OFF;
}

/* Self times, wall times or periods, with what is known of those that are not among them. */
struct times {
    const struct spread *spread;
    const struct histogram *measured; /* NULL for a saved snapshot */
    double missing;                   /* as a share of all */
    uint64_t cut;                     /* the most cycles of one that an end of the capture cuts off */
    uint64_t unfinished;              /* see add_unfinished() */
    bool cut_only;                    /* see open_upwards() */
};

static struct duration statistic_of(const struct spread *spread, enum statistic statistic)
{
    const struct duration statistics[] = {[STATISTIC_MAX] = spread->max,
                                          [STATISTIC_MIN] = spread->min,
                                          [STATISTIC_MEAN] = spread->mean,
                                          [STATISTIC_P50] = spread->p50,
                                          [STATISTIC_P99] = spread->p99};
    return statistics[statistic];
}

/* A minimum, mean or percentile of just the runs that were measured. It has no value if that is not known. */
static struct evidence as_measured(const struct proof *proof, const struct times *times)
{
    const enum statistic statistic = proof->metric->statistic;
    const struct histogram *histogram = proof->total->mixed_clocks ? NULL : times->measured;
    const bool is_percentile = statistic == STATISTIC_P50 || statistic == STATISTIC_P99;
    struct duration duration = statistic_of(times->spread, statistic);
    if (histogram && histogram->count) {
        duration.cycles = is_percentile
                              ? (double)histogram_percentile(histogram, statistic == STATISTIC_P50 ? 50 : 99)
                          : statistic == STATISTIC_MIN ? (double)histogram_min(histogram)
                                                       : (double)histogram->total / (double)histogram->count;
        duration.seconds = proof->clock_hz > 0 ? duration.cycles / proof->clock_hz : -1;
    } else if (duration.certainty != FIGURE_ESTIMATE || is_percentile) {
        return lacking(DOUBT_WITHHELD);
    }
    duration.certainty = FIGURE_EXACT;
    duration.error = is_percentile ? histogram_error(histogram, whole_part(duration.cycles)) : 0;
    struct evidence evidence = of_duration(proof, duration);
    if (evidence.measured.certainty)
        evidence.measured.certainty = FIGURE_ESTIMATE;
    evidence.unmeasured = times->missing;
    return evidence;
}

static struct evidence of_longest(const struct proof *proof, const struct times *times)
{
    struct evidence evidence = of_duration(proof, times->spread->max);
    open_upwards(&evidence, proof, times->missing, times->cut_only);
    if (evidence.measured.certainty)
        widen(&evidence, INFINITY, amount_of_cycles(proof, times->cut), DOUBT_CUT_OFF);
    if (!proof->total->mixed_clocks)
        add_unfinished(&evidence, proof, times->unfinished);
    return evidence;
}

static struct evidence of_times(const struct proof *proof, struct times times)
{
    const enum statistic statistic = proof->metric->statistic;
    if (statistic == STATISTIC_MAX || statistic == STATISTIC_RANGE)
        return of_longest(proof, &times);
    const struct duration duration = statistic_of(times.spread, statistic);
    struct evidence evidence = of_duration(proof, duration);
    if (!times.spread->count || duration.certainty == FIGURE_EXACT)
        return evidence;
    struct evidence measured = as_measured(proof, &times);
    if (measured.measured.certainty && is_allowed(proof, times.missing))
        return measured;
    const bool allowance_helps = measured.measured.certainty && times.missing > 0;
    if (allowance_helps && statistic == STATISTIC_MIN) {
        /* However many are missing, the shortest is no longer than one that was seen. */
        measured.measured.error = measured.measured.value - evidence.proved.low;
        widen(&measured, evidence.proved.low, 0, DOUBT_UNMEASURED);
        return measured;
    }
    if (!duration.certainty)
        evidence = lacking(DOUBT_WITHHELD);
    open_upwards(&evidence, proof, allowance_helps ? times.missing : 0, false);
    if (allowance_helps)
        evidence.below = evidence.above = DOUBT_UNMEASURED;
    return evidence;
}

/* A saved snapshot has only sums to go by: a run that was cut off lies in the unknown time. */
static struct cut_lengths cuts_of_interrupt(const struct proof *proof, const struct interrupt_figures *row)
{
    const struct figures *total = proof->total;
    if (proof->checked->partial_runs)
        return partial_runs_of(proof->checked->partial_runs, total, row->number);
    struct cut_lengths cut = {0};
    if (coverage_of_runs(proof, row).missing == 0 &&
        (row->entries != row->measured || row->self.max.certainty != FIGURE_EXACT))
        cut.self = cut.wall = total->unknown_cycles;
    /* One of the two ends has at least half of what is left over. */
    if (coverage_of_periods(proof, row, cut).missing == 0)
        cut.period = (total->cycles - MIN_OF(row->period.total_cycles, total->cycles)) / 2;
    return cut;
}

static struct evidence of_runs(const struct proof *proof, const struct interrupt_figures *row,
                               struct cut_lengths cut, const struct measured_times *measured)
{
    const double missing = share_missing(proof, coverage_of_runs(proof, row));
    const double longest_whole = row->worst_run_count ? row->worst_runs[0].self.cycles : 0;
    const uint64_t open_self = row->self.max.certainty == FIGURE_AT_LEAST &&
                                       row->self.max.cycles > longest_whole &&
                                       row->entries > row->measured + row->delayed
                                   ? whole_part(row->self.max.cycles)
                                   : 0;
    if (proof->metric->quantity == QUANTITY_SELF)
        return of_times(proof, (struct times){&row->self, measured ? &measured->self : NULL, missing,
                                              cut.self, open_self, true});
    return of_times(proof, (struct times){&row->wall, measured ? &measured->wall : NULL, missing, cut.wall,
                                          MAX_OF(cut.last_wall, open_self), true});
}

static struct evidence of_periods(const struct proof *proof, const struct interrupt_figures *row,
                                  struct cut_lengths cut, const struct measured_times *measured)
{
    const bool jitter = proof->metric->statistic == STATISTIC_RANGE;
    const uint64_t shortest = !jitter                              ? 0
                              : row->period.min.certainty          ? whole_part(row->period.min.cycles)
                              : measured && measured->period.count ? histogram_min(&measured->period)
                                                                   : UINT64_MAX;
    const struct spread spread = jitter ? (struct spread){.max = row->jitter} : row->period;
    return of_times(
        proof, (struct times){&spread, measured ? &measured->period : NULL,
                              share_missing(proof, coverage_of_periods(proof, row, cut)),
                              cut.period - MIN_OF(shortest, cut.period),
                              spread.max.certainty ? cut.last_period - MIN_OF(shortest, cut.last_period) : 0,
                              cut.ends_in_entry});
}

static struct evidence of_count(const struct proof *proof, struct figure count, struct figure rate)
{
    const struct figures *total = proof->total;
    const struct figure figure = proof->metric->quantity == QUANTITY_RATE ? rate : count;
    if (!figure.certainty && !count.certainty)
        return total->has_thread ? lacking(DOUBT_WITHHELD) : lacking_exceptions(proof);
    if (!figure.certainty)
        return lacking(!total->timed         ? DOUBT_NO_TIMESTAMPS
                       : proof->clock_hz > 0 ? DOUBT_WITHHELD
                                             : DOUBT_NO_CLOCK);
    struct evidence evidence = of_figure(figure, DOUBT_ESTIMATE);
    open_upwards(&evidence, proof, share_lost(proof, count.value), false);
    return evidence;
}

/* `unowned` is the share of the time in no known context, which may belong to this load. */
static struct evidence of_load(const struct proof *proof, struct figure load, double runs, double unowned)
{
    const struct figures *total = proof->total;
    if (!load.certainty)
        return total->has_thread ? lacking(total->timed ? DOUBT_WITHHELD : DOUBT_NO_TIMESTAMPS)
                                 : lacking_exceptions(proof);
    struct evidence evidence = of_figure(load, DOUBT_ESTIMATE);
    if (load.certainty == FIGURE_AT_LEAST || (load.certainty == FIGURE_EXACT && load.error <= 0))
        widen(&evidence, INFINITY, evidence.proved.high + unowned, DOUBT_UNKNOWN_TIME);
    open_upwards(&evidence, proof, share_lost_or_late(proof, runs), !total->stopped_share.certainty);
    return evidence;
}

static struct evidence of_interrupt_load(const struct proof *proof, struct figure load, double runs)
{
    return of_load(proof, load, runs, load.certainty == FIGURE_EXACT ? 0 : unknown_share(proof));
}

/* The default for a metric with no proof of its own: the range that its mark and its error give. */
static struct evidence of_metric(const struct proof *proof, const struct metric_table *table,
                                 const void *data, uint16_t context)
{
    const struct figures *total = proof->total;
    const struct metric *metric = metric_named(table, proof->rule->figure.name);
    const struct metric_row row = {&(struct metric_source){.figures = total}, 0, data, context};
    const struct metric_value value = metric_get(table, metric, &row);
    const bool is_duration = metric->unit == METRIC_DURATION;
    if (!value.figure.certainty && is_duration && !total->timed)
        return lacking(DOUBT_NO_TIMESTAMPS);
    if (!value.figure.certainty)
        return lacking(total->losses.events || total->late_timestamps || figures_clock_stops(total)
                           ? DOUBT_WITHHELD
                           : DOUBT_NO_RUN);
    struct evidence evidence =
        is_duration ? of_duration(proof, metric_duration(value)) : of_figure(value.figure, DOUBT_ESTIMATE);
    open_upwards(&evidence, proof, 0, false);
    return evidence;
}

/* What the monitor's figures may lack, as a share of the runs. Lost trace takes nothing from them. */
static double share_unmonitored(const struct proof *proof, const struct interrupt_figures *row)
{
    if (proof->total->monitored == MONITORED_WHOLLY)
        return 0;
    return fmax(proof->total->unmonitored_share, 1 / ((double)row->measured + 1));
}

/* The periods leave the two ends of the time over, and a run that is not over yet is not counted. */
static uint64_t cut_summed_period(const struct figures *total, const struct interrupt_figures *row)
{
    const uint64_t covered = row->period.total_cycles + whole_part(row->wall.max.cycles);
    const uint64_t ends = row->period.count < row->measured ? 2 : 1;
    return total->monitored == MONITORED_WHOLLY ? (total->cycles - MIN_OF(covered, total->cycles)) / ends : 0;
}

static struct evidence of_summed_times(const struct proof *proof, const struct interrupt_figures *row)
{
    const enum quantity quantity = proof->metric->quantity;
    const enum statistic statistic = proof->metric->statistic;
    const bool is_period = quantity == QUANTITY_PERIOD;
    const struct spread *spread = is_period                   ? &row->period
                                  : quantity == QUANTITY_SELF ? &row->self
                                                              : &row->wall;
    const struct duration duration =
        statistic == STATISTIC_RANGE ? row->jitter : statistic_of(spread, statistic);
    if (!duration.certainty)
        return lacking(is_period && figures_clock_stops(proof->total) ? DOUBT_CLOCK_STOPS
                       : spread->count                                ? DOUBT_WITHHELD
                                                                      : DOUBT_NO_RUN);
    struct evidence evidence = of_ticks(proof, duration, 1);
    const bool is_longest = statistic == STATISTIC_MAX || statistic == STATISTIC_RANGE;
    const bool is_unfinished = is_longest && !is_period && duration.certainty == FIGURE_AT_LEAST &&
                               row->worst_run_count && row->self.max.cycles > row->worst_runs[0].self.cycles;
    const bool is_max_known = spread->max.certainty != FIGURE_AT_LEAST;
    if (is_unfinished)
        widen(&evidence, INFINITY, INFINITY, DOUBT_CUT_OFF);
    else
        open_upwards(&evidence, proof, share_unmonitored(proof, row), !is_longest && is_max_known);
    /* A percentile of the runs that were summed is no longer than the longest of them. */
    if (!is_longest && duration.certainty == FIGURE_AT_LEAST)
        widen(&evidence, INFINITY, of_ticks(proof, spread->max, 1).proved.high, DOUBT_COARSE);
    if (is_period && is_longest && evidence.measured.certainty) {
        const uint64_t cut = cut_summed_period(proof->total, row);
        const uint64_t shortest = statistic == STATISTIC_RANGE ? whole_part(row->period.min.cycles) : 0;
        if (cut > whole_part(row->period.max.cycles))
            add_unfinished(&evidence, proof, cut - shortest);
    }
    return evidence;
}

static struct evidence of_summed(const struct proof *proof, const struct interrupt_figures *row)
{
    const enum quantity quantity = proof->metric->quantity;
    if (quantity >= QUANTITY_SELF)
        return of_summed_times(proof, row);
    const struct figure figure = quantity == QUANTITY_RATE ? row->rate : row->count;
    if (!figure.certainty)
        return lacking(proof->clock_hz > 0 ? DOUBT_WITHHELD : DOUBT_NO_CLOCK);
    struct evidence evidence = of_figure(figure, DOUBT_ESTIMATE);
    open_upwards(&evidence, proof, share_unmonitored(proof, row), false);
    return evidence;
}

/* Trace from before the monitor woke may break a limit on a handler that it leaves alone, but keeps none. */
static struct evidence of_unwrapped(const struct proof *proof, const struct interrupt_figures *row,
                                    uint16_t number)
{
    struct evidence evidence = of_metric(proof, &interrupt_metrics, row, number);
    if (!evidence.measured.certainty)
        return lacking(DOUBT_NOT_WRAPPED);
    evidence.above = DOUBT_NOT_WRAPPED;
    return evidence;
}

static struct evidence of_lateness(const struct proof *proof, const struct interrupt_figures *row)
{
    const struct figures *total = proof->total;
    const struct duration duration = statistic_of(&row->late, proof->metric->statistic);
    if (!row->late.max.certainty)
        return !row->count.certainty        ? lacking_exceptions(proof)
               : !total->timed              ? lacking(DOUBT_NO_TIMESTAMPS)
               : figures_clock_stops(total) ? lacking(DOUBT_CLOCK_STOPS)
                                            : lacking(DOUBT_NOT_PERIODIC);
    if (proof->metric->quantity != QUANTITY_LATE) {
        struct evidence missed = of_figure(row->missed_periods, DOUBT_ESTIMATE);
        if (row->missed_periods.certainty == FIGURE_AT_LEAST)
            widen(&missed, INFINITY, INFINITY, DOUBT_PHASE_LOST);
        return missed;
    }
    if (!duration.certainty)
        return lacking(total->monitored ? DOUBT_NOT_SUMMED : DOUBT_WITHHELD);
    struct evidence evidence = of_ticks(proof, duration, 1);
    const double judged = (double)row->late.count;
    const struct run_coverage coverage = {judged,
                                          fmax((double)row->entries - judged, (double)total->losses.events)};
    if (row->late_limit.certainty && evidence.measured.certainty)
        widen(&evidence, INFINITY, of_ticks(proof, row->late_limit, 1).proved.high, DOUBT_ONLY_PERIODS);
    else if (total->monitored)
        widen(&evidence, INFINITY, INFINITY, DOUBT_PHASE_LOST);
    else
        open_upwards(&evidence, proof, share_missing(proof, coverage), false);
    evidence.above = evidence.above == DOUBT_LOWER_BOUND ? DOUBT_PHASE_LOST : evidence.above;
    return evidence;
}

static struct evidence of_interrupt(const struct proof *proof, uint16_t number)
{
    const struct figures *total = proof->total;
    const struct interrupt_figures absent = derived_absent_interrupt(total),
                                   *row = figures_interrupt(total, number);
    const enum quantity quantity = proof->metric->quantity;
    row = row ? row : &absent;
    if (quantity == QUANTITY_LATE || metric_is(proof->metric, "missed"))
        return of_lateness(proof, row);
    if (quantity == QUANTITY_OTHER)
        return of_metric(proof, &interrupt_metrics, row, number);
    if (quantity == QUANTITY_LOAD)
        return of_interrupt_load(proof, row->load, (double)row->entries);
    if (total->monitored)
        return row->timed_by == TIMED_BY_MONITOR && !row->is_monitor ? of_summed(proof, row)
                                                                     : of_unwrapped(proof, row, number);
    if (quantity == QUANTITY_RATE || quantity == QUANTITY_COUNT)
        return of_count(proof, row->count, row->rate);
    if (!total->has_thread || !total->timed)
        return total->has_thread && !total->has_turns ? lacking(DOUBT_NO_TIMESTAMPS)
                                                      : lacking_exceptions(proof);
    const struct cut_lengths cut = cuts_of_interrupt(proof, row);
    const struct measured_times *measured =
        proof->checked->partial_runs ? partial_runs_measured(proof->checked->partial_runs, number) : NULL;
    if (quantity == QUANTITY_SELF || quantity == QUANTITY_WALL)
        return of_runs(proof, row, cut, measured);
    if (figures_clock_stops(total))
        return lacking(DOUBT_CLOCK_STOPS);
    return of_periods(proof, row, cut, measured);
}

static struct cut_lengths cuts_of_task(const struct proof *proof, const struct task_figures *row)
{
    if (proof->checked->partial_runs)
        return partial_runs_of(proof->checked->partial_runs, proof->total, row->context);
    const uint64_t left_over = row->cycles - MIN_OF(row->slice.total_cycles, row->cycles);
    return (struct cut_lengths){.slice = proof->total->losses.events ? 0 : left_over / 2};
}

static struct evidence of_wakes(const struct proof *proof, const struct task_figures *task)
{
    const struct wake_figures *row = figures_wakes(proof->total, task->context);
    if (!row || !row->count.certainty)
        return lacking(DOUBT_NO_WAKES);
    if (proof->metric->unit != METRIC_DURATION)
        return of_metric(proof, &task_metrics, task, task->context);
    const double missed = (double)row->missed,
                 missing = row->missed ? missed / (missed + (double)row->delay.count) : 0;
    const bool is_open = row->delay.max.certainty == FIGURE_AT_LEAST &&
                         (!row->worst_count || row->delay.max.cycles > row->worst[0].delay.cycles);
    return of_times(proof, (struct times){&row->delay, NULL, missing, 0,
                                          is_open ? whole_part(row->delay.max.cycles) : 0, false});
}

static struct evidence of_task(const struct proof *proof, uint16_t context)
{
    const struct figures *total = proof->total;
    const struct task_figures *row = figures_task(total, context);
    const enum quantity quantity = proof->metric->quantity;
    if (proof->metric->of_wakes.size)
        return of_wakes(proof, row);
    if (row->is_async)
        return of_metric(proof, &task_metrics, row, context);
    if (quantity == QUANTITY_LOAD)
        return of_load(proof, row->load, row->switches.value,
                       unknown_share(proof) + total->taskless_load.value);
    if (quantity == QUANTITY_RATE || quantity == QUANTITY_COUNT)
        return of_count(proof, row->switches, row->switch_rate);
    if (quantity != QUANTITY_OTHER && !total->timed)
        return lacking(DOUBT_NO_TIMESTAMPS);
    if ((quantity == QUANTITY_SLICE && (!total->has_thread || total->monitored)) ||
        (quantity == QUANTITY_AWAY && total->monitored && !total->switches.certainty))
        return lacking_exceptions(proof);
    if (quantity == QUANTITY_OTHER || proof->metric->statistic != STATISTIC_MAX)
        return of_metric(proof, &task_metrics, row, context);

    struct evidence evidence = of_duration(proof, quantity == QUANTITY_SLICE ? row->slice.max : row->away);
    if (!evidence.measured.certainty)
        return evidence;
    const struct cut_lengths cut = cuts_of_task(proof, row);
    const double longest_cut = amount_of_cycles(proof, quantity == QUANTITY_SLICE ? cut.slice : cut.away);
    if (quantity == QUANTITY_AWAY && figures_clock_stops(total))
        widen(&evidence, INFINITY, INFINITY, DOUBT_CLOCK_STOPS);
    if (evidence.measured.certainty == FIGURE_AT_LEAST && longest_cut >= evidence.measured.value * (1 - 1e-9))
        widen(&evidence, INFINITY, INFINITY, DOUBT_CUT_OFF);
    open_upwards(&evidence, proof, share_lost_or_late(proof, row->switches.value), false);
    widen(&evidence, INFINITY, longest_cut, DOUBT_CUT_OFF);
    return evidence;
}

/* Rows of one name add up, but a limit on a duration must hold for each. An unknown value may be any. */
static struct evidence combine(const struct rule *rule, struct evidence a, struct evidence b)
{
    if (!a.measured.certainty && !b.measured.certainty)
        return a;
    const struct figure none = {0, FIGURE_AT_LEAST, 0};
    a.measured = a.measured.certainty ? a.measured : none;
    b.measured = b.measured.certainty ? b.measured : none;
    struct evidence both = {
        .measured = derived_sum(a.measured, b.measured),
        .proved = {a.proved.low + b.proved.low, a.proved.high + b.proved.high},
        .below = b.below ? b.below : a.below,
        .above = b.proved.high - b.measured.value > a.proved.high - a.measured.value ? b.above : a.above,
        .unmeasured = fmax(a.unmeasured, b.unmeasured)};
    if (rule->figure.dimension != DIMENSION_SECONDS)
        return both;
    double (*const worse)(double, double) = rule->below ? fmax : fmin;
    const struct figure worst =
        worse(a.measured.value, b.measured.value) == a.measured.value ? a.measured : b.measured;
    both.measured =
        (struct figure){worst.value, both.measured.certainty, fmax(a.measured.error, b.measured.error)};
    both.proved = (struct range){worse(a.proved.low, b.proved.low), worse(a.proved.high, b.proved.high)};
    both.below = both.proved.low == a.proved.low ? a.below : b.below;
    both.above = both.proved.high == a.proved.high ? a.above : b.above;
    return both;
}

static struct evidence of_contexts(const struct proof *proof, const bool *contexts)
{
    struct evidence all = lacking(DOUBT_UNKNOWN_NAME);
    bool first = true;
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        if (!contexts[context])
            continue;
        const struct evidence one =
            context < EXCEPTION_COUNT ? of_interrupt(proof, context) : of_task(proof, context);
        all = first ? one : combine(proof->rule, all, one);
        first = false;
    }
    return all;
}

static struct evidence of_call_times(const struct proof *proof, const struct called *row, bool of_wall)
{
    const struct spread *spread = of_wall ? &row->wall : &row->self;
    const struct call_lengths *lengths = row->lengths;
    const double missed = of_wall ? row->missed_wall : row->missed_self;
    if (!lengths && spread->count && !statistic_of(spread, proof->metric->statistic).certainty)
        return lacking(DOUBT_ONLY_SUMS);
    return of_times(proof, (struct times){spread,
                                          !lengths  ? NULL
                                          : of_wall ? &lengths->wall
                                                    : &lengths->self,
                                          missed > 0 ? missed / (missed + (double)spread->count) : 0,
                                          row->cut, 0, false});
}

static struct evidence of_calls(const struct proof *proof, const struct called *row)
{
    const enum quantity quantity = proof->metric->quantity;
    if (quantity == QUANTITY_RATE || quantity == QUANTITY_COUNT)
        return of_count(proof, row->count, row->rate);
    const struct evidence wall = of_call_times(proof, row, true), self = of_call_times(proof, row, false);
    if (quantity == QUANTITY_WALL || !wall.measured.certainty)
        return wall;
    if (self.measured.certainty && isfinite(self.proved.high))
        return self;
    if (!self.measured.certainty && !isfinite(wall.proved.high))
        return (struct evidence){
            .proved = self.proved, .below = wall.above, .above = wall.above, .unmeasured = wall.unmeasured};
    /* No call is longer without its interrupts than with them. */
    struct evidence bounded = wall;
    bounded.measured = self.measured.certainty
                           ? self.measured
                           : (struct figure){wall.measured.value, FIGURE_ESTIMATE, wall.measured.value};
    bounded.proved.low = self.proved.low;
    bounded.below = DOUBT_HAS_INTERRUPTS;
    bounded.above = wall.above ? wall.above : DOUBT_HAS_INTERRUPTS;
    return bounded;
}

static struct evidence of_called(const struct proof *proof, enum subject_kind kind)
{
    const struct called_list list = called_find(proof->rule->name, kind, proof->checked);
    struct evidence all = lacking(DOUBT_UNKNOWN_NAME);
    for (size_t i = 0; i < list.count; i++) {
        const struct evidence one = of_calls(proof, &list.rows[i]);
        all = i ? combine(proof->rule, all, one) : one;
    }
    free(list.rows);
    return all;
}

static struct evidence of_irq(const struct proof *proof)
{
    const struct figures *total = proof->total;
    const struct selected *selected = &proof->checked->selected;
    struct figure sum = {0, FIGURE_EXACT, 0};
    double runs = 0;
    bool any = false;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++) {
        if (!selected->contexts[row->number])
            continue;
        any = true;
        runs += (double)row->entries;
        sum = derived_sum(sum, row->load);
    }
    if (!any && !selected->all)
        return lacking(DOUBT_NONE_SELECTED);
    return of_interrupt_load(proof, selected->all ? derived_handler_load(total) : sum, runs);
}

static struct evidence of_samples(const struct proof *proof, struct figure share)
{
    const struct figures *total = proof->total;
    if (!share.certainty)
        return lacking(total->sample_total ? DOUBT_WITHHELD : DOUBT_NO_SAMPLES);
    struct evidence evidence = of_figure(share, DOUBT_SAMPLING);
    open_upwards(&evidence, proof, share_lost(proof, (double)total->sample_total), false);
    return evidence;
}

static struct evidence of_function(const struct proof *proof, uint64_t weight)
{
    const struct figures *total = proof->total;
    const bool all = proof->checked->selected.all;
    struct evidence evidence = of_samples(proof, derived_function_share(total, weight, all));
    /* Samples past the limit of distinct addresses may be this function's. */
    uint64_t unplaced = 0;
    for (const struct sample_count *row = total->samples; row < total->samples + total->sample_rows; row++)
        unplaced += row->address == ADDRESS_OTHER ? row->weight : 0;
    if (unplaced)
        widen(&evidence, INFINITY, evidence.proved.high + figures_sample_load(total, unplaced).value,
              DOUBT_UNKNOWN_TIME);
    return evidence;
}

static struct evidence of_whole(const struct proof *proof, enum whole whole)
{
    const struct figures *total = proof->total;
    return whole == WHOLE_IRQ ? of_irq(proof)
                              : of_samples(proof, whole == WHOLE_SLEEP ? total->sleep_load : total->cpu_load);
}

/* The missing end of a recording may exceed any maximum, or fall below a minimum or the sleep so far. */
static void add_missing_end(struct evidence *evidence, const struct rule *rule,
                            const struct rule_subject *subject)
{
    const bool is_minimum =
        rule->figure.dimension == DIMENSION_SECONDS && rule->figure.metric->statistic == STATISTIC_MIN;
    const bool is_sleep = subject->kind == SUBJECT_WHOLE && subject->whole == WHOLE_SLEEP;
    const bool lower = is_minimum || (is_sleep && !rule->below);
    widen(evidence, lower ? 0 : INFINITY, lower ? 0 : INFINITY, DOUBT_RECORDING_CUT);
}

struct evidence evidence_gather(const struct rule *rule, const struct rule_subject *subject,
                                const struct check_input *checked)
{
    const struct figures *total = &checked->snapshot->total;
    const struct proof proof = {rule, rule->figure.metric, checked, total,
                                (double)snapshot_clock(checked->snapshot)};
    const bool is_called = subject->kind >= SUBJECT_FUNCTION && rule->figure.dimension != DIMENSION_SHARE;
    struct evidence evidence = subject->kind == SUBJECT_WHOLE      ? of_whole(&proof, subject->whole)
                               : is_called                         ? of_called(&proof, subject->kind)
                               : subject->kind == SUBJECT_FUNCTION ? of_function(&proof, subject->weight)
                                                                   : of_contexts(&proof, subject->contexts);
    const enum dimension dimension = rule->figure.dimension;
    const bool by_elf =
        (subject->kind ? subject->kind : rule->kinds) & (SUBJECT_TASK | SUBJECT_FUNCTION | SUBJECT_SPAN);
    if (figures_diagnostic(total, "recording-cut") || figures_diagnostic(total, "capture-failed"))
        add_missing_end(&evidence, rule, subject);
    const bool is_summed = subject->kind == SUBJECT_INTERRUPT && total->monitored == MONITORED_WHOLLY;
    if (evidence.measured.certainty && (dimension == DIMENSION_SECONDS || dimension == DIMENSION_HERTZ) &&
        !is_summed && figures_diagnostic(total, "timebase"))
        prove_nothing(&evidence, DOUBT_TIMEBASE);
    if (by_elf && derived_doubt_of_names(total))
        prove_nothing(&evidence,
                      figures_diagnostic(total, "elf-mismatch") ? DOUBT_ELF_MISMATCH : DOUBT_OUTSIDE_ELF);
    return evidence;
}
