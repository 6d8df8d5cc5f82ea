/*
 * A second core beside the one that is picked, with its own ELF files and pipeline. Its records are those of
 * core 1; where there is no debug port, it is the second ITM stream in the first core's trace.
 */
#ifndef ITMTOP_SRC_SESSION_SECOND_CORE_H
#define ITMTOP_SRC_SESSION_SECOND_CORE_H

#include "src/session/session.h"

struct second_core;

/* It stays idle unless the options name its ELF files, or a record is of core 1. */
struct second_core *second_core_open(const struct session_options *options, struct error *error);
/* NULL is allowed, here and below. */
void second_core_close(struct second_core *second);

/* What the reader needs to reach it; NULL if it was not asked for. */
const struct reader_options *second_core_reading(const struct second_core *second);
/* From any thread, once a snapshot has this core. */
struct image_store *second_core_store(const struct second_core *second);

/* Before the first record, and again when they start over. `recorder` is the first core's, or NULL. */
void second_core_start(struct second_core *second, const struct pipeline_options *first,
                       const struct recorder *recorder, struct reader *const *reader);
/* Gets every message before the first core does. Returns whether it is this core's alone. */
bool second_core_take(struct second_core *second, const struct record *record, const struct message *message,
                      bool is_recording);
void second_core_set_interval(struct second_core *second, double seconds);
/* The first core has come to its end. Says in `notices` why this one has no figures, if it has none. */
void second_core_end(struct second_core *second, struct diagnostic_list *notices);
/* Its latest snapshot, for the caller to release; or NULL. */
const struct snapshot *second_core_share(const struct second_core *second);

#endif
