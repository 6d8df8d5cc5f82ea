#include "src/kernel/kernel_image.h"

#include "probe/base/memory.h"
#include "probe/record/task_name.h"

#include <stdio.h>
#include <string.h>

enum {
    ALTERNATIVE_SIZE = 96,
    WIDEST_GAP = 1024, /* bytes that alignment may leave; no hole between memories is so small */
    BANK_BITS = 24,    /* addresses that differ above these lie in different memories */
};

/* Takes the first alternative off the list. */
static bool next_alternative(const char **list, char name[ALTERNATIVE_SIZE])
{
    if (!*list || !**list)
        return false;
    const size_t length = strcspn(*list, "|");
    snprintf(name, ALTERNATIVE_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == '|');
    return true;
}

struct variable kernel_variable(const struct kernel_image *image, const char *names)
{
    struct variable variable;
    for (char name[ALTERNATIVE_SIZE]; next_alternative(&names, name);)
        if (variables_find(image->variables, name, &variable)) {
            variable.address += image->offset;
            return variable;
        }
    return (struct variable){0};
}

uint32_t kernel_constant(const struct kernel_image *image, const char *names)
{
    const uint32_t address = kernel_variable(image, names).address;
    return address ? address - image->offset : 0;
}

bool kernel_select(const struct kernel_image *image, enum layout_root root, const char *names)
{
    for (char name[ALTERNATIVE_SIZE]; next_alternative(&names, name);)
        if (layout_select(image->layout, root, name))
            return true;
    return false;
}

struct member kernel_member(const struct kernel_image *image, const char *paths)
{
    for (char path[ALTERNATIVE_SIZE]; next_alternative(&paths, path);) {
        struct member member = layout_member(image->layout, path);
        if (layout_place(image->layout, path, &member.offset, &member.size)) {
            member.kind = member.kind ? member.kind : MEMBER_UNSIGNED;
            return member;
        }
    }
    return (struct member){0};
}

bool kernel_members(const struct kernel_image *image, const char *tags, const char *const *paths,
                    size_t count, struct member *members)
{
    const bool is_described = kernel_select(image, LAYOUT_STRUCT, tags);
    for (size_t i = 0; i < count; i++)
        members[i] = is_described ? kernel_member(image, paths[i]) : (struct member){0};
    return is_described;
}

struct member kernel_struct_member(const struct kernel_image *image, const char *tags, const char *paths)
{
    struct member member;
    kernel_members(image, tags, &paths, 1, &member);
    return member;
}

uint32_t kernel_address(const struct kernel_image *image, const char *variable, const char *paths)
{
    const uint32_t address = kernel_variable(image, variable).address;
    if (!address || !kernel_select(image, LAYOUT_VARIABLE, variable))
        return 0;
    const struct member member = kernel_member(image, paths);
    return member.kind ? address + member.offset : 0;
}

static bool is_peripheral(uint64_t start, uint64_t end)
{
    return !(end <= 0x40000000 || (start >= 0x60000000 && end <= 0xa0000000) ||
             (start >= 0xc0000000 && end <= 0xe0000000));
}

void kernel_add_ram(struct kernel_image *image, uint32_t start, uint32_t size)
{
    if (!start || !size || is_peripheral(start, (uint64_t)start + size) || kernel_is_ram(image, start, size))
        return;
    struct ram_range added = {start & ~3U, (start + size + 3) & ~3U};
    for (size_t i = image->ram_count; i--;) {
        const struct ram_range range = image->ram[i];
        if (range.start < added.end + WIDEST_GAP && added.start < range.end + WIDEST_GAP) {
            added = (struct ram_range){MIN_OF(range.start, added.start), MAX_OF(range.end, added.end)};
            image->ram[i] = image->ram[--image->ram_count];
        }
    }
    if (image->ram_count < RAM_RANGE_LIMIT)
        image->ram[image->ram_count++] = added;
}

bool kernel_is_ram(const struct kernel_image *image, uint32_t address, uint32_t size)
{
    for (const struct ram_range *range = image->ram; range < image->ram + image->ram_count; range++)
        if (address >= range->start && address <= range->end && size <= range->end - address)
            return true;
    return false;
}

/* A heap or a stack that has no section lies between the last section below it and such a limit. */
static void extend_ram_to(struct kernel_image *image, uint32_t limit)
{
    uint32_t from = 0;
    for (const struct ram_range *range = image->ram; range < image->ram + image->ram_count; range++)
        if (range->start < limit && range->start >> BANK_BITS == (limit - 1) >> BANK_BITS)
            from = MAX_OF(from, range->start);
    kernel_add_ram(image, from, limit - from);
}

static void find_ram(struct kernel_image *image, size_t file)
{
    static const char *const limits[] = {"__HeapLimit", "_eheap",     "__heap_end", "__heap_end__",
                                         "_heap_end",   "__StackTop", "_estack",    "__kernel_ram_end"};
    Elf *const elf = variables_elf(image->variables);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf32_Shdr *header = elf32_getshdr(section);
        if (header && header->sh_flags & SHF_ALLOC &&
            (header->sh_flags & SHF_WRITE || header->sh_type == SHT_NOBITS))
            kernel_add_ram(image, header->sh_addr + image->offset, header->sh_size);
    }
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        extend_ram_to(image, kernel_variable(image, limits[i]).address);
    extend_ram_to(image, firmware_initial_stack(image->firmware, file));
}

