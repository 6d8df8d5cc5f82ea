#include "probe/swo/baud_search.h"

enum {
    LEAST_BAUD = 200000,     /* any wiring carries this */
    DAMAGE_TO_STEP_DOWN = 3, /* of the last eight reports: a single glitch says nothing of the rate */
    REST_REPORTS = 40,
};

static bool step_down(struct baud_search *baud_search)
{
    if (baud_search->top_baud >> (baud_search->halvings + 1) < LEAST_BAUD)
        return false;
    baud_search->halvings++;
    baud_search->recent_damage = 0;
    return true;
}

static enum baud_search_advice search(struct baud_search *baud_search)
{
    if (baud_search->rest) {
        baud_search->rest--;
        return BAUD_SEARCH_KEEP;
    }
    const bool untried_clocks =
        !baud_search->was_clean && baud_search->trace_clock + 1 < baud_search->trace_clocks;
    if (!baud_search->remeasured && !untried_clocks) {
        baud_search->remeasured = true;
        return BAUD_SEARCH_REMEASURE;
    }
    if (baud_search->was_clean) { /* what worked has stopped working, so nothing is known */
        *baud_search =
            (struct baud_search){baud_search->trace_clocks, baud_search->top_baud, .remeasured = true};
        return BAUD_SEARCH_RETRY;
    }
    baud_search->trace_clock = untried_clocks ? baud_search->trace_clock + 1 : 0;
    if (untried_clocks || step_down(baud_search))
        return BAUD_SEARCH_RETRY;
    *baud_search =
        (struct baud_search){baud_search->trace_clocks, baud_search->top_baud, .rest = REST_REPORTS};
    return BAUD_SEARCH_GIVE_UP;
}

enum baud_search_advice baud_search_review(struct baud_search *baud_search, const struct trace_health *health)
{
    if (health->noise)
        return search(baud_search);
    baud_search->recent_damage = (uint8_t)(baud_search->recent_damage << 1 | (health->damage != 0));
    if (!health->damage) {
        baud_search->was_clean = true;
        baud_search->remeasured = false;
        baud_search->rest = 0;
    }
    /* Several faults in one report are no glitch either. */
    const bool dirty =
        __builtin_popcount(baud_search->recent_damage) >= DAMAGE_TO_STEP_DOWN || health->damage >= 16;
    return dirty && step_down(baud_search) ? BAUD_SEARCH_RETRY : BAUD_SEARCH_KEEP;
}
