#include "src/check/state_rules.h"

#include "src/symbols/image_store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct rule_figure state_rule_figures[] = {
    {"deadlocks", SUBJECT_WHOLE, NULL, DIMENSION_COUNT, STATE_DEADLOCKS},
    {"inversions", SUBJECT_WHOLE, NULL, DIMENSION_COUNT, STATE_INVERSIONS},
    {"starved", SUBJECT_WHOLE, NULL, DIMENSION_COUNT, STATE_STARVED},
    {"stack", SUBJECT_WHOLE | SUBJECT_TASK, NULL, DIMENSION_SHARE, STATE_STACK_SHARE},
    {"stack_used", SUBJECT_WHOLE | SUBJECT_TASK, NULL, DIMENSION_BYTES, STATE_STACK_USED},
    {"stack_free", SUBJECT_WHOLE | SUBJECT_TASK, NULL, DIMENSION_BYTES, STATE_STACK_FREE},
    {"free", SUBJECT_WHOLE | SUBJECT_HEAP, NULL, DIMENSION_BYTES, STATE_LEAST_SEEN},
    {"least_free", SUBJECT_WHOLE | SUBJECT_HEAP, NULL, DIMENSION_BYTES, STATE_LEAST_FREE},
    {"peak", SUBJECT_WHOLE | SUBJECT_HEAP, NULL, DIMENSION_SHARE, STATE_PEAK_SHARE},
    {"leak", SUBJECT_WHOLE | SUBJECT_HEAP, NULL, DIMENSION_BYTE_RATE, STATE_LEAK},
    {"value", SUBJECT_VARIABLE, NULL, DIMENSION_NUMBER, STATE_MAX},
    {"value.min", SUBJECT_VARIABLE, NULL, DIMENSION_NUMBER, STATE_MIN},
    {"value.max", SUBJECT_VARIABLE, NULL, DIMENSION_NUMBER, STATE_MAX},
    {"value.last", SUBJECT_VARIABLE, NULL, DIMENSION_NUMBER, STATE_VALUE},
    {0},
};

static enum state_kind kind_with(enum state_figure figure)
{
    return figure >= STATE_VALUE        ? STATE_OF_VARIABLE
           : figure >= STATE_HEAP_SIZE  ? STATE_OF_HEAP
           : figure >= STATE_STACK_SIZE ? STATE_OF_TASK
                                        : STATE_OF_KERNEL;
}

/* The names of the whole: "tasks" and "heaps" are each of them, and "msp" is the main stack. */
static bool fits_whole(const struct rule *rule, const struct state_row *row)
{
    const char *name = row->kind == STATE_OF_MAIN_STACK ? "msp"
                       : row->kind == STATE_OF_TASK     ? "tasks"
                                                        : "heaps";
    const enum state_kind kind = kind_with(rule->figure.state);
    if (!(rule->kinds & SUBJECT_WHOLE) ||
        (row->kind == STATE_OF_MAIN_STACK ? STATE_OF_TASK : row->kind) != kind)
        return false;
    return kind == STATE_OF_KERNEL || strcmp(rule->name, name) == 0;
}

static bool fits(const struct rule *rule, const struct state_row *row, bool of_whole)
{
    return of_whole ? fits_whole(rule, row)
                    : row->kind == kind_with(rule->figure.state) && strcmp(rule->name, row->name) == 0;
}

static struct evidence unproved(struct figure measured, enum doubt doubt)
{
    return (struct evidence){measured, {-INFINITY, INFINITY}, doubt, doubt, 0};
}

/* A write that was lost may have had any value. With no loss, an estimate may be damage. */
static struct evidence of_variable(const struct figures *total, enum state_figure which, struct figure figure)
{
    struct evidence evidence = unproved(figure, DOUBT_WRITES_MISSED);
    if (!total->losses.events || total->losses.damage)
        return evidence;
    evidence.proved.low = which == STATE_MAX ? figure.value : -INFINITY;
    evidence.proved.high = which == STATE_MIN ? figure.value : INFINITY;
    return evidence;
}

