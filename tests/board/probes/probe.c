#include "tests/board/probes/probe.h"

#include "probe/base/memory.h"
#include "tests/board/probes/timing.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define DP_RDBUFF 12
#define OVERRUN_BYTES 101
#define FIRST_SWD_HZ 1000000
#define IDLE_CLOCKS 4 /* between two packets, while the probe's firmware works */

struct probe *probe_new(const struct probe_kind *kind, struct wiring *wiring, unsigned port)
{
    struct probe *probe = must_calloc(1, sizeof *probe);
    probe->kind = kind;
    probe->wiring = wiring;
    probe->board = wiring->board;
    probe->port = port;
    probe->swd_hz = FIRST_SWD_HZ;
    probe->state = must_calloc(1, kind->protocol->state_size);
    snprintf(probe->serial, sizeof probe->serial, "%s", kind->serial);
    /* Two of a kind differ in the last digit. */
    probe->serial[strlen(probe->serial) - 1] = (char)('0' + port);
    return probe;
}

void probe_gain_power(struct probe *probe)
{
    const struct tracer *tracer = probe->kind->tracer;
    if (!tracer)
        return;
    probe->tracer_state = must_calloc(1, tracer->state_size);
    if (tracer->power_on)
        tracer->power_on(probe);
}

void probe_tick(struct probe *probe, bool patient)
{
    if (probe->tracer_state && probe->kind->tracer->tick)
        probe->kind->tracer->tick(probe, patient);
}

static void end_tracer(struct probe *probe)
{
    if (probe->tracer_state && probe->kind->tracer->power_off)
        probe->kind->tracer->power_off(probe);
    free(probe->tracer_state);
    probe->tracer_state = NULL;
    probe->tty_in_use = false;
}

void probe_free(struct probe *probe)
{
    end_tracer(probe);
    swo_stop(probe);
    free(probe->state);
    free(probe);
}

void probe_lose_power(struct probe *probe)
{
    end_tracer(probe);
    swo_stop(probe);
    probe->swo.count = probe->swo.promised = 0;
    probe->swo.overrun = false;
    probe->reply_count = 0;
    memset(probe->state, 0, probe->kind->protocol->state_size);
    memset(probe->driver_detached, 0, sizeof probe->driver_detached);
}

void probe_violation(struct probe *probe, const char *format, ...)
{
    if (probe->violation_count == MAX_VIOLATIONS)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(probe->violations[probe->violation_count++], sizeof probe->violations[0], format, arguments);
    va_end(arguments);
}

size_t probe_interface_count(const struct probe *probe)
{
    size_t count = 0;
    while (count < MAX_INTERFACES && probe->kind->interfaces[count].class_code)
        count++;
    return count;
}

size_t probe_usb_packet_size(const struct probe *probe)
{
    return probe->kind->high_speed ? MAX_USB_PACKET : 64;
}

void probe_reply(struct probe *probe, const uint8_t *bytes, size_t size)
{
    if (probe->misbehaviour == MISBEHAVE_SILENT || probe->reply_count == MAX_REPLIES)
        return;
    struct reply *reply = &probe->replies[(probe->first_reply + probe->reply_count++) % MAX_REPLIES];
    /* Short enough to end the transfer, which a whole packet would not. */
    reply->size = probe->misbehaviour == MISBEHAVE_SHORT ? MIN_OF(size / 2, 3) : size;
    reply->sent = 0;
    memcpy(reply->bytes, bytes, reply->size);
}

/* As on real probes, no empty packet follows a reply that fills its last one. */
static int next_reply_packet(struct probe *probe, uint8_t *packet)
{
    if (!probe->reply_count)
        return NAK;
    struct reply *reply = &probe->replies[probe->first_reply];
    size_t size = MIN_OF(reply->size - reply->sent, probe_usb_packet_size(probe));
    memcpy(packet, reply->bytes + reply->sent, size);
    reply->sent += size;
    if (reply->sent == reply->size) {
        probe->first_reply = (probe->first_reply + 1) % MAX_REPLIES;
        probe->reply_count--;
    }
    return (int)size;
}

