#include "probe/swo/swo_link.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#define VARY_NS (400 * NS_PER_MS)
#define GARBLED_BATCHES_FOR_NOISE 10
#define GARBLED_BATCHES_TO_REVIEW 16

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

static uint32_t given(const struct swo_link *link, enum setting key)
{
    return (uint32_t)MIN_OF(settings_get(&link->options->settings, key, 0), UINT32_MAX);
}

static bool guesses_core_clock(const struct swo_link *link)
{
    return clock_choice_count_guesses(&link->clock, link->target) > 1;
}

bool swo_link_find_clock(struct swo_link *link)
{
    const uint32_t first_guess = link->clock.guesses[0];
    link->turns = (struct turns){.dither = link->turns.dither};
    link->clock.given = given(link, SETTING_CLOCK_HZ);
    link->clock.given_baud = given(link, SETTING_BAUD);
    if (!clock_choice_find(&link->clock, link->target, link->feed))
        return false;
    /* With the user and the chip agreed, the first noise is no cause to measure again. */
    link->baud_search.remeasured |=
        link->clock.given && !link->clock.is_contradicted && link->clock.found.basis == CLOCK_MEASURED;
    if (guesses_core_clock(link) && link->clock.guesses[0] != first_guess)
        link->baud_search.trace_clock = 0;
    return true;
}

static uint32_t trace_clock_of(const struct swo_link *link)
{
    return target_trace_clock(link->target, link->clock.hertz,
                              guesses_core_clock(link) ? 0 : link->baud_search.trace_clock);
}

static void start_variables(struct swo_link *link)
{
    if (given(link, SETTING_TASK_SOURCE) == TASKS_COMPARATOR)
        link->variables.reserved = (uint8_t)(1U << given(link, SETTING_TASK_INDEX) % TRACING_COMPARATORS);
    variable_tracer_start(&link->variables, link->target, link->feed);
}

static void start_counters(struct swo_link *link)
{
    link->counters.target = link->target;
    link->counters.feed = link->feed;
    link->counters.clock_hz = link->clock.hertz;
    link->counters.baud = link->capture.baud;
    counter_turns_start(&link->counters);
}

static void set_period(struct swo_link *link, uint32_t period)
{
    link->vary_due = host_now_ns() + VARY_NS;
    feed_setting(link->feed, SETTING_SAMPLE_PERIOD, period);
    target_set_sampling(link->target, period);
}

static bool chooses_period(const struct swo_link *link)
{
    return !link->target->options.sample_period && !link->target->options.no_setup;
}

static void tell_sampling_is_off(struct swo_link *link, const char *cause)
{
    feed_notice(link->feed, "sampling-off", true,
                "PC samples come from polls, more slowly and with no context: %s. Use a "
                "faster probe or a higher --baud, or insist with --sample-period 16384.",
                cause);
}

static void start_sampling(struct swo_link *link)
{
    const uint32_t requested = link->target->options.sample_period;
    const bool shares_usb =
        link->target->turn == TURN_SAMPLED && link->target->bus.adapter->quirks.slows_polls;
    link->sample_rate = sample_rate_start(link->clock.hertz, link->capture.baud / (shares_usb ? 2 : 1));
    feed_withdraw(link->feed, "sampling-slowed");
    feed_withdraw(link->feed, "sampling-off");
    if (chooses_period(link) && link->turns.plan.lacks_samples) {
        link->sample_rate.period = 0;
        tell_sampling_is_off(link, "exception packets need the whole link");
    } else if (chooses_period(link) && !link->sample_rate.period) {
        tell_sampling_is_off(link, "even at their slowest they alone would nearly fill the link");
    }
    set_period(link, chooses_period(link)        ? sample_rate_next_period(&link->sample_rate)
                     : requested == SAMPLING_OFF ? 0
                                                 : requested);
}

static bool follow_encoding(struct bus *bus, enum swo_encoding encoding)
{
    struct adapter *adapter = bus->adapter;
    if (!bus_fine(bus) || adapter->quirks.encoding == encoding)
        return bus_fine(bus);
    if (!adapter->quirks.has_other_encoding)
        return bus_fail(bus,
                        "the firmware has set SWO to %s, but the %s captures only %s. Change TPIU_SPPR, or "
                        "leave out --no-setup.",
                        encoding_name(encoding), adapter->name, encoding_name(adapter->quirks.encoding));
    return bus_record(bus, adapter->capture->use_encoding(adapter, encoding, &bus->error));
}

