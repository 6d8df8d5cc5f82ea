#include "src/trace/detect.h"

#include "src/trace/align.h"
#include "src/trace/oflow.h"
#include "src/trace/packet.h"
#include "src/trace/tpiu.h"

#include <limits.h>

enum {
    SLICE = 2048,      /* frames are looked for a slice at a time, since a lost byte moves them */
    SHORT_SLICE = 128, /* for input so short that one lost byte spoils every slice */
    COMMON_IDS = 4,    /* padding, two cores and an ETM */
    FEW_FRAMES = 4,
    ENDS_SCORE = 4 * TPIU_FRAME_SIZE, /* what the torn frames at the two ends can cost the right offset */
};

/* What comes of reading some bytes as TPIU frames from one offset. */
struct trial {
    unsigned fill, fill_after;
    struct itm_score itm; /* of the streams that look like ITM, together */
    size_t id_changes, distinct_ids, stray_ids, dirty_padding, syncs, slips;
    size_t foreign_bytes; /* in the streams that do not look like ITM */
    bool has_padding, starts_with_id;
    size_t itm_streams; /* those that look like ITM */
    uint8_t itm_id;     /* the last of them */
    long score;
};

static bool is_oflow(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    if (oflow_signature_length(bytes, size))
        return true;
    size_t filled = size; /* without the empty frames */
    for (size_t at = 0; at < size; at++)
        filled -= !bytes[at] && (!at || !bytes[at - 1]);
    struct oflow oflow;
    oflow_start(&oflow);
    streams_clear(scratch);
    bool damaged;
    for (size_t at = 0; at < size;)
        at += oflow_feed(&oflow, bytes + at, size - at, scratch, &damaged);
    /* One short frame in a few hundred is right by chance. */
    if (oflow.good_bytes >= 1024 && oflow.good_bytes / oflow.good_frames >= 256)
        return true;
    if (oflow.good_frames > 1)
        return oflow.good_bytes * 5 >= filled * 2;
    return oflow.good_frames && oflow.good_bytes + (oflow.good_bytes >= 16 ? oflow.fill : 0) == filled;
}

static void count_ids(struct tpiu *tpiu, struct trial *trial)
{
    for (size_t id = 0; id < STREAM_COUNT; id++) {
        trial->id_changes += tpiu->id_uses[id];
        trial->distinct_ids += tpiu->id_uses[id] != 0;
    }
    trial->has_padding = tpiu->id_uses[0];
    trial->stray_ids = trial->id_changes;
    for (int rank = 0; rank < COMMON_IDS; rank++) {
        size_t commonest = 0;
        for (size_t id = 1; id <= STREAM_LAST_SOURCE; id++)
            if (tpiu->id_uses[id] > tpiu->id_uses[commonest])
                commonest = id;
        trial->stray_ids -= tpiu->id_uses[commonest];
        tpiu->id_uses[commonest] = 0;
    }
}

/* The packets of the `expected` stream, if that is not 0, count double. */
static struct trial try_tpiu(const uint8_t *bytes, size_t size, unsigned fill, uint8_t expected,
                             struct streams *scratch)
{
    struct tpiu tpiu;
    enum tpiu_sign sign;
    tpiu_start(&tpiu, fill);
    streams_clear(scratch);
    for (size_t at = 0; at < size;)
        at += tpiu_feed(&tpiu, bytes + at, size - at, scratch, &sign);

