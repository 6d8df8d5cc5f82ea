#!/bin/bash
# The screen while the monitor is awake. tests/cli/write_monitored.py has the true figures.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

# play ARGUMENTS OPTION...: at the highest speed.
play() {
    need_program python3
    need_program zstd
    open_terminal 80 24
    python3 -B "$TOP_SRCDIR/tests/cli/write_monitored.py" "${@:2}" >run.itmtop
    type_line "./top run.itmtop $1"
    see ' REPLAY '
    press '}' '}' '}' '}'
}

test_a_trigger_opens_the_worst_runs_and_a_snapshot_keeps_them() {
    play "--trigger 'IRQ1>2ms'"
    local detail=('Triggered: IRQ 1 ran for 5.00 ms at 2.550000 s' 'IRQ 1 .*timed by the monitor'
        '5.00 ms +wall 5.00 ms, at 2.550000 s' 'A timeline needs SWO' '!ENTER SHOWS WHY')
    see ' FROZEN ' '2/3 handlers timed by monitor' "${detail[@]}"
    press w
    see 'snapshot-'
    press Enter
    eventually compgen -G 'snapshot-*.itmtop' >saved
    press q q
    see '^prompt>$'
    type_line './top snapshot-*.itmtop'
    see ' SNAPSHOT ' "${detail[@]}"
}

test_a_fault_that_polls_find_freezes_it() {
    play '' faults
    see ' FROZEN ' 'Triggered: HardFault was entered near 3.0 s' '─ Faults '
}

test_the_timeline_has_tasks_and_says_why_no_interrupts() {
    play '' swo
    see ' ENDED ' '\(itmtop monitor\) +~5.0%' 'none of them of interrupts'
    press 5
    see 'Timeline .*the monitor sums the interrupts' '0x20000100 .*█' '!IRQ|itmtop monitor'
}

run_tests "$@"
