#include "src/trace/decoder.h"

#include "probe/base/memory.h"
#include "src/trace/align.h"
#include "src/trace/page.h"
#include "src/trace/pairs.h"
#include "src/trace/slip.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_EVENTS = 4096, /* each batch has a fixed cost in the witness and the profile */
    UNSTAMPED_LIMIT = 100,
    /* Slipped frames give a few believable packets before an invalid one, so a wary decoder can take these
     * back. */
    RETRACTABLE_PACKETS = 10,
    RETRACTABLE_EVENTS = 64,
    /* Consumed bytes that are kept, also to find a sync whose first zeros were taken for payload. */
    LOOK_BACK = SLIP_LOOK_BACK,
    /* A timestamp leads one to expect so many packets to have one, and several so many more. */
    CREDIT_OF_TIMESTAMP = 8,
    MOST_CREDIT = 64,
    LEAST_CREDIT = -32,
    BUFFER_SIZE = 4 * DECODER_PAUSE_LIMIT,
};

struct decoder {
    struct event_sink sink;
    bool every_packet, wary, paused, aligned;
    bool unbroken;   /* packets have come since the last loss */
    bool stamping;   /* timestamps have come often enough to be no damage */
    int credit;      /* above 0 while timestamps are expected */
    bool after_halt; /* the next timestamp counts time for which the core stood still */
    struct align_search search;
    uint64_t skipped; /* bytes in this search for alignment, and not yet reported */
    uint64_t time;
    uint32_t prescaler, bias;
    size_t zeros;          /* of padding, just consumed */
    uint64_t since_search; /* bytes; not counted by the fast path */
    enum page_place place;
    struct paging paging;
    struct slip_watch slips;

    uint64_t delivered_time; /* of the last event that the sink has */
    size_t vouched;          /* events before this one cannot be taken back */
    size_t stamped, count;   /* events from `stamped` on wait for their timestamp */
    struct event events[BATCH_EVENTS + UNSTAMPED_LIMIT];

    size_t at, end;
    uint8_t bytes[BUFFER_SIZE];
};

static void drop_bytes(struct decoder *decoder)
{
    memset(decoder->bytes, 0xff, LOOK_BACK);
    decoder->at = decoder->end = LOOK_BACK;
}

struct decoder *decoder_new(struct event_sink sink, bool every_packet)
{
    struct decoder *decoder = must_calloc(1, sizeof *decoder);
    decoder->sink = sink;
    decoder->every_packet = every_packet;
    decoder_set_timebase(decoder, 1, 1);
    drop_bytes(decoder);
    decoder->place = PAGE_AFTER_SEARCH;
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder);
}

void decoder_set_timebase(struct decoder *decoder, uint32_t prescaler, uint32_t bias)
{
    decoder->prescaler = prescaler;
    decoder->bias = bias;
}

/* Timestamps are not counted, since whether one is an event of its own depends on how the input was cut. */
static size_t first_retractable(const struct decoder *decoder)
{
    size_t first = decoder->count;
    for (int packets = 0; packets < RETRACTABLE_PACKETS && first > decoder->vouched &&
                          decoder->count - first < RETRACTABLE_EVENTS;)
        packets += decoder->events[--first].kind != PACKET_TIMESTAMP;
    return first;
}

void decoder_deliver(struct decoder *decoder)
{
    const size_t ready =
        decoder->wary ? MIN_OF(decoder->stamped, first_retractable(decoder)) : decoder->stamped;
    if (!ready)
        return;
    decoder->sink.take(decoder->sink.context, decoder->events, ready);
    decoder->delivered_time = decoder->events[ready - 1].time;
    decoder->count -= ready;
    decoder->stamped -= ready;
    decoder->vouched -= MIN_OF(decoder->vouched, ready);
    memmove(decoder->events, decoder->events + ready, decoder->count * sizeof(struct event));
}

static void retract(struct decoder *decoder)
{
    for (const size_t first = first_retractable(decoder); decoder->count > first;) {
        const struct event *event = &decoder->events[--decoder->count];
        decoder->skipped +=
            event->kind == PACKET_SKIPPED ? event->value : event_length(event) + event_folded_length(event);
    }
    if (decoder->count < decoder->stamped) {
        decoder->stamped = decoder->count;
        decoder->time = decoder->count ? decoder->events[decoder->count - 1].time : decoder->delivered_time;
    }
}

