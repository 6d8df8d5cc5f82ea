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

# match_the_ledger KIND INTERFACE BAUD
match_the_ledger() {
    start_rig "$1" --patient
    start_openocd "$2" stm32f4x
    note_registers
    local before
    before=$(openocd_state)
    start_live -i "openocd:127.0.0.1:$tcl_port" --clock 16M "$FIRMWARE"
    await_cycles 100000
    expect_board probe-status .baud "$3"
    measure_between_marks 8000000
    expect_exactly_the_ledger
    expect_registers_restored
    expect_no_harm
    expect_board probe-status .capturing false
    expect_equal "$(openocd_state)" "$before"
    expect_no_match openocd.log '^Error|itmtop [0-9]'
}

test_figures_through_an_stlink_are_the_ledgers() {
    match_the_ledger stlink-v3 stlink 8000000
}

run_tests "$@"
