/* The options that several commands take. */
#include "src/cli/options.h"

#include "probe/chips/chips.h"
#include "probe/swo/sample_rate.h"
#include "src/elf/hex_file.h"
#include "src/trace/streams.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct target_options *target_of(const struct argument *given)
{
    return &given->options->session.reader.target;
}

static bool set(const struct argument *given, enum setting key, uint64_t value)
{
    settings_set(&given->options->session.reader.settings, key, value);
    return true;
}

static bool take_setting(const struct argument *given)
{
    uint64_t value;
    return parse_unsigned(given->text, given->row->setting.most, &value) &&
           value >= given->row->setting.least && set(given, given->row->setting.key, value);
}

bool take_input(const struct argument *given)
{
    const char **input = &given->options->session.reader.input;
    if (!hex_file_check_input(given->text, given->error))
        return false;
    if (*input)
        return error_usage(given->error,
                           "there are two inputs, %s and %s. Give one; every other file must be an ELF file.",
                           *input, given->text);
    *input = given->text;
    return *given->text;
}

bool take_elf(const struct argument *given)
{
    if (given->options->session.firmware_count == FIRMWARE_FILE_LIMIT)
        return error_usage(given->error, "at most %d ELF files can be given.", FIRMWARE_FILE_LIMIT);
    uint64_t offset = 0;
    char *mark = strrchr(given->text, '@');
    if (mark && access(given->text, F_OK) != 0) {
        const bool down = mark[1] == '-';
        if (!parse_unsigned(mark + 1 + (down || mark[1] == '+'), UINT32_MAX, &offset))
            return false;
        offset = down ? 0 - offset : offset;
        *mark = '\0';
    }
    given->options->firmware[given->options->session.firmware_count++] =
        (struct firmware_file){.path = given->text, .offset = (uint32_t)offset};
    return true;
}

static bool take_svd(const struct argument *given)
{
    if (given->options->session.svd)
        return error_usage(given->error, "there are two SVD files, %s and %s. Give one.",
                           given->options->session.svd, given->text);
    given->options->session.svd = given->text;
    return *given->text;
}

static bool check_folder(const char *path, struct error *error)
{
    struct stat status;
    const int failure = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return !failure || error_set(error, "cannot look for sources in %s: %s. Give a folder.", path,
                                 errno_text(failure).text);
}

static bool take_source_dir(const struct argument *given)
{
    struct source_hints *hints = &given->options->session.sources;
    if (hints->folder_count == SOURCE_HINT_LIMIT)
        return error_usage(given->error, "--source-dir can be given at most %d times.", SOURCE_HINT_LIMIT);
    hints->folders[hints->folder_count++] = given->text;
    return *given->text && check_folder(given->text, given->error);
}

static bool take_source_map(const struct argument *given)
{
    struct source_hints *hints = &given->options->session.sources;
    if (hints->map_count == SOURCE_HINT_LIMIT)
        return error_usage(given->error, "--source-map can be given at most %d times.", SOURCE_HINT_LIMIT);
    char *sign = strchr(given->text, '=');
    if (!sign || sign == given->text || !sign[1])
        return false;
    *sign = '\0';
    hints->maps[hints->map_count++] = (struct source_map){given->text, sign + 1};
    return check_folder(sign + 1, given->error);
}

static bool take_clock(const struct argument *given)
{
    uint64_t hertz;
    if (!parse_frequency(given->text, &hertz) || hertz > FASTEST_CLOCK_HZ)
        return false;
    if (hertz < 1000)
        return error_usage(given->error, "--clock %s is in hertz, which no core is that slow in. Try %sMHz.",
                           given->text, given->text);
    return set(given, SETTING_CLOCK_HZ, hertz);
}

static bool take_baud(const struct argument *given)
{
    uint64_t baud;
    return parse_frequency(given->text, &baud) && baud >= 50 && baud <= 1000000000 &&
           set(given, SETTING_BAUD, baud);
}

static bool take_framing(const struct argument *given)
{
    for (enum framing framing = FRAMING_AUTO; framing <= FRAMING_OFLOW; framing++)
        if (strcmp(given->text, framing_name(framing)) == 0)
            return set(given, SETTING_FRAMING, framing);
    return false;
}

static bool take_core(const struct argument *given)
{
    struct target_options *target = target_of(given);
    uint64_t core = 0;
    target->has_core = parse_unsigned(given->text, 7, &core);
    target->core = (uint8_t)core;
    return target->has_core && set(given, SETTING_WANTED_CORE, core);
}