static void stamp_waiting(struct decoder *decoder, enum stamp stamp)
{
    for (; decoder->stamped < decoder->count; decoder->stamped++) {
        decoder->events[decoder->stamped].time = decoder->time;
        decoder->events[decoder->stamped].stamp = (uint8_t)stamp;
    }
}

static void queue(struct decoder *decoder, struct packet packet)
{
    if (decoder->count - decoder->stamped >= UNSTAMPED_LIMIT && packet.kind != PACKET_TIMESTAMP)
        stamp_waiting(decoder, STAMP_NONE);
    if (decoder->count >= BATCH_EVENTS)
        decoder_deliver(decoder);
    decoder->events[decoder->count++] =
        (struct event){.value = packet.value, .kind = packet.kind, .id = packet.id, .lengths = packet.length};
}

/* A timestamp from beyond a loss says nothing sure about the packets before it. */
static void queue_loss(struct decoder *decoder, struct packet packet)
{
    queue(decoder, packet);
    stamp_waiting(decoder, STAMP_NONE);
}

/* For damage that shows in no one byte. */
static void queue_damage(struct decoder *decoder)
{
    queue_loss(decoder, (struct packet){.kind = PACKET_INVALID});
}

/* Before the first packet nothing can be lost, and two losses in a row are one. */
static void break_run(struct decoder *decoder)
{
    if (decoder->unbroken)
        queue_damage(decoder);
    decoder->unbroken = false;
}

static void report_skipped(struct decoder *decoder)
{
    while (decoder->skipped) {
        const uint32_t part = (uint32_t)MIN_OF(decoder->skipped, UINT32_MAX);
        queue_loss(decoder, (struct packet){.kind = PACKET_SKIPPED, .value = part});
        decoder->skipped -= part;
    }
}

static void start_search(struct decoder *decoder, enum align_search_cause cause)
{
    decoder->aligned = false;
    decoder->zeros = 0;
    decoder->since_search = 0;
    decoder->place = PAGE_AFTER_SEARCH;
    decoder->search = (struct align_search){.cause = cause};
}

/* Returns the length of the rest of a sync that began inside the packet before, or 0. */
static size_t torn_sync_length(const uint8_t *at, size_t size)
{
    static const uint8_t sync[PACKET_SYNC_LENGTH] = {0, 0, 0, 0, 0, 0x80};
    const size_t zeros = align_count_zeros(at, size);
    return zeros < size && memcmp(at + zeros + 1 - sizeof sync, sync, sizeof sync) == 0 ? zeros + 1 : 0;
}

/* The byte at hand begins no packet, or none that was sent. */
static void take_invalid(struct decoder *decoder)
{
    const uint8_t *at = decoder->bytes + decoder->at;
    const size_t torn = torn_sync_length(at, decoder->end - decoder->at);
    const bool in_zeros = decoder->zeros != 0;
    queue_loss(decoder, (struct packet){.kind = PACKET_INVALID, .value = *at, .length = 1});
    decoder->at++;
    decoder->paused = decoder->wary;
    paging_take_damage(&decoder->paging);
    if (torn > 1 && !in_zeros) {
        queue(decoder, (struct packet){.kind = PACKET_SYNC, .length = (uint8_t)(torn - 1)});
        decoder->at += torn - 1;
        decoder->place = PAGE_AFTER_SYNC;
        paging_take_sync(&decoder->paging);
    } else {
        decoder->unbroken = false;
        start_search(decoder, ALIGN_SEARCH_AFTER_DAMAGE);
    }
}

/* The packet at hand is a misreading, and a real one begins `into` bytes on. */
static void take_slip(struct decoder *decoder, size_t into)
{
    queue_damage(decoder);
    decoder->at += into;
    decoder->skipped += into;
    report_skipped(decoder);
    decoder->paused = decoder->wary;
    paging_take_damage(&decoder->paging);
}

static void take_timestamp(struct decoder *decoder, struct packet packet)
{
    if (!decoder->after_halt)
        decoder->time += ((uint64_t)packet.value + decoder->bias) * decoder->prescaler;
    decoder->credit = MIN_OF(MAX_OF(decoder->credit, 0) + CREDIT_OF_TIMESTAMP, MOST_CREDIT);
    decoder->stamping |= decoder->credit == MOST_CREDIT;
    decoder->after_halt = false;
    queue(decoder, packet);
    stamp_waiting(decoder, packet.id ? STAMP_LATE : STAMP_ON_TIME);
}

