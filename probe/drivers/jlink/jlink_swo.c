/* J-Link: SWO capture. */
#include "probe/base/memory.h"
#include "probe/drivers/jlink/jlink.h"

enum {
    BUFFER_STEP = 256,
    SWD_RESERVE = 1024,
    SMALL_MEMORY = 16384,

    BAUD_LIMIT = 500000000,
    FULL_SPEED_PACKET = 64,
    /* Cautious figures, which leave room for memory access. */
    FULL_SPEED_BAUD = 4500000,
    HIGH_SPEED_BAUD = 30000000,
    BAUD_PER_BUFFER_BYTE = 1000, /* the buffer then lasts 10 ms */
};

/* A probe with little memory gives all that SWD can spare. */
static uint32_t buffer_size_for(uint32_t free_memory)
{
    const bool scarce = free_memory > 2 * SWD_RESERVE && free_memory < SMALL_MEMORY;
    const uint32_t size = scarce ? free_memory - SWD_RESERVE : free_memory / 2;
    return MIN_OF(size, (uint32_t)JLINK_SWO_BUFFER_LIMIT) / BUFFER_STEP * BUFFER_STEP;
}

static void fit_to_memory(struct jlink *jlink)
{
    struct swo_abilities *swo = &jlink->adapter.swo;
    const uint32_t carried =
        jlink->channel.packet_size > FULL_SPEED_PACKET ? HIGH_SPEED_BAUD : FULL_SPEED_BAUD;
    swo->buffer_size = MAX_OF(buffer_size_for(jlink->free_memory), (uint32_t)BUFFER_STEP);
    swo->trusted_baud = MIN_OF(swo->highest_baud, MIN_OF(carried, swo->buffer_size * BAUD_PER_BUFFER_BYTE));
}

bool jlink_swo_learn_abilities(struct jlink *jlink, struct error *error)
{
    struct jaylink_swo_speed *rates = &jlink->rates;
    if (!jlink_can(jlink, JAYLINK_DEV_CAP_SWO))
        return true;
    const int status = jaylink_swo_get_speeds(jlink->handle, JAYLINK_SWO_MODE_UART, rates);
    /* It has no NRZ mode. */
    if (status == JAYLINK_ERR_DEV)
        return true;
    if (!jlink_check(jlink, status, "SWO rates", error))
        return false;
    /* libjaylink has seen to it that the divisors are in order, and not 0. */
    rates->freq /= MAX_OF(rates->min_prescaler, 1);
    const uint32_t highest = rates->freq / rates->min_div;
    if (highest > BAUD_LIMIT)
        return channel_reject(&jlink->channel, error, "%lu baud", (unsigned long)highest);
    jlink->adapter.swo.highest_baud = highest;
    if (highest)
        fit_to_memory(jlink);
    return true;
}

/* The probe would round any other rate, and not say to what. */
static uint32_t nearest_baud(const struct jlink *jlink, uint32_t baud)
{
    const struct jaylink_swo_speed *rates = &jlink->rates;
    if (!jlink->adapter.swo.highest_baud || !baud)
        return 0;
    const uint64_t divisor = ((uint64_t)rates->freq + baud / 2) / baud;
    return (uint32_t)(rates->freq / MIN_OF(MAX_OF(divisor, rates->min_div), rates->max_div));
}

enum adapter_status jlink_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                           struct error *error)
{
    (void)error;
    *actual = nearest_baud(jlink_of(adapter), baud);
    return ADAPTER_OK;
}

/* The probe's status is of no interest: it may be that of an overrun, or say that nothing was running. */
static bool stop(struct jlink *jlink, struct error *error)
{
    const int status = jlink->channel.broken ? JAYLINK_ERR : jaylink_swo_stop(jlink->handle);
    jlink->baud = 0;
    return jlink_check(jlink, status == JAYLINK_ERR_DEV ? JAYLINK_OK : status, "stopping SWO", error);
}

bool jlink_swo_end(struct jlink *jlink, struct error *error)
{
    if (!jlink->adapter.swo.highest_baud)
        return true;
    if (!stop(jlink, error) || !jlink_learn_memory(jlink, error))
        return false;
    fit_to_memory(jlink);
    return true;
}

static int start(struct jlink *jlink, uint32_t baud)
{
    const int status =
        jaylink_swo_start(jlink->handle, JAYLINK_SWO_MODE_UART, baud, jlink->adapter.swo.buffer_size);
    jlink->baud = status == JAYLINK_OK ? baud : 0;
    return status;
}

enum adapter_status jlink_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct jlink *jlink = jlink_of(adapter);
    const uint32_t actual = nearest_baud(jlink, baud);
    if (!jlink_swo_end(jlink, error))
        return ADAPTER_BROKEN;
    backlog_clear(&jlink->backlog);
    const int status = actual ? start(jlink, actual) : JAYLINK_ERR_DEV;
    if (status == JAYLINK_ERR_DEV) {
        error_set(error, "the %s refuses to capture SWO at %lu baud. Try a lower --baud.",
                  jlink->channel.name, (unsigned long)baud);
        return ADAPTER_FAULT;
    }
    return jlink_check(jlink, status, "starting SWO", error) && jlink_learn_memory(jlink, error)
               ? ADAPTER_OK
               : ADAPTER_BROKEN;
}

bool jlink_swo_collect(struct jlink *jlink, struct error *error)
{
    const uint32_t baud = jlink->baud;
    /* Always the whole buffer: many short reads are reported to crash the probe's firmware. */
    uint32_t size = jlink->adapter.swo.buffer_size;
    if (!baud)
        return true;
    const int status =
        jlink->channel.broken ? JAYLINK_ERR : jaylink_swo_read(jlink->handle, jlink->trace, &size);
    if (status == JAYLINK_ERR_DEV) {
        /* An overrun. Starting afresh leaves no byte in the probe that could lie before the gap. */
        backlog_note_loss(&jlink->backlog, 0);
        return stop(jlink, error) && jlink_check(jlink, start(jlink, baud), "restarting SWO", error);
    }
    if (!jlink_check(jlink, status, "reading SWO", error))
        return false;
    backlog_add(&jlink->backlog, jlink->trace, size);
    return true;
}

enum adapter_status jlink_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                   bool *overrun, struct error *error)
{
    struct jlink *jlink = jlink_of(adapter);
    jlink_swo_collect(jlink, error);
    return channel_hand_over(&jlink->channel, &jlink->backlog, bytes, capacity, size, overrun, error);
}

enum adapter_status jlink_swo_stop(struct adapter *adapter, struct error *error)
{
    struct jlink *jlink = jlink_of(adapter);
    return !jlink->baud || jlink_swo_end(jlink, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}
