/*
 * The state that the records so far leave standing. Each chunk starts with it, so that decoding can resume
 * there after damage. man/itmtop-recording.5 calls it the recap.
 */
#ifndef ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H
#define ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H

#include "probe/recording/format.h"

struct chunk_preamble;

struct chunk_preamble *chunk_preamble_new(void);
void chunk_preamble_free(struct chunk_preamble *preamble);

/* `message` is the record, decoded. */
void chunk_preamble_take(struct chunk_preamble *preamble, const struct record *record,
                         const struct message *message);
/* Adds records that say it all, in less than three quarters of CHUNK_PLAIN_LIMIT. */
void chunk_preamble_write(const struct chunk_preamble *preamble, struct record_list *list);

#endif
