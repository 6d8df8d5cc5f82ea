#!/bin/bash
# RTT, and variables that are polled or come on a stimulus port.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/openocd.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

# boot PROBE [FLAG...]
boot() {
    build rtt.elf rtt.c "${@:2}"
    start_rig "$1" --firmware rtt.elf
}

address_of() {
    echo $((0x$(arm_nm rtt.elf | awk -v name="$1" '$3 == name { print $1 }') + ${2:-0}))
}

word() {
    echo $(($(boardctl peek "$(address_of "$@")")))
}

# expect_lines FILE LEAST: it has at least so many numbered lines, each whole and one more than the last.
expect_lines() {
    local first count
    sed -i '/^hello$/d; ${/fill it$/!d}' "$1"
    first=$((16#$(head -c 8 "$1"))) count=$(wc -l <"$1")
    ((count >= $2)) || fail "$1 has only $count lines"
    # shellcheck disable=SC2046 # a number for each line
    printf '%08x and some more to fill it\n' $(seq "$first" $((first + count - 1))) | cmp - "$1"
}

has_logged() {
    (($(word lines) >= $1))
}

await_lines() {
    eventually has_logged $(($(word lines) + $1))
}

test_channels_are_printed_recorded_and_exported() {
    boot stlink-v2-1
    run 0 ports --rtt rtt.elf --duration 2s -o run.itmtop
    expect_equal "$(head -n 2 out)" $'hello\n00000000 and some more to fill it'
    cp out live.txt
    expect_lines out 10
    expect_equal "$(word dropped) $(word _SEGGER_RTT 44) $(word _SEGGER_RTT 88)" '0 0 0'
    run 0 ports --rtt run.itmtop
    cmp out live.txt
    run 0 ports --rtt=Events run.itmtop
    expect_equal "$(cat out)" 'an event'
    run 0 ports --rtt=Typo run.itmtop
    expect_match err 'but on these: 0 Terminal, 1 Events\. Choose'
    run 0 export --format perfetto run.itmtop -o -
    expect_json '[.traceEvents[] | select(.name == "an event").args | .rtt_channel, .placed_by_host_time]' '[1,true]'
    run 0 ports --rtt=SysView --raw rtt.elf --duration 1s
    expect_equal "$(od -An -tx1 out)" ' 01 02 03'
    expect_no_harm
}

# keep_up PROBE BUFFER: with 102 kB a second, and at no cost in trace. It needs an optimised build.
keep_up() {
    boot "$1" -DBUFFER_SIZE="$2"
    board timing on
    start_live rtt.elf
    await_report '.cycles > 0'
    await_lines 2
    board poke "$(address_of period)" 0
    await_lines 100
    board poke "$(address_of lines_a_tick)" 3
    await_lines 6000
    expect_equal "$(word dropped)" 0
    stop_live
    expect_json '[.losses.overflows, .losses.probe_overruns]' '[0,0]'
    run 0 ports --rtt run.itmtop
    expect_lines out 6000
}

slow_test_a_cmsis_dap_keeps_up() { keep_up cmsis-dap 2048; }
slow_test_an_stlink_v3_keeps_up() { keep_up stlink-v3 4096; }

test_a_full_buffer_is_told_of_and_no_setup_writes_nothing() {
    boot cmsis-dap-no-swo -DBUFFER_SIZE=256
    await_lines 12
    run 0 ports --rtt rtt.elf --duration 500ms --no-setup
    expect_match err 'text may be missing'
    expect_lines out 7
    expect_equal "$(word _SEGGER_RTT 40)" 0
    run 0 report rtt.elf --duration 500ms --no-rtt
    expect_equal "$(word _SEGGER_RTT 40)" 0
}

test_a_reset_and_a_block_of_garbage() {
    boot cmsis-dap
    start_live rtt.elf
    await_report '.cycles > 0'
    await_lines 5
    board poke "$(address_of period)" 0xffffffff
    board poke "$(address_of _SEGGER_RTT 28)" 0x40000000
    board poke "$(address_of _SEGGER_RTT 60)" 0x7fffffff
    board poke "$(address_of _SEGGER_RTT 16)" 0x12345678
    await_report "$(has no-rtt)"
    board reset
    await_report "$(has no-rtt) | not"
    await_lines 5
    stop_live
    run 0 ports --rtt run.itmtop
    expect_equal "$(grep -c '^hello$' out) $(grep -c '^00000000 ' out)" '2 2'
    expect_no_match out '^[^h0]'
    expect_board log '{faults, hangs}' '{"faults":0,"hangs":0}'
}

slow_test_another_reader_loses_nothing_whichever_comes_first() {
    boot stlink-v3
    start_openocd stlink stm32f4x
    start_live -i openocd rtt.elf
    # Alone, itmtop makes room: these are more than the buffer holds.
    await_lines 40
    expect_equal "$(word dropped)" 0
    tcl "rtt setup $(address_of _SEGGER_RTT) 16 {SEGGER RTT}; rtt start; rtt server start 0 0" >/dev/null
    cat <"/dev/tcp/127.0.0.1/$(port_for rtt)" >theirs &
    at_exit "kill $!"
    await_report "$(has rtt-shared)"
    await_lines 40
    stop_live
    run 0 ports --rtt -i openocd rtt.elf --duration 2s
    expect_match err 'Another program reads RTT too'
    expect_lines out 10
    cp theirs theirs.txt
    expect_lines theirs.txt 50
    run 0 ports --rtt run.itmtop
    expect_lines out 80
}

test_dozens_of_variables_are_sampled_with_no_swo() {
    local options=(--watch mode)
    for i in {0..39}; do
        options+=(--watch "levels[$i]")
    done
    boot cmsis-dap-no-swo
    run 0 report --json rtt.elf --duration 3s "${options[@]}" -o run.itmtop
    expect_json '.variables[0] | [.name, .value_text, .writes, .certainty.value]' '["mode","RUNNING",null,"estimate"]'
    expect_json '[.variables[1:] | to_entries[] | select(.value.samples > 20 and .value.max <= -100 * .key
        and .value.min >= -100 * .key - 7 and .value.max - .value.min >= 4 and .value.certainty.max == "estimate")] | length' 40
    mv out live.json
    run 0 report --json run.itmtop
    diff live.json out
}

test_comparators_take_the_first_and_a_port_has_floats() {
    boot stlink-v3
    run 0 report --json rtt.elf --duration 2s --watch volts=port1:float '--watch=levels['{0,1,2,3,4}']' -o run.itmtop
    expect_json '.variables | map({(.name): [.writes > 500, .samples > 0]}) | add | [.["levels[0]", "levels[4]"]]' '[[true,false],[false,true]]'
    run 0 report --json run.itmtop
    expect_json '.variables[] | select(.name == "volts") | [.type, .min, .max, .writes > 500]' '["float",-2.5,1.5,true]'
    run 2 report rtt.elf --watch port1:double
    expect_match err 'as in port1:float'
}

test_on_the_screen() {
    boot cmsis-dap-no-swo
    open_terminal 100 30
    type_line "$ITMTOP rtt.elf"
    see Interrupts
    press 6
    see '~[0-9.]+ s +RTT0 +0000000[0-9a-f] and some more'
    press 9 A
    type_line 'levels[99]'
    see 'no such member or element'
    press A
    type_line 'levels[2]'
    see 'levels\[2\] \(int16, sampled\)'
    see ' -200 .*█' ' s ago +now '
    press q
}

run_tests "$@"
