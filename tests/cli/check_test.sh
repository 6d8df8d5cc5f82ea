#!/bin/bash
# check, on trace whose truth is known.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

READ=(--clock 72M --tasks dwt:0)

# judge STATUS VERDICTS ARGUMENT...: each verdict is "passed", "broken" or why the rule is unproved.
judge() {
    run "$1" check --json "${@:3}"
    expect_json '[.rules[] | .reason // .result] | join(" ")' "\"$2\""
}

test_limits_are_kept_to_the_cycle() {
    make_trace --truth truth.json >trace.bin
    jq -r '.interrupts[] | select(.number == 44) | "IRQ 28.max<=\(.self_cycles.max)cycles",
        "IRQ28.min>=\(.self_cycles.min)cycles", "IRQ 28.count<=\(.count)", "IRQ 28.count>=\(.count)"' truth.json >rules
    judge 0 'passed passed passed passed' trace.bin --limits rules
    tr -d = <rules >strict
    judge 1 'broken broken broken broken' trace.bin --limits strict
    expect_json '[.format, .passed, .rules[1].file, .rules[1].line, .rules[1].unit]' '[1,false,"strict",2,"cycles"]'
}

test_every_figure_is_the_reports() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    run 0 report --json "${READ[@]}" trace.bin "$ELF"
    jq '(.interrupts[3] | (.self_cycles, .wall_cycles, .period_cycles | .max, .min, .p50, .p99), .jitter_cycles,
            .self_cycles.total / .measured, .load, .rate_hz),
        (.tasks[] | select(.name == "control_task") | .load, .slice_cycles.max, .longest_away_cycles, .switches, .switch_rate_hz),
        (.functions[] | select(.name == "fir_filter") | .share, .share), (.load | .interrupts, .sleep, 1 - .sleep)' out >want
    printf '%s\n' TIM2_IRQHandler.{{,wall.,period.}{max,min,p50,p99}'>1cy',{jitter,mean}'>1cy','load>1%','rate>1Hz'} \
        control_task.{'load>1%',{slice,away}'>1cy','switches>1','rate>1'} {fir_filter.{load,share},{irq,sleep,cpu}.load}'>1%' >rules
    run 0 check --json "${READ[@]}" trace.bin "$ELF" --limits rules
    expect_json "[[.rules[].value], $(jq -cs . want)] | transpose | [length, all(.[0] / .[1] - 1 | fabs < 1e-8)]" '[26,true]'
}

test_the_mean_time_away_is_in_every_output() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    local input=("${READ[@]}" trace.bin "$ELF") old=$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop mean
    run 0 report --json "${input[@]}"
    mean=$(jq '.tasks[] | select(.name == "control_task").mean_away_cycles' out)
    run 0 check "${input[@]}" --limit "control_task.away.mean<$((mean + 1))cy" --limit "control_task.away.mean>$((mean - 1))cy"
    run 0 export --format csv --table tasks -o - "${input[@]}"
    expect_match out "^\"control_task\",.*,$mean"$'\r$'
    run 0 report "${input[@]}"
    expect_match out 'LONGEST AWAY +MEAN AWAY$'

    run 0 report --json "$old"
    expect_json '[.tasks[] | .mean_away_cycles, .certainty.mean_away_cycles] | [length, unique]' '[8,[null]]'
    judge 1 not-measured "$old" --limit 'control.away.mean<1s'
}

test_text_shows_each_value_and_why_a_rule_is_unproved() {
    make_trace >trace.bin
    run 1 check "${READ[@]}" trace.bin --limit 'IRQ 28.max<50µs' --limit 'irq.load<10%' --limit 'nobody.max<1s'
    expect_match out '^ok +IRQ 28.max<50µs +36\.4 µs +interrupt$'
    expect_match out '^BROKEN +irq.load<10% +13\.[0-9]%'
    expect_match out '^UNPROVED +nobody.max<1s +-$'
    expect_match out 'Nothing of this name'
    expect_match out '^1 of 3 rules passed, 1 broken, 1 unproved\.$'
    expect_no_match out '.{101}'
    LC_ALL=C run 0 check "${READ[@]}" trace.bin --limit 'IRQ 28.max<50µs'
    expect_match out 'max<50us +36\.4 us'
    LC_ALL=C expect_no_match out '[^ -~]'
}

