#include "src/elf/elf_file.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/hex_file.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEGMENT_LIMIT 256 /* bounds the search that each section makes */
#define WHICH_FILE "Give the ELF file that the linker made for the Cortex-M (often .elf, .axf or .out)."

static bool refuse_unreadable(const char *path, int failure, struct error *error)
{
    switch (failure) {
    case ENOENT:
        return error_set(error, "%s does not exist. Check the path, or build the firmware first.", path);
    case EISDIR:
        return error_set(error, "%s is a directory. " WHICH_FILE, path);
    case ENODEV:
        return error_set(error, "%s is not a regular file. " WHICH_FILE, path);
    case EFBIG:
        return error_set(error, "%s is larger than the limit of %d MiB for an ELF. " WHICH_FILE, path,
                         FIRMWARE_FILE_LIMIT_MIB);
    default:
        return error_set(error, "cannot read %s: %s. Check the path and its permissions.", path,
                         errno_text(failure).text);
    }
}

static bool starts_with(const struct whole_file *content, const char *prefix)
{
    return strncmp((const char *)content->bytes, prefix, strlen(prefix)) == 0;
}

/* A flash image starts with a stack pointer in SRAM and a Thumb address. */
static bool is_raw_image(const struct elf_file *file)
{
    const char *extension = strrchr(file->path, '.');
    const uint8_t *bytes = file->content.bytes;
    return (extension && strcasecmp(extension, ".bin") == 0) ||
           (file->content.size >= 8 && (load_le32(bytes) & 0xe0000003) == 0x20000000 && (bytes[4] & 1));
}

static const char *other_format(const struct elf_file *file)
{
    if (starts_with(&file->content, "UF2\n"))
        return "a UF2 image";
    const char *format = hex_file_format(file->path);
    return !format && is_raw_image(file) ? "a raw binary" : format;
}

static bool refuse_other_format(const struct elf_file *file, struct error *error)
{
    if (file->content.size == 0)
        return error_set(error, "%s is empty, so it is not an ELF file. Build the firmware again.",
                         file->path);
    const char *format = other_format(file);
    if (format)
        return error_set(error, "%s is not an ELF file but %s, which has no symbols. " WHICH_FILE, file->path,
                         format);
    return error_set(error, "%s is not an ELF file. " WHICH_FILE, file->path);
}

static bool refuse_damaged(const struct elf_file *file, const char *sign, struct error *error)
{
    return error_set(error, "%s is a truncated or damaged ELF: %s. Build or copy it again.", file->path,
                     sign);
}

static bool refuse_machine(const struct elf_file *file, unsigned machine, struct error *error)
{
    static const struct {
        unsigned number;
        const char *name;
    } known[] = {
        {EM_386, "x86"},       {EM_X86_64, "x86-64"}, {EM_AARCH64, "AArch64"}, {EM_RISCV, "RISC-V"},
        {EM_XTENSA, "Xtensa"}, {EM_AVR, "AVR"},       {EM_MSP430, "MSP430"},   {EM_MIPS, "MIPS"},
        {EM_PPC, "PowerPC"},   {EM_PPC64, "PowerPC"}, {EM_S390, "IBM Z"},      {EM_ARM, "64-bit Arm"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].number == machine)
            return error_set(error, "%s is an ELF for %s, not for 32-bit Arm. " WHICH_FILE, file->path,
                             known[i].name);
    return error_set(error, "%s is an ELF for machine %u, not for 32-bit Arm. " WHICH_FILE, file->path,
                     machine);
}

/* Read by hand, so that a foreign file is called foreign even if libelf would reject it. */
static bool check_identity(struct elf_file *file, struct error *error)
{
    const uint8_t *bytes = file->content.bytes;
    if (!starts_with(&file->content, ELFMAG))
        return refuse_other_format(file, error);
    if (file->content.size < sizeof(Elf32_Ehdr))
        return refuse_damaged(file, "it ends inside its header", error);
    file->big_endian = bytes[EI_DATA] == ELFDATA2MSB;
    uint16_t machine = load_le16(bytes + offsetof(Elf32_Ehdr, e_machine));
    if (file->big_endian)
        machine = __builtin_bswap16(machine);
    if (machine != EM_ARM || bytes[EI_CLASS] == ELFCLASS64)
        return refuse_machine(file, machine, error);
    return true;
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return size == 0 || offset + size <= file->content.size;
}

static bool check_header(struct elf_file *file, struct error *error)
{
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file->content.bytes, file->content.size);
    const Elf32_Ehdr *header = file->elf ? elf32_getehdr(file->elf) : NULL;
    if (!header)
        return refuse_damaged(file, "its header makes no sense", error);
    if (header->e_type == ET_REL)
        return error_set(error,
                         "%s is an object file that is not linked, so it has no addresses. " WHICH_FILE,
                         file->path);
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return error_set(error, "%s is an ELF, but not a program. " WHICH_FILE, file->path);
    if (!holds(file, header->e_shoff, (uint64_t)header->e_shnum * sizeof(Elf32_Shdr)) ||
        !holds(file, header->e_phoff, (uint64_t)header->e_phnum * sizeof(Elf32_Phdr)))
        return refuse_damaged(file, "it ends before its headers do", error);
    return true;
}

static uint32_t load_address_of(const struct elf_file *file, const GElf_Shdr *section)
{
    GElf_Phdr segment;
    for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && section->sh_offset - segment.p_offset < segment.p_filesz)
            return (uint32_t)(segment.p_paddr + section->sh_offset - segment.p_offset);
    return (uint32_t)section->sh_addr;
}

