/* Decides which vectors the monitor may wrap, wraps them, and follows what the firmware does to them. */
#ifndef ITMTOP_PROBE_MONITOR_VECTORS_H
#define ITMTOP_PROBE_MONITOR_VECTORS_H

#include "probe/debug/monitor_ram.h"
#include "probe/setup/target.h"

#define EXCEPTION_PENDSV 14
#define EXCEPTION_SYSTICK 15
#define EXCEPTION_FIRST_LINE 16

/*
 * A table in flash is copied to the monitor's RAM, and VTOR is pointed at the copy. One in RAM is changed in
 * place, so that a handler that the firmware installs there takes effect at once.
 */
struct vectors {
    struct target *target;
    bool dozes;             /* see monitor_read() */
    uint32_t routine;       /* for each wrapped vector, with its Thumb bit; 0 to wrap only faults */
    bool counts_ticks;      /* SysTick is the monitor's clock */
    uint32_t fault_routine; /* likewise for faults, or 0 */
    bool is_in_place;
    uint32_t count;
    uint32_t own_table;   /* in the monitor's RAM */
    uint32_t first_vtor;  /* as it was found */
    uint32_t handlers_at; /* for `monitor_state.handlers` */
    uint32_t table[VECTOR_TABLE_LIMIT],
        handlers[VECTOR_TABLE_LIMIT];          /* as last read: the core's, and the firmware's own */
    uint32_t enabled[VECTOR_TABLE_LIMIT / 32]; /* NVIC_ISER */
    uint32_t ever_wrapped[MONITOR_EXCEPTIONS / 32];
    struct vector_judgement {
        uint32_t vector;
        enum handler_kind kind;
    } judged[VECTOR_TABLE_LIMIT];
};

/* Only reads. Returns why there is no safe way, with the cure; or NULL. Set the first five members first. */
const char *vectors_plan(struct vectors *vectors, const struct monitor_state *state);
/* By the plan: whether any interrupt that is enabled would be wrapped. */
bool vectors_would_time_any(struct vectors *vectors);
/* By the plan: writes up to `most` words of the monitor's table from `*next` on, and so shortens what
 * follows. */
bool vectors_fill_some(struct vectors *vectors, uint32_t *next, uint32_t most);
/* Returns why it failed, or NULL. The state must be ready, and the journal must have the monitor's entry. */
const char *vectors_wrap(struct vectors *vectors);

enum vectors_news {
    VECTORS_AS_BEFORE,
    VECTORS_CHANGED, /* a handler was replaced, or has only now been wrapped, so some runs were missed */
    VECTORS_MOVED,
};

/* Reads the table again. `refused` is an exception that found no room, or 0. */
enum vectors_news vectors_follow(struct vectors *vectors, uint32_t refused);
/* Lists the exceptions that may run and are not wrapped, and marks the sweep's rows that they can preempt. */
void vectors_list_left(const struct vectors *vectors, struct sweep *sweep);
bool vectors_is_wrapped(const struct vectors *vectors, uint32_t number);
/* Whether VTOR still points at the table. */
bool vectors_are_live(const struct vectors *vectors);
/* The first of the monitor's blocks after its table. */
uint32_t vectors_end_block(const struct vectors *vectors);

/* The sampler borrows the vector of an interrupt that the firmware does not use. */

enum line_use {
    LINE_RESERVED,  /* its vector leads to no code, so most likely no peripheral has it */
    LINE_UNHANDLED, /* it leads to a default handler */
};

enum loan {
    LOAN_HOLDS,
    LOAN_ENDED, /* by a reset, or another table */
    LOAN_TAKEN, /* the firmware has put a handler there */
};

bool vectors_has_free_line(const struct vectors *vectors, uint32_t number, enum line_use use);
bool vectors_lend(struct vectors *vectors, uint32_t number);
enum loan vectors_check_loan(const struct vectors *vectors, uint32_t number);

#endif
