#!/bin/bash
# Keeping and saving snapshots, triggers, and the controls of a replay.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

FIXTURES=$TOP_SRCDIR/tests/fixtures

# pause_demo_at SECONDS [OPTION...]: the figures shown are those since the start.
pause_demo_at() {
    open_terminal 140 30
    type_line "./top '$DEMO' ${*:2}"
    see ' REPLAY '
    press P z 2
    prompt J "$1"
}

# The figures are those that a report gives for so many seconds.
see_figures_until() {
    run 0 report --json --time ",$1" "$DEMO"
    see " TIM2_IRQHandler .* $(demo_figure '.interrupts[] | select(.number == 44) | .count' %d) " "${@:2}"
}

test_a_replay_pauses_steps_and_seeks_both_ways() {
    pause_demo_at 0:00:03
    see_figures_until 3 ' PAUSED .* 0:00:03$' 'P Play'
    press .
    see_figures_until 4 ' 0:00:04$'
    press , ,
    see_figures_until 2 ' PAUSED .* 0:00:02$'
    prompt J +3s
    see_figures_until 5
    press ')'
    see ' ENDED '
    press '('
    see_figures_until 1 ' PAUSED '
    prompt J soon
    see 'That is no time'
    press '{' '{' '{' '{' '{' '{' '{' P
    see ' REPLAY 1/64x '
    press '}' '}' '}' '}' '}' '}' '}' '}' '}' '}' '}' '}'
    see ' ENDED '
}

test_a_long_seek_can_be_stopped() {
    open_terminal 100 30
    type_line './top --demo'
    see ' REPLAY '
    press P
    prompt J 9999h
    see ' SEEKING ' '^ Seeking 9999:00:00' '! 0:00:0[01]$'
    press Escape
    see ' PAUSED '
}

slow_test_a_far_seek_skips_the_start_and_says_so() {
    need_captures
    cat "$CAPTURES/bench/busy.bin"{,,,,,,,,,,} |
        run 0 record -i - --clock 72M --tasks dwt:0 "$CAPTURES/bench/big.elf" -o run.itmtop
    run 0 report --json --time 41s,42s run.itmtop
    open_terminal 140 30
    type_line './top run.itmtop'
    see ' REPLAY '
    press P 2
    prompt J 42s
    see ' PAUSED .* 0:00:42' " $(jq -r '.interrupts[0] | "\(.name) .* \(.count)"' out) "
    press z
    see 'since 0:00:[34][0-9]'
}

test_the_overview_leads_to_a_late_interrupt() {
    pause_demo_at 4s
    press 1
    see_row 4 '^  LATE  Enter SysTick_Handler came 822 µs late: TIM2_IRQHandler ran\.$'
    press Enter
    see '─ SysTick_Handler ─' '822 µs  at 1\.936977 s, TIM2_IRQHandler ran'
}

test_the_window_changes_at_a_key() {
    pause_demo_at 2s
    see ' PAUSED .* 0:00:02$'
    prompt d 1ms
    see 'A window is a time from 10ms to 1h'
    press z
    prompt d 250ms
    see ' PAUSED +window 0\.25 s +0:00:02\.00$' ' ADC_IRQHandler .* 50[01] '
    prompt J 1.25s
    see ' PAUSED +window 0\.25 s +0:00:01\.25$' ' ADC_IRQHandler .* 50[01] '
}

test_frozen_snapshots_are_kept_and_stepped_through() {
    pause_demo_at 1s
    see ' 0:00:01$'
    press p .
    see ' PAUSED .* 0:00:02$'
    press p .
    see ' PAUSED .* 0:00:03$'
    press '['
    see_figures_until 2 ' FROZEN 2/2 '
    press '['
    see_figures_until 1 ' FROZEN 1/2 .* 0:00:01 of 0:00:03'
    press 5
    see 'At (0\.999|1\.000)'
    press '['
    see 'No older snapshot'
    press ']'
    see 'At (1\.999|2\.000)'
    press p
    see ' PAUSED ' 'At (2\.999|3\.000)'
    prompt J 1.574984
    see 'At 1\.57498' ' 0:00:03$'
    prompt J 4.175376
    see 'At 4\.17538' ' 0:00:05$'
    press '[' '[' .
    see ' PAUSED .* 0:00:02$'
}

expect_last_line() {
    shows
    expect_match <(tail -n 1 screen) "$1"
}

# body FILE KEY...: what lies between the header and the key bar after those keys.
body() {
    press "${@:2}" '!'
    see '─ Health '
    press '!'
    see '!─ Health '
    # A frame is drawn from the top, and is whole once a later key has been answered in its last line.
    press w
    eventually expect_last_line 'Save as: '
    press Escape
    eventually expect_last_line 'Help'
    sed '1d;$d' screen >>"$1"
}

