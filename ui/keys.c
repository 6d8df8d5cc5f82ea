#include "ui/keys.h"

#include "probe/base/memory.h"

#include <stdio.h>

const struct binding bindings[] = {
    {ACTION_HELP, {'?', 'h', PRESS_F1}, "this help", {NULL, "Help", 1}},
    {ACTION_VIEW, {0}, NULL, {NULL, "View", 4}},
    {ACTION_NEXT_PANE, {PRESS_TAB}, "next pane of the overview", {NULL, "Pane", 8}},
    {ACTION_PREVIOUS_PANE, {PRESS_SHIFT_TAB}, "previous pane", {0}},
    {ACTION_OPEN, {PRESS_ENTER}, "one level down: functions, source, instructions", {NULL, "Open", 3}},
    {ACTION_BACK, {PRESS_ESCAPE}, "one level up", {NULL, "Back", 3}},
    {ACTION_DETAIL, {'i'}, "an interrupt in detail", {NULL, "Detail", 8}},
    {ACTION_HOTTEST, {'H'}, "hottest line of the source", {NULL, "Hottest", 5}},
    {ACTION_SORT_PREVIOUS, {'<'}, "sort by the previous column", {0}},
    {ACTION_SORT_NEXT, {'>'}, "sort by the next column", {"<>", "Sort", 9}},
    {ACTION_REVERSE, {'I', 'R'}, "reverse the order", {NULL, "Reverse", 10}},
    {ACTION_FREEZE, {'p', 'Z'}, "freeze or resume; capture goes on", {NULL, "Freeze", 5}},
    {ACTION_WINDOW, {'z'}, "the last window, or all since the start", {NULL, "Window", 7}},
    {ACTION_HEALTH, {'!'}, "health: warnings, notes and losses", {NULL, "Health", 6}},
    {ACTION_LEAVE, {'q'}, "one level up, or quit at the top", {NULL, "Quit", 2}},
    {ACTION_QUIT, {'Q', PRESS_F10, PRESS_CONTROL_C}, "quit", {NULL, "Quit", 2}},
    {ACTION_SEARCH, {'/'}, "search the table by name", {NULL, "Search", 9}},
    {ACTION_NEXT_MATCH, {'n'}, "next match, or next hot line", {NULL, "Next", 6}},
    {ACTION_PREVIOUS_MATCH, {'N'}, "previous match, or hot line", {0}},
    {ACTION_FILTER, {'\\', PRESS_F4}, "filter the table by name; Esc clears", {NULL, "Filter", 10}},
    {ACTION_CYCLES, {'c'}, "durations in cycles, or as time", {NULL, "Cycles", 12}},
    {ACTION_BASELINE, {'b'}, "make this a baseline: tables show the change", {NULL, "Baseline", 11}},
    {ACTION_DROP_BASELINE, {'B'}, "drop the baseline", {0}},
    {ACTION_INLINED, {'s'}, "source of the line's inlined call", {NULL, "Inlined", 6}},
    {ACTION_EDIT, {'e'}, "edit the line in $VISUAL or $EDITOR", {NULL, "Edit", 6}},
    {ACTION_GROUP, {'o'}, "group samples by function, file or line", {NULL, "Group", 7}},
    {ACTION_TREE, {'t'}, "show or hide all inlined functions, as a tree", {NULL, "Tree", 7}},
    {ACTION_EXPAND, {'+', '='}, "zoom in, or open a branch of the tree", {0}},
    {ACTION_COLLAPSE, {'-'}, "zoom out, or close the branch", {0}},
    {ACTION_UP, {PRESS_UP, 'k'}, "previous row", {0}},
    {ACTION_DOWN, {PRESS_DOWN, 'j'}, "next row", {0}},
    {ACTION_PAGE_UP, {PRESS_PAGE_UP}, "previous page", {0}},
    {ACTION_PAGE_DOWN, {PRESS_PAGE_DOWN, ' '}, "next page", {0}},
    {ACTION_FIRST, {PRESS_HOME, 'g'}, "first row", {0}},
    {ACTION_LAST, {PRESS_END, 'G'}, "last row", {0}},
    {ACTION_RIGHT, {PRESS_RIGHT}, "more columns, or more of long lines", {0}},
    {ACTION_LEFT, {PRESS_LEFT}, "back to the left", {0}},
    {ACTION_REDRAW, {PRESS_CONTROL_L}, "redraw", {0}},
};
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
