/* Tells the reader what only the decoder can see: how healthy the trace is, and who appears in it. */
#ifndef ITMTOP_SRC_PIPELINE_READER_FEEDBACK_H
#define ITMTOP_SRC_PIPELINE_READER_FEEDBACK_H

#include "probe/record/feed.h"
#include "src/profile/profile.h"
#include "src/trace/frames.h"

struct request_outlet {
    bool (*put)(void *context, const struct request *request); /* false if it was dropped; may be NULL */
    void *context;
};

/* All zeros is a new one. */
struct reader_feedback {
    uint64_t first_byte;
    struct tally_sums before;
    bool told_of[EXCEPTION_COUNT];
    size_t tasks_told_of;
};

/* Reports on the trace since the last time, up to the `held_bytes` that the profile has yet to get. */
void reader_feedback_report(struct reader_feedback *feedback, struct profile *profile,
                            const struct frames_findings *found, uint64_t held_bytes,
                            struct request_outlet outlet);
/* What came so far says nothing of what follows. */
void reader_feedback_start_over(struct reader_feedback *feedback, const struct profile *profile,
                                const struct frames_findings *found);
/* Another build runs, so all are newcomers again. */
void reader_feedback_forget_names(struct reader_feedback *feedback);

#endif
