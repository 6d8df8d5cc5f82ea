#include "src/kernel/watches.h"

#include "src/elf/layout.h"
#include "src/elf/variables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The longest beginning that is a symbol, since a function's static variable is called count.0. */
static const char *find_root(const struct variables *variables, const char *name, char root[WATCH_NAME_SIZE],
                             struct variable *symbol)
{
    snprintf(root, WATCH_NAME_SIZE, "%s", name);
    for (size_t length = strlen(root); length; length--) {
        root[length] = '\0';
        if (strchr(".[", name[length]) && variables_find(variables, root, symbol))
            return name + length;
    }
    return NULL;
}

static const char *refusal_of(enum scalar_status result)
{
    switch (result) {
    case SCALAR_UNDESCRIBED:
        return "members and elements are found through debug information, and there is none for this "
               "variable. Build the firmware with -g.";
    case SCALAR_NO_MEMBER:
        return "there is no such member or element. Pointers are not followed.";
    case SCALAR_BIT_FIELD:
        return "it is a bit field, and a comparator traces whole bytes.";
    case SCALAR_STRUCT:
        return "it is a whole struct or union. Name one of its members, after a dot.";
    case SCALAR_ARRAY:
        return "it is a whole array. Name one of its elements, as in [0].";
    case SCALAR_ODD_TYPE:
        return "it is no integer, bool, float, enum, pointer or character.";
    default:
        return NULL;
    }
}

static bool describe(const struct variables *variables, const char *root, struct variable symbol,
                     const char *path, struct watched *found, struct error *error)
{
    struct layout *layout = layout_open(variables_elf(variables));
    uint32_t size = symbol.size;
    found->address = symbol.address;
    const enum scalar_status result = layout_scalar(layout, root, path, found, &size);
    layout_close(layout);
    const char *refusal = result == SCALAR_UNDESCRIBED && !*path ? NULL : refusal_of(result);
    if (refusal)
        return error_usage(error, "%s cannot be watched: %s", found->name, refusal);
    if (size != 1 && size != 2 && size != 4)
        return error_usage(error,
                           "%s cannot be watched: it has %" PRIu32
                           " bytes, and a comparator traces 1, 2 or 4. Copy it to a smaller variable.",
                           found->name, size);
    found->size = (uint8_t)size;
    return true;
}

static bool check_alignment(struct watched *found, struct error *error)
{
    if (found->address % found->size == 0)
        return true;
    error_usage(error,
                "%s cannot be watched: a comparator needs it aligned to its %u bytes, and it lies at "
                "0x%08" PRIx32 ".",
                found->name, found->size, found->address);
    found->size = 0;
    return false;
}

bool watches_find(const struct firmware *firmware, const char *name, struct watched *found,
                  struct error *error)
{
    *found = (struct watched){0};
    snprintf(found->name, sizeof found->name, "%s", name);
    if (!firmware)
        return error_usage(error,
                           "--watch needs the ELF file, to find %s in. A recording shows its variables "
                           "without --watch.",
                           name);
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        struct variables *variables = variables_open(firmware_content(firmware, file));
        struct variable symbol;
        char root[WATCH_NAME_SIZE];
        const char *path = find_root(variables, name, root, &symbol);
        const bool described = path && describe(variables, root, symbol, path, found, error);
        variables_close(variables);
        if (path) {
            found->address += firmware_offset(firmware, file);
            return described && check_alignment(found, error);
        }
    }
    return error_usage(error,
                       "%s cannot be watched: the ELF file has no variable of that name. The compiler may "
                       "have removed it; make it volatile.",
                       name);
}
