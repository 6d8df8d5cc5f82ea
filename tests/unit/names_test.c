#include "src/query/names.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

static void interrupts_fall_back_on_the_architecture(void **state)
{
    (void)state;
    static const char *const expected[] = {
        "exception 0",  "Reset",        "NMI",         "HardFault",   "MemManage",    "BusFault",
        "UsageFault",   "SecureFault",  "exception 8", "exception 9", "exception 10", "SVCall",
        "DebugMonitor", "exception 13", "PendSV",      "SysTick",     "IRQ 0",
    };
    struct name_buffer buffer;
    for (uint16_t number = 0; number <= EXCEPTION_FIRST_IRQ; number++)
        assert_string_equal(name_interrupt(NULL, number, &buffer), expected[number]);

    struct firmware *firmware = fixture_open("simple.elf");
    assert_string_equal(name_interrupt(firmware, 44, &buffer), "TIM2_IRQHandler");
    assert_string_equal(name_interrupt(firmware, 3, &buffer), "HardFault");
    assert_string_equal(name_interrupt(firmware, 35, &buffer), "IRQ 19");
    assert_string_equal(name_interrupt(firmware, 511, &buffer), "IRQ 495");
    firmware_close(firmware);
}

static void assert_task(const struct firmware *firmware, uint32_t id, const char *name)
{
    const struct task_figures task = {.id = id};
    struct name_buffer buffer;
    assert_string_equal(name_task(firmware, &task, &buffer), name);
}

static void tasks_go_by_variable_or_id(void **state)
{
    (void)state;
    struct firmware *firmware = fixture_open("at-zero.elf");
    assert_task(firmware, FIXTURE_TASKS, "control_task");
    assert_task(firmware, FIXTURE_TASKS + 0x100, "worker_tasks+0x40");
    assert_task(firmware, 0x20004000, "0x20004000");
    assert_task(firmware, 4, "task 4");
    assert_task(NULL, FIXTURE_TASKS, "0x20000400");
    firmware_close(firmware);
}

static void every_context_has_a_name(void **state)
{
    (void)state;
    const struct task_figures task = {.context = CONTEXT_FIRST_TASK, .id = 1, .name = "radio"};
    const struct figures figures = {.tasks = &task, .task_count = 1};
    struct name_buffer buffer;
    assert_string_equal(name_context(NULL, &(struct figures){0}, CONTEXT_THREAD, &buffer), "(thread mode)");
    assert_string_equal(name_context(NULL, &figures, CONTEXT_THREAD, &buffer), "(task unknown)");
    assert_string_equal(name_context(NULL, &figures, 15, &buffer), "SysTick");
    assert_string_equal(name_context(NULL, &figures, CONTEXT_UNKNOWN, &buffer), "(unknown)");
    assert_string_equal(name_context(NULL, &figures, CONTEXT_OTHER_TASKS, &buffer), "(other tasks)");
    assert_string_equal(name_context(NULL, &figures, CONTEXT_FIRST_TASK, &buffer), "radio");
    assert_string_equal(name_context(NULL, &figures, CONTEXT_FIRST_TASK + 1, &buffer), "(unknown)");
}

static void assert_function(const struct function *function, uint32_t address, const char *name)
{
    const struct hot_function row = {.function = function, .address = address};
    struct name_buffer buffer;
    assert_string_equal(name_function(&row, &buffer), name);
}

static void functions_and_files_have_names(void **state)
{
    (void)state;
    assert_function(&(struct function){.name = "main"}, 0, "main");
    assert_function(NULL, 0x08000218, "0x08000218");
    assert_function(NULL, ADDRESS_SLEEP, "(sleep)");
    assert_function(NULL, ADDRESS_PROHIBITED, "(trace prohibited)");
    assert_function(NULL, ADDRESS_OTHER, "(other addresses)");
    assert_string_equal(name_of_file("/a\\b/c.c"), "c.c");
    assert_string_equal(name_of_file("C:/a\\c.c"), "c.c");
    assert_string_equal(name_of_file("c.c"), "c.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interrupts_fall_back_on_the_architecture),
        cmocka_unit_test(tasks_go_by_variable_or_id),
        cmocka_unit_test(every_context_has_a_name),
        cmocka_unit_test(functions_and_files_have_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
