#include "src/session/session.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "probe/recording/seek.h"
#include "src/elf/svd.h"
#include "src/kernel/firmware_info.h"
#include "src/kernel/timing_plan.h"
#include "src/kernel/watches.h"
#include "src/session/elf_watch.h"
#include "src/session/images.h"
#include "src/session/recorder.h"
#include "src/session/second_core.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* How long a live source's snapshot waits to be taken, before the next one takes its place. */
#define LIVE_PATIENCE_NS NS_PER_SECOND

/* A seek forwards by less reads on, which keeps the figures since the start. */
#define NEAR_SECONDS 30

enum switch_wish {
    SWITCH_AS_IT_IS,
    SWITCH_OFF,
    SWITCH_ON,
};

struct session {
    struct image_store *store;
    struct svd *svd;
    struct reader_options reading;
    struct elf_watch *watch;
    struct player *player;
    pthread_t decoder;
    enum session_pace pace;
    bool no_elf, can_rewind, may_skip, decoder_runs;

    /* The decoder thread's. */
    bool recording;
    uint64_t posted_ns; /* when the mailbox was last found empty */
    struct pipeline_options decoding;
    struct pipeline *pipeline;
    struct images *images;
    struct recorder recorder;
    struct second_core *second; /* may be NULL */

    pthread_mutex_t lock;
    struct reader *reader;      /* the decoder thread alone changes it, and so reads it without the lock */
    struct reader *next_reader; /* of the same file from its start, for a seek backwards */
    struct resumption next_resumption;
    struct error failure;
    bool stopping, failed;

    atomic_bool closing;
    _Atomic enum switch_wish port_wish, stacks_wish, instructions_wish;
    _Atomic uint64_t timing_wish; /* a request's kind, build and address, from the top down; or 0 */
    _Atomic(struct request *) watch_wish;
    _Atomic double interval; /* 0 unless the user has asked for another */
    _Atomic(const struct snapshot *) mailbox;
    struct wakeup main_wakeup, decoder_wakeup;
};

static void pass_on_wish(struct session *session, _Atomic enum switch_wish *place, enum request_kind kind)
{
    enum switch_wish wish = atomic_load_explicit(place, memory_order_relaxed);
    if (wish != SWITCH_AS_IT_IS &&
        reader_request(session->reader, &(struct request){.kind = kind, .subject = wish == SWITCH_ON}))
        atomic_compare_exchange_strong(place, &wish, SWITCH_AS_IT_IS);
}

/* On the decoder thread: acts on what the user has changed. */
static void apply_controls(struct session *session)
{
    if (atomic_load_explicit(&session->interval, memory_order_relaxed) > 0) {
        session->decoding.interval = atomic_exchange(&session->interval, 0);
        pipeline_set_interval(session->pipeline, session->decoding.interval);
        second_core_set_interval(session->second, session->decoding.interval);
    }
    pass_on_wish(session, &session->port_wish, REQUEST_CONSOLE);
    pass_on_wish(session, &session->stacks_wish, REQUEST_STACKS);
    pass_on_wish(session, &session->instructions_wish, REQUEST_INSTRUCTIONS);
    if (atomic_load_explicit(&session->watch_wish, memory_order_relaxed)) {
        struct request *request = atomic_exchange(&session->watch_wish, NULL);
        reader_request(session->reader, request);
        free(request);
    }
    uint64_t wish = atomic_load_explicit(&session->timing_wish, memory_order_relaxed);
    if (wish && reader_request(session->reader, &(struct request){.kind = (enum request_kind)(wish >> 48),
                                                                  .subject = (uint32_t)wish,
                                                                  .build = (uint16_t)(wish >> 32)}))
        atomic_compare_exchange_strong(&session->timing_wish, &wish, 0);
}

/* A live source goes on however long the output is blocked, and so must its figures and its recording. */
static void await_empty_mailbox(struct session *session, const struct settings *settings)
{
    const bool live = settings_get(settings, SETTING_TIMING, TIMING_NONE) == TIMING_LIVE &&
                      !(settings_get(settings, SETTING_MODE, 0) & MODE_REPLAYED);
    while (atomic_load(&session->mailbox) && !atomic_load(&session->closing)) {
        const uint64_t waited = host_now_ns() - session->posted_ns;
        if (live && waited >= LIVE_PATIENCE_NS)
            return;
        wakeup_wait(&session->decoder_wakeup, live ? (int)((LIVE_PATIENCE_NS - waited) / NS_PER_MS) + 1 : -1);
    }
    session->posted_ns = host_now_ns();
}

