/* One SVG file that needs no other. It has tooltips as it is, and zooms at a click where scripts run. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/export/stacks.h"
#include "src/format/format.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW_HEIGHT = 18,
    TOP = 74,
    BOTTOM = 34,
};

/* No name ever enters it: it only moves the boxes, which clip their own labels. */
static const char script[] =
    "const boxes = [...document.querySelectorAll('svg.box')];\n"
    "for (const chosen of boxes) chosen.addEventListener('click', () => {\n"
    "  const from = +chosen.dataset.from, size = +chosen.dataset.size;\n"
    "  for (const box of boxes) {\n"
    "    const left = Math.max(box.dataset.from - from, 0);\n"
    "    const right = Math.min(+box.dataset.from + +box.dataset.size - from, size);\n"
    "    box.setAttribute('x', 100 * left / size + '%');\n"
    "    box.setAttribute('width', 100 * Math.max(right - left, 0) / size + '%');\n"
    "  }\n"
    "});\n";

static const struct {
    const char *meaning;
    int hue, saturation, lightness;
} looks[] = {
    [FRAME_ROOT] = {NULL, 0, 0, 80},           [FRAME_INTERRUPT] = {"interrupt", 285, 55, 76},
    [FRAME_TASK] = {"task", 140, 45, 66},      [FRAME_FUNCTION] = {"function", 22, 90, 66},
    [FRAME_INLINED] = {"inlined", 48, 90, 68}, [FRAME_NO_CODE] = {"sleep or unknown", 210, 15, 82},
};

static void write_text(FILE *to, const char *raw)
{
    char *plain = text_plain(raw, "");
    for (const char *at = plain; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(to, "&#%d;", *at);
        else
            fputc(*at, to);
    }
    free(plain);
}

/* Neighbours differ a little, and a name keeps its shade from one graph to the next. */
static void write_fill(FILE *to, enum frame_kind kind, const char *name)
{
    unsigned hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (uint8_t)*name;
    fprintf(to, "fill=\"hsl(%d,%d%%,%d%%)\"", looks[kind].hue + (int)(hash % 13), looks[kind].saturation,
            looks[kind].lightness + (int)(hash / 13 % 7));
}

static void write_heading(const struct export_job *job, const struct stack_tree *stacks, int height)
{
    const struct export_core *core = job->cores;
    const struct firmware *firmware = image_store_firmware(core->store, core->snapshot->build);
    FILE *to = job->to;
    fprintf(to,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" "
            "font-size=\"12\">\n"
            "<style>.box{cursor:pointer} .box rect{stroke:#fff} .box:hover rect{stroke:#000}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"17\">",
            WIDTH, height, MARGIN);
    write_text(to, name_of_file(firmware ? firmware_path(firmware, 0) : core->snapshot->source));
    fprintf(to,
            "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">%" PRIu64
            " %s, %s Click a box to zoom, and the bottom one to go back.</text>\n",
            MARGIN, stacks->nodes[0].total, job->unit,
            stacks->request.origin == ORIGIN_CALLS
                ? "in the calls that were measured, less interrupts and other tasks."
            : stacks->request.origin == ORIGIN_WAITS ? "away from the core, by task and by where it waits."
                                                     : "by context, caller, function and inlined function.");
    fprintf(to, "<text x=\"%d\" y=\"58\" fill=\"#555\">", MARGIN);
    write_text(to, stacks_words(job, stacks).text);
    fputs("</text>\n", to);
    for (int kind = FRAME_INTERRUPT, x = MARGIN; kind <= FRAME_NO_CODE; kind++, x += 90) {
        fprintf(to, "<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" ", x, height - 22);
        write_fill(to, (enum frame_kind)kind, "");
        fprintf(to, "/><text x=\"%d\" y=\"%d\" fill=\"#555\">%s</text>\n", x + 16, height - 12,
                looks[kind].meaning);
    }
}

static void write_amount(const struct export_job *job, const struct stack_tree *stacks,
                         const struct stack_node *node)
{
    const struct figures *total = &job->cores->snapshot->total;
    const struct format_style style = {0};
    const double of_all = (double)node->total / (double)stacks->nodes[0].total;
    const enum stack_origin origin = stacks->request.origin;
    const struct figure share =
        origin == ORIGIN_CALLS || !node->depth ? exactly(of_all) : stack_tree_share(stacks, node, false);
    const enum certainty counted = origin == ORIGIN_CALLS   ? certainty_of_calls(total, &job->cores->selected)
                                   : origin == ORIGIN_WAITS ? FIGURE_ESTIMATE
                                                            : FIGURE_EXACT;
    fprintf(job->to, "%s%" PRIu64 " %s", format_mark(counted, style), node->total, job->unit);
    if (share.certainty)
        fprintf(job->to, ", %s%.2f%%",
                format_mark(counted == FIGURE_EXACT ? share.certainty : FIGURE_ESTIMATE, style),
                share.value * 100);
    if (share.certainty && share.error > 0)
        fprintf(job->to, " %s%s", format_plus_minus(style), format_share_error(share).text);
}

static void write_box(const struct export_job *job, const struct stack_tree *stacks,
                      const struct stack_node *node, uint64_t from, size_t rows)
{
    FILE *to = job->to;
    const double percent = 100 / (double)stacks->nodes[0].total;
    fprintf(to,
            "<svg class=\"box\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\" data-from=\"%" PRIu64
            "\" data-size=\"%" PRIu64 "\"><title>",
            (double)from * percent, (rows - 1 - node->depth) * ROW_HEIGHT, (double)node->total * percent,
            ROW_HEIGHT, from, node->total);
    write_text(to, node->name);
    fputs(node->kind == FRAME_INLINED ? " (inlined, " : " (", to);
    write_amount(job, stacks, node);
    fputs(")</title><rect width=\"100%\" height=\"100%\" rx=\"2\" ", to);
    write_fill(to, node->kind, node->name);
    fputs("/><text x=\"4\" y=\"13\">", to);
    write_text(to, node->name);
    fputs("</text></svg>\n", to);
}

static bool write_flamegraph(struct export_job *job, struct error *error)
{
    struct stack_tree stacks = stack_tree_make(stacks_choose(job, true));
    stacks_count(job, &stacks);
    size_t rows = 1;
    (void)error;
    for (size_t i = 0; i < stacks.tree.count; i++)
        rows = MAX_OF(rows, stacks.nodes[i].depth + 1);
    write_heading(job, &stacks, TOP + (int)rows * ROW_HEIGHT + BOTTOM);
    fprintf(job->to, "<svg x=\"%d\" y=\"%d\" width=\"%d\">\n", MARGIN, TOP, WIDTH - 2 * MARGIN);
    uint64_t *free_from = must_calloc(rows + 1, sizeof *free_from); /* in each row */
    size_t index = 0;
    do {
        const struct stack_node *node = &stacks.nodes[index];
        if (node->total)
            write_box(job, &stacks, node, free_from[node->depth], rows);
        free_from[node->depth + 1] = free_from[node->depth];
        free_from[node->depth] += node->total;
        index = stack_tree_next(&stacks, index);
    } while (index);
    fprintf(job->to, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    free(free_from);
    stack_tree_free(&stacks);
    return true;
}

const struct export_format flamegraph_format = {
    .name = "flamegraph", .input = EXPORT_FIGURES, .unit = "samples", .write = write_flamegraph};
