#include "src/profile/stack_log.h"

#include "probe/base/memory.h"
#include "src/snapshot/snapshot.h"

#include <stdlib.h>

static uint32_t descend(struct stack_log *log, struct call_path *path, uint32_t address, size_t limit)
{
    const size_t count = log->tree.count;
    path->address = address;
    path->caller = call_tree_find(&log->tree, *path, MAX_OF(limit, count));
    if (log->tree.count > count) {
        log->counts = must_reserve(log->counts, &log->capacity, count + 1, sizeof *log->counts);
        log->counts[count] = (struct stack_counts){0};
    }
    return path->caller;
}

void stack_log_add(struct stack_log *log, const struct stack_sample *sample, uint16_t context, uint16_t build)
{
    const struct backtrace *backtrace = &sample->backtrace;
    const size_t limit = STACK_ROW_LIMIT - CONTEXT_COUNT;
    struct call_path path = {NO_CALLER, .context = context, .build = build};
    if (!backtrace_is_whole(backtrace) && (backtrace->count || sample->kind == STACK_RUNS))
        descend(log, &path, ADDRESS_UNFINISHED, limit);
    for (uint32_t i = backtrace->count; i--;)
        descend(log, &path, backtrace->places[i] & ~1U, limit);
    if (sample->kind != STACK_RUNS)
        descend(log, &path, sample->kind == STACK_SLEEPS ? ADDRESS_SLEEP : ADDRESS_MASKED, limit);
    if (path.caller == NO_PATH || path.caller == NO_CALLER) {
        path = (struct call_path){NO_CALLER, .context = context};
        descend(log, &path, ADDRESS_OTHER, STACK_ROW_LIMIT);
    }
    log->counts[path.caller].open++;
    log->open.samples++;
    log->open.halts += sample->pause_ns != 0;
    log->open.pause_ns += sample->pause_ns;
    log->open.most_pause_ns = MAX_OF(log->open.most_pause_ns, sample->pause_ns);
}

void stack_log_start_over(struct stack_log *log)
{
    for (size_t node = 0; node < log->tree.count; node++)
        log->counts[node].open = 0;
    log->open = (struct stack_figures){0};
}

void stack_log_close_window(struct stack_log *log)
{
    for (struct stack_counts *it = log->counts; log->tree.count && it < log->counts + log->tree.count; it++)
        *it = (struct stack_counts){0, it->open, it->total + it->open};
    log->closed = log->open;
    log->total.samples += log->open.samples;
    log->total.halts += log->open.halts;
    log->total.pause_ns += log->open.pause_ns;
    log->total.most_pause_ns = MAX_OF(log->total.most_pause_ns, log->open.most_pause_ns);
    log->open = (struct stack_figures){0};
}

/* Only the nodes on the way to a sample. */
static void list_rows(const struct stack_log *log, bool of_total, struct stack_figures *figures)
{
    const size_t count = figures->samples ? log->tree.count : 0;
    uint32_t *places = must_calloc(count + 1, sizeof *places); /* first whether it is kept, then its row */
    size_t kept = 0;
    for (size_t node = count; node--;) {
        places[node] |= (of_total ? log->counts[node].total : log->counts[node].closed) > 0;
        kept += places[node];
        if (log->tree.paths[node].caller != NO_CALLER)
            places[log->tree.paths[node].caller] |= places[node];
    }
    struct stack_row *rows = must_calloc(kept + 1, sizeof *rows);
    for (size_t node = 0; node < count; node++) {
        const struct call_path *path = &log->tree.paths[node];
        if (!places[node])
            continue;
        places[node] = (uint32_t)figures->row_count++;
        rows[places[node]] = (struct stack_row){
            path->caller == NO_CALLER ? NO_CALLER : places[path->caller], path->address, path->context,
            path->build, of_total ? log->counts[node].total : log->counts[node].closed};
    }
    figures->rows = rows;
    free(places);
}

void stack_log_share(const struct stack_log *log, struct stack_figures *window, struct stack_figures *total)
{
    *window = log->closed;
    *total = log->total;
    list_rows(log, false, window);
    list_rows(log, true, total);
}

void stack_log_free(struct stack_log *log)
{
    call_tree_free(&log->tree);
    free(log->counts);
}
