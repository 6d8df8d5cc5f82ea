/*
 * Shares of samples, and their errors. The DWT's samples are many, but fall on fixed cycles, and so may be
 * locked to a loop. Polls are fewer, and come at random moments. The two are pooled, each by how little it
 * errs.
 */
#include "probe/base/memory.h"
#include "src/profile/basis.h"
#include "src/profile/monitored.h"

#include <math.h>
#include <stdlib.h>

/* A report has hundreds of shares, and all must hold. */
#define CHANCE_SIGMAS 4.0
#define UNMARKED_ERROR 0.02
#define USELESS_BIAS 0.15
#define TYPICAL_SHARE 0.05 /* at which the two kinds of sample are compared */
#define LEAST_PART 0.1     /* of the pool that is worth having */
#define STEPS_OF_A_FUNCTION 3
/* With a finer step, and less of the code than this missed, samples are good for all but small shares. */
#define FINE_STEP 0.015
#define UNSEEN_STEP 0.008 /* as a timer of 16,000 cycles gives */
#define UNSAMPLED_SHARE 0.15
#define POLLS_TO_STAND_ALONE 500
#define WIDEST_PERIOD_DOUBT 32 /* cycles; with more, an interrupt is taken to be no timer's */
#define IMAGINED_POLLS 4
#define WEIGHT_SCALE 1024 /* so that a part of a sample still has a whole weight */

/* The far end of Wilson's score interval, which holds also for a share of 0 or 1. */
double chance_error(double share, double samples)
{
    if (!(samples > 0))
        return 1;
    const double p = fmin(fmax(share, 0), 1), prior = CHANCE_SIGMAS * CHANCE_SIGMAS / samples;
    return (sqrt(prior * p * (1 - p) + prior * prior / 4) + prior * fabs(0.5 - p)) / (1 + prior);
}

/*
 * The share of a timer's period that lies between neighbouring samples, once `count` have fallen in it. That
 * is gcd/period where the two periods have a large common divisor, and about as much where they nearly have
 * one. Both show as a large quotient in Euclid's algorithm (the three-distance theorem).
 */
static double locking_step(uint64_t timer_period, uint64_t sample_period, double count)
{
    double places = 1, places_before = 0, rounds = 0;
    for (uint64_t a = timer_period, b = sample_period % timer_period; places <= count;) {
        const double quotient = b ? floor((double)a / (double)b) : HUGE_VAL;
        /* Samples that drift all the way from one place to the next make up for most of their bias. */
        rounds = fmax(rounds, fmin(quotient / 4, count / places));
        if (!b)
            break;
        const double next = quotient * places + places_before;
        const uint64_t rest = a % b;
        places_before = places;
        places = next;
        a = b;
        b = rest;
    }
    return rounds / count;
}

/* The monitor's mean gives a timer's period, but for the jitter at the two ends. Any within that may be it.
 */
static double monitored_step(const struct basis *basis, uint64_t sample_period)
{
    const struct monitored *monitored = basis->total->monitored;
    double step = 0;
    for (size_t number = 0; monitored && number < EXCEPTION_COUNT; number++) {
        if (!monitored->interrupts[number] || monitored->interrupts[number]->period.exact.count < 2)
            continue;
        const struct lengths periods = monitored->interrupts[number]->period.exact;
        const uint64_t range = periods.max - periods.min;
        const uint64_t least = MAX_OF((periods.total - MIN_OF(range, periods.total)) / periods.count, 1),
                       most = (periods.total + range) / periods.count + 1;
        for (uint64_t period = least; most - least <= 2 * WIDEST_PERIOD_DOUBT && period <= most; period++)
            step = fmax(step, locking_step(period, sample_period, basis->traced.traced));
    }
    return step;
}

static double excess(double share, double other, double allowed)
{
    return fmax(fabs(share - other) - allowed, 0);
}

