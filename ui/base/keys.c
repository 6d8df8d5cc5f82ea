#include "ui/base/keys.h"

#include "probe/base/memory.h"

#include <stdio.h>

/* In the order of the key bar. */
// clang-format off
const struct binding bindings[] = {
    {SCOPE_EVERYWHERE, ACTION_HELP, {'?', 'h', PRESS_F1}, "this help", {NULL, "Help", 1}},
    {SCOPE_EVERYWHERE, ACTION_VIEW, {0}, NULL, {"1-9", "Go to", 8}},
    {SCOPE_EVERYWHERE, ACTION_LIST_VIEWS, {'v'}, "pick a view from the list of all", {NULL, "Views", 4}},
    {SCOPE_EVERYWHERE, ACTION_OTHER_CORE, {'O'}, "the other core, of two", {NULL, "Other core", 2}},
    {SCOPE_TABLES, ACTION_NEXT_PANE, {PRESS_TAB}, "next pane of the overview", {NULL, "Pane", 6}},
    {SCOPE_TABLES, ACTION_PREVIOUS_PANE, {PRESS_SHIFT_TAB}, "previous pane", {0}},
    {SCOPE_TABLES, ACTION_OPEN, {PRESS_ENTER}, "one level down: functions, source, instructions", {NULL, "Open", 3}},
    {SCOPE_TABLES, ACTION_DETAIL, {'i'}, "in detail: an interrupt's worst runs, a task's slices", {NULL, "Detail", 3}},
    {SCOPE_TABLES, ACTION_CALLERS, {'u'}, "up: a function's callers, with their shares", {NULL, "Callers", 4}},
    {SCOPE_TABLES, ACTION_CALL_TREE, {'a'}, "all calls from the top, by task and interrupt", {NULL, "All calls", 6}},
    {SCOPE_TABLES, ACTION_FLAME, {'f'}, "a flame graph; on a task, of where it waits", {NULL, "Flame", 5}},
    {SCOPE_TABLES, ACTION_TIME, {'T'}, "time a function's calls; elsewhere, show those that are timed", {NULL, "Time", 6}},
    {SCOPE_TABLES, ACTION_WAKES, {'W'}, "time a task from each wake until it runs, or stop", {NULL, "Wakes", 7}},
    {SCOPE_TABLES, ACTION_SORT_PREVIOUS, {'<'}, "sort by the previous column", {0}},
    {SCOPE_TABLES, ACTION_SORT_NEXT, {'>'}, "sort by the next column", {"<>", "Sort", 9}},
    {SCOPE_TABLES, ACTION_REVERSE, {'I', 'R'}, "reverse the order", {NULL, "Reverse", 13}},
    {SCOPE_TABLES, ACTION_SEARCH, {'/'}, "search by name", {NULL, "Search", 9}},
    {SCOPE_TABLES, ACTION_NEXT_MATCH, {'n'}, "next match", {0}},
    {SCOPE_TABLES, ACTION_PREVIOUS_MATCH, {'N'}, "previous match", {0}},
    {SCOPE_TABLES, ACTION_FILTER, {'\\', PRESS_F4}, "filter by name; Esc clears", {NULL, "Filter", 10}},
    {SCOPE_TABLES, ACTION_GROUP, {'o'}, "group samples by function, file or line", {NULL, "Group", 7}},
    {SCOPE_TABLES, ACTION_TREE, {'t'}, "show or hide all inlined functions, as a tree", {NULL, "Tree", 7}},
    {SCOPE_TABLES, ACTION_EXPAND, {'+', '='}, "open a branch of the tree", {0}},
    {SCOPE_TABLES, ACTION_COLLAPSE, {'-'}, "close the branch", {0}},
    {SCOPE_MOVING, ACTION_UP, {PRESS_UP, 'k'}, "previous row", {0}},
    {SCOPE_MOVING, ACTION_DOWN, {PRESS_DOWN, 'j'}, "next row", {0}},
    {SCOPE_MOVING, ACTION_PAGE_UP, {PRESS_PAGE_UP}, "previous page", {0}},
    {SCOPE_MOVING, ACTION_PAGE_DOWN, {PRESS_PAGE_DOWN, ' '}, "next page", {0}},
    {SCOPE_MOVING, ACTION_FIRST, {PRESS_HOME, 'g'}, "first row", {0}},
    {SCOPE_MOVING, ACTION_LAST, {PRESS_END, 'G'}, "last row", {0}},
    {SCOPE_MOVING, ACTION_RIGHT, {PRESS_RIGHT}, "more columns, or more of long lines", {0}},
    {SCOPE_MOVING, ACTION_LEFT, {PRESS_LEFT}, "back to the left", {0}},
    {SCOPE_CODE, ACTION_OPEN, {PRESS_ENTER}, "the line's instructions", {NULL, "Open", 3}},
    {SCOPE_CODE, ACTION_HOTTEST, {'H'}, "hottest line", {NULL, "Hottest", 4}},
    {SCOPE_CODE, ACTION_NEXT_MATCH, {'n'}, "next cooler line", {NULL, "Next", 4}},
    {SCOPE_CODE, ACTION_PREVIOUS_MATCH, {'N'}, "next hotter line", {0}},
    {SCOPE_CODE, ACTION_INLINED, {'s'}, "source of the line's inlined call", {NULL, "Inlined", 5}},
    {SCOPE_CODE, ACTION_EDIT, {'e'}, "edit the line in $VISUAL or $EDITOR", {NULL, "Edit", 5}},
    {SCOPE_DETAIL, ACTION_DOWN, {PRESS_DOWN, 'j'}, "choose a worst run or a function, and then scroll", {"Up Down", "Choose", 3}},
    {SCOPE_DETAIL, ACTION_OPEN, {PRESS_ENTER}, "the timeline at that run, or that function's source", {NULL, "Open", 2}},
    {SCOPE_TIMELINE, ACTION_OPEN, {PRESS_ENTER}, "the source lines that the run at the cursor spent its time on", {NULL, "Lines", 2}},
    {SCOPE_TIMELINE, ACTION_EXPAND, {'+', '='}, "zoom in, as the wheel does", {"+-", "Zoom", 2}},
    {SCOPE_TIMELINE, ACTION_COLLAPSE, {'-'}, "zoom out", {0}},
    {SCOPE_TIMELINE, ACTION_LEFT, {PRESS_LEFT}, "cursor back; moving it freezes the screen", {0}},
    {SCOPE_TIMELINE, ACTION_RIGHT, {PRESS_RIGHT}, "cursor on", {"Arrows", "Move", 5}},
    {SCOPE_TIMELINE, ACTION_UP, {PRESS_UP, 'k'}, "previous lane", {0}},
    {SCOPE_TIMELINE, ACTION_DOWN, {PRESS_DOWN, 'j'}, "next lane", {0}},
    {SCOPE_TIMELINE, ACTION_NEXT_MATCH, {'n'}, "to the lane's next start or end, to the cycle", {"nN", "Edge", 3}},
    {SCOPE_TIMELINE, ACTION_PREVIOUS_MATCH, {'N'}, "to its previous one", {0}},
    {SCOPE_TIMELINE, ACTION_MARK, {'m'}, "measure from here, or stop measuring", {NULL, "Measure", 3}},
    {SCOPE_TIMELINE, ACTION_HOTTEST, {'H'}, "to each worst case of the lane in turn", {NULL, "Worst", 4}},
    {SCOPE_TIMELINE, ACTION_PAGE_UP, {PRESS_PAGE_UP}, "pan back", {0}},
    {SCOPE_TIMELINE, ACTION_PAGE_DOWN, {PRESS_PAGE_DOWN, ' '}, "pan on", {0}},
    {SCOPE_TIMELINE, ACTION_FIRST, {PRESS_HOME, 'g'}, "to the oldest that is kept", {0}},
    {SCOPE_TIMELINE, ACTION_LAST, {PRESS_END, 'G'}, "to the newest", {0}},
    {SCOPE_TIMELINE, ACTION_JUMP, {'J'}, "to a time", {NULL, "Jump", 12}},
    {SCOPE_CONSOLE, ACTION_OPEN, {PRESS_ENTER}, "the timeline at that line", {NULL, "Timeline", 4}},
    {SCOPE_CONSOLE, ACTION_FOLLOW, {'F'}, "follow the newest line, or stop", {NULL, "Follow", 3}},
    {SCOPE_CONSOLE, ACTION_CONSOLE_PORT, {'0'}, "turn stimulus port 0 on or off; prints wait for the link", {NULL, "Port 0", 3}},
    {SCOPE_WATCH, ACTION_WATCH, {'A'}, "add a variable by name", {NULL, "Add", 2}},
    {SCOPE_FAULTS, ACTION_OPEN, {PRESS_ENTER}, "the timeline up to the fault, or the source of a place", {NULL, "Open", 2}},
    {SCOPE_FAULTS, ACTION_DOWN, {PRESS_DOWN, 'j'}, "choose a place, and then scroll", {"Up Down", "Choose", 3}},
    {SCOPE_FAULTS, ACTION_LEFT, {PRESS_LEFT}, "the fault before", {0}},
    {SCOPE_FAULTS, ACTION_RIGHT, {PRESS_RIGHT}, "the next fault", {"Left Right", "Other fault", 4}},
    {SCOPE_STACKS, ACTION_OPEN, {PRESS_ENTER}, "the function's source", {NULL, "Source", 2}},
    {SCOPE_STACKS, ACTION_EXPAND, {'+', '='}, "open a branch, or zoom in on a box", {"+-", "Open", 3}},
    {SCOPE_STACKS, ACTION_COLLAPSE, {'-'}, "close the branch, or zoom out", {0}},
    {SCOPE_STACKS, ACTION_CALLERS, {'u'}, "this function's callers", {NULL, "Callers", 3}},
    {SCOPE_STACKS, ACTION_CALL_TREE, {'a'}, "all calls from the top", {NULL, "All calls", 4}},
    {SCOPE_STACKS, ACTION_FLAME, {'f'}, "the flame graph, in which the arrows choose a box", {NULL, "Flame", 4}},
    {SCOPE_STACKS, ACTION_GROUP, {'o'}, "where tasks wait, or again where time is spent", {NULL, "Waits", 4}},
    {SCOPE_STEPS, ACTION_OPEN, {PRESS_ENTER}, "the function's source, with its samples", {NULL, "Source", 8}},
    {SCOPE_STEPS, ACTION_DOWN, {PRESS_DOWN, 'j'}, "next instruction or call; moving freezes the screen", {"Up Down", "Instruction", 3}},
    {SCOPE_STEPS, ACTION_RIGHT, {PRESS_RIGHT}, "next source line", {"Left Right", "Line", 2}},
    {SCOPE_STEPS, ACTION_LEFT, {PRESS_LEFT}, "the line before", {0}},
    {SCOPE_STEPS, ACTION_NEXT_MATCH, {'n'}, "next line, over calls and interrupts", {"nN", "Over", 3}},
    {SCOPE_STEPS, ACTION_PREVIOUS_MATCH, {'N'}, "the same backwards", {0}},
    {SCOPE_STEPS, ACTION_TREE, {'t'}, "a graph of the calls, or again the instructions", {NULL, "Calls", 2}},
    {SCOPE_EVERYWHERE, ACTION_STEPS, {'S'}, "step through traced instructions", {NULL, "Steps", 6}},
    {SCOPE_EVERYWHERE, ACTION_BACK, {PRESS_ESCAPE}, "one level up", {NULL, "Back", 2}},
    {SCOPE_SNAPSHOTS, ACTION_FREEZE, {'p', 'Z'}, "freeze or resume; capture goes on", {NULL, "Freeze", 4}},
    {SCOPE_SNAPSHOTS, ACTION_OLDER, {'['}, "the snapshot that was frozen before this one", {"[]", "Snapshots", 5}},
    {SCOPE_SNAPSHOTS, ACTION_NEWER, {']'}, "the one after it", {0}},
    {SCOPE_SNAPSHOTS, ACTION_SAVE, {'w'}, "write the snapshot on show to a new file", {NULL, "Save", 10}},
    {SCOPE_SNAPSHOTS, ACTION_BASELINE, {'b'}, "make it a baseline: tables show the change", {NULL, "Baseline", 11}},
    {SCOPE_SNAPSHOTS, ACTION_DROP_BASELINE, {'B'}, "drop the baseline", {0}},
    {SCOPE_REPLAY, ACTION_PAUSE, {'P'}, "pause or play", {NULL, "Pause", 10}},
    {SCOPE_REPLAY, ACTION_STEP, {'.'}, "one window on", {",.", "Step", 4}},
    {SCOPE_REPLAY, ACTION_STEP_BACK, {','}, "one window back", {0}},
    {SCOPE_REPLAY, ACTION_FASTER, {'}'}, "twice as fast", {"{}", "Speed", 12}},
    {SCOPE_REPLAY, ACTION_SLOWER, {'{'}, "half as fast", {0}},
    {SCOPE_REPLAY, ACTION_SKIP, {')'}, "ten windows on", {0}},
    {SCOPE_REPLAY, ACTION_SKIP_BACK, {'('}, "ten windows back", {0}},
    {SCOPE_REPLAY, ACTION_JUMP, {'J'}, "jump to a time", {NULL, "Jump", 12}},
    {SCOPE_EVERYWHERE, ACTION_FAULTS, {'x'}, "faults: the cause, the backtrace and what led up to each", {NULL, "Faults", 1}},
    {SCOPE_EVERYWHERE, ACTION_INVERSION, {'V'}, "the worst priority inversion", {NULL, "Inversion", 2}},
    {SCOPE_EVERYWHERE, ACTION_HEALTH, {'!'}, "health: warnings, notes and losses", {NULL, "Health", 6}},
    {SCOPE_EVERYWHERE, ACTION_LEAVE, {'q'}, "one level up, or quit at the top", {NULL, "Quit", 1}},
    {SCOPE_EVERYWHERE, ACTION_QUIT, {'Q', PRESS_F10, PRESS_CONTROL_C}, "quit", {NULL, "Quit", 1}},
    {SCOPE_EVERYWHERE, ACTION_WINDOW, {'z'}, "the last window, or all since the start", {NULL, "Window", 7}},
    {SCOPE_EVERYWHERE, ACTION_INTERVAL, {'d'}, "set the length of a window", {NULL, "Interval", 14}},
    {SCOPE_EVERYWHERE, ACTION_CYCLES, {'c'}, "durations in cycles, or as time", {NULL, "Cycles", 12}},
    {SCOPE_EVERYWHERE, ACTION_REDRAW, {PRESS_CONTROL_L}, "redraw", {0}},
};
// clang-format on
const size_t binding_count = COUNT_OF(bindings);

