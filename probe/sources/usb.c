/* A debug probe on USB. */
#include "probe/source.h"

#include "probe/base/memory.h"
#include "probe/target/supervisor.h"
#include "probe/usb/probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct usb {
    struct source source;
    struct supervisor *supervisor;
};

static bool claims(const char *input)
{
    return strcmp(input, "usb") == 0 || strncmp(input, "usb:", 4) == 0;
}

static struct source *open_probe(const struct reader_options *options, char label[NOTE_TEXT_SIZE],
                                 struct error *error)
{
    const char *serial = options->input[3] && options->input[4] ? options->input + 4 : NULL;
    enum probe_trouble trouble;
    struct adapter *adapter = probes_open(serial, &trouble, error);
    if (!adapter)
        return NULL;
    snprintf(label, NOTE_TEXT_SIZE, "%s", adapter->name);
    struct usb *usb = must_calloc(1, sizeof *usb);
    *usb = (struct usb){{.ops = &usb_source, .timing = TIMING_LIVE}, supervisor_new(adapter, options)};
    return &usb->source;
}

static enum source_step step(struct source *source, struct feed *feed, struct error *error)
{
    return supervisor_step(((struct usb *)source)->supervisor, feed, error) ? STEP_AGAIN : STEP_FAILED;
}

static void close_probe(struct source *source)
{
    supervisor_free(((struct usb *)source)->supervisor);
    free(source);
}

const struct source_ops usb_source = {
    .syntax = "usb[:SERIAL]", .claims = claims, .open = open_probe, .step = step, .close = close_probe};
