/*
 * Bytes pass on at once, but decisions are taken only at fixed offsets in the input, the ends of blocks. That
 * is why the outcome does not depend on how the input was cut into reads. Only a slow link forces a guess
 * from fewer bytes, and that is checked as more come.
 */
#include "src/trace/frames.h"

#include "src/trace/align.h"
#include "src/trace/detect.h"
#include "src/trace/oflow.h"
#include "src/trace/tpiu.h"

#include <stdlib.h>

enum {
    TPIU_BLOCK = 512, /* a slip costs up to two of these */
    OTHER_BLOCK = 4096,
    ADRIFT_LIMIT = 2048,   /* bytes without alignment before the framing is doubted */
    STREAM_EVIDENCE = 512, /* bytes of a stream by which it is judged */
    JUDGE_EVERY = 4096,
    NOISE_EVIDENCE = 256,
    GUESS_EVIDENCE = 64, /* with fewer bytes, a guess at the framing is put off */
    GUESS_DELAYS = 2,    /* so many times */
};

struct frames {
    struct decoder *decoder;
    enum framing wanted;
    uint8_t wanted_stream, wanted_core;
    struct frames_findings found;
    struct stream_tap tap;

    bool locked, adrift, in_good_frames;
    uint64_t offset;          /* since the lock */
    uint64_t last_good_frame; /* the offset of the block with the last sound OFLOW frame */
    struct tpiu tpiu;
    struct oflow oflow;
    struct streams *streams, *scratch;

    bool suspect;  /* the TPIU frames may have slipped */
    bool checking; /* to find out, this block is kept, and the decoder is paused meanwhile */
    size_t checked;
    uint8_t check[TPIU_BLOCK];

    struct detection guess;
    size_t judged; /* bytes held when the guess was last checked */
    unsigned delays;
    uint8_t stream_before_guess;
    bool guessing; /* locked on a guess: the bytes stay held, though they have been passed on */

    size_t held;
    uint8_t hold[DETECT_WINDOW];
};

struct frames *frames_new(struct decoder *decoder)
{
    struct frames *frames = must_calloc(1, sizeof *frames);
    frames->decoder = decoder;
    frames->streams = must_calloc(1, sizeof *frames->streams);
    frames->scratch = must_calloc(1, sizeof *frames->scratch);
    return frames;
}

void frames_free(struct frames *frames)
{
    if (!frames)
        return;
    free(frames->streams);
    free(frames->scratch);
    free(frames);
}

const struct frames_findings *frames_findings(const struct frames *frames)
{
    return &frames->found;
}

void frames_tap(struct frames *frames, struct stream_tap tap)
{
    frames->tap = tap;
}

unsigned frames_cores_before(const struct frames_findings *found, unsigned stream)
{
    unsigned count = 0;
    for (unsigned id = 0; id < stream; id++)
        count += found->content[id] == STREAM_ITM;
    return count;
}

static void decode(struct frames *frames, const uint8_t *bytes, size_t size)
{
    if (frames->tap.take && !frames->tap.stream)
        frames->tap.take(frames->tap.context, bytes, size);
    decoder_feed(frames->decoder, bytes, size);
}

/* Passes on what has been added to the tap's stream since it held so much. */
static void copy_to_tap(struct frames *frames, size_t held_before)
{
    const uint8_t id = frames->tap.stream;
    size_t *held = &frames->streams->held[id];
    if (!id || *held <= held_before)
        return;
    frames->tap.take(frames->tap.context, frames->streams->bytes[id] + held_before, *held - held_before);
    frames->found.tapped = true;
    /* Nothing else empties a stream once it has been judged. */
    if (frames->found.content[id] != STREAM_UNSEEN && id != frames->found.stream &&
        *held >= STREAM_CAPACITY / 2)
        *held = 0;
}

static void drain(struct frames *frames)
{
    const uint8_t id = frames->found.stream;
    if (!frames->found.decoding || !id)
        return;
    decode(frames, frames->streams->bytes[id], frames->streams->held[id]);
    frames->streams->held[id] = 0;
}

static void start_decoding(struct frames *frames, uint8_t stream)
{
    frames->found.stream = stream;
    frames->found.decoding = frames->found.ever_decoding = true;
    /* What was held until now has been judged, so it is no cause for a pause. */
    decoder_set_wary(frames->decoder, false);
    decoder_resume(frames->decoder, true);
    drain(frames);
    decoder_set_wary(frames->decoder, frames->found.framing == FRAMING_TPIU);
}

