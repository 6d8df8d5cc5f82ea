/* The keys, from their table, and how to read the figures. */
#include "probe/base/memory.h"
#include "ui/views/document.h"

enum {
    KEYS_WIDTH = 15,
    TWO_COLUMN_WIDTH = 120,
};

static const char *const headings[SCOPE_COUNT] = {
    [SCOPE_TABLES] = "TABLES",         [SCOPE_CODE] = "SOURCE AND INSTRUCTIONS",
    [SCOPE_TIMELINE] = "TIMELINE",     [SCOPE_CONSOLE] = "CONSOLE",
    [SCOPE_WATCH] = "WATCH",           [SCOPE_DETAIL] = "DETAIL",
    [SCOPE_EVERYWHERE] = "EVERYWHERE", [SCOPE_SNAPSHOTS] = "SNAPSHOTS",
    [SCOPE_REPLAY] = "IN A REPLAY",    [SCOPE_MOVING] = "MOVING",
    [SCOPE_FAULTS] = "FAULTS",         [SCOPE_STACKS] = "CALL STACKS",
    [SCOPE_STEPS] = "STEPS",
};

static int write_entry(struct canvas canvas, int y, const char *term, const char *meaning)
{
    canvas_text(canvas, 0, y, ROLE_KEY, term);
    return canvas_paragraph(canvas, KEYS_WIDTH, y, ROLE_TEXT, meaning);
}

static int write_views(struct canvas canvas, int y)
{
    int x = 0;
    for (size_t i = 0; i <= MIN_OF(top_view_count, VIEW_DIGITS); i++) {
        const bool has_digit = i < MIN_OF(top_view_count, VIEW_DIGITS);
        const char *name = has_digit ? top_views[i].type->name : "All views";
        if (x + 2 + canvas_measure(canvas, name) > canvas.width) {
            x = 0;
            y++;
        }
        x = canvas_print(canvas, x, y, ROLE_KEY, "%c ",
                         has_digit ? view_key(top_views[i].type)
                                   : keys_binding(ACTION_LIST_VIEWS, SCOPE_EVERYWHERE)->keys[0]);
        x = canvas_text(canvas, x, y, ROLE_TEXT, name) + SLOT_GAP;
    }
    return y + 2;
}

static int write_lanes(struct canvas canvas, int y)
{
    const struct symbols *symbols = canvas.symbols;
    y = write_entry(canvas, y, symbols->solid, "running; a lower mark if only for part of the column");
    y = write_entry(canvas, y, symbols->horizontal, "preempted by a lane above");
    y = write_entry(canvas, y, symbols->hatched, "a run that was not measured, so its ends are uncertain");
    y = write_entry(canvas, y, symbols->dot,
                    "in the lane of samples: a PC sample, or z one of a sleeping core");
    y = write_entry(canvas, y, symbols->track, "no longer kept");
    return write_entry(canvas, y, "! \" H R",
                       "in the lane of events: lost trace, a console line, a halt, a reset");
}

static int write_section(struct canvas canvas, int y, enum key_scope scope)
{
    canvas_text(canvas, 0, y++, ROLE_HEADING, headings[scope]);
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++) {
        if (!binding->help || binding->scope != scope)
            continue;
        for (int k = 0, x = 0; k < BINDING_KEYS && binding->keys[k]; k++)
            x = canvas_text(canvas, x, y, ROLE_KEY, keys_name(binding->keys[k]).text) + 1;
        y = write_entry(canvas, y, "", binding->help);
    }
    return (scope == SCOPE_TIMELINE ? write_lanes(canvas, y) : y) + 1;
}

static int write_common_keys(struct canvas canvas, int y)
{
    for (enum key_scope scope = SCOPE_EVERYWHERE; scope < SCOPE_COUNT; scope++)
        y = write_section(canvas, y, scope);
    return y;
}

static int write_other_keys(struct canvas canvas, int y, enum key_scope own)
{
    for (enum key_scope scope = 0; scope < SCOPE_EVERYWHERE; scope++)
        y = scope == own ? y : write_section(canvas, y, scope);
    return y;
}

static int write_glossary(struct canvas canvas, int y, const struct scene *scene)
{
    const char *const terms[][2] = {
        {"~", "an estimate, from samples or the host's clock"},
        {scene->style.ascii ? ">=" : "≥", "a lower bound: trace was lost, so the truth may be higher"},
        {"-", "not measured"},
        {"self time",
         "a handler's own time, less the handlers nested in it: MEAN, MIN, P50, P99, MAX and WORST"},
        {"WALL", "from entry to exit, with the handlers nested in it"},
        {"MAX, WORST", "the longest run in the window, and since the start"},
        {"LATE", "the longest that a periodic interrupt has had to wait"},
        {"JITTER", "the longest period less the shortest"},
        {"DEPTH", "the deepest nesting; 1 if it only interrupted thread mode"},
        {"LONGEST", "a task's longest slice between switches, less interrupts"},
        {"SHARE", "a line's part of its function's samples"},
        {canvas.symbols->closed, "after a function: others are inlined in it, and + shows them"},
        {"HOTTEST LINE", "a function's own, so inlined code counts at the line that calls it"},
        {"SELF", "a function's load less that of the functions inlined in it"},
        {"OF IT", "a caller's part of the function's time"},
        {"ERROR", "the most by which TOTAL is off, 99 times in 100"},
        {"HISTORY", "the load in each window, the newest at the right; a table's rows share one scale"},
        {"runs timed", "runs with both ends seen and stamped on time; only these enter the times"},
        {"unknown", "time that the trace does not account for"},
    };
    canvas_text(canvas, 0, y++, ROLE_HEADING, "FIGURES");
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        y = write_entry(canvas, y, terms[i][0], terms[i][1]);
    return y;
}

/* The keys of the view that it was opened from come first. */
static int write_help(struct canvas canvas, int y, const struct view *view)
{
    const enum key_scope own = view->subject.scope;
    y = write_views(canvas, y);
    if (canvas.width < TWO_COLUMN_WIDTH) {
        y = write_common_keys(canvas, write_section(canvas, y, own));
        return write_glossary(canvas, write_other_keys(canvas, y, own), view->scene);
    }
    const int half = canvas.width / 2;
    const struct canvas left = canvas_part(canvas, (struct rect){0, 0, half - SLOT_GAP, canvas.height});
    const struct canvas right = canvas_part(canvas, (struct rect){half, 0, half, canvas.height});
    const int left_end = write_other_keys(left, write_section(left, y, own), own) - 1;
    const int right_end = write_glossary(right, write_common_keys(right, y), view->scene);
    return MAX_OF(left_end, right_end);
}

const struct view_type help_view = {
    .name = "Help",
    .size = sizeof(struct document),
    .draw = document_draw,
    .write = write_help,
    .act = document_act,
};
