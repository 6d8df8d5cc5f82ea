#!/bin/bash
# The calls and spans of firmware that uses itmtop.h are the board's own, in each place that shows them.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

FIXTURES=$TOP_SRCDIR/tests/fixtures/instrumented
DEFAULT_PORTS=$((1 << 27 | 1 << 28 | 1 << 30))

# boot [FLAG...]: builds app.elf, and starts a board with it.
# The probe is one that reports its losses. On an ST-Link, a delay of the host as a burst of work ends is taken for one.
boot() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    local gcc=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -g -ffreestanding -nostdlib -Wall -Wextra -Werror -I"$TOP_SRCDIR")
    "${gcc[@]}" -finstrument-functions -c "$FIXTURES/work.c"
    "${gcc[@]}" "$@" -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o app.elf work.o "$FIXTURES/kernel.c"
    start_rig "${PROBE:-cmsis-dap}" --patient --firmware app.elf --do 'fifo 4096' --do follow-calls --do "task-pointer $(address current_task)"
}

address() {
    arm_nm app.elf | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

tell_board() {
    boardctl "$@" >/dev/null
}

attach() {
    start_live app.elf --clock 16M "$@"
    await_report '[.tasks[].name] | sort == ["control", "logger"]'
}

await_rounds() {
    eventually expect_board "peek $(address order)" . 0
}

# work ROUNDS
work() {
    tell_board poke "$(address order)" "$1"
    await_rounds
}

# Leaves the whole of the work in run.itmtop, its live report in out, and the truth in calls.json.
detach() {
    pause=await_more_recording eventually recorded_mark "$(boardctl mark)"
    stop_live INT
    boardctl calls >calls.json
}

truth_of() {
    jq -cr -L "$TOP_SRCDIR/tests/board" "include \"call_ledger\"; $1" calls.json
}

# against_calls FILTER VALUE: the filter sees the report as . and the ledger of calls as $ledger.
against_calls() {
    expect_equal "$(jq -c -L "$TOP_SRCDIR/tests/board" --slurpfile ledgers calls.json \
        "include \"call_ledger\"; \$ledgers[0] as \$ledger | $1" out)" "$2"
}

expect_the_true_figures() {
    against_calls reported_calls "$(truth_of true_calls)"
    against_calls reported_spans "$(truth_of true_spans)"
    against_calls '.cycles - .spans_idle.cycles' "$(truth_of busy)"
}

# From the bare bytes, since a board that trails the host's clock seems to stop its own in sleep.
expect_all_exact() {
    run 0 export run.itmtop --format raw -o swo.bin
    run 0 report --json swo.bin app.elf
    expect_the_true_figures
    expect_json '[.calls, .spans, .spans_idle | .. | .certainty? | values[] | values] | unique' '["exact"]'
    expect_json '[(.calls | length), all(.calls[], .spans[]; .count == .measured)]' '[8,true]'
}

# Each time of each function and unit is proved to be at most the truth, and not to be under it.
expect_the_limits() {
    truth_of 'def limits($name; $times): ({min: min, max: max, mean: (add / length)} | to_entries[]) as $it
            | ("<=", "<") | "\($name).\($times)\($it.key)\(.)\($it.value)cy";
        (finished | group_by(.name)[] | "function:\(.[0].name)" as $name
            | (map(.inclusive) | limits($name; "")), (map(.wall) | limits($name; "wall."))),
        (map(select(.unit)) | group_by(.unit)[] | "span:\(.[0].unit)" as $name | operations | limits($name; ""))' >limits
    run 1 check --json swo.bin app.elf --limits limits
    expect_json '[.rules | length > 100, ([.[] | [(.rule | contains("<=")), .result]] | unique)]' \
        '[true,[[false,"broken"],[true,"passed"]]]'
}

# graph OPTION...: leaves in the file durations a line "NAME CYCLES" for each call that it timed.
graph() {
    run 0 graph run.itmtop --tail "$@"
    awk '$0 ~ / us +\|/ { split($0, halves, "|"); n = split(halves[1], left, " "); gsub(/[^A-Za-z0-9_]/, "", halves[2])
        printf "%s %.0f\n", halves[2], left[n - 1] * 16 }' out | sort >durations
}

# true_durations CONDITION
true_durations() {
    truth_of "finished[] | select($1) | \"\(.name) \(.wall)\"" | sort
}

expect_durations() {
    [[ -s durations ]] || fail "the graph has no call"
    true_durations "$1" | diff - durations
}

expect_the_graph() {
    graph
    expect_durations true
    expect_match out '^ +control => (logger|ADC_IRQHandler)$'
    expect_match out '\|      spin\(\);$'
    graph -g checksum
    expect_durations '.name == "checksum" or .caller == "checksum"'
    graph --depth 1
    expect_durations '.caller == ""'
    graph --min-duration 5000cycles
    expect_durations '.wall >= 5000'
    graph --min-duration 250us
    expect_durations '.wall >= 4000'
    graph --only TIM2_IRQHandler
    expect_durations '.exception == 44'
    run 0 graph run.itmtop --only ADC_IRQHandler
    expect_match out '\|  }$'
    run 0 graph run.itmtop --summary
    expect_no_match out '\|'
    expect_match out " $(truth_of 'true_calls[] | select(.name == "fibonacci") | .count') .* fibonacci$"
}

