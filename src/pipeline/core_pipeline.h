/* Private to pipeline.c, which takes the records, and its companions. */
#ifndef ITMTOP_SRC_PIPELINE_CORE_PIPELINE_H
#define ITMTOP_SRC_PIPELINE_CORE_PIPELINE_H

#include "src/instruments/instrument_set.h"
#include "src/pipeline/pipeline.h"
#include "src/pipeline/screen_history.h"
#include "src/profile/snapshot_builder.h"
#include "src/saved/snapshot_codec.h"
#include "src/trace/witness.h"

#define NEVER UINT64_MAX
/* No time or step is taken as longer, whatever a recording says, so that sums cannot wrap. */
#define LONGEST UINT64_C(1000000000000000000)
/* A live source may be quiet this long with nothing amiss. */
#define SILENCE_NS (3 * NS_PER_SECOND)

/* How things stood at the last arrival of trace that host time is measured from. */
struct stretch_of_arrivals {
    bool awaits_decoding; /* only `host_ns` and `bytes` hold: those of the first arrival */
    bool is_open;         /* nothing has been missed since */
    bool is_new;          /* no time has been measured in it yet */
    uint64_t host_ns, time, events, bytes, noise_bytes, retractions;
};

struct pipeline {
    struct pipeline_options options;
    struct pipeline_output output;
    struct decoder *decoder;
    struct frames *frames;
    struct witness *witness;
    struct profile *profile;
    struct snapshot_builder *snapshot_builder;
    struct instrument_set *instruments;
    struct screen_history *screen_history; /* may be NULL */
    struct reader_feedback feedback;

    struct settings settings; /* in force */
    uint64_t stated_hz;       /* the clock, unless the chip contradicts it */
    uint64_t mode;            /* enum mode */
    struct snapshot header;   /* all but the figures */
    struct diagnostic_list notices;
    struct snapshot_pieces saved;
    bool link_is_down;
    struct error link_fault; /* why, with the cure */

    /* In cycles. */
    struct epoch epoch;
    uint64_t now, from, to, window_end;
    bool in_range, past_range, has_events;

    /* In host time. */
    uint64_t host_now, host_end, host_window_end, last_hurry, last_arrival, last_polled;
    struct stretch_of_arrivals arrivals;
    const struct firmware *kernel_sought_in; /* that reads all its symbols, so it is done once */
    bool has_kernel;
    uint64_t events_at_offer; /* that had come when the task pointer was last offered */
    uint64_t events_checked;  /* against the ELF files of the image that runs */
    uint64_t halts_marked;    /* of those that only the trace showed */

    bool ever_overran; /* also before the first byte, when no loss is counted */
    bool halted, pause_is_shown, announced, ended, failed;
    struct error failure;
};

static inline enum source_timing timing_of(const struct pipeline *pipeline)
{
    return (enum source_timing)settings_get(&pipeline->settings, SETTING_TIMING, TIMING_NONE);
}

/* Whether windows and a replay's pace go by host time. When a pipe's bytes came says nothing of a recording.
 */
static inline bool is_paced_by_host(const struct pipeline *pipeline)
{
    return timing_of(pipeline) == TIMING_LIVE ||
           (timing_of(pipeline) == TIMING_LOOSE && !(pipeline->mode & MODE_REPLAYED));
}

static inline double clock_of(const struct pipeline *pipeline)
{
    return (double)settings_get(&pipeline->settings, SETTING_CLOCK_HZ, 0);
}

static inline double pacing_clock_of(const struct pipeline *pipeline)
{
    return clock_of(pipeline) > 0 ? clock_of(pipeline) : NOMINAL_CLOCK_HZ;
}

/* pipeline_evidence.c */
/* After so many bytes of trace have been decoded. */
void pipeline_note_arrival(struct pipeline *pipeline, size_t size);
/* Once the first bytes are decoded: tells the witness how long a timestamp's tick is by the host's time. */
void pipeline_measure_ticks(struct pipeline *pipeline);
/* Marks the polled addresses that are those of a WFI or a WFE. */
void pipeline_find_sleep(const struct pipeline *pipeline, struct polled *polled);
/* Once a window has closed: holds the ELF files against its samples. */
void pipeline_check_firmware(struct pipeline *pipeline);
/* The same for the first samples of an image, which a listing names before any window closes. */
void pipeline_check_early_samples(struct pipeline *pipeline, const struct event *events, size_t count);
/* Before a window closes. */
void pipeline_note_facts(struct pipeline *pipeline);

/* pipeline_steps.c */
void pipeline_connect_steps(struct pipeline *pipeline);
void pipeline_add_step(struct pipeline *pipeline, struct step step);
void pipeline_add_mark(struct pipeline *pipeline, enum mark_kind kind, uint64_t time, uint64_t clock_hz);
/* After a change of the clock, the firmware or a vector. */
void pipeline_rebase_steps(struct pipeline *pipeline);
/* After a change of what is counted or watched: time counts from then, and not from the first packet. */
void pipeline_alert_instruments(struct pipeline *pipeline);
void pipeline_start_range(struct pipeline *pipeline);

/* pipeline_publish.c */
void pipeline_publish(struct pipeline *pipeline);
void pipeline_publish_if_changed(struct pipeline *pipeline);
/* Why no trace is being decoded, and the cure. */
void pipeline_explain_silence(const struct pipeline *pipeline, struct error *why);
void pipeline_close_window(struct pipeline *pipeline);
/* Publishes the snapshot that the records held, as the last one. False, and failed, if it cannot. */
bool pipeline_publish_saved(struct pipeline *pipeline);

/* pipeline_range.c */
/* Has the profile take every event so far, since what follows is to be counted in another way. */
void pipeline_take_all(struct pipeline *pipeline);
uint64_t pipeline_next_multiple(uint64_t origin, uint64_t now, double step);
void pipeline_take_events(void *context, const struct event *events, size_t count);
bool pipeline_fix_range(struct pipeline *pipeline);

#endif
