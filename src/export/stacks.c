#include "src/export/stacks.h"

#include "probe/base/memory.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct visitor {
    struct export_job *job;
    void (*visit)(void *context, const struct site *site);
    void *context;
    double samples_per_weight;
    uint64_t weight, amount; /* so far */
};

static void withhold_place(struct site *site, const struct figures *total,
                           const struct hot_function *function)
{
    static const struct location nowhere;
    if (!figures_sample_load(total, function->weight).certainty) {
        site->function = "(share withheld)";
        site->address = ADDRESS_OTHER;
        site->location = &nowhere;
    } else if (!figures_line_load(total, site->weight).certainty) {
        site->address = function->address;
        site->location = &nowhere;
    }
}

static void visit_context(struct visitor *visitor, uint16_t context)
{
    const struct export_core *core = visitor->job->cores;
    struct hot_functions hot = hot_functions_collect(&core->snapshot->total, core->store, context);
    for (const struct hot_function *function = hot.rows; function < hot.rows + hot.count; function++) {
        struct name_buffer buffer;
        const char *name = name_function(function, &buffer);
        const struct sample_count *sites = hot.sites + function->first_site;
        for (const struct sample_count *site = sites; site < sites + function->site_count; site++) {
            const uint64_t before = visitor->amount;
            visitor->weight += site->weight;
            visitor->amount = (uint64_t)llround((double)visitor->weight * visitor->samples_per_weight);
            struct site place = {context,
                                 site->build,
                                 site->address,
                                 name,
                                 hot_site_locate(core->store, site, LOOKUP_WAIT),
                                 visitor->amount - before,
                                 site->weight};
            withhold_place(&place, &core->snapshot->total, function);
            visitor->visit(visitor->context, &place);
        }
    }
    hot_functions_free(&hot);
}

void sites_visit(struct export_job *job, void (*visit)(void *context, const struct site *site), void *context)
{
    const struct export_core *core = job->cores;
    const struct figures *total = &core->snapshot->total;
    bool sampled[CONTEXT_COUNT] = {false};
    uint64_t weight = 0;
    for (const struct sample_count *row = total->samples; row < total->samples + total->sample_rows; row++) {
        const bool wanted = sampled[row->context] = core->selected.contexts[row->context];
        *(wanted ? &job->written : &job->skipped) += row->count;
        weight += wanted ? row->weight : 0;
        if (wanted) /* all are queued before any is waited for */
            hot_site_locate(core->store, row, LOOKUP_NO_WAIT);
    }
    if (!total->sample_total)
        job->remark = "The trace has no PC samples, so the export is empty.";
    struct visitor visitor = {job, visit, context, weight ? (double)job->written / (double)weight : 0, 0, 0};
    for (size_t i = 0; i < CONTEXT_COUNT; i++)
        if (sampled[i])
            visit_context(&visitor, (uint16_t)i);
}

/* Functions of one name are one node, as they are one box in a flame graph. */
static size_t descend(struct stacks *stacks, size_t parent, const char *name, enum frame_kind kind)
{
    const size_t count = stacks->tree.count;
    const struct call_path path = {.caller = count ? (uint32_t)parent : NO_CALLER, .name = name};
    const size_t node = call_tree_find(&stacks->tree, path, SIZE_MAX);
    if (node < count)
        return node;
    stacks->nodes = must_reserve(stacks->nodes, &stacks->capacity, count + 1, sizeof *stacks->nodes);
    stacks->nodes[node] = (struct stack_node){.name = stacks->tree.paths[node].name,
                                              .kind = kind,
                                              .parent = parent,
                                              .depth = count ? stacks->nodes[parent].depth + 1 : 0};
    return node;
}

static size_t descend_to_context(struct stacks *stacks, uint16_t context)
{
    const struct export_core *core = stacks->core;
    struct name_buffer buffer;
    const enum frame_kind kind = context == CONTEXT_UNKNOWN      ? FRAME_NO_CODE
                                 : context_is_interrupt(context) ? FRAME_INTERRUPT
                                                                 : FRAME_TASK;
    return descend(stacks, 0, name_context(core->names, &core->snapshot->total, context, &buffer), kind);
}

