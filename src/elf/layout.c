#include "src/elf/layout.h"

#include "probe/base/memory.h"
#include "src/elf/debug_info.h"
#include "src/elf/dwarf_types.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A damaged file may have a type that holds itself. */
enum {
    NESTING_LIMIT = 8,
    SCOPE_LIMIT = 32,
    UNNAMED_LIMIT = 256
};

struct layout {
    Elf *elf;
    struct debug_info info;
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
    debug_info_close(&layout->info);
    free(layout);
}

static bool is_named(Dwarf_Die *die, const char *name, size_t length)
{
    const char *stated = dwarf_diename(die);
    return stated && strncmp(stated, name, length) == 0 && !stated[length];
}

static bool defines(Dwarf_Die *die, enum layout_root root, const char *name, Dwarf_Die *type)
{
    const int tag = dwarf_tag(die) == DW_TAG_class_type ? DW_TAG_structure_type : dwarf_tag(die);
    if (tag != (root == LAYOUT_VARIABLE ? DW_TAG_variable : DW_TAG_structure_type) ||
        !is_named(die, name, strlen(name)))
        return false;
    *type = *die;
    return (root == LAYOUT_STRUCT || type_of(die, type)) && !dwarf_hasattr(type, DW_AT_declaration);
}

Dwarf *layout_dwarf(struct layout *layout)
{
    if (!layout->info.dwarf)
        layout->info = debug_info_open(layout->elf);
    return layout->info.dwarf;
}

bool layout_select(struct layout *layout, enum layout_root root, const char *name)
{
    layout_dwarf(layout);
    Dwarf_Die top, die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(layout->info.dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;) {
        for (int end = top.addr ? dwarf_child(&top, &die) : 1; !end; end = dwarf_siblingof(&die, &die))
            if (defines(&die, root, name, &layout->selected))
                return true;
    }
    return false;
}

struct step {
    const char *name;
    size_t length;
    unsigned unnamed;   /* how many unnamed members were searched */
    bool met_bit_field; /* a bit field has the wanted name */
};

