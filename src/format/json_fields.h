/* How every command's JSON spells numbers, names and marks. */
#ifndef ITMTOP_SRC_FORMAT_JSON_FIELDS_H
#define ITMTOP_SRC_FORMAT_JSON_FIELDS_H

#include "probe/base/text.h"
#include "src/format/format.h"
#include "src/snapshot/snapshot.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON_STEP 2
/* Escapes for all but ASCII keep the control characters above 127 away from a terminal. */
#define JSON_STYLE (JSON_INDENT(JSON_STEP) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

static inline void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static inline json_t *add_row(json_t *array)
{
    json_t *row = json_object();
    json_array_append_new(array, row);
    return row;
}

/* For a key such as "wall_cycles.max", returns the inner object and leaves "max" in `*key`; for a plain key,
 * returns `object`. An inner object that is missing is added, or null in its place unless `is_known`. */
static inline json_t *json_holder(json_t *object, const char **key, bool is_known)
{
    char outer[32];
    const char *dot = strchr(*key, '.');
    if (!dot)
        return object;
    snprintf(outer, sizeof outer, "%.*s", (int)(dot - *key), *key);
    *key = dot + 1;
    if (!json_object_get(object, outer))
        put(object, outer, is_known ? json_object() : json_null());
    return json_object_get(object, outer);
}

static inline json_t *whole(uint64_t value)
{
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static inline json_t *whole_if(bool known, uint64_t value)
{
    return known ? whole(value) : json_null();
}

/* Nine digits, or as many more as give thousandths: a month has seven before the point. */
static inline json_t *real(double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, fabs(value) >= 1e6 && fabs(value) < 1e15 ? "%.3f" : "%.9g", value);
    return json_real(strtod(digits, NULL));
}

static inline json_t *text(const char *raw)
{
    if (!raw || !*raw)
        return json_null();
    char *valid = text_valid_utf8(raw);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

/* Puts the value under `key`, how far it is proved under "certainty", and any error under "error". That is
 * null for an estimate whose error is not known. */
static inline void put_with_error(json_t *object, const char *key, json_t *value, enum certainty certainty,
                                  double error)
{
    static const char *const names[] = {
        [FIGURE_EXACT] = "exact", [FIGURE_AT_LEAST] = "at-least", [FIGURE_ESTIMATE] = "estimate"};
    if (!json_object_get(object, "certainty")) {
        put(object, "certainty", json_object());
        put(object, "error", json_object());
    }
    if (certainty == FIGURE_ESTIMATE || (certainty == FIGURE_EXACT && error > 0))
        put(json_object_get(object, "error"), key, error > 0 && isfinite(error) ? real(error) : json_null());
    put(json_object_get(object, "certainty"), key, text(names[certainty]));
    put(object, key, certainty ? json_incref(value) : json_null());
    json_decref(value);
}

static inline void put_marked(json_t *object, const char *key, json_t *value, enum certainty certainty)
{
    put_with_error(object, key, value, certainty, 0);
}

static inline void put_count(json_t *object, const char *key, struct figure count)
{
    put_with_error(object, key, whole(whole_part(count.value)), count.certainty, ceil(count.error));
}

static inline void put_figure(json_t *object, const char *key, struct figure figure)
{
    put_with_error(object, key, real(figure.value), figure.certainty, figure.error);
}

static inline void put_cycles(json_t *object, const char *key, struct duration duration)
{
    put_with_error(object, key, whole(whole_part(duration.cycles + 0.5)), duration.certainty,
                   ceil(duration.error));
}

static inline void put_length(json_t *object, const char *key, const struct figures *figures)
{
    struct figure seconds = duration_in_seconds(figures->length);
    seconds.error = figures->length_error;
    put_figure(object, key, seconds);
}

static inline json_t *diagnostics(const struct figures *figures)
{
    json_t *array = json_array();
    for (size_t i = 0; i < figures->diagnostic_count; i++) {
        const struct diagnostic *diagnostic = &figures->diagnostics[i];
        json_t *row = add_row(array);
        put(row, "code", text(diagnostic->code));
        put(row, "severity", text(diagnostic->severity == SEVERITY_WARNING ? "warning" : "note"));
        put(row, "message", text(diagnostic->message));
    }
    return array;
}

/* Prints its argument, and frees it. */
static inline void print_json(FILE *to, json_t *object)
{
    json_dumpf(object, to, JSON_STYLE);
    fputc('\n', to);
    json_decref(object);
}

#endif
