/* Puts each held event before its witness, and takes back what a witness contradicts. */
#include "probe/base/memory.h"
#include "src/trace/witness_state.h"

#include <string.h>

enum {
    REVIEW_CYCLES = 1 << 20,
    ABSENCES_TO_FORGET = 8,
    REVIEWS_IN_A_REST = 16,
    RESTS_OF_A_HABIT = 3,
};

#define CONTEXT_NOT_KNOWN UINT32_MAX

/* How each kind of packet is checked, as data, so that no branch depends on the kind. */
static const struct {
    /* Its series is `(value & series_masks[kind]) + series[kind]`, counted from SERIES_IGNORED. */
    uint32_t series_masks[PACKET_KIND_COUNT];
    ptrdiff_t series[PACKET_KIND_COUNT];
    uint32_t context_masks[PACKET_KIND_COUNT]; /* all ones if its value must be the running context */
    uint8_t depth_changes[PACKET_KIND_COUNT];
} rules = {
    .series_masks = {[PACKET_ENTER] = 0x1ff},
    .series = {[PACKET_ENTER] = -SERIES_IGNORED,
               [PACKET_SAMPLE] = SERIES_SAMPLES - SERIES_IGNORED,
               [PACKET_SLEEP] = SERIES_SAMPLES - SERIES_IGNORED,
               [PACKET_PROHIBITED] = SERIES_SAMPLES - SERIES_IGNORED,
               [PACKET_INVALID] = SERIES_LOSSES - SERIES_IGNORED,
               [PACKET_OVERFLOW] = SERIES_LOSSES - SERIES_IGNORED,
               [PACKET_GAP] = SERIES_LOSSES - SERIES_IGNORED},
    .context_masks = {[PACKET_EXIT] = UINT32_MAX, [PACKET_RETURN] = UINT32_MAX},
    .depth_changes = {[PACKET_ENTER] = 1, [PACKET_EXIT] = UINT8_MAX},
};

static void schedule(struct witness *witness, size_t number, uint64_t last, uint64_t wait, uint64_t window)
{
    witness->schedules.last[number] = last;
    witness->schedules.wait[number] = wait;
    witness->schedules.window[number] = window;
}

static void forget_context(struct witness *witness)
{
    witness->depth = 0;
    witness->running[0] = CONTEXT_NOT_KNOWN;
}

void witness_start_checks(struct witness *witness)
{
    for (size_t number = 0; number < SERIES_COUNT; number++)
        schedule(witness, number, 0, NEVER, number == SERIES_IGNORED ? UINT64_MAX : 0);
    forget_context(witness);
}

struct series *witness_series(struct witness *witness, unsigned number)
{
    struct series *series = &witness->series[number];
    if (!series->is_listed)
        witness->listed[witness->listed_count++] = (uint16_t)number;
    series->is_listed = true;
    if (series->state == SERIES_STEADY)
        series->anchor = series->last = witness->schedules.last[number];
    return series;
}

void witness_set_state(struct witness *witness, unsigned number, enum series_state state)
{
    struct series *series = witness_series(witness, number);
    series->state = state;
    if (state != SERIES_WAITING) {
        series->last = 0;
        series->count = series->streak = series->tries = series->candidate = 0;
    }
    schedule(witness, number, 0, NEVER, state == SERIES_RESTING ? UINT64_MAX : 0);
}

void witness_anchor(struct witness *witness, unsigned number, uint64_t time)
{
    struct series *series = &witness->series[number];
    if (!series_is_anchored(series))
        series->anchored_at = series->unbroken_since = time;
    series->state = SERIES_STEADY;
    series->anchor = series->last = time;
    series->count = series->streak = series->candidate = series->tries = 0;
    series->first_stray = 0;
    schedule(witness, number, time, series->period - series->tolerance, 2 * (uint64_t)series->tolerance);
}

void witness_lose_phases(struct witness *witness)
{
    for (size_t i = 0; i < witness->listed_count; i++) {
        const unsigned number = witness->listed[i];
        struct series *series = &witness->series[number];
        if (series_is_anchored(series)) {
            witness_set_state(witness, number, SERIES_UNANCHORED);
            series->was_trusted |=
                series->anchor - series->anchored_at >= FIRST_PERIODS_TO_TRUST * (uint64_t)series->period;
        }
        series->last = 0;
        if (series->state == SERIES_LEARNING)
            series->anchor = series->streak = 0;
    }
    witness->is_suspect = false;
    witness->overflow_time = 0;
    forget_context(witness);
}

