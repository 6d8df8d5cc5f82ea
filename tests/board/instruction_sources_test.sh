#!/bin/bash
# Instruction trace that itmtop sets up itself, held against the board's list of all that ran.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

H7=(--chip stm32h743 --do 'etm-unit 4')
WITH_ETB=(--chip unknown --do 'etm-unit 3' --do etb)
F4=(--do 'etm-unit 3')
MTB=(--chip m0plus --do mtb)

# boot PROBE OPTION...; FLAGS has the compiler's.
boot() {
    # shellcheck disable=SC2086
    build faults.elf faults.c ${FLAGS:-}
    start_rig "$1" --firmware faults.elf "${@:2}" --do 'clock 4000000' --do 'run 20'
    note_registers
}

address_of() {
    echo "0x$(arm_nm faults.elf | awk -v name="$1" '$3 == name { print $1 }')"
}

expect_left_as_found() {
    expect_registers_restored
    expect_board etm-status '[.on, .misuses]' '[false,0]'
    expect_board etf .misuses 0
    expect_no_harm
}

# list LEAST OPTION...: each stretch between two gaps is one that ran, and there are so many instructions in all.
list() {
    board etm "$PWD/all" 3
    run 0 instructions faults.elf --duration 1500ms --clock 4M "${@:2}"
    board etm-end
    expect_no_match out 'gap: (a packet|the trace does not|the code)'
    python3 - "$1" <<'END'
import sys
ran = open("all.txt").read()
lines = [" ".join(line.split()[:2]) if line.startswith("exception") else line.split()[0] for line in open("out")]
at = 0
for stretch in "\n".join(lines).split("gap:"):
    at = ran.find(stretch.strip(), at)
    assert at >= 0, "this did not run:\n" + stretch[:2000]
assert sum(line.startswith("0x") for line in lines) >= int(sys.argv[1]), len(lines)
END
}

test_an_etf_gives_what_ran() {
    boot stlink-v3 "${H7[@]}"
    list 100000 -o run.itmtop
    expect_match out '^exception 15 SysTick_Handler'
    expect_left_as_found
    mv out live
    run 0 instructions run.itmtop
    cmp out live
    run 0 instructions --counts run.itmtop
    expect_match out '≥'
}

slow_test_an_etb_gives_what_ran() {
    boot cmsis-dap "${WITH_ETB[@]}"
    list 50000
    expect_left_as_found
}

test_an_mtb_gives_what_ran_only_in_ram_that_is_its_own() {
    boot cmsis-dap-no-swo "${MTB[@]}"
    run 3 instructions faults.elf --duration 2s
    expect_match err 'Define an aligned array __mtb_buffer__'
    run 3 instructions faults.elf --duration 2s --mtb 0x20010000,1024
    expect_match err 'cannot reach that RAM'
    run 2 instructions faults.elf --mtb 0x20004100,1024
    list 3000 --mtb 0x20004000,4096
    expect_left_as_found
    stop_rig

    FLAGS=-DMTB_BYTES=8192 boot cmsis-dap-no-swo "${MTB[@]}"
    run 0 report faults.elf --duration 700ms
    expect_equal "$(boardctl repeats "$(address_of __mtb_buffer__)" | awk '{ print ($1 >= 2048) }')" 1
    list 10000
    expect_match out '^exception 15 SysTick_Handler'
    expect_left_as_found
}

slow_test_swo_carries_one_function_and_stalls_only_when_asked() {
    boot stlink-v2-1 "${F4[@]}"
    run 3 instructions faults.elf --duration 2s
    expect_match err 'Trace one function with --trace-function'
    list 5000 --trace-function filter
    expect_no_match out ' (logger|status)  '
    expect_board etm-status .stalled_cycles 0
    list 1000 --trace-function filter --baud 200k
    expect_match out '^gap: the ETM overflowed'
    list 2000 --trace-function filter --baud 200k --stall
    expect_no_match out 'overflowed'
    expect_board etm-status '.stalled_cycles > 0' true
    expect_left_as_found
    run 2 instructions faults.elf --trace-function logger
    expect_match err 'logger is not traced: it never returns'
}

