#!/bin/bash
# Thirty days at 480 MHz, through every command. make-month.c says what happens in them.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/../screen/tmux.sh"

SECOND=480000000
HOUR=$((3600 * SECOND))
MONTH=$((720 * HOUR))
RUNS=$((2000 * 720 * 3600))
TIME=(--clock 480M --tasks dwt:0 --timestamp-bias 0)

# A prescaler of 64 needs that many fewer timestamps.
make_long() {
    need_fixture
    need_program jq
    "$TOP_BUILDDIR/tests/soak/make-month" time 64 >long.bin
    run 0 record "${TIME[@]}" --timestamp-prescaler 64 long.bin "$ELF" -o long.itmtop
}

make_busy() {
    need_fixture
    need_program jq
    "$TOP_BUILDDIR/tests/soak/make-month" counts busy.itmtop "$ELF"
}

# expect_percentiles FILTER P50 P99: within the 0.8% that is promised.
expect_percentiles() {
    expect_json "$1 | [.p50 / $2, .p99 / $3] | map(. - 1 | fabs < 0.008)" '[true,true]'
}

# jq writes large numbers with an exponent, so it compares them itself.
expect_numbers() {
    expect_json "[$1] | if . == [$2] then true else . end" true
}

test_times_are_right_to_the_cycle() {
    need_fixture
    need_program jq
    "$TOP_BUILDDIR/tests/soak/make-month" time 1 >long.bin
    run 0 report --json "${TIME[@]}" long.bin "$ELF"
    local adc=$((72 * 145 * SECOND)) tim2=$((6400 * (7 * 5050 + 210)))
    expect_numbers '.cycles, .thread_cycles, .unknown_cycles, .seconds' "$MONTH, $((MONTH - adc - tim2)), 0, 2592000"
    expect_numbers '.interrupts[].self_cycles | .total, .min, .max' \
        "$adc, $((10 * SECOND)), $((19 * SECOND)), $tim2, 6400, 640000"
    expect_percentiles '.interrupts[0].self_cycles' $((14 * SECOND)) $((19 * SECOND))
    expect_percentiles '.interrupts[1].self_cycles' $((49 * 6400)) $((99 * 6400))
    expect_numbers '.interrupts[0] | .jitter_cycles, (.period_cycles | .total, .p99)' "0, $((719 * HOUR)), $HOUR"
    expect_numbers '.tasks[1] | .cycles, .slice_cycles.max, .longest_away_cycles' \
        "$((MONTH * 3 / 4)), $((HOUR * 3 / 4)), $((HOUR / 4))"
    expect_numbers '.calls[0].longest_cycles, .spans[0].busy_cycles, .spans_idle.cycles' \
        "$((719 * HOUR)), $((719 * HOUR)), $HOUR"
}

test_times_in_text_listings_and_budgets() {
    make_long
    run 0 report long.itmtop
    expect_match out "^Length +2592000 s, $MONTH cycles"
    expect_match out 'ADC_IRQHandler +~0.4% +0.1% +720 +720 +1.0/h +~3600 s'
    run 0 report --json --time "1234567cycles,$((MONTH - HOUR))cycles" long.itmtop
    expect_numbers '.cycles, .seconds' "$((719 * HOUR - 1234567)), 2588399.997"
    run 0 graph long.itmtop
    expect_match out ' 2588400000000.000 us +\| +fir_filter'
    run 0 decode --exceptions --time 719h, long.itmtop
    expect_match out "^$((719 * HOUR + 21 * SECOND)) 2588421.000000000 .* exit +ADC_IRQHandler after 19.0 s"
    run 1 check --json --limit 'ADC_IRQHandler.max < 19.1s' --limit 'ADC_IRQHandler.max < 18.9s' \
        --limit 'logger_task.slice < 2701s' long.itmtop
    expect_json '[.rules[] | .result, .value]' '["passed",19,"broken",19,"passed",2700]'
}

