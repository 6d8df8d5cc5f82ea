#!/bin/bash
# --core reaches each of two cores, however the chip joins them, and leaves the other alone.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/openocd.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

# Its code lies elsewhere than the first core's, so the check of the flash tells them apart.
SECOND=$TOP_BUILDDIR/firmware/demo-rebuilt.elf

start_two_cores() {
    start_rig "$1" --chip "$2" --patient --do "second-core $SECOND" --do 'other fifo 4096'
}

# expect_polled CORE ELF OPTION...
expect_polled() {
    rm -f run.itmtop
    start_live "$2" --core "$1" "${@:3}"
    await_report '.polled.addresses > 100 and any(.functions[]; .name == "fir_filter") and any(.tasks[]; .name == "control")'
    stop_live INT
    expect_json "[.source.core, $(has elf-mismatch), $(has unknown-chip)]" "[$1,false,false]"
}

expect_no_harm_to_either() {
    expect_no_harm
    expect_board 'other log' '{halts, resets, hangs}' '{"halts":0,"resets":0,"hangs":0}'
}

# expect_each_core KIND CHIP NAME
expect_each_core() {
    start_two_cores "$1" "$2"
    expect_polled 1 "$SECOND"
    expect_json .source.chip "\"$3\""
    expect_board log .writes 0
    expect_polled 0 "$FIRMWARE"
    run 3 report --core 2 "$FIRMWARE"
    expect_match err 'no core 2 in reach'
    expect_no_harm_to_either
}

test_rp2040_by_multidrop() {
    expect_each_core cmsis-dap-no-swo rp2040 RP2040
}

slow_test_rp2040_through_a_jlink() {
    expect_each_core jlink rp2040 RP2040
}

# Here nothing answers to the second core's TARGETSEL, as if the wire had damaged it.
test_an_rp2040_whose_core_is_not_selected_is_not_reset() {
    local kind
    for kind in cmsis-dap jlink; do
        start_rig "$kind" --chip rp2040
        run 3 report --core 1 --duration 1s "$FIRMWARE"
        expect_no_harm
        expect_match err 'its core cannot be selected'
    done
}

test_an_stlink_on_an_rp2040_names_the_probes_that_serve() {
    start_rig stlink-v2 --chip rp2040
    run 3 report --duration 1s "$FIRMWARE"
    expect_match err 'RP2040 or RP2350 needs a CMSIS-DAP probe or a J-Link'
    expect_no_harm
}

test_rp2350_by_adiv6() {
    expect_each_core cmsis-dap rp2350 RP2350
    expect_board probe-status .capturing false
}

test_openocd_accepts_the_rp2040_and_leads_to_its_second_core() {
    start_two_cores cmsis-dap rp2040
    start_openocd cmsis-dap rp2040 'adapter speed 1000'
    expect_match openocd.log 'rp2040.core1.*Cortex-M0\+ r0p1 processor detected'
    expect_polled 1 "$SECOND" -i openocd
    expect_json .source.chip '"RP2040"'
    expect_no_harm_to_either
}

slow_test_the_core_stays_when_openocd_comes_back_with_another_as_its_current() {
    start_two_cores cmsis-dap rp2040
    start_openocd cmsis-dap rp2040 'adapter speed 1000' 'targets rp2040.core1'
    start_live "$SECOND" -i openocd
    await_report '.polled.addresses > 100 and .source.core == 1'
    kill "$openocd_pid"
    wait "$openocd_pid" || true
    start_openocd cmsis-dap rp2040 'adapter speed 1000' 'targets rp2040.core0'
    await_report 'any(.marks[]; .kind == "reconnect")'
    await_report ".polled.addresses > $(jq .polled.addresses so-far.json) + 100"
    stop_live INT
    expect_json "[.source.core, $(has elf-mismatch)]" '[1,false]'
}

slow_test_openocd_accepts_the_rp2350_and_leads_to_its_second_core() {
    start_two_cores cmsis-dap rp2350
    mkdir target
    cat >target/two.cfg <<'END'
transport select swd
swd newdap chip cpu -expected-id 0x4c013477
dap create chip.dap -chain-position chip.cpu -adiv6
target create chip.core0 cortex_m -dap chip.dap -ap-num 0x2000
target create chip.core1 cortex_m -dap chip.dap -ap-num 0x4000
END
    start_openocd cmsis-dap two 'adapter speed 1000'
    tcl 'capture {chip.dap info root}' >tables
    expect_equal "$(grep -c 'Memory Access Port v2' tables)" 2
    expect_polled 1 "$SECOND" -i openocd
    expect_json .source.chip '"RP2350"'
    expect_no_harm_to_either
}

