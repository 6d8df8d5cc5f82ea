/* The calls of a function that comparators time. They are part of struct measurements. */
#ifndef ITMTOP_SRC_SNAPSHOT_TIMED_FUNCTION_H
#define ITMTOP_SRC_SNAPSHOT_TIMED_FUNCTION_H

#include "src/snapshot/snapshot.h"

#define TIMED_ROW_LIMIT 16
#define WORST_CALL_LIMIT (WORST_RUN_LIMIT + 1)

struct worst_call {
    struct duration self, wall;
    uint64_t entered, exited; /* in cycles since the start of the trace */
    uint16_t context;
};

struct timed_function {
    char name[TIMED_NAME_SIZE]; /* raw */
    uint32_t address;
    uint16_t build;
    bool is_on;     /* comparators are on it now */
    bool is_by_etm; /* so its calls have no moments, and the snapshot has the path of the slowest */
    uint64_t measured;
    struct figure count, rate; /* of entries; the rate is in Hz */
    struct spread self, wall;  /* with its callees; the first without interrupts and other tasks */
    struct bins self_bins, wall_bins;
    /* By self time, or by wall time where that is unknown, and then the one with the longest wall time. */
    struct worst_call worst_calls[WORST_CALL_LIMIT];
    size_t worst_call_count;
};

#endif
