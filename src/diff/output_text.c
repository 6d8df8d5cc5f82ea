#include "probe/base/text.h"
#include "src/diff/output.h"
#include "src/format/format.h"
#include "src/format/text_table.h"
#include "src/query/derived.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    FUNCTION_ROWS = 40 /* past these, only changes beyond noise are shown */
};

struct page {
    FILE *to;
    struct format_style style;
    bool in_seconds;
    struct text_table *table;
    size_t tested, beyond_noise;
};

/* One decimal would show most interrupts' changes as 0.0%. */
static struct formatted format_share(struct figure share, struct format_style style)
{
    struct formatted result = {"-"};
    const bool bound = share.certainty == FIGURE_AT_LEAST;
    if (share.certainty)
        snprintf(result.text, sizeof result.text, "%s%.2f%%", format_mark(share.certainty, style),
                 bound ? floor(share.value * 1e4 + 1e-6) / 100 : share.value * 100);
    return result;
}

static struct formatted format_measure(const struct page *page, enum measure measure, struct figure figure)
{
    if (measure == MEASURE_LOAD)
        return format_share(figure, page->style);
    if (measure == MEASURE_RATE)
        return format_rate(figure, page->style);
    return format_duration((struct duration){figure.value,
                                             measure >= MEASURE_MEAN_SECONDS ? figure.value : -1,
                                             figure.certainty, 0},
                           page->style);
}

static void add_difference(const struct page *page, enum measure measure, const struct change *change)
{
    const struct figure difference = change->difference;
    const struct formatted size = format_measure(page, measure, exactly(fabs(difference.value)));
    const char *sign = !strpbrk(size.text, "123456789") ? "" : difference.value > 0 ? "+" : "-";
    char cell[sizeof size.text + 4];
    snprintf(cell, sizeof cell, "%s%s%s", difference.certainty == FIGURE_EXACT ? "" : "~", sign, size.text);
    text_table_add(page->table, difference.certainty ? cell : "-");
    snprintf(cell, sizeof cell, "%s%s", format_plus_minus(page->style),
             format_measure(page, measure, exactly(change->noise)).text);
    text_table_add(page->table, change->significance ? cell : "-");
}

static void add_verdict(const struct page *page, const struct change *change, enum presence presence)
{
    const char *status = presence == PRESENCE_NEW ? "new" : presence == PRESENCE_GONE ? "gone" : "";
    char verdict[32] = "", cell[48];
    if (change->significance == CHANGE_WITHIN_NOISE)
        snprintf(verdict, sizeof verdict, "noise");
    else if (change->significance == CHANGE_BEYOND_NOISE && !*status && change->before.value > 0)
        snprintf(verdict, sizeof verdict, "%s %.*f%%", change->difference.value > 0 ? "UP" : "DOWN",
                 fabs(change->difference.value) < change->before.value / 10,
                 fabs(change->difference.value) / change->before.value * 100);
    else if (change->significance == CHANGE_BEYOND_NOISE)
        snprintf(verdict, sizeof verdict, "%s", change->difference.value > 0 ? "UP" : "DOWN");
    else if (change->significance == CHANGE_MAYBE_LOSS)
        snprintf(verdict, sizeof verdict, "change or loss");
    else if (figure_lacks_error(change->before) || figure_lacks_error(change->after))
        snprintf(verdict, sizeof verdict, "error unknown");
    else if (change->difference.certainty)
        snprintf(verdict, sizeof verdict, "too few runs");
    snprintf(cell, sizeof cell, "%s%s%s", verdict, *verdict && *status ? ", " : "", status);
    text_table_add(page->table, cell);
}

static bool is_blank(const struct change *change)
{
    return !change->before.certainty && !change->after.certainty;
}

static void add_change(struct page *page, enum measure measure, const struct change *change,
                       enum presence presence)
{
    text_table_add(page->table, format_measure(page, measure, change->before).text);
    text_table_add(page->table, format_measure(page, measure, change->after).text);
    add_difference(page, measure, change);
    add_verdict(page, change, presence);
    page->tested += change->significance != CHANGE_UNTESTED;
    page->beyond_noise += change->significance == CHANGE_BEYOND_NOISE;
}

static void add_name(const struct page *page, const struct changed_row *row)
{
    char cell[1024];
    const size_t parts = row->parts[0] > row->parts[1] ? row->parts[0] : row->parts[1];
    text_copy(cell, sizeof cell - 40, row->name);
    if (parts > 1)
        snprintf(cell + strlen(cell), 40, " (sum of %zu)", parts);
    text_table_add(page->table, cell);
}

static void finish_table(const struct page *page, const char *title)
{
    fprintf(page->to, "\n%s\n", title);
    text_table_finish(page->table, page->to, page->style.ascii);
}

#define CHANGE_HEADINGS "A", "B", "CHANGE", "NOISE", "<VERDICT"

