#include "probe/debug/journal.h"

#include "probe/base/host.h"
#include "probe/debug/monitor_ram.h"
#include "probe/debug/registers.h"

#include <inttypes.h>
#include <string.h>

enum {
    AWAIT_TRIES = 50
};

static struct memory_port port_of(const struct journal *journal, const struct bus *bus,
                                  const struct change *change)
{
    return change->flags & CHANGE_ON_SYSTEM_PORT ? journal->system_port : bus->port;
}

static struct journal_entry *find_entry(struct journal *journal, const struct change *change)
{
    for (size_t i = 0; i < journal->count; i++)
        if (journal->entries[i].change.address == change->address &&
            journal->entries[i].change.mask == change->mask &&
            !((journal->entries[i].change.flags ^ change->flags) & CHANGE_PASSING))
            return &journal->entries[i];
    return NULL;
}

/* The bits of the entry that hold what we last wrote. */
static uint32_t still_ours(const struct journal_entry *entry, uint32_t current)
{
    const uint32_t same = ~(current ^ entry->change.value) & entry->change.mask;
    return entry->change.kind == CHANGE_BITS || same == entry->change.mask ? same : 0;
}

/* The value that a CHANGE_PASSING finds may be from our own change that ended it last time. */
static uint32_t ours_after_passing(struct journal *journal, const struct change *change, uint32_t current)
{
    const struct journal_entry *ending =
        find_entry(journal, &(struct change){.address = change->address, .mask = change->mask});
    return ending ? still_ours(ending, current) : 0;
}

static void remember(struct journal *journal, struct bus *bus, const struct change *change, uint32_t current)
{
    struct journal_entry *entry = find_entry(journal, change);
    if (entry) {
        /* Bits that someone else wrote since are the ones to restore. */
        const uint32_t ours = change->flags & CHANGE_PASSING ? ours_after_passing(journal, change, current)
                                                             : still_ours(entry, current);
        *entry = (struct journal_entry){*change, (entry->before & ours) | (current & ~ours), current, false};
    } else if (journal->count < JOURNAL_LIMIT) {
        entry = &journal->entries[journal->count++];
        *entry = (struct journal_entry){*change, current, current, false};
    } else {
        bus_fail(bus, "there are too many changes to the target to remember. This is a fault in itmtop.");
    }
    journal_file_save(journal, entry);
}

/* Most CoreSight locks bind only the firmware, and LSR shows none to a debugger. Those are not relocked. */
static void unlock(struct journal *journal, struct bus *bus, const struct change *change)
{
    const struct memory_port port = port_of(journal, bus, change);
    if ((bus_read_on(bus, port, change->address + COMPONENT_LSR) & LSR_LOCKED) == LSR_LOCKED)
        remember(journal, bus, change, 0);
    bus_clear_fault(bus);
    bus_write_on(bus, port, change->address + COMPONENT_LAR, COMPONENT_KEY);
}

static void write_back(struct bus *bus, struct memory_port port, const struct change *change, uint32_t word)
{
    if (!(change->flags & CHANGE_BYTE)) {
        bus_write_on(bus, port, change->address, word);
    } else if (bus_fine(bus)) {
        const uint32_t lane = (uint32_t)__builtin_ctz(change->mask) / 8;
        bus_record(bus, bus->adapter->memory->write(bus->adapter, port, change->address + lane,
                                                    word >> 8 * lane & 0xff, 1, &bus->error));
    }
}

static uint32_t read_register(const struct journal *journal, struct bus *bus, const struct change *change)
{
    const uint32_t current = bus_read_on(bus, port_of(journal, bus, change), change->address);
    if (bus->outcome != ADAPTER_FAULT || bus->error.kind == ERROR_BUSY)
        return current;
    error_set(&bus->error,
              "there is no %s at 0x%08" PRIx32 " in this chip. Check --chip, or give --chip generic.",
              change->name, change->address);
    bus->error.kind = ERROR_NO_REGISTER;
    return current;
}

static void await(const struct journal *journal, struct bus *bus, const struct change *change)
{
    for (int tries = 0; tries < AWAIT_TRIES && bus_fine(bus); tries++) {
        if ((bus_read_on(bus, port_of(journal, bus, change), change->address) & change->mask) ==
            change->value)
            return;
        host_sleep_ns(NS_PER_MS);
    }
}

static void modify(struct journal *journal, struct bus *bus, const struct change *change)
{
    const struct memory_port port = port_of(journal, bus, change);
    const uint32_t current = read_register(journal, bus, change);
    if (!bus_fine(bus))
        return;
    remember(journal, bus, change, current);
    if ((current & change->mask) == change->value)
        return;
    write_back(bus, port, change, (current & ~change->mask) | change->value);
    const uint32_t held = bus_read_on(bus, port, change->address) & change->mask;
    if (held == change->value || !bus_fine(bus))
        return;
    find_entry(journal, change)->change.value = held;
    bus_fail(bus,
             "%s at 0x%08" PRIx32 " does not keep what is written: 0x%" PRIx32 " reads back as 0x%" PRIx32
             ". The unit is locked, has no clock, or is missing from this chip. Name the chip with --chip, "
             "or set up trace in the firmware and give --no-setup.",
             change->name, change->address, change->value, held);
    bus->error.kind = ERROR_NOT_KEPT;
}

