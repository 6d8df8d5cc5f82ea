#include "src/elf/vector_table.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    ENTRY_SIZE = 4,
    STACK_ENTRY = 0,
    RESET_ENTRY = 1,
    HARD_FAULT_ENTRY = 3,
    SYSTEM_ENTRIES = VECTOR_FIRST_IRQ,
    SOFTWARE_ENTRY_WORDS = 2, /* an argument, then the handler */
    TABLE_ALIGNMENT = 128,    /* the least that VTOR can express */
};

static const char *const section_names[] = {
    ".isr_vector", ".isr_vectors", ".vector_table", ".vectors", ".intvec", ".intvecs", ".interrupts", "RESET",
};

static const char *const symbol_names[] = {
    "g_pfnVectors", "__Vectors", "__isr_vector",    "__vector_table", "__VECTOR_TABLE", "_vector_table",
    "vector_table", "__vectors", "exception_table", "_vectors",       "vectors",
};

static const char *const fallback_names[] = {"Default_Handler", "DefaultHandler", "Dummy_Handler",
                                             "IntDefaultHandler"};

struct search {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    struct vector_table *table;
};

static uint32_t entry_at(const struct elf_file *file, const uint8_t *bytes, size_t index)
{
    const uint32_t word = load_le32(bytes + index * ENTRY_SIZE);
    return file->big_endian ? __builtin_bswap32(word) : word;
}

static bool is_handler(const struct elf_file *file, uint32_t entry)
{
    return (entry & 1) && elf_file_section_at(file, entry - 1);
}

/* A named table needs only a valid reset vector. An unnamed one needs valid SP and fault vectors too. */
static bool starts_like_table(const struct elf_file *file, const uint8_t *bytes, bool named)
{
    const uint32_t stack = entry_at(file, bytes, STACK_ENTRY);
    if (!named && (stack == 0 || stack % ENTRY_SIZE != 0))
        return false;
    for (size_t i = RESET_ENTRY; i <= (named ? RESET_ENTRY : HARD_FAULT_ENTRY); i++)
        if (!is_handler(file, entry_at(file, bytes, i)))
            return false;
    return true;
}

/* A size of 0 is unknown: the table then ends at the first interrupt entry that cannot be one. */
static bool try_table(const struct search *search, struct extent place, bool named)
{
    const struct elf_section *section = elf_file_section_at(search->file, place.address);
    if (!section)
        return false;
    const uint32_t into = place.address - section->address;
    const uint32_t room = place.size ? MIN_OF(place.size, section->size - into) : section->size - into;
    const size_t limit = MIN_OF(room / ENTRY_SIZE, VECTOR_LIMIT);
    const uint8_t *bytes = section->bytes + into;
    if (limit <= HARD_FAULT_ENTRY || !starts_like_table(search->file, bytes, named))
        return false;

    struct vector_table *table = search->table;
    table->address = place.address;
    for (table->count = RESET_ENTRY; table->count < limit; table->count++) {
        const uint32_t entry = entry_at(search->file, bytes, table->count);
        if (is_handler(search->file, entry))
            table->entries[table->count] = entry;
        else if (entry != 0 && place.size == 0 && table->count >= SYSTEM_ENTRIES)
            break;
    }
    return true;
}

static bool find_by_section_name(const struct search *search)
{
    for (size_t i = 1; i < search->file->section_count; i++) {
        const struct elf_section *section = &search->file->sections[i];
        for (size_t name = 0; section->bytes && name < COUNT_OF(section_names); name++)
            if (strcmp(section->name, section_names[name]) == 0 &&
                try_table(search, (struct extent){section->address, section->size}, true))
                return true;
    }
    return false;
}

/* An object that holds just the system entries is commonly followed by another with the interrupts. */
static struct extent trusted_extent(struct extent symbol)
{
    return (struct extent){symbol.address, symbol.size > SYSTEM_ENTRIES * ENTRY_SIZE ? symbol.size : 0};
}

