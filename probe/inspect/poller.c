/*
 * Samples the core over the debug port, which needs no SWO. It goes on beside trace too: polls are not lost
 * with trace, and cannot lock to a loop as the DWT's samples can.
 */
#include "probe/base/host.h"
#include "probe/debug/registers.h"
#include "probe/inspect/target_jobs.h"

#include <string.h>

#define PENDSV 14
#define THUMB_WFE 0xbf20
#define THUMB_WFI 0xbf30
#define LONGEST_PAUSE_NS 500000
#define MOST_ADDRESSES 8 /* in one poll */
#define KNOWN_ADDRESS_LIMIT 256

struct poller {
    bool is_on;
    uint32_t random;
    uint64_t began, due; /* host times, in ns: of the held samples' span, and of the next sample */
    struct polled held;
    /* A cache of which addresses are at a WFI or WFE. */
    struct known_address {
        uint32_t address;
        bool is_at_a_wait;
    } known[KNOWN_ADDRESS_LIMIT];
};

/* Returns whether the core was asleep. */
static bool sample_context(struct polled *held, struct bus *bus, const struct firmware_info *info)
{
    struct polled_sample sample = {.kind = POLLED_CONTEXT,
                                   .exception = bus_read(bus, ICSR) & ICSR_VECTACTIVE};
    const bool may_idle = sample.exception == PENDSV && info->null_task == NULL_TASK_IDLES_IN_PENDSV;
    if ((!sample.exception || may_idle) && info->task_pointer &&
        bus_try_words(bus, info->task_pointer, &sample.value, 1) && may_idle && !sample.value)
        sample.kind = POLLED_IDLE;
    sample.asleep = bus_read_status(bus) & DHCSR_S_SLEEP;
    held->samples[held->count++] = sample;
    return sample.asleep;
}

static bool is_wait(uint16_t halfword)
{
    return halfword == THUMB_WFI || halfword == THUMB_WFE;
}

/* A sleeping core gives the address of its WFI or WFE, or on some cores that of the next instruction. */
static bool is_at_a_wait(struct poller *poller, struct bus *bus, uint32_t address, bool asleep)
{
    struct known_address *known = &poller->known[address / 2 % KNOWN_ADDRESS_LIMIT];
    /* Reading code loads the bus, so it is read only when DHCSR says that the core sleeps. */
    if (known->address != address && asleep) {
        const uint32_t first = (address - 2) & ~3U;
        uint32_t words[2];
        if (!bus_try_words(bus, first, words, 2) || !(words[0] | words[1]))
            return false;
        const uint64_t code = ((uint64_t)words[1] << 32 | words[0]) >> 8 * (address - 2 - first);
        *known = (struct known_address){address, is_wait((uint16_t)code) || is_wait((uint16_t)(code >> 16))};
    }
    return known->address == address && known->is_at_a_wait;
}

/* A server is slow to answer, so it is asked for several at once. A probe would read them in one burst. */
static void sample_addresses(struct poller *poller, struct bus *bus, bool asleep)
{
    struct polled *held = &poller->held;
    uint32_t addresses[MOST_ADDRESSES];
    const size_t count = bus->adapter->memory->repeats_are_apart ? MOST_ADDRESSES : 1;
    if (count > 1 ? !bus_try_repeated(bus, DWT_PCSR, addresses, count)
                  : !bus_try_words(bus, DWT_PCSR, addresses, 1))
        return;
    for (size_t i = 0; i < count; i++) {
        /* 0 where there is no PCSR, and all ones where sampling is forbidden. */
        if (!addresses[i] || addresses[i] == UINT32_MAX)
            continue;
        const uint32_t address = addresses[i] & ~1U;
        held->samples[held->count++] =
            (struct polled_sample){.kind = POLLED_ADDRESS,
                                   .value = address,
                                   .asleep = is_at_a_wait(poller, bus, address, asleep && !i)};
    }
}

/*
 * At a steady pace samples would lock to the firmware's tick. Nor may a sample's time depend on the last
 * reply, since a busy core answers later. So times are drawn in advance, and those that have passed are left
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

/* After a halt or a reset the core may have other code. */
static void forget_code(void *state, struct job_context *context)
{
    struct poller *poller = state;
    (void)context;
    memset(poller->known, 0, sizeof poller->known);
}

static bool take_samples(void *state, struct job_context *context)
{
    struct poller *poller = state;
    struct target *target = context->target;
    if (!context->is_running)
        forget_code(poller, context);
    else if (!poller->is_on)
        poller->began = host_now_ns();
    poller->is_on = context->is_running;
    if (!poller->is_on || poller->held.count + 1 + MOST_ADDRESSES > POLLED_LIMIT)
        return false;
    await_turn(poller);
    const bool asleep = sample_context(&poller->held, &target->bus, target->info);
    if (target->options.sample_period != SAMPLING_OFF)
        sample_addresses(poller, &target->bus, asleep);
    return true;
}

static void drop_held(void *state)
{
    struct poller *poller = state;
    poller->held.count = 0;
    poller->began = host_now_ns();
}

static void pass_on(void *state, struct job_context *context)
{
    struct poller *poller = state;
    poller->held.span_ns = host_now_ns() - poller->began;
    if (poller->held.count)
        feed_send(context->feed, &(struct message){MESSAGE_POLLED, .polled = &poller->held});
    drop_held(poller);
}

const struct target_job poller_job = {
    .state_size = sizeof(struct poller),
    .start = forget_code,
    .idle = take_samples,
    .pass_on = pass_on,
    .drop_held = drop_held,
};
