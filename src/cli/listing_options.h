/* The options of decode, samples and ports. Each function is an option_taker. */
#ifndef ITMTOP_SRC_CLI_LISTING_OPTIONS_H
#define ITMTOP_SRC_CLI_LISTING_OPTIONS_H

#include "src/cli/options.h"

option_taker take_last, take_listed_port, take_port_folder;

#endif
