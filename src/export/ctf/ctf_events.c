#include "src/export/ctf/ctf_events.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/query/names.h"
#include "src/snapshot/console.h"

#include <stdlib.h>

enum event_class {
    INTERRUPT_ENTRY,
    INTERRUPT_FOUND,
    INTERRUPT_EXIT,
    INTERRUPT_EXIT_UNMEASURED,
    THREAD_FOUND,
    TASK_SWITCH,
    TASK_FOUND,
    UNKNOWN_TASK,
    IDLE_ENTRY,
    IDLE_EXIT,
    PC_SAMPLE,
    SLEEP_SAMPLE,
    PROHIBITED_SAMPLE,
    STIMULUS,
    CONSOLE_LINE,
    WATCHED_PC,
    WATCHED_MATCH,
    WATCHED_ADDRESS,
    WATCHED_READ,
    WATCHED_WRITE,
    COUNTER_WRAP,
    PMU_OVERFLOW,
    MARK,
    LOSS,
    FUNCTION_ENTRY,
    FUNCTION_RETURN,
    FUNCTION_RETURN_UNMEASURED,
    SPAN_BEGIN,
    SPAN_END,
    SPAN_END_UNMEASURED,
    SPAN_COUNT,
    MONITOR_STATE,
    MONITOR_SWEEP,
    INTERRUPT_SUMS,
    INTERRUPT_WORST,
    SPAN_SUMS,
    SPAN_COUNT_SUMS,
    RTT_LINE,
    EVENT_CLASS_COUNT
};

// clang-format off
#define RUN_FIELDS {"number", CTF_U16}, {"name", CTF_TEXT}, {"depth", CTF_U16}, {"exact", CTF_FLAG}
#define CALL_FIELDS {"address", CTF_HEX32}, {"function", CTF_TEXT}, {"context", CTF_TEXT}, {"cycles_ago", CTF_U64}
#define SPAN_FIELDS {"unit", CTF_TEXT}, {"id", CTF_U8}, {"cycles_ago", CTF_U64}
#define SAMPLE_FIELDS {"context", CTF_TEXT}, {"exact", CTF_FLAG}

