/* What the details of an interrupt and of a task share: a page of sections, whose first rows can be opened.
 */
#ifndef ITMTOP_UI_VIEWS_DETAIL_H
#define ITMTOP_UI_VIEWS_DETAIL_H

#include "ui/views/view.h"

#define DETAIL_FIGURE_END 10 /* the column at which a row's figure ends */
#define DETAIL_TEXT_START 12
#define DETAIL_ROWS 6 /* of a list */
#define DETAIL_LINK_LIMIT (WORST_RUN_LIMIT + DETAIL_ROWS)

struct detail {
    struct view view;
    struct scroll scroll;
    struct hot_functions hot;
    size_t chosen;

    /* As last drawn. */
    struct link {
        struct rect place; /* on the screen */
        int row;           /* of the page */
        struct view_result outcome;
    } links[DETAIL_LINK_LIMIT];
    size_t link_count;
};

/* A column of it, being written. */
struct page {
    struct detail *detail;
    const struct scene *scene;
    struct format_style style;
    struct canvas canvas;
    int y; /* may be above the canvas */
};

void page_heading(struct page *page, const char *text);
void page_remark(struct page *page, const char *text);
void page_right(const struct page *page, int end, enum role role, const char *text);
void page_row(struct page *page, const char *figure, const char *text);
/* Makes the row that was written last one that can be chosen and opened. */
void page_link(struct page *page, const struct view_type *type, struct view_subject subject);

void page_functions(struct page *page);
void page_preemptions(struct page *page, bool as_victim);

/* The two parts go side by side where there is room, else one after the other. */
struct detail_parts {
    void (*first)(struct page *page);
    void (*second)(struct page *page);
};

void detail_draw(struct view *view, struct canvas canvas, bool focused, struct detail_parts parts);
void detail_refresh(struct view *view);
void detail_close(struct view *view);
struct view_result detail_act(struct view *view, enum action action);
struct view_result detail_click(struct view *view, int key, struct point point);

#define DETAIL_ACTIONS ACTION_OPEN, ACTION_DOWN, ACTION_CYCLES

#endif
