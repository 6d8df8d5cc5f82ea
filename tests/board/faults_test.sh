#!/bin/bash
# A fault is reported with its cause and its place, whatever its handler does. `make truth` tries many more.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

BAD_READ=1 NULL_CALL=2 WILD_CALL=3 DIVISION=4 TRAP=5 BAD_WRITE_IN_HANDLER=6 LOST_STACK=7 BAD_RETURN=8
VTOR=0xe000ed08

# boot FLAG...
boot() {
    build faults.elf faults.c "$@"
    start_rig stlink-v3 --firmware faults.elf --do 'run 20'
}

order() {
    board poke "0x$(arm_nm faults.elf | awk '$3 == "order" { print $1 }')" "$1"
}

line_of() {
    grep -n "$1" "$TOP_SRCDIR/tests/fixtures/faults.c" | cut -d: -f1
}

has_hooked_faults() {
    (($(boardctl peek $VTOR) >= 0x20000000))
}

test_a_handler_that_stays_is_in_every_output() {
    boot -mfloat-abi=hard -mfpu=fpv4-sp-d16
    start_live faults.elf --clock 4M --ports 0
    await_report '.context_switches > 0'
    cp run.itmtop before.itmtop
    order $BAD_READ
    await_report '.faults[0].pc != null'
    stop_live INT
    expect_no_harm
    expect_json '.faults | map([.exception, .traced, .outcome, .task, .frame, .backtrace, .backtrace_whole, .console])' \
        '[[3,true,"stayed","status","checked",["read_sensor","obey","status"],true,["last words"]]]'
    expect_json '.faults[0] | [.cause, .places[0].line, .samples[-1].context]' \
        "[\"a read at 0x30000004 that the bus refused\",$(line_of 'the bad read'),\"status\"]"
    expect_board log '[.entries[] | select(.event == "fault") | .address]' "[$(jq '.faults[0].pc' out)]"

    run 0 report run.itmtop
    expect_match out '^Fault 1: HardFault at [0-9.]+ s in task status$'
    expect_match out '^ +return sensor\[1\] \+ 1;'
    run 1 check --limit 'Timer_Handler.count>0' run.itmtop
    expect_match out '^FAULT +HardFault .* in read_sensor'
    run 0 check --json --allow-faults --limit 'Timer_Handler.count>0' run.itmtop
    expect_json '[.passed, .fault_count]' '[true,1]'
    run 0 diff before.itmtop run.itmtop
    expect_match out '^Faults: 0 in A, 1 in B$'
    run 0 export --format perfetto -o trace.json run.itmtop
    expect_json '[.traceEvents[] | select(.cat == "fault") | .args.backtrace]' '[["read_sensor","obey","status"]]' trace.json

    stop_rig
    open_terminal 80 24
    type_line './top run.itmtop'
    see '^  FAULT  x In read_sensor, faults\.c:[0-9]+: a read at 0x30000004'
    press x
    see 'Cause: a read at 0x30000004' 'read_sensor +faults\.c' 'last words'
    press Down Enter
    see_cursor 'the bad read'
    press Escape
    see 'Cause:'
    press Up Enter
    see ' Timeline '
}

# expect_earlier ORDER FILTER VALUE
expect_earlier() {
    board reset
    board run 20
    order "$1"
    board run 20
    run 0 report --json faults.elf --clock 4M --poll --duration 250ms
    expect_json '.faults | map([.before_capture, .seconds])' '[[true,null]]'
    expect_json ".faults[0] | $2" "$3"
}

test_a_board_that_had_faulted_gets_the_same_report() {
    boot -O0
    expect_earlier $WILD_CALL '[.task, .frame, .pc, .backtrace, .places[0].line]' \
        "[\"status\",\"checked\",$((0x30000000)),[\"dispatch\",\"obey\",\"status\"],$(line_of 'the bad call')]"
    expect_earlier $DIVISION '[.cause, .frame, .backtrace[0]]' '["a division by zero","checked","divide"]'
    expect_earlier $BAD_WRITE_IN_HANDLER '[.interrupt, .frame, .backtrace]' '["Timer_Handler","checked",["store","Timer_Handler"]]'
    expect_earlier $BAD_RETURN '[.frame, .backtrace]' '["uncertain",["0x30303030"]]'
    run 0 report faults.elf --clock 4M --poll --duration 250ms
    expect_match out "return_badly +faults.c:$(line_of 'the last call')"
    expect_earlier $LOST_STACK '[.pc, .backtrace, (.cause | test("overflowed"))]' '[null,null,true]'
}

