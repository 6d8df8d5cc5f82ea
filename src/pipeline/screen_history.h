/* What the screen keeps of the steps: the timeline, the console and the trigger. For the decoder thread. */
#ifndef ITMTOP_SRC_PIPELINE_SCREEN_HISTORY_H
#define ITMTOP_SRC_PIPELINE_SCREEN_HISTORY_H

#include "src/pipeline/trigger.h"

struct chronicle;

/* The profile says which runs are the worst. */
struct chronicle *chronicle_new(const struct trigger_options *triggers, const struct profile *profile);
/* NULL is allowed, here and below, and keeps nothing. */
void chronicle_free(struct chronicle *chronicle);

/* Steps before this only tell what is running. */
void chronicle_start(struct chronicle *chronicle, uint64_t time);
void chronicle_take(struct chronicle *chronicle, const struct step *steps, size_t count);
/* Call at first, and whenever the firmware, a vector or the clock changes. */
void chronicle_rebase(struct chronicle *chronicle, uint64_t time, uint16_t image, struct trigger_basis basis);
void chronicle_close_window(struct chronicle *chronicle, struct diagnostic_list *notices);

/* Gives a snapshot that is being made its timeline, console and firing. */
void chronicle_share(struct chronicle *chronicle, uint64_t now, struct snapshot *heading);

#endif