static void post(void *context, const struct snapshot *snapshot, double due)
{
    struct session *session = context;
    const bool last = snapshot->state == CAPTURE_ENDED;
    const bool paced = session->pace == PACE_SCREEN && !session->reading.follow;
    const bool admitted = !paced || player_admit(session->player, due, last);
    apply_controls(session);
    if (!admitted) {
        snapshot_release(snapshot);
        return;
    }
    /* Nobody else has the snapshot yet. */
    ((struct snapshot *)snapshot)->second_core = second_core_share(session->second);
    pthread_mutex_lock(&session->lock);
    session->failed = last && !pipeline_succeeded(session->pipeline, &session->failure);
    pthread_mutex_unlock(&session->lock);
    if (session->pace == PACE_COMMAND)
        await_empty_mailbox(session, &snapshot->settings);
    snapshot_release(atomic_exchange(&session->mailbox, snapshot));
    wakeup_signal(&session->main_wakeup);
}

/* The screen goes on without the recording. A command has nobody to watch it, and ends. */
static void check_recording(struct session *session)
{
    struct error failure;
    if (!session->recording || writer_is_sound(session->recorder.writer, &failure))
        return;
    session->recording = false;
    if (session->pace == PACE_COMMAND) {
        reader_stop(session->reader);
        return;
    }
    diagnostics_set(pipeline_notices(session->pipeline), "recording-failed", SEVERITY_WARNING, "itmtop %s",
                    failure.message);
    pipeline_show_recording(session->pipeline, false);
}

static void keep_recording_if_worth_it(const struct session *session)
{
    if (session->recording && pipeline_has_trace(session->pipeline))
        writer_keep(session->recorder.writer);
}

static void end_recording(void *context)
{
    struct session *session = context;
    second_core_end(session->second, pipeline_notices(session->pipeline));
    keep_recording_if_worth_it(session);
    if (session->recorder.writer)
        writer_finish(session->recorder.writer);
    check_recording(session);
    session->recording = false;
    pipeline_show_recording(session->pipeline, false);
}

static bool pass_request(void *context, const struct request *request)
{
    const struct session *session = context;
    struct request stamped = *request;
    stamped.build = images_running_build(session->images);
    return reader_request(session->reader, &stamped);
}

static void open_pipeline(struct session *session)
{
    session->pipeline =
        pipeline_new(&session->decoding, (struct pipeline_output){post, pass_request, session});
}

/* The figures begin again, at the start or where the new reader resumes. */
static void rewind_input(struct session *session)
{
    struct reader *old = session->reader;
    pthread_mutex_lock(&session->lock);
    session->reader = session->next_reader;
    session->next_reader = NULL;
    session->decoding.resumption = session->next_resumption;
    if (session->stopping)
        reader_stop(session->reader);
    player_must_rewind(session->player, false); /* a second seek may have come meanwhile, for this reader */
    pthread_mutex_unlock(&session->lock);
    reader_close(old);
    pipeline_free(session->pipeline);
    open_pipeline(session);
    images_rewind(session->images, pipeline_notices(session->pipeline));
    second_core_start(session->second, &session->decoding, NULL, &session->reader);
}

/* Returns whether more may come. */
static bool decode_record(struct session *session)
{
    const struct record record = reader_next(session->reader);
    union message_storage storage;
    const struct message message = message_decode(&record, &storage);
    if (second_core_take(session->second, &record, &message, session->recording)) {
        pipeline_note_second_core(session->pipeline);
        return true;
    }
    if (session->recording && message.type != MESSAGE_CHECKPOINT)
        recorder_take(&session->recorder, &record, &message);
    if (message.type == MESSAGE_SVD_NAME)
        svd_add_name(session->svd, message.svd_name.exception, message.svd_name.name);
    if (images_take(session->images, &message))
        pipeline_set_build(session->pipeline, images_running_build(session->images));
    if (!pipeline_feed(session->pipeline, &message)) {
        reader_stop(session->reader);
        return false;
    }
    struct message mark = {.type = MESSAGE_CHECKPOINT};
    if (session->recording && message.type == MESSAGE_TRACE &&
        pipeline_make_checkpoint(session->pipeline, &mark.checkpoint))
        writer_add_message(session->recorder.writer, &mark);
    keep_recording_if_worth_it(session);
    check_recording(session);
    apply_controls(session);
    /* The main thread may be stuck in a write, and the target must be put back all the same. */
    if (signals_caught())
        reader_stop(session->reader);
    return true;
}

static void *run_decoder(void *context)
{
    struct session *session = context;
    for (;;) {
        const bool ended = !decode_record(session);
        if (session->can_rewind && player_must_rewind(session->player, ended))
            rewind_input(session);
        else if (ended)
            return NULL;
    }
}

