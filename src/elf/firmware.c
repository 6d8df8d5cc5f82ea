#include "src/elf/firmware.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "src/elf/async_tasks.h"
#include "src/elf/file_label.h"
#include "src/elf/hex_file.h"
#include "src/elf/thumb.h"
#include "src/elf/vector_table.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Addresses that agree above this bit lie in one memory, seen from one security state. */
#define ALIAS_BIT 26

struct part {
    struct elf_file file;
    uint32_t offset;
    time_t modified;
    struct symbol_table *symbols;
    struct vector_table vectors;
    bool is_secure; /* it has code that enters the Non-secure state */
    _Atomic(enum trust) trust;
};

struct firmware {
    struct part *parts;
    size_t count;
    const struct part *vectored, *secure; /* the parts whose vector tables count, or NULL */
    char **labels;                        /* one for each part, if there are several */
    char **hex_paths;
    size_t hex_count;
    const struct svd *svd;
    struct async_tasks *async; /* may be NULL */
    size_t async_file;
    bool has_code, has_wait, has_wait_without_isb;
};

bool firmware_is_elf(const char *path)
{
    uint8_t magic[SELFMAG];
    return whole_file_peek(path, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static uint32_t vector_address(const struct part *part)
{
    return part->vectors.address + part->offset;
}

/* `address` is the file's own. Without mapping symbols, an executable section is taken to be all code. */
static bool starts_instruction(const struct part *part, uint32_t address, struct stretch stretch)
{
    if (!stretch.size || address % 2 || stretch.kind == STRETCH_DATA)
        return false;
    if (stretch.kind == STRETCH_UNMARKED && !elf_file_section_at(&part->file, address)->executable)
        return false;
    /* A linker's fill may lie before a function, and a section of constants may have no mapping symbol. */
    const struct function *function = symbol_table_at(part->symbols, SYMBOL_FUNCTION, address);
    if (!function && symbol_table_at(part->symbols, SYMBOL_VARIABLE, address))
        return false;
    const uint32_t into = function ? address + part->offset - function->address : UINT32_MAX;
    return thumb_starts_instruction(stretch.bytes, MIN_OF(stretch.before, into));
}

/* Code that runs from RAM may be in a section of data, so each section is searched. */
static void find_waits(struct firmware *firmware, const struct part *part, const struct elf_section *section)
{
    firmware->has_code |= section->executable;
    for (uint32_t into = section->address % 2; into + 2 <= section->size; into += 2) {
        const uint8_t *code = section->bytes + into;
        const uint32_t size = thumb_wait_size(code, section->size - into);
        if (!size)
            continue;
        const struct stretch stretch = elf_file_stretch_at(&part->file, section->address + into);
        const bool starts = starts_instruction(part, section->address + into, stretch);
        /* Unmarked data before a wait can make it look like the second half of an instruction. */
        const bool may_start = starts || (stretch.kind == STRETCH_UNMARKED && section->executable);
        firmware->has_wait |= starts;
        firmware->has_wait_without_isb |=
            may_start && !thumb_is_isb(code + size, section->size - into - size);
    }
}

static bool leaves_secure_state(const struct part *part)
{
    for (size_t i = 0; i < part->file.section_count; i++) {
        const struct elf_section *section = &part->file.sections[i];
        for (uint32_t into = section->address % 2;
             section->bytes && section->executable && into + 2 <= section->size; into += 2) {
            const uint32_t address = section->address + into;
            if (thumb_is_branch_to_nonsecure(section->bytes + into) &&
                symbol_table_at(part->symbols, SYMBOL_FUNCTION, address) &&
                starts_instruction(part, address, elf_file_stretch_at(&part->file, address)))
                return true;
        }
    }
    return false;
}

static bool add_part(struct firmware *firmware, const struct firmware_file *file,
                     const struct firmware_content *content, struct error *error)
{
    struct part *part = &firmware->parts[firmware->count++];
    part->offset = file->offset;
    struct stat status;
    if (!content && stat(file->path, &status) == 0)
        part->modified = status.st_mtime;
    if (!elf_file_read(&part->file, file->path, content, error))
        return false;
    part->symbols = symbol_table_read(&part->file, part->offset, error);
    if (!part->symbols)
        return false;
    for (size_t i = 0; i < part->file.section_count; i++)
        if (part->file.sections[i].bytes)
            find_waits(firmware, part, &part->file.sections[i]);
    vector_table_find(&part->vectors, &part->file, part->symbols);
    part->is_secure = leaves_secure_state(part);
    return true;
}

static const struct part *higher_of(const struct part *best, const struct part *part)
{
    return part->vectors.count && (!best || vector_address(part) > vector_address(best)) ? part : best;
}

static void choose_tables(struct firmware *firmware)
{
    const struct part *const end = firmware->parts + firmware->count;
    for (const struct part *part = firmware->parts; part < end; part++)
        if (part->is_secure)
            firmware->secure = higher_of(firmware->secure, part);
    const uint32_t secure = firmware->secure ? vector_address(firmware->secure) : 0;
    for (const struct part *part = firmware->parts; part < end; part++) {
        const bool boots_secure =
            vector_address(part) < secure && vector_address(part) >> ALIAS_BIT == secure >> ALIAS_BIT;
        if (!part->is_secure && !boots_secure)
            firmware->vectored = higher_of(firmware->vectored, part);
    }
}

static void label_namesakes(struct firmware *firmware)
{
    struct firmware_file *files = must_calloc(firmware->count, sizeof *files);
    struct symbol_table **tables = must_calloc(firmware->count, sizeof(struct symbol_table *));
    for (size_t i = 0; i < firmware->count; i++) {
        files[i] = (struct firmware_file){firmware_path(firmware, i), firmware_offset(firmware, i)};
        tables[i] = firmware->parts[i].symbols;
    }
    firmware->labels = must_calloc(firmware->count, sizeof *firmware->labels);
    for (size_t i = 0; i < firmware->count; i++)
        firmware->labels[i] = file_label(files, firmware->count, i);
    symbol_tables_label_namesakes(tables, firmware->labels, firmware->count);
    free(tables);
    free(files);
}

static bool is_flash_code(const struct elf_section *section)
{
    const bool in_sram = section->address >> 29 == 1;
    return section->bytes && section->size && section->executable && !section->writable && !in_sram;
}

/* Headers and checksums lie outside functions. Without symbols, only blank bytes surely do. */
static bool may_be_patched(const struct part *part, const struct elf_section *section, uint32_t into)
{
    return symbol_table_count(part->symbols, SYMBOL_FUNCTION)
               ? !symbol_table_at(part->symbols, SYMBOL_FUNCTION, section->address + into)
               : section->bytes[into] == 0 || section->bytes[into] == 0xff;
}

/* Lays a HEX file's bytes over a section. Returns how many, or -1 if they change a function. */
static int64_t overlay(const struct part *part, struct elf_section *section, const struct hex_file *hex,
                       const struct firmware_file *given, struct error *error)
{
    const uint64_t start = (uint32_t)(section->load_address + part->offset);
    int64_t count = 0;
    for (const struct code_range *range = hex->ranges; range < hex->ranges + hex->count; range++) {
        const uint64_t first = (uint32_t)(range->address + given->offset),
                       end = MIN_OF(first + range->size, start + section->size);
        for (uint64_t at = MAX_OF(first, start); at < end; at++, count++) {
            const uint32_t into = (uint32_t)(at - start);
            if (!section->flashed)
                section->flashed = must_copy(section->bytes, section->size, 1);
            section->flashed[into] = range->bytes[at - first];
            if (section->flashed[into] != section->bytes[into] && !may_be_patched(part, section, into)) {
                error_set(error,
                          "%s was not made from %s: their code differs at 0x%08x. Give the two files of "
                          "one build.",
                          given->path, part->file.path, (unsigned)at);
                return -1;
            }
        }
    }
    return count;
}

/*
 * Only bytes at the ELF files' code are kept. The rest may be another program, settings that change at run
 * time, or option bytes and external flash that are not safe to read.
 */
static bool add_hex_file(struct firmware *firmware, const struct firmware_file *given, struct error *error)
{
    struct hex_file hex;
    bool fine = hex_file_read(&hex, given->path, error), overlaps = false;
    for (const struct part *part = firmware->parts; part < firmware->parts + firmware->count; part++) {
        for (size_t i = 0; fine && i < part->file.section_count; i++) {
            struct elf_section *section = &part->file.sections[i];
            const int64_t count = is_flash_code(section) ? overlay(part, section, &hex, given, error) : 0;
            fine = count >= 0;
            overlaps |= count > 0;
        }
    }
    if (fine && !hex.count)
        fine = error_set(error, "%s has no data records. Make it again.", given->path);
    else if (fine && !overlaps)
        fine = error_set(error,
                         "%s has none of the ELF file's code: its bytes start at 0x%08x. Give the two files "
                         "of one build, or move its addresses with -e %s@OFFSET.",
                         given->path, (unsigned)(hex.ranges[0].address + given->offset), given->path);
    hex_file_free(&hex);
    firmware->hex_paths[firmware->hex_count++] = must_strdup(given->path);
    return fine;
}

/* Each of Embassy's tasks is a copy of one generic function, so that is called after its task. */
static void find_async_tasks(struct firmware *firmware)
{
    for (size_t rank = 0; rank < firmware->count && !firmware->async; rank++) {
        firmware->async_file = firmware_file_by_rank(firmware, rank);
        firmware->async = async_tasks_find(firmware, firmware->async_file);
    }
    for (size_t i = 0; firmware->async && i < firmware->async->count; i++) {
        const struct async_task *task = &firmware->async->tasks[i];
        const struct part *part = &firmware->parts[firmware->async_file];
        const char *own = strstr(task->path, "::__embassy_main");
        char name[512];
        snprintf(name, sizeof name, "%.*s%s::{task}", own ? (int)(own - task->path) : 480, task->path,
                 own ? "::main" : "");
        if (task->is_embassy && task->entry)
            symbol_table_rename(part->symbols, task->entry - part->offset, name);
    }
}

const struct async_tasks *firmware_async_tasks(const struct firmware *firmware)
{
    return firmware && firmware->async && !firmware_is_withheld(firmware, firmware->async_file)
               ? firmware->async
               : NULL;
}

struct firmware *firmware_open_memory(const struct firmware_file *files,
                                      const struct firmware_content *contents, size_t count,
                                      struct error *error)
{
    struct firmware *firmware = must_calloc(1, sizeof *firmware);
    firmware->parts = must_calloc(count, sizeof *firmware->parts);
    firmware->hex_paths = must_calloc(count, sizeof *firmware->hex_paths);
    bool *is_hex = must_calloc(count, sizeof *is_hex), fine = true;
    for (size_t i = 0; fine && i < count; i++) {
        is_hex[i] = !contents && hex_file_format(files[i].path);
        fine = is_hex[i] || add_part(firmware, &files[i], contents ? &contents[i] : NULL, error);
    }
    /* With no ELF file to go with it, a HEX file is refused for not being one. */
    for (size_t i = 0; fine && i < count; i++)
        if (is_hex[i])
            fine = firmware->count ? add_hex_file(firmware, &files[i], error)
                                   : add_part(firmware, &files[i], NULL, error);
    free(is_hex);
    if (!fine) {
        firmware_close(firmware);
        return NULL;
    }
    choose_tables(firmware);
    if (firmware->count > 1)
        label_namesakes(firmware);
    find_async_tasks(firmware);
    return firmware;
}

struct firmware *firmware_open(const struct firmware_file *files, size_t count, struct error *error)
{
    return firmware_open_memory(files, NULL, count, error);
}

void firmware_close(struct firmware *firmware)
{
    if (!firmware)
        return;
    for (size_t i = 0; i < firmware->count; i++) {
        symbol_table_free(firmware->parts[i].symbols);
        elf_file_close(&firmware->parts[i].file);
        free(firmware->labels ? firmware->labels[i] : NULL);
    }
    async_tasks_free(firmware->async);
    free(firmware->labels);
    while (firmware->hex_count)
        free(firmware->hex_paths[--firmware->hex_count]);
    free(firmware->hex_paths);
    free(firmware->parts);
    free(firmware);
}

void firmware_set_svd(struct firmware *firmware, const struct svd *svd)
{
    firmware->svd = svd;
}

const struct svd *firmware_svd(const struct firmware *firmware)
{
    return firmware ? firmware->svd : NULL;
}

size_t firmware_file_count(const struct firmware *firmware)
{
    return firmware ? firmware->count : 0;
}

const char *firmware_path(const struct firmware *firmware, size_t file)
{
    return firmware->parts[file].file.path;
}

uint32_t firmware_offset(const struct firmware *firmware, size_t file)
{
    return firmware->parts[file].offset;
}

struct firmware_content firmware_content(const struct firmware *firmware, size_t file)
{
    const struct whole_file *content = &firmware->parts[file].file.content;
    return (struct firmware_content){content->bytes, content->size};
}

void firmware_ram_around(const struct firmware *firmware, uint32_t address, uint32_t *start, uint32_t *end)
{
    const uint64_t widest_gap =
        1024; /* bytes that alignment may leave; no hole between memories is so small */
    uint64_t low = address, high = address;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t file = 0; file < firmware_file_count(firmware); file++) {
            const struct part *part = &firmware->parts[file];
            for (size_t i = 0; i < part->file.section_count; i++) {
                const struct elf_section *section = &part->file.sections[i];
                const uint64_t from = (uint32_t)(section->address + part->offset), to = from + section->size;
                if (!section->allocated || !section->writable || from >= high + widest_gap ||
                    to + widest_gap <= low || to > UINT32_MAX || (from >= low && to <= high))
                    continue;
                low = MIN_OF(low, from);
                high = MAX_OF(high, to);
                has_grown = true;
            }
        }
    }
    *start = high > low ? (uint32_t)low : 0;
    *end = high > low ? (uint32_t)high : 0;
}

