/*
 * Bytes pass on at once, but decisions are taken only at fixed offsets in the input, the ends of blocks. That
 * is why the outcome does not depend on how the input was cut into reads. Only a slow link forces a guess
 * from fewer bytes, and that is checked as more come.
 */
#include "src/trace/frames.h"

#include "src/trace/align.h"
#include "src/trace/detect.h"
#include "src/trace/hold.h"
#include "src/trace/oflow.h"
#include "src/trace/tpiu.h"

#include <stdlib.h>

enum {
    TPIU_BLOCK = 512,     /* a slip costs up to two of these */
    CHECK_EVIDENCE = 128, /* bytes by which a slip can be found */
    OTHER_BLOCK = 4096,
    ADRIFT_LIMIT = 2048,   /* bytes without alignment before the framing is doubted */
    STREAM_EVIDENCE = 512, /* bytes of a stream by which it is judged */
    JUDGE_EVERY = 4096,
    NAMINGS_TO_PREFER = 3, /* a stream to the picked one, which was named once */
    NOISE_EVIDENCE = 256,
    GUESS_EVIDENCE = 64, /* with fewer bytes, a guess at the framing is put off */
    GUESS_DELAYS = 2,    /* so many times */
};

/* Either member may be empty. */
struct stream_sink {
    struct decoder *decoder;
    struct stream_tap tap;
    size_t tapped; /* of the stream's held bytes, those that the tap has had */
};

struct frames {
    struct stream_sink sinks[STREAM_COUNT]; /* by id; that of 0 is the picked stream's */
    uint8_t sink_ids[STREAM_COUNT];         /* of the others that are in use */
    size_t sink_count;
    struct decoder *decoders[STREAM_COUNT]; /* of all sinks, the picked stream's first */
    size_t decoder_count;
    struct decoder *(*open_other)(void *context, uint8_t stream);
    void *open_context;

    enum framing wanted;
    uint8_t wanted_stream, wanted_core;
    struct frames_findings found;

    bool locked, adrift, in_good_frames, realigned;
    uint64_t offset;          /* since the lock */
    uint64_t last_good_frame; /* the offset of the block with the last sound OFLOW frame */
    struct tpiu tpiu;
    struct oflow oflow;
    struct streams *streams, *scratch;

    bool suspect;  /* the TPIU frames may have slipped */
    bool checking; /* to find out, this block is kept, and the decoder is paused meanwhile */
    size_t checked;
    uint8_t check[TPIU_BLOCK + CHECK_EVIDENCE];
    uint8_t new_id;      /* of a stream that first appeared since the last check, or 0 */
    bool diverted;       /* padding has held data since then */
    bool stream_sure;    /* the decoded stream's id is no damaged one */
    bool stream_doubted; /* decoding stopped before that was known */

    struct detection guess;
    size_t judged; /* bytes held when the guess was last checked */
    unsigned delays;
    uint8_t stream_before_guess;
    bool guessing; /* locked on a guess: the bytes stay held, though they have been passed on */

    struct hold hold;
};

