/* ST-Link: its version, its modes and clocks, and entering SWD. */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/stlink/stlink_command.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MODE_DFU,
    MODE_MASS_STORAGE,
    MODE_DEBUG,
    MODE_SWIM,
    MODE_BOOTLOADER,
};

enum {
    /* The J numbers from which a V2 has each feature. */
    V2_REGISTERS = 24,
    V2_HALFWORDS = 26,
    V2_OPENS_APS = 28,
    V2_CSW = 32,
    V3_SOUND = 3, /* those before it are reported to mishandle errors */

    CLOCK_LIST_LIMIT = 10,
    /* A probe holds half of the buffer that it is asked for. */
    V2_TRACE_ROOM = 2048,
    V3_TRACE_ROOM = 8192,
};

static bool leave_debug_mode(struct stlink *stlink, struct error *error)
{
    if (stlink->tracing && !stlink_stop_trace(stlink, error))
        return false;
    for (size_t ap = 0; ap < COUNT_OF(stlink->open_aps); ap++) {
        if (stlink->open_aps[ap] && !stlink_ask(stlink, DEBUG(CLOSE_AP, (uint8_t)ap), 2, error))
            return false;
        stlink->open_aps[ap] = false;
    }
    stlink->entered = false;
    return stlink_ask(stlink, DEBUG(LEAVE), 0, error);
}

static bool leave_any_mode(struct stlink *stlink, struct error *error)
{
    if (!stlink_ask(stlink, COMMAND(GET_MODE), 2, error))
        return false;
    switch (stlink->reply[0]) {
    case MODE_DFU:
        return stlink_ask(stlink, COMMAND(DFU_COMMAND, DFU_LEAVE), 0, error);
    case MODE_SWIM:
        return stlink_ask(stlink, COMMAND(SWIM_COMMAND, SWIM_LEAVE), 0, error);
    case MODE_DEBUG:
        return leave_debug_mode(stlink, error);
    default:
        return true;
    }
}

static enum adapter_status measure_voltage(struct adapter *adapter, double *volts, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    /* It cannot measure in DFU mode, in which it starts. */
    if ((!stlink->entered && !leave_any_mode(stlink, error)) ||
        !stlink_ask(stlink, COMMAND(GET_VOLTAGE), 8, error))
        return ADAPTER_BROKEN;
    const uint32_t reference = load_le32(stlink->reply), half_of_target = load_le32(stlink->reply + 4);
    *volts = reference ? 2 * 1.2 * half_of_target / reference : -1;
    return ADAPTER_OK;
}

static bool set_clock_v2(struct stlink *stlink, uint32_t khz, struct error *error)
{
    static const struct {
        uint16_t khz, divisor;
    } clocks[] = {{4000, 0}, {1800, 1}, {1200, 2}, {950, 3},  {480, 7},  {240, 15},
                  {125, 31}, {100, 40}, {50, 79},  {25, 158}, {15, 265}, {5, 798}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(clocks) && clocks[i].khz > khz)
        i++;
    struct command command = DEBUG(SET_DIVISOR);
    store_le16(command.bytes + 2, clocks[i].divisor);
    return stlink_ask(stlink, command, 2, error);
}

static bool set_clock_v3(struct stlink *stlink, uint32_t khz, struct error *error)
{
    if (!stlink_ask(stlink, DEBUG(LIST_CLOCKS), 52, error))
        return false;
    uint32_t best = 0, slowest = UINT32_MAX;
    for (size_t i = 0; i < stlink->reply[8] && i < CLOCK_LIST_LIMIT; i++) {
        const uint32_t offered = load_le32(stlink->reply + 12 + 4 * i);
        if (offered && offered < slowest)
            slowest = offered;
        if (offered > best && offered <= khz)
            best = offered;
    }
    if (slowest == UINT32_MAX)
        return channel_reject(stlink->channel, error, "it offers no SWD clock");
    struct command command = DEBUG(SET_CLOCK);
    store_le32(command.bytes + 4, best ? best : slowest);
    return stlink_ask(stlink, command, 8, error);
}

static bool set_clock(struct stlink *stlink, uint32_t hz, struct error *error)
{
    return (stlink->v3 ? set_clock_v3 : set_clock_v2)(stlink, hz / 1000, error) &&
           (stlink->reply[0] == STATUS_OK ||
            channel_reject(stlink->channel, error, "status %02x on setting the SWD clock", stlink->reply[0]));
}