/* What was not measured has no field, since any number there would be added up by someone. */
static const struct ctf_class classes[EVENT_CLASS_COUNT] = {
    [INTERRUPT_ENTRY] = {"interrupt_entry", {RUN_FIELDS}},
    [INTERRUPT_FOUND] = {"interrupt_found", {RUN_FIELDS}},
    [INTERRUPT_EXIT] = {"interrupt_exit", {RUN_FIELDS, {"self_cycles", CTF_U64}, {"wall_cycles", CTF_U64}}},
    [INTERRUPT_EXIT_UNMEASURED] = {"interrupt_exit_unmeasured", {RUN_FIELDS}},
    [THREAD_FOUND] = {"thread_found", {{0}}},
    [TASK_SWITCH] = {"task_switch", {{"prev_id", CTF_HEX32}, {"prev_name", CTF_TEXT},
                                     {"next_id", CTF_HEX32}, {"next_name", CTF_TEXT}}},
    [TASK_FOUND] = {"task_found", {{"id", CTF_HEX32}, {"name", CTF_TEXT}}},
    [UNKNOWN_TASK] = {"task_unknown", {{0}}},
    [IDLE_ENTRY] = {"idle_entry", {{0}}},
    [IDLE_EXIT] = {"idle_exit", {{0}}},
    [PC_SAMPLE] = {"pc_sample", {{"address", CTF_HEX32}, {"function", CTF_TEXT}, SAMPLE_FIELDS}},
    [SLEEP_SAMPLE] = {"sleep_sample", {SAMPLE_FIELDS}},
    [PROHIBITED_SAMPLE] = {"prohibited_sample", {SAMPLE_FIELDS}},
    [STIMULUS] = {"stimulus", {{"port", CTF_U8}, {"size", CTF_U8}, {"value", CTF_HEX32}}},
    [CONSOLE_LINE] = {"console_line", {{"port", CTF_U8}, {"text", CTF_TEXT}, {"began_cycles_ago", CTF_U64},
                                       {"cut_by_loss", CTF_FLAG}}},
    [RTT_LINE] = {"rtt_line", {{"channel", CTF_U8}, {"text", CTF_TEXT}, {"began_cycles_ago", CTF_U64},
                                       {"cut_by_loss", CTF_FLAG}}},
    [WATCHED_PC] = {"data_pc", {{"comparator", CTF_U8}, {"size", CTF_U8}, {"address", CTF_HEX32}}},
    [WATCHED_MATCH] = {"data_match", {{"comparator", CTF_U8}}},
    [WATCHED_ADDRESS] = {"data_address", {{"comparator", CTF_U8}, {"size", CTF_U8}, {"address", CTF_HEX32}}},
    [WATCHED_READ] = {"data_read", {{"comparator", CTF_U8}, {"size", CTF_U8}, {"value", CTF_HEX32}}},
    [WATCHED_WRITE] = {"data_write", {{"comparator", CTF_U8}, {"size", CTF_U8}, {"value", CTF_HEX32}}},
    [COUNTER_WRAP] = {"counter_wrap", {{"cpi", CTF_FLAG}, {"exc", CTF_FLAG}, {"sleep", CTF_FLAG},
                                       {"lsu", CTF_FLAG}, {"fold", CTF_FLAG}, {"cyc", CTF_FLAG}}},
    [PMU_OVERFLOW] = {"pmu_overflow", {{"counters", CTF_HEX32}}},
    [MARK] = {"mark", {{"kind", CTF_TEXT}, {"meaning", CTF_TEXT}}},
    [LOSS] = {"loss", {{"cause", CTF_TEXT}}},
    [FUNCTION_ENTRY] = {"function_entry", {CALL_FIELDS}},
    [FUNCTION_RETURN] = {"function_return", {CALL_FIELDS, {"wall_cycles", CTF_U64}, {"own_cycles", CTF_U64}}},
    [FUNCTION_RETURN_UNMEASURED] = {"function_return_unmeasured", {CALL_FIELDS}},
    [SPAN_BEGIN] = {"span_begin", {SPAN_FIELDS}},
    [SPAN_END] = {"span_end", {SPAN_FIELDS, {"wall_cycles", CTF_U64}}},
    [SPAN_END_UNMEASURED] = {"span_end_unmeasured", {SPAN_FIELDS}},
    [SPAN_COUNT] = {"span_count", {{"unit", CTF_TEXT}, {"name", CTF_TEXT}, {"amount", CTF_U32},
                                   {"whole_name", CTF_TEXT}, {"whole", CTF_U32}}},
    [MONITOR_STATE] = {"monitor_state", {{"awake", CTF_FLAG}}},
    [MONITOR_SWEEP] = {"monitor_sweep", {{"cycles", CTF_U64}, {"own_cycles", CTF_U64}, {"follows_gap", CTF_FLAG}}},
    [INTERRUPT_SUMS] = {"interrupt_sums", {{"number", CTF_U16}, {"name", CTF_TEXT}, {"count", CTF_U64},
                                           {"self_cycles", CTF_U64}, {"wall_cycles", CTF_U64}}},
    [INTERRUPT_WORST] = {"interrupt_worst", {{"number", CTF_U16}, {"name", CTF_TEXT}, {"cycles_ago", CTF_U64},
                                             {"self_cycles", CTF_U64}, {"wall_cycles", CTF_U64}}},
    [SPAN_SUMS] = {"span_sums", {{"unit", CTF_TEXT}, {"begun", CTF_U64}, {"ended", CTF_U64}, {"wall_cycles", CTF_U64},
                                 {"busy_cycles", CTF_U64}, {"longest_cycles", CTF_U64}}},
    [SPAN_COUNT_SUMS] = {"span_count_sums", {{"unit", CTF_TEXT}, {"name", CTF_TEXT}, {"amount", CTF_U64},
                                             {"whole_name", CTF_TEXT}, {"whole", CTF_U64}}},
};

/* A class with fewer fields ignores the rest. */
#define VALUES(...) ((const union ctf_value[CTF_FIELD_LIMIT]){__VA_ARGS__})
#define NO_VALUES VALUES({0})
// clang-format on

struct ctf_events {
    struct export_job *job;
    const struct export_core *core;
    size_t stream;
    struct ctf_packets *packets;
    struct console_builder *console_builder;
    char *names[CONTEXT_COUNT]; /* valid text, once it was needed */

    uint64_t now;                          /* in cycles */
    uint64_t self_cycles[EXCEPTION_COUNT]; /* so far, by depth; a step has room for only 32 bits of them */
    uint32_t task_id;
    bool in_gap;
};

void ctf_events_describe(struct ctf_schema *schema)
{
    schema->classes = classes;
    schema->class_count = COUNT_OF(classes);
}

