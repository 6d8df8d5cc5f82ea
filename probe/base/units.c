#include "probe/base/units.h"

#include "probe/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns what follows the number and any spaces, or NULL. LC_NUMERIC is never set, so the point is ".". */
static const char *parse_amount(const char *text, double *amount)
{
    char *end;
    text += strspn(text, " ");
    if ((!isdigit((unsigned char)text[0]) && text[0] != '.') || strncasecmp(text, "0x", 2) == 0)
        return NULL;
    *amount = strtod(text, &end);
    return end != text && isfinite(*amount) ? end + strspn(end, " ") : NULL;
}

bool parse_frequency(const char *text, uint64_t *hertz)
{
    static const char *const units[] = {"", "hz", "baud", "bd", "bps"};
    static const char prefixes[] = "kmg";
    double amount;
    const char *unit = parse_amount(text, &amount);
    if (!unit)
        return false;
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    if (prefix) {
        amount *= pow(1000, (double)(prefix - prefixes + 1));
        unit++;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i]) == 0 && amount >= 1 && amount < 1e15) {
            *hertz = (uint64_t)llround(amount);
            return true;
        }
    }
    return false;
}

bool parse_time_span(const char *text, struct time_span *span)
{
    static const struct {
        const char *name;
        double seconds; /* 0 for cycles */
    } units[] = {{"", 1},      {"s", 1},     {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6},
                 {"μs", 1e-6}, {"ns", 1e-9}, {"m", 60},    {"min", 60},  {"h", 3600},
                 {"d", 86400}, {"cy", 0},    {"cycle", 0}, {"cycles", 0}};
    double amount;
    const char *unit = parse_amount(text, &amount);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            const bool in_cycles = units[i].seconds == 0;
            *span = (struct time_span){in_cycles ? amount : amount * units[i].seconds, in_cycles};
            return span->amount < (in_cycles ? 1e18 : 1e8);
        }
    }
    return false;
}

bool parse_percentage(const char *text, double *share)
{
    double amount;
    const char *unit = parse_amount(text, &amount);
    if (!unit || (*unit && strcmp(unit, "%") != 0) || amount > 100)
        return false;
    *share = amount / 100;
    return true;
}

bool parse_unsigned(const char *text, uint64_t most, uint64_t *value)
{
    char *end;
    if (!isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return !errno && !*end && *value <= most;
}

uint64_t time_span_whole_cycles(struct time_span span, uint64_t clock_hz)
{
    /* 50 us at 72 MHz must be 3600 cycles, though neither factor is exact in binary. */
    const double cycles = span.in_cycles ? span.amount : span.amount * (double)clock_hz * (1 + 1e-14);
    return (uint64_t)fmin(cycles, 1e19);
}

bool parse_interval(const char *text, double *seconds)
{
    struct time_span span;
    if (!parse_time_span(text, &span) || span.in_cycles || span.amount < 0.01 || span.amount > 3600)
        return false;
    *seconds = span.amount;
    return true;
}
