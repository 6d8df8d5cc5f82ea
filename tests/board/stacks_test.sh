#!/bin/bash
# Call stacks: from the monitor, from halts and from the code, against the board's ledger of callers.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

LAST_LINES=(0xe000e108 0xe000e208) # ISER and ISPR, where the sampler borrows its interrupt
FPU=(-mfloat-abi=hard -mfpu=fpv4-sp-d16)

# boot PROBE CHIP [FLAG...]
boot() {
    build callers.elf callers.c -O2 "${@:3}"
    boot_built "$1" "$2"
}

boot_built() {
    start_rig "$1" --chip "$2" --firmware callers.elf --do follow-callers --do 'timing on' --do 'run 20'
}

# capture TIME [OPTION...]
capture() {
    run 0 report --json callers.elf --duration "$@" -o run.itmtop --force
    boardctl callers >ledger.json
}

callers_of() {
    echo "(.functions[] | select(.name == \"$1\") | .callers)"
}

# Each caller that is shown is a true one, and has its share. Those of copy() include the ones given.
# shellcheck disable=SC2016 # jq's variables
expect_true_callers() {
    against_ledger '[.functions[] | .name as $f | select($f | startswith("itmtop") | not) | .callers[]? | . as $c
        | select(.name != "(stack not finished)")
        | [$ledger[] | select(.function == $f and .caller == $c.name)][0].share as $true
        | select($true == null or ($true - .share | fabs) > .error.share) | [$f, .name, .share, $true]]' '[]'
    expect_json "$(callers_of copy) | $1 - map(.name)" '[]'
}

word() {
    echo $(($(boardctl peek "0x$(arm_nm callers.elf | awk -v name="$1" '$3 == name { print $1 }')")))
}

has_looped() {
    (($(word loops) > $1))
}

expect_left_running() {
    eventually has_looped "$(word loops)"
    expect_equal "$(word unhandled) $(($(boardctl peek "${LAST_LINES[0]}") | $(boardctl peek "${LAST_LINES[1]}")))" '0 0'
    expect_board log '{faults, hangs}' '{"faults":0,"hangs":0}'
}

EVERY_CALLER='["eth_rx_copy","filter","forward","high","parse"]'

test_callers_at_the_real_ratio_and_in_each_output() {
    boot stlink-v2 stm32f407 "${FPU[@]}"
    note_registers
    capture 4s --baud 200k
    expect_true_callers "$EVERY_CALLER"
    expect_json '[.stacks.origin, .stacks.samples / .seconds > 190, .interrupts[0].timed_by]' '["monitor",true,"monitor"]'
    # The sampler is kept out of the handler that it preempts, but for the core's entry and return.
    expect_json '.interrupts[] | select(.name == "high") | .self_cycles.max - .self_cycles.min | . >= 12 and . <= 32' true
    expect_board ledger '[.monitor[] | objects | .max] | max | . > 150 and . <= 500' true
    expect_left_running
    expect_registers_restored
    expect_no_harm

    run 0 export run.itmtop --format folded -o -
    expect_match out '^# Stacks were sampled by the monitor'
    expect_match out '^\(thread mode\);Reset_Handler;start;work;parse;parse;parse;parse;copy [0-9]+$'
    expect_match out '^\(thread mode\);Reset_Handler;start;work;forward;copy [0-9]+$'
    expect_match out '^low;low;filter;copy [0-9]+$'
    expect_match out '^\(thread mode\);\(stack not finished\);deep;checksum [0-9]+$'
    run 0 export run.itmtop --format callgrind -o callgrind
    need_program callgrind_annotate valgrind
    callgrind_annotate --tree=caller --auto=no callgrind >annotated
    expect_match annotated '< .*:eth_rx_copy '
    run 0 export run.itmtop --format perfetto -o perfetto
    expect_json '[.traceEvents[] | select(.cat == "stack" and .name == "copy")] | length' 5 perfetto
    run 0 report run.itmtop
    expect_match out '% +copy +eth_rx_copy +stacks$'
    run 0 report --json run.itmtop --stacks off
    expect_json '[.stacks, ([.functions[].callers] | unique)]' '[null,[null]]'

    mv run.itmtop before.itmtop
    boot cmsis-dap-no-swo stm32f407 -DETH=75
    capture 3s
    run 0 diff --json before.itmtop run.itmtop
    expect_json '[.callers[] | select(.function == "copy" and (.within_noise | not)) | .caller]' '["eth_rx_copy"]'
}

test_masked_time_is_given_to_no_code() {
    boot stlink-v3 stm32f407 -O0 -DROUNDS=3 -DMASKS -DSLEEPS "${FPU[@]}"
    capture 3s
    expect_true_callers "$EVERY_CALLER"
    # shellcheck disable=SC2016 # jq's variables
    against_ledger '([$ledger[] | select(.caller | IN("commit", "urgent")) | .share] | add) as $true
        | .stacks | (.masked_share - $true | fabs) < .error.masked_share + 0.005' true
    expect_json '[.interrupts[] | [.name, .timed_by] | select(.[0] | test("sampler"))]' '[["(itmtop sampler)","trace"]]'
    expect_json '.interrupts[] | select(.name == "urgent") | .wall_cycles.max == .self_cycles.max' true
    run 0 export run.itmtop --format folded -o -
    expect_match out ';work;commit;\(sampler masked\) [0-9]+$'
    expect_match out '^\(unknown\);\(sampler masked\) [0-9]+$'
    expect_match out ';start;idle;\(sleep\) [0-9]+$'
    expect_left_running
}