struct frames *frames_new(struct decoder *decoder)
{
    struct frames *frames = must_calloc(1, sizeof *frames);
    frames->decoders[frames->decoder_count++] = frames->sinks[0].decoder = decoder;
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

static struct stream_sink *use_sink(struct frames *frames, uint8_t stream)
{
    struct stream_sink *sink = &frames->sinks[stream];
    if (stream && !sink->decoder && !sink->tap.take)
        frames->sink_ids[frames->sink_count++] = stream;
    return sink;
}

void frames_tap(struct frames *frames, uint8_t stream, struct stream_tap tap)
{
    if (tap.take)
        use_sink(frames, stream)->tap = tap;
}

void frames_follow_others(struct frames *frames, struct decoder *(*open)(void *context, uint8_t stream),
                          void *context)
{
    frames->open_other = open;
    frames->open_context = context;
}

unsigned frames_cores_before(const struct frames_findings *found, unsigned stream)
{
    unsigned count = 0;
    for (unsigned id = 0; id < stream; id++)
        count += found->content[id] == STREAM_ITM;
    return count;
}

/* A slip or a loss of frames is every stream's. */
static void tell_decoders(struct frames *frames, void (*tell)(struct decoder *decoder))
{
    for (size_t i = 0; i < frames->decoder_count; i++)
        tell(frames->decoders[i]);
}

static void resume_decoders(struct frames *frames, bool trust)
{
    for (size_t i = 0; i < frames->decoder_count; i++)
        decoder_resume(frames->decoders[i], trust);
}

static void tell_of_gap(struct frames *frames, enum gap_cause cause, uint64_t bytes)
{
    for (size_t i = 0; i < frames->decoder_count; i++)
        decoder_gap(frames->decoders[i], cause, bytes);
}

static void set_wary(struct frames *frames, bool wary)
{
    for (size_t i = 0; i < frames->decoder_count; i++)
        decoder_set_wary(frames->decoders[i], wary);
}

static bool any_is_paused(const struct frames *frames)
{
    bool paused = false;
    for (size_t i = 0; i < frames->decoder_count; i++)
        paused |= decoder_is_paused(frames->decoders[i]);
    return paused;
}

static void decode(struct frames *frames, const uint8_t *bytes, size_t size)
{
    const struct stream_sink *sink = frames->sinks;
    if (sink->tap.take)
        sink->tap.take(sink->tap.context, bytes, size);
    decoder_feed(sink->decoder, bytes, size);
}

/* Before frames are unwrapped: what the streams hold now is not new. */
static void mark_taps(struct frames *frames)
{
    for (const uint8_t *id = frames->sink_ids; id < frames->sink_ids + frames->sink_count; id++)
        frames->sinks[*id].tapped = frames->streams->held[*id];
}

static void copy_to_taps(struct frames *frames)
{
    for (const uint8_t *id = frames->sink_ids; id < frames->sink_ids + frames->sink_count; id++) {
        const struct stream_sink *sink = &frames->sinks[*id];
        size_t *held = &frames->streams->held[*id];
        if (!sink->tap.take || *held <= sink->tapped)
            continue;
        sink->tap.take(sink->tap.context, frames->streams->bytes[*id] + sink->tapped, *held - sink->tapped);
        frames->found.tapped = true;
        /* Nothing else empties a stream once it has been judged. */
        if (frames->found.content[*id] != STREAM_UNSEEN && *id != frames->found.stream &&
            *held >= STREAM_CAPACITY / 2)
            *held = 0;
    }
}

static void drain(struct frames *frames)
{
    struct streams *streams = frames->streams;
    const uint8_t picked = frames->found.stream;
    if (!frames->found.decoding || !picked)
        return;
    decode(frames, streams->bytes[picked], streams->held[picked]);
    streams->held[picked] = 0;
    for (const uint8_t *id = frames->sink_ids; id < frames->sink_ids + frames->sink_count; id++) {
        if (frames->sinks[*id].decoder) {
            decoder_feed(frames->sinks[*id].decoder, streams->bytes[*id], streams->held[*id]);
            streams->held[*id] = 0;
        }
    }
}

/* What was held until now has been judged, so it is no cause for a pause. */
static void catch_up(struct frames *frames)
{
    set_wary(frames, false);
    drain(frames);
    set_wary(frames, frames->found.framing == FRAMING_TPIU);
}

static void follow_other(struct frames *frames, uint8_t stream)
{
    if (!frames->open_other || frames->sinks[stream].decoder || stream == frames->found.stream)
        return;
    struct decoder *decoder = frames->open_other(frames->open_context, stream);
    if (!decoder)
        return;
    frames->decoders[frames->decoder_count++] = use_sink(frames, stream)->decoder = decoder;
    catch_up(frames);
}

static void start_decoding(struct frames *frames, uint8_t stream)
{
    frames->stream_sure &= stream == frames->found.stream;
    frames->stream_doubted = false;
    frames->found.stream = stream;
    frames->found.decoding = frames->found.ever_decoding = true;
    set_wary(frames, false);
    resume_decoders(frames, true);
    catch_up(frames);
}

static bool needs_judging(const struct frames *frames, uint8_t id)
{
    /* One damaged id sends good trace to a stream of its own. A second core's id comes again. */
    const bool stray = frames->found.framing == FRAMING_TPIU && frames->tpiu.id_uses[id] < 2;
    return !frames->found.decoding || (frames->found.content[id] == STREAM_UNSEEN && !stray);
}

/* 0 if none is asked for, and none has been picked. */
static uint8_t sought_stream(const struct frames *frames)
{
    return frames->wanted_stream ? frames->wanted_stream : frames->stream_doubted ? 0 : frames->found.stream;
}

static bool is_sought(const struct frames *frames, uint8_t id)
{
    const uint8_t sought = sought_stream(frames);
    return sought ? id == sought : frames_cores_before(&frames->found, id) >= frames->wanted_core;
}

/* Finds out what the streams hold, and picks the wanted core's. Once picked, a stream stays picked. */
static void judge_streams(struct frames *frames, size_t least)
{
    struct streams *streams = frames->streams;
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE; id++) {
        uint8_t *content = &frames->found.content[id];
        const size_t held = streams->held[id];
        if (held < least || !needs_judging(frames, id))
            continue;
        const struct itm_score score = align_measure(streams->bytes[id], held);
        /* A slip scatters a few bytes over many ids. They prove nothing, unless there is nothing else. */
        const bool alone = !frames->found.decoding && frames->offset <= JUDGE_EVERY;
        const bool ample = alone || score.good_bytes + score.bad_bytes >= STREAM_EVIDENCE / 8;
        const uint8_t if_no_trace = *content == STREAM_ITM ? STREAM_ITM : STREAM_FOREIGN;
        if (itm_score_is_trace(score) && (ample || id == sought_stream(frames))) {
            *content = STREAM_ITM;
            if (!frames->found.decoding && is_sought(frames, id))
                start_decoding(frames, id);
            else if (!frames->found.decoding && frames->open_other && frames->found.ever_decoding)
                start_decoding(frames, frames->found.stream); /* the frames are sound, and it is silent */
            if (frames->found.decoding)
                follow_other(frames, id);
        } else if (ample) {
            *content = if_no_trace;
            /* ITM looks foreign in frames that have slipped. A real ETM is not checked for ever. */
            frames->suspect |= frames->found.framing == FRAMING_TPIU && !frames->found.decoding &&
                               frames->offset < (uint64_t)4 * DETECT_WINDOW;
        }
        if (held >= STREAM_EVIDENCE)
            streams->held[id] = 0;
    }
}

