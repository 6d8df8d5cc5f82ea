/* What is wrong with tasks, stacks and heaps, in plain words for the screen and the reports. Raw text. */
#ifndef ITMTOP_SRC_QUERY_KERNEL_FINDINGS_H
#define ITMTOP_SRC_QUERY_KERNEL_FINDINGS_H

#include "src/snapshot/diagnostics.h"

struct image_store;

/* The gravest first. */
enum kernel_trouble {
    TROUBLE_DEADLOCK,
    TROUBLE_STACK,
    TROUBLE_HEAP,
    TROUBLE_INVERSION,
    TROUBLE_STARVED,
    TROUBLE_LEAK,
    TROUBLE_COUNT
};

struct trouble_names {
    const char *code;  /* of its warning */
    const char *badge; /* in the header */
    const char *title;
};

const struct trouble_names *trouble_names(enum kernel_trouble trouble);

struct kernel_findings {
    struct kernel_finding {
        enum kernel_trouble trouble;
        uint16_t task;  /* the context of the one to look at first, or 0 */
        char text[448]; /* sentences, which follow the title */
    } * rows;           /* to be freed; in order of trouble */
    size_t count, capacity;
};

/* `store` may be NULL. */
struct kernel_findings kernel_findings_make(const struct snapshot *snapshot, struct image_store *store);
/* Sets one warning for each kind that was found. */
void kernel_findings_warn(struct diagnostic_list *list, const struct snapshot *snapshot,
                          struct image_store *store);
/* Whether the diagnostic is one of those. */
bool kernel_findings_has_code(const char *code);

#endif
