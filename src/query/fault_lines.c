#include "src/query/fault_lines.h"

#include "probe/base/colour_code.h"
#include "probe/base/memory.h"
#include "src/elf/disassembly.h"
#include "src/query/names.h"
#include "src/query/task_words.h"
#include "src/symbols/source_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    CONSOLE_LINES = 8
};

/* Returns how many places the address has, up to `room`, which is not 0. */
static size_t locate(uint32_t address, struct image_store *store, uint16_t build, enum lookup_mode mode,
                     struct code_place *places, size_t room)
{
    const struct function *function = firmware_function_at(image_store_firmware(store, build), address);
    const struct location *location = function ? image_store_locate(store, build, address, mode) : NULL;
    const size_t depth = location ? MIN_OF(location->depth, room) : 0;
    places[0] = (struct code_place){.address = address, function ? function->name : NULL};
    for (size_t i = 0; i < depth; i++) {
        const struct frame *frame = &location->frames[i];
        const bool is_inlined = i + 1 < location->depth;
        places[i] = (struct code_place){.address = address,
                                        is_inlined ? frame->function : function->name,
                                        frame->file,
                                        frame->line,
                                        is_inlined};
    }
    return MAX_OF(depth, 1);
}

size_t backtrace_places(const struct backtrace *backtrace, struct image_store *store, uint16_t build,
                        enum lookup_mode mode, struct code_place places[CODE_PLACE_LIMIT])
{
    const bool of_awaits = backtrace->end == BACKTRACE_OF_AWAITS;
    size_t count = 0;
    for (uint32_t i = 0; i < backtrace->count && count < CODE_PLACE_LIMIT; i++) {
        struct code_place *first = &places[count];
        count +=
            locate(backtrace->places[i], store, build, mode, first, of_awaits ? 1 : CODE_PLACE_LIMIT - count);
        first->is_inlined &= !of_awaits;
        first->is_preempted = i && backtrace->interrupted >> i & 1;
    }
    /* Embassy's macro wraps a task's body in functions with long names of its own. */
    const struct function *outer =
        of_awaits && count
            ? firmware_function_at(image_store_firmware(store, build), places[count - 1].address)
            : NULL;
    if (outer && strstr(outer->name, "::{task}"))
        places[count - 1].function = outer->name;
    return count;
}

struct code_place sample_place(uint32_t address, struct image_store *store, uint16_t build,
                               enum lookup_mode mode)
{
    struct code_place place = {.address = address,
                               address == ADDRESS_SLEEP ? "(sleep)" : "(trace prohibited)"};
    if (address % 2 == 0)
        locate(address, store, build, mode, &place, 1);
    return place;
}

struct writer {
    struct fault_lines lines;
    const struct snapshot *snapshot;
    const struct fault *fault;
    struct image_store *store;
    struct source_places sources;
    enum lookup_mode mode;
};

static struct fault_line *PRINTF_LIKE(3, 4)
    add_line(struct writer *writer, enum fault_line_kind kind, const char *format, ...)
{
    struct fault_line line = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.words.text, sizeof line.words.text, format, arguments);
    va_end(arguments);
    APPEND(writer->lines.rows, writer->lines.count, writer->lines.capacity, line);
    return &writer->lines.rows[writer->lines.count - 1];
}

static const char *name_of(const struct snapshot *snapshot, const struct fault *fault,
                           struct image_store *store, uint16_t context, struct name_buffer *buffer)
{
    return context == CONTEXT_THREAD || context == CONTEXT_UNKNOWN
               ? NULL
               : name_context(image_store_names(store, fault->build), &snapshot->total, context, buffer);
}

struct fault_text fault_title_in(const struct snapshot *snapshot, const struct fault *fault,
                                 struct image_store *store)
{
    struct name_buffer buffer;
    return fault_title(fault, name_of(snapshot, fault, store, fault_context(fault), &buffer));
}

struct fault_text fault_summary_in(const struct snapshot *snapshot, const struct fault *fault,
                                   struct image_store *store)
{
    struct name_buffer buffer;
    struct fault alone = *fault;
    alone.number = 1;
    return fault_summary(&alone, store, name_of(snapshot, fault, store, fault_context(fault), &buffer));
}

