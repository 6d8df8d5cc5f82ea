#include "src/query/culprits.h"

#include "probe/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

static struct hot_function code_of(struct image_store *store, struct culprit culprit)
{
    const struct function *function =
        culprit_has_code(culprit)
            ? firmware_function_at(image_store_firmware(store, culprit.build), culprit.address)
            : NULL;
    return (struct hot_function){.function = function,
                                 .address = function ? function->address : culprit.address,
                                 .build = culprit.build};
}

static bool is_same_function(struct image_store *store, struct culprit a, struct culprit b)
{
    return a.context == b.context && a.build == b.build &&
           code_of(store, a).address == code_of(store, b).address;
}

static void add_to(struct late_sum *sum, const struct late_sum *more)
{
    sum->count.value += more->count.value;
    sum->total.cycles += more->total.cycles;
    sum->total.seconds += sum->total.seconds < 0 ? 0 : more->total.seconds;
    sum->total.error += more->total.error;
    if (more->worst.cycles > sum->worst.cycles) {
        sum->worst = more->worst;
        sum->culprit = more->culprit;
    }
}

static int dearest_first(const void *left, const void *right)
{
    const struct late_sum *a = left, *b = right;
    if (a->total.cycles != b->total.cycles)
        return a->total.cycles < b->total.cycles ? 1 : -1;
    if (a->interrupt != b->interrupt)
        return a->interrupt < b->interrupt ? -1 : 1;
    if (a->culprit.context != b->culprit.context)
        return a->culprit.context - b->culprit.context;
    return (a->culprit.address > b->culprit.address) - (a->culprit.address < b->culprit.address);
}

struct culprit_sums culprits_collect(const struct figures *figures, struct image_store *store,
                                     uint16_t interrupt)
{
    struct culprit_sums sums = {must_calloc(figures->late_sum_count + 1, sizeof *sums.rows), 0};
    for (size_t i = 0; i < figures->late_sum_count; i++) {
        const struct late_sum *next = &figures->late_sums[i];
        if (interrupt != CONTEXT_ANY && next->interrupt != interrupt)
            continue;
        /* An interrupt's rows lie together. */
        size_t at = sums.count;
        while (at && sums.rows[at - 1].interrupt == next->interrupt &&
               !is_same_function(store, sums.rows[at - 1].culprit, next->culprit))
            at--;
        if (at && sums.rows[at - 1].interrupt == next->interrupt)
            add_to(&sums.rows[at - 1], next);
        else
            sums.rows[sums.count++] = *next;
    }
    qsort(sums.rows, sums.count, sizeof *sums.rows, dearest_first);
    return sums;
}

const char *culprit_context(const struct figures *figures, struct image_store *store, struct culprit culprit,
                            struct name_buffer *buffer)
{
    if (culprit.context == CONTEXT_UNKNOWN)
        return NULL;
    return name_context(image_store_names(store, figures->build), figures, culprit.context, buffer);
}

const char *culprit_function(const struct figures *figures, struct image_store *store, struct culprit culprit,
                             struct name_buffer *buffer)
{
    struct hot_function code = code_of(store, culprit);
    code.outdated = culprit_has_code(culprit) && culprit.build != figures->build;
    return culprit.address ? name_function(&code, buffer) : NULL;
}

const char *culprit_words(const struct figures *figures, struct image_store *store, struct culprit culprit,
                          struct name_buffer *buffer)
{
    struct name_buffer of_context, of_function;
    const char *context = culprit_context(figures, store, culprit, &of_context),
               *function = culprit_function(figures, store, culprit, &of_function);
    if (culprit.address == ADDRESS_SLEEP)
        return "the core was waking";
    if (context_is_interrupt(culprit.context))
        snprintf(buffer->text, sizeof buffer->text, "%.500s ran", context);
    else if (context)
        snprintf(buffer->text, sizeof buffer->text, "%.400s masked it%s%.400s", context,
                 function ? " in " : "", function ? function : "");
    else if (function)
        snprintf(buffer->text, sizeof buffer->text, "%s %.500s",
                 !figures->monitored                ? "in"
                 : code_of(store, culprit).function ? "masked in"
                                                    : "interrupted",
                 function);
    else
        return figures->monitored ? "probably another handler ran" : "(unknown)";
    return buffer->text;
}
