#include "src/cli/input_options.h"

#include "probe/base/memory.h"
#include "src/trace/streams.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool set(struct options *options, enum setting key, uint64_t value)
{
    settings_set(&options->session.reader.settings, key, value);
    return true;
}

bool take_input(struct options *options, char *argument, struct error *error)
{
    const char **input = &options->session.reader.input;
    if (*input)
        return error_usage(error,
                           "there are two inputs, %s and %s. Give one; every other file must be an ELF file.",
                           *input, argument);
    *input = argument;
    return *argument;
}

bool take_elf(struct options *options, char *argument, struct error *error)
{
    if (options->session.firmware_count == FIRMWARE_FILE_LIMIT)
        return error_usage(error, "at most %d ELF files can be given.", FIRMWARE_FILE_LIMIT);
    uint64_t offset = 0;
    char *mark = strrchr(argument, '@');
    if (mark && access(argument, F_OK) != 0) {
        const bool down = mark[1] == '-';
        if (!parse_unsigned(mark + 1 + (down || mark[1] == '+'), UINT32_MAX, &offset))
            return false;
        offset = down ? 0 - offset : offset;
        *mark = '\0';
    }
    options->firmware[options->session.firmware_count++] =
        (struct firmware_file){.path = argument, .offset = (uint32_t)offset};
    return true;
}

bool take_svd(struct options *options, char *argument, struct error *error)
{
    if (options->session.svd)
        return error_usage(error, "there are two SVD files, %s and %s. Give one.", options->session.svd,
                           argument);
    options->session.svd = argument;
    return *argument;
}

static bool check_folder(const char *path, struct error *error)
{
    struct stat status;
    const int failure = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return !failure || error_set(error, "cannot look for sources in %s: %s. Give a folder.", path,
                                 errno_text(failure).text);
}

bool take_source_dir(struct options *options, char *argument, struct error *error)
{
    struct source_hints *hints = &options->session.sources;
    if (hints->folder_count == SOURCE_HINT_LIMIT)
        return error_usage(error, "--source-dir can be given at most %d times.", SOURCE_HINT_LIMIT);
    hints->folders[hints->folder_count++] = argument;
    return *argument && check_folder(argument, error);
}

bool take_source_map(struct options *options, char *argument, struct error *error)
{
    struct source_hints *hints = &options->session.sources;
    if (hints->map_count == SOURCE_HINT_LIMIT)
        return error_usage(error, "--source-map can be given at most %d times.", SOURCE_HINT_LIMIT);
    char *sign = strchr(argument, '=');
    if (!sign || sign == argument || !sign[1])
        return false;
    *sign = '\0';
    hints->maps[hints->map_count++] = (struct source_map){argument, sign + 1};
    return check_folder(sign + 1, error);
}

bool take_clock(struct options *options, char *argument, struct error *error)
{
    uint64_t hertz;
    if (!parse_frequency(argument, &hertz) || hertz > FASTEST_CLOCK_HZ)
        return false;
    if (hertz < 1000)
        return error_usage(error, "--clock %s is in hertz, which no core is that slow in. Try %sMHz.",
                           argument, argument);
    return set(options, SETTING_CLOCK_HZ, hertz);
}

bool take_baud(struct options *options, char *argument, struct error *error)
{
    uint64_t baud;
    (void)error;
    return parse_frequency(argument, &baud) && baud >= 50 && baud <= 1000000000 &&
           set(options, SETTING_BAUD, baud);
}

bool take_framing(struct options *options, char *argument, struct error *error)
{
    (void)error;
    for (enum framing framing = FRAMING_AUTO; framing <= FRAMING_OFLOW; framing++)
        if (strcmp(argument, framing_name(framing)) == 0)
            return set(options, SETTING_FRAMING, framing);
    return false;
}

bool take_core(struct options *options, char *argument, struct error *error)
{
    struct target_options *given = &options->session.reader.target;
    uint64_t core = 0;
    (void)error;
    given->has_core = parse_unsigned(argument, 7, &core);
    given->core = (uint8_t)core;
    return given->has_core && set(options, SETTING_WANTED_CORE, core);
}

bool take_stream(struct options *options, char *argument, struct error *error)
{
    uint64_t id;
    (void)error;
    return parse_unsigned(argument, STREAM_LAST_SOURCE, &id) && id && set(options, SETTING_STREAM, id);
}

bool take_tasks(struct options *options, char *argument, struct error *error)
{
    uint64_t index;
    (void)error;
    if (strcmp(argument, "auto") == 0)
        return true;
    if (strcmp(argument, "off") == 0)
        return set(options, SETTING_TASK_SOURCE, TASKS_NONE);
    if (strncmp(argument, "dwt:", 4) == 0 && parse_unsigned(argument + 4, 3, &index))
        return set(options, SETTING_TASK_SOURCE, TASKS_COMPARATOR) && set(options, SETTING_TASK_INDEX, index);
    if (strncmp(argument, "port:", 5) == 0 && parse_unsigned(argument + 5, 255, &index))
        return set(options, SETTING_TASK_SOURCE, TASKS_PORT) && set(options, SETTING_TASK_INDEX, index);
    options->session.task_symbol = argument;
    return *argument && !strchr(argument, ':');
}

bool take_bias(struct options *options, char *argument, struct error *error)
{
    uint64_t bias;
    (void)error;
    return parse_unsigned(argument, 1, &bias) && set(options, SETTING_TIMESTAMP_BIAS, bias);
}

bool take_prescaler(struct options *options, char *argument, struct error *error)
{
    uint64_t n;
    (void)error;
    return parse_unsigned(argument, 64, &n) && (n == 1 || n == 4 || n == 16 || n == 64) &&
           set(options, SETTING_PRESCALER, n);
}

bool take_duration(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_time_span(argument, &options->session.pipeline.duration) &&
           options->session.pipeline.duration.amount > 0;
}

bool take_time(struct options *options, char *argument, struct error *error)
{
    struct time_span *from = &options->session.pipeline.from, *to = &options->session.pipeline.to;
    char first[64];
    const size_t length = strcspn(argument, ",");
    const char *second = argument + length + 1;
    if (!argument[length] || length >= sizeof first)
        return false;
    snprintf(first, sizeof first, "%.*s", (int)length, argument);
    if ((*first && !parse_time_span(first, from)) || (*second && !parse_time_span(second, to)))
        return false;
    if (*second && (to->amount == 0 || (from->in_cycles == to->in_cycles && to->amount <= from->amount)))
        return error_usage(error, "--time %s is empty: TO must come after FROM.", argument);
    return true;
}
