#include "probe/target/poller.h"

#include "probe/base/host.h"
#include "probe/target/registers.h"

#define PENDSV 14
#define LONGEST_PAUSE_NS 1000000

static void sample_context(struct polled *held, struct bus *bus, const struct firmware_facts *facts)
{
    struct polled_sample sample = {.kind = POLLED_CONTEXT,
                                   .exception = bus_read(bus, ICSR) & ICSR_VECTACTIVE};
    const bool may_idle = sample.exception == PENDSV && facts->null_task == NULL_TASK_IDLES_IN_PENDSV;
    if ((!sample.exception || may_idle) && facts->task_pointer &&
        bus_try_words(bus, facts->task_pointer, &sample.value, 1) && may_idle && !sample.value)
        sample.kind = POLLED_IDLE;
    sample.asleep = bus_read_status(bus) & DHCSR_S_SLEEP;
    held->samples[held->count++] = sample;
}

static void sample_address(struct polled *held, struct bus *bus)
{
    uint32_t address;
    /* 0 where there is no PCSR, and all ones where sampling is forbidden. */
    if (bus_try_words(bus, DWT_PCSR, &address, 1) && address && address != UINT32_MAX)
        held->samples[held->count++] = (struct polled_sample){.kind = POLLED_ADDRESS, .value = address & ~1U};
}

/*
 * At a steady pace samples would lock to the firmware's tick. Nor may a moment depend on when the last reply
 * came, since a busy core answers later; so they are drawn in advance, and those that have passed are left
 * out.
 */
static void await_turn(struct poller *poller)
{
    const uint64_t now = host_now_ns();
    if (poller->due + NS_PER_SECOND < now)
        poller->due = now;
    while (poller->due <= now) {
        poller->random = poller->random * 1664525 + 1013904223;
        poller->due += 1 + (poller->random >> 8) % LONGEST_PAUSE_NS;
    }
    host_sleep_ns(poller->due - now);
}

void poller_choose(struct poller *poller, const struct swo_link *link, bool running, bool no_swo)
{
    poller->contexts = running && (no_swo || swo_link_is_strained(link));
    poller->addresses = running && (no_swo ? link->target->wishes.sample_period != SAMPLING_OFF
                                           : swo_link_gave_up_sampling(link));
}

bool poller_step(struct poller *poller, struct bus *bus, const struct firmware_facts *facts)
{
    if ((!poller->contexts && !poller->addresses) || poller->held.count + 2 > POLLED_LIMIT)
        return false;
    await_turn(poller);
    if (!poller->held.count)
        poller->began = host_now_ns();
    if (poller->contexts)
        sample_context(&poller->held, bus, facts);
    if (poller->addresses)
        sample_address(&poller->held, bus);
    return true;
}

void poller_pass_on(struct poller *poller, struct feed *feed)
{
    uint8_t payload[POLLED_MAX_SIZE];
    poller->held.span_ns = host_now_ns() - poller->began;
    /* Samples are not worth holding back for a decoder that has fallen behind. */
    if (poller->held.count && feed_make_room(feed))
        feed_record(feed, RECORD_POLLED, payload, polled_encode(payload, &poller->held));
    poller_drop(poller);
}

void poller_drop(struct poller *poller)
{
    poller->held.count = 0;
}
