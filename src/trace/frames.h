/* Detects the link's framing, removes it, keeps it in step, and gives each stream's bytes to its sink. */
#ifndef ITMTOP_SRC_TRACE_FRAMES_H
#define ITMTOP_SRC_TRACE_FRAMES_H

#include "probe/record/settings.h"
#include "src/trace/decoder.h"
#include "src/trace/streams.h"

enum stream_content {
    STREAM_UNSEEN,
    STREAM_FOREIGN, /* an ETM's, most likely */
    STREAM_ITM,
};

struct frames_findings {
    enum framing framing; /* the last that was detected; FRAMING_AUTO before that */
    uint8_t stream;       /* the one being decoded, or 0 */
    bool decoding;        /* bytes reach the decoder now */
    bool ever_decoding;
    bool noisy; /* the latest bytes were judged, and are no trace */
    bool looks_like_text;
    bool only_zeros; /* all the bytes that wait for detection are */
    bool tapped;     /* a sink's `take` has had bytes of a stream that it asked for by id */
    uint64_t bytes, noise_bytes;
    uint8_t content[STREAM_COUNT]; /* enum stream_content */
};

struct frames;

/* The decoder gets the picked stream, and stays the caller's. */
struct frames *frames_new(struct decoder *decoder);
void frames_free(struct frames *frames);

/* FRAMING_AUTO and stream 0 ask for detection. A change takes effect from the next byte. */
void frames_choose(struct frames *frames, enum framing framing, uint8_t stream);
/* Detection then passes over so many ITM streams, from the lowest id up. */
void frames_prefer_core(struct frames *frames, uint8_t core);

/* Where one stream's bytes go. `take` gets a copy of them, whatever they are. */
struct stream_tap {
    void (*take)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};

/* Stream 0 stands for the picked one, framed or not. */
void frames_tap(struct frames *frames, uint8_t stream, struct stream_tap tap);

/* `open` is asked once for each ITM stream besides the picked one. The decoder that it returns, if any, gets
 * that stream from its start, and hears of each loss in the frames. */
void frames_follow_others(struct frames *frames, struct decoder *(*open)(void *context, uint8_t stream),
                          void *context);

/* These four are each decoder's, with the frames taken off first. */
void frames_feed(struct frames *frames, const uint8_t *bytes, size_t size);
void frames_hurry(struct frames *frames);
void frames_end(struct frames *frames);
void frames_gap(struct frames *frames, enum gap_cause cause, uint64_t bytes);

/* In place of frames_feed(), for bytes that are known to hold no ITM packets. */
void frames_pass_over(struct frames *frames, size_t size);

const struct frames_findings *frames_findings(const struct frames *frames);
/* The ITM streams seen so far with a lower id; with STREAM_COUNT, all. */
unsigned frames_cores_before(const struct frames_findings *found, unsigned stream);

#endif