uint32_t firmware_initial_stack(const struct firmware *firmware, size_t file)
{
    const struct part *part = &firmware->parts[file];
    const struct stretch table = elf_file_stretch_at(&part->file, part->vectors.address);
    return part->vectors.count && table.size >= 4 && !table.big_endian ? load_le32(table.bytes) : 0;
}

size_t firmware_size(const struct firmware *firmware)
{
    size_t size = 0;
    for (size_t file = 0; file < firmware_file_count(firmware); file++)
        size += firmware_content(firmware, file).size;
    return size;
}

bool firmware_is_read_from(const struct firmware *firmware, const char *path)
{
    bool found = false;
    for (size_t i = 0; firmware && i < firmware->count + firmware->hex_count; i++)
        found |= path_is_same_file(path, i < firmware->count ? firmware_path(firmware, i)
                                                             : firmware->hex_paths[i - firmware->count]);
    return found;
}

static const uint8_t *flashed_bytes(const struct elf_section *section)
{
    return section->flashed ? section->flashed : section->bytes;
}

bool firmware_equals(const struct firmware *one, const struct firmware *other)
{
    bool same = one->count == other->count;
    for (size_t file = 0; same && file < one->count; file++) {
        const struct elf_file *a = &one->parts[file].file, *b = &other->parts[file].file;
        same = a->content.size == b->content.size &&
               memcmp(a->content.bytes, b->content.bytes, a->content.size) == 0;
        for (size_t i = 0; same && i < a->section_count; i++)
            same = !is_flash_code(&a->sections[i]) ||
                   memcmp(flashed_bytes(&a->sections[i]), flashed_bytes(&b->sections[i]),
                          a->sections[i].size) == 0;
    }
    return same;
}

