#include "src/cli/options.h"

#include "probe/base/memory.h"
#include "src/cli/check_options.h"
#include "src/cli/diff_options.h"
#include "src/cli/graph_options.h"
#include "src/cli/input_options.h"
#include "src/cli/listing_options.h"
#include "src/cli/output_options.h"
#include "src/cli/target_options.h"
#include "src/cli/watch_options.h"
#include "src/export/export.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct option_row {
    const char *name;
    char letter;
    unsigned group;
    const char *argument; /* NULL for a flag */
    option_taker *take;
    size_t flag; /* with no `take`: where in struct options the bool lies */
    const char *help;
    const char *examples;
};

#define FLAG(member) NULL, NULL, offsetof(struct options, member)

static const struct option_row rows[] = {
    {"input", 'i', OPTIONS_TWO_INPUTS, "SOURCE", take_paired_input, 0, "A, or the second time B",
     "usb[:SERIAL], openocd[:HOST:PORT], tcp:HOST:PORT, a path, or -"},
    {"limit", 0, OPTIONS_CHECK, "RULE", take_limit, 0, "a rule, in quotes; may be repeated",
     "a rule in quotes, as in 'TIM2_IRQHandler.max<50us'"},
    {"limits", 0, OPTIONS_CHECK, "FILE", take_limits, 0, "a file of rules, one to a line; may be repeated",
     "a file of rules, or -"},
    {"allow-unmeasured", 0, OPTIONS_CHECK, "PERCENT", take_allowance, 0,
     "let so many runs be lost or unmeasured (0)", "a percentage from 0 to 100, as in 0.5%"},
    {"input", 'i', OPTIONS_TRACE | OPTIONS_SETUP, "SOURCE", take_input, 0,
     "usb, openocd, tcp:HOST:PORT, a path, or -",
     "usb[:SERIAL], openocd[:HOST:PORT], tcp:HOST:PORT, a path, or -"},
    {"demo", 0, OPTIONS_TRACE, FLAG(demo), "a recording of a simulated board, as the input", NULL},
    {"elf", 'e', OPTIONS_TRACE | OPTIONS_SETUP, "ELF[@OFFSET]", take_elf, 0, "the firmware; may be repeated",
     "a path, as in app.elf or app.elf@0x8000"},
    {"svd", 0, OPTIONS_TRACE, "FILE", take_svd, 0, "the vendor's names for interrupts", "a CMSIS-SVD file"},
    {"source-dir", 0, OPTIONS_TRACE, "DIR", take_source_dir, 0, "look for sources under DIR; may be repeated",
     "a folder"},
    {"source-map", 0, OPTIONS_TRACE, "FROM=TO", take_source_map, 0,
     "sources built in FROM are in TO; may be repeated", "two folders, as in C:/work/app=/home/me/app"},
    {"clock", 0, OPTIONS_TRACE | OPTIONS_SETUP, "HZ", take_clock, 0, "the core clock, as in 72MHz",
     "a frequency, as in 72MHz or 72e6"},
    {"baud", 0, OPTIONS_TRACE | OPTIONS_SETUP, "RATE", take_baud, 0, "the SWO baud rate, as in 2M",
     "a rate, as in 2M or 115200"},
    {"framing", 0, OPTIONS_TRACE, "KIND", take_framing, 0, "auto, itm, tpiu or oflow",
     "auto, itm, tpiu or oflow"},
    {"stream", 0, OPTIONS_TRACE, "ID", take_stream, 0, "which ITM stream, if there are several",
     "an id from 1 to 111"},
    {"core", 0, OPTIONS_TRACE | OPTIONS_TARGET, "N", take_core, 0, "which core, from 0, if there are several",
     "a number from 0 to 7"},
    {"tasks", 0, OPTIONS_TRACE | OPTIONS_SETUP, "SOURCE", take_tasks, 0,
     "the current task: auto, off, dwt:N, port:N or SYMBOL",
     "auto, off, dwt:0 to dwt:3, port:0 to port:255, or a variable"},
    {"watch", 0, OPTIONS_TRACE, "SYMBOL[@N]", take_watch, 0,
     "trace the writes to a variable; may be repeated",
     "a variable, as in motor.speed, or with its comparator from 0 to 3, as in motor.speed@1"},
    {"counters", 0, OPTIONS_TRACE, FLAG(session.reader.target.counters), "turn on the DWT's event counters",
     NULL},
    {"call-port", 0, OPTIONS_TRACE, "N", take_call_port, 0, "the stimulus port of calls (30)",
     "a port from 0 to 255"},
    {"span-port", 0, OPTIONS_TRACE, "N", take_span_port, 0, "the stimulus port of spans (28)",
     "a port from 0 to 255"},
    {"timestamp-bias", 0, OPTIONS_TRACE, "0|1", take_bias, 0, "cycles added to each timestamp (1)", "0 or 1"},
    {"timestamp-prescaler", 0, OPTIONS_TRACE, "N", take_prescaler, 0, "cycles in a timestamp's tick (1)",
     "1, 4, 16 or 64"},
    {"duration", 0, OPTIONS_TRACE, "TIME", take_duration, 0, "stop after so long, as in 10s",
     "a time, as in 10s or 500ms"},
    {"time", 0, OPTIONS_TRACE, "FROM,TO", take_time, 0, "keep only this range of target time",
     "two times, either of which may be left out, as in 1s,2.5s or 100ms,"},
    {"follow", 'f', OPTIONS_TRACE, FLAG(session.reader.follow), "keep reading a growing file", NULL},
    {"chip", 0, OPTIONS_TARGET, "NAME", take_chip, 0, "the chip's family, if it is not detected", NULL},
    {"ap", 0, OPTIONS_TARGET, "N", take_ap, 0, "the core's access port", "a number from 0 to 255"},
    {"swd-clock", 0, OPTIONS_TARGET, "HZ", take_swd_clock, 0, "the debug port's clock (4MHz)",
     "a frequency, as in 1MHz"},
    {"trace-clock", 0, OPTIONS_TARGET, "HZ", take_trace_clock, 0, "what the baud rate is divided from",
     "a frequency, as in 32MHz"},
    {"encoding", 0, OPTIONS_TARGET, "KIND", take_encoding, 0, "of the SWO pin: auto, nrz or manchester",
     "auto, nrz or manchester"},
    {"uart", 0, OPTIONS_TARGET, "PORT", take_uart, 0, "capture with this UART adapter, not the probe",
     "a serial port, as in /dev/ttyUSB0"},
    {"sample-period", 0, OPTIONS_TARGET, "CYCLES", take_sample_period, 0, "between PC samples; auto or off",
     "auto, off, a multiple of 64 up to 1024, or one of 1024 up to 16384"},
    {"ports", 0, OPTIONS_TARGET, "LIST", take_ports, 0, "turn on these stimulus ports, as in 0,4-7",
     "ports from 0 to 31, as in 0,4-7"},
    {"no-hooks", 0, OPTIONS_TARGET, FLAG(session.reader.target.no_hooks),
     "leave off the ports that itmtop.h uses", NULL},
    {"poll", 0, OPTIONS_TARGET, FLAG(session.reader.target.poll),
     "sample over the debug port, and use no SWO", NULL},
    {"no-setup", 0, OPTIONS_TARGET, FLAG(session.reader.target.no_setup),
     "write nothing: the firmware has set up trace", NULL},
    {"no-verify", 0, OPTIONS_TARGET, FLAG(session.reader.target.no_verify),
     "do not compare the flash with the ELF file", NULL},
    {"sleep-debug", 0, OPTIONS_TARGET, FLAG(session.reader.target.sleep_debug),
     "keep an STM32's clock on in sleep, at a risk", NULL},
    {"no-sleep-debug", 0, OPTIONS_TARGET, FLAG(session.reader.target.no_sleep_debug),
     "let an STM32 stop its clock in sleep", NULL},
    {"print", 0, OPTIONS_SETUP, "LANGUAGE", take_print, 0, "only print the writes, for gdb, openocd or c",
     "gdb, openocd or c"},
    {"blackmagic", 0, OPTIONS_SETUP, "FIRMWARE", take_blackmagic, 0,
     "for a Black Magic Probe: 1.10, 1.10-dev or 2.0", "1.10, 1.10-dev or 2.0"},
    {"off", 0, OPTIONS_SETUP, FLAG(off), "turn trace off", NULL},
    {"output", 'o', OPTIONS_RECORD, "FILE", take_output, 0, "write a recording", "a file, as in run.itmtop"},
    {"force", 0, OPTIONS_RECORD, FLAG(session.recording.force), "let the recording replace a file", NULL},
    {"no-elf", 0, OPTIONS_RECORD, FLAG(session.recording.no_elf), "leave the firmware out of the recording",
     NULL},
    {"format", 0, OPTIONS_EXPORT, "FORMAT", take_format, 0,
     "ctf, perfetto, callgrind, folded, flamegraph, csv, raw", EXPORT_FORMAT_NAMES},
    {"output", 'o', OPTIONS_EXPORT, "PATH", take_destination, 0, "where to write it; - for standard output",
     "a path, or -"},
    {"force", 0, OPTIONS_EXPORT, FLAG(session.recording.force), "let the export replace another", NULL},
    {"table", 0, OPTIONS_EXPORT, "NAME", take_table, 0, "for csv: only this table, such as interrupts",
     EXPORT_TABLE_NAMES},
    {"samples", 0, OPTIONS_EXPORT, FLAG(prefers_samples),
     "make stacks of PC samples, even if there are calls", NULL},
    {"function", 'g', OPTIONS_GRAPH, "NAME", take_graph_function, 0,
     "keep only what runs under this function", "a function's name"},
    {"depth", 0, OPTIONS_GRAPH, "N", take_graph_depth, 0, "show only so many levels", "a number from 1"},
    {"min-duration", 0, OPTIONS_GRAPH, "TIME", take_min_duration, 0, "leave out shorter calls",
     "a time with its unit, as in 10us or 500cycles"},
    {"tail", 0, OPTIONS_GRAPH, FLAG(graph.tail), "name the function at each closing brace", NULL},
    {"summary", 0, OPTIONS_GRAPH, FLAG(summary_only), "print only the summary", NULL},
    {"exceptions", 0, OPTIONS_DECODE, FLAG(listing.exceptions), "only entries, exits and returns, nested",
     NULL},
    {"interrupts", 0, OPTIONS_SAMPLES, FLAG(listing.samples.interrupts), "keep those that fell in interrupts",
     NULL},
    {"threads", 0, OPTIONS_SAMPLES, FLAG(listing.samples.threads), "keep those that fell in thread mode",
     NULL},
    {"numeric", 'n', OPTIONS_SAMPLES, FLAG(listing.samples.numeric), "bare addresses, with no symbols", NULL},
    {"last", 0, OPTIONS_SAMPLES, "N", take_last, 0, "only the last N before a fault or the end",
     "a number from 1 to 1000000"},
    {"port", 0, OPTIONS_PORTS, "N", take_listed_port, 0, "this port (0)", "a port from 0 to 255"},
    {"dir", 0, OPTIONS_PORTS, "DIR", take_port_folder, 0, "write each port to DIR/N.stim", "a folder"},
    {"force", 0, OPTIONS_PORTS, FLAG(session.recording.force), "replace such files", NULL},
    {"only", 0, OPTIONS_SELECTION, "NAME", take_only, 0, "keep only this interrupt or task; may be repeated",
     "the name of an interrupt or a task"},
    {"interval", 'd', OPTIONS_WINDOWS, "TIME", take_interval, 0, "the length of a window (1s)",
     INTERVAL_RANGE},
    {"trigger", 0, OPTIONS_WINDOWS, "RULE", take_trigger, 0,
     "freeze at a slow run, as in 'TIM2_IRQHandler>50us'",
     "NAME>TIME or NAME.wall>TIME, in quotes, as in 'TIM2_IRQHandler>50us'; or fault, or off"},
    {"json", 0, OPTIONS_JSON, FLAG(json), "write JSON", NULL},
    {"lines", 0, OPTIONS_LINES, FLAG(lines), "add source lines to the report", NULL},
    {"help", 'h', OPTIONS_ALWAYS, FLAG(help), "print this help", NULL},
    {"version", 'V', OPTIONS_ALWAYS, FLAG(version), "print the version", NULL},
};

