/* PC samples as a witness: they lie a whole period apart, and none is missing without an overflow. */
#include "probe/base/memory.h"
#include "src/trace/witness_state.h"

enum {
    SLOW_TAP = 1024,        /* cycles between the changes of the bit of CYCCNT that paces long periods */
    GAPS_TO_LEARN = 3,      /* in a row, and equal */
    SHIFTS_OF_A_WRITER = 4, /* one that an interrupt vouches for counts twice */
    LEAST_SHIFT_OF_A_WRITER = 32,
    PAUSES_OF_A_HABIT = 4,
    GAPS_FOR_A_TIMEBASE = 8,
    GAPS_TO_FIND_NO_PERIOD = 32,
};

#define HOST_TOLERANCE 1.3 /* a factor; it has measured for only a quarter of a second */

static bool is_period(uint64_t cycles)
{
    return cycles && cycles <= LONGEST_SAMPLE_PERIOD &&
           cycles % (cycles <= SLOW_TAP ? SAMPLE_PERIOD_STEP : SLOW_TAP) == 0;
}

static void adopt(struct witness *witness, uint64_t period, uint64_t time)
{
    witness->findings.sample_period = witness->series[SERIES_SAMPLES].period = (uint32_t)period;
    witness_anchor(witness, SERIES_SAMPLES, time);
}

/* Returns whether `gap` has come so many times in a row, and is a period. */
static bool repeats(struct series *series, uint64_t gap, uint32_t times)
{
    series->streak = gap == series->candidate ? series->streak + 1 : 1;
    series->candidate = is_period(gap) ? (uint32_t)gap : 0;
    return series->candidate && series->streak >= times;
}

static void learn(struct witness *witness, struct series *series, uint64_t time)
{
    const uint64_t gap = series->last ? time - series->last : 0;
    const bool is_one = series->count == 1 && witness->overflow_time <= series->last;
    series->last = time;
    series->count = 0;
    /* A full link leaves few samples on time, and drops those between. */
    const uint64_t divisor = greatest_common_divisor(series->candidate, gap);
    const bool fits =
        divisor % SAMPLE_PERIOD_STEP == 0 && (!is_one || divisor == gap) && divisor <= UINT32_MAX;
    series->streak = fits && divisor == series->candidate ? series->streak + 1 + is_one : 0;
    series->candidate = fits ? (uint32_t)divisor : is_period(gap) ? (uint32_t)gap : 0;
    if (series->streak >= 2 * (GAPS_TO_LEARN - 1) && is_period(series->candidate))
        adopt(witness, series->candidate, time);
}

/* Whatever their phase, and whatever a full link drops, the core sends something in each period while it
 * runs. */
static bool was_silent(const struct witness *witness, const struct series *series, uint64_t time,
                       uint64_t period)
{
    const uint64_t allowed = period + LONGEST_SAMPLE_PERIOD;
    return time - series->anchor > allowed &&
           witness_survey(witness, series->anchor, 0).longest_silence > allowed;
}

/* While the period is not known, the anchor is the last sample. */
static enum contradiction check_unlearned(struct witness *witness, struct series *series,
                                          const struct event *event)
{
    const bool is_halt = series->anchor && series->tries >= GAPS_TO_FIND_NO_PERIOD && series->absences < 2 &&
                         series->pauses < PAUSES_OF_A_HABIT &&
                         was_silent(witness, series, event->time, LONGEST_SAMPLE_PERIOD);
    series->tries += series->tries < GAPS_TO_FIND_NO_PERIOD;
    if (is_halt) {
        series->pauses += witness->is_studying;
        return witness_explain(witness, series->anchor, LONGEST_SAMPLE_PERIOD);
    }
    series->anchor = event->time;
    if (event->stamp == STAMP_ON_TIME)
        learn(witness, series, event->time);
    return CONTRADICTION_NONE;
}

