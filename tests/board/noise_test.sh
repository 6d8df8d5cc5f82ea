#!/bin/bash
# diff on firmware that runs: chance is no change, and a small change is no chance.
# shellcheck source=tests/board/rig.sh
source "$(dirname "$0")/rig.sh"

FLAGGED='[paths(objects | .within_noise == false)]'

# capture NAME MILLISECONDS FILTER-TURNS LOGGER-TURNS [TICK-CYCLES]: leaves NAME.elf and its trace NAME.bin.
capture() {
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -g -ffreestanding -nostdlib -DFILTER_TURNS="$3" -DLOGGER_TURNS="$4" \
        -DTICK_CYCLES="${5:-16061}" -T "$TOP_SRCDIR/tests/truth/firmware.ld" -o "$1.elf" "$TOP_SRCDIR/tests/fixtures/workloads.c"
    local pointer
    pointer=0x$(arm_nm "$1.elf" | awk '$3 == "pxCurrentTCB" { print $1 }')
    # DEMCR; the TPIU's rate, mode and formatter; the ITM; a comparator on the task pointer; DWT_CTRL.
    {
        printf 'poke %s %s\n' 0xe000edfc 0x1000000 0xe0040010 1 0xe00400f0 2 0xe0040304 0x100 0xe0000fb0 0xc5acce55 \
            0xe0000e80 0x1000f 0xe0001030 "$pointer" 0xe0001038 0xd 0xe0001000 0x11601
        echo "run $2"
    } | "$TOP_BUILDDIR/tests/truth/capture" unknown "$1.elf" 8000000 "$1.bin" arrivals >answers
}

# cut_into COUNT FILE: leaves parts that begin and end anywhere.
cut_into() {
    split -d -n "$1" "$2" part
}

slow_test_only_a_true_change_is_flagged() {
    need_rig
    local read=(--json --clock 16M --tasks dwt:1) a b
    capture same 8000 600 2925
    cut_into 8 same.bin
    for a in {0..7}; do
        for ((b = a + 1; b < 8; b++)); do
            run 0 diff "${read[@]}" "part0$a" "part0$b" same.elf
            expect_json "$FLAGGED" '[]'
        done
        run 0 diff "${read[@]}" "part0$a" same.bin same.elf
        expect_json "$FLAGGED" '[]'
    done

    capture slower 4000 690 3222
    cut_into 2 same.bin
    run 0 diff "${read[@]}" part00 same.elf slower.bin slower.elf
    expect_json '.tasks[] | select(.name == "logger") | [(.load | (.a - 0.0365, .b - 0.0402) | fabs < 0.0003), .load.within_noise, .switch_rate_hz.within_noise]' \
        '[true,true,false,true]'
    expect_json '.tasks[] | select(.name == "logger").slice_cycles.mean | [.change > 0, .within_noise]' '[true,false]'
    expect_json '.functions[] | select(.name == "filter").share | [.change > 0, .within_noise]' '[true,false]'
    expect_json "[.interrupts, (.tasks[] | select(.name == \"radio\"))] | $FLAGGED" '[]'
}

test_shares_of_locked_samples_are_neither_compared_nor_exported() {
    need_rig
    local input=(locked.bin locked.elf --clock 16M --tasks dwt:1) format
    capture locked 300 150 50 2048
    run 0 diff --json "${input[@]}" locked.bin
    expect_json '[.functions[].share | .a, .within_noise] | unique' '[null]'
    for format in folded callgrind flamegraph; do
        run 0 export --format "$format" -o - "${input[@]}"
        expect_match out 'Shares of functions are withheld'
        expect_match out '\(share withheld\)'
        expect_no_match out 'filter|Reset_Handler'
    done
    run 0 export --format csv --table functions -o - "${input[@]}"
    expect_equal "$(cut -d, -f3,5 out | sort -u | tr '\n' ' ')" ', load,share '
}

run_tests "$@"
