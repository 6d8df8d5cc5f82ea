#include "src/saved/snapshot_codec.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/saved/snapshot_schemas.h"
#include "src/snapshot/console.h"

#include <string.h>

enum {
    STEP_SIZE = 16
};

/* Far from where sums of times could wrap. */
#define LATEST_TIME (UINT64_C(1) << 62)

static void write_chunk(struct wire_writer *writer, const struct timeline_chunk *chunk)
{
    uint8_t bytes[CHUNK_STEPS * STEP_SIZE];
    for (size_t i = 0; i < chunk->count; i++) {
        uint8_t *to = bytes + i * STEP_SIZE;
        store_le64(to, chunk->steps[i].time);
        store_le32(to + 8, chunk->steps[i].value);
        store_le16(to + 12, chunk->steps[i].context);
        to[14] = chunk->steps[i].kind;
        to[15] = chunk->steps[i].detail;
    }
    const size_t begun = wire_begin(writer, TAG_CHUNK);
    schema_write(writer, chunk_schema, chunk);
    wire_put_bytes(writer, TAG_STEPS, bytes, chunk->count * STEP_SIZE);
    wire_end(writer, begun);
}

struct wire_writer snapshot_encode(const struct snapshot *snapshot)
{
    struct wire_writer writer = {0};
    uint8_t settings[SETTINGS_MAX_SIZE];
    schema_write(&writer, snapshot_schema, snapshot);
    wire_put_bytes(&writer, TAG_SETTINGS, settings, settings_encode(settings, &snapshot->settings));
    for (size_t i = 0; snapshot->timeline && i < snapshot->timeline->count; i++)
        write_chunk(&writer, snapshot->timeline->chunks[i]);
    for (size_t i = 0; snapshot->console && i < snapshot->console->count; i++) {
        const size_t begun = wire_begin(&writer, TAG_CONSOLE_LINE);
        schema_write(&writer, console_line_schema, &snapshot->console->lines[i]);
        wire_end(&writer, begun);
    }
    return writer;
}

static bool is_sound_step(const struct step *step)
{
    const bool of_a_run = step_has(step, STEP_OF_A_RUN);
    return step->context < (of_a_run ? EXCEPTION_COUNT : CONTEXT_COUNT) && (step->context || !of_a_run) &&
           (step->kind != STEP_MARK || step->value < MARK_KIND_COUNT);
}

static bool read_steps(struct timeline_chunk *chunk, struct wire_reader bytes)
{
    const size_t size = (size_t)(bytes.end - bytes.at);
    if (chunk->count || size % STEP_SIZE || size > (size_t)CHUNK_STEPS * STEP_SIZE)
        return false;
    uint64_t earliest = chunk->range.from;
    for (const uint8_t *from = bytes.at; from < bytes.end; from += STEP_SIZE) {
        const struct step step = {load_le64(from), load_le32(from + 8), load_le16(from + 12), from[14],
                                  from[15]};
        const bool opens = chunk->count < chunk->opening;
        if (!is_sound_step(&step) ||
            (opens ? step.time > chunk->range.from : step.time < earliest || step.time > chunk->range.to))
            return false;
        earliest = MAX_OF(earliest, step.time);
        chunk->steps[chunk->count++] = step;
    }
    return true;
}

static bool read_chunk(struct timeline *timeline, struct wire_reader bytes)
{
    if (timeline->count == TIMELINE_CHUNK_LIMIT)
        return false;
    const uint64_t earliest = timeline_range(timeline).to;
    struct timeline_chunk *chunk = timeline->chunks[timeline->count++] = timeline_chunk_new(CHUNK_STEPS);
    if (!schema_read(bytes, chunk_schema, chunk) || chunk->range.from < earliest ||
        chunk->range.to < chunk->range.from || chunk->range.to > LATEST_TIME)
        return false;
    for (struct wire_field field; wire_next(&bytes, &field);)
        if (field.tag == TAG_STEPS && (field.type != WIRE_BYTES || !read_steps(chunk, field.bytes)))
            return false;
    return chunk->opening <= chunk->count;
}

static bool read_the_rest(struct snapshot *snapshot, struct wire_reader bytes)
{
    struct console *console = snapshot->console = console_new(CONSOLE_LINE_LIMIT);
    snapshot->timeline = timeline_new(TIMELINE_CHUNK_LIMIT);
    bool sound = true;
    for (struct wire_field field; sound && wire_next(&bytes, &field);) {
        if (field.type != WIRE_BYTES)
            continue;
        const uint32_t size = (uint32_t)MIN_OF(field.bytes.end - field.bytes.at, RECORD_MAX_SIZE);
        if (field.tag == TAG_SETTINGS)
            snapshot->settings = settings_decode(&(struct record){RECORD_SETTINGS, size, field.bytes.at});
        else if (field.tag == TAG_CHUNK)
            sound = read_chunk(snapshot->timeline, field.bytes);
        else if (field.tag == TAG_CONSOLE_LINE)
            sound = console->count < CONSOLE_LINE_LIMIT &&
                    schema_read(field.bytes, console_line_schema, &console->lines[console->count++]);
    }
    return sound;
}

