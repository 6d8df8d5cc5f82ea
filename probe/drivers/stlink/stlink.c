/* ST-Link V2, V2-1 and V3, whose firmware drives the debug port and the access ports itself. */
#include "probe/adi/adi.h"
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/backlog.h"
#include "probe/debug/hidden_port.h"
#include "probe/debug/registers.h"
#include "probe/usb/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ST_VENDOR 0x0483
#define STLINK_UPDATERS "with ST's STLinkUpgrade or STM32CubeProgrammer"
#define STLINK_IN_BOOTLOADER                                                                                 \
    "the ST-Link is in its bootloader. Unplug it and plug it in again; if it stays there, reinstall its "    \
    "firmware " STLINK_UPDATERS "."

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
    WRITE_WORD = 0x35,
    READ_WORD = 0x36,
    SHORT_STATUS = 0x3b,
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
    START_BATCH = 0x51,
    FINISH_BATCH = 0x52,
    READ_32_IN_PLACE = 0x54,
    SET_CLOCK = 0x61,
    LIST_CLOCKS = 0x62,

    SWD_WITHOUT_RESET = 0xa3,
};

enum {
    STATUS_OK = 0x80,
    STATUS_NO_DEVICE = 0x05,
    STATUS_NO_POWER_UP = 0x0b,
    STATUS_AP_FAULT = 0x11,
    STATUS_DAMAGED_WRITE = 0x18,
    STATUS_BAD_AP = 0x1d,
    STATUS_NO_SWO = 0x20,
    DEBUG_PORT = 0xffff, /* in place of an access port's number */
};

struct command {
    uint8_t bytes[16];
};
#define COMMAND(...) ((struct command){{__VA_ARGS__}})
#define DEBUG(...) COMMAND(DEBUG_COMMAND, __VA_ARGS__)

struct stlink {
    struct adapter adapter;
    struct channel *channel;
    bool v3, has_long_status, has_registers, has_halfwords, opens_aps, has_csw;
    bool entered, tracing;
    bool is_guest; /* of a server, so the mode, the clock and the open ports stay as a debugger has them */
    bool open_aps[UINT8_MAX + 1];
    uint32_t swd_hz;
    uint32_t baud;  /* of the capture that the caller wants, or 0 */
    uint8_t status; /* of the last access */
    uint8_t reply[2 * CHANNEL_PACKET_LIMIT];
    struct backlog backlog;
    size_t last_count, slowly_read;
    unsigned wrapped_counts; /* counts in a row that had wrapped below zero */
    unsigned uncollected;    /* accesses since trace was last collected */
    uint64_t counted_at;
    uint64_t heard_at; /* when trace last came, or else began */
    bool has_heard;
    uint64_t count_delay_ns; /* how much earlier than `counted_at` the probe may have counted */
    size_t unjudged;         /* bytes counted since `counted_at` */
    bool counts_again;
    struct flow flow;
};

static struct stlink *stlink_of(struct adapter *adapter)
{
    return (struct stlink *)adapter;
}

/* A command that the target takes part in. */
struct access {
    struct command command;
    size_t reply_size;   /* 0 for a memory access, whose status must be asked for */
    const uint8_t *data; /* to write */
    uint32_t *words;     /* to read */
    size_t size;         /* of either, in bytes */
};

/* The reply must have exactly `size` bytes. */
static bool stlink_ask(struct stlink *stlink, struct command command, size_t size, struct error *error)
{
    struct channel *channel = stlink->channel;
    size_t got = 0;
    if (stlink->is_guest)
        return channel->ops->exchange(channel, command.bytes, size ? EXCHANGE_READ : EXCHANGE_WRITE,
                                      stlink->reply, size, error);
    if (!channel_send(channel, command.bytes, sizeof command.bytes, error) ||
        (size && !channel_receive(channel, IN_ENDPOINT_REPLY, stlink->reply, channel_room_for(channel, size),
                                  &got, error)))
        return false;
    return got == size || channel_reject(channel, error, "%zu bytes in place of %zu, to command %02x %02x",
                                         got, size, command.bytes[0], command.bytes[1]);
}

static bool stlink_tell(struct stlink *stlink, struct command command, const uint8_t *data, size_t size,
                        struct error *error)
{
    struct channel *channel = stlink->channel;
    return stlink->is_guest
               ? channel->ops->exchange(channel, command.bytes, EXCHANGE_WRITE,
                                        memcpy(stlink->reply, data, size), size, error)
               : stlink_ask(stlink, command, 0, error) && channel_send(channel, data, size, error);
}

/* SWO capture. */

/* A debugger that starts leaves debug mode for a moment, which ends the capture with no sign. */
#define GUEST_SILENCE_NS (500 * NS_PER_MS)

