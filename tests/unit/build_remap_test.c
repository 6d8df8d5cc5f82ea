#include "src/pipeline/build_remap.h"

#include "probe/record/image.h"
#include "probe/recording/chunk_preamble.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdlib.h>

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

static void a_recap_keeps_no_address_of_an_earlier_image(void **state)
{
    (void)state;
    static uint8_t payload[RECORD_MAX_SIZE];
    struct record_list told = {0}, kept = {0};
    const struct record runs = image_encode(payload, &(struct image_piece){.step = IMAGE_RUNS, .image = 2});
    record_list_add_note(&told, RECORD_VECTOR, 15, 0x08000100, NULL);
    record_list_add_note(&told, RECORD_LABEL, LABEL_TASK, FIXTURE_TASKS, "control");
    const size_t outdated = told.size;
    record_list_add_note(&told, RECORD_LABEL, LABEL_CHIP, 0, "STM32F4");
    record_list_add(&told, &runs);
    record_list_add_note(&told, RECORD_VECTOR, 14, 0x08000200, NULL);

    struct chunk_preamble *preamble = chunk_preamble_new();
    struct record record;
    for (size_t at = 0; record_list_next(&told, &at, &record);)
        chunk_preamble_take(preamble, &record);
    chunk_preamble_write(preamble, &kept);
    assert_int_equal(kept.size, told.size - outdated);
    assert_memory_equal(kept.bytes, told.bytes + outdated, kept.size);
    chunk_preamble_free(preamble);
    free(told.bytes);
    free(kept.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_keeps_its_row_only_while_it_is_the_same_task),
        cmocka_unit_test(a_recap_keeps_no_address_of_an_earlier_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
