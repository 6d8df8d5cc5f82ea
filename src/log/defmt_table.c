#include "src/log/defmt_table.h"

#include "probe/base/memory.h"
#include "src/elf/variables.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VERSION_SYMBOL "_defmt_version_ = "
#define DEPTH_LIMIT 64

struct builder {
    struct defmt_table table;
    size_t capacity;
    Elf *elf;
    bool has_version;
    json_t *by_symbol; /* the place of each entry */
};

static enum defmt_kind kind_of(const char *tag)
{
    static const char *const tags[] = {"trace",   "debug", "info",           "warn",     "error",
                                       "println", "",      "bitflags_value", "timestamp"};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strcmp(tag, tags[i]) == 0)
            return (enum defmt_kind)i;
    return DEFMT_PART;
}

/* Its data are TYPE::PLACE::NAME, and its value lies in the section. */
static bool describe_flag(struct defmt_entry *entry, Elf_Scn *section, const char *data, const char *package,
                          const char *disambiguator)
{
    const Elf_Data *content = elf_getdata(section, NULL);
    const uint32_t offset = entry->index - elf32_getshdr(section)->sh_addr;
    const char *place = strstr(data, "::"), *name = place ? strstr(place + 2, "::") : NULL;
    char key[512];
    if (!name || !content || !content->d_buf || (uint64_t)offset + sizeof entry->value > content->d_size)
        return false;
    memcpy(entry->value, (const uint8_t *)content->d_buf + offset, sizeof entry->value);
    snprintf(key, sizeof key, "%.*s@%s@%s", (int)(place - data), data, package, disambiguator);
    entry->line = (uint32_t)strtoul(place + 2, NULL, 10);
    entry->symbol = must_strdup(key);
    entry->format = must_strdup(name + 2);
    return true;
}

static void take_symbol(struct builder *builder, const Elf32_Sym *symbol, const char *name)
{
    const char *unquoted = name + (*name == '"');
    if (strncmp(unquoted, VERSION_SYMBOL, strlen(VERSION_SYMBOL)) == 0) {
        const unsigned long version = strtoul(unquoted + strlen(VERSION_SYMBOL), NULL, 10);
        builder->has_version = true;
        builder->table.is_unsupported = version != 3 && version != 4;
    }
    builder->table.is_raw |= strcmp(name, "_defmt_encoding_ = raw") == 0;
    Elf_Scn *section = *name == '{' ? elf_getscn(builder->elf, symbol->st_shndx) : NULL;
    json_t *fields = section && elf32_getshdr(section) ? json_loads(name, 0, NULL) : NULL;
    const char *tag, *data, *package = "", *disambiguator = "";
    if (json_unpack(fields, "{s:s,s:s,s?s,s?s}", "tag", &tag, "data", &data, "package", &package,
                    "disambiguator", &disambiguator) == 0 &&
        strncmp(tag, "defmt_", strlen("defmt_")) == 0) {
        struct defmt_entry entry = {kind_of(tag + strlen("defmt_")), .index = symbol->st_value};
        struct defmt_table *table = &builder->table;
        if (entry.kind != DEFMT_FLAG) {
            entry.format = must_strdup(data);
            json_object_set_new(builder->by_symbol, name, json_integer((json_int_t)table->count));
        }
        if (entry.kind != DEFMT_FLAG || describe_flag(&entry, section, data, package, disambiguator)) {
            table->entries = must_reserve(table->entries, &builder->capacity, table->count + 1, sizeof entry);
            table->entries[table->count++] = entry;
        }
    }
    json_decref(fields);
}

static void read_symbols(struct builder *builder)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(builder->elf, section));) {
        const Elf32_Shdr *header = elf32_getshdr(section);
        const Elf_Data *data = header && header->sh_type == SHT_SYMTAB ? elf_getdata(section, NULL) : NULL;
        for (size_t i = 0; data && data->d_buf && i < data->d_size / sizeof(Elf32_Sym); i++) {
            Elf32_Sym symbol;
            memcpy(&symbol, (const char *)data->d_buf + i * sizeof symbol, sizeof symbol);
            const char *name = elf_strptr(builder->elf, header->sh_link, symbol.st_name);
            if (name)
                take_symbol(builder, &symbol, name);
        }
    }
}