enum {
    CODE_OF_FILE = 1, /* getopt's, when its letters begin with "-" */
    CODE_OF_FIRST_ROW = 256,
};

static bool take_file(struct options *options, char *path, struct error *error)
{
    if (firmware_is_elf(path))
        return take_elf(options, path, error);
    /* A mistyped ELF file would otherwise be reported as a second input. */
    const char *other = options->session.reader.input;
    for (int i = 0; other && i < 2; i++) {
        const char *suspect = i ? other : path;
        if (strcmp(suspect, "-") != 0 && !strchr(suspect, ':') && access(suspect, R_OK) != 0)
            return error_set(error, "cannot open %s: %s. Check the path.", suspect, errno_text(errno).text);
    }
    return take_input(options, path, error) ||
           (*path == '\0' && error_usage(error, "a file's name is empty."));
}

struct file_list {
    char *paths[FIRMWARE_FILE_LIMIT + 1];
    size_t count;
};

static bool note_file(struct options *options, struct file_list *files, char *path, unsigned groups,
                      struct error *error)
{
    if (groups & OPTIONS_TWO_INPUTS)
        return take_paired_file(options, path, error);
    if (!(groups & (OPTIONS_TRACE | OPTIONS_SETUP)) || files->count == COUNT_OF(files->paths))
        return error_usage(error, "%s is one file too many.", path);
    files->paths[files->count++] = path;
    return true;
}

