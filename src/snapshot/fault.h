/* A fault or a lock-up, with all that is known of it. Saved snapshots hold these numbers. */
#ifndef ITMTOP_SRC_SNAPSHOT_FAULT_H
#define ITMTOP_SRC_SNAPSHOT_FAULT_H

#include "probe/record/fault_reading.h"

#define FAULT_LIMIT 32 /* the first half of so many are kept, and the latest */
#define FAULT_SAMPLE_LIMIT 8
#define FAULT_INSTRUCTION_LIMIT 24
#define FAULT_CONSOLE_SIZE 512

enum fault_outcome {
    OUTCOME_UNKNOWN = 0,
    OUTCOME_RETURNED = 1,
    OUTCOME_STAYED = 2, /* in the handler, or locked up */
    OUTCOME_RESET = 3,
    OUTCOME_COUNT
};

struct fault_sample {
    uint32_t address;
    uint16_t context;
};

struct fault {
    uint64_t number; /* from 1 */
    bool is_traced;  /* the trace has its entry; else it came shortly before this time */
    bool is_timed;   /* that entry's timestamp was on time */
    uint64_t cycle;  /* since the start of the trace */
    double seconds;  /* negative if unknown; host time if there is no trace */
    uint16_t build;
    uint16_t task;      /* a context; CONTEXT_THREAD if none is known */
    uint16_t interrupt; /* the handler that it interrupted, or 0 */
    enum fault_outcome outcome;
    struct fault_reading reading; /* of a fault that only the trace has shown, just the exception */
    size_t sample_count;
    struct fault_sample samples[FAULT_SAMPLE_LIMIT]; /* the last before it, the oldest first; no repeats */
    size_t instruction_count;
    uint32_t instructions[FAULT_INSTRUCTION_LIMIT]; /* the last that ran before it, the newest first */
    char console[FAULT_CONSOLE_SIZE];               /* the last lines of stimulus port 0; raw text */
};

#endif
