/* Runs a target on the reader thread: attaches, sets up, captures, and does all the polling in between. */
#ifndef ITMTOP_PROBE_SOURCES_SUPERVISOR_H
#define ITMTOP_PROBE_SOURCES_SUPERVISOR_H

#include "probe/drivers/adapters.h"
#include "probe/record/feed.h"
#include "probe/sources/reader.h"

struct supervisor;

/* Takes the adapter over. `options` outlives the supervisor. */
struct supervisor *supervisor_new(struct adapter *adapter, const struct adapter_search *search,
                                  const struct reader_options *options);

/* As a source's step. False if capture has failed for good. */
bool supervisor_step(struct supervisor *supervisor, struct feed *feed, struct error *error);

/* Undoes the set-up, and closes the adapter. */
void supervisor_free(struct supervisor *supervisor);

#endif
