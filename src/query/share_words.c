#include "src/query/share_words.h"

#include "probe/base/memory.h"
#include "src/format/format.h"
#include "src/query/derived.h"

#include <math.h>
#include <stdarg.h>

void share_words_add(struct share_words *words, bool marked, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_add_sentence(words->text, sizeof words->text, format, arguments);
    va_end(arguments);
    words->marked |= marked;
}

/* The weakest mark and the largest error of those that are not withheld. */
struct summary {
    struct figure weakest;
    bool withheld;
};

static void summarise(struct summary *summary, struct figure share)
{
    summary->withheld |= !share.certainty;
    summary->weakest.certainty = MAX_OF(summary->weakest.certainty, share.certainty);
    summary->weakest.error = fmax(summary->weakest.error, share.certainty ? share.error : 0);
}

static void describe(struct share_words *words, const char *things, struct summary summary)
{
    const struct figure weakest = summary.weakest;
    if (weakest.certainty == FIGURE_AT_LEAST)
        share_words_add(words, true, "Shares of %s are lower bounds.", things);
    else if (weakest.certainty)
        share_words_add(
            words, weakest.certainty == FIGURE_ESTIMATE, "Shares of %s are %swithin %s of the time.", things,
            weakest.certainty == FIGURE_ESTIMATE ? "estimates, " : "", format_share_error(weakest).text);
    if (summary.withheld)
        share_words_add(words, true, "%s of %s are withheld.", weakest.certainty ? "Some shares" : "Shares",
                        things);
}

static void doubt_names(struct share_words *words, const struct figures *figures)
{
    if (derived_doubt_of_names(figures))
        share_words_add(words, true, "The ELF file does not fit the trace, so its names are withheld.");
}

struct share_words share_words_of_samples(const struct figures *figures, struct image_store *store,
                                          const struct selected *selected)
{
    struct share_words words = {0};
    struct summary functions = {0}, lines = {0};
    struct hot_functions hot = selection_functions(selected, figures, store);
    for (const struct hot_function *row = hot.rows; row < hot.rows + hot.count; row++) {
        summarise(&functions, derived_function_share(figures, row->weight, selected->all));
        summarise(&lines, derived_line_share(figures, row->weight, selected->all));
    }
    describe(&words, "functions", functions);
    describe(&words, "lines", lines);
    if (hot.count && figures->stopped_share.certainty && !figures->polled_addresses)
        share_words_add(&words, true,
                        "There are no samples of the %s of the time in which the clock stood still.",
                        format_percent(figures->stopped_share, (struct format_style){.ascii = true}).text);
    if (hot.count)
        doubt_names(&words, figures);
    hot_functions_free(&hot);
    return words;
}

enum certainty certainty_of_calls(const struct figures *figures, const struct selected *selected)
{
    const struct measurements *measured = &figures->measurements;
    enum certainty weakest = FIGURE_EXACT;
    for (const struct call_figures *path = measured->calls; path < measured->calls + measured->call_count;
         path++)
        if (selected->contexts[path->context])
            weakest = MAX_OF(weakest, path->self.certainty);
    return weakest;
}

struct share_words share_words_of_calls(const struct figures *figures, const struct selected *selected)
{
    struct share_words words = {0};
    const enum certainty weakest = certainty_of_calls(figures, selected);
    if (weakest != FIGURE_EXACT)
        share_words_add(&words, true, "Some cycles are %s.",
                        weakest == FIGURE_ESTIMATE ? "estimates" : "lower bounds");
    doubt_names(&words, figures);
    return words;
}