static void add_place(struct writer *writer, const struct code_place *place, const char *remark)
{
    char address[16], line[160] = "";
    snprintf(address, sizeof address, "0x%08" PRIx32, place->address);
    if (place->file)
        snprintf(line, sizeof line, "  %.128s:%" PRIu32, name_of_file(place->file), place->line);
    add_line(writer, FAULT_LINE_PLACE, "%-10s  %.200s%s%s%.64s%s", place->address % 2 ? "" : address,
             place->function ? place->function : "(in no function)", line, remark ? "  (" : "",
             remark ? remark : "", remark ? ")" : "")
        ->address = place->address;
}

static void add_source(struct writer *writer, const struct code_place *place)
{
    const struct source_origin origin = {image_store_firmware(writer->store, writer->fault->build),
                                         place->address, place->file};
    struct source_text *text;
    struct error ignored;
    if (!place->file || source_text_open(&text, writer->sources, origin, &ignored) != SOURCE_FOUND)
        return;
    const char *line = source_text_line(text, place->line);
    if (*line)
        add_line(writer, FAULT_LINE_SOURCE, "%12s%s%.300s", "",
                 source_text_is_newer(text) ? "(edited since) " : "", line + strspn(line, " "));
    source_text_close(text);
}

static void add_backtrace(struct writer *writer)
{
    const struct fault_reading *reading = &writer->fault->reading;
    struct code_place places[CODE_PLACE_LIMIT];
    const size_t count =
        backtrace_places(&reading->backtrace, writer->store, writer->fault->build, writer->mode, places);
    if (count)
        add_line(writer, FAULT_LINE_HEADING, "Backtrace, %s",
                 reading->proof == FRAME_EXACT     ? "from the frame that the monitor saved"
                 : reading->proof == FRAME_CHECKED ? "from a frame that fits the code"
                                                   : "uncertain");
    for (const struct code_place *place = places; place < places + count; place++) {
        add_place(writer, place, place->is_preempted ? "preempted" : place->is_inlined ? "inlined" : NULL);
        add_source(writer, place);
    }
    const struct code_place last_call = sample_place((reading->stacked[STACKED_LR] & ~1U) - 2, writer->store,
                                                     writer->fault->build, writer->mode);
    if (fault_is_bad_return(reading) && last_call.function) {
        add_line(writer, FAULT_LINE_REMARK,
                 "Perhaps a return address on the stack was overwritten. LR is from:");
        add_place(writer, &last_call, NULL);
        add_source(writer, &last_call);
    } else if (backtrace_shortfall(&reading->backtrace)) {
        add_line(writer, FAULT_LINE_REMARK, "%s", backtrace_shortfall(&reading->backtrace));
    }
}

static void add_instructions(struct writer *writer)
{
    const struct fault *fault = writer->fault;
    if (fault->instruction_count)
        add_line(writer, FAULT_LINE_HEADING, "Last instructions before it, the newest first");
    for (size_t i = 0; i < fault->instruction_count; i++) {
        const uint32_t address = fault->instructions[i];
        const struct code_place place = sample_place(address, writer->store, fault->build, writer->mode);
        const struct instruction instruction =
            disassemble_one(image_store_firmware(writer->store, fault->build), address);
        add_place(writer, &place, instruction.text[0] ? instruction.text : NULL);
    }
}

static void add_samples(struct writer *writer)
{
    const struct fault *fault = writer->fault;
    if (fault->sample_count)
        add_line(writer, FAULT_LINE_HEADING, "Last samples before it%s, the newest first",
                 fault->is_traced ? "" : " was noticed");
    for (size_t i = fault->sample_count; i--;) {
        const struct code_place place =
            sample_place(fault->samples[i].address, writer->store, fault->build, writer->mode);
        struct name_buffer buffer;
        add_place(writer, &place,
                  name_of(writer->snapshot, fault, writer->store, fault->samples[i].context, &buffer));
    }
}

