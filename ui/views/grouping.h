/* The rows of the Functions view, and the ways to group samples into them. */
#ifndef ITMTOP_UI_VIEWS_GROUPING_H
#define ITMTOP_UI_VIEWS_GROUPING_H

#include "src/query/hot_places.h"
#include "src/query/hotspots.h"
#include "ui/views/view.h"
#include "ui/widgets/comparison.h"

/* What tells a function from others of its name. */
struct namesake_label {
    char text[40];          /* empty if it has no namesake */
    bool only_if_shortened; /* their whole names differ */
};

/* One for each row. Free the result. */
struct namesake_label *namesakes_label(const struct hot_functions *hot, struct image_store *store);

struct group_row {
    uint64_t identity;
    size_t parent; /* or OUTLINE_ROOT */
    uint64_t samples, weight;
    bool partial;                        /* samples that await their lines may add to these */
    const struct hot_function *function; /* the ELF's; NULL for a file, a line, and the samples that wait */
    const struct hot_place *place;       /* NULL when grouped by function */
    struct {
        bool known; /* the rest is found only for functions that are open, and for what is in them */
        struct inlined_call call;
        uint64_t self_weight;
        bool self_partial, has_children, open;
    } inlining;
};

struct sample_groups {
    struct view view;
    struct hot_functions hot;
    struct hot_places places;
    struct namesake_label *labels; /* one for each of `hot` */
    struct group_row *rows;
    size_t count, capacity;
    uint64_t samples;        /* in all */
    uint64_t heaviest;       /* the greatest weight of a row */
    uint64_t pending_weight; /* of the samples whose lines the rows await */
    struct {
        uint64_t *identities; /* the rows that are open, or with `subject.tree` those that are closed */
        size_t count, capacity;
    } toggled;
};

struct grouping {
    const char *title; /* what it adds to the view's */
    const char *name_title, *detail_title;
    void (*collect)(struct sample_groups *groups);
    /* These are asked only for rows with a function or a place. */
    void (*fill_name)(const struct sample_groups *groups, const struct group_row *row, struct field *field);
    void (*fill_detail)(const struct sample_groups *groups, const struct group_row *row, struct field *field);
    /* What the row is matched by in a baseline; see struct baseline_row. */
    const char *(*key)(const struct sample_groups *groups, const struct group_row *row,
                       struct name_buffer *buffer);
    struct view_result (*open)(const struct sample_groups *groups, const struct group_row *row);
};

extern const struct grouping by_function, by_file, by_line;

/* The lines of the subject's file. */
extern const struct view_type file_lines_view;

void grouping_add(struct sample_groups *groups, struct group_row row);
/* The identity of something within a row. It is never a function's own. */
uint64_t grouping_identify(uint64_t outer, uint64_t inner);
uint64_t grouping_identify_function(const struct hot_function *function);
void grouping_fill_line(struct field *field, enum role role, const char *file, uint32_t line);

/* Whether a row has inlined functions with samples, which are not on show. */
bool by_function_is_closed(const struct sample_groups *groups, const struct group_row *row);
/* Opens a row that is closed, or closes one that is open, from the next collection on. */
void by_function_toggle(struct sample_groups *groups, const struct group_row *row);

#endif
