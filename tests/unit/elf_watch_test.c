#include "src/session/elf_watch.h"

#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <stdio.h>

struct bench {
    struct path path;
    struct image_store *store;
    struct elf_watch *watch;
    const struct build_supply *supply;
};

static struct path install(void **state, const char *fixture, size_t missing)
{
    struct firmware *firmware = fixture_open(fixture);
    const struct firmware_content content = firmware_content(firmware, 0);
    /* A new inode each time, since two writes may fall in one tick of the file system's clock. */
    const struct path pending = scratch_write(state, "draft.elf", content.bytes, content.size - missing);
    const struct path path = scratch_path(state, "app.elf");
    assert_int_equal(rename(pending.text, path.text), 0);
    firmware_close(firmware);
    return path;
}

static void open_bench(struct bench *bench, void **state, struct build_limits limits, const char *task_symbol)
{
    struct error error;
    bench->path = install(state, "simple.elf", 0);
    bench->watch =
        elf_watch_new(&(struct firmware_file){bench->path.text, 0}, 1,
                      (struct firmware_info_options){.wanted = true, .symbol = task_symbol}, limits);
    bench->store = fixture_store("simple.elf");
    bench->supply = elf_watch_start(bench->watch, bench->store, &error);
    assert_non_null(bench->supply);
}

static void close_bench(struct bench *bench)
{
    elf_watch_free(bench->watch);
    image_store_close(bench->store);
}

static const struct build *newest(const struct bench *bench)
{
    const struct build_list list = bench->supply->list(bench->supply->context, true);
    return list.items[list.count - 1];
}

static void only_a_whole_new_file_is_a_build(void **state)
{
    struct bench bench;
    open_bench(&bench, state, BUILD_LIMITS, "current_task");
    install(state, "rebuilt.elf", 1);
    assert_ptr_equal(newest(&bench), bench.supply->first);
    install(state, "simple.elf", 0);
    assert_ptr_equal(newest(&bench), bench.supply->first);
    install(state, "rebuilt.elf", 0);
    assert_int_equal(newest(&bench)->build, 1);
    assert_int_equal(newest(&bench)->info.task_pointer, bench.supply->first->info.task_pointer);
    assert_int_not_equal(newest(&bench)->code_sum, bench.supply->first->code_sum);

    install(state, "stripped.elf", 0);
    assert_int_equal(newest(&bench)->build, 2);
    assert_int_equal(newest(&bench)->info.task_pointer, 0);
    assert_int_equal(newest(&bench)->code_sum, bench.supply->first->code_sum);
    close_bench(&bench);
}

static void a_build_past_a_limit_has_no_names(void **state)
{
    struct firmware *first = fixture_open("simple.elf");
    const size_t size = firmware_content(first, 0).size;
    firmware_close(first);
    const struct build_limits limits[] = {{2, SIZE_MAX}, {100, size * 5 / 2}};
    for (size_t i = 0; i < 2; i++) {
        struct bench bench;
        open_bench(&bench, state, limits[i], NULL);
        install(state, "rebuilt.elf", 0);
        assert_null(newest(&bench)->refusal);
        install(state, "vectors-by-symbol.elf", 0);
        assert_contains(newest(&bench)->refusal, "Start itmtop again");
        assert_null(image_store_firmware(bench.store, newest(&bench)->build));
        install(state, "simple.elf", 0);
        assert_ptr_equal(newest(&bench), bench.supply->first);
        close_bench(&bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_whole_new_file_is_a_build),
        cmocka_unit_test(a_build_past_a_limit_has_no_names),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
