/* Unicorn runs tests/fixtures/frames.c, and each instruction's backtrace is held against the calls made. */
#include "src/elf/unwind.h"

#include "probe/base/memory.h"
#include "src/elf/abstract_core.h"
#include "src/elf/frame_table.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdio.h>
#include <string.h>
#include <unicorn/unicorn.h>

#define RAM_SIZE 0x8000U
#define STACK_TOP (FIXTURE_RAM + RAM_SIZE)
#define BAD_ADDRESS 0x60000000U
#define ALL_REGISTERS 0xffffU
#define STACKED_REGISTERS 0xf00fU

struct run {
    const char *name;
    struct firmware *firmware;
    struct unwinder *unwinder;
    uc_engine *engine;
    struct word_reader memory;
    uint32_t calls[BACKTRACE_LIMIT], returns[BACKTRACE_LIMIT]; /* the outermost first */
    uint32_t depth, last;
    size_t checked, wrong;
    struct core_registers deepest; /* with the most calls open */
    uint32_t most_calls;
    uint8_t deepest_ram[RAM_SIZE];
};

static bool read_words(void *context, uint32_t address, uint32_t *words, size_t count)
{
    return uc_mem_read(context, address, words, 4 * count) == UC_ERR_OK;
}

static struct core_registers registers_of(uc_engine *engine, uint32_t known)
{
    struct core_registers registers = {.known = known};
    for (int number = 0; number <= THUMB_PC; number++) {
        static const int last[] = {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC};
        if (known >> number & 1)
            uc_reg_read(engine, number < THUMB_SP ? UC_ARM_REG_R0 + number : last[number - THUMB_SP],
                        &registers.values[number]);
    }
    return registers;
}

static const char *name_at(const struct run *run, uint32_t address)
{
    const struct function *function = firmware_function_at(run->firmware, address);
    return function ? function->name : "";
}

/* Whether the places after the first `skipped` are the open calls, as far as they go. */
static bool has_only_true_calls(const struct run *run, const struct backtrace *backtrace, uint32_t skipped)
{
    for (uint32_t i = skipped; i < backtrace->count; i++)
        if (i - skipped >= run->depth || backtrace->places[i] != run->calls[run->depth - 1 - (i - skipped)])
            return false;
    return true;
}

static void check(struct run *run, uint32_t known)
{
    const struct core_registers registers = registers_of(run->engine, known);
    const struct backtrace found = unwind(run->unwinder, registers, &run->memory, NULL);
    const uint32_t pc = registers.values[THUMB_PC];
    /* Only r7 tells the size of that frame. */
    const bool may_stop = known != ALL_REGISTERS && found.end == BACKTRACE_NO_INFORMATION &&
                          strcmp(name_at(run, found.places[found.count - 1]), "variable_frame") == 0;
    /* A switch's helper changes its return address. */
    const bool is_helper = strncmp(name_at(run, pc), "__gnu_thumb1_case", 17) == 0;
    const bool is_whole = found.count == run->depth + 1 && found.end == BACKTRACE_WHOLE;
    run->checked++;
    if (found.places[0] == pc && found.interrupted == 1 && has_only_true_calls(run, &found, 1) &&
        (is_whole || may_stop || is_helper))
        return;
    if (run->wrong++ < 5)
        print_message("%s: at %x in %s, knowing %x: %u places of %u, end %u\n", run->name, pc,
                      name_at(run, pc), known, found.count, run->depth + 1, found.end);
}

static void step(uc_engine *engine, uint64_t address, uint32_t size, void *context)
{
    struct run *run = context;
    const struct function *function = firmware_function_at(run->firmware, (uint32_t)address);
    if (run->depth && (address == run->returns[run->depth - 1] ||
                       (strncmp(name_at(run, run->last), "__gnu_thumb1_case", 17) == 0 &&
                        function != firmware_function_at(run->firmware, run->last))))
        run->depth--;
    run->last = (uint32_t)address;
    check(run, ALL_REGISTERS);
    check(run, STACKED_REGISTERS);
    if (run->depth > run->most_calls) {
        run->most_calls = run->depth;
        run->deepest = registers_of(engine, ALL_REGISTERS);
        uc_mem_read(engine, FIXTURE_RAM, run->deepest_ram, RAM_SIZE);
    }
    struct thumb_instruction instruction;
    if (decode_at(run->firmware, (uint32_t)address, &instruction) && instruction.kind == THUMB_CALL) {
        run->calls[run->depth] = (uint32_t)address;
        run->returns[run->depth++] = (uint32_t)address + size;
    }
}

