/*
 * What the reader has found in a kernel's memory. It sends a status only when readings agree on it, so the
 * decoder may show each one as true for the time at which it came. Recordings hold these numbers.
 */
#ifndef ITMTOP_PROBE_RECORD_KERNEL_STATE_H
#define ITMTOP_PROBE_RECORD_KERNEL_STATE_H

#include "probe/record/backtrace.h"
#include "probe/record/record.h"

#define OBJECT_NAME_SIZE 64
#define HEAP_LIMIT 16
#define MAIN_STACK_TASK UINT32_MAX /* in place of a task, for the stack that handlers use */

enum task_state {
    TASK_UNKNOWN = 0,
    TASK_RUNNING = 1,
    TASK_READY = 2,
    TASK_BLOCKED = 3,  /* on an object or an event */
    TASK_SLEEPING = 4, /* only for a time */
    TASK_SUSPENDED = 5,
    TASK_ENDED = 6,
    TASK_STATE_COUNT
};

enum wait_kind {
    WAIT_UNKNOWN = 0, /* also when it does not wait */
    WAIT_MUTEX = 1,
    WAIT_SEMAPHORE = 2,
    WAIT_RECEIVE = 3, /* from a queue, a mailbox or a stream */
    WAIT_SEND = 4,
    WAIT_EVENTS = 5,
    WAIT_NOTIFICATION = 6, /* the task's own flags or signals */
    WAIT_MEMORY = 7,
    WAIT_JOIN = 8,
    WAIT_CONDITION = 9,
    WAIT_AWAIT = 10, /* an async task */
    WAIT_KIND_COUNT
};

enum task_status_flag {
    STATUS_HAS_PRIORITY = 1 << 0,
    STATUS_HAS_BASE_PRIORITY = 1 << 1,
    STATUS_LOWER_IS_URGENT = 1 << 2,
    STATUS_HAS_TIMEOUT = 1 << 3, /* its wait will end by itself */
    STATUS_HAS_STACK_USED = 1 << 4,
    STATUS_HAS_RUN = 1 << 5,  /* its memory shows that it ran since the reading before */
    STATUS_IS_ASYNC = 1 << 6, /* it has no stack, and no pointer names it as the current task */
    STATUS_TIMEOUT_IS_UNKNOWN = 1 << 7,
    STATUS_IS_OF_SMP = 1 << 8, /* so other tasks may run at the same time */
};

/* Sent when anything in it has changed, and in each round while it runs or has an owner. Names come as for
 * any task, by MESSAGE_TASK_NAME. */
struct task_status {
    uint32_t task;  /* its id, which is the address of its control block; or MAIN_STACK_TASK */
    uint32_t state; /* enum task_state */
    uint32_t flags; /* bits of enum task_status_flag */
    int32_t priority, base_priority; /* as the kernel has them; they differ by inheritance */
    uint32_t wait;                   /* enum wait_kind */
    uint32_t object;                 /* the address of what it waits for, or 0 */
    uint32_t owner;                  /* the task that holds that, or 0 */
    uint32_t stack_size;             /* in bytes; 0 if it is unknown */
    uint32_t stack_used;             /* the high-water mark in bytes, which is a lower bound */
    uint32_t age_ms; /* the most by which it is older than the trace before it; 0 if that is unknown */
    struct backtrace backtrace;         /* of where it waits; no places if that is unknown */
    char object_name[OBJECT_NAME_SIZE]; /* the kernel's, or its variable's; raw text, and may be empty */
};

enum heap_status_flag {
    HEAP_HAS_SIZE = 1 << 0,
    HEAP_HAS_LEAST_FREE = 1 << 1, /* the allocator keeps it */
};

/* Sent for each reading. Sizes are in bytes. */
struct heap_status {
    uint32_t index; /* below HEAP_LIMIT */
    uint32_t flags; /* bits of enum heap_status_flag */
    uint32_t size, free, least_free;
    char name[OBJECT_NAME_SIZE]; /* "heap_4", "newlib", or a pool's own; raw text */
};

/*
 * MESSAGE_KERNEL_ROUND has no member. It says that every task has been read since the round before,
 * so that a status that was not sent again still held. The decoder forgets every status at a reset and in
 * another build, so each is then sent again.
 */

/* For message.c. Decoding returns false for a malformed record. */
struct record task_status_encode(uint8_t *payload, const struct task_status *status);
bool task_status_decode(const struct record *record, struct task_status *status);
struct record heap_status_encode(uint8_t *payload, const struct heap_status *status);
bool heap_status_decode(const struct record *record, struct heap_status *status);

#endif