test_loss_needs_the_allowance_that_the_message_names() {
    local fault percent
    for fault in --lost --delayed; do
        make_trace $fault 3 >trace.bin
        judge 1 'unmeasured broken' "${READ[@]}" trace.bin --limit 'IRQ 28.max<50us' --limit 'IRQ 28.max<20us'
        percent=$(jq -r '.rules[0].message | capture("--allow-unmeasured (?<n>[0-9.]*[0-9])").n' out)
        judge 0 passed "${READ[@]}" trace.bin --limit 'IRQ 28.max<50us' --allow-unmeasured "$percent%"
        judge 1 unmeasured "${READ[@]}" trace.bin --limit 'IRQ 28.max<50us' --allow-unmeasured 0.1
    done
}

test_an_allowance_judges_by_what_was_measured() {
    make_trace --delayed 300 >trace.bin
    run 0 report --json "${READ[@]}" trace.bin
    expect_json '.interrupts[] | select(.number == 44).self_cycles | [.mean, .p99]' '[null,null]'
    printf '%s\n' 'IRQ 28.mean<30us' 'IRQ 28.p99<37us' 'IRQ 28.wall.p50<10us' 'IRQ 28.min>20us' >rules
    judge 1 'unmeasured unmeasured unmeasured broken' "${READ[@]}" trace.bin --limits rules
    judge 1 'passed passed broken broken' "${READ[@]}" trace.bin --limits rules --allow-unmeasured 100
}

test_where_a_clean_capture_is_cut_does_not_matter() {
    local cut
    make_trace --cycles 2000000 >trace.bin
    printf '%s\n' 'IRQ 28.max<37us' 'IRQ 18.wall.max<290cycles' 'SysTick.period.max<1.1ms' 'irq.load<15%' >rules
    for cut in {1..15}; do
        tail -c +$((cut * 37)) trace.bin | head -c -$((cut * 41)) >cut.bin
        run 0 check "${READ[@]}" cut.bin --limits rules
        run 0 check "${READ[@]}" trace.bin --limits rules --time "${cut}001cycles,$((1900000 - cut * 1700))cycles"
    done
}

test_a_handler_that_hangs_at_the_end_fails() {
    make_trace --cycles 2000000 --no-samples >trace.bin
    # An entry to exception 44, and 2^20 cycles of samples in it. Without them it could as well be a breakpoint.
    printf '\x0e\x2c\x10\xc0\x63' >>trace.bin
    printf '\x17\x00\x01\x00\x08\xc0\xff\x7f%.0s' {1..64} >>trace.bin
    judge 1 'broken cut-off broken passed' "${READ[@]}" trace.bin --limit 'IRQ 28.max<50us' --limit 'IRQ 28.max<1s' \
        --limit 'SysTick.period.max<2ms' --limit 'SysTick.max<50us'
    judge 0 passed "${READ[@]}" trace.bin --limit 'IRQ 28.max<50us' --time ,20ms
}

test_a_recording_that_is_cut_short_proves_no_upper_limit() {
    make_trace --cycles 120000000 >trace.bin
    run 0 record "${READ[@]}" trace.bin -o whole.itmtop
    printf '%s\n' 'IRQ 28.max<50us' 'NMI.count<1' 'irq.load<30%' 'IRQ 28.min>1us' 'sleep.load>1%' \
        'IRQ 28.max<20us' 'IRQ 28.count>10' >rules
    judge 1 'passed passed passed passed passed broken passed' whole.itmtop --limits rules
    head -c -100 whole.itmtop >cut.itmtop
    judge 1 'recording-cut recording-cut recording-cut recording-cut recording-cut broken passed' cut.itmtop \
        --limits rules --allow-unmeasured 100
    judge 0 passed cut.itmtop --limit 'IRQ 28.max<50us' --time ,100ms
}

test_what_the_trace_lacks_is_named() {
    make_trace --cycles 2000000 --no-samples >trace.bin
    judge 1 'no-clock no-clock no-samples not-measured unknown-name passed' trace.bin --limit 'SysTick.max<1s' \
        --limit 'SysTick.rate>1' --limit 'cpu.load<99%' --limit 'NMI.max<9cy' --limit 'control.load<9%' --limit 'NMI.count<1'
    make_trace --cycles 2000000 --no-timestamps >trace.bin
    judge 1 no-timestamps trace.bin --limit 'SysTick.max<9999cycles'
}

