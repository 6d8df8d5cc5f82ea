/*
 * One core's part of the pipeline: its decoder, witness, profile, instruments and snapshots. pipeline.c has
 * what the cores share, and gives each the messages that concern it. Private to this folder.
 */
#ifndef ITMTOP_SRC_PIPELINE_CORE_PIPELINE_H
#define ITMTOP_SRC_PIPELINE_CORE_PIPELINE_H

#include "src/instruments/instrument_set.h"
#include "src/pipeline/reader_feedback.h"
#include "src/pipeline/screen_history.h"
#include "src/profile/kernel_log.h"
#include "src/profile/snapshot_builder.h"
#include "src/profile/stack_log.h"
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

/* What all the cores on a link share. Host times are in ns since capture began. */
struct link {
    struct pipeline_output output;
    struct frames *frames;
    uint64_t mode;   /* enum mode */
    double interval; /* seconds in a window; 0 for one window over everything */
    char source[sizeof((struct snapshot *)0)->source], chip[NAME_SIZE];
    uint64_t host_now, host_end;
    uint64_t host_origin;  /* of the times in the records, which start over with a recording */
    uint64_t last_arrival; /* of trace, or of a mark that explains a silence */

    bool is_down;
    struct error fault; /* why it is down, with the cure */
    bool ever_overran;  /* also before the first byte, when no loss is counted */
    bool ended, failed;
    struct error failure;
    const struct snapshot *other_cores[OTHER_CORE_LIMIT]; /* the latest of each */
};

struct core_pipeline {
    struct link *link;
    size_t index; /* 0 for the picked core; the others count on in the order in which they appeared */
    struct pipeline_options options;
    struct decoder *decoder;
    struct witness *witness;
    struct profile *profile;
    struct snapshot_builder *snapshot_builder;
    struct instrument_set *instruments;
    struct screen_history *screen_history; /* may be NULL */
    struct kernel_log *kernel_log;         /* NULL until a status comes */
    struct instruction_log *instructions;  /* NULL until there may be some */
    struct log_text *log;                  /* likewise */
    const char *log_trouble;
    struct stack_log stacks, waits;
    struct reader_feedback feedback;

    struct settings settings; /* in force */
    uint64_t stated_hz;       /* the clock, unless the chip contradicts it */
    struct snapshot header;   /* all but the figures */
    struct diagnostic_list notices;

    /* In cycles. */
    struct epoch epoch;
    uint64_t now, from, to, window_end;
    uint64_t skipped_cycles;      /* before the place where reading began; they are added to each event */
    struct checkpoint checkpoint; /* the last that was made */
    bool has_checkpoint, awaits_anchor;
    bool has_begun, in_range, past_range, has_events;

    uint64_t last_polled; /* in host time; 0 if the core was never polled */
    struct stretch_of_arrivals arrivals;
    const struct firmware *kernel_sought_in; /* the search reads all its symbols, so it is done once */
    bool has_kernel, sleeps_in_handler;
    uint64_t events_at_offer;         /* that had come when the task pointer was last offered */
    uint64_t events_checked;          /* against the ELF files of the build that runs */
    uint64_t halts_marked;            /* of those that only the trace showed */
    uint64_t monitor_time;            /* in cycles: where the next sweep begins */
    struct epoch monitor_epoch;       /* of that time, which goes on where there is no trace */
    uint64_t windows_at_trial;        /* that had closed when the monitor's last trial began */
    bool has_sweeps, is_monitor_back; /* the second: it has slept since the last one */
    bool has_variable_samples;
    bool halted, pause_is_shown;
    bool announced; /* a snapshot has been published */
};

static inline enum source_timing timing_of(const struct core_pipeline *core)
{
    return (enum source_timing)settings_get(&core->settings, SETTING_TIMING, TIMING_NONE);
}

/* Whether windows and pace go by host time. A replay ignores the times at which a pipe's bytes came. */
static inline bool is_paced_by_host(const struct core_pipeline *core)
{
    return timing_of(core) == TIMING_LIVE ||
           (timing_of(core) == TIMING_LOOSE && !(core->link->mode & MODE_REPLAYED));
}

static inline double clock_of(const struct core_pipeline *core)
{
    return (double)settings_get(&core->settings, SETTING_CLOCK_HZ, 0);
}

static inline double pacing_clock_of(const struct core_pipeline *core)
{
    return clock_of(core) > 0 ? clock_of(core) : NOMINAL_CLOCK_HZ;
}

/* Where windows and a replay's pace count from. */
static inline uint64_t core_origin(const struct core_pipeline *core)
{
    return core->options.from.amount > 0 ? core->from : 0;
}

static inline bool core_lists_instructions(const struct core_pipeline *core)
{
    return core->options.instruction_sink.take || core->options.instruction_sink.take_packet;
}

struct core_pipeline *pipeline_picked_core(const struct pipeline *pipeline);

/* core_pipeline.c */
struct core_pipeline *core_new(struct link *link, size_t index, const struct pipeline_options *options);
void core_free(struct core_pipeline *core);
/* Before its first byte of trace, or its first sweep. False, and the link has failed, if the range of time
 * cannot be fixed. */
bool core_begin(struct core_pipeline *core);
/* A message that the link has already acted on, or one that is about this core alone. */
void core_take(struct core_pipeline *core, const struct message *message);
/* The link is slow: passes on what has waited for more evidence. */
void core_hurry(struct core_pipeline *core, bool is_silent);
/* Closes the open window, whose length in host time has passed. */
void core_end_host_window(struct core_pipeline *core);
void core_set_build(struct core_pipeline *core, uint16_t build);

