#!/bin/bash
# A recording gives the live figures, survives what can befall a file, and destroys none.
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

SETTINGS=(--clock 72M --tasks dwt:0)
FIXTURE=$TOP_SRCDIR/tests/fixtures/version-1
WARNINGS='[.diagnostics[] | select(.severity == "warning") | .code]'

# prepare [OPTION...]: makes app.elf and trace.bin.
prepare() {
    need_fixture
    cp "$ELF" app.elf
    write_trace trace.bin "$@"
}

# A shell starts its background jobs with SIGINT ignored.
start() {
    env --default-signal=INT "$ITMTOP" "$@" >live 2>live.err &
    running=$!
}

# finish STATUS
finish() {
    local got=0
    wait "$running" || got=$?
    [[ $got == "$1" ]] || fail "exit $got, not $1" "$(cat live.err)"
}

serve_trace() {
    : >served
    "$TOP_BUILDDIR/tests/support/serve-trace" tcp "$@" >served &
    eventually test -s served
    input=$(head -n 1 served)
}

expect_replay_of_live() {
    rm app.elf
    run 0 report --json --lines run.itmtop
    diff live out
    run 0 report --json --lines - <run.itmtop
    diff live out
    { sleep 0.2 && dd if=run.itmtop bs=997 status=none; } | run 0 report --json --lines -
    diff live out
    expect_json 'any(.functions[]; .name == "fir_filter") and (.tasks | length) == 3' true
}

holds_all_the_trace() {
    run 0 report --json run.itmtop
    expect_json .source.bytes "$(stat -c %s trace.bin)"
}

# The FIFO stays open, so the recording goes on.
record_what_a_fifo_has() {
    mkfifo fifo
    exec 3<>fifo
    start record fifo app.elf -o run.itmtop
    cat trace.bin >&3
    eventually holds_all_the_trace
}

# overwrite FILE OFFSET TEXT
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

test_a_file_replays_as_it_was_read() {
    prepare --framing tpiu --lost 2
    "$ITMTOP" report --json --lines "${SETTINGS[@]}" trace.bin app.elf -o run.itmtop >live 2>err
    expect_replay_of_live
    expect_json '.losses.overflows + .losses.damage > 0' true
}

test_a_fifo_replays_as_it_was_read() {
    prepare
    mkfifo fifo
    cat trace.bin >fifo &
    "$ITMTOP" report --json --lines "${SETTINGS[@]}" fifo app.elf -o run.itmtop >live
    expect_replay_of_live
}

test_tcp_replays_as_it_was_read() {
    prepare
    serve_trace trace.bin trace.bin
    start report --json --lines "${SETTINGS[@]}" --baud 8M -i "$input" app.elf -o run.itmtop
    eventually grep -qx sent served
    kill -INT "$running"
    finish 0
    expect_replay_of_live
    expect_json '.losses.link_gaps > 0' true
}

test_windows_and_packets_replay_too() {
    prepare
    run 0 record "${SETTINGS[@]}" trace.bin app.elf -o run.itmtop
    expect_match err '^itmtop: wrote run.itmtop: .* of trace over 250 ms, .* with the firmware\.$'
    local command
    for command in decode '-d 50ms' 'report --time 50ms,150ms' 'report --duration 100ms'; do
        # shellcheck disable=SC2086 # it is several words
        "$ITMTOP" $command "${SETTINGS[@]}" trace.bin app.elf >live && run 0 $command run.itmtop
        diff live out
    done
}

test_options_outrank_the_recording() {
    prepare
    run 0 record "${SETTINGS[@]}" trace.bin app.elf -o run.itmtop
    run 0 report --json --clock 36M --tasks off -e app.elf@0x100000 run.itmtop -o again.itmtop
    expect_json '[.clock_hz, .tasks, any(.functions[]; .name == "fir_filter")]' '[36000000,[],false]'
    mv out live
    run 0 report --json again.itmtop
    diff live out
}

