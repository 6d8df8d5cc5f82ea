#include "src/elf/symbol_table.h"

#include "probe/base/memory.h"
#include "src/elf/demangle.h"
#include "src/elf/thumb.h"

#include <gelf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A defined symbol, as the file states it. */
struct stated {
    const char *name;
    uint32_t address, size, index;
    uint16_t section;
    uint8_t type, binding;
};

struct symbol {
    struct function shown; /* its name is settled once `named` is set */
    const struct stated *stated;
    const struct symbol *outer; /* an earlier symbol that reaches past this one's start */
    char *demangled;
    atomic_bool named;
};

struct symbol_list {
    struct symbol *symbols;
    size_t count;
    uint32_t *addresses; /* theirs, side by side for a quick search */
};

struct symbol_table {
    struct stated *stated; /* in order of address */
    size_t stated_count;
    uint32_t offset;
    struct symbol_list lists[SYMBOL_KIND_COUNT];
    pthread_mutex_t naming; /* demangling waits for the first look-up, as it would dominate loading */
};

static bool is_mapping_symbol(const char *name)
{
    return name[0] == '$' && name[1] && (name[2] == '\0' || name[2] == '.');
}

static bool is_wanted(const struct elf_file *file, const GElf_Sym *symbol, const char *name)
{
    const unsigned type = GELF_ST_TYPE(symbol->st_info);
    if (!name[0] || is_mapping_symbol(name) || (type != STT_FUNC && type != STT_OBJECT && type != STT_NOTYPE))
        return false;
    return symbol->st_shndx == SHN_ABS ||
           (symbol->st_shndx < file->section_count && file->sections[symbol->st_shndx].allocated);
}

static bool read_stated(struct symbol_table *table, const struct elf_file *file)
{
    Elf_Scn *section = elf_getscn(file->elf, file->symbol_section);
    GElf_Shdr copy;
    const GElf_Shdr *header = gelf_getshdr(section, &copy);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!header || !data)
        return false;
    const size_t count = data->d_size / sizeof(Elf32_Sym);
    table->stated = must_calloc(count, sizeof *table->stated);
    for (size_t i = 1; i < count; i++) {
        GElf_Sym symbol;
        const char *name = gelf_getsym(data, (int)i, &symbol)
                               ? elf_strptr(file->elf, header->sh_link, symbol.st_name)
                               : NULL;
        if (!name)
            return false;
        if (!is_wanted(file, &symbol, name))
            continue;
        const uint8_t type = GELF_ST_TYPE(symbol.st_info);
        table->stated[table->stated_count++] = (struct stated){
            .name = name,
            .address = (uint32_t)symbol.st_value & ~(type == STT_FUNC ? 1U : 0U),
            .size = (uint32_t)symbol.st_size,
            .index = (uint32_t)i,
            .section = symbol.st_shndx,
            .type = type,
            .binding = (uint8_t)GELF_ST_BIND(symbol.st_info),
        };
    }
    return true;
}

/* Among aliases the lowest wins. A weak name is only a stand-in, so even a static one beats it. */
static size_t alias_rank(const struct stated *symbol)
{
    const size_t binding = symbol->binding == STB_GLOBAL ? 0 : symbol->binding == STB_LOCAL ? 1 : 2;
    const size_t underscores = MIN_OF(strspn(symbol->name, "_"), 3);
    return (symbol->type == STT_NOTYPE ? 32U : 0) + binding * 8 + (symbol->size == 0 ? 4U : 0) + underscores;
}

static int compare_stated(const void *left, const void *right)
{
    const struct stated *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    const size_t rank_a = alias_rank(a), rank_b = alias_rank(b);
    if (rank_a != rank_b)
        return rank_a < rank_b ? -1 : 1;
    /* Link-time optimisation makes weak aliases local, but lists them after the definition. */
    if (a->binding == STB_LOCAL)
        return (a->index > b->index) - (a->index < b->index);
    return strcmp(a->name, b->name);
}

/* Such as Region$$Table$$Base, which armlink and IAR's linker put at the ends of a table among the code. */
static bool is_linker_bound(const struct stated *symbol)
{
    return symbol->type == STT_NOTYPE && strstr(symbol->name, "$$");
}

/* IAR gives its branch targets the type of a function, and armlink its notes of what the library uses. */
static bool is_false_function(const struct stated *symbol)
{
    return symbol->type == STT_FUNC && symbol->size == 0 &&
           (strncmp(symbol->name, "??", 2) == 0 || strncmp(symbol->name, "__I$use$", 8) == 0);
}

/* Assembly often leaves the type out, so an exported label in code counts. Local ones are branch targets. */
static bool is_of_kind(const struct elf_file *file, const struct stated *symbol, enum symbol_kind kind)
{
    if (is_linker_bound(symbol) || is_false_function(symbol))
        return false;
    if (symbol->type != STT_NOTYPE)
        return symbol->type == (kind == SYMBOL_FUNCTION ? STT_FUNC : STT_OBJECT);
    return kind == SYMBOL_FUNCTION && symbol->binding != STB_LOCAL && symbol->section != SHN_ABS &&
           file->sections[symbol->section].executable && symbol->address % 2 == 0;
}

