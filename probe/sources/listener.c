/* A probe that only captures, while someone else sets up the target. It may be unplugged and come back. */
#include "probe/sources/source.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/adapters.h"

#include <stdio.h>
#include <stdlib.h>

#define RETRY_NS (300 * NS_PER_MS)
#define SILENCE_NS (400 * NS_PER_MS)

enum {
    NAP_MS = 5
};

struct listener {
    struct source source;
    const struct reader_options *options;
    struct adapter_search search;
    struct adapter *adapter; /* NULL while it is gone */
    bool capturing;
    bool heard;   /* since capture began */
    uint64_t due; /* the next try to open it, or the advice on silence */
};

static void let_go(struct listener *listener)
{
    if (listener->adapter)
        adapter_close(listener->adapter);
    listener->adapter = NULL;
}

static void go_down(struct listener *listener, struct feed *feed, const struct error *why)
{
    feed_link_down(feed, why->message);
    if (listener->heard)
        feed_gap(feed, GAP_LINK);
    let_go(listener);
    listener->capturing = listener->heard = false;
    listener->due = host_now_ns() + RETRY_NS;
}

static void reopen(struct listener *listener, struct feed *feed)
{
    struct adapter_search search;
    struct error why;
    listener->due = host_now_ns() + RETRY_NS;
    listener->adapter = adapters_open(listener->search.again, listener->options, &search, &why);
    if (!listener->adapter &&
        search.trouble != PROBE_ABSENT) /* else the message from when it was unplugged says more */
        feed_link_down(feed, why.message);
}

static void begin(struct listener *listener, struct feed *feed)
{
    struct error why;
    if (listener->adapter->quirks.hides_overruns)
        feed_setting(feed, SETTING_HIDES_OVERRUNS, 1);
    listener->capturing = listener->adapter->capture->start(listener->adapter, 0, &why) == ADAPTER_OK;
    listener->due = host_now_ns() + SILENCE_NS;
    if (!listener->capturing)
        go_down(listener, feed, &why);
}

/* Returns whether more may be waiting. */
static bool receive(struct listener *listener, struct feed *feed)
{
    struct adapter *adapter = listener->adapter;
    uint8_t *room = feed_reserve(feed);
    size_t size = 0;
    bool overrun = false;
    struct error why;
    if (!room)
        return false;
    if (adapter->capture->read(adapter, room, RECORD_MAX_SIZE, &size, &overrun, &why) != ADAPTER_OK) {
        go_down(listener, feed, &why);
        return false;
    }
    /* Nothing shows where among the bytes the others were lost, so none can be trusted. */
    if (overrun)
        feed_gap(feed, GAP_PROBE);
    else if (size)
        feed_commit(feed, FIRST_SWO, size);
    if (size && !listener->heard)
        feed_link_up(feed);
    listener->heard |= size > 0;
    if (!listener->heard && host_now_ns() >= listener->due) {
        blackmagic_explain(adapter, listener->options, &why);
        feed_link_down(feed, why.message);
        listener->due = UINT64_MAX;
    }
    return size == RECORD_MAX_SIZE;
}

static enum source_step step(struct source *source, struct feed *feed, struct error *error)
{
    struct listener *listener = (struct listener *)source;
    (void)error;
    if (!listener->adapter && host_now_ns() >= listener->due)
        reopen(listener, feed);
    if (listener->adapter && !listener->capturing)
        begin(listener, feed);
    if (!listener->adapter || !receive(listener, feed))
        feed_nap(feed, NAP_MS);
    return SOURCE_AGAIN;
}

static void close_listener(struct source *source)
{
    let_go((struct listener *)source);
    free(source);
}

struct source *listener_adopt(struct adapter *adapter, const struct adapter_search *search,
                              const struct reader_options *options)
{
    static const struct source_ops ops = {.step = step, .close = close_listener};
    struct listener *listener = must_calloc(1, sizeof *listener);
    *listener = (struct listener){.source = {.ops = &ops, .timing = TIMING_LIVE},
                                  .options = options,
                                  .search = *search,
                                  .adapter = adapter};
    snprintf(listener->source.label, sizeof listener->source.label, "%s", adapter->name);
    return &listener->source;
}
