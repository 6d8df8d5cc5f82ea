/* Notes the time for a recording, and takes it from one whose start was skipped. */
#include "probe/base/host.h"
#include "src/pipeline/core_pipeline.h"

#include <math.h>

#define CHECKPOINTS_A_SECOND 8

/* Whether a decoder that starts here, with only the recap, would count time as this one does. */
static bool can_resume(const struct core_pipeline *core)
{
    const struct witness_findings *timebase = witness_findings(core->witness);
    return !core->header.build && !core->options.has_second_core && !core->link->host_origin &&
           (uint64_t)clock_of(core) == core->checkpoint.clock_hz && !timebase->bias_change &&
           !timebase->counts_no_cycles &&
           MAX_OF(timebase->prescaler, 1) == settings_get(&core->settings, SETTING_PRESCALER, 1) &&
           frames_cores_before(frames_findings(core->link->frames), STREAM_COUNT) <= 1;
}

bool pipeline_make_checkpoint(struct pipeline *pipeline, struct checkpoint *checkpoint)
{
    struct core_pipeline *core = pipeline_picked_core(pipeline);
    uint64_t first, latest = 0;
    if (!core->has_begun || core->checkpoint.cycle == CHECKPOINT_NO_MORE)
        return false;
    witness_times(core->witness, &first, &latest);
    if (core->has_checkpoint &&
        (double)latest < (double)core->checkpoint.cycle + pacing_clock_of(core) / CHECKPOINTS_A_SECOND &&
        can_resume(core))
        return false;
    core->checkpoint.clock_hz = core->has_checkpoint ? core->checkpoint.clock_hz : (uint64_t)clock_of(core);
    core->has_checkpoint = true;
    core->checkpoint.cycle = can_resume(core) ? latest : CHECKPOINT_NO_MORE;
    core->checkpoint.due_ns = timing_of(core) == TIMING_LIVE
                                  ? core->link->host_now
                                  : (uint64_t)fmin((double)latest / pacing_clock_of(core) * 1e9, LONGEST);
    core->checkpoint.monitor_cycle = core->monitor_time;
    *checkpoint = core->checkpoint;
    return true;
}

void core_take_checkpoint(struct core_pipeline *core, const struct checkpoint *checkpoint)
{
    uint64_t first, latest = 0;
    if (!core->awaits_anchor || checkpoint->cycle < core->options.resumption.anchor.cycle ||
        checkpoint->cycle > LONGEST)
        return;
    witness_times(core->witness, &first, &latest);
    /* No run, period or time away may span the jump. */
    profile_end(core->profile);
    core->awaits_anchor = false;
    core->skipped_cycles = checkpoint->cycle - MIN_OF(latest, checkpoint->cycle);
    core->monitor_time = MIN_OF(checkpoint->monitor_cycle, LONGEST);
    if (core->options.from.amount > 0)
        return;
    const double window = fmax(core->link->interval, 0.1) * pacing_clock_of(core);
    core->from = is_paced_by_host(core) ? checkpoint->cycle : next_multiple(0, checkpoint->cycle, window);
    core->header.total_from = is_paced_by_host(core) ? (double)checkpoint->due_ns / 1e9
                                                     : (double)core->from / pacing_clock_of(core);
    core_schedule_window(core, 0);
}
