/* The calls of instrumented firmware, summed by function. */
#ifndef ITMTOP_SRC_QUERY_CALL_SUMMARY_H
#define ITMTOP_SRC_QUERY_CALL_SUMMARY_H

#include "src/query/selection.h"

struct called_function {
    struct hot_function code;  /* only its function, address and build, for name_function() */
    struct figure calls, load; /* the load is that of its self time */
    uint64_t measured;
    struct duration self, inclusive, longest; /* a recursive call's inclusive time counts once */
};

struct call_summary {
    struct called_function *rows; /* the most self time first; for the caller to free */
    size_t count;
};

struct call_filter {
    const struct selected *selected; /* NULL for every context */
    const char *under;               /* only this function and what it calls; NULL for all */
};

struct call_summary call_summary_make(const struct figures *figures, struct image_store *store,
                                      struct call_filter filter);

/* A function of some build, for name_function(). `running` is the build that runs now. */
struct hot_function called_code(struct image_store *store, uint16_t build, uint32_t address,
                                uint16_t running);
/* By its whole name, or by what comes before its parameters. */
bool called_code_is(const struct hot_function *code, const char *name);

#endif
