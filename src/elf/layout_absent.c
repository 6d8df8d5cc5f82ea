/* For a build without libdw. */
#include "src/elf/layout.h"

struct layout *layout_open(Elf *elf)
{
    (void)elf;
    return NULL;
}

void layout_close(struct layout *layout)
{
    (void)layout;
}

bool layout_select(struct layout *layout, enum layout_root root, const char *name)
{
    (void)layout, (void)root, (void)name;
    return false;
}

struct member layout_member(const struct layout *layout, const char *path)
{
    (void)layout, (void)path;
    return (struct member){0};
}

// NOLINTBEGIN(readability-non-const-parameter): the header fixes the type
enum scalar_status layout_scalar(struct layout *layout, const char *name, const char *path,
                                 struct watched *found, uint32_t *size)
{
    (void)layout, (void)name, (void)path, (void)found, (void)size;
    return SCALAR_UNDESCRIBED;
}
// NOLINTEND(readability-non-const-parameter)