static bool take_tasks(const struct argument *given)
{
    uint64_t index;
    if (strcmp(given->text, "auto") == 0)
        return true;
    if (strcmp(given->text, "off") == 0)
        return set(given, SETTING_TASK_SOURCE, TASKS_NONE);
    if (strncmp(given->text, "dwt:", 4) == 0 && parse_unsigned(given->text + 4, 3, &index))
        return set(given, SETTING_TASK_SOURCE, TASKS_COMPARATOR) && set(given, SETTING_TASK_INDEX, index);
    if (strncmp(given->text, "port:", 5) == 0 && parse_unsigned(given->text + 5, 255, &index))
        return set(given, SETTING_TASK_SOURCE, TASKS_PORT) && set(given, SETTING_TASK_INDEX, index);
    given->options->session.task_symbol = given->text;
    return *given->text && (!strchr(given->text, ':') || strstr(given->text, "::"));
}

static bool take_time_function(const struct argument *given)
{
    struct timing_options *list = &given->options->session.reader.target.functions;
    if (list->count == TIMED_OPTION_LIMIT)
        return error_usage(given->error, "--time-function can be given at most %d times.",
                           TIMED_OPTION_LIMIT);
    list->names[list->count++] = given->text;
    return *given->text;
}

static bool take_wakes(const struct argument *given)
{
    struct session_options *session = &given->options->session;
    if (session->pipeline.waking_task)
        return error_usage(given->error, "--wakes can be given only once.");
    session->pipeline.waking_task = session->reader.target.waking_task = given->text;
    return *given->text;
}

/* [NAME=]portN:TYPE. `spec` is what follows the word "port". */
static bool take_watched_port(const struct argument *given, char *spec)
{
    static const struct watched_port types[] = {
        {"float", VALUE_FLOAT, 4},     {"int8", VALUE_SIGNED, 1},    {"int16", VALUE_SIGNED, 2},
        {"int32", VALUE_SIGNED, 4},    {"uint8", VALUE_UNSIGNED, 1}, {"uint16", VALUE_UNSIGNED, 2},
        {"uint32", VALUE_UNSIGNED, 4},
    };
    struct target_options *target = &given->options->session.reader.target;
    char *colon;
    const unsigned long port = strtoul(spec, &colon, 10);
    for (size_t i = 0; i < COUNT_OF(types) && port < WATCHED_PORT_LIMIT; i++) {
        if (strcmp(colon + 1, types[i].name) != 0)
            continue;
        if (target->variables.ports[port].name)
            return error_usage(given->error, "--watch names port %lu twice.", port);
        given->text[strcspn(given->text, "=:")] = '\0';
        target->variables.ports[port] = (struct watched_port){given->text, types[i].type, types[i].size};
        target->ports |= 1U << port;
        return *given->text;
    }
    return error_usage(given->error,
                       "--watch wants a port up to 31 and its type, as in port1:float. The others "
                       "are int8, int16, int32, uint8, uint16 and uint32.");
}

static bool is_watched(const struct watch_options *list, const char *name)
{
    for (size_t i = 0; i < list->count + list->further_count; i++)
        if (strcmp(i < list->count ? list->items[i].name : list->further[i - list->count], name) == 0)
            return true;
    return false;
}

/* One that names its comparator takes the place of the last that does not. */
static bool add_watch(struct watch_options *list, struct watch_option option, struct error *error)
{
    for (const struct watch_option *other = list->items; other < list->items + list->count; other++)
        if (option.has_comparator && other->has_comparator && other->comparator == option.comparator)
            return error_usage(error, "--watch gives one comparator to both %s and %s.", other->name,
                               option.name);
    if (list->count < TRACING_COMPARATORS) {
        list->items[list->count++] = option;
        return true;
    }
    if (list->further_count == COUNT_OF(list->further))
        return error_usage(error, "--watch can be given at most %d times.", POLLED_VARIABLE_LIMIT);
    struct watch_option *displaced = &option;
    for (size_t i = 0; i < list->count && option.has_comparator; i++)
        displaced = list->items[i].has_comparator ? displaced : &list->items[i];
    list->further[list->further_count++] = displaced->name;
    *displaced = option;
    return true;
}

