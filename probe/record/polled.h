/* RECORD_POLLED: what the core was seen doing over the debug port, at random moments. */
#ifndef ITMTOP_PROBE_RECORD_POLLED_H
#define ITMTOP_PROBE_RECORD_POLLED_H

#include "probe/record/record.h"

/* The registers are read one after another, so an address says nothing of the context.
 */
enum polled_kind {
    POLLED_ADDRESS = 0, /* value: the PC */
    POLLED_CONTEXT = 1, /* exception: the active one, or 0; value: the current task, or 0 if it is unknown */
    POLLED_IDLE = 2,    /* in place of a context: the kernel idles in PendSV */
};

struct polled_sample {
    uint32_t value;
    uint16_t exception;
    uint8_t kind;
    bool asleep; /* by DHCSR for a context; an address is so if it is that of a WFI or a WFE, or the next */
};

#define POLLED_LIMIT 1024
#define POLLED_MAX_SIZE (8 + 8 * POLLED_LIMIT)

struct polled {
    uint64_t span_ns; /* the host time that they were taken in */
    size_t count;
    struct polled_sample samples[POLLED_LIMIT];
};

size_t polled_encode(uint8_t payload[POLLED_MAX_SIZE], const struct polled *polled);
/* False if the record is too short. Samples past the limit are left out. */
bool polled_decode(const struct record *record, struct polled *polled);

#endif