time_t firmware_modified(const struct firmware *firmware, size_t file)
{
    return firmware->parts[file].modified;
}

bool firmware_has_symbols(const struct firmware *firmware, size_t file)
{
    return symbol_table_count(firmware->parts[file].symbols, SYMBOL_FUNCTION) > 0;
}

bool firmware_has_lines(const struct firmware *firmware, size_t file)
{
    return firmware->parts[file].file.has_lines;
}

void firmware_set_trust(const struct firmware *firmware, size_t file, enum trust trust)
{
    atomic_store_explicit(&firmware->parts[file].trust, trust, memory_order_relaxed);
}

enum trust firmware_trust(const struct firmware *firmware, size_t file)
{
    return atomic_load_explicit(&firmware->parts[file].trust, memory_order_relaxed);
}

bool firmware_is_withheld(const struct firmware *firmware, size_t file)
{
    return firmware_trust(firmware, file) >= TRUST_MISMATCHED;
}

static const struct function *symbol_at(const struct firmware *firmware, enum symbol_kind kind,
                                        uint32_t address, size_t *file)
{
    for (*file = 0; *file < firmware_file_count(firmware); ++*file) {
        const struct part *part = &firmware->parts[*file];
        const struct function *symbol = symbol_table_at(part->symbols, kind, address - part->offset);
        if (symbol)
            return symbol;
    }
    return NULL;
}

