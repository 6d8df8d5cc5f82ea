/* Seeded random numbers (SplitMix64), the same on every host. */
#ifndef ITMTOP_TESTS_SUPPORT_RANDOM_H
#define ITMTOP_TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

/* From `least` to `most`, both included. */
static inline uint32_t random_between(uint64_t *seed, uint32_t least, uint32_t most)
{
    return least + (uint32_t)(random_next(seed) % ((uint64_t)most - least + 1));
}

#endif