static uint32_t prescaler_of(struct bus *bus)
{
    return 1U << 2 * ((bus_read(bus, ITM_TCR) & TCR_PRESCALE) >> 8);
}

/* Returns whether the prescaler is as it was. */
static bool tell_firmwares_choices(struct swo_link *link)
{
    struct bus *bus = &link->target->bus;
    const uint32_t prescaler = prescaler_of(bus);
    const uint32_t period = sample_period_of(bus_read(bus, DWT_CTRL));
    const bool as_before = prescaler == link->prescaler;
    if (!bus_fine(bus))
        return true;
    if (!as_before)
        feed_setting(link->feed, SETTING_PRESCALER, prescaler);
    if (!as_before || period != link->sample_period)
        feed_setting(link->feed, SETTING_SAMPLE_PERIOD, period);
    link->prescaler = prescaler;
    link->sample_period = period;
    return as_before;
}

bool swo_link_follow_firmware(struct swo_link *link)
{
    return !link->target->options.no_setup || tell_firmwares_choices(link);
}

/* The firmware has set up trace, so its registers say what will come. */
static bool listen(struct swo_link *link)
{
    struct target *target = link->target;
    struct bus *bus = &target->bus;
    const struct memory_port port =
        target->chip->swo_unit && !target->chip->swo_unit_is_cores ? target->journal.system_port : bus->port;
    const uint32_t control = bus_read(bus, ITM_TCR);
    if (!(bus_read(bus, DEMCR) & DEMCR_TRCENA) || !(control & TCR_ITMENA))
        return bus_fail(
            bus,
            "the firmware has not turned the ITM on, so there is nothing to listen to. Leave out --no-setup, "
            "and itmtop sets it up.");
    const bool manchester = (bus_read_on(bus, port, target->device->tpiu + TPIU_SPPR) & 3) == SPPR_MANCHESTER;
    const enum swo_encoding encoding = manchester ? SWO_MANCHESTER : SWO_NRZ;
    if (!follow_encoding(bus, encoding))
        return false;
    uint32_t baud = given(link, SETTING_BAUD);
    if (!baud)
        baud = encoding_bit_clock(encoding, trace_clock_of(link)) /
               ((bus_read_on(bus, port, target->device->tpiu + TPIU_ACPR) & 0xffff) + 1);
    tell_firmwares_choices(link);
    if (control & TCR_SWOENA)
        feed_notice(link->feed, "swo-timestamps", true,
                    "The firmware sets ITM_TCR.SWOENA, which makes timestamps count the link's bits and not "
                    "cycles, so times are withheld. Clear it, or leave out --no-setup.");
    task_tracer_start(&link->tasks, target, link->feed);
    start_variables(link);
    return capture_start(&link->capture, bus, baud);
}

static bool start_capture(struct swo_link *link)
{
    struct target *target = link->target;
    const uint32_t exact = given(link, SETTING_BAUD);
    struct swo_rate rate;
    if (target->bus.adapter->quirks.is_on_chip)
        return capture_start(&link->capture, &target->bus, target->bus.adapter->swo.highest_baud);
    /* A line of the port carries a bit in each cycle of the trace clock; a byte on SWO would take ten. */
    if (target->options.instructions.parallel_width)
        return target_open_parallel_port(target) &&
               capture_start(&link->capture, &target->bus,
                             trace_clock_of(link) / 8 * 10 * target->options.instructions.parallel_width);
    return target_choose_rate(target, trace_clock_of(link),
                              exact ? exact : link->baud_search.top_baud >> link->baud_search.halvings, exact,
                              &rate) &&
           target_set_rate(target, rate) && capture_start(&link->capture, &target->bus, rate.baud);
}

/*
 * What the user or the firmware asked for needs its timestamps, and the exceptions around it. A chip's buffer
 * hides any number of entries behind one overflow, so no rate would follow from counting through it.
 */
static bool may_take_turns(const struct swo_link *link)
{
    const struct target *target = link->target;
    const struct target_options *asked = &target->options;
    return !target->monitor_times_interrupts && !target->bus.adapter->quirks.is_on_chip && !asked->no_turns &&
           !target->etm_uses_link && !asked->no_setup && !asked->counters && !asked->variables.count &&
           !target->times_functions && !(asked->ports | hooks_ports(&target->info->hooks)) &&
           (!asked->sample_period || asked->sample_period == SAMPLING_OFF) && link->clock.told;
}