static void add_site(void *context, const struct site *site)
{
    struct stacks *stacks = context;
    size_t node = descend(stacks, descend_to_context(stacks, site->context), site->function,
                          site->address % 2 ? FRAME_NO_CODE : FRAME_FUNCTION);
    for (size_t level = site->location->depth; level > 1; level--) {
        const char *name = site->location->frames[level - 2].function;
        node = descend(stacks, node, name ? name : "(inlined)", FRAME_INLINED);
    }
    stacks->nodes[node].self += site->amount;
    stacks->nodes[node].weight += site->weight;
}

static int last_name_first(const void *left, const void *right)
{
    return strcmp((*(struct stack_node *const *)right)->name, (*(struct stack_node *const *)left)->name);
}

static void finish(struct stacks *stacks)
{
    struct stack_node **sorted = must_calloc(stacks->tree.count, sizeof(struct stack_node *));
    for (size_t i = stacks->tree.count; i-- > 1;) {
        struct stack_node *node = sorted[i - 1] = &stacks->nodes[i];
        node->total += node->self;
        stacks->nodes[node->parent].total += node->total;
        stacks->nodes[node->parent].weight += node->weight;
    }
    qsort(sorted, stacks->tree.count - 1, sizeof(struct stack_node *), last_name_first);
    for (size_t i = 0; i + 1 < stacks->tree.count; i++) {
        struct stack_node *parent = &stacks->nodes[sorted[i]->parent];
        sorted[i]->next_sibling = parent->first_child;
        parent->first_child = (size_t)(sorted[i] - stacks->nodes);
    }
    free(sorted);
}

bool stacks_choose_calls(struct export_job *job)
{
    if (job->prefers_samples || !job->cores->snapshot->total.measurements.call_count)
        return false;
    job->unit = "cycles";
    job->remark =
        "These are the stacks of the traced calls. --samples gives those of the PC samples instead.";
    return true;
}

struct share_words stacks_words(const struct export_job *job, bool of_calls)
{
    const struct export_core *core = job->cores;
    return of_calls ? share_words_of_calls(&core->snapshot->total, &core->selected)
                    : share_words_of_samples(&core->snapshot->total, core->store, &core->selected);
}

static void add_calls(struct export_job *job, struct stacks *stacks)
{
    const struct export_core *core = job->cores;
    const struct measurements *measured = &core->snapshot->total.measurements;
    size_t *nodes = must_calloc(measured->call_count, sizeof *nodes);
    stacks->certainty = certainty_of_calls(&core->snapshot->total, &core->selected);
    for (size_t i = 0; i < measured->call_count; i++) {
        const struct call_figures *path = &measured->calls[i];
        const bool wanted = core->selected.contexts[path->context];
        *(wanted ? &job->written : &job->skipped) += whole_part(path->self.cycles);
        if (!wanted)
            continue;
        struct name_buffer buffer;
        const struct hot_function code =
            called_code(core->store, path->build, path->address, core->snapshot->build);
        const size_t parent =
            path->caller == NO_CALLER ? descend_to_context(stacks, path->context) : nodes[path->caller];
        nodes[i] = descend(stacks, parent, name_function(&code, &buffer), FRAME_FUNCTION);
        stacks->nodes[nodes[i]].self += whole_part(path->self.cycles);
    }
    free(nodes);
}

struct stacks stacks_make(struct export_job *job)
{
    struct stacks stacks = {job->cores, .of_calls = stacks_choose_calls(job), .certainty = FIGURE_EXACT};
    descend(&stacks, 0, "all", FRAME_ROOT);
    if (stacks.of_calls)
        add_calls(job, &stacks);
    else
        sites_visit(job, add_site, &stacks);
    finish(&stacks);
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    call_tree_free(&stacks->tree);
    free(stacks->nodes);
}

size_t stacks_next(const struct stacks *stacks, size_t node)
{
    if (stacks->nodes[node].first_child)
        return stacks->nodes[node].first_child;
    while (node && !stacks->nodes[node].next_sibling)
        node = stacks->nodes[node].parent;
    return stacks->nodes[node].next_sibling;
}
