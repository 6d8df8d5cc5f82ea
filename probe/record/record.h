/*
 * The bytes that the reader thread passes to the decoder thread, and that a recording holds. They are the
 * same on every host, and their numbers never change. message.h says what they mean; man/itmtop-recording.5
 * gives their layout.
 */
#ifndef ITMTOP_PROBE_RECORD_RECORD_H
#define ITMTOP_PROBE_RECORD_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_MAX_SIZE 65536

/* How many of each thing records can tell apart. The last three are for each core. */
#define CORE_LIMIT 4
#define CORE_STREAM_LIMIT 8
#define EXCEPTION_COUNT 512
#define TASK_LIMIT 1024

enum record_type {
    RECORD_TRACE = 1,
    RECORD_SETTINGS = 2,
    RECORD_HOST_TIME = 3,
    RECORD_GAP = 4,
    RECORD_LINK = 5,
    RECORD_LABEL = 6,
    RECORD_NOTICE = 7,
    RECORD_END = 8,
    RECORD_VECTOR = 9,
    RECORD_IMAGE = 10,
    RECORD_MARK = 11,
    RECORD_POLLED = 12,
    RECORD_CURRENT_TASK = 13,
    RECORD_SNAPSHOT = 14,
    RECORD_WRAPPED = 15, /* any record that is not of core 0's stream 0, with its core and stream */
    RECORD_SWEEP = 16,
    RECORD_FAULT = 17,
    RECORD_RESET_AHEAD = 18,
    RECORD_TASK_STATUS = 19,
    RECORD_HEAP_STATUS = 20,
    RECORD_KERNEL_ROUND = 21,
    RECORD_WAKES = 22,
    RECORD_STACK = 23,
    RECORD_INSTRUCTIONS = 24,
    RECORD_RTT = 25,
    RECORD_VARIABLE_SAMPLES = 26,
    RECORD_CHECKPOINT = 27,
};

struct record {
    uint32_t type;
    uint32_t size;
    const uint8_t *payload;
};

/* Why the trace before a point does not join the trace after it. */
enum gap_cause {
    GAP_LINK = 0,  /* the connection broke, a frame was damaged, or a followed file was cut short */
    GAP_PROBE = 1, /* the probe's or the serial port's buffer overran */
    GAP_RING = 2,  /* the decoder fell behind */
    GAP_SEAM = 3,  /* a recording starts over, so nothing is lost */
    GAP_HALT = 4,
    GAP_RESET = 5,
    GAP_SET_UP = 6, /* trace had to be set up again */
    /* The decoder infers these from the trace, so no record has them. */
    GAP_DAMAGE = 7,        /* bytes were lost or changed with no overflow packet */
    GAP_STARVED = 8,       /* an overflow cost timestamps too */
    GAP_INFERRED_HALT = 9, /* the timestamps ran on, but not the core: most likely a halt */
    GAP_CAUSE_COUNT
};

/* What happened to the target or the link, for the timeline. */
enum mark_kind {
    MARK_HALT = 0,
    MARK_RESUME = 1,
    MARK_RESET = 2,
    MARK_CLOCK = 3,
    MARK_REARM = 4,  /* the firmware or a debugger had overwritten the set-up */
    MARK_RELOAD = 5, /* a rebuilt ELF file took over */
    MARK_DISCONNECT = 6,
    MARK_RECONNECT = 7,
    MARK_KIND_COUNT
};

#endif