test_a_rebuilt_elf_does_not_change_a_recording() {
    prepare
    "$ITMTOP" report --lines trace.bin app.elf -o run.itmtop >live
    cp "$TOP_BUILDDIR/tests/fixtures/at-zero.elf" app.elf
    run 0 report --lines run.itmtop
    diff live out
    run 0 record run.itmtop -o copy.itmtop
    run 0 report --lines copy.itmtop
    diff live out
}

test_no_elf_leaves_the_firmware_out() {
    prepare
    run 0 record trace.bin app.elf -o run.itmtop
    run 0 record --no-elf trace.bin app.elf -o bare.itmtop
    run 0 record --no-elf run.itmtop -o bared.itmtop
    for file in bare.itmtop bared.itmtop; do
        run 0 report --json $file
        expect_json 'any(.diagnostics[]; .code == "no-elf")' true
    done
    run 0 report bare.itmtop app.elf
    expect_match out fir_filter
}

test_all_that_had_come_opens_after_a_kill() {
    prepare
    record_what_a_fifo_has
    kill -KILL "$running"
    finish 137 2>/dev/null
    holds_all_the_trace
    expect_json "$WARNINGS" '["recording-cut"]'
}

test_follow_ends_with_the_recording() {
    prepare
    record_what_a_fifo_has
    "$ITMTOP" report --json --follow run.itmtop >followed &
    kill -INT "$running"
    finish 0
    wait $!
    holds_all_the_trace
    diff followed out
    expect_json "$WARNINGS" '[]'
}

# The fixture's trace came in two equal bursts, one on each side of half a second.
test_duration_goes_by_recorded_host_time() {
    run 0 report --json "$FIXTURE.itmtop" --duration 500ms
    expect_json '.source.bytes * 2' "$(jq .source.bytes "$FIXTURE.json")"
}

test_a_full_disk_ends_record_and_the_rest_opens() {
    prepare --cycles 200000000
    (ulimit -f 300 && run 3 record trace.bin app.elf -o run.itmtop)
    expect_match err 'cannot write run.itmtop: File too large.*still opens'
    run 0 report --json run.itmtop
    expect_json "[.cycles > 50000000, .losses.damage, $WARNINGS]" '[true,0,["recording-cut"]]'
}

test_a_full_disk_ends_a_live_source() {
    prepare
    serve_trace trace.bin
    (ulimit -f 1 && run 3 record -i "$input" app.elf -o run.itmtop)
    expect_match err 'File too large. Nothing is recorded'
    [[ ! -e run.itmtop ]]
}

test_damage_in_the_middle_is_a_gap() {
    prepare --cycles 200000000
    run 0 record "${SETTINGS[@]}" trace.bin app.elf -o run.itmtop
    overwrite run.itmtop 30000 damage
    overwrite run.itmtop 300000 damage
    run 0 report --json run.itmtop
    expect_match err 'damaged in 2 places'
    expect_json '[.clock_hz, .losses.link_gaps, .cycles > 50000000]' '[72000000,1,true]'
    expect_json '[.interrupts[].self_cycles.max] | max' "$(jq '[.interrupts[].self_cycles.max] | max' truth.json)"
    overwrite run.itmtop 500 damage
    run 0 report --json run.itmtop
    expect_match err 'firmware in the recording cannot be used'
}

test_what_cannot_open_is_refused() {
    cp "$FIXTURE.itmtop" new.itmtop
    overwrite new.itmtop 16 '\x07'
    run 3 report new.itmtop
    expect_match err 'version 7, written by itmtop 0\.1\.0.*up to version 1'
    head -c 30 "$FIXTURE.itmtop" >stub.itmtop
    run 3 report stub.itmtop
    expect_match err 'ends inside its header'
    head -c 300 "$FIXTURE.itmtop" | run 3 report -
    expect_match err 'no trace is left'
}

