#include "src/snapshot/console.h"

#include "probe/base/memory.h"

#include <stdlib.h>

enum {
    LONGEST_CHARACTER = 4
};

struct typist {
    uint64_t count; /* of lines ever begun */
    struct open_line {
        uint64_t number; /* from 1; 0 if the port is between lines */
        size_t length;
    } open[PORT_COUNT];
    size_t open_count;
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

struct typist *typist_new(void)
{
    return must_calloc(1, sizeof(struct typist));
}

void typist_free(struct typist *typist)
{
    console_release(typist->shared);
    free(typist);
}

void typist_report_lines(struct typist *typist,
                         void (*report)(void *context, const struct console_line *line), void *context)
{
    typist->report = report;
    typist->report_context = context;
}

static struct console_line *line_numbered(struct typist *typist, uint64_t number)
{
    return &typist->ring[(number - 1) % CONSOLE_LINE_LIMIT];
}

static bool is_kept(const struct typist *typist, uint64_t number)
{
    return number && typist->count - number < CONSOLE_LINE_LIMIT;
}

static void note_change(struct typist *typist)
{
    console_release(typist->shared);
    typist->shared = NULL;
}

static void end_line(struct typist *typist, struct open_line *open)
{
    if (typist->report && is_kept(typist, open->number))
        typist->report(typist->report_context, line_numbered(typist, open->number));
    typist->open_count -= open->number != 0;
    *open = (struct open_line){0};
}

static void begin_line(struct typist *typist, const struct step *step, struct epoch epoch)
{
    struct open_line *open = &typist->open[step->context % PORT_COUNT];
    end_line(typist, open);
    /* The line whose place it takes may never have ended. */
    const struct console_line *oldest = line_numbered(typist, typist->count + 1);
    if (typist->count >= CONSOLE_LINE_LIMIT &&
        typist->open[oldest->port].number == typist->count + 1 - CONSOLE_LINE_LIMIT)
        end_line(typist, &typist->open[oldest->port]);
    open->number = ++typist->count;
    typist->open_count++;
    struct console_line *line = line_numbered(typist, open->number);
    line->time = step->time;
    line->seconds = epoch_seconds(epoch, step->time);
    line->serial = typist_serial(typist);
    line->port = (uint8_t)step->context;
    line->broken = false;
    line->text[0] = '\0';
}

/* A character is begun only where the whole of it fits. */
static bool has_room(const struct open_line *open, uint8_t byte)
{
    const bool continues = (byte & 0xc0) == 0x80;
    return byte == '\n' || open->length + (continues ? 1 : LONGEST_CHARACTER) < CONSOLE_TEXT_SIZE;
}

unsigned typist_take(struct typist *typist, const struct step *step, struct epoch epoch)
{
    struct open_line *open = &typist->open[step->context % PORT_COUNT];
    const uint64_t before = typist->count;
    for (unsigned i = 0; i < stimulus_size(step); i++) {
        const uint8_t byte = (uint8_t)(step->value >> 8 * i);
        /* Firmware pads its last word with zeros, and ends lines with CR LF. */
        if (!byte || byte == '\r')
            continue;
        if (!is_kept(typist, open->number) || !has_room(open, byte))
            begin_line(typist, step, epoch);
        if (byte == '\n') {
            end_line(typist, open);
            continue;
        }
        char *text = line_numbered(typist, open->number)->text;
        text[open->length++] = (char)byte;
        text[open->length] = '\0';
    }
    note_change(typist);
    return (unsigned)(typist->count - before);
}

uint32_t typist_serial(const struct typist *typist)
{
    return (uint32_t)typist->count;
}

void typist_break(struct typist *typist, bool lost)
{
    for (struct open_line *open = typist->open; typist->open_count; open++) {
        if (lost && is_kept(typist, open->number)) {
            line_numbered(typist, open->number)->broken = true;
            note_change(typist);
        }
        end_line(typist, open);
    }
}

struct console *typist_share(struct typist *typist)
{
    if (!typist->shared) {
        const size_t count = (size_t)MIN_OF(typist->count, CONSOLE_LINE_LIMIT);
        struct console *console = typist->shared = console_new(count);
        for (uint64_t number = typist->count - count + 1; number <= typist->count; number++)
            console->lines[console->count++] = *line_numbered(typist, number);
    }
    atomic_fetch_add_explicit(&typist->shared->reference_count, 1, memory_order_relaxed);
    return typist->shared;
}
