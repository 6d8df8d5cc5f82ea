/* Keeps a comparator on each variable of --watch, and tells the decoder which has which. */
#ifndef ITMTOP_PROBE_SWO_VARIABLE_TRACER_H
#define ITMTOP_PROBE_SWO_VARIABLE_TRACER_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* All zeros traces nothing yet. */
struct variable_tracer {
    const struct watched *told[TRACING_COMPARATORS]; /* by comparator */
    uint8_t reserved;                                /* a bit for the one that --tasks names */
    uint8_t complained;                              /* a bit for each wish with a warning */
    bool floods;                                     /* their reads did, so none is traced any more */
    uint64_t search_due;
};

/* At each set-up, after the task pointer has had its pick. */
void variable_tracer_start(struct variable_tracer *tracer, struct target *target, struct feed *feed);
/* Notices a debugger taking or clearing a comparator, and finds another. */
void variable_tracer_keep(struct variable_tracer *tracer, struct target *target, struct feed *feed);
/* Frees the comparators, since the next build may have the variables elsewhere. */
void variable_tracer_stop(struct variable_tracer *tracer, struct target *target, struct feed *feed);

#endif
