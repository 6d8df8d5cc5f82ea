#include "src/query/task_words.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/query/fault_lines.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

const char *task_state_name(uint32_t state)
{
    static const char *const names[TASK_STATE_COUNT] = {
        [TASK_RUNNING] = "running",   [TASK_READY] = "ready",         [TASK_BLOCKED] = "blocked",
        [TASK_SLEEPING] = "sleeping", [TASK_SUSPENDED] = "suspended", [TASK_ENDED] = "ended"};
    return names[state];
}

const char *wait_kind_name(uint32_t wait)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_MUTEX] = "mutex",   [WAIT_SEMAPHORE] = "semaphore", [WAIT_RECEIVE] = "receive",
        [WAIT_SEND] = "send",     [WAIT_EVENTS] = "events",       [WAIT_NOTIFICATION] = "notification",
        [WAIT_MEMORY] = "memory", [WAIT_JOIN] = "join",           [WAIT_CONDITION] = "condition",
        [WAIT_AWAIT] = "await"};
    return names[wait];
}

struct short_text task_short_name(const struct firmware *firmware, const struct figures *figures,
                                  uint16_t context)
{
    struct name_buffer buffer;
    struct short_text name;
    text_copy(name.text, NAME_SIZE, name_context(firmware, figures, context, &buffer));
    return name;
}

struct short_text object_words(uint32_t object, const char *name)
{
    struct short_text words = {""};
    if (*name)
        text_copy(words.text, OBJECT_NAME_SIZE, name);
    else if (object)
        snprintf(words.text, sizeof words.text, "0x%08" PRIx32, object);
    return words;
}

struct short_text wait_words(const struct firmware *firmware, const struct figures *figures,
                             const struct task_condition *condition)
{
    const struct task_status *status = &condition->status;
    const struct short_text object = object_words(status->object, status->object_name);
    const char *kind = wait_kind_name(status->wait);
    struct short_text words = object;
    if (condition->owner)
        snprintf(words.text, sizeof words.text, "%.64s (%.64s)", object.text,
                 task_short_name(firmware, figures, condition->owner).text);
    else if (kind && !status->object_name[0])
        snprintf(words.text, sizeof words.text, "%s%s%.64s", kind, status->object ? " " : "", object.text);
    return words;
}

struct formatted priority_words(const struct task_figures *task)
{
    const struct task_status *status = &task->condition.status;
    struct formatted words = {"-"};
    if (task->has_priority)
        snprintf(words.text, sizeof words.text, "%" PRId32, task->priority);
    if (task->has_priority && status->flags & STATUS_HAS_BASE_PRIORITY &&
        status->base_priority != task->priority)
        snprintf(words.text, sizeof words.text, "%" PRId32 " (%" PRId32 ")", task->priority,
                 status->base_priority);
    return words;
}

static const char *at_most(struct format_style style)
{
    return style.ascii ? "<=" : "≤";
}

static bool is_bounded_above(const struct task_condition *condition)
{
    return condition->last_ran.certainty == FIGURE_AT_LEAST;
}

struct formatted last_ran_words(const struct task_condition *condition, struct format_style style)
{
    struct formatted words;
    style.cycles = false;
    if (condition->not_run.certainty == FIGURE_EXACT ? condition->not_run.value <= 0
                                                     : condition->status.state == TASK_RUNNING)
        return (struct formatted){"now"};
    if (!is_bounded_above(condition))
        return format_duration(
            (struct duration){0, fmax(condition->not_run.value, 0), condition->not_run.certainty, 0}, style);
    snprintf(words.text, sizeof words.text, "%s%.1f s", at_most(style), ceil(condition->seen_ago * 10) / 10);
    return words;
}

struct formatted stack_words(bool is_known, uint32_t used, uint32_t size)
{
    const struct format_style style = {0};
    struct formatted words = {"-"};
    if (is_known || size)
        snprintf(words.text, sizeof words.text, "%.12s/%.12s",
                 format_whole((struct figure){used, is_known ? FIGURE_EXACT : FIGURE_UNKNOWN, 0}, style).text,
                 format_whole((struct figure){size, size ? FIGURE_EXACT : FIGURE_UNKNOWN, 0}, style).text);
    return words;
}

