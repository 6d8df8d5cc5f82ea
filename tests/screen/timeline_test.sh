#!/bin/bash
# The timeline and the console.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

# replay ARGUMENTS [MAKE-TRACE-OPTION...]
replay() {
    open_terminal 100 30
    write_trace trace.bin "${@:2}"
    type_line "TERM=xterm-256color ./top trace.bin simple.elf --tasks dwt:0 $1"
    see ' ENDED '
}

test_the_cursor_measures_the_worst_run_to_the_cycle() {
    replay '--clock 72M'
    press 5 Down H
    see '5 Timeline' "TIM2_IRQHandler ran for $(longest_run)" '^│ ADC_IRQHandler' '^│ control_task' '[0-9]\.[0-9]+ s +[0-9]\.'
    press c
    see "ran for $(truth 'irq(28).self_cycles.max') cy"
    local wall
    wall=$(sed -nE 's/.*, wall ([0-9]+) cy.*/\1/p' screen)
    press m n
    see " $wall cy after the mark"
    press + + + + + + + + + + Left Left Left
    see 'a column is 1 cy' " $((wall - 3)) cy after the mark" '^│ TIM2_IRQHandler +█+ '
    press c - - - - - - - - - - - - - - - - - - - - - -
    see 'a column is 6\.94 ms' ' 0\.0 s .* 0\.2 s '
}

test_loss_is_marked_and_its_runs_are_not_timed() {
    replay '--clock 72M' --lost 50 --delayed 100
    press 5 Down Down Down Down Down Down Down Down Down Down Down N
    see '^│ events .*!' '^│ \(unknown\) .*[▁▂▃▄▅▆▇█]' 'trace lost: overflow in the chip'
    see '^│ [A-Za-z0-9_]+Handler .*▒'
}

test_the_mouse_places_the_cursor_and_zooms() {
    replay ''
    press 5 c
    see 'a column is 5000 cy'
    press -l $'\033[<64;50;8M'
    see 'a column is 2000 cy'
    press -l $'\033[<0;50;8M\033[<0;50;8m'
    see_cursor TIM2_IRQHandler
    see '^│ {17}[─┬]{31}▼'
}

test_lanes_fill_a_tall_screen_and_take_a_click_on_any_row() {
    open_terminal 100 60
    write_trace trace.bin
    type_line 'TERM=xterm-256color ./top trace.bin simple.elf --tasks dwt:0'
    see ' ENDED '
    press 5
    see_row 14 '^│ TIM2_IRQHandler '
    press -l $'\033[<0;50;11M\033[<0;50;11m'
    see_cursor TIM2_IRQHandler
}

test_in_ascii() {
    open_terminal 80 24
    write_trace trace.bin
    type_line 'LC_ALL=C NO_COLOR=1 ./top trace.bin simple.elf --tasks dwt:0 --clock 72M'
    see ' ENDED '
    press 5 Down H
    see '^\| TIM2_IRQHandler .*####' '^\| [a-z]+_task .*-----' '---V-'
    LC_ALL=C expect_no_match screen '[^ -~]'
}

test_without_timestamps_it_says_why_there_is_none() {
    replay '' --no-timestamps
    press 5 + n Enter
    see '5 Timeline' 'no timestamps'
}

test_the_console_follows_and_leads_to_the_timeline() {
    play_demo_to_its_end 100 22
    press 6
    see '6 Console .* following'
    press g
    see 'not following'
    see_cursor '0\.287911 s +speed 2552 rpm, current 574 mA, winding 40 C'
    press F
    see '─ port 0 on, following' '!0\.287911'
    prompt / '196 frames'
    see_cursor '1\.889971 s +196 frames'
    press Enter
    see '─ Timeline ' 'At 1\.88997 s' 'printed: 196 frames' '^│ events .*"'
    press 0
    see 'Port 0 can be turned on only'
}

test_console_text_is_shown_and_never_obeyed() {
    open_terminal 100 22
    printf '制御\033[2J\033]0;title\a end\r\nsecond\n' | od -An -v -tx1 | sed 's/ /\\x01\\x/g' | tr -d '\n' >escaped
    printf '%b' "$(cat escaped)" >trace.bin
    type_line './top trace.bin --framing itm'
    see ' ENDED '
    press 6
    see '- +制御\\x1b\[2J\\x1b\]0;title\\x07 end +│$' '- +second +│$'
}

test_the_console_shows_a_logs_colours() {
    open_terminal 100 22
    printf 'a \033[1;31merror\033[0m b\n\033[32mone\ntwo\033[m \033[8mhidden\nlast\n' | od -An -v -tx1 | sed 's/ /\\x01\\x/g' |
        tr -d '\n' >escaped
    printf '%b' "$(cat escaped)" >trace.bin
    type_line './top trace.bin --framing itm'
    see ' ENDED '
    press 6
    see '- +a error b +│$' '- +two \\x1b\[8mhidden +│$'
    in_tmux capture-pane -p -e | tr '\033' E >coloured
    expect_match coloured 'a E\[1mE\[31merrorE\[0m'
    expect_match coloured 'E\[32mtwoE\[39m'
}

run_tests "$@"
