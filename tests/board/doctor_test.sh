#!/bin/bash
# For each fault that the virtual board can have, the doctor stops at the right step with the right cure.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

STEPS=(probe permission voltage 'debug port' core 'trace units' clock 'pin mux' 'registers holding' 'bytes arriving'
    framing timestamps overflow 'ELF match')

# expect_steps FIRST LAST: there is a line for each of these and those between, in order, and for no other.
expect_steps() {
    expect_equal "$(grep -E '^(ok|skip|FAIL) ' out | cut -c 7-25 | sed 's/ *$//')" \
        "$(printf '%s\n' "${STEPS[@]}" | sed -n "/^$1\$/,\$p" | sed "/^$2\$/q")"
}

# expect_failure STEP CURE [FIRST-STEP]
expect_failure() {
    expect_match out "^FAIL +$1 "
    expect_steps "${3:-probe}" "$1"
    sed -n '/^FAIL/,$p' out | grep -v '^note' >failure
    expect_match failure "$2"
    expect_match err "step \"$1\" failed"
}

# diagnose STEP CURE OPTION...: the target is left as it was, too.
diagnose() {
    note_registers
    run 3 doctor "${@:3}"
    expect_failure "$1" "$2"
    expect_registers_restored .
    expect_no_harm
}

# start_doctor OPTION...: returns once it watches the trace, which it does until something goes wrong.
start_doctor() {
    "$ITMTOP" doctor --clock 16M --duration 100s "$@" >out 2>err &
    doctor_pid=$!
    await_trace 5000
}

await_doctor() {
    local status=0
    wait "$doctor_pid" || status=$?
    expect_equal $status 3
}

test_a_healthy_board_passes_every_step() {
    start_rig stlink-v3 --patient
    note_registers
    run 0 doctor --clock 16M "$FIRMWARE"
    expect_steps probe 'ELF match'
    expect_no_match out '^(FAIL|skip)'
    [[ $(head -n 1 out) == "$("$ITMTOP" --version) on "* ]] || fail "no version: $(head -n 1 out)"
    local fact
    for fact in 'firmware V3J8' '3.30 V' 'DPIDR 0x2ba01477' 'CPUID 0x410fc241' 'chip STM32F4' 'core 16 MHz' 'at 8 Mbaud'; do
        expect_match out "$fact"
    done
    expect_registers_restored .
    expect_no_harm
}

test_the_trace_clock_is_searched_for() {
    start_rig cmsis-dap --patient --chip efm32gg --do 'poke 0x400c8014 0x780'
    run 0 doctor --clock 16M
    expect_match out '^skip +voltage'
    expect_match out '^skip +ELF match +no ELF'
}

test_no_probe() {
    start_rig none
    run 3 doctor -i usb
    expect_failure probe 'Plug one in'
}

test_a_probe_that_cannot_be_had() {
    start_rig stlink-v3 --do 'forbid on'
    run 3 doctor -i usb
    expect_failure permission 'udevadm'
    boardctl forbid off >/dev/null
    boardctl busy on >/dev/null
    run 3 doctor -i usb
    expect_failure permission 'in use by another program'
}

test_no_power() {
    start_rig stlink-v3 --do 'voltage 0'
    run 3 doctor
    expect_failure voltage 'Switch the board on'
    start_rig cmsis-dap --do 'voltage 0'
    run 3 doctor
    expect_failure 'debug port' 'power'
}

test_a_locked_chip() {
    start_rig stlink-v3 --do 'lock on'
    diagnose core 'read-out protection'
}

test_a_halted_core() {
    start_rig stlink-v3 --patient --do halt
    run 3 doctor
    expect_failure core 'halted'
    expect_board status .halted true
    boardctl resume >/dev/null
    start_doctor
    boardctl halt >/dev/null
    await_doctor
    expect_failure 'bytes arriving' 'halted'
}

test_no_swo_means_polling() {
    start_rig stlink-v3 --chip m0plus
    diagnose 'trace units' 'has no ITM'
    expect_match failure 'poll instead'
    start_rig cmsis-dap-no-swo
    diagnose 'trace units' 'cannot capture SWO'
    expect_match failure 'poll instead'
}

test_a_tpiu_with_no_clock() {
    start_rig cmsis-dap --chip ra6m5
    diagnose 'trace units' 'TRCKCR'
}

test_a_baud_rate_that_the_clock_cannot_give() {
    start_rig stlink-v3
    diagnose clock 'cannot make 1500000 baud' --clock 16M --baud 1.5M
}

