/*
 * The RAM of the monitor in firmware/itmtop.h, and access to it. It starts with the state. From `taken` on it
 * is counted in blocks of 64 bytes, and begins with a byte for each exception: the block of its row, or 0.
 * The monitor hands out the free blocks, which lie on either side of a vector table. The last few are kept
 * for the copy of a stack.
 */
#ifndef ITMTOP_PROBE_DEBUG_MONITOR_RAM_H
#define ITMTOP_PROBE_DEBUG_MONITOR_RAM_H

#include "probe/debug/bus.h"
#include "probe/debug/change.h"

#define MONITOR_MAGIC 0x334e4f4dU
#define MONITOR_MOST_BYTES 16384
#define MONITOR_BLOCK 64U
#define MONITOR_EXCEPTIONS 256U /* that it can wrap */
#define FIRST_WRAPPED 15U       /* SysTick */
#define VECTOR_TABLE_LIMIT 512U

enum span_summing {
    SUMMING_SPANS = 1,
    NOT_SUMMING_SPANS = 2, /* not 0, which cannot be told from a failed read of a sleeping chip */
};

/* Times are in counts of the monitor's clock. */
struct monitor_state {
    uint32_t magic;           /* this and the next are written by itmtop_monitor() */
    uint32_t timer;           /* ITMTOP_MONITOR_TIMER */
    uint32_t vtor;            /* as the firmware had it */
    uint32_t sums_spans;      /* enum span_summing */
    uint32_t units, counters; /* the first of each list of slots */
    uint32_t operations;      /* a block of open operations, followed by the slot for all units */
    uint32_t lost_spans;
    uint32_t room;      /* in its bytes, the first and the end of each of two ranges of free blocks */
    uint32_t refused;   /* the last exception that found no room */
    uint32_t pace;      /* what a known stretch of the monitor's code took last */
    uint32_t period;    /* SysTick's, if that is the clock; else 0 */
    uint32_t base, now; /* SysTick's count, made 32 bits wide: at the last tick and the last reading */
    uint32_t bias;      /* what itmtop_monitor_any adds to each length */
    uint32_t table;     /* the place for a vector table */
    uint32_t ever_wrapped[MONITOR_EXCEPTIONS / 32];
    uint32_t handlers; /* the table of the firmware's own handlers */
    uint32_t own,
        taken;        /* sums over runs that preempted a handler: the monitor's time, and that plus theirs */
    uint32_t clock;   /* the counter's address */
    uint32_t setting; /* from the top: a run's cost in 16 bits, the turn, and the open bank's offset */
};

#define MONITOR_BLOCKS_AT offsetof(struct monitor_state, taken)
#define MONITOR_FIELD(address, member) ((address) + (uint32_t)offsetof(struct monitor_state, member))

static inline uint32_t monitor_blocks(uint32_t bytes)
{
    return ((bytes < MONITOR_MOST_BYTES ? bytes : MONITOR_MOST_BYTES) - (uint32_t)MONITOR_BLOCKS_AT) /
           MONITOR_BLOCK;
}

/* What itmtop tells the routine that samples stacks. It lies just before the state. */
struct sampler_settings {
    uint32_t buffer;
    uint32_t faultmask;            /* to copy with */
    uint32_t task_pointer;         /* any readable word if there is no kernel */
    uint32_t mpu_veto;             /* bits of MPU_CTRL, with any of which no stack is copied */
    uint32_t ram_start, ram_range; /* a copy that starts within so many bytes of there stays in RAM */
    uint32_t size;                 /* of the copy, in bytes */
    uint32_t untimed;              /* the counts of a run that it cannot measure */
    uint32_t icer, bit;            /* by which it disables its interrupt */
    uint32_t routine;              /* for another itmtop, to tell whether that is still borrowed */
};

#define SAMPLER_SETTINGS(state) ((state) - (uint32_t)sizeof(struct sampler_settings))

/* itmtop reads one bank while the monitor fills the other. Lengths include a bias, and sums wrap. */
struct monitor_bank {
    uint32_t plain_min; /* of runs that nothing preempted */
    uint32_t self_max;  /* 1 or less makes the next run start the extremes anew */
    uint32_t period_min, period_max;
    uint32_t last_entry, count; /* these two go on from bank to bank */
    uint32_t self_total, nested_total;
    uint32_t preempted_min, wall_min, wall_max; /* of the runs that were preempted */
    uint32_t worst_entry, worst_wall;
};

#define SELF_BUCKETS 24
#define WALL_BUCKETS 16

/* A length's bucket is the number of leading zeros of its square, so each is half an octave. */
struct monitor_row {
    uint32_t buckets[(SELF_BUCKETS + WALL_BUCKETS) / 2]; /* counts of 16 bits: self, then wall if preempted */
    uint32_t late_addresses[2]; /* for each bank: what the entry after its longest period interrupted */
    struct monitor_bank banks[2];
};

struct span_bank {
    uint32_t tag; /* from the top: a serial number in 16 bits, the operations under way, and the turn */
    uint32_t begun, ended; /* a counter's name and the name of its whole */
    uint32_t time, busy;   /* a counter's amount and whole */
    uint32_t since;        /* when `busy` was last brought up to date */
    uint32_t longest;      /* in this turn */
};

struct span_slot {
    uint32_t next, unit;
    struct span_bank banks[2];
};

/* What the instructions cost, in cycles, by Arm's timings for a Cortex-M4 with no wait states. */
struct monitor_costs {
    unsigned inner;  /* between the two readings of the clock, besides the handler */
    unsigned outer;  /* the rest of a run that preempts a handler, as far as the routine cannot measure it */
    unsigned pace;   /* the stretch that `pace` measures */
    unsigned plain;  /* all of a run that preempts only thread mode */
    unsigned nested; /* all of one that preempts a handler */
    unsigned preempted; /* more, for being preempted */
    unsigned opening;   /* more, for the first in a bank */
    unsigned span;      /* of itmtop_monitor_span, between the readings for a beginning and an end */
    unsigned bias;      /* in counts, on top of `inner` */
};

#define FAST_COSTS ((struct monitor_costs){15, 84, 25, 85, 99, 43, 105, 71, 0})
#define TIMER_COSTS ((struct monitor_costs){39, 69, 19, 204, 245, 55, 116, 71, 16})
#define SYSTICK_COSTS ((struct monitor_costs){68, 98, 48, 261, 331, 55, 174, 100, 16})

/* How many vectors the core may fetch. */
uint32_t monitor_count_vectors(struct bus *bus);

/*
 * A chip whose bus stops in sleep then reads as zeros and drops writes. With `dozes` these keep trying for a
 * while. A write goes on until it reads back. A read goes on until each word that is not 0 in `words` has
 * been read so again, since the monitor clears none, and a few reads have shown no other. Faults do not
 * stick.
 */
bool monitor_read(struct bus *bus, uint32_t address, void *words, size_t size, bool dozes);
bool monitor_write(struct bus *bus, uint32_t address, uint32_t value, bool dozes);

/* The journal's entry for the monitor at `state`, whose routines' entries are from `first` to `last`. */
struct change monitor_vectors_change(uint32_t state, uint32_t first, uint32_t last);
bool monitor_is_routine(const struct change *change, uint32_t vector);
/* Gives the firmware its vectors back. It goes by the target's RAM, and so serves for any earlier run too. */
void monitor_unwrap(struct bus *bus, const struct change *change);

#endif
