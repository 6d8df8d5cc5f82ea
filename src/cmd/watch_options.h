/* The argument of --watch, for the table in options.c. */
#ifndef ITMTOP_SRC_CMD_WATCH_OPTIONS_H
#define ITMTOP_SRC_CMD_WATCH_OPTIONS_H

#include "src/cmd/options.h"

option_taker take_watch;

#endif
