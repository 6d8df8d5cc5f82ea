#include "src/kernel/timing_plan.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/elf/demangle.h"
#include "src/elf/function_flow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BODY_LIMIT = 8,
    CALLEE_LIMIT = 2048, /* past so many, the rest may be anything */
    CHOICES_SHOWN = 6,
};

struct name_search {
    const char *name;
    bool is_exact; /* some function has the very name, so that the optimiser's copies do not count */
    size_t count;
    const struct function *found[CHOICES_SHOWN];
};

static void try_name(void *context, const struct function *function)
{
    struct name_search *search = context;
    const size_t length = strlen(search->name);
    if (strncmp(function->name, search->name, length) != 0)
        return;
    char *plain = without_clone_suffix(function->name);
    const bool is_exact = !function->name[length];
    const bool fits = is_exact || (strlen(plain) >= length && (!plain[length] || plain[length] == '('));
    free(plain);
    if (!fits || (search->is_exact && !is_exact))
        return;
    search->count = is_exact && !search->is_exact ? 0 : search->count;
    search->is_exact = is_exact;
    if (search->count < CHOICES_SHOWN)
        search->found[search->count] = function;
    search->count++;
}

static const struct function *function_from(const struct firmware *firmware, uint32_t address)
{
    const struct function *function = firmware_function_at(firmware, address & ~1U);
    return function && function->address == (address & ~1U) ? function : NULL;
}

static const struct function *find_function(const struct firmware *firmware, const char *name,
                                            struct error *error)
{
    struct name_search search = {.name = name};
    char *end, choices[CHOICES_SHOWN * 80] = "";
    const unsigned long long number = strtoull(name, &end, 16);
    uint32_t address = (uint32_t)number;
    const bool is_address = strncmp(name, "0x", 2) == 0 && !*end && number <= UINT32_MAX;
    firmware_visit_functions(firmware, try_name, &search);
    if (search.count == 1)
        return search.found[0];
    /* An alias, or a linkage name. */
    if (!search.count && (is_address || firmware_symbol(firmware, name, &address)) &&
        function_from(firmware, address))
        return function_from(firmware, address);
    for (size_t i = 0; i < MIN_OF(search.count, CHOICES_SHOWN); i++)
        snprintf(choices + strlen(choices), sizeof choices - strlen(choices), "%s0x%08" PRIx32 " (%.60s)",
                 i ? ", " : "", search.found[i]->address, search.found[i]->name);
    if (search.count)
        error_usage(error, "%.60s is not timed: the name fits several functions. Give one of %s.", name,
                    choices);
    else
        error_usage(error,
                    "%.60s is not timed: the ELF file has no such function. If the compiler has inlined it, "
                    "declare it __attribute__((noinline)).",
                    name);
    return NULL;
}

/* A function and all that it reaches by tail calls. */
struct body {
    const struct firmware *firmware;
    const struct function *functions[BODY_LIMIT];
    struct departures departures[BODY_LIMIT];
    size_t count;
};

static size_t index_among(const struct function *const *functions, size_t count,
                          const struct function *wanted)
{
    size_t index = 0;
    while (index < count && functions[index] != wanted)
        index++;
    return index;
}

static bool goes_elsewhere(const struct departure *departure)
{
    return departure->kind == DEPARTURE_JUMP || departure->kind == DEPARTURE_FALL;
}

/* Returns why it cannot be followed, or NULL. */
static const char *gather_body(struct body *body)
{
    for (size_t i = 0; i < body->count; i++) {
        const struct departures found = body->departures[i] =
            function_departures(body->firmware, body->functions[i]);
        for (const struct departure *it = found.items; it && it < found.items + found.count; it++) {
            const struct function *next = firmware_function_at(body->firmware, it->target);
            if (it->kind == DEPARTURE_POINTER_JUMP)
                return "it ends in a jump through a pointer, so its exits are not known.";
            if (it->kind == DEPARTURE_UNKNOWN || (goes_elsewhere(it) && !next))
                return "its instructions cannot all be followed.";
            if (!goes_elsewhere(it))
                continue;
            if (it->target == body->functions[0]->address)
                return "a loop leads back to its first instruction, so a call cannot be told from a lap.";
            if (index_among(body->functions, body->count, next) < body->count)
                continue;
            if (body->count == BODY_LIMIT)
                return "it ends in too many tail calls.";
            body->functions[body->count++] = next;
        }
    }
    return NULL;
}

