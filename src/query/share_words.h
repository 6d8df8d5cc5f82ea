/* The mark and the error of shares as sentences, for output that has no place for a mark. */
#ifndef ITMTOP_SRC_QUERY_SHARE_WORDS_H
#define ITMTOP_SRC_QUERY_SHARE_WORDS_H

#include "src/query/selection.h"

struct share_words {
    bool marked;    /* the counts are not to be taken at face value */
    char text[512]; /* ASCII sentences; empty without samples */
};

void share_words_add(struct share_words *words, bool marked, const char *format, ...) PRINTF_LIKE(3, 4);

struct share_words share_words_of_samples(const struct figures *figures, struct image_store *store,
                                          const struct selected *selected);
/* The weakest mark of the self times of the selected calls. */
enum certainty certainty_of_calls(const struct figures *figures, const struct selected *selected);
struct share_words share_words_of_calls(const struct figures *figures, const struct selected *selected);

#endif
