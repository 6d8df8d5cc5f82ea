/*
 * A lock-free queue of records between one producing and one consuming thread. Either side sleeps when it has
 * nothing to do, and is woken only once there is a batch of work for it.
 */
#ifndef ITMTOP_PROBE_RECORD_RING_H
#define ITMTOP_PROBE_RECORD_RING_H

#include "probe/base/error.h"
#include "probe/record/record.h"

#define RING_MIN_CAPACITY ((size_t)4 * RECORD_MAX_SIZE)

struct ring;

/* `capacity` is a power of two, and at least RING_MIN_CAPACITY. */
struct ring *ring_create(size_t capacity, struct error *error);
void ring_destroy(struct ring *ring);

/* For the producer. */

/* Free bytes. A record takes up to 15 more than its size, and only the producer makes the room shrink. */
size_t ring_room(const struct ring *ring);
/* Where to write a payload of up to `size` bytes, or NULL if there is no room. It need not be committed. */
uint8_t *ring_reserve(struct ring *ring, size_t size);
/* Publishes the reserved payload. A sleeping consumer is woken only when the ring is half full. */
void ring_commit(struct ring *ring, uint32_t type, size_t size);
/* Wakes the consumer for whatever is committed. */
void ring_flush(struct ring *ring);
/* Flushes, and sleeps until half of the ring is free. It may return sooner. */
void ring_wait_for_room(struct ring *ring);

/* For the consumer. Frees the record that it gave last, and waits for the next. */
struct record ring_next(struct ring *ring);

/* From any thread. Ends the present ring_wait_for_room(), or else the next. */
void ring_interrupt(struct ring *ring);

#endif
