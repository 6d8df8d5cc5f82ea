/* The arguments of the options that say what is read, and how, for the table in options.c. */
#ifndef ITMTOP_SRC_CLI_INPUT_OPTIONS_H
#define ITMTOP_SRC_CLI_INPUT_OPTIONS_H

#include "src/cli/options.h"

option_taker take_input, take_elf, take_svd, take_source_dir, take_source_map, take_clock, take_baud;
option_taker take_framing, take_core, take_stream, take_tasks, take_bias, take_prescaler, take_duration;
option_taker take_time;

#endif