enum {
    TRACE_PIECE_LIMIT = 4,
    TRACE_COUNT_LIMIT = 16384, /* the largest buffer of any model, should it ignore the size asked for */
    WRAPPED_COUNT_LIMIT = 8,
    ACCESSES_IN_A_ROW = 3, /* each takes up to a millisecond */
};

static bool stlink_start_trace(struct stlink *stlink, struct error *error)
{
    const uint32_t size = 2 * stlink->adapter.swo.buffer_size;
    if (!stlink_ask(stlink, DEBUG(START_TRACE, BYTES_LE16(size), BYTES_LE32(stlink->baud)), 2, error))
        return false;
    stlink->tracing = stlink->reply[0] == STATUS_OK;
    stlink->counted_at = stlink->heard_at = host_now_ns();
    stlink->has_heard = false;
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

/* The reply's status does not matter: there may have been no capture to stop. */
static bool stlink_stop_trace(struct stlink *stlink, struct error *error)
{
    stlink->tracing = false;
    return stlink_ask(stlink, DEBUG(STOP_TRACE), 2, error);
}

static bool restart_trace(struct stlink *stlink, struct error *error)
{
    stlink->slowly_read = 0;
    return stlink_stop_trace(stlink, error) &&
           (stlink->is_guest || channel_drain(stlink->channel, IN_ENDPOINT_TRACE, error)) &&
           stlink_start_trace(stlink, error);
}

/* After an overrun the probe's count can wrap below zero, and stays wrong until capture starts again. */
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
    /* If the host stalled after the probe had counted, the missing bytes are in the next count. */
    stlink->counts_again = may_have_wrapped && !stlink->counts_again && now - asked > missing_ns / 4;
    if (stlink->counts_again)
        return;
    adapter->read_status.missing_ns += may_have_wrapped ? missing_ns : 0;
    stlink->flow = flow;
    stlink->unjudged = 0;
    stlink->counted_at = now;
    stlink->count_delay_ns = now - asked;
}

static bool take_trace(struct stlink *stlink, size_t left, struct error *error)
{
    struct channel *channel = stlink->channel;
    uint8_t bytes[TRACE_COUNT_LIMIT];
    for (size_t got = left, pieces = 0; left; left -= got) {
        if (++pieces > TRACE_PIECE_LIMIT)
            return channel_reject(channel, error, "less trace than it announced");
        if (!stlink->is_guest && !channel_receive(channel, IN_ENDPOINT_TRACE, bytes, left, &got, error))
            return false;
        /* Another client's command may have come since the count. */
        if (stlink->is_guest &&
            !channel->ops->exchange(channel, COMMAND(0).bytes, EXCHANGE_TRACE, bytes, left, error)) {
            backlog_note_loss(&stlink->backlog, 0);
            return !channel->broken;
        }
        backlog_add(&stlink->backlog, bytes, got);
        stlink->heard_at = host_now_ns();
        stlink->has_heard = true;
    }
    if (!stlink->is_guest || host_now_ns() - stlink->heard_at < GUEST_SILENCE_NS)
        return true;
    if (stlink->has_heard)
        backlog_note_loss(&stlink->backlog, 0);
    return restart_trace(stlink, error) || channel_reject(channel, error, "trace does not start again");
}

static bool collect_once(struct stlink *stlink, struct error *error)
{
    stlink->uncollected = 0;
    if (!stlink->tracing)
        return true;
    const uint64_t asked = host_now_ns();
    if (!stlink_ask(stlink, DEBUG(TRACE_COUNT), 2, error))
        return false;
    const size_t left = load_le16(stlink->reply);
    if (left > TRACE_COUNT_LIMIT)
        return recover_count(stlink, left, error);
    stlink->wrapped_counts = 0;
    stlink->last_count = left;
    watch_for_wrap(stlink, left, asked);
    /* An ST-Link has no overrun flag, so a nearly full buffer counts as an overrun. */
    const size_t nearly_full = stlink->adapter.swo.buffer_size / 16 * 15;
    if (left + stlink->slowly_read >= nearly_full)
        backlog_note_loss(&stlink->backlog, left);
    if (!take_trace(stlink, left, error))
        return false;
    /* If the host stalled, the buffer may have filled around these bytes, so the next count is short. */
    const uint64_t arrivals = most_bytes_in(stlink, host_now_ns() - asked);
    stlink->slowly_read = left + arrivals >= nearly_full ? left : 0;
    return true;
}

static bool stlink_collect_trace(struct stlink *stlink, struct error *error)
{
    return collect_once(stlink, error) && (!stlink->counts_again || collect_once(stlink, error));
}

