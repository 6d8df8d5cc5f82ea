#include "ui/widgets/comparison.h"

#include "probe/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GONE_IDENTITY (UINT64_C(1) << 63)

/* The rows that match each other. */
struct group {
    char *name;
    struct baseline_row figures;
    size_t first_row, rows;
};

struct side {
    struct group *groups; /* in the order of compare_keys() */
    size_t count;
    struct baseline_row absent; /* of a row that it lacks: no load, if it measures loads at all */
};

struct comparison {
    struct side then, now;
    size_t rows;
    const struct group **by_row; /* of the present; NULL for all but a group's first */
    size_t *gone, gone_count;    /* among the baseline's groups */
    struct format_style style;
    bool withheld;
};

static int compare_keys(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    if (a->figures.number || b->figures.number)
        return (a->figures.number > b->figures.number) - (a->figures.number < b->figures.number);
    return strcmp(a->name, b->name);
}

static int compare_rows(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    const int order = compare_keys(a, b);
    return order ? order : (a->first_row > b->first_row) - (a->first_row < b->first_row);
}

/* A difference from a lower bound bounds nothing, so it is an estimate. */
static enum certainty joint(enum certainty a, enum certainty b)
{
    if (a == FIGURE_UNKNOWN || b == FIGURE_UNKNOWN)
        return FIGURE_UNKNOWN;
    return a == FIGURE_EXACT && b == FIGURE_EXACT ? FIGURE_EXACT : FIGURE_ESTIMATE;
}

static void absorb(struct group *group, const struct group *other)
{
    struct figure *load = &group->figures.load;
    load->value += other->figures.load.value;
    load->certainty = joint(load->certainty, other->figures.load.certainty);
    group->figures.ran |= other->figures.ran;
    group->rows++;
    free(other->name);
}

static struct side side_collect(describe_row *describe, const void *data, size_t rows)
{
    struct side side = {.groups = must_calloc(rows + 1, sizeof *side.groups)};
    for (size_t row = 0; row < rows; row++) {
        struct name_buffer buffer;
        const struct baseline_row figures = describe(data, row, &buffer);
        side.groups[row] = (struct group){must_strdup(figures.name), figures, row, 1};
        side.groups[row].figures.name = side.groups[row].name;
        if (figures.load.certainty != FIGURE_UNKNOWN)
            side.absent.load.certainty = figures.load.certainty;
    }
    qsort(side.groups, rows, sizeof *side.groups, compare_rows);
    for (size_t i = 0; i < rows; i++) {
        if (side.count && compare_keys(&side.groups[side.count - 1], &side.groups[i]) == 0)
            absorb(&side.groups[side.count - 1], &side.groups[i]);
        else
            side.groups[side.count++] = side.groups[i];
    }
    return side;
}

static void side_free(const struct side *side)
{
    for (size_t i = 0; i < side->count; i++)
        free(side->groups[i].name);
    free(side->groups);
}

static const struct group *side_find(const struct side *side, const struct group *like)
{
    return bsearch(like, side->groups, side->count, sizeof *side->groups, compare_keys);
}

static const char *shown_part(const char *name)
{
    const char *key_end = strstr(name, BASELINE_ROW_KEY_END);
    return key_end ? key_end + 1 : name;
}

struct comparison *comparison_open(describe_row *describe, const void *data, size_t rows)
{
    struct comparison *comparison = must_calloc(1, sizeof *comparison);
    comparison->then = side_collect(describe, data, rows);
    comparison->gone = must_calloc(rows + 1, sizeof *comparison->gone);
    return comparison;
}

void comparison_update(struct comparison *comparison, describe_row *describe, const void *data, size_t rows,
                       struct format_style style)
{
    side_free(&comparison->now);
    free((void *)comparison->by_row);
    comparison->now = side_collect(describe, data, rows);
    comparison->rows = rows;
    comparison->style = style;
    comparison->withheld = false;
    comparison->by_row = (const struct group **)must_calloc(rows + 1, sizeof(const struct group *));
    for (size_t i = 0; i < comparison->now.count; i++)
        comparison->by_row[comparison->now.groups[i].first_row] = &comparison->now.groups[i];

