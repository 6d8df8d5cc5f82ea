#include "src/trace/witness.h"

#include "probe/base/memory.h"
#include "src/trace/witness_state.h"

#include <stdlib.h>
#include <string.h>

enum {
    STUDIED_EVENTS = 4096,
    PART_LIMIT = 4096, /* events taken at a time */
    KEPT_EVENTS = 4,   /* of those passed on, to see what an entry follows */
    CAPACITY = KEPT_EVENTS + HELD_LIMIT + 2 * PART_LIMIT,
};

/* An event as one vector, whose first half is its time. */
typedef uint64_t event_words __attribute__((vector_size(sizeof(struct event))));

struct witness *witness_new(struct event_sink sink)
{
    struct witness *witness = must_calloc(1, sizeof *witness);
    witness->sink = sink;
    witness->events = must_calloc(CAPACITY, sizeof *witness->events);
    witness->findings.prescaler = witness->scale = 1;
    witness_start_checks(witness);
    return witness;
}

void witness_free(struct witness *witness)
{
    if (!witness)
        return;
    free(witness->near_reset.events);
    free(witness->events);
    free(witness);
}

void witness_configure(struct witness *witness, const struct settings *settings)
{
    struct witness_findings *findings = &witness->findings;
    const uint64_t turn = settings_get(settings, SETTING_TURN, TURN_TIMED);
    /* Another turn may have coarser timestamps, for which what was learned is too strict. */
    for (size_t i = 0; turn != witness->turn && i < witness->listed_count; i++)
        witness_set_state(witness, witness->listed[i], SERIES_LEARNING);
    witness->turn = turn;
    witness->has_bias = settings_get(settings, SETTING_TIMESTAMP_BIAS, 1);
    witness->may_stall |= settings_get(settings, SETTING_BUFFER_BYTES, 0) != 0;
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

void witness_set_host_tick(struct witness *witness, double cycles_in_a_tick, bool never_waits)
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

/* A capture may begin inside a packet, whose remains may spell an exception or a write that never was. */
static void doubt_a_lone_start(struct witness *witness, size_t studied)
{
    struct event *first = witness->events;
    const bool is_entry = first->kind == PACKET_ENTER && first[1].kind == PACKET_OVERFLOW;
    /* The remains of a packet are too short to hold a write of a whole word. */
    const bool is_write = first->kind == PACKET_DATA_WRITE && event_length(first) < 5;
    if (studied < STUDIED_EVENTS / 16 || !(is_entry || is_write))
        return;
    for (const struct event *event = first + 1; event < first + studied; event++)
        if (is_write
                ? event->kind == first->kind && event->id == first->id &&
                      event_length(event) == event_length(first)
                : event->kind >= PACKET_ENTER && event->kind <= PACKET_RETURN && event->value == first->value)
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
    witness_check(witness);
    witness_review(witness, witness->events[studied - 1].time);
    witness_lose_phases(witness);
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
    witness_check(witness);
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
    if (witness_link_is_full(witness))
        limit = MIN_OF(limit, witness->overflow_time - 1);
    for (size_t depth = witness->depth; depth; depth--)
        if (witness->entered[depth] && witness->clock - witness->entered[depth] < LONGEST_HELD_RUN)
            limit = MIN_OF(limit, witness->entered[depth] - 1);
    const size_t overdue = witness->end - MIN_OF(witness->end, HELD_LIMIT / 2);
    pass_on(witness, MAX_OF(witness_first_that_may_follow(witness, limit), overdue));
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
    if (witness->expects_reset) {
        witness_hold_for_reset(witness, events, count);
        return;
    }
    for (size_t part; count; events += part, count -= part) {
        part = MIN_OF(count, PART_LIMIT);
        make_room(witness);
        if (witness->findings.has_timebase)
            retime(witness, witness->events + witness->end, events, part);
        else
            memcpy(witness->events + witness->end, events, part * sizeof *events);
        witness->end += part;
        witness->taken += part;
        if (witness->findings.has_timebase && witness->turn == TURN_COUNTED) {
            /* With no timestamps there is no clock to agree with. */
            pass_on(witness, witness->checked = witness->end);
        } else if (witness->findings.has_timebase) {
            witness_check(witness);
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
        witness_take_back(witness, NEVER, CONTRADICTION_DAMAGE);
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
        witness_take_back(witness, NEVER, CONTRADICTION_DAMAGE);
    pass_on(witness, witness->end);
}

void witness_expect_reset(struct witness *witness)
{
    witness->expects_reset = true;
}

bool witness_expects_reset(const struct witness *witness)
{
    return witness->expects_reset;
}

/* Of the events that may follow the reset, only the gap is taken, and none of their time. */
static void cut_at_reset(struct witness *witness)
{
    const struct event *events = witness->near_reset.events;
    const size_t count = witness->near_reset.count;
    witness->expects_reset = false;
    witness->near_reset.count = 0;
    if (!count)
        return;
    study(witness);
    const size_t kept = witness_count_before_reset(witness, events, count);
    witness_take(witness, events, kept);
    study(witness);
    witness->last_raw = events[count - 1].time;
    if (events[count - 1].kind == PACKET_GAP && witness->findings.has_timebase)
        witness_take(witness, events + count - 1, 1);
}

void witness_end(struct witness *witness)
{
    cut_at_reset(witness);
    study(witness);
    witness_check_end(witness);
    pass_on(witness, witness->end);
}
