#include "src/query/selection.h"

#include "src/query/names.h"
#include "src/symbols/image_store.h"

#include <stdlib.h>
#include <string.h>

size_t selection_find(const char *name, const struct snapshot *snapshot, struct image_store *store,
                      struct selected *selected)
{
    const struct firmware *firmware = image_store_names(store, snapshot->build);
    const struct figures *total = &snapshot->total;
    size_t found = 0;
    for (size_t i = 0; i < total->interrupt_count; i++) {
        const bool fits = name_fits_interrupt(name, firmware, &total->interrupts[i]);
        selected->contexts[total->interrupts[i].number] |= fits;
        found += fits;
    }
    for (size_t i = 0; i < total->task_count; i++) {
        struct name_buffer buffer;
        const bool fits = strcmp(name, name_context(firmware, total, total->tasks[i].context, &buffer)) == 0;
        selected->contexts[total->tasks[i].context] |= fits;
        found += fits;
    }
    return found;
}

bool selection_resolve(const struct selection *selection, const struct snapshot *snapshot,
                       struct image_store *store, struct selected *selected, struct error *error)
{
    selected->all = !selection->count;
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        selected->contexts[context] = selected->all;
    for (size_t i = 0; i < selection->count; i++)
        if (!selection_find(selection->names[i], snapshot, store, selected))
            return error_set(
                error,
                "--only names %.300s, but no interrupt or task of that name has run. itmtop report "
                "lists those that have.",
                selection->names[i]);
    return true;
}

struct hot_functions selection_functions(const struct selected *selected, const struct figures *figures,
                                         struct image_store *store)
{
    struct sample_count *samples = must_calloc(figures->sample_rows + 1, sizeof *samples);
    struct figures part = *figures;
    part.samples = samples;
    part.sample_rows = 0;
    for (size_t i = 0; i < figures->sample_rows; i++)
        if (selected->contexts[figures->samples[i].context])
            samples[part.sample_rows++] = figures->samples[i];
    const struct hot_functions hot = hot_functions_collect(&part, store, CONTEXT_ANY);
    free(samples);
    return hot;
}