static bool find_by_symbol_name(const struct search *search)
{
    for (size_t i = 0; i < COUNT_OF(symbol_names); i++) {
        struct extent symbol;
        if (symbol_table_find(search->symbols, symbol_names[i], &symbol) &&
            try_table(search, trusted_extent(symbol), true))
            return true;
    }
    return false;
}

static bool find_by_content(const struct search *search)
{
    for (size_t i = 0; i < symbol_table_count(search->symbols, SYMBOL_VARIABLE); i++) {
        const struct extent variable = symbol_table_extent(search->symbols, SYMBOL_VARIABLE, i);
        if (variable.address % TABLE_ALIGNMENT == 0 && variable.size >= SYSTEM_ENTRIES * ENTRY_SIZE &&
            try_table(search, trusted_extent(variable), false))
            return true;
    }
    for (size_t i = 1; i < search->file->section_count; i++) {
        const struct elf_section *section = &search->file->sections[i];
        if (section->bytes && section->address % TABLE_ALIGNMENT == 0 &&
            try_table(search, (struct extent){section->address, 0}, false))
            return true;
    }
    return false;
}

/* The words of an object, if the file has its content. Returns how many. */
static size_t words_of(const struct search *search, const char *name, const uint8_t **bytes)
{
    struct extent symbol;
    const struct elf_section *section = symbol_table_find(search->symbols, name, &symbol)
                                            ? elf_file_section_at(search->file, symbol.address)
                                            : NULL;
    if (!section)
        return 0;
    const uint32_t into = symbol.address - section->address;
    *bytes = section->bytes + into;
    return MIN_OF(symbol.size, section->size - into) / ENTRY_SIZE;
}

static uint32_t entry_named(const struct search *search, const char *name)
{
    struct extent symbol;
    return symbol_table_find(search->symbols, name, &symbol) ? symbol.address | 1 : 0;
}

static void set_interrupt(const struct search *search, size_t irq, uint32_t entry)
{
    search->table->entries[SYSTEM_ENTRIES + irq] = is_handler(search->file, entry) ? entry : 0;
    search->table->count = MAX_OF(search->table->count, SYSTEM_ENTRIES + irq + 1);
}

/* Zephyr keeps its interrupts' vectors apart, and all but the direct ones go through a table in software. */
static void follow_zephyr_tables(const struct search *search)
{
    struct vector_table *table = search->table;
    const size_t most = VECTOR_LIMIT - SYSTEM_ENTRIES;
    const uint8_t *bytes = NULL;
    const size_t vectors = words_of(search, "_irq_vector_table", &bytes);
    for (size_t irq = 0; vectors && irq < most; irq++)
        set_interrupt(search, irq, irq < vectors ? entry_at(search->file, bytes, irq) : 0);

    table->dispatcher = entry_named(search, "_isr_wrapper");
    const size_t routines = words_of(search, "_sw_isr_table", &bytes) / SOFTWARE_ENTRY_WORDS;
    for (size_t irq = 0; table->dispatcher && irq < most; irq++) {
        const uint32_t vector = table->entries[SYSTEM_ENTRIES + irq];
        if (vector == table->dispatcher || (!vector && irq < routines))
            set_interrupt(search, irq,
                          irq < routines ? entry_at(search->file, bytes, irq * SOFTWARE_ENTRY_WORDS + 1) : 0);
    }
}

void vector_table_find(struct vector_table *table, const struct elf_file *file,
                       const struct symbol_table *symbols)
{
    *table = (struct vector_table){0};
    const struct search search = {file, symbols, table};
    if (find_by_section_name(&search) || find_by_symbol_name(&search) || find_by_content(&search))
        follow_zephyr_tables(&search);
    for (size_t i = 0; !table->fallback && i < COUNT_OF(fallback_names); i++)
        table->fallback = entry_named(&search, fallback_names[i]);
}
