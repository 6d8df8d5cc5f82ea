#!/bin/bash
# A blocked or closed output, a full disk, and a stop: capture survives, or the loss is told.
# shellcheck source=tests/board/live.sh
. "$(dirname "$0")/../board/live.sh"
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/../screen/tmux.sh"

RUNS='([.interrupts[].count] | add)'
# Longer than PAUSE_NS.
STOP_SECONDS=0.55

# open_link serial|tcp: sets `input`. The file few has 20 runs, and fits any buffer.
open_link() {
    need_program jq
    "$TOP_BUILDDIR/tests/soak/make-flood" exceptions 20 >few
    mkfifo orders answers
    "$TOP_BUILDDIR/tests/soak/lossy-link" "$1" <orders >answers &
    exec 7>orders 8<answers
    read -r -t 60 -u 8 input
}

await_connection() {
    read -r -t 60 -u 8
}

# link send|spill FILE: sets `sent`.
link() {
    echo "$*" >&7
    read -r -t 60 -u 8 sent
}

# The FIFO `blocked` is full until it is read from descriptor 9.
block() {
    mkfifo blocked
    exec 9<>blocked
    dd if=/dev/zero of=blocked bs=4096 oflag=nonblock 2>/dev/null || true
}

# Leaves in the file out what the process had still to write, and expects it to succeed.
unblock_until_end_of() {
    exec 6<blocked 9<&-
    tr -d '\0' <&6 >out
    wait "$1"
}

is_stopped() {
    [[ $(ps -o stat= -p "$1") == T* ]]
}

# while_stopped PID COMMAND...
while_stopped() {
    at_exit "kill -CONT $1"
    kill -STOP "$1"
    eventually is_stopped "$1"
    "${@:2}"
    sleep "$STOP_SECONDS"
    kill -CONT "$1"
}

# Not all at once, since the first may be thrown away with the backlog.
gains_runs_past() {
    link send few
    await_more_recording
    recorded_so_far "$RUNS > $1"
}

survives_stops() {
    open_link "$1"
    "$TOP_BUILDDIR/tests/soak/make-flood" exceptions 20000 >many
    start_live -i "$input" --baud 2M
    await_connection
    link send few
    await_report "$RUNS == 20"
    while_stopped "$live_pid" link spill few
    await_report "$RUNS == 40"
    expect_json "[$(has stopped), (.losses | .link_gaps + .probe_overruns + .damage)]" '[false,0]' so-far.json

    while_stopped "$live_pid" link spill many
    eventually gains_runs_past 40
    stop_live INT
    expect_json "[$(has stopped), .losses.$2, $RUNS < 2000]" '[true,1,true]'
    expect_match err 'itmtop was stopped for [0-9.]+ s'
}

test_a_stop_over_tcp_loses_nothing_or_leaves_a_gap() {
    survives_stops tcp link_gaps
}

test_a_stop_on_a_serial_port_loses_nothing_or_leaves_a_gap() {
    survives_stops serial probe_overruns
}

slow_test_a_blocked_listing_tells_how_much_it_dropped() {
    open_link tcp
    block
    # Each line is a packet with four bytes for port 0. They are more than the ring holds.
    yes $'\003abc' | head -c 18000000 >text
    "$ITMTOP" ports -i "$input" >blocked 2>err 9<&- &
    local pid=$! dropped missing
    await_connection
    link send text
    eventually has_taken_all "${input##*:}"
    kill -INT "$pid"
    unblock_until_end_of "$pid"
    dropped=$(sed -En 's/.*fell behind 1 time and dropped ([0-9]+) bytes.*/\1/p' err)
    missing=$((sent - dropped - $(wc -c <out) * 5 / 4))
    # The gap may cut a packet.
    ((dropped > 0 && missing >= 0 && missing < 5)) || fail "$missing bytes are unaccounted for" "$(cat err)"
}

