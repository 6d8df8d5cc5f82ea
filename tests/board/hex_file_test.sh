#!/bin/bash
# Intel HEX and S-record files beside the ELF file: which are taken, and what the target is then compared with.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

DEMO=$TOP_BUILDDIR/firmware/demo.elf
REBUILT=$TOP_BUILDDIR/firmware/demo-rebuilt.elf
RELOADS='([.marks[] | select(.kind == "reload")] | length)'

# make_hex ELF OUTPUT [OPTION...]
make_hex() {
    need_program arm-none-eabi-objcopy binutils-arm-none-eabi
    arm-none-eabi-objcopy -O ihex "${@:3}" "$1" "$2"
}

# with_stamp ELF WORD OUTPUT: with those bytes in a reserved vector, where an LPC has its checksum. The table counts as code.
with_stamp() {
    need_program arm-none-eabi-objcopy binutils-arm-none-eabi
    printf %s "$2" >stamp.bin
    arm-none-eabi-objcopy --dump-section .isr_vector=vectors.bin "$1" copy.elf
    dd if=stamp.bin of=vectors.bin bs=1 seek=28 conv=notrunc status=none
    arm-none-eabi-objcopy --update-section .isr_vector=vectors.bin --set-section-flags .isr_vector=alloc,load,readonly,code "$1" "$3"
}

# refused PATTERN ARGUMENT...
refused() {
    [[ -f trace ]] || make_trace --cycles 100000 >trace
    run 3 report trace "${@:2}"
    expect_match err "$1"
}

taken() {
    [[ -f trace ]] || make_trace --cycles 100000 >trace
    run 0 report trace "$@"
}

test_alone_or_as_the_input_it_needs_its_elf_file() {
    make_hex "$DEMO" app.hex
    make_hex "$DEMO" app.s19 -O srec
    refused 'app.hex is not an ELF file but an Intel HEX image.*Give the ELF file' -e app.hex
    refused 'app.s19 is not an ELF file but an S-record image.*Give the ELF file' -e app.s19
    refused 'app.hex is firmware, not trace.*after -e' "$DEMO" app.hex
    local command
    for command in 'report app.hex' 'report -i app.s19' 'diff trace app.hex'; do
        # shellcheck disable=SC2086 # the command is split into words
        run 3 $command
        expect_match err 'is firmware, not trace.*Give the ELF file'
    done
}

test_it_must_have_the_elf_files_functions() {
    make_hex "$REBUILT" other.hex
    refused 'other.hex was not made from .*demo.elf: .* differs at 0x0800' "$DEMO" -e other.hex
    arm-none-eabi-strip -o stripped.elf "$DEMO"
    refused 'other.hex was not made from stripped.elf' stripped.elf -e other.hex
    make_hex "$DEMO" moved.hex --change-addresses 0x40000
    refused 'moved.hex has none of .* start at 0x08040000.*moved.hex@OFFSET' "$DEMO" -e moved.hex
    taken "$DEMO" -e moved.hex@-0x40000
    taken -e moved.hex -e "$DEMO@0x40000"
    # Code that is copied to where it runs lies in the file at its load address.
    arm-none-eabi-objcopy --change-section-lma '*+0x40000' "$DEMO" copied.elf 2>/dev/null
    taken copied.elf -e moved.hex
}

test_files_are_read_as_people_save_them() {
    local format file
    for format in ihex srec; do
        make_hex "$REBUILT" plain -O "$format"
        tr -d '\r' <plain >unix
        tr '\n' '\r' <unix >mac
        { printf '\xef\xbb\xbf\n' && sed 's/.*/ \L& \n/' unix && printf '\n; the end\x1a'; } >loose
        iconv -t UTF-16 plain >wide
        refused 'differs at' "$DEMO" -e plain
        cut -d: -f 3- err >expected
        for file in unix mac loose wide; do
            taken "$REBUILT" -e "$file"
            refused 'differs at' "$DEMO" -e "$file"
            cut -d: -f 3- err | diff expected -
        done
        { echo && sed -E '5{s/00$/01/;t;s/..$/00/}' unix; } >bad
        refused "bad, line 6: the record's checksum is wrong" "$REBUILT" -e bad
        sed '7s/...$//' unix >short
        refused 'short, line 7: ' "$REBUILT" -e short
        head -n 9 unix >unended
        refused 'unended, line 9: no end record follows' "$REBUILT" -e unended
        sed '4i text' unix >text
        refused 'text, line 4: this is not a whole record' "$REBUILT" -e text
        cat unix unix >joined
        refused "joined, line $(($(wc -l <unix) + 1)): this comes after the end record" "$REBUILT" -e joined
    done
}

