/* Tells from some bytes how they are framed, by trying each way and seeing which gives trace. */
#ifndef ITMTOP_SRC_TRACE_DETECT_H
#define ITMTOP_SRC_TRACE_DETECT_H

#include "probe/record/settings.h"
#include "src/trace/streams.h"

/* Room for three of the longest OFLOW frames: within one, the bytes can pass for plain ITM. */
#define DETECT_WINDOW 16384

struct detection {
    enum framing framing; /* FRAMING_AUTO if the bytes are noise */
    size_t noise;         /* bytes before the first frame */
    unsigned tpiu_fill;   /* how far into a frame the byte after those lies */
    uint8_t stream;       /* the only ITM stream in frames that soon slip; else 0 */
};

/* Unless `wanted` is FRAMING_AUTO, that is the answer. `scratch` is overwritten. */
struct detection detect_framing(const uint8_t *bytes, size_t size, enum framing wanted,
                                struct streams *scratch);

/* Whether the bytes are a log or a console, with no packets around the text. */
bool detect_text(const uint8_t *bytes, size_t size);

#define DETECT_NO_FRAMES 0xffU

/*
 * How far into a TPIU frame the byte after these lies. It is `believed`, unless another place is clearly
 * likelier. `stream` is the one being decoded, or 0.
 */
unsigned detect_tpiu_fill_after(const uint8_t *bytes, size_t size, unsigned believed, uint8_t stream,
                                struct streams *scratch);

#endif
