/* A periodogram: at the true frequency, each reading's phase less the time's is the same. */
#include "probe/setup/tick_rate.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <math.h>
#include <stdlib.h>

#define TURN (2 * M_PI)
#define FASTEST_TICK_HZ 25000.0 /* beyond it a probe's delays hide the phase */
#define STEPS_IN_A_LOBE 3       /* frequencies tried within the inverse of the readings' span */
#define LEAST_READINGS 40
#define LEAST_COHERENCE 0.7
#define RIVAL_SHARE 0.8 /* of the best coherence: another frequency with as much is an alias */
#define SIGMAS 4
#define WIDEST_ERROR 0.005

struct point {
    double seconds, turns;
    double x, y, step_x, step_y; /* the phase at the frequency in hand, and its change to the next */
};

/* Leaves out the readings that were held up, whose time is uncertain. Returns how many are left. */
static size_t choose_points(struct point *points, const struct counter_reading *readings, size_t count,
                            uint32_t period)
{
    double sum = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        sum += log((double)(readings[i].answered - readings[i].asked + 1));
    const double longest = 1.5 * exp(sum / (double)count);
    for (const struct counter_reading *reading = readings; reading < readings + count; reading++) {
        const double trip = (double)(reading->answered - reading->asked);
        if (trip <= longest)
            points[chosen++] =
                (struct point){.seconds = ((double)(reading->asked - readings->asked) + trip / 2) / 1e9,
                               .turns = -(double)(reading->cycles & SYST_COUNT) / period};
    }
    return chosen;
}

/* Returns the frequency that stands out, or -1. */
static double search(struct point *points, size_t count, double lowest, double highest)
{
    const double step = 1 / (points[count - 1].seconds - points[0].seconds) / STEPS_IN_A_LOBE;
    const size_t steps = (size_t)((highest - lowest) / step) + 2;
    double *coherence = must_calloc(steps, sizeof *coherence);
    for (struct point *point = points; point < points + count; point++) {
        point->x = cos(TURN * (point->turns - lowest * point->seconds));
        point->y = sin(TURN * (point->turns - lowest * point->seconds));
        point->step_x = cos(TURN * step * point->seconds);
        point->step_y = -sin(TURN * step * point->seconds);
    }
    size_t best = 0;
    for (size_t at = 0; at < steps; at++) {
        double sum_x = 0, sum_y = 0;
        for (struct point *point = points; point < points + count; point++) {
            const double x = point->x, y = point->y;
            sum_x += x;
            sum_y += y;
            point->x = x * point->step_x - y * point->step_y;
            point->y = x * point->step_y + y * point->step_x;
        }
        coherence[at] = hypot(sum_x, sum_y) / (double)count;
        best = coherence[at] > coherence[best] ? at : best;
    }
    bool stands_out = coherence[best] >= LEAST_COHERENCE;
    for (size_t at = 0; at < steps; at++)
        if (at + STEPS_IN_A_LOBE < best || at > best + STEPS_IN_A_LOBE)
            stands_out &= coherence[at] < RIVAL_SHARE * coherence[best];
    free(coherence);
    return stands_out ? lowest + (double)best * step : -1;
}

/* Fits a line to what the frequency leaves of the phases. */
static struct rate_bounds refine(const struct point *points, size_t count, double frequency)
{
    const double n = (double)count;
    double x = 0, y = 0, mean_time = 0;
    for (const struct point *point = points; point < points + count; point++) {
        x += cos(TURN * (point->turns - frequency * point->seconds));
        y += sin(TURN * (point->turns - frequency * point->seconds));
        mean_time += point->seconds / n;
    }
    const double offset = atan2(y, x) / TURN;
    double time_time = 0, time_rest = 0, rest_rest = 0;
    for (const struct point *point = points; point < points + count; point++) {
        const double time = point->seconds - mean_time;
        const double rest = remainder(point->turns - frequency * point->seconds - offset, 1);
        time_time += time * time;
        time_rest += time * rest;
        rest_rest += rest * rest;
    }
    const double slope = time_rest / time_time;
    const double error = SIGMAS * sqrt(fmax(rest_rest - slope * time_rest, 0) / (n - 2) / time_time);
    return (struct rate_bounds){frequency + slope - error, frequency + slope + error};
}

bool tick_rate_find(const struct counter_reading *readings, size_t count, uint32_t period,
                    struct rate_bounds range, struct rate_bounds *found)
{
    if (count < LEAST_READINGS || period < 2 || range.least / period >= FASTEST_TICK_HZ)
        return false;
    struct point *points = must_calloc(count, sizeof *points);
    count = choose_points(points, readings, count, period);
    const double frequency = count < LEAST_READINGS ? -1
                                                    : search(points, count, range.least / period,
                                                             fmin(range.most / period, FASTEST_TICK_HZ));
    const struct rate_bounds ticks =
        frequency < 0 ? (struct rate_bounds){0} : refine(points, count, frequency);
    free(points);
    *found = (struct rate_bounds){ticks.least * period, ticks.most * period};
    return found->least > range.least / 2 && found->least > 0 &&
           ticks.most < ticks.least * (1 + 2 * WIDEST_ERROR);
}
