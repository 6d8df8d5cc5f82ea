/* Decodes instruction trace, from the link or from a buffer, for a listing, the screen, faults and timed
 * calls. */
#include "probe/base/host.h"
#include "src/etm/flow.h"
#include "src/etm/link.h"
#include "src/instruments/traced_calls.h"
#include "src/pipeline/core_pipeline.h"

#include <stdlib.h>
#include <string.h>

/* The instructions before a fault's entry. */
struct fault_path {
    uint64_t fault; /* the number of the first fault since the buffer was started */
    bool is_first;  /* no other fault can be meant */
    uint32_t exception, address;
    size_t count;
    uint32_t addresses[FAULT_INSTRUCTION_LIMIT];
};

struct instruction_log {
    struct core_pipeline *core;
    struct etm_link *link;    /* NULL until the link may have an ETM on it */
    struct etm_parser parser; /* of the pieces */
    struct flow *flow;
    struct traced_calls *calls; /* NULL unless some are timed */
    uint64_t calls_heard_ns;
    bool has_trace;

    uint64_t faults_at_start;
    struct fault_path paths[FAULT_LIMIT];
    size_t path_count;

    uint64_t step_count;
    uint16_t build;
    struct traced_step steps[TRACED_STEP_LIMIT];
};

static uint64_t faults_so_far(const struct core_pipeline *core)
{
    const struct fault_log *log = profile_faults(core->profile);
    return log->count ? log->faults[log->count - 1].number : 0;
}

static void note_fault(struct instruction_log *log, struct traced_step entry)
{
    const uint64_t faults = faults_so_far(log->core);
    struct fault_path path = {log->faults_at_start + 1, faults <= log->faults_at_start + 1, entry.value,
                              entry.address, .count = 0};
    for (uint64_t at = log->step_count;
         at-- && log->step_count - at < TRACED_STEP_LIMIT && path.count < FAULT_INSTRUCTION_LIMIT;) {
        const struct traced_step *step = &log->steps[at % TRACED_STEP_LIMIT];
        if (step->kind == TRACED_GAP)
            break;
        if (step->kind == TRACED_INSTRUCTION)
            path.addresses[path.count++] = step->address;
    }
    if (path.count && !(log->path_count && log->paths[log->path_count - 1].fault == path.fault)) {
        log->path_count = MIN_OF(log->path_count + 1, FAULT_LIMIT);
        log->paths[log->path_count - 1] = path;
    }
}

static void take_steps(void *context, const struct traced_step *steps, size_t count)
{
    struct instruction_log *log = context;
    const struct pipeline_options *options = &log->core->options;
    for (size_t i = 0; log->calls && i < count; i++)
        traced_calls_take_step(log->calls, steps[i]);
    if (options->instruction_sink.take)
        options->instruction_sink.take(options->instruction_sink.context, steps, count, options->store,
                                       log->build);
    for (size_t i = 0; (options->keeps_history || !log->link) && i < count; i++) {
        if (steps[i].kind == TRACED_EXCEPTION && exception_is_fault(steps[i].value) && !log->link)
            note_fault(log, steps[i]);
        log->steps[log->step_count++ % TRACED_STEP_LIMIT] = steps[i];
    }
}

static void take_cycles(void *context, const struct etm_packet *count)
{
    const struct instruction_log *log = context;
    if (log->calls)
        traced_calls_take_cycles(log->calls, count);
}

static void take_packet(void *context, unsigned version, const struct etm_packet *packet)
{
    struct instruction_log *log = context;
    const struct pipeline_options *options = &log->core->options;
    const struct instruction_sink *sink = &options->instruction_sink;
    log->has_trace = true;
    if (sink->take_packet)
        sink->take_packet(sink->context, packet, options->store, log->build);
    else if (sink->take || options->keeps_history || !log->link)
        flow_take(log->flow, version, packet);
}

static struct instruction_log *log_of(struct core_pipeline *core)
{
    struct instruction_log *log = core->instructions;
    if (!log) {
        log = core->instructions = must_calloc(1, sizeof *log);
        log->core = core;
        log->flow = flow_new((struct flow_sink){take_steps, take_cycles, log});
        log->parser.sink = (struct etm_sink){take_packet, log};
    }
    if (log->build != core->header.build) {
        core_break_instructions(core, true);
        log->step_count = 0;
        log->build = core->header.build;
    }
    flow_use(log->flow, core->options.store ? image_store_firmware(core->options.store, log->build) : NULL);
    return log;
}

void core_free_instructions(struct core_pipeline *core)
{
    struct instruction_log *log = core->instructions;
    if (!log)
        return;
    traced_calls_free(log->calls);
    etm_link_free(log->link);
    flow_free(log->flow);
    free(log);
}

bool core_has_instructions(const struct core_pipeline *core)
{
    return core->instructions && core->instructions->has_trace;
}