static void take_packet(struct decoder *decoder, struct packet packet)
{
    decoder->at += packet.length;
    decoder->zeros = packet.kind == PACKET_PADDING ? decoder->zeros + 1 : 0;
    decoder->since_search += packet.length;
    if (packet.kind == PACKET_SYNC)
        decoder->place = PAGE_AFTER_SYNC;
    else if (decoder->place != PAGE_AFTER_SEARCH || decoder->since_search >= PACKET_MAX_LENGTH ||
             align_is_distinctive(packet))
        decoder->place = PAGE_AMONG_PACKETS;
    switch (packet.kind) {
    case PACKET_TIMESTAMP:
        take_timestamp(decoder, packet);
        return;
    case PACKET_OVERFLOW:
        queue_loss(decoder, packet);
        return;
    case PACKET_STIMULUS:
        if (!paging_take_write(&decoder->paging, packet.id))
            queue_damage(decoder);
        packet.id = (uint8_t)(decoder->paging.page * PORTS_PER_PAGE + packet.id);
        break;
    case PACKET_SYNC:
        paging_take_sync(&decoder->paging);
        break;
    default:
        break;
    }
    decoder->credit -= decoder->credit > LEAST_CREDIT && packet.kind != PACKET_PADDING;
    queue(decoder, packet);
}

/* Most valid packets are believed. These few would let one damaged byte mislead for long. */
static enum validity judge(struct decoder *decoder, struct packet packet, enum align_urgency urgency)
{
    const uint8_t *bytes = decoder->bytes + decoder->at;
    const size_t size = decoder->end - decoder->at;
    switch (packet.kind) {
    case PACKET_INVALID:
        return VALIDITY_STRAY;
    case PACKET_PADDING:
        return decoder->zeros < ALIGN_LONG_ZEROS ? VALIDITY_GENUINE : VALIDITY_STRAY;
    case PACKET_PAGE:
        return paging_take_page(&decoder->paging, bytes, size, decoder->place, urgency);
    case PACKET_TIMESTAMP:
        return decoder->stamping || decoder->credit > LEAST_CREDIT
                   ? VALIDITY_GENUINE
                   : align_judge_first_timestamp(bytes, size, urgency);
    default:
        return VALIDITY_GENUINE;
    }
}

/* False if it needs more bytes. */
static bool decode_packet(struct decoder *decoder, enum align_urgency urgency)
{
    const uint8_t *bytes = decoder->bytes + decoder->at;
    const struct packet packet = packet_parse(bytes, decoder->end - decoder->at);
    const enum validity validity = packet.length ? judge(decoder, packet, urgency) : VALIDITY_UNDECIDED;
    if (validity == VALIDITY_UNDECIDED)
        return false;
    if (validity == VALIDITY_GENUINE) {
        const size_t into = slip_watch_take(&decoder->slips, bytes, packet);
        if (into)
            take_slip(decoder, into);
        else
            take_packet(decoder, packet);
    } else if (packet.kind == PACKET_PAGE && decoder->place == PAGE_AFTER_SEARCH && !decoder->since_search) {
        decoder->at++;
        decoder->skipped++;
        report_skipped(decoder);
    } else {
        take_invalid(decoder);
    }
    return true;
}

static void decode_pairs(struct decoder *decoder)
{
    struct pair_run run = {decoder->bytes + decoder->at, decoder->events + decoder->count, decoder->time};
    pairs_decode(&run, decoder->bytes + decoder->end, decoder->events + BATCH_EVENTS, decoder->prescaler,
                 decoder->bias);
    if (run.at == decoder->bytes + decoder->at)
        return;
    decoder->place = PAGE_AMONG_PACKETS;
    slip_watch_take_known(&decoder->slips);
    decoder->at = (size_t)(run.at - decoder->bytes);
    decoder->stamped = decoder->count = (size_t)(run.event - decoder->events);
    decoder->time = run.time;
}

static bool regain_alignment(struct decoder *decoder, enum align_urgency urgency)
{
    size_t skip;
    decoder->aligned = align_find(&decoder->search, decoder->bytes + decoder->at, decoder->end - decoder->at,
                                  urgency, &skip);
    decoder->at += skip;
    decoder->skipped += skip;
    if (!decoder->aligned)
        return false;
    if (decoder->skipped >= PACKET_MAX_LENGTH) /* more than the rest of a packet that an end tore */
        break_run(decoder);
    report_skipped(decoder);
    decoder->unbroken = true;
    return true;
}

