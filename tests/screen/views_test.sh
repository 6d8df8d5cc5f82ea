#!/bin/bash
# Each view and each key. The figures expected are those of make-trace's --truth, at 72 MHz.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

FULL='simple.elf --clock 72M --tasks dwt:0'

# replay WIDTH HEIGHT ARGUMENTS [MAKE-TRACE-OPTION...]
replay() {
    open_terminal "$1" "$2"
    write_trace trace.bin "${@:4}"
    type_line "./top trace.bin $3"
    see ' ENDED +since start'
}

line_of() {
    grep -n "mark: $1 " "$TOP_SRCDIR/tests/fixtures/simple.c" | cut -d: -f1
}

visit_each_view() {
    replay "$1" "$2" "$FULL"
    see 'itmtop +72 MHz · trace.bin · simple.elf .* 250 ms$' \
        "irq $(percent '[.interrupts[].self_cycles.total] | add | load') +tasks ~[0-9.]+% +sleep ~[0-9.]+%" \
        '100.0% of runs timed by trace +nothing lost' '2 Interrupts' '3 Tasks .* switches/s' '4 Functions .* 4.4k samples' \
        "28 +TIM2_IRQHandler +$(percent 'irq(28).self_cycles.total | load') .*4.0k/s .* $(longest_run)" \
        "control_task +$(percent 'control.cycles | load') .* [0-9.]+ ms" \
        "$(percent 'control.samples | share') [^│]*fir_filter ▸ +simple.c:$(line_of fir_filter)" \
        "$(percent 'idle.samples | share') [^│]*\(sleep\)" '!PRIO' '!unknown\)'
    see_row "$2" '^ \? Help .* Tab Pane .* ! Health +q Quit$'
    press 2
    see '2 Interrupts' '!3 Tasks' '│ +SysTick_Handler +[0-9]' \
        "18 +ADC_IRQHandler +$(percent 'irq(18).self_cycles.total | load')"
    press 3
    see '3 Tasks' '!2 Interrupts' 'SWITCHES' "logger_task +$(percent 'logger.cycles | load') +[0-9]+/s "
    press 4
    see '4 Functions' '!3 Tasks' "% +■+▪? +$(truth logger.samples) +crc_block +simple.c:[0-9]+ +logger_task"
    press 1
    see '2 Interrupts' '3 Tasks' '4 Functions'
}

test_each_view_at_80x24() {
    visit_each_view 80 24
    see '!CPU load'
}

test_each_view_at_160x50() {
    visit_each_view 160 50
    see 'CPU load' 'WALL MAX +PERIOD +JITTER +DEPTH'
}

drill_down_and_back() {
    local hottest
    hottest="[0-9]% +■+ .* $(line_of fir_filter) +total \\+= weigh\\(readings\\[tap\\]\\);"
    # The label gives way to the source.
    (($1 < 160)) || hottest+='.*inlined weigh'
    replay "$1" "$2" "$FULL"
    press Tab '<'
    see_cursor control_task
    press Enter
    see 'Functions in control_task' " $(truth control.samples) +fir_filter" '!crc_block' 'Esc Back'
    press Enter
    see 'fir_filter in control_task · simple.c' 'H Hottest'
    see_row $(($2 / 2 + 2)) "$hottest"
    see_cursor "$hottest"
    press g
    see_cursor ' 1 +/\* A small firmware'
    press Right
    see_cursor ' 1 +ll firmware'
    press Left H
    see_cursor "$hottest"
    press Escape
    see 'Functions in control_task'
    press q
    see_cursor control_task
    press BTab j Enter
    see 'Functions in ADC_IRQHandler' " $(truth 'irq(18).samples') +ADC_IRQHandler" '!fir_filter'
}

test_drill_down_at_80x24() {
    drill_down_and_back 80 24
}

test_drill_down_at_160x50() {
    drill_down_and_back 160 50
}

test_sleep_has_no_source() {
    replay 80 24 "$FULL"
    press 4 '>' '>' Home Enter
    see '─ \(sleep\) ' 'The core was asleep'
}

test_lines_show_without_their_file() {
    need_program perl
    # The same length, so that the debug information stays whole.
    need_fixture
    perl -pe 's/simple\.c/absent.c/g' "$ELF" >moved.elf
    replay 80 24 'moved.elf --clock 72M --tasks dwt:0'
    press 3 '<' Enter Enter
    see 'fir_filter in control_task · absent.c' '│ [^ ].*absent\.c' "[0-9]% .* $(line_of fir_filter) +absent.c +inlined weigh"
}

