/* The span records of itmtop.h: operations of units that work beside the core, and their counters. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"
#include "src/instruments/stopwatch.h"
#include "src/query/names.h"

#include <string.h>

/* The high byte of the 16-bit write that begins a record. The rest of it is 32-bit words. */
enum {
    HEAD_BEGIN = 0xb1,
    HEAD_END = 0xb2,
    HEAD_COUNT = 0xb3,
    HEAD_RATIO = 0xb4,
};

enum {
    ID_COUNT = 256,
    MOST_WORDS = 5,
};

struct unit_sums {
    uint64_t operations, measured, unmeasured;
    struct time_sum busy, measured_time, longest;
};

struct unit {
    char name[SPAN_NAME_SIZE];
    unsigned under_way;
    struct operation {
        bool open, spoiled;
        uint64_t began; /* by the stopwatch */
    } operations[ID_COUNT];
    struct unit_sums sums[PART_COUNT];
};

struct counter {
    struct span_counter names;
    uint64_t amounts[PART_COUNT], wholes[PART_COUNT];
};

struct spans {
    struct stopwatch watch;
    uint64_t settled; /* busy time is counted up to here, by the stopwatch */
    struct stamped_count head;
    uint16_t head_value; /* 0 between records */
    uint32_t words[MOST_WORDS];
    size_t word_count;

    struct unit_sums any[PART_COUNT]; /* busy while any unit is */
    uint64_t gaps[PART_COUNT];        /* losses that the records show, though the trace tells of none */
    uint64_t error;                   /* cycles by which the monitor may be off for each operation */
    size_t unit_count, counter_count;
    struct unit units[SPAN_UNIT_LIMIT];
    struct counter counters[SPAN_COUNTER_LIMIT];
};

/* It may go back a little, where a window's end was guessed from a late timestamp. */
static void settle(struct spans *spans, const struct instrument_context *env, uint64_t elapsed)
{
    const struct time_sum passed = time_sum_of((double)(int64_t)(elapsed - spans->settled), env->epoch);
    bool any = false;
    spans->settled = elapsed;
    for (struct unit *unit = spans->units; unit < spans->units + spans->unit_count; unit++) {
        if (unit->under_way)
            time_sum_add(&unit->sums[OPEN].busy, passed);
        any |= unit->under_way > 0;
    }
    if (any)
        time_sum_add(&spans->any[OPEN].busy, passed);
}

static void settle_until(struct spans *spans, const struct instrument_context *env, uint64_t time)
{
    settle(spans, env, spans->watch.elapsed + (time - MIN_OF(spans->watch.time, time)));
}

static void end_unmeasured(struct spans *spans, const struct instrument_context *env, struct unit *unit,
                           uint8_t id, uint64_t time, bool counts)
{
    const bool was_open = unit->operations[id].open;
    unit->sums[OPEN].unmeasured += counts;
    spans->any[OPEN].unmeasured += counts;
    unit->under_way -= was_open;
    unit->operations[id].open = false;
    emit_step(env, (struct step){time, id, (uint16_t)(unit - spans->units), STEP_SPAN_END,
                                 was_open ? 0 : STEP_ORPHAN});
}

static void abandon_all(struct spans *spans, const struct instrument_context *env, uint64_t time, bool lost)
{
    for (struct unit *unit = spans->units; unit < spans->units + spans->unit_count; unit++)
        for (size_t id = 0; unit->under_way; id++)
            if (unit->operations[id].open)
                end_unmeasured(spans, env, unit, (uint8_t)id, time, lost);
}

