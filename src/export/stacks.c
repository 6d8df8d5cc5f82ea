#include "src/export/stacks.h"

#include "src/format/format.h"

#include <string.h>

struct stack_request stacks_choose(struct export_job *job, bool with_lines)
{
    const struct export_core *core = job->cores;
    const struct figures *total = &core->snapshot->total;
    struct stack_request request = {{total, core->store, core->selected.contexts, with_lines},
                                    job->prefers_samples ? ORIGIN_INFERRED : stack_origin_of(total)};
    if (job->wants_waits) {
        request.origin = ORIGIN_WAITS;
        job->unit = "milliseconds";
        if (!total->measurements.waits.samples)
            job->remark =
                "No task's stack was read, so the export is empty. That needs a probe and a kernel.";
    } else if (!job->prefers_samples && total->measurements.call_count) {
        request.origin = ORIGIN_CALLS;
        job->unit = "cycles";
        job->remark =
            "These are the stacks of the traced calls. --samples gives those of the PC samples instead.";
    } else if (request.origin == ORIGIN_INFERRED && !total->sample_total) {
        job->remark = "The trace has no PC samples, so the export is empty.";
    }
    return request;
}

void stacks_count(struct export_job *job, const struct stack_tree *tree)
{
    job->written = tree->nodes->total;
    if (job->cores->selected.all)
        return;
    struct stack_request request = tree->request;
    request.sites.contexts = NULL;
    request.sites.with_lines = false;
    struct stack_tree whole = stack_tree_make(request);
    job->skipped = whole.nodes->total - job->written;
    stack_tree_free(&whole);
}

static bool has_callers(const struct stack_tree *tree)
{
    for (const struct stack_node *node = tree->nodes; node < tree->nodes + tree->tree.count; node++)
        if (node->kind == FRAME_FUNCTION && node->depth > 2)
            return true;
    return false;
}

struct share_words stacks_words(const struct export_job *job, const struct stack_tree *tree)
{
    const struct export_core *core = job->cores;
    const struct figures *total = &core->snapshot->total;
    const enum stack_origin origin = tree->request.origin;
    if (origin == ORIGIN_CALLS)
        return share_words_of_calls(total, &core->selected);
    struct share_words words = {0};
    if (origin == ORIGIN_INFERRED) {
        words = share_words_of_samples(total, core->store, &core->selected);
        if (has_callers(tree))
            share_words_add(&words, true,
                            "Callers are inferred, where the code shows that there is just one.");
    } else if (origin == ORIGIN_WAITS) {
        share_words_add(&words, true,
                        "Each task's time away is shared among the places where it was found waiting. "
                        "These are estimates, and short waits are missed.");
    } else {
        const struct stack_node half = {.total = total->measurements.stacks.samples / 2};
        share_words_add(&words, true, "Stacks were %s. Shares are estimates, within %s of the time.",
                        stack_origin_words(origin),
                        format_share_error(stack_tree_share(tree, &half, false)).text);
    }
    return words;
}
