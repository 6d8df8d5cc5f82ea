#include "ui/views/code.h"

#include "probe/base/memory.h"

struct view_subject code_subject_at(struct image_store *store, uint16_t context, uint16_t build,
                                    uint32_t address)
{
    /* Samples with no PC, such as sleep, have no line, and count under build 0. */
    if (address == ADDRESS_SLEEP || address == ADDRESS_PROHIBITED || address == ADDRESS_OTHER)
        return (struct view_subject){.context = context, .address = address};
    const struct function *function = firmware_function_at(image_store_firmware(store, build), address);
    return (struct view_subject){.context = context,
                                 .build = build,
                                 .address = function ? function->address : address,
                                 .at_sample = true,
                                 .sample = address};
}

const struct hot_function *code_find(const struct hot_functions *hot, struct view_subject subject)
{
    for (size_t i = 0; i < hot->count; i++)
        if (hot->rows[i].address == subject.address && hot->rows[i].build == subject.build)
            return &hot->rows[i];
    return NULL;
}

struct heat {
    size_t row;
    uint64_t weight; /* 0 for no row */
};

static bool precedes(struct heat a, struct heat b, bool backwards)
{
    return a.row != b.row && (a.weight != b.weight ? a.weight > b.weight : a.row < b.row) != backwards;
}

bool code_walk(struct view *view, enum action action, size_t rows,
               uint64_t (*weigh)(const struct view *view, size_t row))
{
    const bool backwards = action == ACTION_PREVIOUS_MATCH;
    if (action != ACTION_HOTTEST && action != ACTION_NEXT_MATCH && !backwards)
        return false;
    struct heat from = {0}, first = {0}, next = {0};
    if (action != ACTION_HOTTEST && table_choose(view->table, &from.row))
        from.weight = weigh(view, from.row);
    for (size_t row = 0; row < rows; row++) {
        const struct heat heat = {row, weigh(view, row)};
        if (!heat.weight)
            continue;
        if (!first.weight || precedes(heat, first, backwards))
            first = heat;
        if (from.weight && precedes(from, heat, backwards) &&
            (!next.weight || precedes(heat, next, backwards)))
            next = heat;
    }
    if (first.weight)
        table_centre(view->table, next.weight ? next.row : first.row);
    return true;
}

struct canvas code_draw_above(struct canvas canvas, enum role role, const char *text)
{
    if (!text)
        return canvas;
    const struct canvas upper =
        canvas_part(canvas_inset(canvas), (struct rect){0, 0, canvas.width, canvas.height / 2});
    const int end = canvas_paragraph(upper, 0, 0, role, text);
    return canvas_below(canvas, MIN_OF(end + 1, upper.height));
}
