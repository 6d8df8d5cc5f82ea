/* The command line. Each option is a row in the table in options.c, from which --help is made too. */
#ifndef ITMTOP_SRC_CLI_OPTIONS_H
#define ITMTOP_SRC_CLI_OPTIONS_H

#include "src/check/rule.h"
#include "src/cli/demo.h"
#include "src/listing/graph.h"
#include "src/listing/sample_history.h"
#include "src/session/session.h"

#define FIRMWARE_FILE_LIMIT 16

enum option_group {
    OPTIONS_ALWAYS = 1 << 0,
    OPTIONS_TRACE = 1 << 1, /* of every command that reads trace */
    OPTIONS_WINDOWS = 1 << 2,
    OPTIONS_LINES = 1 << 3,
    OPTIONS_JSON = 1 << 4,
    OPTIONS_RECORD = 1 << 5,
    OPTIONS_TARGET = 1 << 6, /* of set-up; OPTIONS_TRACE brings them along */
    OPTIONS_SETUP = 1 << 7,  /* of the command of that name */
    OPTIONS_SELECTION = 1 << 8,
    OPTIONS_EXPORT = 1 << 9,
    OPTIONS_GRAPH = 1 << 10,
    OPTIONS_DECODE = 1 << 11,
    OPTIONS_SAMPLES = 1 << 12,
    OPTIONS_PORTS = 1 << 13,
    OPTIONS_CHECK = 1 << 14,
    OPTIONS_TWO_INPUTS = 1 << 15,
};

struct check_options {
    struct rule_source {
        const char *text; /* a rule, or a file's path */
        bool is_file;
    } sources[RULE_LIMIT];
    size_t source_count;
    double allowance; /* the share of runs that may be unmeasured */
};

/* Where each input and ELF file stands among the others tells which belong together. */
struct input_pair {
    const char *inputs[2];
    size_t input_count;
    struct placed_elf {
        struct firmware_file file;
        size_t inputs_before;
    } elves[FIRMWARE_FILE_LIMIT];
    size_t elf_count;
};

struct options {
    struct session_options session;
    struct firmware_file firmware[FIRMWARE_FILE_LIMIT];
    double interval;
    char demo_path[PATH_MAX];
    const struct dialect *print; /* see setup_script.h */
    const struct blackmagic_series *blackmagic;
    struct selection selection;
    struct graph_options graph;
    struct listing_options {
        struct history_options samples;
        const char *folder;
        bool exceptions, has_port;
        uint8_t port;
    } listing;
    bool summary_only, prefers_samples;
    struct check_options check;
    struct input_pair pair;
    const struct export_format *format;
    const char *output, *table;
    bool off;
    bool demo, json, lines, help, version;
};

/* False for a bad argument. Unless it fills `error`, the message says what the option wants. */
typedef bool option_taker(struct options *options, char *argument, struct error *error);

/* `argv[0]` is skipped. The options point into `argv`, and into themselves. */
bool options_parse(struct options *options, int argc, char **argv, unsigned groups, struct error *error);
void options_print_help(unsigned groups);

#endif
