/* A line for each PC sample, in order. For the decoder thread. */
#ifndef ITMTOP_SRC_LISTING_SAMPLE_HISTORY_H
#define ITMTOP_SRC_LISTING_SAMPLE_HISTORY_H

#include "src/pipeline/sink.h"
#include "src/query/selection.h"

#include <stdio.h>

#define HISTORY_LAST_LIMIT 1000000

struct history_options {
    bool interrupts, threads; /* keep only those kinds, if either is set */
    bool numeric, json;
    size_t last; /* only so many, before the first fault or the end; 0 for all */
};

struct sample_history;

/* The arguments must outlive the history. The namer need not be filled in before the first step. */
struct sample_history *sample_history_new(FILE *to, const struct history_options *options,
                                          const struct selection *selection, const struct step_namer *namer);
void sample_history_free(struct sample_history *history);
/* False once --last has reached a fault, and needs no more steps. */
bool sample_history_take(struct sample_history *history, const struct step *steps, size_t count);
/* Prints what --last has held back. The namer must still be valid, and the decoder thread idle. */
void sample_history_end(struct sample_history *history);

#endif
