#include "tests/unit/moments.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <stdlib.h>

enum {
    FULL_COUNTER = 1999999, /* ticks, after which a timestamp comes by itself */
    ARRIVAL_MS = 5,
    RETURN_CYCLES = 8,
    INSTRUCTIONS = 37, /* of each function, which loops over them */
};

void moments_add(struct moments *moments, struct moment moment)
{
    moments->items = must_reserve(moments->items, &moments->capacity, moments->count + 1, sizeof moment);
    moments->items[moments->count++] = moment;
}

void moments_free(struct moments *moments)
{
    free(moments->items);
}

struct moments moments_of_scenario(struct scenario scenario, struct truth *truth)
{
    struct moments moments = {0};
    struct replay replay;
    struct bytes bytes = scenario_run(&scenario, truth);
    replay_file(&replay, &bytes, (struct pipeline_options){0}, 0);
    for (const struct event *event = replay.events; event < replay.events + replay.event_count; event++)
        moments_add(&moments, (struct moment){event->time, 0, event->kind, event->value});
    replay_free(&replay);
    bytes_free(&bytes);
    return moments;
}

uint32_t loop_address(struct tick_loop loop, uint32_t phase)
{
    const uint32_t function = phase < loop.handler               ? HANDLER_ADDRESS
                              : phase < loop.handler + loop.work ? WORK_ADDRESS
                                                                 : REST_ADDRESS;
    return function + 2 * (phase % INSTRUCTIONS);
}

struct moments moments_of_loop(struct tick_loop loop)
{
    struct moments moments = {0};
    const uint32_t counted = loop.rest == REST_STOPS_THE_CLOCK ? loop.handler + loop.work : loop.period;
    const struct moment run[] = {{0, 0, PACKET_ENTER, SYSTICK},
                                 {loop.handler, 0, PACKET_EXIT, SYSTICK},
                                 {loop.handler + RETURN_CYCLES, 0, PACKET_RETURN, 0},
                                 {counted, 0, PACKET_PADDING, 0}};
    uint64_t start = 100, stopped = 0, sample = loop.sample_period ? start + 33 : UINT64_MAX;
    for (uint32_t tick = 0; tick < loop.ticks; tick++, start += counted, stopped += loop.period - counted) {
        for (const struct moment *step = run; step < run + COUNT_OF(run); step++) {
            for (; sample < start + step->cycle; sample += loop.sample_period) {
                const uint32_t address = loop_address(loop, (uint32_t)(sample - start));
                const bool is_asleep = is_in_function(address, REST_ADDRESS) && loop.rest == REST_SLEEPS;
                moments_add(&moments, (struct moment){sample, stopped,
                                                      is_asleep ? PACKET_SLEEP : PACKET_SAMPLE, address});
            }
            if (step->kind != PACKET_PADDING)
                moments_add(&moments, (struct moment){start + step->cycle, stopped, step->kind, step->value});
        }
    }
    return moments;
}

static void encode_moment(struct bytes *to, const struct moment *moment)
{
    if (moment->kind == PACKET_OVERFLOW)
        bytes_add(to, 0x70);
    else if (moment->kind == PACKET_SLEEP)
        encode_hardware(to, 2, 0, 1);
    else if (moment->kind == PACKET_SAMPLE || moment->kind == PACKET_DATA_WRITE)
        encode_hardware(to, moment->kind == PACKET_SAMPLE ? 2 : 17, moment->value, 4);
    else
        encode_exception(to, 1U + moment->kind - PACKET_ENTER, moment->value);
}

bool send_until(struct sender *sender, struct replay *replay, uint64_t until)
{
    const struct moment *moment = sender->moments->items + sender->next,
                        *end = sender->moments->items + sender->moments->count;
    const uint32_t prescaler = MAX_OF(sender->prescaler, 1);
    struct bytes bytes = {0};
    for (; moment < end && moment->cycle + moment->stopped <= until; moment++, sender->next++) {
        const uint64_t tick = moment->cycle / prescaler;
        for (; tick - sender->stamped > FULL_COUNTER + 1; sender->stamped += FULL_COUNTER + 1)
            encode_timestamp(&bytes, FULL_COUNTER, 0);
        encode_moment(&bytes, moment);
        /* The packets of one tick share a timestamp. */
        if (tick == sender->stamped || (moment + 1 < end && moment[1].cycle / prescaler == tick))
            continue;
        encode_timestamp(&bytes, (uint32_t)(tick - sender->stamped - 1), 0);
        sender->stamped = tick;
    }
    replay_bytes(replay, bytes.data, bytes.size);
    bytes_free(&bytes);
    return moment < end;
}

static void start(struct replay *replay, enum source_timing timing, uint64_t stated_hz)
{
    struct pipeline_options options = {0};
    if (stated_hz)
        settings_set(&options.overrides, SETTING_CLOCK_HZ, stated_hz);
    replay_start(replay, options, timing);
}

void replay_as_file(struct replay *replay, struct sender sender, uint64_t stated_hz)
{
    start(replay, TIMING_NONE, stated_hz);
    send_until(&sender, replay, UINT64_MAX);
    replay_end(replay);
}

void replay_in_real_time(struct replay *replay, struct sender sender, enum source_timing timing,
                         uint64_t true_hz, uint64_t stated_hz)
{
    uint64_t ms = 0;
    start(replay, timing, stated_hz);
    do {
        ms += ARRIVAL_MS;
        replay_note(replay, RECORD_HOST_TIME, 0, ms * NS_PER_MS, NULL);
    } while (send_until(&sender, replay, ms * true_hz / 1000));
    replay_end(replay);
}