void journal_apply(struct journal *journal, struct bus *bus, const struct change *changes, size_t count)
{
    bool condition = true;
    for (const struct change *change = changes; change < changes + count && bus_fine(bus); change++) {
        if (change->flags & CHANGE_THEN && !condition)
            continue;
        if (change->kind == CHANGE_IF)
            condition = ((read_register(journal, bus, change) & change->mask) == change->value) ==
                        !(change->flags & CHANGE_UNEQUAL);
        else if (change->kind == CHANGE_COMMAND)
            bus_write_on(bus, port_of(journal, bus, change), change->address, change->value);
        else if (change->kind == CHANGE_PARTING || change->kind == CHANGE_VECTORS)
            remember(journal, bus, change, 0);
        else if (change->kind == CHANGE_UNLOCK)
            unlock(journal, bus, change);
        else if (change->kind == CHANGE_AWAIT)
            await(journal, bus, change);
        else
            modify(journal, bus, change);
        if (change->flags & CHANGE_OPTIONAL)
            bus_clear_fault(bus);
    }
}

bool journal_clear_not_kept(struct bus *bus)
{
    if (bus->outcome != ADAPTER_FAULT ||
        (bus->error.kind != ERROR_NOT_KEPT && bus->error.kind != ERROR_NO_REGISTER))
        return false;
    bus_clear_fault(bus);
    return true;
}

void journal_begin_anew(struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++)
        journal->entries[i].stale = true;
}

/* Whether the entry stands for bits that are to stay as they were written. */
static bool journal_entry_should_hold(const struct journal_entry *entry)
{
    const struct change *change = &entry->change;
    return !entry->stale && change->kind != CHANGE_UNLOCK && change->kind != CHANGE_PARTING &&
           change->kind != CHANGE_VECTORS && !(change->flags & (CHANGE_PASSING | CHANGE_UNWATCHED));
}

const struct change *journal_find_broken(const struct journal *journal, struct bus *bus, uint32_t address)
{
    uint32_t current = 0;
    bool is_read = false;
    for (size_t i = 0; i < journal->count; i++) {
        const struct change *change = &journal->entries[i].change;
        if (change->address != address || !journal_entry_should_hold(&journal->entries[i]))
            continue;
        if (!is_read)
            current = bus_read_on(bus, port_of(journal, bus, change), address);
        is_read = true;
        if (change->flags & CHANGE_OPTIONAL && !bus_clear_fault(bus))
            return NULL;
        if (bus_fine(bus) && (current & change->mask) != change->value)
            return change;
    }
    return NULL;
}

bool journal_holds(struct journal *journal, struct bus *bus, uint32_t address, uint32_t mask)
{
    const struct journal_entry *entry =
        find_entry(journal, &(struct change){.address = address, .mask = mask});
    return entry &&
           still_ours(entry, bus_read_on(bus, port_of(journal, bus, &entry->change), address)) == mask;
}

bool journal_has_made(struct journal *journal, const struct change *change)
{
    const struct journal_entry *entry = find_entry(journal, change);
    return entry && (entry->before ^ entry->change.value) & entry->change.mask;
}

void journal_forget(struct journal *journal, uint32_t address)
{
    size_t kept = 0;
    for (size_t i = 0; i < journal->count; i++)
        if (journal->entries[i].change.address != address)
            journal->entries[kept++] = journal->entries[i];
    journal->count = kept;
    journal_file_save(journal, NULL);
}

static void undo_entry(const struct journal *journal, struct bus *bus, const struct journal_entry *entry)
{
    const struct change *change = &entry->change;
    const struct memory_port port = port_of(journal, bus, change);
    if (change->kind == CHANGE_UNLOCK)
        bus_write_on(bus, port, change->address + COMPONENT_LAR, 0);
    if (change->kind == CHANGE_PARTING)
        bus_write_on(bus, port, change->address, change->value);
    if (change->kind == CHANGE_VECTORS)
        monitor_unwrap(bus, change);
    if (change->kind != CHANGE_BITS && change->kind != CHANGE_FIELD)
        return;
    const uint32_t current = bus_read_on(bus, port, change->address);
    const uint32_t flips = still_ours(entry, current) & (current ^ entry->before);
    if (flips)
        write_back(bus, port, change, current ^ flips);
}

static void drop_entry(struct journal *journal, struct journal_entry *entry)
{
    journal->count--;
    memmove(entry, entry + 1, (size_t)(journal->entries + journal->count - entry) * sizeof *entry);
    journal_file_save(journal, NULL);
}

void journal_undo_change(struct journal *journal, struct bus *bus, const struct change *change)
{
    struct journal_entry *entry = change->kind == CHANGE_IF ? NULL : find_entry(journal, change);
    if (entry)
        undo_entry(journal, bus, entry);
    if (entry && bus_fine(bus))
        drop_entry(journal, entry);
}

static bool has_lost_claim(struct journal *journal, struct bus *bus)
{
    for (const struct journal_entry *entry = journal->entries; entry < journal->entries + journal->count;
         entry++)
        if (entry->change.flags & CHANGE_CLAIM &&
            !journal_holds(journal, bus, entry->change.address, entry->change.mask))
            return true;
    return false;
}

void journal_undo_claim(struct journal *journal, struct bus *bus)
{
    const bool is_lost = has_lost_claim(journal, bus);
    for (size_t i = journal->count; i-- && bus_fine(bus);) {
        if (!(journal->entries[i].change.flags & CHANGE_CLAIMED))
            continue;
        if (!is_lost)
            undo_entry(journal, bus, &journal->entries[i]);
        if (bus_fine(bus))
            drop_entry(journal, &journal->entries[i]);
    }
}

void journal_undo(struct journal *journal, struct bus *bus)
{
    bus_clear_fault(bus);
    journal_undo_claim(journal, bus);
    for (bus_clear_fault(bus); journal->count && bus_fine(bus); journal->count -= bus_fine(bus)) {
        undo_entry(journal, bus, &journal->entries[journal->count - 1]);
        bus_clear_fault(bus);
    }
}
