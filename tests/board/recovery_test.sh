#!/bin/bash
# Halts, resets, changes of clock, overwritten registers and pulled cables: the figures go on, and stay true.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

board() {
    boardctl "$@" >/dev/null
}

# The filter for a report with so many marks of this kind, or more.
marked() {
    echo "([.marks[] | select(.kind == \"$1\")] | length >= ${2:-1})"
}

begin() {
    start_rig "$1" --patient
    note_registers
    start_live "$FIRMWARE" --clock 16M "${@:2}"
    await_report "$TASKS_ARE_TRACED"
}

# From here on the figures are the ledger's again, and in all none is made up.
expect_recovery() {
    await_cycles 1000000
    measure_between_marks 4000000
    expect_exactly_the_ledger
    boardctl ledger >ledger.json
    cp live.json out
    expect_no_duration_outside_the_ledger
}

test_halted_time_enters_no_figure() {
    begin stlink-v3
    local halts=0 before
    # Until one has come in a handler.
    until ((halts > 0 && $(boardctl peek 0xe000ed04) & 0x1ff)); do
        board resume
        await_report "$(marked resume $halts)"
        board halt
        halts=$((halts + 1))
        await_report "$(marked halt $halts)"
    done
    before=$(jq .cycles so-far.json)
    board run 3000
    board resume
    await_report "$(marked resume $halts) and .cycles > $before"
    expect_recovery
    # shellcheck disable=SC2016 # jq's variable
    against_ledger '[.cycles <= $ledger.cycles, .losses.halts, .losses.damage]' "[true,$halts,0]"
}

test_a_core_that_is_halted_at_the_start_is_waited_for() {
    start_rig stlink-v3 --do halt
    run 3 report --duration 300ms
    expect_match err 'core was halted all the time'
    start_live "$FIRMWARE"
    eventually expect_board probe-status .claimed true
    board resume
    await_cycles 1000000
    stop_live INT
}

slow_test_overruns_without_end_are_not_taken_for_a_silent_pin() {
    begin cmsis-dap-polled
    # Three seconds, with one in each of itmtop's batches of 20 ms.
    for _ in {1..300}; do
        board overrun
        sleep 0.008
    done
    stop_live INT
    expect_json "[.losses.probe_overruns > 0, .losses.link_gaps, $(has polling)]" '[true,0,false]'
}

test_a_reset_is_marked_and_set_up_again() {
    start_rig cmsis-dap --chip nrf52840 --patient --do 'fifo 4096'
    start_live "$FIRMWARE" --clock 64M
    await_report "$TASKS_ARE_TRACED"
    board reset
    await_report "$(marked reset)"
    expect_recovery
    expect_json '[.marks[].kind]' '["reset"]'
}

# Interrupts take the same cycles at any clock, so the shortest of all is the least in cycles at the fastest.
test_times_are_right_on_both_sides_of_a_change_of_clock() {
    local chip
    for chip in stm32f407 stm32h743; do
        start_rig stlink-v3 --chip $chip
        rm -f run.itmtop
        start_live "$FIRMWARE"
        await_report '(.clock_hz / 1e6 | round) == 16 and .cycles > 4000000'
        board clock 4000000
        await_report "$(marked clock) and (.clock_hz / 1e6 | round) == 4"
        await_cycles 2000000
        stop_live INT
        expect_json '.interrupts[] | select(.number == 34) | .self_cycles | [.min, .max]' '[276,276]'
        run 0 report run.itmtop
        expect_match out 'ADC_IRQHandler +self +~[0-9.]+ µs +[0-9.]+ µs +~17\.[1-4] µs .* ≥(68\.[5-9]|69\.[0-5]) µs$'
    done
}

test_an_overwritten_set_up_is_put_back() {
    begin stlink-v3
    board poke 0xe0001000 1
    await_report "$(marked rearm) and $(has overwritten)"
    board poke 0xe0000e80 0
    await_report "$(marked rearm 2)"
    expect_recovery
    expect_json '.diagnostics[] | select(.code == "overwritten") | .message | test("ITM_TCR")' true
}

