#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/cmd/export_state.h"
#include "src/symbols/chip_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A file's windows go by target time, and each costs a snapshot. */
#define PROGRESS_INTERVAL_OF_A_FILE 5.0

struct watching {
    struct exporting *exporting;
    struct export_pass *reading;
    bool (*is_sound)(const void *context, struct error *error);
    const void *context;
    bool live;
};

static bool watch(void *context, const struct snapshot *snapshot, struct image_store *store,
                  struct error *error)
{
    struct watching *watching = context;
    (void)store;
    watching->live |= snapshot->state != CAPTURE_REPLAY && snapshot->state != CAPTURE_ENDED;
    if (snapshot->state == CAPTURE_ENDED)
        watching->reading->last = snapshot_retain(snapshot);
    else if (snapshot->has_trace)
        progress_show(&watching->exporting->progress, "Reading: %s of trace%s",
                      progress_size(snapshot->total.bytes).text,
                      watching->live ? ". Ctrl-C ends the capture." : "");
    return !watching->is_sound || watching->is_sound(watching->context, error);
}

static bool is_interrupted(struct error *error)
{
    return signals_caught() && !error_set(error, "The export was interrupted, and nothing is kept.");
}

bool export_read(struct exporting *exporting, struct session_options options, struct export_pass *reading,
                 bool (*is_sound)(const void *context, struct error *error), const void *context,
                 struct error *error)
{
    const bool is_file = path_is_plain_file(options.reader.input) && !options.reader.follow;
    struct watching watching = {exporting, reading, is_sound, context, options.reader.follow};
    options.pace = PACE_COMMAND;
    options.pipeline.interval = !is_file                          ? PROGRESS_SECONDS
                                : exporting->progress.on_terminal ? PROGRESS_INTERVAL_OF_A_FILE
                                                                  : 0;
    reading->session = session_open(&options, error);
    const bool fine = reading->session && run_session(reading->session, watch, &watching, error);
    const bool finished = !reading->session || session_finish(reading->session, error);
    progress_clear(&exporting->progress);
    /* Part of a file is no export of it, but a live capture has no other end. */
    if (!is_file)
        signals_forget();
    return !is_interrupted(error) && fine && finished;
}

static bool is_spool_sound(const void *spool, struct error *error)
{
    return !spool || step_spool_is_sound(spool, error);
}

static bool go_on(void *context, double share)
{
    struct exporting *exporting = context;
    progress_show(&exporting->progress, "Writing: %.0f%%", share * 100);
    return !signals_caught() && !(exporting->job.to && ferror(exporting->job.to));
}

/* The session is left open, as its catalog is needed. */
static bool read_core(struct exporting *exporting, struct session_options options, struct session **session,
                      struct error *error)
{
    struct export_core *core = &exporting->job.cores[exporting->job.core_count++];
    if (exporting->own->format->input == EXPORT_STEPS) {
        FILE *scratch = destination_scratch(&exporting->destination, error);
        if (!scratch)
            return false;
        core->spool = step_spool_new(scratch);
        options.pipeline.step_sink = (struct step_sink){step_spool_take, core->spool};
    }
    struct export_pass reading = {0};
    const bool fine = export_read(exporting, options, &reading, is_spool_sound, core->spool, error);
    *session = reading.session;
    core->snapshot = reading.last;
    if (fine && core->spool && snapshot_is_saved(core->snapshot)) {
        step_spool_take_saved(core->spool, core->snapshot);
        tell_user("This is a saved snapshot, so the export has only what its timeline kept.");
    }
    if (fine && core->spool)
        step_spool_rewind(core->spool, (struct step_spool_watcher){go_on, exporting});
    return fine;
}

static void release_core(struct export_core *core)
{
    step_spool_free(core->spool);
    snapshot_release(core->snapshot);
    *core = (struct export_core){0};
}

/* Whether --time ended the reading, rather than the input's own end. */
static bool reaches_end_of_range(const struct export_core *core, const struct pipeline_options *options)
{
    const uint64_t clock_hz = settings_get(&core->snapshot->settings, SETTING_CLOCK_HZ, 0);
    const double end = options->to.in_cycles ? options->to.amount : options->to.amount * (double)clock_hz;
    return end > 0 && (double)step_spool_range(core->spool).to + 1 >= end;
}

static void tell_of_stream(uint8_t id, const char *text)
{
    char line[sizeof(struct error) + 64];
    snprintf(line, sizeof line, "Stream %u: %s", id, text);
    tell_user(line);
}

