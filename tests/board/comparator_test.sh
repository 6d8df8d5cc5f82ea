#!/bin/bash
# A comparator is believed only while it traces the right pointer, and leaves the link to the rest.
# shellcheck source=tests/board/habits.sh
source "$(dirname "$0")/habits.sh"

NAMES='([.tasks[] | select(.id != 0) | .name] | sort)'
ALL_NAMED="$NAMES == [\"idle\", \"nameless_block\", \"radio link\", \"sensor\"]"
FUNCTIONS='[.DWT_FUNCTION0, .DWT_FUNCTION1, .DWT_FUNCTION2, .DWT_FUNCTION3]'

test_an_early_cortex_m3_traces_tasks_and_variables() {
    start_rig stlink-v3 --chip stm32f103 --patient --do 'fifo 4096'
    note_registers
    start_live "$FIRMWARE" --clock 16M --watch motor.speed
    await_report "$TASKS_ARE_TRACED and .variables[0].writes > 0"
    expect_board registers "$FUNCTIONS" '[0,0,2,2]'
    measure_between_marks 2000000
    expect_exactly_the_ledger
    expect_registers_restored
}

# The pointer is a register that changes with no write, which no comparator sees.
test_a_comparator_that_traces_nothing_is_given_up() {
    build habits.elf habits.c -DTICK=1000
    start_rig stlink-v3 --patient --firmware habits.elf
    start_live habits.elf --clock 16M --tasks random_word
    await_report "$(has silent-comparator)"
    expect_board registers "$FUNCTIONS" '[0,0,0,0]'
    stop_live INT
    run 3 doctor habits.elf --clock 16M --tasks random_word
    expect_match out '^FAIL +task trace .*comparator 3 traces none'
}

test_a_variable_whose_reads_flood_an_early_cortex_m3_is_given_up() {
    build habits.elf habits.c -DTICK=1000 -DSPINS
    start_rig stlink-v2-1 --chip stm32f103 --patient --firmware habits.elf
    start_live habits.elf --clock 16M --watch second
    await_report "$(has not-watched-1)"
    expect_board registers "$FUNCTIONS" '[0,0,0,0]'
    stop_live INT
    expect_json "$(message_of not-watched-1) | test(\"second is sampled, and not traced: .*reads\")" true
}

test_threadx_without_wfi_is_polled() {
    local flags
    # The second has a WFI elsewhere, so that only the trace can tell.
    for flags in '-DNO_WFI' ''; do
        build kernel.elf kernels/firmware.c -DTHREADX -DUSUAL_LAYOUT -DSPINS $flags
        start_rig stlink-v2-1 --patient --firmware kernel.elf
        restart_live kernel.elf --clock 16M
        await_report "$(has task-flood) and .cycles > 0"
        expect_board registers "$FUNCTIONS" '[0,0,0,0]'
        stop_live INT
        expect_json "[($(message_of task-flood) | test(\"TX_ENABLE_WFI\")), $(has sampling-off)]" '[true,false]'
        [[ -z $flags ]] || expect_json .losses.overflows 0
    done
}

test_each_smp_kernel_has_a_pointer_for_the_second_core() {
    local kernel address
    for kernel in FREERTOS_SMP ZEPHYR THREADX NUTTX CHIBIOS_7; do
        build kernel.elf kernels/firmware.c -D$kernel -DCORE=1
        arm-none-eabi-objcopy -O binary kernel.elf kernel.bin
        address=$(arm_nm kernel.elf | awk '$3 == "pointer_address" { print $1 }')
        address=$(od -An -tx4 -N4 -j $((0x$address - 0x08000000)) kernel.bin | tr -d ' ')
        run 0 setup --print gdb --chip STM32H7 --clock 16M --core 1 kernel.elf
        expect_match out "0xe0001050 = 0x$address"
    done
}

test_the_second_core_shows_its_own_task() {
    build kernel.elf kernels/firmware.c -DTHREADX -DUSUAL_LAYOUT -DCORE=1
    start_rig cmsis-dap --chip rp2040 --firmware kernel.elf --do "second-core $PWD/kernel.elf"
    start_live kernel.elf --core 1
    await_report "$ALL_NAMED"
    stop_live INT
}

test_the_second_core_does_not_show_the_first_ones_kernel() {
    build habits.elf habits.c -DTICK=1000
    start_rig cmsis-dap --chip rp2040 --firmware habits.elf --do "second-core $PWD/habits.elf" --do 'other run 1' \
        --do 'other poke 0xe000e014 0'
    start_live habits.elf --core 1 --tasks first
    await_report '.polled.contexts > 200'
    stop_live INT
    expect_json .tasks '[]'
}

# The files differ from the flash in one constant, which only reading it can show.
test_an_rp2040_whose_firmware_programs_its_flash_is_not_verified() {
    build habits.elf habits.c -DTICK=1000
    build other.elf habits.c -DTICK=800
    build programs.elf habits.c -DTICK=800 -Wl,--defsym=flash_range_program=first
    start_rig cmsis-dap --chip rp2040 --firmware habits.elf
    start_live other.elf
    await_report "$(has elf-mismatch)"
    stop_live INT
    restart_live programs.elf
    await_report '.polled.contexts > 200'
    stop_live INT
    expect_json "$(has elf-mismatch)" false
}

test_a_stale_elf_files_pointer_is_neither_traced_nor_polled() {
    local how
    build kernel.elf kernels/firmware.c -DFREERTOS -DUSUAL_LAYOUT
    start_rig stlink-v3 --patient
    for how in --ports=0 --poll; do
        restart_live kernel.elf --clock 16M $how
        await_report "$(has elf-mismatch) and (.cycles > 1000000 or .polled.contexts > 200)"
        expect_board registers "$FUNCTIONS" '[0,0,0,0]'
        stop_live INT
        expect_json .tasks '[]'
    done
}

run_tests "$@"
