/* A timeline for the Perfetto UI. Its JSON form suits other viewers and jq too. */
#include "probe/base/memory.h"
#include "src/export/perfetto/perfetto_instruments.h"
#include "src/export/perfetto/perfetto_sweeps.h"
#include "src/query/culprits.h"
#include "src/query/fault_lines.h"
#include "src/query/names.h"
#include "src/query/share_words.h"
#include "src/query/stack_tree.h"
#include "src/snapshot/console.h"

#include <math.h>
#include <stdlib.h>

/* An interrupt's or a task's own track has its context's number added to TRACK_CONTEXTS. */
enum track {
    TRACK_NESTING = 1,
    TRACK_GAPS,
    TRACK_CONSOLE,
    TRACK_SAMPLES,
    TRACK_FAULTS,
    TRACK_STACKS,
    TRACK_CONTEXTS = 100,
    TRACK_LATENESS = TRACK_CONTEXTS + CONTEXT_COUNT, /* likewise */
};

enum {
    COUNTER_POINTS = 1000
};

struct writer {
    struct export_job *job;
    const struct export_core *core;
    struct trace_events *events;
    char *names[CONTEXT_COUNT]; /* raw; NULL until the context has a track */
    bool has_late_track[EXCEPTION_COUNT];
    struct console_builder *console_builder;
    struct instrument_tracks *instruments;

    uint64_t now;
    struct instant entered[EXCEPTION_COUNT]; /* by depth */
    struct {
        struct instant since;
        uint64_t cycles;
    } slice, idle;
    bool in_gap, is_monitored;
    struct instant gap_since;
    uint32_t gap_cause;

    /* The stretch that the next points of the counters are for. */
    struct instant bin_since;
    uint64_t bin_width, in_interrupts, unknown, switches;
};

static const char *name_of(struct writer *writer, uint16_t context)
{
    if (writer->names[context])
        return writer->names[context];
    struct name_buffer buffer;
    const char *name = name_context(writer->core->names, &writer->core->snapshot->total, context, &buffer);
    trace_events_name_track(writer->events, TRACK_CONTEXTS + context, name);
    return writer->names[context] = must_strdup(name);
}

static bool count(struct writer *writer, uint16_t context)
{
    const bool wanted = context == CONTEXT_ANY || writer->core->selected.contexts[context];
    ++*(wanted ? &writer->job->written : &writer->job->skipped);
    return wanted;
}

static void write_unmeasured(struct writer *writer, uint16_t number, struct instant entered)
{
    if (!count(writer, number))
        return;
    name_of(writer, number);
    trace_events_instant(writer->events, TRACK_CONTEXTS + number, "unmeasured", "not measured", entered,
                         NO_EVENT_ARGS);
}

/* A run with no true duration gets none. */
static void write_run(struct writer *writer, const struct moment *moment, struct instant now)
{
    const struct step *step = &moment->step;
    const struct instant entered = writer->entered[moment->activity.depth - 1];
    if (!(step->detail & STEP_MEASURED) ||
        moment->activity.runs[moment->activity.depth - 1].kind != STEP_ENTER) {
        write_unmeasured(writer, step->context, entered);
        return;
    }
    if (!count(writer, step->context))
        return;
    const char *name = name_of(writer, step->context);
    trace_events_slice(writer->events, TRACK_CONTEXTS + step->context, "interrupt", name, entered, now,
                       EVENT_ARGS(arg_number("wall_cycles", now.cycle - entered.cycle),
                                  arg_number_if("self_cycles", step->value < UINT32_MAX, step->value)));
    trace_events_slice(writer->events, TRACK_NESTING, "nesting", name, entered, now, NO_EVENT_ARGS);
}

static void write_slice(struct writer *writer, uint16_t task, struct instant since, struct instant now,
                        uint64_t cycles, bool whole)
{
    if (task < CONTEXT_OTHER_TASKS || now.cycle == since.cycle || !count(writer, task))
        return;
    trace_events_slice(
        writer->events, TRACK_CONTEXTS + task, "task", name_of(writer, task), since, now,
        EVENT_ARGS(arg_number(writer->is_monitored ? "cycles_with_interrupts" : "cycles", cycles),
                   arg_flag("both_ends_seen", whole)));
}

