#include "src/pipeline/elf_check.h"

#include "probe/base/memory.h"
#include "src/elf/fit.h"
#include "src/query/names.h"

#include <stdlib.h>
#include <string.h>

#define PICKS 1024
/* How a finding from samples starts, which tells it from the probe's of the same code. */
#define OWN_WORDS "Samples lie between the instructions of "

/* A pick in which each sample has the same chance, so that no busy address is missed. */
struct pick {
    uint64_t step, passed; /* in samples */
    size_t count;
    struct sample_count rows[2 * PICKS]; /* `weight` is how many samples the row stands for */
};

static bool is_code(struct sample_count row)
{
    return row.count && !(row.address & 1);
}

static struct pick *pick_new(uint64_t samples)
{
    struct pick *pick = must_realloc(NULL, 1, sizeof *pick);
    pick->step = MAX_OF(samples / PICKS, 1);
    pick->passed = pick->count = 0;
    return pick;
}

static void pick_offer(struct pick *pick, struct sample_count row)
{
    pick->passed += is_code(row) ? row.count : 0;
    if (pick->passed < pick->step || pick->count == COUNT_OF(pick->rows))
        return;
    row.weight = pick->passed - pick->passed % pick->step;
    pick->passed -= row.weight;
    pick->rows[pick->count++] = row;
}

static int compare_rows(const void *left, const void *right)
{
    const struct sample_count *a = left, *b = right;
    return a->build != b->build ? a->build - b->build : (a->address > b->address) - (a->address < b->address);
}

static struct pick *pick_sorted(struct pick *pick)
{
    qsort(pick->rows, pick->count, sizeof *pick->rows, compare_rows);
    return pick;
}

static struct pick *pick_from_table(const struct sample_table *table)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < table->capacity; i++)
        samples += table->slots[i].key & 1 ? 0 : table->slots[i].count;
    struct pick *pick = pick_new(samples);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].count)
            pick_offer(pick, sample_slot_row(&table->slots[i]));
    return pick_sorted(pick);
}

/* One build's part of a pick, with each address once. */
struct addresses {
    size_t count;
    struct fit_sample *samples;
};

static struct addresses addresses_of(const struct pick *pick, uint16_t build)
{
    struct addresses found = {.samples = must_calloc(pick->count + 1, sizeof *found.samples)};
    for (const struct sample_count *row = pick->rows; row < pick->rows + pick->count; row++) {
        if (row->build != build)
            continue;
        if (!found.count || found.samples[found.count - 1].address != row->address)
            found.samples[found.count++].address = row->address;
        found.samples[found.count - 1].count += row->count;
        found.samples[found.count - 1].share += row->weight;
    }
    return found;
}

static enum fit fit_of(const struct firmware *firmware, size_t file, struct addresses addresses)
{
    return fit_of_file(firmware, file, addresses.samples, addresses.count);
}

static bool is_misfit(enum fit fit)
{
    return fit == FIT_DOUBTFUL || fit == FIT_BAD;
}

/* Whether there is an elf-mismatch that the probe has set. */
static bool is_from_probe(const struct diagnostic_list *notices)
{
    for (const struct diagnostic *it = notices->items; it < notices->items + notices->count; it++)
        if (strcmp(it->code, "elf-mismatch") == 0)
            return strncmp(it->message, OWN_WORDS, strlen(OWN_WORDS)) != 0;
    return false;
}

static void note_earlier_mismatch(struct diagnostic_list *notices, uint16_t build)
{
    if (!diagnostics_has(notices, "earlier-mismatch"))
        diagnostics_set(
            notices, "earlier-mismatch", SEVERITY_WARNING,
            "For a while the target ran code that was not that of build %u, so the totals may lack "
            "names for that build or have wrong ones, and tasks that never were.",
            build);
}

/* A build gets the next one's first samples, so a few misfits mean nothing. True if a file is withheld. */
static bool judge_earlier(const struct firmware *firmware, struct addresses total)
{
    const bool outside = fit_is_outside(firmware, total.samples, total.count);
    bool withheld = false;
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        const enum fit fit = fit_of(firmware, file, total);
        if (fit == FIT_BAD || outside)
            firmware_set_trust(firmware, file, TRUST_MISMATCHED);
        else if (fit != FIT_UNKNOWN)
            firmware_set_trust(firmware, file, TRUST_WHOLE);
        withheld |= firmware_is_withheld(firmware, file);
    }
    return withheld;
}

static void judge_earlier_builds(struct diagnostic_list *notices, struct image_store *store,
                                 const struct pick *pick, uint16_t running)
{
    for (size_t i = 0; i < pick->count; i++) {
        const uint16_t build = pick->rows[i].build;
        if (build == running || (i && pick->rows[i - 1].build == build))
            continue;
        const struct addresses total = addresses_of(pick, build);
        if (judge_earlier(image_store_firmware(store, build), total))
            note_earlier_mismatch(notices, build);
        free(total.samples);
    }
}

