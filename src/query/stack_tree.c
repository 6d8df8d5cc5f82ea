#include "src/query/stack_tree.h"

#include "probe/base/memory.h"
#include "src/elf/function_flow.h"
#include "src/elf/unwind.h"
#include "src/query/call_summary.h"
#include "src/query/derived.h"
#include "src/query/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGMAS 4.0 /* as for other samples: a tree has dozens of shares, and all must hold */

enum stack_origin stack_origin_of(const struct figures *figures)
{
    const struct stack_figures *stacks = &figures->measurements.stacks;
    return !stacks->samples ? ORIGIN_INFERRED : stacks->halts ? ORIGIN_HALTS : ORIGIN_MONITOR;
}

static const struct {
    const char *name, *words;
} origins[] = {
    [ORIGIN_INFERRED] = {"inferred", "callers inferred from the code"},
    [ORIGIN_MONITOR] = {"monitor", "sampled by the monitor"},
    [ORIGIN_HALTS] = {"halts", "sampled by halts"},
    [ORIGIN_CALLS] = {"calls", "traced by hooks"},
    [ORIGIN_WAITS] = {"waits", "from the tasks' saved stacks"},
};

const char *stack_origin_name(enum stack_origin origin)
{
    return origins[origin].name;
}

const char *stack_origin_words(enum stack_origin origin)
{
    return origins[origin].words;
}

static bool is_wanted(const struct stack_tree *tree, uint16_t context)
{
    return !tree->request.sites.contexts || tree->request.sites.contexts[context];
}

/* `like` has the name, the kind and the code. */
static size_t descend(struct stack_tree *tree, size_t parent, struct stack_node like)
{
    const size_t count = tree->tree.count;
    const bool by_name = tree->request.sites.with_lines || like.kind != FRAME_FUNCTION;
    const struct call_path path = {count ? (uint32_t)parent : NO_CALLER, by_name ? 0 : like.address,
                                   .build = by_name ? 0 : like.build, .name = like.name};
    const size_t node = call_tree_find(&tree->tree, path, SIZE_MAX);
    if (node < count)
        return node;
    tree->nodes = must_reserve(tree->nodes, &tree->capacity, count + 1, sizeof *tree->nodes);
    tree->nodes[node] = (struct stack_node){tree->tree.paths[node].name,
                                            like.kind,
                                            like.address,
                                            like.build,
                                            parent ? tree->nodes[parent].context : like.context,
                                            .parent = parent,
                                            .depth = count ? tree->nodes[parent].depth + 1 : 0};
    return node;
}

static size_t descend_to_label(struct stack_tree *tree, size_t parent, const char *name, enum frame_kind kind)
{
    return descend(tree, parent, (struct stack_node){name, kind, ADDRESS_OTHER, .context = CONTEXT_ANY});
}

static size_t descend_to_context(struct stack_tree *tree, uint16_t context)
{
    const struct site_request *request = &tree->request.sites;
    struct name_buffer buffer;
    const char *name = name_context(image_store_names(request->store, request->figures->build),
                                    request->figures, context, &buffer);
    const enum frame_kind kind = context == CONTEXT_UNKNOWN      ? FRAME_NO_CODE
                                 : context_is_interrupt(context) ? FRAME_INTERRUPT
                                                                 : FRAME_TASK;
    return descend(tree, 0, (struct stack_node){name, kind, ADDRESS_OTHER, .context = context});
}

static size_t descend_to_function(struct stack_tree *tree, size_t parent, uint16_t build, uint32_t address)
{
    const struct site_request *request = &tree->request.sites;
    const struct hot_function code =
        address % 2 ? (struct hot_function){.address = address}
                    : called_code(request->store, build, address, request->figures->build);
    struct name_buffer buffer;
    return descend(tree, parent,
                   (struct stack_node){name_function(&code, &buffer),
                                       address % 2 ? FRAME_NO_CODE : FRAME_FUNCTION,
                                       code.function ? code.function->address : address, .build = build});
}

