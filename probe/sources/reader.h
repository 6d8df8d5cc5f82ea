/* The reader thread: it owns the source, and turns what happens there into records. */
#ifndef ITMTOP_PROBE_SOURCES_READER_H
#define ITMTOP_PROBE_SOURCES_READER_H

#include "probe/base/error.h"
#include "probe/record/feed.h"
#include "probe/record/firmware_info.h"
#include "probe/record/record.h"

struct reader;

/*
 * Opens the source and starts the thread. The first records are RECORD_SETTINGS, with the user's settings and
 * SETTING_TIMING, and the source's label. Unless the timing is TIMING_NONE, RECORD_HOST_TIME comes before
 * each read's bytes, and at least every 100 ms on a silent link.
 */
struct reader *reader_open(const struct reader_options *options, struct error *error);

/*
 * For the one consuming thread. Waits for the next record, which stays valid until the next call. After
 * RECORD_END it gives that again.
 */
struct record reader_next(struct reader *reader);

/* For the consuming thread too. False if the queue is full, as it stays with a source that takes none. */
bool reader_request(struct reader *reader, const struct request *request);

/* From any thread. What was read already is still delivered, and then RECORD_END. */
void reader_stop(struct reader *reader);

/* Stops and joins the thread, whether or not the records were consumed. */
void reader_close(struct reader *reader);

#endif
