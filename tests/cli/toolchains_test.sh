#!/bin/bash
# Lines and inlined frames at every instruction, from each compiler, DWARF version and way of linking.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

SOURCES=$TOP_SRCDIR/tests/fixtures
FLASH=0x08000000

use_gcc() {
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    compiler=(arm-none-eabi-gcc)
}

use_clang() {
    need_program clang
    need_program ld.lld lld
    compiler=(clang --target=thumbv7em-none-eabi -fuse-ld=lld)
}

# build NAME ORIGIN FLAG...: makes NAME.elf, and lists its frames in NAME, and libbfd's in NAME.libbfd.
build() {
    "${compiler[@]}" -mcpu=cortex-m4 -mthumb -O2 -g -nostdlib -ffunction-sections -fno-exceptions -Wl,--gc-sections \
        -Wl,--defsym=origin="$2" -T "$SOURCES/optimised.ld" "${@:3}" -o "$1.elf" \
        "$SOURCES/optimised.c" -x "${language:-c}" "$SOURCES/optimised-other.c"
    "$TOP_BUILDDIR/tests/cli/list-frames" "$1.elf" >"$1"
    "$TOP_BUILDDIR/tests/cli/list-frames" "$1.elf" libbfd >"$1.libbfd"
}

# expect_as_llvm LISTING ELF [SHIFT]
expect_as_llvm() {
    need_program llvm-symbolizer llvm
    need_program python3
    python3 "$TOP_SRCDIR/tests/cli/compare_frames.py" "$@" >compared || fail "$1:" "$(cat compared)"
    expect_no_match compared ' 0 inlined'
}

# frame FUNCTION FILE MARK: a pattern for the frame at that marked line.
frame() {
    printf '\t%s\t[^\t]*/%s\t%s' "$1" "$2" "$(grep -nF "[$3]" "$SOURCES/$2" | cut -d: -f1)"
}

expect_known_source() {
    expect_match "$1" "$(frame sample optimised.h sample)$(frame blend optimised.h blend)$(frame repeat optimised.c repeat)$"
    expect_match "$1" "$(frame helper optimised.c 'first helper')$"
    expect_match "$1" "$(frame helper optimised-other.c 'second helper')$"
    expect_match "$1" "^0x2.{7}.in_ram$(frame in_ram optimised.c in_ram)$"
    expect_match "$1" "Default_Handler$(frame Default_Handler optimised.c default)$"
}

check_build() {
    build "with$1" "$FLASH" "$@"
    expect_known_source "with$1"
    expect_as_llvm "with$1" "with$1.elf"
}

check_both_readers() {
    check_build "$@"
    expect_as_llvm "with$1.libbfd" "with$1.elf"
}

# At 0 llvm-symbolizer is misled too, so it is asked about the same code linked elsewhere.
check_at_zero() {
    build high "$FLASH" "$@"
    build "zero$1" 0 "$@"
    expect_known_source "zero$1"
    expect_as_llvm "zero$1" high.elf "$FLASH"
}

slow_test_gcc_dwarf_2_to_5() {
    use_gcc
    for version in 2 3 4 5; do
        check_both_readers "-gdwarf-$version"
    done
    check_both_readers -gz=zlib-gnu -gdwarf-4
    # libbfd finds no lines at all in this one.
    check_build -gz=zlib-gnu -gdwarf-5
}

test_gcc_copies_stay_distinct_symbols_with_plain_frames() {
    use_gcc
    check_both_readers -flto
    expect_match with-flto $'\thelper\\.lto_priv\\.0\thelper\t'
    expect_match with-flto $'\thelper\\.lto_priv\\.1\thelper\t'
    expect_match with-flto $'\trepeat\\.constprop\\.0\t'
}

test_gcc_cxx() {
    use_gcc
    language=c++ build cxx "$FLASH"
    expect_match cxx $'\tdsp::Mixer<9>::mix\\(int\\)\t'
    expect_as_llvm cxx cxx.elf
    expect_as_llvm cxx.libbfd cxx.elf
}

slow_test_gcc_at_zero() {
    use_gcc
    for flag in -gdwarf-{2,3,4,5} -flto; do
        check_at_zero "$flag"
    done
}

test_clang_dwarf_4() {
    use_clang
    check_both_readers -gdwarf-4
}

test_clang_dwarf_5_and_at_zero() {
    use_clang
    check_build -gdwarf-5
    # libbfd 2.40 loses the inlined calls, but has the innermost line.
    expect_equal "$(cut -f 1,4,5 with-gdwarf-5.libbfd)" "$(cut -f 1,4,5 with-gdwarf-5)"
    check_at_zero -gdwarf-4
    check_at_zero -gdwarf-5
}

