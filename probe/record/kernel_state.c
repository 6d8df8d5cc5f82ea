/* The layouts are those of types 19 and 20 in man/itmtop-recording.5. */
#include "probe/record/kernel_state.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    TASK_HEAD_WORDS = offsetof(struct task_status, backtrace.places) / 4,
    HEAP_WORDS = offsetof(struct heap_status, name) / 4,
};

_Static_assert(TASK_HEAD_WORDS == 14 && HEAP_WORDS == 5, "as in man/itmtop-recording.5");

/* A count of words, the words, and a name. */
static struct record encode(enum record_type type, uint8_t *payload, const void *words, size_t count,
                            const char *name)
{
    store_le32(payload, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)words + 4 * i, 4);
        store_le32(payload + 4 + 4 * i, word);
    }
    const size_t length = strnlen(name, OBJECT_NAME_SIZE - 1);
    memcpy(payload + 4 + 4 * count, name, length);
    return (struct record){type, (uint32_t)(4 + 4 * count + length), payload};
}

/* Keeps up to `limit` words, and returns how many there are: 0 if the record is cut short. */
static size_t decode(const struct record *record, void *words, size_t limit, char name[OBJECT_NAME_SIZE])
{
    if (record->size < 4)
        return 0;
    const size_t count = load_le32(record->payload);
    if (count > record->size / 4 - 1)
        return 0;
    for (size_t i = 0; i < count && i < limit; i++) {
        const uint32_t word = load_le32(record->payload + 4 + 4 * i);
        memcpy((uint8_t *)words + 4 * i, &word, 4);
    }
    const size_t head_size = 4 + 4 * count;
    memcpy(name, record->payload + head_size, MIN_OF(record->size - head_size, OBJECT_NAME_SIZE - 1));
    return count;
}

struct record task_status_encode(uint8_t *payload, const struct task_status *status)
{
    return encode(RECORD_TASK_STATUS, payload, status, TASK_HEAD_WORDS + status->backtrace.count,
                  status->object_name);
}

bool task_status_decode(const struct record *record, struct task_status *status)
{
    *status = (struct task_status){0};
    const size_t count = decode(record, status, TASK_HEAD_WORDS + BACKTRACE_LIMIT, status->object_name);
    if (status->backtrace.count > BACKTRACE_LIMIT || count < TASK_HEAD_WORDS + status->backtrace.count ||
        status->backtrace.end >= BACKTRACE_END_COUNT)
        return false;
    for (size_t i = status->backtrace.count; i < BACKTRACE_LIMIT; i++)
        status->backtrace.places[i] = 0;
    if (status->state >= TASK_STATE_COUNT)
        status->state = TASK_UNKNOWN;
    if (status->wait >= WAIT_KIND_COUNT)
        status->wait = WAIT_UNKNOWN;
    return true;
}

struct record heap_status_encode(uint8_t *payload, const struct heap_status *status)
{
    return encode(RECORD_HEAP_STATUS, payload, status, HEAP_WORDS, status->name);
}

bool heap_status_decode(const struct record *record, struct heap_status *status)
{
    *status = (struct heap_status){0};
    return decode(record, status, HEAP_WORDS, status->name) >= HEAP_WORDS && status->index < HEAP_LIMIT;
}