bool firmware_file_at(const struct firmware *firmware, uint32_t address, size_t *file)
{
    /* Functions first, so that an address never gets its name from one file and its line from another. */
    if (symbol_at(firmware, SYMBOL_FUNCTION, address, file))
        return true;
    for (*file = 0; *file < firmware_file_count(firmware); ++*file) {
        const struct part *part = &firmware->parts[*file];
        if (elf_file_section_at(&part->file, address - part->offset))
            return true;
    }
    return false;
}

const struct function *firmware_function_at(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    const struct function *function = symbol_at(firmware, SYMBOL_FUNCTION, address, &file);
    return function && !firmware_is_withheld(firmware, file) ? function : NULL;
}

const char *firmware_variable_at(const struct firmware *firmware, uint32_t address, uint32_t *offset)
{
    size_t file;
    const struct function *variable = symbol_at(firmware, SYMBOL_VARIABLE, address, &file);
    if (!variable || firmware_is_withheld(firmware, file))
        return NULL;
    *offset = address - variable->address;
    return variable->name;
}

/* Some start-up code, as TF-M's, has a `b .` of its own for each missing handler. `address` is the part's
 * own. */
static bool is_stub(const struct part *part, uint32_t address)
{
    const struct stretch code = elf_file_stretch_at(&part->file, address);
    return code.size >= 2 && thumb_is_endless_loop(code.bytes);
}

