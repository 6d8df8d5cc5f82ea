/* The bytes of one stimulus port, or of each in a file of its own. */
#include "probe/base/bytes.h"
#include "probe/base/text.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/format/json_lines.h"
#include "src/snapshot/console.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct port_options {
    const char *folder;
    bool force, has_port;
    uint8_t port;
};

struct splitting {
    struct stream stream;
    const struct options *options;
    const struct port_options *own;
    bool on_terminal;
    struct text_filter filter;
    uint64_t bytes[PORT_COUNT];
    FILE *files[PORT_COUNT];
    bool failed;
    struct error failure;
};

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

/* Before any trace is read, so that none is lost to a refusal. */
static bool prepare_folder(const char *folder, bool force, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (strlen(folder) > PATH_MAX - sizeof "/255.stim")
        return error_usage(error, "--dir is longer than a path can be.");
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return explain(folder, error);
    snprintf(path, sizeof path, "%s/.", folder);
    if (access(path, W_OK) != 0)
        return explain(folder, error);
    for (unsigned port = 0; port < PORT_COUNT && !force; port++) {
        name_file(path, folder, port);
        if (lstat(path, &status) == 0) {
            errno = EEXIST;
            return explain(path, error);
        }
    }
    return true;
}

static void fail(struct splitting *splitting, unsigned port)
{
    char path[PATH_MAX];
    name_file(path, splitting->own->folder, port);
    if (!splitting->failed)
        explain(path, &splitting->failure);
    splitting->failed = true;
    stream_stop(&splitting->stream);
}

static void write_to_file(struct splitting *splitting, unsigned port, const uint8_t *bytes, size_t size)
{
    if (!splitting->files[port] && !splitting->failed) {
        char path[PATH_MAX];
        name_file(path, splitting->own->folder, port);
        splitting->files[port] = fopen(path, "w");
    }
    if (!splitting->files[port] || fwrite(bytes, 1, size, splitting->files[port]) != size)
        fail(splitting, port);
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

static void take_write(struct splitting *splitting, const struct event *event, struct epoch epoch)
{
    const struct port_options *listing = splitting->own;
    const size_t size = event_length(event) - 1;
    uint8_t bytes[sizeof event->value];
    store_le32(bytes, event->value);
    splitting->bytes[event->id] += size;
    if (listing->has_port ? event->id != listing->port
                          : event->id && !listing->folder && !splitting->options->json)
        return;
    if (listing->folder)
        write_to_file(splitting, event->id, bytes, size);
    else if (splitting->options->json)
        write_json(event, size, epoch);
    else if (splitting->on_terminal)
        text_filter_print(&splitting->filter, stdout, bytes, size);
    else
        fwrite(bytes, 1, size, stdout);
}

static void take_events(void *context, const struct event_batch *batch)
{
    struct splitting *splitting = context;
    for (size_t i = 0; batch->in_range && i < batch->count; i++)
        if (batch->events[i].kind == PACKET_STIMULUS)
            take_write(splitting, &batch->events[i], batch->epoch);
    for (unsigned port = 0; splitting->own->folder && port < PORT_COUNT; port++)
        if (splitting->files[port] && fflush(splitting->files[port]) != 0)
            fail(splitting, port);
    stream_check_output(&splitting->stream);
}

static void tell_of_ports(const struct splitting *splitting)
{
    const struct port_options *listing = splitting->own;
    char used[512] = "", line[sizeof(struct error)];
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (splitting->bytes[port])
            snprintf(used + strlen(used), sizeof used - strlen(used), "%sport %u has %" PRIu64 " bytes",
                     used[0] ? ", " : "", port, splitting->bytes[port]);
    if (!used[0])
        snprintf(line, sizeof line, "Nothing was written to any stimulus port.");
    else if (listing->folder)
        snprintf(line, sizeof line, "In %.400s: %s.", listing->folder, used);
    else if (!splitting->bytes[listing->port] && (listing->has_port || !splitting->options->json))
        snprintf(line, sizeof line, "Nothing was written to port %u, but %s. Choose with --port.",
                 listing->port, used);
    else
        return;
    tell_user(line);
}

static bool finish(void *context, const struct snapshot *snapshot, struct image_store *store,
                   struct error *error)
{
    struct splitting *splitting = context;
    (void)store;
    text_filter_end(&splitting->filter, stdout);
    if (!finish_output(error))
        return false;
    print_drops(&snapshot->total);
    if (snapshot->total.losses.events)
        tell_user(
            "Trace was lost, so bytes may be missing, and nothing marks where. itmtop report says more.");
    if (!splitting->failed)
        tell_of_ports(splitting);
    return true;
}

static bool run_ports(const struct options *options, struct error *error)
{
    const struct port_options *listing = options->own;
    struct splitting splitting = {.options = options, .own = listing, .on_terminal = isatty(STDOUT_FILENO)};
    struct session_options wanted = options->session;
    if (listing->folder && options->json)
        return error_usage(error, "--json goes to standard output, and so not with --dir.");
    if (listing->folder && !prepare_folder(listing->folder, listing->force, error))
        return false;
    if (listing->port < 32 && (listing->has_port || !wanted.reader.target.ports))
        wanted.reader.target.ports |= 1U << listing->port;
    wanted.pipeline.sink = (struct batch_sink){.take = take_events, .context = &splitting};
    const bool fine = stream_run(&splitting.stream, wanted, finish, &splitting, error);
    atomic_store(&splitting.stream.stopped, true); /* the session is gone */
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (splitting.files[port] && fclose(splitting.files[port]) != 0)
            fail(&splitting, port);
    if (splitting.failed)
        *error = splitting.failure;
    return fine && !splitting.failed;
}

static bool take_listed_port(const struct argument *given)
{
    struct port_options *own = given->options->own;
    uint64_t port = 0;
    if (own->has_port)
        return error_usage(given->error, "--port can be given only once. For several ports, give --dir.");
    own->has_port = parse_unsigned(given->text, UINT8_MAX, &port);
    own->port = (uint8_t)port;
    return own->has_port;
}

static const struct option_row rows[] = {
    {"port", 0, OPTIONS_OWN, "N", "this port (0)", "a port from 0 to 255", .take = take_listed_port},
    {"dir", 0, OPTIONS_OWN, "DIR", "write each port to DIR/N.stim", "a folder",
     STORED_IN(struct port_options, folder)},
    {"force", 0, OPTIONS_OWN, NULL, "replace such files", STORED_IN(struct port_options, force)},
    {0},
};

const struct command ports_command = {
    .name = "ports",
    .summary = "What the firmware writes to a stimulus port, or to each",
    .groups = OPTIONS_TRACE | OPTIONS_JSON,
    .rows = rows,
    .own_size = sizeof(struct port_options),
    .run = run_ports,
};
