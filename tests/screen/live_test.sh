#!/bin/bash
# Trace that arrives while the screen is open. The test holds the pipe, so it decides when.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

watch_standard_input() {
    open_terminal "$1" "$2"
    write_trace trace.bin
    mkfifo pipe
    exec 3<>pipe
    type_line './top -i - simple.elf --clock 72M --tasks dwt:0 -d 100ms <pipe; echo "status $?"'
    see ' WAITING +window 0.1 s'
}

frozen_body() {
    in_tmux capture-pane -p -S 1
}

# Once both clocks in the title have been seen to differ, newer snapshots have come and were not shown.
capture_is_ahead() {
    shows ' FROZEN ' '!([0-9:]{7}) of \1'
}

freeze_while_capture_goes_on() {
    watch_standard_input "$1" "$2"
    cat trace.bin >&3
    press z 4
    see 'since start' '4 Functions' '!3 Tasks' " $(truth control.samples) +fir_filter"
    see {'fir_filter ▸',crc_block,TIM2_IRQHandler,'ADC_IRQHandler ▸',PendSV_Handler,SysTick_Handler}' +simple.c:'
    press p
    see ' FROZEN ' 'p Resume'
    local before
    before=$(frozen_body)
    cat trace.bin >&3
    eventually capture_is_ahead
    expect_equal "$(frozen_body)" "$before"

    press '>' '>' Home Down Down Down
    see_cursor fir_filter
    press Enter
    see "fir_filter · simple.c .* $(truth 'control.samples / 1000' %.1fk) samples" 'total \+= weigh\(readings'
    press Z
    see '!FROZEN' "fir_filter · simple.c .* $(truth 'control.samples / 500' %.1fk) samples"
}

test_freeze_at_80x24() {
    freeze_while_capture_goes_on 80 24
}

test_freeze_at_160x50() {
    freeze_while_capture_goes_on 160 50
}

test_an_empty_window_keeps_the_worst_case() {
    watch_standard_input 80 24
    cat trace.bin >&3
    press 2
    see 'WORST' "TIM2_IRQHandler .* - +$(longest_run)"
    press 4
    see '4 Functions' '!TIM2' '!fir_filter'
    press z
    see 'fir_filter'
}

test_the_end_shows_everything_unless_frozen() {
    watch_standard_input 80 24
    cat trace.bin >&3
    see TIM2_IRQHandler
    press p
    see ' FROZEN +window'
    exec 3>&-
    see ' FROZEN +window .* of [0-9.]+ m?s$'
    press p
    see ' ENDED +since start' "TIM2_IRQHandler +$(percent 'irq(28).self_cycles.total | load')"
    press z
    see ' ENDED +window'
}

test_input_without_trace_is_an_error() {
    watch_standard_input 80 24
    press 3
    see '3 Tasks' '!2 Interrupts' '^│ [A-Za-z]'
    exec 3>&-
    see '^itmtop: ' '^status 3$' '!3 Tasks'
}

run_tests "$@"
