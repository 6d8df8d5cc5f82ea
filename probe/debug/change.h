/* A change to a register, as data: so that it can be applied, read back, undone or printed. */
#ifndef ITMTOP_PROBE_DEBUG_CHANGE_H
#define ITMTOP_PROBE_DEBUG_CHANGE_H

#include <stddef.h>
#include <stdint.h>

enum change_kind {
    CHANGE_BITS,     /* each bit of the mask stands alone */
    CHANGE_FIELD,    /* the mask is one number, and is put back whole or not at all */
    CHANGE_FOR_GOOD, /* never undone, since firmware may come to rely on it */
    CHANGE_UNLOCK,   /* the address is a CoreSight component's */
    CHANGE_AWAIT,    /* no write: wait a while for the bits to take the value */
    CHANGE_IF, /* no write: the changes after it with CHANGE_THEN are made only if the bits have the value */
    CHANGE_COMMAND, /* the value goes to a register that cannot be read, and is not taken back */
    CHANGE_PARTING, /* a command that is written only on undoing */
    CHANGE_VECTORS, /* no write: the monitor may wrap vectors from now on; see monitor_vectors_change() */
};

enum change_flag {
    CHANGE_OPTIONAL = 1,       /* some chips of the family lack it */
    CHANGE_ON_SYSTEM_PORT = 2, /* through the chip's system access port, not the core's */
    CHANGE_THEN = 4,           /* see CHANGE_IF; a CHANGE_IF with this flag narrows the one before */
    CHANGE_BYTE = 8,           /* only the byte with the mask is written, as the others are other pins' */
    CHANGE_PASSING = 16,       /* a state that a later change ends, and that undoing passes through again */
    CHANGE_CLAIM = 32,         /* whoever changes this field takes over all that is CHANGE_CLAIMED */
    CHANGE_CLAIMED = 64,       /* not undone once someone else has taken it over */
    CHANGE_UNEQUAL = 128,      /* a CHANGE_IF that holds if the bits do not have the value */
    CHANGE_UNWATCHED = 256,    /* it need not hold: whoever made it looks after it */
};

struct change {
    const char *name;
    enum change_kind kind;
    uint32_t address, mask, value;
    unsigned flags;
};

#define CHANGE_LIST_LIMIT 64

struct change_list {
    size_t count;
    struct change items[CHANGE_LIST_LIMIT];
};

static inline void change_add(struct change_list *list, struct change change)
{
    if (list->count < CHANGE_LIST_LIMIT)
        list->items[list->count++] = change;
}

/* A table ends with a change that has no name. NULL is an empty one. */
static inline void change_add_table(struct change_list *list, const struct change *table)
{
    for (; table && table->name; table++)
        change_add(list, *table);
}

#endif