export_as() {
    run 0 export run.itmtop --format "$@" -o -
}

expect_the_exports() {
    local self
    self=$(truth_of 'true_calls[] | "\(.name) \(.self)"')
    export_as folded
    expect_equal "$(awk '{ n = split($1, names, ";"); sum[names[n]] += $2 } END { for (name in sum) print name, sum[name] }' out | sort)" "$self"
    export_as folded --samples
    expect_match out 'sleep'
    export_as flamegraph
    tr -d , <out >plain
    expect_match plain "<title>all[^0-9]*$(truth_of '[finished[].self] | add') cycles"
    export_as csv --table calls
    expect_equal "$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next } { print $at["name"], $at["cycles"] }' out |
        tr -d '"' | sort)" "$self"
    export_as csv --table spans
    expect_match out "^\"dma\",.*,$(truth_of 'true_spans[0].busy'),"
    export_as csv --table counters
    expect_match out "^\"bytes\",.*\"dma\",$(truth_of 'true_spans[0].counters[0].amount'),"
    export_as perfetto
    expect_perfetto
    command -v callgrind_annotate >/dev/null || return 0
    export_as callgrind
    expect_equal "$(callgrind_annotate --threshold=100 --auto=no out | sed -nE 's/,//g; s/^ *([0-9]+) .*work\.c:([A-Za-z0-9_]+).*/\2 \1/p' | sort)" "$self"
}

expect_perfetto() {
    against_calls '[.traceEvents[] | select(.cat == "call") | [.name, .args.wall_cycles, .args.own_cycles]] | sort' \
        "$(truth_of 'finished | map([.name, .wall, .inclusive]) | sort')"
    against_calls '[.traceEvents[] | select(.cat == "span") | .args.wall_cycles] | sort' \
        "$(truth_of '[edges | group_by(.unit)[] | operations[]] | sort')"
    expect_json '[.traceEvents[] | select(.name == "dma: bytes") | .args[]] | max' "$(truth_of 'true_spans[0].counters[0].amount')"
}

# As if bytes had vanished from the middle of the first address, and others had taken their place.
expect_no_row_for_a_spliced_address() {
    LC_ALL=C perl -0777 -pe 's/(\xf3..)\x00\x08/$1\x77\x33/s' swo.bin >spliced.bin
    ! cmp -s swo.bin spliced.bin || fail "no address was found"
    run 0 report --json spliced.bin app.elf
    against_calls 'reported_calls | beyond($ledger | true_calls; "count", "longest")' '[]'
}

expect_the_screen() {
    command -v tmux >/dev/null && [[ -f $ELF ]] || return 0
    open_terminal 100 24
    type_line './top run.itmtop'
    see ' REPLAY | ENDED '
    prompt J 1h
    see ' ENDED +since start'
    press 7
    see '7 Calls' " $(truth_of 'true_calls[] | select(.name == "fibonacci") | .count') .* fibonacci "
    press 8
    see '8 Spans' "dma .* $(truth_of 'true_spans[0].count') " 'dma.* hits' 'all idle'
    press 6
    see 'all done$|all done +│'
}

test_calls_and_spans_are_the_ledgers_everywhere() {
    boot
    note_registers
    attach --ports 0
    expect_board registers .ITM_TER $((DEFAULT_PORTS | 1))
    work 30
    local first
    first=$(boardctl mark)
    boardctl calls >before.json
    work 20
    detach
    expect_registers_restored
    expect_no_harm
    expect_the_true_figures
    expect_equal "$(truth_of '[finished[] | select(.wall > .inclusive) | .exception] | unique')" '[0,44]'
    mv out live.json
    run 0 report --json run.itmtop
    diff live.json out
    expect_all_exact
    expect_the_limits
    expect_no_row_for_a_spliced_address
    expect_the_graph
    expect_the_exports
    stop_rig
    expect_the_screen
    graph --time ",$(mark_time "$first")cycles"
    cp before.json calls.json
    expect_durations true
}

test_other_ports_are_found_in_the_elf_file() {
    boot -DITMTOP_CALL_PORT=3 -DITMTOP_SPAN_PORT=30 -DITMTOP_TASK_PORT=9 -flto
    attach
    expect_board registers .ITM_TER $((1 << 3 | 1 << 30 | 1 << 9))
    work 10
    detach
    expect_the_true_figures
    expect_all_exact
}

test_no_hooks_leaves_the_ports_off() {
    boot
    start_live app.elf --clock 16M --no-hooks
    eventually expect_board registers '.ITM_TCR % 2' 1
    work 10
    detach
    expect_json '[.calls, .spans, .spans_idle, .packets.instrumentation]' '[[],[],null,1]'
}

