# shellcheck shell=bash
# For tests of the probe drivers, which drive one through use-probe. A test names its probe in `kind`.
# shellcheck source=tests/board/rig.sh
source "$(dirname "${BASH_SOURCE[0]}")/rig.sh"

USE_PROBE=$TOP_BUILDDIR/tests/board/use-probe
kind=

open_probe() {
    rm -f commands answers trace
    mkfifo commands answers
    timeout "$HANG_SECONDS" "$USE_PROBE" <commands >answers &
    user=$!
    exec 8>commands 9<answers
}

close_probe() {
    exec 8>&- 9<&-
    wait "$user"
}

# ask PATTERN WORD...: gives use-probe a command, whose answer must match.
ask() {
    local answer
    echo "${*:2}" >&8
    read -r answer <&9 || fail "$kind: no answer to ${*:2}"
    # shellcheck disable=SC2053 # it is a pattern
    [[ $answer == $1 ]] || fail "$kind: ${*:2}" "got:  $answer" "want: $1"
}

attach() {
    start_rig "$@"
    open_probe
    ask 'ok 2ba01477' connect
}

# Exception trace with timestamps at 2 Mbaud, from the default chip.
start_trace() {
    local write
    ask ok start 2000000
    for write in '0xe000edfc 0x01000000' '0xe0042004 0x21' '0xe00400f0 2' '0xe0040010 7' '0xe0040304 0x100' \
        '0xe0000fb0 0xc5acce55' '0xe0000e80 0x1000b' '0xe0001000 0x10001'; do
        ask ok write "$write"
    done
}

# flash_words OFFSET COUNT: what the firmware's image holds there, as use-probe prints it.
flash_words() {
    [[ -f image ]] || arm-none-eabi-objcopy -O binary "$FIRMWARE" image
    od -An -v -tx4 --endian=little -w$((4 * $2)) -j "$1" -N $((4 * $2)) image
}

# refuses STATUS REGEX [SERIAL]: opening the probe fails like that.
refuses() {
    run "$1" report --duration 1s -i "usb${3:+:$3}"
    expect_match err "$2"
}

# unusable STATE REGEX: both the listing and an attempt to open the probe say so.
unusable() {
    refuses 3 "$2"
    run 0 probes
    expect_match out "^ *usb:.* $1\$"
    expect_match err "$2"
}
