#!/bin/bash
# The recipe for Rust in docs/monitor.md, word for word. It needs the crates cortex-m, cortex-m-rt and cc from cargo's
# registry, so only .ci/release runs it.
# shellcheck source=tests/board/cargo.sh
source "$(dirname "$0")/cargo.sh"

# Each block of the recipe begins with a comment that names its file.
follow_recipe() {
    awk '/^## / { is_recipe = $0 == "## Rust" }
        is_recipe && /^    (\/\/|#) [^ ]+$/ { file = $2 }
        is_recipe && /^    / { print substr($0, 5) >>file }' "$TOP_SRCDIR/docs/monitor.md"
    cp "$TOP_SRCDIR/firmware/itmtop.h" .
}

# build_for TARGET
build_for() {
    copy_crate rust
    follow_recipe
    build_crate "$1"
    cp "target/$1/release/blinker" blinker.elf
}

# expect_every_run CHIP CYCLES: and the shortest self times within so many of the ledger's, from before it woke.
expect_every_run() {
    local rows='[.interrupts[] | select(.number >= 15)] | sort_by(.number)'
    start_rig cmsis-dap-no-swo --chip "$1" --firmware blinker.elf --do 'run 100'
    boardctl ledger >asleep.json
    run 0 report --json blinker.elf --duration 2s
    expect_json "$rows | map([.number, .timed_by, .certainty.count, .count == .measured])" \
        '[[15,"monitor","exact",true],[16,"monitor","exact",true]]'
    expect_json "($rows)[1].count - .cycles / 5003 | fabs <= 2" true
    expect_json "[$rows, $(jq -c "$rows" asleep.json)] | transpose | all(.[0].self_cycles.min - .[1].self_cycles.min | fabs <= $2)" true
    # Its DefaultHandler serves every interrupt, so the sampler may borrow none.
    expect_json '[.stacks, any(.diagnostics[]; .code == "no-stacks" and (.message | test("no interrupt is free")))]' '[null,true]'
    expect_board log '{faults, hangs}' '{"faults":0,"hangs":0}'
}

test_cortex_m4() {
    build_for thumbv7em-none-eabihf
    expect_every_run stm32f407 0
}

test_cortex_m0_plus() {
    build_for thumbv6m-none-eabi
    expect_every_run m0plus 3
}

# shellcheck disable=SC2016 # jq's variables
test_callers_by_the_monitor_and_by_halts() {
    build_for thumbv7em-none-eabihf
    cp target/*/release/callers callers.elf
    start_rig cmsis-dap-no-swo --chip stm32f407 --firmware callers.elf --do follow-callers --do 'timing on' --do 'run 20'
    for choice in auto:monitor halt:halts; do
        run 0 report --json callers.elf --duration 5s --stacks "${choice%:*}"
        boardctl callers >ledger.json
        expect_json '[.stacks.origin, (.functions[] | select(.name == "copy") | .callers | length)]' "[\"${choice#*:}\",3]"
        against_ledger '[.functions[] | select(.name == "copy") | .callers[] | . as $c
            | [$ledger[] | select(.function == "copy" and .caller == $c.name)][0].share as $true
            | select($true == null or ($true - .share | fabs) > .error.share) | [.name, .share, $true]]' '[]'
    done
}

run_tests "$@"
