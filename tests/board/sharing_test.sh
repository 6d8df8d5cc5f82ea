#!/bin/bash
# itmtop beside real GDB, through servers other than OpenOCD's Tcl port, and how it finds who holds the probe.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/openocd.sh"
# shellcheck source=tests/board/gdb.sh
source "$(dirname "$0")/gdb.sh"
# shellcheck source=tests/board/peer.sh
source "$(dirname "$0")/peer.sh"

TASKS_NAMED='([.tasks[].name] | sort) == ["IDLE", "control", "monitor", "telemetry"]'

start_on_a_copy() {
    cp "$FIRMWARE" app.elf
    start_live --clock 16M app.elf
    await_report "$TASKS_ARE_TRACED"
}

# expect_monitor OPTION...
expect_monitor() {
    build callers.elf callers.c -O2
    board reflash "$PWD/callers.elf"
    restart_live --clock 16M --monitor on callers.elf "$@"
    await_report 'any(.interrupts[]; .timed_by == "monitor" and .count > 100)'
    stop_live
}

# A breakpoint, steps, a reset and a new build spoil no figure of the live run, and GDB sees the memory as it is.
# shellcheck disable=SC2016 # GDB's variables
debug_beside() {
    gdb 'hbreak ADC_IRQHandler' continue
    expect_match gdb.log 'reakpoint 1, .*ADC_IRQHandler'
    await_mark halt
    board_word=$(boardctl peek 0x08000004)
    gdb stepi stepi 'x/1ub 0x08000004' 'x/1uw 0x08000004' continue delete 'continue &'
    expect_match gdb.log "$board_word\$"
    await_mark resume
    await_more "$RUNS" 300
    interrupt_gdb
    gdb 'monitor reset halt' 'maintenance flush register-cache' 'continue &'
    await_mark reset
    await_more .context_switches 20
    await_more "$RUNS" 300
    boardctl ledger >ledger.json
    cp so-far.json out
    expect_no_duration_outside_the_ledger
    cp "$TOP_BUILDDIR/firmware/demo-rebuilt.elf" app.elf
    interrupt_gdb
    await_mark halt $(($(jq '[.marks[] | select(.kind == "halt")] | length' so-far.json) + 1))
    board reflash "$PWD/app.elf"
    gdb 'file app.elf' 'monitor reset halt' 'maintenance flush register-cache' 'continue &'
    await_mark reload
    await_more .context_switches 20
    await_report 'any(.tasks[]; .state == "sleeping")'
    stop_live
    expect_json "[$TASKS_NAMED, .losses.halts >= 2, .build, $(has elf-mismatch)]" '[true,true,1,false]'
    interrupt_gdb
    gdb 'x/1uw 0x08000008'
    expect_match gdb.log "$(boardctl peek 0x08000008)\$"
    expect_no_match gdb.log 'Error|Could not insert|Cannot access'
}

start_stlink_server() {
    # shellcheck disable=SC2046 # several words
    cc -o stlink-server "$PEERS/stlink-server.c" $(pkg-config --cflags --libs libusb-1.0)
    start_rig "$1" --patient --do 'fifo 4096'
    share_processor_with_rig
    ./stlink-server >server.log &
    at_exit "kill -KILL $!"
    eventually expect_match server.log '^port'
    server_port=$(awk '{ print $2 }' server.log)
}

expect_the_ledger_and_a_clean_end() {
    await_report "$TASKS_ARE_TRACED"
    measure_between_marks 8000000
    expect_exactly_the_ledger
    expect_registers_restored
    expect_no_harm
    expect_board probe-status .capturing false
}

test_stlink_server_alone_gives_the_ledger() {
    start_stlink_server stlink-v2-1
    note_registers
    start_live --clock 16M -i "stlink-server:127.0.0.1:$server_port" "$FIRMWARE"
    expect_the_ledger_and_a_clean_end
    expect_no_match server.log 'f2 (21|4c)'
}

