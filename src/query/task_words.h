/* A task's condition and a heap as people read them, the same on the screen and in the reports. Raw text. */
#ifndef ITMTOP_SRC_QUERY_TASK_WORDS_H
#define ITMTOP_SRC_QUERY_TASK_WORDS_H

#include "src/query/metrics.h"

struct code_place;

struct short_text {
    char text[2 * NAME_SIZE + 48];
};

/* As JSON spells them; NULL if unknown. */
const char *task_state_name(uint32_t state);
const char *wait_kind_name(uint32_t wait);

/* name_context(), cut to NAME_SIZE. */
struct short_text task_short_name(const struct firmware *firmware, const struct figures *figures,
                                  uint16_t context);
/* Its name, else its address; empty if it has neither. */
struct short_text object_words(uint32_t object, const char *name);
/* "fs (storage)", with the holder; else the kind of wait. Empty if it waits for nothing known. */
struct short_text wait_words(const struct firmware *firmware, const struct figures *figures,
                             const struct task_condition *condition);
/* "4", or "4 (1)" with a base priority that differs. */
struct formatted priority_words(const struct task_figures *task);
/* How long ago: "1.20 s", "≥9.00 s" or "≤0.3 s". */
struct formatted last_ran_words(const struct task_condition *condition, struct format_style style);
/* "312/1024"; either may be a dash. */
struct formatted stack_words(bool is_known, uint32_t used, uint32_t size);
/* "main.c:12", or empty. */
struct short_text line_words(const struct code_place *place);

struct short_text heap_name(const struct heap_figures *heap);
/* With "≤" unless the allocator keeps it. */
struct formatted least_free_words(const struct heap_figures *heap, struct format_style style);
/* "~-48/s", "none", or a dash while it is too soon to tell. */
struct formatted trend_words(const struct heap_figures *heap, struct format_style style);
/* The bytes in use in one of `width` columns of the history, from 0 for the least to 1 for the most. */
double heap_plot_at(const struct heap_figures *heap, size_t column, size_t width);

/* Getters for the table of metrics. */
struct metric_value task_metric_state(const struct metric_row *row);
struct metric_value task_metric_priorities(const struct metric_row *row);
struct metric_value task_metric_wait(const struct metric_row *row);
struct metric_value task_metric_last_ran(const struct metric_row *row);
struct metric_value task_metric_stack(const struct metric_row *row);
struct metric_value task_metric_stack_bytes(const struct metric_row *row);

#endif
