#include "src/format/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 4)
static struct formatted marked(enum certainty certainty, struct format_style style, const char *format, ...)
{
    struct formatted result = {"-"};
    if (certainty == FIGURE_UNKNOWN)
        return result;
    const size_t used =
        (size_t)snprintf(result.text, sizeof result.text, "%s", format_mark(certainty, style));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text + used, sizeof result.text - used, format, arguments);
    va_end(arguments);
    return result;
}

/* A lower bound is rounded down, so that it stays one. */
static double rounded(double value, int decimals, enum certainty certainty)
{
    const double scale = pow(10, decimals);
    return (certainty == FIGURE_AT_LEAST ? floor(value * scale + 1e-6) : round(value * scale)) / scale;
}

/* Divides by 1000 until three digits are left, and returns how often, up to `most`. */
static int thousands(double *value, int most, enum certainty certainty)
{
    int steps = 0;
    for (; rounded(*value, 0, certainty) >= 1000 && steps < most; steps++)
        *value /= 1000;
    return steps;
}

static struct formatted scaled(struct figure figure, struct format_style style, bool whole, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    const int steps = thousands(&figure.value, 5, figure.certainty);
    const int decimals = figure.value < 9.95 && figure.value != 0 && (steps || !whole);
    return marked(figure.certainty, style, "%.*f%s%s", decimals,
                  rounded(figure.value, decimals, figure.certainty), prefixes[steps], unit);
}

struct formatted format_percent(struct figure share, struct format_style style)
{
    return marked(share.certainty, style, "%.1f%%", rounded(share.value * 100, 1, share.certainty));
}

struct formatted format_share_error(struct figure share)
{
    if (!share.certainty || !(share.error > 0))
        return (struct formatted){""};
    return format_percent(exactly(ceil(fmin(share.error, 1) * 1000 - 1e-9) / 1000), (struct format_style){0});
}

struct formatted format_count(struct figure count, struct format_style style)
{
    return scaled(count, style, true, "");
}

struct formatted format_whole(struct figure count, struct format_style style)
{
    return marked(count.certainty, style, "%.0f", count.value);
}

/* What happens once an hour must not read as never. */
static struct formatted rate_in_unit_of(struct figure rate, double per_second, struct format_style style)
{
    const double hourly = rate.value * 3600;
    if (per_second <= 0 || per_second >= 0.1)
        return rate.value > 0 && rate.value < 0.1 ? marked(rate.certainty, style, "%.1g/s", rate.value)
                                                  : scaled(rate, style, false, "/s");
    if (per_second * 3600 >= 0.1)
        return scaled((struct figure){hourly, rate.certainty, 0}, style, false, "/h");
    return marked(rate.certainty, style, "%.2f/d", rounded(hourly * 24, 2, rate.certainty));
}

struct formatted format_rate(struct figure rate, struct format_style style)
{
    return rate_in_unit_of(rate, rate.value, style);
}

struct formatted format_rate_error(struct figure rate, struct format_style style)
{
    return rate_in_unit_of(exactly(rate.error), rate.value, style);
}

struct formatted format_duration(struct duration duration, struct format_style style)
{
    if (style.cycles || duration.seconds < 0) {
        if (duration.cycles < 99999.5)
            return marked(duration.certainty, style, "%.0f cy", duration.cycles);
        return scaled((struct figure){duration.cycles, duration.certainty, 0}, style, true, " cy");
    }
    const char *const units[] = {"ns", style.ascii ? "us" : "µs", "ms", "s"};
    double value = duration.seconds * 1e9;
    const int steps = thousands(&value, 3, FIGURE_EXACT);
    const int decimals = steps == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    /* Rounded alike whatever the mark, or a percentile could read higher than the maximum. */
    return marked(duration.certainty, style, "%.*f %s", decimals, value, units[steps]);
}

struct formatted format_frequency(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    const int steps = thousands(&value, 3, FIGURE_AT_LEAST);
    return marked(FIGURE_EXACT, (struct format_style){0}, "%.4g %s%s", value, prefixes[steps], unit);
}

void format_add_sentence(char *text, size_t size, const char *format, va_list arguments)
{
    size_t used = strlen(text);
    if (used && used + 1 < size)
        text[used++] = ' ';
    vsnprintf(text + used, size - used, format, arguments);
}

struct formatted format_clock_time(double seconds)
{
    const uint64_t whole = seconds > 0 && seconds < 1e15 ? (uint64_t)seconds : 0;
    return marked(FIGURE_EXACT, (struct format_style){0}, "%" PRIu64 ":%02u:%02u", whole / 3600,
                  (unsigned)(whole / 60 % 60), (unsigned)(whole % 60));
}
