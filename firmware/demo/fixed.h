/* Q15 arithmetic: 32768 stands for 1. */
#ifndef DEMO_FIXED_H
#define DEMO_FIXED_H

#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    Q15_MAX = 32767
};

struct phasor {
    int32_t x, y;
};

ALWAYS_INLINE int32_t clamp(int32_t value, int32_t limit)
{
    if (value > limit)
        return limit;
    if (value < -limit)
        return -limit;
    return value;
}

ALWAYS_INLINE int32_t q15_multiply(int32_t a, int32_t b)
{
    return (a * b) >> 15;
}

/* Rounds each product, and saturates as a DSP's accumulator would. */
ALWAYS_INLINE int32_t multiply_accumulate(int32_t sum, int32_t a, int32_t b)
{
    int32_t product = (a * b + 0x40) >> 7;
    return clamp(sum + product, Q15_MAX << 8);
}

uint32_t square_root(uint32_t value);

/* A full turn is 65536. */
struct phasor rotate(struct phasor phasor, uint16_t angle);

#endif
