#include "probe/sources/reader.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/builds.h"
#include "probe/sources/source.h"

#include <stdlib.h>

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
}

/* A source that can read the target decides for itself when a new build runs. */
static void follow_builds(const struct reader *reader, struct build_follower *follower)
{
    if (reader->source->ops == &debug_source || !feed_has_host_time(reader->feed))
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

static bool start(struct reader *reader, const char *label, struct error *error)
{
    const enum source_timing timing = reader->source->timing;
    reader->ring = ring_create(timing == TIMING_LIVE ? LIVE_RING_CAPACITY : WAITING_RING_CAPACITY, error);
    if (!reader->ring)
        return false;
    reader->feed = feed_create(reader->ring, timing, reader->options.duration_ns, error);
    if (!reader->feed)
        return false;

    struct settings settings = reader->options.settings;
    settings_set(&settings, SETTING_TIMING, timing);
    feed_settings(reader->feed, &settings);
    feed_send(reader->feed, &(struct message){MESSAGE_SOURCE_NAME, .source_name = label});
    if (reader->source->ops != &debug_source)
        tell_variables(reader, &reader->options.info);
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

    char label[MESSAGE_TEXT_SIZE];
    reader->source = source_open(&reader->options, label, error);
    if (reader->source) {
        if (start(reader, label, error))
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