static bool differ_in_one_bit(uint8_t id, uint8_t other)
{
    return __builtin_popcount(id ^ other) == 1;
}

/* A formatter names its stream again every few frames, so an id that came just once may be a damaged one. */
static void review_ids(struct frames *frames)
{
    struct tpiu *tpiu = &frames->tpiu;
    const uint8_t picked = frames->found.stream;
    size_t *held = &frames->streams->held[tpiu->id];
    if (tpiu->id && tpiu->id != picked && !frames->sinks[tpiu->id].tap.take && tpiu->id_uses[tpiu->id] == 1 &&
        *held >= STREAM_EVIDENCE &&
        itm_score_is_trace(align_measure(frames->streams->bytes[tpiu->id], *held))) {
        *held = tpiu->id_uses[tpiu->id] = 0;
        tpiu->id = picked;
        resume_decoders(frames, false);
    }
    frames->stream_sure |= frames->wanted_stream || tpiu->id_uses[picked] > 1;
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE && !frames->stream_sure; id++) {
        if (differ_in_one_bit(id, picked) && tpiu->id_uses[id] >= NAMINGS_TO_PREFER &&
            itm_score_is_trace(align_measure(frames->streams->bytes[id], frames->streams->held[id]))) {
            resume_decoders(frames, false);
            frames->found.content[picked] = STREAM_UNSEEN;
            frames->found.content[id] = STREAM_ITM;
            start_decoding(frames, id);
            frames->stream_sure = true;
        }
    }
}

/* Whether bytes of the decoded stream went elsewhere since the last check, as after a damaged id. */
static bool was_diverted(const struct frames *frames)
{
    const uint8_t id = frames->new_id;
    if (!id || frames->tpiu.id_uses[id] != 1)
        return frames->diverted;
    /* Another core's first words start with a packet. */
    return frames->diverted || differ_in_one_bit(id, frames->found.stream) ||
           !align_measure(frames->streams->bytes[id], frames->streams->held[id]).flawless;
}

static void end_check(struct frames *frames)
{
    frames->checking = frames->suspect = frames->diverted = false;
    frames->new_id = 0;
}