test_orbstats_hooks() {
    boot -DORBSTAT "$FIXTURES/orbstat_hooks.c"
    attach --ports 30
    work 10
    detach
    expect_the_true_figures
    expect_all_exact
}

slow_test_firmware_that_sets_trace_up_itself() {
    boot -DSETS_UP
    attach --no-setup --baud 2M
    work 10
    detach
    expect_the_true_figures
    expect_all_exact
    expect_json '.packets | .pc_sample + .sleep_sample > 10' true
    expect_board log .writes 0
}

# The smallest FIFO holds a sample beside a record, but not always its timestamp too.
test_late_timestamps_change_no_figure() {
    boot
    attach --baud 2M --sample-period 4096
    tell_board poke "$(address undisturbed)" 1
    work 1
    tell_board mark
    tell_board fifo 16
    work 60
    detach
    expect_board status '[.late_timestamps > 20, .overflows]' '[true,0]'
    expect_the_true_figures
    graph
    expect_durations true
}

expect_nothing_false() {
    against_calls 'reported_calls | beyond($ledger | true_calls; "count", "longest")' '[]'
    against_calls 'reported_spans | beyond($ledger | true_spans; "count", "longest")' '[]'
    against_calls '[reported_spans[] | .name as $unit | .counters
        | beyond($ledger | true_spans[] | select(.name == $unit) | .counters; "amount", "whole")[]]' '[]'
    against_calls '.calls |= map(select(.certainty.total_self_cycles == "at-least"))
        | reported_calls | beyond($ledger | true_calls; "self", "inclusive")' '[]'
    expect_json '[.calls[], .spans[] | .certainty[] | values] | index("exact")' null
    graph
    expect_match out '^# trace lost'
    [[ -s durations ]] || fail "the graph has no call"
    expect_equal "$(true_durations true | comm -13 - durations)" ''
    export_as folded
    awk '{ n = split($1, names, ";"); for (i = 3; i <= n; i++) print names[i - 1], names[i] }' out | sort -u >callers
    expect_equal "$(truth_of 'finished[] | "\(.caller) \(.name)"' | sort -u | comm -13 - callers)" ''
}

slow_test_overflow_makes_up_nothing() {
    boot
    attach --baud 2M --sample-period 2048
    tell_board fifo 24
    work 25
    tell_board fifo 4096
    detach
    expect_json '.losses.overflows > 10' true
    expect_nothing_false
}

# Each overrun takes 101 bytes, and so cuts records at all sorts of places.
slow_test_overruns_make_up_nothing() {
    boot
    attach --baud 4M
    work 5
    pause=await_more_recording eventually recorded_mark "$(boardctl mark)"
    for _ in 1 2 3 4; do
        tell_board poke "$(address order)" 10
        tell_board run 10
        tell_board overrun
        await_rounds
    done
    await_report '.losses.probe_overruns > 0'
    stop_live INT
    boardctl calls >calls.json
    expect_nothing_false
}

test_a_port_that_the_firmware_turns_off_is_a_loss() {
    boot
    attach
    work 2
    pause=await_more_recording eventually recorded_mark "$(boardctl mark)"
    tell_board poke 0xe0000e00 0
    eventually expect_board registers .ITM_TER $DEFAULT_PORTS
    detach
    expect_json "[$(has overwritten), ([.calls[], .spans[] | .certainty.count] | unique)]" '[true,["at-least"]]'
}

# How long the hooks of ten rounds kept the core.
cycles_in_hooks() {
    local first
    first=$(boardctl mark)
    work 10
    boardctl ledger "$first" | jq '[.functions[] | select(.name | test("^__cyg|span_")) | .cycles] | add'
}

test_the_firmware_runs_on_when_nobody_listens() {
    PROBE=none boot -DITMTOP_POLL_LIMIT=5000
    local demcr=0xe000edfc lock=0xe0000fb0 ter=0xe0000e00 tcr=0xe0000e80 quick=50000
    tell_board ports-stuck on
    (($(cycles_in_hooks) < quick)) || fail "it waited with trace off"
    tell_board poke $demcr $((1 << 24))
    tell_board poke $lock 0xc5acce55
    tell_board poke $ter $((DEFAULT_PORTS | 3))
    (($(cycles_in_hooks) < quick)) || fail "it waited with the ITM off"
    tell_board poke $ter 0
    tell_board poke $tcr 1
    tell_board poke $ter $((1 << 28 | 1 << 30 | 3))
    tell_board poke $demcr 0
    (($(cycles_in_hooks) < quick)) || fail "it waited with only TRCENA off"
    tell_board poke $demcr $((1 << 24))
    tell_board poke $ter $((DEFAULT_PORTS | 3))
    tell_board poke $lock 0
    (($(cycles_in_hooks) > quick)) || fail "it did not wait for a full port"
    expect_board registers .ITM_TER 2
    (($(cycles_in_hooks) < quick)) || fail "it waited for a full port again"
}

run_tests "$@"
