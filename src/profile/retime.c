#include "src/profile/figures.h"

/* The mark and the seconds stay, and the error keeps its share. */
static void keep_count(struct duration *timed, struct duration counted)
{
    timed->error = timed->cycles > 0 ? timed->error / timed->cycles * counted.cycles : 0;
    timed->cycles = counted.cycles;
}

static void keep_cycles(struct spread *timed, const struct spread *counted)
{
    timed->total_cycles = counted->total_cycles;
    keep_count(&timed->min, counted->min);
    keep_count(&timed->mean, counted->mean);
    keep_count(&timed->p50, counted->p50);
    keep_count(&timed->p99, counted->p99);
    keep_count(&timed->max, counted->max);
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
        keep_count(&row->jitter, counted.interrupts[i].jitter);
        keep_count(&row->worst, counted.interrupts[i].worst);
        keep_cycles(&row->self, &counted.interrupts[i].self);
        keep_cycles(&row->wall, &counted.interrupts[i].wall);
        keep_cycles(&row->period, &counted.interrupts[i].period);
    }
    for (size_t i = 0; i < figures->task_count; i++) {
        rows->tasks[i].cycles = counted.tasks[i].cycles;
        keep_count(&rows->tasks[i].away, counted.tasks[i].away);
        keep_cycles(&rows->tasks[i].slice, &counted.tasks[i].slice);
    }
    figure_rows_free(&counted_rows);
}