/* Other packets kept coming, so it was the sampling that stood still, and not the core. */
static bool was_paused(const struct witness *witness, const struct series *series)
{
    return witness_survey(witness, series->anchor, series->period).busy >
           (series->count + 3) * (uint64_t)series->period;
}

static enum contradiction explain(const struct witness *witness, const struct series *series, uint64_t shift)
{
    const enum contradiction contradiction = witness_explain(witness, series->anchor, series->period);
    const bool is_one_bit = shift && (shift & (shift - 1)) == 0;
    return contradiction == CONTRADICTION_HALT && is_one_bit ? CONTRADICTION_DAMAGE : contradiction;
}

/* A write to CYCCNT moves the samples by less than a tap. So may damage, but then it has other signs too. */
static void note_shift(struct witness *witness, uint32_t weight)
{
    witness->small_shifts += weight;
    witness->findings.cyccnt_is_written |= witness->small_shifts >= SHIFTS_OF_A_WRITER;
}

/* The samples have kept their period, but not their phase. Sampling was started anew, or CYCCNT was written,
 * if an interrupt shows that no time is missing. */
static enum contradiction judge_shift(struct witness *witness, struct series *series, uint64_t time)
{
    const uint64_t shift = witness->sample_shift,
                   tap = series->period > SLOW_TAP ? SLOW_TAP : SAMPLE_PERIOD_STEP;
    const enum testimony testimony =
        interrupts_testify(witness, series->anchor, series->first_stray, shift, time);
    /* Timers that run on in a halt prove only the timestamps, so a restart must be brief. */
    const bool is_restart = shift % tap == 0 && shift <= series->period + tap,
               is_small = shift < SLOW_TAP && !is_restart;
    if (testimony == TESTIMONY_AWAITED && (is_restart || is_small))
        return CONTRADICTION_NONE;
    /* A changed byte of a timestamp is worth a multiple of 128, or less than that. */
    if (is_small && testimony == TESTIMONY_NONE && shift > LEAST_SHIFT_OF_A_WRITER && shift % 128)
        note_shift(witness, 1);
    if (is_small && testimony == TESTIMONY_TIME_IS_RIGHT)
        note_shift(witness, 2);
    if ((is_restart && testimony == TESTIMONY_TIME_IS_RIGHT) ||
        (is_small && witness->findings.cyccnt_is_written)) {
        adopt(witness, series->period, time);
        return CONTRADICTION_NONE;
    }
    return explain(witness, series, shift);
}

/* The samples stop while their period is changed, and start again on a tap, unless CYCCNT is written. */
static bool may_begin_a_period(const struct witness *witness, const struct series *series, uint64_t time)
{
    return (time - series->anchor) % SAMPLE_PERIOD_STEP == 0 ||
           (witness->findings.cyccnt_is_written && series->count <= 8 &&
            series->first_stray - series->anchor <= 2 * (uint64_t)LONGEST_SAMPLE_PERIOD);
}

/* The sample at `first_stray` was out of phase. Another period may have begun with it. */
static enum contradiction follow_stray(struct witness *witness, struct series *series, uint64_t time)
{
    const uint64_t gap = series->last && witness->overflow_time <= series->last ? time - series->last : 0;
    const uint64_t stray = series->first_stray - series->anchor;
    series->last = time;
    if (!may_begin_a_period(witness, series, time) || gap == series->period)
        return judge_shift(witness, series, time);
    if (repeats(series, gap, 2)) {
        adopt(witness, gap, time);
    } else if (series->count > 8) {
        if (stray > 4 * (uint64_t)LONGEST_SAMPLE_PERIOD &&
            witness_explain(witness, series->anchor, stray / 2) == CONTRADICTION_HALT)
            return CONTRADICTION_HALT;
        witness_set_state(witness, SERIES_SAMPLES, SERIES_LEARNING);
    }
    return CONTRADICTION_NONE;
}

