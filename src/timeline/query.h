/* Searches and measures a timeline, which must have a chunk. */
#ifndef ITMTOP_SRC_TIMELINE_QUERY_H
#define ITMTOP_SRC_TIMELINE_QUERY_H

#include "src/snapshot/timeline.h"

/* A lane is a context, or one of these. */
enum {
    LANE_SAMPLES = CONTEXT_COUNT,
    LANE_EVENTS, /* losses, marks and console lines */
    LANE_COUNT
};

/* An interrupt's run, or the time that a task was current, or a stretch of unknown time. */
struct lane_interval {
    struct cycle_range range;
    bool began, ended; /* that end of the range is the true one, not just where the trace stops telling */
    bool measured;     /* it is an interrupt's run, and in the figures */
    uint32_t self;     /* if measured; UINT32_MAX at most */
    uint16_t beneath;  /* what an interrupt's run preempted */
};

/* The first interval of a context that has a cycle in the range. False if there is none. */
bool timeline_interval(const struct timeline *timeline, uint16_t context, struct cycle_range range,
                       struct lane_interval *interval);

/* The nearest time after or before `*time` at which an interval begins or ends, or the lane has a step. */
bool timeline_next_edge(const struct timeline *timeline, uint16_t lane, uint64_t *time);
bool timeline_previous_edge(const struct timeline *timeline, uint16_t lane, uint64_t *time);

struct step_match {
    struct step step;
    uint16_t build;
    uint64_t count; /* of such steps in the range */
};

/* The rank of a step in LANE_EVENTS, for when a column can show only one; 0 if it is not of that lane. */
unsigned event_weight(const struct step *step);
/* The first sample in a range, or the first of its events of the highest rank. */
struct step_match timeline_match(const struct timeline *timeline, uint16_t lane, struct cycle_range range);

/* The time between two cycles: a lower bound if timestamps may have been lost between them. */
struct duration timeline_measure(const struct timeline *timeline, const struct figures *total,
                                 struct cycle_range range);

/* The samples in a range, each address once for each context, for the caller to free. */
struct sample_count *timeline_samples(const struct timeline *timeline, struct cycle_range range,
                                      size_t *rows);

#endif
