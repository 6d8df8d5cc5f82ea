/* Timing a function by comparators: where they go, and what their matches come to. */
#include "probe/base/memory.h"
#include "src/kernel/timing_plan.h"
#include "src/snapshot/timed_function.h"
#include "src/symbols/image_store.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdio.h>
#include <string.h>

static void comparators_go_on_the_entry_and_on_every_exit(void **state)
{
    enum {
        AWAITED = MATCH_IS_SHARED | MATCH_AWAITS_TAIL_CALL
    };
    static const struct {
        const char *name;
        unsigned traits;
        struct {
            const char *label;
            unsigned role, traits;
        } sites[2];
    } cases[] = {
        {"data_in_code", 0, {{"data_in_code_1", MATCH_EXIT, 0}}},
        {"conditional",
         MATCH_IS_CONDITIONAL,
         {{"conditional_1", MATCH_EXIT, MATCH_IS_CONDITIONAL}, {"conditional_2", MATCH_EXIT, 0}}},
        {"tick_handler",
         MATCH_IS_HANDLER | MATCH_CALLS_POINTERS | MATCH_IS_CONDITIONAL,
         {{"tick_handler_1", MATCH_EXIT, MATCH_IS_CONDITIONAL}, {"tick_handler_2", MATCH_EXIT, 0}}},
        {"own_tail", 0, {{"own_tail_1", MATCH_EXIT, 0}, {"own_tail_2", MATCH_EXIT, 0}}},
        {"shared_tail", MATCH_IS_SHARED, {{"shared_return", MATCH_EXIT, MATCH_IS_SHARED}}},
        {"calls_its_tail",
         AWAITED,
         {{"shared_return", MATCH_EXIT, AWAITED}, {"calls_its_tail_1", MATCH_TAIL_CALL, 0}}},
        {"recursive", MATCH_RECURSES, {{"recursive_1", MATCH_EXIT, 0}}},
        {"sleeps", MATCH_SLEEPS, {{"sleeps_1", MATCH_EXIT, 0}}},
    };
    struct firmware *firmware = fixture_open("timed.elf");
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct timing_plan plan;
        struct error error;
        if (!timing_plan_make(firmware, cases[i].name, PLAN_FOR_TIMING, &plan, &error))
            fail_msg("%s", error.message);
        assert_int_equal(plan.site_count, cases[i].sites[1].label ? 3 : 2);
        assert_int_equal(plan.sites[0].traits, cases[i].traits);
        for (size_t site = 1; site < plan.site_count; site++) {
            uint32_t address;
            assert_true(firmware_symbol(firmware, cases[i].sites[site - 1].label, &address));
            assert_int_equal(plan.sites[site].address, address & ~1U);
            assert_int_equal(plan.sites[site].role, cases[i].sites[site - 1].role);
            assert_int_equal(plan.sites[site].traits, cases[i].sites[site - 1].traits);
        }
    }
    firmware_close(firmware);
}

static void what_cannot_be_timed_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"many_exits", "need 5 comparators"},
        {"many_exits",
         "itmtop_span_begin(\"many_exits\"); before its work and itmtop_span_end(\"many_exits\");"},
        {"pointer_tail", "through a pointer"},
        {"dispatching_tail", "may run inside itself"},
        {"loops_to_entry", "first instruction"},
        {"conditional_callback", "may call itself"},
        {"conditional_tail", "conditional return and a tail call"},
        {"empty", "returns at its first"},
        {"Reset_Handler", "never returns"},
        {"twin", "(twin.isra.1)"},
        {"0x3", "no such function"},
    };
    struct firmware *firmware = fixture_open("timed.elf");
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(
            timing_plan_make(firmware, cases[i][0], PLAN_FOR_TIMING, &(struct timing_plan){0}, &error));
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s", error.message);
    }
    firmware_close(firmware);
}

enum {
    LABEL_MATCH = 6
};

static void tell_site(struct replay *replay, uint64_t function, uint64_t comparator, uint64_t role,
                      uint64_t traits)
{
    replay_note(replay, RECORD_LABEL, LABEL_MATCH, comparator | role << 8 | traits << 16 | function << 32,
                "it");
}

