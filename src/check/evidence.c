#include "src/check/evidence.h"

#include "probe/base/memory.h"

#include <math.h>

/* What an estimate may be off by, as a share of it, beside its sampling noise. */
#define ESTIMATE_MARGIN 0.1
/* With more of the runs missing, reports no longer vouch for a mean. */
#define TYPICAL_SHARE 0.01

struct inquiry {
    const struct rule *rule;
    const struct trial *trial;
    const struct figures *total;
    double clock_hz;
};

/* How many runs, periods or switches were seen, and how many more there may have been. */
struct census {
    double seen, missing;
};

static struct evidence lacking(enum doubt doubt)
{
    return (struct evidence){.proved = {0, INFINITY}, .below = doubt, .above = doubt};
}

static struct evidence taken_as_is(struct figure figure)
{
    return (struct evidence){.measured = figure, .proved = {figure.value, figure.value}};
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

static void widen_by_share(struct evidence *evidence, double share, enum doubt doubt)
{
    widen(evidence, evidence->proved.low * (1 - share), evidence->proved.high * (1 + share), doubt);
}

/* The name of the weightier doubt stays. */
static void add_margin(struct evidence *evidence)
{
    const struct evidence before = *evidence;
    widen_by_share(evidence, ESTIMATE_MARGIN, DOUBT_ESTIMATE);
    if (before.proved.high > before.measured.value * (1 + ESTIMATE_MARGIN))
        evidence->above = before.above;
}

static double share_of_time(const struct inquiry *inquiry, uint64_t cycles)
{
    return inquiry->total->cycles ? (double)cycles / (double)inquiry->total->cycles : 0;
}

/* Notes the share that is missing, and tells whether that is more than the user allows. */
static bool is_beyond_allowance(struct evidence *evidence, const struct inquiry *inquiry,
                                struct census census)
{
    const struct figures *total = inquiry->total;
    evidence->unmeasured = census.missing > 0 ? census.missing / (census.seen + census.missing) : 0;
    if (total->losses.events && total->has_thread)
        evidence->unmeasured = fmax(evidence->unmeasured, share_of_time(inquiry, total->unknown_cycles));
    return evidence->unmeasured > inquiry->trial->allowance * (1 + 1e-12);
}

/* A loss may have swallowed a whole run of anything, so each counts as one. */
static struct census census_of_losses(const struct inquiry *inquiry, double seen)
{
    return (struct census){seen, (double)inquiry->total->losses.events};
}

static struct census census_of_runs(const struct inquiry *inquiry, const struct interrupt_figures *row)
{
    /* One entry may lack its exit just because the capture ended. */
    const double unended = (double)row->entries - (double)row->measured - (double)row->delayed - 1;
    return (struct census){(double)row->measured,
                           (double)row->delayed + fmax(unended, (double)inquiry->total->losses.events)};
}

static struct census census_of_periods(const struct inquiry *inquiry, const struct interrupt_figures *row,
                                       struct cut_lengths cut)
{
    const double seen = (double)row->period.count;
    return (struct census){seen, fmax((double)row->entries - 1 - cut.ends_in_entry - seen,
                                      (double)inquiry->total->losses.events)};
}

static bool is_in_cycles(const struct inquiry *inquiry)
{
    return inquiry->rule->unit->dimension == DIMENSION_CYCLES;
}

static double amount_of(const struct inquiry *inquiry, struct duration duration)
{
    return is_in_cycles(inquiry) ? duration.cycles : duration.seconds;
}

static double amount_of_cycles(const struct inquiry *inquiry, uint64_t cycles)
{
    return (double)cycles / (is_in_cycles(inquiry) ? 1 : inquiry->clock_hz);
}

static struct evidence of_duration(const struct inquiry *inquiry, struct duration duration)
{
    if (!duration.certainty)
        return lacking(DOUBT_NO_RUN);
    if (!is_in_cycles(inquiry) && (duration.seconds < 0 || inquiry->clock_hz <= 0))
        return lacking(DOUBT_NO_CLOCK);
    struct evidence evidence =
        taken_as_is((struct figure){amount_of(inquiry, duration), duration.certainty, 0});
    const uint64_t tick = settings_get(&inquiry->trial->snapshot->settings, SETTING_PRESCALER, 1);
    const double blur = tick > 1 ? amount_of_cycles(inquiry, tick) : 0;
    widen(&evidence, evidence.proved.low - blur, evidence.proved.high + blur, DOUBT_RESOLUTION);
    return evidence;
}

/* The range of the run of that rank among the measured ones, counted from 1. `bins` may be NULL. */
static struct range range_of_rank(const struct inquiry *inquiry, const struct spread *spread,
                                  const struct bins *bins, double rank)
{
    const double count = (double)spread->count, error = uncertainty_of_percentile(inquiry->total, INFINITY);
    if (rank < 1 || rank > count)
        return (struct range){0, INFINITY};
    struct range range = {amount_of(inquiry, spread->min), amount_of(inquiry, spread->max)};
    const struct {
        double rank, amount;
    } known[] = {{ceil(count * 50 / 100), amount_of(inquiry, spread->p50)},
                 {ceil(count * 99 / 100), amount_of(inquiry, spread->p99)}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        range.low = rank >= known[i].rank ? fmax(range.low, known[i].amount * (1 - error)) : range.low;
        range.high = rank <= known[i].rank ? fmin(range.high, known[i].amount * (1 + error)) : range.high;
    }
    for (size_t bin = 0; bins && !inquiry->total->mixed_clocks && bin < bins->count; bin++) {
        rank -= (double)bins->runs[bin];
        if (rank <= 0)
            return (struct range){fmax(range.low, amount_of(inquiry, bins->edges[bin])),
                                  fmin(range.high, amount_of(inquiry, bins->edges[bin + 1]))};
    }
    return range;
}

static void bound_percentile(struct evidence *evidence, const struct inquiry *inquiry,
                             const struct spread *spread, const struct bins *bins, bool incomplete)
{
    const bool median = inquiry->rule->figure->statistic == STATISTIC_P50;
    const double value = evidence->measured.value, count = (double)spread->count;
    const double error =
        uncertainty_of_percentile(inquiry->total, (median ? spread->p50 : spread->p99).cycles);
    widen(evidence, fmax(value * (1 - error), amount_of(inquiry, spread->min)),
          fmin(value * (1 + error), amount_of(inquiry, spread->max)), DOUBT_RESOLUTION);
    if (!incomplete)
        return;
    /* The missing runs may all be the shortest, or all the longest. */
    const double missing = ceil(fmin(count / (1 - evidence->unmeasured) - count, 1e18) - 1e-6);
    const double rank = ceil((count + missing) * (median ? 50 : 99) / 100);
    widen(evidence, range_of_rank(inquiry, spread, bins, rank - missing).low,
          range_of_rank(inquiry, spread, bins, rank).high, DOUBT_UNMEASURED);
}

static struct evidence of_spread(const struct inquiry *inquiry, const struct spread *spread,
                                 const struct bins *bins, struct census census, uint64_t cut)
{
    const struct duration statistics[] = {[STATISTIC_MAX] = spread->max,
                                          [STATISTIC_MIN] = spread->min,
                                          [STATISTIC_MEAN] = spread->mean,
                                          [STATISTIC_P50] = spread->p50,
                                          [STATISTIC_P99] = spread->p99};
    const enum statistic statistic = inquiry->rule->figure->statistic;
    struct evidence evidence = of_duration(inquiry, statistics[statistic]);
    if (!evidence.measured.certainty)
        return evidence;
    const bool incomplete = is_beyond_allowance(&evidence, inquiry, census);
    if (statistic == STATISTIC_P50 || statistic == STATISTIC_P99)
        bound_percentile(&evidence, inquiry, spread, bins, incomplete);
    else if (incomplete && statistic == STATISTIC_MEAN && evidence.unmeasured <= TYPICAL_SHARE)
        widen_by_share(&evidence, ESTIMATE_MARGIN, DOUBT_UNMEASURED);
    else if (incomplete)
        widen(&evidence, statistic == STATISTIC_MAX ? INFINITY : 0, statistic == STATISTIC_MIN ? 0 : INFINITY,
              DOUBT_UNMEASURED);
    if (statistic == STATISTIC_MAX)
        widen(&evidence, INFINITY, amount_of_cycles(inquiry, cut), DOUBT_CUT_OFF);
    return evidence;
}

/* A saved snapshot has only sums to go by: a run that was cut off lies in the unknown time. */
static struct cut_lengths cuts_of_interrupt(const struct inquiry *inquiry,
                                            const struct interrupt_figures *row)
{
    const struct figures *total = inquiry->total;
    if (inquiry->trial->edges)
        return edges_of(inquiry->trial->edges, total, row->number);
    struct cut_lengths cut = {0};
    if (census_of_runs(inquiry, row).missing == 0 &&
        (row->entries != row->measured || row->self.max.certainty != FIGURE_EXACT))
        cut.self = cut.wall = total->unknown_cycles;
    /* One of the two ends has at least half of what is left over. */
    if (census_of_periods(inquiry, row, cut).missing == 0)
        cut.period = (total->cycles - MIN_OF(row->period.total_cycles, total->cycles)) / 2;
    return cut;
}

static struct evidence of_jitter(const struct inquiry *inquiry, const struct interrupt_figures *row,
                                 struct cut_lengths cut)
{
    struct evidence evidence = of_duration(inquiry, row->jitter);
    if (!evidence.measured.certainty)
        return evidence;
    if (is_beyond_allowance(&evidence, inquiry, census_of_periods(inquiry, row, cut)))
        widen(&evidence, INFINITY, INFINITY, DOUBT_UNMEASURED);
    const uint64_t excess = cut.period - MIN_OF(whole_part(row->period.min.cycles), cut.period);
    widen(&evidence, INFINITY, amount_of_cycles(inquiry, excess), DOUBT_CUT_OFF);
    return evidence;
}

static struct evidence of_count(const struct inquiry *inquiry, struct figure count, struct figure rate)
{
    const bool as_rate = inquiry->rule->figure->quantity == QUANTITY_RATE;
    if (!count.certainty)
        return lacking(DOUBT_NO_EXCEPTIONS);
    if (as_rate && !rate.certainty)
        return lacking(inquiry->total->timed ? DOUBT_NO_CLOCK : DOUBT_NO_TIMESTAMPS);
    struct evidence evidence = taken_as_is(as_rate ? rate : count);
    if (evidence.measured.certainty == FIGURE_ESTIMATE)
        add_margin(&evidence);
    if (is_beyond_allowance(&evidence, inquiry, census_of_losses(inquiry, count.value)))
        widen(&evidence, INFINITY, INFINITY, DOUBT_UNMEASURED);
    return evidence;
}

static void widen_by_sampling(struct evidence *evidence, double samples, enum doubt doubt)
{
    const struct range range = uncertainty_of_share(evidence->measured.value, samples);
    widen(evidence, range.low, range.high, doubt);
}

/* `unowned` is the share of the time that may be its too. */
static struct evidence of_load(const struct inquiry *inquiry, struct figure load, double runs, double unowned)
{
    const struct figures *total = inquiry->total;
    if (!load.certainty)
        return lacking(total->has_thread ? DOUBT_NO_TIMESTAMPS : DOUBT_NO_EXCEPTIONS);
    struct evidence evidence = taken_as_is(load);
    const double samples = uncertainty_load_sample_count(total);
    if (load.certainty == FIGURE_ESTIMATE && samples > 0)
        widen_by_sampling(&evidence, samples, DOUBT_ESTIMATE);
    widen(&evidence, INFINITY, evidence.proved.high + unowned,
          unowned > evidence.proved.high - load.value ? DOUBT_UNKNOWN_TIME : DOUBT_ESTIMATE);
    if (load.certainty == FIGURE_ESTIMATE)
        add_margin(&evidence);
    /* Polled samples are not lost with the trace. */
    const bool polled = load.certainty == FIGURE_ESTIMATE && total->polled_contexts;
    if (!polled && is_beyond_allowance(&evidence, inquiry, census_of_losses(inquiry, runs)))
        widen(&evidence, INFINITY, INFINITY, DOUBT_UNMEASURED);
    return evidence;
}

static struct evidence of_interrupt_load(const struct inquiry *inquiry, struct figure load, double runs)
{
    return of_load(inquiry, load, runs,
                   load.certainty == FIGURE_EXACT ? 0 : inquiry->total->unknown_load.value);
}

static struct interrupt_figures row_of_absent(const struct figures *total)
{
    const enum certainty counted = total->losses.events ? FIGURE_AT_LEAST : FIGURE_EXACT;
    if (!total->has_thread)
        return (struct interrupt_figures){.load.certainty = total->interrupt_load.certainty};
    return (struct interrupt_figures){
        .count.certainty = counted,
        .rate.certainty = total->length.certainty && total->length.seconds > 0 ? counted : FIGURE_UNKNOWN,
        .load.certainty =
            total->interrupt_load.certainty == FIGURE_AT_LEAST ? counted : total->interrupt_load.certainty};
}

static struct evidence of_interrupt(const struct inquiry *inquiry, uint16_t number)
{
    const struct figures *total = inquiry->total;
    const struct interrupt_figures absent = row_of_absent(total), *row = figures_interrupt(total, number);
    const enum quantity quantity = inquiry->rule->figure->quantity;
    row = row ? row : &absent;
    if (quantity == QUANTITY_LOAD)
        return of_interrupt_load(inquiry, row->load, (double)row->entries);
    if (quantity == QUANTITY_RATE || quantity == QUANTITY_COUNT)
        return of_count(inquiry, row->count, row->rate);
    if (!total->has_thread || !total->timed)
        return lacking(total->has_thread ? DOUBT_NO_TIMESTAMPS : DOUBT_NO_EXCEPTIONS);
    const struct cut_lengths cut = cuts_of_interrupt(inquiry, row);
    if (quantity == QUANTITY_SELF)
        return of_spread(inquiry, &row->self, &row->self_bins, census_of_runs(inquiry, row), cut.self);
    if (quantity == QUANTITY_WALL)
        return of_spread(inquiry, &row->wall, NULL, census_of_runs(inquiry, row), cut.wall);
    if (total->stopped_share.certainty)
        return lacking(DOUBT_CLOCK_STOPS);
    if (quantity == QUANTITY_JITTER)
        return of_jitter(inquiry, row, cut);
    return of_spread(inquiry, &row->period, &row->period_bins, census_of_periods(inquiry, row, cut),
                     cut.period);
}

static struct cut_lengths cuts_of_task(const struct inquiry *inquiry, const struct task_figures *row)
{
    if (inquiry->trial->edges)
        return edges_of(inquiry->trial->edges, inquiry->total, row->context);
    const uint64_t left_over = row->cycles - MIN_OF(row->slice.total_cycles, row->cycles);
    return (struct cut_lengths){.slice = inquiry->total->losses.events ? 0 : left_over / 2};
}

static struct evidence of_task(const struct inquiry *inquiry, uint16_t context)
{
    const struct figures *total = inquiry->total;
    const struct task_figures *row = figures_task(total, context);
    const enum quantity quantity = inquiry->rule->figure->quantity;
    if (quantity == QUANTITY_LOAD)
        return of_load(inquiry, row->load, row->switches.value,
                       total->unknown_load.value + total->taskless_load.value);
    if (quantity == QUANTITY_RATE || quantity == QUANTITY_COUNT)
        return of_count(inquiry, row->switches, row->switch_rate);
    if (!total->timed)
        return lacking(DOUBT_NO_TIMESTAMPS);
    if (quantity == QUANTITY_SLICE && !total->has_thread)
        return lacking(DOUBT_NO_EXCEPTIONS);

