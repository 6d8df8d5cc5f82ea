#include "src/trace/witness.h"

#include "probe/base/memory.h"
#include "src/trace/witness_state.h"

#include <stdlib.h>
#include <string.h>

enum {
    STUDIED_EVENTS = 4096,
    PART_LIMIT = 2048, /* events taken at a time */
    KEPT_EVENTS = 4,   /* of those passed on, to see what an entry follows */
    CAPACITY = KEPT_EVENTS + HELD_LIMIT + 2 * PART_LIMIT,
    REVIEW_CYCLES = 1 << 20,
    ABSENCES_TO_FORGET = 8,
    REVIEWS_IN_A_REST = 16,
    LONGEST_HELD_RUN = 1 << 21, /* cycles; a kernel may idle in a handler */
    TIMESTAMP_COUNTER_BITS = 21,
    OVERFLOWS_OF_A_FULL_LINK = 64,
    FULL_LINK_EVENTS = 64, /* the most between two of them */
    RESTS_OF_A_HABIT = 3,
    SLOWEST_BYTE_CYCLES = 1024, /* of a link */
};

#define NEVER (UINT64_C(1) << 63)
#define CONTEXT_NOT_KNOWN UINT32_MAX

/* An event as one vector, whose first half is its time. */
typedef uint64_t event_words __attribute__((vector_size(sizeof(struct event))));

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

struct witness *witness_new(struct event_sink sink)
{
    struct witness *witness = must_calloc(1, sizeof *witness);
    witness->sink = sink;
    witness->events = must_calloc(CAPACITY, sizeof *witness->events);
    witness->findings.prescaler = witness->scale = 1;
    for (size_t number = 0; number < SERIES_COUNT; number++)
        schedule(witness, number, 0, NEVER, number == SERIES_IGNORED ? UINT64_MAX : 0);
    forget_context(witness);
    return witness;
}

void witness_free(struct witness *witness)
{
    if (witness)
        free(witness->events);
    free(witness);
}

void witness_configure(struct witness *witness, const struct settings *settings)
{
    struct witness_findings *findings = &witness->findings;
    witness->has_bias = settings_get(settings, SETTING_TIMESTAMP_BIAS, 1);
    /* Where itmtop sets trace up, it turns the prescaler off. */
    witness->prescaler_is_told =
        settings_has(settings, SETTING_PRESCALER) || settings_has(settings, SETTING_PORTS);

    findings->cyccnt_is_written |= settings_get(settings, SETTING_CYCCNT_IS_WRITTEN, 0) != 0;
    if (!witness->prescaler_is_told)
        return;
    findings->prescaler = (uint32_t)MIN_OF(MAX_OF(settings_get(settings, SETTING_PRESCALER, 1), 1), 64);
    findings->prescaler_is_known = true;
    witness->scale = !findings->counts_no_cycles;
}

void witness_ignore_timestamps(struct witness *witness)
{
    witness->findings.counts_no_cycles = true;
    witness->scale = 0;
}

uint64_t witness_taken(const struct witness *witness)
{
    return witness->taken;
}

uint64_t witness_passed(const struct witness *witness)
{
    return witness->taken - (witness->end - witness->first);
}

uint64_t witness_held_bytes(const struct witness *witness)
{
    uint64_t bytes = 0;
    for (const struct event *event = witness->events + witness->first; event < witness->events + witness->end;
         event++)
        bytes +=
            event->kind == PACKET_SKIPPED ? event->value : event_length(event) + event_folded_length(event);
    return bytes;
}

bool witness_times(const struct witness *witness, uint64_t *first, uint64_t *latest)
{
    size_t last = witness->end;
    while (last && witness->events[last - 1].kind == PACKET_TIMESTAMP)
        last--;
    if (!last)
        return false;
    *first = witness->findings.has_timebase ? witness->first_time : witness->events[0].time;
    *latest = witness->events[last - 1].time;
    return true;
}

void witness_await_host(struct witness *witness, bool awaits)
{
    witness->awaits_host = awaits && !witness->prescaler_is_told && !witness->findings.has_timebase;
}

void witness_hear_host(struct witness *witness, double cycles_in_a_tick, bool never_waits)
{
    witness->never_waits = never_waits;
    witness->host_tick = cycles_in_a_tick;
    witness->awaits_host = false;
}

bool witness_is_awaiting_host(const struct witness *witness)
{
    return witness->awaits_host;
}

