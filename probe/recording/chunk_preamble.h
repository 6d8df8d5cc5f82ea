/* What the records so far have said that still holds. Each chunk starts with it, so decoding can start there.
 */
#ifndef ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H
#define ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H

#include "probe/recording/format.h"

struct chunk_preamble;

struct chunk_preamble *chunk_preamble_new(void);
void chunk_preamble_free(struct chunk_preamble *preamble);

void chunk_preamble_take(struct chunk_preamble *preamble, const struct record *record);
/* Adds records that say it all, in less than three quarters of CHUNK_PLAIN_LIMIT. */
void chunk_preamble_write(const struct chunk_preamble *preamble, struct record_list *list);

#endif
