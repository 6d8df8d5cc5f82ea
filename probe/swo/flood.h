/*
 * Finds a comparator that floods the link, and gives it up. A flood is mostly overflow packets, which do not
 * say what was lost, so a suspect is turned off for a moment to see whether it ends.
 */
#ifndef ITMTOP_PROBE_SWO_FLOOD_H
#define ITMTOP_PROBE_SWO_FLOOD_H

#include "probe/swo/task_tracer.h"
#include "probe/swo/variable_tracer.h"

/* All zeros is a new one. */
struct flood {
    enum flood_suspect {
        SUSPECT_NONE,
        SUSPECT_TASKS,
        SUSPECT_VARIABLES
    } suspect;          /* that is off */
    unsigned reports;   /* in a row with a flood; or, with a suspect, since it was turned off */
    uint64_t overflows; /* in the last report before that */
    bool tried_tasks, tried_variables; /* in this flood */
};

enum flood_status {
    FLOOD_NONE,    /* or none that a comparator makes */
    FLOOD_PENDING, /* so that nothing else should yield to it yet */
    FLOOD_ACTED,   /* a comparator was turned off or on */
};

enum flood_status flood_review(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed);

#endif
