# shellcheck shell=bash
# For tests that hold the virtual probes against a debugger's library, by a small program in peers/. Each program prints
# the CPUID, saves 3 KiB from offset 0x200 of the flash as flash.bin, writes a word, a halfword and a byte to the RAM and,
# unless the baud rate is 0, saves exception trace as swo.bin.
# shellcheck source=tests/board/rig.sh
source "$(dirname "${BASH_SOURCE[0]}")/rig.sh"

# shellcheck disable=SC2034 # for the tests
PEERS=$TOP_SRCDIR/tests/board/peers

# preload_for NAME: builds peers/for_NAME.c, and sets `preload` to the setting for env that puts it first.
preload_for() {
    cc -shared -fPIC -D_GNU_SOURCE -I"$TOP_SRCDIR" -o "for_$1.so" "$PEERS/for_$1.c"
    # shellcheck disable=SC2034 # for the tests
    preload=LD_PRELOAD=$PWD/for_$1.so:$LD_PRELOAD
}

# run_peer CPUID COMMAND...
run_peer() {
    rm -f flash.bin swo.bin
    timeout "$HANG_SECONDS" "${@:2}" >peer.log 2>&1 || fail "$(cat peer.log)" "$(boardctl probe-status)"
    expect_equal "$(cat peer.log)" "cpuid $1"
    arm-none-eabi-objcopy -O binary "$FIRMWARE" image
    cmp -n 3072 -i 0x200:0 image flash.bin
    expect_equal "$(boardctl peek 0x20010000)" $((0xabcdef78))
    expect_no_violations
}

expect_peers_trace() {
    run 0 report --json --framing itm "$FIRMWARE" swo.bin
    expect_json '["ADC_IRQHandler", "SysTick_Handler", "TIM2_IRQHandler"] - [.interrupts[] | select(.count > 0).name]' '[]'
    expect_json .packets.invalid 0
}

PYTHON=${PYOCD_PYTHON:-python3}

# start_for_pyocd KIND [OPTION...]
start_for_pyocd() {
    "$PYTHON" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("pyocd"))' ||
        skip "pyOCD is missing: install it from PyPI in a venv, and name that Python in PYOCD_PYTHON"
    start_rig "$@" --patient --do 'fifo 4096'
    preload_for python
}

# port_of TEXT: by the line of pyocd.log that has it.
port_of() {
    sed -n "s/.*$1.* port \([0-9]*\).*/\1/p" pyocd.log | head -n 1
}
