#!/bin/bash
# Interrupts' names from vector tables and SVD files, and several ELF files at once.
# shellcheck source=tests/board/live.sh
. "$(dirname "$0")/../board/live.sh"
# shellcheck source=tests/cli/naming.sh
. "$(dirname "$0")/naming.sh"

VECTORS=$TOP_SRCDIR/tests/fixtures/vectors.c
BY_TABLE='"timer_isr","uart_isr (IRQ 1)","uart_isr (IRQ 2)","IRQ 3","IRQ 4"'
BY_BOTH='"timer_isr","uart_isr (UART1)","uart_isr (IRQ 2)","SPI0/TWI0","IRQ 4","IRQ 5"'
BY_SVD='"TIM1","UART1","IRQ 2","SPI0/TWI0","IRQ 4","IRQ 5"'

# expect_names NAMES ARGUMENT...: of IRQ 0 to 5.
expect_names() {
    need_program jq
    run 0 report --json "${@:2}"
    expect_json '.interrupts | sort_by(.number) | map(.name)' "[$1]"
}

# expect_traced NAMES ARGUMENT...
expect_traced() {
    enter_irqs 0 1 2 3 4 5 >trace.bin
    expect_names "$@" --framing itm trace.bin
}

test_each_toolchains_table() {
    local layout
    for layout in .isr_vector:table .vectors:table RESET:table .intvec:table .rodata.t:__Vectors .rodata.t:__vector_table; do
        compile app.elf "$VECTORS" -DSECTION="\"${layout%:*}\"" -DSYMBOL="${layout#*:}"
        expect_traced "$BY_TABLE,\"IRQ 5\"" app.elf
    done
    compile app.elf "$VECTORS" -DRUST
    expect_traced "$BY_TABLE,\"IRQ 5\"" app.elf
    compile app.elf "$VECTORS" -DZEPHYR
    expect_traced "$BY_TABLE,\"radio_isr\"" app.elf
}

test_a_default_handler_is_no_name_under_any_alias() {
    compile_vectors app.elf "$VECTORS" -DDefault_Handler=fault_isr -Wl,--defsym=Default_Handler=timer_isr
    expect_traced '"IRQ 0","uart_isr (IRQ 1)","uart_isr (IRQ 2)","IRQ 3","IRQ 4","IRQ 5"' app.elf
}

test_a_handler_that_is_only_numbered_is_no_name() {
    write_svd
    compile_vectors app.elf "$VECTORS" -DOWN=Vector40
    expect_traced "${BY_TABLE/timer_isr/IRQ 0},\"IRQ 5\"" app.elf
    expect_traced "${BY_BOTH/timer_isr/TIM1}" app.elf --svd chip.svd
}

# As in the files of Arm's CMSDK.
test_an_svd_may_have_several_interrupts_in_one_element() {
    echo '<device><interrupt><name>IN</name><value>2</value><name>OUT</name><description/><value>3</value></interrupt>
        <interrupt><value>4</value><name>UP</name><value>5</value><name>DOWN</name></interrupt></device>' >chip.svd
    expect_traced '"IRQ 0","IRQ 1","IN","OUT","UP","DOWN"' --svd chip.svd
}

expect_recorded_alike() {
    local names
    names=$(jq -c '[.interrupts[].name]' out)
    run 0 record --force -o run.itmtop --framing itm trace.bin --svd chip.svd "$@"
    run 0 record --force -o copy.itmtop run.itmtop
    run 0 report --json copy.itmtop
    expect_json '[.interrupts[].name]' "$names"
}

test_a_recording_keeps_the_names_of_its_svd() {
    write_svd
    compile_vectors app.elf "$VECTORS"
    expect_traced "$BY_BOTH" app.elf --svd chip.svd
    expect_recorded_alike app.elf
    expect_traced "$BY_SVD" --svd chip.svd
    expect_recorded_alike
}

test_an_svd_names_the_rest() {
    write_svd
    compile_vectors app.elf "$VECTORS"
    expect_traced "$BY_BOTH" app.elf --svd chip.svd
    expect_traced "$BY_SVD" --svd chip.svd
    expect_json '[.diagnostics[].code] | any(. == "no-elf")' true
    run 0 report --framing itm trace.bin --svd chip.svd
    expect_match out 'SPI0/TWI0'
    run 0 decode --framing itm trace.bin --svd chip.svd
    expect_match out 'SPI0/TWI0'
}

test_an_svd_holds_for_recordings() {
    write_svd
    compile_vectors app.elf "$VECTORS"
    expect_traced "$BY_BOTH" app.elf --svd chip.svd -o with.itmtop
    expect_names "$BY_BOTH" with.itmtop --svd chip.svd
    expect_traced "$BY_BOTH" app.elf --svd chip.svd -o without.itmtop --no-elf
    expect_names "$BY_SVD" without.itmtop --svd chip.svd
}

test_an_svd_holds_for_a_rebuild() {
    need_program jq
    write_svd
    compile_vectors app.elf "$VECTORS"
    compile_vectors new.elf "$VECTORS" -DOWN=new_isr -O0
    mkfifo trace.fifo
    start_live --framing itm -i trace.fifo app.elf --svd chip.svd
    exec 3>trace.fifo
    enter_irqs 0 >&3
    await_report '.interrupts | length == 1'
    mv new.elf app.elf
    await_report 'any(.marks[]; .kind == "reload")'
    enter_irqs 0 3 >&3
    await_report '.interrupts | length == 2'
    stop_live
    expect_json '.interrupts | sort_by(.number) | map(.name)' '["new_isr","SPI0/TWI0"]'
}

