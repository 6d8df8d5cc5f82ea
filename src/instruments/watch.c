/* The values of watched variables: from comparators, from stimulus ports, and from polls. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"

#include <math.h>
#include <string.h>

/* Enough for the others to show where a value should lie. */
#define WRITES_FOR_A_RANGE 32

/* A value at even steps of time. When the points run out, every other one goes, and the steps double. */
struct plot {
    uint64_t start, step; /* in cycles, or in samples while the variable is polled */
    size_t count;
    double points[PLOT_LENGTH];
};

struct write_sums {
    uint64_t writes, misfits, cycles_traced, samples;
    struct variable_value least, most;
    struct variable_value next_least, next_most; /* the range without one write at each end */
    struct plot plot;
};

/* A variable keeps its row from one comparator or build to the next, unless its type changes. */
struct variable_row {
    char name[WATCH_NAME_SIZE];
    struct value_form form;
    bool is_polled;
    uint64_t polls; /* since it began to be */
    struct variable_value value, closing_value;
    struct write_sums open, closed, total;
};

struct watch {
    struct variable_row *traced[WATCH_SLOT_COUNT];
    uint64_t start, window_start, settled;
    size_t count;
    struct variable_row rows[VARIABLE_ROW_LIMIT];
};

static void plot_start(struct plot *plot, uint64_t time)
{
    *plot = (struct plot){.start = time, .step = 1};
}

/* The value held until `time`. One that is not finite leaves a gap. */
static void plot_extend(struct plot *plot, uint64_t time, double value)
{
    while (time > plot->start && (time - plot->start) / plot->step > plot->count) {
        if (plot->count < PLOT_LENGTH) {
            plot->points[plot->count++] = value;
            continue;
        }
        plot->count /= 2;
        plot->step *= 2;
        for (size_t i = 0; i < plot->count; i++)
            plot->points[i] = plot->points[2 * i + 1];
    }
}

/* Fills the row's plot. The scale takes in `least` and `most` too, if they are finite. */
static void plot_share(const struct plot *plot, double least, double most, struct variable_figures *row)
{
    least = isfinite(least) ? least : INFINITY;
    most = isfinite(most) ? most : -INFINITY;
    for (const double *point = plot->points; point < plot->points + plot->count; point++) {
        least = isfinite(*point) ? fmin(least, *point) : least;
        most = isfinite(*point) ? fmax(most, *point) : most;
    }
    row->plot_count = plot->count;
    row->plot_least = most >= least ? least : 0;
    row->plot_most = most >= least ? most : 0;
    for (size_t i = 0; i < plot->count; i++)
        row->plot[i] = !isfinite(plot->points[i]) ? -1
                       : most > least             ? (float)((plot->points[i] - least) / (most - least))
                                                  : 0.5F;
}

static double number_of(const struct variable_row *row, const struct variable_value *value)
{
    return value->certainty ? value_number(row->form, value->bits) : NAN;
}

static void extend_plots(struct variable_row *row, uint64_t time)
{
    const double held = number_of(row, &row->value);
    plot_extend(&row->open.plot, row->is_polled ? row->polls : time, held);
    plot_extend(&row->total.plot, row->is_polled ? row->polls : time, held);
}

/* Cycles and samples cannot share an axis, so the plots begin again. */
static void set_polled(struct variable_row *row, bool is_polled, uint64_t time)
{
    if (row->is_polled == is_polled)
        return;
    row->is_polled = is_polled;
    row->polls = 0;
    plot_start(&row->open.plot, is_polled ? 0 : time);
    plot_start(&row->total.plot, is_polled ? 0 : time);
}

static void settle(struct watch *watch, uint64_t time)
{
    for (size_t number = 0; number < WATCH_SLOT_COUNT; number++)
        if (watch->traced[number])
            watch->traced[number]->open.cycles_traced += time - MIN_OF(watch->settled, time);
    watch->settled = MAX_OF(watch->settled, time);
}

static struct variable_row *row_for(struct watch *watch, const struct instrument_context *env,
                                    const char name[WATCH_NAME_SIZE], struct value_form form)
{
    struct variable_row *row = watch->rows;
    for (; row < watch->rows + watch->count; row++)
        if (strcmp(row->name, name) == 0 && row->form.type == form.type && row->form.size == form.size &&
            row->form.is_enum == form.is_enum)
            return row;
    if (watch->count == VARIABLE_ROW_LIMIT) {
        diagnostics_set(env->notices, "many-variables", SEVERITY_WARNING,
                        "More than %d variables were watched, and the rest are left out.",
                        VARIABLE_ROW_LIMIT);
        return NULL;
    }
    watch->count++;
    memcpy(row->name, name, sizeof row->name);
    row->form = form;
    plot_start(&row->open.plot, watch->window_start);
    plot_start(&row->total.plot, watch->start);
    return row;
}

static bool is_traced(const struct watch *watch, const struct variable_row *row)
{
    for (size_t number = 0; number < WATCH_SLOT_COUNT; number++)
        if (watch->traced[number] == row)
            return true;
    return false;
}

