#!/bin/bash
# The CTF export, read back by the babeltrace2 program, against the report.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# shellcheck disable=SC2016 # jq's variable
OF='def of($kind): [.events[] | select(.event == $kind)];'

need_ctf() {
    grep -q 'define HAVE_BABELTRACE 1' "$TOP_BUILDDIR/config.h" || skip 'this build has no libbabeltrace2'
    need_program babeltrace2
    need_program jq
    need_program python3
}

# prepare [MAKE-TRACE-OPTION...]: sets INPUT.
prepare() {
    need_ctf
    need_fixture
    make_trace --elf "$ELF" --cycles 1500000 "$@" >trace.bin
    INPUT=(trace.bin "$ELF" --clock 72M --tasks dwt:0)
}

report() {
    run 0 report --json "${INPUT[@]}" "$@"
    mv out report.json
}

reported() {
    jq -cr "$1" report.json
}

# export_ctf [OPTION...]: to the folder ctf, and from there to ctf.json.
export_ctf() {
    run 0 export --force --format ctf -o ctf "${INPUT[@]}" "$@"
    python3 "$TOP_SRCDIR/tests/cli/read_ctf.py" ctf >ctf.json
}

expect_ctf() {
    expect_json "$OF$1" "$2" ctf.json
}

# expect_core_like_the_report CORE
expect_core_like_the_report() {
    expect_ctf ".events |= map(select(.core == $1))"' | {
            entries: of("interrupt_entry") | group_by(.number) | map([.[0].number, length, (map(.depth) | max)]),
            runs: of("interrupt_exit") | group_by(.name)
                | map([.[0].name, length, (map(.self_cycles) | add, max), (map(.wall_cycles) | add)]),
            counts: [of("pc_sample", "sleep_sample", "task_switch", "loss") | length]}' \
        "$(reported '{
            entries: .interrupts | map(select(.count > 0) | [.number, .count, .depth]),
            runs: .interrupts | map(select(.measured > 0)
                | [.name, .measured, .self_cycles.total, .self_cycles.max, .wall_cycles.total]) | sort,
            counts: [.packets.pc_sample, .packets.sleep_sample, .context_switches // 0,
                (.losses | .overflows + .damage + .link_gaps)]}')"
}

# For a trace in which every run is measured.
expect_ticks_to_be_cycles() {
    expect_ctf '[of("interrupt_entry", "interrupt_exit") | map(.tick) | add] | .[1] - .[0]' \
        "$(reported '[.interrupts[].wall_cycles.total] | add')"
}

test_totals_times_and_environment() {
    prepare
    report
    export_ctf
    expect_equal "$(cat err)" "itmtop: wrote $(jq '.events | length' ctf.json) events to ctf, and skipped 0."
    expect_equal "$(echo ctf/*)" 'ctf/core0 ctf/metadata'
    expect_core_like_the_report 0
    expect_ctf '[.frequency, .discarded]' '[72000000,[]]'
    expect_ctf 'of("interrupt_entry") | map(select(.number == 15).tick) | [.[1:], .[:-1]] | transpose | map(.[0] - .[1]) | [min, max]' \
        "$(reported '.interrupts[] | select(.number == 15) | .period_cycles | [.min, .max]')"
    expect_ctf '.environment | [.tracer_name, .firmware, .source, .clock_hz]' '["itmtop","simple.elf","trace.bin","72,000,000"]'
    expect_ticks_to_be_cycles
    expect_ctf 'of("pc_sample") | group_by(.function) | map([.[0].function, length])' \
        "$(reported '.functions | map(select(.name != "(sleep)") | [.name, .samples]) | sort')"
    expect_ctf 'of("pc_sample") + of("sleep_sample") | all(.exact == 1)' true
    expect_ctf 'of("pc_sample") | all(.address | test("^0x800[0-9A-F]{4}$"))' true
    expect_ctf 'of("task_switch") | [.[:-1][] | .next_id, .next_name] == [.[1:][] | .prev_id, .prev_name]' true
}

test_loss_is_also_discarded_events() {
    prepare --lost 10 --delayed 20
    report
    export_ctf
    expect_core_like_the_report 0
    expect_ctf '[(.discarded | map(.count) | add), (of("loss") | map(.cause) | unique)]' \
        "[$(reported .losses.overflows),[\"overflow in the chip\"]]"
    # Each range has a loss in it, and nothing else but at its ends.
    # shellcheck disable=SC2016 # jq's variables
    expect_ctf '.events as $all | .discarded | all(. as {$from, $to} | [$all[] | select(.tick >= $from and .tick <= $to)]
        | any(.event == "loss") and all(.event == "loss" or .tick == $from or .tick == $to))' true
    expect_ctf 'of("interrupt_exit_unmeasured") | [any(.exact == 0), any(has("self_cycles") or has("wall_cycles"))]' '[true,false]'
}

