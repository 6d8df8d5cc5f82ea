/*
 * The target's memory, through a probe. The first failure sticks, and turns later accesses into reads of zero
 * and writes of nothing, so a sequence is checked once, at its end.
 */
#ifndef ITMTOP_PROBE_DEBUG_BUS_H
#define ITMTOP_PROBE_DEBUG_BUS_H

#include "probe/debug/adapter.h"

struct bus {
    struct adapter *adapter;
    struct memory_port port;        /* the core's access port */
    uint32_t status_seen;           /* see bus_read_status() */
    uint64_t polls, sleeping_polls; /* the readings of DHCSR so far, and those that found the core asleep */
    enum adapter_status outcome;
    struct error error;
};

static inline bool bus_fine(const struct bus *bus)
{
    return bus->outcome == ADAPTER_OK;
}

/* Keeps the status of a call to the adapter that was given `&bus->error`. Returns bus_fine(). */
bool bus_record(struct bus *bus, enum adapter_status outcome);
/* Fails the bus with ADAPTER_FAULT for a cause other than an access. Returns false. */
bool bus_fail(struct bus *bus, const char *format, ...) PRINTF_LIKE(2, 3);
/* Clears ADAPTER_FAULT, but no worse status. Returns whether the bus was fine before. */
bool bus_clear_fault(struct bus *bus);

uint32_t bus_read_on(struct bus *bus, struct memory_port port, uint32_t address);
void bus_write_on(struct bus *bus, struct memory_port port, uint32_t address, uint32_t value);
uint32_t bus_read(struct bus *bus, uint32_t address);

/*
 * Reads DHCSR. That clears its sticky bits, so all its bits are gathered in `status_seen`, along with the
 * halts and resets that the adapter has seen by itself.
 */
uint32_t bus_read_status(struct bus *bus);

/* A pointer from the target is followed only into memory, since reading a peripheral can have effects. */
static inline bool bus_is_memory(uint32_t address, size_t size)
{
    const uint64_t end = (uint64_t)address + size;
    return end <= 0x40000000 || (address >= 0x60000000 && end <= 0xa0000000) ||
           (address >= 0xc0000000 && end <= 0xe0000000);
}

/* For memory that may not be there: a fault gives false, and does not stick. */
bool bus_try_words(struct bus *bus, uint32_t address, uint32_t *words, size_t count);
/* The same as a word_reader, whose context is the bus. It reads no peripheral. */
bool bus_read_memory(void *bus, uint32_t address, uint32_t *words, size_t count);
/* The same by memory_ops.sample(). A reading of DHCSR among them counts as one by bus_read_status(). */
bool bus_try_sample(struct bus *bus, const uint32_t *addresses, uint32_t *words, size_t count);
/* The same for a register of an access port, which then reads as 0. */
uint32_t bus_try_ap(struct bus *bus, uint8_t ap, uint8_t offset);
#define BUS_BYTES_LIMIT 256
bool bus_try_bytes(struct bus *bus, uint32_t address, uint8_t *bytes, size_t size);

#endif