static uint32_t address_of(const struct run *run, const char *name)
{
    uint32_t address;
    assert_true(firmware_symbol(run->firmware, name, &address));
    return address & ~1U;
}

/* Runs it up to its bad call. */
static void start(struct run *run, const char *name)
{
    *run = (struct run){.name = name, .firmware = fixture_open(name)};
    run->unwinder = unwinder_open(run->firmware);
    assert_int_equal(uc_open(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS, &run->engine), UC_ERR_OK);
    run->memory = (struct word_reader){read_words, run->engine};
    uc_mem_map(run->engine, 0, 0x4000, UC_PROT_ALL);
    uc_mem_map(run->engine, FIXTURE_RAM, RAM_SIZE, UC_PROT_READ | UC_PROT_WRITE);
    struct stretch part;
    for (uint32_t at = 0; (part = firmware_stretch_at(run->firmware, at)).size; at += part.size)
        uc_mem_write(run->engine, at, part.bytes, part.size);
    uc_reg_write(run->engine, UC_ARM_REG_SP, &(uint32_t){STACK_TOP});
    uc_reg_write(run->engine, UC_ARM_REG_LR, &(uint32_t){UINT32_MAX});
    const union {
        uc_cb_hookcode_t function;
        void *object;
    } callback = {step};
    uc_hook hook;
    uc_hook_add(run->engine, &hook, UC_HOOK_CODE, callback.object, run, 1, 0);
    assert_int_equal(uc_emu_start(run->engine, address_of(run, "Reset_Handler") | 1, BAD_ADDRESS + 2, 0, 0),
                     UC_ERR_FETCH_UNMAPPED);
}

static void finish(struct run *run)
{
    uc_close(run->engine);
    unwinder_close(run->unwinder);
    firmware_close(run->firmware);
}

static void check_bad_call(struct run *run)
{
    struct core_registers registers = registers_of(run->engine, STACKED_REGISTERS);
    registers.values[THUMB_PC] = BAD_ADDRESS;
    const struct backtrace found = unwind(run->unwinder, registers, &run->memory, NULL);
    const bool was_tail_jump = run->calls[run->depth - 1] != run->last;
    assert_int_equal(found.places[1], run->last);
    assert_string_equal(name_at(run, found.places[1]), "dispatch");
    assert_true(has_only_true_calls(run, &found, 1U + was_tail_jump));
    assert_int_equal(found.count, run->depth + 1 + was_tail_jump);
    assert_int_equal(found.end, BACKTRACE_WHOLE);
}

static void check_builds(const char *const *names, size_t count)
{
    static struct run run;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        start(&run, names[i]);
        assert_true(run.checked > 1000);
        wrong += run.wrong;
        check_bad_call(&run);
        finish(&run);
    }
    assert_int_equal(wrong, 0);
}

static void every_instruction_from_gcc_has_its_true_callers(void **state)
{
    (void)state;
    static const char *const names[] = {"frames-gcc-m0-O0.elf", "frames-gcc-m0-Os.elf",
                                        "frames-gcc-m4-O0.elf", "frames-gcc-m4-O2.elf",
                                        "frames-gcc-m4-O2-g0.elf"};
    check_builds(names, COUNT_OF(names));
}

static void every_instruction_from_clang_has_its_true_callers(void **state)
{
    (void)state;
    static const char *const names[] = {"frames-clang-m0-O2.elf", "frames-clang-m4-O0.elf",
                                        "frames-clang-m4-Oz.elf"};
    check_builds(names, COUNT_OF(names));
}

/* Its flash is at 0, and a discarded function with a frame of 200 bytes seems to cover its start. */
static void a_discarded_function_gives_no_rules_to_live_code(void **state)
{
    (void)state;
    struct firmware *firmware = fixture_open("frames-gcc-m4-O2.elf");
    struct frame_table *table = frame_table_open(firmware, 0);
    struct frame_rules rules;
    assert_false(frame_table_rules(table, 32, &rules));
    size_t count = 0;
    for (uint32_t address = 0; address < 0x400; address += 2) {
        if (!firmware_size_from(firmware, 0, address))
            continue;
        if (strcmp(firmware_function_at(firmware, address)->name, "Reset_Handler") == 0) {
            assert_false(frame_table_rules(table, address, &rules));
        } else {
            assert_true(frame_table_rules(table, address, &rules));
            assert_int_equal(rules.offset, 0);
            count++;
        }
    }
    assert_true(count >= 10);
    frame_table_close(table);
    firmware_close(firmware);
}

