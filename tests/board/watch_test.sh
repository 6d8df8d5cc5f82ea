#!/bin/bash
# Event counters and watched variables agree with the board's ledger, and leave the target as it was.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

REBUILT=$TOP_BUILDDIR/firmware/demo-rebuilt.elf
COUNTING='.event_counters.exception.count > 0'

# expect_ledger KIND CHIP: the tasks have comparator 3, and so motor.speed gets 2.
expect_ledger() {
    start_rig "$1" --chip "$2" --patient --do 'fifo 4096'
    note_registers
    start_live "$FIRMWARE" --clock 16M --counters --watch motor.speed --watch 'motor.phase_current[2].samples[0]'
    await_report ".event_counters.exception.time_on > 0 and $TASKS_ARE_TRACED"
    boardctl variable "$(boardctl registers | jq .DWT_COMP2)" >/dev/null
    measure_between_marks 4000000
    expect_exactly_the_ledger
    against_ledger '.event_counters as $got | $ledger.event_counters
        | with_entries(.value = (($got[.key].count - .value | fabs) < 256 and $got[.key].certainty.count == "exact"))
        | [length, all]' '[5,true]'
    against_ledger '.event_counters.cycles_per_instruction * $ledger.instructions
        / ($ledger.cycles - $ledger.sleep_cycles) - 1 | fabs < 0.002' true
    expect_json '.variables[0] | {writes, min, max, value}' "$(jq -c .variable ledger.json)"
    expect_json '[.variables[] | [.type, .size, .other_width_writes, .certainty.writes]]' \
        '[["signed",4,0,"exact"],["signed",2,0,"exact"]]'
    # The ADC's handler fills a ring of 256 samples.
    expect_json '.variables[1].writes - (.interrupts[] | select(.name == "ADC_IRQHandler").count) / 256 | fabs < 1' true
    run 0 report --json run.itmtop
    diff live.json out
    expect_no_harm
    expect_registers_restored
}

test_armv7m() {
    expect_ledger stlink-v3 stm32f407
}

test_armv8m() {
    expect_ledger cmsis-dap stm32u5
}

test_counters_take_turns_on_a_slower_link() {
    start_rig stlink-v3 --patient --do 'fifo 4096'
    start_live "$FIRMWARE" --clock 16M --baud 4M --counters
    await_report '.event_counters | .multi_cycle.count > 3e5 and .load_store.count > 3e5'
    stop_live INT
    boardctl ledger >ledger.json
    expect_json "[$(has counters-limited), .losses.overflows, .event_counters.sleep.share]" '[true,0,null]'
    against_ledger '.event_counters.load_store | [.certainty.share,
        (.share * $ledger.cycles / $ledger.event_counters.load_store - 1 | fabs < 0.25)]' '["estimate",true]'
}

test_a_variable_follows_a_debugger_and_a_rebuild() {
    start_rig stlink-v3 --patient --do 'counters off'
    cp "$FIRMWARE" app.elf
    start_live app.elf --clock 16M --counters --watch motor.speed
    await_report '.variables[0].writes > 0'
    local n
    for n in 0 1 2; do
        boardctl poke $((0xe0001028 + 16 * n)) 6 >/dev/null
    done
    await_report "$(has not-watched-1)"
    boardctl poke 0xe0001028 0 >/dev/null
    await_report "$(has not-watched-1) | not"
    cp "$REBUILT" app.elf
    boardctl reflash "$REBUILT" >/dev/null
    await_report '.build == 1 and .variables[0].value > 0'
    await_report ".variables[0].writes > $(jq '.variables[0].writes' so-far.json)"
    stop_live INT
    expect_json "[(.variables | length), .variables[0].certainty.writes, $(has no-counters), .event_counters]" \
        '[1,"at-least",true,null]'
    expect_board registers '[.DWT_FUNCTION0, .DWT_FUNCTION1, .DWT_FUNCTION2, .DWT_FUNCTION3, .DWT_MASK2]' '[0,6,6,0,2]'
}

test_a_core_without_trace_gets_notes() {
    start_rig cmsis-dap --chip m0plus
    run 0 report --json "$FIRMWARE" --duration 200ms --counters --watch motor.speed
    expect_json "[$(has no-counters-polled), $(has not-watched), .event_counters,
        (.variables[] | .name, .writes, .samples > 0, .certainty.value)]" '[true,true,null,"motor.speed",null,true,"estimate"]'
}

test_no_setup_listens_and_writes_nothing() {
    start_rig stlink-v3 --patient
    run 0 setup "$FIRMWARE" --clock 16M --baud 8M
    boardctl poke 0xe0001000 $(($(boardctl peek 0xe0001000) | 1 << 18)) >/dev/null
    local writes
    writes=$(boardctl log | jq .writes)
    start_live "$FIRMWARE" --clock 16M --no-setup --counters --watch motor.speed
    await_report "$COUNTING"
    stop_live INT
    expect_json "[$(has not-watched-1), .event_counters.sleep.count]" '[true,null]'
    expect_board log .writes "$writes"
}

run_tests "$@"
