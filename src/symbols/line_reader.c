/*
 * libdw reads the entries, and the index of ranges is our own: libdw's look-ups need .debug_aranges, which
 * clang omits, miss what link-time optimisation inlined, and take discarded code for real. libbfd is asked
 * where that gives no line and the file has what libdw cannot read.
 */
#include "src/symbols/line_reader.h"

#include "probe/base/memory.h"
#include "src/elf/debug_info.h"
#include "src/elf/demangle.h"
#include "src/symbols/line_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 512
#define NO_SCOPE SIZE_MAX

struct unit {
    const char *built_in;
    struct line_table lines;
    const char **paths; /* pooled, by file; each is NULL until it is first asked for */
};

/* A function, or one inlined call within it. */
struct scope {
    Dwarf_Off entry;
    size_t caller;               /* NO_SCOPE for a function */
    size_t first_call, end_call; /* a function's part of the reader's `calls` */
    bool is_read;                /* the next two are taken from the entry at the first look-up */
    const char *name;
    struct frame call;
};

/* The addresses of a scope or a sequence. */
struct span {
    uint32_t low, high;
    uint32_t reach; /* once sorted, the highest end of this and all before it */
    size_t unit, item;
};

struct spans {
    struct span *all;
    size_t count, capacity;
};

struct line_reader {
    const struct firmware *firmware;
    uint32_t offset; /* of the file's addresses */
    bool has_stabs;
    struct libbfd_lines libbfd;
    char *bytes; /* a copy, since libelf writes to it when it decompresses a section */
    Elf *elf;
    struct debug_info info;
    Dwarf_Off reached; /* by the walk that makes the index */
    struct line_sections sections;
    struct unit *units;
    struct scope *scopes;
    size_t unit_count, unit_capacity, scope_count, scope_capacity;
    struct spans functions, sequences; /* sorted */
    struct spans calls;                /* each before those inlined into it */
    const struct function *at_zero;    /* the real function at address 0, until its entry is found */
};

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number : otherwise;
}

static const char *name_of(Dwarf_Die *entry)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const char *name = text_of(entry, attributes[i]);
        if (name && name[0])
            return name;
    }
    return NULL;
}

static bool is_name_of(const char *name, const struct function *symbol)
{
    if (!name)
        return false;
    char *demangled = demangle(name), *given = without_clone_suffix(demangled ? demangled : name),
         *plain = without_clone_suffix(symbol->name);
    const bool same = strcmp(given, plain) == 0;
    free(demangled);
    free(given);
    free(plain);
    return same;
}

static void add_sequence(struct line_reader *reader, size_t unit, size_t index)
{
    const struct line_sequence *sequence = &reader->units[unit].lines.sequences[index];
    APPEND(reader->sequences.all, reader->sequences.count, reader->sequences.capacity,
           (struct span){.low = sequence->low, .high = sequence->high, .unit = unit, .item = index});
}

/* Of the unit's sequences at 0, the function's own is the one that starts soonest after its declaration. */
static void add_sequence_at_zero(struct line_reader *reader, Dwarf_Die *function, uint32_t size)
{
    const struct line_table *lines = &reader->units[reader->unit_count - 1].lines;
    const Dwarf_Word declared = number_of(function, DW_AT_decl_line, 0);
    size_t best = 0;
    uint32_t best_line = UINT32_MAX;
    for (size_t i = 0; i < lines->sequence_count; i++) {
        const struct line_sequence *sequence = &lines->sequences[i];
        if (sequence->low == 0 && sequence->high >= size && sequence->first_line >= declared &&
            sequence->first_line < best_line) {
            best = i;
            best_line = sequence->first_line;
        }
    }
    if (best_line != UINT32_MAX)
        add_sequence(reader, reader->unit_count - 1, best);
}

static bool claim_zero(struct line_reader *reader, Dwarf_Die *function, uint32_t size)
{
    if (!reader->at_zero || reader->at_zero->size != size || !is_name_of(name_of(function), reader->at_zero))
        return false;
    reader->at_zero = NULL;
    add_sequence_at_zero(reader, function, size);
    return true;
}