/* A handler that is timed exactly shows how far off its samples are. */
static double handlers_step(const struct basis *basis, const struct figures *figures)
{
    const struct tally *span = basis->span;
    const double count = basis->traced.traced, doubt = ratio(figures->unknown_cycles, figures->cycles);
    double step = 0;
    for (size_t number = 0;
         number < EXCEPTION_COUNT && figures->cycles && !basis->is_lossy && !basis->has_turns; number++) {
        if (!span->interrupts[number] || !span->interrupts[number]->self.count)
            continue;
        const double timed = ratio(cycles_in_span(span->interrupts[number]), figures->cycles);
        step = fmax(step, excess(ratio(basis->sampled[number].weight, basis->traced_weight), timed,
                                 chance_error(timed, count) + doubt));
    }
    return step;
}

static void judge_traced(struct basis *basis, const struct figures *figures)
{
    const struct tally_sums *sums = &basis->span->sums, *ever = &basis->total->sums;
    const struct witness_findings *found = &basis->facts->witness;
    struct sample_quality *traced = &basis->traced;
    const uint64_t period = found->sample_period ? found->sample_period : 1024;
    for (size_t i = 0; i < found->periodic_count; i++)
        traced->step = fmax(traced->step, locking_step(found->periodic[i].period, period, traced->traced));
    traced->step = fmax(traced->step, fmax(handlers_step(basis, figures), monitored_step(basis, period)));
    /* With exception trace off and no monitor, no other timer's period is known. */
    if (sums->turn_ns[TURN_SAMPLED] && !basis->total->monitored)
        traced->step =
            fmax(fmax(traced->step, UNSEEN_STEP),
                 basis->tick_cycles ? locking_step(basis->tick_cycles, period, traced->traced) : 0);
    /* Firmware that writes CYCCNT starts the samples anew at the same place in its loop each time. */
    const double moved = ratio(ever->odd_sample_gaps, sample_gaps_of(ever));
    if (found->cyccnt_is_written || moved > 0.5)
        traced->step = fmax(traced->step, moved > 0.5 ? 0.1 : 2 * moved * 1024 / (double)period);
    traced->is_locked = STEPS_OF_A_FUNCTION * traced->step > USELESS_BIAS &&
                        traced->step * traced->traced > 2 * CHANCE_SIGMAS * CHANCE_SIGMAS;
    traced->step = fmax(traced->step, ratio(sums->sample_rounds, sums->samples_compared));

    /* The samples that an overflow drops are those of the busiest moments. */
    const bool is_sampled_in_turns = turn_share(basis, TURN_SAMPLED) > 0.5;
    const double overflows = (double)(is_sampled_in_turns ? sums->sampled_overflows : sums->losses.overflows),
                 count = traced->traced;
    const double missed = fmax(is_sampled_in_turns ? overflows : (double)sums->missed_samples,
                               found->sample_period ? 0 : overflows);
    traced->missing = basis->is_starved ? 1 : missed / (missed + count);
    /* Where they are many, the witness loses count, but each leaves the time unknown for as long as it
     * lasts. */
    if (overflows > count / 10)
        traced->missing =
            fmax(traced->missing,
                 fmin(overflows / (overflows + count) * 2,
                      figures->has_thread ? ratio(figures->unknown_cycles, figures->cycles) + 0.02 : 1));
    if (overflows > 0 && found->sample_period && sums->cycles)
        traced->missing = fmax(traced->missing, fmin(1 - count * found->sample_period / (double)sums->cycles,
                                                     4 * overflows / (4 * overflows + count)));
    /* Sampling may have been on for only part of the span. */
    if (basis->span->sums.weighed_samples && basis->clock_hz > 0 && basis->is_polled)
        traced->missing = fmax(traced->missing, 0.9 - ratio(basis->traced_weight, sums->cycles) *
                                                          (1 - turn_share(basis, TURN_COUNTED)));
    traced->traced_part = 1;
    traced->awake = basis->awake;
}

