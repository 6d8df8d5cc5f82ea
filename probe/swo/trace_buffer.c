#include "probe/swo/trace_buffer.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <math.h>

#define MOST_WORDS 1024            /* in one read */
#define LONGEST_READ_SECONDS 0.015 /* so that halts and resets are still polled for in time */
#define DEMAND_NS (100 * NS_PER_MS)
#define FLUSH_NS (10 * NS_PER_MS)          /* for which bytes may wait in an unfinished frame */
#define LONGEST_PAUSE_NS (250 * NS_PER_MS) /* between two reads, unless the host has stalled */

static struct bus *bus_of(const struct trace_buffer *buffer)
{
    return &buffer->target->bus;
}

static uint32_t read_register(const struct trace_buffer *buffer, uint32_t address)
{
    return bus_read_on(bus_of(buffer), buffer->target->journal.system_port, address);
}

static bool read_words(const struct trace_buffer *buffer, uint32_t offset, bool repeats, uint32_t *words,
                       size_t count)
{
    struct bus *bus = bus_of(buffer);
    struct memory_port port = buffer->target->journal.system_port;
    port.fixed_address = repeats;
    return bus_fine(bus) &&
           bus_record(bus, bus->adapter->memory->read(bus->adapter, port, buffer->base + offset, words, count,
                                                      &bus->error));
}

/* In words. False also if the mode is no longer ours, since the trace is then someone else's to read. */
static bool read_level(const struct trace_buffer *buffer, uint32_t *level)
{
    uint32_t words[(TMC_CBUFLEVEL - TMC_MODE) / 4 + 1] = {0};
    const bool is_read = read_words(buffer, TMC_MODE, false, words, COUNT_OF(words));
    *level = MIN_OF(words[COUNT_OF(words) - 1], buffer->size / 4);
    return is_read && (words[0] & 3) == MODE_SOFTWARE_FIFO;
}

static bool is_full(const struct trace_buffer *buffer, uint32_t level)
{
    return level + 2 * FRAME_WORDS > buffer->size / 4;
}

static void apply(const struct trace_buffer *buffer, const struct change *changes, size_t count)
{
    journal_apply(&buffer->target->journal, bus_of(buffer), changes, count);
}

/* Without them its registers fault. The firmware or a power cycle may have stopped them since last time. */
static void start_clocks(const struct trace_buffer *buffer)
{
    apply(buffer, &buffer->target->chip->trace_buffer->clocks, 1);
}

/* Finding it. */

/* It times the accesses of a real read, but on a register that reading does not change. */
static uint32_t measure_read_rate(const struct trace_buffer *buffer)
{
    uint32_t words[MOST_WORDS / 4], level;
    double rate = 0;
    double reading = 0; /* seconds */
    for (size_t count = FRAME_WORDS; count <= COUNT_OF(words) && reading < LONGEST_READ_SECONDS; count *= 4) {
        const uint64_t began = host_now_ns();
        read_level(buffer, &level);
        const uint64_t looked = host_now_ns();
        read_words(buffer, TMC_RSZ, true, words, count);
        const uint64_t ended = host_now_ns();
        const double bytes = (double)count / FRAME_WORDS * FRAME_DATA_BYTES;
        reading = (double)(ended - looked) / 1e9;
        rate = fmax(rate, bytes * 1e9 / (double)MAX_OF(ended - began, NS_PER_MS / 10));
    }
    return (uint32_t)fmax(rate, 1);
}

static uint32_t funnel_bit(const struct trace_buffer *buffer)
{
    return 1U << buffer->target->chip->trace_buffer->funnel_port;
}

static bool is_in_use(const struct trace_buffer *buffer)
{
    return read_register(buffer, buffer->base + TMC_CTL) & CTL_CAPTURE ||
           read_register(buffer, buffer->funnel) & FUNNEL_PORTS ||
           read_register(buffer, buffer->base + COMPONENT_CLAIMCLR) ||
           read_register(buffer, buffer->funnel + COMPONENT_CLAIMCLR);
}

