/*
 * A record with its fields named. Messages are the decoder's only view of the world. message_encode() and
 * message_decode() alone know how one is laid out in a record.
 */
#ifndef ITMTOP_PROBE_RECORD_MESSAGE_H
#define ITMTOP_PROBE_RECORD_MESSAGE_H

#include "probe/record/checkpoint.h"
#include "probe/record/fault_reading.h"
#include "probe/record/handlers.h"
#include "probe/record/instruction_piece.h"
#include "probe/record/kernel_state.h"
#include "probe/record/matches.h"
#include "probe/record/record.h"
#include "probe/record/rtt_piece.h"
#include "probe/record/settings.h"
#include "probe/record/stack_sample.h"
#include "probe/record/sweep.h"
#include "probe/record/variables.h"
#include "probe/record/wakes.h"

#define MESSAGE_TEXT_SIZE 1024 /* with the terminator; encoding cuts a longer text */
#define WRAPPER_SIZE 8         /* what a core or stream other than 0 takes from RECORD_MAX_SIZE */
#define IMAGE_TAIL_LIMIT (RECORD_MAX_SIZE - 16)
#define SNAPSHOT_PIECE_LIMIT (RECORD_MAX_SIZE - 8)
#define POLLED_LIMIT 1024

/* Whether the monitor times an exception, and if not, why. Recordings hold these numbers. */
enum handler_kind {
    HANDLER_ORDINARY = 0, /* a function that returns through LR, and does not look for the exception frame */
    HANDLER_UNKNOWN = 1,  /* it is in no ELF file, or its instructions cannot all be followed */
    HANDLER_SEES_FRAME = 2,    /* it uses EXC_RETURN as a value, or the stack beyond its own frame */
    HANDLER_ENDLESS = 3,       /* it never returns, as a default handler */
    HANDLER_OF_THE_KERNEL = 4, /* SVC or PendSV, which switch stacks */
    HANDLER_HAS_NO_ROOM = 5,
    HANDLER_REPLACED = 6, /* since the monitor first woke */
    HANDLER_IN_RAM = 7,
    HANDLER_KIND_COUNT
};

/* Each is named after its member of struct message. */
enum message_type {
    MESSAGE_UNKNOWN, /* of a later release, or malformed; it is skipped */
    MESSAGE_TRACE,
    MESSAGE_SETTINGS,
    MESSAGE_HOST_TIME,
    MESSAGE_GAP,
    MESSAGE_LINK,
    MESSAGE_SOURCE_NAME,
    MESSAGE_CHIP_NAME,
    MESSAGE_TASK_NAME,
    MESSAGE_TASK_PRIORITY,
    MESSAGE_VARIABLE,
    MESSAGE_ENUMERATOR,
    MESSAGE_NOTICE,
    MESSAGE_END,
    MESSAGE_VECTOR,
    MESSAGE_IMAGE_PIECE,
    MESSAGE_BUILD,
    MESSAGE_HALT,
    MESSAGE_MARK,
    MESSAGE_POLLED,
    MESSAGE_CURRENT_TASK,
    MESSAGE_SNAPSHOT_PIECE,
    MESSAGE_SWEEP,
    MESSAGE_MATCH,
    MESSAGE_FAULT,
    MESSAGE_RESET_AHEAD, /* it has no member. A reset lies somewhere in the trace up to the next gap. */
    MESSAGE_TASK_STATUS,
    MESSAGE_HEAP_STATUS,
    MESSAGE_KERNEL_ROUND, /* it has no member; see kernel_state.h */
    MESSAGE_WAKES,
    MESSAGE_STACK,
    MESSAGE_INSTRUCTIONS,
    MESSAGE_RTT,
    MESSAGE_VARIABLE_SAMPLES,
    MESSAGE_CHECKPOINT,
    MESSAGE_SVD_NAME,
    MESSAGE_TYPE_COUNT
};

/* The registers are read one after another, so an address and a context are separate samples. */
enum polled_kind {
    POLLED_ADDRESS = 0, /* value: the PC */
    POLLED_CONTEXT = 1, /* exception: the active one, or 0; value: the current task, or 0 if it is unknown */
    POLLED_IDLE = 2,    /* in place of a context: the kernel idles in PendSV */
    POLLED_REPEATS = 3, /* value: how many more reads of the next context's poll found this exception, or 0 */
    POLLED_NEAR_ADDRESS = 4, /* as the address before it, and from the same transfer */
    POLLED_NEXT_TASK = 5,    /* value: the task just after the handler of the context before it, if another */
};

struct polled_sample {
    uint32_t value;
    uint16_t exception;
    uint8_t kind;
    bool asleep; /* for a context, DHCSR.S_SLEEP; for an address, that it is at or just after a WFI or WFE */
};

static inline bool polled_is_address(const struct polled_sample *sample)
{
    return sample->kind == POLLED_ADDRESS || sample->kind == POLLED_NEAR_ADDRESS;
}

/* What the core was seen doing over the debug port, at random moments. */
struct polled {
    uint64_t span_ns; /* the host time over which the samples were taken */
    size_t count;
    struct polled_sample samples[POLLED_LIMIT];
};

