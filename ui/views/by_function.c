/* Samples by ELF function. A function that is open has those inlined in it below it, as a tree. */
#include "probe/base/memory.h"
#include "src/query/hot_calls.h"
#include "ui/views/grouping.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HIDDEN SIZE_MAX

/* The row's index in `toggled`, or their count if it is not there. */
static size_t find_toggled(const struct sample_groups *groups, uint64_t identity)
{
    size_t i = 0;
    while (i < groups->toggled.count && groups->toggled.identities[i] != identity)
        i++;
    return i;
}

static bool is_open(const struct sample_groups *groups, uint64_t identity)
{
    return groups->view.subject.tree != (find_toggled(groups, identity) < groups->toggled.count);
}

void by_function_toggle(struct sample_groups *groups, const struct group_row *row)
{
    const size_t found = find_toggled(groups, row->identity);
    if (found < groups->toggled.count)
        groups->toggled.identities[found] = groups->toggled.identities[--groups->toggled.count];
    else
        APPEND(groups->toggled.identities, groups->toggled.count, groups->toggled.capacity, row->identity);
}

bool by_function_is_closed(const struct sample_groups *groups, const struct group_row *row)
{
    if (row->inlining.known)
        return row->inlining.has_children && !row->inlining.open;
    return !row->place && row->function &&
           hot_calls_exist(&groups->hot, row->function, groups->view.scene->store);
}

static void add_tree(struct sample_groups *groups, const struct hot_function *function)
{
    const struct scene *scene = groups->view.scene;
    struct hot_calls calls = hot_calls_collect(&groups->hot, function, scene->store);
    const bool partial = is_noticeable(figures_sample_load(scene->figures, calls.pending_weight));
    size_t *row_of = must_calloc(calls.count, sizeof *row_of);
    for (size_t i = 0; i < calls.count; i++) {
        const struct hot_call *call = &calls.rows[i];
        const size_t parent = i ? row_of[call->parent] : OUTLINE_ROOT;
        row_of[i] = i && (parent == HIDDEN || !groups->rows[parent].inlining.open) ? HIDDEN : groups->count;
        if (row_of[i] == HIDDEN)
            continue;
        const uint64_t identity = i ? grouping_identify(groups->rows[parent].identity, (uintptr_t)call->name)
                                    : grouping_identify_function(function);
        grouping_add(groups, (struct group_row){.identity = identity,
                                                .parent = parent,
                                                .samples = call->samples,
                                                .weight = call->weight,
                                                .partial = partial && i,
                                                .function = function,
                                                .inlining = {.known = true,
                                                             .call = call->call,
                                                             .self_weight = call->self_weight,
                                                             .self_partial = partial,
                                                             .has_children = call->first_child != 0,
                                                             .open = is_open(groups, identity)}});
    }
    groups->pending_weight += calls.pending_weight;
    free(row_of);
    hot_calls_free(&calls);
}

static void collect(struct sample_groups *groups)
{
    groups->labels = namesakes_label(&groups->hot, groups->view.scene->store);
    for (size_t i = 0; i < groups->hot.count; i++) {
        const struct hot_function *function = &groups->hot.rows[i];
        const uint64_t identity = grouping_identify_function(function);
        if (is_open(groups, identity))
            add_tree(groups, function);
        else
            grouping_add(groups, (struct group_row){.identity = identity,
                                                    .parent = OUTLINE_ROOT,
                                                    .samples = function->samples,
                                                    .weight = function->weight,
                                                    .function = function});
    }
}

/* Interned; may be NULL. */
static const char *inlined_name(const struct group_row *row)
{
    return inlined_call_frame(row->inlining.call, row->inlining.call.sample)->function;
}

static void fill_name(const struct sample_groups *groups, const struct group_row *row, struct field *field)
{
    if (row->parent != OUTLINE_ROOT) {
        const char *name = inlined_name(row);
        field_symbol(field, ROLE_TEXT, name ? name : "(inlined code)");
        return;
    }
    const struct namesake_label *label = &groups->labels[row->function - groups->hot.rows];
    field_symbol(field, row->function->address == ADDRESS_SLEEP ? ROLE_DIM : ROLE_TEXT,
                 name_function(row->function, &field->buffer));
    field->note = label->text[0] ? label->text : NULL;
    field->note_if_shortened = label->only_if_shortened;
}

/* The line that Enter opens at. */
static void fill_line(const struct sample_groups *groups, const struct group_row *row, struct field *field)
{
    if (!row->function->function)
        return;
    struct hot_lines lines =
        hot_lines_of_call(&groups->hot, row->function, groups->view.scene->store, row->inlining.call);
    if (!lines.pending && lines.count)
        grouping_fill_line(field, ROLE_DIM, name_of_file(lines.rows[0].file), lines.rows[0].line);
    hot_lines_free(&lines);
}

static const char *make_key(const struct sample_groups *groups, const struct group_row *row,
                            struct name_buffer *buffer)
{
    struct hot_function function = *row->function;
    function.outdated = false; /* a name is the same in every build */
    const char *name = name_function(&function, buffer);
    if (row->parent == OUTLINE_ROOT)
        return name;

    /* The names on the way to it could fill any buffer, so a hash stands for them. */
    uint64_t path = 0;
    for (; row->parent != OUTLINE_ROOT; row = &groups->rows[row->parent])
        path = grouping_identify(path, (uintptr_t)inlined_name(row));
    for (; *name; name++)
        path = grouping_identify(path, (uint8_t)*name);
    snprintf(buffer->text, sizeof buffer->text, "%" PRIx64 BASELINE_ROW_KEY_END, path);
    return buffer->text;
}

static struct view_result open_source(const struct sample_groups *groups, const struct group_row *row)
{
    return (struct view_result){.handled = true,
                                .open = &source_view,
                                .subject = {.context = groups->view.subject.context,
                                            .build = row->function->build,
                                            .address = row->function->address,
                                            .call = row->inlining.call}};
}

const struct grouping by_function = {
    .title = "",
    .name_title = "FUNCTION",
    .detail_title = "HOTTEST LINE",
    .collect = collect,
    .fill_name = fill_name,
    .fill_detail = fill_line,
    .key = make_key,
    .open = open_source,
};
