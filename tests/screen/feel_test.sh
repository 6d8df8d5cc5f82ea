#!/bin/bash
# Finding rows, and other ways to look at them.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

replay() {
    open_terminal 120 30
    write_trace trace.bin
    type_line 'TERM=xterm-256color ./top trace.bin simple.elf --clock 72M --tasks dwt:0'
    see ' ENDED +since start'
}

test_search() {
    replay
    press 2 / i r q h
    see '^ Search: irqh_' '!q Quit' '!─ Help '
    press Enter n
    see_cursor ADC_IRQHandler
    press n
    see_cursor TIM2_IRQHandler
    press N
    see_cursor ADC_IRQHandler
    press / S Y S
    see_cursor SysTick_Handler
    press . '*'
    see 'Search: SYS\.\*_ +no match'
    press Escape
    see 'q Quit' '!3 Tasks'
    see_cursor ADC_IRQHandler
}

test_filter() {
    replay
    press Tab F4 L O G Enter
    see 'filter: LOG ' '│ logger_task +[0-9]' '!│ control_task +[0-9]' 'q Quit'
    press "\\" % s é
    see 'Filter: LOG%sé_' 'No name matches'
    press BSpace BSpace
    see 'Filter: LOG%_'
    press Escape
    see 'filter: LOG ' 'q Quit'
    press Enter
    see 'Functions in logger_task'
    press q Escape
    see '!filter:' '│ control_task +[0-9]'
}

test_cycles() {
    replay
    press 2 c
    see 'in cycles .* 250 ms$' "TIM2_IRQHandler .* $(truth 'irq(28).self_cycles.max') cy"
    press c
    see '!in cycles' "TIM2_IRQHandler .* $(longest_run)"
}

test_baseline() {
    replay
    press 2 b
    see 'baseline 250 ms' 'CHANGE .* MEAN CHANGE' 'TIM2_IRQHandler +[0-9.]+% +0\.0% .* 0 ns '
    press 3
    see 'control_task +[0-9.]+% +0\.0% '
    press '<' Enter
    see 'Functions in control_task' '% +~0\.0% .* fir_filter'
    press q '>' '>'
    see 'CHANGE▾'
    press B
    see '!baseline' '!CHANGE' 'CPU▾'
}

# mouse BUTTON TEXT: at the first place that shows the text. 0 is the left button; 64 and 65 are the wheel.
mouse() {
    local line y=0
    see "$2"
    while IFS= read -r line; do
        y=$((y + 1))
        [[ $line != *"$2"* ]] || break
    done <screen
    line=${line%%"$2"*}
    local report=$'\033'"[<$1;$((${#line} + 1));$y"
    # A tap on a touchpad sends the press and the release at once.
    if (($1)); then press -l "${report}M"; else press -l "${report}M${report}m"; fi
}

test_mouse() {
    replay
    mouse 0 logger_task
    see_cursor logger_task
    press Enter
    see 'Functions in logger_task'
    press 2
    see '2 Interrupts'
    mouse 0 NAME
    see 'NAME▴'
    see_cursor ADC_IRQHandler
    mouse 65 NAME
    see_cursor TIM2_IRQHandler
    mouse 64 NAME
    see_cursor ADC_IRQHandler
    mouse 0 NAME
    see 'NAME▾'
}

reports_mouse() {
    expect_equal "$(in_tmux display-message -p '#{mouse_any_flag}#{mouse_sgr_flag}')" "$1"
}

test_mouse_is_put_back() {
    replay
    reports_mouse 11
    press C-z
    eventually reports_mouse 00
    see '^prompt> *$'
    type_line fg
    eventually reports_mouse 11
    press Q
    eventually reports_mouse 00
    type_line 'clear; TERM=xterm-256color ./top trace.bin'
    see 'no ELF'
    reports_mouse 11
    kill -ABRT "$(cat pid)"
    eventually reports_mouse 00
}

run_tests "$@"
