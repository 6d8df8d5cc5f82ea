/* A target that is reached through its debug port, and that itmtop sets up itself. */
#include "probe/sources/source.h"

#include "probe/base/memory.h"
#include "probe/sources/listener.h"
#include "probe/sources/supervisor.h"

#include <stdio.h>
#include <stdlib.h>

struct debug {
    struct source source;
    struct supervisor *supervisor;
};

static struct source *open_adapter(const struct reader_options *options, char label[MESSAGE_TEXT_SIZE],
                                   struct error *error)
{
    struct adapter_search search;
    struct adapter *adapter = adapters_open(options->input, options, &search, error);
    if (!adapter)
        return NULL;
    snprintf(label, MESSAGE_TEXT_SIZE, "%s", adapter->name);
    if (!adapter->memory)
        return listener_adopt(adapter, &search, options);
    struct debug *debug = must_calloc(1, sizeof *debug);
    *debug = (struct debug){{.ops = &debug_source, .timing = TIMING_LIVE},
                            supervisor_new(adapter, &search, options)};
    return &debug->source;
}

static enum source_step step(struct source *source, struct feed *feed, struct error *error)
{
    return supervisor_step(((struct debug *)source)->supervisor, feed, error) ? SOURCE_AGAIN : SOURCE_FAILED;
}

static void close_adapter(struct source *source)
{
    supervisor_free(((struct debug *)source)->supervisor);
    free(source);
}

const struct source_ops debug_source = {.syntax = "usb[:SERIAL] or openocd[:HOST:PORT]",
                                        .claims = adapters_claim,
                                        .open = open_adapter,
                                        .step = step,
                                        .close = close_adapter};