/* Called before each access, so that a run of accesses does not let the probe's trace buffer fill. */
static bool stlink_keep_up(struct stlink *stlink, struct error *error)
{
    if (stlink->uncollected >= ACCESSES_IN_A_ROW && !stlink_collect_trace(stlink, error))
        return false;
    stlink->uncollected++;
    return true;
}

static enum adapter_status stlink_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    backlog_clear(&stlink->backlog);
    stlink->baud = baud;
    if (restart_trace(stlink, error))
        return ADAPTER_OK;
    stlink->baud = 0;
    return stlink->channel->broken ? ADAPTER_BROKEN : ADAPTER_FAULT;
}

static enum adapter_status stlink_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity,
                                           size_t *size, bool *overrun, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    stlink_collect_trace(stlink, error);
    return channel_hand_over(stlink->channel, &stlink->backlog, bytes, capacity, size, overrun, error);
}

static enum adapter_status stlink_swo_stop(struct adapter *adapter, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    stlink->baud = 0;
    return !stlink->tracing || stlink_stop_trace(stlink, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}

/* Commands that the target takes part in, and their status. */

#define WAIT_RETRIES 8

static enum adi_ack ack_of_reply(struct stlink *stlink, struct error *error)
{
    const uint8_t status = stlink->status = stlink->reply[0];
    switch (status) {
    case STATUS_OK:
        return ADI_OK;
    case 0x10: /* from the access port */
    case 0x14: /* from the debug port */
        return ADI_WAIT;
    case 0x01: /* unspecified */
    case 0x0c: /* write */
    case 0x0d: /* verify */
    case STATUS_AP_FAULT:
    case 0x15:                 /* from the debug port */
    case STATUS_DAMAGED_WRITE: /* also seen for an address that is merely refused */
    case 0x19:                 /* a sticky error */
    case 0x1a:                 /* a sticky overrun */
    case STATUS_BAD_AP:
    case 0x81:
        return ADI_FAULT;
    case 0x13: /* parity, at either port */
    case 0x17:
        return ADI_GARBLED;
    case 0x06: /* the probe's own: an internal error, a bad command, or another mode */
    case 0x08:
    case 0x0e:
        break;
    default:
        /* The other low codes tell of a missing target, or of no valid acknowledgement. */
        if (status > 0x01 && status < STATUS_NO_SWO)
            return ADI_SILENT;
    }
    channel_reject(stlink->channel, error, "status %02x", status);
    return ADI_BROKEN;
}

static bool attempt(struct stlink *stlink, const struct access *access, struct error *error)
{
    if (access->reply_size)
        return stlink_ask(stlink, access->command, access->reply_size, error);
    if (access->data ? !stlink_tell(stlink, access->command, access->data, access->size, error)
                     : !stlink_ask(stlink, access->command, access->size, error))
        return false;
    for (size_t i = 0; access->words && i < access->size / 4; i++)
        access->words[i] = load_le32(stlink->reply + 4 * i);
    return stlink->has_long_status ? stlink_ask(stlink, DEBUG(LAST_STATUS), 12, error)
                                   : stlink_ask(stlink, DEBUG(SHORT_STATUS), 2, error);
}

static bool wait_beside_trace(struct stlink *stlink, unsigned ms, struct error *error)
{
    for (; ms; ms--) {
        host_sleep_ns(NS_PER_MS);
        if (!stlink_collect_trace(stlink, error))
            return false;
    }
    return true;
}

/*
 * Writes ABORT after a WAIT or a FAULT, so that the next access can work, and explains the failure. Firmware
 * that gives no access to registers has to clear a fault by itself.
 */
static enum adapter_status stlink_recover(struct stlink *stlink, enum adi_ack ack, struct error *error)
{
    const struct command command =
        DEBUG(WRITE_REGISTER, BYTES_LE16(DEBUG_PORT), DP_ABORT, 0, adi_abort_after(ack));
    return !stlink->has_registers || stlink_ask(stlink, command, 2, error) ? adi_explain(ack, error)
                                                                           : ADAPTER_BROKEN;
}

static enum adapter_status perform_once(struct stlink *stlink, struct access access, struct error *error)
{
    enum adi_ack ack = ADI_WAIT;
    bool waited = false;
    for (unsigned round = 0; ack == ADI_WAIT && round <= WAIT_RETRIES; round++) {
        if (!(round ? wait_beside_trace(stlink, 1U << (round - 1), error) : stlink_keep_up(stlink, error)) ||
            !attempt(stlink, &access, error))
            return ADAPTER_BROKEN;
        ack = ack_of_reply(stlink, error);
        /* Some firmware calls it a fault when the transfer that had it wait is still under way. */
        const bool excused = waited && stlink->status == STATUS_AP_FAULT;
        waited = ack == ADI_WAIT;
        ack = excused && round < WAIT_RETRIES ? ADI_WAIT : ack;
    }
    if (stlink->entered && (ack == ADI_WAIT || ack == ADI_FAULT))
        return stlink_recover(stlink, ack, error);
    if (ack == ADI_SILENT && stlink->status == STATUS_NO_POWER_UP)
        return adi_explain_no_power(error);
    return adi_explain(ack, error);
}

/*
 * The debug port drops a write that the wire damaged, and reports that one transfer late. So only a whole
 * memory access is safe to repeat: with single registers, the lost write may be the one to TAR.
 */
static enum adapter_status stlink_perform(struct stlink *stlink, struct access access, struct error *error)
{
    const enum adapter_status outcome = perform_once(stlink, access, error);
    const bool is_whole = !access.reply_size || access.command.bytes[1] == READ_WORD;
    return outcome == ADAPTER_FAULT && stlink->status == STATUS_DAMAGED_WRITE && is_whole
               ? perform_once(stlink, access, error)
               : outcome;
}

static enum adapter_status stlink_order(struct stlink *stlink, struct command command, size_t reply_size,
                                        struct error *error)
{
    return stlink_perform(stlink, (struct access){.command = command, .reply_size = reply_size}, error);
}

static enum adapter_status stlink_needs_newer_firmware(const struct stlink *stlink, const char *job,
                                                       struct error *error)
{
    error_set(error, "the %s's firmware, %s, is too old to %s. Update it " STLINK_UPDATERS ".",
              stlink->channel->name, stlink->adapter.firmware, job);
    return ADAPTER_FAULT;
}

/* Access ports, and the memory behind them. */

/* The probe gives no trace during a burst. A word takes some 50 clocks, so this keeps one within 2 ms. */
#define SWD_HZ_PER_BURST_WORD 25000
#define TAR_BOUNDARY 1024
#define PRIVATE_PERIPHERALS 0xe0000000U

static enum adapter_status explain_refused_chip(const struct stlink *stlink, struct error *error)
{
    error_set(error,
              "the target answers, but the %s refuses to open its access port. Its firmware may serve only "
              "ST's chips; for another maker's, use a CMSIS-DAP probe or a J-Link.",
              stlink->channel->name);
    return ADAPTER_NO_TARGET;
}

static enum adapter_status open_ap(struct stlink *stlink, uint8_t ap, struct error *error)
{
    if (!stlink->entered)
        return adi_explain(ADI_SILENT, error);
    if (!stlink->opens_aps || stlink->open_aps[ap])
        return ADAPTER_OK;
    const enum adapter_status outcome = stlink_order(stlink, DEBUG(OPEN_AP, ap), 2, error);
    stlink->open_aps[ap] = outcome == ADAPTER_OK;
    if (outcome == ADAPTER_BROKEN || (stlink->status != STATUS_BAD_AP && stlink->status != STATUS_NO_DEVICE))
        return outcome;
    return ap ? adi_explain(ADI_FAULT, error) : explain_refused_chip(stlink, error);
}

/* `port` is the number of an access port, or DEBUG_PORT. */
static enum adapter_status read_register(struct stlink *stlink, uint16_t port, uint8_t offset,
                                         uint32_t *value, struct error *error)
{
    const enum adapter_status outcome =
        stlink_order(stlink, DEBUG(READ_REGISTER, BYTES_LE16(port), offset), 8, error);
    if (outcome == ADAPTER_OK)
        *value = load_le32(stlink->reply + 4);
    return outcome;
}

static enum adapter_status write_register(struct stlink *stlink, uint8_t ap, uint8_t offset, uint32_t value,
                                          struct error *error)
{
    return stlink_order(stlink, DEBUG(WRITE_REGISTER, ap, 0, offset, 0, BYTES_LE32(value)), 2, error);
}

static enum adapter_status stlink_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset,
                                          uint32_t *value, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    if (!stlink->has_registers)
        return hidden_port_read(adapter, 0, ap, offset, value, error);
    const enum adapter_status outcome = open_ap(stlink, ap, error);
    return outcome == ADAPTER_OK ? read_register(stlink, ap, offset, value, error) : outcome;
}