static bool take_watch(const struct argument *given)
{
    struct watch_options *list = &given->options->session.reader.target.variables;
    char *mark = strchr(given->text, '@'), *equals = strchr(given->text, '=');
    char *source = equals ? equals + 1 : given->text;
    const size_t length = strcspn(given->text, "@");
    const size_t digits = strncmp(source, "port", 4) == 0 ? strspn(source + 4, "0123456789") : 0;
    uint64_t comparator = 0;
    if (!length || (mark && !parse_unsigned(mark + 1, TRACING_COMPARATORS - 1, &comparator)))
        return false;
    if (length >= WATCH_NAME_SIZE)
        return error_usage(given->error, "--watch takes names of at most %d bytes.", WATCH_NAME_SIZE - 1);
    if (digits && source[4 + digits] == ':' && source[5 + digits] != ':')
        return take_watched_port(given, source + 4);
    given->text[length] = '\0';
    if (is_watched(list, given->text))
        return error_usage(given->error, "--watch names %s twice.", given->text);
    return add_watch(list, (struct watch_option){given->text, mark != NULL, (uint8_t)comparator},
                     given->error);
}

static bool take_prescaler(const struct argument *given)
{
    uint64_t n;
    return parse_unsigned(given->text, 64, &n) && (n == 1 || n == 4 || n == 16 || n == 64) &&
           set(given, SETTING_PRESCALER, n);
}

static bool take_duration(const struct argument *given)
{
    struct time_span *duration = &given->options->session.pipeline.duration;
    return parse_time_span(given->text, duration) && duration->amount > 0;
}

static bool take_time(const struct argument *given)
{
    struct time_span *from = &given->options->session.pipeline.from,
                     *to = &given->options->session.pipeline.to;
    char first[64];
    const size_t length = strcspn(given->text, ",");
    const char *second = given->text + length + 1;
    if (!given->text[length] || length >= sizeof first)
        return false;
    snprintf(first, sizeof first, "%.*s", (int)length, given->text);
    if ((*first && !parse_time_span(first, from)) || (*second && !parse_time_span(second, to)))
        return false;
    if (*second && (to->amount == 0 || (from->in_cycles == to->in_cycles && to->amount <= from->amount)))
        return error_usage(given->error, "--time %s is empty: TO must come after FROM.", given->text);
    return true;
}

static bool take_chip(const struct argument *given)
{
    target_of(given)->chip = chip_named(given->text);
    error_usage(given->error,
                "there is no chip \"%s\". --chip wants one of these, or a part number that begins with one:",
                given->text);
    for (size_t i = 0; chip_at(i); i++)
        error_usage(given->error, "%s%s %s", given->error->message, i ? "," : "", chip_at(i)->name);
    return target_of(given)->chip;
}

static bool take_ap(const struct argument *given)
{
    uint64_t ap = 0;
    target_of(given)->has_ap = parse_unsigned(given->text, UINT8_MAX, &ap);
    target_of(given)->ap = (uint8_t)ap;
    return target_of(given)->has_ap;
}

/* For a row whose member is a uint32_t, in hertz. */
static bool take_frequency(const struct argument *given)
{
    uint64_t value;
    if (!parse_frequency(given->text, &value) || value < 1000 || value > UINT32_MAX)
        return false;
    *(uint32_t *)((char *)given->options + given->row->offset) = (uint32_t)value;
    return true;
}

/* The argument's place among three words, or -1. */
static int find_word(const struct argument *given, const char *first, const char *second, const char *third)
{
    return strcmp(given->text, first) == 0    ? 0
           : strcmp(given->text, second) == 0 ? 1
           : strcmp(given->text, third) == 0  ? 2
                                              : -1;
}

static bool take_monitor(const struct argument *given)
{
    const int word = find_word(given, "auto", "on", "off");
    target_of(given)->monitor = word == 1 ? MONITOR_ON : word == 2 ? MONITOR_OFF : MONITOR_AUTO;
    return word >= 0;
}

static bool take_stacks(const struct argument *given)
{
    const int word = find_word(given, "auto", "halt", "off");
    target_of(given)->stacks = word == 1 ? STACKS_HALT : word == 2 ? STACKS_OFF : STACKS_AUTO;
    given->options->session.pipeline.without_stacks = word == 2;
    return word >= 0;
}

static bool take_instructions(const struct argument *given)
{
    const int word = find_word(given, "auto", "on", "off");
    target_of(given)->instructions.when = word == 1   ? INSTRUCTIONS_ON
                                          : word == 2 ? INSTRUCTIONS_OFF
                                                      : INSTRUCTIONS_AUTO;
    return word >= 0;
}

static bool take_parallel(const struct argument *given)
{
    const int word = find_word(given, "1", "2", "4");
    target_of(given)->instructions.parallel_width = word < 0 ? 0 : 1U << word;
    return word >= 0;
}

