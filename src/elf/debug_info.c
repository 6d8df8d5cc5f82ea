#include "src/elf/debug_info.h"

#include "probe/base/memory.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

static Elf_Data *find_section(Elf *elf, const char *suffix)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || name[0] != '.' || strcmp(name + (name[1] == 'z' ? 2 : 1), suffix) != 0)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size)
            return data;
    }
    return NULL;
}

/* libdw checks where a string starts, and not that it ends. It reads through libelf's own descriptor. */
static struct terminated_section terminate(Elf_Data *data)
{
    if (!data || !((const char *)data->d_buf)[data->d_size - 1])
        return (struct terminated_section){0};
    void *original = data->d_buf;
    data->d_buf = memcpy(must_calloc(data->d_size + 1, 1), original, data->d_size);
    return (struct terminated_section){data, original};
}

struct debug_info debug_info_open(Elf *elf)
{
    static const char *const with_text[TEXT_SECTION_COUNT] = {"debug_info", "debug_line_str", "debug_str",
                                                              "debug_types"};
    /* This decompresses the sections. */
    struct debug_info info = {.dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL};
    for (size_t i = 0; info.dwarf && i < TEXT_SECTION_COUNT; i++)
        info.terminated[i] = terminate(find_section(elf, with_text[i]));
    return info;
}

void debug_info_close(const struct debug_info *info)
{
    dwarf_end(info->dwarf);
    for (const struct terminated_section *it = info->terminated; it < info->terminated + TEXT_SECTION_COUNT;
         it++) {
        if (!it->data)
            continue;
        free(it->data->d_buf);
        it->data->d_buf = it->original;
    }
}

struct firmware_content debug_info_section(Elf *elf, const char *name)
{
    const Elf_Data *data = find_section(elf, name);
    return data ? (struct firmware_content){data->d_buf, data->d_size} : (struct firmware_content){0};
}

bool debug_info_is_ahead(Dwarf_Die *entry, Dwarf_Off *reached)
{
    if (dwarf_dieoffset(entry) <= *reached)
        return false;
    *reached = dwarf_dieoffset(entry);
    return true;
}
