#!/bin/bash
# The log of firmware with the real defmt crates is what defmt-print makes of the same bytes. It needs those crates from
# cargo's registry, so only .ci/release runs it.
# shellcheck source=tests/board/cargo.sh
source "$(dirname "$0")/cargo.sh"

MESSAGE_COUNT=13

# expect_as_defmt_print FEATURES [OPTION...]
expect_as_defmt_print() {
    command -v defmt-print >/dev/null || skip "defmt-print is missing: run \`cargo install defmt-print\`"
    copy_crate defmt
    DEFMT_LOG=trace build_crate thumbv7em-none-eabi --features "$1"
    cp target/*/release/logger logger.elf
    start_rig stlink-v3 --firmware logger.elf --do 'fifo 4096'
    run 0 ports "${@:2}" logger.elf --duration 3s -o run.itmtop
    mv out live.txt
    run 0 ports "${@:2}" run.itmtop
    cmp out live.txt
    run 0 ports "${@:2}" --raw run.itmtop
    env -u LD_PRELOAD defmt-print -e logger.elf --json <out |
        jq -r 'select(.data) | "\(.target_timestamp) \(.level // "" | if . == "" then . else (. + "  ")[:6] end)\(.data)  (\(.location.file):\(.location.line))"' >theirs.txt
    diff <(sort -u theirs.txt) <(sort -u live.txt)
    expect_equal "$(sort -u live.txt | wc -l)" $MESSAGE_COUNT
    run 0 export --format perfetto run.itmtop -o -
    expect_json 'any(.traceEvents[]; .name | test("^1.234567 INFO  interned plain .*src/main.rs:[0-9]+"))' true
}

test_by_rtt() { expect_as_defmt_print defmt-rtt --rtt; }
test_on_a_stimulus_port() { expect_as_defmt_print defmt-itm; }
test_in_the_raw_encoding() { expect_as_defmt_print defmt-itm,raw; }

run_tests "$@"