static bool take_mtb(const struct argument *given)
{
    char address_text[32];
    const size_t length = strcspn(given->text, ",");
    uint64_t address, size;
    snprintf(address_text, sizeof address_text, "%.*s", (int)length, given->text);
    if (!given->text[length] || !parse_unsigned(address_text, UINT32_MAX, &address) ||
        !parse_unsigned(given->text + length + 1, INSTRUCTION_PIECE_LIMIT, &size))
        return false;
    target_of(given)->instructions.mtb = (struct address_range){(uint32_t)address, (uint32_t)size};
    return size >= 32 && !(size & (size - 1)) && address % size == 0;
}

static bool take_encoding(const struct argument *given)
{
    struct target_options *target = target_of(given);
    target->encoding = strcmp(given->text, encoding_word(SWO_MANCHESTER)) == 0 ? SWO_MANCHESTER : SWO_NRZ;
    target->has_encoding = strcmp(given->text, encoding_word(target->encoding)) == 0;
    return target->has_encoding || strcmp(given->text, "auto") == 0;
}

static bool take_via(const struct argument *given)
{
    const bool is_swo = strcmp(given->text, "swo") == 0, is_buffer = strcmp(given->text, "buffer") == 0;
    target_of(given)->via = is_swo ? VIA_SWO : is_buffer ? VIA_BUFFER : VIA_AUTO;
    return is_swo || is_buffer || strcmp(given->text, "auto") == 0;
}

static bool take_sample_period(const struct argument *given)
{
    uint64_t period = strcmp(given->text, "off") == 0 ? SAMPLING_OFF : 0;
    if (!period && strcmp(given->text, "auto") != 0 &&
        (!parse_unsigned(given->text, UINT16_MAX, &period) ||
         sample_period_at_least((double)period) != period))
        return false;
    target_of(given)->sample_period = (uint32_t)period;
    return true;
}

static bool take_ports(const struct argument *given)
{
    char *rest;
    for (char *item = strtok_r(given->text, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest)) {
        char *dash = strchr(item, '-');
        uint64_t first, last;
        if (dash)
            *dash = '\0';
        if (!parse_unsigned(item, 31, &first) || !parse_unsigned(dash ? dash + 1 : item, 31, &last) ||
            last < first)
            return false;
        target_of(given)->ports |= (uint32_t)((UINT64_C(2) << last) - (UINT64_C(1) << first));
    }
    return target_of(given)->ports;
}

static bool take_output(const struct argument *given)
{
    given->options->session.recording.path = given->text;
    return *given->text && strcmp(given->text, "-") != 0;
}

static bool take_only(const struct argument *given)
{
    struct selection *selection = &given->options->selection;
    if (selection->count == SELECTION_LIMIT)
        return error_usage(given->error, "--only can be given at most %d times.", SELECTION_LIMIT);
    selection->names[selection->count++] = given->text;
    return *given->text;
}

static bool take_demo(const struct argument *given)
{
    given->options->demo = given->text ? "broken" : "demo";
    return !given->text || strcmp(given->text, "broken") == 0;
}

#define TARGET(member) STORED_IN(struct options, session.reader.target.member)