static bool is_in(const struct option_row *row, unsigned groups)
{
    return row->group & (groups | OPTIONS_ALWAYS | (groups & OPTIONS_TRACE ? OPTIONS_TARGET : 0));
}

/* Commands may each have their own row for one name. */
static const struct option_row *own_row(const char *name, unsigned groups)
{
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->name, name) == 0 && is_in(row, groups))
            return row;
    return NULL;
}

static bool take_option(struct options *options, const char *name, unsigned groups, struct error *error)
{
    const struct option_row *row = own_row(name, groups);
    if (!row)
        return error_usage(error, "--%s does not go with this command.", name);
    if (!row->take) {
        *(bool *)((char *)options + row->flag) = true;
        return true;
    }
    if (row->examples)
        error_usage(error, "--%s wants %s, not \"%s\".", row->name, row->examples, optarg);
    return row->take(options, optarg, error);
}

static const struct option_row *row_of(int code)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (code && (code == rows[i].letter || code == CODE_OF_FIRST_ROW + (int)i))
            return &rows[i];
    return NULL;
}

static bool refuse(int code, const char *word, struct error *error)
{
    const struct option_row *row = row_of(optopt);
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

static bool take_demo(struct options *options, struct error *error)
{
    if (options->session.reader.input)
        return error_usage(error, "there are two inputs, --demo and %s. Give one.",
                           options->session.reader.input);
    options->session.reader.input = options->demo_path;
    options->session.firmware_beside_input = true;
    return demo_find(options->demo_path, error);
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

bool options_parse(struct options *options, int argc, char **argv, unsigned groups, struct error *error)
{
    struct option long_options[COUNT_OF(rows) + 1] = {0};
    char letters[2 * COUNT_OF(rows) + 3] = "-:", *letter = letters + 2;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        long_options[i] =
            (struct option){rows[i].name, rows[i].argument != NULL, NULL, CODE_OF_FIRST_ROW + (int)i};
        if (rows[i].letter)
            *letter++ = rows[i].letter;
        if (rows[i].letter && rows[i].argument)
            *letter++ = ':';
    }

    *options = (struct options){.interval = 1};
    struct file_list files = {0};
    for (bool past_options = false; optind < argc;) {
        char *word = argv[optind];
        const int code = past_options ? CODE_OF_FILE : getopt_long(argc, argv, letters, long_options, NULL);
        const struct option_row *row = row_of(code);
        if (code == -1) {
            past_options = true;
        } else if (code == CODE_OF_FILE) {
            if (!note_file(options, &files, word, groups, error))
                return false;
            optind += past_options;
        } else if (!row) {
            return refuse(code, word, error);
        } else if (!is_spelled_out(word, row)) {
            return error_usage(error, "there is no option %s. Did you mean --%s?", word, row->name);
        } else if (!take_option(options, row->name, groups, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < files.count && !options->help; i++)
        if (!take_file(options, files.paths[i], error))
            return false;
    complete(options);
    return !options->demo || options->help || take_demo(options, error);
}

void options_print_help(unsigned groups)
{
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (own_row(row->name, groups) != row)
            continue;
        int used = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        used += printf("--%s %s", row->name, row->argument ? row->argument : "");
        printf("%*s%s\n", MAX_OF(31 - used, 1), "", row->help);
    }
}
