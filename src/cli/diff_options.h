/* The two inputs of diff, and which ELF files go with each. */
#ifndef ITMTOP_SRC_CLI_DIFF_OPTIONS_H
#define ITMTOP_SRC_CLI_DIFF_OPTIONS_H

#include "src/cli/options.h"

option_taker take_paired_input, take_paired_file;

/* The session points at the firmware beside it. */
struct side_options {
    struct session_options session;
    struct firmware_file firmware[FIRMWARE_FILE_LIMIT];
};

bool diff_options_split(const struct options *options, struct side_options sides[2], struct error *error);

#endif
