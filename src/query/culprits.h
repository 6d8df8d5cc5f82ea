/* The culprits of lateness, summed by function, and in words. */
#ifndef ITMTOP_SRC_QUERY_CULPRITS_H
#define ITMTOP_SRC_QUERY_CULPRITS_H

#include "src/query/names.h"

struct culprit_sums {
    struct late_sum *rows; /* the dearest first; each has the address of its worst entry */
    size_t count;
};

/* Those of one interrupt, or with CONTEXT_ANY of each. The caller frees the rows. */
struct culprit_sums culprits_collect(const struct figures *figures, struct image_store *store,
                                     uint16_t interrupt);

/* Raw text. These two return NULL if it is not known. */
const char *culprit_context(const struct figures *figures, struct image_store *store, struct culprit culprit,
                            struct name_buffer *buffer);
const char *culprit_function(const struct figures *figures, struct image_store *store, struct culprit culprit,
                             struct name_buffer *buffer);
/* "ADC_IRQHandler ran", "settings masked it in eeprom_commit", or by the monitor "masked in eeprom_commit".
 */
const char *culprit_words(const struct figures *figures, struct image_store *store, struct culprit culprit,
                          struct name_buffer *buffer);

/* Whether its latest entry waited for a good part of a period, and for longer than its worst run lasted. */
static inline bool interrupt_is_notably_late(const struct interrupt_figures *row)
{
    return row->latest_count && row->late.max.cycles > row->worst.cycles &&
           4 * row->late.max.cycles * (double)row->period.count > (double)row->period.total_cycles;
}

/* Whether its address is that of an instruction. */
static inline bool culprit_has_code(struct culprit culprit)
{
    return culprit.address && culprit.address % 2 == 0;
}

#endif
