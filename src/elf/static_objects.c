#include "src/elf/static_objects.h"

#include "probe/base/memory.h"
#include "src/elf/debug_info.h"
#include "src/elf/dwarf_types.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A damaged file may have a type that holds itself. */
enum {
    SCOPE_LIMIT = 32,
    NESTING_LIMIT = 8,
    DIMENSION_LIMIT = 4,
    LISTING_STEPS = 200000,
};

struct static_variable {
    uint32_t address, size;
    Dwarf_Die die;
};

struct static_objects {
    struct static_variable *variables; /* in order of address */
    size_t count, capacity;
};

/* A variable, or a part of one. */
struct part {
    Dwarf_Die holder; /* the variable, member or array that gives its type */
    Dwarf_Die type;
    struct static_object object;
};

// NOLINTNEXTLINE(misc-no-recursion): SCOPE_LIMIT bounds it
static void gather(struct static_objects *objects, Dwarf_Die *scope, unsigned depth, Dwarf_Off *reached)
{
    Dwarf_Die die, type;
    for (int end = dwarf_child(scope, &die); !end && debug_info_is_ahead(&die, reached);
         end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        uint32_t address;
        Dwarf_Word size;
        if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
            depth < SCOPE_LIMIT)
            gather(objects, &die, depth + 1, reached);
        else if (tag == DW_TAG_variable && variable_address(&die, &address) && address &&
                 dwarf_diename(&die) && type_of(&die, &type) && dwarf_aggregate_size(&type, &size) == 0 &&
                 size <= UINT32_MAX - address)
            APPEND(objects->variables, objects->count, objects->capacity,
                   (struct static_variable){address, (uint32_t)size, die});
    }
}

static int compare_addresses(const void *one, const void *other)
{
    const struct static_variable *a = one, *b = other;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (a->size > b->size) - (a->size < b->size);
}

struct static_objects *static_objects_open(struct layout *layout)
{
    struct static_objects *objects = must_calloc(1, sizeof *objects);
    Dwarf *const dwarf = layout_dwarf(layout);
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
        if (top.addr)
            gather(objects, &top, 0, &(Dwarf_Off){0});
    if (objects->count)
        qsort(objects->variables, objects->count, sizeof *objects->variables, compare_addresses);
    return objects;
}

void static_objects_close(struct static_objects *objects)
{
    if (objects)
        free(objects->variables);
    free(objects);
}

static struct part whole_of(const struct static_variable *variable)
{
    struct part part = {variable->die, .object.address = variable->address};
    type_of(&part.holder, &part.type);
    snprintf(part.object.name, sizeof part.object.name, "%s", dwarf_diename(&part.holder));
    return part;
}

