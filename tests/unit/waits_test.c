#include "probe/base/memory.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

static uint32_t address_of(const struct firmware *firmware, const char *name)
{
    uint32_t address;
    assert_true(firmware_symbol(firmware, name, &address));
    return address;
}

static void waits_are_found_in_each_form(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        bool waits, followed;
    } cases[] = {
        {"waits-none.elf", false, true},        {"waits-wfi.elf", true, false},
        {"waits-wfe-isb.elf", true, true},      {"waits-wide-wfe.elf", true, false},
        {"waits-wide-wfi-isb.elf", true, true}, {"waits-in-ram.elf", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct firmware *firmware = fixture_open(cases[i].name);
        assert_int_equal(firmware_has_wait(firmware), cases[i].waits);
        assert_int_equal(firmware_waits_are_followed_by_isb(firmware), cases[i].followed);
        const uint32_t wait = address_of(firmware, "wait");
        assert_int_equal(firmware_waits_at(firmware, wait), cases[i].waits);
        for (uint32_t address = FIXTURE_FLASH - 2; address < FIXTURE_FLASH + 64; address++)
            assert_true(address == wait || !firmware_waits_at(firmware, address));
        firmware_close(firmware);
    }
}

static void a_stripped_file_shows_its_wait(void **state)
{
    (void)state;
    struct firmware *marked = fixture_open("waits-wfi.elf"), *stripped = fixture_open("waits-stripped.elf");
    assert_true(firmware_has_wait(stripped));
    assert_true(firmware_waits_at(stripped, address_of(marked, "wait")));
    assert_false(firmware_waits_at(stripped, address_of(marked, "in_second_half")));
    assert_false(firmware_waits_are_followed_by_isb(stripped));
    firmware_close(marked);
    firmware_close(stripped);
}

static void no_file_shows_nothing(void **state)
{
    (void)state;
    assert_false(firmware_has_wait(NULL));
    assert_false(firmware_waits_at(NULL, FIXTURE_FLASH));
    assert_false(firmware_waits_are_followed_by_isb(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_are_found_in_each_form),
        cmocka_unit_test(a_stripped_file_shows_its_wait),
        cmocka_unit_test(no_file_shows_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