tour() {
    body "$1" 2 End Home
    body "$1" i
    body "$1" 3
    body "$1" 6
    body "$1" 5 N N
}

test_a_saved_snapshot_opens_as_it_was_and_replaces_no_file() {
    pause_demo_at 2s
    see ' 0:00:02$'
    press z
    tour before
    echo precious >taken
    prompt w taken
    see 'taken exists already'
    expect_equal "$(cat taken)" precious
    prompt w missing/folder
    see 'cannot write missing/folder'
    press w Enter
    see 'Saved snapshot-[0-9-]+\.itmtop'
    press w Enter
    eventually expect_snapshots 2
    local saved=(snapshot-*)
    press Q
    see '^prompt> *$'
    type_line "./top ${saved[0]}"
    see ' SNAPSHOT +window 1 s' 'fir_filter.*filter\.c'
    tour after
    sed -E 's/[a-zA-Z_]+ \((most at )?[a-z_]+\.[ch]:[0-9]+\).*|  [a-z_]+\.[ch]:[0-9]+|Samples.*//; s/ +/ /g' -i before after
    diff before after

    run 0 report --json "${saved[0]}"
    expect_json '[(.interrupts[] | select(.number == 44) | .name), (.functions | length > 10)]' '["TIM2_IRQHandler",true]'
    run 3 decode "${saved[0]}"
    expect_match err 'is a saved snapshot'
    head -c -200 "${saved[0]}" >cut.itmtop
    run 3 report cut.itmtop
    expect_match err 'cut short or damaged|holds no'
}

expect_snapshots() {
    local saved=(snapshot-*)
    expect_equal "${#saved[@]}" "$1"
    shows '^ Saved '
}

# It was written when the format was new, and must open in every later release.
test_the_first_format_of_snapshots_opens() {
    open_terminal 100 30
    run 0 report --json "$FIXTURES/snapshot-1.itmtop"
    # Sleep rests on samples, whose locking that format did not keep.
    # shellcheck disable=SC2016 # jq's variables
    jq -e --slurpfile old "$FIXTURES/snapshot-1.json" \
        '. as $new | $old[0] | .load.certainty.sleep = "estimate"
        | [paths(scalars) as $path | getpath($path) == ($new | getpath($path))] | all and length > 200' out
    type_line "./top '$FIXTURES/snapshot-1.itmtop'"
    see ' SNAPSHOT ' 'Triggered: IRQ 28 ran for 1\.02 ms at 1\.574984 s' 'IRQ 28 ran for 1\.02 ms, wall 1\.05 ms, over IDLE'
    press 6
    see '1\.830597 s +196 frames'
}

test_a_trigger_freezes_with_the_timeline_at_the_run() {
    open_terminal 100 30
    type_line "./top '$DEMO' -d 500ms --trigger 'TIM2_IRQHandler>500us'"
    see ' REPLAY '
    press P
    prompt J 2s
    see ' FROZEN ' 'Triggered: TIM2_IRQHandler ran for 1\.02 ms at 1\.935805 s' '─ Timeline ' 'At 1\.935805 s'
    press p
    see ' PAUSED ' '2 Interrupts' '!Triggered'
    press .
    see ' PAUSED .* 0:00:02\.50$'
    prompt J 4s
    see ' FROZEN 2/2 ' 'Triggered: .* at 3\.635701 s'
    press '['
    see 'Triggered: .* at 1\.935805 s' 'At 1\.935805 s'
    press 5
    see '5 Timeline' 'At 1\.935805 s' 'TIM2_IRQHandler ran for 1\.02 ms'
}

test_a_fault_freezes_by_itself() {
    open_terminal 100 30
    write_trace trace.bin
    printf '\x0e\x03\x10\xc0\x40\xc0\x7f' >>trace.bin
    type_line './top trace.bin --clock 72M'
    see ' FROZEN ' 'Triggered: HardFault was entered at 0\.250' '^│ HardFault .*▒' 'HardFault was not measured'
}

test_bad_triggers_are_refused() {
    open_terminal 160 30
    run 2 --demo --trigger 'TIM2_IRQHandler>50us'
    expect_match err 'the output is no terminal'
    run 2 --demo --trigger TIM2_IRQHandler
    expect_match err 'NAME>TIME'
    write_trace trace.bin
    type_line "./top trace.bin simple.elf --trigger 'TIM9_IRQHandler>50us'; echo status \$?"
    see 'TIM9_IRQHandler, which is no interrupt' '^status 2'
}

run_tests "$@"
