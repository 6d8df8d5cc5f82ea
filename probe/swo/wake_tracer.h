/* Keeps a comparator on the state of one task, while nothing else needs that comparator or the link. */
#ifndef ITMTOP_PROBE_SWO_WAKE_TRACER_H
#define ITMTOP_PROBE_SWO_WAKE_TRACER_H

#include "probe/record/feed.h"

struct swo_link;

/* It starts as zeros. */
struct wake_tracer {
    uint32_t wanted;       /* the task's id, or 0 */
    bool is_by_key;        /* so --wakes no longer counts */
    struct wake_trace set; /* as the decoder was told */
    uint64_t search_due;
    uint64_t name_due;      /* by when the task of --wakes should have been found; 0 before the first poll */
    unsigned clean_reports; /* of the link, in a row */
    unsigned floods;        /* how often it has given way */
    const char *complaint;  /* the cause in the notice that stands, or NULL */
};

/* Before held trace is passed on, and before the other users look: notices a debugger taking the comparator.
 */
void wake_tracer_check(struct swo_link *link);
/* After the other users have had their pick. */
void wake_tracer_advance(struct swo_link *link, bool has_trace);
/* Frees the comparator, since the next build has its tasks elsewhere. */
void wake_tracer_stop(struct swo_link *link);
/* Takes any request, before anything else acts on a report of the link's health. */
void wake_tracer_hear(struct swo_link *link, const struct request *request);

#endif
