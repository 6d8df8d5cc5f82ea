/* Makes snapshots of a profile, and remembers the loads of past windows for them. */
#ifndef ITMTOP_SRC_PROFILE_SNAPSHOT_BUILDER_H
#define ITMTOP_SRC_PROFILE_SNAPSHOT_BUILDER_H

#include "src/profile/profile.h"
#include "src/snapshot/diagnostics.h"

struct publisher;

struct publisher *publisher_new(void);
void publisher_free(struct publisher *publisher);

void publisher_note_mark(struct publisher *publisher, struct history_mark mark);
void publisher_note_vector(struct publisher *publisher, uint32_t exception, uint32_t handler,
                           int16_t priority);
/* 0 if it is unknown. */
uint32_t publisher_handler(const struct publisher *publisher, uint16_t exception);
/* Another image runs. The exception keeps the name that it had until it runs again. */
void publisher_retire_vector(struct publisher *publisher, const struct profile *profile, uint16_t exception,
                             const char *name);

/*
 * `heading` has all but the figures and the history, and its timeline and console are taken over. `notices`
 * join the diagnostics that the figures call for. The caller may add measurements before it shares the
 * snapshot.
 */
struct snapshot *publisher_snapshot(struct publisher *publisher, const struct snapshot *heading,
                                    struct profile *profile, const struct diagnostic_list *notices);

#endif
