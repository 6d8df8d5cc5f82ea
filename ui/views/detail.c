#include "ui/views/detail.h"

#include "probe/base/memory.h"
#include "ui/base/short_name.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TWO_COLUMN_WIDTH = 114
};

void page_heading(struct page *page, const char *text)
{
    canvas_fit(page->canvas, 0, page->y + 1, page->canvas.width, ROLE_HEADING, text);
    page->y += 2;
}

void page_remark(struct page *page, const char *text)
{
    page->y = canvas_paragraph(page->canvas, 0, page->y, ROLE_DIM, text);
}

void page_right(const struct page *page, int end, enum role role, const char *text)
{
    canvas_text(page->canvas, end - canvas_measure(page->canvas, text), page->y, role, text);
}

void page_row(struct page *page, const char *figure, const char *text)
{
    page_right(page, DETAIL_FIGURE_END, ROLE_STRONG, figure);
    canvas_fit(page->canvas, DETAIL_TEXT_START, page->y++, page->canvas.width, ROLE_TEXT, text);
}

void page_link(struct page *page, const struct view_type *type, struct view_subject subject)
{
    struct detail *detail = page->detail;
    const struct canvas canvas = page->canvas;
    const int y = page->y - 1;
    if (detail->link_count == detail->chosen && y >= 0 && y < canvas.height)
        canvas_highlight(canvas, y, ROLE_SELECTED);
    detail->links[detail->link_count++] =
        (struct link){{canvas.x, canvas.y + y, canvas.width, y >= 0 && y < canvas.height},
                      y + detail->scroll.top,
                      {.handled = true, .open = type, .subject = subject}};
}

static void write_function(struct page *page, const struct hot_function *function)
{
    struct name_buffer buffer, shortened;
    char line[128] = "", text[sizeof buffer.text + sizeof line];
    struct hot_lines lines =
        hot_lines_collect(&page->detail->hot, function, page->scene->store, LINES_OUTERMOST, LOOKUP_NO_WAIT);
    if (!lines.pending && lines.count)
        snprintf(line, sizeof line, "  %.100s:%" PRIu32, name_of_file(lines.rows[0].file),
                 lines.rows[0].line);
    hot_lines_free(&lines);
    const int room = page->canvas.width - DETAIL_TEXT_START;
    const char *name = short_name(name_function(function, &buffer), room, page->style.ascii, &shortened);
    snprintf(text, sizeof text, "%s%s", name,
             canvas_measure(page->canvas, name) + canvas_measure(page->canvas, line) <= room ? line : "");
    page_row(page,
             format_percent(figures_sample_load(page->scene->figures, function->weight), page->style).text,
             text);
}

void page_functions(struct page *page)
{
    const struct hot_functions *hot = &page->detail->hot;
    const uint16_t context = page->detail->view.subject.context;
    const size_t shown = hot->count > DETAIL_ROWS ? DETAIL_ROWS - 1 : hot->count;
    page_heading(page, "ITS HOTTEST FUNCTIONS, OVER ALL ITS TIME");
    if (!hot->count)
        page_remark(page, "No PC sample is known to have fallen in it.");
    for (const struct hot_function *function = hot->rows; function < hot->rows + shown; function++) {
        write_function(page, function);
        page_link(page, &source_view,
                  (struct view_subject){
                      .context = context, .image = function->image, .address = function->address});
    }
    if (shown < hot->count) {
        page_row(page, format_count(exactly((double)(hot->count - shown)), page->style).text, "more");
        page_link(page, &functions_view, (struct view_subject){.context = context});
    }
}

void page_preemptions(struct page *page, bool as_victim)
{
    const struct figures *figures = page->scene->figures;
    int rows = 0;
    page_heading(page, as_victim ? "PREEMPTED BY" : "IT PREEMPTED");
    for (size_t i = 0; i < figures->preemption_count && rows < DETAIL_ROWS; i++) {
        const struct preemption *pair = &figures->preemptions[i];
        struct name_buffer buffer;
        if ((as_victim ? pair->victim : pair->interrupt) != page->detail->view.subject.context)
            continue;
        page_row(
            page, format_count(pair->count, page->style).text,
            name_context(page->scene->names, figures, as_victim ? pair->interrupt : pair->victim, &buffer));
        rows++;
    }
    if (!rows)
        page_remark(page, "None was seen.");
}

