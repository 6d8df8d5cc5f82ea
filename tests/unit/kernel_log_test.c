/* What follows from the statuses of tasks and heaps. */
#include "src/profile/heap_history.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <math.h>

#define ROUND_NS 250000000

struct run {
    struct replay replay;
    uint64_t now;
};

static void tell(struct run *run, struct message message)
{
    static uint8_t payload[RECORD_MAX_SIZE];
    replay_record(&run->replay, message_encode(payload, &message));
}

static void start(struct run *run)
{
    *run = (struct run){0};
    replay_start(&run->replay, (struct pipeline_options){0}, TIMING_LIVE);
    replay_setting(&run->replay, SETTING_CLOCK_HZ, 1000000);
}

static void pass_rounds(struct run *run, unsigned count, const struct task_status *statuses,
                        size_t task_count)
{
    for (unsigned i = 0; i < count; i++) {
        tell(run, (struct message){MESSAGE_HOST_TIME, .host_ns = run->now += ROUND_NS});
        feed_script(&run->replay, ">15 +900 <15 +90 =0 +249010 ");
        for (size_t task = 0; task < task_count; task++)
            tell(run, (struct message){MESSAGE_TASK_STATUS, .task_status = &statuses[task]});
        tell(run, (struct message){.type = MESSAGE_KERNEL_ROUND});
    }
}

static struct task_status in_state(uint32_t task, enum task_state state, int32_t priority, uint32_t flags)
{
    return (struct task_status){task, state, STATUS_HAS_PRIORITY | flags, .priority = priority};
}

static struct task_status locking(uint32_t task, uint32_t owner, uint32_t flags)
{
    struct task_status status = in_state(task, TASK_BLOCKED, 5, flags);
    status.wait = WAIT_MUTEX;
    status.object = 0x1000 + owner;
    status.owner = owner;
    return status;
}

static size_t count_deadlocks(unsigned rounds, uint32_t flags)
{
    struct run run;
    start(&run);
    pass_rounds(
        &run, rounds,
        (struct task_status[]){locking(4, 8, 0), locking(8, 12, flags), locking(12, 4, 0), locking(16, 4, 0)},
        4);
    pass_rounds(&run, 6, (struct task_status[]){in_state(8, TASK_SLEEPING, 5, 0)}, 1);
    replay_end(&run.replay);
    const struct kernel_figures *kernel = &run.replay.latest->kernel;
    const size_t count = kernel->deadlock_count;
    assert_true(kernel->has_states);
    assert_true(!count || (kernel->deadlocks[0].length == 3 && kernel->deadlocks[0].has_ended));
    replay_free(&run.replay);
    return count;
}

static void a_cycle_is_a_deadlock_only_if_it_lasts_and_nothing_can_end_it(void **state)
{
    (void)state;
    assert_int_equal(count_deadlocks(8, 0), 1);
    assert_int_equal(count_deadlocks(2, 0), 0);
    assert_int_equal(count_deadlocks(8, STATUS_HAS_TIMEOUT), 0);
    assert_int_equal(count_deadlocks(8, STATUS_HAS_RUN), 0);
}

struct outcome {
    size_t deadlocks;
    bool is_open, shows_owner;
};

static struct outcome after_rounds(unsigned rounds, const struct task_status *statuses, size_t count)
{
    struct run run;
    start(&run);
    pass_rounds(&run, rounds, statuses, count);
    replay_end(&run.replay);
    const struct snapshot *last = run.replay.latest;
    struct outcome outcome = {last->kernel.deadlock_count, last->kernel.has_open_waits, false};
    for (size_t i = 0; i < last->total.task_count; i++)
        outcome.shows_owner |= last->total.tasks[i].condition.owner != 0;
    replay_free(&run.replay);
    return outcome;
}

