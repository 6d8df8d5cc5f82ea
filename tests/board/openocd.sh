# shellcheck shell=bash
# Real OpenOCD on the virtual board, for tests that have sourced live.sh.

# start_openocd INTERFACE TARGET [COMMAND...]: on free ports, or again on the Tcl port that it had.
start_openocd() {
    need_program openocd
    local command arguments=(-f "interface/$1.cfg")
    # After 0.12 the high-level driver has a file of its own.
    [[ $1 != stlink ]] || ! openocd -c 'find interface/stlink-hla.cfg; shutdown' 2>/dev/null ||
        arguments=(-f interface/stlink-hla.cfg)
    [[ $1 != jlink ]] || arguments+=(-c 'transport select swd')
    arguments+=(-f "target/$2.cfg")
    for command in "${@:3}"; do
        arguments+=(-c "$command")
    done
    share_processor_with_rig
    : >openocd.log
    openocd -c "gdb_port 0; telnet_port 0; tcl_port ${tcl_port:-0}" "${arguments[@]}" -c 'init; echo ready' \
        >openocd.log 2>&1 &
    openocd_pid=$!
    at_exit "kill -KILL $openocd_pid"
    eventually expect_match openocd.log '^ready$'
    ((${tcl_port:-0})) || tcl_port=$(port_for tcl)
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