static void insert_gap(struct witness *witness, enum gap_cause cause, uint64_t time)
{
    struct event *place = witness->events + witness->checked;
    memmove(place + 1, place, (witness->end - witness->checked) * sizeof *place);
    *place = (struct event){.time = time, .kind = PACKET_GAP, .id = (uint8_t)cause, .stamp = STAMP_NONE};
    witness->checked++;
    witness->end++;
    witness->taken++;
}

/* A fault's handler may reset the chip, and that must not hide the fault. Damage hardly ever spells the entry
 * of one, but by a flipped bit in another's, whose exit then follows. */
static bool is_a_fault(const struct witness *witness, size_t index)
{
    const struct event *entry = &witness->events[index];
    if (entry->kind != PACKET_ENTER || !is_fault(entry->value))
        return false;
    for (const struct event *later = entry + 1; later < witness->events + witness->checked; later++)
        if (later->kind == PACKET_EXIT || (later->kind == PACKET_RETURN && later->value))
            if (__builtin_popcount(later->value ^ entry->value) == 1)
                return false;
    return true;
}

void witness_take_back(struct witness *witness, uint64_t since, enum contradiction contradiction)
{
    static const enum gap_cause causes[] = {[CONTRADICTION_DAMAGE] = GAP_DAMAGE,
                                            [CONTRADICTION_HALT] = GAP_INFERRED_HALT,
                                            [CONTRADICTION_STARVED] = GAP_STARVED};
    if (witness->is_suspect)
        since = MIN_OF(since, witness->suspect_since);
    witness_lose_phases(witness);
    if (witness->is_studying)
        return;

    struct event *const events = witness->events;
    const size_t from = witness_first_that_may_follow(witness, since);
    const uint64_t kept = from > witness->first ? events[from - 1].time : witness->passed_time;
    const uint64_t removed = from < witness->checked ? events[witness->checked - 1].time - kept : 0;
    bool is_told = false;
    for (size_t i = from; i < witness->checked; i++) {
        events[i].time = kept;
        if (events[i].kind == PACKET_INVALID || events[i].kind == PACKET_GAP)
            is_told = true;
        else if (is_a_fault(witness, i))
            events[i].stamp = STAMP_NONE;
        else if (events[i].kind != PACKET_SKIPPED)
            events[i].stamp = STAMP_DOUBTED;
    }
    for (size_t i = witness->checked; i < witness->end; i++)
        events[i].time -= removed;
    witness->clock -= removed;
    witness->review_time = kept + REVIEW_CYCLES;

    witness->findings.retractions++;
    const bool is_the_last_one = witness->has_lost && witness->lost_at == kept;
    witness->has_lost = true;
    witness->lost_at = kept;
    if (is_told || is_the_last_one)
        return;
    witness->findings.halts += contradiction == CONTRADICTION_HALT;
    insert_gap(witness, causes[contradiction], kept);
}

/* When the witnesses last vouched for the time: the samples if they can, else the latest interrupt. */
static uint64_t last_agreement(struct witness *witness)
{
    uint64_t latest = 0;
    bool found = false;
    for (size_t i = 0; i < witness->listed_count; i++) {
        const struct series *series = witness_series(witness, witness->listed[i]);
        if (!series_is_anchored(series))
            continue;
        if (witness->listed[i] == SERIES_SAMPLES)
            return series->anchor;
        latest = MAX_OF(latest, series->anchor);
        found = true;
    }
    return found ? latest : NEVER;
}

/* Packets after `since` are damaged. Those that follow may be the remains of others, up to the next sample.
 */
