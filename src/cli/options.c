#include "src/cli/options.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/base/system.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CODE_OF_FILE = 1, /* getopt's, when its letters begin with "-" */
    CODE_OF_FIRST_ROW = 256,
    ROW_LIMIT = 256,
};

/* The rows of all commands, and the same in getopt_long()'s form. */
struct parser {
    const struct option_row *rows[ROW_LIMIT];
    size_t count;
    struct option long_options[ROW_LIMIT + 1];
    char letters[2 * ROW_LIMIT + 3];
};

static void add_rows(struct parser *parser, const struct option_row *rows)
{
    for (const struct option_row *row = rows; row && row->name; row++) {
        assert(parser->count < ROW_LIMIT);
        parser->long_options[parser->count] = (struct option){row->name,
                                                              !row->argument          ? no_argument
                                                              : *row->argument == '[' ? optional_argument
                                                                                      : required_argument,
                                                              NULL, CODE_OF_FIRST_ROW + (int)parser->count};
        parser->rows[parser->count++] = row;
        if (row->letter)
            snprintf(parser->letters + strlen(parser->letters), 3, "%c%s", row->letter,
                     row->argument ? ":" : "");
    }
}

static const struct option_row *row_of_code(const struct parser *parser, int code)
{
    for (size_t i = 0; code && i < parser->count; i++)
        if (code == parser->rows[i]->letter || code == CODE_OF_FIRST_ROW + (int)i)
            return parser->rows[i];
    return NULL;
}

/* NULL if the command takes no option of that name. */
static const struct option_row *row_of_command(const struct command *command, const char *name)
{
    const struct option_row *const lists[] = {command->rows, capture_rows, output_rows};
    const unsigned groups =
        command->groups | OPTIONS_ALWAYS | (command->groups & OPTIONS_TRACE ? OPTIONS_TARGET : 0);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct option_row *row = lists[i]; row && row->name; row++)
            if (strcmp(row->name, name) == 0 && (row->group == OPTIONS_OWN || row->group & groups))
                return row;
    return NULL;
}

static bool take_option(const struct command *command, const char *name, struct argument *given)
{
    const struct option_row *row = given->row = row_of_command(command, name);
    if (!row)
        return error_usage(given->error, "--%s does not go with this command.", name);
    if (row->examples && given->text)
        error_usage(given->error, "--%s wants %s, not \"%s\".", row->name, row->examples, given->text);
    if (row->take)
        return row->take(given);
    void *member = (char *)(row->group == OPTIONS_OWN ? given->options->own : given->options) + row->offset;
    if (row->argument)
        *(const char **)member = given->text;
    else
        *(bool *)member = true;
    return !row->argument || (given->text && *given->text);
}

bool input_is_readable(const char *input, struct error *error)
{
    return path_is_stdin(input) || strchr(input, ':') || access(input, R_OK) == 0 ||
           error_set(error, "cannot open %s: %s. Check the path.", input, errno_text(errno).text);
}

static bool take_file(const struct argument *given)
{
    if (firmware_is_elf(given->text))
        return take_elf(given);
    /* A mistyped ELF file would otherwise be reported as a second input. */
    const char *other = given->options->session.reader.input;
    if (other && !(input_is_readable(given->text, given->error) && input_is_readable(other, given->error)))
        return false;
    return take_input(given) || (!*given->text && error_usage(given->error, "a file's name is empty."));
}

/* Operands are taken after all options. */
struct file_list {
    char *paths[FIRMWARE_FILE_LIMIT + 1];
    size_t count;
};

static bool add_file(const struct command *command, struct file_list *files, const struct argument *given)
{
    if (command->take_file)
        return command->take_file(given);
    if (!(command->groups & (OPTIONS_TRACE | OPTIONS_TARGET)) || files->count == COUNT_OF(files->paths))
        return error_usage(given->error, "%s is one file too many.", given->text);
    files->paths[files->count++] = given->text;
    return true;
}

static bool refuse(const struct parser *parser, int code, const char *word, struct error *error)
{
    const struct option_row *row = row_of_code(parser, optopt);
    if (row && code == ':')
        return error_usage(error, "--%s wants %s.", row->name, row->examples ? row->examples : row->argument);
    if (row)
        return error_usage(error, "--%s takes no argument.", row->name);
    return optopt ? error_usage(error, "there is no option -%c.", optopt)
                  : error_usage(error, "there is no option %s.", word);
}

/* A script that abbreviates an option would break when another with the same beginning is added. */
static bool is_spelled_out(const char *word, const struct option_row *row)
{
    return strncmp(word, "--", 2) != 0 || strcspn(word + 2, "=") == strlen(row->name);
}

