#!/bin/bash
# Damage that libdw and the demanglers let through must neither hang the program nor lead it out of bounds.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# build NAME FLAG...: makes app.elf with a function of that name, and lists its frames.
build() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -Wl,-e,0 -Ttext=0x08000000 -DNAME="$1" "${@:2}" -o app.elf \
        "$TOP_SRCDIR/tests/fixtures/damaged.S"
    timeout 60 "$TOP_BUILDDIR/tests/cli/list-frames" app.elf >frames || fail "list-frames: exit $?"
}

expect_whole_folder() {
    expect_equal "$(cut -f 4- frames)" "$(printf 'x%.0s' {1..4000})/a.c"$'\t'3
}

test_a_string_ends_with_its_section() {
    local damage packing
    for damage in ENDLESS_STRING ENDLESS_INLINE_STRING; do
        for packing in none zlib; do
            build f "-D$damage" "-gz=$packing"
            expect_whole_folder
        done
    done
}

test_children_that_are_also_siblings_are_walked_once() {
    build f -DCHILDREN_AS_SIBLINGS
    expect_whole_folder
    make_trace --cycles 100000 >trace
    run 0 report trace app.elf --watch state@1
}

test_a_name_that_stands_for_terabytes_stays_mangled() {
    # Each parameter is a pair of the one before.
    local name id doubling=_Z1f1a1pIS_S_E
    for id in {1..9} {A..Z}; do
        doubling+="S0_IS${id}_S${id}_E"
    done
    build "${doubling:0:25}"
    expect_equal "$(cut -f 2 frames)" 'f(a, p<a, a>, p<p<a, a>, p<a, a> >)'
    # The second is Rust, for a function with 10^14 lifetimes.
    for name in "$doubling" _RINvC1a1bFGzzzzzzzz_EuE; do
        build "$name"
        expect_equal "$(cut -f 2 frames)" "$name"
    done
}

run_tests "$@"