    struct evidence evidence = of_duration(inquiry, quantity == QUANTITY_SLICE ? row->slice.max : row->away);
    if (!evidence.measured.certainty)
        return evidence;
    const struct cut_lengths cut = cuts_of_task(inquiry, row);
    if (evidence.measured.certainty == FIGURE_ESTIMATE)
        add_margin(&evidence);
    if (quantity == QUANTITY_AWAY && total->stopped_share.certainty)
        widen(&evidence, INFINITY, INFINITY, DOUBT_CLOCK_STOPS);
    if (is_beyond_allowance(&evidence, inquiry, census_of_losses(inquiry, row->switches.value)))
        widen(&evidence, INFINITY, INFINITY, DOUBT_UNMEASURED);
    widen(&evidence, INFINITY, amount_of_cycles(inquiry, quantity == QUANTITY_SLICE ? cut.slice : cut.away),
          DOUBT_CUT_OFF);
    return evidence;
}

/* Of two that are known. */
static enum certainty joint_certainty(enum certainty a, enum certainty b)
{
    return MAX_OF(a, b);
}

/* Namesakes add up, but a duration must hold for each. */
static struct evidence combine(const struct rule *rule, struct evidence a, struct evidence b)
{
    if (!a.measured.certainty || !b.measured.certainty)
        return a.measured.certainty ? b : a;
    struct evidence both = {
        .measured = {a.measured.value + b.measured.value,
                     joint_certainty(a.measured.certainty, b.measured.certainty)},
        .proved = {a.proved.low + b.proved.low, a.proved.high + b.proved.high},
        .below = b.below ? b.below : a.below,
        .above = b.proved.high - b.measured.value > a.proved.high - a.measured.value ? b.above : a.above,
        .unmeasured = fmax(a.unmeasured, b.unmeasured)};
    if (rule->figure->dimension != DIMENSION_SECONDS)
        return both;
    double (*const worse)(double, double) = rule->below ? fmax : fmin;
    both.measured.value = worse(a.measured.value, b.measured.value);
    both.proved = (struct range){worse(a.proved.low, b.proved.low), worse(a.proved.high, b.proved.high)};
    both.below = both.proved.low == a.proved.low ? a.below : b.below;
    both.above = both.proved.high == a.proved.high ? a.above : b.above;
    return both;
}

static struct evidence of_contexts(const struct inquiry *inquiry, const bool *contexts)
{
    struct evidence all = lacking(DOUBT_UNKNOWN_NAME);
    bool first = true;
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        if (!contexts[context])
            continue;
        const struct evidence one =
            context < EXCEPTION_COUNT ? of_interrupt(inquiry, context) : of_task(inquiry, context);
        all = first ? one : combine(inquiry->rule, all, one);
        first = false;
    }
    return all;
}