/* What calls from a part of the body can lead to. */
struct reach {
    bool has_entry, has_tail, has_pointers, has_sleep;
};

struct callees {
    const struct function *functions[CALLEE_LIMIT];
    size_t count;
    struct reach reach;
};

static void note_callees(struct callees *callees, const struct firmware *firmware, struct departures found,
                         bool with_jumps)
{
    for (const struct departure *it = found.items; it && it < found.items + found.count; it++) {
        callees->reach.has_sleep |= it->kind == DEPARTURE_SLEEP;
        callees->reach.has_pointers |= it->kind == DEPARTURE_POINTER_CALL ||
                                       it->kind == DEPARTURE_POINTER_JUMP || it->kind == DEPARTURE_UNKNOWN;
        if (it->kind != DEPARTURE_CALL && !(with_jumps && goes_elsewhere(it)))
            continue;
        const struct function *callee = firmware_function_at(firmware, it->target);
        if (!callee || callees->count == CALLEE_LIMIT)
            callees->reach.has_pointers = true;
        else if (index_among(callees->functions, callees->count, callee) == callees->count)
            callees->functions[callees->count++] = callee;
    }
}

/* From the body's functions `first` up to `end`. */
static struct reach find_reach(const struct body *body, size_t first, size_t end)
{
    struct callees *callees = must_calloc(1, sizeof *callees);
    for (size_t i = first; i < end; i++)
        note_callees(callees, body->firmware, body->departures[i], false);
    for (size_t i = 0; i < callees->count; i++) {
        const size_t own = index_among(body->functions, body->count, callees->functions[i]);
        const struct departures found = function_departures(body->firmware, callees->functions[i]);
        callees->reach.has_entry |= own == 0;
        callees->reach.has_tail |= own > 0 && own < body->count;
        note_callees(callees, body->firmware, found, true);
        free(found.items);
    }
    const struct reach reach = callees->reach;
    free(callees);
    return reach;
}

static bool shares_tail(const struct body *body)
{
    for (size_t i = 1; i < body->count; i++) {
        const struct function_uses uses =
            function_find_uses(body->firmware, body->functions[i], body->functions, body->count);
        if (uses.is_called || uses.is_stored)
            return true;
    }
    return false;
}

static bool is_handler(const struct body *body)
{
    const struct function *function = body->functions[0];
    for (uint16_t exception = 2; exception < EXCEPTION_COUNT; exception++) {
        const struct handler handler = firmware_handler(body->firmware, exception, NULL);
        if (handler.names[0] && strcmp(handler.names[0], function->name) == 0)
            return !handler.shared && !function_find_uses(body->firmware, function, &function, 1).is_called;
    }
    return false;
}

/* Sites past the limit are only counted. */
static void add_site(struct timing_plan *plan, struct match_site site)
{
    if (plan->site_count < MATCH_SITE_LIMIT)
        plan->sites[plan->site_count] = site;
    plan->site_count++;
    plan->sites[0].traits |= site.traits;
}

/* `of_tail` has the traits of exits past a tail call. Returns why they cannot be traced, or NULL. */
static const char *add_exits(struct timing_plan *plan, const struct body *body, unsigned of_tail)
{
    for (size_t i = 0; i < body->count; i++) {
        const struct departures found = body->departures[i];
        for (const struct departure *it = found.items; it && it < found.items + found.count; it++) {
            const unsigned traits = (i ? of_tail : 0) | (it->is_conditional ? MATCH_IS_CONDITIONAL : 0);
            if (it->kind != DEPARTURE_RETURN)
                continue;
            if (it->address == plan->sites[0].address)
                return "it returns at its first instruction.";
            add_site(plan, (struct match_site){it->address, MATCH_EXIT, (uint8_t)traits});
        }
    }
    return plan->site_count > 1 ? NULL : "it never returns.";
}

