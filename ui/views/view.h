/* A view fills a pane. A new one has a file of its own, and a row in top_views[] or a view that opens it. */
#ifndef ITMTOP_UI_VIEWS_VIEW_H
#define ITMTOP_UI_VIEWS_VIEW_H

#include "src/query/hotspots.h"
#include "src/snapshot/timeline.h"
#include "ui/base/editor.h"
#include "ui/base/keys.h"
#include "ui/base/scene.h"
#include "ui/widgets/table.h"

enum group_by {
    GROUP_BY_FUNCTION,
    GROUP_BY_FILE,
    GROUP_BY_LINE,
};

/* What a view shows: a context, a range of time, or a place in the code. */
struct view_subject {
    struct cycle_range range; /* for the timeline to show, or the samples to come from */
    enum key_scope scope;     /* for help */
    size_t top;               /* for the list of views: the row of top_views[] to start on */
    uint16_t context;
    uint16_t build;
    uint32_t address; /* of a function */
    struct inlined_call call;
    const char *file; /* with `line`, a line of that call */
    uint32_t line;
    bool at_sample; /* the call and the line are yet to be found, from `sample`; see code_subject_at() */
    uint32_t sample;
    enum group_by grouping;
    bool tree;            /* by function, with all that is inlined */
    bool of_slowest_call; /* the steps are those */
    bool of_waits;        /* the stacks are those in which tasks wait */
};

#define EVERYTHING ((struct view_subject){.context = CONTEXT_ANY})

struct view_result {
    bool handled;
    const struct view_type *open; /* one level down, or NULL */
    struct view_subject subject;
    const struct top_view *top; /* to show in place of all open views, or NULL */
    bool excerpt;               /* from there on, only the samples in the subject's range count */
    bool latest;                /* first show the latest snapshot, since a frozen one lacks the subject */
    bool freeze;                /* keep the snapshot, which the user is now exploring */
    enum timing_wish {
        TIMING_WISH_NONE,
        TIMING_WISH_START,
        TIMING_WISH_STOP,
    } timing;           /* for the subject's function */
    bool toggles_wakes; /* of the subject's task */
};

/* The first member of each view's own struct, which starts out zeroed. */
struct view {
    const struct view_type *type;
    struct view_subject subject;
    const struct scene *scene;
    uint64_t serial;     /* of the scene at the last refresh */
    struct table *table; /* if the type has a model, whose data is the view */
    struct view *pane;   /* the pane in focus, in a view that is made of others */
    struct {
        uint64_t serial; /* of the baseline that its table has, or 0 */
        size_t rows;
        struct figure pending, pending_then; /* the load whose lines its rows await, and the baseline's */
    } compared;
    int wanted_height; /* as a pane of the overview */
};

/* Only `draw` is required. */
struct view_type {
    const char *name;
    size_t size;
    enum action actions[12]; /* those of its own that the key bar offers */
    enum key_scope scope;
    const struct table_model *model;
    bool shows_detail; /* of the context under its cursor, beneath it, where there is room */
    void (*open)(struct view *view);
    void (*close)(struct view *view);
    /* Called first whenever the scene has changed, since pointers into the old scene are then invalid. */
    void (*refresh)(struct view *view);
    void (*draw)(struct view *view, struct canvas canvas, bool focused);
    /* For document_draw(). It starts at row `y`, which may be above the canvas, and returns the next row. */
    int (*write)(struct canvas canvas, int y, const struct view *view);
    /* An unhandled action goes to the view's table, and then to the screen. */
    struct view_result (*act)(struct view *view, enum action action);
    /* Moves the focus to the pane at a place on the screen. */
    void (*point)(struct view *view, struct point point);
    /* For a click or a turn of the wheel. If it is unhandled, it goes to the view's table. */
    struct view_result (*click)(struct view *view, int key, struct point point);
    /* Puts the view's cursor at a cycle of the timeline. */
    void (*go_to)(struct view *view, uint64_t cycle);
    /* What an editor should open. False if there is nothing. */
    bool (*edit)(struct view *view, struct edit *edit);
};

#define TABLE_ACTIONS ACTION_OPEN, ACTION_SORT_NEXT, ACTION_REVERSE

extern const struct view_type overview_view, interrupts_view, tasks_view, functions_view, timeline_view;
extern const struct view_type console_view, calls_view, spans_view, watch_view, timed_view, faults_view;
extern const struct view_type concerns_view, call_tree_view, callers_view, flame_view, steps_view;
extern const struct view_type detail_view, source_view, instructions_view, help_view, health_view, list_view;

/* The list of views offers every row of top_views[], and the keys 1 to 9 show the first rows directly. */
#define VIEW_DIGITS 9
struct top_view {
    const struct view_type *type;
    const char *summary;
};
extern const struct top_view top_views[];
extern const size_t top_view_count;
/* The digit that shows a view, or 0. */
char view_key(const struct view_type *type);

struct view *view_open(const struct view_type *type, struct view_subject subject);
void view_close(struct view *view);
void view_refresh(struct view *view, const struct scene *scene);
void view_draw(struct view *view, const struct scene *scene, struct canvas canvas, bool focused);
struct view_result view_act(struct view *view, const struct scene *scene, enum action action);

/* field_metric(), for a view whose rows are the scene's. */
static inline const struct metric *view_fill_metric(const struct view *view, size_t row, size_t column,
                                                    struct field *field)
{
    const struct metric_source source = {.figures = view->scene->figures, .firmware = view->scene->names};
    return field_metric(field, view->table, row, column, source, view->scene->style);
}

/* The `act` of a table whose rows are identified by context: Enter opens that context's functions. */
struct view_result view_act_on_contexts(struct view *view, enum action action);

#endif
