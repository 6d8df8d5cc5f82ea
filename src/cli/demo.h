/* Finds the demo's recording, whether the program is installed or runs where it was built. */
#ifndef ITMTOP_SRC_CLI_DEMO_H
#define ITMTOP_SRC_CLI_DEMO_H

#include "probe/base/error.h"

#include <limits.h>

bool demo_find(char path[PATH_MAX], struct error *error);

#endif
