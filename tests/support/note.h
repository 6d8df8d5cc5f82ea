/*
 * The layout of a note as man/itmtop-recording.5 gives it. It is written apart from the product's encoder, so
 * that tests which use it hold the product to the manual.
 */
#ifndef ITMTOP_TESTS_SUPPORT_NOTE_H
#define ITMTOP_TESTS_SUPPORT_NOTE_H

#include "probe/base/bytes.h"
#include "probe/recording/format.h"

#include <stdio.h>
#include <string.h>

enum {
    LINK_UP,
    LINK_DOWN
};
enum {
    LABEL_SOURCE,
    LABEL_CHIP,
    LABEL_TASK,
    LABEL_TASK_PRIORITY,
    LABEL_VARIABLE,
    LABEL_ENUMERATOR
};

#define NOTE_MAX_SIZE (12 + 1024)

struct note {
    uint32_t what;
    uint64_t value;
    char text[1024];
};

static inline struct record note_record(uint8_t payload[NOTE_MAX_SIZE], enum record_type type, uint32_t what,
                                        uint64_t value, const char *text)
{
    char *place = (char *)payload + 12;
    store_le32(payload, what);
    store_le64(payload + 4, value);
    snprintf(place, 1024, "%.1023s", text ? text : "");
    return (struct record){type, (uint32_t)(12 + strlen(place)), payload};
}

static inline bool note_decode(const struct record *record, struct note *note)
{
    *note = (struct note){0};
    if (record->size < 12)
        return false;
    *note = (struct note){.what = load_le32(record->payload), .value = load_le64(record->payload + 4)};
    snprintf(note->text, sizeof note->text, "%.*s", (int)record->size - 12,
             (const char *)record->payload + 12);
    return true;
}

static inline void record_list_add_note(struct record_list *list, enum record_type type, uint32_t what,
                                        uint64_t value, const char *text)
{
    uint8_t payload[NOTE_MAX_SIZE];
    const struct record record = note_record(payload, type, what, value, text);
    record_list_add(list, &record);
}

#endif
