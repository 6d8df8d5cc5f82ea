#!/bin/bash
# The terminal is put back however the program leaves it, and the screen copes with whatever terminal it gets.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

start_noting_modes() {
    open_terminal 80 24
    write_trace trace.bin
    type_line "stty -g >modes.before; ./top trace.bin simple.elf --clock 72M"
    see ' ENDED '
    expect_equal "$(screen_modes)" '1 0 1'
}

# The alternate screen, the cursor and the keypad.
screen_modes() {
    in_tmux display-message -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'
}

# expect_restored STATUS
expect_restored() {
    see '^prompt> *$' '!Interrupts'
    rm -f modes.after
    type_line 'echo "status $?"; stty -g >modes.new; mv modes.new modes.after'
    eventually test -f modes.after
    expect_equal "$(cat modes.after)" "$(cat modes.before)"
    expect_equal "$(screen_modes)" '0 1 0'
    see "^status ($1)\$"
}

is_gone() {
    ! kill -0 "$1" || [[ $(ps -o stat= -p "$1") == Z* ]]
}

test_each_way_to_quit() {
    start_noting_modes
    press q
    expect_restored 0
    local key
    for key in Q F10 C-c; do
        type_line "clear; ./top trace.bin simple.elf"
        see ' ENDED '
        press '?'
        see '─ Help '
        press "$key"
        expect_restored '0|130'
    done
}

test_stop_and_continue() {
    start_noting_modes
    local round
    for round in 1 2; do
        press C-z
        expect_restored 148
        resize $((80 + 10 * round)) 24
        type_line 'clear; fg'
        see ' ENDED ' "^╭.{$((78 + 10 * round))}╮\$"
        expect_equal "$(screen_modes)" '1 0 1'
    done
    press 3
    see '3 Tasks' '!2 Interrupts'
    press q
    expect_restored 0
}

test_terminate() {
    start_noting_modes
    kill -TERM "$(cat pid)"
    expect_restored '0|143'
}

test_hang_up_signal() {
    start_noting_modes
    kill -HUP "$(cat pid)"
    expect_restored '0|129'
}

test_crash() {
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}handle_segv=0
    start_noting_modes
    kill -SEGV "$(cat pid)"
    expect_restored 139
}

# The shell in between ignores SIGHUP and outlives the terminal, so only the terminal itself tells.
test_lost_terminal_ends_the_program() {
    open_terminal 80 24
    write_trace trace.bin
    type_line "exec sh -c 'trap \"\" HUP; ./top trace.bin; true'"
    see ' ENDED '
    at_exit "kill -KILL $(cat pid)"
    in_tmux kill-server
    eventually is_gone "$(cat pid)"
    cleanups=()
}

test_unusable_terminal_type() {
    open_terminal 160 24
    write_trace trace.bin
    type_line 'TERM=no-such-type ./top trace.bin; echo "status $?"'
    see '"no-such-type" is unknown. Set TERM' '^status 3$'
    type_line 'clear; TERM=dumb ./top trace.bin; echo "status $?"'
    see '"dumb" cannot move its cursor' '^status 3$'
}

test_resize() {
    start_noting_modes
    resize 30 8
    see 'Needs 40x12' '30x8'
    resize 1 2
    see '^N$'
    # Curses cannot write the last cell of a terminal this narrow.
    resize 1 1
    see '!.'
    press Down Enter Escape
    resize 40 12
    see '^╭─ 2 Interrupts .*╮$' 'TIM2_IRQHandler' '!3 Tasks' 'q Quit'
    press Tab
    see '3 Tasks' '!2 Interrupts'
    resize 60 40
    see '^╭─ 2 Interrupts .*╮$' '^╭─ 3 Tasks .*╮$' '^╭─ 4 Functions .*╮$'
    resize 300 100
    see '^╭.{298}╮$' 'WALL P50' '!more columns'
    see_row 100 'q Quit'
}

test_plain_ascii_outside_utf8() {
    open_terminal 80 24
    write_trace trace.bin
    type_line 'LC_ALL=C ./top trace.bin simple.elf --clock 72M'
    see ' ENDED ' '^\+- 2 Interrupts -' '[0-9] us ' 'fir_filter' '!\\u'
    LC_ALL=C expect_no_match screen '[^ -~]'
}

test_no_color() {
    open_terminal 80 24
    write_trace trace.bin
    type_line 'NO_COLOR=1 ./top trace.bin simple.elf'
    see ' ENDED '
    see_cursor _IRQHandler
    in_tmux capture-pane -p -e >attributes
    expect_no_match attributes $'\033\\[([0-9]+;)*[34][0-8][;m]'
}

test_an_unknown_key_does_nothing() {
    start_noting_modes
    press Enter
    see 'Functions in'
    in_tmux send-keys -l $'\033[99;9Q'
    press p
    see 'FROZEN' 'Functions in'
}

run_tests "$@"
