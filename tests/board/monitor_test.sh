#!/bin/bash
# The monitor times every run, and the firmware runs on unharmed whatever happens to it or to itmtop.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/openocd.sh"

VTOR=0xe000ed08
FLASH=$((0x08000000))
MOVE_TABLE=1 INSTALL_THROUGH_VTOR=2 REPLACE_AND_CHAIN=3

# boot PROBE CHIP FLAG...: a slow core costs less to emulate.
boot() {
    build storm.elf storm.c -DMHZ=4 -ffunction-sections -Wl,--gc-sections "${@:3}"
    start_rig "$1" --chip "$2" --firmware storm.elf --do 'run 100'
}

address() {
    arm_nm storm.elf | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

word() {
    echo $(($(boardctl peek "$(address "$1")")))
}

row() {
    echo "(.interrupts[] | select(.name == \"$1\"))"
}

# await_runs NAME [N]: until the monitor has timed so many more of its runs.
await_runs() {
    local before
    before=$(jq "[$(row "$1") | select(.timed_by == \"monitor\") | .measured] | add // 0" so-far.json 2>/dev/null) || before=0
    await_report "[$(row "$1") | .timed_by == \"monitor\" and .measured > $((before + ${2:-100}))] | any"
}

has_grown() {
    (($(word "$1") > $2))
}

# expect_running COUNTER...
expect_running() {
    local counter
    for counter in ticks high_runs middle_runs low_runs "$@"; do
        eventually has_grown "$counter" "$(word "$counter")"
    done
    expect_equal "$(word faults)" 0
    expect_board log '{faults, hangs}' '{"faults":0,"hangs":0}'
}

# expect_unwrapped TABLE: VTOR points at it, and it leads to the firmware's own handler.
expect_unwrapped() {
    expect_equal $(($(boardctl peek $VTOR))) $(($1))
    expect_equal $(($(boardctl peek $(($1 + 4 * 16))))) $(($(address high) | 1))
}

# The shortest and the longest self time of the handlers that nothing preempts, and the shortest of one that is preempted.
LENGTHS='[.interrupts[] | select(.number >= 15 and .number <= 17) | .self_cycles.min, (select(.number < 17) | .self_cycles.max)]'

# expect_lengths_as_asleep CYCLES: within so many of the ledger in the file asleep.json. It needs --stacks off, since a
# sample adds the core's entry and return to the run that it preempts.
expect_lengths_as_asleep() {
    expect_json "[$LENGTHS, $(jq -c "$LENGTHS" asleep.json)] | transpose | [length, all(.[0] - .[1] | fabs <= $1)]" '[5,true]'
}

expect_every_run() {
    expect_json '[.interrupts[] | select(.number >= 15 and .number <= 18) | [.timed_by, .certainty.count, .count == .measured]] | [length, unique]' \
        '[4,[["monitor","exact",true]]]'
    expect_json "$(row high).count - .cycles / 2003 | fabs <= 2" true
    expect_json "$(row low).count - .cycles / 80021 | fabs <= 2" true
}

test_it_wakes_on_a_slow_link_and_times_every_run() {
    boot stlink-v2-1 stm32f407 -DSPANS -DFLOATS -mfloat-abi=hard -mfpu=fpv4-sp-d16
    boardctl ledger >asleep.json
    note_registers
    start_live storm.elf --baud 50k --clock 4M --stacks off
    await_runs low 20
    stop_live INT
    expect_every_run
    expect_lengths_as_asleep 0
    expect_json '[.losses.overflows, .packets.exception]' '[0,0]'
    expect_json '.spans[] | select(.name == "stretch") | .count > 100 and .mean_cycles >= 100 and .longest_cycles < 140' true
    jq .interrupts out >live.json
    run 0 report --json run.itmtop
    jq .interrupts out | diff live.json -
    expect_unwrapped $FLASH
    expect_registers_restored
    expect_running
    expect_no_harm
}

test_it_sleeps_while_trace_will_do_or_if_it_is_turned_off() {
    local options
    boot stlink-v3 stm32f407 -DHIGH=20011
    for options in '--baud 50k --monitor off' '--baud 50k --no-setup'; do
        [[ $options != *no-setup ]] || run 0 setup --clock 4M --baud 50k
        # shellcheck disable=SC2086 # several words
        run 0 report --json storm.elf --clock 4M --duration 900ms $options
        expect_json '[.interrupts[].timed_by] | [length > 2, any(. == "monitor")]' '[true,false]'
    done
    expect_board log "any(.entries[]; .address >= $((0x20000000)) and .address < $((0x30000000)) or .address == $((VTOR)))" false
    # It then has only the vectors of faults, and so no run.
    run 0 setup --clock 4M --baud 4M
    run 0 report --json storm.elf --clock 4M --duration 900ms --stacks off
    expect_json '[.interrupts[].timed_by] | [length > 2, any(. == "monitor")]' '[true,false]'
    # The trace runs already, so the capture may begin within a packet, which has up to 5 bytes.
    expect_json '.losses | [(del(.skipped_bytes) | add), .skipped_bytes < 5]' '[0,true]'
    expect_board ledger .monitor.cycles 0
    expect_unwrapped $FLASH
}

test_systick_is_the_clock_of_a_cortex_m0_plus() {
    boot cmsis-dap-no-swo rp2040 -mcpu=cortex-m0plus
    boardctl ledger >asleep.json
    start_live storm.elf --stacks off
    await_runs low 20
    stop_live INT
    expect_every_run
    expect_lengths_as_asleep 3
    expect_json .clock_hz 4000000
    expect_unwrapped $FLASH
    expect_running
}

test_a_core_with_no_vtor_is_left_alone() {
    boot cmsis-dap-no-swo m0 -mcpu=cortex-m0
    start_live storm.elf
    await_report "$(has monitor-asleep)"
    stop_live INT
    expect_json "$(message_of monitor-asleep) | test(\"no VTOR\")" true
    expect_running
}

test_a_handler_that_reads_exc_return_is_left_alone() {
    boot cmsis-dap-no-swo stm32f407 -DSEES_FRAME -DIN_RAM
    start_live storm.elf --clock 4M
    await_runs low 20
    expect_running frame_runs
    stop_live INT
    expect_json "$(message_of monitor-leaves) | test(\"sees_frame .*frame.*preempt .*high\")" true
    expect_json "$(row high) | [.certainty.count, .self_cycles.certainty.max]" '["exact","estimate"]'
    expect_unwrapped "$(address ram_table)"
}

test_firmware_may_move_vtor_and_install_handlers() {
    boot cmsis-dap-no-swo stm32f407
    start_live storm.elf --clock 4M
    await_runs high
    board poke "$(address order)" $MOVE_TABLE
    expect_running
    board poke "$(address order)" $INSTALL_THROUGH_VTOR
    await_runs newcomer 10
    # The new handler calls the one that it found, which is the monitor's routine.
    board poke "$(address order)" $REPLACE_AND_CHAIN
    await_report "[$(message_of monitor-leaves) | test(\"replaced\")] | any"
    stop_live INT
    expect_json "$(row high).certainty.count" '"at-least"'
    expect_unwrapped "$(address ram_table)"
    expect_running new_runs
    rm so-far.json
    restart_live storm.elf --clock 4M
    await_runs high
    expect_running new_runs
    stop_live INT
}

test_a_handler_that_is_written_to_its_table_outlasts_it() {
    boot cmsis-dap-no-swo stm32f407
    start_live storm.elf --clock 4M
    await_runs high
    board poke "$(address order)" $INSTALL_THROUGH_VTOR
    expect_running new_runs
    stop_live INT
    expect_unwrapped "$(boardctl peek $VTOR)"
    expect_running new_runs
}

test_it_comes_back_after_a_halt_a_reset_and_a_reflash() {
    boot cmsis-dap-no-swo stm32f407
    start_live storm.elf --clock 4M --stacks off
    await_runs high
    board halt
    eventually expect_unwrapped $FLASH
    board resume
    await_runs high 1000
    board reset
    await_runs high 1000
    build next.elf storm.c -DMHZ=4 -DIN_RAM
    mv next.elf storm.elf
    board reflash "$PWD/storm.elf"
    await_runs high 1000
    stop_live INT
    expect_json "$(row high) | [.certainty.count, .self_cycles.certainty.max, .self_cycles.max]" '["at-least","at-least",58]'
    expect_json "$(row high).period_cycles.max < 3000" true
    expect_unwrapped "$(address ram_table)"
    expect_running
}

test_the_firmware_outlives_an_unplugged_probe_and_a_kill() {
    boot stlink-v3 stm32f407
    start_live storm.elf --clock 4M --monitor on
    await_runs high
    board unplug
    await_report '[.marks[].kind] | index("disconnect") != null'
    expect_running
    board plug
    await_runs high 1000
    kill -KILL "$live_pid"
    wait "$live_pid" 2>/dev/null || true
    expect_running
    # The next run needs nothing from the host's files.
    rm -r itmtop-journals so-far.json
    restart_live storm.elf --clock 4M --monitor on
    await_runs low 20
    stop_live INT
    expect_every_run
    expect_unwrapped $FLASH
    expect_running
}

test_ram_that_is_out_of_reach_in_sleep_is_read_again() {
    boot cmsis-dap-no-swo stm32f407 '-DWAIT="wfi"'
    boardctl ledger >asleep.json
    start_live storm.elf --clock 4M
    await_runs low 20
    stop_live INT
    expect_lengths_as_asleep 0
    expect_json "$(row high) | (.rate_hz - 4e6 / 2003 | fabs) <= .error.rate_hz and .period_cycles == null" true
    expect_unwrapped $FLASH
    expect_running
}

slow_test_it_works_through_openocd() {
    boot stlink-v2-1 stm32f407
    start_openocd stlink stm32f4x
    start_live -i openocd storm.elf --clock 4M --baud 50k
    await_runs low 20
    stop_live INT
    expect_every_run
    expect_unwrapped $FLASH
    expect_running
}

test_the_doctor_says_whether_it_wakes_also_with_no_swo() {
    boot cmsis-dap rp2040 -mcpu=cortex-m0plus
    run 3 doctor storm.elf
    expect_match out '^ok +monitor +it wakes'
    expect_match err 'step "trace units" failed'
    expect_equal $(($(boardctl peek $VTOR))) $FLASH
}

test_the_doctor_says_why_it_stays_asleep() {
    boot cmsis-dap m0 -mcpu=cortex-m0plus
    run 3 doctor storm.elf
    expect_match out '^FAIL +monitor .*no VTOR'
}

test_a_listing_leaves_it_asleep() {
    boot stlink-v2-1 stm32f407
    run 0 decode --exceptions --baud 100k --duration 1.5s storm.elf
    expect_no_match err 'monitor'
    expect_match out ' high'
}

run_tests "$@"
