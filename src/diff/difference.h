/* Two captures, row by row. */
#ifndef ITMTOP_SRC_DIFF_DIFFERENCE_H
#define ITMTOP_SRC_DIFF_DIFFERENCE_H

#include "src/diff/side.h"
#include "src/snapshot/diagnostics.h"

#include <stdio.h>

enum significance {
    CHANGE_UNTESTED, /* one side is unknown, has too few runs, or lacks its error or its variation */
    CHANGE_WITHIN_NOISE,
    CHANGE_BEYOND_NOISE,
    CHANGE_MAYBE_LOSS, /* beyond noise, but the lower of the two is only a lower bound */
};

struct change {
    struct figure before, after, difference;
    double noise; /* the largest such difference that chance explains, unless it is untested */
    enum significance significance;
    bool has_few_runs; /* on a side */
};

enum presence {
    PRESENCE_BOTH,
    PRESENCE_NEW,
    PRESENCE_GONE,
    PRESENCE_UNKNOWN, /* the side that lacks it could not have shown it */
};

struct changed_row {
    char *name; /* raw text */
    enum presence presence;
    size_t parts[2];
    struct change *changes; /* one for each measure */
};

struct changed_rows {
    struct changed_row *rows; /* the largest change of load first */
    size_t count;
    struct measures measures;
};

struct difference {
    const struct side *sides; /* two */
    struct change cpu_load, interrupt_load, sleep_load, switch_rate;
    struct changed_rows sections[SECTION_COUNT];
    struct diagnostic_list diagnostics; /* of the comparison itself */
};

struct difference difference_make(const struct side sides[2]);
void difference_free(const struct difference *difference);

/* For people and for scripts. docs/json.md describes the JSON, whose fields never change. */
void diff_print_text(FILE *to, const struct difference *difference);
void diff_print_json(FILE *to, const struct difference *difference);

#endif