static bool needs_judging(const struct frames *frames, uint8_t id)
{
    /* One damaged id sends good trace to a stream of its own. A second core's id comes again. */
    const bool stray = frames->found.framing == FRAMING_TPIU && frames->tpiu.id_uses[id] < 2;
    return !frames->found.decoding || (frames->found.content[id] == STREAM_UNSEEN && !stray);
}

/* Finds out what the streams hold, and picks the wanted core's. Once picked, a stream stays picked. */
static void judge_streams(struct frames *frames, size_t least)
{
    struct streams *streams = frames->streams;
    const uint8_t sought = frames->wanted_stream ? frames->wanted_stream : frames->found.stream;
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE; id++) {
        uint8_t *content = &frames->found.content[id];
        const size_t held = streams->held[id];
        if (held < least || !needs_judging(frames, id))
            continue;
        const struct likeness likeness = align_measure(streams->bytes[id], held);
        /* A slip scatters a few bytes over many ids. They prove nothing, unless there is nothing else. */
        const bool alone = !frames->found.decoding && frames->offset <= JUDGE_EVERY;
        const bool ample = alone || likeness.good_bytes + likeness.bad_bytes >= STREAM_EVIDENCE / 8;
        if (likeness_is_trace(likeness) && (ample || id == sought)) {
            *content = STREAM_ITM;
            if (!frames->found.decoding &&
                (sought ? id == sought : frames_cores_before(&frames->found, id) >= frames->wanted_core))
                start_decoding(frames, id);
        } else if (ample) {
            *content = *content == STREAM_ITM ? STREAM_ITM : STREAM_FOREIGN;
            /* ITM looks foreign in frames that have slipped. A real ETM is not checked for ever. */
            frames->suspect |= frames->found.framing == FRAMING_TPIU && !frames->found.decoding &&
                               frames->offset < (uint64_t)4 * DETECT_WINDOW;
        }
        if (held >= STREAM_EVIDENCE)
            streams->held[id] = 0;
    }
}

static void unwrap_tpiu(struct frames *frames, const uint8_t *bytes, size_t size)
{
    if (frames->checking) {
        memcpy(frames->check + frames->checked, bytes, size);
        frames->checked += size;
    }
    for (size_t at = 0; at < size;) {
        enum tpiu_sign sign;
        const size_t tapped = frames->streams->held[frames->tap.stream];
        at += tpiu_feed(&frames->tpiu, bytes + at, size - at, frames->streams, &sign);
        copy_to_tap(frames, tapped);
        drain(frames);
        frames->suspect |= sign == TPIU_ODD;
        if (sign == TPIU_ODD && frames->found.decoding)
            decoder_pause(frames->decoder);
        if (sign == TPIU_SLIPPED && frames->found.decoding) {
            frames->checking = frames->suspect = false;
            decoder_resume(frames->decoder, false);
        }
    }
}

static void unwrap_oflow(struct frames *frames, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        const uint64_t good_before = frames->oflow.good_frames;
        bool damaged;
        const size_t tapped = frames->streams->held[frames->tap.stream];
        at += oflow_feed(&frames->oflow, bytes + at, size - at, frames->streams, &damaged);
        copy_to_tap(frames, tapped);
        if (frames->oflow.good_frames != good_before) {
            frames->last_good_frame = frames->offset & ~(uint64_t)(OTHER_BLOCK - 1);
            frames->in_good_frames = true;
        }
        /* A run of bad frames is one gap. At the start it is none: joining in mid-stream tears a frame. */
        damaged = damaged && frames->in_good_frames;
        frames->in_good_frames &= !damaged;
        if (damaged && !frames->found.decoding)
            judge_streams(frames, 1);
        drain(frames);
        if (damaged && frames->found.decoding)
            decoder_gap(frames->decoder, GAP_LINK, 0);
        else if (damaged)
            streams_clear(frames->streams);
    }
}

static void finish_check(struct frames *frames)
{
    const unsigned believed = frames->tpiu.fill;
    unsigned fill = believed;
    if (frames->checking && frames->checked >= TPIU_BLOCK / 4)
        fill = detect_tpiu_fill_after(frames->check, frames->checked, believed, frames->scratch);
    if (fill == DETECT_NO_FRAMES) {
        frames->adrift = true;
    } else if (fill != believed) {
        tpiu_start(&frames->tpiu, fill);
        streams_clear(frames->streams);
    }
    frames->checking = frames->suspect = false;
    if (frames->found.decoding)
        decoder_resume(frames->decoder, fill == believed);
}