slow_test_clang_and_a_cortex_m0_plus() {
    need_program clang
    clang --target=thumbv6m-none-eabi -mcpu=cortex-m0plus -O2 -g -ffreestanding -fno-unroll-loops -I"$TOP_SRCDIR" -c \
        -o callers.o "$TOP_SRCDIR/tests/fixtures/callers.c"
    arm-none-eabi-gcc -mcpu=cortex-m0plus -nostdlib -Wl,-z,noexecstack,--no-enum-size-warning \
        -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o callers.elf callers.o
    boot_built cmsis-dap-no-swo rp2040
    capture 3s
    expect_true_callers "$EVERY_CALLER"
    expect_board ledger '.monitor.masked.max | . > 150 and . <= 470' true
    expect_left_running
}

test_no_reset_and_no_kill_reaches_the_default_handler() {
    boot cmsis-dap-no-swo stm32f407
    start_live callers.elf
    local samples=0
    for _ in 1 2 3 4; do
        await_report ".stacks.samples > $samples + 20"
        board reset
        samples=$(jq .stacks.samples so-far.json)
        eventually has_looped 5
    done
    await_report ".stacks.samples > $samples + 200"
    kill -KILL "$live_pid"
    wait "$live_pid" || true
    eventually has_looped "$(word loops)"
    run 0 report callers.elf --duration 300ms --monitor off
    expect_left_running
}

test_with_no_monitor_only_sole_callers_are_inferred() {
    boot stlink-v3 stm32f407 -DNO_MONITOR
    capture 1s
    expect_json "[.stacks, $(callers_of copy), $(callers_of parse), $(callers_of high)]" '[null,null,null,null]'
    expect_json "$(callers_of checksum) | map([.name, .origin])" '[["deep","inferred"]]'
    run 0 export run.itmtop --format folded -o -
    expect_match out '^# .*Callers are inferred'
    expect_match out '^\(thread mode\);Reset_Handler;start;work;deep;checksum [0-9]+$'
    expect_match out '^\(thread mode\);copy [0-9]+$'
    expect_no_harm
}

slow_test_halts_see_masked_code_and_spoil_no_figure() {
    boot stlink-v3 stm32f407 -DNO_MONITOR -DMASKS
    note_registers
    capture 5500ms --stacks halt
    expect_true_callers '["eth_rx_copy"]'
    expect_json "$(callers_of copy) | any(.name | IN(\"commit\", \"urgent\"))" true
    expect_json '.stacks | [.origin, .unfinished_share < 0.01, .pause_seconds.max < 0.01]' '["halts",true,true]'
    expect_json '.interrupts[] | select(.name == "high") | [.self_cycles.max < 400, .period_cycles.max < 9001 + 3000]' '[true,true]'
    expect_board status .halted false
    expect_equal $(($(boardctl peek 0xe000edf0) & 3)),$(($(boardctl peek 0xe000ed30))) 0,0
    expect_registers_restored
}

halts() {
    boardctl log | jq .halts
}

await_burst() {
    eventually expect_board log ".halts > $(($(halts) + 3))" true
}

is_stopped() {
    [[ $(ps -o state= -p "$live_pid") == T ]]
}

test_no_signal_leaves_the_core_halted() {
    local signal
    boot stlink-v2 stm32f407 -DNO_MONITOR
    board slow on
    for signal in TERM SEGV KILL; do
        restart_live callers.elf --stacks halt --poll
        eventually expect_board status .halted true
        kill -"$signal" "$live_pid"
        wait "$live_pid" || true
        eventually expect_board status .halted false
        eventually has_looped "$(word loops)"
    done
    set -m # the kernel discards a stop for a job that no shell could resume
    restart_live callers.elf --stacks halt --poll
    set +m
    eventually expect_board status .halted true
    kill -TSTP "$live_pid"
    eventually is_stopped
    expect_board status .halted false
    kill -CONT "$live_pid"
    stop_live INT
}

test_a_debuggers_halt_is_left_alone() {
    boot stlink-v3 stm32f407 -DNO_MONITOR
    start_live callers.elf --stacks halt
    await_burst
    await_report '.losses.halts > 0 and .cycles > 8000000'
    # Between two bursts, since one that meets a halt of itmtop's cannot be told from it.
    local before
    until before=$(halts) && sleep 0.1 && [[ $(halts) == "$before" ]]; do :; done
    board halt
    sleep 2.5
    expect_board status .halted true
    expect_equal "$(halts)" $((before + 1))
    stop_live INT
    expect_board status .halted true
}

slow_test_the_screen_samples_while_it_shows_stacks() {
    boot stlink-v3 stm32f407
    open_terminal 100 30
    type_line './top callers.elf -d 300ms'
    see ' LIVE ' 'copy'
    press z 4
    see '4 Functions' 'checksum'
    expect_board ledger .monitor.cycles 0
    press Down
    see_cursor ' copy '
    press u
    see '─ Callers of copy .* stacks sampled by the monitor' '├─ eth_rx_copy' '─ forward' '─ high'
    press a
    see '─ Call tree ' '\(thread mode\)' '─ Reset_Handler' 'TOTAL.* SELF'
    press f
    see '─ Flame graph .* [1-9][0-9]{2} stacks' '.Reset_Handler' 'The arrows choose'
    press Down Down Down Down
    see '% of the time, self ~[0-9.]+% +idle'
    press Enter
    see 'idle.*callers\.c' 'while \(ticks == since\)'
}

run_tests "$@"