static struct evidence of_irq(const struct inquiry *inquiry)
{
    const struct figures *total = inquiry->total;
    const struct selected *selected = &inquiry->trial->selected;
    struct figure sum = {0, FIGURE_EXACT, 0};
    double runs = 0;
    bool any = false;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++) {
        if (!selected->contexts[row->number])
            continue;
        any = true;
        runs += (double)row->entries;
        sum.value += row->load.value;
        sum.certainty = sum.certainty && row->load.certainty
                            ? joint_certainty(sum.certainty, row->load.certainty)
                            : FIGURE_UNKNOWN;
    }
    if (!any && !selected->all)
        return lacking(DOUBT_NONE_SELECTED);
    return of_interrupt_load(inquiry, selected->all ? total->interrupt_load : sum, runs);
}

/* `unowned` is the share of the samples that may be its too. */
static struct evidence of_samples(const struct inquiry *inquiry, struct figure share, double unowned)
{
    const struct figures *total = inquiry->total;
    if (!share.certainty)
        return lacking(DOUBT_NO_SAMPLES);
    struct evidence evidence = taken_as_is(share);
    const double samples =
        total->sample_total ? uncertainty_sample_count(total) : (double)total->polled_contexts;
    if (samples > 0)
        widen_by_sampling(&evidence, samples, DOUBT_SAMPLING);
    if (total->stopped_share.certainty)
        add_margin(&evidence);
    widen(&evidence, INFINITY, evidence.proved.high + unowned,
          unowned > evidence.proved.high - share.value ? DOUBT_UNKNOWN_TIME : evidence.above);
    /* The samples that were lost may all have been its, or none. */
    if (!total->polled_addresses &&
        is_beyond_allowance(&evidence, inquiry, census_of_losses(inquiry, samples))) {
        const double kept = 1 - evidence.unmeasured;
        widen(&evidence, evidence.proved.low * kept, evidence.proved.high * kept + evidence.unmeasured,
              evidence.unmeasured > evidence.proved.high - share.value ? DOUBT_UNMEASURED : DOUBT_SAMPLING);
    }
    return evidence;
}

