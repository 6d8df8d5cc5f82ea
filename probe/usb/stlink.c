#include "probe/usb/stlink.h"

#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/usb/adi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GET_VERSION = 0xf1,
    DEBUG_COMMAND = 0xf2,
    DFU_COMMAND = 0xf3,
    SWIM_COMMAND = 0xf4,
    GET_MODE = 0xf5,
    GET_VOLTAGE = 0xf7,
    GET_VERSION_V3 = 0xfb,
    DFU_LEAVE = 0x07,
    SWIM_LEAVE = 0x01,
};

/* What follows DEBUG_COMMAND. */
enum {
    READ_32 = 0x07,
    WRITE_32 = 0x08,
    WRITE_8 = 0x0d,
    LEAVE = 0x21,
    ENTER = 0x30,
    READ_DPIDR = 0x31,
    LAST_STATUS = 0x3e,
    START_TRACE = 0x40,
    STOP_TRACE = 0x41,
    TRACE_COUNT = 0x42,
    SET_DIVISOR = 0x43,
    READ_REGISTER = 0x45,
    WRITE_REGISTER = 0x46,
    WRITE_16 = 0x48,
    OPEN_AP = 0x4b,
    CLOSE_AP = 0x4c,
    READ_32_IN_PLACE = 0x54,
    SET_CLOCK = 0x61,
    LIST_CLOCKS = 0x62,

    SWD_WITHOUT_RESET = 0xa3,
};

enum {
    MODE_DFU,
    MODE_MASS_STORAGE,
    MODE_DEBUG,
    MODE_SWIM,
    MODE_BOOTLOADER,
};

enum {
    STATUS_OK = 0x80,
    STATUS_NO_POWER_UP = 0x0b,

    /* The J numbers from which a V2 has each feature. */
    V2_REGISTERS = 24,
    V2_HALFWORDS = 26,
    V2_OPENS_APS = 28,
    V2_CSW = 32,
    V3_CSW = 2,

    WAIT_RETRIES = 8,
    CLOCK_LIST_LIMIT = 10,
    TRACE_PIECE_LIMIT = 4,
    /* A probe holds half of the buffer that it is asked for. */
    V2_TRACE_ROOM = 2048,
    V3_TRACE_ROOM = 8192,
    TRACE_COUNT_LIMIT = 16384, /* the largest buffer of any model, should it ignore the size asked for */
    WRAPPED_COUNT_LIMIT = 8,
};

struct command {
    uint8_t bytes[16];
};
#define COMMAND(...) ((struct command){{__VA_ARGS__}})
#define DEBUG(...) COMMAND(DEBUG_COMMAND, __VA_ARGS__)

struct stlink {
    struct adapter adapter;
    struct channel *channel;
    bool v3, has_halfwords, opens_aps, has_csw;
    bool entered, tracing;
    bool open_aps[UINT8_MAX + 1];
    uint32_t baud; /* of the capture that the caller wants, or 0 */
    uint8_t reply[2 * CHANNEL_PACKET_LIMIT];
    struct backlog backlog;
    size_t slowly_read;
    unsigned wrapped_counts; /* in a row */
};

static struct stlink *stlink_of(struct adapter *adapter)
{
    return (struct stlink *)adapter;
}

/* The reply must have exactly `size` bytes. */
static bool ask(struct stlink *stlink, struct command command, size_t size, struct error *error)
{
    struct channel *channel = stlink->channel;
    size_t got = 0;
    if (!channel_send(channel, command.bytes, sizeof command.bytes, error) ||
        (size &&
         !channel_receive(channel, INLET_REPLY, stlink->reply, channel_room_for(channel, size), &got, error)))
        return false;
    return got == size || channel_reject(channel, error, "%zu bytes in place of %zu, to command %02x %02x",
                                         got, size, command.bytes[0], command.bytes[1]);
}