test_a_range_of_time() {
    prepare --lost 5
    report --time 10ms,20ms
    export_ctf --time 10ms,20ms
    expect_core_like_the_report 0
    expect_ctf '[.events[0].tick, .events[-1].tick <= 1440000]' '[720000,true]'
    expect_ctf '[.events[] | .id // .prev_id // empty] | index("0x0")' null
}

test_only_keeps_an_interrupt_and_a_task() {
    prepare
    report
    export_ctf
    local all
    all=$(jq '.events | length' ctf.json)
    export_ctf --only 'IRQ 28' --only logger_task
    expect_match err "$(jq -r ".events | length | \"wrote \(.) events to ctf, and skipped \($all - .)\"" ctf.json)\.$"
    expect_ctf '[.events[] | .name // .context // empty] | unique' '["TIM2_IRQHandler","logger_task"]'
    expect_ctf 'of("task_switch") | length > 0 and all(.prev_name == "logger_task" or .next_name == "logger_task")' true
    expect_ctf '[(of("interrupt_exit") | map(.self_cycles) | add), (of("pc_sample") | length)]' \
        "$(reported '[(.interrupts[] | select(.number == 44) | .self_cycles.total),
            ([.contexts[] | select(.name == "TIM2_IRQHandler" or .name == "logger_task") | .samples] | add)]')"
}

# expect_two_cores FILE [OPTION...]: alike from the file and from a pipe.
expect_two_cores() {
    local core
    INPUT=("$@")
    export_ctf
    expect_equal "$(echo ctf* ctf/*)" 'ctf ctf.json ctf/core0 ctf/core1 ctf/metadata'
    expect_match err 'own first timestamp'
    expect_no_match err 'pick another'
    expect_ctf '.environment | [.core0_itm_stream, .core1_itm_stream]' '["1","2"]'
    for core in 0 1; do
        report --stream $((core + 1))
        expect_core_like_the_report "$core"
    done
    run 0 export --force --format ctf -o piped - "${@:2}" < <(cat "$1")
    expect_equal "$(echo piped*)" piped
    diff <(babeltrace2 --clock-cycles ctf 2>/dev/null) <(babeltrace2 --clock-cycles piped 2>/dev/null)
}

test_two_cores() {
    need_ctf
    make_trace --framing two-cores --cycles 1500000 >two.bin
    expect_two_cores two.bin --clock 72M
    expect_two_cores two.bin --clock 72M --time 5ms,10ms
    # The second core's trace is half as long.
    run 0 export --force --format ctf -o ctf two.bin --clock 72M --time 20ms,
    expect_match err 'Stream 2: it has no packet in the range'
    expect_equal "$(echo ctf/*)" 'ctf/core0 ctf/metadata'
    run 0 export --force --format ctf -o ctf - --clock 72M --time ,20ms < <(cat two.bin)
    expect_match err 'Stream 2: capture ended when the first core'
    run 0 export --force --format ctf -o ctf two.bin --stream 2
    expect_equal "$(echo ctf/*)" 'ctf/core0 ctf/metadata'
}

test_a_slip_of_the_frames_is_a_loss_for_both_cores() {
    need_ctf
    make_trace --framing two-cores --cycles 1500000 >two.bin
    { head -c 6000 two.bin && tail -c +6004 two.bin; } >slipped.bin
    expect_two_cores slipped.bin --clock 72M
    expect_json '.losses | .link_gaps + .damage > 0' true report.json
}

test_two_cores_from_silicon() {
    need_ctf
    need_captures
    expect_two_cores "$CAPTURES/silicon/stm32h747-two-cores.bin" --time 100000cycles,1500000cycles
}

test_the_rarer_packets() {
    need_ctf
    local later='\xc0\x63' # 100 cycles
    printf '%b' '\0\0\0\0\0\x80' '\x01h' "$later" '\x15\xff\x15\0' "$later" '\x03i!\n\0' "$later" '\x05\x21\x1d\x03' "$later" \
        '\x57\x10\0\0\x08\x55\x01\x5e\x34\x12\x95\x7f\x9f\xef\xbe\xad\xde' "$later" '\x09x' "$later" '\x70' "$later" >rare.bin
    INPUT=(rare.bin --framing itm --clock 1M)
    export_ctf
    jq -r '.events[] | del(.core) | map(tostring) | join(" ")' ctf.json | diff - <(
        cat <<'END'
100 stimulus 0 1 0x68
200 prohibited_sample (unknown) 1
200 sleep_sample (unknown) 1
300 stimulus 0 4 0xA2169
300 console_line 0 hi! 200 0
400 counter_wrap 1 0 0 0 0 1
400 pmu_overflow 0x3
500 data_pc 1 4 0x8000010
500 data_match 1
500 data_address 1 2 0x1234
500 data_read 1 1 0x7F
500 data_write 1 4 0xDEADBEEF
600 stimulus 1 1 0x78
600 console_line 1 x 0 1
600 loss overflow in the chip
END
    )
}