/* Before V2J32, the commands for memory may ignore the port's number, and quietly use access port 0. */
static bool needs_registers(const struct stlink *stlink, struct memory_port port)
{
    return port.ap && !stlink->has_csw;
}

/* With no access to registers there is only access port 0, where another port's memory may show too. */
static void move_to_alias(const struct stlink *stlink, struct memory_port *port, uint32_t *address)
{
    if (stlink->has_registers || !port->ap || !port->alias)
        return;
    *address += port->alias;
    port->ap = 0;
}

/* A register's status comes before the bus has answered, so a fault shows only in the debug port. */
static enum adapter_status await_bus(struct stlink *stlink, struct error *error)
{
    uint32_t status = 0;
    enum adapter_status outcome = read_register(stlink, DEBUG_PORT, DP_RDBUFF, &status, error);
    if (outcome == ADAPTER_OK)
        outcome = read_register(stlink, DEBUG_PORT, DP_CTRL_STAT, &status, error);
    return outcome == ADAPTER_OK && status & STICKYERR ? stlink_recover(stlink, ADI_FAULT, error) : outcome;
}

/* One access of `width` bytes: a read if there is somewhere to put it, else a write of `value`. */
static enum adapter_status access_by_registers(struct stlink *stlink, struct memory_port port,
                                               uint32_t address, unsigned width, uint32_t value,
                                               uint32_t *into, struct error *error)
{
    if (!stlink->has_registers)
        return stlink_needs_newer_firmware(stlink, "reach any access port but 0", error);
    enum adapter_status outcome = open_ap(stlink, port.ap, error);
    if (outcome == ADAPTER_OK)
        outcome = write_register(stlink, port.ap, AP_CSW, adi_csw_for(port) | width / 2, error);
    if (outcome == ADAPTER_OK)
        outcome = write_register(stlink, port.ap, AP_TAR, address, error);
    if (outcome == ADAPTER_OK)
        outcome = into ? read_register(stlink, port.ap, AP_DRW, into, error)
                       : write_register(stlink, port.ap, AP_DRW, value << 8 * (address & 3), error);
    return outcome == ADAPTER_OK ? await_bus(stlink, error) : outcome;
}

