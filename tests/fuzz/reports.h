/* A snapshot's reports, each checked for what holds of any. */
#ifndef ITMTOP_TESTS_FUZZ_REPORTS_H
#define ITMTOP_TESTS_FUZZ_REPORTS_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

#include <stdio.h>

/* A stream that keeps what is written to it. It must not move while it is open. */
struct page {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *page_open(struct page *page);
/* These close it, and return its text for the caller to free. No terminal would obey any of the first's. */
char *page_close_text(struct page *page);
char *page_close_json(struct page *page);

/* To be freed. */
char *report_as_json(const struct snapshot *snapshot, struct image_store *store);
void report_as_text(const struct snapshot *snapshot, struct image_store *store);
/* As diff would. */
void report_against_itself(const struct snapshot *snapshot, struct image_store *store);

#endif
