#ifndef DEMO_FILTER_H
#define DEMO_FILTER_H

#include <stdint.h>

enum {
    HISTORY_LENGTH = 256
};

/* A signal's latest samples. One writer; readers must be done before it laps them. */
struct history {
    volatile uint32_t count;
    int16_t samples[HISTORY_LENGTH];
};

static inline void history_add(struct history *history, int32_t sample)
{
    history->samples[history->count % HISTORY_LENGTH] = (int16_t)sample;
    history->count++;
}

/* Fills `taps` with a low-pass filter whose gain is 1. */
void fir_design(int16_t *taps, uint32_t length);

/* The filter's output as it was `age` samples ago. */
int32_t fir_filter(const int16_t *taps, uint32_t length, const struct history *input, uint32_t age);

uint32_t history_rms(const struct history *history);

#endif