static enum adi_ack ack_of_reply(struct stlink *stlink, struct error *error)
{
    const uint8_t status = stlink->reply[0];
    switch (status) {
    case STATUS_OK:
        return ADI_OK;
    case 0x10: /* from the access port */
    case 0x14: /* from the debug port */
        return ADI_WAIT;
    case 0x01: /* unspecified */
    case 0x0c: /* write */
    case 0x0d: /* verify */
    case 0x11: /* from the access port */
    case 0x15: /* from the debug port */
    case 0x18: /* the three sticky errors */
    case 0x19:
    case 0x1a:
    case 0x1d: /* no such access port */
    case 0x81:
        return ADI_FAULT;
    default:
        /* The other low codes tell of a missing target, or of protocol and parity errors. */
        if (status > 0x01 && status < 0x20)
            return ADI_SILENT;
        channel_reject(stlink->channel, error, "status %02x", status);
        return ADI_BROKEN;
    }
}

/* Something that the target takes part in. */
struct access {
    struct command command;
    size_t reply_size;   /* 0 for a memory access, whose status must be asked for */
    const uint8_t *data; /* to write */
    uint32_t *words;     /* to read */
    size_t size;         /* of either, in bytes */
};

static bool attempt(struct stlink *stlink, const struct access *access, struct error *error)
{
    if (access->reply_size)
        return ask(stlink, access->command, access->reply_size, error);
    if (!ask(stlink, access->command, access->words ? access->size : 0, error) ||
        (access->data && !channel_send(stlink->channel, access->data, access->size, error)))
        return false;
    for (size_t i = 0; access->words && i < access->size / 4; i++)
        access->words[i] = load_le32(stlink->reply + 4 * i);
    return ask(stlink, DEBUG(LAST_STATUS), 12, error);
}

static enum outcome perform(struct stlink *stlink, struct access access, struct error *error)
{
    enum adi_ack ack = ADI_WAIT;
    for (unsigned round = 0; ack == ADI_WAIT && round <= WAIT_RETRIES; round++) {
        if (round)
            host_sleep_ns(NS_PER_MS << (round - 1));
        ack = attempt(stlink, &access, error) ? ack_of_reply(stlink, error) : ADI_BROKEN;
    }
    if (stlink->entered && (ack == ADI_WAIT || ack == ADI_FAULT)) {
        const uint8_t bits = ADI_ABORT_STICKY_ERRORS | (ack == ADI_WAIT ? ADI_ABORT_TRANSFER : 0);
        if (!ask(stlink, DEBUG(WRITE_REGISTER, 0xff, 0xff, 0, 0, bits), 2, error))
            return OUTCOME_BROKEN;
    }
    if (ack == ADI_SILENT && stlink->reply[0] == STATUS_NO_POWER_UP)
        return adi_explain_no_power(error);
    return adi_explain(ack, error);
}

static enum outcome order(struct stlink *stlink, struct command command, size_t reply_size,
                          struct error *error)
{
    return perform(stlink, (struct access){.command = command, .reply_size = reply_size}, error);
}

static bool start_trace(struct stlink *stlink, struct error *error)
{
    struct command start = DEBUG(START_TRACE);
    store_le16(start.bytes + 2, (uint16_t)(2 * stlink->adapter.swo.buffer_size));
    store_le32(start.bytes + 4, stlink->baud);
    if (!ask(stlink, start, 2, error))
        return false;
    stlink->tracing = stlink->reply[0] == STATUS_OK;
    return stlink->tracing ||
           error_set(error, "the %s refuses to capture SWO at %lu baud (status %02x). Try a lower --baud.",
                     stlink->channel->name, (unsigned long)stlink->baud, stlink->reply[0]);
}

/* The status does not matter: there may have been nothing to stop. */
static bool stop_trace(struct stlink *stlink, struct error *error)
{
    stlink->tracing = false;
    return ask(stlink, DEBUG(STOP_TRACE), 2, error);
}

