/* A range of the timeline, summed into the columns that the screen draws. */
#ifndef ITMTOP_SRC_TIMELINE_STRIP_H
#define ITMTOP_SRC_TIMELINE_STRIP_H

#include "src/snapshot/timeline.h"

/* Column i holds the cycles from `from + i * scale`. */
struct grid {
    uint64_t from, scale;
    size_t columns;
};

static inline struct cycle_range grid_column(struct grid grid, size_t column)
{
    return (struct cycle_range){grid.from + column * grid.scale, grid.from + (column + 1) * grid.scale};
}

struct strip_cell {
    uint64_t running; /* cycles */
    bool preempted;
    bool measured; /* a run that is in the figures reaches into it */
};

struct strip_column {
    bool kept;
    uint64_t samples, asleep;
    struct step event; /* the one of highest rank; see event_weight() */
};

struct strip {
    struct grid grid;
    struct strip_column *columns;
    struct strip_cell *cells; /* a row for each of the contexts asked for */
};

/* The timeline must have a chunk. */
struct strip strip_make(const struct timeline *timeline, struct grid grid, const uint16_t *contexts,
                        size_t count);
void strip_free(struct strip *strip);

#endif
