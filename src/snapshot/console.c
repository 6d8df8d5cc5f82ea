#include "src/snapshot/console.h"

#include "probe/base/memory.h"

#include <stdlib.h>

enum {
    LONGEST_CHARACTER = 4
};

struct console_builder {
    uint64_t count; /* of lines ever begun */
    struct open_line {
        uint64_t number; /* from 1; 0 if the port is between lines */
        size_t length;
    } open[CONSOLE_SOURCE_COUNT];
    uint64_t last[CONSOLE_SOURCE_COUNT]; /* the number of each source's latest line */
    size_t open_count;
    double host_seconds;
    void (*report)(void *context, const struct console_line *line);
    void *report_context;
    struct console *shared; /* NULL if anything has changed since */
    struct console_line ring[CONSOLE_LINE_LIMIT];
};

struct console *console_new(size_t capacity)
{
    struct console *console = must_calloc(1, sizeof *console + capacity * sizeof console->lines[0]);
    atomic_init(&console->reference_count, 1);
    return console;
}

void console_release(struct console *console)
{
    if (console && atomic_fetch_sub_explicit(&console->reference_count, 1, memory_order_acq_rel) == 1)
        free(console);
}

const struct console_line *console_find(const struct console *console, uint32_t serial)
{
    if (!console || !console->count)
        return NULL;
    const uint32_t index = serial - console->lines[0].serial;
    return index < console->count ? &console->lines[index] : NULL;
}

struct console_builder *console_builder_new(void (*report)(void *context, const struct console_line *line),
                                            void *context)
{
    struct console_builder *builder = must_calloc(1, sizeof *builder);
    builder->report = report;
    builder->report_context = context;
    return builder;
}

void console_builder_free(struct console_builder *builder)
{
    console_release(builder->shared);
    free(builder);
}

static struct console_line *line_numbered(struct console_builder *builder, uint64_t number)
{
    return &builder->ring[(number - 1) % CONSOLE_LINE_LIMIT];
}

static bool is_kept(const struct console_builder *builder, uint64_t number)
{
    return number && builder->count - number < CONSOLE_LINE_LIMIT;
}

static void note_change(struct console_builder *builder)
{
    console_release(builder->shared);
    builder->shared = NULL;
}

static void end_line(struct console_builder *builder, struct open_line *open)
{
    if (builder->report && is_kept(builder, open->number))
        builder->report(builder->report_context, line_numbered(builder, open->number));
    builder->open_count -= open->number != 0;
    *open = (struct open_line){0};
}

static void begin_line(struct console_builder *builder, const struct step *step, struct epoch epoch)
{
    struct open_line *open = &builder->open[step->context % CONSOLE_SOURCE_COUNT];
    end_line(builder, open);
    /* The line whose place it takes may never have ended. */
    const struct console_line *oldest = line_numbered(builder, builder->count + 1);
    if (builder->count >= CONSOLE_LINE_LIMIT &&
        builder->open[oldest->port].number == builder->count + 1 - CONSOLE_LINE_LIMIT)
        end_line(builder, &builder->open[oldest->port]);
    open->number = builder->last[open - builder->open] = ++builder->count;
    builder->open_count++;
    struct console_line *line = line_numbered(builder, open->number);
    line->time = step->time;
    line->seconds = epoch_seconds(epoch, step->time);
    line->serial = console_builder_serial(builder);
    line->port = (uint16_t)(open - builder->open);
    line->host_seconds = builder->host_seconds;
    line->broken = false;
    line->text[0] = '\0';
}

/* A character is begun only where the whole of it fits. */
static bool has_room(const struct open_line *open, uint8_t byte)
{
    const bool continues = (byte & 0xc0) == 0x80;
    return byte == '\n' || open->length + (continues ? 1 : LONGEST_CHARACTER) < CONSOLE_TEXT_SIZE;
}

void console_builder_note_host_time(struct console_builder *builder, double seconds)
{
    builder->host_seconds = seconds;
}

unsigned console_builder_take(struct console_builder *builder, const struct step *step, struct epoch epoch)
{
    struct open_line *open = &builder->open[step->context % CONSOLE_SOURCE_COUNT];
    const uint64_t before = builder->count;
    const uint64_t last = builder->last[open - builder->open];
    if (!stimulus_size(step) && is_kept(builder, last))
        line_numbered(builder, last)->broken = true;
    if (!stimulus_size(step))
        end_line(builder, open);
    for (unsigned i = 0; i < stimulus_size(step) && !(step->detail & STIMULUS_IS_BINARY); i++) {
        const uint8_t byte = (uint8_t)(step->value >> 8 * i);
        /* Firmware pads its last word with zeros, and ends lines with CR LF. */
        if (!byte || byte == '\r')
            continue;
        if (!is_kept(builder, open->number) || !has_room(open, byte))
            begin_line(builder, step, epoch);
        if (byte == '\n') {
            end_line(builder, open);
            continue;
        }
        char *text = line_numbered(builder, open->number)->text;
        text[open->length++] = (char)byte;
        text[open->length] = '\0';
    }
    note_change(builder);
    return (unsigned)(builder->count - before);
}

uint32_t console_builder_serial(const struct console_builder *builder)
{
    return (uint32_t)builder->count;
}

void console_builder_break(struct console_builder *builder, bool lost)
{
    const struct open_line *end = builder->open + (lost ? CONSOLE_FIRST_RTT : CONSOLE_SOURCE_COUNT);
    for (struct open_line *open = builder->open; builder->open_count && open < end; open++) {
        if (lost && is_kept(builder, open->number)) {
            line_numbered(builder, open->number)->broken = true;
            note_change(builder);
        }
        end_line(builder, open);
    }
}

struct console *console_builder_share(struct console_builder *builder)
{
    if (!builder->shared) {
        const size_t count = (size_t)MIN_OF(builder->count, CONSOLE_LINE_LIMIT);
        struct console *console = builder->shared = console_new(count);
        for (uint64_t number = builder->count - count + 1; number <= builder->count; number++)
            console->lines[console->count++] = *line_numbered(builder, number);
    }
    atomic_fetch_add_explicit(&builder->shared->reference_count, 1, memory_order_relaxed);
    return builder->shared;
}