static enum contradiction judge(struct witness *witness, struct series *series, uint64_t time)
{
    const uint64_t period = series->period, elapsed = time - series->anchor,
                   expected = series->count * period;
    const bool overflowed = witness->overflow_time > series->anchor;
    const bool is_on_a_tap = elapsed % SAMPLE_PERIOD_STEP == 0,
               is_written = witness->findings.cyccnt_is_written;
    if (overflowed && was_silent(witness, series, time, period))
        return explain(witness, series, 0);
    if (elapsed == expected || (overflowed && elapsed > expected && elapsed % period == 0) ||
        (is_written && witness_survey(witness, series->anchor, 0).longest_silence <= 2 * period + SLOW_TAP) ||
        ((is_on_a_tap || is_written) && !overflowed && was_paused(witness, series))) {
        if (overflowed && elapsed > expected)
            witness->findings.missed_samples += (elapsed - expected) / period;
        /* Where CYCCNT is written any spacing passes, so a new period must be noted here. */
        const bool is_new = is_written && !overflowed && series->count == 1 && is_period(elapsed);
        adopt(witness, is_new ? elapsed : period, time);
        return CONTRADICTION_NONE;
    }
    const uint64_t nearest =
        overflowed ? MAX_OF((elapsed + period / 2) / period * period, expected) : expected;
    witness->sample_shift = elapsed > nearest ? elapsed - nearest : nearest - elapsed;
    series->first_stray = series->last = time;
    series->count = 0;
    return may_begin_a_period(witness, series, time) ? CONTRADICTION_NONE
                                                     : judge_shift(witness, series, time);
}

static void count_gap(struct witness *witness, const struct series *series, const struct event *event)
{
    if (witness->is_studying)
        return;
    if (event->stamp != STAMP_ON_TIME)
        witness->findings.late_samples++;
    else if (series->last)
        witness->findings.odd_sample_gaps += (event->time - series->last) % SAMPLE_PERIOD_STEP != 0;
}

enum contradiction samples_check(struct witness *witness, const struct event *event)
{
    struct series *series = witness_series(witness, SERIES_SAMPLES);
    const bool is_on_time = event->stamp == STAMP_ON_TIME;
    if (series->state == SERIES_STEADY)
        witness_set_state(witness, SERIES_SAMPLES, SERIES_WAITING);
    series->count++;
    count_gap(witness, series, event);
    if (series->state == SERIES_LEARNING)
        return check_unlearned(witness, series, event);
    if (!is_on_time && series->state == SERIES_WAITING)
        series->last = 0;
    if (!is_on_time)
        return CONTRADICTION_NONE;

    if (series->state == SERIES_UNANCHORED)
        adopt(witness, series->period, event->time);
    else if (series->first_stray)
        return follow_stray(witness, series, event->time);
    else
        return judge(witness, series, event->time);
    return CONTRADICTION_NONE;
}

enum contradiction samples_check_end(struct witness *witness)
{
    const struct series *series = witness_series(witness, SERIES_SAMPLES);
    if (!series_is_anchored(series))
        return CONTRADICTION_NONE;
    const bool keeps_period =
        series->count && series->last - series->first_stray == series->count * (uint64_t)series->period;
    if (series->first_stray && (keeps_period || witness->sample_shift % SAMPLE_PERIOD_STEP))
        return explain(witness, series, witness->sample_shift);
    /* With no later sample to ask, only a silence that no period could explain counts. */
    const uint64_t period = series->first_stray || witness->findings.cyccnt_is_written
                                ? 2 * LONGEST_SAMPLE_PERIOD
                                : series->period;
    if (witness_survey(witness, series->anchor, 0).longest_silence <= period || was_paused(witness, series) ||
        witness->overflow_time > series->anchor)
        return CONTRADICTION_NONE;
    return explain(witness, series, 0);
}

