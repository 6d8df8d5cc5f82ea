#include "src/query/kernel_findings.h"

#include "probe/base/memory.h"
#include "src/query/task_words.h"
#include "src/symbols/image_store.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct trouble_names *trouble_names(enum kernel_trouble trouble)
{
    static const struct trouble_names names[TROUBLE_COUNT] = {
        [TROUBLE_DEADLOCK] = {"deadlock", "DEADLOCK", "Deadlock"},
        [TROUBLE_STACK] = {"stack-low", "STACK", "Stack nearly used up"},
        [TROUBLE_HEAP] = {"heap-low", "HEAP", "Heap nearly used up"},
        [TROUBLE_INVERSION] = {"priority-inversion", "INVERSION", "Priority inversion"},
        [TROUBLE_STARVED] = {"starved", "STARVED", "Starved task"},
        [TROUBLE_LEAK] = {"heap-leak", "LEAK", "Probable leak"},
    };
    return &names[trouble];
}

bool kernel_findings_has_code(const char *code)
{
    for (enum kernel_trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        if (strcmp(code, trouble_names(trouble)->code) == 0)
            return true;
    return false;
}

/* Messages are ASCII, whatever the terminal. */
static const struct format_style plain = {.ascii = true};

struct writer {
    struct kernel_findings findings;
    const struct snapshot *snapshot;
    const struct firmware *names;
};

static void begin(struct writer *writer, enum kernel_trouble trouble, uint16_t task)
{
    struct kernel_findings *findings = &writer->findings;
    APPEND(findings->rows, findings->count, findings->capacity,
           (struct kernel_finding){.trouble = trouble, .task = task});
}

static void PRINTF_LIKE(2, 3) add(struct writer *writer, const char *format, ...)
{
    struct kernel_finding *finding = &writer->findings.rows[writer->findings.count - 1];
    const size_t used = strlen(finding->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text + used, sizeof finding->text - used, format, arguments);
    va_end(arguments);
}

static struct short_text name_of(const struct writer *writer, uint16_t context)
{
    return task_short_name(writer->names, &writer->snapshot->total, context);
}

static void add_deadlock(struct writer *writer, const struct deadlock *deadlock)
{
    const size_t kept = deadlock_links_kept(deadlock);
    begin(writer, TROUBLE_DEADLOCK, deadlock->links[0].task);
    for (size_t i = 0; i < kept; i++) {
        const struct deadlock_link *link = &deadlock->links[i];
        add(writer, "%s%s waits for %s", i ? "; " : "", name_of(writer, link->task).text,
            object_words(link->object, link->object_name).text);
        if (i + 1 < kept || kept == deadlock->length)
            add(writer, ", which %s holds",
                deadlock->length == 1 ? "it" : name_of(writer, deadlock->links[(i + 1) % kept].task).text);
    }
    if (kept < deadlock->length)
        add(writer, "; and so on, through %zu tasks", deadlock->length);
    add(writer, ". It was first seen at %.1f s%s.", deadlock->seconds,
        deadlock->has_ended ? ", and has ended" : "");
}

static void add_stack(struct writer *writer, uint16_t task, struct figure share, uint32_t used, uint32_t size)
{
    if (!share.certainty || share.value < NEARLY_USED_UP)
        return;
    begin(writer, TROUBLE_STACK, task);
    add(writer, "%s has used %" PRIu32 " of its %" PRIu32 " bytes (%s)%s.",
        task ? name_of(writer, task).text : "The main stack", used, size, format_percent(share, plain).text,
        used >= size ? ", and may have overflowed" : "");
}

static int fullest_first(const void *left, const void *right)
{
    const struct task_figures *a = *(const struct task_figures *const *)left,
                              *b = *(const struct task_figures *const *)right;
    const double one = stack_share(&a->condition.status).value,
                 other = stack_share(&b->condition.status).value;
    return one != other ? (one < other ? 1 : -1) : a->context - b->context;
}

static void add_stacks(struct writer *writer)
{
    const struct figures *total = &writer->snapshot->total;
    const struct kernel_figures *kernel = &writer->snapshot->kernel;
    const struct task_figures *full[TASK_LIMIT + 1];
    size_t count = 0;
    add_stack(writer, 0, main_stack_share(kernel), kernel->main_stack_used, kernel->main_stack_size);
    for (size_t i = 0; i < total->task_count; i++)
        if (stack_share(&total->tasks[i].condition.status).value >= NEARLY_USED_UP)
            full[count++] = &total->tasks[i];
    qsort((void *)full, count, sizeof(const struct task_figures *), fullest_first);
    for (size_t i = 0; i < count; i++) {
        const struct task_status *status = &full[i]->condition.status;
        add_stack(writer, full[i]->context, stack_share(status), status->stack_used, status->stack_size);
    }
}

static void add_heap(struct writer *writer, const struct heap_figures *heap)
{
    const struct heap_status *status = &heap->status;
    if (heap_peak_share(heap).value < NEARLY_USED_UP)
        return;
    begin(writer, TROUBLE_HEAP, 0);
    add(writer, "%s was down to %" PRIu32 " free bytes of %" PRIu32 ", and has %" PRIu32 " now.",
        heap_name(heap).text, status->flags & HEAP_HAS_LEAST_FREE ? status->least_free : heap->least_seen,
        status->size, status->free);
}

static void add_inversion(struct writer *writer, const struct inversion *inversion)
{
    const struct short_text object = object_words(inversion->object, inversion->object_name),
                            holder = name_of(writer, inversion->holder);
    begin(writer, TROUBLE_INVERSION, inversion->waiter);
    add(writer, "%s waited ", name_of(writer, inversion->waiter).text);
    if (inversion->longest.certainty)
        add(writer, "%s ", format_duration(inversion->longest, plain).text);
    add(writer, "for %s, which the less urgent %s held", object.text, holder.text);
    if (inversion->runner)
        add(writer, ", while %s ran", name_of(writer, inversion->runner).text);
    add(writer, ". That was seen at %.1f s", inversion->seconds);
    if (!inversion->longest.certainty && inversion->seen_seconds > 0)
        add(writer, ", and in each reading for %.1f s", inversion->seen_seconds);
    else if (!inversion->longest.certainty)
        add(writer, ", and in %" PRIu64 " readings in all", inversion->readings);
    add(writer, inversion->is_unbounded   ? ". The holder does not inherit the priority."
                : inversion->is_inherited ? ". The holder inherits the priority, but keeps the lock for long."
                                          : ".");
}

static void add_starved(struct writer *writer, const struct task_figures *task)
{
    const struct task_condition *condition = &task->condition;
    if (condition->starved_seconds <= 0)
        return;
    begin(writer, TROUBLE_STARVED, task->context);
    add(writer, "%s %s ready for %.1f s from %.1f s on, with no sign that it ran",
        name_of(writer, task->context).text, condition->is_starved ? "has been" : "was",
        condition->starved_seconds, condition->starved_at);
    if (condition->starved_by)
        add(writer, ", while %s did", name_of(writer, condition->starved_by).text);
    add(writer, ".");
}

static void add_leak(struct writer *writer, const struct heap_figures *heap)
{
    if (!heap->leak.certainty || !(heap->leak.value > 0))
        return;
    begin(writer, TROUBLE_LEAK, 0);
    add(writer,
        "%s has lost free bytes steadily for %.0f s, at %s. At that rate the last %" PRIu32 " go in %s.",
        heap_name(heap).text, heap->leak_seconds, format_rate(heap->leak, plain).text, heap->status.free,
        format_clock_time(heap->status.free / heap->leak.value).text);
}

struct kernel_findings kernel_findings_make(const struct snapshot *snapshot, struct image_store *store)
{
    const struct kernel_figures *kernel = &snapshot->kernel;
    struct writer writer = {{0}, snapshot, store ? image_store_names(store, snapshot->build) : NULL};
    for (size_t i = 0; i < kernel->deadlock_count; i++)
        add_deadlock(&writer, &kernel->deadlocks[i]);
    add_stacks(&writer);
    for (size_t i = 0; i < kernel->heap_count; i++)
        add_heap(&writer, &kernel->heaps[i]);
    for (size_t i = 0; i < kernel->inversion_count; i++)
        add_inversion(&writer, &kernel->inversions[i]);
    for (size_t i = 0; i < snapshot->total.task_count; i++)
        add_starved(&writer, &snapshot->total.tasks[i]);
    for (size_t i = 0; i < kernel->heap_count; i++)
        add_leak(&writer, &kernel->heaps[i]);
    return writer.findings;
}

void kernel_findings_warn(struct diagnostic_list *list, const struct snapshot *snapshot,
                          struct image_store *store)
{
    const struct kernel_findings findings = kernel_findings_make(snapshot, store);
    for (size_t first = 0, end = 0; first < findings.count; first = end) {
        const struct kernel_finding *finding = &findings.rows[first];
        const struct trouble_names *names = trouble_names(finding->trouble);
        char more[40] = "";
        while (end < findings.count && findings.rows[end].trouble == finding->trouble)
            end++;
        if (end - first > 1)
            snprintf(more, sizeof more, " There %s %zu more.", end - first > 2 ? "are" : "is",
                     end - first - 1);
        diagnostics_set(list, names->code, SEVERITY_WARNING, "%s: %s%s", names->title, finding->text, more);
    }
    free(findings.rows);
}