/* Moves `type` and `offset` on to the member, which may be inside a base class or a member with no name. */
// NOLINTNEXTLINE(misc-no-recursion): UNNAMED_LIMIT bounds it
static bool enter_member(Dwarf_Die *type, Dwarf_Word *offset, struct step *step)
{
    Dwarf_Die member, inner;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word at;
        step->met_bit_field |=
            dwarf_hasattr(&member, DW_AT_bit_size) && is_named(&member, step->name, step->length);
        if (!is_member(&member, &at, &inner))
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

static bool enter_path(Dwarf_Die *type, Dwarf_Word *offset, const char *path)
{
    while (*path) {
        struct step step = {.name = path, .length = strcspn(path, ".")};
        if (!enter_arrays(type) || !enter_member(type, offset, &step))
            return false;
        path += step.length + (path[step.length] == '.');
    }
    return true;
}

struct member layout_member(const struct layout *layout, const char *path)
{
    Dwarf_Die type = layout->selected;
    Dwarf_Word offset = 0;
    return enter_path(&type, &offset, path) ? describe(type, (uint32_t)offset) : (struct member){0};
}

bool layout_place(const struct layout *layout, const char *path, uint32_t *offset, uint32_t *size)
{
    Dwarf_Die type = layout->selected;
    Dwarf_Word at = 0, bytes = 0;
    if (!enter_path(&type, &at, path))
        return false;
    *offset = (uint32_t)at;
    *size = dwarf_aggregate_size(&type, &bytes) == 0 ? (uint32_t)bytes : 0;
    return true;
}

static bool find_enumerator(Dwarf_Die *type, const char *name, uint32_t *value)
{
    Dwarf_Die die;
    Dwarf_Attribute attribute;
    Dwarf_Word stated;
    for (int end = dwarf_child(type, &die); !end; end = dwarf_siblingof(&die, &die))
        if (is_named(&die, name, strlen(name)) &&
            dwarf_formudata(dwarf_attr(&die, DW_AT_const_value, &attribute), &stated) == 0) {
            *value = (uint32_t)stated;
            return true;
        }
    return false;
}

bool layout_select_enum(struct layout *layout, const char *enumerator)
{
    Dwarf *const dwarf = layout_dwarf(layout);
    Dwarf_Die top, die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
        for (int end = top.addr ? dwarf_child(&top, &die) : 1; !end; end = dwarf_siblingof(&die, &die))
            if (dwarf_tag(&die) == DW_TAG_enumeration_type &&
                find_enumerator(&die, enumerator, &(uint32_t){0})) {
                layout->selected = die;
                return true;
            }
    return false;
}

bool layout_enumerator(const struct layout *layout, const char *name, uint32_t *value)
{
    Dwarf_Die type = layout->selected;
    return find_enumerator(&type, name, value);
}

bool layout_enter(struct layout *layout, const char *path)
{
    return enter_path(&layout->selected, &(Dwarf_Word){0}, path);
}

bool layout_follow(struct layout *layout)
{
    Dwarf_Die *type = &layout->selected;
    if (!enter_arrays(type) || dwarf_tag(type) != DW_TAG_pointer_type || !type_of(type, type) ||
        !is_struct(type))
        return false;
    /* Where the pointer is declared, the struct may be opaque. */
    return !dwarf_hasattr(type, DW_AT_declaration) ||
           (dwarf_diename(type) && layout_select(layout, LAYOUT_STRUCT, dwarf_diename(type)));
}

static enum pointee pointee_of(Dwarf_Die type)
{
    if (dwarf_tag(&type) != DW_TAG_pointer_type || !type_of(&type, &type))
        return POINTS_ELSEWHERE;
    if (dwarf_tag(&type) == DW_TAG_subroutine_type)
        return POINTS_TO_CODE;
    return dwarf_tag(&type) == DW_TAG_base_type && dwarf_bytesize(&type) == 1 ? POINTS_TO_BYTES
                                                                              : POINTS_ELSEWHERE;
}

struct visit {
    void (*take)(void *context, const struct layout_leaf *leaf);
    void *context;
    unsigned structs; /* that were entered */
};

// NOLINTNEXTLINE(misc-no-recursion): UNNAMED_LIMIT bounds it
static void visit_leaves(Dwarf_Die *type, Dwarf_Word offset, struct visit *visit)
{
    Dwarf_Die member, inner;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word at;
        if (!is_member(&member, &at, &inner))
            continue;
        const struct layout_leaf leaf = {dwarf_diename(&member), describe(inner, (uint32_t)(offset + at)),
                                         pointee_of(inner)};
        if (is_struct(&inner) && (!leaf.name || !(offset + at)) && visit->structs++ < UNNAMED_LIMIT)
            visit_leaves(&inner, offset + at, visit);
        else if (leaf.name && leaf.member.kind != MEMBER_ABSENT &&
                 (leaf.member.kind == MEMBER_TEXT || dwarf_tag(&inner) != DW_TAG_array_type))
            visit->take(visit->context, &leaf);
    }
}

void layout_each_leaf(const struct layout *layout,
                      void (*visit)(void *context, const struct layout_leaf *leaf), void *context)
{
    Dwarf_Die type = layout->selected;
    visit_leaves(&type, 0, &(struct visit){visit, context, 0});
}

static bool has_size(Dwarf_Die *type, uint32_t size)
{
    Dwarf_Word stated;
    return !size || dwarf_aggregate_size(type, &stated) != 0 || stated == size;
}

struct sought {
    const char *name;
    uint32_t address, size;
    const char *function; /* that has it, once it is found */
};

/* Discarded variables are left at address 0, where a live one may lie too. */
static bool is_sought(Dwarf_Die *die, const struct sought *sought, Dwarf_Die *type)
{
    uint32_t address;
    return dwarf_tag(die) == DW_TAG_variable && variable_address(die, &address) &&
           address == sought->address &&
           (sought->address || is_named(die, sought->name, strcspn(sought->name, "."))) &&
           type_of(die, type) && has_size(type, sought->size);
}

