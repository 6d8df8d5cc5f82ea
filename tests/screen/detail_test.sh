#!/bin/bash
# The details of an interrupt and a task, and the health view, on the demo's recording.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

test_the_rare_slow_run_leads_to_its_line() {
    play_demo_to_its_end 100 70
    see 'TIM2_IRQHandler has rare slow runs'
    press i
    see '─ TIM2_IRQHandler ' '1[0-9.]+% of the CPU' '1\.02 ms +wall 1\.0[0-9] ms, at [0-9.]+ s' 'to +1\.02 ms +[0-9] ' \
        'PREEMPTED BY' '[0-9k] +ADC_IRQHandler' '[0-9k] +control ' '% +rotate'
    see_cursor '1\.02 ms +wall'
    press Enter
    see '─ Timeline ' 'TIM2_IRQHandler ran for 1\.02 ms'
    press Enter
    see 'only the samples of the 1\.0[0-9] ms' '!fir_filter.*%'
    see_cursor 'control\.c:3[67] +build_drop_table'
    press Enter
    see_cursor 'DROP_STEPS; i|drop_table\[i\] ='
    press Escape
    see ' by line '
    press Escape
    see '─ Timeline ' '!only the samples'
}

test_a_function_of_an_interrupt_opens_its_source() {
    play_demo_to_its_end 130 30
    press i Down Down Down Down Down
    see 'SELF TIME' 'PERIOD'
    see_cursor '% +fir_filter'
    press Enter
    see 'fir_filter in TIM2_IRQHandler . filter\.c'
}

test_a_task_in_detail() {
    play_demo_to_its_end 100 60
    run 0 report --json "$DEMO"
    press 3 / c o n t r o l Enter i
    see '─ control ' "$(demo_figure '.tasks[] | select(.name == "control") | .load * 100' %.1f%%) +of the CPU" \
        "$(demo_figure '.tasks[] | select(.name == "control") | .slice_cycles.max / 16' '%.0f µs') +longest slice" \
        'PREEMPTED BY' '[0-9k] +TIM2_IRQHandler' 'LOAD IN EACH WINDOW' 'of that, telemetry ran' 'RAN IN ITS PLACE'
    see_cursor 'task_wait_period +kernel'
    press Down Down
    see_cursor 's +slice, at'
    press Down Enter
    see '─ Timeline ' "$(demo_figure '.tasks[] | select(.name == "control").longest_away.seconds * 1e3 | floor / 1e3' %.3f)"
    press Escape Down
    see_cursor '% +fir_filter'
    press Enter
    see 'fir_filter in control . filter\.c'
}

test_a_cut_file_name_keeps_its_line_and_shared_functions_say_so() {
    play_demo_to_its_end 120 40
    see 'telemetry_task.* telemetry.c:71 '
    in_tmux resize-window -x 80 -y 40
    see 'telemetry_task.* telem[a-z.]*…:71 '
    in_tmux resize-window -x 120 -y 40
    press 4
    see 'fir_filter .* control +\+more' 'crc16 .* telemetry +│'
}

test_health_shows_what_fills_the_link_and_the_settings() {
    open_terminal 100 50
    type_line './top --demo -d 100ms'
    see 'TIM2_IRQHandler'
    press '!'
    see 'exception +[0-9]+ +[0-9.]+%' 'late timestamps +0' 'core clock +16000000 Hz' 'timebase check +[0-9]+ of [0-9]+ samples'
}

test_a_late_entry_leads_to_its_moment_and_on_to_the_line() {
    play_demo_to_its_end 80 24
    press 2
    see '─ 2 Interrupts ' ' LATE '
    prompt / ADC
    press i
    see 'LATE SINCE THE START' ' at 3\.339877 s, monitor masked it in save_settings' 'LATENESS BY CULPRIT'
    press Enter
    see '─ Timeline ' 'At 3\.339'
    press Enter
    see 'save_settings' 'cpsid i'
}

run_tests "$@"