test_times_in_exports() {
    make_long
    run 0 export --format perfetto -o - long.itmtop
    expect_numbers '.traceEvents[] | select(.cat == "call" or .cat == "span") | .dur, .args.wall_cycles' \
        "2588400e6, $((719 * HOUR)), 2588400e6, $((719 * HOUR))"
    expect_match out '"name":"ADC_IRQHandler","ts":2588402000000.000,"dur":19000000.000'
    run 0 export --format csv --table interrupts -o - long.itmtop
    expect_match out "^\"ADC_IRQHandler\",34,,720,0.000277778,.*,$((719 * HOUR)),$HOUR,"
    need_program babeltrace2
    run 0 export --format ctf -o ctf long.itmtop
    babeltrace2 --clock-seconds ctf >events
    expect_match events "^\[2588421.000000000\] .* interrupt_exit: .* self_cycles = $((19 * SECOND)),"
    expect_match events "^\[2588440.* function_return: .* wall_cycles = $((719 * HOUR)),"
}

test_counts_pass_32_bits() {
    make_busy
    run 0 report --json busy.itmtop
    expect_numbers '.cycles, .context_switches, .packets.pc_sample, (.functions[] | .samples, .share)' \
        "$MONTH, $((2 * RUNS)), $((4 * RUNS)), $((3 * RUNS)), 0.75, $RUNS, 0.25"
    expect_numbers '.interrupts[0] | .count, .measured, .rate_hz, (.self_cycles | .total, .mean, .max)' \
        "$RUNS, $RUNS, 2000, $((5050 * RUNS)), 5050, 10000"
    expect_percentiles '.interrupts[0].self_cycles' 5000 9900
    run 0 report busy.itmtop
    expect_match out "TIM2_IRQHandler +2.1% +$RUNS +$RUNS +2.0k/s"
    run 1 check --json --limit "TIM2_IRQHandler.count <= $RUNS" --limit "TIM2_IRQHandler.count < $RUNS" \
        --limit 'crc_block.share < 85%' --limit 'crc_block.share < 75.01%' busy.itmtop
    # The samples keep in step with the interrupt, which no number of them makes up for.
    expect_json '[.rules[].result]' '["passed","broken","passed","unproved"]'
    run 0 export --format folded -o - busy.itmtop
    expect_match out "^logger_task;Reset_Handler;crc_block $((3 * RUNS))\$"
    run 0 export --format callgrind -o - busy.itmtop
    expect_match out "^totals: $((4 * RUNS))\$"
    run 0 export --format flamegraph -o - busy.itmtop
    expect_match out "crc_block \($((3 * RUNS)) samples, ~75.00% ±6.4%\)"
}

test_two_months_are_compared() {
    make_long
    make_busy
    run 0 diff --json long.itmtop busy.itmtop
    expect_numbers '.a.cycles, .b.samples, (.interrupts[0].self_cycles.max | .a, .change)' \
        "$MONTH, $((4 * RUNS)), 640000, -630000"
    expect_json '[.load.interrupts, .interrupts[0].self_cycles.mean, (.tasks[] | select(.name == "logger_task").load)
        | .within_noise]' '[false,false,true]'
}

test_the_screen_and_what_it_saves() {
    make_long
    make_busy
    open_terminal 100 30
    type_line './top long.itmtop -d 1h; ./top busy.itmtop'
    see ' REPLAY '
    prompt J 31d
    see 'ENDED +since start +720:00:00' 'ADC_IRQHandler +~0.4% +720 +1.0/h +~14.5 s +~1(8.9|9.0) s +~19.0 s' \
        'logger_task +~75.0% +1.0/h +~2700 s'
    press 5 End
    see 'At 2592000(\.0*)? s'
    press N
    see 'At 2588421(\.0*)? s'
    press 6
    see '2590200.000000 s +ok'
    press w C-u
    type_line saved.itmtop
    eventually test -s saved.itmtop
    press Q
    see 'SNAPSHOT .* 720:00:00' '21G samples'
    press 3
    see "logger_task +75.0% +2.0k/s +$RUNS "
    run 0 report --json long.itmtop
    mv out whole
    run 0 report --json saved.itmtop
    diff whole out
}

run_tests "$@"