static void advance_check(struct frames *frames)
{
    if (frames->checking) {
        finish_check(frames);
    } else if (frames->suspect || decoder_is_paused(frames->decoder)) {
        frames->checking = true;
        frames->checked = 0;
    }
}

static void end_block(struct frames *frames)
{
    advance_check(frames);
    if (frames->found.framing != FRAMING_ITM &&
        (frames->offset % JUDGE_EVERY == 0 || !frames->found.decoding))
        judge_streams(frames, frames->found.decoding ? STREAM_EVIDENCE : STREAM_EVIDENCE / 2);
    if (frames->found.decoding)
        frames->adrift |=
            frames->wanted == FRAMING_AUTO && decoder_bytes_adrift(frames->decoder) > ADRIFT_LIMIT;
    else /* there may be ITM at another offset, or in other framing */
        frames->adrift |= frames->offset >= (uint64_t)16 * DETECT_WINDOW && !frames->found.tapped;
    if (frames->found.framing == FRAMING_OFLOW && frames->wanted == FRAMING_AUTO)
        frames->adrift |= frames->offset - frames->last_good_frame > 2 * (uint64_t)OFLOW_FRAME_LIMIT;
}

/* Returns the bytes taken: all, unless the framing has to be detected again. */
static size_t unwrap(struct frames *frames, const uint8_t *bytes, size_t size, bool to_the_end)
{
    const enum framing framing = frames->found.framing;
    const size_t block = framing == FRAMING_TPIU ? TPIU_BLOCK : OTHER_BLOCK;
    size_t at = 0;
    while (at < size && (to_the_end || !frames->adrift)) {
        const size_t part = MIN_OF(size - at, block - ((size_t)frames->offset & (block - 1)));
        if (framing == FRAMING_TPIU)
            unwrap_tpiu(frames, bytes + at, part);
        else if (framing == FRAMING_OFLOW)
            unwrap_oflow(frames, bytes + at, part);
        else
            decode(frames, bytes + at, part);
        at += part;
        frames->offset += part;
        if ((frames->offset & (block - 1)) == 0)
            end_block(frames);
    }
    return at;
}

static void lock(struct frames *frames, struct detection detection)
{
    frames->locked = true;
    frames->guessing = frames->held < DETECT_WINDOW;
    frames->guess = detection;
    frames->stream_before_guess = frames->found.stream;
    frames->judged = frames->held;
    frames->delays = 0;
    frames->adrift = frames->in_good_frames = frames->suspect = false;
    frames->offset = frames->last_good_frame = 0;
    frames->found.noise_bytes += detection.noise;
    if (frames->found.noisy || detection.noise)
        decoder_after_noise(frames->decoder);
    frames->found.noisy = false;
    frames->found.framing = detection.framing;
    tpiu_start(&frames->tpiu, detection.tpiu_fill);
    oflow_start(&frames->oflow);
    streams_clear(frames->streams);
    if (detection.framing == FRAMING_ITM)
        start_decoding(frames, 0);
    else if (frames->wanted != FRAMING_AUTO && frames->wanted_stream)
        start_decoding(frames, frames->wanted_stream);

    const size_t skip = detection.framing == FRAMING_OFLOW
                            ? oflow_signature_length(frames->hold, frames->held)
                            : detection.noise;
    unwrap(frames, frames->hold + skip, frames->held - skip, true);
    if (!frames->guessing)
        frames->held = 0;
}

static bool try_to_lock(struct frames *frames)
{
    const bool text = frames->wanted == FRAMING_AUTO && detect_text(frames->hold, frames->held);
    struct detection detection = {.framing = FRAMING_AUTO};
    if (!text)
        detection = detect_framing(frames->hold, frames->held, frames->wanted, frames->scratch);
    if (detection.framing != FRAMING_AUTO) {
        lock(frames, detection);
        return true;
    }
    frames->found.looks_like_text = text;
    frames->found.noisy = frames->held >= NOISE_EVIDENCE || text;
    return false;
}

static void drop_held(struct frames *frames, size_t size)
{
    frames->found.noise_bytes += size;
    frames->held -= size;
    memmove(frames->hold, frames->hold + size, frames->held);
}

/* Decides on what is held, however little. */
static void settle(struct frames *frames)
{
    if (!frames->locked && (!frames->held || !try_to_lock(frames)))
        return;
    if (frames->found.framing != FRAMING_ITM)
        judge_streams(frames, 1);
}