/* The ELF files and the task pointer are the first core's, so the others have only numbers and addresses. */
static bool read_other_core(struct exporting *exporting, uint8_t id, const char *copy,
                            struct image_store *empty, struct error *error)
{
    struct export_job *job = &exporting->job;
    struct export_core *core = &job->cores[job->core_count];
    struct session_options options = exporting->options->session;
    struct session *session = NULL;
    options.reader.input = copy[0] ? copy : options.reader.input;
    options.reader.follow = false;
    options.firmware_count = 0;
    options.task_symbol = NULL;
    settings_set(&options.pipeline.overrides, SETTING_STREAM, id);
    settings_set(&options.pipeline.overrides, SETTING_TASK_SOURCE, TASKS_NONE);
    const bool fine = read_core(exporting, options, &session, error);
    if (session)
        session_close(session);
    /* One core may well be silent in a range in which another runs. */
    const bool silent = !fine && session && !core->snapshot && options.pipeline.from.amount > 0 &&
                        !signals_caught() && step_spool_is_sound(core->spool, error);
    if (silent) {
        tell_of_stream(id, "it has no packet in the range of --time, and is left out.");
        release_core(core);
        job->core_count--;
    }
    if (!fine && !silent)
        return false;
    if (copy[0] && reaches_end_of_range(job->cores, &options.pipeline) &&
        (silent || !reaches_end_of_range(core, &options.pipeline)))
        tell_of_stream(id,
                       "capture ended when the first core reached the end of --time, and this core had not. "
                       "For all of its range, record first and export the recording.");
    core->store = empty;
    return silent || selection_resolve(&(struct selection){0}, core->snapshot, empty, &core->selected, error);
}

static bool read_other_cores(struct exporting *exporting, const char *copy, struct image_store *empty,
                             struct error *error)
{
    const struct export_job *job = &exporting->job;
    const struct snapshot *first = job->cores[0].snapshot;
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE; id++) {
        if (!first->itm_streams[id] || id == settings_get(&first->settings, SETTING_STREAM, 0))
            continue;
        if (job->core_count == EXPORT_CORE_LIMIT)
            tell_of_stream(id, "it is left out, as an export holds no more cores. Pick it with --stream.");
        else if (!read_other_core(exporting, id, copy, empty, error))
            return false;
    }
    if (job->core_count > 1)
        tell_user(
            "Each core's times count from its own first timestamp, and all are taken to have one clock. "
            "If their clocks differ, export each with its own --stream and --clock.");
    return true;
}

/* Reading it again for another core takes a file, so anything else is recorded on the way. */
static bool plan_rereading(struct exporting *exporting, struct session_options *options,
                           char copy[PATH_MAX + 16], struct error *error)
{
    if (path_is_plain_file(options->reader.input) && !options->reader.follow)
        return true;
    const int fd = destination_scratch_name(&exporting->destination, copy, error);
    if (fd < 0) {
        copy[0] = '\0';
        return false;
    }
    close(fd);
    options->recording = (struct recorder_options){.path = copy, .force = true, .no_elf = true};
    return true;
}

static bool convert(struct exporting *exporting, struct error *error)
{
    struct export_job *job = &exporting->job;
    bool fine = exporting->own->format->write(job, error);
    progress_clear(&exporting->progress);
    for (size_t i = 0; i < job->core_count; i++)
        fine = fine && is_spool_sound(job->cores[i].spool, error);
    return !is_interrupted(error) && fine;
}

static void print_other_warnings(const struct figures *figures, const char *left_out)
{
    const struct diagnostic *unwanted = left_out ? figures_diagnostic(figures, left_out) : NULL;
    for (const struct diagnostic *it = figures->diagnostics;
         it < figures->diagnostics + figures->diagnostic_count; it++)
        if (it->severity == SEVERITY_WARNING && it != unwanted)
            tell_user(it->message);
}

static bool export_profile(struct exporting *exporting, struct error *error)
{
    const struct options *options = exporting->options;
    struct export_job *job = &exporting->job;
    struct export_core *first = job->cores;
    struct session_options wanted = options->session;
    struct session *session = NULL;
    char copy[PATH_MAX + 16] = "";
    const bool every_core = exporting->own->format->wants_every_core && !options->selection.count &&
                            !settings_has(&wanted.reader.settings, SETTING_STREAM) &&
                            !settings_has(&wanted.reader.settings, SETTING_WANTED_CORE);
    struct image_store *empty = image_store_open(error);
    bool fine = empty && (!every_core || plan_rereading(exporting, &wanted, copy, error)) &&
                read_core(exporting, wanted, &session, error);
    if (fine) {
        first->store = session_image_store(session);
        first->names = chip_names_firmware(first->store, first->snapshot->image);
        print_other_warnings(&first->snapshot->total,
                             every_core && !snapshot_is_saved(first->snapshot) ? "several-streams" : NULL);
    }
    fine = fine &&
           selection_resolve(&options->selection, first->snapshot, first->store, &first->selected, error) &&
           (!every_core || read_other_cores(exporting, copy, empty, error)) && convert(exporting, error);
    if (copy[0])
        unlink(copy);
    for (size_t i = 0; i < job->core_count; i++)
        release_core(&job->cores[i]);
    if (session)
        session_close(session);
    if (empty)
        image_store_close(empty);
    return fine;
}