static struct link_state state_of(const struct swo_link *link)
{
    const struct target *target = link->target;
    const bool samples_fit =
        chooses_period(link) && sample_rate_start(link->clock.hertz, link->capture.baud).period;
    return (struct link_state){.now = host_now_ns(),
                               .baud = link->capture.baud,
                               .heard = link->capture.heard,
                               .passed = link->capture.passed,
                               .reads = target->icsr_reads,
                               .handler_reads = target->handler_reads,
                               .has_samples = chooses_period(link) && link->sample_rate.period,
                               .can_sample = samples_fit || link->tasks.is_crowded_out};
}

static bool omits_exceptions(const struct swo_link *link)
{
    return link->target->monitor_times_interrupts || function_timer_omits_exceptions(&link->functions);
}

static void choose_turn(struct swo_link *link)
{
    struct target *target = link->target;
    if (!may_take_turns(link))
        link->turns = (struct turns){.dither = link->turns.dither};
    const enum turn turn = omits_exceptions(link) ? TURN_SAMPLED : link->turns.plan.turn;
    if (turn != target->turn)
        task_tracer_make_room(&link->tasks, target, turn != TURN_COUNTED, link->feed);
    target->turn = turn;
    target->prescaler = link->turns.plan.prescaler;
    link->has_had_turns |= turn != TURN_TIMED;
}

/* Once trace is on, and before any of it is passed on. */
static void tell_turn(struct swo_link *link)
{
    struct target *target = link->target;
    struct settings settings = {0};
    settings_set(&settings, SETTING_PRESCALER, target->prescaler > 1 ? prescaler_of(&target->bus) : 1);
    if (link->has_had_turns) {
        const uint32_t reload = bus_read(&target->bus, SYST_RVR) & SYST_COUNT;
        settings_set(&settings, SETTING_TURN, target->turn);
        settings_set(&settings, SETTING_IS_COUNTING, link->turns.is_counting);
        settings_set(&settings, SETTING_CLOCK_IS_STEADY,
                     clock_choice_steady_hertz(&link->clock, target) != 0);
        settings_set(&settings, SETTING_TICK_CYCLES, reload ? reload + 1 : 0);
    }
    feed_settings(link->feed, &settings);
    const struct link_state state = state_of(link);
    turns_begin(&link->turns, &state);
}

static bool set_up(struct swo_link *link)
{
    struct target *target = link->target;
    if (!start_capture(link))
        return false;
    function_timer_start(&link->functions);
    choose_turn(link);
    task_tracer_start(&link->tasks, target, link->feed);
    start_variables(link);
    target_start_trace(target);
    start_sampling(link);
    tell_turn(link);
    return bus_fine(&target->bus);
}

/* A guess at the trace clock that cannot give the user's baud rate is wrong, and no cause to refuse that. */
static void skip_unfit_trace_clocks(struct swo_link *link)
{
    struct baud_search *search = &link->baud_search;
    unsigned first = search->trace_clocks, end = 0;
    for (unsigned guess = search->trace_clocks; guess--;) {
        if (target_can_make(link->target, target_trace_clock(link->target, link->clock.hertz, guess),
                            given(link, SETTING_BAUD))) {
            end = MAX_OF(end, guess + 1);
            first = guess >= search->trace_clock || first == search->trace_clocks ? guess : first;
        }
    }
    search->trace_clocks = end ? end : search->trace_clocks;
    search->trace_clock = end ? first : 0;
}

