/* Steps through DWARF's types and variables. */
#ifndef ITMTOP_SRC_ELF_DWARF_TYPES_H
#define ITMTOP_SRC_ELF_DWARF_TYPES_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Without typedefs and qualifiers. */
static inline bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static inline bool offset_of(Dwarf_Die *member, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    *offset = 0;
    if (dwarf_hasattr(member, DW_AT_bit_size))
        return false;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
        dwarf_formudata(&attribute, offset) == 0)
        return true;
    /* DWARF 2 has an expression. */
    if (dwarf_getlocation(&attribute, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_plus_uconst)
        return false;
    *offset = steps->number;
    return true;
}

/* A base class counts, and a static member does not. */
static inline bool is_member(Dwarf_Die *die, Dwarf_Word *offset, Dwarf_Die *type)
{
    return (dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_inheritance) &&
           !dwarf_hasattr(die, DW_AT_declaration) && offset_of(die, offset) && type_of(die, type);
}

static inline bool is_struct(Dwarf_Die *type)
{
    const int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
}

/* The elements in one dimension of an array, or 0 if that is unknown. */
static inline Dwarf_Word extent_of(Dwarf_Die *dimension)
{
    Dwarf_Attribute attribute;
    Dwarf_Word bound;
    if (dwarf_formudata(dwarf_attr(dimension, DW_AT_count, &attribute), &bound) == 0)
        return bound;
    return dwarf_formudata(dwarf_attr(dimension, DW_AT_upper_bound, &attribute), &bound) == 0 ? bound + 1 : 0;
}

/* False unless it lies at a fixed address. */
static inline bool variable_address(Dwarf_Die *variable, uint32_t *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0 || count != 1)
        return false;
    Dwarf_Addr stated = steps->number;
    if (steps->atom != DW_OP_addr &&
        (steps->atom != DW_OP_addrx || dwarf_getlocation_attr(&location, steps, &indexed) != 0 ||
         dwarf_formaddr(&indexed, &stated) != 0))
        return false;
    *address = (uint32_t)stated;
    return stated <= UINT32_MAX;
}

#endif