/* Returns how many rows there are in all. */
static int write_parts(struct detail *self, struct canvas canvas, struct detail_parts parts)
{
    const struct scene *scene = self->view.scene;
    const bool beside = canvas.width >= TWO_COLUMN_WIDTH;
    const int half = canvas.width / 2, top = -self->scroll.top;
    struct page page = {
        self, scene, scene->style,
        canvas_part(canvas, (struct rect){0, 0, beside ? half - SLOT_GAP : canvas.width, canvas.height}),
        top};
    page.style.cycles &= !scene->snapshot->total.mixed_clocks;
    self->link_count = 0;
    parts.first(&page);
    const int first_end = page.y;
    if (beside) {
        page.canvas = canvas_part(canvas, (struct rect){half, 0, half, canvas.height});
        page.y = top - 1;
    }
    parts.second(&page);
    return MAX_OF(first_end, page.y) - top;
}

void detail_draw(struct view *view, struct canvas canvas, bool focused, struct detail_parts parts)
{
    struct detail *self = (struct detail *)view;
    const struct scene *scene = view->scene;
    const uint16_t context = view->subject.context;
    struct name_buffer buffer;
    const char *name = name_context(scene->names, &scene->snapshot->total, context, &buffer);
    const struct canvas inside =
        canvas_inset(border_draw(canvas, (struct border){0, name, view->type->name, focused}));
    if (!figures_interrupt(scene->figures, context) && !figures_task(scene->figures, context)) {
        self->link_count = 0;
        canvas_paragraph(inside, 0, 0, ROLE_TEXT, "It had not run by then.");
        return;
    }
    /* A canvas without rows only measures. */
    self->scroll.count = write_parts(self, canvas_below(inside, inside.height), parts);
    self->scroll.page = inside.height;
    self->chosen = MIN_OF(self->chosen, self->link_count - (self->link_count > 0));
    scroll_pan(&self->scroll, ACTION_NONE);
    write_parts(self, inside, parts);
    border_footer(canvas, scroll_describe(&self->scroll).text,
                  self->scroll.top + self->scroll.page < self->scroll.count ? "Space for more" : "");
}

void detail_close(struct view *view)
{
    hot_functions_free(&((struct detail *)view)->hot);
}

void detail_refresh(struct view *view)
{
    detail_close(view);
    ((struct detail *)view)->hot =
        hot_functions_collect(view->scene->figures, view->scene->store, view->subject.context);
}

static bool is_in_sight(const struct detail *self, size_t link)
{
    return link < self->link_count && self->links[link].row >= self->scroll.top &&
           self->links[link].row < self->scroll.top + self->scroll.page;
}

/* Up and Down go from link to link while the next is in sight, and else scroll. */
struct view_result detail_act(struct view *view, enum action action)
{
    struct detail *self = (struct detail *)view;
    if (action == ACTION_OPEN)
        return self->chosen < self->link_count ? self->links[self->chosen].outcome : (struct view_result){0};
    const size_t next = action == ACTION_DOWN ? self->chosen + 1 : self->chosen - 1;
    if ((action == ACTION_DOWN || action == ACTION_UP) && is_in_sight(self, next)) {
        self->chosen = next;
        return (struct view_result){.handled = true};
    }
    if (!scroll_pan(&self->scroll, action))
        return (struct view_result){0};
    for (size_t link = 0; link < self->link_count && !is_in_sight(self, self->chosen); link++)
        self->chosen = is_in_sight(self, link) ? link : self->chosen;
    return (struct view_result){.handled = true};
}

struct view_result detail_click(struct view *view, int key, struct point point)
{
    struct detail *self = (struct detail *)view;
    for (size_t link = 0; key == PRESS_CLICK && link < self->link_count; link++)
        self->chosen = rect_holds(self->links[link].place, point) ? link : self->chosen;
    return (struct view_result){0};
}
