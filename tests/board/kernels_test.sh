#!/bin/bash
# Each kernel's tasks are found with no option, and have the board's own cycles, names and priorities.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

# The orders of tests/fixtures/kernels/firmware.c.
REUSE=1 FREE=2 FLOOD=3

# boot KERNEL [FLAG...]: builds kernel.elf, and starts a board with it.
boot() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O1 -g -ffreestanding -nostdlib -Wall -Werror -I"$TOP_SRCDIR" "-D$1" "${@:2}" \
        -T "$TOP_SRCDIR/firmware/demo/demo.ld" -o kernel.elf "$TOP_SRCDIR/tests/fixtures/kernels/firmware.c"
    start_rig stlink-v3 --patient --do 'fifo 4096' --firmware kernel.elf
    boardctl task-pointer "$(boardctl peek "$(address pointer_address)")" >/dev/null
}

address() {
    arm_nm kernel.elf | awk -v name="$1" '{ sub(/\..*/, "", $3) } $3 == name { print "0x" $1 }'
}

poke() {
    boardctl poke "$(address "$1")" "$2" >/dev/null
}

TASKS='([.tasks[] | select(.id != 0) | {(.name): .priority}] | add)'

# named URGENT: the tasks and their priorities. The one with no name is called after its variable, or else $ENTRY.
named() {
    echo "{sensor: $1, \"radio link\": 7, idle: 0, ${ENTRY:-nameless_block}: 1}"
}
NAMELESS='{sensor_block: null, radio_block: null, background_block: null, nameless_block: null}'

# expect_tasks TASKS [OPTION...]
expect_tasks() {
    local cycles='[.tasks[] | select(.id != 0 and .cycles > 0) | {id, cycles}] | sort_by(.id)'
    start_live kernel.elf --clock 16M "${@:2}"
    await_report "$TASKS == $1"
    measure_between_marks 500000
    expect_json "$cycles" "$(jq -c "$cycles" ledger.json)"
    expect_json "[($cycles | length), .unknown_cycles]" '[4,0]'
    expect_json "$TASKS == $1" true live.json
    expect_no_harm
}

# expect_kernel URGENT KERNEL [FLAG...]
expect_kernel() {
    boot "${@:2}"
    expect_tasks "$(named "$1")"
}

# expect_names TASKS KERNEL [FLAG...]
expect_names() {
    boot "${@:2}"
    start_live kernel.elf --clock 16M
    await_report "$TASKS == $1"
    stop_live INT
    expect_json "$TASKS == $1" true
}

expect_without_dwarf() {
    expect_names "$@" -g0
}

test_freertos() {
    expect_kernel 200 FREERTOS
}

test_freertos_smp_with_compressed_dwarf() {
    expect_kernel 200 FREERTOS_SMP -gz
}

test_zephyr_with_dwarf_2() {
    expect_kernel -2 ZEPHYR -gdwarf-2 -gstrict-dwarf
}

# shellcheck disable=SC2016 # jq's variables
test_threadx_idles_in_pendsv() {
    expect_kernel 200 THREADX
    against_ledger 'def pendsv: .interrupts[] | select(.number == 14) | .self_cycles.total;
        (.tasks[] | select(.id == 0)) as $idle
        | [$idle.name, $idle.cycles + pendsv == ($ledger | pendsv), $idle.cycles > .cycles / 4, pendsv < .cycles / 100]' \
        '["(idle)",true,true,true]'
    expect_json '.tasks[] | select(.id == 0) | .load > 0.25' true
}

test_rtx5_writes_null_in_passing() {
    ENTRY=other_main expect_kernel -2 RTX5
    expect_json '.tasks | length' 4
}

test_chibios_7() {
    expect_kernel 200 CHIBIOS_7
}

slow_test_chibios_6_split_up_by_lto() {
    expect_kernel 200 CHIBIOS_6 -flto=2 -flto-partition=max -Wl,-u,pointer_address
    arm_nm kernel.elf >symbols
    expect_match symbols ' ch\.lto_priv\.'
}

slow_test_chibios_3() {
    expect_kernel 200 CHIBIOS_3
}

test_nuttx() {
    expect_kernel 200 NUTTX
    expect_json '.tasks | length' 4
}

test_embos_idles_with_no_task() {
    expect_kernel 200 EMBOS -DNO_WFI
    expect_json '.tasks[] | select(.id == 0) | [.name, .load > 0.25]' '["(idle)",true]'
}

test_ucos_2() {
    expect_names "$(named 200)" UCOS_2
}

test_ucos_3() {
    expect_names "$(ENTRY=other_main named 200)" UCOS_3
}

test_rt_thread_4() {
    expect_names "$(ENTRY=other_main named 200)" RT_THREAD_4
}

test_rt_thread_5() {
    expect_names "$(named 200)" RT_THREAD_5
}

slow_test_riot_sleeps_in_pendsv() {
    # It sleeps in two ticks of seven.
    local is_true='[(.load | [.interrupts, .thread, .sleep]), (.load.error | [.interrupts, .thread, .sleep]), [0.005, 0.71, 0.285]]
        | transpose | map((.[0] - .[2] | fabs) <= .[1] + 0.005 and .[1] < 0.15) | all'
    expect_kernel 200 RIOT
    expect_json "$is_true" true live.json
    run 0 report --json --poll --clock 16M --duration 1s kernel.elf
    expect_json "$is_true" true
}

