#include "probe/swo/capture.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <string.h>

enum {
    READ_ROOM = 16384,
    LONGEST_LAG_MS = 80, /* that is waited for */
};

void capture_drop(struct capture *capture)
{
    capture->held = 0;
    capture->overrun = false;
    capture->read_status = (struct swo_read_status){0};
}

bool capture_start(struct capture *capture, struct bus *bus, uint32_t baud)
{
    capture_drop(capture);
    capture->clock_stop = (struct clock_stop_meter){0};
    capture->garbled = capture->garbled_in_a_row = 0;
    if (bus_fine(bus) && bus_record(bus, bus->adapter->capture->start(bus->adapter, baud, &bus->error)))
        capture->baud = baud;
    capture->starts++;
    return bus_fine(bus);
}

void capture_stop(struct capture *capture, struct bus *bus)
{
    if (capture->baud && bus_fine(bus))
        bus_record(bus, bus->adapter->capture->stop(bus->adapter, &bus->error));
    capture->baud = 0;
    capture_drop(capture);
}

bool capture_is_full(const struct capture *capture)
{
    return sizeof capture->bytes - capture->held < READ_ROOM;
}

bool capture_read(struct capture *capture, struct bus *bus)
{
    size_t size = 0;
    bool overrun = false;
    if (!capture->baud || !bus_fine(bus) || capture_is_full(capture) ||
        !bus_record(bus, bus->adapter->capture->read(bus->adapter, capture->bytes + capture->held,
                                                     sizeof capture->bytes - capture->held, &size, &overrun,
                                                     &bus->error)))
        return false;
    capture->held += size;
    capture->overrun |= overrun;
    capture->read_status.garbled |= bus->adapter->read_status.garbled;
    capture->read_status.missing_ns += bus->adapter->read_status.missing_ns;
    bus->adapter->read_status = (struct swo_read_status){0};
    /* Reading the chip's buffer takes the debug port, which polling must get its turns of. */
    capture->is_hurried =
        size > bus->adapter->swo.buffer_size / 4 && !(bus->adapter->quirks.is_on_chip && capture->is_hurried);
    return capture->is_hurried;
}

uint64_t capture_spare_ns(const struct capture *capture, const struct bus *bus)
{
    if (!capture->baud)
        return UINT32_MAX;
    const struct adapter *adapter = bus->adapter;
    const uint32_t room = adapter->quirks.wrap_size ? adapter->quirks.wrap_size : adapter->swo.buffer_size;
    /* A quarter of the time that a busy line takes to fill it, since a sleep may last longer than asked. */
    return UINT64_C(10000) * NS_PER_MS * room / capture->baud / 4;
}

int capture_patience_ms(const struct capture *capture, const struct bus *bus)
{
    return (int)MIN_OF(MAX_OF(capture_spare_ns(capture, bus) / NS_PER_MS, 1), CAPTURE_LONGEST_NAP_MS);
}

bool capture_read_rest(struct capture *capture, struct bus *bus)
{
    const uint64_t until = host_now_ns() + MIN_OF(bus->adapter->quirks.lag_ms, LONGEST_LAG_MS) * NS_PER_MS;
    for (bool is_last = false; !is_last && !capture->overrun;) {
        const size_t held = capture->held;
        is_last = host_now_ns() >= until;
        const bool has_more = capture_read(capture, bus);
        if (capture->overrun) {
            capture_drop(capture);
            capture->held = held;
            break;
        }
        if (!has_more && !is_last)
            host_sleep_ns((uint64_t)capture_patience_ms(capture, bus) * NS_PER_MS);
    }
    return capture->held && !capture->overrun;
}

#define PROMPT_NS (3 * NS_PER_MS)
#define READ_TRIES 3
#define LATE_NS (30 * NS_PER_MS)
#define LONGEST_NS (2 * NS_PER_SECOND) /* in more, a fast counter may have gone round */
#define USUAL_STOPS 4 /* late readings in a row with a long stop, after which such stops count as usual */

/* A reading during which the host stalled has no known time, so it is tried again. */
static bool read_counter(struct bus *bus, struct counter_reading *reading)
{
    uint32_t registers[2];
    for (int tries = 0; tries < READ_TRIES; tries++) {
        reading->asked = host_now_ns();
        if (!bus_try_words(bus, DWT_CTRL, registers, 2) || !(registers[0] & DWT_CYCCNTENA))
            return false;
        reading->cycles = registers[1];
        reading->answered = host_now_ns();
        if (reading->answered - reading->asked < PROMPT_NS)
            break;
    }
    return true;
}

uint64_t clock_stop_meter_measure(struct clock_stop_meter *meter, struct bus *bus, uint32_t steady_hz)
{
    const double kept = 15.0 / 16;
    const struct counter_reading last = meter->last;
    if (meter->was_cleared || !read_counter(bus, &meter->last) || !last.answered)
        return 0;
    const uint32_t counted = meter->last.cycles - last.cycles;
    const double passed = (double)(meter->last.answered - last.answered);
    if (passed > LONGEST_NS)
        return meter->before_ns = 0;
    const double usual = steady_hz ? steady_hz / 1e9 : meter->ns > 0 ? meter->cycles / meter->ns : 0;
    const uint64_t before = meter->before_ns;
    meter->was_cleared = counted > UINT32_MAX / 2;
    meter->before_ns = usual * passed > counted ? (uint64_t)(passed - counted / usual) : 0;
    /* Each reading that is on time counts, or an uneven load would be taken for its peak. */
    const bool is_long = passed > LATE_NS && (double)meter->before_ns > passed / 8;
    meter->long_ones = is_long ? meter->long_ones + 1 : 0;
    if (!is_long || meter->long_ones >= USUAL_STOPS) {
        meter->cycles = meter->cycles * kept + counted;
        meter->ns = meter->ns * kept + passed;
    }
    return meter->was_cleared ? 0 : before + meter->before_ns;
}

void capture_audit(struct capture *capture, struct bus *bus, uint32_t steady_hz)
{
    if (!capture->baud || !bus->adapter->quirks.wrap_size)
        return;
    const uint64_t still_ns = clock_stop_meter_measure(&capture->clock_stop, bus, steady_hz);
    capture->overrun |= capture->read_status.missing_ns / 2 > still_ns;
    capture->read_status.missing_ns = 0;
}

void capture_pass_on(struct capture *capture, struct feed *feed)
{
    uint8_t *room = capture->held && !capture->overrun ? feed_reserve(feed) : NULL;
    /*
     * Nothing shows where among the held bytes others were lost, so all are dropped. A garbled byte may spoil
     * later batches too, which then get no gap of their own.
     */
    if (capture->overrun && (capture->read_status.garbled || !capture->garbled_in_a_row))
        feed_gap(feed, capture->read_status.garbled ? GAP_LINK : GAP_PROBE);
    capture->garbled += capture->read_status.garbled;
    capture->garbled_in_a_row = room ? 0 : capture->garbled_in_a_row + capture->read_status.garbled;
    capture->heard += capture->held;
    if (room) {
        memcpy(room, capture->bytes, capture->held);
        feed_commit(feed, FIRST_SWO, capture->held);
        capture->passed += capture->held;
    }
    capture_drop(capture);
}
