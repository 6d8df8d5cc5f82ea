#!/bin/bash
# itmtop through real OpenOCD, alone and beside real GDB, on the virtual board.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/openocd.sh"
# shellcheck source=tests/board/gdb.sh
source "$(dirname "$0")/gdb.sh"

# shellcheck disable=SC2016 # Tcl's variables
openocd_state() {
    tcl 'list [target current] [debug_level] [info globals itmtop*] [lmap unit [tpiu names] {
        list $unit [catch {$unit configure -port-width 1}] [$unit cget -event pre-enable] \
            [lmap option {-protocol -formatter -traceclk -pin-freq -output} {$unit cget $option}]}]'
}

# start_both KIND INTERFACE [CHIP TARGET [COMMAND...]]
start_both() {
    start_rig "$1" --chip "${3:-stm32f407}" --patient --do 'fifo 4096'
    start_openocd "$2" "${4:-stm32f4x}" "${@:5}"
}

# expect_ledger OPTION...: and the target and OpenOCD's console are left as they were.
expect_ledger() {
    note_registers
    start_live --clock 16M "$FIRMWARE" "$@"
    await_report "$TASKS_ARE_TRACED"
    measure_between_marks 8000000
    expect_exactly_the_ledger
    expect_registers_restored .
    expect_no_harm
    expect_no_match openocd.log '^Error|itmtop [0-9]'
}

expect_ledger_and_no_trace_of_it() {
    local before
    before=$(openocd_state)
    expect_ledger "$@"
    expect_equal "$(openocd_state)" "$before"
    expect_board probe-status .capturing false
}

test_a_jlink_is_shared_and_the_overrun_that_openocd_hides_is_noticed() {
    start_rig jlink --do 'fifo 4096'
    start_openocd jlink stm32f4x
    note_registers
    start_live --clock 16M -i openocd
    await_trace 10000
    # Here, since overruns may rightly lower the rate.
    expect_board probe-status .baud 8000000
    kill -STOP "$openocd_pid"
    eventually expect_board probe-status ".lost > $(boardctl probe-status | jq .lost)" true
    kill -CONT "$openocd_pid"
    await_trace $(($(jq .delivered board.json) + 40000))
    stop_live INT
    expect_json '[.source.name, .losses.probe_overruns > 0, ([.interrupts[].measured] | add > 100)]' \
        '["OpenOCD (jlink)",true,true]'
    expect_json "$(has hidden-overruns)" false
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    expect_registers_restored
    expect_no_harm
}

slow_test_a_jlink_too_small_to_show_an_overrun_is_warned_of() {
    start_rig jlink-ob --do 'fifo 4096'
    start_openocd jlink stm32f4x
    start_live --clock 16M -i openocd
    await_cycles 0
    stop_live INT
    expect_json "$(has hidden-overruns)" true
}

slow_test_a_busy_high_level_stlink_v2_is_shared() {
    start_both stlink-v2-1 stlink
    expect_ledger_and_no_trace_of_it
    expect_json "[.source.name, .source.baud, $(has other-source), $(has unknown-chip)]" \
        '["OpenOCD (hla)",2000000,true,false]' live.json
}

slow_test_a_cmsis_dap() {
    start_both cmsis-dap-hid cmsis-dap
    expect_ledger_and_no_trace_of_it -i "openocd:127.0.0.1:$tcl_port" --baud 2M
    expect_json "[.source.name, $(has other-source)]" '["OpenOCD (cmsis-dap)",false]' live.json
}

slow_test_a_uart_adapter_captures_beside_it() {
    start_rig cmsis-dap-no-swo --also uart --patient --do 'fifo 4096'
    start_openocd cmsis-dap stm32f4x
    local before
    before=$(openocd_state)
    expect_ledger -i openocd --uart "$UMOCKDEV_DIR/tty2"
    expect_equal "$(openocd_state)" "$before"
    expect_json '.source | [(.name | test("^OpenOCD .* tty2$")), .baud]' '[true,2000000]' live.json
    expect_board 'second probe-status' '[.capturing, .violations]' '[false,[]]'
}