static double traced_error(const struct sample_quality *sampling, double share, bool of_lines)
{
    const double awake = sampling->awake.value, p = fmin(share / awake, 1), step = sampling->step;
    /* A function errs by up to a step for each stretch in which it runs. A line may run in any number. */
    const double places = fmax(step - CHANCE_SIGMAS * CHANCE_SIGMAS / sampling->traced, 0);
    const double locking = of_lines ? step + STEPS_OF_A_FUNCTION * sqrt((p + places) * (1 - p) * places)
                                    : step + fmin((STEPS_OF_A_FUNCTION - 1) * step, sqrt(p * step));
    const double error =
        hypot(chance_error(p, sampling->traced), locking) + sampling->missing * fmax(p, 1 - p);
    return error * awake + p * sampling->awake.error;
}

static struct figure share_figure(const struct sample_quality *sampling, double share, bool of_lines)
{
    const double part = sampling->traced_part;
    if (part > 0 && (!sampling->awake.certainty || (part == 1 && sampling->is_locked)))
        return unknown;
    const double traced = part > 0 ? part * traced_error(sampling, share, of_lines) : 0;
    const double polled = part < 1 ? (1 - part) * chance_error(share, sampling->polled) : 0;
    /* What polls add to sleep they take from the function with the WFI, which may then seem ever so small. */
    const double waking = part == 0 || share > sampling->waking ? (1 - part) * sampling->waking : 0;
    const double error = fmin(hypot(traced, polled) + waking, fmax(share, 1 - share));
    if (part == 1 && sampling->missing > USELESS_BIAS)
        return unknown;
    const bool is_sure =
        part == 1 && !sampling->is_rough && sampling->awake.value == 1 && error <= UNMARKED_ERROR;
    return (struct figure){share, is_sure ? FIGURE_EXACT : FIGURE_ESTIMATE, error};
}

struct figure traced_share(const struct basis *basis, uint64_t weight)
{
    if (!basis->traced_weight)
        return unknown;
    return share_figure(&basis->traced, ratio(weight, basis->traced_weight) * basis->awake.value, false);
}

/*
 * So many polls tell less if their pace changed with what the core did, as when a crash silences a full link.
 * That shows in how far shares move when each batch counts by its time. The result gives an error that covers
 * it.
 */
static double even_polls(const struct tally *span, double polls)
{
    const struct tally_sums *sums = &span->sums;
    const double asleep = ratio(sums->polled_asleep, sums->polled_contexts) -
                          ratio(sums->polled_asleep_ns, sums->polled_ns),
                 handlers = ratio(sums->polled_in_handlers, sums->polled_contexts) -
                            ratio(sums->polled_handler_ns, sums->polled_ns);
    const double square = fmax(asleep * asleep, handlers * handlers);
    return sums->polled_ns && square * polls > 1 ? 1 / square : polls;
}

struct figure polled_share(const struct basis *basis, uint64_t polls)
{
    const uint64_t all = basis->span->sums.polled_contexts;
    return (struct figure){ratio(polls, all), FIGURE_ESTIMATE,
                           chance_error(ratio(polls, all), even_polls(basis->span, (double)all))};
}

/*
 * The reads of one poll lie so close that they tend to agree, and then tell less than as many polls would.
 * How much less shows in how the polls' hits scatter (Kish's design effect). A few imagined polls whose reads
 * all agree keep that honest while hits are rare.
 */
struct figure read_share(const struct basis *basis, struct poll_sums reads)
{
    const struct poll_sums all = basis->span->sums.exception_reads;
    const double share = ratio(reads.hits, all.hits), length = ratio(all.squares, all.hits);
    const double scatter =
        (double)reads.squares - 2 * share * (double)reads.products + share * share * (double)all.squares;
    const double effect = (scatter + IMAGINED_POLLS * length * length) /
                          ((double)all.hits * share * (1 - share) + IMAGINED_POLLS * length);
    const double count = all.squares > all.hits ? (double)all.hits / fmax(effect, 1) : (double)all.hits;
    return (struct figure){share, FIGURE_ESTIMATE, chance_error(share, even_polls(basis->span, count))};
}

/* Any set of addresses may be a function, so those of one transfer are taken to tell no more than one. */
static double address_polls(const struct tally_sums *sums)
{
    return (double)(sums->polled_addresses - sums->near_addresses);
}