struct naming {
    const struct firmware *firmware;
    struct handler handler;
    size_t count;
    const char *stub; /* the first, which names an exception only if nothing else does */
};

static void add_handler(struct naming *naming, const struct part *part, uint32_t address)
{
    const char *name = vector_table_name(&part->vectors, address);
    if (!name || naming->count == HANDLER_LIMIT ||
        firmware_is_withheld(naming->firmware, (size_t)(part - naming->firmware->parts)))
        return;
    const bool shared = vector_table_shares(&part->vectors, address);
    if (!shared && is_stub(part, address)) {
        naming->stub = naming->stub ? naming->stub : name;
        return;
    }
    for (size_t i = 0; i < naming->count; i++)
        if (strcmp(naming->handler.names[i], name) == 0)
            return;
    naming->handler.shared = shared && (!naming->count || naming->handler.shared);
    naming->handler.names[naming->count++] = name;
}

static void add_from_table(struct naming *naming, const struct part *part, uint16_t exception)
{
    for (size_t i = 0; part && exception < part->vectors.count && i < HANDLER_LIMIT; i++)
        add_handler(naming, part, part->vectors.entries[exception].at[i]);
}

/* The part in which a function starts at the address, or NULL. */
static const struct part *part_with_function(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    const struct function *function = address ? symbol_at(firmware, SYMBOL_FUNCTION, address, &file) : NULL;
    return function && function->address == address ? &firmware->parts[file] : NULL;
}

