#include "src/query/concerns.h"

#include "probe/base/memory.h"
#include "src/query/culprits.h"
#include "src/query/derived.h"
#include "src/query/fault_lines.h"
#include "src/query/kernel_findings.h"
#include "src/query/names.h"
#include "src/symbols/image_store.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FULL_LINK 0.9

PRINTF_LIKE(3, 4)
static void add(struct concerns *concerns, struct concern row, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row.text, sizeof row.text, format, arguments);
    va_end(arguments);
    if (concerns->count < CONCERN_LIMIT)
        concerns->rows[concerns->count++] = row;
}

/* One row for each kind from `first` up to `last`, since Health has them all. */
static void add_findings(struct concerns *concerns, const struct kernel_findings *findings,
                         enum kernel_trouble first, enum kernel_trouble last)
{
    for (const struct kernel_finding *row = findings->rows; row && row < findings->rows + findings->count;
         row++)
        if (row->trouble >= first && row->trouble <= last &&
            (row == findings->rows || row[-1].trouble != row->trouble))
            add(concerns,
                (struct concern){CONCERN_KERNEL, row->task, .badge = trouble_names(row->trouble)->badge},
                "%s", row->text);
}

static void add_latest(struct concerns *concerns, const struct snapshot *snapshot, struct image_store *store,
                       struct format_style style)
{
    const struct figures *total = &snapshot->total;
    const struct interrupt_figures *latest = NULL;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++)
        if (interrupt_is_notably_late(row) && (!latest || row->late.max.cycles > latest->late.max.cycles))
            latest = row;
    if (!latest)
        return;
    struct name_buffer name, culprit;
    add(concerns, (struct concern){CONCERN_LATE, latest->number, .badge = "LATE"},
        "%.200s came %s late%s%.200s.",
        name_interrupt_row(image_store_names(store, snapshot->build), latest, &name),
        format_duration(latest->late.max, style).text, latest->latest_count ? ": " : "",
        latest->latest_count ? culprit_words(total, store, latest->latest[0].culprit, &culprit) : "");
}

void concerns_find(struct concerns *concerns, const struct snapshot *snapshot, struct image_store *store,
                   struct format_style style)
{
    const struct kernel_findings findings = kernel_findings_make(snapshot, store);
    const struct figures *window = &snapshot->window;
    concerns->count = 0;
    if (snapshot->fault_count)
        add(concerns, (struct concern){CONCERN_FAULT, .badge = "FAULT"}, "%s",
            fault_headline(snapshot, &snapshot->faults[snapshot->fault_count - 1], store).text);
    add_findings(concerns, &findings, TROUBLE_DEADLOCK, TROUBLE_DEADLOCK);
    add_latest(concerns, snapshot, store, style);
    add_findings(concerns, &findings, TROUBLE_STACK, TROUBLE_LEAK);
    if (window->losses.overflows)
        add(concerns, (struct concern){CONCERN_LINK, .badge = "LINK FULL"},
            "The chip dropped trace that the link had no room for, so some figures are marked.");
    else if (window->link_use.certainty && window->link_use.value >= FULL_LINK)
        add(concerns, (struct concern){CONCERN_LINK, .badge = "LINK FULL"},
            "Trace takes nearly all of the link, so some runs may not be timed.");
    free(findings.rows);
}
