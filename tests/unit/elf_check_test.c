#include "probe/base/memory.h"
#include "src/elf/thumb.h"
#include "src/pipeline/elf_check.h"
#include "src/query/names.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdio.h>
#include <string.h>

#define TIM2 44

/* The instructions of a build, by a walk through its code from the start. */
struct code {
    uint32_t addresses[FIXTURE_CODE_SIZE / 2];
    size_t count;
};

static struct code code_of(const char *name, uint32_t offset)
{
    struct firmware *firmware = fixture_open(name);
    struct code code = {.count = 0};
    for (uint32_t address = FIXTURE_FLASH; address < FIXTURE_FLASH + FIXTURE_CODE_SIZE;) {
        const struct stretch stretch = firmware_stretch_at(firmware, address);
        if (stretch.kind == STRETCH_THUMB)
            code.addresses[code.count++] = address + offset;
        address += stretch.kind == STRETCH_THUMB ? thumb_size((uint16_t)(stretch.bytes[1] << 8)) : 2;
    }
    firmware_close(firmware);
    return code;
}

struct bench {
    struct image_store *store;
    struct sample_table window, total;
    struct diagnostic_list notices;
    uint16_t build;
    uint64_t seed;
};

static void add_at(struct bench *bench, uint32_t address, unsigned count)
{
    const uint64_t key = sample_key(address, CONTEXT_THREAD, bench->build);
    while (count--)
        sample_table_add(&bench->window, &key, 1, 1);
}

static void add_from(struct bench *bench, const struct code *code, unsigned count)
{
    while (count--)
        add_at(bench, code->addresses[random_between(&bench->seed, 0, (uint32_t)code->count - 1)], 1);
}

/* Returns the codes of the diagnostics, joined. */
static const char *close_window(struct bench *bench)
{
    static char codes[256];
    sample_table_merge(&bench->total, &bench->window);
    elf_check_window(&bench->notices, bench->store,
                     (struct elf_evidence){&bench->window, &bench->total, bench->build, true});
    sample_table_clear(&bench->window);
    codes[0] = '\0';
    for (size_t i = 0; i < bench->notices.count; i++)
        snprintf(codes + strlen(codes), sizeof codes - strlen(codes), "%s%s", i ? " " : "",
                 bench->notices.items[i].code);
    return codes;
}

static void bench_free(struct bench *bench)
{
    sample_table_free(&bench->window);
    sample_table_free(&bench->total);
    image_store_close(bench->store);
}

static void assert_named(struct bench *bench, uint16_t build, bool named)
{
    const struct firmware *firmware = image_store_firmware(bench->store, build);
    struct name_buffer buffer;
    uint32_t filter = 0, block = 0;
    assert_true(firmware_symbol(firmware, "filter", &filter) &&
                firmware_symbol(firmware, "control_block", &block));
    assert_int_equal(firmware_function_at(firmware, filter) != NULL, named);
    assert_int_equal(image_store_locate(bench->store, build, filter, LOOKUP_WAIT)->depth != 0, named);
    assert_string_equal(name_interrupt(firmware, TIM2, &buffer), named ? "TIM2_IRQHandler" : "IRQ 28");
    assert_int_equal(
        strcmp(name_task(firmware, &(struct task_figures){.id = block}, &buffer), "control_block") == 0,
        named);
}

static void a_stale_file_is_withheld_and_the_right_one_is_not(void **state)
{
    (void)state;
    static const char *const given[] = {"moved-0.elf", "moved-unmarked.elf"};
    static const char *const running[] = {"moved-0.elf", "moved-1.elf", "moved-7.elf"};
    for (uint64_t seed = 0; seed < 36; seed++) {
        const struct code code = code_of(running[seed % 3], 0);
        struct bench bench = {.store = fixture_store(given[seed / 3 % 2]), .seed = seed};
        add_from(&bench, &code, 100U << seed / 6 * 2 % 10);
        assert_string_equal(close_window(&bench), seed % 3 ? "elf-mismatch" : "");
        assert_named(&bench, 0, seed % 3 == 0);
        bench_free(&bench);
    }
}

static void damaged_samples_raise_no_alarm(void **state)
{
    (void)state;
    const struct code code = code_of("moved-0.elf", 0);
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct bench bench = {.store = fixture_store("moved-0.elf"), .seed = seed};
        const uint32_t busy = code.addresses[random_between(&bench.seed, 0, (uint32_t)code.count - 1)];
        const unsigned samples = 100U << seed % 8;
        add_at(&bench, busy, samples);
        add_from(&bench, &code, seed % 3 ? samples / 4 : 0);
        for (unsigned i = 0; i < 3 + samples / 100; i++)
            add_at(&bench, busy ^ 2U << random_between(&bench.seed, 0, 30), 1);
        assert_string_equal(close_window(&bench), "");
        bench_free(&bench);
    }
}

static void code_that_the_file_does_not_describe_raises_no_alarm(void **state)
{
    (void)state;
    static const uint32_t places[] = {0x1fff0100, 0x20001800, 0x00001000, FIXTURE_FLASH - 0x4000,
                                      FIXTURE_FLASH + 0x78000};
    const struct code code = code_of("moved-0.elf", 0);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct bench bench = {.store = fixture_store("moved-0.elf"), .seed = i};
        add_at(&bench, places[i], 2000);
        assert_string_equal(close_window(&bench), "outside-elf");
        assert_named(&bench, 0, false);
        add_from(&bench, &code, 100);
        assert_string_equal(close_window(&bench), "");
        assert_named(&bench, 0, true);
        bench_free(&bench);
    }
}

