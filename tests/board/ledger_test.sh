#!/bin/bash
# Through each probe and on each chip, the figures are the board's own, and the target is left as it was.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

# expect_ledger KIND CHIP OPTION...: the chip's FIFO is deep enough for the probe's rate.
expect_ledger() {
    start_rig "$1" --chip "$2" --patient --do 'fifo 4096'
    shift 2
    note_registers
    start_live "$FIRMWARE" "$@"
    await_report "$TASKS_ARE_TRACED"
    measure_between_marks 8000000
    expect_exactly_the_ledger
    expect_no_harm
    expect_registers_restored
}

through() {
    expect_ledger "$1" stm32f407 --clock 16M "${@:2}"
    expect_shares_of_the_ledger
}

slow_test_stlink_v2() {
    through stlink-v2
    expect_json '.source | [.name, .baud, .framing]' '["ST-Link V2",2000000,"itm"]'
}

test_stlink_v2_with_its_first_firmware_for_trace() {
    through stlink-v2-j13
}

slow_test_stlink_v2_1() {
    through stlink-v2-1
}

test_stlink_v3() {
    through stlink-v3
    expect_json .source.baud 8000000
}

test_jlink() {
    through jlink
    expect_json '.source | [.name, .baud]' '["J-Link",8000000]'
}

test_cmsis_dap_streaming() {
    through cmsis-dap
}

test_cmsis_dap_polled() {
    through cmsis-dap-polled --baud 8M
}

test_cmsis_dap_hid() {
    through cmsis-dap-hid --baud 2M
}

test_stm32h7_has_its_trace_clock_searched_for() {
    expect_ledger stlink-v3 stm32h743 --clock 16M
    expect_json '.losses | [.damage, .link_gaps]' '[0,0]' live.json
}

test_stm32u5_has_other_comparators() {
    expect_ledger cmsis-dap stm32u5 --clock 16M
}

slow_test_stm32h5_has_its_core_on_another_port() {
    expect_ledger stlink-v3 stm32h5 --clock 16M
}

slow_test_an_old_stlink_reaches_another_port_too() {
    expect_ledger stlink-v2 stm32h5 --clock 16M
}

test_nrf52_has_a_trace_clock_of_its_own() {
    expect_ledger cmsis-dap nrf52840 --clock 64M
}

test_an_unknown_chip_gets_the_generic_steps_and_a_note() {
    expect_ledger stlink-v3 unknown --clock 16M
    expect_json "$(has unknown-chip)" true
}

test_a_fast_link_needs_no_deeper_fifo() {
    start_rig stlink-v3 --patient
    start_live "$FIRMWARE" --clock 16M
    await_report "$TASKS_ARE_TRACED"
    measure_between_marks 8000000
    expect_exactly_the_ledger
}

test_a_saturated_link_makes_up_no_duration() {
    start_rig stlink-v2 --patient
    start_live "$FIRMWARE" --clock 16M --sample-period 1024
    await_cycles 0
    local first
    first=$(boardctl mark)
    await_cycles 16000000
    stop_live INT
    boardctl ledger >ledger.json
    expect_json "[$(has overflow), $(has delayed-timestamps), $first > 0]" '[true,true,true]'
    expect_json '[([.interrupts[].measured] | add > 100), ([.interrupts[].self_cycles.certainty.max | values] | unique)]' \
        '[true,["at-least"]]'
    expect_no_duration_outside_the_ledger
}

test_a_recordings_report_equals_the_live_one() {
    start_rig cmsis-dap --patient
    start_live "$FIRMWARE" --clock 16M --lines
    await_cycles 8000000
    stop_live INT
    mv out live.json
    run 0 report --json --lines run.itmtop
    expect_json '[(.lines | length > 10), (.interrupts | length >= 5)]' '[true,true]'
    diff live.json out
}

run_tests "$@"
