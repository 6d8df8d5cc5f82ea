/* What the screen keeps of the steps: the timeline, the console and the trigger. For the decoder thread. */
#ifndef ITMTOP_SRC_PIPELINE_SCREEN_HISTORY_H
#define ITMTOP_SRC_PIPELINE_SCREEN_HISTORY_H

#include "src/instruments/instrument.h"
#include "src/pipeline/trigger.h"

struct screen_history;

/* The profile says which runs are the worst, and the findings which calls. */
struct screen_history *screen_history_new(const struct trigger_options *triggers, struct profile *profile,
                                          const struct instrument_findings *findings);
/* Each function takes NULL too, for a capture with no screen, and then does nothing. */
void screen_history_free(struct screen_history *screen_history);

/* The range begins at `time`. Earlier steps only tell which contexts are running then. */
void screen_history_start(struct screen_history *screen_history, uint64_t time);
void screen_history_take(struct screen_history *screen_history, const struct step *steps, size_t count);
/* Before the steps of text that was read then. */
void screen_history_note_host_time(struct screen_history *screen_history, double seconds);
/* Call at first, and whenever the firmware, a vector or the clock changes. */
void screen_history_rebase(struct screen_history *screen_history, uint64_t time, uint16_t build,
                           struct trigger_basis basis);
/* These are for the trigger. The times are the monitor's, in cycles. */
void screen_history_take_sweep(struct screen_history *screen_history, const struct sweep *sweep,
                               uint64_t start);
void screen_history_take_polled(struct screen_history *screen_history, const struct polled *polled,
                                uint64_t time);
void screen_history_close_window(struct screen_history *screen_history, struct diagnostic_list *notices);

/* Gives a snapshot that is being made its timeline, console and firing. */
void screen_history_share(struct screen_history *screen_history, uint64_t now, struct snapshot *header);

#endif