int probe_next_packet(struct probe *probe, unsigned endpoint, uint8_t *packet)
{
    if (endpoint == probe->kind->reply_endpoint)
        return next_reply_packet(probe, packet);
    if (endpoint != probe->kind->trace_endpoint || probe->misbehaviour == MISBEHAVE_SILENT)
        return NAK;
    if (probe->kind->tracer)
        return probe->kind->tracer->packet(probe, packet);
    int size = probe->kind->protocol->trace_packet(probe);
    if (size != NAK)
        swo_take(probe, packet, (size_t)size);
    return size;
}

uint32_t swo_nearest_baud(const struct probe *probe, uint32_t baud)
{
    uint64_t divisor = ((uint64_t)probe->kind->uart_hz + baud / 2) / MAX_OF(baud, 1);
    return (uint32_t)(probe->kind->uart_hz / MAX_OF(divisor, probe->kind->least_divisor));
}

static void receive_swo(void *context, uint8_t byte)
{
    struct swo_buffer *swo = context;
    if (swo->wraps && swo->count >= swo->capacity && !swo->promised) {
        swo->lost += swo->count;
        swo->count = 0;
    }
    if (swo->count < (swo->elastic ? MAX_SWO_BUFFER : swo->capacity) && !swo->doomed) {
        swo->bytes[(swo->first + swo->count++) % MAX_SWO_BUFFER] = byte;
    } else {
        swo->overrun = true;
        swo->lost++;
        swo->doomed -= swo->doomed > 0;
    }
}

static void note_misframed(void *context)
{
    ((struct swo_buffer *)context)->misframed = true;
}

void swo_start(struct probe *probe, uint32_t baud, size_t capacity)
{
    struct swo_buffer *swo = &probe->swo;
    swo->capacity = capacity;
    swo->first = swo->count = swo->promised = swo->doomed = 0;
    swo->capturing = true;
    swo->overrun = swo->misframed = false;
    swo->baud = baud;
    probe->wiring->listener = probe;
    board_listen(probe->board, (struct swo_receiver){.baud = baud,
                                                     .receive = receive_swo,
                                                     .misframed = note_misframed,
                                                     .context = swo,
                                                     .manchester = swo->manchester,
                                                     .self_clocked = swo->self_clocked,
                                                     .width = swo->width});
}

void swo_stop(struct probe *probe)
{
    probe->swo.capturing = false;
    if (probe->wiring->listener == probe) {
        probe->wiring->listener = NULL;
        board_listen(probe->board, (struct swo_receiver){0});
    }
}

void swo_take(struct probe *probe, uint8_t *bytes, size_t count)
{
    struct swo_buffer *swo = &probe->swo;
    for (size_t i = 0; i < count; i++)
        bytes[i] = swo->bytes[(swo->first + i) % MAX_SWO_BUFFER];
    swo->first = (swo->first + count) % MAX_SWO_BUFFER;
    swo->count -= count;
    swo->promised -= MIN_OF(count, swo->promised);
    swo->delivered += count;
}

void swo_lose(struct probe *probe)
{
    struct swo_buffer *swo = &probe->swo;
    swo->lost += swo->count - swo->promised;
    swo->count = swo->promised;
    swo->doomed = OVERRUN_BYTES;
    swo->overrun = true;
}

static enum swd_ack transfer(struct probe *probe, bool ap, bool read, unsigned address, uint32_t *value,
                             unsigned retries)
{
    enum swd_ack ack;
    do
        ack = board_swd_transfer(probe->board, ap, read, address, value);
    while (ack == SWD_WAIT && retries--);
    return ack;
}

enum swd_ack swd_access(struct probe *probe, bool ap, bool read, unsigned address, uint32_t *value,
                        unsigned retries)
{
    /* A real probe pipelines its reads, and reads RDBUFF only after the last of a run. */
    if (ap) {
        timing_clock_swd(probe, (1U + (probe->read_is_posted && !read)) * (SWD_PACKET_CLOCKS + IDLE_CLOCKS));
        probe->read_is_posted = read;
    }
    enum swd_ack ack = transfer(probe, ap, read, address, value, retries);
    return ack == SWD_OK && ap && read ? transfer(probe, false, true, DP_RDBUFF, value, retries) : ack;
}

enum swd_ack swd_flush(struct probe *probe, unsigned retries)
{
    uint32_t ignored = 0;
    return transfer(probe, false, true, DP_RDBUFF, &ignored, retries);
}
