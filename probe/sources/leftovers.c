#include "probe/sources/leftovers.h"

#include "probe/debug/registers.h"

#include <stdio.h>
#include <unistd.h>

/* The bus is a copy, so that a failure here shows again, with its own cause, in the set-up that follows. */
static struct target target_of(const struct target *target, const struct left_journal *left)
{
    struct target former = *target;
    former.journal = left->journal;
    former.options.no_setup = false;
    former.comparator = NO_COMPARATOR;
    if (left->unsure >= former.journal.count)
        return former;
    struct journal_entry *entry = &former.journal.entries[left->unsure];
    if (entry->change.kind == CHANGE_BITS || entry->change.kind == CHANGE_FIELD) {
        const uint32_t value = entry->change.value;
        entry->change.value = entry->found & entry->change.mask;
        if (!journal_holds(&former.journal, &former.bus, entry->change.address, entry->change.mask))
            entry->change.value = value;
    }
    return former;
}

/* Forgets each comparator that someone else has set since. Returns whether any of ours is as it was left. */
static bool keeps_a_comparator(struct target *former)
{
    struct journal *journal = &former->journal;
    const uint32_t mask = comparator_function_mask(former->core.architecture);
    bool kept = false;
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        const bool has_address = journal_holds(journal, &former->bus, DWT_COMP(number), UINT32_MAX);
        const bool is_on = bus_read(&former->bus, DWT_FUNCTION(number)) & 0xf;
        if (has_address && is_on && journal_holds(journal, &former->bus, DWT_FUNCTION(number), mask)) {
            kept = true;
        } else if (is_on) {
            journal_forget(journal, DWT_COMP(number));
            journal_forget(journal, DWT_MASK(number));
            journal_forget(journal, DWT_FUNCTION(number));
        }
    }
    return kept;
}

/*
 * The power may have been off since, and then a bit with our value is the firmware's or a debugger's. A reset
 * spares the DWT and the ITM, so their registers tell whether it was.
 */
static bool is_as_left(struct target *former)
{
    struct journal *journal = &former->journal;
    return keeps_a_comparator(former) || (!journal_find_broken(journal, &former->bus, DEMCR) &&
                                          !journal_find_broken(journal, &former->bus, DWT_CTRL) &&
                                          !journal_find_broken(journal, &former->bus, ITM_TCR));
}

static bool undo(struct target *former, const struct left_journal *left)
{
    keeps_a_comparator(former);
    return target_restore(former) && unlink(left->path) == 0;
}

bool leftovers_undo(const struct target *target, const struct left_journal *left)
{
    struct target former = target_of(target, left);
    return undo(&former, left);
}

bool leftovers_take_over(struct target *target, const char *input, struct error *why)
{
    struct journal_owner owner = {.dpidr = target->device->dpidr,
                                  .swd_hz = target->options.swd_hz,
                                  .part = target->core.part,
                                  .ap = target->bus.port.ap,
                                  .core = target->core.number};
    struct left_journal left;
    if (target->options.no_setup || (target->journal.file && target->journal.count))
        return true;
    snprintf(owner.input, sizeof owner.input, "%s", input);
    journal_file_close(&target->journal, false);
    /* Through a server another itmtop may be running on what was left. A probe on USB has only one user. */
    const bool is_shared = target->bus.adapter->is_shared;
    for (bool is_in_use; journal_file_find(&owner, &left, &is_in_use) && !(is_shared && is_in_use);) {
        struct target former = target_of(target, &left);
        if (is_as_left(&former) ? !undo(&former, &left) : !bus_fine(&former.bus) || unlink(left.path) != 0)
            break;
    }
    return journal_file_open(&target->journal, &owner, why);
}
