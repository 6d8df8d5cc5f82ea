#include "src/query/hotspots.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define DIGIT_BITS 11
#define DIGIT_COUNT (1U << DIGIT_BITS)

/* Stands for a sample or a row while they are sorted. */
struct item {
    uint64_t key;
    size_t index;
};

struct sorter {
    struct item *items, *spare;
    size_t count;
};

static void sort_by_digit(struct sorter *sorter, unsigned shift)
{
    struct item *from = sorter->items, *to = sorter->spare;
    size_t places[DIGIT_COUNT] = {0};
    for (size_t i = 0; i < sorter->count; i++)
        places[(from[i].key >> shift) % DIGIT_COUNT]++;
    for (size_t digit = 0, place = 0; digit < DIGIT_COUNT; digit++) {
        const size_t count = places[digit];
        places[digit] = place;
        place += count;
    }
    for (size_t i = 0; i < sorter->count; i++)
        to[places[(from[i].key >> shift) % DIGIT_COUNT]++] = from[i];
    sorter->items = to;
    sorter->spare = from;
}

/* A stable radix sort that spends nothing on bits in which all keys agree. */
static void sort_items(struct sorter *sorter)
{
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < sorter->count; i++) {
        varying |= sorter->items[i].key ^ sorter->items[0].key;
        sorted &= sorter->items[i - 1].key <= sorter->items[i].key;
    }
    while (!sorted && varying) {
        const unsigned shift = (unsigned)__builtin_ctzll(varying);
        sort_by_digit(sorter, shift);
        varying &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
    }
}

static bool is_real_address(uint32_t address)
{
    return address != ADDRESS_SLEEP && address != ADDRESS_PROHIBITED && address != ADDRESS_OTHER;
}

/* Samples with no PC, such as sleep, are the same in any build, so they all count under build 0. */
static uint64_t place_key(uint16_t build, uint32_t address)
{
    return is_real_address(address) ? (uint64_t)build << 32 | address : address;
}

/* The samples that count, by row and then by address. */
struct ordered {
    struct sample_count *samples;
    const struct function **functions;
    size_t count;
};

static struct ordered order_samples(struct sorter *sorter, const struct figures *figures,
                                    struct image_store *store, uint16_t context)
{
    for (size_t i = 0; i < figures->sample_rows; i++) {
        const struct sample_count *sample = &figures->samples[i];
        if (sample->count > 0 && (context == CONTEXT_ANY || sample->context == context))
            sorter->items[sorter->count++] = (struct item){place_key(sample->build, sample->address), i};
    }
    sort_items(sorter);

    const struct ordered ordered = {
        .samples = must_realloc(NULL, sorter->count, sizeof(struct sample_count)),
        .functions = must_realloc(NULL, sorter->count, sizeof(const struct function *)),
        .count = sorter->count,
    };
    /* In a loop of its own, so that the cache misses overlap. */
    for (size_t i = 0; i < sorter->count; i++)
        ordered.samples[i] = figures->samples[sorter->items[i].index];
    const struct function *function = NULL;
    uint64_t looked_up = UINT64_MAX; /* the key that `function` is of */
    for (size_t i = 0; i < sorter->count; i++) {
        struct sample_count *sample = &ordered.samples[i];
        sample->build = (uint16_t)(sorter->items[i].key >> 32);
        if (sorter->items[i].key != looked_up)
            function = is_real_address(sample->address)
                           ? firmware_function_at(image_store_firmware(store, sample->build), sample->address)
                           : NULL;
        looked_up = sorter->items[i].key;
        ordered.functions[i] = function;
        sorter->items[i] =
            (struct item){place_key(sample->build, function ? function->address : sample->address), i};
    }
    /* This moves something only where one function lies inside another. */
    sort_items(sorter);
    return ordered;
}

/* Counts samples by context, to find the one with the most. Ties go to the lowest. */
struct context_counts {
    uint64_t samples[CONTEXT_COUNT];
    uint16_t seen[CONTEXT_COUNT];
    size_t seen_count;
};

static void count_context(struct context_counts *counts, const struct sample_count *sample)
{
    const uint16_t context = sample->context < CONTEXT_COUNT ? sample->context : CONTEXT_UNKNOWN;
    if (counts->samples[context] == 0)
        counts->seen[counts->seen_count++] = context;
    counts->samples[context] += sample->count;
}

static uint16_t take_commonest(struct context_counts *counts, uint64_t *samples)
{
    uint16_t commonest = CONTEXT_UNKNOWN;
    uint64_t most = 0;
    while (counts->seen_count > 0) {
        const uint16_t context = counts->seen[--counts->seen_count];
        if (counts->samples[context] > most || (counts->samples[context] == most && context < commonest)) {
            most = counts->samples[context];
            commonest = context;
        }
        counts->samples[context] = 0;
    }
    *samples = most;
    return commonest;
}

struct gatherer {
    const struct sorter *sorter;
    struct ordered ordered;
    size_t next; /* in the sorter */
    struct context_counts row_counts, site_counts;
};