static bool restart_trace(struct stlink *stlink, struct error *error)
{
    stlink->slowly_read = 0;
    return stop_trace(stlink, error) && channel_drain(stlink->channel, INLET_TRACE, error) &&
           start_trace(stlink, error);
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

static bool collect_trace(struct stlink *stlink, struct error *error)
{
    uint8_t bytes[TRACE_COUNT_LIMIT];
    if (!stlink->tracing)
        return true;
    const uint64_t asked = host_now_ns();
    if (!ask(stlink, DEBUG(TRACE_COUNT), 2, error))
        return false;
    size_t left = load_le16(stlink->reply);
    if (left > sizeof bytes)
        return recover_count(stlink, left, error);
    stlink->wrapped_counts = 0;
    /* It has no overrun flag. */
    const size_t nearly_full = stlink->adapter.swo.buffer_size / 16 * 15;
    if (left + stlink->slowly_read >= nearly_full)
        backlog_note_loss(&stlink->backlog, left);
    const size_t counted = left;
    for (size_t got, pieces = 0; left; left -= got) {
        if (++pieces > TRACE_PIECE_LIMIT)
            return channel_reject(stlink->channel, error, "less trace than it announced");
        if (!channel_receive(stlink->channel, INLET_TRACE, bytes, left, &got, error))
            return false;
        backlog_add(&stlink->backlog, bytes, got);
    }
    /* If we were held up, it may have filled while these still took room, and the next count is short by
     * them. */
    const uint64_t arrivals = (host_now_ns() - asked) / 1000 * stlink->baud / 10000000;
    stlink->slowly_read = counted + arrivals >= nearly_full ? counted : 0;
    return true;
}

static bool leave_debug_mode(struct stlink *stlink, struct error *error)
{
    if (stlink->tracing && !stop_trace(stlink, error))
        return false;
    for (size_t ap = 0; ap < COUNT_OF(stlink->open_aps); ap++) {
        if (stlink->open_aps[ap] && !ask(stlink, DEBUG(CLOSE_AP, (uint8_t)ap), 2, error))
            return false;
        stlink->open_aps[ap] = false;
    }
    stlink->entered = false;
    return ask(stlink, DEBUG(LEAVE), 0, error);
}

static bool leave_any_mode(struct stlink *stlink, struct error *error)
{
    if (!ask(stlink, COMMAND(GET_MODE), 2, error))
        return false;
    switch (stlink->reply[0]) {
    case MODE_DFU:
        return ask(stlink, COMMAND(DFU_COMMAND, DFU_LEAVE), 0, error);
    case MODE_SWIM:
        return ask(stlink, COMMAND(SWIM_COMMAND, SWIM_LEAVE), 0, error);
    case MODE_DEBUG:
        return leave_debug_mode(stlink, error);
    default:
        return true;
    }
}

static enum outcome measure_voltage(struct adapter *adapter, double *volts, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    /* It cannot measure in DFU mode, in which it starts. */
    if ((!stlink->entered && !leave_any_mode(stlink, error)) || !ask(stlink, COMMAND(GET_VOLTAGE), 8, error))
        return OUTCOME_BROKEN;
    const uint32_t reference = load_le32(stlink->reply), half_of_target = load_le32(stlink->reply + 4);
    *volts = reference ? 2 * 1.2 * half_of_target / reference : -1;
    return OUTCOME_OK;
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
    return ask(stlink, command, 2, error);
}

static bool set_clock_v3(struct stlink *stlink, uint32_t khz, struct error *error)
{
    if (!ask(stlink, DEBUG(LIST_CLOCKS), 52, error))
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
    return ask(stlink, command, 8, error);
}

static bool set_clock(struct stlink *stlink, uint32_t hz, struct error *error)
{
    return (stlink->v3 ? set_clock_v3 : set_clock_v2)(stlink, hz / 1000, error) &&
           (stlink->reply[0] == STATUS_OK ||
            channel_reject(stlink->channel, error, "status %02x on setting the SWD clock", stlink->reply[0]));
}

static enum outcome open_ap(struct stlink *stlink, uint8_t ap, struct error *error)
{
    if (!stlink->entered)
        return adi_explain(ADI_SILENT, error);
    if (!stlink->opens_aps || stlink->open_aps[ap])
        return OUTCOME_OK;
    const enum outcome outcome = order(stlink, DEBUG(OPEN_AP, ap), 2, error);
    stlink->open_aps[ap] = outcome == OUTCOME_OK;
    return outcome;
}

static enum outcome connect_swd(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    if (!leave_any_mode(stlink, error) || !set_clock(stlink, swd_hz, error))
        return OUTCOME_BROKEN;
    enum outcome outcome = order(stlink, DEBUG(ENTER, SWD_WITHOUT_RESET), 2, error);
    stlink->entered = outcome == OUTCOME_OK;
    if (outcome == OUTCOME_OK)
        outcome = order(stlink, DEBUG(READ_DPIDR), 12, error);
    if (outcome != OUTCOME_OK)
        return outcome == OUTCOME_FAULT ? adi_explain(ADI_SILENT, error) : outcome;
    *dpidr = load_le32(stlink->reply + 4);
    if (!(*dpidr & 1))
        return adi_explain(ADI_SILENT, error);
    if (adi_is_v6(*dpidr)) {
        error_set(error,
                  "the %s cannot reach a chip with an ADIv6 debug port, such as the RP2350. Use a CMSIS-DAP "
                  "probe or a J-Link.",
                  stlink->channel->name);
        return OUTCOME_NO_TARGET;
    }
    if (!stlink->baud)
        return OUTCOME_OK;
    /* Leaving debug mode ended the capture. */
    backlog_note_loss(&stlink->backlog, 0);
    return start_trace(stlink, error) ? OUTCOME_OK : OUTCOME_BROKEN;
}

static enum outcome read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                            struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    enum outcome outcome = open_ap(stlink, ap, error);
    if (outcome == OUTCOME_OK)
        outcome = order(stlink, DEBUG(READ_REGISTER, ap, 0, offset, 0), 8, error);
    if (outcome == OUTCOME_OK)
        *value = load_le32(stlink->reply + 4);
    return outcome;
}

