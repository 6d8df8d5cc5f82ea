#!/bin/bash
# diff, on trace whose truth is known.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

READ=(--clock 72M --tasks dwt:0)
VERDICTS='[.. | .within_noise? | booleans]'

# two_seeds OPTION...: the options are for the second.
two_seeds() {
    need_fixture
    make_trace --elf "$ELF" --truth a.json >a.bin
    make_trace --elf "$ELF" --truth b.json --seed 2 "$@" >b.bin
}

test_the_figures_are_the_truth_and_the_largest_change_is_first() {
    two_seeds --cycles 9000000
    run 0 diff --json "${READ[@]}" a.bin b.bin "$ELF"
    local want
    want=$(jq -sc 'map(.interrupts[2].self_cycles.max) | [.[0], .[1], .[1] - .[0]]' a.json b.json)
    expect_json '.interrupts[] | select(.name == "TIM2_IRQHandler").self_cycles.max | [.a, .b, .change]' "$want"
    want=$(jq -s 'map(.tasks[0].cycles / .cycles) | .[1] - .[0]' a.json b.json)
    expect_json ".tasks[] | select(.name == \"control_task\").load.change - ($want) | fabs < 1e-8" true
    want=$(jq -s 'map(.tasks[0].samples / ([.interrupts[], .tasks[] | .samples] | add)) | .[1] - .[0]' a.json b.json)
    expect_json ".functions[] | select(.name == \"fir_filter\").share.change - ($want) | fabs < 1e-8" true
    expect_json '[.interrupts, .tasks, .functions | map((.load // .share).change | -fabs) | . == sort]' '[true,true,true]'
    expect_json '[.format, .b.cycles]' "[1,$(jq .cycles b.json)]"
}

test_every_figure_that_check_knows_is_compared() {
    two_seeds --cycles 9000000
    run 0 check --help
    local interrupt task
    interrupt=$(sed -n '/^  interrupts/,/^  tasks/p' out | sed '$d; s/interrupts//' | tr -d ,)
    # Wakes need a comparator, so board/task_findings_test.sh compares those.
    task=$(sed -n 's/^  tasks//; T; s/wake.*//p' out | tr -d ,)
    run 0 diff "${READ[@]}" a.bin b.bin "$ELF" --only TIM2_IRQHandler --only control_task
    expect_no_match out '.{101}'
    expect_equal "$(($(wc -w <<<"$interrupt") >= 19 && $(wc -w <<<"$task") >= 6))" 1
    for figure in $interrupt $task; do
        expect_match out " $figure(\.max)? +[~≥]?[0-9]"
    done

    # shellcheck disable=SC2016 # jq's variables
    local picked='[.interrupts, .tasks | sort_by(.name)[] | .count, .switches, .jitter_cycles, .longest_away_cycles, .mean_away_cycles,
        (.self_cycles, .wall_cycles, .period_cycles | .min, .mean, .p50, .p99, .max), .slice_cycles.mean, .slice_cycles.max | values'
    run 0 report --json "${READ[@]}" b.bin "$ELF"
    jq -c "$picked]" out >want
    run 0 diff --json "${READ[@]}" a.bin b.bin "$ELF"
    expect_json "$picked | .b]" "$(<want)"
}

test_seeds_of_one_scenario_differ_only_within_noise() {
    local seed
    two_seeds
    for seed in {2..9}; do
        make_trace --elf "$ELF" --seed "$seed" --cycles $((seed * 3000000)) >b.bin
        run 0 diff --json "${READ[@]}" a.bin b.bin "$ELF"
        expect_json "$VERDICTS | [length, all]" '[201,true]'
    done
    run 0 diff "${READ[@]}" a.bin b.bin "$ELF"
    expect_match out '^0 of 111 figures changed'
    expect_no_match out '.{101}'
}

test_another_clock_changes_times_and_rates_but_not_cycles() {
    need_fixture
    # SysTick's runs vary so much that it takes a thousand to show 12%.
    make_trace --elf "$ELF" --cycles 72000000 >a.bin
    make_trace --elf "$ELF" --cycles 72000000 --seed 2 >b.bin
    run 0 record "${READ[@]}" a.bin "$ELF" -o a.itmtop
    run 0 record --clock 64M --tasks dwt:0 b.bin "$ELF" -o b.itmtop
    run 0 diff --json a.itmtop b.itmtop
    expect_json "[.interrupts[] | .load, .self_cycles] | $VERDICTS | unique" '[true]'
    expect_json "[.interrupts[] | .rate_hz, .self_seconds.mean] | $VERDICTS | unique" '[false]'
    expect_json '[.diagnostics[].code]' '["clocks-differ"]'
    run 0 diff a.itmtop b.itmtop
    expect_match out 'rate +4\.0k/s +3\.6k/s +-44[0-9]/s +±[0-9.]+/s +DOWN 11%$'
    LC_ALL=C run 0 diff a.itmtop b.itmtop
    LC_ALL=C expect_no_match out '[^ -~]'
}

