/*
 * Times the calls of the one function that an ETM is gated to, by its counts of cycles. Those begin at a
 * call's first branch, so every time is a lower bound.
 */
#ifndef ITMTOP_SRC_INSTRUMENTS_TRACED_CALLS_H
#define ITMTOP_SRC_INSTRUMENTS_TRACED_CALLS_H

#include "src/etm/packets.h"
#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

struct traced_calls;

/* `sites` are as in struct instruction_piece. */
struct traced_calls *traced_calls_new(const uint32_t sites[MATCH_SITE_LIMIT], uint16_t build);
/* NULL is allowed. */
void traced_calls_free(struct traced_calls *calls);
bool traced_calls_are_of(const struct traced_calls *calls, const uint32_t sites[MATCH_SITE_LIMIT],
                         uint16_t build);

void traced_calls_take_step(struct traced_calls *calls, struct traced_step step);
void traced_calls_take_cycles(struct traced_calls *calls, const struct etm_packet *count);
void traced_calls_close_window(struct traced_calls *calls);
/* Adds the function's row to both spans, and the path of its slowest call. */
void traced_calls_share(const struct traced_calls *calls, struct image_store *store, bool is_on,
                        struct snapshot *snapshot);

#endif