static void add_console(struct writer *writer)
{
    char text[FAULT_CONSOLE_SIZE];
    colour_codes_strip(text, writer->fault->console, &(struct text_colour){0});
    const char *lines[FAULT_CONSOLE_SIZE];
    size_t count = 0;
    char *rest;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        lines[count++] = line;
    if (count)
        add_line(writer, FAULT_LINE_HEADING, "Last console lines");
    for (size_t i = count - MIN_OF(count, CONSOLE_LINES); i < count; i++)
        add_line(writer, FAULT_LINE_CONSOLE, "%s", lines[i]);
}

static void add_registers(struct writer *writer)
{
    const struct fault_reading *reading = &writer->fault->reading;
    const uint32_t *stacked = reading->stacked;
    if (reading->flags & FAULT_HAS_STATUS || reading->proof)
        add_line(writer, FAULT_LINE_HEADING, "Registers");
    if (reading->flags & FAULT_HAS_STATUS)
        add_line(writer, FAULT_LINE_REMARK, "%s", fault_registers(writer->fault).text);
    if (!reading->proof)
        return;
    add_line(writer, FAULT_LINE_REMARK,
             "PC 0x%08" PRIx32 "  LR 0x%08" PRIx32 "  xPSR 0x%08" PRIx32 "  frame at 0x%08" PRIx32,
             stacked[STACKED_PC], stacked[STACKED_LR], stacked[STACKED_XPSR], reading->frame_address);
    add_line(writer, FAULT_LINE_REMARK,
             "r0 0x%08" PRIx32 "  r1 0x%08" PRIx32 "  r2 0x%08" PRIx32 "  r3 0x%08" PRIx32
             "  r12 0x%08" PRIx32,
             stacked[0], stacked[1], stacked[2], stacked[3], stacked[STACKED_R12]);
}

struct fault_lines fault_lines_make(const struct snapshot *snapshot, const struct fault *fault,
                                    struct image_store *store, struct source_places sources,
                                    enum lookup_mode mode)
{
    struct writer writer = {{0}, snapshot, fault, store, sources, mode};
    const struct fault_text cause = fault_cause(fault);
    struct name_buffer buffer;
    add_line(&writer, FAULT_LINE_TITLE, "%s", fault_title_in(snapshot, fault, store).text);
    if (cause.text[0])
        add_line(&writer, FAULT_LINE_CAUSE, "Cause: %.500s.", cause.text);
    if (fault->interrupt && fault->task)
        add_line(
            &writer, FAULT_LINE_WORDS, "The current task was %.64s.",
            name_context(image_store_names(store, fault->build), &snapshot->total, fault->task, &buffer));
    if (*fault_sequel(fault))
        add_line(&writer, FAULT_LINE_WORDS, "%s", fault_sequel(fault));
    if (fault_doubt(fault))
        add_line(&writer, FAULT_LINE_DOUBT, "%s", fault_doubt(fault));
    add_backtrace(&writer);
    add_instructions(&writer);
    add_console(&writer);
    add_samples(&writer);
    add_registers(&writer);
    return writer.lines;
}

struct fault_text fault_headline(const struct snapshot *snapshot, const struct fault *fault,
                                 struct image_store *store)
{
    struct code_place places[CODE_PLACE_LIMIT];
    if (!backtrace_places(&fault->reading.backtrace, store, fault->build, LOOKUP_NO_WAIT, places) ||
        !places->function)
        return fault_summary_in(snapshot, fault, store);
    struct name_buffer buffer;
    struct fault_text words;
    const struct fault_text cause = fault_cause(fault),
                            title = fault_title(
                                fault, name_of(snapshot, fault, store, fault_context(fault), &buffer));
    snprintf(words.text, sizeof words.text, "%s %.80s%s%.60s%s%.160s. %.140s.",
             fault->reading.proof == FRAME_UNCERTAIN ? "Perhaps in" : "In", places->function,
             places->line ? ", " : "", line_words(places).text, cause.text[0] ? ": " : "", cause.text,
             title.text);
    return words;
}