static void end_idling(struct writer *writer, const struct activity *activity, struct instant now, bool seen)
{
    if (activity->depth)
        write_slice(writer, activity->runs[0].counts_as, writer->idle.since, now, writer->idle.cycles, seen);
    writer->idle.since = now;
    writer->idle.cycles = 0;
}

static void end_slice(struct writer *writer, const struct activity *activity, struct instant now, bool seen)
{
    write_slice(writer, activity->task, writer->slice.since, now, writer->slice.cycles,
                seen && activity->task_switched);
    writer->slice.since = now;
    writer->slice.cycles = 0;
}

static void end_gap(struct writer *writer, struct instant now)
{
    if (!writer->in_gap)
        return;
    trace_events_slice(writer->events, TRACK_GAPS, "gap", loss_name(writer->gap_cause), writer->gap_since,
                       now, NO_EVENT_ARGS);
    count(writer, CONTEXT_ANY);
    writer->in_gap = false;
}

static void write_loss(struct writer *writer, const struct moment *moment, struct instant now)
{
    const struct activity *activity = &moment->activity;
    for (unsigned level = 0; level < activity->depth; level++)
        write_unmeasured(writer, activity->runs[level].number, writer->entered[level]);
    end_idling(writer, activity, now, false);
    end_slice(writer, activity, now, false);
    end_gap(writer, now);
    console_builder_break(writer->console_builder, moment->step.value != LOSS_END);
    writer->in_gap = moment->step.value != LOSS_END;
    writer->gap_since = now;
    writer->gap_cause = moment->step.value;
}

static void write_sample(struct writer *writer, const struct moment *moment, struct instant now)
{
    const struct step *step = &moment->step;
    if (!count(writer, step->context))
        return;
    const struct firmware *firmware = image_store_firmware(writer->core->store, moment->build);
    const struct hot_function row = {.function =
                                         step->value % 2 ? NULL : firmware_function_at(firmware, step->value),
                                     .address = step->value};
    struct name_buffer buffer;
    const char *context = step->context == CONTEXT_UNKNOWN ? NULL : name_of(writer, step->context);
    char pc[] = "0x00000000";
    for (unsigned digit = 0; digit < 8; digit++)
        pc[9 - digit] = "0123456789abcdef"[step->value >> 4 * digit & 15];
    trace_events_instant(writer->events, TRACK_SAMPLES, "sample", name_function(&row, &buffer), now,
                         EVENT_ARGS(arg_text("in", context), arg_flag("exact", !(step->detail & STEP_LATE)),
                                    arg_text(step->value % 2 ? NULL : "pc", pc)));
}

/* From when an entry was due until it came. The monitor knows only its sweep, so its entries are instants. */
static void write_held_back(struct writer *writer, const struct moment *moment)
{
    const struct figures *total = &writer->core->snapshot->total;
    const uint16_t number = moment->step.context;
    const struct interrupt_figures *row = figures_interrupt(total, number);
    if (!row || !row->late.max.certainty || !count(writer, number))
        return;
    struct name_buffer buffer;
    if (!writer->has_late_track[number]) {
        snprintf(buffer.text, sizeof buffer.text, "%.1000s, late", name_of(writer, number));
        trace_events_name_track(writer->events, TRACK_LATENESS + number, buffer.text);
    }
    writer->has_late_track[number] = true;
    const uint64_t late = moment->figures[FIGURE_WALL], entered = moment->figures[FIGURE_ENTERED],
                   due = entered - MIN_OF(late, entered);
    const struct culprit culprit = {moment->step.value, (uint16_t)moment->figures[FIGURE_CULPRIT],
                                    moment->build};
    const char *words = culprit_words(total, writer->core->store, culprit, &buffer);
    const struct instant end = instant_of(entered, epoch_seconds(moment->epoch, entered));
    const bool is_summed = moment->step.detail & HELD_BACK_SUMMED;
    if (is_summed)
        trace_events_instant(writer->events, TRACK_LATENESS + number, "late", words, end,
                             EVENT_ARGS(arg_number("late_cycles_at_least", late)));
    else
        trace_events_slice(writer->events, TRACK_LATENESS + number, "late", words,
                           instant_of(due, epoch_seconds(moment->epoch, due)), end,
                           EVENT_ARGS(arg_number("late_cycles", late)));
}

