#!/bin/bash
# Wrong usage and bad input: one message with the cause and the cure, and the right exit status.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# refused STATUS REGEX ARGUMENT...
refused() {
    local status=$1 message=$2
    shift 2
    run "$status" "$@"
    expect_match err "$message"
    expect_equal "$(grep -c '^itmtop:' err) $(wc -c <out)" '1 0'
}

test_wrong_usage_exits_2() {
    make_trace >trace.bin
    refused 2 'no option --frobnicate' report --frobnicate trace.bin
    refused 2 'Did you mean --clock' report --clo 72M trace.bin
    refused 2 'wants a frequency, as in 72MHz' report --clock fast trace.bin
    refused 2 'Try 72MHz' report --clock 72 trace.bin
    refused 2 '--clock wants' report trace.bin --clock
    refused 2 'dwt:0 to dwt:3' report --tasks dwt:4 trace.bin
    refused 2 'auto, itm, tpiu or oflow' report --framing etm trace.bin
    refused 2 'from 1 to 111' report --stream 0 trace.bin
    refused 2 'TO must come after FROM' report --time 2s,1s trace.bin
    refused 2 'does not go with this command' decode --lines trace.bin
    refused 2 'two inputs' report trace.bin trace.bin
}

test_input_with_no_trace_exits_3() {
    local command
    : >empty.bin
    make_trace --wrong-baud >noise.bin
    head -c 100000 /dev/zero >zeros.bin
    printf 'boot ok\r\nvoltage 3.3\r\n' >log.txt
    for command in report decode --lines; do
        refused 3 'empty.bin is empty' $command empty.bin
        refused 3 'noise.*wrong baud rate' $command noise.bin
        refused 3 'not ITM trace' $command zeros.bin
        refused 3 'plain text' $command log.txt
        refused 3 'missing.bin' $command missing.bin
    done
}

test_framing_overrides_the_refusal_of_noise() {
    make_trace --wrong-baud >noise.bin
    run 0 report --json --framing itm noise.bin
    expect_json '[.losses.skipped_bytes > 10000, .interrupts]' '[true,[]]'
    make_trace --cycles 50000 >>noise.bin
    refused 3 baud report noise.bin
    run 0 report --json --framing itm noise.bin
    expect_json '.losses.skipped_bytes > 10000 and .packets.exception > 10' true
}

test_a_bad_elf_exits_3() {
    need_fixture
    make_trace >trace.bin
    head -c 300 "$ELF" >cut.elf
    refused 3 'cut.elf.*(truncated|cut short)' report trace.bin cut.elf
    refused 3 'missing.elf' report trace.bin missing.elf
    refused 3 'missing.elf' report missing.elf trace.bin
    refused 3 'not an ELF' report trace.bin -e trace.bin
    cp "$ELF" other.elf
    printf '\xf3' | dd of=other.elf bs=1 seek=18 conv=notrunc status=none
    refused 3 'RISC-V.*Arm' report trace.bin other.elf
}

test_a_file_may_follow_two_dashes() {
    make_trace >./-f
    run 0 report -- -f
    expect_match out '^Source +-f'
}

test_help_and_the_manual_name_the_same_options() {
    local command
    run 0 --help
    for command in '' $(sed -n '/^Commands/,/^$/s/^  \([a-z]\+\) .*/\1/p' out); do
        "$ITMTOP" ${command:+"$command"} --help
    done | sed -n 's/^  \(-., \|    \)--\([a-z-]\+\).*/\2/p' | sort -u >in-help
    sed -n 's/^\.It Fl \(. , Fl \)\?-\([a-z-]\+\).*/\2/p' "$TOP_SRCDIR/man/itmtop.1" | sort -u >in-manual
    expect_match in-help '^timestamp-bias$'
    diff in-help in-manual
}

run_tests "$@"
