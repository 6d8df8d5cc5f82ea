/* What the records so far have said that still holds. Each chunk starts with it, so decoding can start there.
 */
#ifndef ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H
#define ITMTOP_PROBE_RECORDING_CHUNK_PREAMBLE_H

#include "probe/recording/format.h"

struct recap;

struct recap *recap_new(void);
void recap_free(struct recap *recap);

void recap_take(struct recap *recap, const struct record *record);
/* Adds records that say it all, in less than three quarters of CHUNK_PLAIN_LIMIT. */
void recap_write(const struct recap *recap, struct record_list *list);

#endif
