#include "firmware/demo/fixed.h"

enum {
    QUARTER_TURN = 16384,
    CORDIC_STEPS = 12,
    CORDIC_SCALE = 19898, /* undoes the growth of the steps */
};

uint32_t square_root(uint32_t value)
{
    uint32_t root = 0;

    for (uint32_t bit = 1U << 15; bit != 0; bit >>= 1)
        if ((root | bit) * (root | bit) <= value)
            root |= bit;
    return root;
}

struct phasor rotate(struct phasor phasor, uint16_t angle)
{
    static const int16_t arctangents[CORDIC_STEPS] = {8192, 4836, 2555, 1297, 651, 326,
                                                      163,  81,   41,   20,   10,  5};
    int32_t x = q15_multiply(phasor.x, CORDIC_SCALE);
    int32_t y = q15_multiply(phasor.y, CORDIC_SCALE);
    int32_t remaining = (int16_t)angle;

    /* The steps reach only a little over a quarter of a turn. */
    if (remaining > QUARTER_TURN || remaining < -QUARTER_TURN) {
        remaining = (int16_t)(angle + 2 * QUARTER_TURN);
        x = -x;
        y = -y;
    }
    for (int step = 0; step < CORDIC_STEPS; step++) {
        int32_t direction = remaining < 0 ? -1 : 1;
        int32_t next_x = x - direction * (y >> step);

        y += direction * (x >> step);
        x = next_x;
        remaining -= direction * arctangents[step];
    }
    return (struct phasor){x, y};
}
