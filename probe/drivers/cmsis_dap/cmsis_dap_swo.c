/* CMSIS-DAP: SWO capture, from the streaming endpoint or by polling. */
#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/drivers/cmsis_dap/cmsis_dap.h"

enum {
    SWO_TRANSPORT = 0x17,
    SWO_MODE = 0x18,
    SWO_BAUDRATE = 0x19,
    SWO_CONTROL = 0x1a,
    SWO_STATUS = 0x1b,
    SWO_DATA = 0x1c,

    CAN_NRZ = 1 << 2,
    CAN_MANCHESTER = 1 << 3,
    CAN_STREAM = 1 << 6,
    BY_POLLING = 1,
    BY_STREAM = 2,
    MODE_OFF = 0,
    MODE_NRZ = 1,
    MODE_MANCHESTER = 2,
    STATUS_CAPTURING = 1 << 0,
    STATUS_GARBLED = 1 << 6,                        /* a framing error or a break */
    STATUS_LOSS = 1 << 1 | STATUS_GARBLED | 1 << 7, /* also paused on a full buffer, or an overrun */

    STATUS_LAG_MS = 10, /* streamed bytes wait for the next status */
    POLLS_IN_A_ROW = 64,
    BAUD_LIMIT = 500000000,
    BUFFER_LIMIT = 1 << 28,
    BITS_PER_BYTE = 10, /* with the start and stop bits */
    FULL_SPEED_PACKET = 64,
    CLOCKS_PER_WORD = 100, /* twice the truth, as a probe may round its clock down by half */
};

/* In either mode, other hosts give the probe the rate of the TPIU's prescaler: two periods to a Manchester
 * bit. */
static bool ask_baud(struct cmsis_dap *dap, uint32_t baud, uint32_t *actual, struct error *error)
{
    const uint32_t periods = dap->adapter.quirks.encoding == SWO_MANCHESTER ? 2 : 1;
    const uint32_t rate = MIN_OF(baud, UINT32_MAX / periods) * periods;
    if (!dap_ask(dap, DAP_REQUEST(SWO_BAUDRATE, DAP_LE32(rate)), 5, error))
        return false;
    *actual = load_le32(dap->reply + 1) / periods;
    return *actual <= BAUD_LIMIT || channel_reject(dap->channel, error, "%lu baud", (unsigned long)*actual);
}

/* An earlier program may have left capture on, and then nothing can be changed. */
static bool prepare(struct cmsis_dap *dap, bool *accepted, struct error *error)
{
    const uint8_t mode = dap->adapter.quirks.encoding == SWO_NRZ ? MODE_NRZ : MODE_MANCHESTER;
    *accepted = false;
    if (!dap_ask(dap, DAP_REQUEST(SWO_CONTROL, 0), 2, error) ||
        !dap_ask(dap, DAP_REQUEST(SWO_TRANSPORT, dap->streams ? BY_STREAM : BY_POLLING), 2, error))
        return false;
    if (dap->reply[1] != 0)
        return true;
    if (!dap_ask(dap, DAP_REQUEST(SWO_MODE, mode), 2, error))
        return false;
    *accepted = dap->reply[1] == 0;
    return true;
}

/* Cautious figures, which leave room for memory access. */
static uint32_t baud_that_usb_carries(const struct cmsis_dap *dap)
{
    /* The buffer must last for a frame of 1 ms, in which the host may take nothing. */
    if (dap->streams)
        return (uint32_t)MIN_OF(dap->channel->packet_size > FULL_SPEED_PACKET ? 50000000 : 5000000,
                                (uint64_t)dap->adapter.swo.buffer_size * 1000 * BITS_PER_BYTE);
    /* A HID request and its reply take a frame of 1 ms each. */
    const uint32_t polls_per_second = dap->channel->hid ? 500 : 1000;
    const size_t per_poll =
        MIN_OF(dap->packet_size - DAP_COUNTED_HEADER, (size_t)dap->adapter.swo.buffer_size);
    return (uint32_t)per_poll * polls_per_second * BITS_PER_BYTE;
}

