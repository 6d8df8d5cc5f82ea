#include "src/elf/code_map.h"

#include "probe/base/memory.h"

#include <gelf.h>
#include <stdlib.h>

struct mapping {
    uint64_t place;
    enum stretch_kind kind;
};

static uint64_t place_of(size_t section, uint32_t address)
{
    return (uint64_t)section << 32 | address;
}

/* Of two at one address the later counts, and that is the code. */
static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place) : (int)a->kind - (int)b->kind;
}

struct code_map code_map_read(const struct elf_file *file)
{
    Elf_Scn *section = file->symbol_section ? elf_getscn(file->elf, file->symbol_section) : NULL;
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return (struct code_map){0};
    const size_t count = data->d_size / sizeof(Elf32_Sym);
    struct code_map map = {.mappings = must_calloc(count + 1, sizeof *map.mappings)};
    GElf_Sym symbol;
    for (size_t i = 1; i < count && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name || name[0] != '$' || (name[1] != 't' && name[1] != 'd' && name[1] != 'a') ||
            (name[2] && name[2] != '.'))
            continue;
        const uint32_t address = (uint32_t)symbol.st_value;
        map.mappings[map.count++] =
            name[1] == 't' ? (struct mapping){place_of(symbol.st_shndx, address & ~1U), STRETCH_THUMB}
                           : (struct mapping){place_of(symbol.st_shndx, address), STRETCH_DATA};
    }
    qsort(map.mappings, map.count, sizeof *map.mappings, compare_mappings);
    return map;
}

struct stretch code_map_at(const struct code_map *map, const struct elf_file *file, uint32_t address)
{
    const struct elf_section *section = elf_file_section_at(file, address);
    if (!section)
        return (struct stretch){0};
    const size_t index = (size_t)(section - file->sections);
    size_t next = 0;
    for (size_t end = map->count; next < end;) {
        const size_t middle = next + (end - next) / 2;
        if (map->mappings[middle].place <= place_of(index, address))
            next = middle + 1;
        else
            end = middle;
    }
    const uint32_t into = address - section->address;
    struct stretch stretch = {section->bytes + into, section->size - into, into, STRETCH_UNMARKED,
                              file->big_endian};
    if (next > 0 && map->mappings[next - 1].place >> 32 == index) {
        stretch.kind = map->mappings[next - 1].kind;
        stretch.before = MIN_OF(into, address - (uint32_t)map->mappings[next - 1].place);
    }
    if (next < map->count && map->mappings[next].place >> 32 == index)
        stretch.size = MIN_OF(stretch.size, (uint32_t)map->mappings[next].place - address);
    return stretch;
}