test_only_limits_functions_and_the_irq_load() {
    need_fixture
    make_trace --elf "$ELF" --truth truth.json >trace.bin
    judge 0 'passed passed passed' "${READ[@]}" trace.bin "$ELF" --only TIM2_IRQHandler --only logger_task \
        --limit 'irq.load<11%' --limit 'fir_filter.share<1%' --limit 'crc_block.share>20%'
    expect_json ".rules[0].value - $(jq '.interrupts[2].self_cycles.total / .cycles' truth.json) | fabs < 1e-8" true
    judge 1 not-measured "${READ[@]}" trace.bin "$ELF" --only logger_task --limit 'irq.load<11%'
    run 3 check trace.bin --only nobody --limit 'irq.load<11%'
}

test_odd_names_stay_text_and_a_task_comes_before_a_function() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    arm-none-eabi-objcopy --redefine-sym control_task=crc_block --redefine-sym logger_task=$'a"b,<c;\e[2J.max' \
        --redefine-sym fir_filter=fir.constprop.0 "$ELF" odd.elf
    printf '%s\n' 'crc_block.load<90%' 'function:crc_block.load<90%' 'fir.share>20%' '"a\"b,<c;\x1b[2J.max".load>1%' \
        $'a"b,<c;\e[2J.max.load>1%' >rules
    run 0 check --json "${READ[@]}" trace.bin odd.elf --limits rules
    expect_json '[.rules[].kind]' '["task","function","function","task","task"]'
    expect_json '[.rules[3, 4].name] | unique' '["a\"b,<c;\u001b[2J.max"]'
    run 0 check "${READ[@]}" trace.bin odd.elf --limits rules
    expect_match out 'Write function: before the name'
    expect_no_match out $'\e'
}

test_recordings_and_snapshots_are_checked() {
    make_trace >trace.bin
    run 0 check "${READ[@]}" trace.bin -o run.itmtop --limit 'IRQ 28.max<50us'
    judge 0 passed - --limit 'IRQ 28.max<50us' <run.itmtop
    judge 1 'passed broken passed' "$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop" --limits - \
        <<<$'control.load<40%\nIRQ 28.max<1ms\nIRQ 28.max<2ms'
    expect_json '.rules[0].value' "$(jq '.tasks[] | select(.name == "control").load' "$TOP_SRCDIR/tests/fixtures/snapshot-1.json")"
}

test_rule_files_work_as_windows_saves_them() {
    make_trace --cycles 2000000 >trace.bin
    printf '\xef\xbb\xbf# budget\r\n\r\n  IRQ 28.max < 50 µs  # why\r\n' >utf8
    iconv -f UTF-8 -t UTF-16LE utf8 >utf16
    judge 0 'passed passed passed' "${READ[@]}" trace.bin --limits utf8 --limits utf16 --limits <(cat utf8)
    expect_json '[.rules[] | [.line, .limit == 50e-6]] | unique' '[[3,true]]'
}

test_a_bad_rule_is_found_before_the_trace_is_opened() {
    printf '# a\nµ.max\t< 5 uss\n' >rules
    run 2 check missing.bin --limits rules
    expect_match err '^itmtop: rules:2:11: a time needs'
    expect_equal "$(sed -n 2,3p err)" $'  µ.max < 5 uss\n            ^'
    run 2 check missing.bin --limit $'\e[2J.mx<1us'
    expect_no_match err $'\e'
    run 2 check missing.bin
    expect_match err 'no rule to check'
    run 2 check missing.bin --limits /dev/null
    run 2 check missing.bin --limits /dev/zero
    run 2 check - --limits -
    run 2 check missing.bin --limit 'irq.load<1%' --allow-unmeasured 101
    run 3 check missing.bin --limits missing.txt
    run 3 check missing.bin --limit 'irq.load<1%'
}

test_a_closed_pipe_does_not_hide_a_broken_limit() {
    make_trace --cycles 2000000 >trace.bin
    printf 'irq.load<1%%\n%.0s' {1..1000} >rules
    "$ITMTOP" check --json trace.bin --limits rules | head -n 1 >out
    expect_equal "${PIPESTATUS[0]}" 1
}

run_tests "$@"
