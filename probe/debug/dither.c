#include "probe/debug/dither.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

/* Knuth's MMIX generator, whose high bits are the good ones. */
uint32_t dither_below(struct dither *dither, uint32_t limit)
{
    dither->state = dither->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((dither->state >> 32) * limit >> 32);
}

void dither_wait(struct dither *dither)
{
    host_sleep_ns(1 + dither_below(dither, USB_MICROFRAME_US * 1000));
}

/* In short sleeps, since a host may end a longer one with a tick of its own. */
void dither_wait_frame(struct dither *dither)
{
    const uint64_t end = host_now_ns() + dither_below(dither, USB_FRAME_US * 1000);
    for (uint64_t now; (now = host_now_ns()) < end;)
        host_sleep_ns(MIN_OF(end - now, 2 * USB_MICROFRAME_US * 1000));
}