/* As script.h, with ( for the entry, ) for an exit, ? for a conditional one and / for a tail call. */
static void feed(struct replay *replay, const char *script)
{
    for (const char *word = script; *word; word += strcspn(word, " "), word += strspn(word, " ")) {
        const char *site = strchr("()?/", *word);
        char alone[16];
        snprintf(alone, sizeof alone, "%.*s", (int)strcspn(word, " "), word);
        if (site)
            replay_bytes(replay, (uint8_t[]){*word == '(' ? 0x55 : *word == ')' ? 0x65 : 0x75, 1}, 2);
        else
            feed_script(replay, alone);
    }
}

/* `traits` are those of the entry. */
static void begin(struct replay *replay, struct pipeline_options options, uint32_t function, unsigned traits)
{
    settings_set(&options.overrides, SETTING_FRAMING, FRAMING_ITM);
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 1000000);
    replay_start(replay, options, TIMING_NONE);
    tell_site(replay, function, 3, traits & MATCH_AWAITS_TAIL_CALL ? MATCH_TAIL_CALL : MATCH_EXIT,
              MATCH_IS_CONDITIONAL);
    tell_site(replay, function, 2, MATCH_EXIT, traits & (MATCH_IS_SHARED | MATCH_AWAITS_TAIL_CALL));
    tell_site(replay, function, 1, MATCH_ENTRY, traits);
    feed(replay, "=0 +10 t1 +10");
}

static const struct timed_function *play(struct replay *replay, unsigned traits, enum turn turn,
                                         const char *script)
{
    struct pipeline_options options = {0};
    settings_set(&options.overrides, SETTING_TURN, turn);
    begin(replay, options, 0x100, traits);
    feed(replay, script);
    replay_end(replay);
    assert_int_equal(replay->total->measurements.timed_count, 1);
    return replay->total->measurements.timed;
}

#define INTERRUPT ">20 +12 <20 +500 =0 +10 "

static void matches_pair_up_into_calls(void **state)
{
    static const struct {
        unsigned traits;
        enum turn turn;
        const char *script;
        uint64_t calls, measured, self, wall; /* the last two are totals */
        enum certainty count, longest;
    } cases[] = {
        /* The function is charged with the interrupt's entry and return, as a handler would be. */
        {0, TURN_TIMED, "( +10 p256 +100 " INTERRUPT ") +100", 1, 1, 222, 722, FIGURE_EXACT, FIGURE_EXACT},
        /* Another task and a handler call it meanwhile. */
        {0, TURN_TIMED,
         "( +10 >14 +100 t2 +10 <14 +10 =0 +10 ( +10 >20 +20 ( +10 ) +30 <20 +10 =0 +10 ) +10 "
         ">14 +10 t1 +10 <14 +10 =0 +10 ) +100",
         3, 3, 210 + 40 + 30, 370 + 90 + 30, FIGURE_EXACT, FIGURE_EXACT},
        /* The first instruction and the return are each abandoned once. */
        {0, TURN_TIMED, "( +10 " INTERRUPT "( +2 ) +200 " INTERRUPT ") +2", 1, 1, 224, 724, FIGURE_EXACT,
         FIGURE_EXACT},
        /* The conditional return is passed twice, and then taken. */
        {MATCH_IS_CONDITIONAL, TURN_TIMED, "( +10 ? +5 ? +5 ) +90 ( +10 ? +7 ( +300 ) +50", 3, 3, 157, 157,
         FIGURE_EXACT, FIGURE_EXACT},
        {MATCH_RECURSES, TURN_TIMED, "( +10 ( +20 ) +30 ) +40", 2, 2, 120, 120, FIGURE_EXACT, FIGURE_EXACT},
        /* There a repeat cannot be told from a new call. */
        {MATCH_RECURSES, TURN_TIMED, "( +10 " INTERRUPT "( +2 ) +30 ) +400", 1, 1, 30, 30, FIGURE_AT_LEAST,
         FIGURE_AT_LEAST},
        /* The tail's return counts only after the tail call, and not when others call it. */
        {MATCH_IS_SHARED | MATCH_AWAITS_TAIL_CALL, TURN_TIMED, ") +900 ( +10 ) +20 / +30 ) +40 ) +50", 1, 1,
         90, 90, FIGURE_EXACT, FIGURE_EXACT},
        {0, TURN_TIMED, "( +10 ) +30 ( +10 ) ~500 ( +10 ) +40", 3, 2, 70, 70, FIGURE_EXACT, FIGURE_AT_LEAST},
        {0, TURN_TIMED, "( +10 ) +30 ( +10 ! +100 =0 +10 ) +900", 2, 1, 30, 30, FIGURE_AT_LEAST,
         FIGURE_AT_LEAST},
        /* One that an end of the capture cuts off may be the longest. */
        {0, TURN_TIMED, ") +900 ( +10 ) +30", 1, 1, 30, 30, FIGURE_EXACT, FIGURE_AT_LEAST},
        {0, TURN_TIMED, "( +10 ) +30 ( +10 p256 +900", 2, 1, 30, 30, FIGURE_EXACT, FIGURE_AT_LEAST},
        {0, TURN_TIMED, "( +10 ) +30 ( +10 )", 2, 1, 30, 30, FIGURE_EXACT, FIGURE_EXACT},
        /* With no task known, another may have called it since PendSV. */
        {0, TURN_TIMED, "! +10 =0 +10 ( +10 >14 +10 <14 +10 =0 +10 ) +30", 1, 0, 0, 0, FIGURE_AT_LEAST,
         FIGURE_UNKNOWN},
        /* With no exception trace. */
        {MATCH_IS_HANDLER, TURN_SAMPLED, "( +10 ( +500 ) +30 ) +500 ( +10 ) +40", 2, 2, 0, 570, FIGURE_EXACT,
         FIGURE_EXACT},
        {MATCH_IS_SHARED, TURN_SAMPLED, "( +10 ) +30", 0, 0, 0, 0, FIGURE_AT_LEAST, FIGURE_UNKNOWN},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct replay replay;
        const struct timed_function *row = play(&replay, cases[i].traits, cases[i].turn, cases[i].script);
        const uint64_t got[] = {(uint64_t)row->count.value, row->measured,        row->self.total_cycles,
                                row->wall.total_cycles,     row->count.certainty, row->wall.max.certainty};
        const uint64_t want[] = {cases[i].calls, cases[i].measured, cases[i].self,
                                 cases[i].wall,  cases[i].count,    cases[i].longest};
        for (size_t figure = 0; figure < COUNT_OF(got); figure++)
            if (got[figure] != want[figure])
                fail_msg("%s: figure %zu is %u", cases[i].script, figure, (unsigned)got[figure]);
        replay_free(&replay);
    }
}

