/* Passes what the reader finds in a kernel's memory to the log, and the log to the snapshots. */
#include "probe/base/memory.h"
#include "src/pipeline/core_pipeline.h"
#include "src/query/kernel_findings.h"

#include <stdlib.h>

static struct kernel_moment moment_of(const struct core_pipeline *core)
{
    uint64_t first, latest = 0;
    witness_times(core->witness, &first, &latest);
    return (struct kernel_moment){(double)core->link->host_now / 1e9, MAX_OF(latest, core->now),
                                  clock_of(core),
                                  (double)settings_get(&core->settings, SETTING_LAG_NS, 0) / 1e9};
}

void core_take_kernel_state(struct core_pipeline *core, const struct message *message)
{
    if (!core->kernel_log)
        core->kernel_log = kernel_log_new(core->profile);
    if (message->type == MESSAGE_TASK_STATUS) {
        kernel_log_take_task(core->kernel_log, message->task_status, moment_of(core));
    } else if (message->type == MESSAGE_HEAP_STATUS) {
        if (!core->in_range || core->halted)
            kernel_log_pause(core->kernel_log);
        kernel_log_take_heap(core->kernel_log, message->heap_status, moment_of(core));
    } else if (!core->in_range || core->halted) {
        kernel_log_pause(core->kernel_log);
    } else {
        core_fix_host_end(core);
        kernel_log_take_round(core->kernel_log, moment_of(core));
        core_note_waits(core);
    }
}

void core_name_task(struct core_pipeline *core, uint32_t id, const char *name)
{
    struct task_roster *roster = profile_tasks(core->profile);
    const uint16_t before = task_roster_context(roster, id);
    profile_name_task(core->profile, id, name);
    if (core->kernel_log && task_roster_context(roster, id) != before)
        kernel_log_hand_over(core->kernel_log, before, task_roster_context(roster, id));
}

/* The findings go first, since they are about the firmware and not about the figures. */
static void add_diagnostics(struct figures *figures, const struct diagnostic_list *findings)
{
    struct diagnostic_list list = *findings;
    for (const struct diagnostic *it = figures->diagnostics;
         it < figures->diagnostics + figures->diagnostic_count; it++)
        diagnostics_set(&list, it->code, it->severity, "%s", it->message);
    free((void *)figures->diagnostics);
    figures->diagnostics = must_copy(list.items, list.count, sizeof *list.items);
    figures->diagnostic_count = list.count;
}

void core_share_kernel(const struct core_pipeline *core, struct snapshot *snapshot)
{
    /* The reader takes its addresses from the ELF file. */
    if (!core->kernel_log || profile_tasks(core->profile)->is_doubted)
        return;
    kernel_log_share(core->kernel_log, snapshot);
    struct diagnostic_list findings = {0};
    kernel_findings_warn(&findings, snapshot, core->options.store);
    if (findings.count) {
        add_diagnostics(&snapshot->window, &findings);
        add_diagnostics(&snapshot->total, &findings);
    }
}