static bool find_demo(const char *name, char path[PATH_MAX], struct error *error)
{
    /* Relative paths start from the program's folder, so that an installed tree can be moved. */
    static const char *const folders[] = {"../share/" PACKAGE "/demo", SOURCE_TREE "/firmware/demo",
                                          INSTALLED_DEMO};
    char program[PATH_MAX], candidate[2 * PATH_MAX];
    const char *slash = realpath(system_own_program(), program) ? strrchr(program, '/') : NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const bool relative = folders[i][0] != '/';
        if (relative && !slash)
            continue;
        snprintf(candidate, sizeof candidate, "%.*s%s/%s.itmtop", relative ? (int)(slash + 1 - program) : 0,
                 relative ? program : "", folders[i], name);
        if (realpath(candidate, path))
            return true;
    }
    return error_set(error,
                     "the demo is missing: there is no " INSTALLED_DEMO "/%s.itmtop. Run make install again.",
                     name);
}

static bool take_demo(struct options *options, struct error *error)
{
    if (options->session.reader.input)
        return error_usage(error, "there are two inputs, --demo and %s. Give one.",
                           options->session.reader.input);
    options->session.reader.input = options->demo_path;
    options->session.firmware_beside_input = true;
    return find_demo(options->demo, options->demo_path, error);
}

static void complete(struct options *options)
{
    struct session_options *session = &options->session;
    const struct time_span duration = session->pipeline.duration;
    const double clock = (double)settings_get(&session->reader.settings, SETTING_CLOCK_HZ, 0);
    session->firmware = options->firmware;
    session->pipeline.overrides = session->reader.settings;
    if (!duration.in_cycles || clock > 0)
        session->reader.duration_ns =
            (uint64_t)(1e9 * MIN_OF(duration.in_cycles ? duration.amount / clock : duration.amount, 1e9));
}

bool options_parse(struct options *options, int argc, char **argv, const struct command *command,
                   const struct command *const *commands, struct error *error)
{
    struct parser parser = {.letters = "-:"};
    add_rows(&parser, capture_rows);
    add_rows(&parser, output_rows);
    for (size_t i = 0; commands[i]; i++)
        add_rows(&parser, commands[i]->rows);

    *options = (struct options){.own = command->own_size ? must_calloc(1, command->own_size) : NULL};
    struct file_list files = {0};
    for (bool past_options = false; optind < argc;) {
        char *word = argv[optind];
        const int code =
            past_options ? CODE_OF_FILE : getopt_long(argc, argv, parser.letters, parser.long_options, NULL);
        const struct option_row *row = row_of_code(&parser, code);
        if (code == -1) {
            past_options = true;
        } else if (code == CODE_OF_FILE) {
            if (!add_file(command, &files, &(struct argument){word, options, error, NULL}))
                return false;
            optind += past_options;
        } else if (!row) {
            return refuse(&parser, code, word, error);
        } else if (!is_spelled_out(word, row)) {
            return error_usage(error, "there is no option %s. Did you mean --%s?", word, row->name);
        } else if (!take_option(command, row->name, &(struct argument){optarg, options, error, NULL})) {
            return false;
        }
    }
    for (size_t i = 0; i < files.count && !options->help; i++)
        if (!take_file(&(struct argument){files.paths[i], options, error, NULL}))
            return false;
    complete(options);
    options->session.shows_both_cores = command->groups & OPTIONS_CORES;
    return !options->demo || options->help || take_demo(options, error);
}

void options_free(const struct options *options)
{
    free(options->own);
}

static void print_rows(const struct command *command, const struct option_row *rows)
{
    for (const struct option_row *row = rows; row && row->name; row++) {
        if (row_of_command(command, row->name) != row)
            continue;
        int used = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        used += printf("--%s%s%s", row->name, row->argument && *row->argument == '[' ? "" : " ",
                       row->argument ? row->argument : "");
        printf("%*s%s\n", MAX_OF(31 - used, 1), "", row->help);
    }
}

void options_print_help(const struct command *command, const struct command *const *commands)
{
    if (*command->name) {
        printf("Usage: itmtop %s [OPTION...] %s\n\n%s.\n", command->name,
               command->operands ? command->operands : "[FILE...]", command->summary);
    } else {
        puts("Usage: itmtop [COMMAND] [OPTION...] [FILE...]\n\n"
             "A live profiler for Arm Cortex-M: time by interrupt, task, function and source line.\n\n"
             "Commands, each with its own --help:");
        for (size_t i = 0; commands[i]; i++)
            printf("  %-14s%s\n", *commands[i]->name ? commands[i]->name : "(none)", commands[i]->summary);
    }
    if (command->groups & OPTIONS_TRACE)
        puts("\nA FILE is known by its content: an ELF file is the firmware, anything else the input.");
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->print_details)
        command->print_details();
    puts("\nOptions:");
    print_rows(command, command->rows_come_first ? command->rows : capture_rows);
    print_rows(command, command->rows_come_first ? capture_rows : command->rows);
    print_rows(command, output_rows);
    puts("\nThe manual is itmtop(1).");
}
