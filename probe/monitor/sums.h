/* Turns two readings of the monitor's RAM into a sweep. It does not touch the target. */
#ifndef ITMTOP_PROBE_MONITOR_SUMS_H
#define ITMTOP_PROBE_MONITOR_SUMS_H

#include "probe/debug/monitor_ram.h"
#include "probe/record/sweep.h"

#define BLOCK_LIMIT (MONITOR_MOST_BYTES / MONITOR_BLOCK)

/* The monitor's RAM as it was read, just after a bank was closed. */
struct monitor_image {
    uint32_t address;
    uint32_t exceptions; /* in its map */
    uint32_t blocks;     /* that it has */
    union {
        struct monitor_state state;
        uint32_t words[MONITOR_MOST_BYTES / 4];
    };
};

/* The block of an exception's row, or 0. */
uint32_t image_row_of(const struct monitor_image *image, uint32_t number);
/* The words of a block, or NULL unless it and the `count` - 1 after it are in the image. */
const uint32_t *image_block(const struct monitor_image *image, uint32_t block, uint32_t count);
/* The block at that address, or 0. */
uint32_t image_block_at(const struct monitor_image *image, uint32_t address);

/* How counts of the monitor's clock become cycles. */
struct sums_scale {
    struct monitor_costs costs;
    uint32_t cycles_per_count;
    double slowness; /* the cycles that the monitor's instructions take on this core, for each in `costs` */
    bool is_nominal; /* they were seen to take just those in `costs` */
};

/* What the last sweep left. It starts as zeros, and the first sweep of each bank only fills it in. */
struct sums {
    uint64_t time;      /* in counts: where the last sweep ended */
    uint64_t scaled_at; /* when a slow clock's rate was found; 0 until then */
    uint32_t own, lost_spans;
    uint64_t
        sampling; /* for the caller to add to: the counts in `monitor_state.own` that were the sampler's */
    struct row_sums {
        uint32_t count, self_total[2], nested_total[2];
        uint32_t buckets[(SELF_BUCKETS + WALL_BUCKETS) / 2];
        uint64_t last_entry; /* as `time`; 0 if no period may be measured from it */
        int64_t early_runs;
    } rows[MONITOR_EXCEPTIONS];
    struct slot_sums {
        struct span_bank bank;
        uint32_t busy;    /* up to `time` */
        uint64_t idle_at; /* when it was last seen with nothing under way, or an operation ended */
    } slots[BLOCK_LIMIT];
};

/*
 * `closed` is the bank, and `reading` the clock just before it was closed. Fills in all of the sweep but host
 * time and what depends on that. False if the sums contradict each other.
 */
bool sums_take(struct sums *sums, const struct monitor_image *image, unsigned closed, uint32_t reading,
               struct sums_scale scale, struct sweep *sweep);
/* No period is measured across this moment. */
void sums_break_off(struct sums *sums);

#endif
