#include "src/symbols/source_search.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static void touch(void **state, const char *name)
{
    scratch_write(state, name, "", 0);
}

static void assert_found(void **state, struct source_places places, const char *elf, const char *file,
                         const char *expected)
{
    char found[PATH_MAX], got[PATH_MAX], wanted[PATH_MAX];
    struct error error;
    if (source_search(places, elf, file, found, &error) != SOURCE_FOUND)
        fail_msg("%s", error.message);
    assert_string_equal(realpath(found, got), realpath(scratch_path(state, expected).text, wanted));
}

static void assert_missing(struct source_places places, const char *elf, const char *file, const char *cause)
{
    char found[PATH_MAX];
    struct error error;
    assert_int_equal(source_search(places, elf, file, found, &error), SOURCE_MISSING);
    assert_contains(error.message, cause);
}

static void sources_are_found_near_the_elf(void **state)
{
    static const char *const spellings[] = {
        "C:/Users/me/ws/motor/Debug/../Core/Src/main.c",
        "c:\\Users\\me\\ws\\motor\\Debug\\..\\Core\\Src\\main.c",
        "D:\\WS\\MOTOR\\core/src\\MAIN.C",
        "\\\\server\\share\\Core\\.\\Src\\\\main.c",
        "../Core/Src/main.c",
        "/builds/17/Core/Inc/../Src/main.c",
    };
    const struct source_places none = {0};
    touch(state, "top/cube/Debug/main.c");
    touch(state, "top/cube/Core/Src/main.c");
    touch(state, "top/stray.c");
    const struct path elf = scratch_path(state, "top/cube/Debug/motor.elf");
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        assert_found(state, none, elf.text, spellings[i], "top/cube/Core/Src/main.c");
    assert_found(state, none, elf.text, "/elsewhere/main.c", "top/cube/Debug/main.c");
    assert_found(state, none, NULL, scratch_path(state, "top/gone/../stray.c").text, "top/stray.c");
    assert_missing(none, elf.text, "/elsewhere/stray.c", "--source-map");
}

static void maps_come_first_and_match_whole_parts(void **state)
{
    const struct path in_place = scratch_write(state, "old/a.c", "", 0), old = scratch_path(state, "old"),
                      moved = scratch_path(state, "new");
    touch(state, "new/a.c");
    const struct source_hints hints = {
        .maps = {{"C:\\Work\\", old.text}, {"c:/work/app", moved.text}, {old.text, moved.text}},
        .map_count = 3};
    const struct source_places places = {&hints, NULL};
    assert_found(state, places, NULL, "C:/work/a.c", "old/a.c");
    assert_found(state, places, NULL, "C:\\Work\\App\\Debug\\..\\A.c", "new/a.c");
    assert_found(state, places, NULL, in_place.text, "new/a.c");
    assert_missing(places, NULL, "C:/work/application/a.c", "cannot find");
}

static struct source_index *index_of(void **state, size_t limit)
{
    const struct path tree = scratch_path(state, "tree"), within = scratch_path(state, "tree/x/");
    struct error error;
    struct source_index *index =
        source_index_open((const char *[]){tree.text, within.text}, 2, limit, &error);
    assert_int_equal(poll(&(struct pollfd){source_index_fd(index), POLLIN, 0}, 1, -1), 1);
    return index;
}

static void the_longest_end_under_a_folder_wins(void **state)
{
    touch(state, "tree/x/deep/uart/init.c");
    touch(state, "tree/y/spi/init.c");
    touch(state, "tree/.git/uart/init.c");
    assert_int_equal(symlink("..", scratch_path(state, "tree/x/loop").text), 0);
    struct source_index *index = index_of(state, SOURCE_INDEX_LIMIT);
    const struct source_places places = {NULL, index};
    assert_found(state, places, NULL, "C:\\fw\\UART\\Init.c", "tree/x/deep/uart/init.c");
    assert_found(state, places, NULL, "/ci/spi/init.c", "tree/y/spi/init.c");
    assert_missing(places, NULL, "/ci/i2c/init.c", "uart/init.c");
    assert_missing(places, NULL, "/ci/i2c/init.c", "spi/init.c");
    assert_missing(places, NULL, "/ci/spi/it.c", "under --source-dir");
    source_index_close(index);

    index = index_of(state, 3);
    assert_missing((struct source_places){NULL, index}, NULL, "/ci/spi/init.c", "smaller folder");
    source_index_close(index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_are_found_near_the_elf),
        cmocka_unit_test(maps_come_first_and_match_whole_parts),
        cmocka_unit_test(the_longest_end_under_a_folder_wins),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
