#!/bin/bash
# Chips whose SWO pin is silent until several steps are done, and every chip's printed set-up.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

TRACE='[.interrupts[].measured] | add > 50'

# So that the vendor's steps are what the trace is owed to.
expect_silence_without_the_steps() {
    run 0 setup --chip generic --clock 16M --trace-clock 16M
    boardctl run 10 >/dev/null
    expect_board status .swo_bytes 0
    run 0 setup --off
}

# start_chip NAME OPTION...
start_chip() {
    start_rig stlink-v3 --patient --chip "$@"
    expect_silence_without_the_steps
    note_registers
    start_live --clock 16M --ports 0 "$FIRMWARE"
}

test_an_lpc55_is_set_up_again_after_a_reset() {
    start_chip lpc55s69
    await_report "$TRACE"
    boardctl reset >/dev/null
    eventually expect_board registers '[.TRACECLKSEL, .TRACECLKDIV, .PIO0_10]' "[0,0,$((0x106))]"
    await_report '.losses.resets == 1'
    stop_live INT
    expect_registers_restored_but '.AHBCLKCTRL0 += 8192'
    run 0 setup --clock 16M --ports 0
    expect_match err 'A reset stops this chip.s trace clock'
}

test_an_imxrt_has_its_clock_changed_only_while_gated() {
    start_chip mimxrt1062
    await_report "$TRACE"
    stop_live INT
    expect_registers_restored
    run 0 doctor --clock 16M
    expect_match out 'chip MIMXRT106x'
    expect_match out 'trace clock 132 MHz'
    expect_no_harm
}

test_an_efm32s_retuned_oscillator_is_found() {
    start_chip efm32gg --do 'poke 0x400c8014 0x780'
    await_report "$TRACE"
    expect_board status .baud 7000000
    stop_live INT
    expect_registers_restored_but '.CMU_HFPERCLKEN0 = 8192'
    expect_no_harm
}

test_another_vendors_steps_are_refused() {
    start_rig stlink-v3 --patient
    run 3 report --clock 16M --chip LPC55S69
    expect_match err 'says LPC55, but .* STM32F4'
    expect_board log .writes 0
}

# Each language's own interpreter runs the scripts, on plain memory that starts as the chip's sheet says. Each
# of these takes three files: a script, and the lines "ADDRESS VALUE" for before it and after it.

# shellcheck disable=SC2016 # the $ is not the shell's
wrap_gdb() {
    sed 's/\(.*\) \(.*\)/set var $m\1 = \2/' "$2"
    sed 's/\*(unsigned int \*)0x/$m0x/g' "$1"
    sed 's/\(.*\) .*/printf "\1 0x%08x\\n", $m\1/' "$3"
}

# shellcheck disable=SC2016 # the $ is not the shell's
wrap_openocd() {
    sed 's/\(.*\) \(.*\)/set m(\1) \2/' "$2"
    sed '/^init$/d' "$1"
    sed 's/\(.*\) .*/puts [format "\1 0x%08x" $m(\1)]/' "$3"
}

# shellcheck disable=SC2016 # the $ is not the shell's
wrap_c() {
    sed 's/\(.*\) \(.*\)/uint32_t m\1 = \2;/; 1i {' "$2"
    sed '/^#include\|^static inline/d; s/\*(volatile uint32_t \*)\(0x[0-9a-f]*\)u/m\1/g' "$1"
    sed 's/\(.*\) .*/printf("\1 0x%08x\\n", (unsigned)m\1);/; $a }' "$3"
}

test_each_script_leaves_the_registers_as_the_chips_sheet_says() {
    local sheets=$TOP_BUILDDIR/tests/unit/chips_test part clock registers language
    [[ -x $sheets ]] || skip "the unit tests are not built: install the Debian package libcmocka-dev"
    need_program openocd
    need_program gdb-multiarch
    need_program cc
    while read -r part clock registers; do
        for language in gdb openocd c; do
            "$ITMTOP" setup --print $language --chip "$part" --clock 96M --baud $((clock / 12)) >script.$language
        done
        # Beside the sheet's registers there may be only Arm's own, and DEMCR shows that the script ran.
        tr ' :' '\n ' <<<"0xe000edfc:0x00000000:0x01000000${registers:+ $registers}" >sheet
        cut -d ' ' -f 1,3 sheet | tee -a wanted >final
        { cut -d ' ' -f 1,2 sheet && grep -o '0xe00\(0\|40\)[0-9a-f]*' script.gdb | sed 's/$/ 0/'; } | sort -suk 1,1 >first
        for language in gdb openocd c; do
            wrap_$language script.$language first final >>all.$language
        done
    done < <("$sheets" --sheets)
    (($(wc -l <wanted) > 150))

    gdb-multiarch -nx -batch -x all.gdb | diff wanted -
    # shellcheck disable=SC2016 # Tcl's variables
    openocd -c 'proc read_memory {address width count} { return $::m($address) }' \
        -c 'proc write_memory {address width value} { set ::m($address) $value }' -f all.openocd -c shutdown 2>openocd.log |
        grep '^0x' | diff wanted -
    printf '#include <stdint.h>\n#include <stdio.h>\nint main(void)\n{\n%s\n}\n' "$(<all.c)" | cc -x c -o scripts -
    ./scripts | diff wanted -
}

run_tests "$@"
