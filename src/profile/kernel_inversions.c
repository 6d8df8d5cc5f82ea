/* Finds tasks that wait for a less urgent one, and times those waits by the trace. */
#include "probe/base/memory.h"
#include "src/profile/kernel_log_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A shorter wait for a holder that inherits the priority, or runs, is what locks are for. */
#define LONG_WAIT_SECONDS 0.05
/* How far apart a reading and the trace that came with it may lie. */
#define READING_SLACK_SECONDS 0.03
#define UNBOUNDED_READINGS 2
/* With no trace to time it, a wait counts if it is found in this share of so many recent rounds. */
#define FREQUENT_SHARE 0.15
#define RECENT_ROUNDS 32

static int64_t urgency(const struct logged_task *task, bool of_base)
{
    const struct task_status *status = &task->as_sent;
    const int64_t priority =
        of_base && status->flags & STATUS_HAS_BASE_PRIORITY ? status->base_priority : status->priority;
    return status->flags & STATUS_LOWER_IS_URGENT ? -priority : priority;
}

static bool has_priority(const struct logged_task *task)
{
    return task->as_sent.flags & STATUS_HAS_PRIORITY;
}

static double seconds_of(const struct inversion *inversion)
{
    return inversion->longest.certainty ? inversion->longest.seconds : inversion->seen_seconds;
}

static bool is_a_finding(const struct inversion *inversion)
{
    return inversion->is_unbounded || inversion->is_frequent || inversion->seen_seconds >= SETTLED_SECONDS ||
           (inversion->longest.certainty && inversion->longest.seconds >= LONG_WAIT_SECONDS);
}

static void forget(struct kernel_log *log, size_t index)
{
    log->inversions[index] = (struct logged_inversion){0};
    size_t kept = 0;
    for (size_t i = 0; i < log->sighting_count; i++)
        if (log->sightings[i].inversion != index)
            log->sightings[kept++] = log->sightings[i];
    log->sighting_count = kept;
}

void kernel_drop_inversions_of(struct kernel_log *log, const struct logged_task *waiter)
{
    for (size_t i = 0; i < INVERSION_LIMIT; i++) {
        const struct inversion *inversion = &log->inversions[i].shown;
        if (inversion->waiter == context_of_logged(log, waiter) &&
            inversion->object == waiter->as_sent.object && !inversion->is_unbounded)
            forget(log, i);
    }
}

/* A new one takes the place of the least read that is no finding. NULL if all are findings. */
static struct logged_inversion *row_for(struct kernel_log *log, const struct logged_task *waiter)
{
    const struct inversion wanted = {.waiter = context_of_logged(log, waiter),
                                     .holder = waiter->condition.owner,
                                     .object = waiter->as_sent.object};
    struct logged_inversion *spare = NULL;
    for (struct logged_inversion *row = log->inversions; row < log->inversions + INVERSION_LIMIT; row++) {
        const struct inversion *shown = &row->shown;
        if (shown->waiter == wanted.waiter && shown->holder == wanted.holder &&
            shown->object == wanted.object)
            return row;
        if (!is_a_finding(shown) && (!spare || shown->readings < spare->shown.readings))
            spare = row;
    }
    if (spare) {
        forget(log, (size_t)(spare - log->inversions));
        spare->shown = wanted;
    }
    return spare;
}

/* A task that the kernel prefers to the holder, and would not prefer to the waiter. */
static const struct logged_task *find_between(const struct kernel_log *log, const struct logged_task *waiter,
                                              const struct logged_task *holder)
{
    const struct logged_task *found = NULL;
    for (const struct logged_task *task = log->tasks; task < log->tasks + log->task_count; task++) {
        const uint32_t state = task->as_sent.state;
        if (task != holder && has_priority(task) && task->has_run &&
            (state == TASK_RUNNING || state == TASK_READY) &&
            urgency(task, false) >= urgency(holder, false) && urgency(task, false) < urgency(waiter, false) &&
            (!found || task->weight > found->weight))
            found = task;
    }
    return found;
}