static void a_sample_shows_a_call_that_hangs_past_a_conditional_return(void **state)
{
    struct error error;
    struct pipeline_options options = {.store = image_store_open(&error)};
    struct firmware *firmware = fixture_open("timed.elf");
    struct replay replay;
    char script[96];
    uint32_t entry;
    (void)state;
    assert_true(firmware_symbol(firmware, "conditional", &entry));
    image_store_add(options.store, 0, firmware);
    begin(&replay, options, entry & ~1U, MATCH_IS_CONDITIONAL);
    snprintf(script, sizeof script, "( +10 ) +30 ( +10 ? +5 p%u +1000", (entry & ~1U) + 6);
    feed(&replay, script);
    replay_end(&replay);
    const struct duration longest = replay.total->measurements.timed->wall.max;
    assert_int_equal(longest.certainty, FIGURE_AT_LEAST);
    assert_int_equal(longest.cycles, 1005);
    replay_free(&replay);
    image_store_close(options.store);
}

static void the_worst_calls_have_the_longest_with_interrupts_too(void **state)
{
    struct replay replay;
    (void)state;
    const struct timed_function *row =
        play(&replay, 0, TURN_TIMED,
             "( +10 " INTERRUPT
             ") +10 ( +100 ) +101 ( +100 ) +105 ( +100 ) +102 ( +100 ) +104 ( +100 ) +103 ( +100 ) +99");
    assert_int_equal(row->worst_call_count, WORST_CALL_LIMIT);
    assert_int_equal(row->worst_calls[0].self.cycles, 105);
    assert_int_equal(row->worst_calls[0].entered, 30 + 532 + 201 + 100);
    assert_int_equal(row->worst_calls[WORST_RUN_LIMIT].wall.cycles, 532);
    replay_free(&replay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparators_go_on_the_entry_and_on_every_exit),
        cmocka_unit_test(what_cannot_be_timed_is_refused_with_its_cause),
        cmocka_unit_test(matches_pair_up_into_calls),
        cmocka_unit_test(a_sample_shows_a_call_that_hangs_past_a_conditional_return),
        cmocka_unit_test(the_worst_calls_have_the_longest_with_interrupts_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