slow_test_an_stm32h7_through_its_second_access_port() {
    start_both stlink-v3 stlink-dap stm32h743 stm32h7x
    expect_ledger_and_no_trace_of_it -i openocd --trace-clock 8M
    expect_json .source.baud 8000000 live.json
}

slow_test_an_stm32h7_with_no_unit_and_no_second_access_port() {
    start_both stlink-v3 stlink stm32h743 stm32h7x
    expect_ledger -i openocd --trace-clock 8M
    expect_equal "$(tcl 'tpiu names')" itmtop.tpiu
    expect_board probe-status .capturing false
}

# A word of RAM stands for the vendor's register.
test_an_unknown_chip_gets_the_steps_of_openocds_hook_and_is_left_as_it_was() {
    local before register=0x20010000
    start_rig cmsis-dap --chip unknown --patient --do 'fifo 4096' --do "poke $register 0x1c0"
    start_openocd cmsis-dap stm32f4x 'stm32f4x.cpu configure -event examine-end {}' \
        "stm32f4x.tpiu configure -event pre-enable {
            if {[stm32f4x.tpiu cget -protocol] ne {uart}} {error parallel}; catch halt; mmw $register 0x20 0xc0}"
    before=$(openocd_state)
    start_live -i openocd --clock 16M "$FIRMWARE"
    await_report "$TASKS_ARE_TRACED"
    expect_equal "$(boardctl peek $register)" $((0x120))
    stop_live INT
    expect_equal "$(boardctl peek $register)" $((0x1c0))
    expect_equal "$(openocd_state)" "$before"
    expect_equal "$(tcl 'list [info procs mww] [info procs halt] [catch {mww 0x20010004 1}]')" '{} {} 0'
    expect_no_harm
}

slow_test_a_capture_of_the_users_goes_on() {
    start_both stlink-v3 stlink stm32f407 stm32f4x \
        'stm32f4x.tpiu configure -protocol uart -traceclk 16000000 -pin-freq 4000000 -formatter 0 -output swo.bin' \
        'stm32f4x.tpiu enable'
    local before
    before=$(openocd_state)
    expect_ledger -i openocd
    expect_equal "$(openocd_state)" "$before"
    expect_board probe-status '[.capturing, .baud]' '[true,4000000]'
    run 0 report --json swo.bin
    expect_json '.interrupts | length >= 5' true
}

test_the_next_run_gives_back_what_a_killed_one_borrowed() {
    start_both stlink-v3 stlink-dap
    local before
    before=$(openocd_state)
    start_live -i openocd --clock 16M
    await_cycles 0
    kill -KILL "$live_pid"
    wait "$live_pid" 2>/dev/null || true
    rm run.itmtop
    start_live -i openocd --clock 16M
    await_cycles 0
    stop_live
    expect_equal "$(openocd_state)" "$before"
}

# After 0.12, commands fail with Tcl's own code, and a reply cannot be kept off the console but by muting it.
# shellcheck disable=SC2016 # Tcl's variables
slow_test_a_later_openocd_is_as_quiet() {
    start_both stlink-v3 stlink-dap stm32f407 stm32f4x 'rename debug_level true_level' \
        'proc debug_level args {if {[catch {true_level {*}$args} said]} {error $said}; return $said}'
    expect_ledger_and_no_trace_of_it -i openocd
}

slow_test_openocd_is_not_held_up_by_a_stopped_itmtop() {
    start_both stlink-v3 stlink-dap
    local before
    before=$(openocd_state)
    start_live -i openocd --clock 16M
    await_more "$RUNS" 100
    kill -STOP "$live_pid"
    eventually has_state "$before"
    kill -CONT "$live_pid"
    await_report '.losses.probe_overruns + .losses.link_gaps > 0'
    await_more "$RUNS" 100
    stop_live
    expect_equal "$(openocd_state)" "$before"
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
}