const char *trace_buffer_find(struct trace_buffer *buffer)
{
    static const char absent[] = "The chip's ROM tables list no trace buffer that answers.";
    struct target *target = buffer->target;
    struct bus *bus = &target->bus;
    if (!target->chip->trace_buffer)
        return "itmtop can read a trace buffer only on an STM32H7, and only for its Cortex-M7.";
    start_clocks(buffer);
    const struct memory_port core_port = bus->port;
    bus->port = target->journal.system_port;
    buffer->base =
        core_find_component(bus, target->chip->trace_buffer->rom_table, DEVTYPE_TRACE_FIFO, &buffer->funnel);
    bus->port = core_port;
    buffer->size = buffer->base && buffer->funnel ? 4 * read_register(buffer, buffer->base + TMC_RSZ) : 0;
    const bool is_found = buffer->size >= 16 * FRAME_WORDS,
               is_free =
                   is_found && (instruction_tracer_has_buffer(buffer->instructions) || !is_in_use(buffer));
    if (is_free)
        buffer->read_rate = measure_read_rate(buffer);
    return !bus_clear_fault(bus) || !is_found ? absent
           : is_free                          ? NULL
                     : "A debugger or the firmware is using the chip's trace buffer.";
}

bool trace_buffer_is_taken(struct trace_buffer *buffer)
{
    uint32_t words[(TMC_MODE - TMC_CTL) / 4 + 1] = {0};
    read_words(buffer, TMC_CTL, false, words, COUNT_OF(words));
    const bool is_ours = words[0] & CTL_CAPTURE && (words[COUNT_OF(words) - 1] & 3) == MODE_SOFTWARE_FIFO &&
                         (read_register(buffer, buffer->funnel) & FUNNEL_PORTS) == funnel_bit(buffer);
    const bool answers = bus_clear_fault(bus_of(buffer));
    buffer->has_failed |= !answers;
    return answers && !is_ours;
}

/* Turning it on and off. */

static void turn_off(struct trace_buffer *buffer)
{
    struct target *target = buffer->target;
    if (buffer->is_set_up && target->chip->trace_buffer) {
        start_clocks(buffer);
        journal_undo_claim(&target->journal, &target->bus);
        journal_undo_change(&target->journal, &target->bus, &target->chip->trace_buffer->swo_off);
    }
    buffer->is_set_up &= !bus_fine(&target->bus);
}

static void turn_on(struct trace_buffer *buffer)
{
    const unsigned flags = CHANGE_ON_SYSTEM_PORT | CHANGE_CLAIMED;
    const uint32_t base = buffer->base, port = funnel_bit(buffer);
    /* It is programmed while it is disabled, and its source comes last, so that undoing ends any stall first.
     */
    const struct change changes[] = {
        buffer->target->chip->trace_buffer->swo_off,
        {"ETF_LAR", CHANGE_UNLOCK, base, 0, 0, flags},
        {"CSTF_LAR", CHANGE_UNLOCK, buffer->funnel, 0, 0, flags},
        {"ETF_STS", CHANGE_AWAIT, base + TMC_STS, STS_READY, STS_READY, flags},
        {"ETF_MODE", CHANGE_FIELD, base + TMC_MODE, 3, MODE_SOFTWARE_FIFO, flags | CHANGE_CLAIM},
        {"ETF_FFCR", CHANGE_FIELD, base + TMC_FFCR, FFCR_CONTROLS, FFCR_FRAMES, flags},
        {"ETF_CTL", CHANGE_BITS, base + TMC_CTL, CTL_CAPTURE, CTL_CAPTURE, flags},
        {"CSTF_CTRL", CHANGE_BITS, buffer->funnel, port, port, flags},
    };
    turn_off(buffer);
    instruction_tracer_release(buffer->instructions);
    journal_file_guard(&buffer->target->journal);
    buffer->is_set_up = true;
    start_clocks(buffer);
    apply(buffer, changes, COUNT_OF(changes));
    const uint64_t now = host_now_ns();
    buffer->id = 0;
    buffer->lag = (struct lag_meter){now, now, 0, now, buffer->lag.longest_ns};
}

double trace_buffer_measure_demand(struct trace_buffer *buffer)
{
    uint32_t level;
    target_prepare_swo(buffer->target);
    turn_on(buffer);
    target_start_trace(buffer->target);
    const uint64_t began = host_now_ns();
    host_sleep_ns(DEMAND_NS);
    const bool fits = read_level(buffer, &level) && !is_full(buffer, level);
    const double seconds = (double)(host_now_ns() - began) / 1e9;
    turn_off(buffer);
    target_prepare_swo(buffer->target);
    return fits ? 4.0 * level / seconds : HUGE_VAL;
}

/* Reading it. */

