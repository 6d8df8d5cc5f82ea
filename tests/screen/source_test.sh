#!/bin/bash
# From a function's source: hot lines, instructions, inlined calls and the editor.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

line_of() {
    grep -n "mark: $1 " "$TOP_SRCDIR/tests/fixtures/simple.c" | cut -d: -f1
}

# open_source COMMAND OPTION...: the command replays trace.bin, and the options are make-trace's.
open_source() {
    open_terminal 120 40
    write_trace trace.bin "${@:2}"
    type_line "$1 --clock 72M --tasks dwt:0"
    see ' ENDED +since start'
    press 3 '<' Enter Enter
    see_cursor 'total \+= weigh'
}

test_hot_lines_and_inlined_calls() {
    open_source './top trace.bin simple.elf'
    press n
    see_cursor '[0-9]% .* [0-9]+ +(for|\{|\}|return|uint32_t)'
    press N
    see_cursor 'total \+= weigh'
    press g n
    see_cursor 'total \+= weigh'
    press s
    see 'weigh inlined in fir_filter in control_task'
    see_cursor "100(\\.0)?% .* $(line_of weigh) +return scale.*inlined scale"
    press s
    see_cursor "100(\\.0)?% .* $(line_of scale) +return value"
    press s
    see 'no samples in inlined code'
    press Escape q
    see_cursor 'total \+= weigh'
}

test_instructions() {
    need_program arm-none-eabi-objdump
    open_source './top trace.bin simple.elf' --every-halfword
    press p Enter
    see 'Instructions of fir_filter in control_task' "simple.c:$(line_of scale) scale" '\.word +0x2000'
    see_cursor '[0-9]% .* >0800[0-9a-f]{4} '
    # Samples inside an instruction must not be added to it.
    see '[0-9] +>?0800[0-9a-f]{4} +\(not decoded\)'
    local address mnemonic rows=()
    while read -r address mnemonic _; do
        rows+=("${address%:} +${mnemonic%.[nw]}[. ]")
    done < <(arm-none-eabi-objdump --disassemble=fir_filter --no-show-raw-insn "$ELF" | grep -E '^ +[0-9a-f]+:')
    see "${rows[0]}" "${rows[@]}"
}

test_editor_with_trace_on_standard_input() {
    cat >editor <<'END'
#!/bin/sh
echo "editing $# $1 $2 ${3##*/}"
read -r status
exit "$status"
END
    chmod +x editor
    open_source "VISUAL='./editor -x' EDITOR=false ./top <trace.bin - simple.elf"
    press e
    see "^editing 3 -x \\+$(line_of fir_filter) simple.c" '!SHARE'
    type_line 3
    see 'failed with status 3' SHARE
    press e
    see '!SHARE'
    press C-c
    see 'ended by signal 2'
    press g
    see_cursor ' 1 +/\* A small firmware'
}

test_capture_goes_on_while_editing() {
    open_terminal 120 40
    write_trace trace.bin
    mkfifo pipe
    exec 3<>pipe
    printf '#!/bin/sh\necho editing\nread -r _\n' >editor
    chmod +x editor
    type_line 'VISUAL= EDITOR=./editor ./top -i - simple.elf --clock 72M --tasks dwt:0 -d 100ms <pipe'
    see WAITING
    cat trace.bin >&3
    press z 4
    see " $(truth control.samples) +fir_filter"
    press '>' '>' Home Down Down Down
    see_cursor fir_filter
    press Enter
    see_cursor 'total \+= weigh'
    press e
    see '^editing'
    cat trace.bin trace.bin >&3 # more than the pipe holds
    press Enter
    see "fir_filter · simple.c .* $(truth 'control.samples * 3 / 1000' %.1fk) samples"
}

run_tests "$@"
