/* The layouts are those of RECORD TYPES and IMAGES in man/itmtop-recording.5. */
#include "probe/record/message.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct message_properties message_properties[MESSAGE_TYPE_COUNT] = {
    [MESSAGE_TRACE] = {.is_of_a_core = true, .is_data = true}, /* feed_commit() counts what it drops */
    [MESSAGE_SETTINGS] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_HOST_TIME] = {.is_state = true},
    [MESSAGE_GAP] = {.is_of_a_core = true},
    [MESSAGE_LINK] = {.is_state = true},
    [MESSAGE_SOURCE_NAME] = {.is_state = true},
    [MESSAGE_CHIP_NAME] = {.is_state = true},
    [MESSAGE_TASK_NAME] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_TASK_PRIORITY] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_VARIABLE] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_ENUMERATOR] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_WAKES] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_MATCH] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_NOTICE] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_VECTOR] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_IMAGE_PIECE] = {.is_of_a_core = true},
    [MESSAGE_BUILD] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_HALT] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_MARK] = {.is_of_a_core = true},
    [MESSAGE_POLLED] = {.is_of_a_core = true, .is_droppable = true, .is_data = true},
    [MESSAGE_CURRENT_TASK] = {.is_of_a_core = true, .is_droppable = true},
    [MESSAGE_SNAPSHOT_PIECE] = {.is_of_a_core = true},
    [MESSAGE_FAULT] = {.is_of_a_core = true, .is_data = true},
    [MESSAGE_RESET_AHEAD] = {.is_of_a_core = true},
    [MESSAGE_SWEEP] = {.is_of_a_core = true, .is_data = true},
    [MESSAGE_TASK_STATUS] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_HEAP_STATUS] = {.is_of_a_core = true, .is_state = true, .ends_with_build = true},
    [MESSAGE_STACK] = {.is_of_a_core = true, .is_droppable = true, .is_data = true},
    [MESSAGE_INSTRUCTIONS] = {.is_of_a_core = true, .is_data = true},
    [MESSAGE_CHECKPOINT] = {.is_of_a_core = true, .is_state = true},
    [MESSAGE_RTT] = {.is_of_a_core = true, .is_data = true},
    [MESSAGE_VARIABLE_SAMPLES] = {.is_of_a_core = true, .is_droppable = true, .is_data = true},
    [MESSAGE_KERNEL_ROUND] = {.is_of_a_core = true, .is_droppable = true, .is_data = true},
};

