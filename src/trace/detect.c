#include "src/trace/detect.h"

#include "src/trace/align.h"
#include "src/trace/oflow.h"
#include "src/trace/packet.h"
#include "src/trace/tpiu.h"

enum {
    SLICE = 2048,   /* frames are looked for a slice at a time, since a lost byte moves them */
    COMMON_IDS = 4, /* padding, two cores and an ETM */
    FEW_FRAMES = 4,
};

/* What comes of reading some bytes as TPIU frames from one offset. */
struct trial {
    unsigned fill, fill_after;
    struct likeness itm; /* of the streams that look like ITM, together */
    size_t id_changes, distinct_ids, stray_ids, dirty_padding, syncs, slips;
    bool has_padding;
    long score;
};

static bool is_oflow(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    if (oflow_signature_length(bytes, size))
        return true;
    struct oflow oflow;
    oflow_start(&oflow);
    streams_clear(scratch);
    bool damaged;
    for (size_t at = 0; at < size;)
        at += oflow_feed(&oflow, bytes + at, size - at, scratch, &damaged);
    /* One short frame in a few hundred is right by chance. */
    if (oflow.good_bytes >= 1024 && oflow.good_bytes / oflow.good_frames >= 256)
        return true;
    return oflow.good_frames > 1 ? oflow.good_bytes * 5 >= size * 2 : oflow.good_bytes == size;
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

static struct trial try_tpiu(const uint8_t *bytes, size_t size, unsigned fill, struct streams *scratch)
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
    count_ids(&tpiu, &trial);
    /* Believable ids show only whether the offset is odd or even. The packets inside settle the rest. */
    for (size_t id = 1; id < STREAM_COUNT && trial.stray_ids * 4 <= trial.id_changes; id++) {
        if (scratch->held[id] < 8 && size > 64)
            continue;
        const struct likeness stream = align_measure(scratch->bytes[id], scratch->held[id]);
        if (likeness_is_trace(stream)) {
            trial.itm.good_bytes += stream.good_bytes;
            trial.itm.bad_bytes += stream.bad_bytes;
        }
    }
    const size_t faults = trial.itm.bad_bytes + trial.dirty_padding + 2 * trial.stray_ids + 16 * trial.slips;
    trial.score = (long)trial.itm.good_bytes - 8 * (long)faults;
    return trial;
}

static struct trial best_tpiu(const uint8_t *bytes, size_t size, unsigned favoured_after,
                              struct streams *scratch)
{
    struct trial best = try_tpiu(bytes, size, 0, scratch);
    for (unsigned fill = 1; fill < TPIU_FRAME_SIZE; fill++) {
        const struct trial trial = try_tpiu(bytes, size, fill, scratch);
        const bool favoured = trial.fill_after == favoured_after && best.fill_after != favoured_after;
        if (trial.score > best.score || (trial.score == best.score && favoured))
            best = trial;
    }
    return best;
}

static bool has_tidy_frames(const struct trial *trial, size_t size)
{
    return trial->stray_ids * 8 <= trial->id_changes && trial->dirty_padding * 64 <= size;
}

static bool holds_itm(const struct trial *trial, const uint8_t *bytes, size_t size)
{
    const double share = likeness_share(trial->itm);
    if (!trial->id_changes || trial->slips > 1 || !has_tidy_frames(trial, size) || share < 0.8 ||
        trial->itm.good_bytes < MIN_OF(32, size / 8))
        return false;
    const struct likeness plain = align_measure(bytes, size);
    return !likeness_is_trace(plain) ||
           (share > likeness_share(plain) && 2 * trial->itm.good_bytes >= plain.good_bytes);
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
        const struct trial near =
            best_tpiu(bytes + start, MIN_OF(size - start, SLICE / 8), TPIU_FRAME_SIZE, scratch);
        if (!near.stray_ids && !near.dirty_padding)
            break;
    }
    start = start < MIN_OF(at + SLICE, size) ? start : at;
    const struct trial trial =
        best_tpiu(bytes + start, MIN_OF(size - start, SLICE), TPIU_FRAME_SIZE, scratch);
    return (struct detection){.framing = FRAMING_TPIU, .noise = start, .tpiu_fill = trial.fill};
}

/* So few frames can pass for plain packets, but plain packets hardly ever end in a frame's padding. */
static bool is_a_few_padded_frames(const uint8_t *bytes, size_t size, struct streams *scratch)
{
    if (size % TPIU_FRAME_SIZE || size / TPIU_FRAME_SIZE > FEW_FRAMES)
        return false;
    const struct trial trial = try_tpiu(bytes, size, 0, scratch);
    return trial.has_padding && trial.distinct_ids == 2 && !trial.dirty_padding && trial.itm.good_bytes &&
           !trial.itm.bad_bytes && !scratch->held[TPIU_NO_ID] && !bytes[size - 2];
}

struct detection detect_framing(const uint8_t *bytes, size_t size, enum framing wanted,
                                struct streams *scratch)
{
    if (wanted == FRAMING_ITM || wanted == FRAMING_OFLOW)
        return (struct detection){.framing = wanted};
    struct likeness plain = {0};
    if (wanted == FRAMING_AUTO) {
        if (is_oflow(bytes, size, scratch))
            return (struct detection){.framing = FRAMING_OFLOW};
        if (is_a_few_padded_frames(bytes, size, scratch))
            return (struct detection){.framing = FRAMING_TPIU};
        plain = align_measure(bytes, size);
        if (plain.flawless)
            return (struct detection){.framing = FRAMING_ITM};
    }

    struct detection without_itm = {.framing = FRAMING_AUTO}, last_resort = {.framing = wanted};
    for (size_t at = 0; at < size; at += SLICE) {
        const size_t part = MIN_OF(size - at, SLICE);
        const struct trial trial = best_tpiu(bytes + at, part, TPIU_FRAME_SIZE, scratch);
        if (at && part < SLICE / 4)
            break;
        if (holds_itm(&trial, bytes + at, part))
            return find_first_frame(bytes, size, at, scratch);
        if (!without_itm.framing && holds_other_trace(&trial, part))
            without_itm = (struct detection){.framing = FRAMING_TPIU, .noise = at, .tpiu_fill = trial.fill};
        if (!at)
            last_resort.tpiu_fill = trial.fill;
    }
    if (likeness_is_trace(plain))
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

unsigned detect_tpiu_fill_after(const uint8_t *bytes, size_t size, unsigned believed, struct streams *scratch)
{
    const struct trial trial = best_tpiu(bytes, size, believed, scratch);
    return has_tidy_frames(&trial, size) ? trial.fill_after : DETECT_NO_FRAMES;
}
