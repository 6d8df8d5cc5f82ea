/* The trace interface of an ORBTrace: two vendor requests, and SWO in OFLOW frames. It never tells of a loss.
 */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "tests/board/probes/probe.h"

#include <string.h>

#define FRAME_BYTES 1024
#define HOLD_NS (100 * NS_PER_MS)
#define BIT_TIMER_HZ UINT64_C(8000000000)
#define MANCHESTER_LIMIT 48000000
#define TRACE_SUBCLASS 0x54
#define PROXY_SUBCLASS 0x58

enum {
    FORMAT_OFF = 0x00,
    FORMAT_FOUR_BITS = 0x03,
    FORMAT_MANCHESTER = 0x10,
    FORMAT_NRZ = 0x12,
};

struct orbtrace {
    uint16_t format, bit_ticks;
    uint64_t frame_began, packet_began; /* 0 while there is none */
    size_t size;
    uint8_t framed[MAX_USB_PACKET + 2 * FRAME_BYTES];
};

/* What it holds stays there, whatever the format becomes. */
static void listen_anew(struct probe *probe, const struct orbtrace *orbtrace)
{
    const size_t first = probe->swo.first, count = probe->swo.count;
    const bool manchester = orbtrace->format == FORMAT_MANCHESTER;
    const uint32_t nrz_baud = (uint32_t)(BIT_TIMER_HZ / (orbtrace->bit_ticks ? orbtrace->bit_ticks : 8000));
    swo_stop(probe);
    if (orbtrace->format == FORMAT_OFF)
        return;
    probe->swo.width = orbtrace->format <= FORMAT_FOUR_BITS ? 1U << (orbtrace->format - 1) : 0;
    probe->swo.manchester = probe->swo.self_clocked = manchester;
    swo_start(probe, manchester ? MANCHESTER_LIMIT : nrz_baud, probe->kind->swo_buffer_size);
    probe->swo.first = first;
    probe->swo.count = count;
}

static bool control(struct probe *probe, const uint8_t *setup, size_t size)
{
    struct orbtrace *orbtrace = probe->tracer_state;
    const uint8_t subclass = setup[4] < MAX_INTERFACES ? probe->kind->interfaces[setup[4]].subclass : 0;
    const uint16_t value = load_le16(setup + 2);
    const uint32_t baud = size == 12 ? load_le32(setup + 8) : 0;
    if (subclass != TRACE_SUBCLASS && subclass != PROXY_SUBCLASS) {
        probe_violation(probe, "a vendor request to interface %u, which is not for trace", setup[4]);
        return false;
    }
    if (setup[1] == 2 && probe->old_firmware)
        return false;
    if (setup[1] == 1 && size == 8 &&
        (value <= FORMAT_FOUR_BITS || value == FORMAT_MANCHESTER || value == FORMAT_NRZ)) {
        orbtrace->format = value;
    } else if (setup[1] == 2 && baud && BIT_TIMER_HZ / baud <= UINT16_MAX) {
        orbtrace->bit_ticks = (uint16_t)(BIT_TIMER_HZ / baud);
    } else {
        probe_violation(probe, "vendor request %02x with value %04x and %zu bytes", setup[1], value,
                        size - 8);
        return false;
    }
    listen_anew(probe, orbtrace);
    return true;
}

/* COBS, and then a zero. Returns the size. */
static size_t stuff(const uint8_t *from, size_t size, uint8_t *to)
{
    size_t code = 0, end = 1;
    for (size_t i = 0; i < size; i++) {
        if (from[i])
            to[end++] = from[i];
        if (!from[i] || end - code == 0xff) {
            to[code] = (uint8_t)(end - code);
            code = end++;
        }
    }
    to[code] = (uint8_t)(end - code);
    to[end] = 0;
    return end + 1;
}

static void add_frame(struct probe *probe, struct orbtrace *orbtrace)
{
    uint8_t frame[FRAME_BYTES + 2] = {1};
    size_t count = MIN_OF(probe->swo.count, FRAME_BYTES);
    if (probe->swo.width) {
        uint8_t head[2] = {0};
        swo_take(probe, head, MIN_OF(count, sizeof head));
        frame[0] = head[0];
        count = MIN_OF(head[1], probe->swo.count);
    }
    swo_take(probe, frame + 1, count);
    for (size_t i = 0; i <= count; i++)
        frame[count + 1] = (uint8_t)(frame[count + 1] - frame[i]);
    orbtrace->size += stuff(frame, count + 2, orbtrace->framed + orbtrace->size);
}

/* Whether something that is not full has waited long enough. */
static bool is_due(uint64_t *began, size_t size, size_t full)
{
    const uint64_t now = host_now_ns();
    if (size && !*began)
        *began = now;
    const bool due = size >= full || (size && now - *began >= HOLD_NS);
    if (due)
        *began = 0;
    return due;
}

static int trace_packet(struct probe *probe, uint8_t *packet)
{
    struct orbtrace *orbtrace = probe->tracer_state;
    while (probe->swo.width && probe->swo.count && orbtrace->size < MAX_USB_PACKET)
        add_frame(probe, orbtrace);
    if (orbtrace->size < MAX_USB_PACKET && is_due(&orbtrace->frame_began, probe->swo.count, FRAME_BYTES))
        add_frame(probe, orbtrace);
    if (!is_due(&orbtrace->packet_began, orbtrace->size, MAX_USB_PACKET))
        return NAK;
    const size_t size = MIN_OF(orbtrace->size, MAX_USB_PACKET);
    memcpy(packet, orbtrace->framed, size);
    orbtrace->size -= size;
    memmove(orbtrace->framed, orbtrace->framed + size, orbtrace->size);
    return (int)size;
}

const struct tracer orbtrace_tracer = {
    .state_size = sizeof(struct orbtrace), .control = control, .packet = trace_packet};
