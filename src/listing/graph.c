#include "src/listing/graph.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/query/call_summary.h"
#include "src/snapshot/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONTEXT_WIDTH = 18,
    DURATION_WIDTH = 15,
};

/* A call's line is held back, since the call may turn out to be a leaf, or too short to show. */
struct frame_line {
    struct hot_function code;
    uint64_t time;
    struct epoch epoch;
    unsigned level; /* of indentation, from 1; 0 if it is not to be shown */
    bool under, printed;
};

struct call_stack {
    size_t depth;
    struct frame_line frames[CALL_DEPTH_LIMIT];
};

struct graph {
    FILE *to;
    const struct graph_options *options;
    const struct selection *selection;
    const struct step_namer *namer;
    bool ascii, started, lacked_clock, loss_is_told;
    uint16_t build, context; /* the second is that of the last line, or CONTEXT_ANY before the first */
    uint16_t waiting;        /* the context whose lines wait only to see whether the last is a leaf */
    struct epoch epoch;
    bool clock_is_rough;
    uint64_t figures[STEP_FIGURE_COUNT];
    struct call_stack *stacks[CONTEXT_COUNT];
};

struct graph *graph_new(FILE *to, const struct graph_options *options, const struct selection *selection,
                        const struct step_namer *namer)
{
    struct graph *graph = must_calloc(1, sizeof *graph);
    *graph = (struct graph){.to = to,
                            .options = options,
                            .selection = selection,
                            .namer = namer,
                            .ascii = !text_locale_is_utf8(),
                            .context = CONTEXT_ANY};
    return graph;
}

void graph_free(struct graph *graph)
{
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(graph->stacks[context]);
    free(graph);
}

bool graph_lacked_clock(const struct graph *graph)
{
    return graph->lacked_clock;
}

static int print_context(const struct graph *graph, uint16_t context)
{
    struct name_buffer buffer;
    return text_print(graph->to, graph->namer->name(graph->namer->pipeline, context, &buffer), graph->ascii);
}

static void mark_switch(struct graph *graph, uint16_t context)
{
    static const char rule[] = " ------------------------------------------\n";
    if (graph->context == CONTEXT_ANY) {
        fprintf(graph->to, "# %13s  %-*s %*s  |  FUNCTION CALLS\n", "TIME", CONTEXT_WIDTH, "CONTEXT",
                DURATION_WIDTH, "DURATION");
    } else if (graph->context != context) {
        fprintf(graph->to, "%s  ", rule);
        print_context(graph, graph->context);
        fputs(" => ", graph->to);
        print_context(graph, context);
        fprintf(graph->to, "\n%s", rule);
    }
    graph->context = context;
    graph->loss_is_told = false;
}

static void begin_line(struct graph *graph, uint16_t context, const struct frame_line *frame,
                       const char *duration)
{
    mark_switch(graph, context);
    if (!frame->time)
        fprintf(graph->to, "%15s  ", "-");
    else if (frame->epoch.clock_hz)
        fprintf(graph->to, "%13.6f s  ", epoch_seconds(frame->epoch, frame->time));
    else
        fprintf(graph->to, "%12" PRIu64 " cy  ", frame->time);
    const int used = print_context(graph, context);
    fprintf(graph->to, "%*s %*s  |%*s", MAX_OF(CONTEXT_WIDTH - used, 0), "", DURATION_WIDTH, duration,
            2 * (int)frame->level, "");
}

static void print_name(const struct graph *graph, const struct frame_line *frame, bool as_call)
{
    struct name_buffer buffer;
    const char *name = name_function(&frame->code, &buffer);
    text_print(graph->to, name, graph->ascii);
    if (as_call && !strchr(name, '(')) /* a C++ name has its parameters */
        fputs("()", graph->to);
}

/* Prints the held lines of the context's open calls. */
static void print_openings(struct graph *graph, uint16_t context)
{
    struct call_stack *stack = graph->stacks[context];
    for (size_t i = 0; stack && i < stack->depth; i++) {
        struct frame_line *frame = &stack->frames[i];
        if (frame->printed || !frame->level)
            continue;
        begin_line(graph, context, frame, "");
        print_name(graph, frame, true);
        fputs(" {\n", graph->to);
        frame->printed = true;
    }
}

/* Lines keep their order in time, except with --min-duration, which needs a call's end to decide. */
static void switch_context(struct graph *graph, uint16_t context)
{
    if (context != graph->waiting && graph->options->shortest.amount == 0)
        print_openings(graph, graph->waiting);
    graph->waiting = context;
}