/* Likewise. */
static const char *add_tail_calls(struct timing_plan *plan, struct departures found)
{
    for (const struct departure *it = found.items; it && it < found.items + found.count; it++) {
        if (!goes_elsewhere(it))
            continue;
        if (it->is_conditional || it->kind == DEPARTURE_FALL)
            return "it may end in a tail call to a function that it also calls.";
        add_site(plan, (struct match_site){it->address, MATCH_TAIL_CALL, 0});
    }
    return NULL;
}

/* Returns why the function cannot be timed, or NULL. */
static const char *fill_plan(struct timing_plan *plan, struct body *body)
{
    const char *obstacle = gather_body(body);
    if (obstacle)
        return obstacle;
    const struct reach before = find_reach(body, 0, 1), after = find_reach(body, 1, body->count);
    const bool is_shared = shares_tail(body), recurses = before.has_entry || after.has_entry;
    const bool has_pointers = before.has_pointers || after.has_pointers;
    if (is_shared && (recurses || after.has_tail || after.has_pointers))
        return "it ends in a tail call to a function that may run inside itself, so its return cannot be "
               "told "
               "from others. That function may be timed in its place.";
    const unsigned traits = (recurses ? MATCH_RECURSES : 0) | (has_pointers ? MATCH_CALLS_POINTERS : 0) |
                            (before.has_sleep || after.has_sleep ? MATCH_SLEEPS : 0) |
                            (is_handler(body) ? MATCH_IS_HANDLER : 0);
    add_site(plan, (struct match_site){body->functions[0]->address, MATCH_ENTRY, (uint8_t)traits});
    const unsigned awaits = before.has_tail || before.has_pointers ? MATCH_AWAITS_TAIL_CALL : 0;
    obstacle = add_exits(plan, body, is_shared ? MATCH_IS_SHARED | awaits : 0);
    if (!obstacle && is_shared && awaits)
        obstacle = add_tail_calls(plan, body->departures[0]);
    const bool may_nest = recurses || (has_pointers && !(traits & MATCH_IS_HANDLER));
    if (!obstacle && plan->sites[0].traits & MATCH_IS_CONDITIONAL && (is_shared || may_nest))
        return is_shared
                   ? "it has a conditional return and a tail call, and trace does not say which ended a call."
                   : "it has a conditional return and may call itself, and trace does not say which it did.";
    return obstacle;
}

/* Returns false. */
static bool refuse(const struct timing_plan *plan, enum plan_purpose purpose, const char *obstacle,
                   struct error *error)
{
    return purpose == PLAN_FOR_TRACING ? error_usage(error, "%.60s is not traced: %s", plan->name, obstacle)
                                       : error_usage(error, "%.60s is not timed: %s " SPAN_ADVICE, plan->name,
                                                     obstacle, plan->name, plan->name);
}

bool timing_plan_make(const struct firmware *firmware, const char *name, enum plan_purpose purpose,
                      struct timing_plan *plan, struct error *error)
{
    const char *option = purpose == PLAN_FOR_TRACING ? "--trace-function" : "--time-function";
    *plan = (struct timing_plan){0};
    if (!firmware)
        return error_usage(error, "%s needs the ELF file, to find %.60s in. A recording needs no %s.", option,
                           name, option);
    struct body body = {firmware, {find_function(firmware, name, error)}, .count = 1};
    if (!body.functions[0])
        return false;
    text_copy(plan->name, sizeof plan->name, body.functions[0]->name);
    const char *obstacle = fill_plan(plan, &body);
    for (size_t i = 0; i < body.count; i++)
        free(body.departures[i].items);
    if (obstacle)
        return refuse(plan, purpose, obstacle, error);
    if (plan->site_count <= MATCH_SITE_LIMIT)
        return true;
    struct error why;
    error_set(&why, "its entry and its exits need %zu comparators, and only %d can trace.", plan->site_count,
              MATCH_SITE_LIMIT);
    return refuse(plan, purpose, why.message, error);
}
