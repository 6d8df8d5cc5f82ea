#!/bin/bash
# `itmtop setup`, and its scripts as run by real OpenOCD, real GDB and the firmware itself.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

WATCHPOINT_V7=6
WATCHPOINT_V8=$((0x81d)) # but for one bit, it looks like Armv7-M's data trace
FUNCTION_0=0xe0001028
FUNCTION_3=0xe0001058
FULL_TRACE='(.interrupts | length >= 5) and (.tasks | length >= 4) and .packets.pc_sample > 50'

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_openocd TARGET UNIT TRACE-CLOCK OPTION...: captures at 4 Mbaud. Sets swo_port, gdb_port and tcl_port.
start_openocd() {
    need_program openocd
    need_program python3
    swo_port=$(free_port) gdb_port=$(free_port) tcl_port=$(free_port)
    : >openocd.log
    openocd -c "bindto 127.0.0.1; gdb_port $gdb_port; telnet_port disabled; tcl_port $tcl_port; gdb_memory_map disable" \
        -f interface/cmsis-dap.cfg -f "target/$1.cfg" -c init \
        -c "$2 configure -protocol uart -traceclk $3 -pin-freq 4000000 -formatter 0 -output :$swo_port" -c "$2 enable" \
        "${@:4}" -c 'echo ready' >openocd.log 2>&1 &
    at_exit "kill -KILL $!; wait $!"
    eventually grep -q '^ready\|^shutdown\|rror' openocd.log
    expect_match openocd.log '^ready'
}

# run_in_openocd FILE: on a core of any kind, and with no vendor's hooks.
run_in_openocd() {
    need_program openocd
    openocd -c 'gdb_port disabled; telnet_port disabled; tcl_port disabled' -f interface/cmsis-dap.cfg \
        -c 'transport select swd; adapter speed 1000; swd newdap chip cpu -enable; dap create chip.dap -chain-position chip.cpu' \
        -c 'target create chip.memory mem_ap -dap chip.dap -ap-num 0' -f "$1" -c shutdown >openocd.log 2>&1 ||
        fail "$(cat openocd.log)"
}

# run_in_gdb COMMAND...
run_in_gdb() {
    need_program gdb-multiarch
    printf '%s\n' "target extended-remote 127.0.0.1:$gdb_port" "$@" 'monitor resume' disconnect >commands.gdb
    gdb-multiarch -nx -batch -x commands.gdb "$FIRMWARE" >gdb.log 2>&1 || fail "$(cat gdb.log)"
}