    struct trial trial = {.fill = fill,
                          .fill_after = tpiu.fill,
                          .dirty_padding = tpiu.dirty_padding,
                          .syncs = tpiu.syncs,
                          .slips = tpiu.slips};
    trial.starts_with_id = !fill && !scratch->held[TPIU_NO_ID];
    count_ids(&tpiu, &trial);
    /* Believable ids show only whether the offset is odd or even. The packets inside settle the rest. */
    for (size_t id = 1; id < STREAM_COUNT && trial.stray_ids * 4 <= trial.id_changes; id++) {
        if (scratch->held[id] < 8 && size > 64)
            continue;
        const struct itm_score stream = align_measure(scratch->bytes[id], scratch->held[id]);
        if (itm_score_is_trace(stream)) {
            trial.itm.good_bytes += stream.good_bytes;
            trial.itm.bad_bytes += stream.bad_bytes;
            trial.itm.zero_runs += stream.zero_runs;
            trial.score += expected && (id == expected || id == TPIU_NO_ID) ? (long)stream.good_bytes : 0;
            trial.itm_streams += id != TPIU_NO_ID;
            trial.itm_id = id != TPIU_NO_ID ? (uint8_t)id : trial.itm_id;
        } else if (id != TPIU_NO_ID) {
            trial.foreign_bytes += stream.bad_bytes;
        }
    }
    const size_t faults = trial.itm.bad_bytes + trial.dirty_padding + 2 * trial.stray_ids + 16 * trial.slips;
    trial.score += (long)trial.itm.good_bytes - 8 * (long)faults;
    return trial;
}

static bool is_faultless(const struct trial *trial)
{
    return trial->itm.good_bytes && !trial->itm.bad_bytes && !trial->dirty_padding && !trial->stray_ids &&
           !trial->slips && !trial->foreign_bytes;
}

static struct trial best_tpiu(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    struct trial best = try_tpiu(bytes, size, 0, 0, scratch);
    if (best.starts_with_id && is_faultless(&best))
        return best;
    for (unsigned fill = 1; fill < TPIU_FRAME_SIZE; fill++) {
        const struct trial trial = try_tpiu(bytes, size, fill, 0, scratch);
        if (trial.score > best.score)
            best = trial;
    }
    return best;
}

static bool has_tidy_frames(const struct trial *trial, size_t size)
{
    return trial->stray_ids * 8 <= trial->id_changes && trial->dirty_padding * 64 <= size;
}

/* Plain packets with a lost byte here and there. Frames read that way break far more often. */
static bool is_nearly_flawless(struct itm_score plain)
{
    const size_t most_breaks =
        plain.good_bytes < SHORT_SLICE - ALIGN_MISREAD_BYTES ? 0 : 1 + plain.good_bytes / 512;
    return plain.good_bytes && plain.breaks <= most_breaks &&
           plain.bad_bytes <= most_breaks * ALIGN_MISREAD_BYTES / 2;
}

static bool holds_itm(const struct trial *trial, const uint8_t *bytes, size_t size, enum framing wanted)
{
    const double share = itm_score_share(trial->itm);
    if (!trial->id_changes || trial->slips > 1 || !has_tidy_frames(trial, size) || share < 0.8 ||
        trial->itm.good_bytes < MIN_OF(32, size / 8))
        return false;
    if (wanted == FRAMING_TPIU)
        return true;
    const struct itm_score plain = align_measure(bytes, size);
    const bool zeros_are_padding = plain.zero_runs && !trial->itm.zero_runs && is_faultless(trial);
    /* Periodic packets pass for frames of periodic packets, at one offset or another. */
    if (is_nearly_flawless(plain))
        return zeros_are_padding && share >= itm_score_share(plain) &&
               2 * trial->itm.good_bytes >= plain.good_bytes;
    return !itm_score_is_trace(plain) ||
           (share > itm_score_share(plain) && 2 * trial->itm.good_bytes >= plain.good_bytes);
}

/* Regular trace at a wrong baud rate can have few ids too, but hardly ever these marks of a formatter. */
static bool holds_other_trace(const struct trial *trial, size_t size)
{
    const bool marked =
        trial->syncs >= 2 || (trial->id_changes >= 8 && (trial->has_padding || trial->distinct_ids <= 2));
    return marked && has_tidy_frames(trial, size);
}

/* Frames hold trace in the slice at `at`. This finds where they begin, so that no noise before them is
 * decoded. */
