#!/bin/bash
# report, decode and the batch output, on trace whose truth is known.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

expect_truth() {
    local shape='{cycles, thread_cycles, context_switches,
        interrupts: (.interrupts | sort_by(.number) | map({number, count, samples, self: (.self_cycles | {total, min, max})})),
        tasks: (.tasks | sort_by(.id) | map({id, cycles, samples}))}'
    expect_json "$shape" "$(jq -c "$shape" truth.json)"
}

test_json_equals_the_truth_in_every_framing() {
    local framing
    for framing in itm tpiu oflow; do
        make_trace --framing $framing --truth truth.json >trace.bin
        run 0 report --json --tasks dwt:0 trace.bin
        expect_truth
        expect_json '[.format, .source.framing, .clock_hz]' "[1,\"$framing\",null]"
        expect_json '.cycles - .thread_cycles - .unknown_cycles - ([.interrupts[].self_cycles.total] | add)' 0
    done
}

test_tasks_can_come_from_a_port() {
    make_trace --tasks-on-port --truth truth.json >trace.bin
    run 0 report --json --tasks port:1 trace.bin
    expect_truth
    run 0 report --json --tasks port:2 trace.bin
    expect_json '[.tasks, .context_switches]' '[[],null]'
    expect_json '.diagnostics[] | select(.code == "no-tasks") | .message | test("port 2")' true
}

test_names_come_from_the_elf_in_any_order_of_files() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    run 0 report --json --lines "$ELF" --tasks dwt:0 trace.bin
    expect_json '[.interrupts[].name]' '["PendSV_Handler","SysTick_Handler","ADC_IRQHandler","TIM2_IRQHandler"]'
    expect_json '[.tasks[].name] | sort' '["control_task","idle_task","logger_task"]'
    expect_json '.contexts[] | select(.name == "control_task") | [.functions[].name]' '["fir_filter"]'
    expect_json '([.functions[].samples] | add) == .packets.pc_sample' true
    expect_json '.contexts[] | select(.name == "logger_task") | [.lines[].function] | unique' '["crc_block"]'
    expect_json '([.lines[].samples] | add) == .packets.pc_sample' true
    expect_json '[.lines[].function] | index("scale") != null' true
    expect_json '.functions[0].share * (.packets.pc_sample + .packets.sleep_sample) - .functions[0].samples | fabs < 0.001' true
}

test_an_offset_moves_the_elf() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    run 0 report --json -e "$ELF@0x100000" trace.bin
    expect_json '[.functions[].name | startswith("0x")] | all' true
    expect_match err 'Most samples lie outside the ELF file'
}

test_without_an_elf_there_are_addresses_and_architectural_names() {
    make_trace >trace.bin
    run 0 report --json trace.bin
    expect_json '[.interrupts[].name]' '["PendSV","SysTick","IRQ 18","IRQ 28"]'
    expect_json '[.functions[].name | test("^0x0800[0-9a-f]{4}$")] | all' true
    expect_json 'has("lines")' false
}

test_a_stripped_elf_degrades_with_a_diagnostic() {
    need_fixture
    make_trace --elf "$ELF" >trace.bin
    arm-none-eabi-strip -o stripped.elf "$ELF"
    run 0 report --json trace.bin stripped.elf
    expect_json '[.diagnostics[].code] | index("no-symbols") != null' true
    expect_match err 'stripped.elf is stripped'
}

test_what_was_not_measured_is_null() {
    make_trace --no-timestamps >trace.bin
    run 0 report --json --clock 72M --tasks dwt:0 trace.bin
    expect_json '[.cycles, .thread_cycles, .unknown_cycles, .seconds, .tasks[0].cycles] | unique' '[null]'
    expect_json '.interrupts[0] | [.self_cycles, .rate_hz, .jitter_cycles, .count > 0, .certainty.load]' '[null,null,null,true,"estimate"]'
}

test_text_has_time_with_a_clock_and_cycles_without() {
    make_trace >trace.bin
    run 0 report --clock 72MHz trace.bin
    expect_match out '^ +SysTick .* 1\.0k/s +1\.00 ms'
    expect_match out '^Lost +nothing'
    run 0 report trace.bin
    expect_match out '^ +SysTick .* 72[0-9]{3} cy|^ +SysTick .* 71[0-9]{3} cy'
    expect_match out 'Note no-clock'
}

test_loss_is_marked_in_text_and_in_ascii() {
    make_trace --lost 5 >trace.bin
    run 0 report --clock 72M trace.bin
    expect_match out 'IRQ 28 +self .* ≥[0-9.]+ µs$'
    expect_match out 'Warning overflow'
    LC_ALL=C run 0 report --clock 72M trace.bin
    expect_match out 'IRQ 28 +self .* >=[0-9.]+ us$'
    LC_ALL=C expect_no_match out '[^ -~]'
}