/* Between two samples that are on time, with no loss. */
struct gaps {
    size_t count, fitting; /* the second would be a period */
    uint64_t cycles;
};

/* As they would be if each timestamp were worth `bias` more, and then `scale` times as much. */
static struct gaps measure_gaps(const struct witness *witness, uint64_t scale, int64_t bias)
{
    struct gaps gaps = {0};
    uint64_t last_time = 0, gap = 0;
    bool follows_sample = false;
    for (const struct event *event = witness->events; event < witness->events + witness->end; event++) {
        gap += event->time > last_time ? event->time - last_time + (uint64_t)bias : 0;
        last_time = event->time;
        if (event->kind == PACKET_INVALID || event->kind == PACKET_OVERFLOW || event->kind == PACKET_GAP)
            follows_sample = false;
        if (!is_sample(event))
            continue;
        if (follows_sample && event->stamp == STAMP_ON_TIME && gap) {
            gaps.count++;
            gaps.fitting += is_period(gap * scale);
            gaps.cycles += gap;
        }
        follows_sample = event->stamp == STAMP_ON_TIME;
        gap = 0;
    }
    return gaps;
}

/* The prescaler that host time suggests, or 1. A clock that stops in sleep would look the same. */
static uint32_t suggested_by_host(const struct witness *witness)
{
    size_t asleep = 0, awake = 0;
    for (const struct event *event = witness->events; event < witness->events + witness->end; event++) {
        asleep += event->kind == PACKET_SLEEP;
        awake += event->kind == PACKET_SAMPLE;
    }
    for (uint32_t scale = 4; scale <= 64; scale *= 4)
        if (witness->host_tick > scale / HOST_TOLERANCE && witness->host_tick < scale * HOST_TOLERANCE)
            return asleep || (awake && witness->never_waits) ? scale : 1;
    return 1;
}

static bool adopt_timebase(struct witness *witness, int bias_change)
{
    struct witness_findings *findings = &witness->findings;
    const uint32_t suggested = suggested_by_host(witness);
    uint32_t chosen = 0, choices = 0;
    bool host_decides = false;
    for (uint32_t scale = 1; scale <= (witness->prescaler_is_told ? 1 : 64); scale *= 4) {
        const struct gaps gaps = measure_gaps(witness, scale, bias_change * (int64_t)findings->prescaler);
        if (gaps.count < GAPS_FOR_A_TIMEBASE || gaps.fitting * 10 < gaps.count * 8)
            continue;
        choices++;
        /* No prescaler is usual. Whoever needs one has a slow link, and so the longest period. */
        chosen = chosen == 1 || host_decides ? chosen : scale;
        /* A --clock that is four times too high is as likely, unless samples would then come too fast for a
         * pin. */
        if (scale == suggested && scale > 1 && (scale > 4 || gaps.cycles < gaps.count * SLOW_TAP)) {
            chosen = scale;
            host_decides = true;
        }
    }
    if (!choices)
        return false;
    findings->bias_change = bias_change;
    findings->prescaler *= witness->scale = chosen;
    findings->prescaler_is_known |= choices == 1 || host_decides;
    return true;
}

void samples_find_timebase(struct witness *witness)
{
    if (witness->findings.counts_no_cycles || adopt_timebase(witness, 0) ||
        adopt_timebase(witness, witness->has_bias ? -1 : 1))
        return;
    const struct gaps gaps = measure_gaps(witness, 1, 0);
    if (gaps.count < GAPS_TO_FIND_NO_PERIOD || gaps.fitting * 4 > gaps.count)
        return;
    /* Writes to CYCCNT move the samples, but by less than they lie apart on any link with a pin. */
    witness->findings.cyccnt_is_written |= gaps.cycles >= gaps.count * (SLOW_TAP / 2);
    witness->findings.counts_no_cycles = !witness->findings.cyccnt_is_written && !witness->prescaler_is_told;
    witness->scale = !witness->findings.counts_no_cycles;
}