/* A function of no stated size reaches to the next function or variable, or to the end of its section. */
static uint32_t implied_size(const struct symbol_table *table, const struct elf_file *file, size_t index)
{
    const struct stated *symbol = &table->stated[index];
    if (symbol->section == SHN_ABS)
        return 0;
    const struct elf_section *section = &file->sections[symbol->section];
    const uint32_t into = symbol->address - section->address;
    if (into >= section->size)
        return 0;
    for (size_t i = index + 1; i < table->stated_count; i++) {
        const struct stated *next = &table->stated[i];
        if (next->address != symbol->address &&
            (next->type == STT_OBJECT || is_linker_bound(next) || is_of_kind(file, next, SYMBOL_FUNCTION)))
            return MIN_OF(next->address - symbol->address, section->size - into);
    }
    return section->size - into;
}

static const struct symbol *holder(const struct symbol *symbol, uint32_t address)
{
    while (symbol && address - symbol->stated->address >= symbol->shown.size)
        symbol = symbol->outer;
    return symbol;
}

struct aliases {
    const struct stated *best; /* NULL if none is of the kind */
    uint32_t size;             /* the largest stated */
    bool has_variable, has_unsized_function;
    size_t end;
};

static struct aliases aliases_from(const struct symbol_table *table, const struct elf_file *file,
                                   enum symbol_kind kind, size_t first)
{
    struct aliases aliases = {.end = first};
    for (; aliases.end < table->stated_count; aliases.end++) {
        const struct stated *symbol = &table->stated[aliases.end];
        if (symbol->address != table->stated[first].address)
            break;
        aliases.has_variable |= symbol->type == STT_OBJECT && symbol->size > 0;
        if (!is_of_kind(file, symbol, kind))
            continue;
        if (!aliases.best)
            aliases.best = symbol;
        aliases.has_unsized_function |= symbol->type == STT_FUNC && symbol->size == 0;
        aliases.size = MAX_OF(aliases.size, symbol->size);
    }
    return aliases;
}

static bool has_weak_function_of(const struct symbol_table *table, uint32_t size)
{
    for (const struct stated *symbol = table->stated; symbol < table->stated + table->stated_count; symbol++)
        if (symbol->binding == STB_WEAK && symbol->type == STT_FUNC && symbol->size == size)
            return true;
    return false;
}

/*
 * A handler in assembly with no .size gets from the linker the size of the weak default that it overrides.
 * Its code then goes on past that size, where no other symbol has it.
 */
static bool has_inherited_size(const struct symbol_table *table, const struct elf_file *file,
                               const struct aliases *aliases, uint32_t reach)
{
    const uint32_t size = aliases->size;
    if (aliases->best->binding != STB_GLOBAL || size % 2 || reach <= size)
        return false;
    const struct stretch code = elf_file_stretch_at(file, aliases->best->address);
    if (code.kind != STRETCH_THUMB || code.size < (uint64_t)size + 2 || thumb_is_fill(code.bytes + size))
        return false;
    return aliases->has_unsized_function ||
           (!thumb_ends_with_jump(code.bytes, size) && has_weak_function_of(table, size));
}

static uint32_t size_of_function(const struct symbol_table *table, const struct elf_file *file,
                                 const struct aliases *aliases)
{
    const uint32_t reach = implied_size(table, file, (size_t)(aliases->best - table->stated));
    return !aliases->size || has_inherited_size(table, file, aliases, reach) ? reach : aliases->size;
}

static void build_list(struct symbol_table *table, const struct elf_file *file, enum symbol_kind kind,
                       uint32_t offset)
{
    struct symbol_list *list = &table->lists[kind];
    list->symbols = must_calloc(table->stated_count, sizeof *list->symbols);
    list->addresses = must_calloc(table->stated_count + 1, sizeof *list->addresses);
    const struct symbol *last = NULL;
    for (size_t i = 0; i < table->stated_count;) {
        const struct aliases aliases = aliases_from(table, file, kind, i);
        const struct stated *best = aliases.best;
        i = aliases.end;
        if (!best || (best->type == STT_NOTYPE && aliases.has_variable))
            continue;
        const struct symbol *outer = holder(last, best->address);
        uint32_t size = aliases.size;
        /* Inside a symbol of known size, one without is a mere label. */
        if (!outer)
            size = kind == SYMBOL_FUNCTION ? size_of_function(table, file, &aliases) : MAX_OF(size, 1);
        if (size == 0)
            continue;
        list->addresses[list->count] = best->address;
        struct symbol *symbol = &list->symbols[list->count++];
        symbol->shown = (struct function){best->name, best->address + offset, size, NULL};
        symbol->stated = best;
        symbol->outer = outer;
        last = symbol;
    }
}

