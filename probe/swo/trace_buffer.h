/*
 * A chip's embedded trace FIFO (ETF), read over the debug port as a capture in the probe's place. It runs as
 * a software FIFO, the only mode in which it can be read while it captures. When that is full it stalls the
 * ITM, which then drops the DWT's packets and makes the firmware's prints wait.
 */
#ifndef ITMTOP_PROBE_SWO_TRACE_BUFFER_H
#define ITMTOP_PROBE_SWO_TRACE_BUFFER_H

#include "probe/debug/trace_memory.h"
#include "probe/instructions/instruction_tracer.h"

/* Measures how old the oldest unread trace may be. Times are the host's, in ns. */
struct lag_meter {
    uint64_t read_up_to; /* all that was in the buffer then has been read */
    uint64_t looked_at;  /* when `unread` more words were in it */
    uint32_t unread;
    uint64_t last_read;
    uint64_t longest_ns;
};

/* Zero all but the first two. */
struct trace_buffer {
    struct target *target;
    struct instruction_tracer *instructions; /* which gives the buffer up when it is needed; may be NULL */

    /* Set by trace_buffer_find(). */
    uint32_t base, funnel; /* addresses on the system port */
    uint32_t size;         /* in bytes */
    uint32_t read_rate;    /* bytes of trace a second, as measured */

    bool is_set_up;
    bool has_failed; /* a read has faulted, or found someone else at work; the caller clears it */
    uint8_t id;      /* of the source whose bytes come next */
    uint64_t flush_due;
    struct lag_meter lag;

    /* The adapter's own, while the buffer has taken their place. */
    const struct capture_ops *own_capture;
    struct swo_abilities own_swo;
    struct swo_quirks own_quirks;
};

/* Starts the debug clocks, finds the buffer and times reading it. Returns why it cannot be used, or NULL. */
const char *trace_buffer_find(struct trace_buffer *buffer);
/* After that: the bytes a second that exception trace alone makes, or HUGE_VAL. It leaves the ITM off. */
double trace_buffer_measure_demand(struct trace_buffer *buffer);

/* Makes it the adapter's capture, which must be off and the driver's own. */
void trace_buffer_fit(struct trace_buffer *buffer);
/* Undoes its set-up, and gives the adapter its own capture back. It does nothing that is not needed. */
void trace_buffer_remove(struct trace_buffer *buffer);

/* While it captures: whether someone else has set it or its funnel up anew. */
bool trace_buffer_is_taken(struct trace_buffer *buffer);

#endif
