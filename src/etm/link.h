/* Finds an ETM's stream in the bytes of a link, framed or not, and its version, and parses it. */
#ifndef ITMTOP_SRC_ETM_LINK_H
#define ITMTOP_SRC_ETM_LINK_H

#include "src/etm/packets.h"

struct etm_link;

/* `stream` is the id to take from frames, or 0 for the lowest that is an ETM's. */
struct etm_link *etm_link_new(struct etm_sink sink, uint8_t stream);
void etm_link_free(struct etm_link *link);

void etm_link_feed(struct etm_link *link, const uint8_t *bytes, size_t size);
/* At the end, or with `is_gap` where bytes were lost: decodes what is held. What follows is found anew. */
void etm_link_flush(struct etm_link *link, bool is_gap);
/* For a slow link: decodes what is held, if that tells enough. */
void etm_link_hurry(struct etm_link *link);
/* Whether all the bytes of the last feed were the ETM's. */
bool etm_link_is_alone(const struct etm_link *link);

#endif