// NOLINTNEXTLINE(misc-no-recursion): SCOPE_LIMIT bounds it
static bool find_within(Dwarf_Die *scope, struct sought *sought, unsigned depth, Dwarf_Off *reached,
                        Dwarf_Die *type)
{
    Dwarf_Die die;
    for (int end = dwarf_child(scope, &die); !end && debug_info_is_ahead(&die, reached);
         end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        const bool is_scope =
            tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        if (is_scope ? depth < SCOPE_LIMIT && find_within(&die, sought, depth + 1, reached, type)
                     : is_sought(&die, sought, type)) {
            if (tag == DW_TAG_subprogram && !sought->function)
                sought->function = dwarf_diename(&die);
            return true;
        }
    }
    return false;
}

/* By address first, since static variables may share a name. */
static bool find_variable(struct layout *layout, struct sought *sought, Dwarf_Die *type)
{
    const bool has_namesake = layout_select(layout, LAYOUT_VARIABLE, sought->name);
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(layout->info.dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
        if (top.addr && find_within(&top, sought, 0, &(Dwarf_Off){0}, type))
            return true;
    *type = layout->selected;
    return has_namesake && has_size(type, sought->size);
}

const char *layout_function_of(struct layout *layout, const char *name, uint32_t address)
{
    struct sought sought = {.name = name, .address = address};
    find_variable(layout, &sought, &(Dwarf_Die){0});
    return sought.function;
}

/* Takes an index for each dimension off the path. */
static enum scalar_status enter_element(Dwarf_Die *type, Dwarf_Word *offset, const char **path)
{
    Dwarf_Die dimension;
    Dwarf_Word position = 0, size;
    if (dwarf_tag(type) != DW_TAG_array_type || dwarf_child(type, &dimension) != 0)
        return SCALAR_NO_MEMBER;
    do {
        char *end;
        if (**path != '[')
            return SCALAR_ARRAY;
        const Dwarf_Word index = strtoull(*path + 1, &end, 10), extent = extent_of(&dimension);
        if (end == *path + 1 || *end != ']' || index >= extent)
            return SCALAR_NO_MEMBER;
        position = position * extent + index;
        *path = end + 1;
    } while (dwarf_siblingof(&dimension, &dimension) == 0);
    if (!type_of(type, type) || dwarf_aggregate_size(type, &size) != 0)
        return SCALAR_ODD_TYPE;
    *offset += position * size;
    return SCALAR_FOUND;
}

/* Whether the struct has just one member with any bytes. If so, moves `type` and `offset` on to it. */
static bool enter_only_member(Dwarf_Die *type, Dwarf_Word *offset)
{
    Dwarf_Die member, inner, only;
    Dwarf_Word at, only_at = 0;
    unsigned count = 0;
    for (int end = is_struct(type) ? dwarf_child(type, &member) : 1; !end;
         end = dwarf_siblingof(&member, &member)) {
        count += dwarf_hasattr(&member, DW_AT_bit_size) ? 2 : 0;
        if (!is_member(&member, &at, &inner) || dwarf_bytesize(&inner) == 0)
            continue;
        count++;
        only = inner;
        only_at = at;
    }
    if (count != 1)
        return false;
    *type = only;
    *offset += only_at;
    return true;
}

static enum scalar_status enter_named(Dwarf_Die *type, Dwarf_Word *offset, const char **path)
{
    const size_t length = strcspn(*path + 1, ".[");
    char field[16];
    struct step step = {.name = *path + 1, .length = length};
    /* DWARF calls the fields of a Rust tuple __0 and so on. */
    if (isdigit((unsigned char)*step.name) && length < sizeof field - 2)
        step = (struct step){field, (size_t)sprintf(field, "__%.*s", (int)length, *path + 1), 0, false};
    if (**path != '.' || !enter_member(type, offset, &step))
        return step.met_bit_field ? SCALAR_BIT_FIELD : SCALAR_NO_MEMBER;
    *path += 1 + length;
    return SCALAR_FOUND;
}

static void describe_enum(Dwarf_Die *type, uint32_t size, struct watched *found)
{
    Dwarf_Die die;
    const bool has_base = type_of(type, &die);
    found->type = is_signed(has_base ? &die : type) ? VALUE_SIGNED : VALUE_UNSIGNED;
    for (int end = dwarf_child(type, &die); !end && found->enumerator_count < ENUMERATOR_LIMIT;
         end = dwarf_siblingof(&die, &die)) {
        struct enumerator *enumerator = &found->enumerators[found->enumerator_count];
        Dwarf_Attribute attribute;
        Dwarf_Word value;
        if (!dwarf_diename(&die) ||
            dwarf_formudata(dwarf_attr(&die, DW_AT_const_value, &attribute), &value) != 0)
            continue;
        if (!has_base && (Dwarf_Sword)value < 0)
            found->type = VALUE_SIGNED;
        enumerator->bits = (uint32_t)(size < 4 ? value % (1U << 8 * size) : value);
        snprintf(enumerator->name, sizeof enumerator->name, "%s", dwarf_diename(&die));
        found->enumerator_count++;
    }
}

static bool describe_base(Dwarf_Die *type, struct watched *found)
{
    const char *name = dwarf_diename(type) ? dwarf_diename(type) : "";
    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
    /* To DWARF, uint8_t is a character too. */
    if (encoding == DW_ATE_UTF || strcmp(name, "char") == 0)
        found->type = VALUE_CHAR;
    else if (encoding == DW_ATE_boolean)
        found->type = VALUE_BOOL;
    else if (encoding == DW_ATE_float && strcmp(name, "__bf16") != 0)
        found->type = VALUE_FLOAT;
    else if (is_signed(type))
        found->type = VALUE_SIGNED;
    else
        return encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char;
    return true;
}

static enum scalar_status describe_scalar(Dwarf_Die *type, struct watched *found, uint32_t *size)
{
    const int stated_size = dwarf_bytesize(type);
    *size = (uint32_t)MAX_OF(stated_size, 0);
    switch (dwarf_tag(type)) {
    case DW_TAG_pointer_type:
        found->type = VALUE_POINTER;
        *size = sizeof(uint32_t);
        return SCALAR_FOUND;
    case DW_TAG_enumeration_type:
        describe_enum(type, *size, found);
        return SCALAR_FOUND;
    case DW_TAG_base_type:
        return describe_base(type, found) ? SCALAR_FOUND : SCALAR_ODD_TYPE;
    case DW_TAG_array_type:
        return SCALAR_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_class_type:
        return SCALAR_STRUCT;
    default:
        return SCALAR_ODD_TYPE;
    }
}

enum scalar_status layout_scalar(struct layout *layout, const char *name, const char *path,
                                 struct watched *found, uint32_t *size)
{
    Dwarf_Die type;
    Dwarf_Word offset = 0;
    if (!find_variable(layout, &(struct sought){name, found->address, *size, NULL}, &type))
        return SCALAR_UNDESCRIBED;
    for (unsigned wrappers = 0;;) {
        const enum scalar_status result = !*path         ? SCALAR_NO_MEMBER
                                          : *path == '[' ? enter_element(&type, &offset, &path)
                                                         : enter_named(&type, &offset, &path);
        if (result == SCALAR_FOUND ||
            (result == SCALAR_NO_MEMBER && wrappers++ < NESTING_LIMIT && enter_only_member(&type, &offset)))
            continue;
        if (*path || result != SCALAR_NO_MEMBER)
            return result;
        break;
    }
    layout->selected = type;
    found->address += (uint32_t)offset;
    return describe_scalar(&type, found, size);
}
