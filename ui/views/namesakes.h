/* What tells a function from others of its name. */
#ifndef ITMTOP_UI_VIEWS_NAMESAKES_H
#define ITMTOP_UI_VIEWS_NAMESAKES_H

#include "src/query/hotspots.h"

struct namesake_label {
    char text[40];          /* empty if it has no namesake */
    bool only_if_shortened; /* their whole names differ */
};

/* One for each row. Free the result. */
struct namesake_label *namesakes_label(const struct hot_functions *hot, struct image_store *store);

#endif
