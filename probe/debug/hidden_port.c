#include "probe/debug/hidden_port.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#define USUAL_AHB_IDR 0x24770011

/* The chip's maker signs the top table, which lies at one of a few addresses. */
static enum adapter_status find_rom_table(struct adapter *adapter, struct memory_port port, uint32_t *base,
                                          struct error *error)
{
    static const uint32_t places[] = {CORE_ROM_TABLE, 0xe00fe000, 0xe00fd000, 0xf0000000};
    *base = CORE_ROM_TABLE;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uint32_t id[12]; /* PIDR4 to 7, PIDR0 to 3 and CIDR0 to 3 */
        const enum adapter_status outcome =
            adapter->memory->read(adapter, port, places[i] + 0xfd0, id, COUNT_OF(id), error);
        if (outcome == ADAPTER_FAULT)
            continue;
        if (outcome != ADAPTER_OK)
            return outcome;
        const bool is_table = (id[8] & 0xff) == 0x0d && (id[9] & 0xff) == 0x10;
        const bool by_arm = (id[0] & 0xf) == 4 && (id[6] & 7) == 3 && (id[5] >> 4 & 0xf) == 0xb;
        if (is_table && !by_arm) {
            *base = places[i];
            break;
        }
    }
    return ADAPTER_OK;
}

enum adapter_status hidden_port_read(struct adapter *adapter, uint8_t core_ap, uint8_t ap, uint8_t offset,
                                     uint32_t *value, struct error *error)
{
    *value = 0;
    if (ap != core_ap)
        return ADAPTER_OK;
    if (offset != AP_BASE) {
        *value = offset == AP_IDR ? USUAL_AHB_IDR : offset == AP_CSW ? CSW_DEVICE_ENABLED : 0;
        return ADAPTER_OK;
    }
    const enum adapter_status outcome = find_rom_table(adapter, (struct memory_port){.ap = ap}, value, error);
    *value |= 3; /* present, and in the usual format */
    return outcome;
}

enum adapter_status hidden_port_read_first(struct adapter *adapter, uint8_t ap, uint8_t offset,
                                           uint32_t *value, struct error *error)
{
    return hidden_port_read(adapter, 0, ap, offset, value, error);
}

enum adapter_status hidden_port_reach(struct memory_port port, uint32_t *address, struct error *error)
{
    *address += port.ap ? port.alias : 0;
    if (!port.ap || port.alias)
        return ADAPTER_OK;
    error_set(error, "this server gives no way to access port %u. Use -i usb or -i openocd.", port.ap);
    return ADAPTER_FAULT;
}

enum adapter_status hidden_port_sample(struct adapter *adapter, struct memory_port port,
                                       const uint32_t *addresses, uint32_t *words, size_t count,
                                       struct error *error)
{
    enum adapter_status outcome = ADAPTER_OK;
    for (size_t i = 0; i < count && outcome == ADAPTER_OK; i++) {
        dither_wait(&adapter->dither);
        outcome = adapter->memory->read(adapter, port, addresses[i], words + i, 1, error);
    }
    return outcome;
}