static bool read_section(struct elf_file *file, size_t index, size_t names, struct error *error)
{
    GElf_Shdr copy; /* the original need not be aligned */
    const GElf_Shdr *header = gelf_getshdr(elf_getscn(file->elf, index), &copy);
    const char *name = header ? elf_strptr(file->elf, names, header->sh_name) : NULL;
    if (!name)
        return refuse_damaged(file, "a section header makes no sense", error);
    const bool stored = header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL && header->sh_size > 0;
    if (stored && !holds(file, header->sh_offset, header->sh_size))
        return refuse_damaged(file, "it ends before its sections do", error);

    const bool allocated = header->sh_flags & SHF_ALLOC;
    file->sections[index] = (struct elf_section){
        .name = name,
        .address = (uint32_t)header->sh_addr,
        .size = (uint32_t)header->sh_size,
        .load_address = load_address_of(file, header),
        .bytes = stored && allocated ? file->content.bytes + header->sh_offset : NULL,
        .allocated = allocated,
        .executable = header->sh_flags & SHF_EXECINSTR,
        .writable = header->sh_flags & SHF_WRITE,
    };
    if (header->sh_type == SHT_SYMTAB)
        file->symbol_section = index;
    if (stored &&
        (strcmp(name, ".debug_line") == 0 || strcmp(name, ".zdebug_line") == 0 || strcmp(name, ".stab") == 0))
        file->has_lines = true;
    return true;
}

static bool read_sections(struct elf_file *file, struct error *error)
{
    size_t count, names;
    if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
        return refuse_damaged(file, "its section headers make no sense", error);
    file->sections = must_calloc(count, sizeof *file->sections);
    file->section_count = count;
    for (size_t i = 1; i < count; i++)
        if (!read_section(file, i, names, error))
            return false;
    return true;
}

struct mapping {
    uint64_t place; /* the section's index, then the address */
    enum stretch_kind kind;
};

static uint64_t place_of(size_t section, uint32_t address)
{
    return (uint64_t)section << 32 | address;
}

/* Of two mapping symbols at one address, $t sorts last and so wins. */
static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place) : (int)a->kind - (int)b->kind;
}

/* The mapping symbols $t and $d of the Arm ELF ABI mark where Thumb code and data start. */
static void read_mappings(struct elf_file *file)
{
    Elf_Scn *section = file->symbol_section ? elf_getscn(file->elf, file->symbol_section) : NULL;
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return;
    const size_t count = data->d_size / sizeof(Elf32_Sym);
    file->mappings = must_calloc(count, sizeof *file->mappings);
    GElf_Sym symbol;
    for (size_t i = 1; i < count && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name || name[0] != '$' || (name[1] != 't' && name[1] != 'd' && name[1] != 'a') ||
            (name[2] && name[2] != '.'))
            continue;
        const uint32_t address = (uint32_t)symbol.st_value;
        file->mappings[file->mapping_count++] =
            name[1] == 't' ? (struct mapping){place_of(symbol.st_shndx, address & ~1U), STRETCH_THUMB}
                           : (struct mapping){place_of(symbol.st_shndx, address), STRETCH_DATA};
    }
    qsort(file->mappings, file->mapping_count, sizeof *file->mappings, compare_mappings);
}

bool elf_file_read(struct elf_file *file, const char *path, const struct firmware_content *given,
                   struct error *error)
{
    *file = (struct elf_file){.path = must_strdup(path)};
    const int failure =
        given ? 0 : whole_file_read(path, (size_t)FIRMWARE_FILE_LIMIT_MIB << 20, &file->content);
    if (given)
        file->content = whole_file_copy(given->bytes, given->size);
    const bool fine =
        failure ? refuse_unreadable(path, failure, error)
                : check_identity(file, error) && check_header(file, error) && read_sections(file, error);
    if (fine)
        read_mappings(file);
    else
        elf_file_close(file);
    return fine;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    for (size_t i = 0; i < file->section_count; i++)
        free(file->sections[i].flashed);
    free(file->sections);
    free(file->mappings);
    free(file->content.bytes);
    free(file->path);
    *file = (struct elf_file){0};
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, uint32_t address)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (section->bytes && address - section->address < section->size)
            return section;
    }
    return NULL;
}

struct stretch elf_file_stretch_at(const struct elf_file *file, uint32_t address)
{
    const struct elf_section *section = elf_file_section_at(file, address);
    if (!section)
        return (struct stretch){0};
    const size_t index = (size_t)(section - file->sections);
    size_t next = 0;
    for (size_t end = file->mapping_count; next < end;) {
        const size_t middle = next + (end - next) / 2;
        if (file->mappings[middle].place <= place_of(index, address))
            next = middle + 1;
        else
            end = middle;
    }
    const uint32_t into = address - section->address;
    struct stretch stretch = {section->bytes + into, section->size - into, into, STRETCH_UNMARKED,
                              file->big_endian};
    if (next > 0 && file->mappings[next - 1].place >> 32 == index) {
        stretch.kind = file->mappings[next - 1].kind;
        stretch.before = MIN_OF(into, address - (uint32_t)file->mappings[next - 1].place);
    }
    if (next < file->mapping_count && file->mappings[next].place >> 32 == index)
        stretch.size = MIN_OF(stretch.size, (uint32_t)file->mappings[next].place - address);
    return stretch;
}
