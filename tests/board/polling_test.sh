#!/bin/bash
# Without SWO, and beside a saturated one, polling gives the true loads as estimates.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

# With 5000 polls, two points are four standard errors of the largest interrupt's load.
# shellcheck disable=SC2016 # jq's variables
expect_loads_of_the_ledger() {
    await_report '.polled.contexts > 5000'
    stop_live INT
    boardctl ledger >ledger.json
    against_ledger '(.interrupts | map({"\(.number)": .load}) | add) as $got
        | [$ledger.interrupts[] | select((($got["\(.number)"] // 0) - .load | fabs) > 0.02) | [.number, .load, $got["\(.number)"]]]' '[]'
    against_ledger '(.tasks | map({"\(.id)": .load}) | add) as $got
        | [$ledger.tasks[] | select((($got["\(.id)"] // 0) - .load | fabs) > 0.04) | [.id, .load, $got["\(.id)"]]]' '[]'
    against_ledger '.load.sleep - $ledger.sleep_load | fabs < 0.04' true
    expect_json '[.interrupts[].certainty.load] | unique' '["estimate"]'
    expect_no_harm
}

test_a_probe_with_no_swo() {
    start_rig cmsis-dap-no-swo
    note_registers
    start_live "$FIRMWARE" --lines
    expect_loads_of_the_ledger
    expect_match err 'probe cannot capture SWO'
    expect_json '[.cycles, .source.framing, .context_switches, .interrupts[0].count, .interrupts[0].self_cycles] | unique' '[null]'
    expect_json '[.functions[].name | select(. != "(sleep)")][:2] | sort' '["crc16","fir_filter"]'
    expect_json '[(.lines | length > 10), ([.tasks[].name] | index("control") != null)]' '[true,true]'
    expect_registers_restored
    mv out live.json
    run 0 report --json --lines run.itmtop
    diff live.json out
}

# TPIU_ACPR comes after the pin has been routed, which must be undone. A reset earns trace a new try.
test_a_set_up_that_does_not_read_back_gives_way_to_polling() {
    start_rig cmsis-dap --do 'stuck 0xe0040010'
    note_registers
    start_live "$FIRMWARE" --clock 16M
    await_report '.polled.contexts > 500 and any(.tasks[]; .name == "control")'
    expect_json '.diagnostics[] | select(.code == "polling").message | test("TPIU_ACPR at 0xe0040010 does not keep.*polled instead")' \
        true so-far.json
    expect_board registers '[.DBGMCU_CR < 32, .ITM_TCR % 2]' '[true,0]'
    expect_board probe-status .capturing false
    boardctl stuck 0 >/dev/null
    boardctl reset >/dev/null
    await_report "$TASKS_ARE_TRACED and ($(has polling) | not)"
    stop_live INT
    expect_registers_restored
}

test_polling_needs_no_register_to_keep_a_write() {
    start_rig cmsis-dap --do 'stuck 0xe000edfc'
    run 0 report --json --duration 300ms "$FIRMWARE"
    expect_match err 'DEMCR at 0xe000edfc does not keep'
    expect_json '[.polled.contexts > 100, (.interrupts | length > 2)]' '[true,true]'
    expect_no_harm
}

# Samples or trace could take all the time between two looks at the core's state.
slow_test_a_slow_link_still_gives_names() {
    local kind
    for kind in cmsis-dap-no-swo cmsis-dap; do
        start_rig $kind --do 'slow on'
        rm -f run.itmtop
        start_live "$FIRMWARE" --clock 16M
        await_report 'any(.tasks[]; .name == "control")'
        stop_live INT
    done
}

# On a slow link the probe is asked to wait before a poll, by a command that this firmware only claims to have.
# A run with the clean-up's name stands in for it, since the real one is too brief to meet for certain.
slow_test_a_probe_that_a_clean_up_holds_is_waited_for() {
    start_rig stlink-v3
    (exec -a 'itmtop --clean-up-after-process' "$ITMTOP" record -o held.itmtop --poll --duration 2s "$FIRMWARE" 2>held.err) &
    eventually test -s held.itmtop
    run 0 report --json --poll --duration 1s "$FIRMWARE"
    wait $!
    expect_json '.polled.addresses > 0' true
}

test_a_debug_probe_with_its_factory_firmware() {
    start_rig cmsis-dap-no-swo --do old-firmware --do 'slow on'
    start_live "$FIRMWARE"
    await_report '.polled.contexts > 20'
    stop_live INT
    expect_json '[.polled.contexts > 20, .losses.link_gaps]' '[true,0]'
    expect_no_harm
}

test_a_core_with_no_itm() {
    start_rig stlink-v3 --chip m0plus
    start_live "$FIRMWARE"
    await_report "$(has polling) and (.interrupts | length >= 3) and ([.functions[].name] | index(\"fir_filter\") != null)"
    stop_live INT
    expect_no_harm
}

slow_test_a_saturated_link_still_gives_the_true_load() {
    start_rig stlink-v2 --patient
    start_live "$FIRMWARE" --clock 16M --baud 500k
    expect_loads_of_the_ledger
    expect_json "[$(has overflow), .packets.exception > 1000, (.functions | length > 5)]" '[true,true,true]'
    # There is room to count the runs, though not to time them.
    expect_json '.interrupts | max_by(.count) | [.certainty.rate_hz, (.rate_hz - 2001 | fabs) < .error.rate_hz]' '["estimate",true]'
}

# shellcheck disable=SC2016 # jq's variables
expect_loads_within_their_errors() {
    against_ledger '[.interrupts[] as $row | $ledger.interrupts[] | select(.number == $row.number)
        | select(($row.load - .load | fabs) > $row.error.load) | .number]' '[]'
}

# The demo's tick is as long as a frame. In step with it, polls find the core always awake or always asleep.
test_polls_do_not_keep_in_step_with_usb() {
    local probe
    for probe in cmsis-dap-hid 'cmsis-dap-hid --do old-firmware' stlink-v3; do
        # shellcheck disable=SC2086 # words
        start_rig $probe --do 'timing on'
        run 0 report --json "$FIRMWARE" --poll --no-verify --duration 2
        boardctl ledger >ledger.json
        expect_loads_within_their_errors
        # shellcheck disable=SC2016 # jq's variables
        against_ledger '[(.load.sleep - $ledger.sleep_load | fabs) < .load.error.sleep, .load.error.sleep < 0.2]' '[true,true]'
        expect_no_harm
    done
}

test_a_link_with_no_room_to_count_carries_tasks_and_samples() {
    start_rig stlink-v2 --do 'timing on'
    note_registers
    run 0 report --json "$FIRMWARE" --clock 16M --baud 200k --duration 3 -o run.itmtop
    boardctl ledger >ledger.json
    expect_json '[.diagnostics[0].code, .context_switches > 1000, .packets.pc_sample > 500]' '["untimed-interrupts",true,true]'
    expect_json '[.interrupts[].rate_hz] | unique' '[null]'
    expect_json .evidence '["turns","polling"]'
    expect_loads_within_their_errors
    expect_registers_restored
    mv out live.json
    run 0 report --json run.itmtop
    diff live.json out
}

test_silent_swo_gives_way_to_polling_until_it_speaks() {
    start_rig stlink-v3 --patient --do 'swo-wire off'
    start_live "$FIRMWARE" --clock 16M
    await_report '.polled.contexts > 100 and ([.diagnostics[] | select(.code == "polling") | .message | test("wired")] == [true])'
    boardctl swo-wire on >/dev/null
    await_report "($(has polling) | not) and .cycles > 0"
    stop_live INT
}

slow_test_a_pin_that_is_taken_later_is_named() {
    start_rig stlink-v3 --patient
    start_live "$FIRMWARE" --clock 16M
    await_cycles 0
    boardctl poke 0x40023830 2 >/dev/null
    boardctl poke 0x40020400 0xa8000040 >/dev/null
    await_report "$(has polling)"
    stop_live INT
    expect_match err 'PB3'
}

test_poll_leaves_the_trace_units_alone() {
    start_rig stlink-v3
    start_live "$FIRMWARE" --poll
    await_report '.polled.addresses > 100'
    expect_board registers '[.ITM_TCR, .TPIU_SPPR]' '[0,1]'
    expect_board probe-status .capturing false
    stop_live INT
}

run_tests "$@"
