/* Everything between the ring and the snapshots: messages in, windows cut, snapshots out. It does no I/O. */
#ifndef ITMTOP_SRC_PIPELINE_PIPELINE_H
#define ITMTOP_SRC_PIPELINE_PIPELINE_H

#include "probe/base/units.h"
#include "probe/record/feed.h"
#include "probe/record/message.h"
#include "src/pipeline/sink.h"
#include "src/pipeline/trigger.h"
#include "src/snapshot/diagnostics.h"
#include "src/trace/frames.h"

/* Without a clock, a file's windows and its pace go by this one. */
#define NOMINAL_CLOCK_HZ 100e6

struct pipeline_options {
    struct settings overrides; /* the user's, which outrank the source's */
    double interval;           /* seconds in a window; 0 for one window over everything */

    /* The range of target time to keep. An amount of 0 sets no limit. */
    struct time_span from, to;
    struct time_span duration; /* of a file or a recording; in target time it counts from `from` */

    struct resumption resumption; /* the reader's; with no `from`, the figures then begin at its anchor */

    const char *waking_task; /* whose wakes the reader is asked to trace; may be NULL */

    bool has_second_core; /* another pipeline has the other of two streams */
    bool without_stacks;
    /* For the screen: snapshots then have a timeline, a console and firings. */
    bool keeps_history;
    struct trigger_options triggers;

    struct step_sink step_sink;   /* optional */
    struct step_namer *namer;     /* optional; filled in for that sink */
    struct sweep_sink sweep_sink; /* optional */
    struct rtt_sink rtt_sink;     /* optional */
    uint8_t tapped_stream;        /* see frames_tap() */
    struct stream_tap tap;        /* optional; bytes for it are trace, whether or not any is ITM */
    struct instruction_sink instruction_sink; /* optional; capture then fails unless it gets some */
    struct batch_sink sink;                   /* optional */
    struct image_store *store;                /* for the sink, and for a change of build */

    /* Optional. Without it, only the picked core's stream is decoded. */
    struct {
        /* Asked on the decoder thread as each other ITM stream appears. True follows it, with the step sink
         * that was filled in. `steps` is NULL past OTHER_CORE_LIMIT, and the stream is then left out. */
        bool (*follow)(void *context, uint8_t stream, struct step_sink *steps);
        void *context;
    } other_cores;

    /* Optional. Called with the output's context once all is decoded, before the last snapshot is made. */
    void (*ending)(void *context);
};

/* Whether the single runs are wanted, for a trigger, a listing or an export, and not only their sums. */
static inline bool pipeline_needs_runs(const struct pipeline_options *options)
{
    return options->triggers.rule_count || options->triggers.faults == FAULTS_ALL || options->sink.take ||
           options->step_sink.take || options->tap.take;
}

struct pipeline_output {
    /* Takes the snapshot over. `due` is when it would have come, in seconds from the start, had the trace
     * been live. */
    void (*publish)(void *context, const struct snapshot *snapshot, double due);
    /* Optional. Passes a request to the reader, or returns false. */
    bool (*request)(void *context, const struct request *request);
    void *context;
};

struct pipeline;

struct pipeline *pipeline_new(const struct pipeline_options *options, struct pipeline_output output);
void pipeline_free(struct pipeline *pipeline);

/* For diagnostics that only the caller can know of. */
struct diagnostic_list *pipeline_notices(struct pipeline *pipeline);

/* Says in each snapshot from now on whether a recording is being written. The screen learns at once. */
void pipeline_show_recording(struct pipeline *pipeline, bool recording);
void pipeline_note_second_core(struct pipeline *pipeline);
/* From the open window on. It may be called while a snapshot is being published. */
void pipeline_set_interval(struct pipeline *pipeline, double seconds);
/* Whether some packet has been decoded. */
bool pipeline_has_trace(const struct pipeline *pipeline);

/* The picked core's samples belong to this build from here on. */
void pipeline_set_build(struct pipeline *pipeline, uint16_t build);

/* After a message of trace: whether a recording should have a checkpoint here. */
bool pipeline_make_checkpoint(struct pipeline *pipeline, struct checkpoint *checkpoint);

/* Returns false once it has published the last snapshot, at MESSAGE_END or before. */
bool pipeline_feed(struct pipeline *pipeline, const struct message *message);

/* After the last snapshot: false if capture failed, or gave no trace. */
bool pipeline_succeeded(const struct pipeline *pipeline, struct error *error);

#endif
