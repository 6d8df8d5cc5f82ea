# shellcheck shell=bash
# For tests that drive the screen: each has a tmux server of its own, with an interactive shell in its one pane.

# shellcheck source=tests/support/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/harness.sh"

ELF=$TOP_BUILDDIR/tests/fixtures/simple.elf
MAKE_TRACE=$TOP_BUILDDIR/tests/support/make-trace

in_tmux() {
    tmux -u -f /dev/null -S tmux.socket "$@"
}

# open_terminal WIDTH HEIGHT
open_terminal() {
    need_program tmux
    need_program jq
    [[ -f $ELF ]] || skip "$ELF was not built: install the Debian package gcc-arm-none-eabi"
    ln -s "$ELF" simple.elf
    ln -s "$ITMTOP" itmtop
    # It notes the program's process id, and becomes the program.
    printf '#!/bin/sh\necho $$ >pid\nexec ./itmtop "$@"\n' >top
    chmod +x top
    unset TMUX NO_COLOR COLUMNS LINES
    at_exit 'in_tmux kill-server'
    # Unlike readline, this shell leaves the terminal's modes as a program left them.
    in_tmux new-session -d -x "$1" -y "$2" "ulimit -c 0; PS1='prompt> ' ENV= exec sh -i" \; set status off
    resize "$1" "$2"
    see '^prompt>'
}

resize() {
    in_tmux resize-window -x "$1" -y "$2"
}

type_line() {
    in_tmux send-keys -l "$1" \; send-keys Enter
}

press() {
    in_tmux send-keys "$@"
}

# shows REGEX...: each matches some line of the screen, or none if it starts with "!". Leaves the file screen.
shows() {
    local pattern
    in_tmux capture-pane -p >screen
    for pattern; do
        if [[ $pattern == '!'* ]]; then
            expect_no_match screen "${pattern#!}"
        else
            expect_match screen "$pattern"
        fi
    done
}

see() {
    eventually shows "$@"
}

# shows_row NUMBER REGEX
shows_row() {
    in_tmux capture-pane -p -S $(($1 - 1)) -E $(($1 - 1)) >row
    expect_match row "$2"
}

see_row() {
    eventually shows_row "$@"
}

# The cursor is the only thing inside a frame that has a background or is reversed.
shows_cursor() {
    in_tmux capture-pane -p -e | grep -E $'\033\\[([0-9]+;)*(48;5;24|46|7)m' | sed $'s/\033\\[[0-9;]*m//g' >cursor
    expect_match cursor "[│|].*$1"
}

see_cursor() {
    eventually shows_cursor "$1"
}

# write_trace FILE OPTION...: see make-trace.c.
write_trace() {
    "$MAKE_TRACE" --elf "$ELF" --truth truth.json "${@:2}" >"$1"
}

# truth FILTER [FORMAT]: a figure of the last trace written. The filter may use the names defined here.
truth() {
    # shellcheck disable=SC2016,SC2059 # the variables are jq's, and the format is the caller's
    printf "${2:-%s}" "$(jq '. as $all | def control: .tasks[0]; def logger: .tasks[1]; def idle: .tasks[2];
        def irq(n): .interrupts[] | select(.number == n + 16); def microseconds: . / 72;
        def load: 100 * . / $all.cycles; def share: 100 * . / ([$all | .tasks[], .interrupts[] | .samples] | add);
        '"$1" truth.json)"
}

percent() {
    truth "$1" '%.1f%%'
}

# The longest run of TIM2_IRQHandler.
longest_run() {
    truth 'irq(28).self_cycles.max | microseconds' '%.1f µs'
}

DEMO=$TOP_SRCDIR/firmware/demo/demo.itmtop

# prompt KEY TEXT
prompt() {
    press "$1"
    type_line "$2"
}

# play_demo_to_its_end WIDTH HEIGHT [OPTION...]: as a file, so that it does not start over.
play_demo_to_its_end() {
    open_terminal "$1" "$2"
    type_line "./top '$DEMO' --source-dir '${DEMO%/*}' ${*:3}"
    see ' REPLAY '
    prompt J 1h
    see ' ENDED +since start'
}

# demo_figure FILTER FORMAT: from the report in the file out.
demo_figure() {
    # shellcheck disable=SC2059 # the format is the caller's
    printf "$2" "$(jq "$1" out)"
}
