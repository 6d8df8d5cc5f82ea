/* The argument of --watch, for the table in options.c. */
#ifndef ITMTOP_SRC_CLI_WATCH_OPTIONS_H
#define ITMTOP_SRC_CLI_WATCH_OPTIONS_H

#include "src/cli/options.h"

option_taker take_watch;

#endif