    /* With no rows at all nothing was measured, which does not show that anything is gone. */
    comparison->gone_count = 0;
    for (size_t i = 0; rows && i < comparison->then.count; i++)
        if (comparison->then.groups[i].figures.ran && *shown_part(comparison->then.groups[i].name) &&
            !side_find(&comparison->now, &comparison->then.groups[i]))
            comparison->gone[comparison->gone_count++] = i;
}

void comparison_withhold(struct comparison *comparison)
{
    comparison->withheld = true;
    comparison->gone_count = 0;
}

void comparison_close(struct comparison *comparison)
{
    if (!comparison)
        return;
    side_free(&comparison->then);
    side_free(&comparison->now);
    free((void *)comparison->by_row);
    free(comparison->gone);
    free(comparison);
}

/* `size` is the change with neither mark nor sign. */
static void fill_change(struct field *field, const char *remark, struct figure change, struct formatted size)
{
    if (change.certainty == FIGURE_UNKNOWN) {
        field_print(field, ROLE_DIM, "%s-", remark);
        field->known = false;
        return;
    }
    const bool shows = strpbrk(size.text, "123456789") != NULL;
    const char *sign = change.value > 0 ? "+" : "-";
    const enum role role = change.value > 0 ? ROLE_WARM : ROLE_COOL;
    field_print(field, shows ? role : ROLE_DIM, "%s%s%s%s", remark,
                change.certainty == FIGURE_EXACT ? "" : "~", shows ? sign : "", size.text);
    field->value = change.value;
}

static void fill_load(struct field *field, const char *remark, struct figure then, struct figure now,
                      struct format_style style)
{
    const struct figure change = {now.value - then.value, joint(now.certainty, then.certainty), 0};
    fill_change(field, remark, change, format_percent(exactly(fabs(change.value)), style));
}

/* Each side has its own clock, so time may fall while cycles rise. */
static void fill_mean(struct field *field, struct duration then, struct duration now,
                      struct format_style style)
{
    const bool in_time = !style.cycles && then.seconds >= 0 && now.seconds >= 0;
    const double cycles = now.cycles - then.cycles;
    const double seconds = now.seconds - then.seconds;
    const struct duration size = {fabs(cycles), in_time ? fabs(seconds) : -1, FIGURE_EXACT, 0};
    fill_change(field, "",
                (struct figure){in_time ? seconds : cycles, joint(now.certainty, then.certainty), 0},
                format_duration(size, style));
}

void comparison_fill(const struct comparison *comparison, size_t row, enum column_kind kind,
                     struct field *field)
{
    const struct group *group = row < comparison->rows ? comparison->by_row[row] : NULL;
    if (!group)
        return;
    if (comparison->withheld) {
        fill_change(field, "", (struct figure){0, FIGURE_UNKNOWN, 0}, (struct formatted){0});
        return;
    }
    const struct group *match = side_find(&comparison->then, group);
    const struct baseline_row *then = match ? &match->figures : &comparison->then.absent;
    const struct baseline_row *now = &group->figures;
    const char *remark = group->rows > 1 ? "all " : "";
    if (comparison->then.count && now->ran != then->ran)
        remark = now->ran ? "new " : "gone ";
    if (kind == COLUMN_LOAD_CHANGE)
        fill_load(field, remark, then->load, now->load, comparison->style);
    else
        fill_mean(field, then->mean, now->mean, comparison->style);
}

size_t comparison_gone_count(const struct comparison *comparison)
{
    return comparison->gone_count;
}

uint64_t comparison_identify_gone(const struct comparison *comparison, size_t gone)
{
    return GONE_IDENTITY | comparison->gone[gone];
}

void comparison_fill_gone(const struct comparison *comparison, size_t gone, enum column_kind kind,
                          struct field *field)
{
    const struct baseline_row *then = &comparison->then.groups[comparison->gone[gone]].figures;
    if (kind == COLUMN_TEXT)
        field_symbol(field, ROLE_DIM, shown_part(then->name));
    else if (kind == COLUMN_LOAD_CHANGE)
        fill_load(field, "gone ", then->load, comparison->now.absent.load, comparison->style);
}