static void follow_comparators(struct watch *watch, const struct instrument_context *env, uint64_t time)
{
    const struct settings *settings = env->settings;
    const uint64_t of_tasks = settings_get(settings, SETTING_TASK_SOURCE, TASKS_NONE) == TASKS_COMPARATOR
                                  ? settings_get(settings, SETTING_TASK_INDEX, 0)
                                  : WATCH_SLOT_COUNT;
    settle(watch, time);
    memset((void *)watch->traced, 0, sizeof watch->traced);
    for (size_t number = 0; number < WATCH_SLOT_COUNT; number++) {
        const struct watched *variable = &env->watched[number];
        const struct value_form form = {variable->type, variable->size, variable->enumerator_count > 0};
        struct variable_row *row = variable->size ? row_for(watch, env, variable->name, form) : NULL;
        /* The task pointer's packets never come here, and two comparators would count each write twice. */
        watch->traced[number] = number == of_tasks || is_traced(watch, row) ? NULL : row;
    }
    for (struct variable_row *row = watch->rows; row < watch->rows + watch->count; row++) {
        extend_plots(row, time);
        if (!is_traced(watch, row) && !row->is_polled)
            row->value = (struct variable_value){0};
    }
}

/* `sign` is 1 for the greatest values, and -1 for the least. NaN has no place in a range. */
static void rank(const struct variable_row *row, struct variable_value *first, struct variable_value *second,
                 const struct variable_value *value, double sign)
{
    const double number = sign * number_of(row, value);
    if (isnan(number))
        return;
    if (!first->certainty || number > sign * number_of(row, first)) {
        *second = *first;
        *first = *value;
    } else if (!second->certainty || number > sign * number_of(row, second)) {
        *second = *value;
    }
}

static void widen(const struct variable_row *row, struct write_sums *sums, const struct variable_value *low,
                  const struct variable_value *high)
{
    rank(row, &sums->least, &sums->next_least, low, -1);
    rank(row, &sums->most, &sums->next_most, high, 1);
}

/* No witness covers a value. One write that lies far outside all the others, and within them but for one
 * bit, may be damage, or the very glitch that the user is looking for. */
static bool may_be_flipped(const struct variable_row *row, const struct variable_value *value)
{
    const double low = number_of(row, &row->total.next_least), high = number_of(row, &row->total.next_most);
    const double number = number_of(row, value), width = high - low;
    if (row->total.writes < WRITES_FOR_A_RANGE || !(number > high + width || number < low - width))
        return false;
    for (unsigned bit = 0; bit < 8U * row->form.size; bit++) {
        const double mended = value_number(row->form, value->bits ^ UINT32_C(1) << bit);
        if (mended >= low && mended <= high)
            return true;
    }
    return false;
}

static struct variable_value value_of(const struct watched *variable, uint32_t bits)
{
    struct variable_value value = {.bits = bits, .certainty = FIGURE_EXACT};
    for (size_t i = 0; i < variable->enumerator_count && !value.name[0]; i++)
        if (variable->enumerators[i].bits == bits)
            memcpy(value.name, variable->enumerators[i].name, sizeof value.name);
    return value;
}

static void take_write(struct watch *watch, const struct instrument_context *env, const struct step *step)
{
    struct variable_row *row = watch->traced[step->context];
    set_polled(row, false, step->time);
    extend_plots(row, step->time);
    row->open.writes++;
    /* The packet does not say which of its bytes are the variable's, or the other way round. */
    if (step_data_size(step) != row->form.size) {
        row->open.misfits++;
        row->value = (struct variable_value){0};
        return;
    }
    row->value = value_of(&env->watched[step->context], step->value);
    widen(row, &row->open, &row->value, &row->value);
    emit_step(env, step_of_figure(step->time, FIGURE_VARIABLE, (uint64_t)(row - watch->rows) + 1));
}

/* From here on the write is that of a comparator with the slot's number, and no text. */
static void take_port_write(struct watch *watch, const struct instrument_context *env,
                            const struct step *step)
{
    const struct step write = {
        step->time, step->value, (uint16_t)(TRACING_COMPARATORS + step->context), STEP_DATA,
        (uint8_t)(DATA_WRITE | stimulus_size(step) << 4 | (step->detail & STIMULUS_LATE ? DATA_LATE : 0))};
    take_write(watch, env, &write);
    emit_step(env, write);
}

static void take_variable(void *state, const struct instrument_context *env,
                          const struct variable_samples *samples)
{
    struct variable_row *row = row_for(state, env, samples->name,
                                       (struct value_form){samples->type, samples->size, samples->is_enum});
    for (size_t i = 0; row && i < samples->count; i++) {
        set_polled(row, true, 0);
        row->value = (struct variable_value){.bits = samples->values[i].bits, .certainty = FIGURE_ESTIMATE};
        memcpy(row->value.name, samples->values[i].name, sizeof row->value.name);
        row->open.samples++;
        row->polls++;
        extend_plots(row, 0);
        widen(row, &row->open, &row->value, &row->value);
    }
}

