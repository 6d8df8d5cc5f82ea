#include "tests/unit/damage_trials.h"

#include "tests/support/random.h"

#include <stdlib.h>

static void keep_events(void *context, const struct event *events, size_t count)
{
    struct outcome *outcome = context;
    for (const struct event *event = events; event < events + count; event++) {
        outcome->time = event->time;
        outcome->losses += event->kind == PACKET_INVALID || event->kind == PACKET_GAP;
        if (event->kind == PACKET_TIMESTAMP || event->kind == PACKET_PADDING || event->kind == PACKET_SKIPPED)
            continue;
        outcome->events =
            must_reserve(outcome->events, &outcome->capacity, outcome->count + 1, sizeof *event);
        outcome->events[outcome->count++] = *event;
    }
}

struct outcome outcome_of(const struct bytes *bytes, enum framing wanted, size_t piece)
{
    struct outcome outcome = {0};
    struct decoder *decoder = decoder_new((struct event_sink){keep_events, &outcome}, false);
    struct frames *frames = frames_new(decoder);
    frames_choose(frames, wanted, 0);
    for (size_t at = 0; at < bytes->size; at += piece ? piece : bytes->size) {
        frames_feed(frames, bytes->data + at, piece ? MIN_OF(piece, bytes->size - at) : bytes->size);
        if (piece)
            frames_hurry(frames);
        decoder_deliver(decoder);
    }
    frames_end(frames);
    decoder_deliver(decoder);
    outcome.found = *frames_findings(frames);
    frames_free(frames);
    decoder_free(decoder);
    return outcome;
}

void outcome_free(struct outcome *outcome)
{
    free(outcome->events);
}

/* One period of the trace, and the packets in it. */
struct pattern {
    struct bytes bytes;
    struct packet packets[64];
    size_t count;
};

static void add_write(struct pattern *pattern, unsigned port, uint32_t value, unsigned size)
{
    value &= UINT32_MAX >> (32 - 8 * size);
    encode_stimulus(&pattern->bytes, port, value, size);
    pattern->packets[pattern->count++] = (struct packet){value, PACKET_STIMULUS, (uint8_t)port, 0};
}

static void add_hardware(struct pattern *pattern, enum packet_kind kind, uint32_t value)
{
    if (kind <= PACKET_RETURN)
        encode_exception(&pattern->bytes, kind, value);
    else
        encode_hardware(&pattern->bytes, kind == PACKET_DATA_WRITE ? 17 : 2, value,
                        kind == PACKET_SLEEP ? 1 : 4);
    pattern->packets[pattern->count++] = (struct packet){.value = value, .kind = (uint8_t)kind};
}

enum traffic {
    TRAFFIC_TEXT,
    TRAFFIC_TASK_PORT,
    TRAFFIC_NUMBERS,
    TRAFFIC_SAMPLES,
    TRAFFIC_INTERRUPT,
    TRAFFIC_TASK_POINTER,
    TRAFFIC_MIXED,
};

struct habits {
    unsigned size, port;
    uint32_t base, irq;
};

static void add_step(struct pattern *pattern, enum traffic traffic, struct habits habits, unsigned step,
                     uint64_t *seed)
{
    static const char line[] = "Heat (max) 88 ok\r\n  ";
    uint32_t text = 0;
    for (unsigned i = 0; traffic == TRAFFIC_TEXT && i < habits.size; i++)
        text |= (uint32_t)line[step * habits.size + i] << 8 * i;
    if (traffic == TRAFFIC_TEXT)
        add_write(pattern, habits.port, text, habits.size);
    else if (traffic == TRAFFIC_TASK_PORT)
        add_write(pattern, habits.port, 0x20000000 + habits.base + 0x100 * step, 4);
    else if (traffic == TRAFFIC_NUMBERS)
        add_write(pattern, habits.port, random_between(seed, 0, 1) ? step : (uint32_t)random_next(seed),
                  habits.size);
    else if (traffic == TRAFFIC_SAMPLES && step == 1)
        add_hardware(pattern, PACKET_SLEEP, 0);
    else if (traffic == TRAFFIC_SAMPLES)
        add_hardware(pattern, PACKET_SAMPLE, 0x08000000 + habits.base + 2 * step);
    else if (traffic == TRAFFIC_INTERRUPT)
        add_hardware(pattern, PACKET_ENTER + step % 3, step % 3 == 2 ? 0 : habits.irq);
    else
        add_hardware(pattern, PACKET_DATA_WRITE, 0x20000000 + habits.base + 0x60 * step);
}

