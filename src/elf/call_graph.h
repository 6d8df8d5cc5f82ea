/* Which functions can be reached from only one other, as all the firmware's instructions and data show. */
#ifndef ITMTOP_SRC_ELF_CALL_GRAPH_H
#define ITMTOP_SRC_ELF_CALL_GRAPH_H

#include "src/elf/firmware.h"

struct sole_caller {
    const struct function *function;
    uint32_t site; /* its one call or jump; 0 if it has several */
};

struct call_graph;

/* It reads all of the firmware, which outlives it. Any thread may then query it. */
struct call_graph *call_graph_make(const struct firmware *firmware);
/* NULL is allowed. */
void call_graph_free(struct call_graph *graph);
/* False if the function has no caller or several, calls itself, or may be reached through a pointer. */
bool call_graph_find(const struct call_graph *graph, const struct function *function,
                     struct sole_caller *caller);

#endif
