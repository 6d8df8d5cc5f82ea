#include "ui/views/memory_rows.h"

#include "probe/base/memory.h"
#include "src/query/task_words.h"
#include "ui/widgets/chart.h"

#include <math.h>
#include <stdio.h>

/* The columns at which each field ends, but for the bar and the history. */
enum {
    NAME_END = 13,
    SIZE_END = 21,
    FREE_END = 29,
    LEAST_END = 38,
    PEAK_END = 46,
    BAR_START = 47,
    BAR_WIDTH = 8,
    TREND_END = 64,
    HISTORY_START = 66,
};

enum role memory_heat(double share)
{
    return share >= NEARLY_USED_UP ? ROLE_HOT : share >= 0.75 ? ROLE_WARM : ROLE_COOL;
}

void memory_meter(struct canvas canvas, struct figure share)
{
    if (share.certainty)
        meter_draw(canvas, &(struct segment){share.value, memory_heat(share.value), canvas.symbols->bar}, 1);
}

static bool has_main_stack(const struct kernel_figures *kernel)
{
    return kernel->has_main_stack || kernel->main_stack_size;
}

int memory_rows_height(const struct scene *scene)
{
    const struct kernel_figures *kernel = &scene->snapshot->kernel;
    const int rows = (int)kernel->heap_count + has_main_stack(kernel);
    return rows ? rows + 1 : 0;
}

/* Whole or not at all: part of a number would be a wrong one. */
static void draw_right(struct canvas line, int end, enum role role, const char *text)
{
    if (end <= line.width)
        canvas_text(line, end - canvas_measure(line, text), 0, role, text);
}

static void draw_bytes(struct canvas line, int end, bool is_known, uint32_t bytes)
{
    const struct figure figure = {bytes, is_known ? FIGURE_EXACT : FIGURE_UNKNOWN, 0};
    draw_right(line, end, is_known ? ROLE_TEXT : ROLE_DIM,
               (bytes < 10000000 ? format_whole : format_count)(figure, (struct format_style){0}).text);
}

static void draw_peak(struct canvas line, const struct scene *scene, struct figure share)
{
    draw_right(line, PEAK_END, share.certainty ? memory_heat(share.value) : ROLE_DIM,
               format_percent(share, scene->style).text);
    if (BAR_START + BAR_WIDTH <= line.width)
        memory_meter(canvas_part(line, (struct rect){BAR_START, 0, BAR_WIDTH, 1}), share);
}

static void draw_heap(struct canvas line, const struct scene *scene, const struct heap_figures *heap)
{
    const int width = MIN_OF(line.width - HISTORY_START, HEAP_HISTORY_LENGTH / 2);
    canvas_fit(line, 0, 0, NAME_END, ROLE_TEXT, heap_name(heap).text);
    draw_bytes(line, SIZE_END, heap->status.flags & HEAP_HAS_SIZE, heap->status.size);
    draw_bytes(line, FREE_END, true, heap->status.free);
    draw_right(line, LEAST_END, ROLE_TEXT, least_free_words(heap, scene->style).text);
    draw_peak(line, scene, heap_peak_share(heap));
    draw_right(line, TREND_END, heap->leak.certainty ? ROLE_HOT : ROLE_DIM,
               trend_words(heap, scene->style).text);
    for (int x = 0; x < width && heap->history_count; x++)
        canvas_text(
            line, HISTORY_START + x, 0, heap->leak.certainty ? ROLE_HOT : ROLE_FOCUS,
            line.symbols->rising[lround(heap_plot_at(heap, (size_t)x, (size_t)width) * (SYMBOL_STEPS - 2))]);
}

void memory_rows_draw(struct canvas canvas, const struct scene *scene)
{
    static const struct {
        int end;
        const char *title;
    } headings[] = {{SIZE_END, "SIZE"},
                    {FREE_END, "FREE"},
                    {LEAST_END, "LEAST"},
                    {PEAK_END, "PEAK"},
                    {TREND_END, "TREND"}};
    const struct kernel_figures *kernel = &scene->snapshot->kernel;
    const int hidden = memory_rows_height(scene) - canvas.height;
    int y = 1;
    if (hidden > 0)
        canvas_print(canvas, 0, 0, ROLE_HEADING, "%d NOT SHOWN", hidden);
    else
        canvas_text(canvas, 0, 0, ROLE_HEADING, "MEMORY");
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        draw_right(canvas, headings[i].end, ROLE_HEADING, headings[i].title);
    canvas_text(canvas, HISTORY_START, 0, ROLE_HEADING, "IN USE");
    if (has_main_stack(kernel)) {
        const struct canvas line = canvas_row(canvas, y++);
        const struct figure share = main_stack_share(kernel);
        canvas_text(line, 0, 0, ROLE_TEXT, "main stack");
        draw_bytes(line, SIZE_END, kernel->main_stack_size, kernel->main_stack_size);
        draw_bytes(line, LEAST_END, share.certainty,
                   kernel->main_stack_size - MIN_OF(kernel->main_stack_used, kernel->main_stack_size));
        draw_peak(line, scene, share);
    }
    for (size_t i = 0; i < kernel->heap_count && y < canvas.height; i++)
        draw_heap(canvas_row(canvas, y++), scene, &kernel->heaps[i]);
}
