/*
 * Reads RTT's up buffers. itmtop keeps a place of its own in each, and moves the firmware's read offset only
 * where nobody else does. No other word is ever written.
 */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/target_jobs.h"

#include <string.h>

#define ID "SEGGER RTT"
#define SLOWEST_NS (20 * NS_PER_MS)
#define ABSENT_NS (100 * NS_PER_MS)
#define COMPLAINT_NS (2 * NS_PER_SECOND)
/* Through a server, bytes wait this long for another reader before itmtop makes room. */
#define GRACE_NS NS_PER_SECOND
/* A reader that has shown itself may also pause, as while its debugger steps. */
#define LONG_GRACE_NS (5 * NS_PER_SECOND)

enum {
    HEAD_WORDS = 6,
    UP_COUNT = 4,
    DOWN_COUNT = 5,
    COUNT_LIMIT = 255,
    BUFFER_LIMIT = 1 << 24,
    BYTES_AT_ONCE = 2048,
    MODE_MASK = 3,
    MODE_BLOCK = 2,
};

struct descriptor {
    uint32_t name, buffer, size, write, read, flags;
};

#define DESCRIPTOR_WORDS (sizeof(struct descriptor) / 4)

struct channel {
    struct descriptor last; /* with a size of 0 until the channel is in use */
    struct rtt_piece piece; /* its name, and the flags of its next bytes */
    uint32_t place;
    uint64_t waiting_since; /* when the read offset first stood behind unread bytes; else 0 */
    bool is_ours, has_other_reader;
};

struct rtt {
    struct channel channels[RTT_CHANNEL_LIMIT];
    size_t count;
    bool may_have_restarted, has_complained;
    bool tells_of_sharing, tells_of_blocking;
    uint64_t due, period, absent_since, last_busy;
};

static uint32_t distance(const struct descriptor *ring, uint32_t from, uint32_t to)
{
    return to >= from ? to - from : to + ring->size - from;
}

static bool is_sound(const struct descriptor *ring)
{
    return ring->size > 1 && ring->size <= BUFFER_LIMIT && ring->write < ring->size &&
           ring->read < ring->size && ring->buffer && bus_is_memory(ring->buffer, ring->size) &&
           !(ring->flags >> 24);
}

static bool read_bytes(struct bus *bus, uint32_t address, uint8_t *bytes, size_t size)
{
    uint32_t words[BYTES_AT_ONCE / 4 + 2];
    const size_t lead = address % 4;
    if (size && !bus_read_memory(bus, address & ~3U, words, (lead + size + 3) / 4))
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(words[(lead + i) / 4] >> 8 * ((lead + i) % 4));
    return true;
}

static void open_channel(struct channel *channel, struct bus *bus, const struct descriptor *ring)
{
    *channel = (struct channel){*ring, .piece.flags = RTT_STARTS, .place = ring->read,
                                .has_other_reader = channel->has_other_reader};
    char name[RTT_NAME_SIZE] = "";
    if (ring->name && read_bytes(bus, ring->name, (uint8_t *)name, sizeof name - 1))
        memcpy(channel->piece.name, name, strlen(name));
}

/* The streams of SEGGER's viewers are no text, and draining one would start or spoil a recording. */
static bool is_wanted(const struct channel *channel, const struct target_options *options)
{
    const char *name = channel->piece.name;
    return (options->rtt_channel && strcmp(options->rtt_channel, name) == 0) ||
           (strcmp(name, "SysView") != 0 && strncmp(name, "JScope", strlen("JScope")) != 0);
}

/* A restart puts both offsets back to 0, which the next writes may hide. */
static void follow_offsets(struct rtt *rtt, struct channel *channel, struct bus *bus,
                           const struct descriptor *ring)
{
    const struct descriptor *last = &channel->last;
    const bool has_moved = ring->read != last->read;
    if (ring->buffer != last->buffer || ring->size != last->size || ring->name != last->name ||
        (rtt->may_have_restarted && (has_moved || !ring->read) && ring->write != last->write) ||
        (has_moved && !ring->read && !channel->has_other_reader && ring->write != last->write)) {
        const bool was_open = last->size;
        open_channel(channel, bus, ring);
        channel->piece.flags |= was_open && ring->read ? RTT_AFTER_LOSS : 0;
    } else if (has_moved) {
        channel->has_other_reader = true;
        channel->is_ours = false;
        channel->waiting_since = 0;
    }
    channel->last = *ring;
}

