#include "src/profile/scaled_total.h"

#include "probe/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Finer than any core's cycle, yet good for 58 years. */
#define COMMON_CLOCK_HZ UINT64_C(10000000000)

/* Parts round down and the whole rounds up, so that the rest, which is unknown time, cannot go below zero. */
static void scale(uint64_t *value, double factor)
{
    *value = (uint64_t)fmin((double)*value * factor, 1e19);
}

static void scale_tally(struct tally *tally, double factor)
{
    tally->sums.cycles = (uint64_t)fmin(ceil((double)tally->sums.cycles * factor), 1e19);
    scale(&tally->sums.taskless_cycles, factor);
    scale(&tally->sums.blurred_cycles, factor);
    scale(&tally->sums.host_cycles, factor);
    for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
        struct interrupt_tally *interrupt = tally->interrupts[number];
        if (!interrupt)
            continue;
        scale(&interrupt->open_cycles, factor);
        scale(&interrupt->open_self, factor);
        for (struct run_record *run = interrupt->worst; run < interrupt->worst + WORST_RUN_LIMIT; run++) {
            scale(&run->self, factor);
            scale(&run->wall, factor);
        }
        histogram_scale(&interrupt->self, factor);
        histogram_scale(&interrupt->wall, factor);
        histogram_scale(&interrupt->period, factor);
    }
    for (struct task_tally *task = tally->tasks; task < tally->tasks + TASK_TALLIES; task++) {
        scale(&task->cycles, factor);
        scale(&task->resident, factor);
        scale(&task->slice_total, factor);
        scale(&task->slice_min, factor);
        scale(&task->slice_max, factor);
        scale(&task->longest_away, factor);
        scale(&task->first_absence, factor);
        scale(&task->open_slice, factor);
        scale(&task->open_absence, factor);
    }
    for (size_t i = 0; i < tally->samples.capacity; i++)
        scale(&tally->samples.slots[i].weight, factor);
}

void scaled_total_add(struct scaled_total *total, const struct tally *span)
{
    if (!total->sum) {
        total->sum = must_calloc(1, sizeof *total->sum);
        total->scratch = must_calloc(1, sizeof *total->scratch);
        total->sum->clock_hz = COMMON_CLOCK_HZ;
        total->sum->is_scaled = true;
        total->sum->facts = span->facts;
    }
    tally_merge(total->scratch, span);
    scale_tally(total->scratch, (double)COMMON_CLOCK_HZ / (double)MAX_OF(span->clock_hz, 1));
    tally_merge(total->sum, total->scratch);
    tally_clear(total->scratch);
}

void scaled_total_free(struct scaled_total *total)
{
    if (!total->sum)
        return;
    tally_free(total->sum);
    tally_free(total->scratch);
    free(total->sum);
    free(total->scratch);
}