void kernel_image_open(struct kernel_image *image, const struct firmware *firmware, size_t file)
{
    *image = (struct kernel_image){firmware, firmware_offset(firmware, file),
                                   .variables = variables_open(firmware_content(firmware, file))};
    image->layout = layout_open(variables_elf(image->variables));
    find_ram(image, file);
}

void kernel_image_close(struct kernel_image *image)
{
    static_objects_close(image->objects);
    layout_close(image->layout);
    variables_close(image->variables);
}

static const struct static_objects *objects_of(struct kernel_image *image)
{
    if (!image->objects)
        image->objects = static_objects_open(image->layout);
    return image->objects;
}

struct static_object *kernel_image_list(struct kernel_image *image, enum static_search search,
                                        const char *const *tags, size_t most, size_t *count)
{
    struct static_object *const found = must_calloc(most, sizeof *found);
    *count = static_objects_list(objects_of(image), search, tags, found, most);
    for (size_t i = 0; i < *count; i++)
        found[i].address += image->offset;
    return found;
}

bool kernel_image_find(struct kernel_image *image, uint32_t address, const char *const *tags,
                       struct static_object *found)
{
    if (!static_objects_find(objects_of(image), address - image->offset, tags, found))
        return false;
    found->address += image->offset;
    return true;
}

uint32_t kernel_image_array(struct kernel_image *image, uint32_t address, uint32_t *start)
{
    *start = 0;
    const uint32_t size = static_objects_array(objects_of(image), address - image->offset, start);
    *start += image->offset;
    return size;
}

bool view_words(struct kernel_view view, uint32_t address, uint32_t *words, size_t count)
{
    memset(words, 0, count * sizeof *words);
    bool is_read = address % 4 == 0 && kernel_is_ram(view.image, address, 4 * (uint32_t)count);
    for (size_t done = 0; is_read && done < count; done += KERNEL_READ_WORDS)
        is_read = view.memory->read(view.memory->context, address + 4 * (uint32_t)done, words + done,
                                    MIN_OF(count - done, KERNEL_READ_WORDS));
    return is_read;
}

uint32_t view_word(struct kernel_view view, uint32_t address)
{
    uint32_t word;
    view_words(view, address, &word, 1);
    return word;
}

static uint32_t extract(uint32_t word, uint32_t address, struct member member)
{
    const uint32_t bits = 8 * member.size;
    word >>= 8 * (address % 4);
    if (!bits || member.size >= 4)
        return word;
    word &= (1U << bits) - 1;
    return member.kind == MEMBER_SIGNED && word >> (bits - 1) ? word - (1U << bits) : word;
}

uint32_t view_member(struct kernel_view view, uint32_t base, struct member member)
{
    const uint32_t address = base + member.offset;
    return member.kind ? extract(view_word(view, address & ~3U), address, member) : 0;
}

size_t view_text(struct kernel_view view, uint32_t address, char *text, size_t size)
{
    uint32_t words[OBJECT_NAME_SIZE / 4 + 1];
    const uint32_t lead = address % 4;
    size = MIN_OF(size, OBJECT_NAME_SIZE - 1);
    size_t count = (lead + size + 3) / 4;
    /* A short name may lie at the very end of its memory. */
    while (count && !kernel_is_ram(view.image, address - lead, 4 * (uint32_t)count))
        count--;
    if (count) {
        size = view_words(view, address - lead, words, count) ? MIN_OF(size, 4 * count - lead) : 0;
        for (size_t i = 0; i < size; i++)
            text[i] = (char)(words[(lead + i) / 4] >> 8 * ((lead + i) % 4));
    } else {
        const struct stretch constant = firmware_stretch_at(view.image->firmware, address);
        size = address ? MIN_OF(size, constant.size) : 0;
        if (size)
            memcpy(text, constant.bytes, size);
    }
    text[size] = '\0';
    return size;
}

void view_name(struct kernel_view view, uint32_t address, char name[OBJECT_NAME_SIZE])
{
    view_text(view, address, name, OBJECT_NAME_SIZE - 1);
    task_name_trim(name, OBJECT_NAME_SIZE - 1);
    if (task_name_is_missing(name))
        name[0] = '\0';
}

bool block_read(struct block *block, struct kernel_view view, uint32_t address, uint32_t size)
{
    block->view = view;
    block->address = address;
    block->size = (uint32_t)(MIN_OF(size, sizeof block->words) + 3) & ~3U;
    return view_words(view, address, block->words, block->size / 4);
}

uint32_t block_get(const struct block *block, struct member member)
{
    return member.kind && member.offset < block->size
               ? extract(block->words[member.offset / 4], member.offset, member)
               : view_member(block->view, block->address, member);
}

uint32_t members_end(const struct member *members, size_t count)
{
    uint32_t end = 0;
    for (const struct member *member = members; member < members + count; member++)
        if (member->kind && member->offset < 4 * KERNEL_READ_WORDS)
            end = MAX_OF(end, member->offset + MIN_OF(member->size, 4 * KERNEL_READ_WORDS));
    return end;
}
