#include "src/elf/variables.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define LTO_SUFFIX ".lto_priv."

struct variables {
    Elf *elf;
    char *copy;
    const Elf_Data *symbols, *names;
};

static bool has_compressed_section(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf32_Shdr *header = elf32_getshdr(section);
        if (header && header->sh_flags & SHF_COMPRESSED)
            return true;
    }
    return false;
}

static void find_symbols(struct variables *variables)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(variables->elf, section));) {
        const Elf32_Shdr *header = elf32_getshdr(section);
        if (!header || header->sh_type != SHT_SYMTAB)
            continue;
        const Elf_Data *names = elf_getdata(elf_getscn(variables->elf, header->sh_link), NULL);
        if (names && names->d_buf && names->d_size && !((const char *)names->d_buf)[names->d_size - 1]) {
            variables->names = names;
            variables->symbols = elf_getdata(section, NULL);
        }
        return;
    }
}

struct variables *variables_open(struct firmware_content content)
{
    struct variables *variables = must_calloc(1, sizeof *variables);
    variables->elf = elf_memory((char *)content.bytes, content.size);
    /* To unpack a section, some versions of libelf rewrite its header in the bytes that others share. */
    if (has_compressed_section(variables->elf)) {
        elf_end(variables->elf);
        variables->copy = must_copy(content.bytes, content.size, 1);
        variables->elf = elf_memory(variables->copy, content.size);
    }
    find_symbols(variables);
    return variables;
}

void variables_close(struct variables *variables)
{
    elf_end(variables->elf);
    free(variables->copy);
    free(variables);
}

Elf *variables_elf(const struct variables *variables)
{
    return variables->elf;
}

static const uint8_t *initial_value(Elf *elf, const Elf32_Sym *symbol)
{
    Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
    const Elf32_Shdr *header = section ? elf32_getshdr(section) : NULL;
    const Elf_Data *data = header && header->sh_type == SHT_PROGBITS ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return NULL;
    const uint32_t into = symbol->st_value - header->sh_addr;
    return (uint64_t)into + symbol->st_size <= data->d_size ? (const uint8_t *)data->d_buf + into : NULL;
}

static bool is_called(const char *stated, const char *name, size_t length)
{
    return stated[0] == name[0] && strncmp(stated, name, length) == 0 &&
           (!stated[length] || strncmp(stated + length, LTO_SUFFIX, strlen(LTO_SUFFIX)) == 0);
}

bool variables_find(const struct variables *variables, const char *name, struct variable *found)
{
    const Elf_Data *symbols = variables->symbols, *names = variables->names;
    const size_t length = strlen(name);
    /* Backwards, since the static symbols come first. */
    for (size_t i = symbols && length ? symbols->d_size / sizeof(Elf32_Sym) : 0; i-- > 0;) {
        Elf32_Sym symbol;
        memcpy(&symbol, (const char *)symbols->d_buf + i * sizeof symbol, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF || ELF32_ST_TYPE(symbol.st_info) > STT_OBJECT ||
            symbol.st_name >= names->d_size ||
            !is_called((const char *)names->d_buf + symbol.st_name, name, length))
            continue;
        if (found)
            *found =
                (struct variable){symbol.st_value, symbol.st_size, initial_value(variables->elf, &symbol)};
        return true;
    }
    return false;
}