static enum outcome needs_newer_firmware(const struct stlink *stlink, const char *job, struct error *error)
{
    error_set(error, "the %s's firmware, %s, is too old to %s. Update it " STLINK_UPDATERS ".",
              stlink->channel->name, stlink->adapter.firmware, job);
    return OUTCOME_FAULT;
}

static enum outcome access_memory(struct stlink *stlink, uint8_t code, struct memory_port port,
                                  uint32_t address, struct access access, struct error *error)
{
    /* Older firmware would quietly use access port 0. */
    if (port.ap && !stlink->opens_aps)
        return needs_newer_firmware(stlink, "reach this core", error);
    access.command = DEBUG(code);
    store_le32(access.command.bytes + 2, address);
    store_le16(access.command.bytes + 6, (uint16_t)access.size);
    access.command.bytes[8] = port.ap;
    /* Zeros leave CSW to the probe. */
    if (stlink->has_csw && (port.cacheable || port.nonsecure))
        store_le32(access.command.bytes + 9, adi_csw_for(port) >> 8);
    const enum outcome outcome = open_ap(stlink, port.ap, error);
    return outcome == OUTCOME_OK ? perform(stlink, access, error) : outcome;
}

static enum outcome read_words(struct stlink *stlink, struct memory_port port, uint32_t address,
                               bool increment, uint32_t *words, size_t count, struct error *error)
{
    const bool in_place = !increment && stlink->has_csw;
    for (size_t done = 0; done < count;) {
        if (done && !collect_trace(stlink, error))
            return OUTCOME_BROKEN;
        const uint32_t from = increment ? address + 4 * (uint32_t)done : address;
        const size_t burst = increment || in_place ? adi_burst(from, increment, count - done) : 1;
        const enum outcome outcome =
            access_memory(stlink, in_place ? READ_32_IN_PLACE : READ_32, port, from,
                          (struct access){.words = words + done, .size = 4 * burst}, error);
        if (outcome != OUTCOME_OK)
            return outcome;
        done += burst;
    }
    return OUTCOME_OK;
}

