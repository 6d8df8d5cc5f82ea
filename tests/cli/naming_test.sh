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

run_tests "$@"
