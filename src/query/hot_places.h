/* PC samples, summed by the file or the line of their innermost frame. None is left out of the sum. */
#ifndef ITMTOP_SRC_QUERY_HOT_PLACES_H
#define ITMTOP_SRC_QUERY_HOT_PLACES_H

#include "src/query/hotspots.h"

/* A line, a file, or those samples of a function that have no line. */
struct hot_place {
    struct hot_line line;                /* a file's hottest */
    const char *label;                   /* as much of the path's end as tells it from the other files */
    const struct hot_function *lineless; /* if this is not NULL, the two above are empty */
    uint64_t samples, weight;
};

struct hot_places {
    struct hot_place *rows; /* those with no line first, and then by file */
    size_t count;
    uint64_t pending_samples, pending_weight; /* at unresolved addresses, and so in no row */
};

/* This never waits for a look-up. The rows point into `functions`. */
struct hot_places hot_places_collect(const struct hot_functions *functions, struct image_store *store);
/* Turns the rows of lines into rows of files, one for each build. */
void hot_places_merge_files(struct hot_places *places);
void hot_places_free(struct hot_places *places);

/* Sorts rows that have a line by file, and gives them their labels. */
void hot_places_label(struct hot_place *rows, size_t count);

#endif