# This probe answers so quickly that it could fill the room for polls in a third of the time.
test_quick_polls_do_not_lock_to_a_schedule() {
    boot RIOT
    for _ in 1 2 3; do
        run 0 report --json --poll --clock 16M --duration 0.5s kernel.elf
        # Of seven ticks, sensor has two and the others one each.
        expect_json '[.tasks[] | select(.id != 0)
            | (.load - (if .name == "sensor" then 0.284 else 0.142 end) | fabs) <= .error.load]' '[true,true,true,true]'
    done
}

test_rtx4_has_only_entry_functions() {
    boot RTX4
    start_live kernel.elf --clock 16M
    await_report '([.tasks[] | [.name, .priority]] | sort) ==
        [["other_main", 0], ["other_main", 1], ["other_main", 7], ["sensor_main", 200]]'
    stop_live INT
}

test_freertos_has_defaults() {
    expect_without_dwarf "$(named 200)" FREERTOS -DUSUAL_LAYOUT
}

test_threadx_has_defaults() {
    expect_without_dwarf "$(named 200)" THREADX -DUSUAL_LAYOUT
}

test_rtx5_has_defaults() {
    expect_without_dwarf "$(ENTRY=other_main named -2)" RTX5 -DUSUAL_LAYOUT
}

test_zephyr_tells_its_own_offsets() {
    expect_without_dwarf "$(named -2)" ZEPHYR
}

test_nuttx_tells_its_own_offsets() {
    expect_without_dwarf "$(named 200)" NUTTX
}

test_chibios_has_no_names_without_dwarf() {
    expect_without_dwarf "$NAMELESS" CHIBIOS_7 -DUSUAL_LAYOUT
}

test_defaults_that_cannot_hold_are_not_used() {
    expect_without_dwarf "$NAMELESS" FREERTOS
}

test_any_other_kernel_by_its_members() {
    boot OTHER
    run 2 report kernel.elf --tasks scheduler.jobs.missing
    expect_match err 'no scheduler.jobs.missing'
    expect_tasks "$(named 200)" --tasks scheduler.jobs.now
}

test_a_variable_named_like_a_kernels_is_not_traced() {
    boot OTHER
    start_live kernel.elf --clock 16M
    await_cycles 500000
    expect_board registers '[to_entries[] | select(.key | startswith("DWT_FUNCTION")) | .value] | unique' '[0]'
    stop_live INT
    expect_json .tasks '[]'
}

test_a_reused_block_gets_a_new_row_and_a_freed_one_none() {
    boot THREADX -DUSUAL_LAYOUT
    start_live kernel.elf --clock 16M
    await_report "$TASKS == $(named 200)"
    poke order $FREE
    await_cycles 20000000
    poke order $REUSE
    await_report "$TASKS == $(named 200) + {uploader: 5}"
    await_cycles 500000
    stop_live INT
    expect_json "[.tasks[] | select(.id == $(($(address radio_block))) and .cycles > 0) | .name] | sort" \
        '["radio link","uploader"]'
    expect_json "[.tasks[] | select(.id == $(($(address radio_block)))) | [.certainty.load != \"exact\", .longest_away_cycles]] | unique" \
        '[[true,null]]'
}

test_names_arrive_although_a_sleeping_chip_reads_as_zeros() {
    boot FREERTOS -DUSUAL_LAYOUT
    poke sleepy 1
    start_live kernel.elf --clock 16M --no-sleep-debug
    await_report "$TASKS == $(named 200)"
    await_cycles 4000000
    stop_live INT
    expect_json "[$TASKS == $(named 200), (.tasks | length)]" '[true,4]'
    expect_board ledger '.stopped_cycles > 0' true
}

# shellcheck disable=SC2016 # jq's variables
test_the_task_is_known_after_a_loss_although_no_switch_follows() {
    boot FREERTOS -DUSUAL_LAYOUT
    start_live kernel.elf --clock 16M
    await_report "$TASKS == $(named 200)"
    poke order $FLOOD
    await_report '.losses.overflows > 0'
    await_cycles 4000000
    measure_between_marks 500000
    against_ledger '[.tasks[] | select(.cycles > 0) | [.name, .cycles == $ledger.tasks[0].cycles]]' '[["radio link",true]]'
}

test_nuttxs_handlers_are_named_live_and_in_the_recording() {
    local handlers='[.interrupts[].name] | sort == ["adc_isr", "uart_isr (IRQ 1)", "uart_isr (IRQ 2)"]'
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O1 -ffreestanding -nostdlib -DNUTTX \
        -T "$TOP_SRCDIR/tests/fixtures/firmware.ld" -o kernel.elf "$TOP_SRCDIR/tests/fixtures/dispatch.c"
    start_rig stlink-v3 --patient --firmware kernel.elf
    start_live kernel.elf --clock 16M
    await_report "$handlers"
    await_cycles 100000
    stop_live INT
    expect_json "$handlers" true
    run 0 decode run.itmtop
    expect_match out 'adc_isr'
    expect_no_harm
}

run_tests "$@"