static void a_loop_written_by_hand_raises_no_alarm(void **state)
{
    (void)state;
    static const char *const given[] = {"moved-0.elf", "moved-unmarked.elf"};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        struct bench bench = {.store = fixture_store(given[i])};
        uint32_t start;
        assert_true(firmware_symbol(image_store_firmware(bench.store, 0), "by_hand", &start));
        const uint32_t loop = ((start + 5) & ~3U) + 8;
        add_at(&bench, loop, 500);
        add_at(&bench, loop + 4, 500);
        add_at(&bench, loop + 6, 500);
        assert_string_equal(close_window(&bench), "");
        bench_free(&bench);
    }
}

static void one_busy_address_inside_an_instruction_is_enough(void **state)
{
    (void)state;
    const struct code code = code_of("moved-0.elf", 0);
    size_t wide = 10;
    while (code.addresses[wide + 1] != code.addresses[wide] + 4)
        wide++;
    struct bench bench = {.store = fixture_store("moved-0.elf")};
    add_at(&bench, code.addresses[wide], 900);
    add_at(&bench, code.addresses[wide] + 2, 40);
    assert_string_equal(close_window(&bench), "elf-mismatch");
    bench_free(&bench);
}

static void names_come_back_with_a_rebuild_or_a_flash(void **state)
{
    (void)state;
    const struct code old = code_of("moved-0.elf", 0), rebuilt = code_of("moved-7.elf", 0);
    struct bench bench = {.store = fixture_store("moved-0.elf")};
    add_from(&bench, &rebuilt, 1000);
    assert_string_equal(close_window(&bench), "elf-mismatch");
    assert_string_equal(close_window(&bench), "elf-mismatch");

    image_store_add(bench.store, ++bench.build, fixture_open("moved-7.elf"));
    add_from(&bench, &rebuilt, 1000);
    assert_string_equal(close_window(&bench), "earlier-mismatch");
    assert_named(&bench, 0, false);
    assert_named(&bench, 1, true);

    add_from(&bench, &old, 1000);
    assert_contains(close_window(&bench), "elf-mismatch");
    assert_named(&bench, 1, false);
    add_from(&bench, &rebuilt, 1000);
    assert_string_equal(close_window(&bench), "earlier-mismatch");
    assert_string_equal(close_window(&bench), "earlier-mismatch");
    assert_named(&bench, 1, true);
    bench_free(&bench);
}

static void the_finding_of_the_probe_stands(void **state)
{
    (void)state;
    const struct code code = code_of("moved-0.elf", 0);
    struct bench bench = {.store = fixture_store("moved-0.elf")};
    diagnostics_set(&bench.notices, "elf-mismatch", SEVERITY_WARNING, "The flash differs.");
    add_from(&bench, &code, 1000);
    assert_string_equal(close_window(&bench), "elf-mismatch");
    assert_string_equal(bench.notices.items[0].message, "The flash differs.");
    assert_named(&bench, 0, false);
    diagnostics_withdraw(&bench.notices, "elf-mismatch");
    assert_string_equal(close_window(&bench), "");
    assert_named(&bench, 0, true);
    bench_free(&bench);
}

static void each_file_is_judged_apart(void **state)
{
    (void)state;
    const struct path path = fixture_path("moved-0.elf");
    const struct code low = code_of("moved-0.elf", 0), high = code_of("moved-7.elf", 0x10000);
    struct error error;
    struct firmware *firmware =
        firmware_open((struct firmware_file[]){{path.text, 0}, {path.text, 0x10000}}, 2, &error);
    struct bench bench = {.store = image_store_open(&error)};
    image_store_add(bench.store, 0, firmware);
    add_from(&bench, &low, 4000);
    add_from(&bench, &high, 400);
    assert_string_equal(close_window(&bench), "elf-mismatch");
    assert_non_null(firmware_function_at(firmware, low.addresses[0]));
    assert_null(firmware_function_at(firmware, high.addresses[0]));
    bench_free(&bench);
}

static void the_first_events_show_a_stale_file(void **state)
{
    (void)state;
    static const char *const running[] = {"moved-0.elf", "moved-7.elf"};
    for (size_t i = 0; i < COUNT_OF(running); i++) {
        const struct code code = code_of(running[i], 0);
        struct firmware *firmware = fixture_open("moved-0.elf");
        struct event events[300];
        for (size_t k = 0; k < COUNT_OF(events); k++)
            events[k] = (struct event){.kind = PACKET_SAMPLE, .value = code.addresses[k % code.count]};
        elf_check_events(firmware, events, COUNT_OF(events));
        assert_int_equal(firmware_is_withheld(firmware, 0), i);
        firmware_close(firmware);
    }
}

static void samples_need_no_file(void **state)
{
    (void)state;
    struct error error;
    struct bench bench = {.store = image_store_open(&error)};
    add_at(&bench, FIXTURE_FLASH, 100);
    assert_string_equal(close_window(&bench), "");
    bench.build++;
    assert_string_equal(close_window(&bench), "");
    bench_free(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stale_file_is_withheld_and_the_right_one_is_not),
        cmocka_unit_test(damaged_samples_raise_no_alarm),
        cmocka_unit_test(code_that_the_file_does_not_describe_raises_no_alarm),
        cmocka_unit_test(a_loop_written_by_hand_raises_no_alarm),
        cmocka_unit_test(one_busy_address_inside_an_instruction_is_enough),
        cmocka_unit_test(names_come_back_with_a_rebuild_or_a_flash),
        cmocka_unit_test(the_finding_of_the_probe_stands),
        cmocka_unit_test(each_file_is_judged_apart),
        cmocka_unit_test(the_first_events_show_a_stale_file),
        cmocka_unit_test(samples_need_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