slow_test_a_function_that_really_starts_at_zero() {
    for use in use_gcc use_clang; do
        "$use"
        for version in 4 5; do
            check_at_zero "-gdwarf-$version" -DFUNCTION_FIRST
            expect_match "zero-gdwarf-$version" $'^0x0\tSysTick_Handler\t'
        done
    done
}

test_libbfd_withholds_lines_under_discarded_code() {
    use_gcc
    build zero 0
    expect_no_match zero.libbfd $'^0x.{1,2}\t.*\t'
    expect_match zero.libbfd "$(frame in_ram optimised.c in_ram)$"
}

# libdw reads these only from 0.189 on, and only if it was built to.
test_sections_compressed_with_zstd() {
    use_gcc
    build plain "$FLASH"
    build packed "$FLASH" -Wl,--compress-debug-sections=zstd
    expect_known_source packed
    expect_equal "$(cat packed)" "$(cat plain)"
}

test_stabs_give_lines_alone_and_beside_dwarf() {
    use_gcc
    local name
    "${compiler[@]}" -mcpu=cortex-m4 -Wa,--gstabs -c "$SOURCES/stabs.s"
    build plain "$FLASH"
    build alone "$FLASH" -g0 -Wl,--undefined=first stabs.o
    build beside "$FLASH" -Wl,--undefined=first stabs.o
    for name in alone beside; do
        expect_match "$name" "$(frame first stabs.s first)$"
        expect_match "$name" "$(frame second stabs.s second)$"
    done
    expect_equal "$(awk -F '\t' 'NF > 2 { print $2 }' alone | uniq | xargs)" 'first second'
    expect_equal "$(grep -v stabs.s beside | cut -f 2-)" "$(cut -f 2- plain)"
}

slow_test_windows_paths_come_through_intact() {
    for use in use_gcc use_clang; do
        "$use"
        for version in 3 5; do
            build absolute "$FLASH" "-gdwarf-$version" "-fdebug-prefix-map=$PWD=D:\\out" "-fdebug-prefix-map=$SOURCES=C:\\my src"
            expect_match absolute $'\tin_ram\tC:\\\\my src/optimised.c\t'
            expect_match absolute.libbfd $'\tin_ram\tC:\\\\my src/optimised.c\t'
            build relative "$FLASH" "-gdwarf-$version" "-fdebug-prefix-map=$PWD=D:\\out" "-fdebug-prefix-map=$SOURCES=src"
            expect_match relative $'\tin_ram\tD:\\\\out/src/optimised.c\t'
        done
    done
}

test_symbols_alone_give_the_same_functions() {
    use_gcc
    build full "$FLASH"
    build bare "$FLASH" -g0
    expect_match bare in_ram
    expect_equal "$(cat bare)" "$(cut -f 1,2 full)"
}

test_keil_and_iar_marks_are_not_functions() {
    use_gcc
    build marks "$FLASH" -Wl,--undefined=sizeless "$SOURCES/vendor-marks.s"
    expect_no_match marks '\?\?|\$'
    expect_equal "$(cut -f 2 marks | grep -cx sizeless)" 3
    expect_equal "$(cut -f 2 marks | grep -cx Weak_Handler)" 1
}

test_libbfd_is_linked_and_upgrading_binutils_takes_no_library_away() {
    need_program readelf binutils
    readelf --dynamic "$ITMTOP" >needed
    expect_match needed 'NEEDED.*libelf'
    expect_no_match needed 'libbfd|libsframe|libopcodes'
    nm "$ITMTOP" >symbols
    expect_match symbols ' T bfd_openr_iovec$'
}

test_newer_instructions_are_named_rightly_or_left_raw() {
    use_gcc
    "${compiler[@]}" -march=armv8.1-m.main+mve.fp -mfloat-abi=softfp -nostdlib -Wl,-Ttext="$FLASH",-enewer \
        -o newer.elf "$SOURCES/armv8m.s"
    "$TOP_BUILDDIR/tests/cli/list-instructions" newer.elf "$FLASH" >listing
    arm-none-eabi-objdump -d -marmv8.1-m.main --no-show-raw-insn newer.elf | grep -E '^ [0-9a-f]+:' >expected
    local address mnemonic
    while read -r address mnemonic _; do
        expect_match listing "^$address (\\.hword|$mnemonic) "
    done <expected
    expect_match listing ' addne +r0, r1, r2$'
}

run_tests "$@"