static void decode(struct decoder *decoder, enum align_urgency urgency)
{
    while (!decoder->paused && (decoder->aligned || regain_alignment(decoder, urgency))) {
        if (decoder->credit == MOST_CREDIT && !decoder->after_halt && decoder->stamped == decoder->count &&
            !decoder->every_packet)
            decode_pairs(decoder);
        if (decoder->at == decoder->end || !decode_packet(decoder, urgency))
            return;
    }
}

void decoder_feed(struct decoder *decoder, const uint8_t *bytes, size_t size)
{
    while (size) {
        const size_t spent = decoder->at - LOOK_BACK;
        memmove(decoder->bytes, decoder->bytes + spent, decoder->end - spent);
        decoder->at -= spent;
        decoder->end -= spent;

        const size_t part = MIN_OF(size, BUFFER_SIZE - decoder->end);
        memcpy(decoder->bytes + decoder->end, bytes, part);
        decoder->end += part;
        bytes += part;
        size -= part;
        decode(decoder, ALIGN_WAIT);
    }
}

void decoder_hurry(struct decoder *decoder)
{
    decode(decoder, ALIGN_NOW);
    /* Where there are timestamps, one will come for the last packets however long the link rests. */
    if (decoder->credit <= 0)
        stamp_waiting(decoder, STAMP_NONE);
    if (!decoder->paused)
        decoder->vouched = decoder->stamped;
}

void decoder_end(struct decoder *decoder)
{
    do {
        decoder->paused = false;
        decode(decoder, ALIGN_NOW);
    } while (decoder->paused);
    if (decoder->zeros) /* they led to no sync */
        break_run(decoder);
    decoder->skipped += decoder->end - decoder->at;
    report_skipped(decoder);
    stamp_waiting(decoder, STAMP_NONE);
    decoder->vouched = decoder->count;
    drop_bytes(decoder);
    start_search(decoder, ALIGN_SEARCH_AFTER_DAMAGE);
}

void decoder_gap(struct decoder *decoder, enum gap_cause cause, uint64_t bytes)
{
    decoder_end(decoder);
    if (cause == GAP_RESET || cause == GAP_SET_UP) /* timestamps may be on now */
        decoder->credit = MAX_OF(decoder->credit, 0);
    decoder->after_halt |= cause == GAP_HALT || cause == GAP_RESET;
    queue_loss(decoder, (struct packet){.kind = PACKET_GAP,
                                        .id = (uint8_t)cause,
                                        .value = (uint32_t)MIN_OF(bytes, UINT32_MAX)});
    decoder->vouched = decoder->count;
    decoder->unbroken = false;
    paging_take_gap(&decoder->paging);
}

void decoder_break(struct decoder *decoder)
{
    decoder_end(decoder);
    break_run(decoder);
    decoder->vouched = decoder->count;
}

void decoder_after_noise(struct decoder *decoder)
{
    break_run(decoder);
    start_search(decoder, ALIGN_SEARCH_AFTER_NOISE);
}

uint64_t decoder_bytes_adrift(const struct decoder *decoder)
{
    return decoder->aligned ? 0 : decoder->search.skipped;
}

void decoder_set_wary(struct decoder *decoder, bool wary)
{
    decoder->wary = wary;
}

void decoder_pause(struct decoder *decoder)
{
    decoder->paused = true;
}

bool decoder_is_paused(const struct decoder *decoder)
{
    return decoder->paused;
}

void decoder_resume(struct decoder *decoder, bool trust)
{
    decoder->paused = false;
    if (!trust) {
        retract(decoder);
        paging_take_damage(&decoder->paging);
        decoder->skipped += decoder->end - decoder->at;
        drop_bytes(decoder);
        decoder_gap(decoder, GAP_LINK, 0);
        return;
    }
    /* The check of the frames covers all that was kept, so an invalid packet in it is no cause to pause
     * again. */
    const bool wary = decoder->wary;
    decoder->wary = false;
    decode(decoder, ALIGN_WAIT);
    decoder->vouched = decoder->stamped;
    decoder->wary = wary;
}