test_a_pin_that_is_taken() {
    start_rig stlink-v3 --do 'poke 0x40023830 2' --do 'poke 0x40020400 0xa8000040'
    diagnose 'pin mux' 'PB3' --clock 16M
}

test_the_wrong_chip() {
    start_rig stlink-v3 --chip unknown
    diagnose 'registers holding' 'leave out --chip' --clock 16M --chip STM32U5
}

test_firmware_that_overwrites_the_dwt() {
    start_rig stlink-v3 --patient
    start_doctor
    boardctl poke 0xe0001000 0x40000001 >/dev/null
    await_doctor
    expect_failure 'registers holding' 'DWT_CTRL'
}

test_a_cut_wire() {
    start_rig stlink-v3 --patient --do 'swo-wire off'
    diagnose 'bytes arriving' 'wire' --clock 16M
}

test_a_wrong_clock() {
    # A slow board keeps pace with the host's clock even on a busy machine.
    start_rig stlink-v3 --patient --do 'clock 2000000'
    diagnose clock 'found to be 2 MHz' --clock 3M --baud 500k
    expect_match failure 'Correct --clock'
}

slow_test_a_wrong_baud_rate() {
    start_rig stlink-v3 --patient
    run 0 setup --clock 16M --baud 4M
    diagnose framing 'Leave out --baud' --no-setup --clock 16M --baud 6M
}

slow_test_a_dirty_link_passes_at_a_lower_rate_unless_that_is_fixed() {
    start_rig stlink-v3 --patient --do 'swo-limit 5000000'
    run 0 doctor --clock 16M
    expect_match out '^ok +bytes arriving .* at 4 Mbaud'
    expect_match out '^note +baud-lowered'
    diagnose framing 'Leave out --baud' --clock 16M --baud 8M
}

test_overflow() {
    start_rig stlink-v3 --patient
    diagnose overflow 'Sample less often' --clock 16M --sample-period 64
}

test_another_elf() {
    need_fixture
    start_rig stlink-v3 --patient
    diagnose 'ELF match' 'Flash this build' --clock 16M "$ELF"
}

test_a_signal_leaves_the_target_as_it_was() {
    start_rig stlink-v3 --patient
    note_registers
    start_doctor --ports 0 "$FIRMWARE"
    kill -TERM "$doctor_pid"
    await_doctor
    expect_match err interrupted
    expect_no_match out FAIL
    expect_registers_restored .
}

test_a_file_gets_the_steps_from_the_bytes_on() {
    make_trace >good
    run 0 doctor good
    expect_steps 'bytes arriving' 'ELF match'
    expect_match out "^ok +bytes arriving +$(wc -c <good) from good"
    run 0 doctor - <good
    : >empty
    run 3 doctor empty
    expect_failure 'bytes arriving' 'is empty' 'bytes arriving'
    run 3 doctor $'no\e[2Jfile'
    expect_failure 'bytes arriving' 'no\\x1b' 'bytes arriving'
    make_trace --wrong-baud >noise
    run 3 doctor noise
    expect_failure framing 'wrong baud rate' 'bytes arriving'
    make_trace --no-timestamps >untimed
    run 3 doctor untimed
    expect_failure timestamps 'TSENA' 'bytes arriving'
    make_trace --lost 5 >lossy
    run 3 doctor lossy
    expect_failure overflow 'dropped packets' 'bytes arriving'
}

# A recording of 2,000 PC samples, 1,024 cycles apart, that took two seconds of the host's time: 1.024 MHz.
record_with_host_time() {
    PYTHONPATH=$TOP_SRCDIR/tests/cli python3 -B - <<'END'
from write_recording import LIVE, SYNC, TIMING, host_time, setting, trace, write
samples = trace(SYNC + b"\x17\x10\0\0\x08\xc0\xff\x07" * 50)
write(setting(TIMING, LIVE) + b"".join(host_time(i * 50_000_000) + samples for i in range(1, 41)))
END
}

test_a_clock_that_the_hosts_time_contradicts() {
    need_program python3
    need_program zstd
    record_with_host_time >run.itmtop
    run 3 doctor run.itmtop --clock 250k
    expect_match out '^ok +timestamps'
    # The host's time is known only to one arrival in 40.
    expect_match out '^FAIL +clock +.*count about 1\.0[0-5] MHz, not 0.25 MHz.*Correct --clock'
    expect_match err 'step "clock" failed'
    expect_no_match out '^(note +clock-contradicted|ok +overflow)'
    run 0 doctor run.itmtop --clock 1024k
    expect_steps 'bytes arriving' 'ELF match'
}

run_tests "$@"
