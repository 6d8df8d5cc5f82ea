#!/bin/bash
# Automatic set-up, its options, its undoing, and targets that cannot be set up.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

address_of() {
    arm_nm "$FIRMWARE" | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

test_the_elf_alone_is_enough() {
    start_rig stlink-v3
    start_live "$FIRMWARE"
    await_report '([.tasks[].name] | sort) == ["IDLE", "control", "monitor", "telemetry"]
        and ([.interrupts[].priority | values] | length >= 5) and (.functions | length > 5)'
    expect_board registers .ITM_TER 0
    stop_live INT
    expect_json '.clock_hz > 0' true
    expect_json "$(has elf-mismatch)" false
    expect_json '[.interrupts[] | select(.name | test("^(ADC|TIM2|USART1)")) | .priority] | . == sort and max < 16' true
    expect_no_harm
}

test_a_duration_that_ends_during_set_up_is_named_as_a_cause() {
    start_rig stlink-v3 --patient
    note_registers
    run 3 report --duration 1ms
    expect_match err 'No byte came.*longer --duration'
    expect_registers_restored
}

test_each_signal_undoes_the_set_up() {
    local signal
    start_rig stlink-v3 --patient
    note_registers
    for signal in INT TERM HUP; do
        rm -f run.itmtop
        start_live "$FIRMWARE" --clock 16M --ports 0
        await_cycles 0
        stop_live $signal
        expect_registers_restored
        expect_board probe-status .capturing false
    done
    expect_board registers '[(.DEMCR / 16777216 | floor) % 2, .DWT_CTRL % 2]' '[1,1]'
}

test_a_bit_that_the_firmware_changed_meanwhile_is_left_alone() {
    start_rig stlink-v3 --patient
    note_registers
    start_live "$FIRMWARE" --clock 16M --ports 0
    await_cycles 0
    boardctl poke 0xe0042004 $(($(boardctl peek 0xe0042004) | 4)) >/dev/null
    boardctl poke 0xe0000e00 0x21 >/dev/null
    stop_live INT
    expect_registers_restored_but '.DBGMCU_CR += 4 | .ITM_TER = 32'
}

test_ports_are_turned_on_only_when_asked() {
    start_rig stlink-v3 --patient
    start_live "$FIRMWARE" --clock 16M --ports 0,4-5
    await_report '.packets.instrumentation > 10'
    expect_board registers .ITM_TER 49
    stop_live INT
}

test_the_ports_command_turns_its_port_on_and_off_again() {
    start_rig stlink-v3 --patient
    note_registers
    "$ITMTOP" ports "$FIRMWARE" --clock 16M >printed &
    eventually expect_match printed 'rpm'
    expect_board registers .ITM_TER 1
    kill -INT $!
    wait $!
    expect_registers_restored
}

test_no_setup_writes_nothing() {
    start_rig stlink-v3 --patient
    run 3 report --no-setup --clock 16M "$FIRMWARE"
    expect_match err 'firmware has not turned the ITM on'
    boardctl poke "$(address_of itm_baud_divisor)" 4 >/dev/null
    boardctl run 10 >/dev/null
    start_live "$FIRMWARE" --no-setup --clock 16M
    await_report '(.interrupts | length >= 5) and .packets.pc_sample > 100'
    stop_live INT
    expect_json "[.source.baud, $(has timebase), $(has no-comparator)]" '[4000000,false,true]'
    expect_board log .writes 0
}

test_the_firmwares_own_set_up_is_put_back() {
    start_rig stlink-v3 --patient
    boardctl poke "$(address_of itm_baud_divisor)" 16 >/dev/null
    boardctl run 10 >/dev/null
    note_registers
    start_live "$FIRMWARE" --clock 16M
    await_report '.packets.instrumentation > 10 and .source.baud == 8000000'
    stop_live INT
    expect_registers_restored
}

test_another_build_is_noticed() {
    need_fixture
    start_rig stlink-v3 --patient
    start_live "$ELF" --clock 16M
    await_report "$(has elf-mismatch)"
    stop_live INT
    expect_match err 'differs from the ELF'
}

test_the_live_vector_table_names_the_handlers() {
    start_rig stlink-v3 --patient
    start_live "$FIRMWARE" --clock 16M
    await_report '[.interrupts[].name] | index("EXTI0_IRQHandler") != null'
    boardctl poke "$(address_of ram_vectors_request)" 1 >/dev/null
    await_report '[.interrupts[].name] | index("patched_hall_handler") != null'
    stop_live INT
}

test_overflow_slows_sampling_and_then_stops_it() {
    start_rig stlink-v2 --patient
    start_live "$FIRMWARE" --clock 16M --baud 1M
    await_report "$(has sampling-off) and $(has overflow)"
    expect_board registers '(.DWT_CTRL / 4096 | floor) % 2' 0
    stop_live INT
}

slow_test_the_period_varies_and_the_timebase_still_checks_out() {
    start_rig stlink-v3 --patient
    start_live "$FIRMWARE" --clock 16M
    await_cycles 0
    boardctl registers >first.json
    eventually expect_board registers ".DWT_CTRL != $(jq .DWT_CTRL first.json)" true
    await_cycles 8000000
    stop_live INT
    expect_json "$(has timebase)" false
    run 0 report --json --timestamp-bias 0 run.itmtop
    expect_json "[$(has timestamp-bias), (.interrupts[] | select(.number == 34) | .self_cycles.max)]" '[true,276]'
}

slow_test_a_dirty_link_is_stepped_down() {
    start_rig stlink-v3 --patient --do 'swo-limit 2500000'
    start_live "$FIRMWARE" --clock 16M
    await_report ".source.baud == 2000000 and $(has baud-lowered) and ([.interrupts[].measured] | add > 1000)"
    stop_live INT
}


test_a_clock_that_stops_in_sleep_does_not_inflate_loads() {
    start_rig cmsis-dap --chip nrf52840
    start_live "$FIRMWARE"
    await_cycles 20000000
    stop_live INT
    boardctl ledger >ledger.json
    expect_json "[.clock_hz, $(has clock-stops), .load.certainty.interrupts]" '[64000000,true,"estimate"]'
    # shellcheck disable=SC2016 # jq's variable
    against_ledger '.load.interrupts / ([$ledger.interrupts[].load] | add) | . > 0.1 and . < 1.25' true
}

test_a_baud_rate_that_cannot_be_made_is_refused() {
    start_rig stlink-v2
    note_registers
    run 3 report --clock 16M --baud 1.5M
    expect_match err 'cannot make 1500000 baud.*nearest gives 1454545'
    run 3 report --clock 16M --baud 8M
    expect_match err 'ST-Link V2 cannot receive at 8000000'
    expect_registers_restored
}

test_an_unpowered_or_locked_target_is_named() {
    local kind
    for kind in stlink-v3 cmsis-dap; do
        start_rig $kind --do 'lock on'
        run 3 report
        expect_match err 'target is locked'
        boardctl voltage 0 >/dev/null
        run 3 report
        expect_match err 'power'
        expect_no_harm
    done
}

test_the_wrong_chip_is_named_as_the_cause() {
    start_rig stlink-v3 --chip unknown
    run 3 report --clock 16M --chip STM32H5
    expect_match err 'no DBGMCU_CR at 0x44024004.*--chip'
}

test_a_tpiu_that_would_hang_is_never_touched() {
    local chip
    start_rig cmsis-dap --chip ra6m5
    for chip in Renesas-RA generic; do
        rm -f run.itmtop
        start_live --clock 16M --chip $chip
        await_report "$(has polling)"
        stop_live INT
        expect_match err 'TRCKCR'
    done
    expect_no_harm
}

test_a_pin_that_is_in_use_is_reported_and_not_taken() {
    start_rig stlink-v3 --do 'poke 0x40023830 2' --do 'poke 0x40020400 0xa8000040'
    start_live --clock 16M
    await_report "$(has polling)"
    expect_equal "$(boardctl peek 0x40020400)" $((0xa8000040))
    stop_live INT
    expect_match err 'PB3'
}

run_tests "$@"