slow_test_a_parallel_port_carries_everything() {
    boot orbtrace "${F4[@]}"
    list 500000 --parallel 4 -o run.itmtop
    run 0 report --json run.itmtop
    expect_json '.context_switches > 0' true
    board poke 0x40023830 0x100000 # the port's clock is left on
    expect_left_as_found
    stop_rig
    boot stlink-v3 "${F4[@]}"
    run 2 instructions faults.elf --parallel 4
    expect_match err 'needs an ORBTrace'
}

# expect_path_to_the_fault OPTION...
expect_path_to_the_fault() {
    boot stlink-v3 "$@"
    restart_live faults.elf --clock 4M
    await_report '.context_switches > 0'
    eventually expect_board etm-status .on true
    board poke "$(address_of order)" 1
    await_report '.faults[0].instructions != null'
    stop_live INT
    # shellcheck disable=SC2016 # jq's variable
    expect_json '[.faults[0].instructions[].function] | reverse | reduce .[] as $name ([]; if last == $name then . else . + [$name] end) | .[:2]' \
        '["obey","status"]'
    run 0 report run.itmtop
    expect_match out 'Last instructions before it'
    expect_match out ' obey  faults.c:[0-9]+  \(bl '
    expect_board etm-status '[.on, .misuses]' '[false,0]'
    stop_rig
}

test_a_fault_has_the_instructions_before_it_with_no_option() {
    expect_path_to_the_fault "${H7[@]}"
    expect_path_to_the_fault "${WITH_ETB[@]}"
    FLAGS=-DRESETS=100 expect_path_to_the_fault "${H7[@]}"
}

test_an_etm_that_is_in_use_is_left_alone() {
    boot stlink-v3 "${H7[@]}" --do 'poke 0xe0041fb0 0xc5acce55' --do 'poke 0xe0041004 1'
    run 3 instructions faults.elf --duration 2s
    expect_match err 'using the ETM'
    run 0 report faults.elf --duration 1s --clock 4M
    expect_registers_restored
}

test_the_itm_takes_the_buffer_where_it_needs_it() {
    boot cmsis-dap "${H7[@]}" --do 'swo-wire off'
    start_live faults.elf --clock 4M
    await_report '.source.buffer_bytes == 4096 and .context_switches > 0'
    stop_live INT
    expect_left_as_found
}

test_an_m7_times_a_function_by_its_etm() {
    boot stlink-v3 "${H7[@]}"
    board history "$PWD/history"
    board follow-function "$(address_of filter)"
    run 0 report --json faults.elf --clock 4M --duration 2s --time-function filter -o run.itmtop
    expect_left_as_found
    stop_rig
    # The board ends a call as its return begins, which takes up to 12 cycles more.
    local longest
    longest=$(awk '$2 == "return" && $5 - $4 > most { most = $5 - $4 } END { print most }' history)
    expect_json ".timed_functions[0] | [.name, .measured > 100, .wall_cycles.certainty.max, (.wall_cycles.max | . <= $longest + 12 and . > $longest - 40)]" \
        '["filter",true,"at-least",true]'
    # The slowest call has 37 taps.
    expect_json ".timed_functions[0].slowest_path | map(select(. == $(($(address_of divide))))) | length" 37

    open_terminal 130 40
    type_line './top run.itmtop'
    see 'WORST CALLS'
    press Enter
    see 'Steps .* the slowest call'
    press Right
    see ' 37 +[0-9]+ +sink = divide'
    press t
    see '[0-9]+  . divide'
}

test_the_screen_reads_instructions_while_it_shows_them() {
    FLAGS=-DMTB_BYTES=1024 boot cmsis-dap-no-swo "${MTB[@]}"
    open_terminal 80 24
    type_line './top faults.elf'
    see 'Interrupts'
    press S
    see '0x0800.* [a-z]+ .*'
    press Up
    see 'FROZEN'
    see 'RAN  LINE  '
}

run_tests "$@"
