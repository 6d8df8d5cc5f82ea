#include "src/trace/align.h"

#include "probe/base/memory.h"

#include <limits.h>

/* A little over half of all bytes begin a believable packet, so noise passes for a run of 16 once in 10,000
 * tries. */
enum {
    RUN_TO_ALIGN = 16,
    RUN_TO_ALIGN_IN_NOISE = 48,
    NOISE_AFTER_BYTES = 64,
    RUN_TO_COUNT = 12,
    RUN_TO_COUNT_UNAIDED = 200,
    RUN_TO_COUNT_AT_AN_END = 4,
    RIVAL_SPAN = 12, /* two readings of the same bytes nearly always meet within this many */
};

struct run {
    size_t packets, doubtful, telling;
    size_t repeats;         /* writes to the port of the write before */
    size_t length, padding; /* in bytes */
    size_t before_zeros;    /* how many packets come before the first run of zeros, or SIZE_MAX */
    size_t first_sync;      /* how many packets come before it, or SIZE_MAX */
    bool broken;            /* as opposed to cut short by the limit or by the end of the bytes */
};

size_t align_count_zeros(const uint8_t *bytes, size_t size)
{
    size_t zeros = 0;
    while (zeros < size && !bytes[zeros])
        zeros++;
    return zeros;
}

static struct run walk(const uint8_t *bytes, size_t size, size_t most_packets, bool lenient)
{
    struct run run = {.before_zeros = SIZE_MAX, .first_sync = SIZE_MAX};
    unsigned port = UINT_MAX;
    bool after_timestamp = false;
    while (run.length < size && run.packets < most_packets) {
        const struct packet packet = packet_parse(bytes + run.length, size - run.length);
        if (!packet.length)
            break;
        /* A timestamp that stamps nothing comes only when its counter is full. */
        const bool needless = after_timestamp && packet.kind == PACKET_TIMESTAMP && packet.length == 1;
        const bool doubtful = needless || packet_is_doubtful(bytes + run.length, packet);
        after_timestamp = packet.kind == PACKET_TIMESTAMP;
        if (packet.kind == PACKET_INVALID || (doubtful && !lenient)) {
            run.broken = true;
            break;
        }
        if (packet.kind == PACKET_SYNC)
            run.first_sync = MIN_OF(run.first_sync, run.packets);
        if (packet.kind == PACKET_PADDING)
            run.before_zeros = MIN_OF(run.before_zeros, run.packets);
        if (packet.kind == PACKET_STIMULUS) {
            run.repeats += packet.id == port;
            port = packet.id;
        }
        run.length += packet.length;
        run.doubtful += doubtful;
        run.telling += align_is_distinctive(packet);
        *(packet.kind == PACKET_PADDING ? &run.padding : &run.packets) += 1;
    }
    return run;
}

/* Of two with one header: whether they name the same exception, or addresses in the same region. */
static bool is_alike(struct packet first, struct packet later)
{
    if (first.kind >= PACKET_ENTER && first.kind <= PACKET_RETURN)
        return later.kind == first.kind && later.value == first.value;
    return (first.kind != PACKET_SAMPLE && first.kind != PACKET_DATA_WRITE) ||
           later.value >> 24 == first.value >> 24;
}

/* Whether a packet like the first comes again. Real trace repeats itself; the debris of a torn packet does
 * not. */
static bool first_packet_recurs(const uint8_t *bytes, size_t size)
{
    const struct packet first = packet_parse(bytes, size);
    for (size_t at = first.length; at < size;) {
        const struct packet later = packet_parse(bytes + at, size - at);
        if (!later.length || later.kind == PACKET_INVALID)
            break;
        if (bytes[at] == bytes[0] && is_alike(first, later))
            return true;
        at += later.length;
    }
    return false;
}

/* An idle core sends one timestamp after another, and those must do. `bytes` hold at least two packets. */
static bool is_lone_timestamp(const uint8_t *bytes, size_t size)
{
    const struct packet first = packet_parse(bytes, size),
                        second = packet_parse(bytes + first.length, size - first.length);
    return first.kind == PACKET_TIMESTAMP && (second.kind != PACKET_TIMESTAMP || second.value != first.value);
}