bool swo_link_start(struct swo_link *link)
{
    struct target *target = link->target;
    link->baud_search.trace_clocks = guesses_core_clock(link)
                                         ? clock_choice_count_guesses(&link->clock, target)
                                         : target_count_trace_clocks(target);
    link->baud_search.top_baud =
        given(link, SETTING_BAUD) || target->options.no_setup || target->options.instructions.parallel_width
            ? 0
            : target->bus.adapter->swo.trusted_baud;
    link->baud_search.trace_clock %= link->baud_search.trace_clocks;
    if (guesses_core_clock(link))
        clock_choice_try(&link->clock, link->baud_search.trace_clock, link->feed);
    else if (given(link, SETTING_BAUD) && !target->options.no_setup)
        skip_unfit_trace_clocks(link);
    link->settled_from = link->capture.passed;
    capture_stop(&link->capture, &target->bus);
    if (target->bus.adapter->capture->use_clock)
        target->bus.adapter->capture->use_clock(target->bus.adapter, trace_clock_of(link));
    if (!trace_clock_of(link) && !(target->options.no_setup && given(link, SETTING_BAUD)))
        return target_fail_for_no_clock(target);
    if (!target_prepare_swo(target) || !(target->options.no_setup ? listen(link) : set_up(link)))
        return false;
    feed_setting(link->feed, SETTING_BAUD, target->bus.adapter->quirks.is_on_chip ? 0 : link->capture.baud);
    if (target->bus.adapter->quirks.encoding == SWO_MANCHESTER)
        feed_setting(link->feed, SETTING_IS_MANCHESTER, 1);
    if (target->bus.adapter->quirks.encoding == SWO_MANCHESTER && link->baud_search.trace_clocks > 1) {
        feed_setting(link->feed, SETTING_BAUD_IS_GUESSED, 1);
        feed_notice(
            link->feed, "baud-unsure", false,
            "A probe may follow Manchester at any rate, so clean trace does not prove this chip's trace "
            "clock. The baud rate is a guess, so the link's use is withheld. Give --trace-clock.");
    }
    start_counters(link);
    return true;
}

static void follow_advice(struct swo_link *link, enum baud_search_advice advice)
{
    feed_gap(link->feed, GAP_SET_UP);
    /* Another round of all the guesses at each lower rate takes too long to show nothing meanwhile. */
    link->is_all_noise |=
        advice == BAUD_SEARCH_GIVE_UP || (advice == BAUD_SEARCH_REMEASURE && !link->clock.told);
    if (advice == BAUD_SEARCH_REMEASURE) {
        capture_stop(&link->capture, &link->target->bus);
        swo_link_find_clock(link);
    }
    if (!swo_link_start(link))
        return;
    if (link->baud_search.halvings)
        feed_notice(link->feed, "baud-lowered", false,
                    "Trace was not clean at a higher rate, so it now runs at %.4g Mbaud. A shorter SWO wire "
                    "with a ground beside it would allow more.",
                    link->capture.baud / 1e6);
    else
        feed_withdraw(link->feed, "baud-lowered");
}

static bool change_turn(struct swo_link *link)
{
    feed_gap(link->feed, GAP_SET_UP);
    swo_link_start(link);
    return true;
}

static bool review_turns(struct swo_link *link, const struct trace_health *health)
{
    const struct link_state state = state_of(link);
    const bool was_counting = link->turns.is_counting;
    const bool is_waiting =
        link->awaits_route && link->target->turn == TURN_TIMED && !link->turns.plan.lacks_samples;
    if (may_take_turns(link) && !is_waiting && turns_review(&link->turns, health, &state))
        return change_turn(link);
    if (link->turns.is_counting != was_counting)
        feed_setting(link->feed, SETTING_IS_COUNTING, link->turns.is_counting);
    return false;
}

bool swo_link_keep_turns(struct swo_link *link)
{
    const struct link_state state = state_of(link);
    const struct trace_plan *plan = &link->turns.plan;
    if (!link->capture.baud)
        return false;
    if (function_timer_wants_restart(&link->functions))
        return change_turn(link);
    if (plan->turn == TURN_TIMED && !plan->lacks_samples)
        return !link->target->options.no_setup && !link->target->monitor_times_interrupts &&
               omits_exceptions(link) != (link->target->turn == TURN_SAMPLED) && change_turn(link);
    return (!may_take_turns(link) || turns_keep(&link->turns, &state)) && change_turn(link);
}

