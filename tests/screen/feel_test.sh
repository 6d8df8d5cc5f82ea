#!/bin/bash
# Finding rows, and other ways to look at them.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

replay() {
    open_terminal 120 30
    write_trace trace.bin
    type_line './top trace.bin simple.elf --clock 72M --tasks dwt:0'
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
    see 'control_task +[0-9.]+% +~?0\.0% '
    press '<' Enter
    see 'Functions in control_task' '% +~0\.0% .* fir_filter'
    press q '>' '>'
    see 'CHANGE▾'
    press B
    see '!baseline' '!CHANGE' 'CPU▾'
}

run_tests "$@"