static void print_whole(struct page *page, const struct difference *difference)
{
    static const char *const headings[] = {"<FIGURE", CHANGE_HEADINGS, NULL};
    const struct {
        const char *name;
        enum measure measure;
        const struct change *change;
    } rows[] = {{"cpu load", MEASURE_LOAD, &difference->cpu_load},
                {"irq load", MEASURE_LOAD, &difference->interrupt_load},
                {"switches", MEASURE_RATE, &difference->switch_rate},
                {0}};
    page->table = NULL;
    for (size_t i = 0; rows[i].name; i++) {
        if (is_blank(rows[i].change))
            continue;
        page->table = page->table ? page->table : text_table_new(headings);
        text_table_add(page->table, rows[i].name);
        add_change(page, rows[i].measure, rows[i].change, PRESENCE_BOTH);
    }
    if (page->table)
        finish_table(page, "Whole");
}

static void print_contexts(struct page *page, const struct changed_rows *rows, const char *title)
{
    static const char *const headings[] = {"<NAME", "<FIGURE", CHANGE_HEADINGS, NULL};
    static const char *const labels[] = {"load", "rate", "mean", "p50", "p99", "max"};
    page->table = text_table_new(headings);
    for (const struct changed_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        for (enum measure label = MEASURE_LOAD; label <= MEASURE_MAX; label++) {
            const enum measure measure =
                label >= MEASURE_MEAN && page->in_seconds ? label + DURATION_MEASURES : label;
            const bool first = label == MEASURE_LOAD;
            if (!first && is_blank(&row->changes[measure]))
                continue;
            if (first)
                add_name(page, row);
            else
                text_table_add(page->table, "");
            text_table_add(page->table, labels[label]);
            add_change(page, measure, &row->changes[measure], first ? row->presence : PRESENCE_BOTH);
        }
    }
    finish_table(page, title);
}

static void print_functions(struct page *page, const struct changed_rows *rows)
{
    static const char *const headings[] = {CHANGE_HEADINGS, "<FUNCTION", NULL};
    size_t left_out = 0;
    page->table = text_table_new(headings);
    for (size_t i = 0; i < rows->count; i++) {
        const struct change *share = &rows->rows[i].changes[MEASURE_LOAD];
        if (i >= FUNCTION_ROWS && share->significance != CHANGE_BEYOND_NOISE) {
            page->tested += share->significance != CHANGE_UNTESTED;
            left_out++;
            continue;
        }
        add_change(page, MEASURE_LOAD, share, rows->rows[i].presence);
        add_name(page, &rows->rows[i]);
    }
    finish_table(page, "Functions, by share of the time");
    if (left_out)
        fprintf(page->to, "  (%zu more, none beyond noise)\n", left_out);
}

static void print_side(const struct page *page, char letter, const struct snapshot *snapshot)
{
    const struct figures *total = &snapshot->total;
    const uint64_t clock = settings_get(&snapshot->settings, SETTING_CLOCK_HZ, 0);
    fprintf(page->to, "%c  ", letter);
    text_print(page->to, snapshot->source, page->style.ascii);
    if (total->length.certainty)
        fprintf(page->to, ", %s", format_duration(total->length, page->style).text);
    if (clock)
        fprintf(page->to, " at %s", format_frequency((double)clock, "Hz").text);
    fprintf(page->to, ", %" PRIu64 " samples%s\n", total->sample_total,
            total->losses.events ? ", some trace lost" : "");
}

void diff_print_text(FILE *to, const struct difference *difference)
{
    const struct side *sides = difference->sides;
    const struct changed_rows *sections = difference->sections;
    struct page page = {.to = to,
                        .style = {.ascii = !text_locale_is_utf8()},
                        .in_seconds = settings_get(&sides[0].snapshot->settings, SETTING_CLOCK_HZ, 0) &&
                                      settings_get(&sides[1].snapshot->settings, SETTING_CLOCK_HZ, 0)};
    print_side(&page, 'A', sides[0].snapshot);
    print_side(&page, 'B', sides[1].snapshot);
    if (sides[0].selected.all)
        print_whole(&page, difference);
    if (sections[SECTION_INTERRUPTS].count)
        print_contexts(&page, &sections[SECTION_INTERRUPTS], "Interrupts, with self times");
    if (sections[SECTION_TASKS].count)
        print_contexts(&page, &sections[SECTION_TASKS], "Tasks");
    if (sections[SECTION_FUNCTIONS].count)
        print_functions(&page, &sections[SECTION_FUNCTIONS]);
    fprintf(to,
            "\n%zu of %zu figures changed by more than their noise. By chance none does, %g times in 100.\n",
            page.beyond_noise, page.tested, CONFIDENCE * 100);
    for (size_t i = 0; i < difference->diagnostics.count; i++)
        if (difference->diagnostics.items[i].severity == SEVERITY_NOTE)
            fprintf(to, "%s\n", difference->diagnostics.items[i].message);
}
