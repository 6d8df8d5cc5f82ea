#include "src/report/json_watch.h"

#include "src/format/json_fields.h"
#include "src/format/watch_words.h"
#include "src/snapshot/value.h"

#include <math.h>

/* JSON has no NaN and no infinity, so those are only in the text. */
static void put_value(json_t *row, const char *key, const char *text_key, struct value_form form,
                      const struct variable_value *value)
{
    const double number = value_number(form, value->bits);
    put_marked(row, key,
               !isfinite(number)          ? json_null()
               : form.type == VALUE_FLOAT ? real(number)
                                          : json_integer((json_int_t)number),
               value->certainty);
    put(row, text_key, value->certainty ? text(value_spelling(form, value).text) : json_null());
}

static json_t *variables(const struct measurements *measured)
{
    json_t *array = json_array();
    for (size_t i = 0; i < measured->variable_count; i++) {
        const struct variable_figures *variable = &measured->variables[i];
        json_t *row = add_row(array);
        put(row, "name", text(variable->name));
        put(row, "type", text(value_type_name(variable->form)));
        put(row, "size", whole(variable->form.size));
        put_count(row, "writes", variable->writes);
        put(row, "other_width_writes", whole_if(variable->writes.certainty, variable->misfits));
        put_figure(row, "rate_hz", variable->rate);
        put_value(row, "value", "value_text", variable->form, &variable->value);
        put_value(row, "min", "min_text", variable->form, &variable->least);
        put_value(row, "max", "max_text", variable->form, &variable->most);
    }
    return array;
}

static json_t *event_counters(const struct measurements *measured)
{
    json_t *object = json_object();
    put(object, "resolution", whole(COUNTS_IN_A_WRAP));
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++) {
        json_t *row = json_object();
        put_count(row, "count", measured->counters[counter].count);
        put_figure(row, "share", measured->counters[counter].share);
        put_figure(row, "time_on", measured->counters[counter].time_on);
        put(object, event_counter_name(counter), row);
    }
    put_figure(object, "cycles_per_instruction", measured->cycles_per_instruction);
    return object;
}

static json_t *pmu_counters(const struct measurements *measured)
{
    json_t *array = json_array();
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++) {
        if (!measured->pmu_overflows[i].certainty)
            continue;
        json_t *row = add_row(array);
        put(row, "number", whole(i));
        put_count(row, "overflows", measured->pmu_overflows[i]);
    }
    return array;
}

void json_put_watch(json_t *report, const struct measurements *measured)
{
    put(report, "variables", variables(measured));
    put(report, "event_counters", measured->has_counters ? event_counters(measured) : json_null());
    put(report, "pmu_counters", pmu_counters(measured));
}
