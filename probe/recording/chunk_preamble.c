#include "probe/recording/format.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    OTHER_STATES = 256, /* notices, and the types of which there is only one */
    STATES_OF_A_CORE =
        2 * TASK_LIMIT + EXCEPTION_COUNT + TRACING_COMPARATORS * (1 + ENUMERATOR_LIMIT) + OTHER_STATES,
    STATE_LIMIT = CORE_LIMIT * STATES_OF_A_CORE,
};

/* Of the states' payloads. Only a file that itmtop did not write has texts long enough to reach it. */
#define SIZE_LIMIT (CHUNK_PLAIN_LIMIT / 2)

/* The latest record of one type and core about one subject. */
struct state {
    enum message_type type;
    uint8_t core;
    uint64_t subject;
    uint32_t record_type, size;
    uint8_t *payload;
};

struct chunk_preamble {
    struct settings settings[CORE_LIMIT]; /* merged, since a record has only those that changed */
    uint16_t builds[CORE_LIMIT];
    struct state *states; /* in order of first appearance */
    size_t count, capacity, size;
};

struct chunk_preamble *chunk_preamble_new(void)
{
    return must_calloc(1, sizeof(struct chunk_preamble));
}

void chunk_preamble_free(struct chunk_preamble *preamble)
{
    for (size_t i = 0; i < preamble->count; i++)
        free(preamble->states[i].payload);
    free(preamble->states);
    free(preamble);
}

static void end_build(struct chunk_preamble *preamble, uint8_t core)
{
    size_t kept = 0;
    for (size_t i = 0; i < preamble->count; i++) {
        const struct state state = preamble->states[i];
        if (state.core == core && message_properties[state.type].ends_with_build) {
            preamble->size -= state.size;
            free(state.payload);
        } else {
            preamble->states[kept++] = state;
        }
    }
    preamble->count = kept;
}

/* Adds an empty state if there is none yet. NULL past the limit. */
static struct state *find_state(struct chunk_preamble *preamble, const struct message *message)
{
    const struct state wanted = {message->type, message->core, .subject = message_subject(message)};
    for (size_t i = 0; i < preamble->count; i++) {
        struct state *state = &preamble->states[i];
        if (state->subject == wanted.subject && state->type == wanted.type && state->core == wanted.core)
            return state;
    }
    if (preamble->count == STATE_LIMIT)
        return NULL;
    const size_t added = APPEND(preamble->states, preamble->count, preamble->capacity, wanted);
    return &preamble->states[added];
}

void chunk_preamble_take(struct chunk_preamble *preamble, const struct record *record,
                         const struct message *message)
{
    if (!message_properties[message->type].is_state)
        return;
    if (message->type == MESSAGE_SETTINGS) {
        settings_merge(&preamble->settings[message->core], &message->settings);
        return;
    }
    if (message->type == MESSAGE_BUILD && message->build.number != preamble->builds[message->core]) {
        preamble->builds[message->core] = message->build.number;
        end_build(preamble, message->core);
    }
    struct state *state = preamble->size + record->size <= SIZE_LIMIT ? find_state(preamble, message) : NULL;
    if (!state)
        return;
    preamble->size = preamble->size - state->size + record->size;
    state->record_type = record->type;
    state->size = record->size;
    state->payload = must_realloc(state->payload, record->size, 1);
    memcpy(state->payload, record->payload, record->size);
}

void chunk_preamble_write(const struct chunk_preamble *preamble, struct record_list *list)
{
    for (unsigned core = 0; core < CORE_LIMIT; core++)
        if (preamble->settings[core].present)
            record_list_add_message(list, &(struct message){MESSAGE_SETTINGS, (uint8_t)core,
                                                            .settings = preamble->settings[core]});
    for (size_t i = 0; i < preamble->count; i++) {
        const struct state *state = &preamble->states[i];
        record_list_add(list, &(struct record){state->record_type, state->size, state->payload});
    }
}
