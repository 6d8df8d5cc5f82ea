#include "probe/swo/baud_search.h"

enum {
    LEAST_BAUD = 200000,     /* any wiring carries this */
    DAMAGE_TO_STEP_DOWN = 3, /* of the last eight reports: a single glitch says nothing of the rate */
    REST_REPORTS = 40,
};

static bool step_down(struct baud_search *search)
{
    if (search->top_baud >> (search->halvings + 1) < LEAST_BAUD)
        return false;
    search->halvings++;
    search->recent_damage = 0;
    return true;
}

static enum baud_search_advice try_next(struct baud_search *search)
{
    if (search->rest) {
        search->rest--;
        return BAUD_SEARCH_KEEP;
    }
    const bool untried_clocks = !search->was_clean && search->trace_clock + 1 < search->trace_clocks;
    if (!search->remeasured && !untried_clocks) {
        search->remeasured = true;
        return BAUD_SEARCH_REMEASURE;
    }
    if (search->was_clean) { /* what worked has stopped working, so nothing is known */
        *search = (struct baud_search){search->trace_clocks, search->top_baud, .remeasured = true};
        return BAUD_SEARCH_RETRY;
    }
    search->trace_clock = untried_clocks ? search->trace_clock + 1 : 0;
    if (untried_clocks || step_down(search))
        return BAUD_SEARCH_RETRY;
    *search = (struct baud_search){search->trace_clocks, search->top_baud, .rest = REST_REPORTS};
    return BAUD_SEARCH_GIVE_UP;
}

enum baud_search_advice baud_search_review(struct baud_search *search, const struct trace_health *health)
{
    if (health->noise)
        return try_next(search);
    search->recent_damage = (uint8_t)(search->recent_damage << 1 | (health->damage != 0));
    if (!health->damage) {
        search->was_clean = true;
        search->remeasured = false;
        search->rest = 0;
    }
    /* Several faults in one report are no glitch either. */
    const bool dirty =
        __builtin_popcount(search->recent_damage) >= DAMAGE_TO_STEP_DOWN || health->damage >= 16;
    return dirty && step_down(search) ? BAUD_SEARCH_RETRY : BAUD_SEARCH_KEEP;
}
