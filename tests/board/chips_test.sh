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
}

test_an_lpc55_is_set_up_again_after_a_reset() {
    start_chip lpc55s69
    start_live --clock 16M --ports 0
    await_report "$TRACE"
    boardctl reset >/dev/null
    eventually expect_board registers '[.TRACECLKSEL, .TRACECLKDIV, .PIO0_10]' "[0,0,$((0x106))]"
    stop_live INT
    expect_registers_restored_but '.AHBCLKCTRL0 += 8192'
    run 0 setup --clock 16M --trace-clock 16M --ports 0
    expect_match err 'A reset stops this chip.s trace clock'
}

test_an_imxrt_has_its_clock_changed_only_while_gated() {
    start_chip mimxrt1062
    run 0 doctor --clock 16M
    expect_registers_restored
    expect_match out '^ok +timestamps'
    expect_match out 'chip MIMXRT106x'
    expect_match out 'trace clock 132 MHz'
    expect_no_harm
}

slow_test_an_efm32s_retuned_oscillator_is_found() {
    start_chip efm32gg --do 'poke 0x400c8014 0x780'
    start_live --clock 16M
    await_report "$TRACE"
    expect_board status .baud 7000000
    stop_live INT
    expect_registers_restored_but '.CMU_HFPERCLKEN0 = 8192'
    expect_no_harm
}

# Its trace clock is half the core's, which itmtop must search for.
start_ra6m5() {
    start_rig cmsis-dap --patient --chip ra6m5 --do 'poke 0x4001e3fc 0xa5010000' --do 'poke 0x4001e03c 0x81000000' "$@"
}

# Such a probe marks all that comes at a wrong rate as spoiled, so none of it reaches the decoder.
slow_test_the_trace_clock_is_found_through_a_probe_that_reports_framing_errors() {
    start_ra6m5 --do 'fifo 4096'
    start_live --clock 16M
    await_report "$TRACE"
    stop_live INT
    expect_json '.losses | [.probe_overruns, .link_gaps]' '[0,0]'
    run 0 doctor --clock 16M
    run 0 report --clock 16M --trace-clock 11M --duration 3s
    expect_match out 'Only noise comes on SWO'
}

# The core's 16 MHz can make 16/3 Mbaud, but the half of it that is tried next cannot.
slow_test_a_guessed_trace_clock_is_no_cause_to_refuse_a_baud_rate() {
    start_ra6m5 --do 'swo-limit 900000'
    run 0 report --clock 16M --baud 5333333 --duration 4s
    expect_no_match err 'cannot make'
    expect_match out 'Only noise comes on SWO'
}

test_an_stm32h7s_trace_clock_is_what_rcc_says() {
    start_rig stlink-v3 --patient --chip stm32h743 --do 'poke 0x58024430 0x04010280'
    run 0 doctor --clock 16M --via swo
    expect_match out 'trace clock 6.40? MHz$'
    expect_match out '^ok +timestamps'

    boardctl poke 0x5802442c 0x30000 >/dev/null
    run 3 doctor --clock 16M --via swo
    expect_match out "PLL1's R output"
    start_live --clock 16M
    await_report "$TRACE"
    stop_live INT
    expect_json '.diagnostics[] | select(.code == "trace-buffer") | .message | test("no clock.*DIVR1EN")' true
    expect_no_harm
}

test_a_clone_with_arms_rom_table_is_set_up() {
    start_chip apm32f103
    run 0 doctor --clock 16M
    expect_match out 'chip F103-clone'
    expect_match out '^ok +timestamps'
    expect_registers_restored
    expect_no_harm
}

slow_test_a_pin_in_use_is_taken_on_request_and_given_back() {
    local uses=(stm32u5:0x46020c8c:2:0x42020400:0xfffffe7f nrf52840:0x50000748:3:0x50000a00:3) use words
    for use in "${uses[@]}"; do
        IFS=: read -ra words <<<"$use"
        start_rig stlink-v3 --patient --chip "${words[0]}" --do "poke ${words[*]:1:2}" --do "poke ${words[*]:3}"
        note_registers
        run 3 setup
        expect_match err 'give --take-pin'
        run 0 doctor --take-pin
        expect_match out '^ok +timestamps'
        expect_registers_restored
    done
}

