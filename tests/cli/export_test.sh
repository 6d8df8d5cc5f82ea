#!/bin/bash
# Each export, read back by a program that others wrote, against the report.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

FORMATS=(perfetto callgrind folded flamegraph csv raw)

# prepare [MAKE-TRACE-OPTION...]: sets INPUT, and leaves the report on it in report.json.
prepare() {
    need_fixture
    need_program jq
    make_trace --elf "$ELF" --cycles 6000000 "$@" >trace.bin
    INPUT=(trace.bin "$ELF" --clock 72M --tasks dwt:0)
    report
}

report() {
    run 0 report --json --lines "${INPUT[@]}" "$@"
    mv out report.json
}

# export_as FORMAT [OPTION...]: to a file of that name.
export_as() {
    run 0 export --force --format "$1" -o "$1" "${INPUT[@]}" "${@:2}"
}

reported() {
    jq -cr "$1" report.json
}

# Python's reader, to JSON.
read_csv() {
    need_program python3
    python3 -c 'import csv, json; print(json.dumps(list(csv.DictReader(open("csv", newline="", encoding="utf-8"), strict=True))))' >csv.json
}

expect_perfetto_like_the_report() {
    local of='def of(kind): [.traceEvents[] | select(.cat == kind)];'
    expect_json "$of"'of("interrupt") | group_by(.name) | map([.[0].name, length, (map(.args.self_cycles) | add, max), (map(.args.wall_cycles) | add)])' \
        "$(reported '.interrupts | map([.name, .measured, .self_cycles.total, .self_cycles.max, .wall_cycles.total]) | sort')" perfetto
    expect_json "$of"'of("task") | group_by(.name) | map([.[0].name, (map(.args.cycles) | add)])' \
        "$(reported '.tasks | map([.name, .cycles]) | sort')" perfetto
    expect_json "$of"'[(of("sample") | length), (of("gap") | length)]' \
        "$(reported '[.packets.pc_sample + .packets.sleep_sample, .losses.overflows]')" perfetto
    expect_json "$of"'of("interrupt") | all((.dur * 72 - .args.wall_cycles | fabs) < 0.1)' true perfetto
}

test_perfetto() {
    prepare
    export_as perfetto
    expect_match err '^itmtop: wrote [0-9]+ events to perfetto, and skipped 0\.$'
    expect_perfetto_like_the_report
    expect_json '[.traceEvents[] | select(.name == "thread_name") | .args.name] | contains(["TIM2_IRQHandler", "control_task"])' true perfetto
    expect_json '[.traceEvents[] | select(.name == "context switches") | .args.value] | add' "$(reported .context_switches)" perfetto
    # Slices on one track must nest, or Perfetto drops them.
    # shellcheck disable=SC2016 # jq's variables
    expect_json '[.traceEvents[] | select(.ph == "X") | {tid, from: (.ts * 1000 | round), to: ((.ts + .dur) * 1000 | round)}]
        | group_by(.tid) | map(sort_by(.from, -.to) | reduce .[] as $slice ({open: [], deepest: 0, crossed: false};
            .open |= map(select(. > $slice.from)) | .crossed = (.crossed or any(.open[]; . < $slice.to))
            | .open += [$slice.to] | .deepest = ([.deepest, (.open | length)] | max)))
        | [any(.crossed), (map(.deepest) | max)]' "[false,$(reported '.interrupts | map(.depth) | max')]" perfetto
}

