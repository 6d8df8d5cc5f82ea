#include "probe/recording/chunk_preamble.h"

#include "probe/base/memory.h"
#include "probe/record/image.h"
#include "probe/record/settings.h"

#include <stdlib.h>
#include <string.h>

enum {
    FACT_LIMIT = 2048 /* every task and every exception, with room to spare */
};

/* The latest record of a type about one subject. */
struct fact {
    uint32_t type, size;
    uint64_t subject;
    uint8_t payload[NOTE_MAX_SIZE];
};

struct chunk_preamble {
    struct settings settings;
    uint16_t image;
    struct fact *info;
    size_t count, capacity;
};

struct chunk_preamble *chunk_preamble_new(void)
{
    return must_calloc(1, sizeof(struct chunk_preamble));
}

void chunk_preamble_free(struct chunk_preamble *preamble)
{
    free(preamble->info);
    free(preamble);
}

/* FNV-1a of a notice's first word. */
static uint64_t hash_code(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text && *text != ' '; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* False for a record that tells of a moment, not of a state. */
static bool find_subject(const struct record *record, uint64_t *subject)
{
    struct image_piece piece;
    struct note note;
    *subject = 0;
    if (image_decode(record, &piece))
        return piece.step == IMAGE_RUNS;
    if (record->type == RECORD_TRACE || record->type == RECORD_POLLED || record->type == RECORD_SNAPSHOT ||
        !note_decode(record, &note))
        return false;
    switch (record->type) {
    case RECORD_LABEL:
        *subject = (uint64_t)note.what << 32 | (uint32_t)note.value;
        return true;
    case RECORD_NOTICE:
        *subject = hash_code(note.text);
        return true;
    case RECORD_MARK:
        return note.what == MARK_HALT || note.what == MARK_RESUME;
    case RECORD_VECTOR:
        *subject = note.what;
        return true;
    default:
        return record->type == RECORD_HOST_TIME || record->type == RECORD_LINK;
    }
}

/* The addresses of handlers and tasks mean nothing in another image. */
static void follow_image(struct chunk_preamble *preamble, const struct record *record)
{
    struct image_piece piece;
    if (!image_decode(record, &piece) || piece.step != IMAGE_RUNS || piece.image == preamble->image)
        return;
    preamble->image = piece.image;
    size_t kept = 0;
    for (size_t i = 0; i < preamble->count; i++) {
        const struct fact *fact = &preamble->info[i];
        if (fact->type != RECORD_VECTOR && (fact->type != RECORD_LABEL || fact->subject >> 32 != LABEL_TASK))
            memmove(&preamble->info[kept++], fact, sizeof *fact);
    }
    preamble->count = kept;
}

void chunk_preamble_take(struct chunk_preamble *preamble, const struct record *record)
{
    uint64_t subject;
    if (record->type == RECORD_SETTINGS) {
        const struct settings changes = settings_decode(record);
        settings_merge(&preamble->settings, &changes);
    }
    if (!find_subject(record, &subject))
        return;
    follow_image(preamble, record);
    size_t at = 0;
    while (at < preamble->count &&
           (preamble->info[at].type != record->type || preamble->info[at].subject != subject))
        at++;
    if (at == FACT_LIMIT)
        return;
    preamble->count = MAX_OF(preamble->count, at + 1);
    preamble->info =
        must_reserve(preamble->info, &preamble->capacity, preamble->count, sizeof *preamble->info);
    struct fact *fact = &preamble->info[at];
    fact->type = record->type;
    fact->subject = subject;
    fact->size = MIN_OF(record->size, NOTE_MAX_SIZE);
    memcpy(fact->payload, record->payload, fact->size);
}

void chunk_preamble_write(const struct chunk_preamble *preamble, struct record_list *list)
{
    uint8_t payload[SETTINGS_MAX_SIZE];
    const uint32_t size = (uint32_t)settings_encode(payload, &preamble->settings);
    if (size)
        record_list_add(list, &(struct record){RECORD_SETTINGS, size, payload});
    for (size_t i = 0; i < preamble->count; i++) {
        const struct fact *fact = &preamble->info[i];
        record_list_add(list, &(struct record){fact->type, fact->size, fact->payload});
    }
}
