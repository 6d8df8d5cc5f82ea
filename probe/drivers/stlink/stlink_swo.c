/* ST-Link: SWO capture. */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/stlink/stlink_command.h"

enum {
    TRACE_PIECE_LIMIT = 4,
    TRACE_COUNT_LIMIT = 16384, /* the largest buffer of any model, should it ignore the size asked for */
    WRAPPED_COUNT_LIMIT = 8,
    ACCESSES_IN_A_ROW = 3, /* each takes up to a millisecond */
};

bool stlink_start_trace(struct stlink *stlink, struct error *error)
{
    struct command start = DEBUG(START_TRACE);
    store_le16(start.bytes + 2, (uint16_t)(2 * stlink->adapter.swo.buffer_size));
    store_le32(start.bytes + 4, stlink->baud);
    if (!stlink_ask(stlink, start, 2, error))
        return false;
    stlink->tracing = stlink->reply[0] == STATUS_OK;
    stlink->counted_at = host_now_ns();
    stlink->count_delay_ns = 0;
    stlink->flow = (struct flow){0};
    stlink->unjudged = 0;
    stlink->counts_again = false;
    stlink->uncollected = 0;
    if (stlink->reply[0] == STATUS_NO_SWO)
        return error_set(error, "this %s cannot capture SWO. Give --poll, or --uart with a UART adapter.",
                         stlink->channel->name);
    return stlink->tracing ||
           error_set(error, "the %s refuses to capture SWO at %lu baud (status %02x). Try a lower --baud.",
                     stlink->channel->name, (unsigned long)stlink->baud, stlink->reply[0]);
}

bool stlink_stop_trace(struct stlink *stlink, struct error *error)
{
    stlink->tracing = false;
    return stlink_ask(stlink, DEBUG(STOP_TRACE), 2, error);
}

static bool restart_trace(struct stlink *stlink, struct error *error)
{
    stlink->slowly_read = 0;
    return stlink_stop_trace(stlink, error) && channel_drain(stlink->channel, IN_ENDPOINT_TRACE, error) &&
           stlink_start_trace(stlink, error);
}

/* After an overrun its count can wrap below zero, and stays wrong until capture starts again. */
static bool recover_count(struct stlink *stlink, size_t count, struct error *error)
{
    if (++stlink->wrapped_counts > WRAPPED_COUNT_LIMIT)
        return channel_reject(stlink->channel, error, "%zu bytes of trace in a buffer of %lu", count,
                              (unsigned long)stlink->adapter.swo.buffer_size);
    backlog_note_loss(&stlink->backlog, 0);
    return restart_trace(stlink, error) ||
           channel_reject(stlink->channel, error, "trace does not start again");
}

static uint64_t most_bytes_in(const struct stlink *stlink, uint64_t ns)
{
    return ns / 1000 * stlink->baud / 10000000;
}

/* A buffer that is filled by DMA starts over when it is full, and its count with it. */
static void watch_for_wrap(struct stlink *stlink, size_t count, uint64_t asked)
{
    struct adapter *adapter = &stlink->adapter;
    struct flow flow = stlink->flow;
    const uint64_t now = host_now_ns(), away = now - stlink->counted_at;
    /* Sources differ on whether a V3 has more room than a V2, so it must show that it has. */
    if (count > adapter->quirks.wrap_size)
        adapter->quirks.wrap_size = adapter->swo.buffer_size;
    stlink->unjudged += count;
    const uint64_t missing_ns = flow_missing_ns(&flow, away, stlink->unjudged, adapter->quirks.wrap_size / 2);
    /* On a full line a wrap takes all of the time, so allow for USB's delay and for a fast sender. */
    const uint64_t longest = away + stlink->count_delay_ns + away / 32;
    const bool may_have_wrapped =
        missing_ns && most_bytes_in(stlink, longest) >= stlink->unjudged + adapter->quirks.wrap_size;
    /* If we were held up after it had counted, the missing bytes are in the next count. */
    stlink->counts_again = may_have_wrapped && !stlink->counts_again && now - asked > missing_ns / 4;
    if (stlink->counts_again)
        return;
    adapter->read_status.missing_ns += may_have_wrapped ? missing_ns : 0;
    stlink->flow = flow;
    stlink->unjudged = 0;
    stlink->counted_at = now;
    stlink->count_delay_ns = now - asked;
}

static bool collect_once(struct stlink *stlink, struct error *error)
{
    uint8_t bytes[TRACE_COUNT_LIMIT];
    stlink->uncollected = 0;
    if (!stlink->tracing)
        return true;
    const uint64_t asked = host_now_ns();
    if (!stlink_ask(stlink, DEBUG(TRACE_COUNT), 2, error))
        return false;
    size_t left = load_le16(stlink->reply);
    if (left > sizeof bytes)
        return recover_count(stlink, left, error);
    stlink->wrapped_counts = 0;
    watch_for_wrap(stlink, left, asked);
    /* It has no overrun flag. */
    const size_t nearly_full = stlink->adapter.swo.buffer_size / 16 * 15;
    if (left + stlink->slowly_read >= nearly_full)
        backlog_note_loss(&stlink->backlog, left);
    const size_t counted = left;
    for (size_t got, pieces = 0; left; left -= got) {
        if (++pieces > TRACE_PIECE_LIMIT)
            return channel_reject(stlink->channel, error, "less trace than it announced");
        if (!channel_receive(stlink->channel, IN_ENDPOINT_TRACE, bytes, left, &got, error))
            return false;
        backlog_add(&stlink->backlog, bytes, got);
    }
    /* If we were held up, it may have filled while these still took room, and the next count is short by
     * them. */
    const uint64_t arrivals = most_bytes_in(stlink, host_now_ns() - asked);
    stlink->slowly_read = counted + arrivals >= nearly_full ? counted : 0;
    return true;
}

bool stlink_collect_trace(struct stlink *stlink, struct error *error)
{
    return collect_once(stlink, error) && (!stlink->counts_again || collect_once(stlink, error));
}

bool stlink_keep_up(struct stlink *stlink, struct error *error)
{
    if (stlink->uncollected >= ACCESSES_IN_A_ROW && !stlink_collect_trace(stlink, error))
        return false;
    stlink->uncollected++;
    return true;
}

enum adapter_status stlink_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                            struct error *error)
{
    (void)error;
    *actual = MIN_OF(baud, adapter->swo.highest_baud);
    return ADAPTER_OK;
}

enum adapter_status stlink_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    backlog_clear(&stlink->backlog);
    stlink->baud = baud;
    if (restart_trace(stlink, error))
        return ADAPTER_OK;
    stlink->baud = 0;
    return stlink->channel->broken ? ADAPTER_BROKEN : ADAPTER_FAULT;
}

enum adapter_status stlink_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                    bool *overrun, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    stlink_collect_trace(stlink, error);
    return channel_hand_over(stlink->channel, &stlink->backlog, bytes, capacity, size, overrun, error);
}

enum adapter_status stlink_swo_stop(struct adapter *adapter, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    stlink->baud = 0;
    return !stlink->tracing || stlink_stop_trace(stlink, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}
