/* Sampled call stacks, as a tree of places. They are part of struct measurements. */
#ifndef ITMTOP_SRC_SNAPSHOT_STACK_FIGURES_H
#define ITMTOP_SRC_SNAPSHOT_STACK_FIGURES_H

#include <stddef.h>
#include <stdint.h>

#define STACK_ROW_LIMIT 200000

/* Besides ADDRESS_SLEEP and ADDRESS_OTHER, these odd values stand for places. */
#define ADDRESS_MASKED UINT32_C(0xfffffff9)     /* time in which the sampler could not run */
#define ADDRESS_UNFINISHED UINT32_C(0xfffffff7) /* the outer frames of a stack that could not be finished */

/* A call instruction, or the place where a sample fell, as reached by one path of calls. */
struct stack_row {
    uint32_t caller; /* an earlier row, or NO_CALLER */
    uint32_t address;
    uint16_t context, build;
    uint64_t samples; /* that end here */
};

struct stack_figures {
    const struct stack_row *rows; /* on the heap */
    size_t row_count;
    uint64_t samples;
    uint64_t halts;                   /* of the samples, those for which the core was halted */
    uint64_t pause_ns, most_pause_ns; /* of all those, and of the longest */
};

#endif