test_a_pftrace_file_has_the_events_of_the_json() {
    local python=${PERFETTO_PYTHON:-python3}
    # By their ends and their cycles, since a slice that begins with the one around it is a nanosecond later.
    local events='[.traceEvents[] | select(.ph != "M")
        | [((.ts + (.dur // 0)) * 1000 | round), ((.dur // 0) * 72 | round), .cat, .name, .tid,
        (.args // {} | del(..| nulls) | if .value then .value |= (. * 1e9 | round) else . end)]] | sort | .[]'
    "$python" -c 'import perfetto.protos' 2>/dev/null || skip 'Perfetto is absent: pip install perfetto, or set PERFETTO_PYTHON'
    prepare --lost 10 --delayed 20
    export_as perfetto
    run 0 export --format perfetto -o run.pftrace "${INPUT[@]}"
    "$python" "$TOP_SRCDIR/tests/cli/read_pftrace.py" run.pftrace >read.json
    expect_json '[.traceEvents[].cat] | contains(["interrupt", "nesting", "task", "sample", "gap", null])' true read.json
    diff <(jq -cS "$events" perfetto) <(jq -cS "$events" read.json)
}

test_perfetto_under_loss_and_in_a_range() {
    prepare --lost 10 --delayed 20
    export_as perfetto
    expect_perfetto_like_the_report
    expect_json '[.traceEvents[] | select(.cat == "unmeasured")] | length > 10 and all(has("dur") | not)' true perfetto
    report --time 20ms,50ms
    export_as perfetto --time 20ms,50ms
    expect_perfetto_like_the_report
    expect_json '[.traceEvents[] | .ts // empty] | [min >= 20000, max <= 50000]' '[true,true]' perfetto
}

test_perfetto_has_console_lines_also_from_a_saved_snapshot() {
    need_program jq
    local line='[.traceEvents[] | select(.cat == "console") | [.ts, .name]][5]' source at words
    for source in --demo "$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop"; do
        INPUT=("$source") at=1830597 words=224
        [[ $source != --demo ]] || INPUT+=(--time ',2s') at=1889971 words=222
        export_as perfetto
        expect_json "$line | [(.[0] | round), .[1]]" "[$at,\"196 frames, $words stack words free\"]" perfetto
        report
        expect_json '[.traceEvents[] | select(.cat == "interrupt") | .args.self_cycles] | add' \
            "$(reported '[.interrupts[].self_cycles.total] | add')" perfetto
    done
}

test_without_a_clock_or_timestamps_it_says_so() {
    prepare
    run 0 export --format perfetto -o perfetto trace.bin
    expect_match err 'a cycle is shown as a nanosecond'
    expect_json '.traceEvents[0].args.name' '"trace.bin (1 ns stands for 1 cycle)"' perfetto
    prepare --no-timestamps
    run 3 export --format perfetto -o other trace.bin
    expect_match err 'no timeline to export'
    expect_equal "$(echo other*)" 'other*'
}

test_callgrind() {
    need_program callgrind_annotate valgrind
    prepare
    export_as callgrind
    callgrind_annotate --threshold=100 --auto=yes --show-percs=no --include="$TOP_SRCDIR" callgrind 2>warnings | tr -d , >annotated
    expect_equal "$(cat warnings)" ''
    expect_match annotated "^ *$(reported '.packets.pc_sample + .packets.sleep_sample') +PROGRAM TOTALS"
    expect_match annotated "^ *$(reported '.functions[] | select(.name == "fir_filter") | .samples') +.*simple\.c:fir_filter"
    local line
    line=$(reported '.lines[0].line')
    grep -F -- "$(sed -n "${line}p" "$TOP_SRCDIR/tests/fixtures/simple.c" | tr -d ,)" annotated >hottest
    expect_match hottest "^ *$(reported '.lines[0].samples') "
    expect_match callgrind "^0x8[0-9a-f]{6} $line [0-9]+$"
}

test_folded_and_flamegraph() {
    need_program xmllint libxml2-utils
    prepare
    export_as folded
    expect_equal "$(awk '!/^#/ { split($1, frames, ";"); sum[frames[1]] += $NF } END { for (name in sum) print name, sum[name] }' folded | sort)" \
        "$(reported '.contexts[] | "\(.name) \(.samples)"' | sort)"
    expect_match folded '^control_task;Reset_Handler;fir_filter;[a-z_]+ [0-9]+$'
    export_as flamegraph
    xmllint --xpath '//*[local-name() = "title"]/text()' flamegraph >titles
    expect_match titles "^all \($(reported '.packets.pc_sample + .packets.sleep_sample') samples, 100\.00%\)$"
    expect_match titles "^fir_filter \($(reported '.functions[] | select(.name == "fir_filter") | .samples') samples"
    expect_no_match flamegraph 'href|src='
}

test_csv() {
    prepare --lost 5
    export_as csv
    read_csv
    local of='def of(table): map(select(.table == table));'
    expect_json "$of"'of("interrupts") | map([.name, (.count, .self_total_cycles, .wall_max_cycles | tonumber)])' \
        "$(reported '.interrupts | map([.name, .count, .self_cycles.total, .wall_cycles.max])')" csv.json
    expect_json "$of"'of("tasks") | map([.name, (.cycles | tonumber)])' "$(reported '.tasks | map([.name, .cycles])')" csv.json
    expect_json "$of"'[of("functions"), of("lines") | map(.samples | tonumber) | add]' \
        "$(reported '[.packets.pc_sample + .packets.sleep_sample, ([.lines[].samples] | add)]')" csv.json
    expect_json '.[0].lower_bounds | contains("count") and contains("self_max_cycles")' true csv.json
    export_as csv --table lines
    expect_equal "$(head -n 1 csv)" $'name,file,line,load,samples,share,estimates,lower_bounds,errors\r'
}

test_only_keeps_an_interrupt_and_a_task() {
    prepare
    local only=(--only 'IRQ 28' --only logger_task) kept
    kept=$(reported '[.contexts[] | select(.name == "TIM2_IRQHandler" or .name == "logger_task") | .samples] | add')
    export_as folded "${only[@]}"
    expect_match err "wrote $kept samples to folded, and skipped $(reported ".packets.pc_sample + .packets.sleep_sample - $kept")\."
    expect_no_match folded control_task
    export_as perfetto "${only[@]}"
    expect_json '[.traceEvents[] | select(.ph == "X") | .name] | unique' \
        '["ADC_IRQHandler ran","Reset_Handler","TIM2_IRQHandler","crc_block","logger_task"]' perfetto
    export_as csv "${only[@]}"
    expect_no_match csv 'fir_filter|ADC'
    run 3 export --format csv -o other "${INPUT[@]}" --only TIM3_IRQHandler
    expect_match err 'no interrupt or task of that name'
}

test_odd_names_survive_every_format() {
    need_program callgrind_annotate valgrind
    need_program xmllint libxml2-utils
    need_program arm-none-eabi-objcopy binutils-arm-none-eabi
    prepare
    local odd='=a"b,c<d>;e&f'\''é]]>' name renames=()
    for name in TIM2_IRQHandler control_task fir_filter; do renames+=(--redefine-sym "$name=$odd$name"); done
    arm-none-eabi-objcopy "${renames[@]}" --redefine-sym $'crc_block=(1) \033[2J\nx\xff' "$ELF" odd.elf
    INPUT=(trace.bin odd.elf --clock 72M --tasks dwt:0)
    for name in "${FORMATS[@]}"; do LC_ALL=C export_as "$name"; done
    jq -r '.traceEvents[] | .name' perfetto | sort -u >from-perfetto
    read_csv
    jq -r '.[].name' csv.json >from-csv
    xmllint --xpath 'string(/)' flamegraph >from-flamegraph
    callgrind_annotate --threshold=100 --auto=no callgrind >from-callgrind
    sed 's/\\x3b/;/g' folded >from-folded
    for name in perfetto csv flamegraph callgrind folded; do
        grep -qF -- "${odd}fir_filter" "from-$name" || fail "$name lost a name"
        grep -qF -- "${odd}TIM2_IRQHandler" "from-$name" || fail "$name lost a name"
        grep -qF -- '(1) \x1b[2J\x0ax\xff' "from-$name" || fail "$name lost an escape"
    done
    expect_no_match from-csv '^[=+@-]'
    expect_equal "$(grep -F control_task folded | head -n 1 | tr -cd ';')" ';;'
}

test_raw_takes_the_frames_off() {
    prepare
    local framing
    for framing in itm tpiu oflow two-cores; do
        make_trace --elf "$ELF" --cycles 6000000 --framing "$framing" >framed.bin
        run 0 export --format raw -o - framed.bin
        cmp out trace.bin
    done
    run 0 export --format raw -o - --stream 1 - <framed.bin
    cmp out trace.bin
    run 3 export --format raw -o - --stream 9 framed.bin
    expect_match err 'no stream 9'

    report --time 20ms,50ms
    run 0 export --format raw -o cut.bin --clock 72M --time 20ms,50ms framed.bin
    run 0 report --json cut.bin
    expect_json '.packets | [.exception, .pc_sample, .invalid]' "$(reported '.packets | [.exception, .pc_sample, .invalid]')"
}

# deframe FILE FIRST-WHOLE-FRAME STREAM: by the formatter's description alone.
deframe() {
    python3 - "$@" <<'END'
import sys
data, wanted = bytes(-int(sys.argv[2]) % 16) + open(sys.argv[1], "rb").read(), int(sys.argv[3])
stream, kept = 0, bytearray()
for at in range(0, len(data) - 15, 16):
    frame = data[at:at + 16]
    for pair in range(8):
        first, flag, owner = frame[2 * pair], frame[15] >> pair & 1, stream
        if first & 1:
            stream = first >> 1
            owner = owner if flag else stream
        elif stream == wanted:
            kept.append(first | flag)
        if pair < 7 and owner == wanted:
            kept.append(frame[2 * pair + 1])
sys.stdout.buffer.write(kept)
END
}

test_raw_gives_an_etm_stream_from_silicon() {
    need_captures
    need_program python3
    run 0 export --format raw --stream 2 -o - "$CAPTURES/silicon/lpc1769-etm-only.bin"
    deframe "$CAPTURES/silicon/lpc1769-etm-only.bin" 5 2 | cmp - out
    run 0 export --format raw --stream 2 -o - "$CAPTURES/silicon/stm32f105-tpiu.bin"
    deframe "$CAPTURES/silicon/stm32f105-tpiu.bin" 0 2 | cmp - out
}

test_nothing_is_lost_or_left_half_written() {
    prepare
    local format
    echo precious >taken
    for format in "${FORMATS[@]}"; do
        run 3 export --format "$format" -o taken "${INPUT[@]}"
        expect_match err 'exists already'
        run 2 export --format "$format" -o ./trace.bin --force "${INPUT[@]}"
        run 3 export --format "$format" -o /dev/full "${INPUT[@]}"
        expect_match err 'No space left'
    done
    for format in perfetto flamegraph csv raw; do
        (ulimit -f 1 && run 3 export --format "$format" -o taken --force "${INPUT[@]}")
        expect_match err 'File too large'
    done
    expect_equal "$(cat taken) $(echo taken*)" 'precious taken'
    run 2 export -o new "${INPUT[@]}"
    run 2 export --format pdf -o new "${INPUT[@]}"
    run 2 export --format csv "${INPUT[@]}"
    run 3 export --format csv -o missing/new "${INPUT[@]}"
}

test_a_live_source_is_exported_at_ctrl_c() {
    prepare
    mkfifo pipe
    "$ITMTOP" export --format folded -o folded "${INPUT[@]/trace.bin/pipe}" 2>err &
    exec 3>pipe
    # More than a pipe holds, so most of it has been read when this ends.
    cat trace.bin trace.bin trace.bin trace.bin trace.bin >&3
    [[ ! -e folded ]] || fail 'the export has its name before it is whole'
    kill -TERM $!
    wait $!
    expect_match folded '^control_task;Reset_Handler;fir_filter'
}

test_a_terminal_gets_progress() {
    need_program script bsdutils
    prepare
    script -qec "'$ITMTOP' export --format perfetto -o perfetto trace.bin --clock 72M" typescript >/dev/null
    expect_match typescript 'Writing: [0-9]+% .*wrote [0-9]+ events'
}

run_tests "$@"
