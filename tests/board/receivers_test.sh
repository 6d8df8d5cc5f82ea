#!/bin/bash
# ORBTrace, Manchester, Black Magic Probe and UART adapters: the ledger's figures, also after a cable was pulled.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

board() {
    boardctl "$@" >/dev/null
}

# begin KIND [OPTION...]
begin() {
    start_rig "$@" --patient --do 'fifo 4096'
    note_registers
}

# await_more_trace [second]: enough for the framing and the current task to be known.
await_more_trace() {
    local status="${1:+$1 }probe-status"
    eventually expect_board "$status" ".delivered > $(boardctl "$status" | jq .delivered) + 12000" true
}

# replug [second]: once trace flows. Returns when the probe is in use again.
replug() {
    await_more_trace "$@"
    board "$@" unplug
    board "$@" plug
    eventually expect_board "${1:+$1 }probe-status" .claimed true
}

expect_reconnection() {
    expect_json '[.marks[].kind][-2:]' '["disconnect","reconnect"]' live.json
}

# expect_the_ledger [CYCLES]: it also holds the whole recording against the live report.
expect_the_ledger() {
    measure_between_marks "${1:-8000000}"
    expect_exactly_the_ledger
    expect_no_harm
    "$ITMTOP" report --json run.itmtop 2>replay.err | diff live.json -
}

test_orbtrace() {
    begin orbtrace
    start_live "$FIRMWARE" --clock 16M
    replug
    await_more_trace
    expect_the_ledger
    expect_shares_of_the_ledger
    expect_reconnection
    expect_json '.source | [.name, .baud, .framing]' '["ORBTrace",16000000,"itm"]'
    expect_registers_restored
    expect_board probe-status '[.capturing, .manchester]' '[false,false]'
}

slow_test_orbtrace_with_manchester() {
    begin orbtrace
    start_live "$FIRMWARE" --clock 16M --encoding manchester
    await_more_trace
    expect_board probe-status .manchester true
    expect_the_ledger
    expect_shares_of_the_ledger
    expect_registers_restored
}

# The capture is too short to be judged, so only the steps before it count.
test_the_doctor_knows_an_orbtrace() {
    begin orbtrace
    timeout "$HANG_SECONDS" "$ITMTOP" doctor --clock 16M --encoding manchester --duration 0.01s >out 2>err || (($? == 3))
    expect_match out '^ok +probe +ORBTrace'
    expect_match out '^ok +trace units .* 48 Mbaud of Manchester'
    expect_match out '^ok +pin mux'
    expect_no_harm
    expect_registers_restored
}

test_orbtrace_with_manchester_passes_on_neither_a_silent_loss_nor_old_trace() {
    start_rig orbtrace --do 'fifo 4096'
    start_live --clock 16M --sample-period 256 --encoding manchester
    await_more_trace
    kill -STOP "$live_pid"
    eventually expect_board probe-status '.lost > 0' true
    kill -CONT "$live_pid"
    await_report '.losses.probe_overruns > 0 and (.interrupts | length) >= 3'
    expect_json .source.baud 8000000 so-far.json
    expect_board registers '[.TPIU_SPPR, .TPIU_ACPR]' '[1,0]'
    kill -KILL "$live_pid"
    wait "$live_pid" 2>killed || true
    eventually expect_board probe-status '.buffered > 4096' true
    board poke 0xe0000e80 0
    printf '%s\n' 'start 16000000' 'capture 0' | "$TOP_BUILDDIR/tests/board/use-probe" >out
    expect_equal "$(cat out) $(wc -c <trace)" $'ok\nok 00000000 0'
}

test_an_orbtrace_is_not_sent_block_reads() {
    begin orbtrace
    printf '%s\n' connect 'write 0xe0042004 1' 'read 0x2001fe80 96' 'read 0x08000000 100' |
        "$TOP_BUILDDIR/tests/board/use-probe" >out
    expect_no_match out '^[^o]'
    arm-none-eabi-objcopy -O binary "$FIRMWARE" image
    expect_equal "$(tail -n 1 out)" "ok$(od -An -v -tx4 --endian=little -w400 -N 400 image)"
}

test_an_orbtrace_with_no_nrz_is_named() {
    begin orbtrace --do old-firmware
    run 3 report --clock 16M
    expect_match err 'needs gateware 1.2.*--encoding manchester'
    expect_registers_restored
}

test_a_probe_with_only_manchester_gets_it_unasked() {
    begin cmsis-dap-manchester
    run 2 report --encoding nrz
    expect_match err 'cannot capture NRZ'
    start_live "$FIRMWARE" --clock 16M
    await_more_trace
    expect_board registers '[.TPIU_SPPR, .TPIU_ACPR]' '[1,1]'
    expect_board probe-status '[.baud, .manchester]' '[4000000,true]'
    expect_the_ledger
    expect_shares_of_the_ledger
    expect_registers_restored
}