static void open_window(struct watch *watch, uint64_t time)
{
    watch->window_start = time;
    for (struct variable_row *row = watch->rows; row < watch->rows + watch->count; row++) {
        row->open = (struct write_sums){0};
        plot_start(&row->open.plot, row->is_polled ? row->polls : time);
    }
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct watch *watch = state;
    if (step->kind == STEP_STIMULUS && step->context < WATCHED_PORT_LIMIT &&
        watch->traced[TRACING_COMPARATORS + step->context]) {
        take_port_write(watch, env, step);
        return true;
    }
    if (step->kind == STEP_DATA) {
        if ((step->detail & 0xf) == DATA_WRITE && step->context < TRACING_COMPARATORS &&
            watch->traced[step->context])
            take_write(watch, env, step);
    } else if (step->kind == STEP_CLOCK) {
        follow_comparators(watch, env, step->time);
    } else if (step->kind == STEP_LOSS && step->value != LOSS_END) {
        for (struct variable_row *row = watch->rows; row < watch->rows + watch->count; row++) {
            extend_plots(row, step->time);
            if (row->value.certainty)
                row->value.certainty = step->value == GAP_RESET ? FIGURE_UNKNOWN : FIGURE_ESTIMATE;
        }
    } else if (step->kind == STEP_START) {
        watch->start = watch->settled = step->time;
        open_window(watch, step->time);
        for (size_t i = 0; i < watch->count; i++)
            plot_start(&watch->rows[i].total.plot,
                       watch->rows[i].is_polled ? watch->rows[i].polls : step->time);
    }
    return false;
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    struct watch *watch = state;
    (void)env;
    settle(watch, now);
    for (struct variable_row *row = watch->rows; row < watch->rows + watch->count; row++) {
        extend_plots(row, now);
        row->total.writes += row->open.writes;
        row->total.samples += row->open.samples;
        row->total.misfits += row->open.misfits;
        row->total.cycles_traced += row->open.cycles_traced;
        widen(row, &row->total, &row->open.least, &row->open.most);
        widen(row, &row->total, &row->open.next_least, &row->open.next_most);
        row->closed = row->open;
        row->closing_value = row->value;
    }
    open_window(watch, now);
}

static struct figure rate_of(const struct write_sums *sums, enum certainty certainty,
                             const struct figures *figures)
{
    if (!sums->cycles_traced || !certainty || !figures->cycles || !figures->length.certainty ||
        figures->length.seconds <= 0 || figures->clock_may_stop)
        return (struct figure){0};
    const double traced = fmin((double)sums->cycles_traced / (double)figures->cycles, 1);
    const bool guessed = traced < 1 || figures->length.certainty != FIGURE_EXACT ||
                         figures->losses.events > figures->losses.overflows;
    const double seconds = figures->length.seconds * traced, rate = (double)sums->writes / seconds;
    if (!guessed)
        return (struct figure){rate, certainty, 0};
    /* The time that was not traced may have had another rate, and each loss may have cost a write or two. */
    const double unseen = 3 * sqrt((double)sums->writes) + 1 + 2 * (double)figures->losses.events;
    return (struct figure){rate, FIGURE_ESTIMATE,
                           unseen / seconds + rate * figures->length_error / figures->length.seconds};
}

static void fill(struct variable_figures *out, const struct variable_row *row, const struct write_sums *sums,
                 const struct figures *figures)
{
    const bool all_seen = !figures->losses.events && sums->cycles_traced >= figures->cycles && !sums->samples;
    const enum certainty certainty = !sums->writes && (!sums->cycles_traced || sums->samples) ? FIGURE_UNKNOWN
                                     : all_seen                                               ? FIGURE_EXACT
                                                : FIGURE_AT_LEAST;
    *out = (struct variable_figures){.form = row->form,
                                     .value = row->closing_value,
                                     .least = sums->least,
                                     .most = sums->most,
                                     .writes = {(double)sums->writes, certainty, 0},
                                     .rate = rate_of(sums, certainty, figures),
                                     .misfits = sums->misfits,
                                     .samples = sums->samples};
    memcpy(out->name, row->name, sizeof out->name);
    if (out->least.certainty && (!all_seen || sums->misfits))
        out->least.certainty = out->most.certainty = FIGURE_ESTIMATE;
    struct variable_value *const shown[] = {&out->value, &out->least, &out->most};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (may_be_flipped(row, shown[i]))
            shown[i]->certainty = FIGURE_ESTIMATE;
    plot_share(&sums->plot, number_of(row, &sums->least), number_of(row, &sums->most), out);
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct watch *watch = state;
    struct variable_figures *rows = must_calloc(watch->count + 1, sizeof *rows);
    for (size_t i = 0; i < watch->count; i++)
        fill(&rows[i], &watch->rows[i], part == TOTAL ? &watch->rows[i].total : &watch->rows[i].closed,
             figures);
    figures->measurements.variables = rows;
    figures->measurements.variable_count = watch->count;
}

const struct instrument_type watch_instrument = {.size = sizeof(struct watch),
                                                 .take = take,
                                                 .close_window = close_window,
                                                 .share = share,
                                                 .take_variable = take_variable};