/* From the crate's own folder on, or from its src/ where that is the firmware's. */
static const char *shorten(const char *path, const char *folder)
{
    const size_t length = folder ? strlen(folder) : 0;
    if (length && strncmp(path, folder, length) == 0 && path[length] == '/' && !strstr(folder, "/registry/"))
        return path + length + 1;
    const char *start = NULL;
    for (const char *at = path; (at = strstr(at, "/src/")); at++)
        start = at;
    while (start && start > path && start[-1] != '/')
        start--;
    return start ? start : path;
}

static void take_statement(struct builder *builder, Dwarf_Die *die, const char *folder)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(die);
    const char *symbol = name && strcmp(name, "DEFMT_LOG_STATEMENT") == 0
                             ? dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute))
                             : NULL;
    const json_t *place = symbol ? json_object_get(builder->by_symbol, symbol) : NULL;
    struct defmt_entry *entry = place ? &builder->table.entries[json_integer_value(place)] : NULL;
    const char *file = entry && !entry->file ? dwarf_decl_file(die) : NULL;
    int line;
    if (file && dwarf_decl_line(die, &line) == 0) {
        entry->file = must_strdup(shorten(file, folder));
        entry->line = (uint32_t)line;
    }
}

/* rustc puts each static in a namespace. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void walk(struct builder *builder, Dwarf_Die *parent, const char *folder, unsigned depth)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && depth < DEPTH_LIMIT;
         end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_namespace)
            walk(builder, &die, folder, depth + 1);
        else if (dwarf_tag(&die) == DW_TAG_variable)
            take_statement(builder, &die, folder);
    }
}

static void read_lines(struct builder *builder)
{
    Dwarf *dwarf = dwarf_begin_elf(builder->elf, DWARF_C_READ, NULL);
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            walk(builder, &unit, dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute)), 0);
    dwarf_end(dwarf);
}

static uint64_t rank_of(const struct defmt_entry *entry)
{
    return entry->kind == DEFMT_FLAG ? (UINT64_C(1) << 32) + entry->line : entry->index;
}

static int by_rank(const void *left, const void *right)
{
    return (rank_of(left) > rank_of(right)) - (rank_of(left) < rank_of(right));
}

static struct defmt_table *read_table(struct firmware_content content)
{
    struct variables *file = variables_open(content);
    struct builder builder = {.elf = variables_elf(file), .by_symbol = json_object()};
    struct defmt_table *table = must_calloc(1, sizeof *table);
    read_symbols(&builder);
    if (builder.table.count)
        read_lines(&builder);
    *table = builder.table;
    json_decref(builder.by_symbol);
    variables_close(file);
    if (table->count)
        qsort(table->entries, table->count, sizeof *table->entries, by_rank);
    for (size_t i = 0; i < table->count; i++) {
        table->flag_count += table->entries[i].kind == DEFMT_FLAG;
        if (table->entries[i].kind == DEFMT_TIMESTAMP)
            table->timestamp = table->entries[i].format;
    }
    table->count -= table->flag_count;
    if (builder.has_version)
        return table;
    defmt_table_close(table);
    return NULL;
}

struct defmt_table *defmt_table_open(const struct firmware *firmware)
{
    for (size_t rank = 0; rank < firmware_file_count(firmware); rank++) {
        const size_t file = firmware_file_by_rank(firmware, rank);
        struct defmt_table *table =
            firmware_is_withheld(firmware, file) ? NULL : read_table(firmware_content(firmware, file));
        if (table)
            return table;
    }
    return NULL;
}

void defmt_table_close(struct defmt_table *table)
{
    for (size_t i = 0; table && i < table->count + table->flag_count; i++) {
        free(table->entries[i].format);
        free(table->entries[i].symbol);
        free(table->entries[i].file);
    }
    free(table ? table->entries : NULL);
    free(table);
}

const struct defmt_entry *defmt_table_find(const struct defmt_table *table, uint32_t index)
{
    const struct defmt_entry key = {.index = index};
    return table->count && !table->is_unsupported
               ? bsearch(&key, table->entries, table->count, sizeof key, by_rank)
               : NULL;
}
