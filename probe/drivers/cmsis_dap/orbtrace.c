/* ORBTrace: CMSIS-DAP for the debug port, and an interface of its own for trace. */
#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/drivers/cmsis_dap/cmsis_dap.h"
#include "probe/usb/driver.h"

#include <stdio.h>
#include <stdlib.h>

#define BIT_TIMER_HZ UINT64_C(8000000000) /* an NRZ bit lasts a whole number of its ticks, in 16 bits */

enum {
    VENDOR = 0x1209,
    PRODUCT = 0x3443,
    TRACE_SUBCLASS = 0x54,
    PROTOCOL_ORBFLOW = 0x10,

    SET_FORMAT = 0x01,
    SET_BAUD = 0x02,
    FORMAT_OFF = 0x00,
    FORMAT_FOUR_BITS = 0x03, /* one and two have their own number */
    FORMAT_MANCHESTER = 0x10,
    FORMAT_NRZ = 0x12,

    FIFO_SIZE = 8192,
    /* A frame is closed after 100 ms at the latest, and a USB packet after as long again. */
    HOLD_MS = 220,
    SLICE = 4096,
    SWO_TAG = 1,
    LONGEST_BLOCK = 0xff, /* the one COBS code that stands for no zero */
};

static const struct rates {
    uint32_t least, trusted, highest;
} rates[] = {
    [SWO_NRZ] = {BIT_TIMER_HZ / UINT16_MAX + 1, 24000000, 60000000},
    [SWO_MANCHESTER] = {16000, 12000000, 48000000},
};

struct orbtrace {
    struct channel *channel;
    bool capturing;
    uint16_t parallel_format; /* FORMAT_OFF for SWO */
    struct orbflow flow;
    struct backlog framed, plain;
};

static void append(struct orbflow *flow, uint8_t byte)
{
    if (flow->size < sizeof flow->frame)
        flow->frame[flow->size++] = byte;
    else
        flow->too_long = true;
}

static void end_frame(struct orbflow *flow, struct backlog *into)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < flow->size; i++)
        sum = (uint8_t)(sum + flow->frame[i]);
    const bool whole = flow->size >= 2 && !flow->block_left && !flow->too_long && sum == 0;
    if (whole && flow->frame[0] == SWO_TAG)
        backlog_add(into, flow->frame + 1, flow->size - 2);
    else if (!whole && (flow->size || flow->block_left))
        backlog_note_loss(into, 0);
    flow->size = flow->block_left = 0;
    flow->owes_zero = flow->too_long = false;
}

void orbflow_unwrap(struct orbflow *flow, const uint8_t *bytes, size_t size, struct backlog *into)
{
    for (const uint8_t *at = bytes; at < bytes + size; at++) {
        if (*at == 0) {
            end_frame(flow, into);
        } else if (flow->block_left) {
            append(flow, *at);
            flow->block_left--;
        } else {
            if (flow->owes_zero)
                append(flow, 0);
            flow->block_left = (uint8_t)(*at - 1);
            flow->owes_zero = *at != LONGEST_BLOCK;
        }
    }
}

static struct orbtrace *orbtrace_of(struct adapter *adapter)
{
    return adapter->capture_state;
}

static enum adapter_status use_encoding(struct adapter *adapter, enum swo_encoding encoding,
                                        struct error *error)
{
    (void)error;
    adapter->swo = (struct swo_abilities){.highest_baud = rates[encoding].highest,
                                          .trusted_baud = rates[encoding].trusted,
                                          .buffer_size = FIFO_SIZE};
    adapter->quirks =
        (struct swo_quirks){.lag_ms = HOLD_MS, .encoding = encoding, .has_other_encoding = true};
    return ADAPTER_OK;
}

static void use_parallel_port(struct adapter *adapter, unsigned width)
{
    orbtrace_of(adapter)->parallel_format = (uint16_t)MIN_OF(width, FORMAT_FOUR_BITS);
}

/* Manchester brings its own clock. */
static enum adapter_status nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                        struct error *error)
{
    const struct rates *range = &rates[adapter->quirks.encoding];
    (void)error;
    *actual = baud < range->least ? 0 : MIN_OF(baud, range->highest);
    if (*actual && adapter->quirks.encoding == SWO_NRZ)
        *actual = (uint32_t)(BIT_TIMER_HZ / (BIT_TIMER_HZ / *actual));
    return ADAPTER_OK;
}

static bool set_format(struct channel *channel, uint16_t format, struct error *error)
{
    return channel_control(channel, SET_FORMAT, format, NULL, 0, error);
}

static bool set_baud(struct channel *channel, uint32_t baud, struct error *error)
{
    const uint8_t rate[] = {BYTES_LE32(baud)};
    const enum transfer_status status = channel->ops->control(channel, SET_BAUD, 0, rate, sizeof rate);
    if (status != TRANSFER_STALLED)
        return channel_check(channel, status, error);
    return error_set(error,
                     "the %s refuses to capture NRZ, which needs gateware 1.2. Update it, or give --encoding "
                     "manchester.",
                     channel->name);
}

