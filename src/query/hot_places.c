#include "src/query/hot_places.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Counts from the end. Both kinds of separator are '/', and so is the start of the path; before that is 0. */
static uint8_t byte_before(const char *path, size_t ending)
{
    const size_t length = strlen(path);
    if (ending > length)
        return 0;
    return ending == length || path[length - 1 - ending] == '\\' ? '/' : (uint8_t)path[length - 1 - ending];
}

static size_t common_ending(const char *a, const char *b)
{
    size_t common = 0;
    while (byte_before(a, common) && byte_before(a, common) == byte_before(b, common))
        common++;
    return common;
}

/* Paths are read backwards, so that those that end alike are neighbours. */
static int compare_by_file(const void *left, const void *right)
{
    const struct hot_line *a = &((const struct hot_place *)left)->line;
    const struct hot_line *b = &((const struct hot_place *)right)->line;
    if (a->file != b->file) {
        const size_t common = common_ending(a->file, b->file);
        const int order = byte_before(a->file, common) - byte_before(b->file, common);
        return order ? order : strcmp(a->file, b->file);
    }
    return a->build != b->build ? a->build - b->build : (a->line > b->line) - (a->line < b->line);
}

/* The fewest parts from the end that, with the separator before them, are longer than `shared`. */
static const char *distinct_ending(const char *path, size_t shared)
{
    const size_t length = strlen(path);
    size_t ending = MIN_OF(shared, length);
    while (byte_before(path, ending) != '/')
        ending++;
    return path + length - ending;
}

void hot_places_label(struct hot_place *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, compare_by_file);
    size_t with_previous = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *path = rows[first].line.file;
        while (end < count && rows[end].line.file == path)
            end++;
        const size_t with_next = end < count ? common_ending(path, rows[end].line.file) : 0;
        const char *label = distinct_ending(path, MAX_OF(with_previous, with_next));
        for (size_t i = first; i < end; i++)
            rows[i].label = label;
        with_previous = with_next;
    }
}

static struct hot_place sum_lineless(const struct hot_functions *functions,
                                     const struct hot_function *function, struct image_store *store)
{
    struct hot_place place = {.lineless = function};
    for (size_t i = 0; i < function->site_count; i++) {
        const struct sample_count *site = &functions->sites[function->first_site + i];
        const struct location *location = hot_site_locate(store, site, LOOKUP_NO_WAIT);
        if (location && location->depth == 0) {
            place.samples += site->count;
            place.weight += site->weight;
        }
    }
    return place;
}

struct hot_places hot_places_collect(const struct hot_functions *functions, struct image_store *store)
{
    struct hot_lines lines = hot_lines_collect(functions, NULL, store, LINES_INNERMOST, LOOKUP_NO_WAIT);
    struct hot_places places = {.rows = must_calloc(functions->count + lines.count + 1, sizeof *places.rows)};
    /* The heaviest come last, which puts them at the head of the image store's queue. */
    for (size_t i = functions->count; i-- > 0;) {
        places.rows[places.count] = sum_lineless(functions, &functions->rows[i], store);
        places.count += places.rows[places.count].samples > 0;
    }
    for (const struct hot_line *line = lines.rows; line < lines.rows + lines.count; line++)
        places.rows[places.count++] =
            (struct hot_place){.line = *line, .samples = line->samples, .weight = line->weight};
    hot_places_label(places.rows + places.count - lines.count, lines.count);
    hot_lines_free(&lines);

    /* By difference, since addresses are resolved meanwhile. */
    places.pending_samples = functions->samples;
    places.pending_weight = functions->weight;
    for (size_t i = 0; i < places.count; i++) {
        places.pending_samples -= places.rows[i].samples;
        places.pending_weight -= places.rows[i].weight;
    }
    return places;
}

void hot_places_merge_files(struct hot_places *places)
{
    size_t merged = 0;
    for (size_t i = 0; i < places->count; i++) {
        const struct hot_place row = places->rows[i];
        struct hot_place *file = merged ? &places->rows[merged - 1] : NULL;
        if (!file || row.lineless || file->line.file != row.line.file || file->line.build != row.line.build) {
            places->rows[merged++] = row;
            continue;
        }
        file->samples += row.samples;
        file->weight += row.weight;
        if (row.weight > file->line.weight)
            file->line = row.line;
    }
    places->count = merged;
}

void hot_places_free(struct hot_places *places)
{
    free(places->rows);
    *places = (struct hot_places){0};
}
