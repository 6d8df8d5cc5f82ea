/* Every write to the target goes through here, is read back, and is remembered so that it can be undone. */
#ifndef ITMTOP_PROBE_DEBUG_JOURNAL_H
#define ITMTOP_PROBE_DEBUG_JOURNAL_H

#include "probe/debug/bus.h"
#include "probe/debug/change.h"

#define JOURNAL_LIMIT 64

/* All zeros is an empty one. */
struct journal {
    struct memory_port system_port;
    struct journal_file *file; /* NULL, or where a copy is kept before each write */
    size_t count;
    struct journal_entry {
        struct change change; /* its value is the last that we wrote */
        uint32_t before;
        uint32_t found; /* in the register just before that write */
        bool stale;     /* from an earlier set-up: it is still to be undone, but need not hold */
    } entries[JOURNAL_LIMIT];
};

/* A write that does not hold fails the bus, unless it is optional. */
void journal_apply(struct journal *journal, struct bus *bus, const struct change *changes, size_t count);

void journal_begin_anew(struct journal *journal);
/* A change to that register that no longer holds, or NULL. */
const struct change *journal_find_broken(const struct journal *journal, struct bus *bus, uint32_t address);
/* Whether we have set these bits, and they are still as we set them. */
bool journal_holds(struct journal *journal, struct bus *bus, uint32_t address, uint32_t mask);
/* Whether the entry stands for bits that are to stay as they were written. */
bool journal_entry_should_hold(const struct journal_entry *entry);
/* Leaves the register to whoever has taken it over. */
void journal_forget(struct journal *journal, uint32_t address);

/* Puts back what this one change did, and forgets it. */
void journal_undo_change(struct journal *journal, struct bus *bus, const struct change *change);
/* Puts back, newest first, what we changed and what still holds our value. */
void journal_undo(struct journal *journal, struct bus *bus);

#endif