static bool check_variables(const struct reader_options *reading, const struct firmware *firmware,
                            struct error *error)
{
    const struct settings *given = &reading->settings;
    struct watched found;
    for (size_t i = 0; i < reading->target.variables.count; i++) {
        const struct watch_option *option = &reading->target.variables.items[i];
        if (!reading->info.variables[i].size)
            return watches_find(firmware, option->name, &found, error);
        if (option->has_comparator &&
            settings_get(given, SETTING_TASK_SOURCE, TASKS_NONE) == TASKS_COMPARATOR &&
            settings_get(given, SETTING_TASK_INDEX, 0) == option->comparator)
            return error_usage(error, "--tasks and --watch both name comparator %u.", option->comparator);
    }
    for (size_t i = 0; i < reading->target.variables.further_count; i++)
        if (!watches_find(firmware, reading->target.variables.further[i], &found, error))
            return false;
    return true;
}

static bool check_functions(const struct timing_options *options, const struct firmware *firmware,
                            struct error *error)
{
    uint32_t entries[TIMED_OPTION_LIMIT];
    for (size_t i = 0; i < options->count; i++) {
        struct timing_plan plan;
        if (!timing_plan_make(firmware, options->names[i], PLAN_FOR_TIMING, &plan, error))
            return false;
        entries[i] = plan.sites[0].address;
        for (size_t other = 0; other < i; other++)
            if (entries[other] == entries[i])
                return error_usage(error, "--time-function names %s twice.", plan.name);
    }
    return true;
}

static bool load_firmware(struct session *session, const struct session_options *options, struct error *error)
{
    struct reader_options *reading = &session->reading;
    const struct firmware_info_options option = {!settings_has(&reading->settings, SETTING_TASK_SOURCE),
                                                 options->task_symbol, reading->target.no_hooks,
                                                 reading->target.variables};
    if (options->firmware_count) {
        session->watch = elf_watch_new(options->firmware, options->firmware_count, option, BUILD_LIMITS);
        struct firmware *firmware = firmware_open(options->firmware, options->firmware_count, error);
        if (!firmware)
            return false;
        image_store_add(session->store, 0, firmware);
        reading->builds = elf_watch_start(session->watch, session->store, error);
        if (!reading->builds)
            return false;
    }
    if (!firmware_info_gather(&reading->info, image_store_firmware(session->store, 0), option, error) ||
        !check_variables(reading, image_store_firmware(session->store, 0), error) ||
        !check_functions(&reading->target.functions, image_store_firmware(session->store, 0), error))
        return false;
    const char *traced = reading->target.instructions.function;
    if (traced && !timing_plan_make(image_store_firmware(session->store, 0), traced, PLAN_FOR_TRACING,
                                    &(struct timing_plan){0}, error))
        return false;
    struct settings settings = reading->info.hooks;
    settings_merge(&settings, &reading->settings);
    reading->settings = settings;
    const uint64_t call_port = settings_get(&settings, SETTING_CALL_PORT, DEFAULT_CALL_PORT);
    if (options->wants_calls && call_port < 32)
        reading->target.ports |= 1U << call_port;
    /* A stimulus port carries the firmware's own ids, not the kernel's pointer. */
    if (reading->info.null_task &&
        settings_get(&reading->settings, SETTING_TASK_SOURCE, TASKS_NONE) != TASKS_PORT)
        settings_set(&reading->settings, SETTING_NULL_TASK, reading->info.null_task);
    return true;
}

/* Checkpoints hold only for the times that the recording gives by itself. */
static bool may_skip(const struct session_options *options)
{
    static const enum setting of_time[] = {SETTING_CLOCK_HZ, SETTING_PRESCALER, SETTING_TIMESTAMP_BIAS,
                                           SETTING_FRAMING,  SETTING_STREAM,    SETTING_WANTED_CORE};
    const struct pipeline_options *decoding = &options->pipeline;
    for (size_t i = 0; i < COUNT_OF(of_time); i++)
        if (settings_has(&options->reader.settings, of_time[i]))
            return false;
    /* A listing counts its bytes from the start, and an ETM's trace has no time. */
    return path_is_plain_file(options->reader.input) && !options->recording.path && !options->reader.loop &&
           !options->second_firmware.path && decoding->duration.amount <= 0 && !decoding->sink.take &&
           !decoding->tap.take && !decoding->instruction_sink.take && !decoding->instruction_sink.take_packet;
}

