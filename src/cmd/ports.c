#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/listing/listing.h"

#include <string.h>

struct ports_state {
    struct run run;
    struct port_listing listing;
};

static void take_events(void *context, const struct event_batch *batch)
{
    struct ports_state *state = context;
    if (!port_listing_print(&state->listing, batch))
        run_stop(&state->run);
    run_check_output(&state->run);
}

static void take_rtt(void *context, const struct rtt_piece *piece, struct image_store *store, uint16_t build,
                     double seconds)
{
    struct ports_state *state = context;
    rtt_listing_print(&state->listing, piece, store, build, seconds);
    run_check_output(&state->run);
}

static bool finish(struct ports_state *state, struct error *error)
{
    const struct snapshot *snapshot = state->run.snapshot;
    struct error summary;
    text_filter_end(&state->listing.filter, stdout);
    if (!finish_output(error))
        return false;
    if (log_text_trouble(state->listing.log))
        tell_user(log_text_trouble(state->listing.log));
    if (state->listing.options.is_rtt) {
        for (size_t i = 0; i < snapshot->total.diagnostic_count; i++) {
            const struct diagnostic *diagnostic = &snapshot->total.diagnostics[i];
            if (strstr(diagnostic->code, "rtt") && strcmp(diagnostic->code, "rtt-loss") != 0)
                tell_user(diagnostic->message);
        }
        if (rtt_listing_summarize(&state->listing, &summary))
            tell_user(summary.message);
        return true;
    }
    print_drops(&snapshot->total);
    if (snapshot->total.losses.events)
        tell_user(
            "Trace was lost, so bytes may be missing, and nothing marks where. itmtop report says more.");
    if (port_listing_summarize(&state->listing, &summary))
        tell_user(summary.message);
    return true;
}

static bool run_ports(const struct options *options, struct error *error)
{
    struct port_options own = *(const struct port_options *)options->own;
    struct session_options wanted = options->session;
    run_keep_exception_trace(&wanted);
    struct ports_state state = {0};
    own.json = options->json;
    wanted.recording.force |= own.force;
    if (own.folder && own.json)
        return error_usage(error, "--json goes to standard output, and so not with --dir.");
    if (own.is_rtt && (own.folder || own.has_port || wanted.reader.target.no_rtt))
        return error_usage(error, "--rtt goes with none of --port, --dir and --no-rtt.");
    if (!port_listing_open(&state.listing, own, error))
        return false;
    state.listing.log = log_text_new();
    wanted.reader.target.rtt_channel = own.rtt_channel;
    if (!own.is_rtt && own.port < 32 && (own.has_port || !wanted.reader.target.ports))
        wanted.reader.target.ports |= 1U << own.port;
    if (own.is_rtt)
        wanted.pipeline.rtt_sink = (struct rtt_sink){take_rtt, &state};
    else
        wanted.pipeline.sink = (struct batch_sink){.take = take_events, .context = &state};
    const bool fine =
        run_open(&state.run, wanted, error) && (!run_to_end(&state.run) || finish(&state, error));
    const bool read = run_finish(&state.run, fine, error);
    return port_listing_close(&state.listing, error) && read;
}

static bool take_port(const struct argument *given)
{
    struct port_options *own = given->options->own;
    uint64_t port = 0;
    if (own->has_port)
        return error_usage(given->error, "--port can be given only once. For several ports, give --dir.");
    own->has_port = parse_unsigned(given->text, UINT8_MAX, &port);
    own->port = (uint8_t)port;
    return own->has_port;
}

static bool take_channel(const struct argument *given)
{
    struct port_options *own = given->options->own;
    own->is_rtt = true;
    own->rtt_channel = given->text;
    return !given->text || *given->text;
}

static const struct option_row rows[] = {
    {"port", 0, OPTIONS_OWN, "N", "this port (0)", "a port from 0 to 255", .take = take_port},
    {"rtt", 0, OPTIONS_OWN, "[=NAME]", "the first channel of RTT instead, or that one",
     "a channel's name or number", .take = take_channel},
    {"raw", 0, OPTIONS_OWN, NULL, "leave defmt's frames as bytes", STORED_IN(struct port_options, is_raw)},
    {"dir", 0, OPTIONS_OWN, "DIR", "write each port to DIR/N.stim", "a folder",
     STORED_IN(struct port_options, folder)},
    {"force", 0, OPTIONS_OWN, NULL, "replace such files", STORED_IN(struct port_options, force)},
    {0},
};

const struct command ports_command = {
    .name = "ports",
    .summary = "What the firmware writes to a stimulus port or to RTT",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_RECORD,
    .rows = rows,
    .own_size = sizeof(struct port_options),
    .run = run_ports,
};