slow_test_a_capture_of_the_users_keeps_its_encoding() {
    start_both cmsis-dap-both cmsis-dap stm32f407 stm32f4x \
        'stm32f4x.tpiu configure -protocol manchester -traceclk 16000000 -pin-freq 4000000 -formatter 0 -output swo.bin' \
        'stm32f4x.tpiu enable'
    run 2 report -i openocd --encoding nrz
    expect_match err 'cannot capture NRZ'
    expect_ledger -i openocd
    expect_json .source.baud 2000000 live.json
    expect_board probe-status '[.capturing, .manchester]' '[true,true]'
}

test_a_high_level_probe_with_no_trace_is_named() {
    start_rig stlink-v2 --do old-firmware
    start_openocd stlink stm32f4x
    run 3 report -i openocd --clock 16M
    expect_match err 'cannot capture SWO at all. Give --poll'
}

test_names_from_openocd_stay_text() {
    start_rig stlink-v3 --patient
    mkdir target
    cat >target/odd.cfg <<'END'
transport select dapdirect_swd
swd newdap chip cpu -irlen 4
dap create {d[shutdown]} -chain-position chip.cpu
target create {t;shutdown;$x"} cortex_m -dap {d[shutdown]}
tpiu create {u[shutdown]} -dap {d[shutdown]} -ap-num 0
END
    start_openocd stlink-dap odd
    start_live -i openocd --clock 16M
    await_cycles 0
    stop_live
    expect_equal "$(tcl 'tpiu names')" '{u[shutdown]}'
}

test_the_wrong_port_is_named() {
    start_both stlink-v3 stlink
    run 3 report -i "openocd:127.0.0.1:$(port_for telnet)"
    expect_match err "is a telnet port. Give OpenOCD's Tcl port"
    run 3 report -i "openocd:127.0.0.1:$(port_for gdb)"
    expect_match err 'is a GDB port'
}

test_with_no_openocd_the_cure_is_given() {
    start_rig stlink-v3 --do 'busy on'
    run 3 report -i openocd
    expect_match err 'cannot connect to 127.0.0.1:1: .*Start OpenOCD'
    run 3 report
    expect_match err 'in use by another program.*OpenOCD was tried too: cannot connect to 127.0.0.1:1:'
    run 3 report -i usb
    expect_no_match err 'tried too'
    run 2 report -i openocd:6666
    expect_match err 'is not HOST:PORT'
}

test_a_probe_with_no_swo_is_polled() {
    start_both cmsis-dap-no-swo cmsis-dap
    start_live -i openocd "$FIRMWARE"
    await_report "$(has polling) and (.interrupts | length) >= 2 and (.functions | length) >= 5"
    stop_live
    expect_no_harm
    expect_no_match openocd.log '^Error'
}

# await_mark KIND [COUNT]
slow_test_the_figures_outlast_a_restart_of_openocd() {
    start_both stlink-v3 stlink
    start_live -i openocd --clock 16M "$FIRMWARE"
    await_more "$RUNS" 1000
    local before
    before=$(jq "$RUNS" so-far.json)
    kill "$openocd_pid"
    wait "$openocd_pid" || true
    await_mark disconnect
    start_openocd stlink stm32f4x
    await_mark reconnect
    expect_json "$RUNS >= $before" true so-far.json
    await_more .context_switches 50
    stop_live
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    expect_no_harm
}

slow_test_the_reset_button_and_a_power_cut_are_seen() {
    start_both cmsis-dap cmsis-dap
    start_live -i openocd --clock 16M "$FIRMWARE"
    await_more "$RUNS" 100
    boardctl reset >/dev/null
    await_mark reset
    await_more .context_switches 20
    boardctl voltage 0 >/dev/null
    await_mark disconnect
    boardctl voltage 3.3 >/dev/null
    await_mark reconnect
    await_more .context_switches 20
    stop_live
}

# block_openocd N: until there is a file called enough. It is the Nth time that itmtop loses it.
block_openocd() {
    rm -f enough
    tcl 'while {![file exists enough]} {after 10}' >/dev/null &
    await_mark disconnect "$1"
}

has_state() {
    expect_equal "$(openocd_state)" "$1"
}

slow_test_a_long_command_is_waited_out_and_does_not_hold_up_a_stop() {
    start_both stlink-v3 stlink
    local before
    before=$(openocd_state)
    start_live -i openocd --clock 16M "$FIRMWARE"
    await_more "$RUNS" 100
    block_openocd 1
    touch enough
    await_mark reconnect
    await_more "$RUNS" 100
    block_openocd 2
    stop_live
    touch enough
    eventually has_state "$before"
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
}

# debug_beside_itmtop KIND INTERFACE WHAT-A-WATCHPOINT-PRINTS
# shellcheck disable=SC2016 # jq's and GDB's variables
debug_beside_itmtop() {
    start_both "$1" "$2"
    start_live -i openocd --clock 16M "$FIRMWARE"
    await_more .context_switches 20
    start_gdb "$(port_for gdb)"

    gdb 'break ADC_IRQHandler' continue
    expect_match gdb.log 'Breakpoint 1, .*ADC_IRQHandler'
    await_mark halt
    boardctl run 60000 >/dev/null
    # OpenOCD fetches no trace during a step, for which a patient board would then wait.
    eventually expect_board probe-status '.buffered < 100' true
    gdb stepi stepi continue delete 'continue &'
    await_mark resume
    await_more "$RUNS" 500

    # Halts too short for any poll: GDB goes on at once, for as long as it ignores the breakpoint.
    interrupt_gdb
    gdb 'break TIM2_IRQHandler' 'ignore $bpnum 5' continue delete

    # Flash is never written, so these four only take up the comparators.
    gdb 'watch *(int *)0x08000100' 'watch *(int *)0x08000104' 'watch *(int *)0x08000108' \
        'watch *(int *)0x0800010c' 'continue &'
    await_report "$(has no-comparator)"
    await_more "$RUNS" 500
    expect_board registers '[.DWT_COMP3, .DWT_FUNCTION3 % 16]' "[$((0x0800010c)),6]"
    interrupt_gdb
    gdb 'delete $bpnum' "watch 'kernel.c'::ticks" continue
    expect_match gdb.log "$3"
    gdb 'delete $bpnum' 'continue &'
    await_more .context_switches 20
    expect_board registers '[.DWT_FUNCTION0, .DWT_FUNCTION1, .DWT_FUNCTION2, .DWT_FUNCTION3] | map(. % 16)' '[6,6,6,13]'

    interrupt_gdb
    gdb delete 'monitor reset halt' 'maintenance flush register-cache' 'continue &'
    await_mark reset
    await_more .context_switches 20
    await_more "$RUNS" 500
    stop_live

    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    against_ledger '[.cycles <= $ledger.cycles, .seconds < $ledger.seconds + 30]' '[true,true]'
    expect_json "[.losses.halts >= 4, .losses.resets, $(has overwritten), $(has no-comparator)]" '[true,1,false,false]'
    expect_board probe-status '.violations - ["the command that resets the target"]' '[]'
    expect_no_match gdb.log 'Error|itmtop [0-9]|Could not insert'
}

test_beside_gdb_on_an_stlink() {
    # With or without itmtop, the hla driver of OpenOCD 0.12 does not say which watchpoint was hit.
    debug_beside_itmtop stlink-v3 stlink 'signal SIGTRAP|^New value = '
}

slow_test_beside_gdb_on_a_cmsis_dap() {
    debug_beside_itmtop cmsis-dap cmsis-dap '^New value = '
}

run_tests "$@"
