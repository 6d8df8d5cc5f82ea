/* Figures as text, each with its mark: "-" unknown, "~" an estimate, "≥" or ">=" a lower bound. */
#ifndef ITMTOP_SRC_FORMAT_FORMAT_H
#define ITMTOP_SRC_FORMAT_FORMAT_H

#include "probe/base/error.h"
#include "src/snapshot/figure.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct format_style {
    bool ascii;        /* "us" and ">=", for a terminal that is not UTF-8 */
    bool cycles;       /* durations in cycles even if the clock is known */
    bool brief_counts; /* metric_text() spells a count as 41k */
};

/* The text lives until the end of the full expression, or as long as the variable that holds it. */
struct formatted {
    char text[40];
};

struct formatted format_percent(struct figure share, struct format_style style);   /* 13.4% */
struct formatted format_count(struct figure count, struct format_style style);     /* 995, 41k, 2.4M */
struct formatted format_whole(struct figure count, struct format_style style);     /* 41234 */
struct formatted format_rate(struct figure rate, struct format_style style);       /* 4.0k/s, 12/h */
struct formatted format_rate_error(struct figure rate, struct format_style style); /* in the rate's unit */
struct formatted format_duration(struct duration duration, struct format_style style); /* 33.5 µs, 2619 cy */
/* A share's error, rounded up; empty if it has none. */
struct formatted format_share_error(struct figure share);          /* 0.4% */
struct formatted format_frequency(double value, const char *unit); /* 168 MHz, 2.25 Mbaud */
struct formatted format_clock_time(double seconds);                /* 0:04:12 */

/* Appends a sentence after a space, as far as there is room. */
void format_add_sentence(char *text, size_t size, const char *format, va_list arguments) PRINTF_LIKE(3, 0);

static inline const char *format_mark(enum certainty certainty, struct format_style style)
{
    return certainty == FIGURE_ESTIMATE ? "~" : certainty != FIGURE_AT_LEAST ? "" : style.ascii ? ">=" : "≥";
}

static inline const char *format_plus_minus(struct format_style style)
{
    return style.ascii ? "+-" : "±";
}

static inline struct figure exactly(double value)
{
    return (struct figure){value, FIGURE_EXACT, 0};
}

/* Unknown if the clock is. */
static inline struct figure duration_in_seconds(struct duration duration)
{
    return (struct figure){duration.seconds, duration.seconds < 0 ? FIGURE_UNKNOWN : duration.certainty,
                           duration.cycles > 0 ? duration.error * duration.seconds / duration.cycles : 0};
}

#endif
