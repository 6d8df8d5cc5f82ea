#include "src/query/state_values.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/query/names.h"
#include "src/query/task_words.h"

#include <math.h>

static struct figure *add_row(struct state_rows *list, enum state_kind kind, const char *name)
{
    const size_t index = APPEND(list->rows, list->count, list->capacity, (struct state_row){.kind = kind});
    text_copy(list->rows[index].name, sizeof list->rows[index].name, name);
    return list->rows[index].values;
}

static struct figure known_if(bool is_known, double value)
{
    return is_known ? exactly(value) : (struct figure){0};
}

static void add_findings(struct state_rows *list, const struct snapshot *snapshot)
{
    const struct kernel_figures *kernel = &snapshot->kernel;
    struct figure *values = add_row(list, STATE_OF_KERNEL, "");
    values[STATE_DEADLOCKS] = exactly((double)kernel->deadlock_count);
    if (kernel->has_open_waits || kernel->deadlock_count == DEADLOCK_LIMIT)
        values[STATE_DEADLOCKS].certainty = FIGURE_AT_LEAST;
    values[STATE_INVERSIONS] = exactly((double)kernel->inversion_count);
    values[STATE_STARVED] = exactly(0);
    for (size_t i = 0; i < snapshot->total.task_count; i++)
        values[STATE_STARVED].value += snapshot->total.tasks[i].condition.starved_seconds > 0;
}

static void set_stack(struct figure *values, bool is_known, uint32_t used, uint32_t size)
{
    values[STATE_STACK_SIZE] = known_if(size, size);
    values[STATE_STACK_USED] = known_if(is_known, used);
    values[STATE_STACK_FREE] = known_if(is_known && size, size - MIN_OF(used, size));
    values[STATE_STACK_SHARE] = share_of_bytes(is_known, used, size);
}

static void add_heap(struct state_rows *list, const struct heap_figures *heap)
{
    const struct heap_status *status = &heap->status;
    struct figure *values = add_row(list, STATE_OF_HEAP, heap_name(heap).text);
    values[STATE_HEAP_SIZE] = known_if(status->flags & HEAP_HAS_SIZE, status->size);
    values[STATE_FREE] = exactly(status->free);
    values[STATE_LEAST_FREE] = known_if(status->flags & HEAP_HAS_LEAST_FREE, status->least_free);
    values[STATE_LEAST_SEEN] = exactly(heap->least_seen);
    values[STATE_PEAK_SHARE] = heap_peak_share(heap);
    values[STATE_LEAK] = heap->leak.certainty ? heap->leak : known_if(heap->is_judged, 0);
}

static struct figure number_of(struct value_form form, const struct variable_value *value)
{
    const double number = value_number(form, value->bits);
    return value->certainty && !isnan(number) ? (struct figure){number, value->certainty, 0}
                                              : (struct figure){0};
}

struct state_rows state_rows_collect(const struct snapshot *snapshot, const struct firmware *firmware)
{
    const struct kernel_figures *kernel = &snapshot->kernel;
    const struct figures *total = &snapshot->total;
    struct state_rows list = {0};
    if (kernel->has_states)
        add_findings(&list, snapshot);
    if (kernel->has_main_stack || kernel->main_stack_size)
        set_stack(add_row(&list, STATE_OF_MAIN_STACK, "(main stack)"), kernel->has_main_stack,
                  kernel->main_stack_used, kernel->main_stack_size);
    for (const struct task_figures *task = total->tasks; task < total->tasks + total->task_count; task++) {
        const struct task_status *status = &task->condition.status;
        const bool is_known = status->flags & STATUS_HAS_STACK_USED;
        struct name_buffer buffer;
        if (task->condition.is_read && !(status->flags & STATUS_IS_ASYNC) &&
            (is_known || (status->state && status->state != TASK_ENDED)))
            set_stack(add_row(&list, STATE_OF_TASK, name_task(firmware, task, &buffer)), is_known,
                      status->stack_used, status->stack_size);
    }
    for (size_t i = 0; i < kernel->heap_count; i++)
        add_heap(&list, &kernel->heaps[i]);
    for (size_t i = 0; i < total->measurements.variable_count; i++) {
        const struct variable_figures *variable = &total->measurements.variables[i];
        struct figure *values = add_row(&list, STATE_OF_VARIABLE, variable->name);
        values[STATE_VALUE] = number_of(variable->form, &variable->value);
        values[STATE_MIN] = number_of(variable->form, &variable->least);
        values[STATE_MAX] = number_of(variable->form, &variable->most);
    }
    return list;
}
