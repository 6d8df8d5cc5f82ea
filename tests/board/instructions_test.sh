#!/bin/bash
# Instruction trace: against the board's list of what ran, against libopencsd, and from real chips.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"

DEMO=$TOP_BUILDDIR/firmware/demo.elf

# trace ELF VERSION [on]: writes trace.etm and trace.etm.txt.
trace() {
    start_rig stlink-v2 --firmware "$1" --do 'run 20' --do "etm $PWD/trace.etm ${*:2}" --do 'run 30' --do etm-end
    stop_rig
    (($(grep -c exception trace.etm.txt) > 20)) || fail 'it took too few exceptions'
}

# What was listed, in the form of the board's list.
listed() {
    awk '{ print $1 == "exception" ? $1 " " $2 : $1 }' out
}

# Version 4 tells nothing of the instructions after the last branch.
expect_all_that_ran() {
    local size
    listed >got
    size=$(wc -c <got)
    cmp -n "$size" got trace.etm.txt
    (($(wc -l <trace.etm.txt) - $(wc -l <got) < 50)) || fail 'the end is missing'
}

test_every_instruction_and_exception_is_listed() {
    local elf version quirks
    need_rig
    build callers.elf callers.c -O2
    for elf in "$DEMO" callers.elf; do
        for version in 3 4; do
            for quirks in off on; do
                trace "$elf" "$version" "$quirks"
                run 0 instructions trace.etm "$elf"
                expect_all_that_ran
            done
        done
    done
}

test_libopencsd_gives_the_same_instructions() {
    local version
    need_rig
    [[ -e /usr/include/opencsd/c_api/opencsd_c_api.h ]] || skip 'libopencsd is missing: install the Debian package libopencsd-dev'
    cc -o oracle "$TOP_SRCDIR/tests/board/opencsd-listing.c" -lopencsd_c_api -lopencsd
    arm-none-eabi-objcopy -O binary "$DEMO" image.bin
    for version in 3 4; do
        trace "$DEMO" "$version"
        run 0 instructions trace.etm "$DEMO"
        ./oracle "$version" trace.etm image.bin >want
        listed | grep '^0x' | cmp - want
    done
}

test_counts_are_those_of_the_listing() {
    need_rig
    trace "$DEMO" 3
    run 0 instructions --counts --json trace.etm "$DEMO"
    jq -s . out >counts.json
    expect_json 'map(select(.event == "line") | .instructions) | add' "$(grep -c '^0x' trace.etm.txt)" counts.json
    jq -r '.[] | select(.event == "branch") | "\(.address) \(.taken + .not_taken)"' counts.json |
        while read -r address runs; do
            expect_equal "$runs" "$(grep -c "$(printf '0x%08x' "$address")" trace.etm.txt)"
        done
    expect_json 'any(.taken > 0 and .not_taken > 0) and all(.exact)' true counts.json
}

test_damage_is_a_gap_and_the_listing_comes_right_again() {
    local version
    need_rig
    for version in 3 4; do
        trace "$DEMO" "$version"
        run 0 instructions trace.etm "$DEMO"
        tail -n 1000 out >want
        { head -c 2500 trace.etm && printf '\0\0\377\0\377' && tail -c +2600 trace.etm; } >damaged.etm
        run 0 instructions damaged.etm "$DEMO"
        expect_match out '^gap: '
        tail -n 1000 out | cmp - want
        run 0 instructions --counts damaged.etm "$DEMO"
        expect_match out '≥'
    done
}

test_what_is_no_instruction_trace_is_refused() {
    need_fixture
    make_trace --elf "$ELF" >itm.bin
    run 3 instructions itm.bin "$ELF"
    expect_match err 'no instruction trace'
}

test_a_capture_with_no_itm_trace_is_recorded_and_not_called_noise() {
    need_rig
    trace "$DEMO" 4
    run 0 instructions trace.etm "$DEMO"
    mv out want
    run 0 record -o run.itmtop trace.etm "$DEMO"
    run 0 instructions run.itmtop
    cmp out want
    run 3 report trace.etm "$DEMO"
    expect_match err "has an ETM's trace, and no ITM trace"
}

test_a_cortex_m3_with_and_without_frames() {
    local path=$CAPTURES/etm/stm32f105.path.txt
    need_captures
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    # Every branch is in this trace, so NOPs of the right sizes can stand for the code.
    {
        printf '%s\n' '.syntax unified' .thumb '.globl code' .thumb_func code:
        sort -u -k1,1 "$path" | awk '{ print ".org 0x" $1 " - 0x08000000"; print $2 == 2 ? "nop.n" : "nop.w" }'
        echo '.size code, . - code'
    } >nops.s
    arm-none-eabi-gcc -mcpu=cortex-m3 -nostdlib -Wl,-Ttext=0x08000000,-ecode -o nops.elf nops.s
    for _ in {1..8}; do awk '{ print "0x" $1, $3 }' "$path"; done >want
    run 0 instructions "$CAPTURES/etm/stm32f105.etm3" nops.elf
    awk '/^0x/ { print $1, $2 == "-" ? "N" : "E" }' out | cmp - want
    # The frames also hold PC samples, which show that the NOPs are not the firmware.
    "$ITMTOP" instructions --packets "$CAPTURES/etm/stm32f105.etm3" >want
    run 0 instructions --packets "$CAPTURES/silicon/stm32f105-tpiu.bin"
    cmp out want
}

packets_of() {
    run 0 instructions --packets --json "$CAPTURES/$1"
    jq -s . out >packets.json
}

ATOMS='map(.atoms // "") | add | [length, (split("N") | length - 1)]'

test_a_cortex_m3_with_many_interrupts() {
    need_captures
    run 0 instructions --packets "$CAPTURES/silicon/lpc1769-etm-only.bin"
    "$ITMTOP" instructions --packets "$CAPTURES/etm/lpc1769.etm3" | cmp - out
    packets_of etm/lpc1769.etm3
    expect_json "$ATOMS" '[237723,10593]' packets.json
    expect_json '[map(select(.event == "exception")), map(select(.cancels)), map(select(.event == "return"))] | map(length)' \
        '[1063,84,1063]' packets.json
    expect_json 'map(select(.event == "exception") | [.number, .address]) | unique' \
        "[[14,$((0xa448))],[17,$((0xa564))],[18,$((0xa3b4))],[19,$((0x9de4))],[38,$((0xb588))],[45,$((0xa48c))]]" packets.json
}

test_a_cortex_m33() {
    need_captures
    packets_of etm/rp2350-tpiu.bin
    expect_json "$ATOMS" '[71,18]' packets.json
    expect_json 'map(.address // empty) | [length, first, last]' "[56,$((0x1000032e)),$((0x10000338))]" packets.json
}

run_tests "$@"