const struct option_row capture_rows[] = {
    {"input", 'i', OPTIONS_TARGET, "SOURCE", "usb, a server such as openocd, a path, or -",
     "usb[:SERIAL], openocd, stlink-server or pyocd[:HOST:PORT], gdb:HOST:PORT, tcp:HOST:PORT, a path, or -",
     .take = take_input},
    {"demo", 0, OPTIONS_TRACE, "[=broken]", "a simulated board, healthy or with a deadlock and a fault",
     "nothing, or broken", .take = take_demo},
    {"elf", 'e', OPTIONS_TARGET, "ELF[@OFFSET]", "the firmware, or its flashed HEX file; may be repeated",
     "a path, as in app.elf or app.elf@0x8000", .take = take_elf},
    {"svd", 0, OPTIONS_TRACE, "FILE", "the vendor's names for interrupts", "a CMSIS-SVD file",
     .take = take_svd},
    {"source-dir", 0, OPTIONS_TRACE, "DIR", "look for sources under DIR; may be repeated", "a folder",
     .take = take_source_dir},
    {"source-map", 0, OPTIONS_TRACE, "FROM=TO", "sources built in FROM are in TO; may be repeated",
     "two folders, as in C:/work/app=/home/me/app", .take = take_source_map},
    {"clock", 0, OPTIONS_TARGET, "HZ", "the core clock, as in 72MHz", "a frequency, as in 72MHz or 72e6",
     .take = take_clock},
    {"baud", 0, OPTIONS_TARGET, "RATE", "the SWO baud rate, as in 2M", "a rate, as in 2M or 115200",
     .take = take_baud},
    {"framing", 0, OPTIONS_TRACE, "KIND", "auto, itm, tpiu or oflow", "auto, itm, tpiu or oflow",
     .take = take_framing},
    {"stream", 0, OPTIONS_TRACE, "ID", "which ITM stream, if there are several", "an id from 1 to 111",
     .take = take_setting, .setting = {SETTING_STREAM, 1, STREAM_LAST_SOURCE}},
    {"core", 0, OPTIONS_TARGET, "N", "which core, from 0, if there are several", "a number from 0 to 7",
     .take = take_core},
    {"second-core", 0, OPTIONS_CORES, "ELF", "show core 1 too, which runs this firmware", "an ELF file",
     STORED_IN(struct options, session.second_firmware.path)},
    {"tasks", 0, OPTIONS_TARGET, "SOURCE", "the current task: auto, off, dwt:N, port:N or SYMBOL",
     "auto, off, dwt:0 to dwt:3, port:0 to port:255, or a variable", .take = take_tasks},
    {"watch", 0, OPTIONS_TRACE, "SYMBOL[@N]", "trace the writes to a variable; may be repeated",
     "a variable, as in motor.speed, or with its comparator from 0 to 3, as in motor.speed@1",
     .take = take_watch},
    {"time-function", 0, OPTIONS_TRACE, "NAME", "time each call of a function; may be repeated",
     "a function's name or address", .take = take_time_function},
    {"wakes", 0, OPTIONS_TRACE, "TASK", "time a task from each wake until it runs", "a task's name",
     .take = take_wakes},
    {"counters", 0, OPTIONS_TRACE, NULL, "turn on the DWT's event counters", TARGET(counters)},
    {"call-port", 0, OPTIONS_TRACE, "N", "the stimulus port of calls (30)", "a port from 0 to 255",
     .take = take_setting, .setting = {SETTING_CALL_PORT, 0, UINT8_MAX}},
    {"span-port", 0, OPTIONS_TRACE, "N", "the stimulus port of spans (28)", "a port from 0 to 255",
     .take = take_setting, .setting = {SETTING_SPAN_PORT, 0, UINT8_MAX}},
    {"timestamp-bias", 0, OPTIONS_TRACE, "0|1", "cycles added to each timestamp (1)", "0 or 1",
     .take = take_setting, .setting = {SETTING_TIMESTAMP_BIAS, 0, 1}},
    {"timestamp-prescaler", 0, OPTIONS_TRACE, "N", "cycles in a timestamp's tick (1)", "1, 4, 16 or 64",
     .take = take_prescaler},
    {"duration", 0, OPTIONS_TRACE, "TIME", "stop after so long, as in 10s", "a time, as in 10s or 500ms",
     .take = take_duration},
    {"time", 0, OPTIONS_TRACE, "FROM,TO", "keep only this range of target time",
     "two times, either of which may be left out, as in 1s,2.5s or 100ms,", .take = take_time},
    {"follow", 'f', OPTIONS_TRACE, NULL, "keep reading a growing file",
     STORED_IN(struct options, session.reader.follow)},
    {"chip", 0, OPTIONS_TARGET, "NAME", "the chip's family, if it is not detected", NULL, .take = take_chip},
    {"ap", 0, OPTIONS_TARGET, "N", "the core's access port", "a number from 0 to 255", .take = take_ap},
    {"swd-clock", 0, OPTIONS_TARGET, "HZ", "the debug port's clock (4MHz)", "a frequency, as in 1MHz",
     .take = take_frequency, TARGET(swd_hz)},
    {"trace-clock", 0, OPTIONS_TARGET, "HZ", "what the baud rate is divided from", "a frequency, as in 32MHz",
     .take = take_frequency, TARGET(trace_clock)},
    {"encoding", 0, OPTIONS_TARGET, "KIND", "of the SWO pin: auto, nrz or manchester",
     "auto, nrz or manchester", .take = take_encoding},
    {"via", 0, OPTIONS_TARGET, "WAY", "of trace: auto, swo or the chip's buffer", "auto, swo or buffer",
     .take = take_via},
    {"uart", 0, OPTIONS_TARGET, "PORT", "capture with this UART adapter, not the probe",
     "a serial port, as in /dev/ttyUSB0", TARGET(uart)},
    {"swo-port", 0, OPTIONS_TARGET, "HOST:PORT", "take trace from this port of a server",
     "a host and a port, as in localhost:2332", TARGET(swo_port)},
    {"no-rtt", 0, OPTIONS_TARGET, NULL, "leave the firmware's RTT buffers alone", TARGET(no_rtt)},
    {"sample-period", 0, OPTIONS_TARGET, "CYCLES", "between PC samples; auto or off",
     "auto, off, a multiple of 64 up to 1024, or one of 1024 up to 16384", .take = take_sample_period},
    {"ports", 0, OPTIONS_TARGET, "LIST", "turn on these stimulus ports, as in 0,4-7",
     "ports from 0 to 31, as in 0,4-7", .take = take_ports},
    {"monitor", 0, OPTIONS_TARGET, "WHEN", "wake itmtop_monitor(): auto, on or off", "auto, on or off",
     .take = take_monitor},
    {"stacks", 0, OPTIONS_TRACE, "HOW", "call stacks: auto, off, or halt for brief halts",
     "auto, halt or off", .take = take_stacks},
    {"instructions", 0, OPTIONS_TRACE, "WHEN", "read an ETM or an MTB: auto, on or off", "auto, on or off",
     .take = take_instructions},
    {"trace-function", 0, OPTIONS_TRACE, "NAME", "trace only the instructions of its calls",
     "a function's name or address", TARGET(instructions.function)},
    {"mtb", 0, OPTIONS_TRACE, "ADDRESS,SIZE", "unused RAM that an MTB may write to",
     "a power of two from 32 to 32768 bytes, aligned to that, as in 0x20003000,1024", .take = take_mtb},
    {"parallel", 0, OPTIONS_TRACE, "BITS", "use an ORBTrace's parallel port: 1, 2 or 4", "1, 2 or 4",
     .take = take_parallel},
    {"stall", 0, OPTIONS_TRACE, NULL, "make the core wait for its instruction trace",
     TARGET(instructions.stalls)},
    {"no-hooks", 0, OPTIONS_TARGET, NULL, "leave off the ports that itmtop.h uses", TARGET(no_hooks)},
    {"poll", 0, OPTIONS_TARGET, NULL, "sample over the debug port, and use no SWO", TARGET(poll)},
    {"no-turns", 0, OPTIONS_TARGET, NULL, "keep timing interrupts on a link that is too full",
     TARGET(no_turns)},
    {"take-pin", 0, OPTIONS_TARGET, NULL, "take the SWO pin from the firmware", TARGET(take_pin)},
    {"no-setup", 0, OPTIONS_TARGET, NULL, "write nothing: the firmware has set up trace", TARGET(no_setup)},
    {"no-verify", 0, OPTIONS_TARGET, NULL, "do not compare the flash with the ELF file", TARGET(no_verify)},
    {"sleep-debug", 0, OPTIONS_TARGET, NULL, "keep an STM32's clock on in sleep, at a risk",
     TARGET(sleep_debug)},
    {"no-sleep-debug", 0, OPTIONS_TARGET, NULL, "let an STM32 stop its clock in sleep",
     TARGET(no_sleep_debug)},
    {"stop-debug", 0, OPTIONS_TARGET, NULL, "keep an STM32 in reach in Stop mode", TARGET(stop_debug)},
    {"output", 'o', OPTIONS_RECORD, "FILE", "write a recording", "a file, as in run.itmtop",
     .take = take_output},
    {"force", 0, OPTIONS_RECORD, NULL, "let the recording replace a file",
     STORED_IN(struct options, session.recording.force)},
    {"no-elf", 0, OPTIONS_RECORD, NULL, "leave the firmware out of the recording",
     STORED_IN(struct options, session.recording.no_elf)},
    {0},
};

const struct option_row output_rows[] = {
    {"only", 0, OPTIONS_SELECTION, "NAME", "keep only this interrupt or task; may be repeated",
     "the name of an interrupt or a task", .take = take_only},
    {"json", 0, OPTIONS_JSON, NULL, "write JSON", STORED_IN(struct options, json)},
    {"lines", 0, OPTIONS_LINES, NULL, "add source lines to the report", STORED_IN(struct options, lines)},
    {"help", 'h', OPTIONS_ALWAYS, NULL, "print this help", STORED_IN(struct options, help)},
    {"version", 'V', OPTIONS_ALWAYS, NULL, "print the version", STORED_IN(struct options, version)},
    {0},
};