static size_t descend_inlined(struct stack_tree *tree, size_t node, const struct location *location)
{
    for (size_t level = location->depth; level > 1; level--) {
        const char *name = location->frames[level - 2].function;
        node = descend_to_label(tree, node, name ? name : "(inlined)", FRAME_INLINED);
    }
    return node;
}

static size_t descend_to_place(struct stack_tree *tree, size_t parent, uint16_t build, uint32_t address)
{
    const struct site_request *request = &tree->request.sites;
    const size_t node = descend_to_function(tree, parent, build, address);
    return request->with_lines && address % 2 == 0
               ? descend_inlined(tree, node, image_store_locate(request->store, build, address, LOOKUP_WAIT))
               : node;
}

/* The state of a visit of the PC samples. */
struct inferring {
    struct stack_tree *tree;
    const struct hot_function *code; /* whose callers end at `node` */
    uint16_t context;
    size_t node;
};

static size_t descend_inferred(struct stack_tree *tree, const struct site *site)
{
    const struct site_request *request = &tree->request.sites;
    struct sole_caller chain[BACKTRACE_LIMIT];
    size_t node = descend_to_context(tree, site->context), count = 0;
    const struct function *function = site->code ? site->code->function : NULL;
    const struct call_graph *graph = function && !request->figures->measurements.without_stacks
                                         ? image_store_call_graph(request->store, site->build)
                                         : NULL;
    for (; graph && count < COUNT_OF(chain) && call_graph_find(graph, function, &chain[count]); count++)
        function = chain[count].function;
    while (count--)
        node = chain[count].site
                   ? descend_to_place(tree, node, site->build, chain[count].site)
                   : descend_to_function(tree, node, site->build, chain[count].function->address);
    return node;
}

static void add_site(void *context, const struct site *site)
{
    struct inferring *inferring = context;
    struct stack_tree *tree = inferring->tree;
    if (!inferring->node || site->code != inferring->code || site->context != inferring->context) {
        const struct stack_node like = {site->function, site->address % 2 ? FRAME_NO_CODE : FRAME_FUNCTION,
                                        site->code ? site->code->address : site->address,
                                        .build = site->build};
        *inferring = (struct inferring){tree, site->code, site->context,
                                        descend(tree, descend_inferred(tree, site), like)};
    }
    const size_t node = descend_inlined(tree, inferring->node, site->location);
    tree->nodes[node].self += site->amount;
    tree->nodes[node].self_weight += site->weight;
}

/* A function that ended in a jump has left no frame, but the call instruction names it. */
static size_t descend_tail_calls(struct stack_tree *tree, size_t node, uint32_t call_address,
                                 const struct stack_row *row)
{
    const struct firmware *firmware = image_store_firmware(tree->request.sites.store, row->build);
    const struct function *reached = row->address % 2 ? NULL : firmware_function_at(firmware, row->address);
    struct call_site call;
    if (!reached || call_address % 2 || !unwind_call_before(firmware, call_address + 5, &call) ||
        call.address != call_address || call.rm != THUMB_NO_REGISTER)
        return node;
    const struct function *called = firmware_function_at(firmware, call.target);
    if (!called || called == reached)
        return node;
    node = descend_to_function(tree, node, row->build, called->address);
    return function_jumps_to(firmware, called, reached)
               ? node
               : descend_to_label(tree, node, "(tail calls)", FRAME_NO_CODE);
}

/* `scales` has each context's amount for a sample, or is NULL for 1. */
static void add_rows(struct stack_tree *tree, const struct stack_figures *stacks, const double *scales)
{
    const struct site_request *request = &tree->request.sites;
    size_t *nodes = must_calloc(stacks->row_count + 1, sizeof *nodes);
    bool *is_unfinished = must_calloc(stacks->row_count + 1, sizeof *is_unfinished);
    for (size_t i = 0; request->with_lines && i < stacks->row_count; i++)
        if (stacks->rows[i].address % 2 == 0)
            image_store_locate(request->store, stacks->rows[i].build, stacks->rows[i].address,
                               LOOKUP_NO_WAIT);
    for (size_t i = 0; i < stacks->row_count; i++) {
        const struct stack_row *row = &stacks->rows[i];
        const bool is_root = row->caller == NO_CALLER;
        is_unfinished[i] = is_root ? row->address == ADDRESS_UNFINISHED || row->address == ADDRESS_OTHER
                                   : is_unfinished[row->caller];
        *(row->address == ADDRESS_MASKED ? &tree->masked : &tree->unfinished) +=
            row->address == ADDRESS_MASKED || is_unfinished[i] ? row->samples : 0;
        if (!is_wanted(tree, row->context))
            continue;
        const size_t parent =
            is_root ? descend_to_context(tree, row->context)
                    : descend_tail_calls(tree, nodes[row->caller], stacks->rows[row->caller].address, row);
        nodes[i] = descend_to_place(tree, parent, row->build, row->address);
        tree->nodes[nodes[i]].self +=
            scales ? whole_part((double)row->samples * scales[row->context] + 0.5) : row->samples;
    }
    free(is_unfinished);
    free(nodes);
}

