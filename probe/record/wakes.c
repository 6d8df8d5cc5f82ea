#include "probe/record/wakes.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/record/message.h"

#include <string.h>

#define WORD_COUNT (sizeof(struct wake_trace) / 4)

struct record wake_trace_encode(uint8_t *payload, const struct wake_trace *trace)
{
    uint32_t words[WORD_COUNT];
    memcpy(words, trace, sizeof words);
    for (size_t i = 0; i < WORD_COUNT; i++)
        store_le32(payload + 4 * i, words[i]);
    return (struct record){RECORD_WAKES, sizeof words, payload};
}

bool wake_trace_decode(const struct record *record, struct wake_trace *trace)
{
    uint32_t words[WORD_COUNT];
    if (record->size < sizeof words)
        return false;
    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] = load_le32(record->payload + 4 * i);
    memcpy(trace, words, sizeof words);
    return trace->comparator < TRACING_COMPARATORS && (trace->rule.size <= 2 || trace->rule.size == 4);
}