struct findings {
    enum fit window, total;
    bool outside, live;
    bool flash_differs; /* in this file, for all that is known */
};

static enum trust next_trust(enum trust was, struct findings found)
{
    if (is_misfit(found.window) && found.total != FIT_COARSE)
        return TRUST_MISMATCHED;
    if (found.flash_differs)
        return TRUST_FLASH_DIFFERS;
    const bool fits_now = found.live && found.window == FIT_GOOD;
    if (was == TRUST_REGAINED || (was != TRUST_WHOLE && fits_now))
        return was == TRUST_REGAINED || is_misfit(found.total) ? TRUST_REGAINED : TRUST_WHOLE;
    if (is_misfit(found.total) || (was == TRUST_MISMATCHED && found.live && found.window == FIT_UNKNOWN))
        return TRUST_MISMATCHED;
    return found.outside ? TRUST_OUTSIDE : TRUST_WHOLE;
}

static void judge_running(struct diagnostic_list *notices, const struct firmware *firmware,
                          struct addresses window, struct addresses total, struct elf_evidence evidence)
{
    const bool from_probe = is_from_probe(notices);
    const size_t files = firmware_file_count(firmware);
    const bool outside = fit_is_outside(firmware, total.samples, total.count);
    const char *mismatched = NULL;
    bool any_outside = false;
    for (size_t file = 0; file < files; file++) {
        struct findings found = {fit_of(firmware, file, window), fit_of(firmware, file, total), outside,
                                 evidence.live, false};
        found.flash_differs = from_probe && (files == 1 || found.total != FIT_GOOD);
        const enum trust trust = next_trust(firmware_trust(firmware, file), found);
        firmware_set_trust(firmware, file, trust);
        if (trust == TRUST_MISMATCHED && !mismatched)
            mismatched = name_of_file(firmware_path(firmware, file));
        if (trust == TRUST_REGAINED)
            note_earlier_mismatch(notices, evidence.build);
        any_outside |= trust == TRUST_OUTSIDE;
    }
    if (mismatched && !from_probe)
        diagnostics_set(notices, "elf-mismatch", SEVERITY_WARNING,
                        OWN_WORDS
                        "%.80s, so it is not the code that ran. Its names and lines are withheld. Give "
                        "the ELF file of the build that ran, or flash this one.",
                        mismatched);
    else if (!from_probe)
        diagnostics_withdraw(notices, "elf-mismatch");
    if (any_outside)
        diagnostics_set(notices, "outside-elf", SEVERITY_WARNING,
                        "Most samples lie outside the ELF file, so its names are withheld. It may be another "
                        "firmware's, or need an offset as in -e app.elf@0x8000; or the core runs a "
                        "bootloader or ROM code.");
    else
        diagnostics_withdraw(notices, "outside-elf");
}

void elf_check_window(struct diagnostic_list *notices, struct image_store *store,
                      struct elf_evidence evidence)
{
    struct pick *recent = pick_from_table(evidence.window), *all = pick_from_table(evidence.total);
    const struct addresses window = addresses_of(recent, evidence.build),
                           total = addresses_of(all, evidence.build);
    judge_running(notices, image_store_firmware(store, evidence.build), window, total, evidence);
    judge_earlier_builds(notices, store, all, evidence.build);
    free(window.samples);
    free(total.samples);
    free(recent);
    free(all);
}

void elf_check_events(const struct firmware *firmware, const struct event *events, size_t count)
{
    if (!firmware_file_count(firmware))
        return;
    struct pick *pick = pick_new(0);
    for (const struct event *event = events; event < events + count; event++)
        if (event->kind == PACKET_SAMPLE && event->stamp != STAMP_DOUBTED)
            pick_offer(pick, (struct sample_count){.address = event->value, .count = 1});
    const struct addresses addresses = addresses_of(pick_sorted(pick), 0);
    for (size_t file = 0; file < firmware_file_count(firmware); file++)
        if (is_misfit(fit_of(firmware, file, addresses)))
            firmware_set_trust(firmware, file, TRUST_MISMATCHED);
    free(addresses.samples);
    free(pick);
}

void elf_check_saved(struct image_store *store, const struct figures *total)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < total->sample_rows; i++)
        samples += is_code(total->samples[i]) ? total->samples[i].count : 0;
    struct pick *pick = pick_new(samples);
    for (size_t i = 0; i < total->sample_rows; i++)
        pick_offer(pick, total->samples[i]);
    struct diagnostic_list *notices = must_calloc(1, sizeof *notices);
    const struct diagnostic *mismatch = figures_diagnostic(total, "elf-mismatch");
    if (mismatch)
        notices->items[notices->count++] = *mismatch;
    const struct addresses addresses = addresses_of(pick_sorted(pick), total->build);
    judge_running(notices, image_store_firmware(store, total->build), addresses, addresses,
                  (struct elf_evidence){.build = total->build});
    judge_earlier_builds(notices, store, pick, total->build);
    free(addresses.samples);
    free(notices);
    free(pick);
}
