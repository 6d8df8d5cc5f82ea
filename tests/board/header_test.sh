#!/bin/bash
# firmware/itmtop.h compiles cleanly everywhere, leaves only what is used, and costs what its manual says.
# shellcheck source=tests/board/rig.sh
source "$(dirname "$0")/rig.sh"

FIXTURES=$TOP_SRCDIR/tests/fixtures/instrumented
EVERYTHING=(-DUSES_CONSOLE -DUSES_TASKS -DUSES_SPANS -DUSES_CALLS -DUSES_MONITOR -finstrument-functions)
ALL_PORTS='call=30 span=28 task=27'

need_gcc() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
}

# link COMPILER FLAG...: two files that include the header, into out.elf.
link() {
    local flags=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Wcast-qual -Werror -ffreestanding -ffunction-sections
        -fno-exceptions -fno-unwind-tables -I"$TOP_SRCDIR" "${@:2}")
    "$1" "${flags[@]}" -c -o first.o "$FIXTURES/every_hook.c"
    "$1" "${flags[@]}" -c -o second.o -DSECOND "$FIXTURES/every_hook.c"
    "$1" "${flags[@]}" -Wno-unused-command-line-argument -nostdlib -Wl,--gc-sections,-e,first -o out.elf -x none first.o second.o
}

expect_ports() {
    expect_equal "$(arm_nm -t d out.elf | awk '$3 ~ /^itmtop_[a-z]+_port$/ { split($3, words, "_"); print words[2] "=" $1 + 0 }' |
        paste -sd' ')" "$1"
}

# expect_monitor 'PART...': those that itmtop looks for, and that the linker has kept.
expect_monitor() {
    expect_equal "$(arm_nm --defined-only out.elf | sed -En 's/.* itmtop_monitor_(any|end|fast|span|state|tick)$/\1/p' | paste -sd' ')" "$1"
}

# Each language, level and core at least once, with and without LTO.
expect_clean_builds() {
    local build
    for build in '-std=c99 -O0 -mcpu=cortex-m3' '-std=c11 -O2 -mcpu=cortex-m4' '-std=c99 -O2 -flto -mcpu=cortex-m7' \
        '-xc++ -std=c++11 -Wold-style-cast -O0 -mcpu=cortex-m7' '-xc++ -std=c++20 -O2 -flto -mcpu=cortex-m33'; do
        # shellcheck disable=SC2086 # several flags
        link "$@" -mthumb $build "${EVERYTHING[@]}"
        expect_ports "$ALL_PORTS"
        expect_monitor 'any end fast span state tick'
    done
    for build in '-std=c99 -Os -mcpu=cortex-m0plus' '-xc++ -O0 -mcpu=cortex-m23'; do
        # shellcheck disable=SC2086 # several flags
        link "$@" -mthumb $build -DUSES_SPANS -DUSES_MONITOR
        expect_monitor 'any end span state tick'
    done
}

# expect_same_code 'FLAG...' COMPILER FLAG...: with the first flags as with no header.
expect_same_code() {
    link "${@:2}" -mthumb -DWITHOUT_HEADER
    arm-none-eabi-objcopy -O binary out.elf without.bin
    # shellcheck disable=SC2086 # several flags
    link "${@:2}" -mthumb $1
    arm-none-eabi-objcopy -O binary out.elf with.bin
    cmp without.bin with.bin
    expect_ports ''
}

expect_nothing_unasked() {
    local uses='-DUSES_CONSOLE -DUSES_TASKS -DUSES_SPANS'
    expect_same_code '' "$@" -O0 -mcpu=cortex-m4
    expect_same_code '-DUSES_CONSOLE -DUSES_TASKS' "$@" -O2 -mcpu=cortex-m0plus
    link "$@" -mthumb -O2 -mcpu=cortex-m0plus -DUSES_SPANS
    expect_monitor ''
    expect_ports ''
    expect_same_code "$uses -DUSES_MONITOR -DITMTOP_DISABLE" "$@" -O2 -mcpu=cortex-m4
}

test_gcc() {
    need_gcc
    expect_clean_builds arm-none-eabi-gcc
    expect_nothing_unasked arm-none-eabi-gcc
}

slow_test_clang() {
    need_gcc
    need_program clang
    need_program ld.lld lld
    expect_clean_builds clang --target=arm-none-eabi
    expect_nothing_unasked clang --target=arm-none-eabi
}

test_the_host() {
    echo 'void first(void); int main(void) { first(); return 0; }' >main.c
    local flags=(-std=c99 -Wall -Wextra -Wpedantic -Wconversion -Werror -I"$TOP_SRCDIR" "${EVERYTHING[@]}")
    cc "${flags[@]}" -c -DSECOND -o second.o "$FIXTURES/every_hook.c"
    cc "${flags[@]}" -o program main.c second.o "$FIXTURES/every_hook.c"
    ./program
}

test_only_the_ports_in_use_are_announced() {
    need_gcc
    local gcc=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O0)
    link "${gcc[@]}" -DUSES_CONSOLE
    expect_ports ''
    link "${gcc[@]}" -DUSES_TASKS -DITMTOP_TASK_PORT=0 -DITMTOP_CONSOLE_PORT=1
    expect_ports task=0
    link "${gcc[@]}" -DUSES_SPANS -DITMTOP_SPAN_PORT=31
    expect_ports span=31
    link "${gcc[@]}" -DUSES_CALLS -finstrument-functions
    expect_ports call=30
}

test_ports_that_cannot_work_are_refused() {
    local port
    for port in 32 -1 30; do
        ! cc -fsyntax-only -DITMTOP_SPAN_PORT=$port "$TOP_SRCDIR/firmware/itmtop.h" 2>err || fail "port $port was taken"
        expect_match err 'itmtop.h: .* port '
    done
}

address() {
    arm_nm costs.elf | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

run_costs() {
    need_gcc
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -ffreestanding -nostdlib -Wall -Werror -finstrument-functions \
        -I"$TOP_SRCDIR" -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o costs.elf "$FIXTURES/costs.c"
    start_rig none --firmware costs.elf --do 'fifo 4096' --do 'ports-roomy on' --do follow-calls
    eventually expect_board "peek $(address finished)" . 1
}

test_unprivileged_code_never_reads_the_cycle_counter() {
    run_costs
    expect_board calls '[.[] | select(.name == "unprivileged") | [.kind, .count]]' '[["entry",1]]'
    expect_board calls 'any(.kind == "call" and .name == "traced")' true
}

test_the_costs_are_those_in_the_manual() {
    local manual=$TOP_SRCDIR/man/itmtop.h.3 word measured=()
    run_costs
    grep -q "arm-none-eabi-gcc $(arm-none-eabi-gcc -dumpversion | cut -d. -f1,2)" "$manual" ||
        skip "the manual's figures are for another version of arm-none-eabi-gcc"
    for word in {0..13}; do
        measured+=("$(boardctl peek $(($(address costs) + 4 * word)))")
    done
    expect_equal "${measured[*]}" "$(awk '/^\.Sh/ { costs = $2 == "COSTS" } costs && /^\.It.* Ta [0-9]/ { print $(NF - 4), $(NF - 2) }' \
        "$manual" | paste -sd' ')"
}

run_tests "$@"
