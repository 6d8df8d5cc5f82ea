/*
 * A struct kernel_memory that lets a reading of any length pause between two transfers. It logs each answer,
 * so the reading can be run again from its start at no cost to the probe. It also sees through the zeros that
 * a sleeping STM32 gives for its RAM.
 */
#ifndef ITMTOP_PROBE_INSPECT_LOGGED_MEMORY_H
#define ITMTOP_PROBE_INSPECT_LOGGED_MEMORY_H

#include "probe/debug/bus.h"
#include "probe/record/kernel_reader.h"

/* Several transfers of the same words, from a chip that may have slept during any of them. */
struct merged_read {
    uint32_t address, count;
    uint32_t words[KERNEL_READ_WORDS]; /* the latest value of each that was not zero */
    unsigned transfers;
    unsigned sightings;   /* of words that were not zero, in all transfers */
    unsigned awake_polls; /* while there has been no sighting */
    unsigned whole;       /* transfers that showed every word that has been sighted */
};

/* It starts as zeros. */
struct logged_memory {
    struct bus *bus;
    bool may_read_zeros;
    bool is_mostly_asleep;   /* so that a read takes many transfers */
    bool is_slow;            /* for that or any other cause */
    double transfers_a_read; /* of late, and the same in ns */
    double ns_a_transfer;
    uint64_t quickest_ns; /* of all transfers; 0 before the first */
    uint64_t deadline;    /* the host time, in ns, after which no further transfer begins */
    bool has_transferred; /* in this step; the first transfer is always made */
    bool is_paused;       /* this run is void, and must be repeated */
    bool has_failed;      /* the target did not answer a read of this run */

    struct logged_read {
        uint32_t address, count;
        size_t first_word;
        bool is_read;
    } * reads;
    size_t read_count, read_capacity, position;
    uint32_t *words;
    size_t word_count, word_capacity;
    struct merged_read merged;
};

void logged_memory_free(struct logged_memory *memory);

void logged_memory_begin_step(struct logged_memory *memory, struct bus *bus, uint64_t deadline,
                              bool may_read_zeros);
/* Before each run of a reading. */
struct kernel_memory logged_memory_rewind(struct logged_memory *memory);
/* After it: false if it has to be run again. Else the next reading gets fresh answers. */
bool logged_memory_finish(struct logged_memory *memory);
/* Gives up a reading that has paused. */
void logged_memory_forget(struct logged_memory *memory);

#endif
