#include "src/instruments/traced_calls.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/instruments/timed_sums.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPEN,
    WINDOW,
    TOTAL,
    SPAN_COUNT
};

/* Whether the next count of cycles lies wholly within some stretch, such as a call. */
struct stretch_counter {
    unsigned branches; /* since it began */
    bool is_counting;
    uint64_t cycles;
};

struct open_call {
    bool is_open, is_at_exit;
    uint32_t resumes_at; /* while an exception or another task has the core; else 0 */
    unsigned depth;      /* of exceptions */
    struct stretch_counter wall, self;
};

struct traced_calls {
    uint32_t sites[MATCH_SITE_LIMIT];
    uint16_t build;
    bool follows_gap;
    struct open_call call;
    struct timed_sums sums[SPAN_COUNT];
    uint64_t slowest_cycles;
    size_t path_count, slowest_count;
    struct traced_step path[TRACED_STEP_LIMIT], slowest[TRACED_STEP_LIMIT];
};

struct traced_calls *traced_calls_new(const uint32_t sites[MATCH_SITE_LIMIT], uint16_t build)
{
    struct traced_calls *calls = must_calloc(1, sizeof *calls);
    memcpy(calls->sites, sites, sizeof calls->sites);
    calls->build = build;
    calls->follows_gap = true;
    return calls;
}

void traced_calls_free(struct traced_calls *calls)
{
    free(calls);
}

bool traced_calls_are_of(const struct traced_calls *calls, const uint32_t sites[MATCH_SITE_LIMIT],
                         uint16_t build)
{
    return calls && calls->build == build && memcmp(calls->sites, sites, sizeof calls->sites) == 0;
}

/* A count ends at a commit, and one that commits nothing is for the branch before the latest. */
static void add_cycles(struct stretch_counter *counter, const struct etm_packet *count)
{
    counter->cycles += counter->is_counting ? count->cycles : 0;
    counter->is_counting |= counter->branches >= (count->is_current ? 1U : 2U);
}

static void end_call(struct traced_calls *calls, bool is_whole)
{
    struct open_call *call = &calls->call;
    struct timed_sums *sums = &calls->sums[OPEN];
    const uint64_t self = call->self.cycles, serial = calls->sums[TOTAL].calls + sums->calls;
    if (is_whole && self) {
        timed_sums_add_call(sums, (struct call_record){self, call->wall.cycles, serial, CONTEXT_UNKNOWN}, 0);
        if (self > calls->slowest_cycles) {
            calls->slowest_cycles = self;
            calls->slowest_count = calls->path_count;
            memcpy(calls->slowest, calls->path, calls->path_count * sizeof *calls->path);
        }
    } else {
        sums->missed++;
    }
    *call = (struct open_call){0};
}

static void take_instruction(struct traced_calls *calls, struct traced_step step)
{
    struct open_call *call = &calls->call;
    const uint32_t address = step.address;
    if (calls->follows_gap && address == calls->sites[0]) {
        *call = (struct open_call){.is_open = true};
        calls->sums[OPEN].calls++;
        calls->path_count = 0;
    }
    calls->follows_gap = false;
    if (!call->depth && address == call->resumes_at)
        call->resumes_at = 0;
    const bool is_branch = step.traits & TRACED_HAS_ATOM;
    call->wall.branches += is_branch;
    call->self.branches += is_branch && !call->resumes_at;
    call->is_at_exit = false;
    for (size_t i = 1; i < MATCH_SITE_LIMIT; i++)
        call->is_at_exit |= address == calls->sites[i] && !call->resumes_at;
}

void traced_calls_take_cycles(struct traced_calls *calls, const struct etm_packet *count)
{
    add_cycles(&calls->call.wall, count);
    add_cycles(&calls->call.self, count);
}