/* Returns how many bytes came. */
static uint32_t copy_out(struct channel *channel, struct job_context *context, uint32_t descriptor)
{
    struct bus *bus = &context->target->bus;
    const struct descriptor *ring = &channel->last;
    const uint32_t waiting = distance(ring, channel->place, ring->write);
    const uint32_t size = MIN_OF(waiting, (uint32_t)BYTES_AT_ONCE),
                   first = MIN_OF(size, ring->size - channel->place);
    uint8_t bytes[BYTES_AT_ONCE];
    uint32_t write = ring->write;
    if (!size || !read_bytes(bus, ring->buffer + channel->place, bytes, first) ||
        !read_bytes(bus, ring->buffer, bytes + first, size - first))
        return 0;
    /* Bytes that another reader has let go may be overwritten during the copy, and defmt's at any time. */
    if ((!channel->is_ours || strcmp(channel->piece.name, "defmt") == 0) &&
        (!bus_try_words(bus, descriptor + offsetof(struct descriptor, write), &write, 1) ||
         write >= ring->size))
        return 0;
    if (waiting + distance(ring, ring->write, write) >= ring->size) {
        channel->place = ring->write;
        channel->piece.flags |= RTT_AFTER_LOSS;
        return waiting;
    }
    struct rtt_piece piece = channel->piece;
    piece.bytes = bytes;
    piece.size = size;
    /* A message that does not fit is dropped whole, so the buffer need not be quite full. */
    if (size == waiting && (ring->flags & MODE_MASK) != MODE_BLOCK &&
        distance(ring, ring->read, ring->write) >= ring->size - MAX_OF(ring->size / 8, 1))
        piece.flags |= RTT_WAS_FULL;
    feed_send(context->feed, &(struct message){MESSAGE_RTT, .rtt = piece});
    channel->piece.flags = 0;
    channel->place = (channel->place + size) % ring->size;
    return waiting;
}

/*
 * Through a server, bytes that itmtop has read stay for a while, so that a reader that starts later finds
 * some, and shows itself. A halted core may be about to run a flash loader in that RAM.
 */
static void make_room(struct channel *channel, struct job_context *context, uint32_t descriptor)
{
    struct target *target = context->target;
    struct descriptor *ring = &channel->last;
    const uint64_t now = host_now_ns();
    const uint32_t taken = distance(ring, ring->read, channel->place);
    if (!taken || taken > distance(ring, ring->read, ring->write) || !context->is_running) {
        channel->waiting_since = 0;
        return;
    }
    channel->waiting_since = channel->waiting_since ? channel->waiting_since : now;
    const bool has_waited =
        now - channel->waiting_since >= (channel->has_other_reader ? LONG_GRACE_NS : GRACE_NS);
    const bool is_alone = !target->bus.adapter->is_shared && !channel->has_other_reader;
    if (target->options.no_setup ||
        !(is_alone || has_waited || (channel->is_ours && taken >= ring->size / 4)))
        return;
    bus_write_on(&target->bus, target->bus.port, descriptor + offsetof(struct descriptor, read),
                 channel->place);
    ring->read = bus_clear_fault(&target->bus) ? channel->place : ring->read;
    channel->is_ours = true;
    channel->has_other_reader = false;
    channel->waiting_since = 0;
}

static void tell(struct feed *feed, bool *told, bool holds, const char *code, const char *text)
{
    if (holds && !*told)
        feed_notice(feed, code, false, "%s", text);
    else if (!holds && *told)
        feed_withdraw(feed, code);
    *told = holds;
}

static void tell_of_channels(struct rtt *rtt, const struct job_context *context)
{
    bool is_shared = false, blocks = false;
    for (const struct channel *channel = rtt->channels; channel < rtt->channels + rtt->count; channel++) {
        is_shared |= channel->has_other_reader;
        blocks |= channel->is_ours && (channel->last.flags & MODE_MASK) == MODE_BLOCK;
    }
    tell(context->feed, &rtt->tells_of_sharing, is_shared || rtt->tells_of_sharing, "rtt-shared",
         "Another program reads RTT too, so itmtop takes nothing from it and only looks on. Text may be "
         "incomplete with no sign, if a whole buffer of it passes between two looks.");
    tell(context->feed, &rtt->tells_of_blocking, blocks, "rtt-blocks",
         "An RTT buffer is in blocking mode, so the firmware waits for itmtop whenever that is full, and for "
         "good once itmtop has gone.");
}