static void take_edge(struct spans *spans, const struct instrument_context *env, struct unit *unit,
                      uint64_t time)
{
    const uint8_t id = (uint8_t)spans->head_value;
    const bool begins = spans->head_value >> 8 == HEAD_BEGIN;
    struct operation *operation = &unit->operations[id];
    const struct step step = {time, id, (uint16_t)(unit - spans->units),
                              begins ? STEP_SPAN_BEGIN : STEP_SPAN_END, begins ? 0 : STEP_MEASURED};
    spans->head.count = spans->words[1];
    if (stopwatch_read(&spans->watch, spans->head))
        settle(spans, env, spans->watch.elapsed);
    else
        abandon_all(spans, env, time, true);
    spans->gaps[OPEN] += spans->watch.is_ahead;
    spans->settled = spans->watch.elapsed;
    if (begins ? operation->open : !operation->open || operation->spoiled)
        end_unmeasured(spans, env, unit, id, time, begins || !operation->open);
    if (begins) {
        *operation = (struct operation){.open = true, .began = spans->watch.elapsed};
        unit->under_way++;
        unit->sums[OPEN].operations++;
        emit_late_step(env, step, spans->watch.time);
    } else if (operation->open) {
        const uint64_t cycles = spans->watch.elapsed - operation->began;
        operation->open = false;
        unit->under_way--;
        unit->sums[OPEN].measured++;
        time_sum_add(&unit->sums[OPEN].measured_time, time_sum_of((double)cycles, env->epoch));
        time_sum_keep_longest(&unit->sums[OPEN].longest, time_sum_of((double)cycles, env->epoch));
        emit_step(env, step_of_figure(time, FIGURE_WALL, cycles));
        emit_late_step(env, step, spans->watch.time);
    }
}

static void warn_of_too_many(const struct instrument_context *env)
{
    diagnostics_set(env->notices, "many-spans", SEVERITY_WARNING,
                    "There are more than %d units or %d counters of spans, and the rest are left out.",
                    SPAN_UNIT_LIMIT, SPAN_COUNTER_LIMIT);
}

/* These return NULL if there are too many. They go by text, since one literal may have several addresses. */
static struct counter *find_counter(struct spans *spans, const struct instrument_context *env,
                                    const struct unit *unit, uint32_t name, const uint32_t *whole_name)
{
    struct span_counter names = {.unit = (uint16_t)(unit - spans->units)};
    name_string(env->firmware, name, names.name, sizeof names.name);
    if (whole_name)
        name_string(env->firmware, *whole_name, names.whole_name, sizeof names.whole_name);
    struct counter *counter = spans->counters, *end = spans->counters + spans->counter_count;
    while (counter < end &&
           (counter->names.unit != names.unit || strcmp(counter->names.name, names.name) != 0 ||
            strcmp(counter->names.whole_name, names.whole_name) != 0))
        counter++;
    if (counter == spans->counters + SPAN_COUNTER_LIMIT) {
        warn_of_too_many(env);
        return NULL;
    }
    spans->counter_count += counter == end;
    counter->names = names;
    return counter;
}

static struct unit *find_unit(struct spans *spans, const struct instrument_context *env, uint32_t address)
{
    char name[SPAN_NAME_SIZE] = "";
    name_string(env->firmware, address, name, sizeof name);
    size_t index = 0;
    while (index < spans->unit_count && strcmp(spans->units[index].name, name) != 0)
        index++;
    if (index == SPAN_UNIT_LIMIT) {
        warn_of_too_many(env);
        spans->any[OPEN].unmeasured++;
        return NULL;
    }
    if (index == spans->unit_count)
        memcpy(spans->units[spans->unit_count++].name, name, sizeof name);
    return &spans->units[index];
}

static void take_counter(struct spans *spans, const struct instrument_context *env, const struct unit *unit,
                         uint64_t time)
{
    const bool is_ratio = spans->head_value >> 8 == HEAD_RATIO;
    const uint32_t whole = is_ratio ? spans->words[4] : 0;
    struct counter *counter =
        find_counter(spans, env, unit, spans->words[1], is_ratio ? &spans->words[3] : NULL);
    if (!counter)
        return;
    counter->amounts[OPEN] += spans->words[2];
    counter->wholes[OPEN] += whole;
    emit_step(env, step_of_figure(time, FIGURE_WHOLE, whole));
    emit_step(
        env, (struct step){time, spans->words[2], (uint16_t)(counter - spans->counters), STEP_SPAN_COUNT, 0});
}

