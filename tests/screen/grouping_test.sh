#!/bin/bash
# Samples by file, by line and as a tree. The figures expected are those of the report.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

line_of() {
    grep -n "mark: $1 " "$TOP_SRCDIR/tests/fixtures/simple.c" | cut -d: -f1
}

# replay WIDTH HEIGHT [VARIABLE=VALUE]: leaves the report in the file out.
replay() {
    open_terminal "$1" "$2"
    write_trace trace.bin
    run 0 report --json --lines trace.bin simple.elf --clock 72M --tasks dwt:0
    type_line "TERM=xterm-256color ${3:-} ./top trace.bin simple.elf --clock 72M --tasks dwt:0"
    see ' ENDED +since start'
}

# in_control FUNCTION...: the samples of control_task on the functions' own lines.
in_control() {
    jq '[.contexts[] | select(.name == "control_task") | .lines[] | select(.function | IN($ARGS.positional[]))
        | .samples] | add' out --args "$@"
}

# load_of SAMPLES
load_of() {
    percent "$1 | share"
}

# shows_in_order REGEX TEXT: the matches on the screen are the text's words.
shows_in_order() {
    shows
    expect_equal "$(grep -oE "$1" screen | xargs)" "$2"
}

test_files_and_lines_agree_with_the_report() {
    replay 100 50
    local rows placed
    mapfile -t rows < <(jq -r '.lines[] | " \(.samples) +simple.c:\(.line) +\(.function) "' out)
    placed=$(jq '[.lines[].samples] | add' out)
    press 4
    see_cursor crc_block
    press o
    see '4 Functions by file' "$(load_of "$placed") .* $placed +simple.c " " $(truth idle.samples) +\\(sleep\\)"
    press b Enter
    see 'Lines of simple.c' "${rows[@]}" '!\(sleep\)' '% +0\.0% .* simple.c:'
    press q o
    see '4 Functions by line' "${rows[@]}" " $(truth idle.samples) +\\(sleep\\)"

    press / ":$(line_of scale)" Enter '>' '>' '>'
    see 'LINE▴'
    eventually shows_in_order 'simple.c:[0-9]+' "$(jq -r '[.lines[].line] | sort[] | "simple.c:\(.)"' out | xargs)"
    see_cursor "simple.c:$(line_of scale) "
    press Enter
    see 'scale inlined in fir_filter'
    see_cursor "$(line_of scale) +return value"
    press q o
    see '4 Functions ─' 'FUNCTION▴'
}

test_a_line_that_is_not_the_hottest_opens_in_its_task() {
    replay 80 24
    local line
    line=$(jq '[.contexts[] | select(.name == "control_task") | .lines[] | select(.function == "fir_filter")][-1].line' out)
    press 3 '<' Enter o
    see 'Functions in control_task by file' " $(truth control.samples) +simple.c "
    press Enter F4 ":$line" Enter
    see 'Lines of simple.c in control_task' '\(1 of '
    press Enter
    see 'fir_filter in control_task · simple.c'
    see_cursor "% .* $line  "
}

test_tree() {
    replay 110 30
    local scale weigh own
    scale=$(in_control scale) weigh=$(in_control weigh scale) own=$(in_control fir_filter)
    press 4
    see 'fir_filter ▸' '!crc_block ▸' '!SELF'
    press j +
    see "$(load_of control.samples) +~$(load_of "$own") .* fir_filter  " \
        "$(load_of "$weigh") +$(load_of "$((weigh - scale))") .* $weigh +└─ weigh ▸" '!scale'
    press j + j I
    see 'CPU▴'
    see_cursor " $scale +└─ scale +simple.c:$(line_of scale) "
    eventually shows_in_order 'fir_filter|weigh|scale|crc_block' 'fir_filter weigh scale crc_block'
    press Enter
    see "scale inlined in fir_filter .* $scale samples"
    press q -
    see_cursor 'weigh ▸'
    press -
    see_cursor 'fir_filter ▸'
    see '!SELF'
}

test_whole_tree_in_ascii_on_the_overview() {
    replay 80 24 LC_ALL=C
    press BTab t F4 scale Enter
    see '4 Functions as a tree' '%  fir_filter ' '%  `- weigh ' '%     `- scale ' ADC_IRQHandler '!crc_block'
    press Escape
    see crc_block
    press / weigh Enter t
    see_cursor 'fir_filter \+'
    see '!tree' '!weigh'
}

run_tests "$@"