/* FNV-1a. */
static uint64_t hash_text(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t message_subject(const struct message *message)
{
    switch (message->type) {
    case MESSAGE_TASK_NAME:
        return message->task_name.task;
    case MESSAGE_TASK_PRIORITY:
        return message->task_priority.task;
    case MESSAGE_TASK_STATUS:
        return message->task_status->task;
    case MESSAGE_HEAP_STATUS:
        return message->heap_status->index;
    case MESSAGE_VARIABLE:
        return message->variable.comparator;
    case MESSAGE_MATCH:
        return message->match.comparator;
    case MESSAGE_ENUMERATOR:
        return (uint64_t)message->enumerator.comparator * ENUMERATOR_LIMIT + message->enumerator.index;
    case MESSAGE_NOTICE:
        return hash_text(message->notice.code);
    case MESSAGE_VECTOR:
        return message->vector.exception;
    default:
        return 0;
    }
}

enum {
    NOTE_HEAD_SIZE = 12,
    IMAGE_HEAD_SIZE = RECORD_MAX_SIZE - IMAGE_TAIL_LIMIT,
    SNAPSHOT_HEAD_SIZE = RECORD_MAX_SIZE - SNAPSHOT_PIECE_LIMIT,
    POLLED_HEAD_SIZE = 8,
    POLLED_SAMPLE_SIZE = 8,
    IMAGE_RUNS = 2, /* the image step of MESSAGE_BUILD */
    LINK_DOWN = 1,
};

enum label_kind {
    LABEL_SOURCE = 0,
    LABEL_CHIP = 1,
    LABEL_TASK = 2,
    LABEL_TASK_PRIORITY = 3,
    LABEL_VARIABLE = 4,
    LABEL_ENUMERATOR = 5,
    LABEL_MATCH = 6,
    LABEL_SVD = 7,
};

/* The layout that most record types share. */
struct note {
    enum record_type type;
    uint32_t what;
    uint64_t value;
    const char *text; /* may be NULL */
};

static struct note note_of_vector(const struct message *message, char text[MESSAGE_TEXT_SIZE])
{
    const uint32_t *handlers = message->vector.handlers.at;
    text[0] = '\0';
    for (size_t i = 1, used = 0; i < HANDLER_LIMIT && handlers[i]; i++)
        used += (size_t)snprintf(text + used, MESSAGE_TEXT_SIZE - used, "%s%x", used ? " " : "",
                                 (unsigned)handlers[i]);
    return (struct note){RECORD_VECTOR, message->vector.exception,
                         handlers[0] | (uint64_t)(uint16_t)message->vector.priority << 32, text};
}

/* `text` is room for a text that has to be put together. */
static struct note note_of(const struct message *message, char text[MESSAGE_TEXT_SIZE])
{
    switch (message->type) {
    case MESSAGE_HOST_TIME:
        return (struct note){RECORD_HOST_TIME, .value = message->host_ns};
    case MESSAGE_GAP:
        return (struct note){RECORD_GAP, message->gap.cause, .value = message->gap.lost_bytes};
    case MESSAGE_LINK:
        return (struct note){RECORD_LINK, message->link.is_down ? LINK_DOWN : 0, .text = message->link.why};
    case MESSAGE_SOURCE_NAME:
        return (struct note){RECORD_LABEL, LABEL_SOURCE, .text = message->source_name};
    case MESSAGE_CHIP_NAME:
        return (struct note){RECORD_LABEL, LABEL_CHIP, .text = message->chip_name};
    case MESSAGE_TASK_NAME:
        return (struct note){RECORD_LABEL, LABEL_TASK, message->task_name.task, message->task_name.name};
    case MESSAGE_SVD_NAME:
        return (struct note){RECORD_LABEL, LABEL_SVD, message->svd_name.exception, message->svd_name.name};
    case MESSAGE_TASK_PRIORITY:
        snprintf(text, MESSAGE_TEXT_SIZE, "%" PRId64, message->task_priority.priority);
        return (struct note){RECORD_LABEL, LABEL_TASK_PRIORITY, message->task_priority.task, text};
    case MESSAGE_VARIABLE:
        return (struct note){RECORD_LABEL, LABEL_VARIABLE,
                             message->variable.comparator | (uint64_t)message->variable.size << 32 |
                                 (uint64_t)message->variable.type << 40 |
                                 (uint64_t)message->variable.enumerator_count << 48,
                             message->variable.name};
    case MESSAGE_ENUMERATOR:
        return (struct note){RECORD_LABEL, LABEL_ENUMERATOR,
                             message->enumerator.comparator | (uint64_t)message->enumerator.index << 8 |
                                 (uint64_t)message->enumerator.bits << 32,
                             message->enumerator.name};
    case MESSAGE_MATCH:
        return (struct note){RECORD_LABEL, LABEL_MATCH,
                             message->match.comparator | (uint64_t)message->match.role << 8 |
                                 (uint64_t)message->match.traits << 16 |
                                 (uint64_t)message->match.subject << 32,
                             message->match.name};
    case MESSAGE_NOTICE:
        if (!message->notice.text)
            return (struct note){RECORD_NOTICE, .text = message->notice.code};
        snprintf(text, MESSAGE_TEXT_SIZE, "%s %s", message->notice.code, message->notice.text);
        return (struct note){RECORD_NOTICE, message->notice.is_warning, .text = text};
    case MESSAGE_VECTOR:
        return note_of_vector(message, text);
    case MESSAGE_HALT:
        return (struct note){RECORD_MARK, .what = message->halted ? MARK_HALT : MARK_RESUME};
    case MESSAGE_MARK:
        return (struct note){RECORD_MARK, .what = message->mark};
    case MESSAGE_CURRENT_TASK:
        return (struct note){RECORD_CURRENT_TASK, .value = message->current_task};
    default:
        assert(message->type == MESSAGE_END);
        return (struct note){RECORD_END, .text = message->end.failure};
    }
}

/* Finishes a payload whose first `head_size` bytes are written. `room` is the most that it may take. */
static struct record with_tail(enum record_type type, uint8_t *payload, size_t room, size_t head_size,
                               const void *tail, size_t tail_size)
{
    assert(head_size + tail_size <= room);
    if (tail_size)
        memcpy(payload + head_size, tail, tail_size);
    return (struct record){type, (uint32_t)(head_size + tail_size), payload};
}

static struct record encode_note(uint8_t *payload, size_t room, const struct message *message)
{
    char text[MESSAGE_TEXT_SIZE];
    const struct note note = note_of(message, text);
    store_le32(payload, note.what);
    store_le64(payload + 4, note.value);
    return with_tail(note.type, payload, room, NOTE_HEAD_SIZE, note.text,
                     note.text ? strnlen(note.text, MESSAGE_TEXT_SIZE - 1) : 0);
}

static struct record encode_image(uint8_t *payload, size_t room, const struct image_piece *piece)
{
    store_le16(payload, piece->step);
    store_le16(payload + 2, piece->build);
    store_le32(payload + 4, piece->file);
    store_le32(payload + 8, piece->step == IMAGE_FILE ? piece->file_size : piece->position);
    store_le32(payload + 12, piece->load_offset);
    return with_tail(RECORD_IMAGE, payload, room, IMAGE_HEAD_SIZE, piece->tail, piece->tail_size);
}

static struct record encode_polled(uint8_t *payload, const struct polled *polled)
{
    uint8_t *to = payload + POLLED_HEAD_SIZE;
    store_le64(payload, polled->span_ns);
    for (size_t i = 0; i < polled->count; i++, to += POLLED_SAMPLE_SIZE) {
        store_le32(to, polled->samples[i].value);
        store_le16(to + 4, polled->samples[i].exception);
        to[6] = polled->samples[i].kind;
        to[7] = polled->samples[i].asleep;
    }
    return (struct record){RECORD_POLLED, (uint32_t)(to - payload), payload};
}

static struct record encode_bare(uint8_t *payload, size_t room, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_TRACE:
        return with_tail(RECORD_TRACE, payload, room, 0, message->trace.bytes, message->trace.size);
    case MESSAGE_SETTINGS:
        return (struct record){RECORD_SETTINGS, (uint32_t)settings_encode(payload, &message->settings),
                               payload};
    case MESSAGE_IMAGE_PIECE:
        return encode_image(payload, room, &message->image_piece);
    case MESSAGE_BUILD:
        return encode_image(payload, room,
                            &(struct image_piece){IMAGE_RUNS, message->build.number,
                                                  message->build.file_count,
                                                  .position = message->build.code_sum});
    case MESSAGE_POLLED:
        return encode_polled(payload, message->polled);
    case MESSAGE_RESET_AHEAD:
        return (struct record){RECORD_RESET_AHEAD, 0, payload};
    case MESSAGE_TASK_STATUS:
        return task_status_encode(payload, message->task_status);
    case MESSAGE_HEAP_STATUS:
        return heap_status_encode(payload, message->heap_status);
    case MESSAGE_KERNEL_ROUND:
        return (struct record){RECORD_KERNEL_ROUND, 0, payload};
    case MESSAGE_STACK:
        return stack_sample_encode(payload, message->stack);
    case MESSAGE_INSTRUCTIONS:
        return instruction_piece_encode(payload, &message->instructions);
    case MESSAGE_CHECKPOINT:
        return checkpoint_encode(payload, &message->checkpoint);
    case MESSAGE_RTT:
        return rtt_piece_encode(payload, &message->rtt);
    case MESSAGE_VARIABLE_SAMPLES:
        return variable_samples_encode(payload, message->variable_samples);
    case MESSAGE_WAKES:
        return wake_trace_encode(payload, &message->wakes);
    case MESSAGE_FAULT:
        return fault_reading_encode(payload, message->fault);
    case MESSAGE_SWEEP:
        return sweep_encode(payload, message->sweep);
    case MESSAGE_SNAPSHOT_PIECE:
        store_le32(payload, message->snapshot_piece.whole_size);
        store_le32(payload + 4, message->snapshot_piece.position);
        return with_tail(RECORD_SNAPSHOT, payload, room, SNAPSHOT_HEAD_SIZE, message->snapshot_piece.bytes,
                         message->snapshot_piece.size);
    default:
        return encode_note(payload, room, message);
    }
}

