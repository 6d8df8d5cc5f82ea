#include "probe/base/text.h"
#include "src/diff/caller_changes.h"
#include "src/diff/difference.h"
#include "src/diff/state_changes.h"
#include "src/format/format.h"
#include "src/format/text_table.h"
#include "src/query/derived.h"
#include "src/query/fault_lines.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    FUNCTION_ROWS = 40, /* past these, only changes beyond noise are shown */
    LEADING_ROWS = 12,
    LEADING_NAME_WIDTH = 32,
    LEADING_FIGURES_WIDTH = 62,
};

struct page {
    FILE *to;
    struct format_style style;
    bool in_seconds;
    bool shows_all; /* also the lesser figures that have not changed */
    struct text_table *table;
    size_t tested, beyond_noise, left_out;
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

static struct formatted format_measure(const struct page *page, struct measure measure, struct figure figure)
{
    if (measure.metric->unit == METRIC_SHARE)
        return format_share(figure, page->style);
    if (measure.metric->unit == METRIC_COUNT)
        return format_whole(figure, page->style);
    if (measure.metric->unit == METRIC_RATE)
        return format_rate(figure, page->style);
    return format_duration(
        (struct duration){figure.value, measure.in_seconds ? figure.value : -1, figure.certainty, 0},
        page->style);
}

static void add_difference(const struct page *page, struct measure measure, const struct change *change)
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

/* "UP 15%", or only "UP". */
static struct formatted format_direction(const struct change *change, bool with_size)
{
    const double size = fabs(change->difference.value), before = change->before.value;
    struct formatted words;
    const int used =
        snprintf(words.text, sizeof words.text, "%s", change->difference.value > 0 ? "UP" : "DOWN");
    if (with_size && before > 0)
        snprintf(words.text + used, sizeof words.text - (size_t)used, " %.*f%%", size < before / 10,
                 size / before * 100);
    return words;
}

static void add_verdict(const struct page *page, const struct change *change, enum presence presence)
{
    const char *status = presence == PRESENCE_NEW ? "new" : presence == PRESENCE_GONE ? "gone" : "";
    char verdict[40] = "", cell[48];
    if (change->significance == CHANGE_WITHIN_NOISE)
        snprintf(verdict, sizeof verdict, "noise");
    else if (change->significance == CHANGE_BEYOND_NOISE)
        snprintf(verdict, sizeof verdict, "%s", format_direction(change, !*status).text);
    else if (change->significance == CHANGE_MAYBE_LOSS)
        snprintf(verdict, sizeof verdict, "change or loss");
    else if (figure_lacks_error(change->before) || figure_lacks_error(change->after))
        snprintf(verdict, sizeof verdict, "error unknown");
    else if (change->difference.certainty)
        snprintf(verdict, sizeof verdict, change->has_few_runs ? "too few runs" : "not tested");
    snprintf(cell, sizeof cell, "%s%s%s", verdict, *verdict && *status ? ", " : "", status);
    text_table_add(page->table, cell);
}

static bool is_blank(const struct change *change)
{
    return !change->before.certainty && !change->after.certainty;
}

static void add_change(struct page *page, struct measure measure, const struct change *change,
                       enum presence presence)
{
    text_table_add(page->table, format_measure(page, measure, change->before).text);
    text_table_add(page->table, format_measure(page, measure, change->after).text);
    add_difference(page, measure, change);
    add_verdict(page, change, presence);
    page->tested += change->significance != CHANGE_UNTESTED;
    page->beyond_noise += change->significance == CHANGE_BEYOND_NOISE;
}

static const char *label_of(const struct metric *metric)
{
    return metric->alias && metric->quantity == QUANTITY_SELF ? metric->alias : metric->name;
}

/* Whether the wall times equal the self times on both sides, as they do where nothing preempts. */
static bool is_never_preempted(const struct measures *measures, const struct changed_row *row)
{
    const struct change *means[QUANTITY_END] = {0};
    for (size_t i = 0; i < measures->count; i++)
        if (measures->items[i].metric->statistic == STATISTIC_MEAN && !measures->items[i].in_seconds)
            means[measures->items[i].metric->quantity] = &row->changes[i];
    const struct change *self = means[QUANTITY_SELF], *wall = means[QUANTITY_WALL];
    return self && wall && self->before.certainty && self->after.certainty &&
           self->before.value == wall->before.value && self->after.value == wall->after.value;
}

/* The text has a duration in only one unit, and leaves out figures that repeat others. */
static bool is_in_text(const struct page *page, const struct measures *measures,
                       const struct changed_row *row, size_t index)
{
    const struct measure measure = measures->items[index];
    if (is_blank(&row->changes[index]) ||
        (measure.metric->unit == METRIC_DURATION && measure.in_seconds != page->in_seconds))
        return index == MEASURE_LOAD;
    return page->shows_all || measure.metric->quantity != QUANTITY_WALL || !is_never_preempted(measures, row);
}

static bool is_main_figure(const struct metric_table *table, const struct metric *wanted)
{
    const char *names = table->diff;
    for (const struct metric *metric; (metric = metric_next(table, &names));)
        if (metric == wanted)
            return true;
    return false;
}

/* As in "load UP 15%, mean UP 15%, 4 more". Empty if no figure of the row has changed beyond its noise. */
static void list_changes(const struct page *page, const struct measures *measures,
                         const struct changed_row *row, char *words, size_t size)
{
    size_t used = 0, more = 0;
    words[0] = '\0';
    /* The main figures come first. */
    for (size_t turn = 0; turn < 2 * measures->count; turn++) {
        const size_t i = turn % measures->count;
        const struct metric *metric = measures->items[i].metric;
        const bool is_main = !measures->table || is_main_figure(measures->table, metric);
        if (is_main != (turn == i) || row->changes[i].significance != CHANGE_BEYOND_NOISE ||
            !is_in_text(page, measures, row, i))
            continue;
        char one[96];
        const size_t length = (size_t)snprintf(one, sizeof one, "%s%s %s", used ? ", " : "",
                                               measures->table ? label_of(metric) : "share",
                                               format_direction(&row->changes[i], true).text);
        if (more || used + length + strlen(", 99 more") >= size)
            more++;
        else
            used += (size_t)snprintf(words + used, size - used, "%s", one);
    }
    if (more)
        snprintf(words + used, size - used, ", %zu more", more);
    if (used && (row->presence == PRESENCE_NEW || row->presence == PRESENCE_GONE))
        snprintf(words, size, "%s", row->presence == PRESENCE_NEW ? "new" : "gone");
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

#define CHANGE_HEADINGS "A", "B", "CHANGE", "NOISE", "<VERDICT"

/* A line for each interrupt, task and function that has changed, so that nobody need search the tables. */
static void print_changes(struct page *page, const struct difference *difference)
{
    static const char *const headings[] = {"<NAME", "<FIGURES", NULL};
    page->table = text_table_new(headings);
    for (const struct changed_rows *rows = difference->sections; rows < difference->sections + SECTION_COUNT;
         rows++) {
        for (size_t i = 0, shown = 0; i < rows->count; i++) {
            char name[LEADING_NAME_WIDTH + 1], words[LEADING_FIGURES_WIDTH + 1];
            list_changes(page, &rows->measures, &rows->rows[i], words, sizeof words);
            if (!words[0] || shown++ > LEADING_ROWS)
                continue;
            text_copy(name, sizeof name - strlen("..."), rows->rows[i].name);
            if (strcmp(name, rows->rows[i].name) != 0)
                memcpy(name + strlen(name), "...", sizeof "...");
            text_table_add(page->table, shown > LEADING_ROWS ? "(more below)" : name);
            text_table_add(page->table, shown > LEADING_ROWS ? "" : words);
        }
    }
    text_table_finish(page->table, "Changed by more than noise", page->to, page->style.ascii);
}

static void print_whole(struct page *page, const struct difference *difference)
{
    static const char *const headings[] = {"<FIGURE", CHANGE_HEADINGS, NULL};
    const struct {
        const char *name;
        const char *like; /* the metric of tasks that has the same unit */
        const struct change *change;
    } rows[] = {{"cpu load", "load", &difference->cpu_load},
                {"irq load", "load", &difference->interrupt_load},
                {"sleep", "load", &difference->sleep_load},
                {"switches", "rate", &difference->switch_rate},
                {0}};
    page->table = text_table_new(headings);
    for (size_t i = 0; rows[i].name; i++) {
        if (is_blank(rows[i].change))
            continue;
        text_table_add(page->table, rows[i].name);
        add_change(page, (struct measure){metric_named(&task_metrics, rows[i].like), false}, rows[i].change,
                   PRESENCE_BOTH);
    }
    text_table_finish(page->table, "Whole", page->to, page->style.ascii);
}

static void print_contexts(struct page *page, const struct changed_rows *rows, const char *title)
{
    static const char *const headings[] = {"<NAME", "<FIGURE", CHANGE_HEADINGS, NULL};
    const struct measures *measures = &rows->measures;
    page->table = text_table_new(headings);
    for (const struct changed_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        for (size_t i = 0; i < measures->count; i++) {
            const struct measure measure = measures->items[i];
            const struct change *change = &row->changes[i];
            if (!is_in_text(page, measures, row, i))
                continue;
            if (!page->shows_all && change->significance != CHANGE_BEYOND_NOISE &&
                !is_main_figure(measures->table, measure.metric)) {
                page->tested += change->significance != CHANGE_UNTESTED;
                page->left_out++;
                continue;
            }
            if (i == MEASURE_LOAD)
                add_name(page, row);
            else
                text_table_add(page->table, "");
            text_table_add(page->table, label_of(measure.metric));
            add_change(page, measure, change, i == MEASURE_LOAD ? row->presence : PRESENCE_BOTH);
        }
    }
    text_table_finish(page->table, title, page->to, page->style.ascii);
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
        add_change(page, rows->measures.items[MEASURE_LOAD], share, rows->rows[i].presence);
        add_name(page, &rows->rows[i]);
    }
    text_table_finish(page->table, "Functions, by share of the time", page->to, page->style.ascii);
    if (left_out)
        fprintf(page->to, "  (%zu more, none beyond noise)\n", left_out);
}

static void print_side(const struct page *page, char letter, const struct snapshot *snapshot)
{
    const struct figures *total = &snapshot->total;
    const uint64_t clock = snapshot_clock(snapshot);
    fprintf(page->to, "%c  ", letter);
    text_print(page->to, snapshot->source, page->style.ascii);
    if (total->length.certainty)
        fprintf(page->to, ", %s", format_duration(total->length, page->style).text);
    if (clock)
        fprintf(page->to, " at %s", format_frequency((double)clock, "Hz").text);
    fprintf(page->to, ", %" PRIu64 " samples%s\n", total->sample_total,
            total->losses.events ? ", some trace lost" : "");
}

static void print_faults(const struct page *page, const struct side sides[2])
{
    if (!sides[0].snapshot->fault_count && !sides[1].snapshot->fault_count)
        return;
    fprintf(page->to, "\nFaults: %" PRIu64 " in A, %" PRIu64 " in B\n",
            snapshot_faults_in_all(sides[0].snapshot), snapshot_faults_in_all(sides[1].snapshot));
    for (size_t i = 0; i < 2; i++)
        if (sides[i].snapshot->fault_count)
            text_print_wrapped(
                page->to, fault_summary_in(sides[i].snapshot, sides[i].snapshot->faults, sides[i].store).text,
                fprintf(page->to, "  %c's first:", i ? 'B' : 'A'), 4, page->style.ascii);
}

void diff_print_text(FILE *to, const struct difference *difference)
{
    const struct side *sides = difference->sides;
    const struct changed_rows *sections = difference->sections;
    struct page page = {.to = to,
                        .style = {.ascii = !text_locale_is_utf8()},
                        .in_seconds = snapshot_clock(sides[0].snapshot) && snapshot_clock(sides[1].snapshot)};
    page.shows_all = !sides[0].selected.all;
    print_side(&page, 'A', sides[0].snapshot);
    print_side(&page, 'B', sides[1].snapshot);
    print_faults(&page, sides);
    print_changes(&page, difference);
    if (sides[0].selected.all)
        print_whole(&page, difference);
    print_contexts(&page, &sections[SECTION_INTERRUPTS],
                   "Interrupts (times are self times unless they say otherwise)");
    print_contexts(&page, &sections[SECTION_TASKS], "Tasks");
    caller_changes_print(to, sides, page.style);
    state_changes_print(to, sides, page.style);
    print_contexts(&page, &sections[SECTION_TIMED], "Timed functions");
    print_functions(&page, &sections[SECTION_FUNCTIONS]);
    fprintf(to,
            "\n%zu of %zu figures changed by more than their noise. By chance none does, %g times in 100.\n",
            page.beyond_noise, page.tested, CONFIDENCE * 100);
    if (page.left_out)
        fprintf(to,
                "%zu lesser figures with no such change are left out. --only NAME and --json show them.\n",
                page.left_out);
    for (size_t i = 0; i < difference->diagnostics.count; i++)
        if (difference->diagnostics.items[i].severity == SEVERITY_NOTE)
            fprintf(to, "%s\n", difference->diagnostics.items[i].message);
}