/* Each task's time away is shared out among the places where readings found it. */
static void add_waits(struct stack_tree *tree)
{
    const struct figures *figures = tree->request.sites.figures;
    const struct stack_figures *waits = &figures->measurements.waits;
    double scales[CONTEXT_COUNT] = {0}, rounds = 0;
    for (size_t i = 0; i < waits->row_count; i++)
        rounds = fmax(rounds, scales[waits->rows[i].context] += (double)waits->rows[i].samples);
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        const struct task_figures *task = scales[context] > 0 ? figures_task(figures, context) : NULL;
        const double away =
            task && task->load.certainty ? 1 - task->load.value : scales[context] / fmax(rounds, 1);
        scales[context] = task ? 1000 * fmax(figures->length.seconds, 0) * away / scales[context] : 0;
    }
    add_rows(tree, waits, scales);
}

static void add_calls(struct stack_tree *tree)
{
    const struct measurements *measured = &tree->request.sites.figures->measurements;
    size_t *nodes = must_calloc(measured->call_count, sizeof *nodes);
    for (size_t i = 0; i < measured->call_count; i++) {
        const struct call_figures *path = &measured->calls[i];
        if (!is_wanted(tree, path->context))
            continue;
        const size_t parent =
            path->caller == NO_CALLER ? descend_to_context(tree, path->context) : nodes[path->caller];
        nodes[i] = descend_to_function(tree, parent, path->build, path->address);
        tree->nodes[nodes[i]].self += whole_part(path->self.cycles);
    }
    free(nodes);
}

static int last_name_first(const void *left, const void *right)
{
    return strcmp((*(struct stack_node *const *)right)->name, (*(struct stack_node *const *)left)->name);
}

static void link_siblings(struct stack_tree *tree)
{
    struct stack_node **sorted = must_calloc(tree->tree.count, sizeof(struct stack_node *));
    for (size_t i = 1; i < tree->tree.count; i++)
        sorted[i - 1] = &tree->nodes[i];
    qsort(sorted, tree->tree.count - 1, sizeof(struct stack_node *), last_name_first);
    for (size_t i = 0; i + 1 < tree->tree.count; i++) {
        struct stack_node *parent = &tree->nodes[sorted[i]->parent];
        sorted[i]->next_sibling = parent->first_child;
        parent->first_child = (size_t)(sorted[i] - tree->nodes);
    }
    free(sorted);
}

struct stack_tree stack_tree_make(struct stack_request request)
{
    struct stack_tree tree = {.request = request};
    descend_to_label(&tree, 0, "all", FRAME_ROOT);
    if (request.origin == ORIGIN_INFERRED)
        sites_visit(request.sites, add_site, &(struct inferring){.tree = &tree});
    else if (request.origin == ORIGIN_CALLS)
        add_calls(&tree);
    else if (request.origin == ORIGIN_WAITS)
        add_waits(&tree);
    else
        add_rows(&tree, &request.sites.figures->measurements.stacks, NULL);
    for (struct stack_node *node = tree.nodes + tree.tree.count; --node > tree.nodes;) {
        node->total += node->self;
        node->weight += node->self_weight;
        tree.nodes[node->parent].total += node->total;
        tree.nodes[node->parent].weight += node->weight;
    }
    link_siblings(&tree);
    return tree;
}