static void note_oddity(struct frames *frames)
{
    const uint8_t id = frames->tpiu.newest_id;
    if (id && id != frames->found.stream && id != TPIU_TRIGGER_ID && id != TPIU_FLUSH_ID) {
        frames->diverted |=
            frames->new_id && frames->new_id != id && frames->tpiu.id_uses[frames->new_id] == 1;
        frames->new_id = id;
    }
    tell_decoders(frames, decoder_pause);
}

static void unwrap_tpiu(struct frames *frames, const uint8_t *bytes, size_t size)
{
    if (frames->checking) {
        memcpy(frames->check + frames->checked, bytes, size);
        frames->checked += size;
    }
    for (size_t at = 0; at < size;) {
        enum tpiu_sign sign;
        mark_taps(frames);
        const uint32_t dirty = frames->tpiu.dirty_padding;
        at += tpiu_feed(&frames->tpiu, bytes + at, size - at, frames->streams, &sign);
        copy_to_taps(frames);
        drain(frames);
        frames->suspect |= sign == TPIU_ODD;
        if (sign == TPIU_ODD && frames->found.decoding) {
            frames->diverted |= frames->tpiu.dirty_padding != dirty;
            note_oddity(frames);
        }
        frames->tpiu.newest_id = 0;
        if (sign == TPIU_SLIPPED && frames->found.decoding) {
            end_check(frames);
            resume_decoders(frames, false);
        }
    }
}

static void unwrap_oflow(struct frames *frames, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        const uint64_t good_before = frames->oflow.good_frames;
        bool damaged;
        mark_taps(frames);
        at += oflow_feed(&frames->oflow, bytes + at, size - at, frames->streams, &damaged);
        copy_to_taps(frames);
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
            tell_of_gap(frames, GAP_LINK, 0);
        else if (damaged)
            streams_clear(frames->streams);
    }
}

/* Where frames began before a long run of zeros says nothing of those after it. */
static void check_only_after_zeros(struct frames *frames)
{
    size_t from = 0;
    for (size_t at = 0, zeros = 0; at < frames->checked; at++) {
        zeros = frames->check[at] ? 0 : zeros + 1;
        from = zeros >= CHECK_EVIDENCE || zeros == at + 1 ? at + 1 : from;
    }
    frames->checked -= from;
    memmove(frames->check, frames->check + from, frames->checked);
}

/* With too few bytes to tell, the decoder goes on, and so does the check. */
static void finish_check(struct frames *frames)
{
    const unsigned believed = frames->tpiu.fill;
    const bool diverted = was_diverted(frames), had_new_id = frames->new_id;
    if (frames->checking)
        check_only_after_zeros(frames);
    const bool ample = frames->checking && frames->checked >= CHECK_EVIDENCE;
    const unsigned fill = ample ? detect_tpiu_fill_after(frames->check, frames->checked, believed,
                                                         frames->found.stream, frames->scratch)
                                : believed;
    if (fill == DETECT_NO_FRAMES) {
        frames->adrift = true;
    } else if (fill != believed) {
        tpiu_start(&frames->tpiu, fill);
        frames->realigned = true;
        streams_clear(frames->streams);
    }
    end_check(frames);
    frames->checking = !ample;
    /* Periodic frames that have slipped give no second sign, so the next block is checked too. */
    frames->suspect = ample && fill == believed && (diverted || had_new_id);
    if (frames->found.decoding)
        resume_decoders(frames, fill == believed && !diverted);
}

static void advance_check(struct frames *frames)
{
    if (frames->checking) {
        finish_check(frames);
    } else if (frames->suspect || any_is_paused(frames)) {
        frames->checking = true;
        frames->checked = 0;
    }
}