static void a_lock_that_changes_hands_leaves_no_doubt_of_a_deadlock(void **state)
{
    (void)state;
    struct outcome outcome = after_rounds(8, (struct task_status[]){locking(4, 4, STATUS_HAS_RUN)}, 1);
    assert_true(!outcome.deadlocks && !outcome.is_open && !outcome.shows_owner);
    outcome = after_rounds(8, (struct task_status[]){locking(4, 4, 0)}, 1);
    assert_true(outcome.deadlocks == 1 && outcome.shows_owner);

    struct task_status two[] = {locking(4, 8, STATUS_HAS_RUN), locking(8, 4, STATUS_HAS_RUN)};
    assert_true(after_rounds(8, two, 2).is_open);
    two[1].object = two[0].object;
    assert_false(after_rounds(8, two, 2).is_open);
}

static void a_task_between_the_two_makes_an_inversion_unbounded(void **state)
{
    struct run run;
    (void)state;
    start(&run);
    pass_rounds(&run, 6,
                (struct task_status[]){in_state(8, TASK_READY, 1, 0), locking(4, 8, 0),
                                       in_state(12, TASK_RUNNING, 3, 0)},
                3);
    replay_end(&run.replay);
    const struct kernel_figures *kernel = &run.replay.latest->kernel;
    assert_int_equal(kernel->inversion_count, 1);
    assert_true(kernel->inversions[0].is_unbounded && !kernel->inversions[0].is_inherited);
    assert_int_equal(figures_task(run.replay.total, kernel->inversions[0].runner)->id, 12);
    replay_free(&run.replay);
}

static size_t count_running(uint32_t flags)
{
    struct run run;
    size_t count = 0;
    start(&run);
    pass_rounds(
        &run, 2,
        (struct task_status[]){in_state(4, TASK_RUNNING, 1, flags), in_state(8, TASK_RUNNING, 2, flags)}, 2);
    replay_end(&run.replay);
    for (size_t i = 0; i < run.replay.total->task_count; i++)
        count += run.replay.total->tasks[i].condition.status.state == TASK_RUNNING;
    replay_free(&run.replay);
    return count;
}

static void one_core_runs_one_task(void **state)
{
    (void)state;
    assert_int_equal(count_running(0), 1);
    assert_int_equal(count_running(STATUS_IS_OF_SMP), 2);
}

/* Blocks of up to 2,000 bytes come and go besides the leak, which is in bytes a second. */
static struct heap_figures watch_heap(uint64_t seed, double seconds, double leak, double step_at)
{
    struct heap_history history = {0};
    struct heap_figures heap = {0};
    for (int reading = 0; reading < seconds * 4; reading++) {
        const double now = reading / 4.0;
        const uint32_t busy = random_between(&seed, 0, 1) * random_between(&seed, 0, 2000);
        heap_history_add(&history, 0.25,
                         1000000 - (uint32_t)(leak * now) - busy - (now > step_at ? 5000 : 0));
    }
    heap_history_share(&history, &heap);
    return heap;
}

static void a_slow_leak_shows_among_blocks_that_come_and_go(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        const struct heap_figures leaking = watch_heap(seed, 600, 0.5, INFINITY);
        assert_true(leaking.leak.certainty && fabs(leaking.leak.value - 0.5) <= leaking.leak.error);
        const struct heap_figures healthy = watch_heap(seed, 5 + (double)seed, 0, seed % 2 ? 3 : INFINITY);
        assert_true(healthy.is_judged && !healthy.leak.certainty);
    }
    assert_false(watch_heap(0, 3, 0, INFINITY).is_judged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_is_a_deadlock_only_if_it_lasts_and_nothing_can_end_it),
        cmocka_unit_test(a_lock_that_changes_hands_leaves_no_doubt_of_a_deadlock),
        cmocka_unit_test(a_task_between_the_two_makes_an_inversion_unbounded),
        cmocka_unit_test(one_core_runs_one_task),
        cmocka_unit_test(a_slow_leak_shows_among_blocks_that_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
