/* The layout is that of type 23 in man/itmtop-recording.5. */
#include "probe/record/stack_sample.h"

#include "probe/base/bytes.h"

#include <string.h>

enum {
    HEAD_WORDS = 6
};

struct record stack_sample_encode(uint8_t *payload, const struct stack_sample *sample)
{
    const struct backtrace *backtrace = &sample->backtrace;
    uint32_t words[HEAD_WORDS + BACKTRACE_LIMIT] = {sample->kind,     sample->exception, sample->task,
                                                    sample->pause_ns, backtrace->end,    backtrace->count};
    memcpy(words + HEAD_WORDS, backtrace->places, sizeof backtrace->places);
    for (size_t i = 0; i < HEAD_WORDS + backtrace->count; i++)
        store_le32(payload + 4 * i, words[i]);
    return (struct record){RECORD_STACK, 4 * (HEAD_WORDS + backtrace->count), payload};
}

bool stack_sample_decode(const struct record *record, struct stack_sample *sample)
{
    uint32_t words[HEAD_WORDS + BACKTRACE_LIMIT] = {0};
    for (size_t i = 0; i < record->size / 4 && i < HEAD_WORDS + BACKTRACE_LIMIT; i++)
        words[i] = load_le32(record->payload + 4 * i);
    *sample =
        (struct stack_sample){words[0], words[1], words[2], words[3], {.end = words[4], .count = words[5]}};
    struct backtrace *backtrace = &sample->backtrace;
    if (backtrace->count > BACKTRACE_LIMIT || record->size < 4 * (HEAD_WORDS + backtrace->count))
        return false;
    for (size_t i = 0; i < backtrace->count; i++)
        backtrace->places[i] = words[HEAD_WORDS + i] & ~1U;
    return sample->kind < STACK_SAMPLE_KIND_COUNT && sample->exception < EXCEPTION_COUNT &&
           backtrace->end < BACKTRACE_END_COUNT;
}
