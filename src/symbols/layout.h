/* Where the members of structs lie, from DWARF. A build without libdw finds none. */
#ifndef ITMTOP_SRC_SYMBOLS_LAYOUT_H
#define ITMTOP_SRC_SYMBOLS_LAYOUT_H

#include "probe/target/plan.h"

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

#endif