struct polled_address {
    uint32_t address;
    uint16_t build;
    uint64_t polls, weight, traced_weight;
};

static int by_address(const void *left, const void *right)
{
    const struct polled_address *a = left, *b = right;
    return a->build != b->build ? a->build - b->build : (a->address > b->address) - (a->address < b->address);
}

struct pool {
    struct sample_count *rows;
    size_t row_count;
    struct polled_address *polled; /* in order of build and address */
    size_t polled_count;
    uint64_t polled_weight;
};

static struct polled_address *polled_at(const struct pool *pool, const struct sample_count *row)
{
    const struct polled_address key = {.address = row->address, .build = row->build};
    return bsearch(&key, pool->polled, pool->polled_count, sizeof key, by_address);
}

static void gather_polled(struct pool *pool, const struct sample_table *table)
{
    struct sample_count *rows = sample_table_rows(table);
    pool->polled = must_calloc(table->rows + 1, sizeof *pool->polled);
    pool->polled_count = table->rows;
    for (size_t i = 0; i < table->rows; i++) {
        pool->polled[i] =
            (struct polled_address){rows[i].address, rows[i].build, rows[i].count, rows[i].weight, 0};
        pool->polled_weight += rows[i].weight;
    }
    free(rows);
    qsort(pool->polled, pool->polled_count, sizeof *pool->polled, by_address);
    for (size_t i = 0; i < pool->row_count; i++) {
        struct polled_address *polled = polled_at(pool, &pool->rows[i]);
        if (polled)
            polled->traced_weight += pool->rows[i].weight;
    }
}

/* The share of the polls of an awake core that lie where no sample fell, beyond what chance explains. */
static double unsampled_share(const struct pool *pool, double polls)
{
    uint64_t awake = 0, unsampled = 0;
    double sampled_once = 0, sampled = 0;
    for (const struct polled_address *at = pool->polled; at < pool->polled + pool->polled_count; at++) {
        awake += at->address == ADDRESS_SLEEP ? 0 : at->polls;
        unsampled += at->address == ADDRESS_SLEEP || at->traced_weight ? 0 : at->polls;
    }
    /* By Good and Turing, chance misses about as much as it hits just once. */
    for (const struct sample_count *row = pool->rows; row < pool->rows + pool->row_count; row++) {
        sampled += row->address == ADDRESS_SLEEP ? 0 : (double)row->count;
        sampled_once += row->address != ADDRESS_SLEEP && row->count == 1;
    }

    const double share = ratio(unsampled, awake);
    return share - (sampled > 0 ? sampled_once / sampled : 0) -
           2 * sqrt(share * (1 - share) / fmax(polls * ratio(awake, pool->polled_weight), 1));
}

/* How far the polls and the samples differ at one address, beyond chance. */
static double greatest_difference(const struct pool *pool, const struct basis *basis, double polls)
{
    const struct figure awake = basis->awake;
    double most = 0;
    for (const struct polled_address *at = pool->polled; at < pool->polled + pool->polled_count; at++) {
        const double polled = ratio(at->weight, pool->polled_weight);
        const double traced = ratio(at->traced_weight, basis->traced_weight) * awake.value;
        if (at->address != ADDRESS_SLEEP)
            most =
                fmax(most, excess(polled, traced,
                                  chance_error(polled, polls) + chance_error(traced, basis->traced.traced) +
                                      traced * awake.error / awake.value));
    }
    return most / awake.value;
}

static bool idle_is_timed(const struct basis *basis, const struct figures *figures)
{
    const uint64_t doubtful = figures->unknown_cycles + basis->span->sums.taskless_cycles;
    return basis->idle_task && !clock_stops(basis) && figures->cycles && !basis->has_turns &&
           ratio(doubtful, figures->cycles) < FINE_STEP / 2;
}

/* Polls may keep in step too, with a USB frame. An idle task that is timed shows it well, and else sleep does
 * roughly. */
