/* Prints calls as they come, nested, in the manner of ftrace's function_graph. For the decoder thread. */
#ifndef ITMTOP_SRC_LISTING_GRAPH_H
#define ITMTOP_SRC_LISTING_GRAPH_H

#include "probe/base/units.h"
#include "src/pipeline/sink.h"
#include "src/query/selection.h"
#include "src/snapshot/step.h"

#include <stdio.h>

struct graph_options {
    const char *under;         /* only this function and what it calls; NULL for all */
    unsigned depth;            /* how many levels to show; 0 for all */
    struct time_span shortest; /* of the calls to show */
    bool tail;                 /* name the function at each closing brace */
    bool summary_only;         /* print no call, only the table at the end */
};

struct graph;

/* The arguments must outlive the graph. The namer need not be filled in before the first step. */
struct graph *graph_new(FILE *to, const struct graph_options *options, const struct selection *selection,
                        const struct step_namer *namer);
void graph_free(struct graph *graph);
void graph_take(struct graph *graph, const struct step *steps, size_t count);
/* Whether --min-duration was in seconds while the clock was unknown, and so left nothing out. */
bool graph_lacked_clock(const struct graph *graph);

#endif