struct handler firmware_handler(const struct firmware *firmware, uint16_t exception,
                                const struct handlers *live)
{
    struct naming naming = {.firmware = firmware};
    bool is_known = false;
    for (size_t i = 0; firmware && live && i < HANDLER_LIMIT; i++) {
        const struct part *part = part_with_function(firmware, live->at[i]);
        const bool dispatches = part && dispatch_owns(&part->vectors.dispatch, live->at[i] - part->offset);
        naming.handler.is_live |= part && !dispatches;
        if (dispatches)
            add_from_table(&naming, part, exception);
        else if (part)
            add_handler(&naming, part, live->at[i] - part->offset);
        is_known |= part != NULL;
    }
    if (firmware && !is_known) {
        add_from_table(&naming, firmware->vectored, exception);
        add_from_table(&naming, firmware->secure, exception);
    }
    return naming.count ? naming.handler : (struct handler){.names = {naming.stub}};
}

bool firmware_follow_vector(const struct firmware *firmware, const struct word_reader *memory,
                            uint16_t exception, struct handlers *handlers)
{
    for (const struct part *part = firmware->parts; part < firmware->parts + firmware->count; part++)
        if (dispatch_owns(&part->vectors.dispatch, handlers->at[0] - part->offset))
            return dispatch_follow(&part->vectors.dispatch, memory, part->offset, exception, handlers);
    return true;
}

bool firmware_is_default_handler(const struct firmware *firmware, uint32_t address)
{
    const struct part *part = part_with_function(firmware, address);
    if (!part || dispatch_owns(&part->vectors.dispatch, address - part->offset))
        return false;
    return !vector_table_name(&part->vectors, address - part->offset) ||
           is_stub(part, address - part->offset);
}

size_t firmware_file_by_rank(const struct firmware *firmware, size_t rank)
{
    const size_t application = firmware->vectored ? (size_t)(firmware->vectored - firmware->parts) : 0;
    return !rank ? application : rank - (rank <= application);
}

bool firmware_has_secure_file(const struct firmware *firmware)
{
    return firmware->secure;
}

bool firmware_symbol_range(const struct firmware *firmware, const char *name, struct address_range *range)
{
    for (size_t rank = 0; rank < firmware_file_count(firmware); rank++) {
        const size_t file = firmware_file_by_rank(firmware, rank);
        struct extent extent;
        if (symbol_table_find(firmware->parts[file].symbols, name, &extent)) {
            *range = (struct address_range){extent.address + firmware->parts[file].offset, extent.size};
            return true;
        }
    }
    return false;
}

bool firmware_symbol(const struct firmware *firmware, const char *name, uint32_t *address)
{
    struct address_range range;
    if (!firmware_symbol_range(firmware, name, &range))
        return false;
    *address = range.address;
    return true;
}

void firmware_visit_functions(const struct firmware *firmware,
                              void (*visit)(void *context, const struct function *function), void *context)
{
    for (size_t file = 0; file < firmware->count; file++) {
        struct symbol_table *symbols = firmware->parts[file].symbols;
        const size_t count =
            firmware_is_withheld(firmware, file) ? 0 : symbol_table_count(symbols, SYMBOL_FUNCTION);
        for (size_t i = 0; i < count; i++) {
            const struct function *function =
                symbol_table_function_from(symbols, symbol_table_extent(symbols, SYMBOL_FUNCTION, i).address);
            if (function)
                visit(context, function);
        }
    }
}

void firmware_visit_sections(const struct firmware *firmware,
                             void (*visit)(void *context, const struct firmware *firmware,
                                           struct code_range section),
                             void *context)
{
    for (size_t file = 0; file < firmware->count; file++) {
        const struct part *part = &firmware->parts[file];
        for (size_t i = 0; i < part->file.section_count && !firmware_is_withheld(firmware, file); i++) {
            const struct elf_section *section = &part->file.sections[i];
            if (section->bytes)
                visit(context, firmware,
                      (struct code_range){section->address + part->offset, section->size, section->bytes});
        }
    }
}

