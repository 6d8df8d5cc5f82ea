#include "src/profile/tally.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct interrupt_tally *tally_first_sight(struct tally *tally, unsigned number)
{
    return tally->interrupts[number] = must_calloc(1, sizeof(struct interrupt_tally));
}

void interrupt_tally_rank(struct interrupt_tally *interrupt, struct run_record run)
{
    for (size_t place = 0; place < WORST_RUN_LIMIT; place++) {
        if (run.self <= interrupt->worst[place].self)
            continue;
        memmove(&interrupt->worst[place + 1], &interrupt->worst[place],
                (WORST_RUN_LIMIT - 1 - place) * sizeof run);
        interrupt->worst[place] = run;
        return;
    }
}

void task_tally_add_slices(struct task_tally *task, uint64_t count, uint64_t total, uint64_t min,
                           uint64_t max)
{
    if (!count)
        return;
    task->slice_min = task->slices ? MIN_OF(task->slice_min, min) : min;
    task->slice_max = MAX_OF(task->slice_max, max);
    task->slice_total += total;
    task->slices += count;
}

void tally_add_sums(struct tally_sums *into, const struct tally_sums *from)
{
    uint64_t left[sizeof *into / sizeof(uint64_t)], right[COUNT_OF(left)];
    memcpy(left, into, sizeof left);
    memcpy(right, from, sizeof right);
    for (size_t i = 0; i < COUNT_OF(left); i++)
        left[i] += right[i];
    memcpy(into, left, sizeof left);
}

static void merge_interrupt(struct interrupt_tally *into, const struct interrupt_tally *from)
{
    into->entries += from->entries;
    into->unmeasured += from->unmeasured;
    into->delayed += from->delayed;
    into->cut += from->cut;
    into->untimed_periods += from->untimed_periods;
    into->open_cycles = from->open_cycles;
    into->open_self = from->open_self;
    into->depth = MAX_OF(into->depth, from->depth);
    for (size_t place = 0; place < WORST_RUN_LIMIT; place++)
        interrupt_tally_rank(into, from->worst[place]);
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        into->preempted[context] += from->preempted[context];
    histogram_merge(&into->self, &from->self);
    histogram_merge(&into->wall, &from->wall);
    histogram_merge(&into->period, &from->period);
}

void tally_merge(struct tally *into, const struct tally *from)
{
    tally_add_sums(&into->sums, &from->sums);
    for (unsigned number = 0; number < EXCEPTION_COUNT; number++) {
        const struct interrupt_tally *later = from->interrupts[number];
        if (later && (later->entries || later->unmeasured || later->self.count || later->open_cycles ||
                      from->polled[number]))
            merge_interrupt(tally_interrupt(into, number), later);
        else if (into->interrupts[number])
            into->interrupts[number]->open_cycles = into->interrupts[number]->open_self = 0;
    }
    for (size_t i = 0; i < TASK_TALLIES; i++) {
        const struct task_tally *later = &from->tasks[i];
        into->tasks[i].cycles += later->cycles;
        into->tasks[i].resident += later->resident;
        into->tasks[i].switches += later->switches;
        into->tasks[i].longest_away = MAX_OF(into->tasks[i].longest_away, later->longest_away);
        into->tasks[i].untimed_slices += later->untimed_slices;
        into->tasks[i].untimed_absences += later->untimed_absences;
        into->tasks[i].first_absence = MAX_OF(into->tasks[i].first_absence, later->first_absence);
        into->tasks[i].open_slice = MAX_OF(into->tasks[i].open_slice, later->open_slice);
        into->tasks[i].open_absence = MAX_OF(into->tasks[i].open_absence, later->open_absence);
        task_tally_add_slices(&into->tasks[i], later->slices, later->slice_total, later->slice_min,
                              later->slice_max);
    }
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        into->polled[context] += from->polled[context];
    sample_table_merge(&into->polled_samples, &from->polled_samples);
    sample_table_merge(&into->samples, &from->samples);
}

void tally_clear(struct tally *tally)
{
    tally->sums = (struct tally_sums){0};
    for (unsigned number = 0; number < EXCEPTION_COUNT; number++) {
        struct interrupt_tally *interrupt = tally->interrupts[number];
        if (!interrupt)
            continue;
        memset(interrupt, 0, offsetof(struct interrupt_tally, self));
        histogram_clear(&interrupt->self);
        histogram_clear(&interrupt->wall);
        histogram_clear(&interrupt->period);
    }
    memset(tally->polled, 0, sizeof tally->polled);

    sample_table_clear(&tally->polled_samples);
    memset(tally->tasks, 0, sizeof tally->tasks);
    sample_table_clear(&tally->samples);
}

void tally_free(struct tally *tally)
{
    for (unsigned number = 0; number < EXCEPTION_COUNT; number++)
        free(tally->interrupts[number]);
    sample_table_free(&tally->samples);
    sample_table_free(&tally->polled_samples);
}