test_a_reset_that_a_debugger_saw_first_is_marked() {
    start_stlink_server stlink-v3
    note_registers
    start_live --clock 16M -i "stlink-server:127.0.0.1:$server_port" "$FIRMWARE"
    await_report "$TASKS_ARE_TRACED"
    board reflash "$FIRMWARE" 0
    await_mark reset
    await_more "$RUNS" 300
    stop_live
    expect_json "[.losses.resets, $TASKS_NAMED]" '[1,true]'
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    expect_registers_restored
}

slow_test_stlink_server_is_found_and_shared_with_a_debugger_that_comes_later() {
    start_stlink_server stlink-v3
    start_on_a_copy
    start_openocd stlink stm32f4x "hla_stlink_backend tcp $server_port"
    await_more .context_switches 20
    start_gdb "$(port_for gdb)"
    debug_beside
    expect_json "[.source.name, $(has other-source)]" '["stlink-server",true]'
    # Once the debugger has the probe, its mode and its clock are left alone.
    : >server.log
    gdb 'continue &'
    expect_monitor
    expect_no_match server.log f2
}

free_port() {
    env -u LD_PRELOAD python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_pyocd KIND [OPTION...]
start_pyocd() {
    start_for_pyocd "$1"
    share_processor_with_rig
    probe_port=$(free_port)
    env "$preload" "$PYTHON" -m pyocd gdbserver -t cortex_m -O connect_mode=attach --no-config -p 0 -T 0 -R "$probe_port" "${@:2}" \
        >pyocd.log 2>&1 &
    at_exit "kill -KILL $!"
    eventually expect_match pyocd.log 'Listening on port'
}

beside_pyocd() {
    start_pyocd "$1" --probe-server
    start_on_a_copy
    start_gdb "$(port_of Listening)"
    debug_beside
    expect_json "[.source.name, $(has other-source)]" '["pyOCD",true]'
    expect_board probe-status .capturing false
    gdb 'continue &'
    expect_monitor
}

test_pyocd_with_an_stlink() { beside_pyocd stlink-v3; }
slow_test_pyocd_with_a_cmsis_dap() { beside_pyocd cmsis-dap-polled; }

slow_test_pyocd_with_a_hid_probe_is_polled() {
    start_pyocd cmsis-dap-hid --probe-server
    start_live -i "pyocd:localhost:$probe_port" "$FIRMWARE"
    await_report "$(has polling) and (.tasks | length) >= 4"
    stop_live
    expect_no_harm
}

test_a_pyocd_with_no_probe_server_is_named_with_the_option() {
    start_pyocd stlink-v3
    run 3 report --duration 100ms "$FIRMWARE"
    expect_match err 'the ST-Link V3 is in use by pyOCD \(process [0-9]+\)\. Add --probe-server'
    expect_no_harm
}

# OpenOCD stands in for a GDB server that takes several clients and does not halt, under another name.
start_gdb_server() {
    need_program openocd
    cp "$(command -v openocd)" "$1"
    start_rig cmsis-dap --patient --do 'fifo 4096'
    # shellcheck disable=SC2317 # start_openocd calls it
    openocd() { exec "./$server_name" -s /usr/share/openocd/scripts "$@"; }
    server_name=$1
    start_openocd cmsis-dap stm32f4x 'gdb_memory_map disable' "${@:2}"
}

test_a_gdb_server_gives_memory_beside_its_swo_port() {
    start_gdb_server JLinkGDBServer 'stm32f4x.cpu configure -event gdb-attach {echo attached}' init \
        "stm32f4x.tpiu configure -protocol uart -traceclk 16000000 -pin-freq 2000000 -formatter 0 -output :$(free_port)" 'stm32f4x.tpiu enable'
    run 3 report --duration 100ms "$FIRMWARE"
    expect_match err "in use by SEGGER's software .* -nohalt, and give -i gdb:"
    expect_no_match openocd.log 'accepting'
    run 2 report -i "gdb:127.0.0.1:$(port_for gdb)" --swo-port localhost:1 --poll "$FIRMWARE"
    expect_match err 'with --baud'
    start_live --clock 16M -i "gdb:127.0.0.1:$(port_for gdb)" --swo-port "127.0.0.1:$(port_for tpiu_swo_trace)" --baud 2M "$FIRMWARE"
    await_report "$TASKS_ARE_TRACED and $TASKS_NAMED and any(.tasks[]; .state == \"sleeping\")"
    tcl halt >/dev/null
    await_mark halt
    tcl 'step; resume' >/dev/null
    await_more "$RUNS" 300
    board reflash "$FIRMWARE" 0
    await_mark reset
    await_more "$RUNS" 300
    stop_live
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    expect_json "[.source.name, $(has other-source)]" '["GDB server",false]'
    expect_equal "$(tcl 'stm32f4x.cpu curstate')" running
    expect_monitor -i "gdb:127.0.0.1:$(port_for gdb)"
}

test_a_gdb_server_that_halts_is_told_of() {
    start_gdb_server server
    start_live -i "gdb:127.0.0.1:$(port_for gdb)" "$FIRMWARE"
    eventually expect_match openocd.log 'halted due to'
    sleep 0.5
    tcl resume >/dev/null
    await_report "$(has polling) and $TASKS_NAMED"
    stop_live
    expect_match err 'halted after itmtop connected'
    expect_match err 'A GDB port carries no SWO'
    run 3 report --duration 100ms "$FIRMWARE"
    expect_match err 'in use by server \(process [0-9]+\)\. Close that program'
}

test_openocds_gdb_port_is_not_touched_beside_a_debugger() {
    start_rig cmsis-dap
    start_openocd cmsis-dap stm32f4x 'stm32f4x.cpu configure -gdb-max-connections 2'
    start_gdb "$(port_for gdb)"
    run 2 report -i "gdb:localhost:$(port_for gdb)" "$FIRMWARE"
    expect_match err 'Give -i openocd'
    expect_equal "$(grep -c "accepting 'gdb'" openocd.log)" 1
}

# As Cortex-Debug starts it: on other ports each time.
slow_test_openocd_is_followed_from_port_to_port() {
    start_rig stlink-v3 --patient --do 'fifo 4096'
    local ports=()
    for _ in 1 2; do
        start_openocd stlink stm32f4x
        ports+=("$tcl_port")
        tcl_port=0
        kill "$openocd_pid"
        wait "$openocd_pid" || true
    done
    for tcl_port in "${ports[@]}"; do
        start_openocd stlink stm32f4x
        unset ITMTOP_OPENOCD
        [[ -e run.itmtop ]] || start_live --clock 16M "$FIRMWARE"
        await_report "any(.diagnostics[]; .message | test(\"through OpenOCD at 127.0.0.1:$tcl_port\"))"
        await_more "$RUNS" 100
        kill "$openocd_pid"
        wait "$openocd_pid" || true
        await_board_cycles 16000000
        expect_board probe-status .claimed false
    done
    stop_live
}

# OLDER_OPENOCD names the folder of a real build's program, such as 0.10 or 0.11. Those cannot choose their own ports.
test_an_older_openocd() {
    [[ -n ${OLDER_OPENOCD-} ]] || skip "no older OpenOCD is at hand: build one, and name its folder in OLDER_OPENOCD"
    start_rig "${OLDER_PROBE:-stlink-v2}" --patient --do 'fifo 4096'
    local gdb_port
    gdb_port=$(free_port)
    tcl_port=$(free_port)
    PATH=$OLDER_OPENOCD:$PATH start_openocd "${OLDER_INTERFACE:-stlink-v2}" stm32f4x "gdb_port $gdb_port; telnet_port disabled" \
        'stm32f4x.cpu configure -event gdb-attach halt'
    unset ITMTOP_OPENOCD
    note_registers
    start_live --clock 16M "$FIRMWARE"
    expect_the_ledger_and_a_clean_end
    expect_no_match openocd.log '^Error|itmtop [0-9]'
    rm run.itmtop
    start_on_a_copy
    start_gdb "$gdb_port"
    debug_beside
}

run_tests "$@"
