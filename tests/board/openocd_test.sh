#!/bin/bash
# itmtop through real OpenOCD, alone and beside real GDB, on the virtual board.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

# start_openocd INTERFACE TARGET [COMMAND...]: on free ports, or again on the Tcl port that it had.
start_openocd() {
    need_program openocd
    local command arguments=(-f "interface/$1.cfg" -f "target/$2.cfg")
    for command in "${@:3}"; do
        arguments+=(-c "$command")
    done
    : >openocd.log
    openocd -c "gdb_port 0; telnet_port 0; tcl_port ${tcl_port:-0}" "${arguments[@]}" -c 'init; echo ready' \
        >openocd.log 2>&1 &
    openocd_pid=$!
    at_exit "kill -KILL $openocd_pid"
    eventually expect_match openocd.log '^ready$'
    tcl_port=$(port_for tcl)
    export ITMTOP_OPENOCD=127.0.0.1:$tcl_port
}

port_for() {
    sed -n "s/.*Listening on port \([0-9]*\) for $1 conn.*/\1/p" openocd.log | head -n 1
}

# tcl SCRIPT: prints its result.
tcl() {
    local socket result
    exec {socket}<>"/dev/tcp/127.0.0.1/$tcl_port"
    printf '%s\032' "$1" >&"$socket"
    IFS= read -rd $'\032' -u "$socket" result
    exec {socket}>&-
    echo "$result"
}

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
    await_report '(.tasks | length) >= 4'
    measure_between_marks 4000000
    expect_exactly_the_ledger
    expect_registers_restored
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

test_a_high_level_stlink_v2() {
    start_both stlink-v2-1 stlink
    expect_ledger_and_no_trace_of_it -i "openocd:127.0.0.1:$tcl_port"
    expect_json '.source | [.name, .chip, .baud]' '["OpenOCD (hla)","STM32F4",2000000]' live.json
}

test_a_busy_cmsis_dap_is_shared() {
    start_both cmsis-dap-hid cmsis-dap
    expect_ledger_and_no_trace_of_it
    expect_json "[.source.name, $(has other-source)]" '["OpenOCD (cmsis-dap)",true]' live.json
}

test_an_stm32h7_through_its_second_access_port() {
    start_both stlink-v3 stlink-dap stm32h743 stm32h7x
    expect_ledger_and_no_trace_of_it -i openocd
    expect_json '.source | [.chip, .baud]' '["STM32H7",8000000]' live.json
}

test_an_stm32h7_with_no_unit_and_no_second_access_port() {
    start_both stlink-v3 stlink stm32h743 stm32h7x
    expect_ledger -i openocd
    expect_equal "$(tcl 'tpiu names')" itmtop.tpiu
    expect_board probe-status .capturing false
}

test_a_capture_of_the_users_goes_on() {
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
    run 0 report -i openocd --clock 16M --duration 100ms
    expect_equal "$(openocd_state)" "$before"
}

test_names_from_openocd_stay_text() {
    start_rig stlink-v3 --patient
    mkdir target
    cat >target/odd.cfg <<'END'
transport select dapdirect_swd
swd newdap chip cpu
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

run_tests "$@"
