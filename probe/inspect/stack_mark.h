/*
 * A stack's high-water mark: its lowest word that no longer holds the fill. The mark only moves down, so the
 * words above it are never read again, and no reading needs to be consistent.
 */
#ifndef ITMTOP_PROBE_INSPECT_STACK_MARK_H
#define ITMTOP_PROBE_INSPECT_STACK_MARK_H

#include "probe/record/kernel_reader.h"

struct stack_mark {
    struct stack_area area; /* as the kernel gave it */
    uint32_t top;           /* the address after the stack; 0 before the first scan */
    uint32_t fill;          /* with FILL_ANY_USUAL, the one that was found */
    uint32_t lowest_used;   /* an address; 0 until a scan has found it */
    uint32_t lowest_sp;     /* the lowest saved stack pointer that the caller has seen in it, or 0 */
    uint32_t next;          /* where the next scan goes on */
    bool has_fill;          /* its lowest words have been seen to hold it */
    bool is_blank;          /* else: they are zeros, as in a static one that was never filled */
};

/*
 * Returns the mark after one more scan, which starts afresh if the area has changed. The first goes up to the
 * mark. Later ones look just below it, and if thorough through a further part of the rest.
 */
struct stack_mark stack_mark_scan(struct stack_mark mark, struct stack_area area, bool is_thorough,
                                  const struct kernel_memory *memory);

/* Whether the lowest used word still lacks the fill, which it has again in a stack that was made anew. */
bool stack_mark_holds(const struct stack_mark *mark, const struct kernel_memory *memory);

#endif