/* Returns NO_SCOPE for a function that has no code in the ELF file. */
static size_t add_scope(struct line_reader *reader, Dwarf_Die *entry, size_t caller)
{
    struct spans *spans = caller == NO_SCOPE ? &reader->functions : &reader->calls;
    const size_t before = spans->count;
    Dwarf_Addr base, low, high;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &low, &high)) > 0;) {
        const struct span span = {.low = (uint32_t)low & ~1U,
                                  .high = (uint32_t)high & ~1U,
                                  .unit = reader->unit_count - 1,
                                  .item = reader->scope_count};
        if (span.low < span.high && (span.low || caller != NO_SCOPE || claim_zero(reader, entry, span.high)))
            APPEND(spans->all, spans->count, spans->capacity, span);
    }
    if (spans->count == before && caller == NO_SCOPE)
        return NO_SCOPE;
    return APPEND(reader->scopes, reader->scope_count, reader->scope_capacity,
                  (struct scope){dwarf_dieoffset(entry), caller, reader->calls.count, reader->calls.count,
                                 .is_read = false});
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it */
static void add_children(struct line_reader *reader, Dwarf_Die *parent, size_t around, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &entry) != 0)
        return;
    do {
        if (!debug_info_is_ahead(&entry, &reader->reached))
            return;
        const int tag = dwarf_tag(&entry);
        size_t scope = around;
        if (tag == DW_TAG_subprogram)
            scope = add_scope(reader, &entry, NO_SCOPE);
        else if (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)
            scope = add_scope(reader, &entry, around);
        add_children(reader, &entry, scope, depth + 1);
        if (tag == DW_TAG_subprogram && scope != NO_SCOPE)
            reader->scopes[scope].end_call = reader->calls.count;
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static void add_unit(struct line_reader *reader, Dwarf_Die *root)
{
    struct unit unit = {.built_in = text_of(root, DW_AT_comp_dir)};
    line_table_read(&unit.lines, &reader->sections, (size_t)number_of(root, DW_AT_stmt_list, SIZE_MAX));
    if (unit.lines.sequence_count == 0) {
        line_table_free(&unit.lines);
        return;
    }
    unit.paths = (const char **)must_calloc(unit.lines.file_count + 1, sizeof *unit.paths);
    const size_t index = APPEND(reader->units, reader->unit_count, reader->unit_capacity, unit);
    for (size_t i = 0; i < unit.lines.sequence_count; i++)
        if (unit.lines.sequences[i].low != 0)
            add_sequence(reader, index, i);
    add_children(reader, root, NO_SCOPE, 0);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    /* Look-ups go backwards, and the first in the file is the copy that the linker kept. */
    if (a->unit != b->unit)
        return a->unit > b->unit ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

static void sort_spans(struct spans *spans)
{
    if (spans->count)
        qsort(spans->all, spans->count, sizeof *spans->all, compare_spans);
    uint32_t reach = 0;
    for (size_t i = 0; i < spans->count; i++)
        spans->all[i].reach = reach = MAX_OF(reach, spans->all[i].high);
}

struct line_reader *line_reader_open(const struct firmware *firmware, size_t file)
{
    struct line_reader *reader = must_calloc(1, sizeof *reader);
    const struct firmware_content content = reader->libbfd.content = firmware_content(firmware, file);
    reader->firmware = firmware;
    reader->offset = firmware_offset(firmware, file);
    const struct function *first = firmware_function_at(firmware, reader->offset);
    reader->at_zero = first && first->address == reader->offset ? first : NULL;
    reader->bytes = must_copy(content.bytes, content.size, 1);
    reader->elf = elf_memory(reader->bytes, content.size);
    reader->info = debug_info_open(reader->elf);
    reader->has_stabs = debug_info_section(reader->elf, "stab").size;
    if (!reader->info.dwarf)
        return reader;
    reader->sections = (struct line_sections){
        .lines = debug_info_section(reader->elf, "debug_line"),
        .line_strings = debug_info_section(reader->elf, "debug_line_str"),
        .strings = debug_info_section(reader->elf, "debug_str"),
        .big_endian = content.bytes[EI_DATA] == ELFDATA2MSB,
    };
    size_t header_size;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(reader->info.dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die root;
        if (dwarf_offdie(reader->info.dwarf, at + header_size, &root))
            add_unit(reader, &root);
    }
    sort_spans(&reader->functions);
    sort_spans(&reader->sequences);
    return reader;
}

void line_reader_close(struct line_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->unit_count; i++) {
        line_table_free(&reader->units[i].lines);
        free((void *)reader->units[i].paths);
    }
    free(reader->units);
    free(reader->scopes);
    free(reader->functions.all);
    free(reader->sequences.all);
    free(reader->calls.all);
    libbfd_lines_close(&reader->libbfd);
    debug_info_close(&reader->info);
    elf_end(reader->elf);
    free(reader->bytes);
    free(reader);
}

/* Where several hold the address, one from the same unit as `partner` wins. */
static const struct span *span_at(const struct spans *spans, uint32_t address, const struct span *partner)
{
    size_t after = 0;
    for (size_t end = spans->count; after < end;) {
        const size_t middle = after + (end - after) / 2;
        if (spans->all[middle].low > address)
            end = middle;
        else
            after = middle + 1;
    }
    const struct span *found = NULL;
    for (; after > 0 && spans->all[after - 1].reach > address; after--) {
        const struct span *span = &spans->all[after - 1];
        if (address >= span->high)
            continue;
        if (!partner || span->unit == partner->unit)
            return span;
        found = found ? found : span;
    }
    return found;
}

static size_t innermost_scope(const struct line_reader *reader, size_t function, uint32_t address)
{
    const struct scope *scope = &reader->scopes[function];
    for (size_t i = scope->end_call; i > scope->first_call; i--) {
        const struct span *call = &reader->calls.all[i - 1];
        if (call->low <= address && address < call->high)
            return call->item;
    }
    return function;
}

static const char *path_of(const struct unit *unit, uint64_t file, struct string_pool *strings)
{
    if (file >= unit->lines.file_count)
        return NULL;
    char *path = unit->paths[file] ? NULL : line_table_path(&unit->lines, file, unit->built_in);
    if (path)
        unit->paths[file] = string_pool_path(strings, path);
    free(path);
    return unit->paths[file];
}

static const struct scope *read_scope(struct line_reader *reader, size_t index, const struct unit *unit,
                                      struct string_pool *strings)
{
    struct scope *scope = &reader->scopes[index];
    Dwarf_Die entry;
    if (!scope->is_read && dwarf_offdie(reader->info.dwarf, scope->entry, &entry)) {
        const char *name = name_of(&entry);
        scope->name = name ? string_pool_name(strings, name) : NULL;
        if (scope->caller != NO_SCOPE)
            scope->call =
                (struct frame){.file = path_of(unit, number_of(&entry, DW_AT_call_file, UINT64_MAX), strings),
                               .line = (uint32_t)number_of(&entry, DW_AT_call_line, 0)};
    }
    scope->is_read = true;
    return scope;
}

/* Names the first frame, and adds its callers. */
static size_t add_callers(struct line_reader *reader, const struct span *function, uint32_t address,
                          struct string_pool *strings, struct frame *frames)
{
    size_t index = innermost_scope(reader, function->item, address);
    for (size_t depth = 1;;) {
        const struct scope *scope = read_scope(reader, index, &reader->units[function->unit], strings);
        frames[depth - 1].function = scope->name;
        if (!scope->call.file)
            return depth;
        depth = MIN_OF(depth + 1, FRAME_LIMIT);
        frames[depth - 1] = scope->call;
        index = scope->caller;
    }
}

static size_t ask_libdw(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                        struct frame *frames)
{
    const struct span *function = span_at(&reader->functions, address, NULL);
    const struct span *sequence = span_at(&reader->sequences, address, function);
    if (!sequence)
        return 0;
    const struct unit *unit = &reader->units[sequence->unit];
    const struct line_row *row =
        line_table_row(&unit->lines, &unit->lines.sequences[sequence->item], address);
    const char *file = row && row->line ? path_of(unit, row->file, strings) : NULL;
    if (!file)
        return 0;
    frames[0] = (struct frame){.file = file, .line = row->line};
    return function ? add_callers(reader, function, address, strings, frames) : 1;
}

static size_t ask_libbfd(struct line_reader *reader, uint32_t address, const struct function *symbol,
                         struct string_pool *strings, struct frame *frames)
{
    if (!symbol || (reader->unit_count && !reader->has_stabs))
        return 0;
    const size_t depth = libbfd_lines_locate(&reader->libbfd, address, strings, frames);
    /* For code that has no stabs, libbfd gives the last line of the function before it. */
    return depth && reader->has_stabs && !is_name_of(frames[depth - 1].function, symbol) ? 0 : depth;
}

size_t line_reader_locate(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame frames[FRAME_LIMIT])
{
    const struct function *symbol = firmware_function_at(reader->firmware, address);
    size_t depth = ask_libdw(reader, address - reader->offset, strings, frames);
    if (!depth)
        depth = ask_libbfd(reader, address - reader->offset, symbol, strings, frames);
    /* DWARF may have no name, or another alias; the symbol is what the list of functions shows. */
    if (depth && symbol) {
        char *name = without_clone_suffix(symbol->name);
        frames[depth - 1].function = string_pool_name(strings, name);
        free(name);
    }
    return depth;
}
