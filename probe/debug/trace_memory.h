/* The registers of an ETB or a trace memory controller, and the formatter's frames that they hold. */
#ifndef ITMTOP_PROBE_DEBUG_TRACE_MEMORY_H
#define ITMTOP_PROBE_DEBUG_TRACE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define TMC_RSZ 0x004U
#define TMC_STS 0x00cU
#define STS_FULL 1U /* or wrapped */
#define STS_READY (1U << 2)
#define TMC_RRD 0x010U
#define RRD_EMPTY UINT32_MAX /* no frame has this word */
#define TMC_RRP 0x014U
#define TMC_RWP 0x018U
#define TMC_CTL 0x020U
#define CTL_CAPTURE 1U
#define TMC_MODE 0x028U
#define MODE_CIRCULAR 0U
#define MODE_SOFTWARE_FIFO 1U
#define TMC_CBUFLEVEL 0x030U
#define TMC_FFSR 0x300U
#define FFSR_STOPPED (1U << 1)
#define TMC_FFCR 0x304U
#define FFCR_CONTROLS 0x3733U /* the formatter's, and what a flush or a trigger does */
#define FFCR_FRAMES 1U
#define FFCR_FLUSH (1U << 6)
#define FFCR_STOP_ON_FLUSH (1U << 12)

#define FUNNEL_PORTS 0xffU /* in its register at offset 0 */

#define FRAME_WORDS 4
#define FRAME_DATA_BYTES 15

/* Puts the bytes of the source `wanted` in `bytes`, and returns how many. `id` carries over between frames.
 */
size_t trace_memory_unpack(const uint32_t frame[FRAME_WORDS], uint8_t wanted, uint8_t *id,
                           uint8_t bytes[FRAME_DATA_BYTES]);

#endif