const struct witness_findings *witness_findings(const struct witness *witness)
{
    return &witness->findings;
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

/* The first event from `low` on that is later than `time`, or else `high`. */
static size_t search_after(const struct witness *witness, uint64_t time, size_t low, size_t high)
{
    if (low < high && witness->events[high - 1].time <= time)
        return high;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (witness->events[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The first held event that is later than `time`, or else the first that is not yet checked. */
static size_t first_after(const struct witness *witness, uint64_t time)
{
    return search_after(witness, time, witness->first, witness->checked);
}

/* As first_after(), but a packet with no timestamp may have come later than its time says. */
static size_t first_that_may_follow(const struct witness *witness, uint64_t time)
{
    size_t index = first_after(witness, time);
    for (size_t steps = 0; time != NEVER && index > witness->first && steps < FULL_LINK_EVENTS;
         steps++, index--) {
        const struct event *event = &witness->events[index - 1];
        if (event->stamp != STAMP_NONE || event->kind == PACKET_GAP || event->kind == PACKET_OVERFLOW)
            break;
    }
    return index;
}

struct stretch witness_survey(const struct witness *witness, uint64_t time, uint64_t cap)
{
    struct stretch stretch = {0};
    const size_t from = first_after(witness, time);
    uint64_t last_event = MAX_OF(time, witness->passed_time), last_packet = time, untimed_overflows = 0;
    for (size_t i = from; i < witness->checked; i++) {
        const struct event *event = &witness->events[i];
        /* A link that has room for nothing but overflow packets is not silent. */
        const bool ends_a_flood = untimed_overflows >= OVERFLOWS_OF_A_FULL_LINK;
        const uint64_t sending = ends_a_flood ? untimed_overflows * SLOWEST_BYTE_CYCLES : 0;
        const uint64_t silence = event->time - last_packet - MIN_OF(event->time - last_packet, sending);
        untimed_overflows =
            event->time > last_event ? 0 : untimed_overflows + (event->kind == PACKET_OVERFLOW);

        stretch.has_invalid |= event->kind == PACKET_INVALID;
        stretch.longest_timestamp = MAX_OF(stretch.longest_timestamp, event->time - last_event);
        last_event = event->time;
        const bool is_late = event->kind == PACKET_TIMESTAMP ? event->id != 0 : event->stamp == STAMP_LATE;
        if (event->stamp == STAMP_ON_TIME && !is_late && silence > stretch.longest_silence) {
            stretch.longest_silence = silence;
            stretch.silence_end = event->time;
            stretch.silent_in_handler = event->kind == PACKET_EXIT;
        }
        /* A timestamp that had to wait shows that the link was busy. */
        if (event->kind == PACKET_TIMESTAMP && !is_late)
            continue;
        stretch.busy += MIN_OF(silence, cap);
        last_packet = event->time;
    }
    return stretch;
}

enum verdict witness_explain(const struct witness *witness, uint64_t since, uint64_t period)
{
    const struct stretch stretch = witness_survey(witness, since, period);
    /* A halt of any length fills the counter again and again, and never gives more than it holds. */
    const bool possible = stretch.longest_timestamp <= (uint64_t)witness->findings.prescaler
                                                           << TIMESTAMP_COUNTER_BITS;
    if (stretch.has_invalid || witness->is_suspect)
        return VERDICT_DAMAGE;
    /* A full link is silent while it drains, since it drops what does not fit. */
    const uint64_t drain = witness->overflow_time > since ? 2 * LONGEST_SAMPLE_PERIOD : 0;
    if (possible && stretch.longest_silence > MAX_OF(period + drain / 2, drain))
        return VERDICT_HALT;
    return witness->overflow_time > since ? VERDICT_STARVED : VERDICT_DAMAGE;
}

bool witness_awaits_verdict(struct witness *witness)
{
    const struct series *samples = witness_series(witness, SERIES_SAMPLES);
    return series_is_anchored(samples) &&
           witness_survey(witness, samples->anchor, 0).longest_silence > 2 * (uint64_t)LONGEST_SAMPLE_PERIOD;
}

/* Time has been lost, so no phase holds any longer. */
static void lose_phases(struct witness *witness)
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

/* Of the events after `since`, up to the one being checked. */
static void take_back(struct witness *witness, uint64_t since, enum verdict verdict)
{
    static const enum gap_cause causes[] = {
        [VERDICT_DAMAGE] = GAP_DAMAGE, [VERDICT_HALT] = GAP_STANDSTILL, [VERDICT_STARVED] = GAP_STARVED};
    if (witness->is_suspect)
        since = MIN_OF(since, witness->suspect_since);
    lose_phases(witness);
    if (witness->is_studying)
        return;

    struct event *const events = witness->events;
    const size_t from = first_that_may_follow(witness, since);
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
    witness->findings.halts += verdict == VERDICT_HALT;
    insert_gap(witness, causes[verdict], kept);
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
        take_back(witness, since, VERDICT_DAMAGE);
}

static void check_end(struct witness *witness)
{
    const enum verdict verdict = witness->is_suspect ? VERDICT_DAMAGE : samples_check_end(witness);
    const uint64_t agreed = last_agreement(witness);
    if (verdict)
        take_back(witness, agreed, verdict);
    else if (interrupts_end_in_a_halt(witness, agreed))
        take_back(witness, agreed, VERDICT_HALT);
    lose_phases(witness);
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
    const enum verdict verdict = was_suspect ? VERDICT_DAMAGE : samples_check(witness, event);
    if (!verdict)
        return;
    const size_t index = witness->checked - 1;
    const bool is_on_time = event->stamp == STAMP_ON_TIME;
    take_back(witness, was_suspect ? NEVER : witness->series[SERIES_SAMPLES].anchor, verdict);
    if (is_on_time && witness->series[SERIES_SAMPLES].state == SERIES_UNANCHORED)
        witness_anchor(witness, SERIES_SAMPLES, witness->events[index].time);
}

static uint64_t checked_so_far(const struct witness *witness)
{
    return witness->taken - (witness->end - witness->checked);
}

static bool link_is_full(const struct witness *witness)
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
        link_is_full(witness) && silence > 2 * MAX_OF(witness->longest_rest, LONGEST_SAMPLE_PERIOD);
    if (is_a_rest && (!witness->is_studying || ++witness->rests < RESTS_OF_A_HABIT))
        take_back(witness, last, VERDICT_HALT);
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
        check_end(witness);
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
        const enum verdict verdict =
            interrupt_check(witness, event, follows_an_exit(witness, witness->checked - 1));
        if (verdict)
            take_back(witness, witness->series[event->value].anchor, verdict);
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

/* Ceases to wait for a series that has stopped, and now and then looks again at those that showed no period.
 */
static void review(struct witness *witness, uint64_t time)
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
        take_back(witness, NEVER, VERDICT_DAMAGE);
}

static void check(struct witness *witness)
{
    for (size_t until = 0; witness->checked < witness->end;) {
        if (until <= witness->checked && witness->review_time)
            until = search_after(witness, witness->review_time - 1, witness->checked, witness->end);
        check_quickly(witness, until);
        if (witness->checked == witness->end)
            return;
        const uint64_t review_time = witness->review_time, retractions = witness->findings.retractions;
        const bool is_packet = witness->events[witness->checked].kind != PACKET_TIMESTAMP;
        check_closely(witness);
        /* Timestamps alone are all that a halted core sends, so they bring no review. */
        const uint64_t time = witness->events[witness->checked - 1].time;
        if (is_packet && time >= witness->review_time)
            review(witness, time);
        if (review_time != witness->review_time || retractions != witness->findings.retractions)
            until = 0;
    }
}

/* Copies events, from the decoder's time to the time that is counted here. They may stay in their place. */
static void retime(struct witness *witness, struct event *to, const struct event *from, size_t count)
{
    const int bias_change = witness->findings.bias_change;
    const uint64_t scale = witness->scale,
                   bias = (uint64_t)(bias_change * (int64_t)witness->findings.prescaler);
    uint64_t last_raw = witness->last_raw, clock = witness->clock;
    witness->last_raw = from[count - 1].time;
    if (scale == 1 && !bias) {
        const event_words offset = {clock - last_raw, 0};
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            event_words words;
            memcpy(&words, from + i, sizeof words);
            words += offset;
            memcpy(to + i, &words, sizeof words);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            const uint64_t elapsed = from[i].time - last_raw;
            last_raw = from[i].time;
            clock += elapsed ? elapsed * scale + bias : 0;
            to[i] = from[i];
            to[i].time = clock;
        }
    }
    witness->clock = to[count - 1].time;
}

/* A capture may begin inside a packet, whose remains may spell an exception that never ran. */
static void doubt_a_lone_start(struct witness *witness, size_t studied)
{
    struct event *first = witness->events;
    if (studied < STUDIED_EVENTS / 16 || first->kind != PACKET_ENTER || first[1].kind != PACKET_OVERFLOW)
        return;
    for (const struct event *event = first + 1; event < first + studied; event++)
        if (event->kind >= PACKET_ENTER && event->kind <= PACKET_RETURN && event->value == first->value)
            return;
    first->stamp = STAMP_DOUBTED;
}

/* Damage among the first events must be found too, so the periods are learned from them beforehand. */
static void study(struct witness *witness)
{
    if (witness->findings.has_timebase || !witness->end)
        return;
    /* However the input was cut, the same packets are studied. */
    const size_t end = witness->end;
    witness->end = 0;
    for (size_t packets = 0; witness->end < end && packets < STUDIED_EVENTS; witness->end++)
        packets += witness->events[witness->end].kind != PACKET_TIMESTAMP;
    const size_t studied = witness->end;
    doubt_a_lone_start(witness, studied);
    samples_find_timebase(witness);
    witness->end = end;
    retime(witness, witness->events, witness->events, end);

    witness->end = studied;
    witness->is_studying = true;
    check(witness);
    review(witness, witness->events[studied - 1].time);
    lose_phases(witness);
    for (size_t i = 0; i < witness->listed_count; i++) {
        struct series *series = &witness->series[witness->listed[i]];
        /* One shift may be the damage, and more are the firmware's habit. */
        if (series->shifts < 2 && series->was_trusted)
            series->shifts = series->periods_to_trust = 0;
        series->absences = 0;
    }
    witness->is_studying = false;
    witness->findings.has_timebase = true;
    witness->awaits_host = false;
    witness->first_time = witness->events[0].time;
    witness->findings.missed_samples = witness->review_time = witness->small_shifts = 0;
    witness->checked = 0;
    witness->end = end;
    check(witness);
}

static void pass_on(struct witness *witness, size_t until)
{
    const size_t first = witness->first;
    if (until <= first)
        return;
    witness->first = until;
    witness->passed_time = witness->events[until - 1].time;
    witness->sink.take(witness->sink.context, witness->events + first, until - first);
}

static void pass_on_vouched(struct witness *witness)
{
    uint64_t limit = witness->is_suspect ? witness->suspect_since : NEVER;
    for (size_t i = 0; i < witness->listed_count; i++) {
        const struct series *series = witness_series(witness, witness->listed[i]);
        const bool are_samples = witness->listed[i] == SERIES_SAMPLES && series->state == SERIES_LEARNING &&
                                 series->absences < 2 && series->anchor;
        if (series_is_anchored(series) || are_samples)
            limit = MIN_OF(limit, series->anchor);
    }
    if (link_is_full(witness))
        limit = MIN_OF(limit, witness->overflow_time - 1);
    for (size_t depth = witness->depth; depth; depth--)
        if (witness->entered[depth] && witness->clock - witness->entered[depth] < LONGEST_HELD_RUN)
            limit = MIN_OF(limit, witness->entered[depth] - 1);
    const size_t overdue = witness->end - MIN_OF(witness->end, HELD_LIMIT / 2);
    pass_on(witness, MAX_OF(first_that_may_follow(witness, limit), overdue));
}

/* Keeps the events near the start of their array, and so in the cache. */
static void make_room(struct witness *witness)
{
    const size_t spent = witness->first - MIN_OF(witness->first, KEPT_EVENTS);
    if (spent < witness->end - witness->first)
        return;
    memmove(witness->events, witness->events + spent, (witness->end - spent) * sizeof *witness->events);
    witness->first -= spent;
    witness->checked -= spent;
    witness->end -= spent;
}

void witness_take(void *context, const struct event *events, size_t count)
{
    struct witness *witness = context;
    for (size_t part; count; events += part, count -= part) {
        part = MIN_OF(count, PART_LIMIT);
        make_room(witness);
        if (witness->findings.has_timebase)
            retime(witness, witness->events + witness->end, events, part);
        else
            memcpy(witness->events + witness->end, events, part * sizeof *events);
        witness->end += part;
        witness->taken += part;
        if (witness->findings.has_timebase) {

            check(witness);
        } else if (witness->end >= (witness->awaits_host ? HELD_LIMIT / 2 : 2 * STUDIED_EVENTS)) {
            study(witness);
        }
        if (witness->findings.has_timebase)
            pass_on_vouched(witness);
    }
    witness->findings.is_overflowing = witness->overflow_time > witness->clock;
}

void witness_hurry(struct witness *witness, bool is_silent)
{
    if (witness->awaits_host)
        return;
    study(witness);
    const uint64_t passed = witness_passed(witness);
    size_t until =
        is_silent ? witness->end : witness->first + (size_t)(MAX_OF(witness->held_at_hurry, passed) - passed);
    witness->held_at_hurry = witness->taken;
    if (until > witness->first && witness->is_suspect)
        take_back(witness, NEVER, VERDICT_DAMAGE);
    /* The timestamps of a core that may be halted wait for the packet that ends the silence. */
    while (until > witness->first && witness->events[until - 1].kind == PACKET_TIMESTAMP &&
           witness->events[until - 1].time >
               LONGEST_SAMPLE_PERIOD +
                   (until - 1 > witness->first ? witness->events[until - 2].time : witness->passed_time))
        until--;
    pass_on(witness, until);
    pass_on_vouched(witness);
}

void witness_flush(struct witness *witness)
{
    study(witness);
    if (witness->is_suspect)
        take_back(witness, NEVER, VERDICT_DAMAGE);
    pass_on(witness, witness->end);
}

void witness_end(struct witness *witness)
{
    study(witness);
    check_end(witness);
    pass_on(witness, witness->end);
}