test_an_svd_may_be_in_any_encoding() {
    write_svd
    iconv -t UTF-16 chip.svd >wide.svd
    expect_traced "$BY_SVD" --svd wide.svd
    LC_ALL=C sed $'s/First/5 \xb5s/; s/$/\r/' chip.svd >windows.svd
    expect_traced "$BY_SVD" --svd windows.svd
}

# expect_svd_refused REGEX: of the file on standard input.
expect_svd_refused() {
    cat >bad.svd
    run 3 report --svd bad.svd /dev/null
    expect_match err "bad.svd.*$1"
}

test_bad_svd_files_are_refused() {
    write_svd
    head -n 5 chip.svd | expect_svd_refused 'line 6: this is damaged'
    sed '5s/<value>1/<value>one/' chip.svd | expect_svd_refused 'line 5: .*whole number'
    sed "5s/UART1/$(printf %0200d 0)/" chip.svd | expect_svd_refused 'line 5: .*longer than'
    echo 'Some text' | expect_svd_refused 'line 1: .*not XML'
    printf '\n<package/>' | expect_svd_refused 'line 2: .*not SVD'
    echo '<device/>' | expect_svd_refused 'names no interrupt'
    sed '1a<!DOCTYPE device [<!ENTITY e SYSTEM "chip.svd">]>' chip.svd | expect_svd_refused 'line 2: .*entities'
    truncate -s 129M huge.svd
    run 3 report --svd huge.svd /dev/null
    expect_match err 'limit of 128 MiB'
    run 3 report --svd absent.svd /dev/null
    expect_match err 'absent.svd: No such file'
}

test_bad_places_for_sources_are_refused() {
    run 3 report --source-dir absent /dev/null
    expect_match err 'cannot look for sources in absent'
    run 3 report --source-map C:/app=absent /dev/null
    expect_match err 'cannot look for sources in absent'
    run 2 report --source-map C:/app /dev/null
    expect_match err 'source-map wants two folders'
}

test_a_bootloader_and_an_application() {
    cp "$VECTORS" boot.c
    { printf '\n\n\n' && cat "$VECTORS"; } >app.c
    compile_vectors boot.elf boot.c -DOWN=boot_isr
    compile_vectors app.elf app.c -DOWN=app_isr
    { enter_irqs 0 && sample_in boot.elf boot_isr && sample_in app.elf app_isr 0x8000; } >trace.bin
    local line order
    line=$(grep -n '^HANDLER(OWN)' boot.c | cut -d: -f1)
    for order in '-e boot.elf -e app.elf@0x8000' '-e app.elf@0x8000 -e boot.elf'; do
        # shellcheck disable=SC2086 # several arguments
        expect_names '"app_isr"' --lines --framing itm trace.bin $order
        expect_json '[.functions[].name] | sort' '["app_isr","boot_isr"]'
        expect_json '[.lines[] | [(.file | sub(".*/"; "")), .line]] | sort' "[[\"app.c\",$((line + 3))],[\"boot.c\",$line]]"
    done
}

# expect_functions NAMES ARGUMENT...
expect_functions() {
    run 0 report --json --framing itm trace.bin "${@:2}"
    expect_json '[.functions[].name] | sort' "[$1]"
}

test_functions_of_one_name_say_their_file() {
    mkdir -p build/mcuboot/zephyr build/zephyr
    compile_vectors boot.elf "$VECTORS" -DOWN=boot_isr
    compile_vectors app.elf "$VECTORS"
    cp boot.elf build/mcuboot/zephyr/zephyr.elf
    cp app.elf build/zephyr/zephyr.elf
    { sample_in boot.elf 'boot_isr|uart_isr' && sample_in app.elf uart_isr 0x8000; } >trace.bin
    expect_functions '"boot_isr","uart_isr [in app.elf]","uart_isr [in boot.elf]"' -e boot.elf -e app.elf@0x8000
    expect_functions '"boot_isr","uart_isr [in build]","uart_isr [in mcuboot]"' \
        -e build/mcuboot/zephyr/zephyr.elf -e build/zephyr/zephyr.elf@0x8000
    expect_functions '"boot_isr [in boot.elf]","uart_isr [in boot.elf@0x8000]","uart_isr [in boot.elf]"' \
        -e boot.elf -e boot.elf@0x8000
}

# The linker gives each handler the size of the weak default that it overrides.
test_handlers_in_assembly_keep_their_samples() {
    cat >start.s <<'END'
    .thumb
    .global Reset_Handler
    .thumb_func
Default_Handler: Reset_Handler: b .
    .size Default_Handler, 2
    .irp name, SVC_Handler, PendSV_Handler, SysTick_Handler, NMI_Handler
    .weak \name
    .thumb_set \name, Default_Handler
    .endr
END
    cat >port.s <<'END'
    .syntax unified
    .thumb
    .global PendSV_Handler, SVC_Handler, SysTick_Handler, kernel_tick, brief
    .thumb_func
PendSV_Handler: mrs r0, psp
probe_a: bx lr
    .thumb_func
SVC_Handler: push {lr}
    adds r0, #1
probe_b: pop {pc}
    .type kernel_tick, %function
    .thumb_func
SysTick_Handler: kernel_tick: b probe_c
probe_c: bx lr
    .thumb_func
brief: bx lr
    .size brief, 2
probe_d: bx lr
END
    compile app.elf start.s port.s
    arm_nm -S app.elf >symbols
    expect_match symbols '00000002 T PendSV_Handler'
    sample_in app.elf '^probe_' >trace.bin
    expect_functions "\"0x$(awk '/probe_d/ { print $1 }' symbols)\",\"PendSV_Handler\",\"SVC_Handler\",\"SysTick_Handler\"" app.elf
}

run_tests "$@"