static void end_block(struct frames *frames)
{
    advance_check(frames);
    if (frames->found.framing == FRAMING_TPIU && frames->found.decoding && !frames->checking)
        review_ids(frames);
    if (frames->found.framing != FRAMING_ITM &&
        (frames->offset % JUDGE_EVERY == 0 || !frames->found.decoding))
        judge_streams(frames, frames->found.decoding ? STREAM_EVIDENCE : STREAM_EVIDENCE / 2);
    if (frames->found.decoding)
        frames->adrift |=
            frames->wanted == FRAMING_AUTO && decoder_bytes_adrift(frames->sinks[0].decoder) > ADRIFT_LIMIT;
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

struct catching_up {
    struct frames *frames;
    uint64_t stale; /* bytes that the decoder has had, if in the wrong framing */
};

/* Stale bytes only bring the frames into step. */
static void pass_over(struct frames *frames, const uint8_t *bytes, size_t size)
{
    enum tpiu_sign sign;
    bool damaged;
    for (size_t at = 0; at < size && frames->found.framing != FRAMING_ITM;)
        at += frames->found.framing == FRAMING_TPIU
                  ? tpiu_feed(&frames->tpiu, bytes + at, size - at, frames->streams, &sign)
                  : oflow_feed(&frames->oflow, bytes + at, size - at, frames->streams, &damaged);
    streams_clear(frames->streams);
    oflow_drop_frame(&frames->oflow);
}

static void unwrap_held(void *context, const uint8_t *bytes, size_t size)
{
    struct catching_up *catching_up = context;
    const size_t stale = (size_t)MIN_OF(catching_up->stale, size);
    if (stale)
        pass_over(catching_up->frames, bytes, stale);
    catching_up->stale -= stale;
    unwrap(catching_up->frames, bytes + stale, size - stale, true);
}

/* The first `stale` of the held bytes are not decoded. */
static void lock(struct frames *frames, struct detection detection, uint64_t stale)
{
    frames->locked = true;
    frames->guessing = frames->hold.size < DETECT_WINDOW;
    frames->guess = detection;
    frames->stream_before_guess = frames->found.stream;
    frames->judged = frames->hold.size;
    frames->delays = 0;
    frames->adrift = frames->in_good_frames = frames->realigned = false;
    end_check(frames);
    frames->offset = frames->last_good_frame = 0;
    frames->found.noise_bytes += detection.noise;
    if (frames->found.noisy || detection.noise)
        tell_decoders(frames, decoder_after_noise);
    frames->found.noisy = frames->found.only_zeros = false;
    frames->found.framing = detection.framing;
    tpiu_start(&frames->tpiu, detection.tpiu_fill);
    oflow_start(&frames->oflow);
    streams_clear(frames->streams);
    if (detection.framing == FRAMING_ITM)
        start_decoding(frames, 0);
    else if (frames->wanted != FRAMING_AUTO && frames->wanted_stream)
        start_decoding(frames, frames->wanted_stream);
    else if (detection.stream && is_sought(frames, detection.stream))
        start_decoding(frames, detection.stream);

    const size_t skip = detection.framing == FRAMING_OFLOW
                            ? oflow_signature_length(frames->hold.bytes, frames->hold.size)
                            : detection.noise;
    const uint64_t skipped = hold_original_size(&frames->hold, skip);
    hold_replay(&frames->hold, skip, unwrap_held,
                &(struct catching_up){frames, stale - MIN_OF(stale, skipped)});
    if (!frames->guessing)
        hold_drop(&frames->hold, frames->hold.size);
}

static bool try_to_lock(struct frames *frames)
{
    /* Where frames begin cannot be told from zeros. */
    frames->found.only_zeros = frames->hold.zeros == frames->hold.size;
    if (frames->found.only_zeros && frames->wanted != FRAMING_ITM)
        return false;
    const bool text = frames->wanted == FRAMING_AUTO && detect_text(frames->hold.bytes, frames->hold.size);
    struct detection detection = {.framing = FRAMING_AUTO};
    if (!text)
        detection = detect_framing(frames->hold.bytes, frames->hold.size, frames->wanted, frames->scratch);
    if (detection.framing != FRAMING_AUTO) {
        lock(frames, detection, 0);
        return true;
    }
    frames->found.looks_like_text = text;
    frames->found.noisy = frames->hold.size >= NOISE_EVIDENCE || text;
    return false;
}

static void drop_held(struct frames *frames, size_t size)
{
    frames->found.noise_bytes += size;
    hold_drop(&frames->hold, size);
}

/* Decides on what is held, however little. */
static void settle(struct frames *frames)
{
    if (!frames->locked && (!frames->hold.size || !try_to_lock(frames)))
        return;
    if (frames->found.framing != FRAMING_ITM)
        judge_streams(frames, 1);
}

static void unlock(struct frames *frames)
{
    if (frames->locked && any_is_paused(frames))
        finish_check(frames);
    /* An id that may be a damaged one is not sought again. */
    frames->stream_sure |= frames->found.decoding && frames->tpiu.id_uses[frames->found.stream] > 1;
    frames->stream_doubted = frames->found.framing == FRAMING_TPIU && !frames->stream_sure;
    if (frames->guessing)
        hold_drop(&frames->hold, frames->hold.size);
    frames->locked = frames->guessing = frames->checking = frames->found.decoding = false;
    drop_held(frames, frames->hold.size);
}

/* If not, `now` is the better guess. */
static bool guess_stands(struct frames *frames, struct detection *now)
{
    const struct hold *hold = &frames->hold;
    /* A check at every read would take quadratic time. */
    if (hold->size < MIN_OF(frames->judged + frames->judged / 8 + 1, DETECT_WINDOW))
        return true;
    frames->judged = hold->size;
    const struct detection was = frames->guess;
    *now = detect_framing(hold->bytes, hold->size, frames->wanted, frames->scratch);
    if (now->framing == FRAMING_AUTO)
        return hold->size < NOISE_EVIDENCE;
    /* Frames that have been seen to slip are followed as they come. */
    return now->framing == was.framing &&
           (frames->realigned ||
            (now->tpiu_fill - now->noise) % TPIU_FRAME_SIZE == (was.tpiu_fill - was.noise) % TPIU_FRAME_SIZE);
}

/* Returns whether the decoder had bytes by it. */
static bool withdraw_guess(struct frames *frames)
{
    const bool decoded = frames->found.decoding;
    if (decoded)
        resume_decoders(frames, false);
    frames->found.decoding = false;
    frames->found.stream = frames->stream_before_guess;
    if (!frames->found.stream)
        memset(frames->found.content, STREAM_UNSEEN, sizeof frames->found.content);
    return decoded;
}

/* Returns the bytes taken: none, if they show that it is all noise. */
static size_t unwrap_on_guess(struct frames *frames, const uint8_t *bytes, size_t size)
{
    const uint64_t before = hold_original_size(&frames->hold, frames->hold.size);
    struct detection now;
    size = hold_add(&frames->hold, bytes, size);
    if (guess_stands(frames, &now)) {
        if (frames->hold.size == DETECT_WINDOW) {
            frames->guessing = false;
            hold_drop(&frames->hold, frames->hold.size);
        }
        return unwrap(frames, bytes, size, false);
    }
    const bool decoded = withdraw_guess(frames);
    if (now.framing == FRAMING_AUTO) {
        unlock(frames);
        return 0;
    }
    frames->found.noise_bytes -= frames->guess.noise;
    lock(frames, now, decoded ? before : 0);
    return size;
}

static void unlock_if_adrift(struct frames *frames)
{
    if (frames->locked && frames->adrift) {
        unlock(frames);
        tell_decoders(frames, decoder_break);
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
            at += hold_add(&frames->hold, bytes + at, size - at);
            if (frames->hold.size == DETECT_WINDOW && !try_to_lock(frames))
                drop_held(frames, DETECT_WINDOW / 2);
        }
        unlock_if_adrift(frames);
    }
}

static bool is_scant(const struct hold *hold)
{
    const size_t size = hold->size - align_count_zeros(hold->bytes, hold->size);
    return size && (size < GUESS_EVIDENCE ||
                    (size < NOISE_EVIDENCE && !align_measure(hold->bytes, hold->size).flawless));
}

void frames_hurry(struct frames *frames)
{
    if (!frames->locked && is_scant(&frames->hold) && frames->delays++ < GUESS_DELAYS)
        return;
    settle(frames);
    advance_check(frames);
    unlock_if_adrift(frames);
    tell_decoders(frames, decoder_hurry);
}

void frames_end(struct frames *frames)
{
    settle(frames);
    unlock(frames);
    tell_decoders(frames, decoder_end);
}

void frames_pass_over(struct frames *frames, size_t size)
{
    if (frames->locked || frames->hold.size)
        frames_end(frames);
    frames->found.bytes += size;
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
        tell_of_gap(frames, cause, bytes);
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