struct record message_encode(uint8_t payload[RECORD_MAX_SIZE], const struct message *message)
{
    if (!message->core && !message->stream)
        return encode_bare(payload, RECORD_MAX_SIZE, message);
    const struct record inner = encode_bare(payload + WRAPPER_SIZE, RECORD_MAX_SIZE - WRAPPER_SIZE, message);
    store_le16(payload, message->core);
    store_le16(payload + 2, message->stream);
    store_le32(payload + 4, inner.type);
    return (struct record){RECORD_WRAPPED, WRAPPER_SIZE + inner.size, payload};
}

static const struct message unknown = {.type = MESSAGE_UNKNOWN};

static struct message decode_variable(const struct note *note)
{
    const uint8_t comparator = (uint8_t)note->value, size = (uint8_t)(note->value >> 32),
                  type = (uint8_t)(note->value >> 40), enumerator_count = (uint8_t)(note->value >> 48);
    if (comparator >= WATCH_SLOT_COUNT)
        return unknown;
    if (!note->text[0] || type >= VALUE_TYPE_COUNT || (size != 1 && size != 2 && size != 4))
        return (struct message){MESSAGE_VARIABLE, .variable = {comparator, .name = ""}};
    return (struct message){MESSAGE_VARIABLE,
                            .variable = {comparator, size, MIN_OF(enumerator_count, ENUMERATOR_LIMIT),
                                         (enum value_type)type, note->text}};
}

