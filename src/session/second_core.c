#include "src/session/second_core.h"

#include "probe/base/memory.h"
#include "src/kernel/firmware_info.h"
#include "src/session/elf_watch.h"
#include "src/session/images.h"

#include <stdlib.h>

#define SETTING_BIT(key) (UINT64_C(1) << (key))
#define OF_THE_CAPTURE (SETTING_BIT(SETTING_TIMING) | SETTING_BIT(SETTING_MODE))
#define OF_ONE_CORE                                                                                          \
    (SETTING_BIT(SETTING_WANTED_CORE) | SETTING_BIT(SETTING_STREAM) | SETTING_BIT(SETTING_NULL_TASK))

struct second_core {
    struct image_store *store; /* NULL until it is needed, like the next three */
    struct images *images;
    struct pipeline *pipeline;
    struct recorder *recorder;
    struct firmware_file file;
    struct elf_watch *watch;
    struct reader_options reading;
    struct reader *const *reader;
    const struct recorder *first_recorder;
    struct pipeline_options decoding;
    struct settings of_the_capture;
    const struct snapshot *latest;
    bool is_asked_for, has_debug_port, has_ended;
};

/* It is polled, since the cores would share one pin, which only frames could divide. */
static void choose_reading(struct second_core *second, const struct reader_options *first)
{
    second->reading = (struct reader_options){
        .input = first->input,
        .patient = true,
        .target = {.has_core = true,
                   .core = 1,
                   .poll = true,
                   .is_second = true,
                   .swd_hz = first->target.swd_hz,
                   .no_setup = first->target.no_setup,
                   .no_verify = first->target.no_verify,
                   .no_rtt = first->target.no_rtt,
                   .no_sleep_debug = first->target.no_sleep_debug,
                   .monitor = first->target.monitor == MONITOR_OFF ? MONITOR_OFF : MONITOR_AUTO,
                   .stacks = STACKS_OFF,
                   .instructions.when = INSTRUCTIONS_OFF}};
}

struct second_core *second_core_open(const struct session_options *options, struct error *error)
{
    struct second_core *second = must_calloc(1, sizeof *second);
    const struct firmware_info_options tasks = {.wanted = true};
    second->is_asked_for = options->second_firmware.path;
    if (!second->is_asked_for)
        return second;
    choose_reading(second, &options->reader);
    second->store = image_store_open(error);
    second->file = options->second_firmware;
    second->watch = elf_watch_new(&second->file, 1, tasks, BUILD_LIMITS);
    struct firmware *firmware = second->store ? firmware_open(&second->file, 1, error) : NULL;
    if (firmware) {
        image_store_add(second->store, 0, firmware);
        second->reading.builds = elf_watch_start(second->watch, second->store, error);
    }
    if (!second->reading.builds || !firmware_info_gather(&second->reading.info, firmware, tasks, error)) {
        second_core_close(second);
        return NULL;
    }
    /* Cores that run one image have one log, which the first reads. */
    second->reading.target.no_rtt |= second->reading.info.rtt_block == options->reader.info.rtt_block;
    return second;
}

void second_core_close(struct second_core *second)
{
    if (!second)
        return;
    snapshot_release(second->latest);
    pipeline_free(second->pipeline);
    images_free(second->images);
    elf_watch_free(second->watch);
    image_store_close(second->store);
    free(second->recorder);
    free(second);
}

const struct reader_options *second_core_reading(const struct second_core *second)
{
    return second && second->is_asked_for ? &second->reading : NULL;
}

struct image_store *second_core_store(const struct second_core *second)
{
    return second ? second->store : NULL;
}

static void keep(void *context, const struct snapshot *snapshot, double due)
{
    struct second_core *second = context;
    (void)due;
    snapshot_release(second->latest);
    second->latest = snapshot;
}

static bool pass_request(void *context, const struct request *request)
{
    const struct second_core *second = context;
    struct request stamped = *request;
    stamped.core = 1;
    stamped.build = images_running_build(second->images);
    return reader_request(*second->reader, &stamped);
}

static void feed(struct second_core *second, struct message message)
{
    message.core = 0;
    if (images_take(second->images, &message))
        pipeline_set_build(second->pipeline, images_running_build(second->images));
    second->has_ended = second->has_ended || !pipeline_feed(second->pipeline, &message);
}

