/*
 * Checks each ELF file against the PC samples, and withholds the names of one that is not the running code.
 */
#ifndef ITMTOP_SRC_PIPELINE_ELF_CHECK_H
#define ITMTOP_SRC_PIPELINE_ELF_CHECK_H

#include "src/snapshot/diagnostics.h"
#include "src/snapshot/sample_table.h"
#include "src/symbols/image_store.h"
#include "src/trace/event.h"

struct elf_evidence {
    const struct sample_table *window, *total;
    uint16_t build; /* the build that runs now */
    bool live;      /* so the target may have been flashed since earlier windows */
};

/*
 * At the close of a window. It sets elf-mismatch, outside-elf and earlier-mismatch, and follows an
 * elf-mismatch that the probe has set. It looks up a few thousand addresses at most.
 */
void elf_check_window(struct diagnostic_list *notices, struct image_store *store,
                      struct elf_evidence evidence);
/* For outputs that name each event as it comes, before any window closes. It never restores names. */
void elf_check_events(const struct firmware *firmware, const struct event *events, size_t count);
/* For the totals of a saved snapshot. */
void elf_check_saved(struct image_store *store, const struct figures *total);

#endif