struct short_text line_words(const struct code_place *place)
{
    struct short_text words = {""};
    if (place->file)
        snprintf(words.text, sizeof words.text, "%.128s:%" PRIu32, name_of_file(place->file), place->line);
    return words;
}

struct short_text heap_name(const struct heap_figures *heap)
{
    struct short_text name = object_words(0, heap->status.name);
    if (!name.text[0])
        snprintf(name.text, sizeof name.text, "heap %" PRIu32, heap->status.index);
    return name;
}

struct formatted least_free_words(const struct heap_figures *heap, struct format_style style)
{
    const bool is_kept = heap->status.flags & HEAP_HAS_LEAST_FREE;
    struct formatted words;
    snprintf(words.text, sizeof words.text, "%s%" PRIu32, is_kept ? "" : at_most(style),
             is_kept ? heap->status.least_free : heap->least_seen);
    return words;
}

struct formatted trend_words(const struct heap_figures *heap, struct format_style style)
{
    struct formatted words = heap->is_judged ? (struct formatted){"none"} : (struct formatted){"-"};
    if (heap->leak.certainty)
        snprintf(words.text, sizeof words.text, "~-%.32s",
                 format_rate(exactly(heap->leak.value), style).text);
    return words;
}

double heap_plot_at(const struct heap_figures *heap, size_t column, size_t width)
{
    uint32_t least = UINT32_MAX, most = 0;
    if (!heap->history_count)
        return -1;
    for (size_t i = 0; i < heap->history_count; i++) {
        least = MIN_OF(least, heap->history[i]);
        most = MAX_OF(most, heap->history[i]);
    }
    const uint32_t free_bytes = heap->history[((column + 1) * heap->history_count - 1) / width];
    return most > least ? (double)(most - free_bytes) / (most - least) : 0;
}

static const struct task_condition *condition_of(const struct metric_row *row)
{
    return &((const struct task_figures *)row->data)->condition;
}

/* A dash is unknown. `value` is what it sorts by. */
static struct metric_value spelt(const struct metric_row *row, const char *text, double value)
{
    struct name_buffer *buffer = row->source->buffer;
    const bool is_known = text && *text && !(text[0] == '-' && !text[1]);
    text_copy(buffer->text, sizeof buffer->text, text ? text : "-");
    return (struct metric_value){.figure = {value, is_known ? FIGURE_EXACT : FIGURE_UNKNOWN, 0},
                                 .text = buffer->text};
}

struct metric_value task_metric_state(const struct metric_row *row)
{
    const struct task_condition *condition = condition_of(row);
    return spelt(row,
                 condition->is_deadlocked ? "deadlock"
                 : condition->is_starved  ? "starved"
                                          : task_state_name(condition->status.state),
                 0);
}

struct metric_value task_metric_priorities(const struct metric_row *row)
{
    const struct task_figures *task = row->data;
    return spelt(row, priority_words(task).text, task->priority);
}

struct metric_value task_metric_wait(const struct metric_row *row)
{
    return spelt(row, wait_words(row->source->firmware, row->source->figures, condition_of(row)).text, 0);
}

struct metric_value task_metric_last_ran(const struct metric_row *row)
{
    const struct task_condition *condition = condition_of(row);
    return spelt(row, last_ran_words(condition, (struct format_style){.ascii = !text_locale_is_utf8()}).text,
                 is_bounded_above(condition) ? condition->seen_ago : condition->not_run.value);
}

struct metric_value task_metric_stack(const struct metric_row *row)
{
    return (struct metric_value){.figure = stack_share(&condition_of(row)->status)};
}

struct metric_value task_metric_stack_bytes(const struct metric_row *row)
{
    const struct task_status *status = &condition_of(row)->status;
    return spelt(
        row, stack_words(status->flags & STATUS_HAS_STACK_USED, status->stack_used, status->stack_size).text,
        status->stack_used);
}
