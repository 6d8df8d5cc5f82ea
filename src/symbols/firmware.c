#include "src/symbols/firmware.h"

#include "probe/base/memory.h"
#include "src/symbols/vector_table.h"

#include <stdlib.h>
#include <string.h>

struct part {
    struct elf_file file;
    uint32_t offset;
    struct symbol_table *symbols;
    struct vector_table vectors;
};

struct firmware {
    struct part *parts;
    size_t count;
    const struct part *vectored; /* the part whose vector table counts, or NULL */
};

bool firmware_is_elf(const char *path)
{
    uint8_t magic[SELFMAG];
    return whole_file_peek(path, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool load_file(struct elf_file *file, const char *path, const struct firmware_content *content,
                      struct error *error)
{
    if (!content)
        return elf_file_read(file, path, error);
    const struct whole_file copy = {must_calloc(content->size + 1, 1), content->size};
    if (content->size)
        memcpy(copy.bytes, content->bytes, content->size);
    return elf_file_adopt(file, path, copy, error);
}

static uint32_t vector_address(const struct part *part)
{
    return part->vectors.address + part->offset;
}

static bool add_part(struct firmware *firmware, const struct firmware_file *file,
                     const struct firmware_content *content, struct error *error)
{
    struct part *part = &firmware->parts[firmware->count++];
    part->offset = file->offset;
    if (!load_file(&part->file, file->path, content, error))
        return false;
    part->symbols = symbol_table_read(&part->file, part->offset, error);
    if (!part->symbols)
        return false;
    vector_table_find(&part->vectors, &part->file, part->symbols);
    if (part->vectors.count &&
        (!firmware->vectored || vector_address(part) > vector_address(firmware->vectored)))
        firmware->vectored = part;
    return true;
}

struct firmware *firmware_open_memory(const struct firmware_file *files,
                                      const struct firmware_content *contents, size_t count,
                                      struct error *error)
{
    struct firmware *firmware = must_calloc(1, sizeof *firmware);
    firmware->parts = must_calloc(count, sizeof *firmware->parts);
    for (size_t i = 0; i < count; i++) {
        if (!add_part(firmware, &files[i], contents ? &contents[i] : NULL, error)) {
            firmware_close(firmware);
            return NULL;
        }
    }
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
    }
    free(firmware->parts);
    free(firmware);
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

bool firmware_has_symbols(const struct firmware *firmware, size_t file)
{
    return symbol_table_count(firmware->parts[file].symbols, SYMBOL_FUNCTION) > 0;
}

bool firmware_has_lines(const struct firmware *firmware, size_t file)
{
    return firmware->parts[file].file.has_lines;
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
    return symbol_at(firmware, SYMBOL_FUNCTION, address, &file);
}

const char *firmware_variable_at(const struct firmware *firmware, uint32_t address, uint32_t *offset)
{
    size_t file;
    const struct function *variable = symbol_at(firmware, SYMBOL_VARIABLE, address, &file);
    if (!variable)
        return NULL;
    *offset = address - variable->address;
    return variable->name;
}

const char *firmware_handler_name(const struct firmware *firmware, uint16_t exception)
{
    const struct part *part = firmware ? firmware->vectored : NULL;
    uint32_t address;
    if (!part || !vector_table_own_handler(&part->vectors, exception, &address))
        return NULL;
    const struct function *handler = symbol_table_at(part->symbols, SYMBOL_FUNCTION, address);
    return handler && handler->address == address + part->offset ? handler->name : NULL;
}

const char *firmware_live_handler_name(const struct firmware *firmware, uint16_t exception, uint32_t handler)
{
    const struct part *part = firmware ? firmware->vectored : NULL;
    const struct function *function = firmware_function_at(firmware, handler);
    if (!function || function->address != handler)
        return firmware_handler_name(firmware, exception);
    /* One that the table gives to several exceptions would not tell them apart. */
    size_t uses = 0;
    for (size_t i = 0; part && i < part->vectors.count; i++)
        uses += part->vectors.entries[i] + part->offset == (handler | 1);
    return uses > 1 ? NULL : function->name;
}

bool firmware_symbol(const struct firmware *firmware, const char *name, uint32_t *address)
{
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        struct extent extent;
        if (symbol_table_find(firmware->parts[file].symbols, name, &extent)) {
            *address = extent.address + firmware->parts[file].offset;
            return true;
        }
    }
    return false;
}

size_t firmware_code(const struct firmware *firmware, struct code_range *ranges, size_t most)
{
    size_t count = 0;
    for (const struct part *part = firmware->parts; part < firmware->parts + firmware->count; part++) {
        for (size_t i = 0; i < part->file.section_count && count < most; i++) {
            const struct elf_section *section = &part->file.sections[i];
            const bool in_sram = section->address >> 29 == 1;
            if (section->bytes && section->size && section->executable && !section->writable && !in_sram)
                ranges[count++] =
                    (struct code_range){section->address + part->offset, section->size, section->bytes};
        }
    }
    return count;
}
