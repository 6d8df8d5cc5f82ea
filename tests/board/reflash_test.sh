#!/bin/bash
# Through a probe, a new build takes over when the target has it, and no sooner.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

REBUILT=$TOP_BUILDDIR/firmware/demo-rebuilt.elf
RELOADS='([.marks[] | select(.kind == "reload")] | length)'
TASKS_NAMED='([.tasks[].name] | sort) == ["IDLE", "control", "monitor", "telemetry"]'

start_on_old_build() {
    start_rig stlink-v3 --patient
    cp "$FIRMWARE" app.elf
    start_live app.elf --clock 16M "$@"
    await_report "$TASKS_NAMED and (.functions | length > 5)"
}

# expect_named_by BUILD ELF: that build has samples, and each lies in the function of that name in the ELF.
expect_named_by() {
    arm_nm --radix=d "$2" | jq -Rn '[inputs | split(" ") | [.[2], (.[0] | tonumber)]]' >symbols.json
    jq "[.functions[] | select(.build == $1) | [(.name | rtrimstr(\" [build $1]\")), .address]]" out >rows.json
    expect_json "[length > 5, . - $(jq -c . symbols.json)]" '[true,[]]' rows.json
}

expect_new_build_traced() {
    await_report "$RELOADS == 1"
    await_cycles 2000000
    measure_between_marks 16000000
    expect_exactly_the_ledger
    expect_shares_of_the_ledger

    run 0 report --json run.itmtop
    diff live.json out
    expect_named_by 1 "$REBUILT"
    expect_json "[$RELOADS, $TASKS_NAMED, $(has elf-mismatch), $(has not-flashed)]" '[1,true,false,false]'
    expect_json '[.interrupts[].name | select(endswith("Handler") | not)]' '[]'
    expect_no_violations
}

test_a_rebuild_waits_for_the_flash() {
    start_on_old_build
    cp "$REBUILT" app.elf
    await_report "$(has not-flashed)"
    boardctl reset >/dev/null
    await_report 'any(.marks[]; .kind == "reset")'
    await_cycles 4000000
    expect_json "[.build, $RELOADS, $(has not-flashed), $(has elf-mismatch)]" '[0,0,true,false]' so-far.json
    boardctl reflash "$REBUILT" >/dev/null
    expect_new_build_traced
    expect_named_by 0 "$FIRMWARE"
}

slow_test_a_flash_straight_after_the_build_is_not_missed() {
    start_on_old_build
    cp "$REBUILT" app.elf
    boardctl reflash "$REBUILT" >/dev/null
    expect_new_build_traced
    expect_named_by 0 "$FIRMWARE"
}

slow_test_a_flash_whose_reset_goes_unseen_is_found() {
    start_on_old_build
    cp "$REBUILT" app.elf
    await_report "$(has not-flashed)"
    boardctl reflash "$REBUILT" off >/dev/null
    expect_new_build_traced
    expect_named_by 0 "$FIRMWARE"
}

test_the_build_that_was_flashed_runs_though_a_newer_one_waits() {
    start_on_old_build
    cp "$REBUILT" app.elf
    await_report "$(has not-flashed)"
    # This one differs from the flashed one only in the last word of its code.
    arm-none-eabi-objcopy --dump-section .text=text.bin "$REBUILT" copy.elf
    printf 'next' | dd of=text.bin bs=1 seek=$(($(stat -c %s text.bin) - 4)) conv=notrunc status=none
    arm-none-eabi-objcopy --update-section .text=text.bin "$REBUILT" app.elf
    boardctl reflash "$REBUILT" >/dev/null
    await_report "$RELOADS == 1 and any(.functions[]; .build > 0)"
    stop_live
    expect_json "[.build, $(has not-flashed), $(has elf-mismatch)]" '[1,true,false]'
}

slow_test_an_elf_that_comes_after_the_flash_ends_the_mismatch() {
    start_on_old_build
    boardctl reflash "$REBUILT" >/dev/null
    await_report "$(has elf-mismatch)"
    cp "$REBUILT" app.elf
    await_report "$RELOADS == 1 and ($(has elf-mismatch) | not)"
    stop_live
    expect_json "$(has earlier-mismatch)" true
}

test_a_build_with_the_same_code_takes_over_at_once() {
    start_on_old_build
    arm-none-eabi-objcopy --add-symbol marker=0 "$FIRMWARE" app.elf
    await_report "$RELOADS == 1 and any(.functions[]; .build == 1)"
    stop_live
    expect_json "[$TASKS_NAMED, $(has elf-mismatch), $(has not-flashed)]" '[true,false,false]'
    expect_no_harm
}

test_without_verifying_the_file_decides() {
    start_on_old_build --no-verify
    cp "$REBUILT" app.elf
    await_report "$RELOADS == 1"
    stop_live
}

run_tests "$@"
