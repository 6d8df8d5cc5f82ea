#!/bin/bash
# The names of an ELF file that is not the code that ran appear in no output.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

NAMES='fir_filter|crc_block|TIM2_IRQHandler|control_task|simple\.c'

# Sets RIGHT and STALE, the same file with its code two bytes on.
prepare() {
    need_fixture
    make_trace --elf "$ELF" --cycles 6000000 >trace.bin
    RIGHT=(-e "$ELF" --clock 72M --tasks dwt:0)
    STALE=(-e "$ELF@2" --clock 72M --tasks dwt:0)
}

test_a_report_withholds_the_names() {
    prepare
    run 0 report --lines trace.bin "${RIGHT[@]}"
    expect_match out 'fir_filter'
    expect_no_match out 'elf-mismatch'
    run 0 report --lines trace.bin "${STALE[@]}"
    expect_match out 'elf-mismatch' 'IRQ 28'
    expect_no_match out "$NAMES"
    run 0 report --json - "${STALE[@]}" < <(cat trace.bin)
    expect_json '[.diagnostics[].code] | index("elf-mismatch") != null' true
    expect_no_match out "$NAMES"
}

test_a_recording_withholds_the_names() {
    prepare
    run 0 record trace.bin "${STALE[@]}" -o stale.itmtop
    run 0 report stale.itmtop
    expect_match out 'elf-mismatch'
    expect_no_match out "$NAMES"
}

test_exports_of_totals_withhold_the_names() {
    prepare
    for format in callgrind folded flamegraph; do
        run 0 export --format "$format" trace.bin "${RIGHT[@]}" -o "right.$format"
        expect_match "right.$format" fir_filter
        run 0 export --format "$format" trace.bin "${STALE[@]}" -o "stale.$format"
        expect_no_match "stale.$format" "$NAMES"
    done
}

run_tests "$@"
