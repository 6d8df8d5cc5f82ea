/* Keys, and the actions that they stand for. Help and the key bar are built from this one table. */
#ifndef ITMTOP_UI_BASE_KEYS_H
#define ITMTOP_UI_BASE_KEYS_H

#include <stddef.h>

/* A key is a byte of text, or one of these. */
enum {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_CONTROL_C = 3,
    PRESS_CONTROL_L = 12,
    PRESS_ENTER = '\r',
    PRESS_CONTROL_U = 21,
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_SHIFT_TAB,
    PRESS_F1,
    PRESS_F4,
    PRESS_F10,
    PRESS_CLICK, /* this and the next two have a position; see terminal_pointer() */
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_OTHER,
};

enum action {
    ACTION_NONE,
    ACTION_HELP,
    ACTION_HEALTH,
    ACTION_OTHER_CORE,
    ACTION_FAULTS,
    ACTION_INVERSION,
    ACTION_VIEW, /* the digits 1 to 9, for the first rows of top_views[] */
    ACTION_LIST_VIEWS,
    ACTION_NEXT_PANE,
    ACTION_PREVIOUS_PANE,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_DETAIL,
    ACTION_TIME,
    ACTION_WAKES,
    ACTION_HOTTEST,
    ACTION_INLINED,
    ACTION_EDIT,
    ACTION_SORT_PREVIOUS,
    ACTION_SORT_NEXT,
    ACTION_REVERSE,
    ACTION_SEARCH,
    ACTION_FILTER,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_CYCLES,
    ACTION_BASELINE,
    ACTION_DROP_BASELINE,
    ACTION_FREEZE,
    ACTION_WINDOW,
    ACTION_GROUP,
    ACTION_TREE,
    ACTION_CALLERS,
    ACTION_CALL_TREE,
    ACTION_FLAME,
    ACTION_STEPS,
    ACTION_EXPAND, /* this and the next also zoom */
    ACTION_COLLAPSE,
    ACTION_MARK,
    ACTION_FOLLOW,
    ACTION_CONSOLE_PORT,
    ACTION_WATCH,
    ACTION_OLDER,
    ACTION_NEWER,
    ACTION_SAVE,
    ACTION_INTERVAL,
    ACTION_PAUSE,
    ACTION_STEP,
    ACTION_STEP_BACK,
    ACTION_FASTER,
    ACTION_SLOWER,
    ACTION_SKIP,
    ACTION_SKIP_BACK,
    ACTION_JUMP,
    ACTION_REDRAW,
    ACTION_LEAVE,
    ACTION_QUIT,
    ACTION_COUNT
};

#define BINDING_KEYS 3

/* The sections of help. A key has one action everywhere, but each section may describe it anew. */
enum key_scope {
    SCOPE_TABLES,
    SCOPE_CODE,
    SCOPE_TIMELINE,
    SCOPE_CONSOLE,
    SCOPE_WATCH,
    SCOPE_DETAIL,
    SCOPE_FAULTS,
    SCOPE_STACKS,
    SCOPE_STEPS,
    SCOPE_EVERYWHERE,
    SCOPE_SNAPSHOTS,
    SCOPE_REPLAY,
    SCOPE_MOVING,
    SCOPE_COUNT
};

struct binding {
    enum key_scope scope;
    enum action action;
    int keys[BINDING_KEYS];
    const char *help;
    struct {
        const char *keys; /* NULL for the name of the first key */
        const char *text; /* NULL if the key bar never shows this row */
        int rank;         /* the lowest stay when the bar is short */
    } bar;
};

extern const struct binding bindings[];
extern const size_t binding_count;

enum action keys_action(int key);
/* The action's row for that scope, else its first. */
const struct binding *keys_binding(enum action action, enum key_scope scope);

struct key_name {
    char text[12];
};
struct key_name keys_name(int key);

#endif