static struct detection find_first_frame(const uint8_t *bytes, size_t size, size_t at,
                                         struct streams *scratch)
{
    size_t start = at - MIN_OF(at, SLICE);
    for (; start < MIN_OF(at + SLICE, size); start += TPIU_FRAME_SIZE) {
        const struct trial near = best_tpiu(bytes + start, MIN_OF(size - start, SLICE / 8), scratch);
        if (!near.stray_ids && !near.dirty_padding)
            break;
    }
    start = start < MIN_OF(at + SLICE, size) ? start : at;
    const size_t part = MIN_OF(size - start, SLICE);
    struct trial trial = best_tpiu(bytes + start, part, scratch);
    /* If the frames slip within the slice, those before the slip count, and they alone show the stream. */
    uint8_t stream = 0;
    for (size_t head = part / 2; !is_faultless(&trial) && head >= SHORT_SLICE / 2; head /= 2) {
        const struct trial early = best_tpiu(bytes + start, head, scratch);
        if (!is_faultless(&early))
            continue;
        const struct trial same = try_tpiu(bytes + start, head, trial.fill, 0, scratch);
        trial = early.score > same.score ? early : same;
        stream = trial.itm_streams == 1 && trial.itm_id <= STREAM_LAST_SOURCE ? trial.itm_id : 0;
    }
    return (struct detection){
        .framing = FRAMING_TPIU, .noise = start, .tpiu_fill = trial.fill, .stream = stream};
}

/* Whether much of the input is sound frames, when taken in short slices. */
static bool has_slipping_frames(const uint8_t *bytes, size_t size, enum framing wanted,
                                struct streams *scratch)
{
    size_t slices = 0, sound = 0;
    for (size_t at = 0; at + SHORT_SLICE <= size; at += SHORT_SLICE, slices++) {
        const size_t part = MIN_OF(size - at, 2 * SHORT_SLICE);
        struct trial trial = best_tpiu(bytes + at, part, scratch);
        bool holds = is_faultless(&trial) && holds_itm(&trial, bytes + at, part, wanted);
        if (!holds) {
            trial = best_tpiu(bytes + at, SHORT_SLICE, scratch);
            holds = is_faultless(&trial) && holds_itm(&trial, bytes + at, SHORT_SLICE, wanted);
        }
        sound += holds;
    }
    return sound && 3 * sound >= slices;
}

/* So few frames can pass for plain packets, but plain packets hardly ever end in a frame's padding. */
static bool is_a_few_padded_frames(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    if (size % TPIU_FRAME_SIZE || size / TPIU_FRAME_SIZE > FEW_FRAMES)
        return false;
    const struct trial trial = try_tpiu(bytes, size, 0, 0, scratch);
    return trial.has_padding && trial.distinct_ids == 2 && !trial.dirty_padding && trial.itm.good_bytes &&
           !trial.itm.bad_bytes && !scratch->held[TPIU_NO_ID] && !bytes[size - 2];
}

static unsigned count_headers(const uint8_t *bytes, size_t size)
{
    bool seen[256] = {0};
    unsigned count = 0;
    for (size_t at = 0, length = 1; at < size && length; at += length) {
        length = packet_parse(bytes + at, size - at).length;
        count += length && !seen[bytes[at]];
        seen[bytes[at]] = true;
    }
    return count;
}

/* Frames from the first byte on may be valid as plain packets too, but a misreading has more headers. */
static bool starts_with_frames(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    size = MIN_OF(size, SLICE);
    const struct trial trial = try_tpiu(bytes, size, 0, 0, scratch);
    return trial.starts_with_id && is_faultless(&trial) && trial.itm_streams == 1 &&
           trial.distinct_ids <= 2 && trial.itm.good_bytes >= 2 * (size_t)TPIU_FRAME_SIZE &&
           count_headers(scratch->bytes[trial.itm_id], scratch->held[trial.itm_id]) + 1 <
               count_headers(bytes, size);
}