static bool begins_run(const struct align_search *search, const uint8_t *bytes, size_t size)
{
    const bool noisy = search->skipped > NOISE_AFTER_BYTES;
    const bool at_start = search->cause == ALIGN_SEARCH_AT_START && search->skipped < PACKET_MAX_LENGTH;
    const size_t needed = noisy ? RUN_TO_ALIGN_IN_NOISE : RUN_TO_ALIGN;
    if (packet_parse(bytes, size).kind == PACKET_PADDING)
        return false;
    const struct run run = walk(bytes, size, needed, at_start && !search->skipped);
    if (run.first_sync == 0)
        return true;
    const bool cut_off = run.before_zeros != SIZE_MAX && run.before_zeros >= RUN_TO_COUNT_AT_AN_END;
    const bool short_but_clean = !noisy && (cut_off || (!run.broken && run.packets && size < ALIGN_HORIZON));
    const bool leads_to_sync = !noisy && run.first_sync != SIZE_MAX;
    const bool one_port = at_start && run.packets >= RUN_TO_COUNT_AT_AN_END && run.repeats + 1 == run.packets;
    if (run.packets < needed && !short_but_clean && !leads_to_sync && !one_port)
        return false;
    /* So few packets need not repeat, and come from a line that is mostly idle, where a gap tears none. */
    if (at_start || (short_but_clean && run.packets < needed))
        return true;
    /* Straight after noise a timestamp has nothing to stamp, and a false one would add any amount of time. */
    if ((search->cause == ALIGN_SEARCH_AFTER_NOISE || search->skipped >= PACKET_MAX_LENGTH) &&
        is_lone_timestamp(bytes, size))
        return false;
    return first_packet_recurs(bytes, size);
}

/* Of two readings, the one that finds more telling packets early on is the truer. */
static size_t early_evidence(const uint8_t *bytes, size_t size, size_t from)
{
    size_t evidence = 0;
    for (size_t at = from; at < MIN_OF(size, RIVAL_SPAN);) {
        const struct packet packet = packet_parse(bytes + at, size - at);
        if (!packet.length)
            break;
        if (align_is_distinctive(packet))
            evidence += first_packet_recurs(bytes + at, size - at);
        at += packet.length;
    }
    return evidence;
}

/* Offset 0 begins a run. So may the next few, and one of them may show a packet that it swallows. */
static size_t best_rival(const struct align_search *search, const uint8_t *bytes, size_t size)
{
    size_t best = 0, most = early_evidence(bytes, size, 0);
    for (size_t offset = 1; offset < MIN_OF(size, PACKET_MAX_LENGTH); offset++) {
        if (!begins_run(search, bytes + offset, size - offset))
            continue;
        const size_t evidence = early_evidence(bytes, size, offset);
        if (evidence > most) {
            most = evidence;
            best = offset;
        }
    }
    return best;
}

bool align_find(struct align_search *search, const uint8_t *bytes, size_t size, enum align_urgency urgency,
                size_t *skip)
{
    for (*skip = 0; *skip < size; ++*skip, search->skipped += !search->in_zeros) {
        const uint8_t *candidate = bytes + *skip;
        const size_t seen = MIN_OF(size - *skip, ALIGN_HORIZON);
        if (seen < ALIGN_HORIZON && (urgency == ALIGN_WAIT || !packet_parse(candidate, seen).length))
            return false;
        search->in_zeros =
            !*candidate && (search->in_zeros || packet_parse(candidate, seen).kind == PACKET_PADDING);
        if (begins_run(search, candidate, seen)) {
            *skip += best_rival(search, candidate, seen);
            return true;
        }
    }
    return false;
}

enum validity align_judge_first_timestamp(const uint8_t *bytes, size_t size, enum align_urgency urgency)
{
    const struct packet first = packet_parse(bytes, size);
    /* Timestamps that are late give way to other packets, so they can be far apart. */
    const size_t horizon = first.id ? ALIGN_LOOK_AHEAD : ALIGN_HORIZON, seen = MIN_OF(size, horizon);
    size_t sources = 0, stamps = 0;
    for (size_t at = first.length; at < seen;) {
        const struct packet packet = packet_parse(bytes + at, seen - at);
        if (!packet.length)
            break;
        if (packet.kind == PACKET_INVALID)
            return VALIDITY_STRAY;
        if (packet.kind == PACKET_TIMESTAMP && at >= ALIGN_MISREAD_BYTES)
            return VALIDITY_GENUINE;
        *(packet.kind == PACKET_TIMESTAMP ? &stamps : &sources) += 1;
        at += packet.length;
    }
    if (seen < horizon && urgency == ALIGN_WAIT)
        return VALIDITY_UNDECIDED;
    return seen < horizon && (stamps + 1) * 4 > sources ? VALIDITY_GENUINE : VALIDITY_STRAY;
}