static void suspect(struct witness *witness, uint64_t since)
{
    since = MIN_OF(since, last_agreement(witness));
    witness->small_shifts = 0;
    witness->suspect_since = witness->is_suspect ? MIN_OF(witness->suspect_since, since) : since;
    witness->is_suspect = since != NEVER;
    forget_context(witness);
    if (witness->series[SERIES_SAMPLES].state == SERIES_STEADY)
        witness_set_state(witness, SERIES_SAMPLES, SERIES_WAITING);
    if (witness->is_suspect && witness->series[SERIES_SAMPLES].state < SERIES_UNANCHORED)
        witness_take_back(witness, since, CONTRADICTION_DAMAGE);
}

void witness_check_end(struct witness *witness)
{
    const enum contradiction contradiction =
        witness->is_suspect ? CONTRADICTION_DAMAGE : samples_check_end(witness);
    const uint64_t agreed = last_agreement(witness);
    if (contradiction)
        witness_take_back(witness, agreed, contradiction);
    else if (interrupts_end_in_a_halt(witness, agreed))
        witness_take_back(witness, agreed, CONTRADICTION_HALT);
    witness_lose_phases(witness);
}

static void push(struct witness *witness, uint32_t number, uint64_t time)
{
    witness->depth++;
    witness->running[witness->depth] = number;
    witness->entered[witness->depth] = time;
}

static void check_nesting(struct witness *witness, const struct event *event)
{
    const uint32_t running = witness->running[witness->depth];
    if (event->value == running) {
        witness->depth = (uint8_t)(witness->depth - (event->kind == PACKET_EXIT && witness->depth));
    } else if (running != CONTEXT_NOT_KNOWN) {
        /* Either this packet is wrong, or the entry that it does not fit. */
        const uint64_t entered = witness->depth ? witness->entered[witness->depth] : event->time;
        const uint64_t since = event->time - entered < LONGEST_HELD_RUN ? entered : event->time;
        if (since && event->stamp != STAMP_NONE)
            suspect(witness, since - 1);
        forget_context(witness);
    } else if (event->kind == PACKET_RETURN && event->value) {
        push(witness, event->value, event->time);
    } else if (event->kind == PACKET_RETURN) {
        witness->running[0] = 0;
    }
}

static bool follows_an_exit(const struct witness *witness, size_t index)
{
    while (index && witness->events[index - 1].kind == PACKET_TIMESTAMP)
        index--;
    return index && witness->events[index - 1].kind == PACKET_EXIT;
}

static void check_sample(struct witness *witness, const struct event *event)
{
    const bool was_suspect = witness->is_suspect;
    const enum contradiction contradiction =
        was_suspect ? CONTRADICTION_DAMAGE : samples_check(witness, event);
    if (!contradiction)
        return;
    const size_t index = witness->checked - 1;
    const bool is_on_time = event->stamp == STAMP_ON_TIME;
    witness_take_back(witness, was_suspect ? NEVER : witness->series[SERIES_SAMPLES].anchor, contradiction);
    if (is_on_time && witness->series[SERIES_SAMPLES].state == SERIES_UNANCHORED)
        witness_anchor(witness, SERIES_SAMPLES, witness->events[index].time);
}

static uint64_t checked_so_far(const struct witness *witness)
{
    return witness->taken - (witness->end - witness->checked);
}

bool witness_link_is_full(const struct witness *witness)
{
    return witness->overflow_time && witness->close_overflows >= OVERFLOWS_OF_A_FULL_LINK &&
           checked_so_far(witness) - witness->overflow_serial <= FULL_LINK_EVENTS;
}

/* On a link that is always full no other witness can follow the time, but only a halt gives it a rest. */
static void check_overflow(struct witness *witness)
{
    const uint64_t last = witness->overflow_time - 1, time = witness->events[witness->checked - 1].time;
    const bool is_close = checked_so_far(witness) - witness->overflow_serial <= FULL_LINK_EVENTS;
    const uint64_t silence = witness->overflow_time && is_close && time > last
                                 ? witness_survey(witness, last, 0).longest_silence
                                 : 0;
    const bool is_a_rest =
        witness_link_is_full(witness) && silence > 2 * MAX_OF(witness->longest_rest, LONGEST_SAMPLE_PERIOD);
    if (is_a_rest && (!witness->is_studying || ++witness->rests < RESTS_OF_A_HABIT))
        witness_take_back(witness, last, CONTRADICTION_HALT);
    else
        witness->longest_rest = MAX_OF(witness->longest_rest, silence);
    witness->close_overflows = is_close ? witness->close_overflows + 1 : 0;
    witness->overflow_serial = checked_so_far(witness);
    witness->overflow_time = witness->events[witness->checked - 1].time + 1;
    forget_context(witness);
}