static bool polls_are_biased(const struct basis *basis, const struct figures *figures)
{
    const struct tally *span = basis->span;
    if (idle_is_timed(basis, figures)) {
        const struct figure polled = polled_share(basis, span->polled[basis->idle_task]);
        return fabs(polled.value - ratio(span->tasks[basis->idle_task - CONTEXT_OTHER_TASKS].cycles,
                                         figures->cycles)) > polled.error * 3 / 4;
    }
    uint64_t weight = 0;
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        weight += basis->sampled[context].asleep;
    const struct figure traced = traced_share(basis, weight),
                        polled = polled_share(basis, span->sums.polled_asleep);
    return !clock_stops(basis) && traced.certainty &&
           fabs(traced.value - polled.value) > hypot(traced.error, polled.error);
}

static double choose_traced_part(const struct sample_quality *sampling)
{
    if (sampling->traced <= 0 || sampling->polled <= 0)
        return sampling->traced > 0;
    if (sampling->is_locked || !sampling->awake.certainty)
        return 0;
    const double share = TYPICAL_SHARE * sampling->awake.value;
    const double traced = pow(traced_error(sampling, share, false), 2),
                 polled = pow(chance_error(share, sampling->polled), 2);
    /* Polls have no context, so they are left out unless the samples have a bias for them to mend. */
    const double chance = pow(chance_error(TYPICAL_SHARE, sampling->traced) * sampling->awake.value, 2);
    const double part = polled / (traced + polled);
    if (part > 1 - LEAST_PART || (traced < 1.5 * chance && part > LEAST_PART))
        return 1;
    return part < LEAST_PART ? 0 : part;
}

/* A polled address goes to the contexts in which the trace has seen it. */
static void mix(struct pool *pool, struct figures *figures, const struct basis *basis)
{
    const double part = figures->sampling.traced_part;
    const double whole = WEIGHT_SCALE * (figures->sampling.traced + figures->sampling.polled);
    const double traced_scale = part * basis->awake.value * whole / (double)MAX_OF(basis->traced_weight, 1);
    const double polled_scale = (1 - part) * whole / (double)pool->polled_weight;
    pool->rows = must_realloc(pool->rows, pool->row_count + pool->polled_count + 1, sizeof *pool->rows);
    size_t kept = 0;
    for (size_t i = 0; i < pool->row_count; i++) {
        struct sample_count row = pool->rows[i];
        struct polled_address *polled = polled_at(pool, &row);
        const double of_address = polled ? ratio(row.weight, polled->traced_weight) : 0;
        const uint64_t polls = polled ? (uint64_t)llround(of_address * (double)polled->polls) : 0;
        const uint64_t weight = polled ? (uint64_t)llround(of_address * (double)polled->weight) : 0;
        if (polled) {
            polled->traced_weight -= row.weight;
            polled->polls -= polls;
            polled->weight -= MIN_OF(weight, polled->weight);
        }
        row.count = (part > 0 ? row.count : 0) + polls;
        row.weight = (uint64_t)llround((double)row.weight * traced_scale + (double)weight * polled_scale);
        if (row.weight)
            pool->rows[kept++] = row;
    }
    for (const struct polled_address *at = pool->polled; at < pool->polled + pool->polled_count; at++)
        if (at->polls)
            pool->rows[kept++] = (struct sample_count){at->address, CONTEXT_UNKNOWN, at->build, at->polls,
                                                       1 + (uint64_t)((double)at->weight * polled_scale)};
    pool->row_count = kept;
}

/* Kish's formula: how many samples of equal weight would tell as much. */
static double effective_count(const struct sample_count *rows, size_t count)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)rows[i].weight;
        squares += pow((double)rows[i].weight, 2) / (double)MAX_OF(rows[i].count, 1);
    }
    return squares > 0 ? sum * sum / squares : 0;
}

/* A poll that finds the core waking up has the address of the WFI too, for the 12 cycles of an entry. */
static double waking_share(const struct basis *basis)
{
    const struct tally *span = basis->span;
    return span->sums.polled_asleep
               ? fmin(ratio(span->sums.polled_in_handlers, span->sums.polled_contexts) / 4, 0.01)
               : 0;
}

