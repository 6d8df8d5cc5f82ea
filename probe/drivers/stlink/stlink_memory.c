/* ST-Link: access ports, and the memory behind them. */
#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/drivers/stlink/stlink_command.h"

/* The probe gives no trace during a burst. A word takes some 50 clocks, so this keeps one within 2 ms. */
#define SWD_HZ_PER_BURST_WORD 25000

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
    struct command command = DEBUG(READ_REGISTER, 0, 0, offset);
    store_le16(command.bytes + 2, port);
    const enum adapter_status outcome = stlink_order(stlink, command, 8, error);
    if (outcome == ADAPTER_OK)
        *value = load_le32(stlink->reply + 4);
    return outcome;
}

static enum adapter_status write_register(struct stlink *stlink, uint8_t ap, uint8_t offset, uint32_t value,
                                          struct error *error)
{
    struct command command = DEBUG(WRITE_REGISTER, ap, 0, offset);
    store_le32(command.bytes + 6, value);
    return stlink_order(stlink, command, 2, error);
}

enum adapter_status stlink_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error)
{
    struct stlink *stlink = stlink_of(adapter);
    const enum adapter_status outcome = open_ap(stlink, ap, error);
    return outcome == ADAPTER_OK ? read_register(stlink, ap, offset, value, error) : outcome;
}

/* Before V2J32, the commands for memory may ignore the port's number, and quietly use access port 0. */
static bool needs_registers(const struct stlink *stlink, struct memory_port port)
{
    return port.ap && !stlink->has_csw;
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

static enum adapter_status access_memory(struct stlink *stlink, uint8_t code, struct memory_port port,
                                         uint32_t address, struct access access, struct error *error)
{
    access.command = DEBUG(code);
    store_le32(access.command.bytes + 2, address);
    store_le16(access.command.bytes + 6, (uint16_t)access.size);
    access.command.bytes[8] = port.ap;
    /* Zeros leave CSW to the probe. */
    if (stlink->has_csw && (port.cacheable || port.nonsecure))
        store_le32(access.command.bytes + 9, adi_csw_for(port) >> 8);
    const enum adapter_status outcome = open_ap(stlink, port.ap, error);
    return outcome == ADAPTER_OK ? stlink_perform(stlink, access, error) : outcome;
}

static enum adapter_status read_words(struct stlink *stlink, struct memory_port port, uint32_t address,
                                      bool increment, uint32_t *words, size_t count, struct error *error)
{
    const bool in_place = !increment && stlink->has_csw, by_registers = needs_registers(stlink, port);
    const bool in_bursts = !by_registers && (increment || in_place);
    const size_t longest = in_bursts ? MAX_OF(stlink->swd_hz / SWD_HZ_PER_BURST_WORD, 1) : 1;
    for (size_t done = 0; done < count;) {
        if (done && !stlink_collect_trace(stlink, error))
            return ADAPTER_BROKEN;
        const uint32_t from = increment ? address + 4 * (uint32_t)done : address;
        const size_t burst = adi_burst(from, increment, MIN_OF(count - done, longest));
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

enum adapter_status stlink_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error)
{
    return read_words(stlink_of(adapter), port, address, true, words, count, error);
}

enum adapter_status stlink_read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                         uint32_t *words, size_t count, struct error *error)
{
    return read_words(stlink_of(adapter), port, address, false, words, count, error);
}

enum adapter_status stlink_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error)
{
    static const uint8_t codes[] = {WRITE_8, WRITE_16, WRITE_32};
    struct stlink *stlink = stlink_of(adapter);
    if (needs_registers(stlink, port))
        return access_by_registers(stlink, port, address, width, value, NULL, error);
    if (width == 2 && !stlink->has_halfwords)
        return stlink_needs_newer_firmware(stlink, "write a 16-bit register", error);
    uint8_t data[4];
    store_le32(data, value);
    return access_memory(stlink, codes[width / 2], port, address,
                         (struct access){.data = data, .size = width}, error);
}
