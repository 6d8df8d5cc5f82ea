/* One ELF file as a kernel's description sees it, and the target's RAM as that file shows it. */
#ifndef ITMTOP_SRC_KERNEL_KERNEL_IMAGE_H
#define ITMTOP_SRC_KERNEL_KERNEL_IMAGE_H

#include "probe/record/kernel_reader.h"
#include "src/elf/static_objects.h"
#include "src/elf/variables.h"

#define RAM_RANGE_LIMIT 32

struct kernel_image {
    const struct firmware *firmware;
    uint32_t offset; /* of the file's addresses. All addresses here have it added. */
    struct variables *variables;
    struct layout *layout;
    struct static_objects *objects; /* NULL until they are first needed */
    struct ram_range {
        uint32_t start, end;
    } ram[RAM_RANGE_LIMIT];
    size_t ram_count;
};

void kernel_image_open(struct kernel_image *image, const struct firmware *firmware, size_t file);
void kernel_image_close(struct kernel_image *image);

/* In these, `names` and `paths` are alternatives with a | between them, of which the first that exists
 * counts. */

/* All zeros if there is none. */
struct variable kernel_variable(const struct kernel_image *image, const char *names);
/* A linker's symbol that stands for a number, and not for an address. 0 if there is none. */
uint32_t kernel_constant(const struct kernel_image *image, const char *names);
/* Selects a struct by its tag, or a variable, for kernel_member(). */
bool kernel_select(const struct kernel_image *image, enum layout_root root, const char *names);
/* A member of the selection, of any type. The size of an array or a struct is that of all of it. */
struct member kernel_member(const struct kernel_image *image, const char *paths);
/* Selects the struct, and finds a member for each path that is not NULL. False if there is no such struct. */
bool kernel_members(const struct kernel_image *image, const char *tags, const char *const *paths,
                    size_t count, struct member *members);
struct member kernel_struct_member(const struct kernel_image *image, const char *tags, const char *paths);
/* The address of a member of a variable, or 0. It changes the selection. */
uint32_t kernel_address(const struct kernel_image *image, const char *variable, const char *paths);

/*
 * static_objects_list(), with the file's offset. The result is to be freed. The first call of this or the
 * next two reads all the DWARF, so it belongs in a kernel's open().
 */
struct static_object *kernel_image_list(struct kernel_image *image, enum static_search search,
                                        const char *const *tags, size_t most, size_t *count);
/* static_objects_find() and static_objects_array(), likewise. */
bool kernel_image_find(struct kernel_image *image, uint32_t address, const char *const *tags,
                       struct static_object *found);
uint32_t kernel_image_array(struct kernel_image *image, uint32_t address, uint32_t *start);

bool kernel_is_ram(const struct kernel_image *image, uint32_t address, uint32_t size);
/* For memory that a static variable of the kernel's says that it manages. Peripherals are never added. */
void kernel_add_ram(struct kernel_image *image, uint32_t start, uint32_t size);

/* The target's memory, in which only RAM is ever read. Whatever else is asked for reads as zeros. */
struct kernel_view {
    struct kernel_image *image;
    const struct kernel_memory *memory;
};

bool view_words(struct kernel_view view, uint32_t address, uint32_t *words, size_t count);
uint32_t view_word(struct kernel_view view, uint32_t address);
/* The low word of a member of the struct at `base`; 0 if the member is absent. */
uint32_t view_member(struct kernel_view view, uint32_t base, struct member member);
/* Up to `size` bytes and a NUL. Text outside RAM comes from the ELF files. Returns how many were read. */
size_t view_text(struct kernel_view view, uint32_t address, char *text, size_t size);
/* The same for a name, which is empty if it is no text. */
void view_name(struct kernel_view view, uint32_t address, char name[OBJECT_NAME_SIZE]);

/* The start of a struct, from one transfer. */
struct block {
    struct kernel_view view;
    uint32_t address, size;
    uint32_t words[KERNEL_READ_WORDS];
};

/* False if it does not lie in RAM, or is not aligned. */
bool block_read(struct block *block, struct kernel_view view, uint32_t address, uint32_t size);
/* As view_member(), which it falls back on beyond the block. A signed member is extended. */
uint32_t block_get(const struct block *block, struct member member);
/* A word of an array, or of members that follow each other. */
static inline struct member element_of(struct member first, uint32_t index)
{
    return (struct member){first.kind ? MEMBER_UNSIGNED : MEMBER_ABSENT, first.offset + 4 * index, 4};
}

/* Where the last of the members ends. */
uint32_t members_end(const struct member *members, size_t count);

#endif
