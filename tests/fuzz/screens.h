/* Draws a snapshot as the screen would. */
#ifndef ITMTOP_TESTS_FUZZ_SCREENS_H
#define ITMTOP_TESTS_FUZZ_SCREENS_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

/* The header, each view on a digit, and the details of a row. No cell may hold what a terminal would obey. */
void draw_views(const struct snapshot *snapshot, const struct figures *figures, struct image_store *store);

#endif
