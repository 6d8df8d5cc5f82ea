/*
 * The steps of a whole capture, kept in a temporary file until it ends. By then every task has its name, and
 * an export may take its time without holding up a live source.
 */
#ifndef ITMTOP_SRC_EXPORT_STEP_SPOOL_H
#define ITMTOP_SRC_EXPORT_STEP_SPOOL_H

#include "probe/base/error.h"
#include "src/snapshot/timeline.h"

#include <stdio.h>

struct step_spool;

/* Takes over an empty file that can be written and read. */
struct step_spool *step_spool_new(FILE *scratch);
void step_spool_free(struct step_spool *spool);

/* A step sink. What comes before STEP_START only tells what is running there. */
void step_spool_take(void *context, const struct step *steps, size_t count);
/* For a saved snapshot, which has no trace: takes the steps that its timeline and console have kept. */
void step_spool_take_saved(struct step_spool *spool, const struct snapshot *snapshot);
/* From any thread. False once the file could not be written or read. */
bool step_spool_is_sound(const struct step_spool *spool, struct error *error);

/* Called now and then with the share of the file that has been read. False ends the reading there. */
struct step_spool_watcher {
    bool (*go_on)(void *context, double share);
    void *context;
};

void step_spool_rewind(struct step_spool *spool, struct step_spool_watcher watcher);

/* A step as it is read back, with the state at its time. `activity` is what ran until the step. */
struct moment {
    struct step step;
    uint64_t figures[STEP_FIGURE_COUNT]; /* 0 unless the step has them */
    struct epoch epoch;
    uint16_t build;
    struct activity activity;
};

/*
 * NULL at the end, and else valid until the next call. The first step is STEP_START, and the last a STEP_LOSS
 * of LOSS_END. No STEP_CLOCK, STEP_BUILD, STEP_FIGURE or STEP_LINE comes.
 */
const struct moment *step_spool_next(struct step_spool *spool);
/* From the first step to the last. */
struct cycle_range step_spool_range(const struct step_spool *spool);

#endif