test_the_printed_set_up_is_for_that_core() {
    run 0 setup --print gdb --chip STM32H7 --core 1 --clock 240M --baud 2M
    expect_match out '0x5c004000.* 0x0*2\b'
    run 3 setup --print gdb --chip nRF5340 --core 1 --clock 64M --baud 2M
    expect_match err 'only the first core'
}

test_a_core_that_is_not_started_is_named() {
    start_rig stlink-v3 --chip stm32h743
    run 3 report --core 1 "$FIRMWARE"
    expect_match err 'no core 1 in reach'
    expect_board log .writes 0
}

test_the_second_core_of_an_stm32h7_is_traced() {
    start_two_cores stlink-v3 stm32h743
    # Every command of the ledger test goes to the second core.
    boardctl() {
        case $1 in
        mark-soon | status | ledger | registers) command boardctl other "$@" ;;
        *) command boardctl "$@" ;;
        esac
    }
    note_registers
    start_live "$SECOND" --core 1 --clock 16M
    await_report "$TASKS_ARE_TRACED"
    measure_between_marks 4000000
    expect_exactly_the_ledger
    expect_json '.source.core' 1
    expect_registers_restored
    expect_no_harm_to_either

    open_terminal 100 24
    type_line './top run.itmtop'
    see 'itmtop +STM32H7 core 1 16 MHz'
}

BOTH='[., .second_core] | map(.polled.addresses > 100 and any(.functions[]?; .name == "fir_filter") and any(.tasks[]?; .name == "control")) | all'

# expect_both_at_once OPTION...: each by its own ELF file, also from the recording alone.
expect_both_at_once() {
    start_live "$FIRMWARE" --second-core "$SECOND" "$@"
    await_report "$BOTH"
    stop_live INT
    expect_json "[., .second_core] | map([.source.core, $(has elf-mismatch), $(has core-out-of-reach)])" '[[0,false,false],[1,false,false]]'
    expect_json "[., .second_core] | map(.functions[] | select(.name == \"fir_filter\").address)" \
        "[$(address_in "$FIRMWARE"),$(address_in "$SECOND")]"
    mv out live.json
    run 0 report --json run.itmtop
    diff live.json out
    expect_no_harm_to_either
}

address_in() {
    echo $((0x$(arm_nm "$1" | awk '$3 == "fir_filter" { print $1 }')))
}

test_both_cores_of_an_rp2040() {
    start_two_cores cmsis-dap-no-swo rp2040
    expect_both_at_once
}

slow_test_both_cores_of_an_rp2350() {
    start_two_cores cmsis-dap rp2350
    expect_both_at_once
    open_terminal 130 40
    type_line "$ITMTOP $FIRMWARE --second-core $SECOND"
    see '^ CPU0 .*irq' '^ CPU1 .*irq' 'Core 0  demo.elf +Core 1  demo-rebuilt.elf' 'fir_filter.*fir_filter'
    press O 4
    see 'RP2350 core 1 .*demo-rebuilt.elf' 'fir_filter .*filter\.c:[0-9]+'
    press q
}

test_both_cores_of_an_stm32h7_of_which_the_first_is_traced() {
    start_two_cores stlink-v3 stm32h743
    expect_both_at_once --clock 16M --trace-clock 8M
    expect_json '[.context_switches > 0, .losses.probe_overruns, .second_core.packets.pc_sample]' '[true,0,0]'
}

slow_test_both_cores_through_openocd() {
    start_two_cores cmsis-dap rp2040
    start_openocd cmsis-dap rp2040
    expect_both_at_once -i openocd
}

test_a_second_core_that_is_not_started_spoils_nothing() {
    start_rig stlink-v3 --chip stm32h743 --patient
    run 0 report --json --duration 2s --clock 16M --trace-clock 8M "$FIRMWARE" --second-core "$SECOND"
    expect_json "[.second_core, $(has no-second-core), .context_switches > 0, .losses.probe_overruns]" '[null,true,true,0]'
}

test_two_streams_in_a_file() {
    "$TOP_BUILDDIR/tests/support/make-trace" --framing two-cores --cycles 900000 >two.bin
    run 0 report --json two.bin "$SECOND" --core 1
    jq '{interrupts, functions, cycles}' out >alone.json
    run 0 record two.bin "$TOP_BUILDDIR/firmware/demo.elf" --second-core "$SECOND" -o run.itmtop
    run 0 report --json run.itmtop
    jq '.second_core | {interrupts, functions, cycles}' out | diff alone.json -
    expect_json "[.source.core, .second_core.source.core, $(has several-streams)]" '[0,1,false]'
    run 0 report run.itmtop
    expect_equal "$(grep -c 'core [01]' out)" 2
}

run_tests "$@"