test_firmware_that_keeps_overwriting_is_not_fought() {
    begin stlink-v3
    while board poke 0xe0001000 1 2>/dev/null; do sleep 0.02; done &
    await_report "$(has polling) and .polled.contexts > 500"
    local writes
    writes=$(boardctl log | jq .writes)
    await_report ".polled.contexts > $(jq .polled.contexts so-far.json) + 500"
    expect_board log .writes "$writes"
    stop_live INT
    expect_match err 'keeps overwriting DWT_CTRL'
}

slow_test_a_comparator_that_the_debugger_takes_is_left_to_it() {
    begin stlink-v3
    local n
    board halt
    await_report "$(marked halt)"
    for n in 0 1 2 3; do
        board poke $((0xe0001028 + 16 * n)) 0
        board poke $((0xe0001020 + 16 * n)) 0x20010000
        board poke $((0xe0001028 + 16 * n)) 6
    done
    board resume
    await_report "$(has no-comparator)"
    board poke 0xe0001038 0
    await_report "$(has no-comparator) | not"
    expect_recovery
    expect_board registers '[.DWT_FUNCTION0, .DWT_FUNCTION1, .DWT_FUNCTION2, .DWT_FUNCTION3, .DWT_COMP3]' "[6,0,6,6,$((0x20010000))]"
}

test_an_unplugged_probe_is_waited_for() {
    local kind
    for kind in stlink-v3 cmsis-dap; do
        rm -f run.itmtop
        begin $kind
        board unplug
        await_report "$(marked disconnect) and .cycles > 0"
        board plug
        await_report "$(marked reconnect)"
        expect_recovery
        expect_registers_restored
    done
}

test_a_target_that_loses_power_is_waited_for() {
    begin stlink-v2-1 --baud 2M --sample-period off
    board voltage 0
    await_report "$(marked disconnect)"
    eventually expect_match live.err 'not powered'
    board voltage 3.3
    await_report "$(marked reconnect)"
    await_cycles 1000000
    stop_live INT
}

test_a_probe_overrun_is_counted_apart() {
    begin cmsis-dap
    board overrun
    await_report '.losses.probe_overruns > 0'
    expect_recovery
    expect_json '.losses | [.overflows, .damage]' '[0,0]'
}

slow_test_a_framing_error_is_a_link_gap_and_frequent_ones_lower_the_rate() {
    begin cmsis-dap
    local overruns
    overruns=$(jq .losses.probe_overruns so-far.json)
    board misframe
    await_report '.losses.link_gaps > 0'
    await_cycles 2000000
    expect_json "[.losses.link_gaps, .losses.probe_overruns, $(has baud-lowered)]" "[1,$overruns,false]" so-far.json
    while board misframe 2>/dev/null; do sleep 0.04; done &
    eventually expect_board probe-status '.capturing and .baud < 8000000' true
    kill $!
    expect_recovery
}

# Most counts after a wrap look innocent, so a full buffer alone would give away one stop in sixteen.
slow_test_a_buffer_that_wraps_with_no_sign_is_found_out() {
    local kind stop lost seen
    for kind in stlink-v2-1 stlink-v3; do
        start_rig $kind --do wraps --do 'fifo 4096'
        rm -f run.itmtop
        start_live "$FIRMWARE" --clock 16M
        for stop in 1 2 3; do
            await_cycles 4000000
            seen=$(jq .losses.probe_overruns so-far.json)
            kill -STOP "$live_pid"
            lost=$(boardctl probe-status | jq .lost)
            eventually expect_board probe-status ".lost > $lost + $stop * 5000" true
            kill -CONT "$live_pid"
            await_report ".losses.probe_overruns > $seen"
        done
        stop_live INT
    done
}

run_tests "$@"