# follow_command FILE: the itmtop line in it, but for the port, gives interrupts, tasks and samples.
follow_command() {
    local words
    eval "words=($(sed -n "s/tcp:localhost:3443/tcp:127.0.0.1:${swo_port-}/; s/^[#/ ]*itmtop \(-i .*\)/\1/p" "$1"))"
    rm -f run.itmtop
    start_live "${words[@]}"
    await_report "$FULL_TRACE"
    stop_live INT
    expect_json "$(has timebase)" false
}

expect_silence() {
    boardctl run 20 >/dev/null
    local before
    before=$(boardctl status | jq .swo_bytes)
    boardctl run 50 >/dev/null
    expect_board status .swo_bytes "$before"
    expect_board registers '[(.DEMCR / 16777216 | floor) % 2, .DWT_CTRL % 2, .ITM_TCR % 2, .ITM_TER]' '[1,1,0,0]'
}

# expect_function ADDRESS VALUE
expect_function() {
    expect_equal $(($(boardctl peek "$1") & 0xfff)) "$2"
}

test_the_openocd_script_gives_trace_on_the_swo_port() {
    start_rig cmsis-dap --patient
    "$ITMTOP" setup --print openocd --chip STM32F407 --clock 16M --baud 4M "$FIRMWARE" >trace.cfg
    start_openocd stm32f4x stm32f4x.tpiu 16000000 -f trace.cfg
    follow_command trace.cfg
    run 0 doctor -i "tcp:127.0.0.1:$swo_port"
    expect_match out '^ok +timestamps'
    expect_no_harm
}

test_the_gdb_scripts_turn_trace_on_and_off() {
    start_rig cmsis-dap --patient
    "$ITMTOP" setup --print gdb --chip STM32F4 --clock 16M --baud 4M --ports 0 "$FIRMWARE" >on.gdb
    "$ITMTOP" setup --print gdb --off >off.gdb
    start_openocd stm32f4x stm32f4x.tpiu 16000000
    run_in_gdb 'set language rust' 'source on.gdb' 'source on.gdb'
    follow_command on.gdb
    expect_board registers .ITM_TER 1
    run_in_gdb 'source off.gdb'
    expect_silence
    expect_function $FUNCTION_3 0
}

test_a_script_writes_what_the_automatic_set_up_does() {
    local chip options
    for chip in stm32f407:STM32F4:16M stm32h743:STM32H7:8M stm32u5:STM32U5:16M nrf52840:nRF52840:32M; do
        options=(--clock 16M --trace-clock "${chip##*:}" --baud 4M --ports "1,4" --sample-period 2048)
        start_rig cmsis-dap --chip "${chip%%:*}"
        run 0 setup "${options[@]}" "$FIRMWARE"
        boardctl registers | jq . >applied.json
        start_rig cmsis-dap --chip "${chip%%:*}"
        "$ITMTOP" setup --print openocd --chip "$(cut -d : -f 2 <<<"$chip")" "${options[@]}" "$FIRMWARE" >trace.cfg
        run_in_openocd trace.cfg
        boardctl registers | jq . | diff applied.json -
        expect_board registers '[.ITM_TER, .DWT_CTRL % 8192]' "[18,$((0x1603))]"
        expect_no_harm
    done
}

test_a_script_for_the_wrong_architecture_halts_nothing() {
    start_rig cmsis-dap --chip stm32u5
    "$ITMTOP" setup --print openocd --chip generic --clock 16M "$FIRMWARE" >trace.cfg
    run_in_openocd trace.cfg
    expect_function $FUNCTION_3 $((0x82d))
    boardctl run 20 >/dev/null
    expect_no_harm
}

test_a_script_does_not_touch_a_tpiu_that_would_hang() {
    start_rig cmsis-dap --chip ra6m5
    "$ITMTOP" setup --print openocd --chip Renesas-RA --clock 16M --trace-clock 8M "$FIRMWARE" >trace.cfg
    run_in_openocd trace.cfg
    expect_match openocd.log 'TRCKCR'
    run 3 setup --clock 16M
    expect_match err 'TRCKCR'
    expect_no_harm
    boardctl poke 0x4001e3fc 0xa5010000 >/dev/null
    boardctl poke 0x4001e03c 0x81000000 >/dev/null
    run_in_openocd trace.cfg
    expect_board registers '.ITM_TCR % 2' 1
    expect_no_harm
}

test_a_watchpoint_is_neither_taken_nor_cleared() {
    local chip
    for chip in stm32f407:$WATCHPOINT_V7 stm32u5:$WATCHPOINT_V8; do
        start_rig cmsis-dap --chip "${chip%:*}" --do 'poke 0xe000edfc 0x1000000' \
            --do "poke $FUNCTION_0 ${chip#*:}" --do "poke $FUNCTION_3 ${chip#*:}"
        "$ITMTOP" setup --print openocd --chip generic --clock 16M "$FIRMWARE" >on.cfg
        "$ITMTOP" setup --print openocd --off >off.cfg
        run_in_openocd on.cfg
        run_in_openocd off.cfg
        run 0 setup --clock 16M "$FIRMWARE"
        run 0 setup --off
        expect_function $FUNCTION_0 "${chip#*:}"
        expect_function $FUNCTION_3 "${chip#*:}"
        expect_function 0xe0001048 0
    done
}

test_the_c_works_in_firmware() {
    need_rig
    "$ITMTOP" setup --print c --chip STM32F4 --clock 16M --baud 4M "$TOP_BUILDDIR/firmware/demo.elf" >trace.h
    cat >wrap.c <<'END'
#include "trace.h"
extern void *volatile pxCurrentTCB;
int __real_main(void);
int __wrap_main(void)
{
    itmtop_setup(&pxCurrentTCB);
    return __real_main();
}
END
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -ffreestanding -nostdlib -I"$TOP_SRCDIR" -ffunction-sections -Wl,--gc-sections,--wrap=main \
        -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o traced.elf wrap.c "$TOP_SRCDIR"/firmware/demo/*.c
    start_rig stlink-v3 --patient --firmware "$PWD/traced.elf"
    boardctl run 10 >/dev/null
    start_live --no-setup --clock 16M traced.elf
    await_report "$FULL_TRACE and .source.baud == 4000000"
    stop_live INT
    expect_board log .writes 0
}

# print_c FILE OPTION...: it must compile with no warning, as C and as C++.
print_c() {
    local language
    "$ITMTOP" setup --print c "${@:2}" >"$1"
    for language in c:c99 c++:c++11; do
        arm-none-eabi-gcc -x "${language%:*}" -std="${language#*:}" -mcpu=cortex-m4 -ffreestanding -fsyntax-only \
            -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "$1"
    done
}

test_the_c_compiles_cleanly() {
    need_rig
    print_c a.c --chip STM32H743 --clock 400M --trace-clock 200M --ports 0-31 "$TOP_BUILDDIR/firmware/demo.elf"
    print_c b.c --chip Renesas-RA --trace-clock 50M --sample-period off
    print_c c.c --chip nRF52840
    print_c d.c --off
}

test_a_name_stays_text() {
    need_rig
    local name=$'a b\'"{[exit]$(touch made)*/\n#error shutdown\e??/\\' language words
    mkdir -p "${name%/*}"
    cp "$TOP_BUILDDIR/firmware/demo.elf" "$name"
    print_c trace.c --chip STM32F4 --clock 16M "$name"
    for language in gdb openocd c; do
        run 0 setup --print $language --chip STM32F4 --clock 16M "$name"
        expect_equal "$(grep -c 'shutdown' out)" 1
        expect_match out "^(#|//) +itmtop -i [-a-zA-Z0-9: ]+ \\$'[a-z0-9 /\\]+'$"
        eval "words=($(sed -n 's/^[#/ ]*itmtop -i //p' out))"
        expect_equal "${words[-1]}" "$name"
    done
    [[ ! -e made ]]
}

test_a_script_takes_the_pin_and_debugs_stop_mode_only_on_request() {
    start_rig cmsis-dap --do 'poke 0x40023830 2' --do 'poke 0x40020400 0x240' --do 'poke 0x40023830 0'
    "$ITMTOP" setup --print openocd --chip STM32F4 --clock 16M --stop-debug >trace.cfg
    run_in_openocd trace.cfg
    expect_board registers '[.GPIOB_MODER, .DBGMCU_CR]' "[$((0x240)),32]"
    "$ITMTOP" setup --print openocd --chip STM32F4 --clock 16M --take-pin --stop-debug --sleep-debug >trace.cfg
    run_in_openocd trace.cfg
    expect_board registers '[.GPIOB_MODER, .DBGMCU_CR]' "[$((0x280)),35]"
}

test_setup_stays_on_until_it_is_turned_off() {
    local chip
    for chip in stm32f407 stm32h743 stm32h5; do
        start_rig stlink-v3 --patient --chip $chip
        run 0 setup --clock 16M --ports 0 "$FIRMWARE"
        mv out command
        expect_match command '^itmtop -i usb:[0-9A-F]+ --no-setup '
        follow_command command
        run 0 setup --off
        expect_silence
        expect_function $FUNCTION_3 0
        expect_no_harm
    done
}

slow_test_setup_and_doctor_work_through_openocd() {
    start_rig cmsis-dap --patient
    start_openocd stm32f4x stm32f4x.tpiu 16000000
    local input=openocd:127.0.0.1:$tcl_port
    run 0 doctor -i "$input" --clock 16M "$FIRMWARE"
    expect_match out '^ok +probe +OpenOCD'
    run 0 setup -i "$input" --clock 16M "$FIRMWARE"
    mv out command
    expect_match command "^itmtop -i $input --no-setup .*--baud 4000000"
    follow_command command
    run 0 setup -i "$input" --off
    expect_silence
    expect_no_harm
}

test_a_probe_with_no_swo_sets_up_for_a_uart_adapter() {
    start_rig cmsis-dap-no-swo
    run 0 setup --clock 16M "$FIRMWARE"
    expect_match out '^itmtop -i /dev/ttyUSB0 --clock 16000000 --baud 2000000 --tasks dwt:3 '
    boardctl run 10 >/dev/null
    expect_board status '[.baud, .swo_bytes > 0]' '[2000000,true]'
}

test_a_failed_setup_is_undone() {
    start_rig stlink-v3
    note_registers
    run 3 setup --clock 16M --baud 1.5M
    expect_match err 'cannot make 1500000 baud'
    expect_registers_restored .
}

test_what_is_missing_is_named() {
    run 0 setup --print gdb --chip STM32H7 --clock 400M
    expect_match out '^# The link has no room for PC samples'
    run 2 setup --print lua
    expect_match err 'gdb, openocd or c'
    run 2 setup --print gdb --clock 16M
    expect_match err 'needs --chip'
    run 2 setup --print gdb --chip STM32F4
    expect_match err 'needs the core clock'
    run 2 setup --print gdb --chip STM32F4 --clock 16M missing.elf
    expect_match err 'missing.elf is no ELF file'
    run 2 setup --no-setup
    run 2 setup --poll
    run 2 setup -i some.bin
    expect_match err 'no access to the target'
    run 3 setup --print c --chip STM32G0 --clock 16M
    expect_match err 'no SWO'
    run 3 setup --print c --chip STM32F4 --clock 16M --baud 1.5M
    expect_match err 'cannot make 1500000 baud'
    [[ ! -s out ]]
}

run_tests "$@"
