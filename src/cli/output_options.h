/* The arguments of the options that say what is shown or written, for the table in options.c. */
#ifndef ITMTOP_SRC_CLI_OUTPUT_OPTIONS_H
#define ITMTOP_SRC_CLI_OUTPUT_OPTIONS_H

#include "src/cli/options.h"

option_taker take_interval, take_output, take_print, take_trigger, take_only, take_format, take_table;
option_taker take_destination;

#endif