static void take_record(struct spans *spans, const struct instrument_context *env, uint64_t time)
{
    struct unit *unit = find_unit(spans, env, spans->words[0]);
    if (unit && spans->head_value >> 8 <= HEAD_END)
        take_edge(spans, env, unit, time);
    else if (unit)
        take_counter(spans, env, unit, time);
}

static void take_sweep(void *state, const struct instrument_context *env, const struct sweep *sweep)
{
    struct spans *spans = state;
    spans->gaps[OPEN] += sweep->head.lost_spans;
    spans->error = MAX_OF(spans->error, sweep->head.span_error);
    for (const struct summed_span *summed = sweep->spans; summed < sweep->spans + sweep->span_count;
         summed++) {
        const uint32_t whole_name = (uint32_t)summed->whole_name;
        struct unit *unit = summed->unit ? find_unit(spans, env, (uint32_t)summed->unit) : NULL;
        struct counter *counter =
            unit && summed->name
                ? find_counter(spans, env, unit, (uint32_t)summed->name, whole_name ? &whole_name : NULL)
                : NULL;
        if (counter) {
            counter->amounts[OPEN] += summed->amount;
            counter->wholes[OPEN] += summed->whole;
        }
        if (summed->name || (summed->unit && !unit))
            continue;
        struct unit_sums *sums = unit ? &unit->sums[OPEN] : &spans->any[OPEN];
        sums->operations += summed->begun;
        sums->measured += summed->ended;
        time_sum_add(&sums->busy, time_sum_of((double)summed->busy, env->epoch));
        time_sum_add(&sums->measured_time, time_sum_of((double)summed->time, env->epoch));
        time_sum_keep_longest(&sums->longest, time_sum_of((double)summed->longest, env->epoch));
    }
}

/* Returns whether the write is one of a record's. */
static bool take_write(struct spans *spans, const struct instrument_context *env, const struct step *step)
{
    static const size_t lengths[] = {2, 2, 3, MOST_WORDS};
    const uint32_t head = step->value >> 8;
    const bool is_head = stimulus_size(step) == 2 && head >= HEAD_BEGIN && head <= HEAD_RATIO;
    const bool is_expected = spans->head_value ? stimulus_size(step) == 4 : is_head;
    if (!is_expected) /* some were lost with no mark, and with them perhaps an end and a beginning */
        abandon_all(spans, env, step->time, true);
    spans->gaps[OPEN] += !is_expected && spans->watch.running;
    if (is_head || !is_expected) {
        spans->head_value = is_head ? (uint16_t)step->value : 0;
        spans->word_count = 0;
        spans->head =
            (struct stamped_count){step->time, 0, 32, env->has_timestamps, !(step->detail & STIMULUS_LATE)};
        return is_head || spans->unit_count;
    }
    spans->words[spans->word_count++] = step->value;
    if (spans->word_count == lengths[(spans->head_value >> 8) - HEAD_BEGIN]) {
        take_record(spans, env, step->time);
        spans->head_value = 0;
    }
    return true;
}

static void start_over(struct spans *spans)
{
    spans->gaps[OPEN] = 0;
    spans->any[OPEN] = (struct unit_sums){0};
    for (struct unit *unit = spans->units; unit < spans->units + spans->unit_count; unit++) {
        unit->sums[OPEN] = (struct unit_sums){0};
        for (size_t id = 0; id < ID_COUNT; id++)
            unit->operations[id].spoiled = true;
    }
    for (size_t i = 0; i < spans->counter_count; i++)
        spans->counters[i].amounts[OPEN] = spans->counters[i].wholes[OPEN] = 0;
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct spans *spans = state;
    if (step->kind == STEP_STIMULUS)
        return step->context == settings_get(env->settings, SETTING_SPAN_PORT, DEFAULT_SPAN_PORT) &&
               take_write(spans, env, step);
    if (step->kind == STEP_START || (step->kind == STEP_LOSS && step->value == LOSS_END))
        settle_until(spans, env, step->time);
    if (step->kind == STEP_START)
        start_over(spans);
    if (step->kind == STEP_LOSS) {
        abandon_all(spans, env, step->time, step->value != LOSS_END);
        spans->head_value = 0;
    }
    return false;
}