static struct pattern make_pattern(uint64_t *seed)
{
    struct pattern pattern = {0};
    struct habits habits;
    const enum traffic mix = random_between(seed, TRAFFIC_TEXT, TRAFFIC_MIXED);
    habits.size = 1U << random_between(seed, 0, 2);
    habits.port = random_between(seed, 0, random_between(seed, 0, 1) ? 2 : 31);
    const uint32_t ticks =
        random_between(seed, 0, 3) ? random_between(seed, 7, 64U << 4 * random_between(seed, 0, 3)) : 0;
    habits.base = random_between(seed, 0, 0x400) * 4;
    habits.irq = random_between(seed, 14, 80);
    const unsigned steps = mix == TRAFFIC_TEXT        ? 20 / habits.size
                           : mix == TRAFFIC_INTERRUPT ? 3
                                                      : random_between(seed, 1, 4);
    for (unsigned step = 0; step < steps; step++) {
        const enum traffic traffic =
            mix == TRAFFIC_MIXED ? random_between(seed, TRAFFIC_TASK_PORT, TRAFFIC_TASK_POINTER) : mix;
        add_step(&pattern, traffic, habits, step, seed);
        if (ticks)
            encode_timestamp(&pattern.bytes, ticks, 0);
    }
    return pattern;
}

static bool is_in(const struct pattern *pattern, const struct event *event)
{
    for (const struct packet *packet = pattern->packets; packet < pattern->packets + pattern->count; packet++)
        if (packet->kind == event->kind && packet->id == event->id && packet->value == event->value)
            return true;
    return false;
}

static void insert_zeros(struct bytes *bytes, size_t at, size_t count)
{
    const size_t after = bytes->size - at;
    for (size_t i = 0; i < count; i++)
        bytes_add(bytes, 0);
    memmove(bytes->data + at + count, bytes->data + at, after);
    memset(bytes->data + at, 0, count);
}

static void do_harm(struct bytes *bytes, enum harm harm, size_t period, uint64_t *seed)
{
    const size_t zeros = random_between(seed, 12, 16U << random_between(seed, 0, 11));
    /* A reading is known to be the wrong one only by the packets before it. */
    const size_t at =
        random_between(seed, (uint32_t)MIN_OF(100 + period, bytes->size / 2), (uint32_t)bytes->size * 3 / 4);
    if (harm == HARM_LOST_BYTE)
        bytes_remove(bytes, at, 1);
    else if (harm != HARM_NONE)
        insert_zeros(bytes, harm == HARM_ZEROS_FIRST ? 0 : at, zeros);
}

static const char *judge(const struct outcome *outcome, struct trial trial, const struct pattern *pattern,
                         size_t periods, enum framing framing)
{
    /* In bytes of ITM trace: what realigning may cost. */
    static const size_t costs[WRAP_COUNT] = {128, 1500, 1500, 400};
    const bool harmed = trial.harm == HARM_LOST_BYTE || trial.harm == HARM_ZEROS_WITHIN;
    const size_t sent = periods * pattern->count;
    const size_t allowed =
        harmed ? costs[trial.wrapping] * pattern->count / MAX_OF(pattern->bytes.size, 1) : 0;
    size_t right = 0;
    for (size_t i = 0; i < outcome->count; i++)
        right += is_in(pattern, &outcome->events[i]);
    if (!outcome->found.ever_decoding)
        return "refused";
    if (outcome->found.framing != framing || outcome->found.stream != (framing != FRAMING_ITM))
        return "wrong framing";
    if (right + allowed < sent)
        return "packets are missing";
    if (!harmed && (outcome->count != sent || outcome->found.noise_bytes))
        return "false loss";
    if (harmed && !outcome->losses && !outcome->found.noise_bytes &&
        (right + 2 < sent || (trial.harm == HARM_ZEROS_WITHIN && framing == FRAMING_ITM)))
        return "silent loss";
    return NULL;
}

const char *trial_run(struct trial trial)
{
    static const enum framing framings[WRAP_COUNT] = {FRAMING_ITM, FRAMING_TPIU, FRAMING_TPIU, FRAMING_OFLOW};
    uint64_t seed = trial.seed;
    struct pattern pattern = make_pattern(&seed);
    const size_t periods =
        1 + random_between(&seed, 300, 400U << random_between(&seed, 0, 6)) / MAX_OF(pattern.bytes.size, 1);
    struct bytes trace = {0}, bytes = {0};
    for (size_t i = 0; i < periods; i++)
        bytes_append(&trace, pattern.bytes.data, pattern.bytes.size);
    if (trial.wrapping == WRAP_PLAIN)
        bytes_append(&bytes, trace.data, trace.size);
    else if (trial.wrapping == WRAP_OFLOW)
        bytes = encode_oflow(&trace, 1, 64, seed);
    else
        bytes =
            encode_tpiu(&trace, (const uint8_t[]){1}, 1,
                        (struct tpiu_style){.idleness = trial.wrapping == WRAP_TPIU_DENSE ? 0 : 50}, seed);
    do_harm(&bytes, trial.harm, pattern.bytes.size, &seed);
    const enum framing framing = framings[trial.wrapping];
    struct outcome outcome = outcome_of(&bytes, trial.forced ? framing : FRAMING_AUTO,
                                        trial.slow ? random_between(&seed, 16, 200) : 0);
    const char *fault = judge(&outcome, trial, &pattern, periods, framing);
    outcome_free(&outcome);
    bytes_free(&bytes);
    bytes_free(&trace);
    bytes_free(&pattern.bytes);
    return fault;
}
