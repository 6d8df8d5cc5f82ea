#!/bin/bash
# A trigger that could never fire is refused before the screen opens.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# refused REGEX ARGUMENT...
refused() {
    run 2 "${@:2}"
    expect_match err "$1"
}

test_a_wrong_name_is_refused_with_the_nearest() {
    need_fixture
    make_trace --elf "$ELF" --cycles 2000000 >trace.bin
    run 0 record --clock 72M trace.bin "$ELF" -o run.itmtop
    refused 'nearest names are TIM2_IRQHandler,' run.itmtop --trigger 'TIM2_IRQhandler>5us'
    refused 'nearest names are ADC_IRQHandler,' trace.bin "$ELF" --trigger 'adc>5us'
    refused 'fir_filter, which is no interrupt' run.itmtop --trigger 'fir_filter>5us'
    refused 'control_task, which is no interrupt' trace.bin "$ELF" --trigger 'control_task>5us'
    refused 'without an ELF file' trace.bin --trigger 'TIM2_IRQHandler>5cycles'
    refused 'no terminal' run.itmtop --trigger 'TIM2_IRQHandler.wall>5us' --trigger 'HardFault>1us'
}

test_a_figure_that_triggers_lack_is_refused() {
    local figure
    for figure in p99 wal period.max jitter; do
        refused "cannot watch SysTick.$figure\\..*'SysTick.wall>TIME'" --trigger "SysTick.$figure>5us" -
    done
    refused 'cannot watch irq.load' --trigger 'irq.load>5%' -
}

test_input_that_cannot_fire_it_is_refused() {
    make_trace --cycles 2000000 >trace.bin
    refused 'clock is unknown' trace.bin --trigger 'SysTick>5us'
    refused 'no terminal' trace.bin --trigger 'SysTick>5cycles'
    refused 'does not go with this command' report trace.bin --trigger fault
    refused 'saved snapshot' "$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop" --trigger fault
    make_trace --cycles 2000000 --no-timestamps >trace.bin
    refused 'no timestamps' trace.bin --trigger 'SysTick>5cycles'
    make_trace --cycles 2000000 --no-exceptions >trace.bin
    refused 'no exception packets' trace.bin --trigger fault
}

run_tests "$@"
