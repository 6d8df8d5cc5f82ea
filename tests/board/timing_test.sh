#!/bin/bash
# --time-function and the key T, on chips that can and cannot do it. make truth holds the figures to the cycle.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

ADVICE='itmtop_span_begin\("crc16"\); before its work and itmtop_span_end\("crc16"\); after it'

test_a_handler_is_timed_as_exception_trace_times_it_in_every_output() {
    start_rig cmsis-dap --chip stm32u5 --patient --do 'fifo 4096'
    note_registers
    start_live "$FIRMWARE" --clock 16M --watch motor.speed --time-function TIM2_IRQHandler --time-function crc16
    await_report '.timed_functions[0].measured > 200'
    stop_live INT
    expect_no_harm
    expect_registers_restored
    expect_json '[(.tasks | length) >= 4, .variables[0].writes > 0, .losses.set_ups]' '[true,true,0]'
    expect_json '.diagnostics[] | select(.code == "not-timed-2").message | test("needs [23] comparators")' true
    # They differ by the return instruction, which is no part of a call.
    expect_json '(.interrupts[] | select(.name == "TIM2_IRQHandler")) as $run | .timed_functions[0] as $call
        | [("self_cycles", "wall_cycles") as $time | ("min", "max") | $run[$time][.] - $call[$time][.]]
        | [(unique | length), .[0] > 0 and .[0] < 16, ($run.count - $call.count | fabs) <= 1, $call.certainty.count]' \
        '[1,true,true,"exact"]'
    mv out live.json
    run 0 report --json run.itmtop
    diff live.json out

    local least measured
    least=$(jq '.timed_functions[0].self_cycles.min' out) measured=$(jq '.timed_functions[0].measured' out)
    run 1 check --json run.itmtop --limit "function:TIM2_IRQHandler.min<=${least}cy" \
        --limit "function:TIM2_IRQHandler.min<${least}cy" --limit 'function:TIM2_IRQHandler.wall.p99<2ms' --limit 'crc16.max<1s'
    expect_json '[.rules[].result]' '["passed","broken","passed","unproved"]'
    run 0 diff --json run.itmtop -i run.itmtop
    expect_json '.timed_functions[0].self_cycles.min | [.a, .change, .within_noise]' "[$least,0,true]"
    run 0 export --format perfetto -o - run.itmtop
    expect_json '[.traceEvents[] | select(.cat == "call").args.own_cycles] | [length, min]' "[$measured,$least]"
    run 0 export --format csv --table timed -o - run.itmtop
    expect_match out "^\"TIM2_IRQHandler\",.*,$least,"
}

test_timing_outlasts_a_debugger_and_a_rebuild() {
    local rebuilt=$TOP_BUILDDIR/firmware/demo-rebuilt.elf watchpoint=$((0x814))
    start_rig stlink-v3 --chip stm32u5 --patient
    cp "$FIRMWARE" app.elf
    start_live app.elf --clock 16M --time-function TIM2_IRQHandler
    await_report '.timed_functions[0].measured > 0'
    # The tasks have comparator 3, and the entry 2.
    boardctl poke 0xe0001040 0x2001fff0 >/dev/null
    boardctl poke 0xe0001048 "$watchpoint" >/dev/null
    await_report '.timed_functions[0].certainty.count == "at-least"'
    cp "$rebuilt" app.elf
    boardctl reflash "$rebuilt" >/dev/null
    await_report '.timed_functions[1].measured > 100'
    stop_live INT
    expect_json '(.interrupts[] | select(.name == "TIM2_IRQHandler").self_cycles) as $run
        | [.timed_functions[] | [.build, .self_cycles.min > $run.min - 16, .self_cycles.max < $run.max]]' '[[0,true,true],[1,true,true]]'
    expect_board registers '[.DWT_FUNCTION0, .DWT_FUNCTION1, .DWT_FUNCTION2, .DWT_FUNCTION3] | map(. % 4096)' "[0,0,$watchpoint,0]"
}

test_a_handler_is_timed_on_a_link_that_cannot_carry_all() {
    start_rig cmsis-dap --chip stm32u5 --patient
    start_live "$FIRMWARE" --clock 16M --baud 200k --tasks off --time-function TIM2_IRQHandler
    await_report '.timed_functions[0].measured > 100'
    stop_live INT
    expect_json '.timed_functions[0] | [.certainty.count, .count - .measured <= 1, .self_cycles, .wall_cycles.min > 1000]' \
        '["exact",true,null,true]'
    run 0 check run.itmtop --limit 'TIM2_IRQHandler.p50<1ms'
}

test_a_chip_that_cannot_is_told_what_can() {
    local chip cause
    for chip in stm32u5:'did not trace' stm32f407:'needs the comparators of Armv8-M'; do
        cause=${chip#*:}
        start_rig cmsis-dap --chip "${chip%:*}" --patient --do 'matches off'
        note_registers
        rm -f run.itmtop
        start_live "$FIRMWARE" --clock 16M --time-function crc16
        await_report ".cycles > 0 and $(has not-timed-1)"
        stop_live INT
        expect_json .timed_functions '[]'
        jq -r '.diagnostics[].message' out >messages
        expect_match messages "$cause.*$ADVICE"
        expect_registers_restored
    done
    run 2 report "$FIRMWARE" --time-function nothing
    expect_match err 'nothing is not timed: the ELF file has no such function'
}

test_the_key_leads_from_a_row_to_the_worst_call() {
    start_rig cmsis-dap --chip stm32u5 --patient
    open_terminal 80 24
    type_line "./top '$FIRMWARE' --clock 16M -d 200ms"
    see 'crc16'
    press 4 / c r c 1 6 Enter T
    see '─ Timed ' '[0-9]+ calls, .*: crc16' 'Self: no interrupts .* [0-9]+ µs' 'WORST CALLS'
    see_cursor ' µs .* s +crc16 +telemetry'
    prompt w timed.itmtop
    see 'Saved timed.itmtop'
    press Enter
    see '─ Timeline ' 'telemetry'
    press Q
    type_line './top timed.itmtop'
    see '─ Timed ' 'SNAPSHOT' 'calls, .*: crc16'
    run 0 report --json timed.itmtop
    expect_json '.timed_functions[0] | [.name, .certainty.count, .worst[0].context]' '["crc16","at-least","telemetry"]'
}

run_tests "$@"