static void add(struct ctf_events *events, enum event_class kind,
                const union ctf_value values[CTF_FIELD_LIMIT])
{
    ctf_packets_add(events->packets, events->stream, kind, values);
    events->job->written++;
}

/* Whether an event that concerns these two contexts is wanted. */
static bool keep_either(struct ctf_events *events, uint16_t one, uint16_t other)
{
    const bool wanted = events->core->selected.contexts[one] || events->core->selected.contexts[other];
    events->job->skipped += !wanted;
    return wanted;
}

static bool keep(struct ctf_events *events, uint16_t context)
{
    return keep_either(events, context, context);
}

static const char *name_of(struct ctf_events *events, uint16_t context)
{
    struct name_buffer buffer;
    if (!events->names[context])
        events->names[context] = text_plain(
            name_context(events->core->names, &events->core->snapshot->total, context, &buffer), "");
    return events->names[context];
}

static bool is_exact(const struct step *step)
{
    return !(step->detail & STEP_LATE);
}

static void take_entry(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    const unsigned depth = MIN_OF(moment->activity.depth + 1, EXCEPTION_COUNT);
    events->self_cycles[depth - 1] = 0;
    if (keep(events, step->context))
        add(events, step->kind == STEP_ENTER ? INTERRUPT_ENTRY : INTERRUPT_FOUND,
            VALUES({step->context}, {.text = name_of(events, step->context)}, {depth}, {is_exact(step)}));
}

static void take_exit(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    const unsigned depth = moment->activity.depth, level = depth ? depth - 1 : 0;
    const struct open_run *run = &moment->activity.runs[level];
    /* Where the export begins within a run, it lacks the run's length. */
    const bool measured = step->detail & STEP_MEASURED && depth && run->kind == STEP_ENTER;
    const uint64_t self = step->value < UINT32_MAX ? step->value : events->self_cycles[level];
    if (keep(events, step->context))
        add(events, measured ? INTERRUPT_EXIT : INTERRUPT_EXIT_UNMEASURED,
            VALUES({step->context}, {.text = name_of(events, step->context)}, {depth}, {is_exact(step)},
                   {self}, {step->time - run->since}));
}

static void take_thread(struct ctf_events *events, const struct moment *moment)
{
    if (keep(events, moment->activity.task))
        add(events, THREAD_FOUND, NO_VALUES);
}

static void take_task(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    const uint16_t previous = moment->activity.task, next = step->context;
    /* The step that opens an export has no id. */
    const struct task_figures *row =
        next >= CONTEXT_FIRST_TASK ? figures_task(&events->core->snapshot->total, next) : NULL;
    const uint32_t previous_id = events->task_id, id = row && !step->value ? row->id : step->value;
    events->task_id = id;
    if (!keep_either(events, previous, next))
        return;
    if (next == CONTEXT_THREAD)
        add(events, UNKNOWN_TASK, NO_VALUES);
    else if (step->detail & STEP_MEASURED)
        add(events, TASK_SWITCH,
            VALUES({previous_id}, {.text = name_of(events, previous)}, {id},
                   {.text = name_of(events, next)}));
    else
        add(events, TASK_FOUND, VALUES({id}, {.text = name_of(events, next)}));
}

static void take_idle(struct ctf_events *events, const struct moment *moment)
{
    const uint16_t context = moment->step.context;
    if (keep_either(events, context, moment->activity.runs[0].counts_as))
        add(events, context < EXCEPTION_COUNT ? IDLE_EXIT : IDLE_ENTRY, NO_VALUES);
}

static char *name_code(const struct ctf_events *events, const struct moment *moment)
{
    const struct function *function =
        firmware_function_at(image_store_firmware(events->core->store, moment->build), moment->step.value);
    return text_plain(function ? function->name : "", "");
}

static void take_sample(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    if (!keep(events, step->context))
        return;
    const char *context = name_of(events, step->context);
    if (step->value == ADDRESS_SLEEP || step->value == ADDRESS_PROHIBITED) {
        add(events, step->value == ADDRESS_SLEEP ? SLEEP_SAMPLE : PROHIBITED_SAMPLE,
            VALUES({.text = context}, {is_exact(step)}));
        return;
    }
    char *name = name_code(events, moment);
    add(events, PC_SAMPLE, VALUES({step->value}, {.text = name}, {.text = context}, {is_exact(step)}));
    free(name);
}