enum image_step {
    IMAGE_FILE = 0, /* a file begins; the tail is its path */
    IMAGE_DATA = 1, /* the tail is some of its bytes */
};

/* A piece of one of a build's ELF files. */
struct image_piece {
    uint16_t step; /* enum image_step, or one of a later release */
    uint16_t build;
    uint32_t file;                   /* counted from 0 */
    uint32_t file_size, load_offset; /* of IMAGE_FILE; the offset is added to the file's addresses */
    uint32_t position;               /* of IMAGE_DATA: where in the file the tail belongs */
    const uint8_t *tail;
    size_t tail_size; /* IMAGE_TAIL_LIMIT at most */
};

/* The trace from here on is this build's. */
struct running_build {
    uint16_t number;
    uint32_t file_count; /* of the ELF files that came in pieces before */
    uint32_t code_sum;   /* a hash of its code, or 0 if that is unknown */
};

/* Saved figures, which stand in for trace. */
struct snapshot_piece {
    uint32_t whole_size, position;
    const uint8_t *bytes;
    size_t size; /* SNAPSHOT_PIECE_LIMIT at most */
};

/* What a comparator on an instruction stands for from here on. */
struct match_message {
    uint8_t comparator;   /* below TRACING_COMPARATORS */
    uint8_t role, traits; /* enum match_role, and bits of enum match_trait */
    uint32_t subject;     /* the function's address; in a trial, the exception */
    const char *name;     /* of the function */
};

struct message {
    enum message_type type;
    uint8_t core;   /* below CORE_LIMIT; 0 is the one that capture began with, whatever the chip calls it */
    uint8_t stream; /* of trace or a gap, below CORE_STREAM_LIMIT; 0 is SWO */
    union {
        struct {
            const uint8_t *bytes; /* as they came off the link */
            size_t size;
        } trace;
        struct settings settings; /* only those that changed */
        uint64_t host_ns;         /* since capture began; the messages after it arrived then */
        struct {
            enum gap_cause cause;
            uint64_t lost_bytes; /* 0 if unknown */
        } gap;
        struct {
            bool is_down;    /* the source keeps trying */
            const char *why; /* with the cure */
        } link;
        const char *source_name; /* "ST-Link V3", "/dev/ttyUSB0", "run.bin" */
        const char *chip_name;
        struct {
            uint32_t task;
            const char *name;
        } task_name;
        struct {
            uint16_t exception;
            const char *name;
        } svd_name;
        struct {
            uint32_t task;
            int64_t priority; /* as the kernel has it */
        } task_priority;
        struct {
            uint8_t comparator; /* or any slot below WATCH_SLOT_COUNT */
            uint8_t size;       /* 1, 2 or 4 bytes; 0 if the comparator traces no variable */
            uint8_t enumerator_count;
            enum value_type type;
            const char *name;
        } variable;
        struct {
            uint8_t comparator, index; /* the index is below ENUMERATOR_LIMIT */
            uint32_t bits;
            const char *name;
        } enumerator; /* comes before its variable */
        struct {
            const char *code; /* one word */
            const char *text; /* NULL withdraws the diagnostic with that code */
            bool is_warning;
        } notice;
        struct {
            const char *failure; /* NULL if capture ended well */
        } end;
        struct {
            uint32_t exception;
            struct handlers handlers;
            int16_t priority;
        } vector;
        struct image_piece image_piece;
        struct running_build build;
        bool halted;
        enum mark_kind mark; /* neither MARK_HALT nor MARK_RESUME, which are MESSAGE_HALT */
        const struct polled *polled;
        uint32_t current_task; /* the task pointer, as read since the last such message */
        struct snapshot_piece snapshot_piece;
        const struct sweep *sweep;
        struct match_message match;
        struct wake_trace wakes;
        const struct fault_reading *fault;
        const struct task_status *task_status;
        const struct heap_status *heap_status;
        const struct stack_sample *stack;
        struct instruction_piece instructions;
        struct rtt_piece rtt;
        struct checkpoint checkpoint;
        const struct variable_samples *variable_samples;
    };
};

struct message_properties {
    bool is_of_a_core;    /* else it is of the whole capture, and its core is 0 */
    bool is_droppable;    /* it comes many times a second, so a full ring loses it along with the trace */
    bool is_data;         /* a recording with none of these has nothing to show */
    bool is_state;        /* it holds until the next with the same type, core and message_subject() */
    bool ends_with_build; /* that state is about addresses, which mean nothing in another build */
};

extern const struct message_properties message_properties[MESSAGE_TYPE_COUNT];

/* What a state is about: a task, a heap, an exception, a comparator or a notice's code; else 0. */
uint64_t message_subject(const struct message *message);

/* The record points into `payload`. Its bytes must fit, WRAPPER_SIZE included where that is needed. */
struct record message_encode(uint8_t payload[RECORD_MAX_SIZE], const struct message *message);

union message_storage {
    char text[MESSAGE_TEXT_SIZE];
    struct polled polled;
    struct sweep sweep;
    struct fault_reading fault;
    struct task_status task_status;
    struct heap_status heap_status;
    struct stack_sample stack;
    struct variable_samples variable_samples;
};

/* The message points into the record and into `storage`. Its fields are within the limits above. */
struct message message_decode(const struct record *record, union message_storage *storage);

#endif