/* `level` words were in the buffer at `now`, of which `taken` have been read since. */
static void measure_lag(struct trace_buffer *buffer, uint64_t now, uint32_t level, uint32_t taken)
{
    struct lag_meter *lag = &buffer->lag;
    if (now - lag->last_read > LONGEST_PAUSE_NS)
        *lag = (struct lag_meter){.read_up_to = now, .longest_ns = lag->longest_ns};
    if (lag->unread < FRAME_WORDS) {
        lag->looked_at = now;
        lag->unread = level;
    }
    lag->unread -= MIN_OF(taken, lag->unread);
    if (lag->unread < FRAME_WORDS)
        lag->read_up_to = lag->looked_at;
    lag->last_read = host_now_ns();
    const uint64_t to_come = UINT64_C(4) * (level - taken) * NS_PER_SECOND / buffer->read_rate;
    lag->longest_ns = MAX_OF(lag->longest_ns, MAX_OF(lag->last_read - lag->read_up_to, to_come));
    bus_of(buffer)->adapter->quirks.lag_ms = (uint32_t)(lag->longest_ns / NS_PER_MS);
}

static void flush_if_idle(struct trace_buffer *buffer, uint64_t now, bool is_idle)
{
    if (is_idle && now < buffer->flush_due)
        return;
    buffer->flush_due = now + FLUSH_NS;
    if (is_idle)
        apply(buffer,
              &(struct change){"ETF_FFCR", CHANGE_COMMAND, buffer->base + TMC_FFCR, 0,
                               FFCR_FRAMES | FFCR_FLUSH, CHANGE_ON_SYSTEM_PORT},
              1);
}

static uint32_t words_in_a_read(const struct trace_buffer *buffer)
{
    return (uint32_t)fmin(buffer->read_rate * LONGEST_READ_SECONDS / 4 + FRAME_WORDS, MOST_WORDS);
}

/* Returns false if what follows would not join what went before. */
static bool read_frames(struct trace_buffer *buffer, uint8_t *bytes, size_t *size)
{
    uint32_t words[MOST_WORDS], level;
    const uint64_t now = host_now_ns();
    if (!read_level(buffer, &level))
        return false;
    const uint32_t count = MIN_OF(level, words_in_a_read(buffer)) / FRAME_WORDS * FRAME_WORDS;
    if (count && !read_words(buffer, TMC_RRD, true, words, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (words[i] == RRD_EMPTY)
            return false;
    for (uint32_t i = 0; i < count; i += FRAME_WORDS)
        *size += trace_memory_unpack(words + i, ITM_BUS_ID, &buffer->id, bytes + *size);
    measure_lag(buffer, now, level, count);
    flush_if_idle(buffer, now, !count);
    return bus_fine(bus_of(buffer));
}

/* The capture's operations work through the target's bus, whose error is the one that they are given. */

static enum adapter_status start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    (void)baud;
    (void)error;
    turn_on(adapter->capture_state);
    return bus_of(adapter->capture_state)->outcome;
}

/* A full buffer loses nothing without a sign, since the ITM tells of what it drops. */
static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    struct trace_buffer *buffer = adapter->capture_state;
    (void)capacity;
    (void)error;
    *size = 0;
    buffer->has_failed = buffer->has_failed || !read_frames(buffer, bytes, size);
    *overrun = buffer->has_failed;
    bus_clear_fault(bus_of(buffer));
    return bus_of(buffer)->outcome;
}

static enum adapter_status stop(struct adapter *adapter, struct error *error)
{
    (void)error;
    turn_off(adapter->capture_state);
    return bus_of(adapter->capture_state)->outcome;
}

static const struct capture_ops ops = {.start = start, .read = read_trace, .stop = stop};

void trace_buffer_fit(struct trace_buffer *buffer)
{
    struct adapter *adapter = bus_of(buffer)->adapter;
    buffer->own_capture = adapter->capture;
    buffer->own_swo = adapter->swo;
    buffer->own_quirks = adapter->quirks;
    adapter_set_capture(adapter, &ops, buffer);
    /* The link is shared out by this baud rate, and there is no other to try. Polls take half the time. */
    adapter->swo = (struct swo_abilities){.highest_baud = 10 * buffer->read_rate / 2};
    /* Reading goes on at once after a quarter of this has come, which a slow reader must reach too. */
    adapter->swo.buffer_size = MIN_OF(buffer->size, 2 * 4 * words_in_a_read(buffer));
    adapter->quirks = (struct swo_quirks){.is_on_chip = true};
}

void trace_buffer_remove(struct trace_buffer *buffer)
{
    struct adapter *adapter = bus_of(buffer)->adapter;
    turn_off(buffer);
    if (adapter->capture != &ops)
        return;
    adapter_set_capture(adapter, buffer->own_capture, NULL);
    adapter->swo = buffer->own_swo;
    adapter->quirks = buffer->own_quirks;
}
