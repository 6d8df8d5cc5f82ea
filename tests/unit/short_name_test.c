#include "probe/base/memory.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"
#include "ui/base/short_name.h"

#include <locale.h>
#include <string.h>

static void names_give_way_part_by_part(void **state)
{
    (void)state;
    static const char filter[] = "void dsp::Fir<std::array<int, 4u>, 2>::run<float>(Span<int>, int) const";
    static const struct {
        const char *name;
        int width;
        const char *expected;
    } cases[] = {
        {filter, 99, filter},
        {filter, 50, "void dsp::Fir<>::run<>(Span<>, int) const"},
        {filter, 30, "void dsp::Fir<>::run<>"},
        {filter, 20, "dsp::Fir<>::run<>"},
        {filter, 12, "Fir<>::run<>"},
        {filter, 1, "run<>"},
        {"a::Key<int>::operator<(a::Key<int> const&) const", 20, "a::Key<>::operator<"},
        {"a::Ptr<int>::operator->() const", 12, "operator->"},
        {"a::Log<int>::operator<<(int)", 12, "operator<<"},
        {"a::Key<int>::operator>=(int)", 12, "operator>="},
        {"a::Call<int>::operator()(int)", 12, "operator()"},
        {"a::Flag::operator b::Bit() const", 12, "operator b::Bit"},
        {"a::Pool::operator new[](unsigned int)", 12, "operator new[]"},
        {"a::Sort<&b::operator<>::go()", 3, "go"},
        {"(anonymous namespace)::tick(int)", 28, "(anonymous namespace)::tick"},
        {"(anonymous namespace)::tick(int)", 10, "tick"},
        {"app::start(int)::{lambda(int)#1}::operator()(int) const", 10, "start::{lambda(int)#1}::operator()"},
        {"<hal::uart::Tx<U> as core::fmt::Write>::write_str", 30, "hal::uart::Tx<>::write_str"},
        {"core::ptr::drop_in_place::<fn(u8) -> u8>", 15, "drop_in_place"},
        {"core::fmt::num::<impl core::fmt::Debug for u32>::fmt", 10, "u32::fmt"},
        {"app::main::{{closure}}", 5, "main::{{closure}}"},
        {"m\u00f6tor::Dr\u00e9h<int>::z\u00e4hl(int)", 12, "Dr\u00e9h<>::z\u00e4hl"},
        {"a::b<int, cut [build 2]", 14, "b<> [build 2]"},
        {"hal::uart_isr (IRQ 5)", 5, "uart_isr (IRQ 5)"},
        {"(trace prohibited)", 5, "(trace prohibited)"},
        {"HAL_TIM_IRQHandler", 5, "HAL_TIM_IRQHandler"},
    };
    struct name_buffer buffer;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(short_name(cases[i].name, cases[i].width, false, &buffer), cases[i].expected);
}

static void any_text_gives_some_name(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "<",    ">",     "(",     ")", "::", " ",    "operator", "a",
        " as ", "impl ", " for ", "{", "->", "\xc3", "\xa9",     NAME_BUILD_LABEL};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char name[4096] = "";
        size_t length = 0;
        for (int i = 0; i <= (round % 100 ? round % 12 : 400); i++)
            length = (size_t)(stpcpy(name + length, pieces[random_between(&seed, 0, COUNT_OF(pieces) - 1)]) -
                              name);
        struct name_buffer buffer;
        assert_in_range(strlen(short_name(name, round % 7, false, &buffer)), 1, 2 * length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_give_way_part_by_part),
        cmocka_unit_test(any_text_gives_some_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
