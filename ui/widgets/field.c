/* Filling in the fields of a table. */
#include "probe/base/text.h"
#include "ui/widgets/table_state.h"

#include <inttypes.h>
#include <stdarg.h>

void field_text(struct field *field, enum role role, const char *text)
{
    field->text = text;
    field->role = role;
    field->known = true;
}

void field_symbol(struct field *field, enum role role, const char *name)
{
    field_text(field, role, name);
    field->symbol = true;
}

void field_print(struct field *field, enum role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(field->buffer.text, sizeof field->buffer.text, format, arguments);
    va_end(arguments);
    field_text(field, role, field->buffer.text);
}

void field_integer(struct field *field, enum role role, int64_t value)
{
    field_print(field, role, "%" PRId64, value);
    field->value = (double)value;
}

void field_figure(struct field *field, struct figure figure, struct formatted text)
{
    text_copy(field->buffer.text, sizeof field->buffer.text, text.text);
    field->text = field->buffer.text;
    field->known = figure.certainty != FIGURE_UNKNOWN;
    field->value = figure.value;
    field->role = field->known && figure.value != 0 ? ROLE_TEXT : ROLE_DIM;
}

void field_load(struct field *field, struct figure load, struct format_style style)
{
    field_figure(field, load, format_percent(load, style));
    if (field->known)
        field->role = theme_heat(load.value);
}

const struct metric *field_metric(struct field *field, const struct table *table, size_t row, size_t column,
                                  struct metric_source source, struct format_style style)
{
    const struct metric *metric = table->metrics[column];
    struct metric_row found;
    source.buffer = &field->buffer;
    metric_row_at(table->model.metrics, &source, row, &found);
    const struct metric_value value = metric_get(table->model.metrics, metric, &found);
    /* A dash and a zero are dimmed only in a column of amounts. */
    const bool is_amount = metric->unit != METRIC_TEXT && !value.variable && !metric->screen.ascending;
    style.brief_counts = metric->screen.is_brief;
    field->known = value.figure.certainty;
    field->value = value.figure.value;
    field->text = field->known || !metric->screen.ascending ? metric_text(metric, &found, value, style) : "";
    field->role = !is_amount || (field->known && field->value != 0) ? ROLE_TEXT : ROLE_DIM;
    return metric;
}

void field_bar(struct field *field, enum role role, double share)
{
    field->role = role;
    field->value = share;
}

void field_history(struct field *field, enum role role, const struct history *history, double top)
{
    field->role = role;
    field->history = history;
    field->value = top;
}