static struct message decode_label(const struct note *note)
{
    const uint32_t low = (uint32_t)note->value, high = (uint32_t)(note->value >> 32);
    switch (note->what) {
    case LABEL_SOURCE:
        return (struct message){MESSAGE_SOURCE_NAME, .source_name = note->text};
    case LABEL_CHIP:
        return (struct message){MESSAGE_CHIP_NAME, .chip_name = note->text};
    case LABEL_TASK:
        return (struct message){MESSAGE_TASK_NAME, .task_name = {low, note->text}};
    case LABEL_TASK_PRIORITY:
        return (struct message){MESSAGE_TASK_PRIORITY, .task_priority = {low, strtoll(note->text, NULL, 10)}};
    case LABEL_SVD:
        return (struct message){MESSAGE_SVD_NAME, .svd_name = {(uint16_t)low, note->text}};
    case LABEL_VARIABLE:
        return decode_variable(note);
    case LABEL_MATCH:
        if ((uint8_t)low >= TRACING_COMPARATORS || (uint8_t)(low >> 8) >= MATCH_ROLE_COUNT)
            return unknown;
        return (struct message){MESSAGE_MATCH, .match = {(uint8_t)low, (uint8_t)(low >> 8),
                                                         (uint8_t)(low >> 16), high, note->text}};
    case LABEL_ENUMERATOR:
        if ((uint8_t)low >= TRACING_COMPARATORS || low >> 8 >= ENUMERATOR_LIMIT)
            return unknown;
        return (struct message){MESSAGE_ENUMERATOR,
                                .enumerator = {(uint8_t)low, (uint8_t)(low >> 8), high, note->text}};
    default:
        return unknown;
    }
}

static struct message decode_notice(char *text, bool is_warning)
{
    char *space = strchr(text, ' ');
    if (space)
        *space = '\0';
    return (struct message){MESSAGE_NOTICE, .notice = {text, space ? space + 1 : NULL, is_warning}};
}

static struct message decode_vector(const struct note *note)
{
    struct handlers handlers = {{(uint32_t)note->value}};
    const char *rest = note->text;
    for (size_t i = 1; i < HANDLER_LIMIT && handlers.at[i - 1]; i++) {
        char *end;
        handlers.at[i] = (uint32_t)strtoul(rest, &end, 16);
        rest = end;
    }
    return (struct message){MESSAGE_VECTOR, .vector = {note->what, handlers, (int16_t)(note->value >> 32)}};
}

