#include "src/symbols/demangle.h"

#include "probe/base/memory.h"

#include <bfd.h>
#include <stdbool.h>
#include <string.h>

/* libiberty's DMGL_PARAMS and DMGL_ANSI, whose header has no settled place. They tell overloads apart. */
enum {
    WITH_PARAMETERS = 1 << 0,
    WITH_QUALIFIERS = 1 << 1
};

char *demangle(const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    /* Given no bfd, this touches none of libbfd's state. */
    return bfd_demangle(NULL, name, WITH_PARAMETERS | WITH_QUALIFIERS);
}

static bool starts_clone_suffix(const char *text)
{
    static const char *const suffixes[] = {" [clone ", ".constprop.", ".isra.", ".part.",   ".lto_priv.",
                                           ".cold",    ".localalias", ".llvm.", ".__uniq.", ".specialized."};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strncmp(text, suffixes[i], strlen(suffixes[i])) == 0)
            return true;
    return false;
}

char *without_clone_suffix(const char *name)
{
    char *plain = must_strdup(name), *end = plain;
    while (*end && (end == plain || !starts_clone_suffix(end)))
        end++;
    *end = '\0';
    return plain;
}