static bool are_stacks_sound(const struct stack_figures *stacks)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < stacks->row_count; i++) {
        const struct stack_row *row = &stacks->rows[i];
        if (row->caller != NO_CALLER &&
            (row->caller >= i || stacks->rows[row->caller].context != row->context))
            return false;
        samples += row->samples;
    }
    return samples == stacks->samples;
}

/* Checks the orders and indexes that readers of figures rely on. */
static bool are_sound_figures(const struct figures *figures)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < figures->sample_rows; i++)
        if (!figures->samples[i].weight ||
            __builtin_add_overflow(weight, figures->samples[i].weight, &weight))
            return false;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        if (figures->interrupts[i].number <= (i ? figures->interrupts[i - 1].number : 0))
            return false;
    for (size_t i = 0; i < figures->task_count; i++)
        if (figures->tasks[i].context <= (i ? figures->tasks[i - 1].context : CONTEXT_UNKNOWN))
            return false;
    const struct measurements *measured = &figures->measurements;
    for (size_t i = 0; i < measured->call_count; i++)
        if (measured->calls[i].caller >= i && measured->calls[i].caller != NO_CALLER)
            return false;
    if (!are_stacks_sound(&measured->stacks) || !are_stacks_sound(&measured->waits))
        return false;
    for (size_t i = 0; i < measured->span_counter_count; i++)
        if (measured->span_counters[i].unit >= measured->span_count)
            return false;
    return weight == figures->sample_weight;
}

/* Early snapshots lack the CPU load and the samples' quality. The samples may have been locked, so they
 * are marked. */
static void fill_in_early_format(struct figures *figures)
{
    if (figures->sampling.traced > 0 || figures->sampling.polled > 0 || figures->cpu_load.certainty)
        return;
    figures->sampling = sample_quality_by_chance((double)figures->sample_total, true);
    figures->sampling.awake.value -= figures->polled_addresses ? 0 : figures->stopped_share.value;
    if (figures->sleep_load.certainty && figures->sample_weight)
        figures->sleep_load = (struct figure){figures->sleep_load.value, FIGURE_ESTIMATE,
                                              figures_sample_load(figures, figures->sample_weight / 2).error};
    figures->cpu_load = figures->sleep_load;
    figures->cpu_load.value = 1 - figures->sleep_load.value;
}

const struct snapshot *snapshot_decode(struct wire_reader bytes)
{
    struct snapshot loose = {.state = CAPTURE_ENDED, .has_trace = true};
    const bool sound = schema_read(bytes, snapshot_schema, &loose) && read_the_rest(&loose, bytes) &&
                       are_sound_figures(&loose.window) && are_sound_figures(&loose.total) &&
                       settings_get(&loose.settings, SETTING_FRAMING, 0) <= FRAMING_OFLOW;
    fill_in_early_format(&loose.window);
    fill_in_early_format(&loose.total);
    settings_set(&loose.settings, SETTING_MODE,
                 (settings_get(&loose.settings, SETTING_MODE, 0) & MODE_SIMULATED) | MODE_SAVED);
    const struct snapshot *snapshot = snapshot_adopt(&loose);
    if (sound)
        return snapshot;
    snapshot_release(snapshot);
    return NULL;
}

struct message snapshot_piece(const struct wire_writer *whole, size_t at)
{
    return (struct message){MESSAGE_SNAPSHOT_PIECE,
                            .snapshot_piece = {(uint32_t)whole->size, (uint32_t)at, whole->bytes + at,
                                               MIN_OF(whole->size - at, SNAPSHOT_PIECE_LIMIT)}};
}

void snapshot_pieces_add(struct snapshot_pieces *pieces, const struct snapshot_piece *piece)
{
    struct wire_writer *whole = &pieces->whole;
    pieces->any = true;
    if (!piece->size)
        return;
    pieces->claimed = piece->whole_size;
    if (piece->position != whole->size || pieces->claimed > SNAPSHOT_SIZE_LIMIT ||
        whole->size + piece->size > pieces->claimed)
        return;
    whole->bytes = must_reserve(whole->bytes, &whole->capacity, whole->size + piece->size, 1);
    memcpy(whole->bytes + whole->size, piece->bytes, piece->size);
    whole->size += piece->size;
}

const struct snapshot *snapshot_pieces_join(const struct snapshot_pieces *pieces)
{
    const struct wire_writer *whole = &pieces->whole;
    if (!whole->size || whole->size != pieces->claimed)
        return NULL;
    return snapshot_decode((struct wire_reader){whole->bytes, whole->bytes + whole->size});
}
