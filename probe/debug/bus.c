#include "probe/debug/bus.h"

#include "probe/debug/registers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool bus_record(struct bus *bus, enum adapter_status outcome)
{
    if (bus_fine(bus))
        bus->outcome = outcome;
    return bus_fine(bus);
}

bool bus_fail(struct bus *bus, const char *format, ...)
{
    if (!bus_fine(bus))
        return false;
    va_list arguments;
    va_start(arguments, format);
    bus->error.kind = ERROR_FAILED;
    vsnprintf(bus->error.message, sizeof bus->error.message, format, arguments);
    va_end(arguments);
    return bus_record(bus, ADAPTER_FAULT);
}

bool bus_clear_fault(struct bus *bus)
{
    const bool fine = bus_fine(bus);
    if (bus->outcome == ADAPTER_FAULT)
        bus->outcome = ADAPTER_OK;
    return fine;
}

uint32_t bus_read_on(struct bus *bus, struct memory_port port, uint32_t address)
{
    uint32_t value = 0;
    if (bus_fine(bus))
        bus_record(bus, bus->adapter->memory->read(bus->adapter, port, address, &value, 1, &bus->error));
    return bus_fine(bus) ? value : 0;
}

void bus_write_on(struct bus *bus, struct memory_port port, uint32_t address, uint32_t value)
{
    if (bus_fine(bus))
        bus_record(bus, bus->adapter->memory->write(bus->adapter, port, address, value, 4, &bus->error));
}

uint32_t bus_read(struct bus *bus, uint32_t address)
{
    return bus_read_on(bus, bus->port, address);
}

static void note_status(struct bus *bus, uint32_t status)
{
    const unsigned events =
        bus->adapter->memory->take_events ? bus->adapter->memory->take_events(bus->adapter) : 0;
    bus->polls++;
    bus->sleeping_polls += (status & DHCSR_S_SLEEP) != 0;
    bus->status_seen |= status | (events & ADAPTER_SAW_HALT ? DHCSR_S_HALT : 0) |
                        (events & ADAPTER_SAW_RESET ? DHCSR_S_RESET_ST : 0);
}

uint32_t bus_read_status(struct bus *bus)
{
    const uint32_t status = bus_read(bus, DHCSR);
    note_status(bus, status);
    return status;
}

bool bus_try_sample(struct bus *bus, const uint32_t *addresses, uint32_t *words, size_t count)
{
    memset(words, 0, count * sizeof *words);
    if (!bus_fine(bus))
        return false;
    bus_record(bus,
               bus->adapter->memory->sample(bus->adapter, bus->port, addresses, words, count, &bus->error));
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == DHCSR)
            note_status(bus, words[i]);
    return bus_clear_fault(bus);
}

bool bus_try_words(struct bus *bus, uint32_t address, uint32_t *words, size_t count)
{
    const bool wraps = count > (UINT32_MAX - address) / 4 + 1;
    memset(words, 0, count * sizeof *words);
    if (!bus_fine(bus) || wraps || address % 4)
        return false;
    bus_record(bus, bus->adapter->memory->read(bus->adapter, bus->port, address, words, count, &bus->error));
    return bus_clear_fault(bus);
}

bool bus_read_memory(void *bus, uint32_t address, uint32_t *words, size_t count)
{
    return bus_is_memory(address, 4 * count) && bus_try_words(bus, address, words, count);
}

uint32_t bus_try_ap(struct bus *bus, uint8_t ap, uint8_t offset)
{
    uint32_t value = 0;
    if (bus_fine(bus) && bus->adapter->port)
        bus_record(bus, bus->adapter->port->read_ap(bus->adapter, ap, offset, &value, &bus->error));
    return bus_clear_fault(bus) ? value : 0;
}

bool bus_try_bytes(struct bus *bus, uint32_t address, uint8_t *bytes, size_t size)
{
    uint32_t words[BUS_BYTES_LIMIT / 4 + 1];
    const size_t lead = address % 4;
    if (size > BUS_BYTES_LIMIT || !bus_try_words(bus, address & ~3U, words, (lead + size + 3) / 4))
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(words[(lead + i) / 4] >> 8 * ((lead + i) % 4));
    return true;
}
