#include "src/symbols/line_table.h"

#include "probe/base/memory.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Past the end, every read gives zero or empty text. */
struct cursor {
    const uint8_t *at, *end;
    bool big_endian, failed;
};

struct program {
    const struct line_sections *sections;
    struct line_table *table;
    size_t offset_size;
    uint8_t step, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;

    struct line_row row;
    uint32_t origin; /* the first address that the sequence set */
    uint32_t first_line;
    bool placed;
    size_t first_row;
};

static bool has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end;
}

static void give_up(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

static struct cursor take(struct cursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        give_up(cursor);
        return *cursor;
    }
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, cursor->big_endian, false};
}

static uint64_t take_fixed(struct cursor *cursor, size_t size)
{
    const struct cursor bytes = take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; !bytes.failed && i < size; i++)
        value = value << 8 | bytes.at[cursor->big_endian ? i : size - 1 - i];
    return value;
}

static uint8_t take_byte(struct cursor *cursor)
{
    return (uint8_t)take_fixed(cursor, 1);
}

static uint64_t take_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = take_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift << 7 : value;
    }
    give_up(cursor);
    return 0;
}

static uint64_t take_number(struct cursor *cursor)
{
    return take_leb(cursor, false);
}

static const char *take_text(struct cursor *cursor)
{
    const char *text = (const char *)cursor->at;
    return take(cursor, strnlen(text, (size_t)(cursor->end - cursor->at)) + 1).failed ? "" : text;
}

static const char *text_at(struct firmware_content section, uint64_t offset)
{
    if (offset >= section.size)
        return "";
    return take_text(&(struct cursor){.at = section.bytes + offset, .end = section.bytes + section.size});
}

/* Takes nothing more if the name is empty, which ends a list. */
static bool take_early_file(struct line_table *table, struct cursor *cursor)
{
    const char *name = take_text(cursor);
    if (!name[0])
        return false;
    const uint64_t directory = take_number(cursor);
    take_number(cursor); /* time */
    take_number(cursor); /* size */
    APPEND(table->files, table->file_count, table->file_capacity, (struct line_file){name, directory});
    return true;
}

/* Before version 5, both lists count from 1. */
static void take_early_lists(struct line_table *table, struct cursor *cursor)
{
    const char *directory = "";
    do {
        APPEND(table->directories, table->directory_count, table->directory_capacity, directory);
        directory = take_text(cursor);
    } while (directory[0]);
    APPEND(table->files, table->file_count, table->file_capacity, (struct line_file){"", 0});
    while (take_early_file(table, cursor))
        continue;
}

struct field {
    const char *text;
    uint64_t number;
};

static struct field take_field(const struct program *program, struct cursor *cursor, uint64_t form)
{
    switch (form) {
    case DW_FORM_string:
        return (struct field){take_text(cursor), 0};
    case DW_FORM_strp:
        return (struct field){text_at(program->sections->strings, take_fixed(cursor, program->offset_size)),
                              0};
    case DW_FORM_line_strp:
        return (struct field){
            text_at(program->sections->line_strings, take_fixed(cursor, program->offset_size)), 0};
    case DW_FORM_udata:
        return (struct field){"", take_number(cursor)};
    case DW_FORM_data1:
        return (struct field){"", take_byte(cursor)};
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
        return (struct field){"", take_fixed(cursor, (size_t)2 << (form - DW_FORM_data2))};
    case DW_FORM_data16:
    case DW_FORM_block:
        take(cursor, form == DW_FORM_block ? take_number(cursor) : 16);
        return (struct field){"", 0};
    default:
        give_up(cursor);
        return (struct field){"", 0};
    }
}

static void take_described_list(const struct program *program, struct cursor *cursor, bool of_files)
{
    struct line_table *table = program->table;
    const unsigned field_count = take_byte(cursor);
    const struct cursor formats = *cursor;
    for (unsigned i = 0; i < 2 * field_count; i++)
        take_number(cursor);
    for (uint64_t left = take_number(cursor); left && field_count && !cursor->failed; left--) {
        struct cursor format = formats;
        struct line_file entry = {"", 0};
        for (unsigned i = 0; i < field_count; i++) {
            const uint64_t content = take_number(&format);
            const struct field field = take_field(program, cursor, take_number(&format));
            if (content == DW_LNCT_path)
                entry.name = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = field.number;
        }
        if (of_files)
            APPEND(table->files, table->file_count, table->file_capacity, entry);
        else
            APPEND(table->directories, table->directory_count, table->directory_capacity, entry.name);
    }
}

static bool take_header(struct program *program, struct cursor *unit)
{
    const uint64_t version = take_fixed(unit, 2);
    if (version < 2 || version > 5)
        return false;
    if (version == 5)
        take(unit, 2); /* the sizes of an address and a segment */
    struct cursor header = take(unit, take_fixed(unit, program->offset_size));
    program->step = take_byte(&header);
    take(&header, version >= 4 ? 2 : 1); /* operations per instruction, and whether rows are statements */
    program->line_base = (int8_t)take_byte(&header);
    program->line_range = take_byte(&header);
    program->opcode_base = take_byte(&header);
    program->operand_counts = take(&header, program->opcode_base - 1U).at;
    if (version == 5) {
        take_described_list(program, &header, false);
        take_described_list(program, &header, true);
    } else {
        take_early_lists(program->table, &header);
    }
    return !header.failed && program->line_range;
}

