#include "probe/base/memory.h"
#include "src/symbols/source_text.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_lines(void **state, const char *bytes, size_t size, const char *const *lines,
                         uint32_t count)
{
    struct error error;
    struct source_text *text =
        source_text_open(NULL, scratch_write(state, "lines.c", bytes, size).text, &error);
    assert_non_null(text);
    assert_int_equal(source_text_line_count(text), count);
    for (uint32_t i = 0; i < count; i++)
        assert_string_equal(source_text_line(text, i + 1), lines[i]);
    assert_string_equal(source_text_line(text, 0), "");
    assert_string_equal(source_text_line(text, count + 1), "");
    source_text_close(text);
}

static void lines_are_split_and_tidied(void **state)
{
    static const char bytes[] = "\xef\xbb\xbfone\r\n\r\n\tx\ty\n\xc3\xa9\tz\rn\0l\n\xff\x1b\xe2\nend";
    static const char *const lines[] = {
        "one", "", "        x       y", "\xc3\xa9       z", "n\\x00l", "\xff\x1b\xe2", "end",
    };
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_lines(state, bytes, sizeof bytes - 1, lines, COUNT_OF(lines));
    assert_lines(state, "one\n", 4, lines, 1);
    assert_lines(state, "one\r", 4, lines, 1);
    assert_lines(state, "", 0, lines, 0);
}

static void assert_found(void **state, const struct firmware *firmware, const char *file,
                         const char *expected)
{
    struct error error;
    struct source_text *text = source_text_open(firmware, file, &error);
    assert_non_null(text);
    assert_string_equal(source_text_path(text), scratch_path(state, expected).text);
    source_text_close(text);
}

static void assert_refused(const struct firmware *firmware, const char *file, const char *cause)
{
    struct error error;
    assert_null(source_text_open(firmware, file, &error));
    assert_contains(error.message, file);
    assert_contains(error.message, cause);
}

static void the_longest_suffix_beside_any_elf_wins(void **state)
{
    struct firmware *original = fixture_open("simple.elf");
    const struct firmware_content contents[] = {firmware_content(original, 0), firmware_content(original, 0)};
    const struct path boot = scratch_path(state, "boot/boot.elf"),
                      application = scratch_path(state, "app/app.elf");
    const struct firmware_file files[] = {{boot.text, 0}, {application.text, 0x8000}};
    struct error error;
    struct firmware *firmware = firmware_open_memory(files, contents, COUNT_OF(files), &error);
    scratch_write(state, "boot/motor.c", "", 0);
    scratch_write(state, "app/drivers/motor.c", "", 0);
    const struct path in_place = scratch_write(state, "elsewhere/drivers/motor.c", "", 0);

    assert_found(state, firmware, in_place.text, "elsewhere/drivers/motor.c");
    assert_found(state, firmware, "/built/far/away/drivers/motor.c", "app/drivers/motor.c");
    assert_found(state, firmware, "C:\\project\\drivers\\motor.c", "app/drivers/motor.c");
    assert_found(state, firmware, "motor.c", "boot/motor.c");
    assert_refused(firmware, "/built/far/away/absent.c", "beside");
    assert_refused(firmware, "", "cannot find");
    firmware_close(firmware);
    firmware_close(original);
}

static void only_regular_files_within_the_limit_are_read(void **state)
{
    const struct path fifo = scratch_path(state, "fifo.c"), huge = scratch_write(state, "huge.c", "", 0);
    assert_int_equal(mkfifo(fifo.text, 0600), 0);
    assert_int_equal(truncate(huge.text, ((off_t)SOURCE_TEXT_LIMIT_MIB << 20) + 1), 0);
    assert_refused(NULL, fifo.text, "not a regular file");
    assert_refused(NULL, *state, "not a regular file");
    assert_refused(NULL, huge.text, "limit of 16 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_split_and_tidied),
        cmocka_unit_test(the_longest_suffix_beside_any_elf_wins),
        cmocka_unit_test(only_regular_files_within_the_limit_are_read),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
