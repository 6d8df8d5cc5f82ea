/* What is wrong with the target or the link, the worst first. Raw text. */
#ifndef ITMTOP_SRC_QUERY_CONCERNS_H
#define ITMTOP_SRC_QUERY_CONCERNS_H

#include "src/format/format.h"
#include "src/snapshot/snapshot.h"

#define CONCERN_LIMIT 16

struct image_store;

struct concerns {
    size_t count;
    struct concern {
        enum concern_kind {
            CONCERN_FAULT,
            CONCERN_KERNEL,
            CONCERN_LATE,
            CONCERN_LINK,
        } kind;
        uint16_t context; /* of the interrupt or the task, or 0 */
        const char *badge;
        char text[512];
    } rows[CONCERN_LIMIT];
};

void concerns_find(struct concerns *concerns, const struct snapshot *snapshot, struct image_store *store,
                   struct format_style style);

#endif
