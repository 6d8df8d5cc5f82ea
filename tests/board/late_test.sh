#!/bin/bash
# Lateness and its culprit, from trace and from the monitor, against the ledger.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"

CONTROL='(.interrupts[] | select(.name == "control"))'

# boot CHIP FLAG...
boot() {
    build late.elf late.c "${@:2}"
    start_rig stlink-v3 --chip "$1" --firmware late.elf --do 'run 20'
}

# shellcheck disable=SC2016 # jq's variables
test_trace_gives_the_ledgers_lateness_and_the_critical_section() {
    boot stm32f407
    start_live --clock 4MHz --sample-period 1024 late.elf
    await_cycles 100000
    measure_between_marks 2000000
    against_ledger "$CONTROL"' | .late_cycles.max as $late | ($ledger.interrupts[0].late_cycles.max) as $true
        | [$late > 2000, $late <= $true + 20, $late >= $true - 20 or .late_cycles.certainty.max == "at-least",
           .late_cycles.p50 <= 20, .missed_periods]' '[true,true,true,true,0]'
    expect_json "$CONTROL | [(.latest[0], .late_by[0]) | [.interrupt, .function, (.file | sub(\".*/\"; \"\"))]] | unique" \
        '[[null,"eeprom_commit","late.c"]]'
    expect_json '.interrupts[] | select(.name == "at_random") | [.late_cycles, .missed_periods, .latest]' '[null,null,null]'

    run 0 report run.itmtop
    expect_match out '^ +control .* masked it in eeprom_commit +late.c:'
    run 1 check --json --limit 'control.late<100us' --limit 'control.late<1ms' --limit 'control.period<1.5ms' \
        --limit 'control.period>0.5ms' --limit 'control.period>0.2ms' --limit 'at_random.late<1ms' run.itmtop
    expect_json '[.rules[] | .reason // .result]' '["broken","passed","broken","broken","passed","not-periodic"]'
    run 0 export --format perfetto -o late.json run.itmtop
    expect_json '[.traceEvents[] | select(.cat == "late" and .dur > 500) | .name] | unique' \
        '["(thread mode) masked it in eeprom_commit"]' late.json
    run 0 diff --json run.itmtop run.itmtop
    expect_match out '"late_cycles"'
}

# expect_the_monitor_to_find_it CHIP FLAG...
# shellcheck disable=SC2016 # jq's variables
expect_the_monitor_to_find_it() {
    boot "$@" -DMONITOR
    start_live --clock 4MHz --monitor on late.elf
    await_report "[$CONTROL | .timed_by == \"monitor\" and (.latest | length) >= 4] | any"
    stop_live INT
    boardctl ledger >ledger.json
    against_ledger "$CONTROL"' | [.late_cycles | .certainty.max, .p99, .max > 2000,
        .max <= $ledger.interrupts[0].late_cycles.max] + ([.latest[].function] | unique)' \
        '["at-least",null,true,true,"eeprom_commit"]'
    expect_json '.interrupts[] | select(.name == "at_random") | .late_cycles' null
    run 1 check --limit 'control.late<100us' run.itmtop
}

# TIM2's handler holds SysTick back, whatever the tasks are doing. They mask interrupts only in these functions.
test_the_monitor_blames_no_bystander() {
    start_rig stlink-v2-1 --firmware "$TOP_BUILDDIR/firmware/broken.elf"
    start_live --monitor on --stacks off "$TOP_BUILDDIR/firmware/broken.elf"
    await_report '[.interrupts[] | select(.name == "SysTick_Handler") | .late_by[]? | select(.function == null) | .count >= 3] | any'
    stop_live INT
    run 0 report --json run.itmtop
    expect_json '[.interrupts[].late_by[]?.function // empty | select(test("^(save_settings$|mutex_|itmtop_)") | not)]' '[]'
    run 0 report run.itmtop
    expect_match out 'SysTick_Handler +probably another handler ran'
}

test_the_monitor_names_the_critical_section() {
    expect_the_monitor_to_find_it stm32f407 -DPROCESS_STACK
}

test_the_monitor_does_so_with_a_timer_for_its_clock() {
    expect_the_monitor_to_find_it m0plus -mcpu=cortex-m0plus -masm-syntax-unified -DITMTOP_MONITOR_TIMER=0x40000108
}

run_tests "$@"
