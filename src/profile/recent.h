/* Who had the core in the recent past, from which the culprit of a late entry follows. */
#ifndef ITMTOP_SRC_PROFILE_RECENT_H
#define ITMTOP_SRC_PROFILE_RECENT_H

#include "src/snapshot/snapshot.h"

#define RECENT_LIMIT 8192 /* a power of two */

/* From an exit, within which an entry has waited for that handler: a return and an entry, with wait states.
 */
#define CHAINING_CYCLES 32

enum recent_kind {
    RECENT_SAMPLE, /* value: the address */
    RECENT_ENTRY,  /* value: the exception */
    RECENT_CHANGE, /* any other change of context */
};

struct recent_event {
    uint64_t time;
    uint32_t value;
    uint16_t context; /* that had the core until then */
    uint16_t kind;
};

/* All zeros is an empty one. An event's place is the count just after it. */
struct recent {
    uint64_t count;
    uint64_t times[RECENT_LIMIT], facts[RECENT_LIMIT];
};

static inline void recent_add(struct recent *recent, struct recent_event event)
{
    /* As two words, since compilers would store each member alone. */
    const uint64_t place = recent->count++ % RECENT_LIMIT;
    recent->times[place] = event.time;
    recent->facts[place] = event.value | (uint64_t)event.context << 32 | (uint64_t)event.kind << 48;
}

/* The context that had the most of the time from `from` to the event at `place`, and its first sample in
 * that. The last may lie in the function that unmasks. */
struct culprit recent_culprit(const struct recent *recent, uint64_t place, uint64_t from);

/*
 * Whether no interrupt can have been waiting at some time from `from` to `to`, before the event at `place`:
 * the core slept, or took PendSV, which is the least urgent.
 */
bool recent_was_free(const struct recent *recent, uint64_t place, uint64_t from, uint64_t to);

/* Whether handlers ran one after another, from `from` to the event at `place`. */
bool recent_was_in_handlers(const struct recent *recent, uint64_t place, uint64_t from);

/* Who had the core at `time`, which lies before the event at `place`. */
uint16_t recent_context_at(const struct recent *recent, uint64_t place, uint64_t time);

#endif
