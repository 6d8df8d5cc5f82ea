/*
 * USB starts and ends its transfers in step with its frames, and firmware has ticks of the same length. So a
 * poll first waits for a random part of a frame.
 */
#ifndef ITMTOP_PROBE_DEBUG_DITHER_H
#define ITMTOP_PROBE_DEBUG_DITHER_H

#include <stdint.h>

#define USB_FRAME_US 1000
#define USB_MICROFRAME_US 125

/* All zeros is a valid one. */
struct dither {
    uint64_t state;
};

uint32_t dither_below(struct dither *dither, uint32_t limit);
/* Sleeps for a random part of a microframe, which is enough for a bulk endpoint. */
void dither_wait(struct dither *dither);
/* The same for a whole frame, after waits that may have ended in step with it. */
void dither_wait_frame(struct dither *dither);

#endif
