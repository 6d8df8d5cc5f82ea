/* The operands of diff: two inputs, and the ELF files that go with each. */
#ifndef ITMTOP_SRC_CLI_INPUT_PAIR_H
#define ITMTOP_SRC_CLI_INPUT_PAIR_H

#include "src/cli/options.h"
#include "src/diff/noise.h"

/* The own options struct of diff. An ELF file's place among the inputs tells which input it belongs to. */
struct input_pair {
    const char *inputs[2];
    size_t input_count;
    struct placed_elf {
        struct firmware_file file;
        size_t inputs_before;
    } elves[FIRMWARE_FILE_LIMIT];
    size_t elf_count;
};

option_taker take_paired_input, take_paired_file;

/* `session.firmware` points at `firmware`. */
struct side_options {
    struct session_options session;
    struct firmware_file firmware[FIRMWARE_FILE_LIMIT];
};

bool input_pair_split(const struct options *options, struct side_options sides[2], struct error *error);

/* Reads a file again, in windows, if its figures rest on polls. NULL if there is no need, or no way. */
struct stretches *input_read_windows(struct session_options options, const struct snapshot *whole);

#endif
