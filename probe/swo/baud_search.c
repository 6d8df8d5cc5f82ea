#include "probe/swo/baud_search.h"

enum {
    LEAST_BAUD = 200000,     /* any wiring carries this */
    DAMAGE_TO_STEP_DOWN = 3, /* of the last eight reports: a single glitch says nothing of the rate */
    REST_REPORTS = 40,
};

static bool step_down(struct tuner *tuner)
{
    if (tuner->top_baud >> (tuner->halvings + 1) < LEAST_BAUD)
        return false;
    tuner->halvings++;
    tuner->recent_damage = 0;
    return true;
}

static enum tuner_advice search(struct tuner *tuner)
{
    if (tuner->rest) {
        tuner->rest--;
        return TUNER_KEEP;
    }
    const bool untried_clocks = !tuner->was_clean && tuner->trace_clock + 1 < tuner->trace_clocks;
    if (!tuner->remeasured && !untried_clocks) {
        tuner->remeasured = true;
        return TUNER_REMEASURE;
    }
    if (tuner->was_clean) { /* what worked has stopped working, so nothing is known */
        *tuner = (struct tuner){tuner->trace_clocks, tuner->top_baud, .remeasured = true};
        return TUNER_RETRY;
    }
    tuner->trace_clock = untried_clocks ? tuner->trace_clock + 1 : 0;
    if (untried_clocks || step_down(tuner))
        return TUNER_RETRY;
    *tuner = (struct tuner){tuner->trace_clocks, tuner->top_baud, .rest = REST_REPORTS};
    return TUNER_GIVE_UP;
}

enum tuner_advice tuner_review(struct tuner *tuner, const struct trace_health *health)
{
    if (health->noise)
        return search(tuner);
    tuner->recent_damage = (uint8_t)(tuner->recent_damage << 1 | (health->damage != 0));
    if (!health->damage) {
        tuner->was_clean = true;
        tuner->remeasured = false;
        tuner->rest = 0;
    }
    /* Several faults in one report are no glitch either. */
    const bool dirty =
        __builtin_popcount(tuner->recent_damage) >= DAMAGE_TO_STEP_DOWN || health->damage >= 16;
    return dirty && step_down(tuner) ? TUNER_RETRY : TUNER_KEEP;
}