static bool needs_csw(const struct stlink *stlink, struct memory_port port)
{
    return stlink->has_csw && (port.cacheable || port.nonsecure);
}

/* Whether the probe's own CSW will do. No cache lies before the core's own registers. */
static bool is_plain(const struct stlink *stlink, struct memory_port port, uint32_t address)
{
    port.cacheable &= address < PRIVATE_PERIPHERALS;
    return !needs_csw(stlink, port);
}

/* Its status comes with the word, which saves a second command. It reaches only access port 0. */
static enum adapter_status read_word(struct stlink *stlink, uint32_t address, uint32_t *word,
                                     struct error *error)
{
    enum adapter_status outcome = open_ap(stlink, 0, error);
    if (outcome == ADAPTER_OK)
        outcome = stlink_order(stlink, DEBUG(READ_WORD, BYTES_LE32(address)), 8, error);
    if (outcome == ADAPTER_OK)
        *word = load_le32(stlink->reply + 4);
    return outcome;
}

static enum adapter_status access_memory(struct stlink *stlink, uint8_t code, struct memory_port port,
                                         uint32_t address, struct access access, struct error *error)
{
    access.command = DEBUG(code, BYTES_LE32(address), BYTES_LE16(access.size), port.ap);
    /* Zeros leave CSW to the probe. */
    if (needs_csw(stlink, port))
        store_le32(access.command.bytes + 9, adi_csw_for(port) >> 8);
    const enum adapter_status outcome = open_ap(stlink, port.ap, error);
    return outcome == ADAPTER_OK ? stlink_perform(stlink, access, error) : outcome;
}

static enum adapter_status stlink_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                                       uint32_t *words, size_t count, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    move_to_alias(stlink, &port, &address);
    /* The core's own registers are read many times a second, and a guest may be given another's status. */
    if (count == 1 && (address >= PRIVATE_PERIPHERALS || stlink->is_guest) && !port.ap &&
        is_plain(stlink, port, address))
        return read_word(stlink, address, words, error);
    const bool increment = !port.fixed_address;
    const bool in_place = !increment && stlink->has_csw, by_registers = needs_registers(stlink, port);
    const bool in_bursts = !by_registers && (increment || in_place);
    const size_t longest = in_bursts ? MAX_OF(stlink->swd_hz / SWD_HZ_PER_BURST_WORD, 1) : 1;
    for (size_t done = 0; done < count;) {
        if (done && !stlink_collect_trace(stlink, error))
            return ADAPTER_BROKEN;
        const uint32_t from = increment ? address + 4 * (uint32_t)done : address;
        const size_t wanted = MIN_OF(count - done, longest);
        size_t burst = adi_burst(from, increment, wanted);
        /* Each command costs as much as 30 words, so a thin trace leaves room for twice the usual burst. */
        if (stlink->v3 && increment && stlink->last_count < stlink->adapter.quirks.wrap_size / 8 &&
            (from + 4 * burst) % TAR_BOUNDARY)
            burst += adi_burst(from + 4 * (uint32_t)burst, true, wanted - burst);
        const struct access access = {.words = words + done, .size = 4 * burst};
        const enum adapter_status outcome =
            by_registers
                ? access_by_registers(stlink, port, from, 4, 0, words + done, error)
                : access_memory(stlink, in_place ? READ_32_IN_PLACE : READ_32, port, from, access, error);
        if (outcome != ADAPTER_OK)
            return outcome;
        done += burst;
    }
    return ADAPTER_OK;
}

