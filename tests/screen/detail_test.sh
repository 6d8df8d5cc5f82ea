#!/bin/bash
# The detail of an interrupt, and the health view, on the demo's recording.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

test_the_rare_slow_run_stands_out() {
    open_terminal 100 70
    type_line './top --demo -d 100ms'
    see 'TIM2_IRQHandler .*1\.02 ms'
    press z i
    see 'TIM2_IRQHandler +1[0-9.]+% of the CPU' '1\.02 ms +wall 1\.0[0-9] ms, at [0-9.]+ s' 'to +1\.02 ms +[0-9] ' \
        'PREEMPTED BY' '[0-9] +ADC_IRQHandler' '[0-9k] +control ' '% +rotate'
    press Enter
    see 'Functions in TIM2_IRQHandler'
}

test_health_shows_what_fills_the_link_and_the_settings() {
    open_terminal 100 50
    type_line './top --demo -d 100ms'
    see 'TIM2_IRQHandler'
    press '!'
    see 'exception +[0-9]+ +[0-9.]+%' 'late timestamps +0' 'core clock +16000000 Hz' 'timebase check +[0-9]+ of [0-9]+ samples'
}

run_tests "$@"
