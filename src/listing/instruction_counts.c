#include "src/listing/instruction_counts.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/format.h"
#include "src/format/json_lines.h"
#include "src/format/text_table.h"
#include "src/query/names.h"
#include "src/snapshot/call_tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RECENT_PLACES 16384

struct place {
    uint32_t address;
    uint16_t build;
    bool is_branch; /* that may go either way */
    uint64_t runs, failures;
    struct frame line; /* found only for printing */
};

struct instruction_counts {
    struct call_tree index; /* of roots alone, one for each address */
    struct place *places;
    size_t capacity;
    uint16_t recent_build;
    struct recent_place {
        uint32_t odd_address, index; /* the first is 0 in a free one */
    } recent[RECENT_PLACES];         /* by the low bits of an address */
};

struct instruction_counts *instruction_counts_new(void)
{
    return must_calloc(1, sizeof(struct instruction_counts));
}

void instruction_counts_free(struct instruction_counts *counts)
{
    if (!counts)
        return;
    call_tree_free(&counts->index);
    free(counts->places);
    free(counts);
}

static uint32_t find_place(struct instruction_counts *counts, uint16_t build, uint32_t address)
{
    const size_t count = counts->index.count;
    const size_t at =
        call_tree_find(&counts->index, (struct call_path){NO_CALLER, address, .build = build}, SIZE_MAX);
    if (at == count) {
        counts->places = must_reserve(counts->places, &counts->capacity, count + 1, sizeof *counts->places);
        counts->places[at] = (struct place){address, build, .is_branch = false};
    }
    return (uint32_t)at;
}

void instruction_counts_take(struct instruction_counts *counts, uint16_t build,
                             const struct traced_step *steps, size_t count)
{
    if (build != counts->recent_build)
        memset(counts->recent, 0, sizeof counts->recent);
    counts->recent_build = build;
    for (const struct traced_step *step = steps; step < steps + count; step++) {
        if (step->kind != TRACED_INSTRUCTION)
            continue;
        struct recent_place *recent = &counts->recent[step->address / 2 % RECENT_PLACES];
        if (recent->odd_address != (step->address | 1))
            *recent = (struct recent_place){step->address | 1, find_place(counts, build, step->address)};
        struct place *place = &counts->places[recent->index];
        place->runs++;
        if (step->traits) {
            place->failures += (step->traits & TRACED_FAILED) != 0;
            place->is_branch |= (step->traits & TRACED_MAY_BRANCH) != 0;
        }
    }
}

static int compare_lines(const struct place *a, const struct place *b)
{
    const int files = strcmp(a->line.file, b->line.file);
    return a->build != b->build ? a->build - b->build
           : files              ? files
                                : (a->line.line > b->line.line) - (a->line.line < b->line.line);
}

static int by_line(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    const int lines = compare_lines(a, b);
    return lines ? lines : (a->address > b->address) - (a->address < b->address);
}

struct printer {
    FILE *to;
    struct text_table *lines, *branches; /* NULL for JSON */
    bool has_gaps;
    struct format_style style;
};

/* `other` is a line's instructions, or the times that a branch was not taken. */
static void print_row(const struct printer *printer, const struct place *place, bool is_branch,
                      uint64_t count, uint64_t other)
{
    struct text_table *table = is_branch ? printer->branches : printer->lines;
    const enum certainty certainty = printer->has_gaps ? FIGURE_AT_LEAST : FIGURE_EXACT;
    char text[320];
    if (!table) {
        fprintf(printer->to, "{\"event\":\"%s\"", is_branch ? "branch" : "line");
        json_line_text(printer->to, "file", place->line.line ? place->line.file : NULL);
        json_line_number(printer->to, "line", place->line.line, place->line.line);
        json_line_text(printer->to, "function", place->line.function);
        json_line_number(printer->to, "address", true, place->address);
        json_line_number(printer->to, is_branch ? "taken" : "count", true, count);
        json_line_number(printer->to, is_branch ? "not_taken" : "instructions", true, other);
        fprintf(printer->to, ",\"exact\":%s}\n", printer->has_gaps ? "false" : "true");
        return;
    }
    text_table_add(table, format_whole((struct figure){(double)count, certainty, 0}, printer->style).text);
    text_table_add(table, format_whole((struct figure){(double)other, certainty, 0}, printer->style).text);
    snprintf(text, sizeof text, "0x%08" PRIx32, place->address);
    text_table_add(table, text);
    snprintf(text, sizeof text, "%.256s:%" PRIu32, name_of_file(place->line.file), place->line.line);
    text_table_add(table, place->line.line ? text : "");
    text_table_add(table, place->line.function ? place->line.function : "");
}

static struct frame find_line(struct image_store *store, const struct place *place)
{
    const struct location *location = image_store_locate(store, place->build, place->address, LOOKUP_WAIT);
    const struct function *function =
        firmware_function_at(image_store_firmware(store, place->build), place->address);
    /* Code with no lines has a row for each function. */
    return location->depth
               ? location->frames[0]
               : (struct frame){function ? function->name : NULL, function ? function->name : "", 0};
}

void instruction_counts_print(const struct instruction_counts *counts, FILE *to, struct image_store *store,
                              bool json, bool has_gaps)
{
    static const char *const of_lines[] = {"RAN", "INSTRUCTIONS", "<FROM", "<LINE", "<FUNCTION", NULL};
    static const char *const of_branches[] = {"TAKEN", "NOT TAKEN", "<AT", "<LINE", "<FUNCTION", NULL};
    const struct printer printer = {to,
                                    json ? NULL : text_table_new(of_lines),
                                    json ? NULL : text_table_new(of_branches),
                                    has_gaps,
                                    {.ascii = !text_locale_is_utf8()}};
    const size_t count = counts->index.count;
    struct place *places = must_calloc(count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[i] = counts->places[i];
        places[i].line = find_line(store, &places[i]);
    }
    qsort(places, count, sizeof *places, by_line);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t most = 0, all = 0;
        for (; end < count && compare_lines(&places[first], &places[end]) == 0; end++) {
            most = MAX_OF(most, places[end].runs);
            all += places[end].runs;
        }
        print_row(&printer, &places[first], false, most, all);
    }
    for (const struct place *place = places; place < places + count; place++)
        if (place->is_branch)
            print_row(&printer, place, true, place->runs - place->failures, place->failures);
    if (!json) {
        text_table_finish(printer.lines, "Lines, each as often as its commonest instruction", to,
                          printer.style.ascii);
        text_table_finish(printer.branches, "Conditional branches", to, printer.style.ascii);
    }
    free(places);
}
