/* What DWARF says lies at an address in a static variable. Addresses are the file's own. For one thread. */
#ifndef ITMTOP_SRC_ELF_STATIC_OBJECTS_H
#define ITMTOP_SRC_ELF_STATIC_OBJECTS_H

#include "src/elf/layout.h"

#define STATIC_NAME_SIZE 64

struct static_object {
    uint32_t address;
    size_t tag;                  /* its place among those that were asked for */
    char name[STATIC_NAME_SIZE]; /* as in C: "bus.locks[2]" */
};

struct static_objects;

/* It reads all the DWARF now, so that each look-up is quick. `layout` outlives it. */
struct static_objects *static_objects_open(struct layout *layout);
/* NULL is allowed. */
void static_objects_close(struct static_objects *objects);

/* The innermost struct that holds the address and has one of the tags, which end with NULL. */
bool static_objects_find(const struct static_objects *objects, uint32_t address, const char *const *tags,
                         struct static_object *found);
/* The innermost variable, element or member that starts at the address, of whatever type. */
bool static_objects_name(const struct static_objects *objects, uint32_t address, struct static_object *found);
/* The innermost array of integers that holds the address. Its size in bytes is 0 if there is none. */
uint32_t static_objects_array(const struct static_objects *objects, uint32_t address, uint32_t *start);

enum static_search {
    STATIC_STRUCTS,
    STATIC_HANDLES, /* pointers to such a struct, and those to void that have a type name of their own */
};

/* Fills `found` in order of address, and returns how many there are, up to `most`. */
size_t static_objects_list(const struct static_objects *objects, enum static_search search,
                           const char *const *tags, struct static_object *found, size_t most);

#endif
