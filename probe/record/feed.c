#include "probe/record/feed.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under the 100 ms that reader.h promises, to allow for a late wake-up. */
#define STAMP_INTERVAL_NS (90 * NS_PER_MS)
/* The decoder wakes with cold caches, which doubles its cost, so after a read this large it sleeps longer. */
#define BUSY_SIZE 16384
#define GATHER_NS (80 * NS_PER_MS)
/* Bytes for the largest read, and for the records that go before it. */
#define ROOM_TO_READ ((size_t)RECORD_MAX_SIZE + SETTINGS_MAX_SIZE + 128)
/* With so many records held back, even a live source waits. */
#define HELD_LIMIT 65536
#define REQUEST_QUEUE_SIZE 128

struct feed {
    struct ring *ring;
    size_t room_to_resume; /* well above ROOM_TO_READ, so that overload makes few long gaps, not many short */
    enum source_timing timing;
    uint64_t began_ns;
    uint64_t duration_ns;
    uint64_t next_stamp_ns;

    atomic_bool stopped;
    atomic_bool abandoned;
    struct wakeup stop_wakeup; /* never cleared */

    struct record *held; /* their payloads are copies, to be freed */
    size_t held_count;
    size_t held_capacity;
    size_t held_released; /* how many of them have since gone into the ring */

    bool dropping; /* from a reservation that did not fit until one that does */
    bool has_dropped;
    uint64_t dropped[CORE_LIMIT][CORE_STREAM_LIMIT]; /* bytes that no gap has reported yet */
    struct settings unsent;                          /* changes that came while the ring was full */
    uint64_t gather_until_ns;                        /* 0 unless the decoder is left asleep */
    uint8_t scratch[RECORD_MAX_SIZE];                /* for trace that is dropped, or waits to be wrapped */
    uint8_t encoded[RECORD_MAX_SIZE];

    /* For each core a lock-free queue, which the decoder thread fills. */
    struct request_queue {
        atomic_uint put, taken;
        struct request requests[REQUEST_QUEUE_SIZE];
    } queues[2];

    uint8_t core;           /* that the source speaks of */
    struct error faults[2]; /* by core; empty while it is in reach */
};

static uint64_t elapsed_ns(const struct feed *feed)
{
    return host_now_ns() - feed->began_ns;
}

static bool try_put(struct ring *ring, const struct record *record)
{
    uint8_t *place = ring_reserve(ring, record->size);
    if (!place)
        return false;
    memcpy(place, record->payload, record->size);
    ring_commit(ring, record->type, record->size);
    return true;
}

/* Returns whether nothing is held any more. */
static bool release_held(struct feed *feed)
{
    for (; feed->held_released < feed->held_count; feed->held_released++) {
        const struct record *held = &feed->held[feed->held_released];
        if (!try_put(feed->ring, held))
            return false;
        free((void *)held->payload);
    }
    feed->held_count = feed->held_released = 0;
    return true;
}

static bool has_room(struct feed *feed)
{
    return release_held(feed) &&
           ring_room(feed->ring) >= (feed->dropping ? feed->room_to_resume : ROOM_TO_READ);
}

static bool is_live_and_full(struct feed *feed)
{
    return feed->timing == TIMING_LIVE && !has_room(feed);
}

static void put_or_hold(struct feed *feed, struct record record)
{
    while (feed->held_count >= HELD_LIMIT && !release_held(feed) && !atomic_load(&feed->stopped))
        ring_wait_for_room(feed->ring);
    if (release_held(feed) && try_put(feed->ring, &record))
        return;
    record.payload = must_copy(record.payload, record.size, 1);
    (void)APPEND(feed->held, feed->held_count, feed->held_capacity, record);
}

static void put_message(struct feed *feed, const struct message *message)
{
    put_or_hold(feed, message_encode(feed->encoded, message));
}

/* Called before each record, so that losses and merged settings keep their place in the order. */
static void catch_up(struct feed *feed)
{
    for (unsigned core = 0; feed->has_dropped && core < CORE_LIMIT; core++) {
        for (unsigned stream = 0; stream < CORE_STREAM_LIMIT; stream++) {
            uint64_t *dropped = &feed->dropped[core][stream];
            if (*dropped)
                put_message(feed, &(struct message){MESSAGE_GAP, (uint8_t)core, (uint8_t)stream,
                                                    .gap = {GAP_RING, *dropped}});
            *dropped = 0;
        }
    }
    feed->has_dropped = false;
    if (feed->unsent.present)
        put_message(feed, &(struct message){MESSAGE_SETTINGS, .settings = feed->unsent});
    feed->unsent.present = 0;
}

void feed_send(struct feed *feed, const struct message *message)
{
    if (message_properties[message->type].is_droppable && is_live_and_full(feed))
        return;
    struct message of_the_core = *message;
    of_the_core.core = feed->core ? feed->core : message->core;
    catch_up(feed);
    if (!feed->core || message_properties[message->type].is_of_a_core)
        put_message(feed, &of_the_core);
}