/* Arm's firmware answers too high a rate with its highest; others refuse it. */
static bool find_highest_baud(struct cmsis_dap *dap, uint32_t *highest, struct error *error)
{
    static const uint32_t kilobauds[] = {200000, 100000, 50000, 24000, 12000, 10000, 8000, 6000,
                                         4000,   3000,   2000,  1000,  500,   250,   115};
    for (size_t i = 0; i < COUNT_OF(kilobauds) && !*highest; i++)
        if (!ask_baud(dap, 1000 * kilobauds[i], highest, error))
            return false;
    return true;
}

static bool learn_rates(struct cmsis_dap *dap, enum swo_encoding encoding, struct error *error)
{
    struct swo_abilities *swo = &dap->adapter.swo;
    bool accepted;
    dap->adapter.quirks.encoding = encoding;
    swo->highest_baud = 0;
    if (!prepare(dap, &accepted, error) || (accepted && !find_highest_baud(dap, &swo->highest_baud, error)))
        return false;
    swo->trusted_baud = MIN_OF(swo->highest_baud, baud_that_usb_carries(dap));
    return dap_ask(dap, DAP_REQUEST(SWO_MODE, MODE_OFF), 2, error);
}

bool dap_swo_learn_abilities(struct cmsis_dap *dap, uint32_t capabilities, struct error *error)
{
    struct swo_abilities *swo = &dap->adapter.swo;
    if (!(capabilities & (CAN_NRZ | CAN_MANCHESTER)))
        return true;
    dap->streams = capabilities & CAN_STREAM && dap->channel->has_trace;
    dap->adapter.quirks.lag_ms = dap->streams ? STATUS_LAG_MS : 0;
    if (!dap_ask_number(dap, DAP_INFO_SWO_BUFFER, &swo->buffer_size, error))
        return false;
    if (swo->buffer_size > BUFFER_LIMIT)
        return channel_reject(dap->channel, error, "an SWO buffer of %lu bytes",
                              (unsigned long)swo->buffer_size);
    if (!swo->buffer_size)
        swo->buffer_size = (uint32_t)dap->packet_size;
    if (capabilities & CAN_NRZ && !learn_rates(dap, SWO_NRZ, error))
        return false;
    if (!(capabilities & CAN_MANCHESTER))
        return true;
    dap->adapter.quirks.has_other_encoding = swo->highest_baud;
    return swo->highest_baud || learn_rates(dap, SWO_MANCHESTER, error);
}

enum adapter_status dap_swo_use_encoding(struct adapter *adapter, enum swo_encoding encoding,
                                         struct error *error)
{
    return learn_rates(dap_of(adapter), encoding, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}

enum adapter_status dap_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                         struct error *error)
{
    struct cmsis_dap *dap = dap_of(adapter);
    bool accepted = false;
    *actual = 0;
    if (adapter->swo.highest_baud && !prepare(dap, &accepted, error))
        return ADAPTER_BROKEN;
    return !accepted || ask_baud(dap, baud, actual, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}

enum adapter_status dap_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct cmsis_dap *dap = dap_of(adapter);
    struct channel *channel = dap->channel;
    uint32_t actual;
    if (dap_swo_stop(adapter, error) != ADAPTER_OK ||
        dap_swo_nearest_baud(adapter, baud, &actual, error) != ADAPTER_OK)
        return ADAPTER_BROKEN;
    if (!actual) {
        error_set(error, "the %s refuses to capture SWO at %lu baud. Try a lower --baud.", channel->name,
                  (unsigned long)baud);
        return ADAPTER_FAULT;
    }
    backlog_clear(&dap->backlog);
    dap->said_capturing = dap->was_stopped = false;
    dap->baud = actual;
    if (dap->streams && !(channel_drain(channel, IN_ENDPOINT_TRACE, error) &&
                          channel_check(channel, channel->ops->start_stream(channel, &dap->backlog), error)))
        return ADAPTER_BROKEN;
    dap->capturing = dap_order(dap, DAP_REQUEST(SWO_CONTROL, 1), error);
    return dap->capturing ? ADAPTER_OK : ADAPTER_BROKEN;
}

/* Takes in the status of the last reply, and returns whether it tells of a loss. */
static bool take_status(struct cmsis_dap *dap)
{
    const uint8_t status = dap->reply[1];
    dap->adapter.read_status.garbled |= (status & STATUS_GARBLED) != 0;
    dap->said_capturing |= status & STATUS_CAPTURING;
    dap->was_stopped |= dap->said_capturing && !(status & STATUS_CAPTURING);
    return status & STATUS_LOSS;
}

