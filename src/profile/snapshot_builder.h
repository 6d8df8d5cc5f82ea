/* Makes snapshots of a profile, and remembers the loads of past windows for them. */
#ifndef ITMTOP_SRC_PROFILE_SNAPSHOT_BUILDER_H
#define ITMTOP_SRC_PROFILE_SNAPSHOT_BUILDER_H

#include "src/profile/profile.h"
#include "src/snapshot/diagnostics.h"

struct snapshot_builder;

struct snapshot_builder *snapshot_builder_new(void);
void snapshot_builder_free(struct snapshot_builder *builder);

/* It is called with each span's figures, before their loads enter the histories. */
typedef void task_reviser(void *context, struct figures *figures, struct task_figures *rows);
void snapshot_builder_revise_tasks(struct snapshot_builder *builder, task_reviser *revise, void *context);

void snapshot_builder_note_mark(struct snapshot_builder *builder, struct history_mark mark);
void snapshot_builder_forget_marks(struct snapshot_builder *builder);
void snapshot_builder_note_vector(struct snapshot_builder *builder, uint32_t exception,
                                  struct handlers handlers, int16_t priority);
/* 0 if it is unknown. */
struct live_vector snapshot_builder_vector(const struct snapshot_builder *builder, uint16_t exception);
/* Another build runs. The exception keeps the name that it had until it runs again. */
void snapshot_builder_retire_vector(struct snapshot_builder *builder, const struct profile *profile,
                                    uint16_t exception, const char *name);

/* `header` is a snapshot without figures or history; its timeline and console are taken over. `notices`
 * are added to the diagnostics that follow from the figures. The caller may add measurements before it
 * shares the snapshot. */
struct snapshot *snapshot_builder_make(struct snapshot_builder *builder, const struct snapshot *header,
                                       struct profile *profile, const struct diagnostic_list *notices);

#endif
