/*
 * The command line. Each option is one row, from which --help and completion are made too. A command has rows
 * of its own, and names the groups of shared_options.c that it takes.
 */
#ifndef ITMTOP_SRC_CLI_OPTIONS_H
#define ITMTOP_SRC_CLI_OPTIONS_H

#include "src/query/selection.h"
#include "src/session/session.h"

#include <limits.h>

#define FIRMWARE_FILE_LIMIT 16

enum option_group {
    OPTIONS_OWN = 0,         /* marks the rows of one command */
    OPTIONS_ALWAYS = 1 << 0, /* --help and --version */
    OPTIONS_TRACE = 1 << 1,  /* for reading trace; implies OPTIONS_TARGET */
    OPTIONS_TARGET = 1 << 2, /* for reaching a target and setting it up */
    OPTIONS_RECORD = 1 << 3,
    OPTIONS_SELECTION = 1 << 4,
    OPTIONS_JSON = 1 << 5,
    OPTIONS_LINES = 1 << 6,
    OPTIONS_CORES = 1 << 7,
};

/* The values of the shared options. They point into `argv`, and into this struct. */
struct options {
    struct session_options session;
    struct firmware_file firmware[FIRMWARE_FILE_LIMIT];
    char demo_path[PATH_MAX];
    struct selection selection;
    const char *demo; /* the name of its recording, or NULL */
    bool json, lines, help, version;
    void *own; /* the command's own options struct; NULL if it has none */
};

struct argument {
    char *text;
    struct options *options;
    struct error *error;
    const struct option_row *row; /* NULL for an operand */
};

/* Stores an argument. False for a bad one; by default the error then gives the row's examples. */
typedef bool option_taker(const struct argument *given);

/* A list of rows ends with {0}. */
struct option_row {
    const char *name;
    char letter; /* 0 if there is no short form */
    enum option_group group;
    const char *argument; /* its name in --help, as [=NAME] if it may be left out; NULL for a flag */
    const char *help;
    const char *examples; /* completes "--NAME wants ..." */
    option_taker *take;
    /* Of the member that stores it. With no `take`, that is a flag's bool, or a pointer to text, which may
     * not be empty. */
    size_t offset;
    struct {
        enum setting key;
        uint64_t least, most;
    } setting; /* for a number that is stored as a setting */
};

#define STORED_IN(type, member) .offset = offsetof(type, member)

struct command {
    const char *name; /* "" for the default command */
    const char *summary;
    const char *operands, *details; /* for --help; optional */
    void (*print_details)(void);    /* in place of `details`, where they come from a table */
    unsigned groups;                /* of the shared options */
    const struct option_row *rows;  /* its own; one may replace a shared row of the same name */
    bool rows_come_first;           /* in --help */
    size_t own_size;                /* of its own options struct, in bytes; that starts as zeros */
    option_taker *take_file;        /* for each operand; NULL takes one input and any ELF files */
    bool (*run)(const struct options *options, struct error *error);
};

/* The shared rows, which --help lists before and after a command's own. */
extern const struct option_row capture_rows[], output_rows[];
option_taker take_input, take_elf;

/*
 * Parses `argv` from index 1. `commands` ends with NULL, and is needed to tell another command's option from
 * an unknown one. Call options_free() after a failure too.
 */
bool options_parse(struct options *options, int argc, char **argv, const struct command *command,
                   const struct command *const *commands, struct error *error);
void options_free(const struct options *options);
void options_print_help(const struct command *command, const struct command *const *commands);

/* False, with the error set, if `input` is a path that cannot be read. */
bool input_is_readable(const char *input, struct error *error);

#endif
