#!/bin/bash
# Each kernel's tasks have their true states, waits, stacks and backtraces, and its heap its true size.
# shellcheck source=tests/board/models.sh
source "$(dirname "$0")/models.sh"

STILL='[.tasks[] | select(.name | IN("ota", "storage", "deep", "paused"))] | sort_by(.name)'
HAS_STACKS='([.tasks[] | select(.stack_used != null)] | length) >= 8'

# The frame of parse() has 928 bytes, and a few more lie above it.
expect_stacks() {
    expect_json '[.tasks[].stack_size] | [length, unique]' '[8,[1024]]'
    expect_json "$(task deep).stack_used | . >= 928 and . <= 992" true
    expect_json '[.tasks[] | select(.name != "deep") | .stack_used >= 32 and .stack_used <= 256] | unique' '[true]'
    expect_json '.main_stack | [.stack_size, .stack_used > 64, .stack_used < 512]' '[1024,true,true]'
    expect_json "$(has stack-low)" true
    expect_no_harm
}

# expect_troubles HEAP PRIORITIES MODEL [FLAG...]: the priorities are storage's, as inherited from ota and its own.
expect_troubles() {
    boot_model "${@:3}"
    report_until ".deadlocks == [[\"ota\", \"storage\"]] and $HAS_STACKS and ($STILL | all(.backtrace != null))
        and $(task storage).base_priority != null"
    expect_json "$STILL | map([.state, .wait, .blocked_on, .owner])" \
        '[["blocked","semaphore","never",null],["blocked","mutex","fs","storage"],["suspended",null,null,null],["blocked","mutex","flash","ota"]]'
    expect_json "$(task storage) | [.priority, .base_priority]" "$2"
    expect_json "$(task ota) | [(.backtrace - [\"unmask\"]), .has_timeout]" '[["os_lock","write_image","ota"],false]'
    expect_json '.deadlock_details | map([.locks, .ended])' '[[["fs","flash"],false]]'
    # Each block takes 24 bytes.
    expect_json '.heaps | map([.name, .size, (.size - .free) % 24, .free < .size])' "[[\"$1\",32768,0,true]]"
    expect_stacks
    run 0 report run.itmtop
    expect_match out " write_image +troubles.c:$(line_of ota)\$"
    expect_match out " storage +troubles.c:$(line_of storage)\$"
}

test_freertos() {
    expect_troubles heap_4 '[7,6]' freertos -DUSES_FPU
}

test_freertos_smp_with_no_swo() {
    PROBE=cmsis-dap-no-swo expect_troubles heap_4 '[7,6]' freertos -DSMP
}

test_zephyr() {
    expect_troubles _system_heap '[3,4]' zephyr -DUSES_FPU
}

test_zephyr_with_no_list_of_threads() {
    CHIP=nrf52840 PROBE=jlink boot_model zephyr -DNO_LIST
    start_live model.elf
    await_report ".deadlocks == [[\"ota\", \"storage\"]] and $HAS_STACKS"
    stop_live INT
    expect_stacks
}

test_threadx() {
    expect_troubles pool '[13,14]' threadx -DUSES_FPU
}

test_rtx5() {
    expect_troubles 'RTX common' '[7,6]' rtx5 -DUSES_FPU
}

test_chibios() {
    expect_troubles ch_memcore '[8,7]' chibios
}

slow_test_nuttx() {
    expect_troubles Umem '[7,6]' nuttx -DUSES_FPU
}

# expect_states STATES KERNEL: of deep, ota, paused and storage.
expect_states() {
    boot_model small "-D$2"
    report_until "$HAS_STACKS and ($STILL | map(.state)) == $1"
    expect_stacks
}

test_embos() {
    expect_states '["blocked","blocked","suspended","blocked"]' EMBOS
}

slow_test_ucos_2() {
    boot_model small -DUCOS_2 -DNO_INHERITANCE
    report_until ".deadlocks == [[\"ota\", \"storage\"]] and $HAS_STACKS"
    expect_stacks
}

test_ucos_3() {
    boot_model small -DUCOS_3
    report_until ".deadlocks == [[\"ota\", \"storage\"]] and $HAS_STACKS"
    expect_json "$STILL | map(.blocked_on)" '["never","fs",null,"flash"]'
    expect_stacks
}

test_rt_thread_4() {
    expect_states '["blocked","blocked","suspended","blocked"]' RT_THREAD_4
}

test_rt_thread_5() {
    expect_states '["blocked","blocked","suspended","blocked"]' RT_THREAD_5
}

test_riot() {
    expect_states '["blocked","blocked","suspended","blocked"]' RIOT
}

test_rtx4() {
    expect_states '["blocked","blocked","blocked","blocked"]' RTX4
}

test_the_option_that_fills_stacks_is_named() {
    boot_model freertos -DNO_FILL
    report_until "$(has no-stack-fill)"
    expect_json '[.tasks[] | [.stack_size, .stack_used]] | unique' '[[1024,null]]'
    expect_json '.diagnostics[] | select(.code == "no-stack-fill") | .message | test("configUSE_TRACE_FACILITY")' true
    expect_json "$(has stack-low)" false
}

test_a_stack_that_has_overflowed_is_full() {
    boot_model freertos
    # The lowest words of paused's stack.
    boardctl poke "$(boardctl peek $(($(arm_nm model.elf | awk '$3 == "stack_addresses" { print "0x" $1 }') + 4 * 6)))" 7 >/dev/null
    report_until "$(task paused).stack_used == 1024"
    expect_json "$(has no-stack-fill)" false
}

test_five_hundred_tasks_have_names_within_three_seconds() {
    boot_model freertos -DCROWD=500
    run 0 report --json --clock 16M --duration 3s model.elf
    expect_json '[([.tasks[] | select(.name | test("^w[0-9]{3}$"))] | length), .losses.overflows, .losses.probe_overruns]' '[500,0,0]'
}

slow_test_states_come_although_a_sleeping_chip_reads_as_zeros() {
    boot_model freertos -DIDLE_WITHOUT_ISB -DCHURN=50
    report_until "($STILL | map([.state, .blocked_on]))
        == [[\"blocked\", \"never\"], [\"blocked\", \"fs\"], [\"suspended\", null], [\"blocked\", \"flash\"]]"
    expect_board ledger '.stopped_cycles > 0' true
}

run_tests "$@"
