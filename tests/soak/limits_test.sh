#!/bin/bash
# What happens at and past the limits in docs/limits.md. Those that a unit test reaches are not repeated here.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

WARNINGS='[.diagnostics[] | select(.severity == "warning").code]'

# flood KIND COUNT [ARGUMENT...]: by default for a report in JSON.
flood() {
    need_program jq
    "$TOP_BUILDDIR/tests/soak/make-flood" "$1" "$2" >flood.bin
    (($# > 2)) || set -- "$@" report --json
    run 0 "${@:3}" --tasks dwt:0 flood.bin
}

test_tasks_share_a_row_and_still_add_up() {
    flood tasks 1024
    expect_json "[(.tasks | length), $WARNINGS]" '[1024,[]]'
    flood tasks 5000
    expect_json "[(.tasks | length), .context_switches, $WARNINGS]" '[1025,4999,["too-many-tasks"]]'
    expect_json '.tasks[] | select(.id == null) | [.switches, .cycles]' "[3976,$((3975 * 64))]"
}

test_every_exception_has_a_row() {
    flood exceptions 1022
    # HardFault is one of them.
    expect_json "[(.interrupts | length), ([.interrupts[].measured] | unique), $WARNINGS]" '[511,[2],["fault"]]'
}

test_deep_calls_count_as_their_caller() {
    flood levels 256
    expect_json "[(.calls | length), $WARNINGS]" '[256,[]]'
    flood levels 300
    expect_json "[(.calls | length), $WARNINGS]" '[256,["deep-calls"]]'
    # A hook takes 128 cycles. The last that is kept has the hooks of the 44 below it.
    expect_json '[.calls[].total_self_cycles] | [max, add]' "[$((89 * 128)),$((599 * 128))]"
}

test_paths_of_calls_are_left_out() {
    flood calls 100001 export --format folded -o -
    expect_equal "$(grep -vc '^#' out)" 100000
    expect_match err 'over 100000 paths of calls'
}

test_units_and_counters_of_spans_are_left_out() {
    flood units 64
    expect_json "[(.spans | length), .spans_idle.certainty.share, $WARNINGS]" '[64,"exact",[]]'
    flood units 65
    expect_json "[(.spans | length), .spans_idle.certainty.share, $WARNINGS]" '[64,"estimate",["many-spans"]]'
    flood counters 256
    expect_json "[(.spans[0].counters | length), $WARNINGS]" '[256,[]]'
    flood counters 257
    expect_json "[(.spans[0].counters | length), $WARNINGS]" '[256,["many-spans"]]'
}

test_too_many_busy_streams_are_taken_for_noise() {
    flood streams 4
    expect_json "[.interrupts[0].count, $WARNINGS]" '[300,["several-streams"]]'
    flood streams 6
    expect_json "$WARNINGS | index(\"noise\") != null" true
}

test_further_cores_are_left_out_of_an_export() {
    need_program babeltrace2
    flood cores 9 export --format ctf -o ctf
    expect_equal "$(echo ctf/core*)" "$(echo ctf/core{0..7})"
    expect_match err 'Stream 9: it is left out'
}

test_code_past_its_limits_is_cut() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    local level
    {
        echo "volatile enum { $(printf 'E%d, ' {0..128}) } state;"
        echo '#define INLINE static inline __attribute__((always_inline)) void'
        echo 'INLINE f0(void) { state = 1; }'
        for level in {1..70}; do
            echo "INLINE f$level(void) { f$((level - 1))(); }"
        done
        echo 'void deep(void) { f70(); }'
    } >deep.c
    echo 'void big(void) { __asm__(".rept 70000; nop; .endr"); }' >big.c
    local build=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O1 -g -nostdlib '-Wl,-Ttext=0x8000,-e0')
    "${build[@]}" deep.c -o deep.elf
    "${build[@]}" big.c -o big.elf

    "$TOP_BUILDDIR/tests/cli/list-frames" deep.elf | awk -F '\t' '$3 == "f0" { print (NF - 2) / 3, $(NF - 2) }' | uniq >out
    expect_equal "$(cat out)" '64 deep'
    "$TOP_BUILDDIR/tests/cli/list-instructions" big.elf 0x8000 >out
    expect_equal "$(wc -l <out)" 65536
    printf '\x8d\x7f\x10\x8d\x80\x10%.0s' {1..20} >writes.bin
    run 0 report --json --framing itm --watch state@0 writes.bin deep.elf
    expect_json '.variables[0] | [.min_text, .max_text]' '["E127","128"]'
}

test_a_file_of_rules_is_refused() {
    "$TOP_BUILDDIR/tests/soak/make-flood" exceptions 100 >flood.bin
    (echo 'irq.load <= 100%' && yes "#$(printf '%1000s' '')") | head -c 1048576 >rules
    run 0 check --allow-faults --limits rules flood.bin
    echo >>rules
    run 2 check --allow-faults --limits rules flood.bin
    expect_match err 'over 1 MiB'
}

# refuses_more_than COUNT COMMAND OPTION VALUE
refuses_more_than() {
    local words=() count
    for ((count = 0; count < $1; count++)); do
        words+=("$3" "$4")
    done
    run 0 ${2:+"$2"} "${words[@]}" --help
    run 2 ${2:+"$2"} "${words[@]}" "$3" "$4" --help
    expect_match err "at most $1 "
}

test_options_are_refused() {
    refuses_more_than 16 report -e app.elf
    refuses_more_than 16 '' --trigger 'SysTick>1ms'
    refuses_more_than 32 '' --source-dir .
    refuses_more_than 32 '' --source-map a=.
    refuses_more_than 64 graph --only idle
    run 0 report --watch=v{1..64} --help
    run 2 report --watch=v{1..65} --help
    expect_match err 'at most 64 '
    run 0 samples --last 1000000 --help
    run 2 samples --last 1000001 --help
}

slow_test_a_file_that_starts_with_too_much_noise_is_refused() {
    (yes noise | head -c 5000000 && "$TOP_BUILDDIR/tests/soak/make-flood" exceptions 1000) >late.bin
    run 3 report late.bin
    expect_match err 'not ITM trace'
    tail -c 1000000 late.bin >early.bin
    run 0 report early.bin
}

run_tests "$@"
