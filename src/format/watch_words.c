#include "src/format/watch_words.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* With the fewest digits that read back as the same float. */
static void spell_float(struct value_text *spelt, double number)
{
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(spelt->text, sizeof spelt->text, "%.*g", digits, isnan(number) ? fabs(number) : number);
        if (strtof(spelt->text, NULL) == (float)number)
            return;
    }
}

struct value_text value_spelling(struct value_form form, const struct variable_value *value)
{
    const uint32_t bits = value->bits;
    struct value_text spelt;
    if (value->name[0])
        snprintf(spelt.text, sizeof spelt.text, "%s", value->name);
    else if (form.type == VALUE_BOOL && bits <= 1)
        snprintf(spelt.text, sizeof spelt.text, "%s", bits ? "true" : "false");
    else if (form.type == VALUE_POINTER)
        snprintf(spelt.text, sizeof spelt.text, "0x%08" PRIx32, bits);
    else if (form.type == VALUE_CHAR && bits >= ' ' && bits <= '~')
        snprintf(spelt.text, sizeof spelt.text, "'%c'", (char)bits);
    else if (form.type == VALUE_CHAR)
        snprintf(spelt.text, sizeof spelt.text, "'\\x%02" PRIx32 "'", bits);
    else if (form.type == VALUE_FLOAT)
        spell_float(&spelt, value_number(form, bits));
    else
        snprintf(spelt.text, sizeof spelt.text, "%.0f", value_number(form, bits));
    return spelt;
}

struct value_text format_value(struct value_form form, const struct variable_value *value)
{
    struct value_text marked = {"-"};
    if (value->certainty)
        snprintf(marked.text, sizeof marked.text, "%s%.*s", value->certainty == FIGURE_EXACT ? "" : "~",
                 ENUMERATOR_NAME_SIZE, value_spelling(form, value).text);
    return marked;
}

const char *value_type_name(struct value_form form)
{
    static const char *const names[VALUE_TYPE_COUNT] = {"unsigned", "signed",  "bool",
                                                        "float",    "pointer", "char"};
    return form.is_enum ? "enum" : names[form.type];
}

struct formatted format_value_type(struct value_form form)
{
    static const char *const prefixes[VALUE_TYPE_COUNT] = {
        [VALUE_UNSIGNED] = "uint", [VALUE_SIGNED] = "int", [VALUE_FLOAT] = "float"};
    struct formatted type;
    if (prefixes[form.type] && !form.is_enum)
        snprintf(type.text, sizeof type.text, "%s%d", prefixes[form.type], 8 * form.size);
    else
        snprintf(type.text, sizeof type.text, "%s", value_type_name(form));
    return type;
}

double variable_plot_at(const struct variable_figures *row, size_t column, size_t width)
{
    const double height = row->plot_count ? row->plot[((column + 1) * row->plot_count - 1) / width] : -1;
    return height >= 0 ? fmin(height, 1) : -1;
}

const char *plot_symbol(double height, bool ascii)
{
    static const char *const levels[2][8] = {{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                             {"_", ".", ":", "-", "=", "+", "*", "#"}};
    return height < 0 ? " " : levels[ascii][lround(fmin(height, 1) * 7)];
}

const char *event_counter_meaning(enum event_counter counter)
{
    static const char *const meanings[EVENT_COUNTER_COUNT] = {
        "multi-cycle instructions", "exception overhead", "sleep", "loads and stores", "folded instructions"};
    return meanings[counter];
}

struct formatted format_ratio(struct figure ratio)
{
    struct formatted text = {"-"};
    if (ratio.certainty)
        snprintf(text.text, sizeof text.text, "%s%.2f", ratio.certainty == FIGURE_EXACT ? "" : "~",
                 ratio.value);
    return text;
}
