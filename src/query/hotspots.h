/* PC samples, summed by function and by source line. */
#ifndef ITMTOP_SRC_QUERY_HOTSPOTS_H
#define ITMTOP_SRC_QUERY_HOTSPOTS_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

/* A function, or else one address that no function holds, which may be ADDRESS_SLEEP or another odd value. */
struct hot_function {
    const struct function *function; /* NULL for a bare address */
    uint32_t address;                /* with `build`, the row's identity from one snapshot to the next */
    uint16_t build;
    bool outdated;            /* another build runs now */
    uint16_t context;         /* the context that has the most of its samples */
    uint64_t context_samples; /* the samples in that context */
    uint64_t samples, weight;
    size_t first_site, site_count; /* in `sites` */
};

struct hot_functions {
    struct hot_function *rows; /* the heaviest first */
    size_t count;
    struct sample_count *sites; /* the samples behind the rows, one for each address, in order of address */
    uint64_t samples, weight;   /* of all rows */
};

/* `context` may be CONTEXT_ANY. This looks up no line, so it never waits. */
struct hot_functions hot_functions_collect(const struct figures *figures, struct image_store *store,
                                           uint16_t context);
void hot_functions_free(struct hot_functions *functions);

/* image_store_locate(), for a site that may have no PC, such as sleep. */
const struct location *hot_site_locate(struct image_store *store, const struct sample_count *site,
                                       enum lookup_mode mode);

struct hot_line {
    const char *file; /* interned by the image store */
    uint32_t line;
    uint32_t address;     /* the line's address with the most weight */
    uint16_t build;       /* the same line of another build may be other code */
    const char *function; /* the function that the line is in, inlined or not; may be NULL */
    const char *inlined;  /* with LINES_OUTERMOST, the hottest function inlined at this line; else NULL */
    uint64_t samples, weight;
};

struct hot_lines {
    struct hot_line *rows; /* the heaviest first */
    size_t count;
    uint64_t unplaced; /* samples at addresses that have no line */
    bool pending;      /* with LOOKUP_NO_WAIT: some addresses are unresolved, so do not show the rows yet */
};

enum line_choice {
    LINES_INNERMOST, /* inlined code counts at its own line */
    LINES_OUTERMOST, /* inlined code counts at the line that called it, in the ELF function */
};

/* The lines of one row of `functions`, or of them all if `only` is NULL. */
struct hot_lines hot_lines_collect(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store, enum line_choice choice, enum lookup_mode mode);
void hot_lines_free(struct hot_lines *lines);

/* One call of an inlined function, reached through `level` calls. All zero is the ELF function itself. */
struct inlined_call {
    const struct location *sample; /* of any address in it */
    size_t level;
    size_t merged; /* in this many outer levels, the calls from all lines count as one */
};

/* The called function's frame, or NULL if the location is not in this call. */
const struct frame *inlined_call_frame(struct inlined_call call, const struct location *location);
/* Like LINES_OUTERMOST with LOOKUP_NO_WAIT, but of the called function, and only for this call. */
struct hot_lines hot_lines_of_call(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store, struct inlined_call call);
/* The call of `line->inlined` at a line of `call`. Its level is 0 if there is none. */
struct inlined_call hot_call_at(const struct hot_functions *functions, const struct hot_function *only,
                                struct image_store *store, struct inlined_call call,
                                const struct hot_line *line);

#endif
