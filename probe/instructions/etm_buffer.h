/* An ETB or an ETF that takes an ETM's trace. Neither can hold the core up, unless the ETM is told to stall.
 */
#ifndef ITMTOP_PROBE_INSTRUCTIONS_ETM_BUFFER_H
#define ITMTOP_PROBE_INSTRUCTIONS_ETM_BUFFER_H

#include "probe/setup/target.h"

/* All zeros is none. */
struct etm_buffer {
    uint32_t base, funnel, funnel_ports;
    uint32_t words;
    unsigned port_flag; /* CHANGE_ON_SYSTEM_PORT, or 0 */
    bool is_tmc;        /* else it is an ETB, which can only be circular */
    bool is_routed;     /* it is known that the ETM reaches it, and nothing else does */
    uint8_t id;         /* of the source whose bytes come next */
};

/* It starts the chip's debug clocks, and otherwise only reads. */
struct etm_buffer etm_buffer_find(struct target *target);
bool etm_buffer_is_in_use(const struct etm_buffer *buffer, struct target *target);

/* Empties it and lets it capture, as a circular buffer or as a FIFO. etm_unit_release() undoes that. */
void etm_buffer_start(struct etm_buffer *buffer, struct target *target, bool as_fifo);
/* Once the ETM has stopped: stops a circular buffer, and returns how many words it holds. */
uint32_t etm_buffer_freeze(struct etm_buffer *buffer, struct target *target);
/* How many words a FIFO holds. One that is empty is flushed, so that the next call finds its last bytes. */
uint32_t etm_buffer_level(const struct etm_buffer *buffer, struct target *target);

#define ETM_BUFFER_READ_LIMIT 64

/* Reads so many words, in whole frames. Returns the size of the ETM's bytes in them, or SIZE_MAX on a
 * failure. */
size_t etm_buffer_read(struct etm_buffer *buffer, struct target *target, uint32_t words, uint8_t *bytes);

#endif
