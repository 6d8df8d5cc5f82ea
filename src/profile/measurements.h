/* The figures that only instrumented firmware, or an option, brings. They are part of struct figures. */
#ifndef ITMTOP_SRC_PROFILE_MEASUREMENTS_H
#define ITMTOP_SRC_PROFILE_MEASUREMENTS_H

#include "src/profile/figure.h"

#include <stdbool.h>
#include <stddef.h>

#define CALL_DEPTH_LIMIT 256
#define CALL_PATH_LIMIT 100000
#define NO_CALLER UINT32_MAX

/* A function as reached by one path of calls. Times are those of its measured calls. */
struct call_figures {
    uint32_t caller; /* an earlier row, or NO_CALLER where the path is not known any further */
    uint32_t address;
    uint16_t context, image;
    uint64_t calls, measured;
    struct duration self, inclusive; /* without interrupts and other tasks */
    struct duration longest;         /* from entry to return */
};

#define SPAN_UNIT_LIMIT 64
#define SPAN_COUNTER_LIMIT 256
#define SPAN_NAME_SIZE 64

/* Something that works beside the core. A unit keeps its row for the whole run. */
struct span_figures {
    char name[SPAN_NAME_SIZE]; /* raw */
    struct figure operations;  /* that began */
    uint64_t measured;
    struct duration busy; /* with at least one operation under way */
    struct figure share;  /* of the span's length */
    struct duration mean, longest;
};

struct span_counter {
    uint16_t unit;
    char name[SPAN_NAME_SIZE], whole_name[SPAN_NAME_SIZE]; /* the second is empty unless it is a ratio */
    uint64_t amount, whole;
    enum certainty certainty; /* of those two */
    struct figure ratio;
};

/* Each list is on the heap. */
struct measurements {
    const struct call_figures *calls;
    size_t call_count;
    enum certainty call_counts; /* how far `calls` is proved */

    const struct span_figures *spans;
    size_t span_count;
    const struct span_counter *span_counters;
    size_t span_counter_count;
    struct duration all_idle; /* with no unit busy */
    struct figure all_idle_share;
};

void measurements_free(const struct measurements *measurements);

#endif