static struct sample_count gather_site(struct gatherer *gatherer)
{
    const struct item *items = gatherer->sorter->items;
    const struct sample_count *first = &gatherer->ordered.samples[items[gatherer->next].index];
    struct sample_count site = {.address = first->address, .build = first->build};
    for (; gatherer->next < gatherer->ordered.count; gatherer->next++) {
        const struct sample_count *sample = &gatherer->ordered.samples[items[gatherer->next].index];
        if (sample->address != site.address || sample->build != site.build)
            break;
        site.count += sample->count;
        site.weight += sample->weight;
        count_context(&gatherer->site_counts, sample);
        count_context(&gatherer->row_counts, sample);
    }
    site.context = take_commonest(&gatherer->site_counts, &(uint64_t){0});
    return site;
}

static struct hot_function gather_row(struct gatherer *gatherer, struct sample_count *sites,
                                      size_t first_site)
{
    const struct item *items = gatherer->sorter->items;
    const struct item first = items[gatherer->next];
    struct hot_function row = {
        .function = gatherer->ordered.functions[first.index],
        .address = (uint32_t)first.key,
        .build = (uint16_t)(first.key >> 32),
        .first_site = first_site,
    };
    do {
        const struct sample_count site = sites[first_site + row.site_count++] = gather_site(gatherer);
        row.samples += site.count;
        row.weight += site.weight;
    } while (gatherer->next < gatherer->ordered.count && items[gatherer->next].key == first.key &&
             gatherer->ordered.functions[items[gatherer->next].index] == row.function);
    row.context = take_commonest(&gatherer->row_counts, &row.context_samples);
    return row;
}

/* By weight, then by samples; rows that tie in both stay in order of build and address. */
static void put_heaviest_first(struct hot_functions *functions, struct sorter *sorter)
{
    sorter->count = functions->count;
    for (size_t i = 0; i < functions->count; i++)
        sorter->items[i] = (struct item){~functions->rows[i].samples, i};
    sort_items(sorter);
    for (size_t i = 0; i < functions->count; i++)
        sorter->items[i].key = ~functions->rows[sorter->items[i].index].weight;
    sort_items(sorter);
    struct hot_function *rows = must_realloc(NULL, functions->count, sizeof *rows);
    for (size_t i = 0; i < functions->count; i++)
        rows[i] = functions->rows[sorter->items[i].index];
    free(functions->rows);
    functions->rows = rows;
}

struct hot_functions hot_functions_collect(const struct figures *figures, struct image_store *store,
                                           uint16_t context)
{
    struct sorter sorter = {
        .items = must_realloc(NULL, figures->sample_rows, sizeof(struct item)),
        .spare = must_realloc(NULL, figures->sample_rows, sizeof(struct item)),
    };
    struct gatherer gatherer = {.sorter = &sorter,
                                .ordered = order_samples(&sorter, figures, store, context)};
    struct hot_functions functions = {
        .rows = must_realloc(NULL, sorter.count, sizeof *functions.rows),
        .sites = must_realloc(NULL, sorter.count, sizeof *functions.sites),
    };
    for (size_t site_count = 0; gatherer.next < gatherer.ordered.count;) {
        struct hot_function row = gather_row(&gatherer, functions.sites, site_count);
        row.outdated = is_real_address(row.address) && row.build != figures->build;
        functions.rows[functions.count++] = row;
        functions.samples += row.samples;
        functions.weight += row.weight;
        site_count += row.site_count;
    }
    put_heaviest_first(&functions, &sorter);
    free(gatherer.ordered.samples);
    free(gatherer.ordered.functions);
    free(sorter.items);
    free(sorter.spare);
    return functions;
}

void hot_functions_free(struct hot_functions *functions)
{
    free(functions->rows);
    free(functions->sites);
    *functions = (struct hot_functions){0};
}

/* For interned text, of which NULL is the least. */
static int compare_text(const char *a, const char *b)
{
    return a == b ? 0 : !a ? -1 : !b ? 1 : strcmp(a, b);
}

static int compare_places(const struct hot_line *a, const struct hot_line *b)
{
    const int files = compare_text(a->file, b->file);
    if (files)
        return files;
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line) : a->build - b->build;
}

static int compare_by_function(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    const int places = compare_places(a, b);
    return places ? places : compare_text(a->function, b->function);
}

static int compare_by_inlined(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    return compare_text(a->inlined, b->inlined);
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    return compare_places(a, b);
}

/* The heaviest function, or inlined function, among sites that are sorted by it. */
static const char *heaviest_name(const struct hot_line *sites, size_t count, bool inlined)
{
    const char *heaviest = NULL, *current = NULL;
    uint64_t most = 0, weight = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = inlined ? sites[i].inlined : sites[i].function;
        weight = (name == current ? weight : 0) + sites[i].weight;
        current = name;
        if (name && (!heaviest || weight > most)) {
            heaviest = name;
            most = weight;
        }
    }
    return heaviest;
}