void feed_set_core(struct feed *feed, uint8_t core)
{
    feed->core = core;
}

void feed_record(struct feed *feed, const struct record *record)
{
    catch_up(feed);
    put_or_hold(feed, *record);
}

void feed_gap(struct feed *feed, enum gap_cause cause)
{
    feed_send(feed, &(struct message){MESSAGE_GAP, .gap.cause = cause});
}

void feed_mark(struct feed *feed, enum mark_kind mark)
{
    feed_send(feed, &(struct message){MESSAGE_MARK, .mark = mark});
}

void feed_variable(struct feed *feed, unsigned comparator, const struct watched *variable)
{
    const uint8_t number = (uint8_t)comparator;
    if (!variable || !variable->size) {
        feed_send(feed, &(struct message){MESSAGE_VARIABLE, .variable.comparator = number});
        return;
    }
    for (uint8_t i = 0; i < variable->enumerator_count; i++) {
        const struct enumerator *item = &variable->enumerators[i];
        feed_send(feed,
                  &(struct message){MESSAGE_ENUMERATOR, .enumerator = {number, i, item->bits, item->name}});
    }
    feed_send(feed, &(struct message){MESSAGE_VARIABLE,
                                      .variable = {number, variable->size, variable->enumerator_count,
                                                   variable->type, variable->name}});
}

void feed_settings(struct feed *feed, const struct settings *changes)
{
    if (!feed->core && is_live_and_full(feed))
        settings_merge(&feed->unsent, changes);
    else
        feed_send(feed, &(struct message){MESSAGE_SETTINGS, .settings = *changes});
}

void feed_begin_replay(struct feed *feed)
{
    struct settings changes = {0};
    settings_set(&changes, SETTING_MODE, MODE_REPLAYED);
    settings_set(&changes, SETTING_TIMING, TIMING_NONE);
    feed_settings(feed, &changes);
    feed->timing = TIMING_NONE;
    feed->duration_ns = 0;
}

void feed_setting(struct feed *feed, enum setting key, uint64_t value)
{
    struct settings settings = {0};
    settings_set(&settings, key, value);
    feed_settings(feed, &settings);
}