static enum adapter_status connect_swd(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                       struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    if (!leave_any_mode(stlink, error) || !set_clock(stlink, swd_hz, error))
        return ADAPTER_BROKEN;
    stlink->swd_hz = swd_hz;
    enum adapter_status outcome = stlink_order(stlink, DEBUG(ENTER, SWD_WITHOUT_RESET), 2, error);
    stlink->entered = outcome == ADAPTER_OK;
    if (outcome == ADAPTER_NO_TARGET) {
        /* To an ST-Link, a dormant debug port looks like none. */
        const struct error cause = *error;
        error_set(error, "%s An RP2040 or RP2350 needs a CMSIS-DAP probe or a J-Link.", cause.message);
    }
    if (outcome == ADAPTER_OK)
        outcome = stlink_order(stlink, DEBUG(READ_DPIDR), 12, error);
    if (outcome != ADAPTER_OK)
        return outcome == ADAPTER_FAULT ? adi_explain(ADI_SILENT, error) : outcome;
    *dpidr = load_le32(stlink->reply + 4);
    if (!(*dpidr & 1))
        return adi_explain(ADI_SILENT, error);
    if (adi_is_v6(*dpidr)) {
        error_set(error,
                  "the %s cannot reach a chip with an ADIv6 debug port, such as the RP2350. Use a CMSIS-DAP "
                  "probe or a J-Link.",
                  stlink->channel->name);
        return ADAPTER_NO_TARGET;
    }
    if (!stlink->baud)
        return ADAPTER_OK;
    /* Leaving debug mode ended the capture. */
    backlog_note_loss(&stlink->backlog, 0);
    return stlink_start_trace(stlink, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}

static void close_stlink(struct adapter *adapter)
{
    struct stlink *stlink = stlink_of(adapter);
    struct error ignored;
    if (stlink->entered || stlink->tracing)
        leave_debug_mode(stlink, &ignored);
    stlink->channel->ops->close(stlink->channel);
    free(stlink);
}

static const struct memory_ops memory_ops = {
    .connect = connect_swd,
    .read = stlink_read,
    .read_repeated = stlink_read_repeated,
    .write = stlink_write,
};

static const struct port_ops port_ops = {.voltage = measure_voltage, .read_ap = stlink_read_ap};

static const struct capture_ops capture_ops = {
    .nearest_baud = stlink_swo_nearest_baud,
    .start = stlink_swo_start,
    .read = stlink_swo_read,
    .stop = stlink_swo_stop,
};

static bool ask_version(struct stlink *stlink, struct error *error)
{
    return channel_drain(stlink->channel, IN_ENDPOINT_REPLY, error) &&
           stlink_ask(stlink, COMMAND(GET_VERSION), 6, error);
}

static bool learn_version(struct stlink *stlink, struct error *error)
{
    struct channel *channel = stlink->channel;
    /* A program that died in the middle of a command leaves it waiting for the rest. */
    if (!ask_version(stlink, error) && !(channel_revive(channel) && ask_version(stlink, error)))
        return false;
    unsigned hardware = stlink->reply[0] >> 4, jtag = (stlink->reply[0] & 0xfU) << 2 | stlink->reply[1] >> 6;
    if (hardware < 2 || load_le16(stlink->reply + 2) != ST_VENDOR)
        return channel_reject(channel, error, "its version is no ST-Link's");
    stlink->v3 = hardware >= 3;
    if (stlink->v3) {
        if (!stlink_ask(stlink, COMMAND(GET_VERSION_V3), 12, error))
            return false;
        hardware = stlink->reply[0];
        jtag = stlink->reply[2];
    }
    snprintf(stlink->adapter.firmware, sizeof stlink->adapter.firmware, "V%uJ%u", hardware, jtag);
    stlink->has_halfwords = stlink->v3 || jtag >= V2_HALFWORDS;
    stlink->opens_aps = stlink->v3 || jtag >= V2_OPENS_APS;
    stlink->has_csw = stlink->v3 || jtag >= V2_CSW;
    if (hardware > 3 || jtag >= (stlink->v3 ? V3_SOUND : V2_REGISTERS))
        return true;
    stlink_needs_newer_firmware(stlink,
                                stlink->v3 ? "work with itmtop, which needs V3J3 or later"
                                           : "work with itmtop, which needs V2J24 or later",
                                error);
    return false;
}

static bool check_mode(struct stlink *stlink, struct error *error)
{
    if (!stlink_ask(stlink, COMMAND(GET_MODE), 2, error))
        return false;
    if (stlink->reply[0] == MODE_BOOTLOADER)
        return error_set(error, STLINK_IN_BOOTLOADER);
    return stlink->reply[0] < MODE_BOOTLOADER ||
           channel_reject(stlink->channel, error, "mode %u", stlink->reply[0]);
}

struct adapter *stlink_open(struct channel *channel, struct error *error)
{
    static const struct swo_abilities v2 = {2250000, 2000000, V2_TRACE_ROOM},
                                      v3 = {24000000, 8000000, V3_TRACE_ROOM};
    struct stlink *stlink = must_calloc(1, sizeof *stlink);
    stlink->adapter = (struct adapter){&memory_ops, &port_ops, &capture_ops, .close = close_stlink};
    stlink->channel = channel;
    if (!learn_version(stlink, error) || !check_mode(stlink, error)) {
        free(stlink);
        return NULL;
    }
    stlink->adapter.ignores_memory_type = !stlink->has_csw;
    stlink->adapter.quirks.wrap_size = V2_TRACE_ROOM;
    if (channel->has_trace)
        stlink->adapter.swo = stlink->v3 ? v3 : v2;
    return &stlink->adapter;
}
