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
/* libdw's handle, or NULL if the file has no DWARF. */
struct Dwarf *layout_dwarf(struct layout *layout);

/* Selects the first complete definition of that name. */
bool layout_select(struct layout *layout, enum layout_root root, const char *name);
/*
 * A member of the selection, by a path such as "cpus.current", in which an array stands for its first
 * element. Its kind is MEMBER_ABSENT if it is not there, or is no integer, pointer or array of characters.
 */
struct member layout_member(const struct layout *layout, const char *path);

/* Where such a member of any type lies, and its size in bytes. An empty path gives the selection's. */
bool layout_place(const struct layout *layout, const char *path, uint32_t *offset, uint32_t *size);

/* Selects the first enumeration that has this enumerator. */
bool layout_select_enum(struct layout *layout, const char *enumerator);
/* One of the selected enumeration's. */
bool layout_enumerator(const struct layout *layout, const char *name, uint32_t *value);

/* Selects the struct that the selected pointer points to. */
bool layout_follow(struct layout *layout);
/* Selects a member of the selection, by such a path. */
bool layout_enter(struct layout *layout, const char *path);

enum pointee {
    POINTS_ELSEWHERE, /* or it is no pointer */
    POINTS_TO_BYTES,
    POINTS_TO_CODE,
};

struct layout_leaf {
    const char *name;
    struct member member;
    enum pointee points_to;
};

/*
 * Visits each integer, pointer and array of characters in the selected struct, in its base classes, in its
 * members that have no name, and in its first member, which is how C spells a base class.
 */
void layout_each_leaf(const struct layout *layout,
                      void (*visit)(void *context, const struct layout_leaf *leaf), void *context);

/* The function that has this static variable, or NULL. */
const char *layout_function_of(struct layout *layout, const char *name, uint32_t address);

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
 * the type and the enumerators. `size` is the symbol's at first, and then that of what was found, which is
 * selected. A struct with a single member, such as an atomic or Rust's Cell, stands for that member.
 */
enum scalar_status layout_scalar(struct layout *layout, const char *name, const char *path,
                                 struct watched *found, uint32_t *size);

#endif