static struct evidence of_function(const struct inquiry *inquiry, uint64_t weight)
{
    const struct figures *total = inquiry->total;
    struct figure share = figures_sample_load(total, weight);
    if (!share.certainty)
        return lacking(DOUBT_NO_SAMPLES);
    if (inquiry->rule->figure->quantity == QUANTITY_SHARE)
        share.value = (double)weight / (double)total->sample_weight;
    uint64_t unowned = 0;
    for (const struct sample_count *row = total->samples; row < total->samples + total->sample_rows; row++) {
        const bool anyones =
            row->context == CONTEXT_UNKNOWN || (row->context == CONTEXT_THREAD && total->task_count);
        if (row->address == ADDRESS_OTHER ||
            (anyones && !inquiry->trial->selected.all && row->address != ADDRESS_SLEEP))
            unowned += row->weight;
    }
    struct evidence evidence = of_samples(inquiry, share, (double)unowned / (double)total->sample_weight);
    if (figures_diagnostic(total, "elf-mismatch")) {
        evidence.proved = (struct range){0, INFINITY};
        evidence.below = evidence.above = DOUBT_ELF_MISMATCH;
    }
    return evidence;
}

static struct evidence of_whole(const struct inquiry *inquiry, enum whole whole)
{
    if (whole == WHOLE_IRQ)
        return of_irq(inquiry);
    const struct evidence sleep = of_samples(inquiry, inquiry->total->sleep_load, 0);
    if (whole == WHOLE_SLEEP || !sleep.measured.certainty)
        return sleep;
    return (struct evidence){.measured = {1 - sleep.measured.value, sleep.measured.certainty},
                             .proved = {fmax(1 - sleep.proved.high, 0), 1 - sleep.proved.low},
                             .below = sleep.above,
                             .above = sleep.below,
                             .unmeasured = sleep.unmeasured};
}

struct evidence evidence_gather(const struct rule *rule, const struct subject *subject,
                                const struct trial *trial)
{
    const struct inquiry inquiry = {rule, trial, &trial->snapshot->total,
                                    (double)settings_get(&trial->snapshot->settings, SETTING_CLOCK_HZ, 0)};
    struct evidence evidence = subject->kind == SUBJECT_WHOLE      ? of_whole(&inquiry, subject->whole)
                               : subject->kind == SUBJECT_FUNCTION ? of_function(&inquiry, subject->weight)
                                                                   : of_contexts(&inquiry, subject->contexts);
    const enum dimension dimension = rule->figure->dimension;
    if (evidence.measured.certainty && (dimension == DIMENSION_SECONDS || dimension == DIMENSION_HERTZ) &&
        figures_diagnostic(inquiry.total, "timebase")) {
        evidence.proved = (struct range){0, INFINITY};
        evidence.below = evidence.above = DOUBT_TIMEBASE;
    }
    return evidence;
}
