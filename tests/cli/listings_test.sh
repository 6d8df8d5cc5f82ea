#!/bin/bash
# samples, ports and decode --exceptions.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# prepare [MAKE-TRACE-OPTION...]: sets INPUT, and leaves the report on it in report.json.
prepare() {
    need_fixture
    need_program jq
    make_trace --elf "$ELF" --cycles 3000000 "$@" >trace.bin
    INPUT=(trace.bin "$ELF" --clock 72M --tasks dwt:0)
    run 0 report --json "${INPUT[@]}"
    mv out report.json
}

reported() {
    jq -cr "$1" report.json
}

# expect_lines FILTER VALUE: of the lines of JSON in out, as one array.
expect_lines() {
    jq -s . out >lines.json
    expect_json "$1" "$2" lines.json
}

test_samples_are_those_of_the_report_and_in_order() {
    prepare
    run 0 samples --json "${INPUT[@]}"
    expect_lines 'group_by(.context) | map([.[0].context, length])' "$(reported '.contexts | map([.name, .samples]) | sort')"
    expect_lines 'map(.function // empty) | group_by(.) | map([.[0], length])' "$(reported '.functions | map([.name, .samples]) | sort')"
    expect_lines '[.[1].cycle - .[0].cycle, (map(.cycle) | . == sort)]' '[4096,true]'
    local first
    first=$(jq -rs 'map(select(.function == "fir_filter"))[0] | "\(.address) \(.offset)"' out)
    run 0 samples "${INPUT[@]}"
    expect_equal "$(grep -m 1 -o 'fir_filter.*' out)" "$(printf 'fir_filter+0x%x' "${first#* }")"
    expect_match out '^ +0\.[0-9]{9} s +idle_task +\(sleep\)$'
    run 0 samples -n "${INPUT[@]}"
    expect_equal "$(grep -m 1 control_task out | awk '{ print $NF }')" "$(printf '0x%08x' "${first% *}")"
}

test_samples_of_one_kind() {
    prepare
    run 0 samples --interrupts "${INPUT[@]}"
    expect_equal "$(grep -cv '^#' out)" "$(reported '[.interrupts[].samples] | add')"
    run 0 samples --threads "${INPUT[@]}"
    expect_equal "$(grep -cv '^#' out)" "$(reported '[.tasks[].samples] | add')"
    run 0 samples --only logger_task "${INPUT[@]}"
    expect_equal "$(grep -cv '^#' out)" "$(reported '.tasks[] | select(.name == "logger_task") | .samples')"
    prepare --no-samples
    run 3 samples "${INPUT[@]}"
}

test_the_last_samples_before_a_fault_or_the_end() {
    prepare --lost 100
    run 0 samples "${INPUT[@]}"
    expect_match out '^# trace lost: overflow in the chip$'
    grep -v '^#' out | tail -n 40 >want
    run 0 samples --last 40 "${INPUT[@]}"
    grep -v '^#' out | diff want -
    { cat trace.bin && printf '\x0e\x03\x10\xc0\x40' && cat trace.bin; } >faulty.bin
    run 0 samples --last 40 "${INPUT[@]/trace.bin/faulty.bin}"
    grep -v '^#' out | diff want -
    tail -n 1 out >last
    expect_match last '^# +~0\.04[0-9]+ s +HardFault[_A-Za-z]* +was entered$'
    run 2 samples --last 0 trace.bin
}

test_samples_follow_a_growing_file() {
    prepare
    local half=$(($(stat -c %s trace.bin) / 2))
    head -c "$half" trace.bin >growing.bin
    "$ITMTOP" samples -f growing.bin >followed 2>err &
    eventually expect_match followed '0x[0-9a-f]+'
    tail -c "+$((half + 1))" trace.bin >>growing.bin
    eventually has_samples "$(reported '.packets.pc_sample + .packets.sleep_sample')"
    kill -TERM $!
    wait $!
}

has_samples() {
    expect_equal "$(grep -cv '^#' followed)" "$1"
}

# tests/board/defmt_test.sh has the real crates. The frames here are in the raw encoding.
test_defmt_is_spelt_unless_an_argument_has_two_types() {
    need_fixture
    arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -x assembler -o log.elf - <<'END'
        .thumb
        .global _start
        _start: b _start
        .section .defmt
        "_defmt_version_ = 4":
        "_defmt_encoding_ = raw": .byte 0
        "{\"tag\":\"defmt_info\",\"data\":\"{0=u8} is {0=u8:#x}\"}": .byte 0
        "{\"tag\":\"defmt_warn\",\"data\":\"{0=u8} is {0=u16}\"}": .byte 0
END
    printf '\0\0\0\0\0\x80\x02\x01\0\x01\x2a\x02\x02\0\x01\x07\x02\x01\0\x01\x2b' >log.bin
    run 0 ports --framing itm log.bin log.elf
    expect_equal "$(<out)" 'INFO  42 is 0x2a'
    expect_match err 'raw encoding cannot be followed'
}

# Port 0 gets "ab", "c", "defg" and "h" in writes of 2, 1, 4 and 1 bytes, among those to ports 1 and 31.
write_ports() {
    printf '\x02ab\x0b\x00\x01\x02\xff\x01c\xc0\x20\x17\x00\x01\x00\x08\x03defg\xfa\x1b\x0a\x01h\x09\x00\xc0\x20' >ports.bin
}

test_writes_of_mixed_widths_join_exactly() {
    write_ports
    run 0 ports ports.bin
    printf abcdefgh | cmp - out
    run 0 ports --port 1 - <ports.bin
    printf '\x00\x01\x02\xff\x00' | cmp - out
    run 0 ports --port 2 ports.bin
    expect_match err 'Nothing was written to port 2, but port 0 has 8 bytes, port 1 has 5 bytes, port 31 has 2'
    run 0 ports --json ports.bin
    expect_lines 'map([.cycle, .port, .size, .value])[:2]' '[[33,0,2,25185],[33,1,4,4278321408]]'
    run 0 ports --demo --time ,1s
    expect_match out '^speed 2[0-9]+ rpm'
}

test_every_port_to_its_file() {
    write_ports
    run 0 ports --dir split ports.bin
    expect_equal "$(echo split/*)" 'split/0.stim split/1.stim split/31.stim'
    printf abcdefgh | cmp - split/0.stim
    printf '\x1b\x0a' | cmp - split/31.stim
    echo precious >split/1.stim
    run 3 ports --dir split ports.bin
    expect_equal "$(cat split/1.stim)" precious
    run 0 ports --dir split --force ports.bin
    printf '\x00\x01\x02\xff\x00' | cmp - split/1.stim
    run 3 ports --dir ports.bin ports.bin
    ln -sf /dev/full split/0.stim
    run 3 ports --dir split --force ports.bin
    expect_match err 'No space left'
}

test_a_terminal_is_shown_escapes_and_does_not_obey_them() {
    need_program script bsdutils
    printf '\x03\x1b[2J\x01\xe5\x02\x88\xb6\x02\r\n\x01\xe5' >ports.bin
    script -qec "'$ITMTOP' ports --framing itm ports.bin" typescript >/dev/null
    expect_match typescript '^\\x1b\[2J制.?$'
    expect_match typescript '^\\xe5'
}

test_a_terminal_gets_a_logs_colours_and_no_other_escape() {
    need_program script bsdutils
    printf '\033[1;31mred\033[0m \033[38;5;208;48;2;0;0;9mx\033[8ma\033[31;5mb\033[3Jc\033\033[m\n\033[32m\033[3' |
        od -An -v -tx1 | sed 's/ /\\x01\\x/g' | tr -d '\n' >escaped
    printf '%b' "$(<escaped)" >ports.bin
    script -qec "'$ITMTOP' ports --framing itm ports.bin" /dev/null | tr '\033' E | tr -d '\r' >shown
    expect_equal "$(<shown)" 'E[1;31mredE[0m E[38;5;208;48;2;0;0;9mx\x1b[8ma\x1b[31;5mb\x1b[3Jc\x1bE[m
E[32m\x1b[3E[m'
    NO_COLOR=1 script -qec "'$ITMTOP' ports --framing itm ports.bin" /dev/null | tr '\033' E >shown
    expect_match shown '^red x\\x1b\[8m'
    expect_no_match shown E
}

test_exceptions_with_their_nesting_and_durations() {
    prepare
    run 0 decode --exceptions --json "${INPUT[@]}"
    expect_lines 'length' "$(reported .packets.exception)"
    expect_lines 'map(select(.event == "exit")) | group_by(.number) | map([.[0].name, length, (map(.wall_cycles) | add), (map(.depth) | max)])' \
        "$(reported '.interrupts | map([.name, .count, .wall_cycles.total, .depth])')"
    run 0 decode --exceptions "${INPUT[@]}"
    expect_match out '^ +[0-9]+ +0\.[0-9]{9} +2 {6}enter  ADC_IRQHandler$'
    expect_match out ' 1 {4}exit   TIM2_IRQHandler after [0-9.]+ µs$'
    expect_no_match out '~|pc|stimulus'
}

test_exceptions_mark_what_is_inexact() {
    printf '\x0e\x00\x30\xc0\x10\x0e\x0f\x10\xd0\x10\x0e\x0f\x20\xc0\x10\x70\x0e\x2c\x10\xc0\x10\x0e\x2c\x20\xc0\x10\x0e\x00\x30' >trace.bin
    run 0 decode --exceptions --framing itm trace.bin
    expect_equal "$(sed -E 's/ +/ /g' out | tail -n +2 | paste -sd '|')" \
        ' 17 0 return thread mode| ~34 1 enter SysTick| 51 1 exit SysTick| - trace lost: overflow in the chip| 68 ? enter IRQ 28| 85 ? exit IRQ 28 after 17 cy| - 0 return thread mode'
}

test_exceptions_name_an_inferred_loss_as_the_samples_do() {
    prepare
    local causes='map(select(.event == "loss") | .cause) | unique' from to
    # Whole packets are cut out, so that only the witnesses can tell.
    run 0 decode trace.bin
    read -r from to < <(awk '$3 == "pc" && (++seen == 400 || seen == 403) { print $1 }' out | paste -s)
    { head -c "$from" trace.bin && tail -c "+$((to + 1))" trace.bin; } >cut.bin
    run 0 samples --json cut.bin
    expect_lines "$causes" '["damaged packets"]'
    run 0 decode --exceptions --json cut.bin
    expect_lines "$causes" '["damaged packets"]'
}

run_tests "$@"