static void note_reading(struct kernel_log *log, struct logged_inversion *row,
                         const struct logged_task *waiter, const struct logged_task *holder,
                         const struct logged_task *busiest)
{
    struct inversion *shown = &row->shown;
    const double now = log->last_round.seconds;
    memcpy(shown->object_name, waiter->as_sent.object_name, OBJECT_NAME_SIZE);
    if (!shown->readings++)
        shown->seconds = now;
    if (waiter->rounds >= SETTLED_ROUNDS && now - waiter->since > shown->seen_seconds) {
        shown->seen_seconds = now - waiter->since;
        shown->seconds = shown->longest.certainty ? shown->seconds : waiter->since;
    }
    /* The holder may have been read just before it inherited, so one raised priority outweighs the rest. */
    shown->is_inherited |= urgency(holder, false) >= urgency(waiter, false);
    const struct logged_task *between =
        holder->as_sent.state == TASK_READY ? find_between(log, waiter, holder) : NULL;
    if (between) {
        row->unbounded_readings++;
        row->between = context_of_logged(log, between);
    }
    shown->is_unbounded = !shown->is_inherited && row->unbounded_readings >= UNBOUNDED_READINGS;
    row->recent_share += 1.0 / RECENT_ROUNDS;
    shown->is_frequent |= row->recent_share >= FREQUENT_SHARE;
    if (!shown->runner && holder->as_sent.state == TASK_RUNNING)
        shown->runner = shown->holder;
    if (busiest && busiest != waiter)
        row->busiest = context_of_logged(log, busiest);
}

/* A time away. */
struct task_wait {
    struct cycle_range range;
    bool is_whole, is_open;
};

static struct task_wait ended_by(const struct switch_ring *ring, const struct task_switch *back)
{
    return (struct task_wait){
        {back->left ? back->left : ring->start, back->time}, back->left && !back->is_late, false};
}

static uint64_t length_of(struct task_wait wait)
{
    return wait.range.to - wait.range.from;
}

/* The wait that was read is one of the task's times away around then, so it is no shorter than the shortest.
 */
static bool find_wait(const struct kernel_log *log, uint16_t task, struct cycle_range when,
                      struct task_wait *found)
{
    const struct switch_ring *ring = &log->switches;
    const struct task_activity activity = profile_task_activity(log->profile, task);
    const size_t kept = switch_ring_kept(ring);
    if (!activity.is_traced || switch_ring_at(ring, kept - 1)->time > when.from)
        return false;
    size_t count = activity.away && activity.now - activity.away <= when.to;
    *found = (struct task_wait){{activity.now - activity.away, activity.now}, false, true};
    for (size_t age = 0; age < kept && switch_ring_at(ring, age)->time >= when.from; age++) {
        if (switch_ring_at(ring, age)->task != task)
            continue;
        const struct task_wait wait = ended_by(ring, switch_ring_at(ring, age));
        if (wait.range.from <= when.to && (!count++ || length_of(wait) < length_of(*found)))
            *found = wait;
    }
    found->is_whole &= count == 1;
    found->is_open &= count == 1;
    return count;
}

/* The task that had most of what the ring keeps of that time. */
static uint16_t find_runner(const struct switch_ring *ring, struct cycle_range range)
{
    uint64_t cycles[CONTEXT_COUNT] = {0}, until = range.to;
    uint16_t most = CONTEXT_THREAD;
    for (size_t age = 0; age < switch_ring_kept(ring) && until > range.from; age++) {
        const struct task_switch *entry = switch_ring_at(ring, age);
        if (entry->time >= until)
            continue;
        cycles[entry->task] += until - MAX_OF(entry->time, range.from);
        most = cycles[entry->task] > cycles[most] ? entry->task : most;
        until = entry->time;
    }
    return most;
}

static void set_longest(struct kernel_log *log, struct logged_inversion *row, struct task_wait wait,
                        bool is_alone)
{
    struct inversion *shown = &row->shown;
    const double cycles = (double)length_of(wait);
    shown->longest = (struct duration){cycles, cycles / log->last_round.clock_hz,
                                       wait.is_whole ? FIGURE_EXACT : FIGURE_AT_LEAST, 0};
    shown->from = wait.range.from;
    shown->to = wait.range.to;
    row->is_open = wait.is_open;
    row->era = log->switches.era;
    if (is_alone)
        shown->runner = find_runner(&log->switches, wait.range);
}