struct symbol_table *symbol_table_read(const struct elf_file *file, uint32_t offset, struct error *error)
{
    struct symbol_table *table = must_calloc(1, sizeof *table);
    pthread_mutex_init(&table->naming, NULL);
    table->offset = offset;
    if (!file->symbol_section)
        return table;
    if (!read_stated(table, file)) {
        error_set(error, "%s is a damaged ELF: its symbol table makes no sense. Build or copy it again.",
                  file->path);
        symbol_table_free(table);
        return NULL;
    }
    qsort(table->stated, table->stated_count, sizeof *table->stated, compare_stated);
    build_list(table, file, SYMBOL_FUNCTION, offset);
    build_list(table, file, SYMBOL_VARIABLE, offset);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++) {
        for (size_t i = 0; i < table->lists[kind].count; i++)
            free(table->lists[kind].symbols[i].demangled);
        free(table->lists[kind].symbols);
        free(table->lists[kind].addresses);
    }
    pthread_mutex_destroy(&table->naming);
    free(table->stated);
    free(table);
}

struct namesake {
    struct symbol *symbol;
    size_t table;
};

static int compare_namesakes(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    const int order = strcmp(a->symbol->stated->name, b->symbol->stated->name);
    return order ? order : (a->table > b->table) - (a->table < b->table);
}

void symbol_tables_label_namesakes(struct symbol_table *const *tables, char *const *labels, size_t count)
{
    size_t total = 0;
    for (size_t table = 0; table < count; table++)
        total += symbol_table_count(tables[table], SYMBOL_FUNCTION);
    struct namesake *all = must_calloc(total + 1, sizeof *all), *end = all;
    for (size_t table = 0; table < count; table++)
        for (size_t i = 0; i < symbol_table_count(tables[table], SYMBOL_FUNCTION); i++)
            *end++ = (struct namesake){&tables[table]->lists[SYMBOL_FUNCTION].symbols[i], table};
    qsort(all, total, sizeof *all, compare_namesakes);
    for (size_t first = 0, last = 0; first < total; first = ++last) {
        while (last + 1 < total &&
               strcmp(all[first].symbol->stated->name, all[last + 1].symbol->stated->name) == 0)
            last++;
        for (size_t i = first; all[first].table != all[last].table && i <= last; i++)
            all[i].symbol->shown.file = labels[all[i].table];
    }
    free(all);
}

size_t symbol_table_count(const struct symbol_table *table, enum symbol_kind kind)
{
    return table->lists[kind].count;
}

struct extent symbol_table_extent(const struct symbol_table *table, enum symbol_kind kind, size_t index)
{
    const struct symbol *symbol = &table->lists[kind].symbols[index];
    return (struct extent){symbol->stated->address, symbol->shown.size};
}

static void settle_name(struct symbol_table *table, struct symbol *symbol)
{
    if (atomic_load_explicit(&symbol->named, memory_order_acquire))
        return;
    pthread_mutex_lock(&table->naming);
    if (!atomic_load_explicit(&symbol->named, memory_order_relaxed)) {
        symbol->demangled = demangle(symbol->stated->name);
        if (symbol->demangled)
            symbol->shown.name = symbol->demangled;
        atomic_store_explicit(&symbol->named, true, memory_order_release);
    }
    pthread_mutex_unlock(&table->naming);
}

/* With no branch that depends on the address, since samples come in no order. */
static size_t count_up_to(const struct symbol_list *list, uint32_t address)
{
    size_t low = 0;
    for (size_t count = list->count; count > 1; count -= count / 2)
        low += list->addresses[low + count / 2] <= address ? count / 2 : 0;
    return low + (list->count && list->addresses[low] <= address);
}

const struct function *symbol_table_at(struct symbol_table *table, enum symbol_kind kind, uint32_t address)
{
    struct symbol_list *list = &table->lists[kind];
    const size_t low = count_up_to(list, address);
    const struct symbol *found = low ? holder(&list->symbols[low - 1], address) : NULL;
    if (!found)
        return NULL;
    settle_name(table, &list->symbols[found - list->symbols]);
    return &found->shown;
}

const struct function *symbol_table_function_from(struct symbol_table *table, uint32_t address)
{
    const struct function *function = symbol_table_at(table, SYMBOL_FUNCTION, address);
    return function && function->address == address + table->offset ? function : NULL;
}

void symbol_table_rename(struct symbol_table *table, uint32_t address, const char *name)
{
    struct symbol_list *list = &table->lists[SYMBOL_FUNCTION];
    const size_t count = count_up_to(list, address);
    struct symbol *symbol = count ? &list->symbols[count - 1] : NULL;
    if (!symbol || symbol->stated->address != address)
        return;
    free(symbol->demangled);
    symbol->shown.name = symbol->demangled = must_strdup(name);
    atomic_store(&symbol->named, true);
}

bool symbol_table_find(const struct symbol_table *table, const char *name, struct extent *extent)
{
    for (size_t i = 0; i < table->stated_count; i++) {
        const struct stated *symbol = &table->stated[i];
        if (symbol->name[0] == name[0] && strcmp(symbol->name, name) == 0) {
            *extent = (struct extent){symbol->address, symbol->size};
            return true;
        }
    }
    return false;
}