static bool open_second_core(struct session *session, const struct session_options *options,
                             struct error *error)
{
    const struct reader_options *first = &session->reading;
    const bool is_picked =
        first->target.has_core || first->target.has_ap || settings_has(&first->settings, SETTING_STREAM);
    if (options->second_firmware.path && is_picked)
        return error_usage(
            error, "--second-core shows cores 0 and 1, so it goes with none of --core, --ap and --stream.");
    if (!options->shows_both_cores || is_picked)
        return true;
    struct session_options own = *options;
    own.reader = *first;
    session->second = second_core_open(&own, error);
    session->reading.second_core = second_core_reading(session->second);
    second_core_start(session->second, &session->decoding, session->recording ? &session->recorder : NULL,
                      &session->reader);
    return session->second;
}

static bool start(struct session *session, const struct session_options *options, struct error *error)
{
    if (!wakeup_open(&session->main_wakeup, error) || !wakeup_open(&session->decoder_wakeup, error))
        return false;
    session->store = image_store_open(error);
    if (!session->store)
        return false;
    session->svd = options->svd ? svd_open(options->svd, error) : svd_new();
    if (!session->svd)
        return false;
    image_store_set_svd(session->store, session->svd);
    if (!load_firmware(session, options, error) ||
        !trigger_options_check(&options->pipeline.triggers, image_store_firmware(session->store, 0), error))
        return false;
    session->decoding.store = session->store;
    session->decoding.has_second_core = options->second_firmware.path;
    session->decoding.ending = end_recording;
    const struct time_span from = options->pipeline.from;
    session->may_skip = may_skip(options) && from.amount <= 0;
    if (may_skip(options) && from.amount > 0)
        session->decoding.resumption = session->reading.resumption =
            recording_seek(options->reader.input,
                           (struct seek_target){from.in_cycles ? SEEK_CYCLES : SEEK_SECONDS, from.amount});
    open_pipeline(session);
    session->images = images_new(session->store, pipeline_notices(session->pipeline),
                                 options->firmware_beside_input ? options->reader.input : NULL);
    session->recording = options->recording.path;
    if (session->recording &&
        !recorder_open(&session->recorder, &options->recording, &options->reader, session->store, error))
        return false;
    pipeline_show_recording(session->pipeline, session->recording);
    if (!open_second_core(session, options, error))
        return false;

    session->reading.target.no_turns |= pipeline_needs_runs(&options->pipeline);
    session->player = player_open(error);
    session->reader = session->player ? reader_open(&session->reading, error) : NULL;
    session->decoder_runs =
        session->reader && host_start_thread(&session->decoder, run_decoder, session, error);
    return session->decoder_runs;
}

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct session *session = must_calloc(1, sizeof *session);
    session->pace = options->pace;
    session->reading = options->reader;
    session->decoding = options->pipeline;
    session->no_elf = options->recording.no_elf;
    session->can_rewind = options->pace == PACE_SCREEN && !options->reader.follow &&
                          !options->recording.path && path_is_plain_file(options->reader.input);
    pthread_mutex_init(&session->lock, NULL);
    session->main_wakeup = session->decoder_wakeup = (struct wakeup){-1, -1};
    if (start(session, options, error))
        return session;
    session_close(session);
    return NULL;
}

void session_stop(struct session *session)
{
    pthread_mutex_lock(&session->lock);
    session->stopping = true;
    reader_stop(session->reader);
    pthread_mutex_unlock(&session->lock);
    player_stop(session->player);
    wakeup_signal(&session->decoder_wakeup);
}

static bool is_recording_sound(const struct session *session, struct error *error)
{
    return !session->recorder.writer || writer_is_sound(session->recorder.writer, error);
}

bool session_finish(struct session *session, struct error *error)
{
    if (session->decoder_runs) {
        atomic_store(&session->closing, true);
        session_stop(session);
        pthread_join(session->decoder, NULL);
    }
    session->decoder_runs = false;
    return is_recording_sound(session, error);
}

void session_close(struct session *session)
{
    struct error ignored;
    session_finish(session, &ignored);
    writer_close(session->recorder.writer);
    images_free(session->images);
    reader_close(session->reader);
    reader_close(session->next_reader);
    player_close(session->player);
    second_core_close(session->second);
    elf_watch_free(session->watch);
    snapshot_release(atomic_load(&session->mailbox));
    free(atomic_load(&session->watch_wish));
    pipeline_free(session->pipeline);
    image_store_close(session->store);
    svd_close(session->svd);
    pthread_mutex_destroy(&session->lock);
    wakeup_close(&session->main_wakeup);
    wakeup_close(&session->decoder_wakeup);
    free(session);
}