# As srec_cat writes it from a binary file.
test_an_s_record_file_may_end_with_its_count() {
    local count
    need_rig
    arm-none-eabi-objcopy -O srec "$DEMO" whole.srec
    count=$(grep -c '^S3' whole.srec)
    {
        grep '^S[03]' whole.srec
        printf 'S503%04X%02X\n' "$count" $((~(3 + count / 256 + count % 256) & 255))
    } >counted.srec
    refused 'differs at' "$REBUILT" -e counted.srec
    make_trace >trace.bin
    run 0 report trace.bin "$DEMO" -e counted.srec
}

test_it_changes_no_recording_and_is_not_overwritten() {
    with_stamp "$DEMO" 0000 app.elf
    with_stamp "$DEMO" sign signed.elf
    make_hex signed.elf app.hex
    make_trace --cycles 100000 >trace
    run 0 record -o run.itmtop trace app.elf -e app.hex
    run 0 report --json run.itmtop
    expect_json '[.diagnostics[].code | select(. == "no-elf" or . == "recording-elf")]' '[]'
    run 0 diff trace trace -e app.elf -e app.hex
    run 2 record --force -o app.hex trace app.elf -e app.hex
    run 2 export --force --format csv -o app.hex trace app.elf -e app.hex
    taken app.elf -e app.hex
}

test_the_target_is_compared_with_the_patched_bytes() {
    with_stamp "$DEMO" 0000 app.elf
    with_stamp "$DEMO" sign signed.elf
    make_hex app.elf unsigned.hex
    make_hex signed.elf app.s19 -O srec
    # What lies outside the ELF file's code, as a bootloader does, need not be on the target.
    make_hex "$REBUILT" boot.hex --change-addresses 0x20000
    make_hex signed.elf app.hex
    { sed '$d' boot.hex && cat app.hex; } >merged.hex
    start_rig stlink-v3 --firmware signed.elf
    run 0 setup --clock 16M app.elf
    expect_match err "differs from the ELF file's at 0x0800001c.*-e"
    run 0 setup --clock 16M app.elf -e unsigned.hex
    expect_match err "differs from the HEX file's at 0x0800001c"
    local file
    for file in app.s19 merged.hex; do
        run 0 setup --clock 16M app.elf -e "$file"
        expect_no_match err differs
        expect_match out " -e $file"
    done
}

test_a_rebuild_takes_over_once_its_hex_file_is_flashed() {
    with_stamp "$DEMO" 0000 app.elf
    with_stamp "$DEMO" old. old.elf
    with_stamp "$REBUILT" new. new.elf
    with_stamp "$REBUILT" last last.elf
    make_hex old.elf app.hex
    start_rig stlink-v3 --firmware old.elf
    start_live app.elf -e app.hex --clock 16M
    await_report '.tasks | length == 4'
    with_stamp "$REBUILT" 0000 app.elf
    make_hex new.elf app.hex
    await_report "$(has not-flashed)"
    boardctl reflash new.elf >/dev/null
    await_report "$RELOADS == 1 and any(.functions[]; .build == 1)"
    make_hex last.elf app.hex
    await_report "$(has not-flashed)"
    boardctl reflash last.elf >/dev/null
    await_report "$RELOADS == 2 and any(.functions[]; .build == 2)"
    stop_live
    expect_json "[$(has elf-mismatch), $(has not-flashed)]" '[false,false]'
}

run_tests "$@"