static void close_sums(struct unit_sums sums[PART_COUNT])
{
    sums[TOTAL].operations += sums[OPEN].operations;
    sums[TOTAL].measured += sums[OPEN].measured;
    sums[TOTAL].unmeasured += sums[OPEN].unmeasured;
    time_sum_add(&sums[TOTAL].busy, sums[OPEN].busy);
    time_sum_add(&sums[TOTAL].measured_time, sums[OPEN].measured_time);
    time_sum_keep_longest(&sums[TOTAL].longest, sums[OPEN].longest);
    sums[CLOSED] = sums[OPEN];
    sums[OPEN] = (struct unit_sums){0};
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    struct spans *spans = state;
    settle_until(spans, env, now);
    close_sums(spans->any);
    close_count(spans->gaps);
    for (size_t i = 0; i < spans->unit_count; i++)
        close_sums(spans->units[i].sums);
    for (size_t i = 0; i < spans->counter_count; i++) {
        close_count(spans->counters[i].amounts);
        close_count(spans->counters[i].wholes);
    }
}

/* The counter stands still while the clock does, and an operation whose beginning was lost adds nothing. */
static enum certainty certainty_of(const struct unit_sums *sums, const struct figures *figures,
                                   uint64_t losses)
{
    if (!figures->timed)
        return FIGURE_ESTIMATE;
    return sums->unmeasured || losses || figures_clock_stops(figures) ? FIGURE_AT_LEAST : FIGURE_EXACT;
}

/* For a sum of so many operations, each with that error. */
static struct duration allowing_each(struct duration duration, uint64_t error, uint64_t operations)
{
    const double all = (double)error * (double)operations;
    if (duration.certainty == FIGURE_AT_LEAST && all > 0) {
        const double kept = duration.cycles > all ? 1 - all / duration.cycles : 0;
        duration.cycles *= kept;
        duration.seconds *= duration.seconds > 0 ? kept : 1;
    } else if (duration.certainty && all > 0) {
        duration.certainty = error > MONITOR_EXACT_CYCLES ? FIGURE_ESTIMATE : duration.certainty;
        duration.error += all;
    }
    return duration;
}

static struct span_figures figures_of(const struct unit *unit, enum part part, const struct figures *figures,
                                      uint64_t losses, uint64_t error)
{
    const struct unit_sums *sums = &unit->sums[part];
    const enum certainty certainty = certainty_of(sums, figures, losses);
    struct span_figures row = {
        .operations = {(double)sums->operations, losses ? FIGURE_AT_LEAST : FIGURE_EXACT, 0},
        .measured = sums->measured,
        .busy = time_sum_duration(sums->busy, figures, certainty),
        .mean = time_sum_duration(sums->measured_time, figures,
                                  !sums->measured             ? FIGURE_UNKNOWN
                                  : certainty == FIGURE_EXACT ? FIGURE_EXACT
                                                              : FIGURE_ESTIMATE),
        .longest = time_sum_duration(sums->longest, figures, sums->measured ? certainty : FIGURE_UNKNOWN)};
    memcpy(row.name, unit->name, sizeof row.name);
    row.busy.error = row.busy.certainty == FIGURE_ESTIMATE;
    row.longest.error = row.longest.certainty == FIGURE_ESTIMATE;
    row.busy = allowing_each(row.busy, error, sums->measured);
    row.longest = allowing_each(row.longest, error, 1);
    row.share = figures_time_share(figures, row.busy);
    row.mean.cycles /= (double)MAX_OF(sums->measured, 1);
    row.mean.seconds /= (double)MAX_OF(sums->measured, 1);
    /* Those that were missed may each be as long as the longest, and sleep may have made all longer. */
    const double missed = (double)(sums->unmeasured + losses);
    if (row.mean.certainty == FIGURE_ESTIMATE)
        row.mean.error = 1 + row.longest.cycles * missed / (missed + (double)sums->measured);
    if (row.mean.certainty && figures_clock_stops(figures))
        row.mean = (struct duration){.seconds = -1};
    row.busy = duration_allowing(row.busy, figures->clock_error);
    row.mean = duration_allowing(allowing_each(row.mean, error, 1), figures->clock_error);
    row.longest = duration_allowing(row.longest, figures->clock_error);
    return row;
}