static bool check_options(const struct options *options, struct error *error)
{
    const struct export_options *own = options->own;
    const struct export_format *format = own->format;
    if (!format)
        return error_usage(error, "export wants --format with " EXPORT_FORMAT_NAMES ".");
    if (!own->output)
        return error_usage(error, "export wants -o with a path to write, or with - for standard output.");
    if (own->table && format != &csv_format)
        return error_usage(error, "--table goes only with --format csv.");
    if (options->selection.count && format->input == EXPORT_BYTES)
        return error_usage(
            error, "--only does not go with --format raw, whose bytes would not decode with some left out.");
    bool is_read = path_is_same_file(own->output, options->session.reader.input) ||
                   path_is_same_file(own->output, options->session.svd);
    for (size_t i = 0; i < options->session.firmware_count; i++)
        is_read |= path_is_same_file(own->output, options->firmware[i].path);
    if (is_read)
        return error_usage(error, "%s is read, so it cannot be the export too. Choose another name.",
                           own->output);
    return !format->is_available || format->is_available(error);
}

static void tell_outcome(const struct exporting *exporting)
{
    const struct export_job *job = &exporting->job;
    const char *output = exporting->own->output;
    char line[sizeof(struct error)];
    if (job->remark)
        tell_user(job->remark);
    snprintf(line, sizeof line, "wrote %" PRIu64 " %s to %.700s, and skipped %" PRIu64 ".", job->written,
             job->unit, path_is_stdin(output) ? "standard output" : output, job->skipped);
    tell_user(line);
}

static bool run_export(const struct options *options, struct error *error)
{
    if (!check_options(options, error))
        return false;
    struct exporting *exporting = must_calloc(1, sizeof *exporting);
    struct destination *destination = &exporting->destination;
    const struct export_options *own = exporting->own = options->own;
    exporting->options = options;
    exporting->progress = progress_begin();
    bool fine = destination_open(destination, own->output, own->format->wants_folder, own->force, error);
    if (fine) {
        exporting->job.to = destination->file;
        exporting->job.folder = destination->pending;
        exporting->job.table = own->table;
        exporting->job.unit = own->format->unit;
        exporting->job.prefers_samples = own->prefers_samples;
        fine = (own->format->input == EXPORT_BYTES ? export_raw : export_profile)(exporting, error);
        if (!fine)
            destination_discard(destination);
    }
    fine = fine && destination_keep(destination, error);
    if (fine)
        tell_outcome(exporting);
    free(exporting);
    return fine;
}

static bool take_format(const struct argument *given)
{
    struct export_options *own = given->options->own;
    own->format = export_format_named(given->text);
    return own->format;
}

static bool take_table(const struct argument *given)
{
    struct export_options *own = given->options->own;
    own->table = csv_table_named(given->text);
    return own->table;
}

static const struct option_row rows[] = {
    {"format", 0, OPTIONS_OWN, "FORMAT", "ctf, perfetto, callgrind, folded, flamegraph, csv, raw",
     EXPORT_FORMAT_NAMES, .take = take_format},
    {"output", 'o', OPTIONS_OWN, "PATH", "where to write it; - for standard output", "a path, or -",
     STORED_IN(struct export_options, output)},
    {"force", 0, OPTIONS_OWN, NULL, "let the export replace another",
     STORED_IN(struct export_options, force)},
    {"table", 0, OPTIONS_OWN, "NAME", "for csv: only this table, such as interrupts", EXPORT_TABLE_NAMES,
     .take = take_table},
    {"samples", 0, OPTIONS_OWN, NULL, "make stacks of PC samples, even if there are calls",
     STORED_IN(struct export_options, prefers_samples)},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "Write the trace or its figures for another tool",
    .groups = OPTIONS_TRACE | OPTIONS_SELECTION,
    .rows = rows,
    .own_size = sizeof(struct export_options),
    .run = run_export,
};