enum action keys_action(int key)
{
    if (key >= '1' && key <= '9')
        return ACTION_VIEW;
    for (size_t i = 0; key != PRESS_NONE && i < binding_count; i++)
        for (size_t k = 0; k < BINDING_KEYS; k++)
            if (bindings[i].keys[k] == key)
                return bindings[i].action;
    return ACTION_NONE;
}

const struct binding *keys_binding(enum action action, enum key_scope scope)
{
    const struct binding *first = NULL;
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
        if (binding->action == action && (!first || binding->scope == scope))
            first = binding;
    return first;
}

struct key_name keys_name(int key)
{
    static const struct {
        int key;
        struct key_name name;
    } names[] = {
        {' ', {"Space"}},
        {PRESS_TAB, {"Tab"}},
        {PRESS_ENTER, {"Enter"}},
        {PRESS_ESCAPE, {"Esc"}},
        {PRESS_UP, {"Up"}},
        {PRESS_DOWN, {"Down"}},
        {PRESS_LEFT, {"Left"}},
        {PRESS_RIGHT, {"Right"}},
        {PRESS_PAGE_UP, {"PgUp"}},
        {PRESS_PAGE_DOWN, {"PgDn"}},
        {PRESS_HOME, {"Home"}},
        {PRESS_END, {"End"}},
        {PRESS_SHIFT_TAB, {"Shift-Tab"}},
        {PRESS_F1, {"F1"}},
        {PRESS_F4, {"F4"}},
        {PRESS_F10, {"F10"}},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].key == key)
            return names[i].name;
    struct key_name name;
    snprintf(name.text, sizeof name.text, key < ' ' ? "Ctrl-%c" : "%c", key < ' ' ? key + '@' : key);
    return name;
}
