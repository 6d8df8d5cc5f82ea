/* Private to timeline.c, which handles the keys, and to timeline_lanes.c and timeline_words.c, which draw. */
#ifndef ITMTOP_UI_VIEWS_TIMELINE_H
#define ITMTOP_UI_VIEWS_TIMELINE_H

#include "src/timeline/query.h"
#include "src/timeline/strip.h"
#include "ui/views/view.h"

#define PINNED_LANES 2 /* the last ones, which never scroll away */
#define RULER_HEIGHT 2
#define WORDS_HEIGHT 3

struct timeline_view {
    struct view view;
    const struct timeline *timeline; /* NULL if there is nothing to show */
    uint64_t showing;                /* the scene's, when the place was last found */
    uint16_t lanes[LANE_COUNT];
    size_t lane_count;
    uint16_t lane; /* the chosen one */
    int top;       /* the first lane in sight */

    struct grid grid; /* its scale is 0 until it is first drawn */
    uint64_t cursor, mark;
    bool has_mark;
    size_t worst_rank; /* of the worst run that the key H goes to next */

    /* As last drawn. */
    struct rect plot; /* on the screen */
    int lane_height;  /* in rows, but for the pinned lanes */
    struct strip strip;
    int strip_top, strip_rows;
};

static inline size_t cursor_place(const struct timeline_view *self)
{
    return (size_t)((self->cursor - self->grid.from) / self->grid.scale);
}

static inline struct cycle_range cursor_column(const struct timeline_view *self)
{
    return grid_column(self->grid, cursor_place(self));
}

/* timeline.c */
int timeline_lane_index(const struct timeline_view *self);
/* The chosen lane's interval at the cursor, or else in its column. */
bool timeline_chosen_interval(const struct timeline_view *self, struct lane_interval *interval);
/* Likewise for a lane of samples or events. */
struct step_match timeline_chosen_match(const struct timeline_view *self, uint16_t lane);

/* timeline_lanes.c */
int timeline_label_width(const struct timeline_view *self, struct canvas canvas);
void timeline_draw_lanes(struct timeline_view *self, struct canvas canvas, int label_width);

/* timeline_words.c */
const char *timeline_lane_name(const struct timeline_view *self, uint16_t lane, struct name_buffer *buffer);
void timeline_draw_words(const struct timeline_view *self, struct canvas canvas);
/* Whether the monitor was awake at the cursor, so that no interrupt was traced. */
bool timeline_is_monitored(const struct timeline_view *self);
/* The context of the samples that fell in the chosen lane at the cursor. */
uint16_t timeline_sampled_context(const struct timeline_view *self);

#endif
