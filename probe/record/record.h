/*
 * What the reader tells the decoder. Records are the decoder's only view of the world, and are the same bytes
 * on every host: the numbers of types, causes and states never change, and an unknown one is skipped.
 * man/itmtop-recording.5 lists them all, and recording/recap.c those that hold until further notice.
 */
#ifndef ITMTOP_PROBE_RECORD_RECORD_H
#define ITMTOP_PROBE_RECORD_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_MAX_SIZE 65536

enum record_type {
    RECORD_TRACE = 1,    /* bytes as they came off the link */
    RECORD_SETTINGS = 2, /* see settings.h; only those that changed */

    /* These are notes. */
    RECORD_HOST_TIME = 3, /* value: nanoseconds since capture began; the records after it arrived then */
    RECORD_GAP = 4,       /* what: enum gap_cause; value: bytes lost, or 0 if that is unknown */
    RECORD_LINK = 5,      /* what: enum link_state; text: why it is down, and the cure */
    RECORD_LABEL = 6,     /* what: enum label_kind; value: the task's id, for a task; text: the name */
    RECORD_NOTICE =
        7,          /* what: 1 to warn; text: a diagnostic code, a space, a message; the code alone ends it */
    RECORD_END = 8, /* the last record; text: empty, or the failure that ended capture */
    /* what: an exception; value: its handler, and from bit 32 its priority, signed, in 16 bits */
    RECORD_VECTOR = 9,
    RECORD_MARK = 11, /* what: enum mark_kind; value: the new clock, for MARK_CLOCK */

    RECORD_CURRENT_TASK = 13, /* value: the task pointer, as read since the last such record */

    RECORD_IMAGE = 10,    /* no note; see recording/image.h */
    RECORD_POLLED = 12,   /* no note; see polled.h */
    RECORD_SNAPSHOT = 14, /* no note; a piece of saved figures, which stand in for trace */
};

enum gap_cause {
    GAP_LINK = 0,  /* the connection broke, a frame was damaged, or a followed file was cut short */
    GAP_PROBE = 1, /* the probe's or the serial port's buffer overran */
    GAP_RING = 2,  /* the decoder fell behind */
    GAP_SEAM = 3,  /* a recording starts over: nothing is lost, but nothing joins */
    GAP_HALT = 4,
    GAP_RESET = 5,
    GAP_SET_UP = 6, /* trace had to be set up again */
    /* Only the trace shows these, so no record has them. */
    GAP_DAMAGE = 7,        /* bytes were lost or changed with no mark */
    GAP_STARVED = 8,       /* an overflow cost timestamps too */
    GAP_INFERRED_HALT = 9, /* the timestamps ran on, but not the core: most likely a halt */
    GAP_CAUSE_COUNT
};

/* What happened to the target or the link, for the history. */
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

enum link_state {
    LINK_UP = 0,
    LINK_DOWN = 1, /* the source keeps trying */
};

enum label_kind {
    LABEL_SOURCE = 0, /* "ST-Link V3", "/dev/ttyUSB0", "run.bin" */
    LABEL_CHIP = 1,
    LABEL_TASK = 2,
    LABEL_TASK_PRIORITY = 3, /* text: a decimal number, as the kernel has it */
    LABEL_VARIABLE = 4,      /* see watched.h for this and the next */
    LABEL_ENUMERATOR = 5,
};

struct record {
    uint32_t type;
    uint32_t size;
    const uint8_t *payload;
};

#define NOTE_TEXT_SIZE 1024
#define NOTE_MAX_SIZE (12 + NOTE_TEXT_SIZE - 1)

/* On the wire: `what` in 4 bytes and `value` in 8, little-endian, then the text with no terminator. */
struct note {
    uint32_t what;
    uint64_t value;
    char text[NOTE_TEXT_SIZE];
};

/* Returns the payload's size. `text` may be NULL; a long one is cut. */
size_t note_encode(uint8_t payload[NOTE_MAX_SIZE], uint32_t what, uint64_t value, const char *text);
/* False if the record is too short to be a note. */
bool note_decode(const struct record *record, struct note *note);

#endif