# has_taken_all PORT: no byte is queued at either end of its connection.
has_taken_all() {
    awk -v port="$(printf ':%04X$' "$1")" '($2 ~ port || $3 ~ port) && $5 != "00000000:00000000" { exit 1 }' /proc/net/tcp
}

test_a_recording_goes_on_while_the_windows_are_blocked() {
    open_link tcp
    block
    "$ITMTOP" -i "$input" -d 100ms -o run.itmtop >blocked 2>live.err 9<&- &
    local pid=$!
    await_connection
    link send few
    await_report "$RUNS == 20"
    link send few
    await_report "$RUNS == 40"
    kill -TERM "$pid"
    await_report "$(has recording-cut) | not"
    unblock_until_end_of "$pid"
    expect_match live.err 'The output was blocked, so [0-9]+ windows were not printed'
}

test_the_screen_captures_on_through_ctrl_s_and_ctrl_z() {
    open_link tcp
    open_terminal 100 30
    type_line "./top -i $input -d 100ms --trigger off -o run.itmtop"
    await_connection
    : >live.err
    see ' REC '
    press C-s z
    link send few
    await_report "$RUNS == 20"
    press C-q
    see '100.0% of runs timed by trace +nothing lost'
    press C-z
    eventually is_stopped "$(cat pid)"
    link spill few
    type_line fg
    await_report "$RUNS == 40"
    see 'nothing lost' 'IRQ 85 +[0-9.]+% +2 '
}

test_a_full_disk_fails_every_listing() {
    local command
    "$TOP_BUILDDIR/tests/soak/make-flood" everything 50 >trace.bin
    ln -s /dev/full out
    for command in '' decode samples ports graph; do
        run 3 ${command:+"$command"} trace.bin
        expect_match err 'cannot write the output.*free space'
    done
}

has_ended() {
    ! kill -TERM "$1"
}

is_capturing() {
    expect_board probe-status .capturing "$1"
}

test_the_target_is_put_back_whatever_becomes_of_the_output() {
    local command status=0
    start_rig stlink-v3 --patient
    note_registers
    block
    "$ITMTOP" "$FIRMWARE" --clock 16M --ports 0 -d 100ms -o run.itmtop >blocked 2>live.err &
    local pid=$!
    await_report '.cycles > 0'
    kill -TERM "$pid"
    eventually is_capturing false
    eventually expect_registers_restored

    # These pass the time until a second signal counts.
    for command in '-d 100ms' decode; do
        # shellcheck disable=SC2086 # the words of the command
        timeout "$HANG_SECONDS" "$ITMTOP" $command "$FIRMWARE" --clock 16M --ports 0 | head -n 1 >out
        expect_equal "${PIPESTATUS[0]} $(wc -l <out)" '0 1'
        expect_registers_restored
    done
    (ulimit -f 1 && run 3 record "$FIRMWARE" --clock 16M --ports 0 -o full.itmtop)
    expect_registers_restored

    eventually has_ended "$pid"
    wait "$pid" || status=$?
    expect_equal "$status" 143
    recorded_so_far "$(has recording-cut) | not"
    expect_no_harm
}

test_a_stop_overruns_the_probe_and_makes_up_no_duration() {
    start_rig stlink-v3
    start_live "$FIRMWARE" --clock 16M
    await_report '.cycles > 0'
    local before
    before=$(jq .losses.probe_overruns so-far.json)
    while_stopped "$live_pid" true
    await_report ".losses.probe_overruns > $before"
    await_report ".cycles > $(jq .cycles so-far.json)"
    stop_live INT
    boardctl ledger >ledger.json
    expect_no_duration_outside_the_ledger
    expect_json .marks '[]'
    expect_no_harm
}

# They do little but wait.
run_side_by_side() {
    local name pid pids=() status=77
    for name in $(compgen -A function test_); do
        (run_tests "$name") &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid"
        case $?,$status in
        0,77) status=0 ;;
        0,* | 77,*) ;;
        *) status=1 ;;
        esac
    done
    return "$status"
}

if (($#)); then
    run_tests "$@"
else
    run_side_by_side
fi