static void write_line(void *context, const struct console_line *line)
{
    struct writer *writer = context;
    const bool is_rtt = console_line_is_rtt(line);
    trace_events_instant(writer->events, TRACK_CONSOLE, "console", line->text,
                         instant_of(line->time, line->seconds),
                         EVENT_ARGS(arg_number(is_rtt ? "rtt_channel" : "port", console_line_number(line)),
                                    arg_flag("cut_by_loss", line->broken),
                                    arg_flag(is_rtt ? "placed_by_host_time" : NULL, true)));
    count(writer, CONTEXT_ANY);
}

static void write_counters(struct writer *writer, struct instant now)
{
    const double percent = 100 / (double)(now.cycle - writer->bin_since.cycle);
    const struct figures *total = &writer->core->snapshot->total;
    const bool lossy = total->losses.events;
    const bool has_runs = total->has_thread && !writer->is_monitored;
    if (has_runs)
        trace_events_counter(writer->events, lossy ? "interrupts, % (lower bound)" : "interrupts, %",
                             writer->bin_since, (double)writer->in_interrupts * percent);
    if (has_runs && lossy)
        trace_events_counter(writer->events, "unknown, %", writer->bin_since,
                             (double)writer->unknown * percent);
    if (total->task_count)
        trace_events_counter(writer->events, lossy ? "context switches (lower bound)" : "context switches",
                             writer->bin_since, (double)writer->switches);
    writer->bin_since = now;
    writer->in_interrupts = writer->unknown = writer->switches = 0;
}

static void pass_time(struct writer *writer, const struct moment *moment, struct instant now)
{
    const uint16_t running = activity_running(&moment->activity);
    const uint64_t cycles = now.cycle - writer->now;
    writer->now = now.cycle;
    if (running == CONTEXT_UNKNOWN)
        writer->unknown += cycles;
    else if (context_is_interrupt(running))
        writer->in_interrupts += writer->core->selected.contexts[running] ? cycles : 0;
    else
        *(moment->activity.depth ? &writer->idle.cycles : &writer->slice.cycles) += cycles;
    if (now.cycle - writer->bin_since.cycle >= writer->bin_width)
        write_counters(writer, now);
}

static void take(struct writer *writer, const struct moment *moment, struct instant now)
{
    const struct step *step = &moment->step;
    const struct activity *activity = &moment->activity;
    /* No exception packet will end the gap. */
    if (writer->is_monitored && step_has(step, STEP_IN_TRACE) && step->kind != STEP_LOSS)
        end_gap(writer, now);
    switch (step->kind) {
    case STEP_ENTER:
    case STEP_INSIDE:
        writer->entered[MIN_OF(activity->depth, EXCEPTION_COUNT - 1)] =
            activity->depth ? trace_events_inside(writer->events, now, writer->entered[activity->depth - 1])
                            : now;
        end_gap(writer, now);
        break;
    case STEP_EXIT:
        if (activity->depth == 1)
            end_idling(writer, activity, now, true);
        if (activity->depth)
            write_run(writer, moment, now);
        break;
    case STEP_THREAD:
        end_gap(writer, now);
        break;
    case STEP_MONITOR:
        end_gap(writer, now);
        writer->is_monitored = step->context;
        trace_events_instant(writer->events, TRACK_GAPS, "mark",
                             step->context ? "the monitor woke, so interrupts are summed and not traced"
                                           : "the monitor fell asleep",
                             now, NO_EVENT_ARGS);
        count(writer, CONTEXT_ANY);
        break;
    case STEP_TASK:
        end_slice(writer, activity, now, step->detail & STEP_MEASURED);
        writer->switches += (step->detail & STEP_MEASURED) != 0;
        break;
    case STEP_IDLE:
        end_idling(writer, activity, now, true);
        break;
    case STEP_LOSS:
        write_loss(writer, moment, now);
        break;
    case STEP_SAMPLE:
        write_sample(writer, moment, now);
        break;
    case STEP_HELD_BACK:
        write_held_back(writer, moment);
        break;
    case STEP_STIMULUS:
        console_builder_take(writer->console_builder, step, moment->epoch);
        break;
    case STEP_MARK:
        trace_events_instant(writer->events, TRACK_GAPS, "mark",
                             mark_style((enum mark_kind)step->value)->meaning, now, NO_EVENT_ARGS);
        count(writer, CONTEXT_ANY);
        break;
    default:
        writer->job->skipped +=
            step->kind != STEP_START && !instrument_tracks_take(writer->instruments, moment);
    }
}

