#include "tests/board/model/model.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *load_segments(struct image *image, Elf *elf)
{
    const Elf32_Ehdr *header = elf32_getehdr(elf);
    const Elf32_Phdr *segments = header ? elf32_getphdr(elf) : NULL;
    size_t file_size = 0;
    const char *file = elf_rawfile(elf, &file_size);

    if (!segments || !file || header->e_machine != EM_ARM)
        return "not an Arm executable";
    image->vectors = UINT32_MAX;
    for (const Elf32_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        const uint32_t offset = segment->p_paddr & ~FLASH_BASE;

        if (segment->p_type != PT_LOAD || segment->p_filesz == 0)
            continue;
        if ((uint64_t)segment->p_offset + segment->p_filesz > file_size)
            return "the file is cut short";
        if ((uint64_t)offset + segment->p_filesz > FLASH_SIZE)
            return "a segment lies outside flash";
        memcpy(image->flash + offset, file + segment->p_offset, segment->p_filesz);
        image->vectors = MIN_OF(image->vectors, segment->p_paddr);
    }
    return image->vectors == UINT32_MAX ? "nothing to load" : NULL;
}

static int by_address(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->weak != b->weak ? a->weak - b->weak : strcmp(a->name, b->name);
}

static void drop_aliases(struct image *image)
{
    size_t kept = 0;

    qsort(image->functions, image->function_count, sizeof *image->functions, by_address);
    for (size_t i = 0; i < image->function_count; i++) {
        if (kept && image->functions[i].start < image->functions[kept - 1].end)
            free(image->functions[i].name);
        else
            image->functions[kept++] = image->functions[i];
    }
    image->function_count = kept;
}

static void load_symbols(struct image *image, Elf *elf, const Elf_Data *table, size_t strings)
{
    const Elf32_Sym *symbols = table->d_buf;
    const size_t count = table->d_size / sizeof *symbols;

    image->functions = model_allocate(count, sizeof *image->functions);
    for (const Elf32_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        const char *name = elf_strptr(elf, strings, symbol->st_name);
        const uint32_t start = symbol->st_value & ~BIT(0);

        if (name && strcmp(name, "pxCurrentTCB") == 0)
            image->task_pointer = symbol->st_value;
        if (name && ELF32_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size) {
            const size_t size = strlen(name) + 1;

            image->functions[image->function_count++] =
                (struct function){memcpy(model_allocate(size, 1), name, size), start, start + symbol->st_size,
                                  ELF32_ST_BIND(symbol->st_info) == STB_WEAK};
        }
    }
    drop_aliases(image);
}

static void find_symbols(struct image *image, Elf *elf)
{
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        const Elf32_Shdr *header = elf32_getshdr(section);
        const Elf_Data *table = header && header->sh_type == SHT_SYMTAB ? elf_getdata(section, NULL) : NULL;

        if (table) {
            load_symbols(image, elf, table, header->sh_link);
            return;
        }
    }
}

bool image_load(struct image *image, const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *problem = file < 0 ? strerror(errno) : NULL;

    image->flash = memset(model_allocate(FLASH_SIZE, 1), 0xff, FLASH_SIZE);
    if (file >= 0) {
        elf_version(EV_CURRENT);

        Elf *elf = elf_begin(file, ELF_C_READ, NULL);

        problem = load_segments(image, elf);
        if (!problem)
            find_symbols(image, elf);
        elf_end(elf);
        close(file);
    }
    if (problem)
        fprintf(stderr, "board: %s: %s\n", path, problem);
    return !problem;
}

void image_free(struct image *image)
{
    for (size_t i = 0; i < image->function_count; i++)
        free(image->functions[i].name);
    free(image->functions);
    free(image->flash);
}

size_t image_function_at(const struct image *image, uint32_t address)
{
    size_t low = 0;
    size_t high = image->function_count;

    while (low < high) {
        const size_t middle = (low + high) / 2;

        if (address < image->functions[middle].start)
            high = middle;
        else if (address >= image->functions[middle].end)
            low = middle + 1;
        else
            return middle;
    }
    return image->function_count;
}
