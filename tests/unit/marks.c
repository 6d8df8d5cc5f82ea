#include "tests/unit/marks.h"

#include "probe/base/memory.h"
#include "tests/support/unit.h"

#include <stdio.h>

#define ROUNDING 1e-9

static const char *const mark_names[] = {[FIGURE_UNKNOWN] = "withheld",
                                         [FIGURE_EXACT] = "exact",
                                         [FIGURE_AT_LEAST] = "at least",
                                         [FIGURE_ESTIMATE] = "estimated"};

bool keeps_mark(struct figure figure, double truth)
{
    if (figure.certainty == FIGURE_AT_LEAST)
        return truth >= figure.value - ROUNDING;
    return figure.certainty == FIGURE_UNKNOWN || fabs(figure.value - truth) <= figure.error + ROUNDING;
}

struct figure in_cycles(struct duration duration)
{
    return (struct figure){duration.cycles, duration.certainty, duration.error};
}

struct figure length_in_seconds(const struct figures *figures)
{
    return (struct figure){figures->length.seconds,
                           figures->length.seconds < 0 ? FIGURE_UNKNOWN : figures->length.certainty,
                           figures->length_error};
}

static const char *describe(const char *name, unsigned number, struct figure figure, double truth)
{
    static char text[200];
    snprintf(text, sizeof text, "%s %u: %s %.9g, with an error of %g, for a true %.9g", name, number,
             mark_names[figure.certainty], figure.value, figure.error, truth);
    return text;
}

void check_figure(const char *name, int line, struct figure figure, double truth, double tolerance)
{
    if (!figure.certainty || !keeps_mark(figure, truth) || fabs(figure.value - truth) > tolerance + ROUNDING)
        fail_msg("%s, at %s", name, describe("line", (unsigned)line, figure, truth));
}

static const char *judge_interrupt(const struct interrupt_figures *row, const struct actor_truth *real,
                                   uint64_t cycles)
{
    const struct {
        const char *name;
        struct figure figure;
        double truth;
    } pairs[] = {
        {"count of", row->count, (double)real->runs},
        {"load of", row->load, (double)real->self / (double)cycles},
        {"least self time of", in_cycles(row->self.min), (double)real->self_min},
        {"mean self time of", in_cycles(row->self.mean), (double)real->self / (double)real->runs},
        {"most self time of", in_cycles(row->self.max), (double)real->self_max},
        {"least wall time of", in_cycles(row->wall.min), (double)real->wall_min},
        {"most wall time of", in_cycles(row->wall.max), (double)real->wall_max},
        {"least period of", in_cycles(row->period.min), (double)real->period_min},
        {"most period of", in_cycles(row->period.max), (double)real->period_max},
        {"jitter of", in_cycles(row->jitter), (double)(real->period_max - real->period_min)},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!keeps_mark(pairs[i].figure, pairs[i].truth))
            return describe(pairs[i].name, row->number, pairs[i].figure, pairs[i].truth);
    return NULL;
}

const char *find_false_figure(const struct figures *figures, const struct truth *truth)
{
    if (!keeps_mark(in_cycles(figures->length), (double)truth->cycles))
        return describe("length of trace", 1, in_cycles(figures->length), (double)truth->cycles);
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        const struct interrupt_figures *row = &figures->interrupts[i];
        unsigned actor = 0;
        while (actor < ACTOR_CONTROL && scenario_ids[actor] != row->number)
            actor++;
        const char *fault = actor == ACTOR_CONTROL
                                ? describe("count of", row->number, row->count, 0)
                                : judge_interrupt(row, &truth->actors[actor], truth->cycles);
        if (fault)
            return fault;
    }
    return NULL;
}

void assert_no_false_figure(const struct figures *figures, const struct truth *truth)
{
    const char *fault = find_false_figure(figures, truth);
    if (fault)
        fail_msg("%s", fault);
}