int session_fd(const struct session *session)
{
    return session->main_wakeup.listen_fd;
}

const struct snapshot *session_take(struct session *session)
{
    wakeup_clear(&session->main_wakeup);
    const struct snapshot *snapshot = atomic_exchange(&session->mailbox, NULL);
    if (snapshot && session->pace == PACE_COMMAND)
        wakeup_signal(&session->decoder_wakeup);
    return snapshot;
}

struct image_store *session_image_store(const struct session *session)
{
    return session->store;
}

struct image_store *session_second_store(const struct session *session)
{
    return second_core_store(session->second);
}

uint64_t session_recorded_size(const struct session *session)
{
    return session->recorder.writer ? writer_size(session->recorder.writer) : 0;
}

bool session_succeeded(struct session *session, struct error *error)
{
    if (!is_recording_sound(session, error))
        return false;
    pthread_mutex_lock(&session->lock);
    const bool failed = session->failed;
    if (failed)
        *error = session->failure;
    pthread_mutex_unlock(&session->lock);
    return !failed;
}

void session_set_interval(struct session *session, double seconds)
{
    atomic_store(&session->interval, seconds);
}

void session_set_console_port(struct session *session, bool on)
{
    atomic_store(&session->port_wish, on ? SWITCH_ON : SWITCH_OFF);
}

void session_show_stacks(struct session *session, bool are_shown)
{
    if (session->reading.target.stacks_are_unseen)
        atomic_store(&session->stacks_wish, are_shown ? SWITCH_ON : SWITCH_OFF);
}

void session_show_instructions(struct session *session, bool are_shown)
{
    atomic_store(&session->instructions_wish, are_shown ? SWITCH_ON : SWITCH_OFF);
}

void session_time_function(struct session *session, uint16_t build, uint32_t address, bool on)
{
    const uint64_t kind = on ? REQUEST_TIME_FUNCTION : REQUEST_UNTIME_FUNCTION;
    atomic_store(&session->timing_wish, kind << 48 | (uint64_t)build << 32 | address);
}

bool session_watch(struct session *session, uint16_t build, const char *name, struct error *error)
{
    struct watched found;
    if (strlen(name) >= WATCH_NAME_SIZE)
        return error_set(error, "A name may have at most %d bytes.", WATCH_NAME_SIZE - 1);
    if (!watches_find(image_store_firmware(session->store, build), name, &found, error))
        return false;
    struct request *request = must_calloc(1, sizeof *request);
    *request = (struct request){.kind = REQUEST_WATCH, .build = build};
    memcpy(request->name, found.name, sizeof request->name);
    free(atomic_exchange(&session->watch_wish, request));
    return true;
}

void session_trace_wakes(struct session *session, uint16_t build, uint32_t task)
{
    atomic_store(&session->timing_wish, (uint64_t)REQUEST_CHOSEN_WAKES << 48 | (uint64_t)build << 32 | task);
}

struct player *session_player(const struct session *session)
{
    return session->reading.follow ? NULL : session->player;
}

bool session_can_rewind(const struct session *session)
{
    return session->can_rewind;
}

bool session_seek(struct session *session, double due, double interval, struct error *error)
{
    const struct playback playback = player_state(session->player);
    /* In mid-seek the decoder may be anywhere. */
    struct reader_options reading = session->reading;
    if (session->may_skip && session->can_rewind)
        reading.resumption =
            recording_seek(reading.input, (struct seek_target){SEEK_DUE, due - 2 * interval});
    const bool is_far_ahead = session->may_skip && (double)reading.resumption.anchor.due_ns / 1e9 >
                                                       playback.position + NEAR_SECONDS;
    const bool rewind =
        due <= playback.position + 1e-9 || (playback.seeking && session->can_rewind) || is_far_ahead;
    if (rewind && !session->can_rewind)
        return error_set(error,
                         "Going back reads the input again, which needs a file, and no recording with -o.");
    struct reader *reader = rewind ? reader_open(&reading, error) : NULL;
    if (rewind && !reader)
        return false;
    pthread_mutex_lock(&session->lock);
    struct reader *unused = rewind ? session->next_reader : NULL;
    if (rewind) {
        session->next_reader = reader;
        session->next_resumption = reading.resumption;
    }
    player_seek(session->player, due, rewind);
    pthread_mutex_unlock(&session->lock);
    reader_close(unused);
    return true;
}

bool session_save(const struct session *session, const struct snapshot *snapshot, struct image_store *store,
                  const char *path, struct error *error)
{
    return snapshot_save(snapshot, store, path, session->no_elf, error);
}
