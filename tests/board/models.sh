# shellcheck shell=bash
# For tests that run tests/fixtures/kernels/troubles.c on a model of a kernel.
# shellcheck source=tests/board/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

MODELS=$TOP_SRCDIR/tests/fixtures/kernels

# build_model MODEL [FLAG...]: makes model.elf.
build_model() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -g -ffreestanding -nostdlib -Wall -Wextra -Werror -I"$TOP_SRCDIR" \
        -DMODEL="\"$MODELS/models/$1.h\"" "${@:2}" -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o model.elf \
        "$MODELS/scheduler.c" "$MODELS/troubles.c"
}

# boot_model MODEL [FLAG...]: on $PROBE and $CHIP, with real USB timing.
boot_model() {
    build_model "$@"
    start_rig "${PROBE:-stlink-v3}" --chip "${CHIP:-stm32f407}" --firmware model.elf --do 'run 50' --do 'timing on'
}

# The line of troubles.c that has this comment.
line_of() {
    grep -n "/\* $1 \*/" "$MODELS/troubles.c" | cut -d: -f1
}

# The filter for the task of that name.
task() {
    echo "(.tasks[] | select(.name == \"$1\"))"
}

# Until the filter holds. It leaves the final report in the file out.
report_until() {
    rm -f run.itmtop
    start_live model.elf --clock 16M "${@:2}"
    await_report "$1"
    stop_live INT
}