static struct hot_line merge_line(struct hot_line *sites, size_t count)
{
    struct hot_line line = {.file = sites->file,
                            .line = sites->line,
                            .build = sites->build,
                            .function = heaviest_name(sites, count, false)};
    qsort(sites, count, sizeof *sites, compare_by_inlined);
    line.inlined = heaviest_name(sites, count, true);
    const struct hot_line *heaviest = sites;
    for (const struct hot_line *site = sites; site < sites + count; site++) {
        line.samples += site->samples;
        line.weight += site->weight;
        if (site->weight != heaviest->weight ? site->weight > heaviest->weight
                                             : site->address < heaviest->address)
            heaviest = site;
    }
    line.address = heaviest->address;
    return line;
}

/* Turns a row for each address into a row for each line. */
static void merge_lines(struct hot_lines *lines)
{
    qsort(lines->rows, lines->count, sizeof *lines->rows, compare_by_function);
    size_t merged = 0;
    for (size_t first = 0, end = 0; first < lines->count; first = end) {
        while (end < lines->count && compare_places(&lines->rows[first], &lines->rows[end]) == 0)
            end++;
        lines->rows[merged++] = merge_line(&lines->rows[first], end - first);
    }
    lines->count = merged;
    qsort(lines->rows, lines->count, sizeof *lines->rows, compare_heaviest_first);
}

const struct location *hot_site_locate(struct image_store *store, const struct sample_count *site,
                                       enum lookup_mode mode)
{
    static const struct location nowhere = {0};
    return is_real_address(site->address) ? image_store_locate(store, site->build, site->address, mode)
                                          : &nowhere;
}

static void add_site(struct hot_lines *lines, const struct sample_count *site,
                     const struct location *location, enum line_choice choice, size_t inward)
{
    if (!location) {
        lines->pending = true;
    } else if (location->depth == 0) {
        lines->unplaced += site->count;
    } else {
        const size_t level = choice == LINES_OUTERMOST ? location->depth - 1 - inward : 0;
        const struct frame *frame = &location->frames[level];
        lines->rows[lines->count++] = (struct hot_line){
            .file = frame->file,
            .line = frame->line,
            .address = site->address,
            .build = site->build,
            .function = frame->function,
            .inlined = level > 0 ? location->frames[level - 1].function : NULL,
            .samples = site->count,
            .weight = site->weight,
        };
    }
}

struct hot_lines hot_lines_collect(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store, enum line_choice choice, enum lookup_mode mode)
{
    const size_t first = only ? only->first_site : 0;
    size_t count = only ? only->site_count : 0;
    for (size_t i = 0; !only && i < functions->count; i++)
        count += functions->rows[i].site_count;

    /* The first one queued is the last one resolved, so all of them then take a single wait. */
    const struct location **known = (const struct location **)must_calloc(count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        known[i] = hot_site_locate(store, &functions->sites[first + i], LOOKUP_NO_WAIT);
    struct hot_lines lines = {.rows = must_realloc(NULL, count, sizeof *lines.rows)};
    for (size_t i = 0; i < count; i++) {
        const struct sample_count *site = &functions->sites[first + i];
        add_site(&lines, site,
                 known[i] || mode != LOOKUP_WAIT ? known[i] : hot_site_locate(store, site, mode), choice, 0);
    }
    free((void *)known);
    merge_lines(&lines);
    return lines;
}

const struct frame *inlined_call_frame(struct inlined_call call, const struct location *location)
{
    if (location->depth <= call.level)
        return NULL;
    const struct frame *frame = &location->frames[location->depth - 1];
    for (size_t level = 0; level < call.level; level++, frame--) {
        const struct frame *wanted = &call.sample->frames[call.sample->depth - 1 - level];
        const bool same_line = frame->file == wanted->file && frame->line == wanted->line;
        if (frame[-1].function != wanted[-1].function || (level >= call.merged && !same_line))
            return NULL;
    }
    return frame;
}

struct hot_lines hot_lines_of_call(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store, struct inlined_call call)
{
    struct hot_lines lines = {.rows = must_realloc(NULL, only->site_count, sizeof *lines.rows)};
    for (size_t i = 0; i < only->site_count; i++) {
        const struct sample_count *site = &functions->sites[only->first_site + i];
        const struct location *location = hot_site_locate(store, site, LOOKUP_NO_WAIT);
        if (!location || call.level == 0 || inlined_call_frame(call, location))
            add_site(&lines, site, location, LINES_OUTERMOST, call.level);
    }
    merge_lines(&lines);
    return lines;
}

struct inlined_call hot_call_at(const struct hot_functions *functions, const struct hot_function *only,
                                struct image_store *store, struct inlined_call call,
                                const struct hot_line *line)
{
    for (size_t i = 0; i < only->site_count; i++) {
        const struct location *location =
            hot_site_locate(store, &functions->sites[only->first_site + i], LOOKUP_NO_WAIT);
        const struct frame *frame = location ? inlined_call_frame(call, location) : NULL;
        if (frame && frame != location->frames && frame->file == line->file && frame->line == line->line &&
            frame[-1].function == line->inlined)
            return (struct inlined_call){location, call.level + 1, call.merged};
    }
    return (struct inlined_call){0};
}

void hot_lines_free(struct hot_lines *lines)
{
    free(lines->rows);
    *lines = (struct hot_lines){0};
}