test_listening_follows_the_encoding_of_the_target() {
    begin cmsis-dap-both --also stlink-v3
    run 0 setup -i usb:DAPBOTH00001 --clock 16M --baud 4M --encoding manchester
    run 3 report -i usb:002F00383137510939383532 --no-setup --clock 16M
    expect_match err 'has set SWO to Manchester, but the ST-Link V3 captures only NRZ'
    start_live -i usb:DAPBOTH00001 --no-setup --clock 16M
    await_report '(.interrupts | length) >= 3'
    stop_live INT
    expect_json '[.source.baud, .packets.invalid]' '[4000000,0]'
    expect_no_harm
}

# in_gdb COMMAND: through the Black Magic Probe's serial port.
in_gdb() {
    need_program gdb-multiarch
    timeout "$HANG_SECONDS" gdb-multiarch -nx -batch -ex 'set architecture arm' -ex "target extended-remote $UMOCKDEV_DIR/tty1" \
        -ex "$1" >gdb.log 2>&1 || fail "$(cat gdb.log)"
}

# Runs the `itmtop setup` line of the last message, and leaves the script in trace.gdb.
print_as_told() {
    local words
    read -ra words < <(sed -n 's/.*itmtop \(setup .*\) app.elf >trace.gdb.*/\1/p' err)
    "$ITMTOP" "${words[@]}" "$FIRMWARE" >trace.gdb
}

test_trouble_that_ends_a_report_is_told_once() {
    start_rig blackmagic
    run 3 report --duration 2s "$FIRMWARE"
    expect_equal "$(grep -c 'halts the core to attach' err)" 1
}

slow_test_blackmagic() {
    local words period
    begin blackmagic
    run 3 setup --chip STM32F4 --clock 16M
    expect_match err 'halts the core to attach'
    print_as_told
    expect_match trace.gdb '^monitor swo enable 2000000$'
    expect_match trace.gdb '^# .* stay attached'
    expect_match trace.gdb '^# .* waits until itmtop reads'
    read -ra words < <(sed -n 's/^# *itmtop \(-i .*\)/\1/p' trace.gdb)
    start_live "${words[@]}"
    eventually expect_match live.err 'monitor swo enable BAUD'
    expect_board log .entries '[]'
    in_gdb 'source trace.gdb'
    replug
    in_gdb "$(grep ^monitor trace.gdb)"
    # Until then itmtop throws away what comes, as the probe may be repeating old bytes.
    await_report '[.marks[].kind][-2:] == ["disconnect", "reconnect"]'
    expect_the_ledger 4000000
    expect_reconnection
    # A script's period is fixed and locks to the demo's timers, so samples are held to their number, not their shares.
    period=$(sed -n 's/^# The PC is sampled every \([0-9]*\) cycles.$/\1/p' trace.gdb)
    expect_json "(.packets | .pc_sample + .sleep_sample) - .cycles / $period | fabs < 2" true
    expect_json '.source | [.name, .baud]' '["Black Magic Probe v2.0.0",2000000]'
}

slow_test_an_older_blackmagic_takes_slow_manchester_and_nothing_else() {
    start_rig blackmagic-1.10 --do 'fifo 4096'
    run 3 doctor --duration 0.1s
    expect_match out '^skip +core +attaching through this probe would halt'
    expect_match out '^FAIL +bytes arriving'
    run 3 setup --chip STM32F4 --clock 16M
    print_as_told
    expect_match trace.gdb '^monitor traceswo$'
    in_gdb 'source trace.gdb'
    expect_board registers '[.TPIU_SPPR, .TPIU_ACPR]' '[1,79]'
    start_live
    await_report '.packets.exception > 0'
    expect_json .packets.invalid 0 so-far.json
    board stall
    await_report ".losses.probe_overruns > $(jq .losses.probe_overruns so-far.json)"
    await_report ".packets.exception > $(jq .packets.exception so-far.json)"
    expect_json '[.marks[].kind]' '[]' so-far.json
    board poke 0xe00400f0 2
    await_report '.packets.invalid > 0'
    stop_live INT
}

test_a_rate_that_no_blackmagic_receives_is_refused() {
    local print=(setup --print gdb --blackmagic 2.0 --chip STM32F4 --clock 72M)
    run 3 "${print[@]}" --baud 36M
    expect_match err 'Black Magic Probe cannot receive at 36000000 baud'
    run 3 "${print[@]}" --baud 1M --encoding manchester
    run 0 "${print[@]}" --baud 12M
    expect_match out '^# Only some Black Magic Probes'
    run 0 "${print[@]}"
    expect_no_match out 'Only some'
}

