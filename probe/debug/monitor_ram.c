#include "probe/debug/monitor_ram.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/record/fault_reading.h"

#include <string.h>

#define PATIENCE_NS (400 * NS_PER_MS)
#define READS_TO_SETTLE 8

_Static_assert(offsetof(struct monitor_state, setting) == 112 &&
                   sizeof(struct monitor_row) == 3 * MONITOR_BLOCK &&
                   sizeof(struct span_slot) == MONITOR_BLOCK,
               "as in firmware/itmtop.h");

uint32_t monitor_count_vectors(struct bus *bus)
{
    uint32_t type; /* Armv6-M has no ICTR, and 32 interrupts */
    bus_try_words(bus, ICTR, &type, 1);
    const uint32_t count = 16 + 32 * ((type & 0xf) + 1);
    return MIN_OF(count, VECTOR_TABLE_LIMIT);
}

bool monitor_read(struct bus *bus, uint32_t address, void *words, size_t size, bool dozes)
{
    uint32_t known[VECTOR_TABLE_LIMIT] = {0}, before[VECTOR_TABLE_LIMIT], read[VECTOR_TABLE_LIMIT];
    const uint64_t deadline = host_now_ns() + PATIENCE_NS;
    const size_t count = MIN_OF(size / 4, VECTOR_TABLE_LIMIT);
    bool is_whole = false;
    memcpy(before, words, 4 * count);
    for (unsigned settled = 0;
         !is_whole && host_now_ns() < deadline && bus_try_words(bus, address, read, count);) {
        bool has_any = false, has_news = false, lacks_any = false, was_known = false;
        for (size_t i = 0; i < count; i++) {
            has_any |= read[i] != 0;
            has_news |= read[i] && !known[i] && !before[i];
            known[i] = read[i] ? read[i] : known[i];
            lacks_any |= before[i] && !known[i];
            was_known |= before[i] != 0;
        }
        settled = has_news ? 0 : settled + has_any;
        is_whole = !dozes || (!lacks_any && settled >= (was_known ? 2 : READS_TO_SETTLE));
    }
    memcpy(words, known, 4 * count);
    return is_whole;
}

bool monitor_write(struct bus *bus, uint32_t address, uint32_t value, bool dozes)
{
    const uint64_t deadline = host_now_ns() + PATIENCE_NS;
    uint32_t held = 0;
    /* Only what is known not to have arrived is written again, since the firmware may change it meanwhile. */
    do {
        bus_write_on(bus, bus->port, address, value);
        if (!bus_clear_fault(bus) || !dozes)
            return bus_fine(bus) && !dozes;
    } while (bus_try_words(bus, address, &held, 1) && held != value && host_now_ns() < deadline);
    return held == value;
}

struct change monitor_vectors_change(uint32_t state, uint32_t first, uint32_t last)
{
    return (struct change){"the monitor's vectors", CHANGE_VECTORS, state, last - first, first | 1, 0};
}

bool monitor_is_routine(const struct change *change, uint32_t vector)
{
    return vector - change->value <= change->mask;
}

/* Whether the firmware has written through VTOR. A zero is a word that could not be read. */
static bool is_changed(const struct change *change, const uint32_t *table, const uint32_t *handlers,
                       uint32_t count)
{
    for (uint32_t number = 0; number < count; number++)
        if (table[number] && handlers[number] && table[number] != handlers[number] &&
            !monitor_is_routine(change, table[number]))
            return true;
    return false;
}

/* A sample that is still pending would go to the firmware's default handler. */
static void withdraw_sample(struct bus *bus, const struct change *change, const uint32_t *table,
                            uint32_t count)
{
    struct sampler_settings settings = {0};
    if (!monitor_read(bus, SAMPLER_SETTINGS(change->address), &settings, sizeof settings, false) ||
        !settings.bit)
        return;
    const uint32_t offset = settings.icer - NVIC_ICER,
                   number = 16 + 8 * offset + (uint32_t)__builtin_ctz(settings.bit);
    if (offset < 64 && offset % 4 == 0 && number < count && table[number] == settings.routine &&
        monitor_is_routine(change, table[number])) {
        bus_write_on(bus, bus->port, NVIC_ICER + offset, 1U << (number - 16) % 32);
        bus_write_on(bus, bus->port, NVIC_ICPR + offset, 1U << (number - 16) % 32);
    }
}

void monitor_unwrap(struct bus *bus, const struct change *change)
{
    struct monitor_state state = {0};
    uint32_t table[VECTOR_TABLE_LIMIT] = {0}, handlers[VECTOR_TABLE_LIMIT] = {0};
    /* A fresh itmtop, which undoes what another left, does not know the chip. */
    for (unsigned looks = 0; looks < READS_TO_SETTLE && !bus->sleeping_polls && bus->polls < 100; looks++)
        bus_read_status(bus);
    const bool dozes = bus->sleeping_polls;
    const uint32_t count = monitor_count_vectors(bus);
    if (!monitor_read(bus, change->address, &state, sizeof state, dozes) || state.magic != MONITOR_MAGIC ||
        !state.table)
        return;
    if (state.sums_spans == SUMMING_SPANS)
        monitor_write(bus, MONITOR_FIELD(change->address, sums_spans), NOT_SUMMING_SPANS, dozes);
    const uint32_t vtor = bus_read(bus, VTOR);
    if (!monitor_read(bus, state.handlers, handlers, 4 * count, dozes))
        return;
    monitor_read(bus, vtor, table, 4 * count, dozes);
    withdraw_sample(bus, change, table, count);
    /* A table that the firmware has written to is the firmware's from then on, so VTOR stays with it. */
    if (vtor == state.table && state.handlers != state.table && !is_changed(change, table, handlers, count)) {
        bus_write_on(bus, bus->port, VTOR, state.vtor);
        monitor_read(bus, vtor, table, 4 * count, dozes);
        if (!is_changed(change, table, handlers, count))
            return;
        bus_write_on(bus, bus->port, VTOR, vtor);
    }
    for (uint32_t number = EXCEPTION_HARD_FAULT; number < MIN_OF(count, MONITOR_EXCEPTIONS); number++) {
        uint32_t vector = table[number];
        if (monitor_is_routine(change, vector) && state.ever_wrapped[number / 32] >> number % 32 & 1 &&
            handlers[number] && monitor_read(bus, vtor + 4 * number, &vector, sizeof vector, dozes) &&
            vector == table[number])
            monitor_write(bus, vtor + 4 * number, handlers[number], dozes);
    }
}
