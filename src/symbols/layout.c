#include "src/symbols/layout.h"

#include "probe/base/memory.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

/* A damaged file may have a type that holds itself. */
enum {
    NESTING_LIMIT = 8,
    UNNAMED_LIMIT = 256
};

struct layout {
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Die selected;
};

struct layout *layout_open(Elf *elf)
{
    struct layout *layout = must_calloc(1, sizeof *layout);
    layout->elf = elf;
    return layout;
}

void layout_close(struct layout *layout)
{
    dwarf_end(layout->dwarf);
    free(layout);
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static bool is_named(Dwarf_Die *die, const char *name, size_t length)
{
    const char *stated = dwarf_diename(die);
    return stated && strncmp(stated, name, length) == 0 && !stated[length];
}

static bool defines(Dwarf_Die *die, enum layout_root root, const char *name, Dwarf_Die *type)
{
    if (dwarf_tag(die) != (root == LAYOUT_VARIABLE ? DW_TAG_variable : DW_TAG_structure_type) ||
        !is_named(die, name, strlen(name)))
        return false;
    *type = *die;
    return (root == LAYOUT_STRUCT || type_of(die, type)) && !dwarf_hasattr(type, DW_AT_declaration);
}

bool layout_select(struct layout *layout, enum layout_root root, const char *name)
{
    if (!layout->dwarf)
        layout->dwarf = dwarf_begin_elf(layout->elf, DWARF_C_READ, NULL);
    Dwarf_Die top, die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(layout->dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;) {
        for (int end = top.addr ? dwarf_child(&top, &die) : 1; !end; end = dwarf_siblingof(&die, &die))
            if (defines(&die, root, name, &layout->selected))
                return true;
    }
    return false;
}

static bool offset_of(Dwarf_Die *member, Dwarf_Word *offset)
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

struct step {
    const char *name;
    size_t length;
    unsigned unnamed; /* how many such members were looked into */
};

/* Moves `type` and `offset` on to the member, which may be inside a union or struct with no name. */
// NOLINTNEXTLINE(misc-no-recursion): UNNAMED_LIMIT bounds it
static bool enter_member(Dwarf_Die *type, Dwarf_Word *offset, struct step *step)
{
    Dwarf_Die member, inner;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word at;
        if (dwarf_tag(&member) != DW_TAG_member || !offset_of(&member, &at) || !type_of(&member, &inner))
            continue;
        if (dwarf_diename(&member) ? is_named(&member, step->name, step->length)
                                   : step->unnamed++ < UNNAMED_LIMIT && enter_member(&inner, &at, step)) {
            *type = inner;
            *offset += at;
            return true;
        }
    }
    return false;
}

static bool enter_arrays(Dwarf_Die *type)
{
    for (unsigned depth = 0; dwarf_tag(type) == DW_TAG_array_type; depth++)
        if (depth == NESTING_LIMIT || !type_of(type, type))
            return false;
    return true;
}

static bool is_signed(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    return dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) == 0 &&
           (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
}

static struct member describe(Dwarf_Die type, uint32_t offset)
{
    Dwarf_Die element = type;
    Dwarf_Word size;
    if (!enter_arrays(&element))
        return (struct member){0};
    if (dwarf_tag(&element) == DW_TAG_pointer_type)
        return (struct member){MEMBER_POINTER, offset, 4};
    const int width = dwarf_bytesize(&element);
    if (dwarf_tag(&element) != DW_TAG_base_type || width < 1 || width > 4)
        return (struct member){0};
    if (dwarf_tag(&type) == DW_TAG_array_type && width == 1 && dwarf_aggregate_size(&type, &size) == 0)
        return (struct member){MEMBER_TEXT, offset, (uint32_t)size};
    return (struct member){is_signed(&element) ? MEMBER_SIGNED : MEMBER_UNSIGNED, offset, (uint32_t)width};
}

struct member layout_member(const struct layout *layout, const char *path)
{
    Dwarf_Die type = layout->selected;
    Dwarf_Word offset = 0;
    while (*path) {
        struct step step = {.name = path, .length = strcspn(path, ".")};
        if (!enter_arrays(&type) || !enter_member(&type, &offset, &step))
            return (struct member){0};
        path += step.length + (path[step.length] == '.');
    }
    return describe(type, (uint32_t)offset);
}