# Its Manchester is a twentieth as fast as the newer one's NRZ, and so is the board.
slow_test_an_older_blackmagic_gives_the_ledger_of_a_slow_board() {
    local words
    begin blackmagic-1.10 --do 'clock 800000'
    run 3 setup --chip STM32F4 --clock 800k
    print_as_told
    read -ra words < <(sed -n 's/^# *itmtop \(-i .*\)/\1/p' trace.gdb)
    start_live "${words[@]}"
    eventually expect_match live.err 'monitor traceswo'
    in_gdb 'source trace.gdb'
    await_more_trace
    expect_the_ledger 1000000
    expect_json '.source | [.name, .baud]' '["Black Magic Probe v1.10.2",100000]'
}

test_a_uart_adapter_captures_for_a_probe_with_no_swo() {
    begin cmsis-dap-no-swo --also uart
    start_live "$FIRMWARE" --clock 16M --uart "$UMOCKDEV_DIR/tty2"
    replug second
    await_more_trace second
    expect_the_ledger
    expect_shares_of_the_ledger
    expect_reconnection
    expect_json '[.source.baud, (.source.name | endswith("+ tty2")), any(.tasks[]; .name == "control")]' '[2000000,true,true]'
    expect_registers_restored
    expect_board 'second probe-status' '[.capturing, .violations]' '[false,[]]'
}

test_an_adapter_given_as_the_input_has_its_rates_and_its_overruns_known() {
    start_rig cmsis-dap-no-swo --also uart --do 'fifo 4096'
    run 3 report -i "$UMOCKDEV_DIR/tty2" --baud 2.4M
    expect_match err 'cannot run at 2400000 baud, and chose 2000000'
    run 0 setup --clock 16M --uart "$UMOCKDEV_DIR/tty2"
    start_live -i "$UMOCKDEV_DIR/tty2" --baud 2M --clock 16M
    await_cycles 1000000
    local seen lost
    seen=$(jq .losses.probe_overruns so-far.json)
    lost=$(boardctl second probe-status | jq .lost)
    kill -STOP "$live_pid"
    eventually expect_board 'second probe-status' ".lost > $lost" true
    kill -CONT "$live_pid"
    await_report ".losses.probe_overruns > $seen"
    await_cycles 1000000
    stop_live INT
}

# 25 MHz over 13 is the first rate under 2 Mbaud, but this adapter is 4% off there.
test_the_rate_suits_the_uart_adapter() {
    local row
    for row in 'uart 1315789' 'uart-ft232h 5000000'; do
        begin cmsis-dap-no-swo --also "${row% *}"
        run 0 setup --clock 25M --uart "$UMOCKDEV_DIR/tty2"
        expect_match out " --no-setup --uart .*/tty2 .*--baud ${row#* }\$"
    done
    run 2 report --uart /dev/null
    expect_match err 'is no serial port'
    run 3 doctor --uart missing
    expect_match out '^FAIL +probe +cannot open missing'
    run 2 report -i - --uart "$UMOCKDEV_DIR/tty2"
    expect_match err 'goes with a probe'
}

# expect_rule VENDOR PRODUCT: a line of the udev rules lets that device through.
expect_rule() {
    expect_match "$TOP_SRCDIR/probe/usb/60-itmtop.rules" \
        "^ATTR.idVendor.==\"$1\", ATTR.idProduct.==\"$2\", GOTO=\"itmtop_allow\"\$"
}

test_the_listing_and_the_udev_rules() {
    local kind
    start_rig orbtrace --also blackmagic-1.10
    run 0 probes
    expect_match out 'ORBTrace .* 24 Mbaud \(60 at most\), also Manchester +ready'
    expect_match out 'Black Magic Probe v1.10.2 +v1.10.2 +0.1 Mbaud, only Manchester +ready'
    run 0 probes --json
    expect_json 'map(.swo.encodings)' '[["nrz","manchester"],["manchester"]]'
    board forbid on
    board second forbid on
    run 0 probes --json
    expect_json 'map([.name, .state])' '[["ORBTrace","no permission"],["Black Magic Probe v1.10.2","no permission"]]'
    for kind in 1 2; do
        expect_rule "$(cat /sys/devices/usb1/1-$kind/idVendor)" "$(cat /sys/devices/usb1/1-$kind/idProduct)"
    done
    expect_no_harm
    expect_board log .entries '[]'
}

run_tests "$@"