static void open_pipeline(struct second_core *second)
{
    second->store = second->store ? second->store : image_store_open(&(struct error){0});
    if (!second->store)
        return;
    second->decoding.store = second->store;
    second->pipeline = pipeline_new(&second->decoding, (struct pipeline_output){keep, pass_request, second});
    if (second->images)
        images_rewind(second->images, pipeline_notices(second->pipeline));
    else
        second->images = images_new(second->store, pipeline_notices(second->pipeline), NULL);
    if (second->first_recorder) {
        second->recorder = must_calloc(1, sizeof *second->recorder);
        *second->recorder = (struct recorder){second->first_recorder->writer, .store = second->store,
                                              .core = 1, .no_elf = second->first_recorder->no_elf};
    }
    feed(second, (struct message){MESSAGE_SETTINGS, .settings = second->of_the_capture});
}

void second_core_start(struct second_core *second, const struct pipeline_options *first,
                       const struct recorder *recorder, struct reader *const *reader)
{
    if (!second)
        return;
    pipeline_free(second->pipeline);
    keep(second, NULL, 0);
    second->pipeline = NULL;
    second->has_debug_port = second->has_ended = false;
    second->reader = reader;
    second->first_recorder = recorder;
    second->decoding = (struct pipeline_options){.interval = first->interval,
                                                 .from = first->from,
                                                 .to = first->to,
                                                 .duration = first->duration,
                                                 .without_stacks = first->without_stacks,
                                                 .keeps_history = first->keeps_history,
                                                 .has_second_core = true};
    settings_set(&second->decoding.overrides, SETTING_WANTED_CORE, 1);
    if (!second->is_asked_for)
        return;
    open_pipeline(second);
    struct message facts = {MESSAGE_SETTINGS, .core = 1, .settings = second->reading.info.hooks};
    if (second->reading.info.null_task)
        settings_set(&facts.settings, SETTING_NULL_TASK, second->reading.info.null_task);
    feed(second, facts);
    if (second->recorder) {
        recorder_add_build(second->recorder, 0);
        writer_add_message(recorder->writer, &facts);
    }
}

/* Whether a message of the first core's, or of the whole capture's, holds for this core too. */
static bool is_shared(const struct second_core *second, const struct message *message)
{
    if (message->type == MESSAGE_TRACE || message->type == MESSAGE_GAP)
        return !second->has_debug_port || (message->type == MESSAGE_GAP && message->gap.cause == GAP_SEAM);
    return message->type == MESSAGE_SETTINGS || !message_properties[message->type].is_of_a_core;
}

bool second_core_take(struct second_core *second, const struct record *record, const struct message *message,
                      bool is_recording)
{
    if (!second || (message->core != 1 && !second->pipeline && message->type != MESSAGE_SETTINGS))
        return false;
    if (message->core == 1 && !second->pipeline)
        open_pipeline(second);
    if (message->core == 1 && second->pipeline) {
        if (is_recording)
            recorder_take(second->recorder, record, message);
        feed(second, *message);
        return true;
    }
    struct message shared = *message;
    second->has_debug_port |= message->type == MESSAGE_CHIP_NAME;
    if (message->type == MESSAGE_SETTINGS && !message->core) {
        struct settings part = message->settings;
        part.present &= OF_THE_CAPTURE;
        settings_merge(&second->of_the_capture, &part);
        shared.settings.present &= second->has_debug_port ? OF_THE_CAPTURE : ~OF_ONE_CORE;
    }
    if (second->pipeline && !message->core && is_shared(second, message))
        feed(second, shared);
    return false;
}

void second_core_set_interval(struct second_core *second, double seconds)
{
    if (!second)
        return;
    second->decoding.interval = seconds;
    if (second->pipeline)
        pipeline_set_interval(second->pipeline, seconds);
}

void second_core_end(struct second_core *second, struct diagnostic_list *notices)
{
    struct error why;
    if (!second || !second->pipeline)
        return;
    feed(second, (struct message){.type = MESSAGE_END});
    const struct diagnostic *unreached =
        second->latest ? figures_diagnostic(&second->latest->total, "core-out-of-reach") : NULL;
    if (!pipeline_succeeded(second->pipeline, &why))
        diagnostics_set(notices, "no-second-core", SEVERITY_WARNING, "Core 1 gave no figures: %s",
                        unreached ? unreached->message : why.message);
}

const struct snapshot *second_core_share(const struct second_core *second)
{
    return second && second->latest ? snapshot_retain(second->latest) : NULL;
}