test_a_lock_up_is_a_fault() {
    boot -DLOCKS_UP
    expect_earlier $BAD_READ '[.name, .locked_up, .frame, .backtrace[0]]' '["Lock-up",true,"uncertain","read_sensor"]'
}

test_the_trace_shows_a_fault_whose_handler_resets() {
    boot -DRESETS -DCORE_HZ=16000000
    start_live faults.elf --clock 16M --ports 0
    await_report '.context_switches > 0'
    order $TRAP
    await_report '.losses.resets == 1'
    stop_live INT
    expect_json '.faults | map([.traced, .outcome, .task, .console, .pc])' '[[true,"reset","status",["last words"],null]]'
}

test_a_handler_that_takes_50_ms_to_reset_is_read_meanwhile() {
    boot -DRESETS=200000
    start_live faults.elf --clock 4M --poll
    await_report '.polled.contexts > 0'
    order $DIVISION
    await_report '.marks != []'
    stop_live INT
    expect_json '.faults | map([.outcome, .cause, .frame, .backtrace])' '[["reset","a division by zero","checked",["divide","obey","status"]]]'
}

test_the_monitor_saves_the_frame_through_a_reset_asleep_or_awake() {
    local use
    boot -DRESETS -DMONITOR
    for use in auto on; do
        restart_live faults.elf --clock 4M --monitor $use
        eventually has_hooked_faults
        [[ $use == auto ]] || await_report '.monitor != null'
        order $NULL_CALL
        await_report '.losses.resets == 1'
        eventually has_hooked_faults
        stop_live INT
        expect_json '.faults | map([.outcome, .task, .frame, .cause, .backtrace, .backtrace_whole])' \
            '[["reset","status","exact","a call or jump through a null pointer",["dispatch","obey","status"],true]]'
        expect_equal $(($(boardctl peek $VTOR))) $((0x08000000))
    done
}

test_a_write_of_the_sampler_just_after_a_reset_does_not_end_the_saving() {
    local state clock_offset=108
    boot -DRESETS -DMONITOR
    state=$((0x$(arm_nm faults.elf | awk '$3 == "itmtop_monitor_state" { print $1 }')))
    board poke $((state + clock_offset)) "$state"
    start_live faults.elf --clock 4M
    eventually has_hooked_faults
    stop_live INT
}

test_a_monitor_whose_clock_stands_still_saves_the_frame() {
    boot -DRESETS -DMONITOR -DCLEARS_CYCCNT -DITMTOP_MONITOR_TIMER=0x20008000
    restart_live faults.elf --clock 4M --monitor on
    await_report "$(has monitor-asleep)"
    eventually has_hooked_faults
    order $NULL_CALL
    await_report '.losses.resets == 1'
    stop_live INT
    expect_json '.faults | map([.outcome, .frame, .backtrace])' '[["reset","exact",["dispatch","obey","status"]]]'
    expect_equal $(($(boardctl peek $VTOR))) $((0x08000000))
}

test_the_monitor_saves_nothing_where_a_heap_may_be() {
    boot -DMONITOR -Wl,--defsym=__heap_start=bss_end
    run 0 report --json faults.elf --clock 4M --duration 700ms --stacks off
    expect_json "$(has monitor-in-heap)" true
    expect_board log "any(.entries[]; .address == $((VTOR)))" false
    # The sampler of stacks moves the table, and leaves the heap alone too.
    run 0 report --json faults.elf --clock 4M --duration 700ms
    expect_json "$(has monitor-in-heap)" true
    expect_board log "any(.entries[]; .address == $((VTOR)))" true
    local heap
    heap=$((0x$(arm_nm faults.elf | awk '$3 == "bss_end" { print $1 }')))
    expect_board log "any(.entries[]; .address >= $heap and .address < $heap + 512)" false
}

test_polls_count_a_fault_that_was_handled() {
    boot -DSKIPS
    start_live faults.elf --clock 4M --poll
    await_report '.polled.contexts > 0'
    order $TRAP
    await_report '.fault_count > 0'
    stop_live INT
    expect_json '.faults | map([.outcome, .registers.cfsr])' '[["returned",65536]]'
}

run_tests "$@"