static bool ask_status(struct cmsis_dap *dap, bool *lost, uint32_t *waiting, struct error *error)
{
    if (!dap_ask(dap, DAP_REQUEST(SWO_STATUS), 6, error))
        return false;
    *lost = take_status(dap);
    *waiting = load_le32(dap->reply + 2);
    return *waiting <= BUFFER_LIMIT ||
           channel_reject(dap->channel, error, "%lu bytes of trace waiting", (unsigned long)*waiting);
}

/*
 * A gap may lie behind all that was on its way when the status was given, and all that the probe still held.
 * So the stream is polled after the status, and what it brings is handed over only after the next one.
 */
static bool collect_streamed(struct cmsis_dap *dap, struct error *error)
{
    struct channel *channel = dap->channel;
    bool lost;
    uint32_t waiting;
    dap->vouched = dap->backlog.size;
    if (ask_status(dap, &lost, &waiting, error) &&
        channel_check(channel, channel->ops->poll_stream(channel), error)) {
        if (lost)
            backlog_note_loss(&dap->backlog, MIN_OF(waiting, dap->adapter.swo.buffer_size));
        return true;
    }
    /* No status will vouch for the last bytes. */
    if (dap->backlog.size)
        backlog_note_loss(&dap->backlog, 0);
    return false;
}

static bool collect_polled(struct cmsis_dap *dap, struct error *error)
{
    const size_t wanted = dap->packet_size - DAP_COUNTED_HEADER;
    size_t count = wanted;
    bool lost = false;
    for (int poll = 0; count == wanted && poll < POLLS_IN_A_ROW; poll++) {
        if (!dap_ask_counted(dap, DAP_REQUEST(SWO_DATA, DAP_LE16(wanted)), &count, error))
            return false;
        backlog_add(&dap->backlog, dap->reply + DAP_COUNTED_HEADER, count);
        lost |= take_status(dap);
        if (lost)
            backlog_note_loss(&dap->backlog, 0);
    }
    if (lost && count == wanted)
        backlog_note_loss(&dap->backlog, dap->adapter.swo.buffer_size);
    return true;
}

size_t dap_swo_longest_read(const struct cmsis_dap *dap)
{
    if (!dap->capturing || !dap->streams)
        return SIZE_MAX;
    const uint64_t half_buffer_bits = (uint64_t)dap->adapter.swo.buffer_size / 2 * BITS_PER_BYTE;
    const uint64_t words = half_buffer_bits * (dap->swd_hz / CLOCKS_PER_WORD) / dap->baud;
    return (size_t)MIN_OF(MAX_OF(words, 1), ADI_BURST_WORDS);
}

bool dap_swo_collect(struct cmsis_dap *dap, struct error *error)
{
    return !dap->capturing || (dap->streams ? collect_streamed : collect_polled)(dap, error);
}

enum adapter_status dap_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                 bool *overrun, struct error *error)
{
    struct cmsis_dap *dap = dap_of(adapter);
    if (dap_swo_collect(dap, error) && dap->capturing && dap->streams)
        capacity = MIN_OF(capacity, dap->vouched);
    const enum adapter_status outcome =
        channel_hand_over(dap->channel, &dap->backlog, bytes, capacity, size, overrun, error);
    if (outcome != ADAPTER_OK || *size || !dap->capturing || !dap->was_stopped)
        return outcome;
    error_set(error, "the %s has stopped its capture, perhaps for another program.", dap->channel->name);
    return ADAPTER_NO_TARGET;
}

enum adapter_status dap_swo_stop(struct adapter *adapter, struct error *error)
{
    struct cmsis_dap *dap = dap_of(adapter);
    const bool stopped = !dap->capturing || (dap_order(dap, DAP_REQUEST(SWO_CONTROL, 0), error) &&
                                             dap_order(dap, DAP_REQUEST(SWO_MODE, MODE_OFF), error));
    dap->capturing = false;
    dap->channel->ops->stop_stream(dap->channel);
    return stopped ? ADAPTER_OK : ADAPTER_BROKEN;
}
