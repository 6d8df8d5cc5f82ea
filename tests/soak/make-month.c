/*
 * make-month time PRESCALER
 * make-month counts FILE ELF
 *
 * Thirty days of a core at 480 MHz. The first form writes trace that is as long as that, with few events;
 * read it with --timestamp-bias 0. The second saves a snapshot with as many events as that, by merging the
 * tally of one busy second over and over. Tasks come from comparator 0, and addresses are those of
 * fixtures/simple.elf.
 */
#include "src/pipeline/core_pipeline.h"
#include "src/session/recorder.h"
#include "tests/support/random.h"
#include "tests/support/replay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECOND UINT64_C(480000000)
#define HOUR (3600 * SECOND)
#define HOURS UINT64_C(720)
#define LONGEST_TICKS UINT64_C(0xfffffff)

enum {
    CONTROL_TASK = 0x20000400,
    LOGGER_TASK = 0x20000440,
    IN_FILTER = 0x08000130,
    IN_CRC = 0x0800015c,
    ADC = 34,
    TIM2 = 44,
    ENTER = 1,
    EXIT = 2,
    RETURN = 3,
    RUNS_A_SECOND = 2000,
};

struct month {
    struct bytes bytes;
    uint64_t now, prescaler;
};

static void stamp(struct month *month, uint64_t ticks)
{
    encode_timestamp(&month->bytes, (uint32_t)ticks, 0);
    month->now += ticks * month->prescaler;
}

/* Passes time until the next packet's timestamp can reach `time`. */
static uint64_t ticks_until(struct month *month, uint64_t time)
{
    while ((time - month->now) / month->prescaler > LONGEST_TICKS)
        stamp(month, LONGEST_TICKS);
    return (time - month->now) / month->prescaler;
}

static void add_hardware(struct month *month, uint64_t time, unsigned discriminator, uint32_t value)
{
    const uint64_t ticks = ticks_until(month, time);
    encode_hardware(&month->bytes, discriminator, value, 4);
    stamp(month, ticks);
}

static void add_exception(struct month *month, uint64_t time, unsigned function, unsigned number)
{
    const uint64_t ticks = ticks_until(month, time);
    encode_exception(&month->bytes, function, number);
    stamp(month, ticks);
}

static void add_run(struct month *month, uint64_t time, unsigned number, uint64_t length)
{
    add_exception(month, time, ENTER, number);
    add_exception(month, time + length, EXIT, number);
    add_exception(month, time + length + 64, RETURN, 0);
}

static void add_write(struct month *month, uint64_t time, unsigned port, uint32_t value, unsigned size)
{
    const uint64_t ticks = ticks_until(month, time);
    encode_stimulus(&month->bytes, port, value, size);
    stamp(month, ticks);
}

/* One end of a call of fir_filter, and a second later one of a span. */
static void add_edges(struct month *month, uint64_t time, uint32_t tag, uint32_t head)
{
    add_write(month, time, 30, tag << 28 | (time & LONGEST_TICKS), 4);
    add_write(month, time + 64, 30, IN_FILTER - 4, 4);
    add_write(month, time + SECOND, 28, head, 2);
    add_write(month, time + SECOND + 64, 28, 0x1000, 4);
    add_write(month, time + SECOND + 128, 28, (uint32_t)(time + SECOND), 4);
}

/* One call and one span last from the first hour to the last. */
static void add_hour(struct month *month, uint64_t hour)
{
    const uint64_t start = hour * HOUR;
    add_run(month, start + SECOND, TIM2, 6400 * (1 + hour % 100));
    add_run(month, start + 2 * SECOND, ADC, (10 + hour % 10) * SECOND);
    add_hardware(month, start + 30 * SECOND, 2, IN_FILTER);
    if (hour == 0)
        add_edges(month, start + 40 * SECOND, 0xa, 0xb100);
    if (hour == HOURS - 1)
        add_edges(month, start + 40 * SECOND, 0xb, 0xb200);
    add_hardware(month, start + HOUR / 4, 17, LOGGER_TASK);
    add_write(month, start + HOUR / 2, 0, 'o' | 'k' << 8 | '.' << 16 | '\n' << 24, 4);
    add_hardware(month, start + HOUR, 17, CONTROL_TASK);
}