static void write_heading(struct writer *writer)
{
    static const char *const tracks[] = {[TRACK_NESTING] = "Interrupts, nested",
                                         [TRACK_GAPS] = "Gaps and marks",
                                         [TRACK_CONSOLE] = "Console",
                                         [TRACK_SAMPLES] = "PC samples"};
    const struct snapshot *snapshot = writer->core->snapshot;
    const struct firmware *firmware = image_store_firmware(writer->core->store, snapshot->build);
    const bool has_clock = snapshot_clock(snapshot);
    char name[512];
    snprintf(name, sizeof name, "%s%s%.300s%s%s", snapshot->chip, snapshot->chip[0] ? " " : "",
             name_of_file(firmware ? firmware_path(firmware, 0) : snapshot->source),
             has_clock ? "" : " (1 ns stands for 1 cycle)",
             snapshot->total.stopped_share.certainty ? " (sleep takes no time here)" : "");
    if (!has_clock)
        writer->job->remark = "The core clock is unknown, so a cycle is shown as a nanosecond. Give --clock.";
    writer->events = trace_events_open(writer->job->to, writer->job->wants_protobuf, name);
    for (unsigned track = TRACK_NESTING; track < COUNT_OF(tracks); track++)
        trace_events_name_track(writer->events, track, tracks[track]);
}

/* A viewer adds up events by itself, so it must be told what the report would mark. */
static void write_warnings(struct writer *writer, struct instant at)
{
    const struct export_core *core = writer->core;
    const struct figures *total = &core->snapshot->total;
    const struct share_words words = share_words_of_samples(total, core->store, &core->selected);
    if (words.marked)
        trace_events_instant(writer->events, TRACK_GAPS, "warning", words.text, at, NO_EVENT_ARGS);
    for (size_t i = 0; i < total->diagnostic_count; i++)
        if (total->diagnostics[i].severity == SEVERITY_WARNING)
            trace_events_instant(writer->events, TRACK_GAPS, "warning", total->diagnostics[i].message, at,
                                 NO_EVENT_ARGS);
}

static void write_worst_case(struct writer *writer, const char *what, uint16_t context,
                             const struct worst_case *worst)
{
    const struct snapshot *snapshot = writer->core->snapshot;
    const double clock_hz = (double)snapshot_clock(snapshot);
    char name[sizeof(struct name_buffer) + 32];
    if (!worst->length.certainty || !writer->core->selected.contexts[context] || snapshot->total.mixed_clocks)
        return;
    snprintf(name, sizeof name, "longest %s of %s", what, name_of(writer, context));
    trace_events_instant(writer->events, TRACK_GAPS, "longest", name,
                         instant_of(worst->from, clock_hz > 0 ? (double)worst->from / clock_hz : -1),
                         EVENT_ARGS(arg_number("length_cycles", worst->to - worst->from)));
}

static void write_worst_cases(struct writer *writer)
{
    const struct figures *total = &writer->core->snapshot->total;
    for (size_t i = 0; i < total->interrupt_count; i++)
        write_worst_case(writer, "period", total->interrupts[i].number, &total->interrupts[i].longest_period);
    for (const struct task_figures *task = total->tasks; task < total->tasks + total->task_count; task++) {
        write_worst_case(writer, "slice", task->context, &task->longest_slice);
        write_worst_case(writer, "time away", task->context, &task->longest_away);
    }
}

