#include "tests/fuzz/reports.h"

#include "src/diff/difference.h"
#include "src/report/report.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <stdlib.h>

FILE *page_open(struct page *page)
{
    page->stream = open_memstream(&page->text, &page->size);
    REQUIRE(page->stream);
    return page->stream;
}

char *page_close_text(struct page *page)
{
    REQUIRE(fclose(page->stream) == 0);
    for (const char *at = page->text; at < page->text + page->size; at++) {
        const bool ends_line = at[0] == '\n' || (at[0] == '\r' && at[1] == '\n'); /* CSV has the latter */
        REQUIRE(ends_line || ((uint8_t)*at >= ' ' && *at != 0x7f));
    }
    return page->text;
}

char *page_close_json(struct page *page)
{
    REQUIRE(fclose(page->stream) == 0);
    json_t *parsed = json_loadb(page->text, page->size, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(json_is_object(parsed));
    json_decref(parsed);
    return page->text;
}

char *report_as_json(const struct snapshot *snapshot, struct image_store *store)
{
    struct page page;
    json_report_print(page_open(&page), snapshot, store, NULL, true);
    return page_close_json(&page);
}

void report_as_text(const struct snapshot *snapshot, struct image_store *store)
{
    struct page page;
    text_report_print(page_open(&page), snapshot, &snapshot->total, store,
                      (struct text_report_options){.lines = true, .most_rows = 10});
    free(page_close_text(&page));
}

void report_against_itself(const struct snapshot *snapshot, struct image_store *store)
{
    struct side sides[2] = {{.snapshot = snapshot, .store = store}};
    struct error error;
    struct page page;
    selection_resolve(&(struct selection){0}, snapshot, store, &sides[0].selected, &error);
    sides[1] = sides[0];
    const struct difference difference = difference_make(sides);
    for (const struct changed_rows *section = difference.sections;
         section < difference.sections + SECTION_COUNT; section++)
        for (size_t i = 0; i < section->count; i++)
            REQUIRE(section->rows[i].presence == PRESENCE_BOTH);
    diff_print_text(page_open(&page), &difference);
    free(page_close_text(&page));
    diff_print_json(page_open(&page), &difference);
    free(page_close_json(&page));
    difference_free(&difference);
}
