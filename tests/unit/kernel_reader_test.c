/* Reading a kernel's memory: garbage in it, readings that disagree, and the marks of stacks. */
#include "probe/base/memory.h"
#include "probe/inspect/stack_mark.h"
#include "probe/inspect/task_agreement.h"
#include "src/kernel/firmware_info.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdio.h>
#include <string.h>

#define RAM_SIZE 0x20000U
#define FILL 0xa5a5a5a5U

struct garbage {
    uint64_t seed;
    bool learns_ram; /* the kernel's own variables say where more of it is */
    size_t reads;
};

static uint32_t garbage_word(uint64_t *seed, uint32_t first)
{
    static const uint32_t special[] = {0,          UINT32_MAX, 0x54485244, 0x42595445,
                                       0xf1,       0x53f1,     0x40000100, 0x50000000,
                                       0xa0000000, 0xe000ed04, 0x08000100, 0x80000408};
    switch (random_between(seed, 0, 4)) {
    case 0:
        return special[random_between(seed, 0, COUNT_OF(special) - 1)];
    case 1:
        return random_between(seed, 0, 15);
    case 2:
        return first;
    default:
        return FIXTURE_RAM + 4 * random_between(seed, 0, RAM_SIZE / 8);
    }
}

static bool read_garbage(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct garbage *garbage = context;
    const uint64_t end = (uint64_t)address + 4 * count;
    assert_true(address % 4 == 0 && count && count <= KERNEL_READ_WORDS);
    if (garbage->learns_ram)
        assert_true(end <= 0x40000000 || (address >= 0x60000000 && end <= 0xa0000000) ||
                    (address >= 0xc0000000 && end <= 0xe0000000));
    else
        assert_true(address >= FIXTURE_RAM && end <= FIXTURE_RAM + RAM_SIZE);
    garbage->reads++;
    for (size_t i = 0; i < count; i++)
        words[i] = garbage_word(&garbage->seed, address);
    return true;
}

static void read_all(struct kernel_reader *reader, struct garbage *garbage)
{
    static struct task_candidates candidates;
    const struct kernel_memory memory = {read_garbage, garbage};
    candidates.count = 0;
    reader->list_tasks(reader, &memory, &candidates);
    for (size_t i = 0; i < MIN_OF(candidates.count, 8); i++) {
        struct task_reading reading = {0};
        if (reader->read_task(reader, &memory, candidates.tasks[i], DEPTH_BACKTRACE, &reading) !=
            VERDICT_READ)
            continue;
        assert_true(reading.status.state < TASK_STATE_COUNT && reading.status.wait < WAIT_KIND_COUNT);
        reader->name_object(reader, &memory, &reading.status);
        stack_mark_scan((struct stack_mark){0}, reading.stack, true, &memory);
    }
    for (size_t i = 0; i < reader->heap_count; i++)
        reader->read_heap(reader, &memory, i, &(struct heap_reading){0});
}

static void no_pointer_leads_out_of_ram_and_every_walk_ends(void **state)
{
    static const struct {
        const char *name;
        bool learns_ram;
    } models[] = {{"freertos", false},     {"rtx5", false},       {"chibios", false},
                  {"small-UCOS_2", false}, {"small-RIOT", false}, {"small-RT_THREAD_4", false},
                  {"zephyr", true},        {"threadx", true},     {"nuttx", true}};
    static struct firmware_info info;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        char name[64];
        snprintf(name, sizeof name, "model-%s.elf", models[i].name);
        struct firmware *firmware = fixture_open(name);
        assert_true(firmware_info_gather(&info, firmware, (struct firmware_info_options){.wanted = true},
                                         &(struct error){0}));
        struct kernel_reader *reader = info.open_kernel(&info);
        assert_non_null(reader->list_tasks);
        for (uint64_t seed = 0; seed < 300; seed++) {
            struct garbage garbage = {seed, models[i].learns_ram, 0};
            read_all(reader, &garbage);
            assert_in_range(garbage.reads, 1, 4000);
        }
        reader->close(reader);
        firmware_close(firmware);
    }
}

/* Each letter is a reading: r is ready, a and b are waits for two queues, m for a held mutex, and - is torn.
 */
static char agree_on(const char *letters)
{
    struct task_agreement agreement = {0};
    struct task_reading agreed;
    for (const char *letter = letters; *letter; letter++) {
        const struct task_reading reading = {.status = {.task = 4,
                                                        .state = *letter == 'r' ? TASK_READY : TASK_BLOCKED,
                                                        .object = (uint32_t)*letter,
                                                        .owner = *letter == 'm' ? 8 : 0}};
        const enum agreement result = task_agreement_add(
            &agreement, *letter == '-' ? VERDICT_UNSETTLED : VERDICT_READ, &reading, NULL, &agreed);
        if (result != AGREEMENT_PENDING)
            return (char)(result == AGREEMENT_REACHED ? agreed.status.object : '!');
    }
    return '?';
}

static void a_state_counts_only_once_readings_agree(void **state)
{
    (void)state;
    assert_int_equal(agree_on("a"), '?');
    assert_int_equal(agree_on("abr"), '?');
    assert_int_equal(agree_on("ab-a"), 'a');
    assert_int_equal(agree_on("mm"), '?');
    assert_int_equal(agree_on("mrmm"), 'm');
    assert_int_equal(agree_on("a-b-r-m-"), '!');
}

struct stack {
    uint32_t words[1024];
    size_t words_read;
};

static bool read_stack(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct stack *stack = context;
    assert_true(address >= FIXTURE_RAM && address + 4 * count <= FIXTURE_RAM + sizeof stack->words);
    memcpy(words, stack->words + (address - FIXTURE_RAM) / 4, 4 * count);
    stack->words_read += count;
    return true;
}

static void a_mark_follows_a_stack_down_and_finds_a_write_beyond_a_gap(void **state)
{
    static struct stack stack;
    const struct kernel_memory memory = {read_stack, &stack};
    const struct stack_area area = {FIXTURE_RAM, sizeof stack.words, .kind = FILL_VALUE, .fill = FILL};
    (void)state;
    for (size_t i = 0; i < 1000; i++)
        stack.words[i] = FILL;
    struct stack_mark mark = stack_mark_scan((struct stack_mark){0}, area, false, &memory);
    assert_int_equal(mark.top - mark.lowest_used, 4 * 24);

    stack.words[990] = stack.words[700] = 0;
    stack.words_read = 0;
    mark = stack_mark_scan(mark, area, false, &memory);
    assert_int_equal(mark.top - mark.lowest_used, 4 * 34);
    assert_true(stack.words_read <= 32);
    for (int i = 0; i < 4; i++)
        mark = stack_mark_scan(mark, area, true, &memory);
    assert_int_equal(mark.top - mark.lowest_used, 4 * 324);
}

static void a_guard_alone_is_no_fill(void **state)
{
    static struct stack stack = {{FIXTURE_RAM}, 0};
    const struct stack_area area = {FIXTURE_RAM, sizeof stack.words, .kind = FILL_OWN_ADDRESS};
    (void)state;
    const struct stack_mark mark =
        stack_mark_scan((struct stack_mark){0}, area, true, &(struct kernel_memory){read_stack, &stack});
    assert_true(!mark.has_fill && mark.is_blank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_pointer_leads_out_of_ram_and_every_walk_ends),
        cmocka_unit_test(a_state_counts_only_once_readings_agree),
        cmocka_unit_test(a_mark_follows_a_stack_down_and_finds_a_write_beyond_a_gap),
        cmocka_unit_test(a_guard_alone_is_no_fill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