void feed_notice(struct feed *feed, const char *code, bool warning, const char *format, ...)
{
    char text[MESSAGE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    feed_send(feed, &(struct message){MESSAGE_NOTICE, .notice = {code, text, warning}});
}

void feed_withdraw(struct feed *feed, const char *code)
{
    feed_send(feed, &(struct message){MESSAGE_NOTICE, .notice.code = code});
}

bool feed_put_request(struct feed *feed, const struct request *request)
{
    struct request_queue *queue = &feed->queues[request->core != 0];
    const unsigned put = atomic_load_explicit(&queue->put, memory_order_relaxed);
    if (put - atomic_load_explicit(&queue->taken, memory_order_acquire) == REQUEST_QUEUE_SIZE)
        return false;
    queue->requests[put % REQUEST_QUEUE_SIZE] = *request;
    atomic_store_explicit(&queue->put, put + 1, memory_order_release);
    return true;
}

bool feed_take_request(struct feed *feed, struct request *request)
{
    struct request_queue *queue = &feed->queues[feed->core];
    const unsigned taken = atomic_load_explicit(&queue->taken, memory_order_relaxed);
    if (taken == atomic_load_explicit(&queue->put, memory_order_acquire))
        return false;
    *request = queue->requests[taken % REQUEST_QUEUE_SIZE];
    atomic_store_explicit(&queue->taken, taken + 1, memory_order_release);
    return true;
}

void feed_link_down(struct feed *feed, const char *why)
{
    if (strcmp(feed->faults[feed->core].message, why) == 0)
        return;
    error_set(&feed->faults[feed->core], "%s", why);
    if (feed->core)
        feed_notice(feed, "core-out-of-reach", true, "%s", why);
    else
        feed_send(feed, &(struct message){MESSAGE_LINK, .link = {true, why}});
}

void feed_link_up(struct feed *feed)
{
    if (feed->faults[feed->core].message[0] && feed->core)
        feed_withdraw(feed, "core-out-of-reach");
    else if (feed->faults[feed->core].message[0])
        feed_send(feed, &(struct message){MESSAGE_LINK, .link.is_down = false});
    feed->faults[feed->core].message[0] = '\0';
}

static void stamp(struct feed *feed)
{
    if (feed->timing == TIMING_NONE)
        return;
    const uint64_t now = elapsed_ns(feed);
    feed_send(feed, &(struct message){MESSAGE_HOST_TIME, .host_ns = now});
    feed->next_stamp_ns = now + STAMP_INTERVAL_NS;
}

bool feed_make_room(struct feed *feed)
{
    while (!has_room(feed)) {
        if (feed->timing == TIMING_LIVE || atomic_load(&feed->stopped))
            return false;
        ring_wait_for_room(feed->ring);
    }
    return true;
}

uint8_t *feed_reserve(struct feed *feed)
{
    feed->dropping = !feed_make_room(feed);
    if (feed->dropping)
        return feed->timing == TIMING_LIVE ? feed->scratch : NULL;
    stamp(feed);
    return ring_reserve(feed->ring, RECORD_MAX_SIZE);
}

/* The wrapper goes where the bytes are, and a full read no longer fits one record with it. */
static void commit_wrapped(struct feed *feed, struct stream_id id, size_t size)
{
    const size_t most = RECORD_MAX_SIZE - WRAPPER_SIZE;
    memcpy(feed->scratch, ring_reserve(feed->ring, RECORD_MAX_SIZE), size);
    for (size_t at = 0; at < size; at += most)
        put_message(feed, &(struct message){MESSAGE_TRACE, id.core, id.stream,
                                            .trace = {feed->scratch + at, MIN_OF(size - at, most)}});
}

void feed_commit(struct feed *feed, struct stream_id id, size_t size)
{
    feed->has_dropped |= feed->dropping;
    if (feed->dropping)
        feed->dropped[id.core][id.stream] += size;
    else if (id.core || id.stream)
        commit_wrapped(feed, id, size);
    else
        ring_commit(feed->ring, RECORD_TRACE, size);
    if (feed->timing == TIMING_LIVE && size >= BUSY_SIZE && !feed->gather_until_ns)
        feed->gather_until_ns = elapsed_ns(feed) + GATHER_NS;
}

static void flush_when_due(struct feed *feed)
{
    if (feed->gather_until_ns && elapsed_ns(feed) < feed->gather_until_ns)
        return;
    feed->gather_until_ns = 0;
    ring_flush(feed->ring);
}

/* The longest that a source may now sleep: until host time is due to be stamped, or the duration ends. */
static int feed_patience_ms(const struct feed *feed)
{
    const uint64_t now = elapsed_ns(feed);
    uint64_t until = feed->timing == TIMING_NONE ? now + STAMP_INTERVAL_NS : feed->next_stamp_ns;
    if (feed->gather_until_ns)
        until = MIN_OF(until, feed->gather_until_ns);
    if (feed->duration_ns)
        until = MIN_OF(until, feed->duration_ns);
    return until > now ? (int)((until - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

static int sleep_on(struct feed *feed, int fd, short events, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = fd, .events = events},
                               {.fd = feed->stop_wakeup.listen_fd, .events = POLLIN}};
    flush_when_due(feed);
    return poll(watched, COUNT_OF(watched), timeout_ms) > 0 ? watched[0].revents : 0;
}

int feed_wait(struct feed *feed, int fd, short events)
{
    return sleep_on(feed, fd, events, feed_patience_ms(feed));
}

void feed_nap(struct feed *feed, int most_ms)
{
    const int patience_ms = feed_patience_ms(feed);
    sleep_on(feed, -1, 0, MIN_OF(most_ms, patience_ms));
}

struct feed *feed_create(struct ring *ring, enum source_timing timing, uint64_t duration_ns,
                         struct error *error)
{
    struct feed *feed = must_calloc(1, sizeof *feed);
    if (!wakeup_open(&feed->stop_wakeup, error)) {
        free(feed);
        return NULL;
    }
    feed->ring = ring;
    feed->room_to_resume = ring_room(ring) / 2;
    feed->timing = timing;
    feed->began_ns = host_now_ns();
    feed->duration_ns = timing == TIMING_NONE ? 0 : duration_ns;
    return feed;
}

void feed_destroy(struct feed *feed)
{
    for (size_t i = feed->held_released; i < feed->held_count; i++)
        free((void *)feed->held[i].payload);
    free(feed->held);
    wakeup_close(&feed->stop_wakeup);
    free(feed);
}

bool feed_has_host_time(const struct feed *feed)
{
    return feed->timing != TIMING_NONE;
}

bool feed_tick(struct feed *feed)
{
    if (feed->timing == TIMING_NONE)
        return !atomic_load(&feed->stopped);

    const uint64_t now = elapsed_ns(feed);
    if (now >= feed->next_stamp_ns) {
        /* A full ring goes without: the next stamp says all that this one would. */
        feed->next_stamp_ns = now + STAMP_INTERVAL_NS;
        if (has_room(feed))
            stamp(feed);
    }
    flush_when_due(feed);
    return !atomic_load(&feed->stopped) && (feed->duration_ns == 0 || now < feed->duration_ns);
}

void feed_finish(struct feed *feed, const char *failure)
{
    stamp(feed);
    feed_send(feed, &(struct message){MESSAGE_END, .end = {failure}});
    while (!release_held(feed) && !atomic_load(&feed->abandoned))
        ring_wait_for_room(feed->ring);
    ring_flush(feed->ring);
}

void feed_stop(struct feed *feed)
{
    atomic_store(&feed->stopped, true);
    wakeup_signal(&feed->stop_wakeup);
    ring_interrupt(feed->ring);
}

void feed_abandon(struct feed *feed)
{
    atomic_store(&feed->abandoned, true);
    feed_stop(feed);
}
