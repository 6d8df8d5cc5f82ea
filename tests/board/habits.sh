# shellcheck shell=bash
# For tests on firmware that is built for the occasion.
# shellcheck source=tests/board/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

# build ELF FIXTURE [FLAG...]
build() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O1 -g -ffreestanding -nostdlib -Wall -Werror -I"$TOP_SRCDIR" "${@:3}" \
        -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o "$1" "$TOP_SRCDIR/tests/fixtures/$2"
}

board() {
    boardctl "$@" >/dev/null
}

# restart_live OPTION...
restart_live() {
    rm -f run.itmtop
    start_live "$@"
}

# The filter for a diagnostic's message.
message_of() {
    echo "(.diagnostics[] | select(.code == \"$1\") | .message)"
}