test_a_handler_that_got_slower_is_beyond_noise() {
    two_seeds
    arm-none-eabi-objcopy --redefine-sym TIM2_IRQHandler=ADC_IRQHandler --redefine-sym ADC_IRQHandler=TIM2_IRQHandler \
        "$ELF" swapped.elf
    run 0 diff --json "${READ[@]}" a.bin "$ELF" b.bin swapped.elf
    expect_json "[.interrupts[], .functions[] | select(.name == \"ADC_IRQHandler\") | .load, .share, .count, .rate_hz,
        .self_cycles, .self_seconds, .wall_cycles, .period_cycles.mean] | $VERDICTS | [length, any]" '[20,false]'
    expect_json "[.interrupts[2:][]] | $VERDICTS | all" true
    run 0 diff "${READ[@]}" a.bin "$ELF" b.bin swapped.elf
    expect_equal "$(sed -n 4p out)" 'Changed by more than noise'
    expect_match out '^  ADC_IRQHandler +load UP [0-9]+%, rate DOWN [0-9]+%, .* [0-9]+ more$'
    expect_no_match out '.{101}'
}

test_rows_are_new_gone_or_summed_and_odd_names_stay_text() {
    two_seeds
    arm-none-eabi-objcopy --redefine-sym fir_filter=fir_filter.constprop.0 --redefine-sym crc_block=fir_filter.isra.1 \
        --redefine-sym logger_task=$'a"b,<c;\e[2J' --redefine-sym ADC_IRQHandler=adc_isr "$ELF" new.elf
    run 0 diff --json "${READ[@]}" a.bin "$ELF" b.bin new.elf
    expect_json '[.functions[:2][] | [.name, .presence, .parts.b, .share.within_noise]] | sort' \
        '[["crc_block","gone",0,false],["fir_filter","both",2,false]]'
    expect_json '[.tasks[] | select(.presence == "new") | .name, .load.a]' '["a\"b,<c;\u001b[2J",0]'
    expect_json '.interrupts[] | select(.name == "adc_isr") | [.presence, .rate_hz.a, .self_cycles.max.a, .self_cycles.max.change]' \
        '["new",0,null,null]'
    mv out after.json
    run 0 diff --json "${READ[@]}" "$ELF" a.bin new.elf b.bin
    cmp out after.json
    run 0 diff "${READ[@]}" a.bin "$ELF" b.bin new.elf
    expect_match out '^  a"b,<c;\\x1b\[2J +load .* UP, new$'
    expect_match out 'fir_filter \(sum of 2\)$'
    expect_no_match out $'\e'

    run 0 record "${READ[@]}" a.bin "$ELF" -o a.itmtop
    run 0 diff --json "${READ[@]}" a.itmtop b.bin new.elf
    expect_json '[.functions[].name]' "$(jq -c '[.functions[].name]' after.json)"
}

test_marked_figures_give_estimates_and_unknown_ones_null() {
    two_seeds --lost 3
    run 0 diff --json "${READ[@]}" a.bin b.bin "$ELF"
    expect_json '.interrupts[0].self_cycles.max.certainty' '{"a":"exact","b":"at-least","change":"estimate"}'
    expect_match err '^itmtop: B: The chip dropped'
    two_seeds --lost 20
    run 0 diff "${READ[@]}" a.bin b.bin "$ELF"
    expect_match out 'switches +1\.[0-9]k/s +≥[0-9]+/s +~-[0-9]+/s .* change or loss$'
    expect_match out '^0 of [0-9]+ figures changed'
    two_seeds --no-samples --no-exceptions
    run 0 diff --json --tasks dwt:0 a.bin b.bin "$ELF"
    expect_json '[.interrupts[], .functions[] | .presence, ((.load // .share) | .b, .change, .noise, .within_noise)] | unique' '[null]'
    expect_json '[.interrupts[0].self_seconds.max.a, .load.cpu.b]' '[null,null]'
}

test_only_and_time_apply_to_both() {
    two_seeds
    run 0 diff --json "${READ[@]}" a.bin b.bin "$ELF" --only control_task --only 'IRQ 28' --time 100ms,200ms
    expect_json '[.interrupts, .tasks, .functions | map(.name) | sort]' \
        '[["TIM2_IRQHandler"],["control_task"],["TIM2_IRQHandler","fir_filter"]]'
    expect_json '[.a.cycles, .b.cycles]' '[7200000,7200000]'
    run 3 diff a.bin b.bin --only nobody
}

test_a_snapshot_equals_itself_and_meets_names_by_number() {
    local snapshot=$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop
    two_seeds
    run 0 diff --json "$snapshot" -i "$snapshot"
    expect_json '[.. | objects | select(has("certainty")) | .change | numbers] | unique' '[0]'
    run 0 diff --json "${READ[@]}" "$snapshot" a.bin "$ELF" --only TIM2_IRQHandler
    expect_json '[.interrupts[] | .name, .presence]' '["TIM2_IRQHandler","both"]'
    expect_json '[.functions[].presence] | unique' '[null]'
    expect_match err 'A has no symbols'
}

test_wrong_usage_is_explained() {
    two_seeds
    run 2 diff a.bin "$ELF"
    expect_match err 'needs two inputs'
    run 2 diff a.bin b.bin a.bin
    run 2 diff - -
    run 2 diff a.bin b.bin "$ELF" "$ELF"
    expect_match err 'which ELF file goes with which'
    run 3 diff a.bin missing.elf b.bin
    expect_match err 'missing.elf'
    run 3 diff a.bin missing.bin
}

run_tests "$@"