test_no_file_is_lost() {
    prepare
    echo precious >old
    ln -s trace.bin link
    : >empty.bin
    make_trace --wrong-baud >noise.bin
    touch out err
    md5sum old trace.bin app.elf >sums
    local before
    before=$(echo *)
    run 3 record trace.bin -o old
    expect_match err 'old exists already.*--force'
    run 2 record trace.bin -o link --force
    expect_match err 'is the input'
    run 2 record - -o link --force <trace.bin
    run 2 record trace.bin app.elf -o ./app.elf --force --no-elf
    expect_match err 'is the firmware'
    for input in missing.bin empty.bin noise.bin; do
        run 3 record $input app.elf -o old --force
        run 3 record $input app.elf -o new
    done
    (ulimit -f 8 && run 3 record trace.bin -o old --force)
    run 3 record trace.bin -o nowhere/new
    run 3 record trace.bin -o . --force
    run 2 record trace.bin
    md5sum --quiet -c sums
    expect_equal "$(echo *)" "$before"
    run 0 record trace.bin -o old --force
    run 0 report old
    expect_equal "$(echo *)" "$before"
}

test_the_screen_records_and_replays() {
    prepare
    serve_trace trace.bin
    open_terminal 100 30
    type_line "./top -i $input app.elf -o run.itmtop; echo status \$?"
    see ' REC ' TIM2_IRQHandler
    eventually grep -qx sent served
    press q
    see '^status 0'
    holds_all_the_trace
    expect_json "any(.diagnostics[]; .code == \"recording-cut\")" false
    head -c -1 run.itmtop >growing.itmtop
    type_line "./top --follow growing.itmtop"
    see REPLAY '! REC '
}

test_the_screen_goes_on_after_a_full_disk() {
    prepare
    serve_trace trace.bin
    open_terminal 100 30
    type_line "ulimit -f 40; ./top -i $input app.elf -o run.itmtop; echo status \$?"
    see 'itmtop cannot write run.itmtop' TIM2_IRQHandler '! REC '
    press q
    see '^status 3'
}

# The trace before the range is spoilt, so only a reader that skips it can give the same figures.
test_a_late_range_is_found_without_reading_from_the_start() {
    local figures='[.cycles, .context_switches, (.interrupts, .tasks, .functions | map(del(.error)) | sort)]'
    local busy=$CAPTURES/bench
    need_captures
    cat "$busy/busy.bin"{,,,} >trace.bin
    run 0 record -i trace.bin "${SETTINGS[@]}" "$busy/big.elf" -o run.itmtop
    run 0 report --json --time 14.5s,15.5s -i trace.bin "${SETTINGS[@]}" "$busy/big.elf"
    local whole
    whole=$(jq -c "$figures | (.. | numbers) += 0" out)
    dd if=/dev/zero of=run.itmtop bs=1M seek=2 count=1 conv=notrunc status=none
    run 0 report --json --time 14.5s,15.5s run.itmtop
    expect_json .cycles 72000000
    expect_json "$figures" "$whole"
}

# Every later release must pass this. Never make the recording again; the report may only gain fields and marks.
test_version_1_opens() {
    run 0 report --json --lines "$FIXTURE.itmtop"
    # Only a figure that is not exact may differ, and only as far as its mark allows.
    # shellcheck disable=SC2016 # these are jq's variables
    expect_equal "$(jq -c --slurpfile old "$FIXTURE.json" '. as $new | $old[0] | [paths(type | . != "array" and
        . != "object") as $path | select($path[-2] != "certainty") | getpath($path) as $was
        | $new | getpath($path[:-1]) | .[$path[-1]] as $is | select($is != $was)
        | select(if .certainty[$path[-1]] == "at-least" then $is > $was
                 elif .certainty[$path[-1]] == "estimate" then ($is - $was | fabs) > .error[$path[-1]]
                 else true end) | $path]' out)" '[]'
    expect_json '[.interrupts, .tasks, .functions, .lines | length]' \
        "$(jq -c '[.interrupts, .tasks, .functions, .lines | length]' "$FIXTURE.json")"
}

run_tests "$@"