static bool is_function(const struct stack_node *node, const struct hot_function *code)
{
    return node->kind == FRAME_FUNCTION && node->address == code->address && node->build == code->build;
}

struct stack_tree stack_tree_invert(const struct stack_tree *tree, const struct hot_function *only)
{
    struct stack_tree inverted = {
        .request = tree->request, .masked = tree->masked, .unfinished = tree->unfinished};
    descend_to_label(&inverted, 0, "all", FRAME_ROOT);
    for (const struct stack_node *end = tree->nodes + 1; end < tree->nodes + tree->tree.count; end++) {
        /* A recursive function counts once, where it is innermost. */
        const struct stack_node *frame = end;
        while (only && frame->depth && !is_function(frame, only))
            frame = &tree->nodes[frame->parent];
        const bool is_own = frame == end;
        for (size_t node = 0;
             (end->self || end->self_weight) && frame->depth && (only || inverted.nodes[node].depth < 2);
             frame = &tree->nodes[frame->parent]) {
            struct stack_node like = *frame;
            like.context = CONTEXT_ANY;
            node = descend(&inverted, node, like);
            inverted.nodes[node].total += end->self;
            inverted.nodes[node].weight += end->self_weight;
            inverted.nodes[node].self += is_own ? end->self : 0;
            inverted.nodes[node].self_weight += is_own ? end->self_weight : 0;
        }
    }
    link_siblings(&inverted);
    return inverted;
}

void stack_tree_free(struct stack_tree *tree)
{
    call_tree_free(&tree->tree);
    free(tree->nodes);
    *tree = (struct stack_tree){0};
}

size_t stack_tree_next(const struct stack_tree *tree, size_t node)
{
    if (tree->nodes[node].first_child)
        return tree->nodes[node].first_child;
    while (node && !tree->nodes[node].next_sibling)
        node = tree->nodes[node].parent;
    return tree->nodes[node].next_sibling;
}

/* The farther end of Wilson's interval. */
struct figure stack_share_by_chance(const struct figures *figures, uint64_t samples)
{
    const double all = fmax((double)figures->measurements.stacks.samples, 1), share = (double)samples / all;
    const double spread = SIGMAS * SIGMAS / all;
    return (struct figure){share, FIGURE_ESTIMATE,
                           (fabs(0.5 - share) * spread + sqrt(spread * (share * (1 - share) + spread / 4))) /
                               (1 + spread)};
}

struct figure stack_tree_share(const struct stack_tree *tree, const struct stack_node *node, bool of_self)
{
    const struct figures *figures = tree->request.sites.figures;
    const uint64_t amount = of_self ? node->self : node->total,
                   weight = of_self ? node->self_weight : node->weight;
    if (tree->request.origin == ORIGIN_CALLS)
        return (struct figure){0};
    if (tree->request.origin == ORIGIN_WAITS)
        return (struct figure){(double)amount / fmax(1000 * figures->length.seconds, 1), FIGURE_ESTIMATE, 0};
    if (tree->request.origin == ORIGIN_INFERRED)
        return node->kind == FRAME_INLINED ? derived_line_share(figures, weight, false)
                                           : derived_function_share(figures, weight, false);
    /* What the sampler could not see may have been here. */
    struct figure share = stack_share_by_chance(figures, amount);
    share.error += stack_share_by_chance(figures, tree->masked + tree->unfinished).value;
    return share;
}

struct figures stack_ends_as_samples(const struct figures *figures)
{
    const struct stack_figures *stacks = &figures->measurements.stacks;
    struct sample_count *samples = must_calloc(stacks->row_count + 1, sizeof *samples);
    struct figures ends = *figures;
    ends.samples = samples;
    ends.sample_rows = 0;
    ends.sample_total = ends.sample_weight = stacks->samples;
    ends.sampling = sample_quality_by_chance((double)stacks->samples, true);
    for (const struct stack_row *row = stacks->rows;
         stacks->row_count && row < stacks->rows + stacks->row_count; row++)
        if (row->samples)
            samples[ends.sample_rows++] =
                (struct sample_count){row->address, row->context, row->build, row->samples, row->samples};
    return ends;
}