enum {
    BATCH_READ = 3,
    BATCH_PORT = 5,
    LEAST_BATCH = 3, /* reads; it takes as long as two single ones */
    POLL_WORDS = 8,
    BATCH_POLLS = 6, /* a batch has four transfers, which take as long as two polls */
};

/* A byte for the kind of each item, up to a whole word, and then their operands. Values and statuses come
 * back. */
static enum adapter_status read_batch(struct stlink *stlink, struct memory_port port,
                                      const uint32_t *addresses, uint32_t *words, size_t count,
                                      struct error *error)
{
    uint8_t request[5 * (SAMPLED_WORD_LIMIT + 4)] = {BATCH_PORT}, reply[8 * (SAMPLED_WORD_LIMIT + 1)];
    const size_t items = 1 + count, operands = (items + 3) / 4 * 4;
    store_le32(request + operands, port.ap);
    for (size_t i = 1; i < items; i++) {
        request[i] = BATCH_READ;
        store_le32(request + operands + 4 * i, addresses[i - 1]);
    }
    enum adapter_status outcome = open_ap(stlink, port.ap, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    if (!stlink_ask(stlink, DEBUG(START_BATCH, BYTES_LE32(items)), 0, error))
        return ADAPTER_BROKEN;
    /* The reads begin when the items have come. */
    dither_wait(&stlink->adapter.dither);
    if (!channel_send(stlink->channel, request, operands + 4 * items, error) ||
        !stlink_ask(stlink, DEBUG(FINISH_BATCH), 8 * items, error))
        return ADAPTER_BROKEN;
    memcpy(reply, stlink->reply, 8 * items);
    /* A read that failed is done again by itself, which waits, recovers and explains. */
    for (size_t i = 1; i < items; i++) {
        if (reply[4 * items] == STATUS_OK && reply[4 * (items + i)] == STATUS_OK)
            words[i - 1] = load_le32(reply + 4 * i);
        else if (outcome == ADAPTER_OK)
            outcome = stlink_read(&stlink->adapter, port, addresses[i - 1], words + i - 1, 1, error);
    }
    return outcome;
}

/* Before an access at a random moment. These are many, so it is the time that says when to collect trace. */
static bool collect_if_due(struct stlink *stlink, struct error *error)
{
    if (most_bytes_in(stlink, host_now_ns() - stlink->counted_at) > stlink->adapter.quirks.wrap_size / 2 &&
        !stlink_collect_trace(stlink, error))
        return false;
    stlink->uncollected = 0;
    return true;
}

static enum adapter_status stlink_sample(struct adapter *adapter, struct memory_port port,
                                         const uint32_t *addresses, uint32_t *words, size_t count,
                                         struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    enum adapter_status outcome = ADAPTER_OK;
    for (size_t done = 0, step; done < count && outcome == ADAPTER_OK; done += step) {
        step = 0;
        while (stlink->adapter.sampling.more_polls && done + step < count &&
               is_plain(stlink, port, addresses[done + step]))
            step++;
        step = step < LEAST_BATCH ? 1 : step;
        if (!collect_if_due(stlink, error))
            return ADAPTER_BROKEN;
        if (step == 1)
            dither_wait(&adapter->dither);
        if (step > 1)
            outcome = read_batch(stlink, port, addresses + done, words + done, step, error);
        else if (!port.ap && is_plain(stlink, port, addresses[done]))
            outcome = read_word(stlink, addresses[done], words + done, error);
        else
            outcome = stlink_read(adapter, port, addresses[done], words + done, 1, error);
    }
    return outcome;
}

static enum adapter_status stlink_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                        uint32_t value, unsigned width, struct error *error)
{
    static const uint8_t codes[] = {WRITE_8, WRITE_16, WRITE_32};
    struct stlink *stlink = stlink_of(adapter);
    move_to_alias(stlink, &port, &address);
    if (port.at_random && !collect_if_due(stlink, error))
        return ADAPTER_BROKEN;
    if (port.at_random)
        dither_wait(&adapter->dither);
    if (needs_registers(stlink, port))
        return access_by_registers(stlink, port, address, width, value, NULL, error);
    if (width == 2 && !stlink->has_halfwords)
        return stlink_needs_newer_firmware(stlink, "write a 16-bit register", error);
    /* Sampling stacks writes these hundreds of times a second, and this command brings its status with it. */
    if (width == 4 &&
        (stlink->is_guest || address - NVIC_ISER < NVIC_IPR - NVIC_ISER || address == DHCSR ||
         address == DCRSR) &&
        !port.ap && is_plain(stlink, port, address)) {
        const enum adapter_status outcome = open_ap(stlink, 0, error);
        return outcome == ADAPTER_OK
                   ? stlink_order(stlink, DEBUG(WRITE_WORD, BYTES_LE32(address), BYTES_LE32(value)), 2, error)
                   : outcome;
    }
    const uint8_t data[] = {BYTES_LE32(value)};
    return access_memory(stlink, codes[width / 2], port, address,
                         (struct access){.data = data, .size = width}, error);
}