static bool variable_at(const struct static_objects *objects, uint32_t address, struct part *part)
{
    size_t low = 0;
    for (size_t high = objects->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (objects->variables[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address - objects->variables[low - 1].address >= objects->variables[low - 1].size)
        return false;
    *part = whole_of(&objects->variables[low - 1]);
    return true;
}

static uint32_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 && size <= UINT32_MAX ? (uint32_t)size : 0;
}

static struct part member_of(const struct part *whole, Dwarf_Die *member, Dwarf_Word offset, Dwarf_Die type)
{
    struct part part = {*member, type, whole->object};
    const size_t length = strlen(part.object.name);
    part.object.address += (uint32_t)offset;
    if (dwarf_diename(member))
        snprintf(part.object.name + length, sizeof part.object.name - length, ".%s", dwarf_diename(member));
    return part;
}

/* Moves on to the element that holds the address. `row_size` gets the bytes in the last dimension. */
static bool enter_element(struct part *part, uint32_t address, uint32_t *row_size)
{
    Dwarf_Die array = part->type, dimension;
    uint32_t size = size_of(&array);
    unsigned count = 0;
    for (int end = dwarf_child(&array, &dimension); !end; end = dwarf_siblingof(&dimension, &dimension)) {
        const Dwarf_Word extent = extent_of(&dimension);
        if (!extent || extent > size || count++ == DIMENSION_LIMIT)
            return false;
        *row_size = size;
        size /= (uint32_t)extent;
        const uint32_t index = (address - part->object.address) / size;
        const size_t length = strlen(part->object.name);
        part->object.address += index * size;
        snprintf(part->object.name + length, sizeof part->object.name - length, "[%u]", (unsigned)index);
    }
    part->holder = array;
    return count && type_of(&array, &part->type);
}

/* Moves on to the member or element that holds the address. */
static bool enter(struct part *part, uint32_t address)
{
    Dwarf_Die member, type;
    Dwarf_Word offset;
    if (dwarf_tag(&part->type) == DW_TAG_array_type)
        return enter_element(part, address, &(uint32_t){0});
    for (int end = is_struct(&part->type) ? dwarf_child(&part->type, &member) : 1; !end;
         end = dwarf_siblingof(&member, &member))
        if (is_member(&member, &offset, &type) && address - part->object.address - offset < size_of(&type)) {
            *part = member_of(part, &member, offset, type);
            return true;
        }
    return false;
}

static bool has_tag(Dwarf_Die *type, const char *const *tags, size_t *place)
{
    const char *const name = is_struct(type) ? dwarf_diename(type) : NULL;
    for (*place = 0; name && tags[*place]; ++*place)
        if (strcmp(tags[*place], name) == 0)
            return true;
    return false;
}

bool static_objects_find(const struct static_objects *objects, uint32_t address, const char *const *tags,
                         struct static_object *found)
{
    struct part part;
    bool has_found = false, is_inside = variable_at(objects, address, &part);
    for (unsigned depth = 0; is_inside && depth < NESTING_LIMIT; depth++, is_inside = enter(&part, address))
        if (has_tag(&part.type, tags, &part.object.tag)) {
            *found = part.object;
            has_found = true;
        }
    return has_found;
}

static bool is_array_of_integers(Dwarf_Die *type)
{
    Dwarf_Die element;
    return dwarf_tag(type) == DW_TAG_array_type && type_of(type, &element) &&
           (dwarf_tag(&element) == DW_TAG_base_type || size_of(&element) == 1);
}

bool static_objects_name(const struct static_objects *objects, uint32_t address, struct static_object *found)
{
    struct part part;
    bool is_inside = variable_at(objects, address, &part);
    for (unsigned depth = 0; is_inside && depth < NESTING_LIMIT; depth++, is_inside = enter(&part, address)) {
        const bool is_buffer = is_array_of_integers(&part.type);
        if (part.object.address == address && (is_buffer || dwarf_tag(&part.type) != DW_TAG_array_type)) {
            *found = part.object;
            return true;
        }
        /* It is a heap, or a stack. */
        if (is_buffer)
            break;
    }
    return false;
}

uint32_t static_objects_array(const struct static_objects *objects, uint32_t address, uint32_t *start)
{
    struct part part;
    bool is_inside = variable_at(objects, address, &part);
    for (unsigned depth = 0; is_inside && depth < NESTING_LIMIT; depth++, is_inside = enter(&part, address)) {
        const uint32_t first = part.object.address;
        uint32_t size = 0;
        if (!is_array_of_integers(&part.type))
            continue;
        if (!enter_element(&part, address, &size))
            break;
        *start = first + (address - first) / size * size;
        return size;
    }
    return 0;
}

struct listing {
    enum static_search search;
    const char *const *tags;
    struct static_object *found;
    size_t count, most, steps;
};

static bool is_handle(struct part *part, const char *const *tags)
{
    Dwarf_Attribute attribute;
    Dwarf_Die pointee, named = part->holder;
    if (dwarf_tag(&part->type) != DW_TAG_pointer_type)
        return false;
    if (type_of(&part->type, &pointee))
        return has_tag(&pointee, tags, &part->object.tag);
    for (unsigned depth = 0; depth < NESTING_LIMIT && dwarf_tag(&named) != DW_TAG_typedef; depth++)
        if (!dwarf_formref_die(dwarf_attr_integrate(&named, DW_AT_type, &attribute), &named))
            return false;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void list_within(struct listing *listing, struct part *part, unsigned depth)
{
    Dwarf_Die member, type;
    Dwarf_Word offset;
    if (listing->count == listing->most || depth == NESTING_LIMIT || listing->steps++ > LISTING_STEPS)
        return;
    if (listing->search == STATIC_HANDLES ? is_handle(part, listing->tags)
                                          : has_tag(&part->type, listing->tags, &part->object.tag)) {
        listing->found[listing->count++] = part->object;
    } else if (is_struct(&part->type)) {
        for (int end = dwarf_child(&part->type, &member); !end; end = dwarf_siblingof(&member, &member))
            if (is_member(&member, &offset, &type) && dwarf_tag(&type) != DW_TAG_base_type) {
                struct part inner = member_of(part, &member, offset, type);
                list_within(listing, &inner, depth + 1);
            }
    } else if (dwarf_tag(&part->type) == DW_TAG_array_type && !is_array_of_integers(&part->type)) {
        /* If one element has none, no other has. */
        size_t before = SIZE_MAX;
        for (uint64_t into = 0, size = size_of(&part->type); into < size && listing->count != before;) {
            struct part element = *part;
            before = listing->count;
            if (!enter(&element, part->object.address + (uint32_t)into) || !size_of(&element.type))
                return;
            into += size_of(&element.type);
            list_within(listing, &element, depth + 1);
        }
    }
}

size_t static_objects_list(const struct static_objects *objects, enum static_search search,
                           const char *const *tags, struct static_object *found, size_t most)
{
    struct listing listing = {search, tags, found, .most = most};
    for (size_t i = 0; i < objects->count; i++) {
        struct part part = whole_of(&objects->variables[i]);
        if (i + 1 == objects->count || objects->variables[i + 1].address != part.object.address)
            list_within(&listing, &part, 0);
    }
    return listing.count;
}