test_a_saved_snapshot_has_lines_but_no_made_up_writes() {
    need_ctf
    INPUT=("$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop")
    report
    export_ctf
    expect_ctf '[of("console_line")[5].text, of("stimulus"), (of("interrupt_exit") | map(.self_cycles) | add)]' \
        "[\"196 frames, 224 stack words free\",[],$(reported '[.interrupts[].self_cycles.total] | add')]"
}

# A recording of ten samples 100 cycles apart at 1 MHz, then a reset, and ten more at 4 MHz.
record_a_change_of_clock() {
    PYTHONPATH=$TOP_SRCDIR/tests/cli python3 -B - <<'END'
from write_recording import CLOCK_HZ, SYNC, host_time, note, setting, trace, write
samples = trace(SYNC + b"\x17\x10\0\0\x08\xc0\x63" * 10)
write(setting(CLOCK_HZ, 10**6) + note(6, 1, b"STM32F407") + samples + host_time(10**9) + note(11, 2)
      + setting(CLOCK_HZ, 4 * 10**6) + samples)
END
}

test_times_stay_true_when_the_clock_changes() {
    need_ctf
    need_program zstd
    record_a_change_of_clock >changed.itmtop
    INPUT=(changed.itmtop --framing itm)
    export_ctf
    expect_match err 'counts nanoseconds'
    expect_ctf '[.frequency, .environment.chip, .environment.clock_hz, (of("pc_sample") | .[0, 9, 10, 19].tick)]' \
        '[1000000000,"STM32F407",null,100000,1000000,1025000,1250000]'
    expect_ctf 'of("mark") | map([.kind, .tick])' '[["reset",1000000],["clock",1000000]]'
    export_ctf --time 1550cycles,
    expect_ctf '[.frequency, of("pc_sample")[0].tick]' '[1000000000,1150000]'
}

test_without_a_clock_or_timestamps_it_says_so() {
    prepare
    INPUT=(trace.bin)
    report
    export_ctf
    expect_match err 'a cycle is shown as a nanosecond'
    expect_ctf '[.frequency, (.environment | .clock_hz, (.timebase | test("1 ns stands for 1 cycle")))]' '[1000000000,null,true]'
    expect_ticks_to_be_cycles
    prepare --no-timestamps --lost 5
    report
    export_ctf
    expect_match err 'no timestamps, so the events are in order'
    expect_core_like_the_report 0
    expect_ctf '[([.events[] | .tick, .exact // 0] | unique), (.environment.timebase | test("no timestamps"))]' '[[0],true]'
}

test_odd_names_survive() {
    need_program arm-none-eabi-objcopy binutils-arm-none-eabi
    prepare
    local odd='=a"b,c<d>;e&f'\''é' name renames=()
    for name in TIM2_IRQHandler control_task fir_filter; do renames+=(--redefine-sym "$name=$odd$name"); done
    arm-none-eabi-objcopy "${renames[@]}" --redefine-sym $'crc_block=\033[2J\nx\xff' "$ELF" "$odd.éa.elf"
    INPUT=(trace.bin "$odd.éa.elf" --clock 72M --tasks dwt:0)
    LC_ALL=C export_ctf
    jq -r '.events[] | .name, .next_name, .function' ctf.json >names
    for name in "$odd"{TIM2_IRQHandler,control_task,fir_filter} '\x1b[2J\x0ax\xff'; do
        grep -qxF -- "$name" names || fail "$name is lost"
    done
    expect_equal "$(jq -r .environment.firmware ctf.json)" "$odd.é\\x61.elf"
}

# expect_failure_at KIB: with files limited to that size.
expect_failure_at() {
    (ulimit -f "$1" && run 3 export --format ctf -o new "${INPUT[@]}")
    expect_equal "$(cat out err)" 'itmtop: cannot write the CTF trace: File too large. Make room, or export to another disk.'
    expect_equal "$(echo new*)" 'new*'
}

test_a_failure_leaves_nothing() {
    prepare
    # The steps fit within each limit. The first stops a packet from growing, and the second from opening.
    expect_failure_at 40
    make_trace --cycles 100000 >trace.bin
    expect_failure_at 8
    run 0 export --format ctf -o ctf "${INPUT[@]}"
    run 3 export --format ctf -o ctf "${INPUT[@]}"
    expect_match err 'exists already'
    cp -r ctf before
    (ulimit -f 8 && run 3 export --format ctf -o ctf --force "${INPUT[@]}")
    diff -r before ctf
}

run_tests "$@"