void traced_calls_take_step(struct traced_calls *calls, struct traced_step step)
{
    struct open_call *call = &calls->call;
    if (step.kind == TRACED_INSTRUCTION) {
        take_instruction(calls, step);
    } else if (step.kind == TRACED_EXCEPTION) {
        /* With no address to come back to, the call cannot end. */
        call->resumes_at = call->resumes_at ? call->resumes_at : step.address ? step.address : 1;
        call->self = (struct stretch_counter){.cycles = call->self.cycles};
        call->depth++;
    } else if (step.kind == TRACED_RETURN) {
        call->depth -= call->depth > 0;
    } else {
        const bool is_loss = step.value != TRACE_GAP_OFF;
        calls->sums[OPEN].missed += is_loss && !call->is_open;
        calls->follows_gap = true;
        if (call->is_open)
            end_call(calls, call->is_at_exit && step.value != TRACE_GAP_HALT);
    }
    if (call->is_open && calls->path_count < TRACED_STEP_LIMIT)
        calls->path[calls->path_count++] = step;
}

void traced_calls_close_window(struct traced_calls *calls)
{
    if (calls->call.is_open && calls->call.is_at_exit)
        end_call(calls, true);
    timed_sums_merge(&calls->sums[TOTAL], &calls->sums[OPEN]);
    calls->sums[WINDOW] = calls->sums[OPEN];
    memset(&calls->sums[OPEN], 0, sizeof calls->sums[OPEN]);
}

static struct duration at_least(double cycles, const struct snapshot *snapshot)
{
    const double clock_hz = (double)snapshot_clock(snapshot) * (1 + snapshot->total.clock_error);
    const bool has_clock = clock_hz > 0 && !snapshot->total.mixed_clocks;
    return (struct duration){cycles, has_clock && cycles > 0 ? cycles / clock_hz : -1,
                             cycles > 0 ? FIGURE_AT_LEAST : FIGURE_UNKNOWN, 0};
}

static double least_percentile(const struct histogram *lengths, unsigned percent)
{
    const uint64_t value = histogram_percentile(lengths, percent);
    return (double)value - histogram_error(lengths, value);
}

/* The calls that were missed may have been the short ones, so only the longest is a bound then. */
static struct spread spread_of(const struct histogram *lengths, bool is_whole,
                               const struct snapshot *snapshot)
{
    const bool has_all = is_whole && lengths->count;
    return (struct spread){lengths->count,
                           lengths->total,
                           at_least(has_all ? (double)histogram_min(lengths) : 0, snapshot),
                           at_least(has_all ? (double)lengths->total / (double)lengths->count : 0, snapshot),
                           at_least(has_all ? least_percentile(lengths, 50) : 0, snapshot),
                           at_least(has_all ? least_percentile(lengths, 99) : 0, snapshot),
                           at_least((double)lengths->max, snapshot)};
}

static void add_row(const struct timed_sums *sums, struct timed_function row, const struct snapshot *snapshot,
                    struct measurements *measured)
{
    const struct call_record worst = sums->worst[0];
    row.measured = sums->wall.count;
    row.count = (struct figure){(double)sums->calls, FIGURE_AT_LEAST, 0};
    row.self = spread_of(&sums->self, !sums->missed, snapshot);
    row.wall = spread_of(&sums->wall, !sums->missed, snapshot);
    row.worst_calls[0] =
        (struct worst_call){at_least((double)worst.self, snapshot), at_least((double)worst.wall, snapshot),
                            .context = CONTEXT_UNKNOWN};
    row.worst_call_count = worst.self > 0;
    struct timed_function *rows =
        must_realloc((void *)measured->timed, measured->timed_count + 1, sizeof row);
    rows[measured->timed_count++] = row;
    measured->timed = rows;
}

void traced_calls_share(const struct traced_calls *calls, struct image_store *store, bool is_on,
                        struct snapshot *snapshot)
{
    struct timed_function row = {
        .address = calls->sites[0], .build = calls->build, .is_on = is_on, .is_by_etm = true};
    const struct function *function =
        firmware_function_at(image_store_firmware(store, calls->build), row.address);
    text_copy(row.name, sizeof row.name, function ? function->name : "");
    add_row(&calls->sums[WINDOW], row, snapshot, &snapshot->window.measurements);
    add_row(&calls->sums[TOTAL], row, snapshot, &snapshot->total.measurements);
    snapshot->slowest_call =
        (struct traced_steps){must_copy(calls->slowest, calls->slowest_count, sizeof *calls->slowest),
                              calls->slowest_count, calls->build};
}