static size_t run_to_count(const struct run *run, bool at_start)
{
    if (at_start || !run->broken)
        return RUN_TO_COUNT_AT_AN_END;
    if (run->telling * 8 >= run->packets)
        return RUN_TO_COUNT;
    return run->repeats * 3 >= run->packets ? RUN_TO_ALIGN_IN_NOISE : RUN_TO_COUNT_UNAIDED;
}

static struct itm_score measure_stretch(const uint8_t *bytes, size_t size, size_t least_packets)
{
    const struct run all = walk(bytes, size, SIZE_MAX, true);
    if (!all.broken && all.packets >= least_packets && (all.doubtful <= 8 || all.doubtful * 4 <= all.packets))
        return (struct itm_score){.good_bytes = all.length - all.padding, .flawless = true};

    struct itm_score score = {0};
    for (size_t at = 0; at < size;) {
        const struct run run = walk(bytes + at, size - at, SIZE_MAX, false);
        const bool at_start = at < PACKET_MAX_LENGTH && !score.good_bytes;
        if (run.packets >= run_to_count(&run, at_start)) {
            if (at_start)
                score = (struct itm_score){.flawless = !run.broken};
            score.breaks += run.broken;
            score.good_bytes += run.length - run.padding;
            at += run.length;
            if (!run.broken)
                break;
        } else {
            /* A long run, or one of zeros, is stepped over at once, or this would take quadratic time. */
            const size_t step = run.packets >= RUN_TO_COUNT ? run.length
                                : run.packets               ? 1
                                                            : MAX_OF(run.padding, 1);
            score.bad_bytes += step;
            at += step;
        }
    }
    return score;
}

/* Where the first long run of zeros starts, or `size`. */
static size_t find_long_zeros(const uint8_t *bytes, size_t size)
{
    size_t zeros = 0;
    for (size_t at = 0; at < size; at++) {
        zeros = bytes[at] ? 0 : zeros + 1;
        if (zeros == ALIGN_LONG_ZEROS)
            return at + 1 - zeros;
    }
    return size;
}

struct itm_score align_measure(const uint8_t *bytes, size_t size)
{
    const size_t leading = align_count_zeros(bytes, size);
    if (leading >= PACKET_SYNC_LENGTH) {
        const size_t skip = leading + (leading < size && bytes[leading] == 0x80);
        bytes += skip;
        size -= skip;
    }
    if (find_long_zeros(bytes, size) == size)
        return measure_stretch(bytes, size, 1);
    struct itm_score all = {.flawless = true};
    for (size_t at = 0; at < size;) {
        const size_t length = find_long_zeros(bytes + at, size - at);
        const size_t zeros = align_count_zeros(bytes + at + length, size - at - length);
        if (length) {
            /* The first zeros may be the end of the last packet. */
            const struct itm_score part = measure_stretch(
                bytes + at, length + MIN_OF(zeros, PACKET_SYNC_LENGTH - 2), RUN_TO_COUNT_AT_AN_END);
            all.good_bytes += part.good_bytes;
            all.bad_bytes += part.bad_bytes;
            all.breaks += part.breaks;
            all.flawless &= part.flawless;
        }
        all.zero_runs += zeros != 0;
        at += length + zeros;
        at += zeros && at < size && bytes[at] == 0x80; /* which makes them a sync */
    }
    all.flawless &= all.good_bytes != 0;
    return all;
}

double itm_score_share(struct itm_score score)
{
    return score.good_bytes ? (double)score.good_bytes / (double)(score.good_bytes + score.bad_bytes) : 0;
}

bool itm_score_is_trace(struct itm_score score)
{
    /* Under a half, so that a search which fails can drop half of what it holds and lose no trace. */
    const double share = itm_score_share(score);
    return score.flawless || share >= 0.8 || (share >= 0.45 && score.good_bytes >= 128);
}
