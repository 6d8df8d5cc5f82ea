/* The raw sums for a span of time, from which figures.c works out what is shown. */
#ifndef ITMTOP_SRC_PROFILE_TALLY_H
#define ITMTOP_SRC_PROFILE_TALLY_H

#include "src/profile/histogram.h"
#include "src/profile/sample_table.h"
#include "src/trace/packet.h"

struct run_record {
    uint64_t self, wall, entered, exited;
};

struct interrupt_tally {
    uint64_t entries;
    uint64_t unmeasured; /* runs that ended with no duration, the delayed ones included */
    uint64_t delayed;
    uint64_t earlier_cycles; /* of `self`, the part that lay before this span */
    uint64_t open_cycles;    /* spent so far by a run that was still open when the span ended */
    uint32_t depth;
    struct run_record worst[WORST_RUN_LIMIT]; /* the longest first; the free places are zero */
    uint64_t preempted[CONTEXT_COUNT];        /* entries over each context */
    struct histogram self, wall, period;
};

struct task_tally {
    uint64_t cycles;   /* in thread mode */
    uint64_t resident; /* as the current task, interrupts and all */
    uint64_t switches;
    uint64_t slices, slice_total, slice_min, slice_max;
    uint64_t longest_away;
};

/* Tasks are indexed by their context less CONTEXT_OTHER_TASKS. */
#define TASK_TALLIES (CONTEXT_COUNT - CONTEXT_OTHER_TASKS)

/* Every member is a count that adds up from window to window. */
struct tally_sums {
    uint64_t cycles, taskless_cycles, switches;
    uint64_t
        host_ns; /* from the last arrival of trace before the span to the last in it, while the link held */
    uint64_t bytes;
    uint64_t packets[PACKET_KIND_COUNT], packet_bytes[PACKET_KIND_COUNT];
    uint64_t late_timestamps;
    uint64_t sample_gaps,
        odd_sample_gaps; /* spacings between on-time samples; those that no period explains */
    uint64_t polled_ns, polled_addresses, polled_contexts, polled_asleep;
    struct losses losses;
};

/* All zeros is an empty one. */
struct tally {
    uint64_t clock_hz; /* that its cycles ran at, or 0; merging leaves it alone */
    struct tally_sums sums;
    uint64_t polled[CONTEXT_COUNT];
    struct interrupt_tally *interrupts[EXCEPTION_COUNT]; /* allocated when first seen */
    struct task_tally tasks[TASK_TALLIES];
    struct sample_table samples;
};

struct interrupt_tally *tally_first_sight(struct tally *tally, unsigned number);

static inline struct interrupt_tally *tally_interrupt(struct tally *tally, unsigned number)
{
    return tally->interrupts[number] ? tally->interrupts[number] : tally_first_sight(tally, number);
}

/* Keeps the run if it is among the worst. */
void interrupt_tally_rank(struct interrupt_tally *interrupt, struct run_record run);
void task_tally_add_slices(struct task_tally *task, uint64_t count, uint64_t total, uint64_t min,
                           uint64_t max);

void tally_add_sums(struct tally_sums *into, const struct tally_sums *from);
/* `from` is the span that comes next after `into`. */
void tally_merge(struct tally *into, const struct tally *from);
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

#endif
