#include "src/snapshot/console.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <string.h>

static void print(struct console_builder *console_builder, uint16_t port, const char *text)
{
    for (; *text; text++)
        console_builder_take(console_builder, &(struct step){5, (uint8_t)*text, port, STEP_STIMULUS, 1},
                             (struct epoch){0});
}

static void lines_have_the_time_of_their_first_byte_and_loss_ends_them(void **state)
{
    (void)state;
    struct replay replay;
    struct pipeline_options options = {.keeps_history = true};
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 1000);
    run_script(&replay, "c97 +10 c344 +10 c98 +10 c13 c10 +10 c99 +10 ! +10 c100 +10", options);
    const struct console *console = replay.latest->console;
    assert_int_equal(console->count, 4);
    static const struct console_line want[] = {{10, 0.01, 1, 0, false, .text = "ab"},
                                               {20, 0.02, 2, 1, true, .text = "X"},
                                               {50, 0.05, 3, 0, true, .text = "c"},
                                               {70, 0.07, 4, 0, false, .text = "d"}};
    for (size_t i = 0; i < console->count; i++) {
        const struct console_line *line = console_find(console, want[i].serial);
        assert_string_equal(line->text, want[i].text);
        assert_true(line->time == want[i].time && line->seconds == want[i].seconds);
        assert_true(line->port == want[i].port && line->broken == want[i].broken);
    }
    replay_free(&replay);
}

static void the_port_of_task_ids_is_no_text(void **state)
{
    (void)state;
    struct replay replay;
    struct truth truth;
    struct pipeline_options options = {.keeps_history = true};
    settings_set(&options.overrides, SETTING_TASK_SOURCE, TASKS_PORT);
    settings_set(&options.overrides, SETTING_TASK_INDEX, SCENARIO_TASK_PORT);
    run_scenario(&replay, (struct scenario){.seed = 1, .cycles = 1000000, .tasks_on_port = true}, options,
                 &truth);
    assert_int_equal(replay.total->task_count, 3);
    assert_int_equal(replay.latest->console->count, 0);
    replay_free(&replay);
}

static void a_word_may_hold_several_lines_and_padding(void **state)
{
    (void)state;
    struct console_builder *console_builder = console_builder_new(NULL, NULL);
    assert_int_equal(console_builder_take(console_builder, &(struct step){5, 0x00620a61, 0, STEP_STIMULUS, 4},
                                          (struct epoch){0}),
                     2);
    struct console *console = console_builder_share(console_builder);
    print(console_builder, 0, "later");
    assert_string_equal(console->lines[0].text, "a");
    assert_string_equal(console->lines[1].text, "b");
    console_release(console);
    console_builder_free(console_builder);
}

static void a_long_line_goes_on_in_the_next_between_characters(void **state)
{
    (void)state;
    struct console_builder *console_builder = console_builder_new(NULL, NULL);
    for (int i = 0; i < 100; i++)
        print(console_builder, 0, "制");
    struct console *console = console_builder_share(console_builder);
    assert_int_equal(console->count, 2);
    assert_int_equal(strlen(console->lines[0].text) % 3, 0);
    assert_int_equal(strlen(console->lines[0].text) + strlen(console->lines[1].text), 300);
    console_release(console);
    console_builder_free(console_builder);
}

static void only_the_latest_lines_are_kept(void **state)
{
    (void)state;
    struct console_builder *console_builder = console_builder_new(NULL, NULL);
    print(console_builder, 1, "begun long ago");
    for (int i = 0; i < 3 * CONSOLE_LINE_LIMIT; i++)
        print(console_builder, 0, "x\n");
    print(console_builder, 1, "the rest");
    struct console *console = console_builder_share(console_builder);
    assert_int_equal(console->count, CONSOLE_LINE_LIMIT);
    assert_null(console_find(console, 1));
    assert_string_equal(console->lines[CONSOLE_LINE_LIMIT - 1].text, "the rest");
    for (size_t i = 0; i + 1 < CONSOLE_LINE_LIMIT; i++)
        assert_string_equal(console->lines[i].text, "x");
    console_release(console);
    console_builder_free(console_builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_have_the_time_of_their_first_byte_and_loss_ends_them),
        cmocka_unit_test(the_port_of_task_ids_is_no_text),
        cmocka_unit_test(a_word_may_hold_several_lines_and_padding),
        cmocka_unit_test(a_long_line_goes_on_in_the_next_between_characters),
        cmocka_unit_test(only_the_latest_lines_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
