#include "probe/record/record.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    NOTE_HEAD_SIZE = 12
};

size_t note_encode(uint8_t payload[NOTE_MAX_SIZE], uint32_t what, uint64_t value, const char *text)
{
    const size_t length = text ? strnlen(text, NOTE_TEXT_SIZE - 1) : 0;
    store_le32(payload, what);
    store_le64(payload + 4, value);
    if (length)
        memcpy(payload + NOTE_HEAD_SIZE, text, length);
    return NOTE_HEAD_SIZE + length;
}

bool note_decode(const struct record *record, struct note *note)
{
    if (record->size < NOTE_HEAD_SIZE)
        return false;
    const size_t length = MIN_OF(record->size - NOTE_HEAD_SIZE, NOTE_TEXT_SIZE - 1);
    note->what = load_le32(record->payload);
    note->value = load_le64(record->payload + 4);
    memcpy(note->text, record->payload + NOTE_HEAD_SIZE, length);
    note->text[length] = '\0';
    return true;
}