static void unlock(struct frames *frames)
{
    if (frames->locked && decoder_is_paused(frames->decoder))
        finish_check(frames);
    if (frames->guessing)
        frames->held = 0;
    frames->locked = frames->guessing = frames->checking = frames->found.decoding = false;
    drop_held(frames, frames->held);
}

static bool guess_stands(struct frames *frames)
{
    /* A check at every read would take quadratic time. */
    if (frames->held < MIN_OF(frames->judged + frames->judged / 8, DETECT_WINDOW))
        return true;
    frames->judged = frames->held;
    const struct detection was = frames->guess,
                           now = detect_framing(frames->hold, frames->held, frames->wanted, frames->scratch);
    if (now.framing == FRAMING_AUTO)
        return frames->held < NOISE_EVIDENCE;
    return now.framing == was.framing &&
           (now.tpiu_fill - now.noise) % TPIU_FRAME_SIZE == (was.tpiu_fill - was.noise) % TPIU_FRAME_SIZE;
}

static void withdraw_guess(struct frames *frames)
{
    if (frames->found.decoding)
        decoder_resume(frames->decoder, false);
    unlock(frames);
    frames->found.stream = frames->stream_before_guess;
    if (!frames->found.stream)
        memset(frames->found.content, STREAM_UNSEEN, sizeof frames->found.content);
}

/* Returns the bytes taken: none, if they show that the guess was wrong. */
static size_t unwrap_on_guess(struct frames *frames, const uint8_t *bytes, size_t size)
{
    size = MIN_OF(size, DETECT_WINDOW - frames->held);
    memcpy(frames->hold + frames->held, bytes, size);
    frames->held += size;
    if (!guess_stands(frames)) {
        withdraw_guess(frames);
        return 0;
    }
    if (frames->held == DETECT_WINDOW) {
        frames->guessing = false;
        frames->held = 0;
    }
    return unwrap(frames, bytes, size, false);
}

static void unlock_if_adrift(struct frames *frames)
{
    if (frames->locked && frames->adrift) {
        unlock(frames);
        decoder_end(frames->decoder);
    }
}

void frames_feed(struct frames *frames, const uint8_t *bytes, size_t size)
{
    frames->found.bytes += size;
    for (size_t at = 0; at < size;) {
        if (frames->guessing) {
            at += unwrap_on_guess(frames, bytes + at, size - at);
        } else if (frames->locked) {
            at += unwrap(frames, bytes + at, size - at, false);
        } else {
            const size_t part = MIN_OF(size - at, DETECT_WINDOW - frames->held);
            memcpy(frames->hold + frames->held, bytes + at, part);
            frames->held += part;
            at += part;
            if (frames->held == DETECT_WINDOW && !try_to_lock(frames))
                drop_held(frames, DETECT_WINDOW / 2);
        }
        unlock_if_adrift(frames);
    }
}

void frames_hurry(struct frames *frames)
{
    const bool scant = !frames->locked && frames->held && frames->held < GUESS_EVIDENCE;
    if (scant && frames->delays++ < GUESS_DELAYS)
        return;
    settle(frames);
    advance_check(frames);
    unlock_if_adrift(frames);
    decoder_hurry(frames->decoder);
}

void frames_end(struct frames *frames)
{
    settle(frames);
    unlock(frames);
    decoder_end(frames->decoder);
}

void frames_gap(struct frames *frames, enum gap_cause cause, uint64_t bytes)
{
    /* Plain packets realign by themselves, and a link that overruns does so often. A new connection may be
     * anything. */
    if (!frames->locked || frames->found.framing != FRAMING_ITM ||
        (cause != GAP_PROBE && cause != GAP_RING && cause != GAP_HALT))
        frames_end(frames);
    /* Before there is any trace, none can be lost: the source is still searching for the right settings. */
    if (frames->found.ever_decoding)
        decoder_gap(frames->decoder, cause, bytes);
    else
        frames->found.noise_bytes = 0;
}

void frames_prefer_core(struct frames *frames, uint8_t core)
{
    frames->wanted_core = core;
}

void frames_choose(struct frames *frames, enum framing framing, uint8_t stream)
{
    if (framing == frames->wanted && stream == frames->wanted_stream)
        return;
    if (frames->found.bytes)
        frames_gap(frames, GAP_LINK, 0);
    frames->wanted = framing;
    frames->wanted_stream = stream;
}