/* The probe's version, modes and clocks, and entering SWD. */

enum {
    MODE_DFU,
    MODE_MASS_STORAGE,
    MODE_DEBUG,
    MODE_SWIM,
    MODE_BOOTLOADER,
};

enum {
    /* The J numbers from which a V2 has each feature. */
    V2_TRACE = 13, /* and the voltage */
    V2_LONG_STATUS = 15,
    V2_CLOCK = 22,
    V2_REGISTERS = 24,
    V2_HALFWORDS = 26,
    V2_OPENS_APS = 28,
    V2_CSW = 32,  /* and batches */
    V3_SOUND = 3, /* those before it are reported to mishandle errors */

    V2_FIXED_SWD_HZ = 1800000, /* before V2_CLOCK */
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
        return stlink->is_guest || leave_debug_mode(stlink, error);
    default:
        return true;
    }
}

static enum adapter_status measure_voltage(struct adapter *adapter, double *volts, struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    /* The probe starts in DFU mode, in which it cannot measure. */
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
    return stlink_ask(stlink, DEBUG(SET_DIVISOR, BYTES_LE16(clocks[i].divisor)), 2, error);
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
    return stlink_ask(stlink, DEBUG(SET_CLOCK, 0, 0, BYTES_LE32(best ? best : slowest)), 8, error);
}

static bool set_clock(struct stlink *stlink, uint32_t hz, struct error *error)
{
    return (stlink->v3 ? set_clock_v3 : set_clock_v2)(stlink, hz / 1000, error) &&
           (stlink->reply[0] == STATUS_OK ||
            channel_reject(stlink->channel, error, "status %02x on setting the SWD clock", stlink->reply[0]));
}

static enum adapter_status enter_swd(struct stlink *stlink, uint32_t swd_hz, struct error *error)
{
    const uint32_t fixed_hz = stlink->adapter.least_swd_hz;
    stlink->swd_hz = fixed_hz ? fixed_hz : swd_hz;
    if (stlink->is_guest) {
        memset(stlink->open_aps, 0, sizeof stlink->open_aps);
        if (!stlink_ask(stlink, COMMAND(GET_MODE), 2, error))
            return ADAPTER_BROKEN;
        if (stlink->reply[0] == MODE_DEBUG)
            return ADAPTER_OK;
    }
    if (!leave_any_mode(stlink, error) || (!fixed_hz && !set_clock(stlink, swd_hz, error)))
        return ADAPTER_BROKEN;
    return stlink_order(stlink, DEBUG(ENTER, SWD_WITHOUT_RESET), 2, error);
}