test_another_vendors_steps_are_refused() {
    start_rig stlink-v3 --patient
    run 3 report --clock 16M --chip LPC55S69
    expect_match err 'says LPC55, but .* STM32F4'
    expect_board log .writes 0
}

# wrap LANGUAGE: turns the lines "@first ADDRESS VALUE" and "@final ADDRESS" around each script into that language,
# and its memory into variables. Arm's own registers start as 0, and any other that the sheet lacks is an error.
# shellcheck disable=SC2016 # these are GDB's and Tcl's variables
wrap() {
    case $1 in
    gdb) sed -E 's/^@first (.*) (.*)/set var $m\1 = \2/; s/^@final (.*)/printf "\1 0x%08x\\n", $m\1/
        s/\*\(unsigned int \*\)0x/$m0x/g; /^@/d' ;;
    openocd) sed -E 's/^@first (.*) (.*)/set m(\1) \2/; s/^@final (.*)/puts [format "\1 0x%08x" $m(\1)]/
        s/^@begin/unset -nocomplain m/; /^(@|init$)/d' ;;
    c) sed -E 's/^@first (.*) (.*)/uint32_t m\1 = \2;/; s/^@final (.*)/printf("\1 0x%08x\\n", (unsigned)m\1);/
        s/\*\(volatile uint32_t \*\)(0x[0-9a-f]+)u/m\1/g; s/^@begin/{/; s/^@end/}/; /^(#include|static inline)/d' ;;
    esac <"marked.$1"
}

# Each language's own interpreter runs the scripts, on plain memory that starts as the chip's sheet says.
test_each_script_leaves_the_registers_as_the_chips_sheet_says() {
    local sheets=$TOP_BUILDDIR/tests/unit/chips_test part clock registers register address values before after language
    [[ -x $sheets ]] || skip "the unit tests are not built: install the Debian package libcmocka-dev"
    need_program openocd
    need_program gdb-multiarch
    need_program cc
    while read -r part clock registers; do
        before=(@begin) after=()
        for address in 0xe0000{e00,e40,e80,fb0} 0xe0001{000,fb0} 0xe0040{004,010,0f0,304}; do
            before+=("@first $address 0")
        done
        # DEMCR shows that a script with no vendor's steps has run.
        for register in 0xe000edfc:0:0x01000000 $registers; do
            address=${register%%:*} values=${register#*:}
            before+=("@first $address ${values%:*}") after+=("@final $address")
            echo "$address ${values#*:}" >>wanted
        done
        for language in gdb openocd c; do
            {
                printf '%s\n' "${before[@]}"
                "$ITMTOP" setup --print $language --chip "$part" --sleep-debug --clock 96M --trace-clock "$clock" --baud $((clock / 12))
                printf '%s\n' "${after[@]}" @end
            } >>marked.$language
        done
    done < <("$sheets" --sheets)
    for language in gdb openocd c; do
        wrap $language >all.$language
    done
    (($(wc -l <wanted) > 150))

    gdb-multiarch -nx -batch -x all.gdb | diff wanted -
    # shellcheck disable=SC2016 # Tcl's variables
    openocd -c 'proc read_memory {address width count} { return $::m($address) }' \
        -c 'proc write_memory {address width value} { set ::m($address) $value }' -f all.openocd -c shutdown 2>openocd.log |
        grep '^0x' | diff wanted -
    # An EFR32's steps name each register at two addresses, and C wants the one that is passed over declared too.
    printf '#include <stdint.h>\n#include <stdio.h>\nuint32_t %s;\nint main(void)\n{\n%s\n}\n' \
        "$(echo m0x44008060 m0x{4,5}00{08080,09064,3c004,3c034,3c344,3c444} | tr ' ' ,)" "$(<all.c)" | cc -x c -o scripts -
    ./scripts | diff wanted -
}

run_tests "$@"