static struct message decode_mark(uint32_t kind)
{
    if (kind == MARK_HALT || kind == MARK_RESUME)
        return (struct message){MESSAGE_HALT, .halted = kind == MARK_HALT};
    return kind < MARK_KIND_COUNT ? (struct message){MESSAGE_MARK, .mark = (enum mark_kind)kind} : unknown;
}

static struct message decode_note(const struct record *record, char text[MESSAGE_TEXT_SIZE])
{
    if (record->size < NOTE_HEAD_SIZE)
        return unknown;
    const size_t length = MIN_OF(record->size - NOTE_HEAD_SIZE, MESSAGE_TEXT_SIZE - 1);
    memcpy(text, record->payload + NOTE_HEAD_SIZE, length);
    text[length] = '\0';
    const struct note note = {
        .what = load_le32(record->payload), .value = load_le64(record->payload + 4), .text = text};
    switch (record->type) {
    case RECORD_HOST_TIME:
        return (struct message){MESSAGE_HOST_TIME, .host_ns = note.value};
    case RECORD_GAP:
        return (struct message){
            MESSAGE_GAP, .gap = {note.what <= GAP_SET_UP ? (enum gap_cause)note.what : GAP_LINK, note.value}};
    case RECORD_LINK:
        return (struct message){MESSAGE_LINK, .link = {note.what == LINK_DOWN, text}};
    case RECORD_LABEL:
        return decode_label(&note);
    case RECORD_NOTICE:
        return decode_notice(text, note.what);
    case RECORD_END:
        return (struct message){MESSAGE_END, .end = {text[0] ? text : NULL}};
    case RECORD_VECTOR:
        return decode_vector(&note);
    case RECORD_MARK:
        return decode_mark(note.what);
    case RECORD_CURRENT_TASK:
        return (struct message){MESSAGE_CURRENT_TASK, .current_task = (uint32_t)note.value};
    default:
        return unknown;
    }
}

static struct message decode_image(const uint8_t *payload, size_t size)
{
    if (size < IMAGE_HEAD_SIZE)
        return unknown;
    const uint16_t step = load_le16(payload), build = load_le16(payload + 2);
    const uint32_t file = load_le32(payload + 4), amount = load_le32(payload + 8);
    if (step == IMAGE_RUNS)
        return (struct message){MESSAGE_BUILD, .build = {build, file, amount}};
    return (struct message){MESSAGE_IMAGE_PIECE, .image_piece = {.step = step,
                                                                 .build = build,
                                                                 .file = file,
                                                                 .file_size = step == IMAGE_FILE ? amount : 0,
                                                                 .load_offset = load_le32(payload + 12),
                                                                 .position = step == IMAGE_FILE ? 0 : amount,
                                                                 .tail = payload + IMAGE_HEAD_SIZE,
                                                                 .tail_size = size - IMAGE_HEAD_SIZE}};
}

/* Samples past POLLED_LIMIT are left out. */
static struct message decode_polled(const uint8_t *payload, size_t size, struct polled *polled)
{
    if (size < POLLED_HEAD_SIZE)
        return unknown;
    const uint8_t *from = payload + POLLED_HEAD_SIZE;
    polled->span_ns = MIN_OF(load_le64(payload), UINT32_MAX);
    polled->count = MIN_OF((size - POLLED_HEAD_SIZE) / POLLED_SAMPLE_SIZE, POLLED_LIMIT);
    for (size_t i = 0; i < polled->count; i++, from += POLLED_SAMPLE_SIZE)
        polled->samples[i] = (struct polled_sample){load_le32(from), load_le16(from + 4) % EXCEPTION_COUNT,
                                                    from[6], from[7] & 1};
    return (struct message){MESSAGE_POLLED, .polled = polled};
}

/* A piece that is too short still says that the file is a snapshot, so it counts as an empty one. */
static struct snapshot_piece decode_snapshot_piece(const uint8_t *payload, size_t size)
{
    if (size <= SNAPSHOT_HEAD_SIZE)
        return (struct snapshot_piece){0};
    return (struct snapshot_piece){load_le32(payload), load_le32(payload + 4), payload + SNAPSHOT_HEAD_SIZE,
                                   size - SNAPSHOT_HEAD_SIZE};
}