static void start_sequence(struct program *program)
{
    program->row = (struct line_row){.file = 1, .line = 1};
    program->origin = 0;
    program->placed = false;
    program->first_row = program->table->row_count;
}

static void add_row(struct program *program)
{
    struct line_table *table = program->table;
    struct line_row row = program->row;
    row.address &= ~1U; /* some assemblers leave the Thumb bit in */
    if (table->row_count == program->first_row)
        program->first_line = row.line;
    if (table->row_count > program->first_row && table->rows[table->row_count - 1].address == row.address)
        table->rows[table->row_count - 1] = row;
    else
        APPEND(table->rows, table->row_count, table->row_capacity, row);
}

static void end_sequence(struct program *program)
{
    struct line_table *table = program->table;
    const struct line_sequence sequence = {program->origin & ~1U, program->row.address & ~1U,
                                           program->first_line, program->first_row,
                                           table->row_count - program->first_row};
    if (sequence.row_count && sequence.low < sequence.high)
        APPEND(table->sequences, table->sequence_count, table->sequence_capacity, sequence);
    start_sequence(program);
}

static void run_extended(struct program *program, struct cursor operation)
{
    switch (take_byte(&operation)) {
    case DW_LNE_end_sequence:
        end_sequence(program);
        break;
    case DW_LNE_set_address:
        program->row.address = (uint32_t)take_fixed(&operation, (size_t)(operation.end - operation.at));
        if (!program->placed)
            program->origin = program->row.address;
        program->placed = true;
        break;
    case DW_LNE_define_file:
        take_early_file(program->table, &operation);
        break;
    default:
        break;
    }
}

static void advance(struct program *program, uint64_t steps)
{
    program->row.address += (uint32_t)(steps * program->step);
}

static void run_operation(struct program *program, struct cursor *cursor)
{
    const unsigned opcode = take_byte(cursor);
    if (opcode >= program->opcode_base) {
        const unsigned both = opcode - program->opcode_base;
        advance(program, both / program->line_range);
        program->row.line += (uint32_t)program->line_base + both % program->line_range;
        add_row(program);
        return;
    }
    switch (opcode) {
    case 0: /* an extended opcode follows */
        run_extended(program, take(cursor, take_number(cursor)));
        break;
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        advance(program, take_number(cursor));
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)take_leb(cursor, true);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)take_number(cursor);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (255U - program->opcode_base) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->row.address += (uint32_t)take_fixed(cursor, 2);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            take_number(cursor);
    }
}

size_t line_table_read(struct line_table *table, const struct line_sections *sections, size_t offset)
{
    *table = (struct line_table){0};
    const struct firmware_content lines = sections->lines;
    if (offset >= lines.size)
        return lines.size;
    struct cursor rest = {lines.bytes + offset, lines.bytes + lines.size, sections->big_endian, false};
    struct program program = {.sections = sections, .table = table, .offset_size = 4};
    uint64_t length = take_fixed(&rest, 4);
    if (length == UINT32_MAX) {
        program.offset_size = 8;
        length = take_fixed(&rest, 8);
    }
    struct cursor unit = take(&rest, length);
    if (take_header(&program, &unit))
        for (start_sequence(&program); has_more(&unit);)
            run_operation(&program, &unit);
    return (size_t)(rest.at - lines.bytes);
}

void line_table_free(struct line_table *table)
{
    free(table->directories);
    free(table->files);
    free(table->rows);
    free(table->sequences);
}

const struct line_row *line_table_row(const struct line_table *table, const struct line_sequence *sequence,
                                      uint32_t address)
{
    const struct line_row *first = &table->rows[sequence->first_row], *after = first;
    for (size_t count = sequence->row_count; count;) {
        const size_t half = count / 2;
        const bool later = after[half].address <= address;
        after += later ? half + 1 : 0;
        count = later ? count - half - 1 : half;
    }
    return after > first ? after - 1 : NULL;
}

static bool is_absolute(const char *path)
{
    return path[0] == '/' || path[0] == '\\' || (isalpha((unsigned char)path[0]) && path[1] == ':');
}

/* Takes `path` over. */
static char *under(const char *directory, char *path)
{
    if (!directory || !directory[0] || is_absolute(path))
        return path;
    const size_t length = strlen(directory), size = length + strlen(path) + 2;
    char *joined = must_calloc(size, 1);
    snprintf(joined, size, "%s%s%s", directory, strchr("/\\", directory[length - 1]) ? "" : "/", path);
    free(path);
    return joined;
}

char *line_table_path(const struct line_table *table, uint64_t file, const char *built_in)
{
    if (file >= table->file_count || !table->files[file].name[0])
        return NULL;
    const struct line_file *entry = &table->files[file];
    const char *directory =
        entry->directory < table->directory_count ? table->directories[entry->directory] : "";
    char *path = under(directory, must_strdup(entry->name));
    /* In version 5 the first directory is the compilation directory itself, which may be relative. */
    return entry->directory == 0 && directory[0] ? path : under(built_in, path);
}
