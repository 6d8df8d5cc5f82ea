#include "tests/fuzz/workout.h"

#include "probe/base/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_OPERATION_NS (60 * NS_PER_SECOND)
#define ON_CAPTURE "enstx"
#define OPERATIONS "vcarlmw" ON_CAPTURE

enum {
    MOST_STEPS = 32,
    TRACE_CAPACITY = 16384,
};

static uint64_t now, began;
static bool reading;

__typeof__(host_now_ns) STAND_IN(host_now_ns);
__typeof__(host_sleep_ns) STAND_IN(host_sleep_ns);

uint64_t STAND_IN(host_now_ns)(void)
{
    workout_pass_time(1000);
    return now;
}

void STAND_IN(host_sleep_ns)(uint64_t duration)
{
    workout_pass_time(duration);
}

void workout_pass_time(uint64_t duration_ns)
{
    now += duration_ns;
    REQUIRE(now - began < LONGEST_OPERATION_NS);
}

void workout_begin_operation(void)
{
    began = now;
}

bool workout_is_reading(void)
{
    return reading;
}

static struct memory_port port_of(uint8_t argument)
{
    return (struct memory_port){.ap = argument >> 7, .cacheable = argument & 16, .nonsecure = argument & 8};
}

/* The second lies just before a boundary at which the address stops counting up. */
static uint32_t address_of(uint8_t argument)
{
    static const uint32_t addresses[] = {0xe0001028, 0x200003f8, 0xe000edf0, 0xfffff000};
    return addresses[argument >> 5 & 3];
}

static enum adapter_status read_words(struct adapter *adapter, char letter, uint8_t argument,
                                      struct error *error)
{
    const size_t count = letter == 'l' ? 1 + 3 * (size_t)argument : 1 + argument % 8U;
    uint32_t *words = must_calloc(count, sizeof *words);
    struct memory_port port = port_of(argument);
    port.fixed_address = letter == 'm';
    const enum adapter_status outcome =
        adapter->memory->read(adapter, port, address_of(argument), words, count, error);
    free(words);
    return outcome;
}

static enum adapter_status read_trace(struct adapter *adapter, struct error *error)
{
    uint8_t *bytes = must_realloc(NULL, TRACE_CAPACITY, 1);
    size_t size = SIZE_MAX;
    bool overrun;
    reading = true;
    const enum adapter_status outcome =
        adapter->capture->read(adapter, bytes, TRACE_CAPACITY, &size, &overrun, error);
    reading = false;
    REQUIRE(outcome != ADAPTER_OK || size <= TRACE_CAPACITY);
    free(bytes);
    return outcome;
}

static uint32_t rate_of(uint8_t argument)
{
    return 125000U << argument % 8U;
}

static enum adapter_status capture(struct adapter *adapter, char letter, uint8_t argument,
                                   struct error *error)
{
    const struct capture_ops *ops = adapter->capture;
    uint32_t actual;
    if (!adapter->swo.highest_baud)
        return ADAPTER_OK;
    if (letter == 't')
        return read_trace(adapter, error);
    if (letter == 's') {
        if (ops->use_clock)
            ops->use_clock(adapter, 72000000);
        return ops->start(adapter, rate_of(argument), error);
    }
    if (letter == 'n' && ops->nearest_baud)
        return ops->nearest_baud(adapter, rate_of(argument), &actual, error);
    const enum adapter_status outcome = ops->stop(adapter, error);
    if (letter == 'e' && outcome == ADAPTER_OK && adapter->quirks.has_other_encoding)
        return ops->use_encoding(adapter, argument & 1 ? SWO_MANCHESTER : SWO_NRZ, error);
    return outcome;
}

static enum adapter_status operate(struct adapter *adapter, char letter, uint8_t argument,
                                   struct error *error)
{
    uint32_t word;
    double volts = 0;
    enum adapter_status outcome;
    if (!adapter->memory || strchr(ON_CAPTURE, letter))
        return capture(adapter, letter, argument, error);
    switch (letter) {
    case 'v':
        outcome = adapter->port->voltage ? adapter->port->voltage(adapter, &volts, error) : ADAPTER_OK;
        REQUIRE(outcome != ADAPTER_OK || isfinite(volts));
        return outcome;
    case 'c':
        adapter->path.has_option = argument >> 7;
        adapter->path.wanted = argument & 1;
        return adapter_connect(adapter, rate_of(argument), &word, error);
    case 'a':
        return adapter->port->read_ap(adapter, argument >> 7, (const uint8_t[]){0, 0xf8, 0xfc}[argument % 3],
                                      &word, error);
    case 'w':
        return adapter->memory->write(adapter, port_of(argument), address_of(argument), argument,
                                      1U << argument % 3, error);
    default:
        return read_words(adapter, letter, argument, error);
    }
}

void workout(struct adapter *adapter, struct input plan)
{
    for (int step = 0; step < MOST_STEPS && plan.size; step++) {
        const char letter = take_one_of(&plan, OPERATIONS);
        struct error error = {0};
        workout_begin_operation();
        const enum adapter_status outcome = operate(adapter, letter, take_byte(&plan), &error);
        REQUIRE(outcome == ADAPTER_OK || (outcome <= ADAPTER_BROKEN && error.message[0]));
        if (outcome == ADAPTER_BROKEN)
            break;
        REQUIRE(adapter->swo.trusted_baud <= adapter->swo.highest_baud);
        REQUIRE(!adapter->swo.highest_baud || adapter->swo.buffer_size);
        REQUIRE(memchr(adapter->name, '\0', sizeof adapter->name));
        REQUIRE(memchr(adapter->firmware, '\0', sizeof adapter->firmware));
        if (adapter->memory && adapter->memory->take_events)
            REQUIRE(adapter->memory->take_events(adapter) <= (ADAPTER_SAW_HALT | ADAPTER_SAW_RESET));
    }
    workout_begin_operation();
    adapter_close(adapter);
}