/* The DWT takes no samples while the clock stands still, but the polls have found the core asleep then. */
static void add_stopped_time(struct pool *pool, struct figures *figures, const struct basis *basis)
{
    const double awake = basis->awake.value;
    const struct polled_address *asleep = NULL;
    for (const struct polled_address *at = pool->polled; at < pool->polled + pool->polled_count; at++)
        asleep = at->address == ADDRESS_SLEEP ? at : asleep;
    if (!asleep || !figures->stopped_share.certainty || awake <= 0)
        return;
    figures->sampling.stopped_weight = whole_part(ceil((double)basis->traced_weight * (1 - awake) / awake));
    pool->rows = must_realloc(pool->rows, pool->row_count + 1, sizeof *pool->rows);
    pool->rows[pool->row_count++] =
        (struct sample_count){ADDRESS_SLEEP, basis->idle_task ? (uint16_t)basis->idle_task : CONTEXT_UNKNOWN,
                              asleep->build, asleep->polls, figures->sampling.stopped_weight};
}

/* Compares the traced samples with the polls, and decides how much each kind counts. */
static void weigh_kinds(struct figures *figures, struct basis *basis, const struct pool *pool)
{
    const double polls = address_polls(&basis->span->sums);
    const bool has_both = pool->polled_count && basis->traced_weight && basis->awake.certainty;
    const bool reach_everywhere = has_both && !basis->has_turns && basis->traced.step < FINE_STEP &&
                                  unsampled_share(pool, polls) < UNSAMPLED_SHARE;
    if (has_both && !reach_everywhere)
        basis->traced.step = fmax(basis->traced.step, greatest_difference(pool, basis, polls));
    struct sample_quality *sampling = &figures->sampling;
    *sampling = basis->traced;
    sampling->polled = pool->polled_count ? even_polls(basis->span, polls) : 0;
    sampling->waking = waking_share(basis);
    sampling->traced_part = choose_traced_part(sampling);
    /* Polls that heap up at one address, by more than so fine a step could miss, are biased too. */
    if (reach_everywhere && sampling->missing < FINE_STEP)
        sampling->traced_part =
            polls_are_biased(basis, figures) || greatest_difference(pool, basis, polls) > FINE_STEP
                ? 1
                : fmax(sampling->traced_part, idle_is_timed(basis, figures) ? 0 : 0.5);
    else if (has_both && unsampled_share(pool, polls) >= UNSAMPLED_SHARE && polls >= POLLS_TO_STAND_ALONE &&
             !clock_stops(basis))
        sampling->traced_part = 0;
    /* Sleep with the clock stopped is in the polls and not in the samples, so they cannot be added. */
    if (sampling->traced_part < 1 && clock_stops(basis))
        sampling->traced_part = sampling->traced_part > 0.5;
}

void pool_samples(struct figures *figures, struct basis *basis)
{
    const struct tally *span = basis->span;
    struct pool pool = {.rows = sample_table_rows(&span->samples), .row_count = span->samples.rows};
    for (const struct sample_count *row = pool.rows; row < pool.rows + pool.row_count; row++) {
        basis->sampled[row->context].count += row->count;
        basis->sampled[row->context].weight += row->weight;
        basis->sampled[row->context].asleep += row->address == ADDRESS_SLEEP ? row->weight : 0;
        basis->traced_weight += row->weight;
    }
    basis->traced.traced = effective_count(pool.rows, pool.row_count);
    basis->traced.is_rough = basis->is_lossy || basis->has_turns || pool.row_count >= SAMPLE_ROW_LIMIT;
    if (basis->traced_weight)
        judge_traced(basis, figures);

    if (span->polled_samples.rows)
        gather_polled(&pool, &span->polled_samples);
    weigh_kinds(figures, basis, &pool);
    struct sample_quality *sampling = &figures->sampling;
    if (sampling->traced_part < 1 && pool.polled_count)
        mix(&pool, figures, basis);
    else if (pool.polled_count)
        add_stopped_time(&pool, figures, basis);
    free(pool.polled);

    uint64_t unplaced = 0, unplaced_asleep = 0;
    figures->samples = pool.rows;
    figures->sample_rows = pool.row_count;
    for (const struct sample_count *row = pool.rows; row < pool.rows + pool.row_count; row++) {
        figures->sample_total += row->count;
        figures->sample_weight += row->weight;
        /* Thread mode with no known task may be any task. */
        if (row->context == CONTEXT_UNKNOWN || (row->context == CONTEXT_THREAD && span->sums.task_packets))
            *(row->address == ADDRESS_SLEEP ? &unplaced_asleep : &unplaced) += row->weight;
    }
    sampling->unplaced = ratio(unplaced, figures->sample_weight);
    sampling->unplaced_asleep = ratio(unplaced_asleep, figures->sample_weight);
}