/* Of so many records and those that the losses may have cost, one each. */
static double missed_share(uint64_t losses, uint64_t seen)
{
    return (double)losses / (double)MAX_OF(losses + seen, 1);
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct spans *spans = state;
    /* What the monitor sums is not lost with the trace. */
    const uint64_t losses =
        spans->gaps[part] +
        (figures->monitored == MONITORED_WHOLLY ? 0 : MAX_OF(figures->losses.events, figures->monitored));
    struct measurements *measurements = &figures->measurements;
    struct span_figures *rows = must_calloc(spans->unit_count + 1, sizeof *rows);
    struct span_counter *counters = must_calloc(spans->counter_count + 1, sizeof *counters);
    for (size_t i = 0; i < spans->unit_count; i++)
        rows[i] = figures_of(&spans->units[i], part, figures, losses, spans->error);
    for (size_t i = 0; i < spans->counter_count; i++) {
        struct span_counter *row = &counters[i];
        *row = spans->counters[i].names;
        row->amount = spans->counters[i].amounts[part];
        row->whole = spans->counters[i].wholes[part];
        row->certainty = losses ? FIGURE_AT_LEAST : FIGURE_EXACT;
        if (row->whole)
            row->ratio = (struct figure){(double)row->amount / (double)row->whole,
                                         losses ? FIGURE_ESTIMATE : FIGURE_EXACT, 0};
        row->ratio.error =
            row->ratio.value * missed_share(losses, spans->units[row->unit].sums[part].operations);
    }
    measurements->spans = rows;
    measurements->span_count = spans->unit_count;
    measurements->span_counters = counters;
    measurements->span_counter_count = spans->counter_count;
    if (!spans->unit_count || !figures->cycles)
        return;
    const struct duration busy = time_sum_duration(spans->any[part].busy, figures, FIGURE_EXACT);
    measurements->all_idle = (struct duration){
        MAX_OF((double)figures->cycles - busy.cycles, 0),
        busy.seconds >= 0 && figures->length.seconds >= 0 ? MAX_OF(figures->length.seconds - busy.seconds, 0)
                                                          : -1,
        certainty_of(&spans->any[part], figures, losses) == FIGURE_EXACT ? FIGURE_EXACT : FIGURE_ESTIMATE, 0};
    if (measurements->all_idle.certainty == FIGURE_ESTIMATE) {
        const struct unit_sums *any = &spans->any[part];
        const double missed = (double)(any->unmeasured + losses);
        const double mean = busy.cycles / (double)MAX_OF(any->measured, 1);
        /* With none measured, those that were missed may have any length. */
        measurements->all_idle.error = figures_clock_stops(figures) || (!any->measured && any->unmeasured)
                                           ? measurements->all_idle.cycles
                                           : 1 + MIN_OF(2 * missed * mean, measurements->all_idle.cycles);
    }
    measurements->all_idle = allowing_each(measurements->all_idle, spans->error, spans->any[part].measured);
    measurements->all_idle_share = figures_time_share(figures, measurements->all_idle);
    measurements->all_idle = duration_allowing(measurements->all_idle, figures->clock_error);
}

const struct instrument_type span_instrument = {
    sizeof(struct spans), NULL, take, close_window, share, take_sweep, .take_sample = NULL};
