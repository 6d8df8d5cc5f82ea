#include "src/pipeline/build_remap.h"

#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

static void a_task_keeps_its_row_only_while_it_is_the_same_task(void **state)
{
    (void)state;
    const struct path path = fixture_path("simple.elf");
    const uint32_t control = FIXTURE_TASKS, logger = FIXTURE_TASKS + 0x40, shift = 0x40;
    struct error error;
    struct firmware *from = fixture_open("simple.elf");
    struct firmware *to = firmware_open(&(struct firmware_file){path.text, shift}, 1, &error);
    struct profile *profile = profile_new();
    struct snapshot_builder *snapshot_builder = snapshot_builder_new();
    struct task_roster *roster = profile_tasks(profile);
    task_roster_name(roster, control, "control");
    task_roster_name(roster, logger, "logger");
    const uint16_t numbered = task_roster_context(roster, 7);

    /* The control task now lies where the logger did. */
    build_remap(profile, snapshot_builder, from, to);
    task_roster_name(roster, control + shift, "control");
    task_roster_name(roster, logger + shift, "radio");
    assert_int_equal(task_roster_context(roster, control + shift), CONTEXT_FIRST_TASK);
    assert_int_equal(task_roster_context(roster, 7), numbered);
    assert_int_equal(task_roster_context(roster, logger + shift), CONTEXT_FIRST_TASK + 3);
    assert_string_equal(roster->names[1], "logger");
    assert_string_equal(roster->names[3], "radio");

    snapshot_builder_free(snapshot_builder);
    profile_free(profile);
    firmware_close(from);
    firmware_close(to);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_keeps_its_row_only_while_it_is_the_same_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