static struct figure sample_figure(const struct figures *figures, uint64_t weight, bool of_lines)
{
    const struct sample_quality *sampling = &figures->sampling;
    if (!figures->sample_weight)
        return unknown;
    const double awake = sampling->traced_part == 1 && !sampling->stopped_weight ? sampling->awake.value : 1;
    struct figure share = share_figure(sampling, ratio(weight, figures->sample_weight) * awake, of_lines);
    /* So much may hold the time in which the clock stood still. */
    if (share.certainty && sampling->stopped_weight && weight >= sampling->stopped_weight)
        share.error = fmax(share.error, sampling->awake.error);
    return share;
}

struct figure figures_sample_load(const struct figures *figures, uint64_t weight)
{
    return sample_figure(figures, weight, false);
}

struct figure figures_line_load(const struct figures *figures, uint64_t weight)
{
    return sample_figure(figures, weight, true);
}

struct figure figures_partial_load(const struct figures *figures, uint64_t weight, uint64_t shared)
{
    struct figure load = figures_sample_load(figures, weight);
    const struct figure most = figures_sample_load(figures, weight + shared);
    if (!load.certainty || !shared)
        return load;
    if (!most.certainty || most.value - load.value > fmax(load.value / 2, UNMARKED_ERROR))
        return load.value > load.error ? (struct figure){load.value - load.error, FIGURE_AT_LEAST, 0}
                                       : unknown;
    load.error = fmax(load.error, most.value + most.error - load.value);
    if (load.error > UNMARKED_ERROR)
        load.certainty = FIGURE_ESTIMATE;
    return load;
}

struct figure figures_within_context(const struct figures *figures, struct figure load)
{
    if (!figures->has_thread || !load.certainty)
        return load;
    load.error = fmin(load.error + figures->sampling.unplaced, fmax(load.value, 1 - load.value));
    if (load.error > UNMARKED_ERROR)
        load.certainty = FIGURE_ESTIMATE;
    return load;
}

struct figure figures_context_load(const struct figures *figures, uint16_t context, uint64_t weight)
{
    struct figure load = figures_sample_load(figures, weight);
    const struct task_figures *task = figures_task(figures, context);
    bool may_sleep = context == CONTEXT_THREAD || context > CONTEXT_UNKNOWN;
    for (size_t i = 0; i < figures->task_count && task && !task->is_idle; i++)
        may_sleep &= !figures->tasks[i].is_idle;
    if (figures->has_thread && may_sleep)
        load.error += figures->sampling.unplaced_asleep;
    /* The DWT takes no samples while the clock stands still. */
    if (may_sleep && load.certainty && figures->stopped_share.certainty &&
        figures->sampling.traced_part == 1 && !figures->sampling.stopped_weight)
        return (struct figure){fmax(load.value - load.error, 0), FIGURE_AT_LEAST, 0};
    return figures_within_context(figures, load);
}

struct sample_quality sample_quality_by_chance(double samples, bool is_rough)
{
    return (struct sample_quality){
        .traced = samples, .traced_part = 1, .awake = {1, FIGURE_EXACT, 0}, .is_rough = is_rough};
}
