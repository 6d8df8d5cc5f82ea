/* The kinds of loss, as the header and the health view name them. */
#ifndef ITMTOP_UI_LOSSES_H
#define ITMTOP_UI_LOSSES_H

#include "src/profile/snapshot.h"

#define LOSS_KINDS 5

struct loss {
    const char *name, *short_name;
    uint64_t window, total;
};

void losses_list(const struct snapshot *snapshot, struct loss list[LOSS_KINDS]);

#endif