static size_t list_code(const struct firmware *firmware, bool flashed, struct code_range *ranges, size_t most)
{
    size_t count = 0;
    for (const struct part *part = firmware->parts; part < firmware->parts + firmware->count; part++) {
        for (size_t i = 0; i < part->file.section_count && count < most; i++) {
            const struct elf_section *section = &part->file.sections[i];
            if (is_flash_code(section))
                ranges[count++] = (struct code_range){section->address + part->offset, section->size,
                                                      flashed ? flashed_bytes(section) : section->bytes};
        }
    }
    return count;
}

size_t firmware_code(const struct firmware *firmware, struct code_range *ranges, size_t most)
{
    return list_code(firmware, false, ranges, most);
}

void firmware_expect_in_flash(const struct firmware *firmware, struct firmware_info *info)
{
    info->code_count = list_code(firmware, true, info->code, CODE_RANGE_LIMIT);
    info->has_hex_file = firmware->hex_count;
}

struct stretch firmware_stretch_at(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    if (!firmware_file_at(firmware, address, &file) || firmware_is_withheld(firmware, file))
        return (struct stretch){0};
    const struct part *part = &firmware->parts[file];
    return elf_file_stretch_at(&part->file, address - part->offset);
}

bool firmware_has_wait(const struct firmware *firmware)
{
    return firmware && firmware->has_wait;
}

bool firmware_waits_at(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    if (!firmware_has_wait(firmware) || !firmware_file_at(firmware, address, &file) ||
        firmware_is_withheld(firmware, file))
        return false;
    const struct part *part = &firmware->parts[file];
    const struct stretch stretch = elf_file_stretch_at(&part->file, address - part->offset);
    return thumb_wait_size(stretch.bytes, stretch.size) &&
           starts_instruction(part, address - part->offset, stretch);
}

bool firmware_waits_are_followed_by_isb(const struct firmware *firmware)
{
    return firmware && firmware->has_code && !firmware->has_wait_without_isb;
}

enum spot firmware_spot(const struct firmware *firmware, uint32_t address, size_t *file)
{
    if (!firmware_file_at(firmware, address, file))
        return SPOT_ELSEWHERE;
    const struct part *part = &firmware->parts[*file];
    const uint32_t own = address - part->offset;
    const struct function *function = symbol_table_at(part->symbols, SYMBOL_FUNCTION, own);
    struct stretch stretch = elf_file_stretch_at(&part->file, own);
    if (!stretch.size)
        return function ? SPOT_INSTRUCTION : SPOT_ELSEWHERE; /* such as a named function in ROM */
    if (stretch.kind == STRETCH_DATA && !function)
        return SPOT_ELSEWHERE;
    /* Code from a library without mapping symbols comes under the last one before it. */
    if (stretch.kind == STRETCH_DATA && stretch.before > address - function->address)
        stretch.kind = STRETCH_UNMARKED;
    if (starts_instruction(part, own, stretch))
        return SPOT_INSTRUCTION;
    if (stretch.kind == STRETCH_DATA)
        return SPOT_UNLIKELY;
    const bool is_variable = !function && symbol_table_at(part->symbols, SYMBOL_VARIABLE, own);
    if (is_variable ||
        (stretch.kind == STRETCH_UNMARKED && !elf_file_section_at(&part->file, own)->executable))
        return SPOT_ELSEWHERE;
    return stretch.kind == STRETCH_THUMB ? SPOT_BETWEEN : SPOT_UNLIKELY;
}

uint32_t firmware_size_from(const struct firmware *firmware, size_t file, uint32_t address)
{
    const struct part *part = &firmware->parts[file];
    const struct function *function = symbol_table_at(part->symbols, SYMBOL_FUNCTION, address - part->offset);
    return function && function->address == address ? function->size : 0;
}