static struct frame_line make_frame(const struct graph *graph, const struct step *step,
                                    const struct frame_line *caller)
{
    struct frame_line frame = {.code =
                                   called_code(graph->namer->store, graph->build, step->value, graph->build),
                               .time = step->time - graph->figures[FIGURE_LATENESS],
                               .epoch = graph->epoch};
    const bool selected = graph->started && step_namer_selects(graph->namer, graph->selection, step->context);
    const bool inherits = caller && caller->under;
    frame.under = inherits || !graph->options->under || called_code_is(&frame.code, graph->options->under);
    const unsigned level = !inherits ? 1 : caller->level ? caller->level + 1 : 0;
    const bool shown = frame.under && selected && (!graph->options->depth || level <= graph->options->depth);
    frame.level = shown ? level : 0;
    /* What runs under a call from before the range, or before its task had a name, starts at the margin. */
    frame.under &= graph->options->under || selected;
    return frame;
}

static void take_call(struct graph *graph, const struct step *step)
{
    if (!graph->stacks[step->context])
        graph->stacks[step->context] = must_calloc(1, sizeof(struct call_stack));
    struct call_stack *stack = graph->stacks[step->context];
    const struct frame_line frame =
        make_frame(graph, step, stack->depth ? &stack->frames[stack->depth - 1] : NULL);
    if (frame.level)
        switch_context(graph, step->context);
    if (stack->depth < CALL_DEPTH_LIMIT)
        stack->frames[stack->depth++] = frame;
}

static bool is_long_enough(struct graph *graph, const struct step *step)
{
    const struct time_span shortest = graph->options->shortest;
    graph->lacked_clock |= shortest.amount > 0 && !shortest.in_cycles && !graph->epoch.clock_hz;
    const double cycles =
        shortest.in_cycles ? shortest.amount : shortest.amount * (double)graph->epoch.clock_hz;
    return step->detail & STEP_MEASURED ? (double)graph->figures[FIGURE_WALL] >= cycles * (1 - 1e-12)
                                        : shortest.amount == 0;
}

static void print_return(struct graph *graph, const struct step *step, struct frame_line frame)
{
    const bool measured = step->detail & STEP_MEASURED,
               is_leaf = !frame.printed && !(step->detail & STEP_ORPHAN);
    const uint64_t wall = graph->figures[FIGURE_WALL];
    char duration[40] = "unknown";
    if (measured && graph->epoch.clock_hz)
        snprintf(duration, sizeof duration, "%s%.3f us", step->time && !graph->clock_is_rough ? "" : "~",
                 (double)wall * 1e6 / (double)graph->epoch.clock_hz);
    else if (measured)
        snprintf(duration, sizeof duration, "%s%" PRIu64 " cy", step->time ? "" : "~", wall);
    if (!is_leaf) {
        frame.time = step->time - graph->figures[FIGURE_LATENESS];
        frame.epoch = graph->epoch;
    }
    /* A brace that is far from its partner, or has none, needs its name. */
    const bool named = graph->options->tail || !measured || graph->context != step->context;
    begin_line(graph, step->context, &frame, duration);
    fputs(is_leaf ? "" : named ? "} /* " : "}", graph->to);
    if (is_leaf || named)
        print_name(graph, &frame, is_leaf);
    fputs(is_leaf ? ";\n" : named ? " */\n" : "\n", graph->to);
}

static void take_return(struct graph *graph, const struct step *step)
{
    struct call_stack *stack = graph->stacks[step->context];
    const bool orphan = step->detail & STEP_ORPHAN || !stack || !stack->depth;
    const struct frame_line frame = orphan ? make_frame(graph, step, NULL) : stack->frames[--stack->depth];
    if (!frame.level || !(frame.printed || is_long_enough(graph, step)))
        return;
    switch_context(graph, step->context);
    print_openings(graph, step->context);
    print_return(graph, step, frame);
}

static void tell_loss(struct graph *graph, const struct step *step)
{
    if (step->value != LOSS_END && graph->context != CONTEXT_ANY && !graph->loss_is_told)
        fprintf(graph->to, "# trace lost: %s\n", loss_name(step->value));
    graph->loss_is_told = true;
}

static void take_clock(struct graph *graph, const struct step *step)
{
    graph->epoch = epoch_after(graph->epoch, step->time, step_wide_value(step));
    graph->clock_is_rough = step->detail == STEP_CLOCK_IS_ROUGH;
}

void graph_take(struct graph *graph, const struct step *steps, size_t count)
{
    for (const struct step *step = steps; step < steps + count; step++) {
        if (step->kind == STEP_FIGURE) {
            graph->figures[step->detail % STEP_FIGURE_COUNT] = step_wide_value(step);
            continue;
        }
        if (step->kind == STEP_CALL)
            take_call(graph, step);
        else if (step->kind == STEP_RETURN)
            take_return(graph, step);
        else if (step->kind == STEP_LOSS)
            tell_loss(graph, step);
        else if (step->kind == STEP_CLOCK)
            take_clock(graph, step);
        else if (step->kind == STEP_BUILD)
            graph->build = step->context;
        graph->started |= step->kind == STEP_START;
        memset(graph->figures, 0, sizeof graph->figures);
    }
}