static enum outcome read_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error)
{
    return read_words(stlink_of(adapter), port, address, true, words, count, error);
}

static enum outcome read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                  uint32_t *words, size_t count, struct error *error)
{
    return read_words(stlink_of(adapter), port, address, false, words, count, error);
}

static enum outcome write_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error)
{
    static const uint8_t codes[] = {WRITE_8, WRITE_16, WRITE_32};
    struct stlink *stlink = stlink_of(adapter);
    if (width == 2 && !stlink->has_halfwords)
        return needs_newer_firmware(stlink, "write a 16-bit register", error);
    uint8_t data[4];
    store_le32(data, value);
    return access_memory(stlink, codes[width / 2], port, address,
                         (struct access){.data = data, .size = width}, error);
}

/* It does not tell what rate its UART achieves. */
static enum outcome swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                     struct error *error)
{
    (void)error;
    *actual = MIN_OF(baud, adapter->swo.highest_baud);
    return OUTCOME_OK;
}

static enum outcome swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    backlog_clear(&stlink->backlog);
    stlink->baud = baud;
    if (restart_trace(stlink, error))
        return OUTCOME_OK;
    stlink->baud = 0;
    return stlink->channel->broken ? OUTCOME_BROKEN : OUTCOME_FAULT;
}

static enum outcome swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                             bool *overrun, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    collect_trace(stlink, error);
    return channel_hand_over(stlink->channel, &stlink->backlog, bytes, capacity, size, overrun, error);
}

static enum outcome swo_stop(struct adapter *adapter, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    stlink->baud = 0;
    return !stlink->tracing || stop_trace(stlink, error) ? OUTCOME_OK : OUTCOME_BROKEN;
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

static const struct adapter_ops stlink_ops = {
    .voltage = measure_voltage,
    .connect = connect_swd,
    .read_ap = read_ap,
    .read = read_memory,
    .read_repeated = read_repeated,
    .write = write_memory,
    .swo_nearest_baud = swo_nearest_baud,
    .swo_start = swo_start,
    .swo_read = swo_read,
    .swo_stop = swo_stop,
    .close = close_stlink,
};

static bool ask_version(struct stlink *stlink, struct error *error)
{
    return channel_drain(stlink->channel, INLET_REPLY, error) && ask(stlink, COMMAND(GET_VERSION), 6, error);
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
        if (!ask(stlink, COMMAND(GET_VERSION_V3), 12, error))
            return false;
        hardware = stlink->reply[0];
        jtag = stlink->reply[2];
    }
    snprintf(stlink->adapter.firmware, sizeof stlink->adapter.firmware, "V%uJ%u", hardware, jtag);
    stlink->has_halfwords = stlink->v3 || jtag >= V2_HALFWORDS;
    stlink->opens_aps = stlink->v3 || jtag >= V2_OPENS_APS;
    stlink->has_csw = hardware > 3 || jtag >= (stlink->v3 ? V3_CSW : V2_CSW);
    if (jtag >= (stlink->v3 ? 1 : V2_REGISTERS))
        return true;
    needs_newer_firmware(stlink, "work with itmtop, which needs V2J24 or later", error);
    return false;
}

static bool check_mode(struct stlink *stlink, struct error *error)
{
    if (!ask(stlink, COMMAND(GET_MODE), 2, error))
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
    stlink->adapter.ops = &stlink_ops;
    stlink->channel = channel;
    if (!learn_version(stlink, error) || !check_mode(stlink, error)) {
        free(stlink);
        return NULL;
    }
    stlink->adapter.ignores_memory_type = !stlink->has_csw;
    if (channel->has_trace)
        stlink->adapter.swo = stlink->v3 ? v3 : v2;
    return &stlink->adapter;
}
