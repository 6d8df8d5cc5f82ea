#include "probe/record/ring.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct header {
    uint32_t type;
    uint32_t size;
};

/*
 * A side raises `asleep` and then looks at the other's position; the other moves its position and then looks
 * at `asleep`. All four accesses are sequentially consistent, so one of the two sees the other's write, and
 * no wake-up is lost.
 */
struct side {
    atomic_size_t position; /* bytes ever passed; it may wrap, since only differences count */
    atomic_bool asleep;
    struct wakeup wakeup;
};

struct ring {
    struct side producer;
    struct side consumer;
    size_t lent; /* the footprint of the record that the consumer holds */
    size_t capacity;
    /* A record never wraps: it runs on into spare bytes past the end, and skips as many at the start. */
    uint8_t *bytes;
};

static size_t footprint(size_t size)
{
    const size_t unit = sizeof(struct header);
    return unit + (size + unit - 1) / unit * unit;
}

static uint8_t *place_of(const struct ring *ring, const struct side *side)
{
    return ring->bytes + (atomic_load_explicit(&side->position, memory_order_relaxed) & (ring->capacity - 1));
}

static size_t used(const struct ring *ring)
{
    return atomic_load(&ring->producer.position) - atomic_load(&ring->consumer.position);
}

static bool has_records(const struct ring *ring)
{
    return used(ring) != 0;
}

static bool is_half_free(const struct ring *ring)
{
    return used(ring) <= ring->capacity / 2;
}

static void sleep_unless(const struct ring *ring, struct side *side, bool (*ready)(const struct ring *))
{
    atomic_store(&side->asleep, true);
    if (!ready(ring))
        wakeup_wait(&side->wakeup, -1);
    atomic_store(&side->asleep, false);
}

static void wake(struct side *side)
{
    if (atomic_load(&side->asleep) && atomic_exchange(&side->asleep, false))
        wakeup_signal(&side->wakeup);
}

struct ring *ring_create(size_t capacity, struct error *error)
{
    assert(capacity >= RING_MIN_CAPACITY && (capacity & (capacity - 1)) == 0);
    struct ring *ring = must_calloc(1, sizeof *ring);
    if (wakeup_open(&ring->producer.wakeup, error)) {
        if (wakeup_open(&ring->consumer.wakeup, error)) {
            ring->capacity = capacity;
            ring->bytes = must_calloc(capacity + footprint(RECORD_MAX_SIZE), 1);
            return ring;
        }
        wakeup_close(&ring->producer.wakeup);
    }
    free(ring);
    return NULL;
}

void ring_destroy(struct ring *ring)
{
    wakeup_close(&ring->producer.wakeup);
    wakeup_close(&ring->consumer.wakeup);
    free(ring->bytes);
    free(ring);
}

size_t ring_room(const struct ring *ring)
{
    return ring->capacity - used(ring);
}

uint8_t *ring_reserve(struct ring *ring, size_t size)
{
    assert(size <= RECORD_MAX_SIZE);
    if (ring_room(ring) < footprint(size))
        return NULL;
    return place_of(ring, &ring->producer) + sizeof(struct header);
}

void ring_commit(struct ring *ring, uint32_t type, size_t size)
{
    const struct header header = {type, (uint32_t)size};
    memcpy(place_of(ring, &ring->producer), &header, sizeof header);
    atomic_fetch_add(&ring->producer.position, footprint(size));
    if (!is_half_free(ring))
        wake(&ring->consumer);
}

void ring_flush(struct ring *ring)
{
    if (has_records(ring))
        wake(&ring->consumer);
}

void ring_wait_for_room(struct ring *ring)
{
    ring_flush(ring);
    sleep_unless(ring, &ring->producer, is_half_free);
}

struct record ring_next(struct ring *ring)
{
    atomic_fetch_add(&ring->consumer.position, ring->lent);
    if (is_half_free(ring))
        wake(&ring->producer);
    while (!has_records(ring))
        sleep_unless(ring, &ring->consumer, has_records);

    const uint8_t *place = place_of(ring, &ring->consumer);
    struct header header;
    memcpy(&header, place, sizeof header);
    ring->lent = footprint(header.size);
    return (struct record){.type = header.type, .size = header.size, .payload = place + sizeof header};
}

void ring_interrupt(struct ring *ring)
{
    wakeup_signal(&ring->producer.wakeup);
}