test_sorting() {
    replay 80 24 "$FULL"
    press 2
    see 'CPU▾' '!3 Tasks'
    see_row 6 TIM2_IRQHandler
    press I
    see 'CPU▴'
    see_row 9 TIM2_IRQHandler
    press '>'
    see 'COUNT▾'
    see_row 6 "ADC_IRQHandler .* $(truth 'irq(18).count') "
    press j
    see_cursor TIM2_IRQHandler
    press '<' '<'
    see 'NAME▴'
    see_row 9 TIM2_IRQHandler
    see_cursor TIM2_IRQHandler
    press R
    see_row 6 TIM2_IRQHandler
}

test_more_columns() {
    replay 80 24 "$FULL"
    press 2
    see '!JITTER' 'more columns →' '!3 Tasks'
    press Right
    see 'JITTER' "TIM2_IRQHandler +$(truth 'irq(28).count') " '← more columns'
    press Left
    see '!JITTER' 'CPU▾'
}

test_scrolling() {
    replay 80 24 '--clock 72M'
    press 4 End
    see '[0-9]+-([0-9]+) of \1 ' '!\(sleep\)'
    press Home
    see_cursor '\(sleep\)'
    press Space
    see ' 1[0-9]-[0-9]+ of '
    press PPage
    see ' 1-[0-9]+ of '
}

pick_from_the_list() {
    replay "$1" "$2" "$FULL"
    press 3 v
    see '─ Views ' '1 +Overview +interrupts, tasks and functions together' '9 +Watch +watched variables' 'Enter Open'
    see_cursor '3 +Tasks'
    press Up Enter
    see '2 Interrupts' '!3 Tasks' '!─ Views ' 'q Quit'
    # A pick closes what was opened before the list.
    press Enter v G Up Up Up Up Up Up Enter
    see '9 Watch' '!─ Views ' 'q Quit'
    press v
    see_cursor '9 +Watch'
    press v
    see '9 Watch' '!─ Views '
    press v g Escape
    see '9 Watch' '!─ Views '
    press v G
    see 'a +Call tree' 'f +Flame graph' 'S +Steps' 'T +Timed' 'x +Faults'
    press Enter
    see '─ Health '
    press '?'
    see '9 Watch +v All views'
}

test_the_list_of_views_at_80x24() {
    pick_from_the_list 80 24
}

test_the_list_of_views_at_130x40() {
    pick_from_the_list 130 40
}

test_help() {
    replay 80 24 "$FULL"
    press '?'
    see '─ Help ' '1 Overview +2 Interrupts' 'TABLES' '> +sort by the next' '!TIMELINE'
    press Space
    see 'Q F10 Ctrl-C +quit'
    press Space
    see 'p Z +freeze'
    press G
    see 'unknown +time that the trace'
    press h
    see '2 Interrupts' '!─ Help '
    press F1
    see '─ Help '
    press q
    see '3 Tasks' '!─ Help '
    press 5 '?'
    see 'TIMELINE' 'm +measure from here' '!TABLES'
}

test_loss_is_shown_and_explained() {
    replay 80 24 "$FULL" --lost 20
    see '^ Lost chip overflows [0-9]+/[0-9]+' '^ ! The chip dropped' 'unknown [0-9]' '\(unknown\)' \
        'TIM2_IRQHandler .* ≥[0-9.]+ µs' '!nothing lost'
    press '!'
    see '─ Health ' 'Warning: overflow' 'Raise the'
    press Space
    see 'probe overruns +0 +0'
}

test_no_samples_and_no_tasks() {
    replay 160 50 'simple.elf --clock 72M' --no-samples
    see 'no PC samples' "PendSV runs +$(truth 'irq(-2).count') \(1.6k/s\)" '--tasks dwt:N' '!switches' 'sleep -'
}

test_no_exceptions() {
    replay 160 50 "$FULL" --no-exceptions
    see 'EXCTRCENA' '!RATE +MEAN +MIN' 'fir_filter'
}

test_no_timestamps() {
    replay 80 24 "$FULL" --no-timestamps
    see 'no timestamps' "TIM2_IRQHandler .* $(truth 'irq(28).count') " '!MEAN'
}

test_no_elf_and_no_clock() {
    replay 160 50 ''
    see 'trace.bin · no ELF' "IRQ 28 .* $(truth 'irq(28).self_cycles.max') cy" '--clock' \
        '0x0800[0-9a-f]{4}' 'There is no ELF file'
}

run_tests "$@"
