/* The kinds of loss, as the screen and the text report name them. */
#ifndef ITMTOP_SRC_QUERY_LOSSES_H
#define ITMTOP_SRC_QUERY_LOSSES_H

#include "src/snapshot/snapshot.h"

#define LOSS_KINDS 8

struct loss {
    const char *name, *short_name;
    uint64_t window, total;
};

void losses_list(const struct snapshot *snapshot, struct loss list[LOSS_KINDS]);

#endif