/* It stands where it ends, since other events have been written since it began. */
static void take_line(void *context, const struct console_line *line)
{
    struct ctf_events *events = context;
    char *text = text_plain(line->text, "");
    add(events, console_line_is_rtt(line) ? RTT_LINE : CONSOLE_LINE,
        VALUES({console_line_number(line)}, {.text = text}, {events->now - line->time}, {line->broken}));
    free(text);
}

static void take_stimulus(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    /* A saved snapshot has only the lines, and the spool spells them out in writes that never were. */
    if (!snapshot_is_saved(events->core->snapshot) && step->context < PORT_COUNT)
        add(events, STIMULUS, VALUES({step->context}, {stimulus_size(step)}, {step->value}));
    console_builder_take(events->console_builder, step, moment->epoch);
}

static void take_data(struct ctf_events *events, const struct moment *moment)
{
    static const enum event_class kinds[] = {[DATA_PC] = WATCHED_PC,
                                             [DATA_MATCH] = WATCHED_MATCH,
                                             [DATA_ADDRESS] = WATCHED_ADDRESS,
                                             [DATA_READ] = WATCHED_READ,
                                             [DATA_WRITE] = WATCHED_WRITE};
    const struct step *step = &moment->step;
    add(events, kinds[step->detail & 0xf], VALUES({step->context}, {step_data_size(step)}, {step->value}));
}

static void take_counter(struct ctf_events *events, const struct moment *moment)
{
    union ctf_value wrapped[CTF_FIELD_LIMIT];
    for (unsigned bit = 0; bit < COUNT_OF(wrapped); bit++)
        wrapped[bit].number = moment->step.value >> bit & 1;
    add(events, COUNTER_WRAP, wrapped);
}

static void take_pmu(struct ctf_events *events, const struct moment *moment)
{
    add(events, PMU_OVERFLOW, VALUES({moment->step.value}));
}

static void take_mark(struct ctf_events *events, const struct moment *moment)
{
    const struct mark_style *style = mark_style((enum mark_kind)moment->step.value);
    add(events, MARK, VALUES({.text = style->name}, {.text = style->meaning}));
}

static void take_call(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    if (!keep(events, step->context))
        return;
    char *name = name_code(events, moment);
    add(events,
        step->kind == STEP_CALL        ? FUNCTION_ENTRY
        : step->detail & STEP_MEASURED ? FUNCTION_RETURN
                                       : FUNCTION_RETURN_UNMEASURED,
        VALUES({step->value}, {.text = name}, {.text = name_of(events, step->context)},
               {moment->figures[FIGURE_LATENESS]}, {moment->figures[FIGURE_WALL]},
               {moment->figures[FIGURE_OWN]}));
    free(name);
}

static void take_span(struct ctf_events *events, const struct moment *moment)
{
    const struct step *step = &moment->step;
    char *unit = text_plain(events->core->snapshot->total.measurements.spans[step->context].name, "");
    add(events,
        step->kind == STEP_SPAN_BEGIN  ? SPAN_BEGIN
        : step->detail & STEP_MEASURED ? SPAN_END
                                       : SPAN_END_UNMEASURED,
        VALUES({.text = unit}, {step->value}, {moment->figures[FIGURE_LATENESS]},
               {moment->figures[FIGURE_WALL]}));
    free(unit);
}

static void take_span_count(struct ctf_events *events, const struct moment *moment)
{
    const struct measurements *measured = &events->core->snapshot->total.measurements;
    const struct span_counter *counter = &measured->span_counters[moment->step.context];
    char *names[] = {text_plain(measured->spans[counter->unit].name, ""), text_plain(counter->name, ""),
                     text_plain(counter->whole_name, "")};
    add(events, SPAN_COUNT,
        VALUES({.text = names[0]}, {.text = names[1]}, {moment->step.value}, {.text = names[2]},
               {moment->figures[FIGURE_WHOLE]}));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        free(names[i]);
}

static void take_monitor(struct ctf_events *events, const struct moment *moment)
{
    add(events, MONITOR_STATE, VALUES({moment->step.context != 0}));
}

static void take_summed_span(struct ctf_events *events, const struct summed_span *row, uint16_t build)
{
    const uint64_t addresses[] = {row->unit, row->name, row->whole_name};
    char *names[COUNT_OF(addresses)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char name[SPAN_NAME_SIZE] = "";
        if (addresses[i])
            name_string(image_store_names(events->core->store, build), (uint32_t)addresses[i], name,
                        sizeof name);
        names[i] = text_plain(name, "");
    }
    if (row->name)
        add(events, SPAN_COUNT_SUMS,
            VALUES({.text = names[0]}, {.text = names[1]}, {row->amount}, {.text = names[2]}, {row->whole}));
    else
        add(events, SPAN_SUMS,
            VALUES({.text = names[0]}, {row->begun}, {row->ended}, {row->time}, {row->busy}, {row->longest}));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        free(names[i]);
}