static void write_faults(struct writer *writer)
{
    const struct snapshot *snapshot = writer->core->snapshot;
    if (snapshot->fault_count)
        trace_events_name_track(writer->events, TRACK_FAULTS, "Faults");
    for (const struct fault *fault = snapshot->faults; fault < snapshot->faults + snapshot->fault_count;
         fault++) {
        struct code_place places[CODE_PLACE_LIMIT];
        const size_t depth = backtrace_places(&fault->reading.backtrace, writer->core->store, fault->build,
                                              LOOKUP_WAIT, places);
        const char *functions[CODE_PLACE_LIMIT] = {0};
        for (size_t i = 0; i < depth; i++)
            functions[i] = places[i].function;
        const struct event_arg backtrace = {"backtrace", depth ? ARG_TEXTS : ARG_UNKNOWN, .texts = functions,
                                            .text_count = depth};
        trace_events_instant(
            writer->events, TRACK_FAULTS, "fault", fault_name(fault),
            instant_of(fault->cycle, snapshot_clock(snapshot) && fault->cycle ? fault->seconds : -1),
            EVENT_ARGS(arg_text("summary", fault_summary_in(snapshot, fault, writer->core->store).text),
                       arg_flag("exact_time", fault->is_timed), backtrace));
        count(writer, CONTEXT_ANY);
    }
}

/* A stack has no time in the trace, so the track is a flame graph as wide as the capture. */
static void write_stacks(const struct writer *writer, struct instant start)
{
    const struct export_core *core = writer->core;
    const struct figures *total = &core->snapshot->total;
    struct stack_tree tree = stack_tree_make(
        (struct stack_request){{total, core->store, core->selected.contexts, false}, stack_origin_of(total)});
    const double length = total->length.seconds < 0 ? total->length.cycles : 1e9 * total->length.seconds;
    const double scale = length / fmax((double)tree.nodes->total, 1);
    uint64_t *free_from = must_calloc(tree.tree.count + 1, sizeof *free_from); /* at each depth */
    char name[96];
    snprintf(name, sizeof name, "Stacks, summed and not in order: %s",
             stack_origin_words(tree.request.origin));
    if (tree.nodes->total)
        trace_events_name_track(writer->events, TRACK_STACKS, name);
    for (size_t index = stack_tree_next(&tree, 0); index; index = stack_tree_next(&tree, index)) {
        const struct stack_node *node = &tree.nodes[index];
        const uint64_t from = free_from[node->depth + 1] = free_from[node->depth];
        free_from[node->depth] += node->total;
        if (!node->total)
            continue;
        trace_events_slice(
            writer->events, TRACK_STACKS, "stack", node->name,
            (struct instant){0, start.nanoseconds + whole_part((double)from * scale)},
            (struct instant){0, start.nanoseconds + whole_part((double)(from + node->total) * scale)},
            EVENT_ARGS(arg_number("samples", node->total), arg_number("self", node->self)));
    }
    free(free_from);
    stack_tree_free(&tree);
}

static bool write_perfetto(struct export_job *job, struct error *error)
{
    const struct export_core *core = job->cores;
    if (!core->snapshot->total.timed)
        return error_set(error, "The trace has no timestamps, so there is no timeline to export. The formats "
                                "flamegraph, folded, callgrind and csv need none.");
    struct writer *writer = must_calloc(1, sizeof *writer);
    const struct cycle_range range = step_spool_range(core->spool);
    writer->job = job;
    writer->core = core;
    writer->now = range.from;
    writer->bin_width = (range.to - range.from) / COUNTER_POINTS + 1;
    writer->console_builder = console_builder_new(write_line, writer);
    write_heading(writer);
    writer->instruments = instrument_tracks_new(job, writer->events);
    struct instant start = {0};
    for (const struct moment *moment; (moment = step_spool_next(core->spool));) {
        const struct instant now =
            instant_of(moment->step.time, epoch_seconds(moment->epoch, moment->step.time));
        if (moment->step.kind == STEP_START) {
            writer->bin_since = writer->slice.since = start = now;
            write_warnings(writer, now);
        }
        pass_time(writer, moment, now);
        take(writer, moment, now);
    }
    write_worst_cases(writer);
    write_faults(writer);
    if (!core->snapshot->total.measurements.without_stacks)
        write_stacks(writer, start);
    perfetto_write_sweeps(job, writer->events);
    instrument_tracks_finish(writer->instruments);
    trace_events_close(writer->events);
    console_builder_free(writer->console_builder);
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(writer->names[context]);
    free(writer);
    return true;
}

const struct export_format perfetto_format = {
    .name = "perfetto", .input = EXPORT_STEPS, .unit = "events", .write = write_perfetto};
