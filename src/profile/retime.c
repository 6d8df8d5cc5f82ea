#include "src/profile/figures.h"

static void keep_cycles(struct spread *timed, const struct spread *counted)
{
    timed->total_cycles = counted->total_cycles;
    timed->min.cycles = counted->min.cycles;
    timed->mean.cycles = counted->mean.cycles;
    timed->p50.cycles = counted->p50.cycles;
    timed->p99.cycles = counted->p99.cycles;
    timed->max.cycles = counted->max.cycles;
}

void figures_retime(struct figures *figures, struct figure_rows *rows, const struct tally *scaled,
                    const struct task_roster *roster, const struct settings *settings)
{
    const struct figures counted = *figures;
    const struct figure_rows counted_rows = *rows;
    *rows = figures_compute(figures, scaled, scaled, roster, settings);
    figures->mixed_clocks = true;
    figures->cycles = counted.cycles;
    figures->thread_cycles = counted.thread_cycles;
    figures->unknown_cycles = counted.unknown_cycles;
    figures->length.cycles = counted.length.cycles;
    /* The baud rate changes with the clock. */
    figures->link_use.certainty = FIGURE_UNKNOWN;
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        struct interrupt_figures *row = &rows->interrupts[i];
        row->cycles = counted.interrupts[i].cycles;
        row->jitter.cycles = counted.interrupts[i].jitter.cycles;
        row->worst.cycles = counted.interrupts[i].worst.cycles;
        keep_cycles(&row->self, &counted.interrupts[i].self);
        keep_cycles(&row->wall, &counted.interrupts[i].wall);
        keep_cycles(&row->period, &counted.interrupts[i].period);
    }
    for (size_t i = 0; i < figures->task_count; i++) {
        rows->tasks[i].cycles = counted.tasks[i].cycles;
        rows->tasks[i].away.cycles = counted.tasks[i].away.cycles;
        keep_cycles(&rows->tasks[i].slice, &counted.tasks[i].slice);
    }
    figure_rows_free(&counted_rows);
}
