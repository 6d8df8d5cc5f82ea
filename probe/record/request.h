/* The few things that the decoder thread tells the reader thread. A full queue drops them. */
#ifndef ITMTOP_PROBE_RECORD_REQUEST_H
#define ITMTOP_PROBE_RECORD_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

/* Counts over one stretch of the trace, by which the reader judges the link. */
struct trace_health {
    uint64_t first_byte; /* how many trace bytes came before it */
    uint64_t bytes, sample_bytes, cycles;
    uint64_t timestamps, late_timestamps, overflows, damage;
    uint64_t exceptions, data_reads, data_writes; /* packets */
    uint64_t switches;
    bool noise; /* it could not be decoded at all */
};

enum request_kind {
    REQUEST_HEALTH,
    REQUEST_VECTOR,    /* subject: an exception that has run */
    REQUEST_TASK_NAME, /* subject: a task's id */
    REQUEST_CONSOLE,   /* subject: whether the user wants stimulus port 0 on */
};

struct request {
    enum request_kind kind;
    uint8_t core; /* as in struct message */
    uint32_t subject;
    uint16_t image; /* the build in which the subject was seen */
    struct trace_health health;
};

#endif
