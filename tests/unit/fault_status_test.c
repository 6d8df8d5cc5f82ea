/* The polling jobs on the virtual board, through an adapter that has memory access and nothing else. */
#include "probe/inspect/target_jobs.h"
#include "tests/unit/board_bench.h"

#include <string.h>

#define CPUID 0xe000ed00
#define VTOR 0xe000ed08
#define CFSR 0xe000ed28
#define TABLE 0x20010000U
#define CODE (TABLE + 0x200)

struct rig {
    struct adapter adapter;
    struct bench *bench;
    bool repeats_cpuid; /* in place of CFSR, as a chip that falls asleep might */
};

static enum adapter_status connect_nothing(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                           struct error *error)
{
    (void)adapter, (void)swd_hz, (void)error;
    *dpidr = 0;
    return ADAPTER_OK;
}

static enum adapter_status read_words(struct adapter *adapter, struct memory_port port, uint32_t address,
                                      uint32_t *words, size_t count, struct error *error)
{
    const struct rig *rig = (struct rig *)adapter;
    (void)port, (void)error;
    for (uint32_t i = 0; i < count; i++)
        words[i] = read_word(rig->bench, address == CFSR && rig->repeats_cpuid ? CPUID : address + 4 * i);
    return ADAPTER_OK;
}

/* There is no way to write. */
static const struct memory_ops memory = {.connect = connect_nothing, .read = read_words};

/* Runs each job once on a fresh target. Returns whether a notice came, whose text goes to `text`. */
static bool run_jobs(struct rig *rig, struct error *text)
{
    struct device device = DEVICE_UNKNOWN;
    struct target target;
    target_init(&target, &device, &rig->adapter, &(struct target_options){0});
    assert_true(target_check_power(&target) && target_connect(&target) && target_identify(&target));
    assert_string_equal(target.chip->name, "STM32F4");

    struct ring *ring = ring_create(RING_MIN_CAPACITY, text);
    struct job_context context = {&target, feed_create(ring, TIMING_NONE, 0, text), .is_running = true};
    struct target_jobs *jobs = target_jobs_new(&context);
    target_jobs_start(jobs);
    target_jobs_run(jobs, UINT64_MAX);
    feed_finish(context.feed, NULL);

    union message_storage storage;
    const struct record record = ring_next(ring);
    const struct message message = message_decode(&record, &storage);
    if (message.type == MESSAGE_NOTICE)
        error_set(text, "%s %s", message.notice.code, message.notice.text);
    target_jobs_free(jobs);
    feed_destroy(context.feed);
    ring_destroy(ring);
    return message.type == MESSAGE_NOTICE;
}

/* For a while SysTick runs an undefined instruction, which the HardFault handler skips. */
static void fault_and_go_on(struct bench *bench)
{
    static const uint32_t code[] = {
        0x4770de00,             /* udf; bx lr */
        0x30029806, 0x47709006, /* ldr r0, [sp, #24]; adds r0, #2; str r0, [sp, #24]; bx lr */
    };
    const uint32_t own_table = read_word(bench, VTOR);
    for (uint32_t i = 0; i < 128; i++)
        write_word(bench, TABLE + 4 * i, read_word(bench, own_table + 4 * i));
    for (uint32_t i = 0; i < COUNT_OF(code); i++)
        write_word(bench, CODE + 4 * i, code[i]);
    write_word(bench, TABLE + 4 * 15, CODE | 1);
    write_word(bench, TABLE + 4 * 3, (CODE + 4) | 1);
    write_word(bench, VTOR, TABLE);
    tell(bench, "run 3");
    write_word(bench, VTOR, own_table);
    tell(bench, "run 3");
    assert_true(ask_number(bench, "log", "faults") > 0);
    assert_int_equal(ask_number(bench, "log", "hangs"), 0);
}

static void a_handled_fault_is_named_and_left_in_cfsr(void **state)
{
    (void)state;
    struct rig rig = {.adapter.memory = &memory, .bench = bench_attach("stm32f407", 0)};
    struct error text;
    assert_false(run_jobs(&rig, &text));
    fault_and_go_on(rig.bench);
    assert_true(run_jobs(&rig, &text));
    assert_ptr_equal(strstr(text.message, "fault-status "), text.message);
    assert_non_null(strstr(text.message, "CFSR showed UNDEFINSTR. "));
    assert_int_equal(read_word(rig.bench, CFSR), 1U << 16);
    bench_close(rig.bench);
}

static void a_repeated_word_is_no_fault(void **state)
{
    (void)state;
    struct rig rig = {
        .adapter.memory = &memory, .bench = bench_attach("stm32f407", 0), .repeats_cpuid = true};
    struct error text;
    assert_false(run_jobs(&rig, &text));
    bench_close(rig.bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handled_fault_is_named_and_left_in_cfsr),
        cmocka_unit_test(a_repeated_word_is_no_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
