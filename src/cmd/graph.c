#include "src/listing/graph.h"
#include "probe/base/text.h"
#include "src/cli/stream.h"
#include "src/cmd/command.h"
#include "src/report/text_measurements.h"

#include <stdlib.h>

struct graphing {
    const struct options *options;
    struct graph *graph;
    struct step_namer namer;
    struct stream stream;
};

static void print_steps(void *context, const struct step *steps, size_t count)
{
    struct graphing *graphing = context;
    graph_take(graphing->graph, steps, count);
    stream_check_output(&graphing->stream);
}

static bool explain_silence(const struct options *options, const struct figures *total, struct error *error)
{
    if (!total->measurements.call_count)
        return error_set(
            error, "The trace holds no calls. Compile with -finstrument-functions, and include itmtop.h "
                   "with ITMTOP_CALL_HOOKS in one file; see itmtop.h(3). If the hooks use another port than "
                   "30 and there is no ELF file to say so, give --call-port.");
    if (options->graph.under)
        return error_set(error, "No call of %.300s is in the trace. Leave out -g to see those that are.",
                         options->graph.under);
    return error_set(error, "No call is in the trace where it was asked for.");
}

static bool print_summary(void *context, const struct snapshot *snapshot, struct image_store *store,
                          struct error *error)
{
    const struct graphing *graphing = context;
    const struct options *options = graphing->options;
    struct selected selected;
    if (!selection_resolve(&options->selection, snapshot, store, &selected, error))
        return false;
    const struct call_summary summary =
        call_summary_make(&snapshot->total, store, (struct call_filter){&selected, options->graph.under});
    text_print_calls(stdout, &summary, SIZE_MAX, (struct format_style){.ascii = !text_locale_is_utf8()});
    free(summary.rows);
    if (!finish_output(error))
        return false;
    print_warnings(&snapshot->total);
    if (graph_lacked_clock(graphing->graph))
        tell_user("--min-duration left nothing out, since the core clock is unknown. Give --clock, or the "
                  "time in cycles.");
    return summary.count || explain_silence(options, &snapshot->total, error);
}

static bool run_graph(const struct options *options, struct error *error)
{
    struct graphing graphing = {.options = options};
    struct session_options wanted = options->session;
    graphing.graph = graph_new(stdout, &options->graph, &options->selection, &graphing.namer);
    wanted.wants_calls = true;
    wanted.pipeline.namer = &graphing.namer;
    if (!options->summary_only)
        wanted.pipeline.step_sink = (struct step_sink){print_steps, &graphing};
    const bool fine = stream_run(&graphing.stream, wanted, print_summary, &graphing, error);
    graph_free(graphing.graph);
    return fine;
}

const struct command graph_command = {
    .name = "graph",
    .summary = "The calls of instrumented firmware, nested, with their durations",
    .option_groups = OPTIONS_TRACE | OPTIONS_GRAPH | OPTIONS_SELECTION,
    .run = run_graph,
};