/* Returns how many descriptors it has read; 0 if the block is not set up. */
static size_t read_block(struct rtt *rtt, struct bus *bus, uint32_t block, struct descriptor *rings)
{
    uint32_t words[HEAD_WORDS + RTT_CHANNEL_LIMIT * DESCRIPTOR_WORDS];
    uint8_t id[12];
    const size_t known = rtt->count;
    if (!bus_read_memory(bus, block, words, HEAD_WORDS + known * DESCRIPTOR_WORDS))
        return 0;
    for (size_t i = 0; i < sizeof id; i++)
        id[i] = (uint8_t)(words[i / 4] >> 8 * (i % 4));
    const bool is_set_up =
        memcmp(id, ID, sizeof ID) == 0 && words[UP_COUNT] <= COUNT_LIMIT && words[DOWN_COUNT] <= COUNT_LIMIT;
    rtt->count = is_set_up ? MIN_OF(words[UP_COUNT], (uint32_t)RTT_CHANNEL_LIMIT) : 0;
    memcpy(rings, words + HEAD_WORDS, known * sizeof *rings);
    return MIN_OF(known, rtt->count);
}

static void note_absence(struct rtt *rtt, const struct job_context *context, bool is_absent)
{
    const uint64_t now = host_now_ns();
    rtt->absent_since = !is_absent || !context->is_running ? 0 : rtt->absent_since ? rtt->absent_since : now;
    tell(context->feed, &rtt->has_complained, rtt->absent_since && now - rtt->absent_since > COMPLAINT_NS,
         "no-rtt",
         "RTT's control block is not set up, or is damaged. The firmware may not have printed yet. On a "
         "Cortex-M7, "
         "put the block in memory that is not cached.");
}

static void step(void *state, struct job_context *context)
{
    struct rtt *rtt = state;
    struct target *target = context->target;
    const uint32_t block = target->info->rtt_block;
    const uint64_t began = host_now_ns();
    struct descriptor rings[RTT_CHANNEL_LIMIT];
    const size_t count = read_block(rtt, &target->bus, block, rings);
    bool is_absent = true, is_busy = false, is_quiet = true;
    for (size_t i = 0; i < RTT_CHANNEL_LIMIT && bus_fine(&target->bus); i++) {
        struct channel *channel = &rtt->channels[i];
        const uint32_t descriptor = block + 4 * (uint32_t)(HEAD_WORDS + i * DESCRIPTOR_WORDS);
        if (i >= count || !is_sound(&rings[i])) {
            channel->last.size = 0;
            continue;
        }
        is_absent = false;
        follow_offsets(rtt, channel, &target->bus, &rings[i]);
        if (!is_wanted(channel, &target->options))
            continue;
        channel->piece.channel = (uint8_t)i;
        const uint32_t came = copy_out(channel, context, descriptor);
        make_room(channel, context, descriptor);
        is_busy |= came > rings[i].size / 4 || came > BYTES_AT_ONCE;
        is_quiet &= came < rings[i].size / 8;
    }
    rtt->may_have_restarted = !context->is_running;
    note_absence(rtt, context, is_absent);
    tell_of_channels(rtt, context);
    rtt->period = is_busy    ? rtt->period / 4
                  : is_quiet ? MIN_OF(rtt->period + rtt->period / 8 + NS_PER_MS / 8, SLOWEST_NS)
                             : rtt->period;
    rtt->last_busy = is_busy ? began : rtt->last_busy;
    context->rtt_is_busy = !is_absent && rtt->last_busy && host_now_ns() - rtt->last_busy < ABSENT_NS &&
                           rtt->period < SLOWEST_NS / 4;
    /* It leaves some time to the other jobs. Drivers fetch trace between accesses. */
    const uint64_t now = host_now_ns();
    rtt->due = rtt->count ? MAX_OF(began + rtt->period, now + (now - began) / 8) : now + ABSENT_NS;
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct target *target = context->target;
    return target->info->rtt_block && !target->info->is_stale && !target->options.no_rtt
               ? ((const struct rtt *)state)->due
               : JOB_NEVER_DUE;
}

/* A busy buffer fills sooner than the caller's nap would end. */
static bool idle(void *state, struct job_context *context)
{
    const struct rtt *rtt = state;
    const uint64_t next = due(state, context), now = host_now_ns();
    if (next == JOB_NEVER_DUE || !rtt->count || rtt->period > SLOWEST_NS / 2 || !context->is_running)
        return false;
    host_sleep_ns(MIN_OF(next - MIN_OF(next, now), context->idle_ns));
    return true;
}

static void start(void *state, struct job_context *context)
{
    struct rtt *rtt = state;
    context->rtt_is_busy = false;
    rtt->may_have_restarted = true;
    rtt->due = rtt->period = 0;
}

const struct target_job rtt_job = {
    .state_size = sizeof(struct rtt), .start = start, .due = due, .step = step, .idle = idle};
