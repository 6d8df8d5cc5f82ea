/* Detects the framing (plain ITM, TPIU or OFLOW), by trying each and scoring the packets that it gives. */
#ifndef ITMTOP_SRC_TRACE_DETECT_H
#define ITMTOP_SRC_TRACE_DETECT_H

#include "probe/record/settings.h"
#include "src/trace/streams.h"

/* Bytes that detection looks at: three of the longest OFLOW frames, since one alone passes for plain ITM. */
#define DETECT_WINDOW 16384

struct detection {
    enum framing framing; /* FRAMING_AUTO if the bytes are noise */
    size_t noise;         /* bytes before the first frame */
    unsigned tpiu_fill;   /* the offset within its frame of the first byte after the noise */
    uint8_t stream;       /* the only ITM stream in frames that soon slip; else 0 */
};

/* A `wanted` framing is obeyed, and only its offset is found. `scratch` is overwritten. */
struct detection detect_framing(const uint8_t *bytes, size_t size, enum framing wanted,
                                struct streams *scratch);

/* Whether the bytes are a log or a console, with no packets around the text. */
bool detect_text(const uint8_t *bytes, size_t size);

#define DETECT_NO_FRAMES 0xffU

/*
 * The offset within its TPIU frame of the byte that follows these, or DETECT_NO_FRAMES. It is `believed`,
 * unless another offset is clearly likelier. `stream` is the one being decoded, or 0.
 */
unsigned detect_tpiu_fill_after(const uint8_t *bytes, size_t size, unsigned believed, uint8_t stream,
                                struct streams *scratch);

#endif