void ctf_events_take_sweep(struct ctf_events *events, const struct placed_sweep *placed)
{
    const struct sweep *sweep = placed->sweep;
    const struct sweep_head *head = &sweep->head;
    add(events, MONITOR_SWEEP, VALUES({head->cycles}, {head->own_cycles}, {head->follows_gap != 0}));
    for (const struct summed_interrupt *row = sweep->interrupts;
         row < sweep->interrupts + sweep->interrupt_count; row++) {
        if (!row->self.count || !keep(events, (uint16_t)row->number))
            continue;
        const char *name = name_of(events, (uint16_t)row->number);
        add(events, INTERRUPT_SUMS,
            VALUES({row->number}, {.text = name}, {row->self.count}, {row->self.total}, {row->wall.total}));
        add(events, INTERRUPT_WORST,
            VALUES({row->number}, {.text = name}, {head->cycles - MIN_OF(row->worst_entry, head->cycles)},
                   {row->self.max}, {row->worst_wall}));
    }
    for (const struct summed_span *row = sweep->spans; row < sweep->spans + sweep->span_count; row++)
        if (row->unit)
            take_summed_span(events, row, placed->build);
}

static bool is_loss(const struct step *step)
{
    return step->kind == STEP_LOSS && step->value != LOSS_END;
}

static void take_loss(struct ctf_events *events, const struct moment *moment)
{
    console_builder_break(events->console_builder, is_loss(&moment->step));
    if (!is_loss(&moment->step))
        return;
    add(events, LOSS, VALUES({.text = loss_name(moment->step.value)}));
    ctf_packets_discard(events->packets, events->stream);
}

struct ctf_events *ctf_events_new(struct export_job *job, size_t core, struct ctf_packets *packets)
{
    struct ctf_events *events = must_calloc(1, sizeof *events);
    events->job = job;
    events->core = &job->cores[core];
    events->stream = core;
    events->packets = packets;
    events->console_builder = console_builder_new(take_line, events);
    return events;
}

void ctf_events_free(struct ctf_events *events)
{
    console_builder_free(events->console_builder);
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(events->names[context]);
    free(events);
}

/* Readers place discarded events by their packet, so a gap gets its own, from the step before to the next. */
void ctf_events_prepare(struct ctf_events *events, const struct step *step)
{
    if (is_loss(step) && !events->in_gap)
        ctf_packets_cut(events->packets, events->stream);
    events->in_gap |= is_loss(step);
}

void ctf_events_take(struct ctf_events *events, const struct moment *moment)
{
    static void (*const takers[STEP_KIND_COUNT])(struct ctf_events *, const struct moment *) = {
        [STEP_ENTER] = take_entry,     [STEP_INSIDE] = take_entry,  [STEP_EXIT] = take_exit,
        [STEP_THREAD] = take_thread,   [STEP_TASK] = take_task,     [STEP_IDLE] = take_idle,
        [STEP_LOSS] = take_loss,       [STEP_SAMPLE] = take_sample, [STEP_STIMULUS] = take_stimulus,
        [STEP_MARK] = take_mark,       [STEP_DATA] = take_data,     [STEP_COUNTER] = take_counter,
        [STEP_PMU] = take_pmu,         [STEP_CALL] = take_call,     [STEP_RETURN] = take_call,
        [STEP_SPAN_BEGIN] = take_span, [STEP_SPAN_END] = take_span, [STEP_SPAN_COUNT] = take_span_count,
        [STEP_MONITOR] = take_monitor,
    };
    const struct step *step = &moment->step;
    const struct activity *activity = &moment->activity;
    if (activity->depth && activity_running(activity) < EXCEPTION_COUNT)
        events->self_cycles[activity->depth - 1] += step->time - events->now;
    events->now = step->time;
    if (step->kind == STEP_HELD_BACK) /* it follows from the entries, and is no event of the target's */
        return;
    if (events->in_gap && !is_loss(step) && step->kind != STEP_MARK) {
        ctf_packets_cut(events->packets, events->stream);
        events->in_gap = false;
    }
    if (takers[step->kind])
        takers[step->kind](events, moment);
    else
        events->job->skipped += step->kind != STEP_START;
}
