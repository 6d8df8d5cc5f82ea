#include "firmware/demo/filter.h"

#include "firmware/demo/fixed.h"

void fir_design(int16_t *taps, uint32_t length)
{
    uint32_t area = length * (length + 1) * (length + 2) / 6;

    /* A parabolic window. */
    for (uint32_t i = 0; i < length; i++)
        taps[i] = (int16_t)((i + 1) * (length - i) * Q15_MAX / area);
}

int32_t fir_filter(const int16_t *taps, uint32_t length, const struct history *input, uint32_t age)
{
    uint32_t newest = input->count - 1 - age;
    int32_t sum = 0;

    for (uint32_t i = 0; i < length; i++) {
        int32_t sample = input->samples[(newest - i) % HISTORY_LENGTH];
        sum = multiply_accumulate(sum, sample, taps[i]);
    }
    return sum >> 8;
}

uint32_t history_rms(const struct history *history)
{
    uint32_t mean_square = 0;

    for (uint32_t i = 0; i < HISTORY_LENGTH; i++)
        mean_square += (uint32_t)(history->samples[i] * history->samples[i]) / HISTORY_LENGTH;
    return square_root(mean_square);
}