static struct evidence of_row(const struct rule *rule, const struct figures *total,
                              const struct state_row *row)
{
    enum state_figure which = rule->figure.state;
    /* A bare value is each value, and a bare `free` each reading. */
    if (!rule->below && strcmp(rule->figure.name, "value") == 0)
        which = STATE_MIN;
    if (rule->below && which == STATE_LEAST_SEEN)
        which = STATE_FREE;
    const struct figure figure = row->values[which];
    if (which == STATE_LEAST_FREE && !figure.certainty) {
        const double seen = row->values[STATE_LEAST_SEEN].value;
        return (struct evidence){{seen, FIGURE_ESTIMATE, seen}, {0, seen}, DOUBT_NO_LEAST, DOUBT_NO_LEAST, 0};
    }
    if (!figure.certainty)
        return unproved(figure, row->kind == STATE_OF_VARIABLE ? DOUBT_NO_VALUE
                                : which == STATE_LEAK          ? DOUBT_NO_TREND
                                                               : DOUBT_NOT_READ);
    if (row->kind == STATE_OF_VARIABLE && figure.certainty != FIGURE_EXACT)
        return of_variable(total, which, figure);
    const enum doubt doubt = figure.certainty == FIGURE_ESTIMATE ? DOUBT_ESTIMATE
                             : which == STATE_DEADLOCKS          ? DOUBT_NO_OWNER
                                                                 : DOUBT_NO_LEAST;
    const double high = figure.certainty == FIGURE_AT_LEAST ? INFINITY : figure.value + figure.error;
    return (struct evidence){figure, {figure.value - figure.error, high}, doubt, doubt, 0};
}

/* The limit must hold for each. */
static struct evidence worse_of(const struct rule *rule, struct evidence a, struct evidence b)
{
    double (*const worse)(double, double) = rule->below ? fmax : fmin;
    const bool is_b = !a.measured.certainty ||
                      (b.measured.certainty && worse(a.measured.value, b.measured.value) != a.measured.value);
    struct evidence both = {
        .measured = is_b ? b.measured : a.measured,
        .proved = {worse(a.proved.low, b.proved.low), worse(a.proved.high, b.proved.high)}};
    both.below = both.proved.low == a.proved.low ? a.below : b.below;
    both.above = both.proved.high == a.proved.high ? a.above : b.above;
    return both;
}

/* What is missing of a recording may be worse. */
static void add_missing_end(struct evidence *evidence, const struct rule *rule)
{
    *(rule->below ? &evidence->proved.high : &evidence->proved.low) = rule->below ? INFINITY : -INFINITY;
    *(rule->below ? &evidence->above : &evidence->below) = DOUBT_RECORDING_CUT;
}

struct evidence state_evidence(const struct rule *rule, const struct check_input *checked,
                               struct rule_subject *subject)
{
    static const enum subject_kind kinds[] = {[STATE_OF_TASK] = SUBJECT_TASK,
                                              [STATE_OF_HEAP] = SUBJECT_HEAP,
                                              [STATE_OF_VARIABLE] = SUBJECT_VARIABLE};
    const struct figures *total = &checked->snapshot->total;
    const enum state_kind kind = kind_with(rule->figure.state);
    const struct state_rows list =
        state_rows_collect(checked->snapshot, image_store_names(checked->store, checked->snapshot->build));
    bool of_whole = false, has_kind = false;
    for (size_t i = 0; i < list.count; i++) {
        of_whole |= fits_whole(rule, &list.rows[i]);
        has_kind |= list.rows[i].kind == kind;
    }
    struct evidence all =
        unproved((struct figure){0}, kind == STATE_OF_VARIABLE                    ? DOUBT_NOT_WATCHED
                                     : has_kind && strcmp(rule->name, "msp") != 0 ? DOUBT_UNKNOWN_NAME
                                                                                  : DOUBT_NOT_READ);
    for (size_t i = 0; i < list.count; i++) {
        if (!fits(rule, &list.rows[i], of_whole))
            continue;
        const struct evidence one = of_row(rule, total, &list.rows[i]);
        all = subject->matches++ ? worse_of(rule, all, one) : one;
        subject->kind = of_whole ? SUBJECT_WHOLE : kinds[kind];
    }
    free(list.rows);
    if (subject->matches &&
        (figures_diagnostic(total, "recording-cut") || figures_diagnostic(total, "capture-failed")))
        add_missing_end(&all, rule);
    return figures_diagnostic(total, "elf-mismatch") ? unproved(all.measured, DOUBT_ELF_MISMATCH) : all;
}
