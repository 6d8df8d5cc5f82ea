#include "src/symbols/demangle.h"

#include <bfd.h>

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