/* For the records that have a file of their own. */
static struct message decode_structured(const struct record *record, union message_storage *storage)
{
    struct message message = unknown;
    bool is_sound = false;
    switch (record->type) {
    case RECORD_TASK_STATUS:
        message = (struct message){MESSAGE_TASK_STATUS, .task_status = &storage->task_status};
        is_sound = task_status_decode(record, &storage->task_status);
        break;
    case RECORD_HEAP_STATUS:
        message = (struct message){MESSAGE_HEAP_STATUS, .heap_status = &storage->heap_status};
        is_sound = heap_status_decode(record, &storage->heap_status);
        break;
    case RECORD_STACK:
        message = (struct message){MESSAGE_STACK, .stack = &storage->stack};
        is_sound = stack_sample_decode(record, &storage->stack);
        break;
    case RECORD_WAKES:
        message.type = MESSAGE_WAKES;
        is_sound = wake_trace_decode(record, &message.wakes);
        break;
    case RECORD_INSTRUCTIONS:
        message.type = MESSAGE_INSTRUCTIONS;
        is_sound = instruction_piece_decode(record, &message.instructions);
        break;
    case RECORD_CHECKPOINT:
        message.type = MESSAGE_CHECKPOINT;
        is_sound = checkpoint_decode(record, &message.checkpoint);
        break;
    case RECORD_RTT:
        message.type = MESSAGE_RTT;
        is_sound = rtt_piece_decode(record, &message.rtt);
        break;
    case RECORD_VARIABLE_SAMPLES:
        message = (struct message){MESSAGE_VARIABLE_SAMPLES, .variable_samples = &storage->variable_samples};
        is_sound = variable_samples_decode(record, &storage->variable_samples);
        break;
    case RECORD_FAULT:
        message = (struct message){MESSAGE_FAULT, .fault = &storage->fault};
        is_sound = fault_reading_decode(record, &storage->fault);
        break;
    case RECORD_SWEEP:
        message = (struct message){MESSAGE_SWEEP, .sweep = &storage->sweep};
        is_sound = sweep_decode(record, &storage->sweep);
        break;
    default:
        return decode_note(record, storage->text);
    }
    return is_sound ? message : unknown;
}

static struct message decode_bare(const struct record *record, union message_storage *storage)
{
    switch (record->type) {
    case RECORD_TRACE:
        return (struct message){MESSAGE_TRACE, .trace = {record->payload, record->size}};
    case RECORD_SETTINGS:
        return (struct message){MESSAGE_SETTINGS, .settings = settings_decode(record)};
    case RECORD_IMAGE:
        return decode_image(record->payload, record->size);
    case RECORD_POLLED:
        return decode_polled(record->payload, record->size, &storage->polled);
    case RECORD_RESET_AHEAD:
        return (struct message){.type = MESSAGE_RESET_AHEAD};
    case RECORD_KERNEL_ROUND:
        return (struct message){.type = MESSAGE_KERNEL_ROUND};
    case RECORD_SNAPSHOT:
        return (struct message){MESSAGE_SNAPSHOT_PIECE,
                                .snapshot_piece = decode_snapshot_piece(record->payload, record->size)};
    default:
        return decode_structured(record, storage);
    }
}

struct message message_decode(const struct record *record, union message_storage *storage)
{
    if (record->type != RECORD_WRAPPED)
        return decode_bare(record, storage);
    if (record->size < WRAPPER_SIZE)
        return unknown;
    const uint16_t core = load_le16(record->payload), stream = load_le16(record->payload + 2);
    const struct record inner = {load_le32(record->payload + 4), record->size - WRAPPER_SIZE,
                                 record->payload + WRAPPER_SIZE};
    struct message message = decode_bare(&inner, storage);
    const bool has_streams = message.type == MESSAGE_TRACE || message.type == MESSAGE_GAP;
    /* Core 0's stream 0 is never wrapped, so that readers that skip wrappers see the same of it. */
    if ((!core && !stream) || core >= CORE_LIMIT || stream >= (has_streams ? CORE_STREAM_LIMIT : 1) ||
        !message_properties[message.type].is_of_a_core)
        return unknown;
    message.core = (uint8_t)core;
    message.stream = (uint8_t)stream;
    return message;
}
