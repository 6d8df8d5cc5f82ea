#!/bin/bash
# Deadlocks, inversions, starved tasks, leaks and wakes: in the report, check, diff, snapshots and on the screen.
# shellcheck source=tests/board/models.sh
source "$(dirname "$0")/models.sh"
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

FINDINGS='[.diagnostics[].code | select(IN("deadlock", "stack-low", "heap-low", "priority-inversion", "starved", "heap-leak"))]'
INVERSION='.inversions[0] | [.task, .blocked_on, .owner, .ran_instead]'

test_each_trouble_is_found_and_none_in_healthy_firmware() {
    local rules=('deadlocks < 1' 'tasks.stack < 90%' 'deep.stack_free > 200' 'heap_4.leak < 1' 'heaps.least_free > 30KiB'
        'inversions < 1')
    boot_model freertos -DHEALTHY
    report_until '.heaps[0].leaking != null'
    expect_json "[$FINDINGS, .deadlocks, .inversions, .heaps[0].leaking]" '[[],[],[],false]'
    mv run.itmtop healthy.itmtop
    run 0 check healthy.itmtop "${rules[@]/#/--limit=}" --limit 'msp.stack < 50%'

    boot_model freertos
    report_until '.heaps[0].leaking and .inversions[0].longest_cycles != null'
    expect_json "$FINDINGS" '["deadlock","stack-low","priority-inversion","heap-leak"]'
    expect_json "$INVERSION" '["control","bus","logger","idle"]'
    # control comes 37 ms after it last had the bus, which logger took 23 ms after that, for 200 ms.
    expect_json '.inversions[0] | [.inherited, (.longest_cycles / 16000 - 186 | fabs) < 1.5]' '[true,true]'
    # 24 bytes for each 401,009 cycles.
    expect_json '.heaps[0] | (.leak_bytes_per_second - 957.6 | fabs) <= .error.leak_bytes_per_second' true
    expect_json "[$(task ota), $(task radio)] | map(.last_ran_seconds != null)" '[false,true]'
    for rule in "${rules[@]}"; do
        run 1 check run.itmtop --limit "$rule"
    done

    run 0 diff --json healthy.itmtop run.itmtop
    expect_json '.findings.deadlocks | [.a, .b]' '[0,1]'
    expect_json '.stacks[] | select(.name == "deep") | .stack_used.change > 700' true
    expect_json '.heaps[0].free.change < -3000' true
}

slow_test_an_inversion_is_found_with_no_swo() {
    CHIP=m0plus PROBE=cmsis-dap-no-swo boot_model threadx
    report_until '.inversions | length > 0'
    expect_json "$INVERSION | .[:3]" '["control","bus","logger"]'
    expect_json '.inversions[0].longest_cycles' null
}

test_a_starved_task_and_an_unbounded_inversion() {
    boot_model rtx5 -DSTARVE
    report_until "$(has starved)"
    expect_json '[.tasks[] | select(.starved) | [.name, .state, .starved.ran_instead]]' '[["unlucky","ready","hog"]]'
}

slow_test_a_deadlock_ends_with_a_reset_and_keeps_its_row() {
    boot_model zephyr
    start_live model.elf --clock 16M
    await_report '.deadlocks | length == 1'
    boardctl reset >/dev/null
    await_report '.deadlock_details[0].ended'
    await_report '.deadlock_details[0].ended == false'
    stop_live INT
    expect_json .deadlocks '[["ota","storage"]]'
}

# The handler wakes radio, and nothing more urgent runs then but the tick, or rarely control.
test_wakes_are_timed_and_have_their_interrupt() {
    local model
    for model in freertos zephyr threadx rtx5 chibios nuttx; do
        boot_model "$model"
        report_until "$(task radio).wakes | .count >= 5 and .rate_hz != null" --wakes radio
        expect_json "$(task radio).wakes | [(.woken_by | map(.name)), .delay_cycles.min > 100, .delay_cycles.min < 1500]" \
            '[["RADIO_IRQHandler"],true,true]'
    done
    run 0 check run.itmtop --limit 'radio.wake.max < 5ms' --allow-unmeasured 100
    run 1 check run.itmtop --limit 'radio.wake.max < 5us'
    run 0 diff run.itmtop run.itmtop --only radio
    for figure in count rate mean max; do
        expect_match out " wake\.$figure +[~≥]?[0-9]"
    done
}

test_a_rule_on_a_watched_variable() {
    boot_model freertos
    report_until '.variables[0].writes >= 5' --watch xFreeBytesRemaining
    run 0 check run.itmtop --limit 'xFreeBytesRemaining.value > 20000'
    run 1 check run.itmtop --limit 'xFreeBytesRemaining.value.min > 32700'
    run 0 diff --json run.itmtop run.itmtop
    expect_json '.variables | map([.name, .min.change])' '[["xFreeBytesRemaining",0]]'
}

test_the_screen_leads_to_each_finding_and_a_snapshot_keeps_them() {
    boot_model freertos
    open_terminal 120 36
    type_line './top model.elf --clock 16M'
    see '^  DEADLOCK  Enter ota waits for fs' '^  STACK  deep has used' '^  INVERSION  control waited'
    press Enter
    see 'Health' 'ota waits for fs'
    press Escape
    press 3
    see 'ota .* deadlock +fs \(storage\)' 'deep .* blocked +never .*9[0-9]\.[0-9]%' 'paused .* suspended' 'heap_4 +32768'
    press '!'
    see 'Priority inversion' 'control waited 18[0-9] ms for bus'
    press Escape V
    see 'Timeline' 'control'
    press Escape
    press w Enter
    see 'Saved snapshot-[0-9-]+\.itmtop'
    run 0 report --json snapshot-*.itmtop
    expect_json "[.deadlocks, $(task ota).blocked_on, .heaps[0].size, ($INVERSION)[0]]" '[[["ota","storage"]],"fs",32768,"control"]'
}

run_tests "$@"
