/* All that is known of a fault, as the lines that the screen and the report show. */
#ifndef ITMTOP_SRC_QUERY_FAULT_LINES_H
#define ITMTOP_SRC_QUERY_FAULT_LINES_H

#include "src/query/fault_words.h"
#include "src/symbols/image_store.h"
#include "src/symbols/source_search.h"

/* A function, which may be inlined, and a line of it. */
struct code_place {
    uint32_t address;
    const char *function, *file; /* NULL if unknown */
    uint32_t line;
    bool is_inlined;   /* into the next */
    bool is_preempted; /* by the handler before it */
};

#define CODE_PLACE_LIMIT (4 * BACKTRACE_LIMIT)

/* The innermost first. Returns how many. Until a line has been looked up, its place has only the symbol. */
size_t backtrace_places(const struct backtrace *backtrace, struct image_store *store, uint16_t build,
                        enum lookup_mode mode, struct code_place places[CODE_PLACE_LIMIT]);
/* The innermost place of a sample. Its function may be "(sleep)". */
struct code_place sample_place(uint32_t address, struct image_store *store, uint16_t build,
                               enum lookup_mode mode);

struct fault_line {
    enum fault_line_kind {
        FAULT_LINE_TITLE,
        FAULT_LINE_CAUSE, /* this and the next two may need wrapping */
        FAULT_LINE_WORDS,
        FAULT_LINE_DOUBT,
        FAULT_LINE_HEADING,
        FAULT_LINE_PLACE, /* this and all below belong to the heading before */
        FAULT_LINE_SOURCE,
        FAULT_LINE_CONSOLE,
        FAULT_LINE_REMARK,
    } kind;
    uint32_t address; /* of a place */
    struct fault_text words;
};

struct fault_lines {
    struct fault_line *rows; /* to be freed */
    size_t count, capacity;
};

/* The title of one of the snapshot's faults. */
struct fault_text fault_title_in(const struct snapshot *snapshot, const struct fault *fault,
                                 struct image_store *store);
/* For a line that may be cut, so the place and the cause come first. It does not wait for the source line. */
struct fault_text fault_headline(const struct snapshot *snapshot, const struct fault *fault,
                                 struct image_store *store);
/* The same for fault_summary(), which then does not count the faults. */
struct fault_text fault_summary_in(const struct snapshot *snapshot, const struct fault *fault,
                                   struct image_store *store);
struct fault_lines fault_lines_make(const struct snapshot *snapshot, const struct fault *fault,
                                    struct image_store *store, struct source_places sources,
                                    enum lookup_mode mode);

#endif