static enum adapter_status stop(struct adapter *adapter, struct error *error)
{
    struct orbtrace *orbtrace = orbtrace_of(adapter);
    const bool stopped = !orbtrace->capturing || set_format(orbtrace->channel, FORMAT_OFF, error);
    orbtrace->capturing = false;
    orbtrace->channel->ops->stop_stream(orbtrace->channel);
    return stopped ? ADAPTER_OK : ADAPTER_BROKEN;
}

static enum adapter_status start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct orbtrace *orbtrace = orbtrace_of(adapter);
    struct channel *channel = orbtrace->channel;
    const enum swo_encoding encoding = adapter->quirks.encoding;
    const uint16_t format = orbtrace->parallel_format ? orbtrace->parallel_format
                            : encoding == SWO_NRZ     ? FORMAT_NRZ
                                                      : FORMAT_MANCHESTER;
    if (!orbtrace->parallel_format && (baud < rates[encoding].least || baud > rates[encoding].highest)) {
        error_set(error, "the %s captures %s from %lu to %lu baud, not at %lu. Choose a rate between them.",
                  channel->name, encoding_name(encoding), (unsigned long)rates[encoding].least,
                  (unsigned long)rates[encoding].highest, (unsigned long)baud);
        return ADAPTER_FAULT;
    }
    channel->ops->stop_stream(channel);
    backlog_clear(&orbtrace->plain);
    orbtrace->flow = (struct orbflow){0};
    /* Nothing empties the probe, so what it holds must run out. */
    orbtrace->capturing = set_format(channel, FORMAT_OFF, error) &&
                          channel_start_afresh(channel, &orbtrace->framed, HOLD_MS, error) &&
                          (format != FORMAT_NRZ || set_baud(channel, baud, error)) &&
                          set_format(channel, format, error);
    if (orbtrace->capturing)
        return ADAPTER_OK;
    channel->ops->stop_stream(channel);
    return channel->broken ? ADAPTER_BROKEN : ADAPTER_FAULT;
}

static void unwrap(struct orbtrace *orbtrace)
{
    do {
        uint8_t slice[SLICE];
        bool lost;
        const size_t size = backlog_take(&orbtrace->framed, slice, sizeof slice, &lost);
        orbflow_unwrap(&orbtrace->flow, slice, size, &orbtrace->plain);
        /* The gap may be in the frame that is still open. */
        if (lost)
            backlog_note_loss(&orbtrace->plain, ORBFLOW_FRAME_LIMIT);
    } while (orbtrace->framed.size);
}

static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    struct orbtrace *orbtrace = orbtrace_of(adapter);
    struct channel *channel = orbtrace->channel;
    if (orbtrace->capturing && !channel->broken)
        channel_check(channel, channel->ops->poll_stream(channel), error);
    /* What older gateware sends is left to the decoder, and so are the streams of a parallel port. */
    if (channel->trace_protocol != PROTOCOL_ORBFLOW || orbtrace->parallel_format)
        return channel_hand_over(channel, &orbtrace->framed, bytes, capacity, size, overrun, error);
    unwrap(orbtrace);
    return channel_hand_over(channel, &orbtrace->plain, bytes, capacity, size, overrun, error);
}

static void close_orbtrace(struct adapter *adapter)
{
    struct error ignored;
    stop(adapter, &ignored);
    free(orbtrace_of(adapter));
}

static struct adapter *open_orbtrace(struct channel *channel, struct error *error)
{
    static const struct capture_ops ops = {
        .use_encoding = use_encoding,
        .nearest_baud = nearest_baud,
        .use_parallel_port = use_parallel_port,
        .start = start,
        .read = read_trace,
        .stop = stop,
        .close = close_orbtrace,
    };
    struct adapter *adapter = cmsis_dap_driver.open(channel, error);
    if (adapter)
        cmsis_dap_avoid_block_reads(adapter);
    if (!adapter || !channel->has_trace)
        return adapter;
    struct orbtrace *orbtrace = must_calloc(1, sizeof *orbtrace);
    orbtrace->channel = channel;
    adapter_set_capture(adapter, &ops, orbtrace);
    use_encoding(adapter, SWO_NRZ, error);
    return adapter;
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    const struct usb_interface *trace = usb_find_trace_interface(device, TRACE_SUBCLASS);
    if (device->vendor != VENDOR || device->product != PRODUCT || !trace ||
        !cmsis_dap_driver.recognize(device, match))
        return false;
    snprintf(match->name, sizeof match->name, "ORBTrace");
    match->lacks_rule = false;
    usb_route_trace(&match->route, trace, FIFO_SIZE);
    return true;
}

const struct probe_driver orbtrace_driver = {
    .models = "ORBTrace",
    .recognize = recognize,
    .open = open_orbtrace,
};
