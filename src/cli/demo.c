#include "src/cli/demo.h"

#include "probe/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEMO_NAME "demo.itmtop"

bool demo_find(char path[PATH_MAX], struct error *error)
{
    /* Those that are relative start from the program's folder, so that an installed tree can be moved. */
    static const char *const folders[] = {"../share/" PACKAGE "/demo", SOURCE_TREE "/firmware/demo",
                                          INSTALLED_DEMO};
    char program[PATH_MAX], candidate[2 * PATH_MAX];
    const char *slash = realpath("/proc/self/exe", program) ? strrchr(program, '/') : NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const bool relative = folders[i][0] != '/';
        if (relative && !slash)
            continue;
        snprintf(candidate, sizeof candidate, "%.*s%s/" DEMO_NAME, relative ? (int)(slash + 1 - program) : 0,
                 relative ? program : "", folders[i]);
        if (realpath(candidate, path))
            return true;
    }
    return error_set(error, "the demo is missing: there is no " INSTALLED_DEMO "/" DEMO_NAME
                            ". Run make install again.");
}