/* Takes SysTick at the deepest place, and gives the registers at the handler's first instruction. */
static struct core_registers preempt(struct run *run, uint32_t exc_return, bool is_padded)
{
    const uint32_t *was = run->deepest.values;
    const uint32_t frame[] = {
        was[0],        was[1],        was[2],        was[3],
        was[THUMB_IP], was[THUMB_LR], was[THUMB_PC], 1U << 24 | (uint32_t)is_padded << 9};
    const uint32_t basic = was[THUMB_SP] - 4 * is_padded - (exc_return & 0x10 ? 32 : 104);
    const uint32_t lowest = basic - (exc_return & 0x20 ? 0 : 40);
    uc_mem_write(run->engine, FIXTURE_RAM, run->deepest_ram, RAM_SIZE);
    uc_mem_write(run->engine, basic, frame, sizeof frame);
    struct core_registers registers = {.known = 0xe000, .process_stack = exc_return & 4 ? lowest : 0};
    registers.values[THUMB_SP] = exc_return & 4 ? FIXTURE_RAM + 0x800 : lowest;
    registers.values[THUMB_LR] = exc_return;
    registers.values[THUMB_PC] = address_of(run, "SysTick_Handler");
    return registers;
}

static void a_backtrace_goes_through_every_kind_of_exception_frame(void **state)
{
    (void)state;
    static const uint32_t returns[] = {0xfffffff1, 0xfffffff9, 0xfffffffd, 0xffffffe9,
                                       0xffffffed, 0xffffffb8, 0xffffffac, 0xffffffd9};
    static struct run run;
    start(&run, "frames-gcc-m4-O0.elf");
    for (size_t i = 0; i < 2 * COUNT_OF(returns); i++) {
        uint32_t stacks[BACKTRACE_LIMIT];
        const struct backtrace found =
            unwind(run.unwinder, preempt(&run, returns[i / 2], i % 2), &run.memory, stacks);
        assert_int_equal(found.count, run.most_calls + 2);
        assert_int_equal(found.interrupted, 3);
        assert_int_equal(found.places[1], run.deepest.values[THUMB_PC]);
        assert_int_equal(stacks[1], run.deepest.values[THUMB_SP]);
        assert_int_equal(found.end, BACKTRACE_WHOLE);
    }
    struct core_registers registers = preempt(&run, 0xfffffffd, false);
    registers.process_stack = 0;
    assert_int_equal(unwind(run.unwinder, registers, &run.memory, NULL).end, BACKTRACE_OTHER_STACK);
    /* A Non-secure handler, over Secure code. */
    assert_int_equal(unwind(run.unwinder, preempt(&run, 0xffffffd8, false), &run.memory, NULL).end,
                     BACKTRACE_OTHER_STACK);
    finish(&run);
}

static void a_spoilt_stack_ends_the_backtrace_and_says_why(void **state)
{
    (void)state;
    static struct run run;
    start(&run, "frames-gcc-m4-O2.elf");
    const uint32_t sp = run.deepest.values[THUMB_SP];
    memset(run.deepest_ram + (sp - FIXTURE_RAM), 0x41, STACK_TOP - sp);
    uc_mem_write(run.engine, FIXTURE_RAM, run.deepest_ram, RAM_SIZE);
    struct backtrace found = unwind(run.unwinder, run.deepest, &run.memory, NULL);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.end, BACKTRACE_BROKEN);

    run.deepest.values[THUMB_SP] = STACK_TOP;
    found = unwind(run.unwinder, run.deepest, &run.memory, NULL);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.end, BACKTRACE_UNREADABLE);

    /* A return to a bad address: LR is that of a direct call, which has come back. */
    run.deepest.values[THUMB_PC] = 0x41414140;
    found = unwind(run.unwinder, run.deepest, &run.memory, NULL);
    assert_int_equal(found.count, 1);
    assert_int_equal(found.end, BACKTRACE_NO_INFORMATION);
    finish(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_from_gcc_has_its_true_callers),
        cmocka_unit_test(every_instruction_from_clang_has_its_true_callers),
        cmocka_unit_test(a_discarded_function_gives_no_rules_to_live_code),
        cmocka_unit_test(a_backtrace_goes_through_every_kind_of_exception_frame),
        cmocka_unit_test(a_spoilt_stack_ends_the_backtrace_and_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
