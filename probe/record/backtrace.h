/* The calls that led to a place in the code. Recordings hold these numbers. */
#ifndef ITMTOP_PROBE_RECORD_BACKTRACE_H
#define ITMTOP_PROBE_RECORD_BACKTRACE_H

#include <stdbool.h>
#include <stdint.h>

#define BACKTRACE_LIMIT 32

/* Why there is no further caller. */
enum backtrace_end {
    BACKTRACE_NO_INFORMATION = 0, /* no ELF file describes the last function's frame */
    BACKTRACE_WHOLE = 1,
    BACKTRACE_OTHER_STACK =
        2, /* the last is a handler that preempted a task, whose stack pointer is unknown */
    BACKTRACE_UNREADABLE = 3, /* the stack goes on in memory that was not read */
    BACKTRACE_BROKEN = 4,     /* what should be a return address follows no call */
    BACKTRACE_TOO_LONG = 5,
    BACKTRACE_OF_AWAITS = 6, /* it is whole, and each place stands for an `await` on its own line */
    BACKTRACE_END_COUNT
};

struct backtrace {
    uint32_t count;
    uint32_t end;         /* enum backtrace_end */
    uint32_t interrupted; /* a bit for each place at which an exception came; the others are calls */
    uint32_t places[BACKTRACE_LIMIT]; /* addresses of instructions, the innermost first */
};

static inline bool backtrace_is_whole(const struct backtrace *backtrace)
{
    return backtrace->end == BACKTRACE_WHOLE || backtrace->end == BACKTRACE_OF_AWAITS;
}

#endif