static enum adapter_status connect_swd(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                       struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    if (swd_hz < adapter->least_swd_hz)
        return stlink_needs_newer_firmware(stlink, "clock SWD at less than 1.8 MHz", error);
    enum adapter_status outcome = enter_swd(stlink, swd_hz, error);
    stlink->entered = outcome == ADAPTER_OK;
    if (outcome == ADAPTER_NO_TARGET) {
        /* To an ST-Link, a dormant debug port looks like none. */
        error_set(error, "%s An RP2040 or RP2350 needs a CMSIS-DAP probe or a J-Link.", error->message);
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
    if (stlink->is_guest)
        stlink_swo_stop(adapter, &ignored);
    else if (stlink->entered || stlink->tracing)
        leave_debug_mode(stlink, &ignored);
    stlink->channel->ops->close(stlink->channel);
    free(stlink);
}

static const struct memory_ops memory_ops = {
    .connect = connect_swd, .read = stlink_read, .write = stlink_write, .sample = stlink_sample};

static const struct port_ops port_ops = {.voltage = measure_voltage, .read_ap = stlink_read_ap};

static const struct capture_ops capture_ops = {
    .start = stlink_swo_start,
    .read = stlink_swo_read,
    .stop = stlink_swo_stop,
};

static bool ask_version(struct stlink *stlink, struct error *error)
{
    return (stlink->is_guest || channel_drain(stlink->channel, IN_ENDPOINT_REPLY, error)) &&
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
    stlink->has_long_status = stlink->v3 || jtag >= V2_LONG_STATUS;
    stlink->adapter.least_swd_hz = stlink->v3 || jtag >= V2_CLOCK ? 0 : V2_FIXED_SWD_HZ;
    stlink->has_registers = stlink->v3 || jtag >= V2_REGISTERS;
    stlink->has_halfwords = stlink->v3 || jtag >= V2_HALFWORDS;
    stlink->opens_aps = stlink->v3 || jtag >= V2_OPENS_APS;
    stlink->has_csw = stlink->v3 || jtag >= V2_CSW;
    if (hardware > 3 || jtag >= (stlink->v3 ? V3_SOUND : V2_TRACE))
        return true;
    stlink_needs_newer_firmware(stlink,
                                stlink->v3 ? "work with itmtop, which needs V3J3 or later"
                                           : "work with itmtop, which needs V2J13 or later",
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

static struct adapter *stlink_open(struct channel *channel, struct error *error)
{
    static const struct swo_abilities v2 = {2250000, 2000000, V2_TRACE_ROOM},
                                      v3 = {24000000, 8000000, V3_TRACE_ROOM};
    struct stlink *stlink = must_calloc(1, sizeof *stlink);
    stlink->adapter = (struct adapter){&memory_ops, &port_ops, &capture_ops, .close = close_stlink};
    stlink->channel = channel;
    stlink->is_guest = stlink->adapter.is_shared = channel->ops->exchange;
    if (!learn_version(stlink, error) || !check_mode(stlink, error)) {
        free(stlink);
        return NULL;
    }
    /* A batch and an access by registers take several commands, between which a debugger's may come. */
    const bool has_batches = stlink->has_csw && !stlink->is_guest;
    stlink->has_registers &= stlink->has_csw || !stlink->is_guest;
    stlink->adapter.has_only_first_port = !stlink->has_registers;
    stlink->adapter.ignores_memory_type = !stlink->has_csw;
    stlink->adapter.sampling =
        (struct sampling_abilities){POLL_WORDS, 1, has_batches ? BATCH_POLLS - 1 : 0, !has_batches};
    stlink->adapter.quirks.wrap_size = V2_TRACE_ROOM;
    if (channel->has_trace)
        stlink->adapter.swo = stlink->v3 ? v3 : v2;
    return &stlink->adapter;
}

/* How an ST-Link looks on USB. */

enum {
    REPLY_ENDPOINT = 0x81,
    BINARY_SERIAL_UNITS = 12,
};

struct model {
    const char *name, *refusal;
    uint16_t products[6];
    uint8_t request, trace;
};

static const struct model models[] = {
    {"ST-Link V2", NULL, {0x3748}, 0x02, 0x83},
    {"ST-Link V2-1", NULL, {0x3742, 0x374a, 0x374b, 0x3752}, 0x01, 0x82},
    {"ST-Link V3", NULL, {0x374e, 0x374f, 0x3753, 0x3754, 0x3757}, 0x01, 0x82},
    {"ST-Link V3", STLINK_IN_BOOTLOADER, {0x374d, 0x3755}, 0, 0},
    {"ST-Link V1",
     "an ST-Link V1 cannot capture trace. Use an ST-Link V2 or V3, or a CMSIS-DAP probe.",
     {0x3744},
     0,
     0},
};

static const struct model *model_of(const struct usb_device *device)
{
    for (size_t i = 0; device->vendor == ST_VENDOR && i < COUNT_OF(models); i++)
        for (const uint16_t *product = models[i].products; *product; product++)
            if (*product == device->product)
                return &models[i];
    return NULL;
}

static struct usb_endpoint endpoint_at(const struct usb_interface *interface, uint8_t address)
{
    for (size_t i = 0; i < USB_ENDPOINT_LIMIT; i++)
        if (interface->endpoints[i].address == address)
            return interface->endpoints[i];
    return (struct usb_endpoint){0};
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    const struct model *model = model_of(device);
    if (!model)
        return false;
    snprintf(match->name, sizeof match->name, "%s", model->name);
    match->refusal = model->refusal;
    /* Old bootloaders send raw bytes as characters, which other tools too show in hex. */
    for (size_t i = 0; device->serial_unit_count == BINARY_SERIAL_UNITS && i < BINARY_SERIAL_UNITS; i++)
        snprintf(match->serial + 2 * i, 3, "%02X", device->serial_units[i] & 0xffU);

    const struct usb_interface *debug = &device->interfaces[0];
    match->route = (struct usb_route){.interface = debug->number,
                                      .request = endpoint_at(debug, model->request),
                                      .reply = endpoint_at(debug, REPLY_ENDPOINT),
                                      .trace = endpoint_at(debug, model->trace)};
    return true;
}

const struct probe_driver stlink_driver = {
    .models = "ST-Link V2, V2-1 and V3",
    .recognize = recognize,
    .open = stlink_open,
};