/* Those that need no search for frames. If it is none of them, `plain` is how the bytes read as packets. */
static struct detection detect_clear_case(const uint8_t *bytes, size_t size, struct itm_score *plain,
                                          struct streams *scratch)
{
    if (is_oflow(bytes, size, scratch))
        return (struct detection){.framing = FRAMING_OFLOW};
    const size_t zeros = align_count_zeros(bytes, size);
    if (zeros < size && (is_a_few_padded_frames(bytes + zeros, size - zeros, scratch) ||
                         starts_with_frames(bytes + zeros, size - zeros, scratch)))
        return (struct detection){.framing = FRAMING_TPIU, .tpiu_fill = (unsigned)(-zeros % TPIU_FRAME_SIZE)};
    *plain = align_measure(bytes, size);
    if (!plain->zero_runs && (plain->flawless || (size >= SLICE / 4 && is_nearly_flawless(*plain))))
        return (struct detection){.framing = FRAMING_ITM};
    return (struct detection){.framing = FRAMING_AUTO};
}

struct detection detect_framing(const uint8_t *bytes, size_t size, enum framing wanted,
                                struct streams *scratch)
{
    if (wanted == FRAMING_ITM || wanted == FRAMING_OFLOW)
        return (struct detection){.framing = wanted};
    struct itm_score plain = {0};
    if (wanted == FRAMING_AUTO) {
        const struct detection clear = detect_clear_case(bytes, size, &plain, scratch);
        if (clear.framing)
            return clear;
    }

    struct detection without_itm = {.framing = FRAMING_AUTO}, last_resort = {.framing = wanted};
    for (size_t at = 0; at < size; at += SLICE) {
        const size_t part = MIN_OF(size - at, SLICE);
        const struct trial trial = best_tpiu(bytes + at, part, scratch);
        if (at && part < SLICE / 4)
            break;
        if (holds_itm(&trial, bytes + at, part, wanted))
            return find_first_frame(bytes, size, at, scratch);
        if (!without_itm.framing && holds_other_trace(&trial, part))
            without_itm = (struct detection){.framing = FRAMING_TPIU, .noise = at, .tpiu_fill = trial.fill};
        if (!at)
            last_resort.tpiu_fill = trial.fill;
    }
    if (size <= (size_t)2 * SLICE && !is_nearly_flawless(plain) &&
        has_slipping_frames(bytes, size, wanted, scratch))
        return find_first_frame(bytes, size, 0, scratch);
    if (itm_score_is_trace(plain))
        return (struct detection){.framing = FRAMING_ITM};
    return without_itm.framing ? without_itm : last_resort;
}

/* Whether nearly all is writes to one stimulus port. */
static bool is_one_port(const uint8_t *bytes, size_t size)
{
    const struct packet first = packet_parse(bytes, size);
    size_t on_port = 0, at = 0;
    while (first.kind == PACKET_STIMULUS && at < size) {
        const struct packet packet = packet_parse(bytes + at, size - at);
        if (!packet.length)
            break;
        on_port += packet.kind == PACKET_STIMULUS && packet.id == first.id ? packet.length : 0;
        at += packet.length;
    }
    return on_port > first.length && on_port * 10 >= at * 9;
}

bool detect_text(const uint8_t *bytes, size_t size)
{
    size_t printable = 0;
    for (size_t i = 0; i < size; i++)
        printable +=
            (bytes[i] >= ' ' && bytes[i] < 0x7f) || bytes[i] == '\n' || bytes[i] == '\r' || bytes[i] == '\t';
    if (size < 8 || printable * 100 < size * 98 || !memchr(bytes, '\n', size) || memchr(bytes, 0, size))
        return false;
    /* The headers of ports 1 and 4 to 15 are printable too. */
    for (size_t start = 0; start < PACKET_MAX_LENGTH; start++)
        if (is_one_port(bytes + start, size - start))
            return false;
    return true;
}

unsigned detect_tpiu_fill_after(const uint8_t *bytes, size_t size, unsigned believed, uint8_t stream,
                                struct streams *scratch)
{
    struct trial best = {.score = LONG_MIN};
    for (unsigned fill = 0; fill < TPIU_FRAME_SIZE; fill++) {
        struct trial trial = try_tpiu(bytes, size, fill, stream, scratch);
        trial.score += trial.fill_after == believed ? ENDS_SCORE : 0;
        if (trial.score > best.score)
            best = trial;
    }
    return has_tidy_frames(&best, size) ? best.fill_after : DETECT_NO_FRAMES;
}