static struct month begin(uint64_t prescaler)
{
    struct month month = {.prescaler = prescaler};
    encode_sync(&month.bytes);
    encode_exception(&month.bytes, RETURN, 0);
    add_hardware(&month, 0, 17, CONTROL_TASK);
    return month;
}

static bool write_time(uint64_t prescaler)
{
    struct month month = begin(prescaler);
    for (uint64_t hour = 0; hour < HOURS; hour++)
        add_hour(&month, hour);
    const bool written = fwrite(month.bytes.data, 1, month.bytes.size, stdout) == month.bytes.size;
    bytes_free(&month.bytes);
    return written;
}

/* Runs last from 100 to 10,000 cycles, each length as often as the others. Samples fall anywhere in
 * their functions, since those that go round a few addresses are taken to be locked to a loop. */
static struct bytes busy_second(void)
{
    const uint64_t turn = SECOND / RUNS_A_SECOND;
    uint64_t seed = 1;
    struct month month = begin(1);
    for (uint64_t run = 0; run < RUNS_A_SECOND; run++) {
        add_run(&month, run * turn + 64, TIM2, 100 * (1 + run % 100));
        add_hardware(&month, run * turn + turn / 5, 2, IN_FILTER + 4 * random_between(&seed, 0, 3));
        add_hardware(&month, run * turn + turn / 4, 17, LOGGER_TASK);
        for (uint64_t fifth = 2; fifth < 5; fifth++)
            add_hardware(&month, run * turn + fifth * turn / 5, 2, IN_CRC + 4 * random_between(&seed, 0, 3));
        add_hardware(&month, (run + 1) * turn, 17, CONTROL_TASK);
    }
    return month.bytes;
}

/* By doubling and adding. */
static void multiply(struct tally *tally, uint64_t factor)
{
    struct tally *parts = must_calloc(2, sizeof *parts), *once = &parts[0], *copy = &parts[1];
    tally_merge(once, tally);
    for (int bit = 62 - __builtin_clzll(factor); bit >= 0; bit--) {
        tally_merge(copy, tally);
        tally_merge(tally, copy);
        tally_clear(copy);
        if (factor >> bit & 1)
            tally_merge(tally, once);
    }
    tally_free(once);
    tally_free(copy);
    free(parts);
}

static bool write_counts(const char *path, const char *elf)
{
    struct error error;
    struct image_store *store = image_store_open(&error);
    if (!store)
        return false;
    image_store_add(store, 0, firmware_open(&(struct firmware_file){.path = elf}, 1, &error));
    struct bytes second = busy_second();
    struct replay replay;
    replay_start(&replay, (struct pipeline_options){0}, TIMING_NONE);
    replay_setting(&replay, SETTING_CLOCK_HZ, SECOND);
    replay_setting(&replay, SETTING_TIMESTAMP_BIAS, 0);
    replay_setting(&replay, SETTING_SAMPLE_PERIOD, SECOND / RUNS_A_SECOND / 5);
    replay_bytes(&replay, second.data, second.size);
    replay_end(&replay);

    struct core_pipeline *core = pipeline_picked_core(replay.pipeline);
    multiply((struct tally *)profile_total(core->profile), HOURS * HOUR / SECOND);
    core->now = HOURS * HOUR;
    core_publish(core);
    const bool saved = snapshot_save(replay.latest, store, path, false, &error);
    if (!saved)
        fprintf(stderr, "%s\n", error.message);
    replay_free(&replay);
    bytes_free(&second);
    image_store_close(store);
    return saved;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "time") == 0)
        return !write_time(MAX_OF(strtoull(argv[2], NULL, 10), 1));
    if (argc == 4 && strcmp(argv[1], "counts") == 0)
        return !write_counts(argv[2], argv[3]);
    fputs("usage: make-month time PRESCALER | counts FILE ELF\n", stderr);
    return 2;
}
