#include "src/listing/listing.h"

#include "probe/base/bytes.h"
#include "src/format/json_lines.h"
#include "src/symbols/image_store.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void name_file(char path[PATH_MAX], const char *folder, unsigned port)
{
    snprintf(path, PATH_MAX, "%s/%u.stim", folder, port);
}

static bool explain(const char *path, struct error *error)
{
    if (errno == EEXIST)
        return error_set(
            error, "%.700s exists already. Choose another folder, or give --force to replace it.", path);
    return error_set(error, "cannot write %.700s: %s.", path, errno_text(errno).text);
}

bool port_listing_open(struct port_listing *listing, struct port_options options, struct error *error)
{
    const char *folder = options.folder;
    const char *no_colour = getenv("NO_COLOR");
    *listing = (struct port_listing){.options = options,
                                     .on_terminal = isatty(STDOUT_FILENO),
                                     .filter.drops_colours = no_colour && *no_colour};
    if (!folder)
        return true;
    char path[PATH_MAX];
    struct stat status;
    if (strlen(folder) > PATH_MAX - sizeof "/255.stim")
        return error_usage(error, "--dir is longer than a path can be.");
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return explain(folder, error);
    snprintf(path, sizeof path, "%s/.", folder);
    if (access(path, W_OK) != 0)
        return explain(folder, error);
    for (unsigned port = 0; port < PORT_COUNT && !options.force; port++) {
        name_file(path, folder, port);
        if (lstat(path, &status) == 0) {
            errno = EEXIST;
            return explain(path, error);
        }
    }
    return true;
}

static void fail(struct port_listing *listing, unsigned port)
{
    char path[PATH_MAX];
    name_file(path, listing->options.folder, port);
    if (!listing->failed)
        explain(path, &listing->failure);
    listing->failed = true;
}

static void write_to_file(struct port_listing *listing, unsigned port, const uint8_t *bytes, size_t size)
{
    if (!listing->files[port] && !listing->failed) {
        char path[PATH_MAX];
        name_file(path, listing->options.folder, port);
        listing->files[port] = fopen(path, "w");
    }
    if (!listing->files[port] || fwrite(bytes, 1, size, listing->files[port]) != size)
        fail(listing, port);
}

static void write_json(const struct event *event, size_t size, struct epoch epoch)
{
    json_line_begin(stdout, event->stamp != STAMP_NONE, event->time, epoch_seconds(epoch, event->time),
                    event->stamp == STAMP_ON_TIME);
    json_line_number(stdout, "port", true, event->id);
    json_line_number(stdout, "size", true, size);
    json_line_number(stdout, "value", true, event->value);
    json_line_end(stdout);
}

void port_listing_put(struct port_listing *listing, const char *text, size_t size)
{
    listing->is_incomplete |= !size;
    if (size && listing->on_terminal)
        text_filter_print(&listing->filter, stdout, (const uint8_t *)text, size);
    else if (size)
        fwrite(text, 1, size, stdout);
}

static void put_text(void *listing, const char *text, size_t size)
{
    port_listing_put(listing, text, size);
}

struct text_sink port_listing_sink(struct port_listing *listing)
{
    return (struct text_sink){put_text, listing, listing->on_terminal};
}

static void take_write(struct port_listing *listing, const struct event *event, struct epoch epoch)
{
    const struct port_options *options = &listing->options;
    const size_t size = event_length(event) - 1;
    uint8_t bytes[sizeof event->value];
    store_le32(bytes, event->value);
    listing->bytes[event->id] += size;
    if (options->has_port ? event->id != options->port : event->id && !options->folder && !options->json)
        return;
    if (options->folder)
        write_to_file(listing, event->id, bytes, size);
    else if (options->json)
        write_json(event, size, epoch);
    else if (!event->id && !options->is_raw && log_text_has_port(listing->log))
        log_text_take_port(listing->log, bytes, size, port_listing_sink(listing));
    else
        port_listing_put(listing, (const char *)bytes, size);
}

bool port_listing_print(struct port_listing *listing, const struct event_batch *batch)
{
    log_text_use(listing->log, batch->store ? image_store_firmware(batch->store, batch->build) : NULL);
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind == PACKET_STIMULUS && batch->in_range)
            take_write(listing, event, batch->epoch);
        else if (event->kind == PACKET_OVERFLOW || event->kind == PACKET_GAP ||
                 event->kind == PACKET_SKIPPED || event->kind == PACKET_STIMULUS)
            log_text_break_port(listing->log);
    }
    for (unsigned port = 0; listing->options.folder && port < PORT_COUNT; port++)
        if (listing->files[port] && fflush(listing->files[port]) != 0)
            fail(listing, port);
    return !listing->failed;
}

bool port_listing_summarize(const struct port_listing *listing, struct error *summary)
{
    const struct port_options *options = &listing->options;
    char used[512] = "";
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (listing->bytes[port])
            snprintf(used + strlen(used), sizeof used - strlen(used), "%sport %u has %" PRIu64 " bytes",
                     used[0] ? ", " : "", port, listing->bytes[port]);
    if (!used[0])
        error_set(summary, "Nothing was written to any stimulus port.");
    else if (options->folder)
        error_set(summary, "In %.400s: %s.", options->folder, used);
    else if (!listing->bytes[options->port] && (options->has_port || !options->json))
        error_set(summary, "Nothing was written to port %u, but %s. Choose with --port.", options->port,
                  used);
    else
        return false;
    return !listing->failed;
}

bool port_listing_close(struct port_listing *listing, struct error *error)
{
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (listing->files[port] && fclose(listing->files[port]) != 0)
            fail(listing, port);
    log_text_free(listing->log);
    if (listing->failed)
        *error = listing->failure;
    return !listing->failed;
}
