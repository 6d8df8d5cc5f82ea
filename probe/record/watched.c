#include "probe/record/watched.h"

#include "probe/base/memory.h"
#include "probe/record/feed.h"

#include <stdio.h>
#include <string.h>

/* A recording repeats the last label for each subject, which is the low half of its value. */
static uint64_t label_value(unsigned comparator, unsigned index, uint32_t content)
{
    return (uint64_t)content << 32 | index << 8 | comparator;
}

void watched_tell(struct feed *feed, unsigned comparator, const struct watched *variable)
{
    if (!variable || !variable->size) {
        feed_note(feed, RECORD_LABEL, LABEL_VARIABLE, comparator, NULL);
        return;
    }
    for (unsigned i = 0; i < variable->enumerator_count; i++)
        feed_note(feed, RECORD_LABEL, LABEL_ENUMERATOR,
                  label_value(comparator, i, variable->enumerators[i].bits), variable->enumerators[i].name);
    const uint32_t form =
        variable->size | (uint32_t)variable->type << 8 | (uint32_t)variable->enumerator_count << 16;
    feed_note(feed, RECORD_LABEL, LABEL_VARIABLE, label_value(comparator, 0, form), variable->name);
}

static bool hear_variable(struct watched *variable, uint32_t form, const char *text)
{
    const uint8_t type = (uint8_t)(form >> 8), stated_size = (uint8_t)form;
    const uint8_t enumerator_count = MIN_OF((uint8_t)(form >> 16), ENUMERATOR_LIMIT);
    const bool is_sound =
        text[0] && type < VALUE_TYPE_COUNT && (stated_size == 1 || stated_size == 2 || stated_size == 4);
    const uint8_t size = is_sound ? stated_size : 0;
    if (size == variable->size &&
        (!size || (type == variable->type && enumerator_count == variable->enumerator_count &&
                   strncmp(text, variable->name, sizeof variable->name - 1) == 0)))
        return false;
    snprintf(variable->name, sizeof variable->name, "%.*s", WATCH_NAME_SIZE - 1, text);
    variable->size = size;
    variable->type = is_sound ? (enum value_type)type : VALUE_UNSIGNED;
    variable->enumerator_count = enumerator_count;
    return true;
}

bool watched_hear(struct watched comparators[TRACING_COMPARATORS], const struct note *label)
{
    const uint32_t comparator = label->value & 0xff, index = (uint32_t)label->value >> 8;
    const uint32_t content = (uint32_t)(label->value >> 32);
    if (comparator >= TRACING_COMPARATORS)
        return false;
    if (label->what == LABEL_ENUMERATOR && index < ENUMERATOR_LIMIT) {
        struct enumerator *enumerator = &comparators[comparator].enumerators[index];
        enumerator->bits = content;
        snprintf(enumerator->name, sizeof enumerator->name, "%.*s", ENUMERATOR_NAME_SIZE - 1, label->text);
    }
    return label->what == LABEL_VARIABLE && hear_variable(&comparators[comparator], content, label->text);
}
