#include "probe/sources/reader.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/inspect/builds.h"
#include "probe/sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct source_ops *const kinds[] = {
    &replay_source, /* first, as it goes by content */
    &file_source,   &pipe_source, &serial_source, &tcp_source, &debug_source,
};

static void list_kinds(struct error *error)
{
    error_set(error, "%s -i takes %s", error->message, kinds[0]->syntax);
    for (size_t i = 1; i < COUNT_OF(kinds); i++)
        error_set(error, "%s, %s%s", error->message, i + 1 == COUNT_OF(kinds) ? "or " : "", kinds[i]->syntax);
}

static void explain_unclaimed(const char *input, struct error *error)
{
    struct stat status;
    if (!path_stat(input, &status)) {
        const int number = errno;
        path_explain(input, number, error);
        /* It may not be meant as a path at all. */
        if (number == ENOENT && !strchr(input, '/')) {
            error_set(error, "%s;", error->message);
            list_kinds(error);
        }
        return;
    }
    error_set(error, "%s is %s:", path_name(input),
              S_ISDIR(status.st_mode) ? "a directory" : "not a source of trace");
    list_kinds(error);
}

/* Opens the first kind that claims the input. */
static struct source *source_open(const struct reader_options *options, struct error *error)
{
    if (!options->input)
        return debug_source.open(options, error);
    if (options->target.uart && !debug_source.claims(options->input)) {
        error_usage(error, "--uart goes with a probe or OpenOCD, which sets up the target. To only read the "
                           "port, give it to -i.");
        return NULL;
    }
    if (options->target.swo_port && !debug_source.claims(options->input)) {
        error_usage(
            error,
            "--swo-port goes with a server that gives memory. To only read the port, give -i tcp:HOST:PORT.");
        return NULL;
    }
    if (options->target.via == VIA_BUFFER && !debug_source.claims(options->input)) {
        error_usage(error, "--via buffer goes with a probe or OpenOCD.");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->claims(options->input))
            return kinds[i]->open(options, error);
    explain_unclaimed(options->input, error);
    return NULL;
}

/* In bytes. A live ring bridges a stall of 0.3 s at 50 MB/s; one that can wait should fit a CPU cache. */
#define LIVE_RING_CAPACITY ((size_t)16 << 20)
#define WAITING_RING_CAPACITY ((size_t)2 << 20)

struct reader {
    struct reader_options options;
    char *input;
    struct source *source; /* the thread closes it */
    struct ring *ring;
    struct feed *feed;
    pthread_t thread;
    struct record latest;
};

/* Without a probe, only the user can say which comparator traces what. */
static void tell_variables(const struct reader *reader, const struct firmware_info *info)
{
    const struct watch_options *options = &reader->options.target.variables;
    for (size_t i = 0; i < options->count; i++) {
        const struct watch_option *option = &options->items[i];
        if (option->has_comparator)
            feed_variable(reader->feed, option->comparator, &info->variables[i]);
        else
            feed_notice(reader->feed, "not-watched", true,
                        "Only a probe or OpenOCD can set a comparator to %s. If one traces it already, give "
                        "its number, as in --watch %s@1. A recording needs no --watch.",
                        option->name, option->name);
    }
    if (options->further_count)
        feed_notice(reader->feed, "not-watched", true,
                    "Only a probe or a server can sample %s. A recording needs no --watch.",
                    options->further[0]);
}

static void tell_watched_ports(const struct reader *reader)
{
    const struct watched_port *ports = reader->options.target.variables.ports;
    for (uint8_t port = 0; port < WATCHED_PORT_LIMIT; port++)
        if (ports[port].name)
            feed_send(
                reader->feed,
                &(struct message){MESSAGE_VARIABLE, .variable = {TRACING_COMPARATORS + port, ports[port].size,
                                                                 0, ports[port].type, ports[port].name}});
}

/* A source that can read the target decides for itself when a new build runs. */
static void follow_builds(const struct reader *reader, struct build_follower *follower)
{
    if (reader->source->has_debug_port || !feed_has_host_time(reader->feed))
        return;
    const struct build *build = builds_find_newest(follower, false);
    if (!build)
        return;
    builds_switch(follower, build, reader->feed);
    tell_variables(reader, &build->info);
}

static void *run(void *argument)
{
    const struct reader *reader = argument;
    struct source *source = reader->source;
    struct error error;
    enum source_step step = SOURCE_AGAIN;
    struct build_follower follower = {.supply = reader->options.builds};
    while (step == SOURCE_AGAIN && feed_tick(reader->feed)) {
        step = source->ops->step(source, reader->feed, &error);
        follow_builds(reader, &follower);
    }
    source->ops->close(source);
    feed_finish(reader->feed, step == SOURCE_FAILED ? error.message : NULL);
    return NULL;
}

static bool start(struct reader *reader, struct error *error)
{
    const enum source_timing timing = reader->source->timing;
    reader->ring = ring_create(timing == TIMING_LIVE ? LIVE_RING_CAPACITY : WAITING_RING_CAPACITY, error);
    if (!reader->ring)
        return false;
    reader->feed = feed_create(reader->ring, timing, reader->options.duration_ns, error);
    if (!reader->feed)
        return false;

    const char *label = *reader->source->label ? reader->source->label : reader->input;
    struct settings settings = reader->options.settings;
    settings_set(&settings, SETTING_TIMING, timing);
    feed_settings(reader->feed, &settings);
    feed_send(reader->feed, &(struct message){MESSAGE_SOURCE_NAME, .source_name = label});
    tell_watched_ports(reader);
    if (!reader->source->has_debug_port)
        tell_variables(reader, &reader->options.info);
    if (!reader->source->has_debug_port && reader->options.target.functions.count)
        feed_notice(
            reader->feed, "not-timed", true,
            "Only a probe or OpenOCD can set the comparators that time a function. A recording needs no "
            "--time-function.");
    if (!reader->source->has_debug_port && reader->options.target.waking_task)
        feed_notice(reader->feed, "no-wakes", true,
                    "Only a probe or OpenOCD can set the comparator that traces wakes. A recording needs no "
                    "--wakes.");
    return host_start_thread(&reader->thread, run, reader, error);
}

static void destroy(struct reader *reader)
{
    if (reader->feed)
        feed_destroy(reader->feed);
    if (reader->ring)
        ring_destroy(reader->ring);
    free(reader->input);
    free(reader);
}

struct reader *reader_open(const struct reader_options *options, struct error *error)
{
    struct reader *reader = must_calloc(1, sizeof *reader);
    reader->input = options->input ? must_strdup(options->input) : NULL;
    reader->options = *options;
    reader->options.input = reader->input;

    reader->source = source_open(&reader->options, error);
    if (reader->source) {
        if (start(reader, error))
            return reader;
        reader->source->ops->close(reader->source);
    }
    destroy(reader);
    return NULL;
}

struct record reader_next(struct reader *reader)
{
    if (reader->latest.type != RECORD_END)
        reader->latest = ring_next(reader->ring);
    return reader->latest;
}

bool reader_request(struct reader *reader, const struct request *request)
{
    return feed_put_request(reader->feed, request);
}

void reader_stop(struct reader *reader)
{
    feed_stop(reader->feed);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    feed_abandon(reader->feed);
    pthread_join(reader->thread, NULL);
    destroy(reader);
}
