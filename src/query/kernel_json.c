#include "src/query/kernel_json.h"

#include "src/format/json_fields.h"
#include "src/query/fault_json.h"
#include "src/query/names.h"
#include "src/query/task_words.h"
#include "src/symbols/image_store.h"

static json_t *name_of(const struct snapshot *snapshot, struct image_store *store, uint16_t context)
{
    struct name_buffer buffer;
    return context ? text(name_context(image_store_names(store, snapshot->build), &snapshot->total, context,
                                       &buffer))
                   : json_null();
}

static void put_stack(json_t *object, bool is_known, uint32_t used, uint32_t size)
{
    put(object, "stack_size", whole_if(size, size));
    put(object, "stack_used", whole_if(is_known, used));
}

static void put_condition(json_t *row, const struct task_condition *condition,
                          const struct snapshot *snapshot, struct image_store *store)
{
    const struct task_status *status = &condition->status;
    put(row, "state", text(task_state_name(status->state)));
    put(row, "base_priority",
        status->flags & STATUS_HAS_BASE_PRIORITY ? json_integer(status->base_priority) : json_null());
    put(row, "wait", text(wait_kind_name(status->wait)));
    put(row, "blocked_on", text(object_words(status->object, status->object_name).text));
    put(row, "owner",
        condition->owner ? name_of(snapshot, store, condition->owner)
                         : text(object_words(status->owner, "").text));
    put(row, "has_timeout",
        status->state == TASK_BLOCKED && !(status->flags & (STATUS_IS_ASYNC | STATUS_TIMEOUT_IS_UNKNOWN))
            ? json_boolean(status->flags & STATUS_HAS_TIMEOUT)
            : json_null());
    put_figure(row, "last_ran_seconds", condition->last_ran);
    put_stack(row, status->flags & STATUS_HAS_STACK_USED, status->stack_used, status->stack_size);
    backtrace_json_put(row, &status->backtrace, store, snapshot->build);
    json_t *starved = condition->starved_seconds > 0 ? json_object() : json_null();
    if (condition->starved_seconds > 0) {
        put(starved, "seconds", real(condition->starved_at));
        put(starved, "length_seconds", real(condition->starved_seconds));
        put(starved, "ran_instead", name_of(snapshot, store, condition->starved_by));
        put(starved, "ended", json_boolean(!condition->is_starved));
    }
    put(row, "starved", starved);
}

void kernel_json_extend_tasks(json_t *tasks, const struct snapshot *snapshot, struct image_store *store)
{
    for (size_t i = 0; i < json_array_size(tasks); i++)
        put_condition(json_array_get(tasks, i), &snapshot->total.tasks[i].condition, snapshot, store);
}

static void put_heap(json_t *row, const struct heap_figures *heap)
{
    const struct heap_status *status = &heap->status;
    json_t *history = json_array();
    for (size_t i = 0; i < heap->history_count; i++)
        json_array_append_new(history, whole(heap->history[i]));
    put(row, "name", text(heap_name(heap).text));
    put(row, "size", whole_if(status->flags & HEAP_HAS_SIZE, status->size));
    put(row, "free", whole(status->free));
    put(row, "least_free", whole_if(status->flags & HEAP_HAS_LEAST_FREE, status->least_free));
    put(row, "least_free_seen", whole(heap->least_seen));
    put(row, "leaking", heap->is_judged ? json_boolean(heap->leak.certainty) : json_null());
    put_figure(row, "leak_bytes_per_second", heap->leak);
    put(row, "history", history);
    put(row, "history_seconds", real(heap->history_seconds));
}

static void put_deadlocks(json_t *object, const struct snapshot *snapshot, struct image_store *store)
{
    const struct kernel_figures *kernel = &snapshot->kernel;
    json_t *cycles = kernel->has_states ? json_array() : json_null(), *details = json_array();
    for (size_t i = 0; i < kernel->deadlock_count; i++) {
        const struct deadlock *deadlock = &kernel->deadlocks[i];
        json_t *tasks = json_array(), *locks = json_array(), *row = add_row(details);
        for (size_t k = 0; k < deadlock_links_kept(deadlock); k++) {
            const struct deadlock_link *link = &deadlock->links[k];
            json_array_append_new(tasks, name_of(snapshot, store, link->task));
            json_array_append_new(locks, text(object_words(link->object, link->object_name).text));
        }
        json_array_append(cycles, tasks);
        put(row, "tasks", tasks);
        put(row, "locks", locks);
        put(row, "length", whole(deadlock->length));
        put(row, "seconds", real(deadlock->seconds));
        put(row, "ended", json_boolean(deadlock->has_ended));
    }
    put(object, "deadlocks", cycles);
    put(object, "deadlock_details", details);
}

static void put_inversion(json_t *row, const struct inversion *inversion, const struct snapshot *snapshot,
                          struct image_store *store)
{
    put(row, "task", name_of(snapshot, store, inversion->waiter));
    put(row, "blocked_on", text(object_words(inversion->object, inversion->object_name).text));
    put(row, "owner", name_of(snapshot, store, inversion->holder));
    put(row, "ran_instead", name_of(snapshot, store, inversion->runner));
    put(row, "inherited", json_boolean(inversion->is_inherited));
    put(row, "unbounded", json_boolean(inversion->is_unbounded));
    put(row, "readings", whole(inversion->readings));
    put(row, "seconds", real(inversion->seconds));
    put(row, "seen_seconds", inversion->seen_seconds > 0 ? real(inversion->seen_seconds) : json_null());
    put_cycles(row, "longest_cycles", inversion->longest);
    put(row, "cycle", whole_if(inversion->longest.certainty, inversion->from));
}

void kernel_json_put(json_t *object, const struct snapshot *snapshot, struct image_store *store)
{
    const struct kernel_figures *kernel = &snapshot->kernel;
    const bool has_main_stack = kernel->has_main_stack || kernel->main_stack_size;
    json_t *main_stack = has_main_stack ? json_object() : json_null(), *heaps = json_array(),
           *inversions = kernel->has_states || kernel->inversion_count ? json_array() : json_null();
    if (has_main_stack)
        put_stack(main_stack, kernel->has_main_stack, kernel->main_stack_used, kernel->main_stack_size);
    for (size_t i = 0; i < kernel->heap_count; i++)
        put_heap(add_row(heaps), &kernel->heaps[i]);
    for (size_t i = 0; i < kernel->inversion_count; i++)
        put_inversion(add_row(inversions), &kernel->inversions[i], snapshot, store);
    put(object, "main_stack", main_stack);
    put(object, "heaps", heaps);
    put_deadlocks(object, snapshot, store);
    put(object, "inversions", inversions);
}
