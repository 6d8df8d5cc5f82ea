/* Regular trace with one kind of damage, and whether the frames and the decoder make the truth of it. */
#ifndef ITMTOP_TESTS_UNIT_DAMAGE_TRIALS_H
#define ITMTOP_TESTS_UNIT_DAMAGE_TRIALS_H

#include "src/trace/frames.h"
#include "tests/support/encoder.h"

/* What the sink got. */
struct outcome {
    struct frames_findings found;
    struct event *events; /* without timestamps, padding and skipped bytes */
    size_t count, capacity;
    size_t losses;
    uint64_t time;
};

/* With a `piece` size, the bytes come as on a slow link: so many at a time, with a rest after each. */
struct outcome outcome_of(const struct bytes *bytes, enum framing wanted, size_t piece);
void outcome_free(struct outcome *outcome);

enum wrapping {
    WRAP_PLAIN,
    WRAP_TPIU_DENSE,
    WRAP_TPIU_SPARSE,
    WRAP_OFLOW,
    WRAP_COUNT
};

enum harm {
    HARM_NONE,
    HARM_LOST_BYTE,
    HARM_ZEROS_FIRST,
    HARM_ZEROS_WITHIN,
    HARM_COUNT
};

struct trial {
    uint64_t seed; /* picks the packets, their period, their number and the place of the harm */
    enum wrapping wrapping;
    enum harm harm;
    bool slow, forced; /* `forced` names the framing, as --framing does */
};

/* NULL, or what went wrong. */
const char *trial_run(struct trial trial);

#endif