/* After each piece of input. */
static void judge(struct core_pipeline *core)
{
    static const char loops[] =
        "The code has loop instructions of Armv8.1-M, as for a Cortex-M55 or M85, whose "
        "trace cannot be followed. Build without them, or give --packets.";
    const struct instruction_log *log = core->instructions;
    flow_deliver(log->flow);
    core->has_events |= log->has_trace && (!log->link || core_lists_instructions(core) ||
                                           core->options.keeps_history || core->link->mode & MODE_RECORDING);
    if (flow_is_sound(log->flow))
        return;
    diagnostics_set(&core->notices, "no-instructions", SEVERITY_WARNING, "%s", loops);
    if (core_lists_instructions(core))
        core->link->failed = !error_set(&core->link->failure, "%s", loops);
}

void core_search_link(struct core_pipeline *core, const uint8_t *bytes, size_t size)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    const bool has_foreign = memchr(found->content, STREAM_FOREIGN, sizeof found->content);
    const bool is_shown = core_lists_instructions(core) || core->options.keeps_history;
    if (core->instructions && core->instructions->parser.version)
        return;
    if (found->ever_decoding ? !is_shown || !(has_foreign || core_lists_instructions(core))
                             : !is_shown && core_has_instructions(core))
        return;
    struct instruction_log *log = log_of(core);
    if (!log->link)
        log->link = etm_link_new(
            log->parser.sink,
            core_lists_instructions(core) ? (uint8_t)settings_get(&core->settings, SETTING_STREAM, 0) : 0);
    etm_link_feed(log->link, bytes, size);
    judge(core);
}

bool core_link_is_all_etm(const struct core_pipeline *core)
{
    return core->instructions && core->instructions->link && etm_link_is_alone(core->instructions->link) &&
           !frames_findings(core->link->frames)->ever_decoding &&
           (core_lists_instructions(core) || core->options.keeps_history);
}

void core_hurry_instructions(struct core_pipeline *core)
{
    if (core->instructions && core->instructions->link) {
        etm_link_hurry(core->instructions->link);
        judge(core);
    }
}

void core_break_instructions(struct core_pipeline *core, bool is_gap)
{
    struct instruction_log *log = core->instructions;
    if (!log)
        return;
    if (log->link)
        etm_link_flush(log->link, is_gap);
    flow_end(log->flow);
    judge(core);
}

void core_take_instructions(struct core_pipeline *core, const struct instruction_piece *piece)
{
    core_fix_host_end(core);
    if (!core->in_range)
        return;
    struct instruction_log *log = log_of(core);
    etm_link_free(log->link);
    log->link = NULL;
    if (piece->flags & PIECE_AWAITS_FAULT) {
        log->faults_at_start = faults_so_far(core);
        return;
    }
    if (piece->flags & PIECE_STARTS || piece->format != log->parser.version) {
        flow_break(log->flow, TRACE_GAP_UNREAD);
        log->parser = (struct etm_parser){
            piece->format, log->parser.sink,
            .context.commits = piece->flags & PIECE_HAS_COMMITS ? COMMITS_IN_COUNTS : COMMITS_APART};
    }
    if (piece->flags & PIECE_TIMES_CALLS && !traced_calls_are_of(log->calls, piece->sites, log->build)) {
        traced_calls_free(log->calls);
        log->calls = traced_calls_new(piece->sites, log->build);
    }
    log->calls_heard_ns = piece->flags & PIECE_TIMES_CALLS ? core->link->host_now : log->calls_heard_ns;
    if (piece->format == INSTRUCTIONS_MTB) {
        log->has_trace = true;
        flow_take_records(log->flow, piece->bytes, piece->size);
    } else {
        etm_parser_feed(&log->parser, piece->bytes, piece->size);
    }
    judge(core);
}

void core_close_instructions(struct core_pipeline *core)
{
    if (core->instructions && core->instructions->calls)
        traced_calls_close_window(core->instructions->calls);
}

/* A handler that returns may have run several times, so the path must be shown to be this fault's. */
static void add_path(struct fault *fault, const struct fault_path *path)
{
    const struct fault_reading *reading = &fault->reading;
    const bool knows_pc = reading->proof >= FRAME_CHECKED && path->address;
    if (fault->number != path->fault || (reading->exception && reading->exception != path->exception) ||
        !(knows_pc ? reading->stacked[STACKED_PC] == path->address : path->is_first))
        return;
    fault->instruction_count = path->count;
    memcpy(fault->instructions, path->addresses, sizeof fault->instructions);
}

void core_share_instructions(const struct core_pipeline *core, struct snapshot *snapshot)
{
    const struct instruction_log *log = core->instructions;
    if (!log)
        return;
    for (size_t i = 0; i < snapshot->fault_count * log->path_count; i++)
        add_path((struct fault *)&snapshot->faults[i / log->path_count], &log->paths[i % log->path_count]);
    if (log->calls)
        traced_calls_share(log->calls, core->options.store,
                           core->link->host_now - log->calls_heard_ns < SILENCE_NS, snapshot);
    const size_t count = core->options.keeps_history ? (size_t)MIN_OF(log->step_count, TRACED_STEP_LIMIT) : 0;
    struct traced_step *steps = must_calloc(count + 1, sizeof *steps);
    for (size_t i = 0; i < count; i++)
        steps[i] = log->steps[(log->step_count - count + i) % TRACED_STEP_LIMIT];
    snapshot->instructions = (struct traced_steps){steps, count, log->build};
}
