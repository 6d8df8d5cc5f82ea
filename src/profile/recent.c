#include "src/profile/recent.h"

#include "probe/base/memory.h"

#define STACKING_CYCLES 22 /* of a return and an entry, which thread mode has no part in */
#define RIVAL_LIMIT 16     /* contexts in one delay; further ones are passed over */

/* False if it is forgotten, or for place 0. */
static bool event_at(const struct recent *recent, uint64_t place, struct recent_event *event)
{
    const uint64_t slot = (place - 1) % RECENT_LIMIT, facts = recent->facts[slot];
    *event = (struct recent_event){recent->times[slot], (uint32_t)facts, (uint16_t)(facts >> 32),
                                   (uint16_t)(facts >> 48)};
    return place && recent->count - place < RECENT_LIMIT;
}

struct culprit recent_culprit(const struct recent *recent, uint64_t place, uint64_t from)
{
    struct rival {
        struct culprit culprit;
        uint64_t cycles;
    } rivals[RIVAL_LIMIT], *end = rivals;
    const struct rival *most = rivals;
    for (struct recent_event event; event_at(recent, place, &event) && event.time > from; place--) {
        struct recent_event before;
        struct rival *rival = rivals;
        if (!event_at(recent, place - 1, &before))
            return (struct culprit){.context = CONTEXT_UNKNOWN};
        while (rival < end && rival->culprit.context != event.context)
            rival++;
        if (rival == rivals + RIVAL_LIMIT)
            continue;
        if (rival == end)
            *end++ = (struct rival){.culprit.context = event.context};
        const uint64_t cycles = event.time - MAX_OF(before.time, from);
        const bool is_stacking = event.kind == RECENT_ENTRY && !context_is_interrupt(event.context);
        rival->cycles += cycles - (is_stacking ? MIN_OF(cycles, STACKING_CYCLES) : 0);
        if (event.kind == RECENT_SAMPLE)
            rival->culprit.address = event.value;
        most = rival->cycles > most->cycles ? rival : most;
    }
    return end > rivals && most->cycles ? most->culprit : (struct culprit){.context = CONTEXT_UNKNOWN};
}

bool recent_was_free(const struct recent *recent, uint64_t place, uint64_t from, uint64_t to)
{
    for (struct recent_event event; event_at(recent, place, &event) && event.time > from; place--) {
        const bool shows_it = (event.kind == RECENT_SAMPLE && event.value == ADDRESS_SLEEP) ||
                              (event.kind == RECENT_ENTRY && event.value == EXCEPTION_PENDSV);
        if (shows_it && event.time < to)
            return true;
    }
    return false;
}

bool recent_was_in_handlers(const struct recent *recent, uint64_t place, uint64_t from)
{
    for (struct recent_event event; event_at(recent, place, &event) && event.time > from; place--) {
        struct recent_event before;
        if (!event_at(recent, place - 1, &before) ||
            (!context_is_interrupt(event.context) &&
             event.time - MAX_OF(before.time, from) > CHAINING_CYCLES))
            return false;
    }
    return event_at(recent, place, &(struct recent_event){0});
}

uint16_t recent_context_at(const struct recent *recent, uint64_t place, uint64_t time)
{
    uint16_t context = CONTEXT_UNKNOWN;
    struct recent_event event;
    for (; event_at(recent, place, &event) && event.time > time; place--)
        context = event.context;
    return event_at(recent, place, &event) ? context : CONTEXT_UNKNOWN;
}
