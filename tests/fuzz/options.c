/*
 * A command line, a word to a line. It is only parsed: no command runs, and the files that it names are make-
 * believe. A refusal must say why, and what is taken must lie within the ranges that the manual gives.
 */
#include "probe/base/whole_file.h"
#include "probe/recording/format.h"
#include "src/cli/input_pair.h"
#include "src/cmd/command.h"
#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_WORDS = 200
};

static struct input command_line; /* empty unless it is being parsed */

/* libFuzzer's own calls come to the stand-ins too, as when it saves an input that fails. */
static bool is_named(const char *path)
{
    return command_line.size && memmem(command_line.bytes, command_line.size, path, strlen(path));
}

__typeof__(stat) STAND_IN(stat), GENUINE(stat);
__typeof__(access) STAND_IN(access);
__typeof__(whole_file_peek) STAND_IN(whole_file_peek);

/* A name with a dot is a file, one with a slash a folder, and any other is missing. */
int STAND_IN(stat)(const char *path, struct stat *status)
{
    if (!command_line.size)
        return GENUINE(stat)(path, status);
    *status = (struct stat){.st_mode = strchr(path, '.') ? S_IFREG : S_IFDIR};
    return STAND_IN(access)(path, F_OK);
}

int STAND_IN(access)(const char *path, int mode)
{
    (void)mode;
    errno = ENOENT;
    return strpbrk(path, "./") && !strchr(path, '@') ? 0 : -1;
}

size_t STAND_IN(whole_file_peek)(const char *path, uint8_t *bytes, size_t size)
{
    uint8_t start[RECORDING_HEAD_SIZE] = {0};
    if (STAND_IN(access)(path, R_OK) != 0)
        return 0;
    if (strstr(path, ".elf"))
        memcpy(start, (const uint8_t[]){ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3}, SELFMAG);
    else if (strstr(path, ".itmtop"))
        recording_head_encode(start);
    size = MIN_OF(size, sizeof start);
    memcpy(bytes, start, size);
    return size;
}

/* Nothing that the input names may be opened, also by an option that is added later. */
int STAND_IN(open)(const char *path, int flags, mode_t mode), GENUINE(open)(const char *path, int flags, ...);
__typeof__(fopen) STAND_IN(fopen), GENUINE(fopen);
int STAND_IN(socket)(void);

int STAND_IN(open)(const char *path, int flags, mode_t mode)
{
    REQUIRE(!is_named(path));
    return GENUINE(open)(path, flags, mode);
}

FILE *STAND_IN(fopen)(const char *path, const char *mode)
{
    REQUIRE(!is_named(path));
    return GENUINE(fopen)(path, mode);
}

int STAND_IN(socket)(void)
{
    fuzz_fail(__FILE__, __LINE__, "no socket is opened");
}

static bool lies_in(const struct settings *settings, enum setting key, uint64_t least, uint64_t most)
{
    const uint64_t value = settings_get(settings, key, least);
    return value >= least && value <= most;
}

static void require_ranges(const struct options *options)
{
    const struct session_options *session = &options->session;
    const struct settings *given = &session->reader.settings;
    const struct time_span from = session->pipeline.from, to = session->pipeline.to;
    const bool by_comparator = settings_get(given, SETTING_TASK_SOURCE, TASKS_NONE) == TASKS_COMPARATOR;
    REQUIRE(lies_in(given, SETTING_CLOCK_HZ, 1000, UINT64_C(10000000000)));
    REQUIRE(lies_in(given, SETTING_BAUD, 50, 1000000000));
    REQUIRE(lies_in(given, SETTING_STREAM, 1, STREAM_LAST_SOURCE));
    REQUIRE(lies_in(given, SETTING_PRESCALER, 1, 64));
    REQUIRE(lies_in(given, SETTING_TASK_INDEX, 0, by_comparator ? 3 : 255));
    REQUIRE(lies_in(given, SETTING_CALL_PORT, 0, 255) && lies_in(given, SETTING_SPAN_PORT, 0, 255));
    const double interval = session->pipeline.interval; /* 0 if it is not given */
    REQUIRE(interval == 0 || (interval >= 0.01 && interval <= 3600));
    REQUIRE(from.amount >= 0 && to.amount >= 0);
    REQUIRE(to.amount == 0 || from.in_cycles != to.in_cycles || from.amount < to.amount);
    REQUIRE(!session->reader.input || session->reader.input[0]);
    REQUIRE(session->firmware_count <= FIRMWARE_FILE_LIMIT);
    REQUIRE(session->pipeline.triggers.rule_count <= TRIGGER_RULE_LIMIT);
    REQUIRE(session->reader.target.variables.count <= TRACING_COMPARATORS);
    for (size_t i = 0; i < session->reader.target.variables.count; i++) {
        const struct watch_option *option = &session->reader.target.variables.items[i];
        REQUIRE(option->name[0] && option->comparator < TRACING_COMPARATORS);
    }
}

static void parse(int count, char **words)
{
    static struct options options;
    static struct side_options sides[2];
    const struct command *named = count > 1 ? command_named(words[1]) : NULL;
    const struct command *command = named ? named : &top_command;
    const int skipped = named != NULL;
    struct error error = {0};

    /* This makes getopt forget the last command line, even one that it left in the middle of a word. */
    optind = 0;
    REQUIRE(getopt(1, words, "-") == -1); // NOLINT(concurrency-mt-unsafe): there is one thread
    bool taken = options_parse(&options, count - skipped, words + skipped, command, all_commands, &error);
    if (taken)
        require_ranges(&options);
    if (taken && command == &check_command) {
        const double *allowance = options.own;
        REQUIRE(*allowance >= 0 && *allowance <= 1);
    }
    if (taken && command == &diff_command) {
        error = (struct error){0};
        taken = input_pair_split(&options, sides, &error);
    }
    REQUIRE(taken || error.message[0]);
    options_free(&options);
}

void fuzz_one(struct input input)
{
    char *words[MOST_WORDS + 1] = {must_strdup("itmtop")};
    int count = 1;
    for (struct input rest = input; rest.size && count < MOST_WORDS;)
        words[count++] = input_text(take_until(&rest, '\n'));
    command_line = input;
    parse(count, words);
    command_line.size = 0;
    while (count)
        free(words[--count]);
}
