/* Where the members of structs lie, from DWARF. */
#ifndef ITMTOP_SRC_ELF_LAYOUT_H
#define ITMTOP_SRC_ELF_LAYOUT_H

#include "probe/record/firmware_info.h"

#include <libelf.h>

enum layout_root {
    LAYOUT_VARIABLE,
    LAYOUT_STRUCT, /* by its tag */
};

struct layout;

/* The DWARF is not read before the first search. */
struct layout *layout_open(Elf *elf);
void layout_close(struct layout *layout);

/* Selects the first complete definition of that name. */
bool layout_select(struct layout *layout, enum layout_root root, const char *name);
/*
 * A member of the selection, by a path such as "cpus.current", in which an array stands for its first
 * element. Its kind is MEMBER_ABSENT if it is not there, or is no integer, pointer or array of characters.
 */
struct member layout_member(const struct layout *layout, const char *path);

enum scalar_status {
    SCALAR_FOUND,
    SCALAR_UNDESCRIBED, /* the DWARF lacks the variable */
    SCALAR_NO_MEMBER,
    SCALAR_BIT_FIELD,
    SCALAR_STRUCT,
    SCALAR_ARRAY,
    SCALAR_ODD_TYPE,
};

/*
 * Follows a path such as ".duty[1]" from the variable at `found->address`, and moves that address along. Sets
 * the type and the enumerators. `size` is the symbol's at first, and then that of what was found.
 */
enum scalar_status layout_scalar(struct layout *layout, const char *name, const char *path,
                                 struct watched *found, uint32_t *size);

#endif