static void check_closely(struct witness *witness)
{
    const struct event *event = &witness->events[witness->checked];
    if (event->kind == PACKET_GAP) {
        witness_check_end(witness);
        witness->checked++;
        return;
    }
    witness->checked++;
    if (event->kind == PACKET_INVALID) {
        suspect(witness, NEVER);
    } else if (event->kind == PACKET_OVERFLOW) {
        check_overflow(witness);
    } else if (is_sample(event)) {
        check_sample(witness, event);
    } else if (event->kind == PACKET_ENTER && event->value) {
        push(witness, event->value, event->time);
        const enum contradiction contradiction =
            interrupt_check(witness, event, follows_an_exit(witness, witness->checked - 1));
        if (contradiction)
            witness_take_back(witness, witness->series[event->value].anchor, contradiction);
    } else if (event->kind == PACKET_EXIT || event->kind == PACKET_RETURN) {
        check_nesting(witness, event);
    }
}

/* Passes over the events that are as expected, at most up to the one at `until`. */
static void check_quickly(struct witness *witness, size_t until)
{
    const struct event *event = witness->events + witness->checked, *end = witness->events + until;
    struct schedules *const schedules = &witness->schedules;
    size_t depth = witness->depth;
#pragma GCC unroll 2
    for (; event < end; event++) {
        const size_t kind = event->kind;
        const uint32_t value = event->value;
        const uint64_t time = event->time;
        const ptrdiff_t number =
            SERIES_IGNORED + (ptrdiff_t)(value & rules.series_masks[kind]) + rules.series[kind];
        if (event->stamp != STAMP_ON_TIME)
            break;
        if (time - schedules->last[number] - schedules->wait[number] > schedules->window[number])
            break;
        if ((value ^ witness->running[depth]) & rules.context_masks[kind])
            break;
        schedules->last[number] = time;
        witness->running[depth + 1] = value;
        witness->entered[depth + 1] = time;
        depth = (uint8_t)(depth + rules.depth_changes[kind]);
    }
    witness->depth = (uint8_t)depth;
    witness->checked = (size_t)(event - witness->events);
}

void witness_review(struct witness *witness, uint64_t time)
{
    witness->review_time = time + REVIEW_CYCLES;
    witness->reviews++;
    for (size_t i = 0; i < witness->listed_count; i++) {
        const unsigned number = witness->listed[i];
        struct series *series = witness_series(witness, number);
        series->absences = series->anchor == series->reviewed_anchor ? series->absences + 1 : 0;
        series->reviewed_anchor = series->anchor;
        if (series_is_anchored(series) && series->absences >= ABSENCES_TO_FORGET)
            witness_set_state(witness, number, SERIES_UNANCHORED);
        if (number != SERIES_SAMPLES)
            interrupt_review(witness, number);
        if (series->state == SERIES_RESTING && witness->reviews % REVIEWS_IN_A_REST == 0)
            witness_set_state(witness, number, SERIES_LEARNING);
    }
    if (witness->is_suspect && time - witness->suspect_since > REVIEW_CYCLES)
        witness_take_back(witness, NEVER, CONTRADICTION_DAMAGE);
}

void witness_check(struct witness *witness)
{
    for (size_t until = 0; witness->checked < witness->end;) {
        if (until <= witness->checked && witness->review_time)
            until = witness_search_after(witness, witness->review_time - 1, witness->checked, witness->end);
        check_quickly(witness, until);
        if (witness->checked == witness->end)
            return;
        const uint64_t review_time = witness->review_time, retractions = witness->findings.retractions;
        const bool is_packet = witness->events[witness->checked].kind != PACKET_TIMESTAMP;
        check_closely(witness);
        /* Timestamps alone are all that a halted core sends, so they bring no review. */
        const uint64_t time = witness->events[witness->checked - 1].time;
        if (is_packet && time >= witness->review_time)
            witness_review(witness, time);
        if (review_time != witness->review_time || retractions != witness->findings.retractions)
            until = 0;
    }
}