test_two_cores_are_told_of_and_picked() {
    make_trace --framing two-cores --truth truth.json >trace.bin
    run 0 report --json --tasks dwt:0 trace.bin
    expect_truth
    expect_match err 'streams 1 and 2.*--stream'
    run 0 report --json --stream 2 trace.bin
    expect_json '[.source.stream, (.cycles / 1e6 | round)]' '[2,9]'
    run 3 report --stream 3 trace.bin
    expect_match err 'no ITM trace on stream 3'
}

test_a_core_is_picked_by_the_order_of_streams() {
    make_trace --framing two-cores >trace.bin
    run 0 report --json --stream 2 trace.bin
    mv out by-stream.json
    run 0 report --json --core 1 trace.bin
    diff by-stream.json out
    expect_json '.source | [.stream, .core]' '[2,1]'
    run 0 report --core 0 trace.bin
    expect_match out '^Source .* stream 1, core 0'
    expect_no_match err 'pick another'
    run 3 report --core 2 trace.bin
    expect_match err 'no trace of core 2: ITM trace is only on streams 1 and 2'
    run 0 report --json --core 0 --stream 2 trace.bin
    expect_match err 'Despite --core 0, this is the trace of core 1'
    make_trace >plain.bin
    run 0 report --json --core 1 plain.bin
    expect_json .source.core null
    expect_match err 'core has no effect'
}

test_time_and_duration_keep_a_range() {
    make_trace >trace.bin
    run 0 report --json --clock 72M --time 100ms,0.2 trace.bin
    expect_json '[.cycles, (.interrupts[] | select(.number == 15) | .count)]' '[7200000,100]'
    run 0 report --json --clock 72M --duration 50ms trace.bin
    expect_json .cycles 3600000
    run 0 report --json --time ,1e6cycles trace.bin
    expect_json .cycles 1000000
    run 2 report --time 1s,2s trace.bin
    expect_match err 'Give --clock'
    run 3 report --clock 72M --time 5s, trace.bin
    expect_match err 'No packet lies in the range'
}

test_without_a_terminal_each_window_gets_a_report() {
    make_trace --truth truth.json >trace.bin
    run 0 --clock 72M -d 60ms trace.bin
    expect_equal "$(grep -c '^Window' out)" 5
    expect_equal "$(awk '/^Length/ { sum += $4 } END { print sum }' out)" "$(jq .cycles truth.json)"
    expect_match out 'MAX +WORST$'
}

test_decode_lists_each_packet_with_its_offset_and_time() {
    printf '\x0e\x2c\x10\xc0\x63\x17\x18\x02\x00\x08\x01\x1b\xd0\x09\x70\x8f\x01\x00\x00\x00\x15\x00' >trace.bin
    run 0 decode --clock 1M trace.bin
    tr -s ' ' <out | diff - <(
        cat <<'END'
 OFFSET CYCLE SECONDS PACKET
 0 100 0.000100000 enter 44 IRQ 28
 3 100 0.000100000 timestamp +99
 5 ~110 ~0.000110000 pc 0x08000218
 10 ~110 ~0.000110000 stimulus port 0 0x1b "."
 12 ~110 ~0.000110000 timestamp +9 timestamp delayed
 14 - - overflow
 15 - - data-write comparator 0 0x00000001
 20 - - sleep
END
    )
}

test_decode_has_as_many_lines_as_the_report_has_packets() {
    make_trace --framing tpiu --lost 3 >trace.bin
    run 0 report --json trace.bin
    local packets
    packets=$(jq '[.packets[]] | add' out)
    run 0 decode trace.bin
    expect_equal "$(wc -l <out)" $((packets + 1))
}

test_a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    make_trace >trace.bin
    "$ITMTOP" decode trace.bin 2>err | head -n 1 >out
    expect_equal "${PIPESTATUS[0]} $(cat err)" '0 '
    local status=0
    "$ITMTOP" report trace.bin >/dev/full 2>err || status=$?
    expect_equal $status 3
    expect_match err 'cannot write the output'
}

test_a_hostile_file_name_stays_text() {
    local name=$'a\e[2J"\xff.bin'
    make_trace >"$name"
    run 0 report "$name"
    expect_match out 'a\\x1b\[2J"\\xff\.bin'
    run 0 report --json "$name"
    expect_json .source.name '"a\u001b[2J\"\\xff.bin"'
    run 3 report "no$name"
    expect_no_match err $'\e'
}

run_tests "$@"