/* The longest wait grows until the task runs. */
static void follow_open_wait(struct kernel_log *log, struct logged_inversion *row)
{
    const struct switch_ring *ring = &log->switches;
    const struct task_activity activity = profile_task_activity(log->profile, row->shown.waiter);
    row->is_open &= activity.is_traced && row->era == ring->era;
    if (!row->is_open || activity.now - activity.away == row->shown.from)
        return;
    row->is_open = false;
    for (size_t age = 0; age < switch_ring_kept(ring); age++) {
        const struct task_switch *entry = switch_ring_at(ring, age);
        if (entry->task == row->shown.waiter && ended_by(ring, entry).range.from == row->shown.from)
            set_longest(log, row, ended_by(ring, entry), true);
    }
}

static void time_sightings(struct kernel_log *log)
{
    const uint64_t now = profile_task_activity(log->profile, CONTEXT_FIRST_TASK).now;
    size_t kept = 0;
    for (size_t i = 0; i < log->sighting_count; i++) {
        const struct sighting sighting = log->sightings[i];
        struct logged_inversion *row = &log->inversions[sighting.inversion];
        struct task_wait wait;
        if (sighting.when.to > now) {
            log->sightings[kept++] = sighting;
        } else if (find_wait(log, row->shown.waiter, sighting.when, &wait) &&
                   (double)length_of(wait) > row->shown.longest.cycles) {
            row->shown.seconds = wait.range.from == row->shown.from ? row->shown.seconds : sighting.seconds;
            set_longest(log, row, wait, wait.is_whole || wait.is_open);
        }
    }
    log->sighting_count = kept;
    for (size_t i = 0; i < INVERSION_LIMIT; i++)
        if (log->inversions[i].is_open)
            follow_open_wait(log, &log->inversions[i]);
}

void kernel_find_inversions(struct kernel_log *log, const struct logged_task *busiest)
{
    const struct kernel_moment now = log->last_round;
    const uint64_t slack = whole_part(fmin((READING_SLACK_SECONDS + now.lag) * now.clock_hz, 0x1p60));
    for (size_t i = 0; i < INVERSION_LIMIT; i++)
        log->inversions[i].recent_share *= 1 - 1.0 / RECENT_ROUNDS;
    for (const struct logged_task *waiter = log->tasks; waiter < log->tasks + log->task_count; waiter++) {
        const struct logged_task *holder = owner_of(log, waiter);
        if (!holder || waiter->as_sent.wait != WAIT_MUTEX || !has_priority(waiter) || !has_priority(holder) ||
            urgency(waiter, false) <= urgency(holder, true) || kernel_leads_to_a_cycle(log, waiter))
            continue;
        struct logged_inversion *row = row_for(log, waiter);
        if (!row)
            continue;
        note_reading(log, row, waiter, holder, busiest);
        const uint64_t at = waiter->read_at;
        const uint64_t back = slack + whole_part(fmin(waiter->as_sent.age_ms / 1e3 * now.clock_hz, 0x1p60));
        if (slack && waiter->is_fresh && waiter->as_sent.age_ms &&
            log->sighting_count < COUNT_OF(log->sightings))
            log->sightings[log->sighting_count++] = (struct sighting){
                (size_t)(row - log->inversions), {at - MIN_OF(back, at), at + slack}, now.seconds};
    }
    if (slack)
        time_sightings(log);
}

static int worst_first(const void *left, const void *right)
{
    const struct inversion *a = left, *b = right;
    if (seconds_of(a) != seconds_of(b))
        return seconds_of(a) < seconds_of(b) ? 1 : -1;
    return a->waiter != b->waiter ? a->waiter - b->waiter : a->holder - b->holder;
}

void kernel_share_inversions(const struct kernel_log *log, struct snapshot *snapshot)
{
    struct inversion *rows = must_calloc(INVERSION_LIMIT, sizeof *rows);
    size_t count = 0;
    for (const struct logged_inversion *row = log->inversions; row < log->inversions + INVERSION_LIMIT;
         row++) {
        if (!is_a_finding(&row->shown))
            continue;
        struct inversion *shown = &rows[count++];
        *shown = row->shown;
        if (shown->is_unbounded && (!shown->runner || shown->runner == shown->holder))
            shown->runner = row->between;
        shown->runner = shown->runner ? shown->runner : row->busiest;
        if (shown->longest.certainty && figures_clock_stops(&snapshot->total))
            shown->longest.certainty = FIGURE_AT_LEAST;
        shown->longest = duration_allowing(shown->longest, snapshot->total.clock_error);
    }
    qsort(rows, count, sizeof *rows, worst_first);
    snapshot->kernel.inversions = rows;
    snapshot->kernel.inversion_count = count;
}