/* core_evidence.c */
/* After a message of `size` bytes of trace has been decoded. */
void core_note_arrival(struct core_pipeline *core, size_t size);
/* Once the first bytes are decoded: tells the witness how long a timestamp's tick is by the host's time. */
void core_measure_ticks(struct core_pipeline *core);
/* Marks the polled addresses that are those of a WFI or a WFE. */
void core_find_sleep(const struct core_pipeline *core, struct polled *polled);
/* Once a window has closed: checks the ELF files against its samples. */
void core_check_firmware(struct core_pipeline *core);
/* The same for the first samples of a build, which a listing names before any window closes. */
void core_check_early_samples(struct core_pipeline *core, const struct event *events, size_t count);
/* Before a window closes. */
void core_note_facts(struct core_pipeline *core);

/* core_faults.c */
void core_take_fault(struct core_pipeline *core, const struct fault_reading *reading);
/* After the gap of a reset. */
void core_take_reset(struct core_pipeline *core);
/* Before a snapshot is made, which takes over the header's list. */
void core_share_faults(struct core_pipeline *core, struct snapshot *header);

/* core_instructions.c */
void core_take_instructions(struct core_pipeline *core, const struct instruction_piece *piece);
/* Once the frames have had the bytes: decodes any ETM's trace among them. */
void core_search_link(struct core_pipeline *core, const uint8_t *bytes, size_t size);
/* Whether the bytes of the last search were all an ETM's, and there has been no ITM. */
bool core_link_is_all_etm(const struct core_pipeline *core);
void core_hurry_instructions(struct core_pipeline *core);
/* At a gap in the link, or at its end. */
void core_break_instructions(struct core_pipeline *core, bool is_gap);
bool core_has_instructions(const struct core_pipeline *core);
/* With each window. */
void core_close_instructions(struct core_pipeline *core);
/* Before the snapshot goes out, and after its faults and instruments. */
void core_share_instructions(const struct core_pipeline *core, struct snapshot *snapshot);
void core_free_instructions(struct core_pipeline *core);

/* core_kernel.c */
/* A status of a task or a heap, or the end of a round. */
void core_take_kernel_state(struct core_pipeline *core, const struct message *message);
void core_name_task(struct core_pipeline *core, uint32_t id, const char *name);
/* Before the snapshot goes out. */
void core_share_kernel(const struct core_pipeline *core, struct snapshot *snapshot);

/* core_monitor.c */
/* In ns: how long a window that has ended by host time may wait for the monitor. */
uint64_t core_window_patience(const struct core_pipeline *core);
/* Before these settings take effect. */
void core_follow_monitor(struct core_pipeline *core, const struct settings *next);
/* Likewise: the functions of --time-function have a trial at the start, as the monitor has. */
void core_follow_timing_start(struct core_pipeline *core, const struct settings *next);
void core_note_monitored_polls(struct core_pipeline *core, const struct polled *polled);
void core_take_sweep(struct core_pipeline *core, const struct sweep *sweep);

/* core_stacks.c */
void core_take_stack(struct core_pipeline *core, const struct stack_sample *sample);
/* After a round of the kernel's log. */
void core_note_waits(struct core_pipeline *core);
/* Before the snapshot goes out. */
void core_share_stacks(const struct core_pipeline *core, struct snapshot *snapshot);

/* core_checkpoints.c */
void core_take_checkpoint(struct core_pipeline *core, const struct checkpoint *checkpoint);

/* core_console.c */
void core_take_rtt(struct core_pipeline *core, const struct rtt_piece *piece);
/* The sink of the instruments, with the core as its context. */
void core_pass_steps(void *context, const struct step *steps, size_t count);

/* core_steps.c */
/* To the screen's history and the step sink. */
void core_hand_out(const struct core_pipeline *core, const struct step *steps, size_t count);
void core_connect_steps(struct core_pipeline *core);
/* What the context is known to be called so far. */
const char *core_name_so_far(const void *pipeline, uint16_t whom, struct name_buffer *buffer);
void core_add_mark(struct core_pipeline *core, enum mark_kind kind, uint64_t time, uint64_t clock_hz);
/* After a change of the clock, the firmware or a vector. */
void core_rebase_steps(struct core_pipeline *core);
/* After a change of what is counted or watched: time counts from then, and not from the first packet. */
void core_alert_instruments(struct core_pipeline *core);
void core_add_monitor_step(struct core_pipeline *core, bool is_awake);
/* A second call discards the steps since the first. */
void core_start_range(struct core_pipeline *core);

/* core_publish.c */
void core_publish(struct core_pipeline *core);
void core_publish_if_changed(struct core_pipeline *core);
/* Why no trace is being decoded, and the cure. */
void core_explain_silence(const struct core_pipeline *core, struct error *why);
void core_close_window(struct core_pipeline *core);

/* core_range.c */
/* Has the profile take every event so far, since what follows is to be counted in another way. */
void core_take_all(struct core_pipeline *core);
/* The first time after `now` that is a whole number of steps from `origin`. */
uint64_t next_multiple(uint64_t origin, uint64_t now, double step);
void core_schedule_window(struct core_pipeline *core, uint64_t now);
void core_take_events(void *context, const struct event *events, size_t count);
/* Makes a recording end at --duration, where that goes by host time. */
void core_fix_host_end(struct core_pipeline *core);
bool core_fix_range(struct core_pipeline *core);

/* core_async.c */
/* `is_rebuilt` is for just after build_remap(). */
void core_enrol_async_tasks(struct core_pipeline *core, bool is_rebuilt);

/* core_wakes.c */
void core_ask_for_wakes(struct core_pipeline *core);
void core_take_wakes(struct core_pipeline *core, const struct wake_trace *trace);

#endif