static void review_period(struct swo_link *link, const struct trace_health *health)
{
    if (function_timer_omits_exceptions(&link->functions) && link->sample_rate.period &&
        (health->overflows || health->late_timestamps)) {
        link->sample_rate.period = 0;
        link->settled_from = link->capture.passed;
        set_period(link, 0);
        tell_sampling_is_off(link, "the calls of a timed function need the whole link");
    }
    const enum sample_rate_change change = sample_rate_review(&link->sample_rate, health);
    if (change == SAMPLE_RATE_STEADY)
        return;
    link->settled_from = link->capture.passed;
    set_period(link, sample_rate_next_period(&link->sample_rate));
    if (change == SAMPLE_RATE_SLOWED) {
        feed_notice(link->feed, "sampling-slowed", false,
                    "PC sampling was slowed to about one sample in %u cycles, since bursts of trace had to "
                    "wait for the link.",
                    link->sample_rate.period);
    } else if (change == SAMPLE_RATE_STOPPED) {
        feed_withdraw(link->feed, "sampling-slowed");
        tell_sampling_is_off(link, "bursts of trace kept overflowing the chip's FIFO, which they can do "
                                   "however little of the link is used on average");
    }
}

void swo_link_audit(struct swo_link *link)
{
    if (link->capture.baud)
        capture_audit(&link->capture, &link->target->bus,
                      clock_choice_steady_hertz(&link->clock, link->target));
}

void swo_link_excuse(struct swo_link *link)
{
    link->is_excused = true;
    link->baud_search.recent_damage = 0;
    link->capture.garbled = link->capture.garbled_in_a_row = 0;
}

bool swo_link_review(struct swo_link *link, const struct trace_health *health)
{
    if (health->first_byte < link->settled_from || !link->capture.baud)
        return false;
    struct trace_health heard = *health;
    heard.damage += link->capture.garbled;
    link->capture.garbled = 0;
    const bool is_excused = link->is_excused && heard.damage && !heard.noise;
    link->is_excused = false;
    if (is_excused)
        return false;
    const bool is_clean = !heard.noise && !heard.damage && heard.cycles;
    /* At a wrong guess some bytes may decode. With --no-setup true trace may lack timestamps, too. */
    if (guesses_core_clock(link) && !link->clock.told)
        heard.noise |= heard.damage || (!heard.cycles && !link->target->options.no_setup);
    clock_choice_hear(&link->clock, link->target, is_clean, link->feed);
    task_tracer_review(&link->tasks, link->target, health, link->feed);
    const enum baud_search_advice advice = baud_search_review(&link->baud_search, &heard);
    if (advice != BAUD_SEARCH_KEEP) {
        follow_advice(link, advice);
        return true;
    }
    if (health->noise)
        return false;
    link->is_all_noise = false;
    link->recent_overflows = (uint8_t)(link->recent_overflows << 1 | (health->overflows != 0));
    const enum flood_status flood =
        flood_review(&link->flood, health, &link->tasks, &link->variables, link->target, link->feed);
    if (flood == FLOOD_ACTED)
        link->settled_from = link->capture.passed;
    if (flood != FLOOD_NONE)
        return false;
    if (review_turns(link, health))
        return true;
    const bool samples_can_yield = chooses_period(link) && sample_rate_can_yield(&link->sample_rate);
    if (!counter_turns_review(&link->counters, health, samples_can_yield) && chooses_period(link))
        review_period(link, health);
    return false;
}

bool swo_link_review_capture(struct swo_link *link)
{
    struct capture *capture = &link->capture;
    const struct trace_health health = {.damage = capture->garbled,
                                        .noise = capture->garbled_in_a_row >= GARBLED_BATCHES_FOR_NOISE};
    if (!health.noise && health.damage < GARBLED_BATCHES_TO_REVIEW)
        return false;
    capture->garbled = 0;
    capture->garbled_in_a_row = MIN_OF(capture->garbled_in_a_row, 1);
    const enum baud_search_advice advice = baud_search_review(&link->baud_search, &health);
    if (advice != BAUD_SEARCH_KEEP)
        follow_advice(link, advice);
    return advice != BAUD_SEARCH_KEEP;
}

bool swo_link_needs_polls(const struct swo_link *link)
{
    return link->recent_overflows || link->target->turn != TURN_TIMED ||
           (chooses_period(link) && !link->sample_rate.period);
}

void swo_link_vary_sampling(struct swo_link *link)
{
    /* With no exceptions, and samples that keep no phase, the pause for a new period would look like a halt.
     */
    if (omits_exceptions(link) && link->clock.is_written)
        return;
    if (chooses_period(link) && link->capture.baud && link->sample_rate.period &&
        host_now_ns() >= link->vary_due)
        set_period(link, sample_rate_next_period(&link->sample_rate));
}
