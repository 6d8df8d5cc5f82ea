#!/bin/bash
# The Watch view, the reports and the exports, from a recording of a raw capture.
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/tmux.sh"

WATCHED=$TOP_BUILDDIR/tests/fixtures/watched.elf

# Comparator 1 traces a float and 2 an enum, and LSUCNT wraps once in 1024 cycles.
record_variables() {
    [[ -f $WATCHED ]] || skip "$WATCHED was not built: install the Debian package gcc-arm-none-eabi"
    need_program jq
    local later='\xc0\xff\x01'
    for _ in {1..100}; do
        printf '%b' "\x9f\x00\x00\xc0\x3f$later\xad\xff$later\x05\x08$later\x9f\x00\x00\x20\xc1$later"
    done >raw.bin
    printf '%b' "\xad\x05$later\x9f\x00\x00\x80\x7f$later\x9f\x00\x00\xc0\x7f$later" >>raw.bin
    run 0 record raw.bin "$WATCHED" --clock 1M --framing itm --watch drive.gain@1 --watch state@2 --no-elf -o run.itmtop
}

shows_the_figures() {
    see 'drive\.gain +float32 +nan +-10 +~inf .* 202' 'state +enum +RUNNING +REVERSE +RUNNING' '█' \
        'loads and stores +≥24\.8%' 'sleep +- +- +-' 'within 256'
}

test_the_view_is_the_same_from_a_saved_snapshot() {
    record_variables
    open_terminal 80 24
    type_line './top run.itmtop'
    see ' ENDED '
    press 9
    shows_the_figures
    prompt w kept.itmtop
    eventually test -s kept.itmtop
    press q
    see '^prompt>'
    type_line './top kept.itmtop'
    see ' SNAPSHOT '
    press 9
    shows_the_figures
}

test_an_empty_view_says_how_to_fill_it() {
    play_demo_to_its_end 80 24
    press 9
    see 'Give --counters'
}

test_reports_and_exports_survive_nan() {
    record_variables
    run 0 report --json run.itmtop
    expect_json '[.variables[] | [.value, .value_text, .min, .max_text]]' '[[null,"nan",-10,"inf"],[5,"RUNNING",-1,"RUNNING"]]'
    run 0 report run.itmtop
    expect_match out '^ *state +enum +RUNNING +REVERSE +RUNNING +101 '
    run 0 export --format csv --table variables -o - run.itmtop
    expect_match out '^"drive.gain",202,[0-9.]+,"float",nan,-10,inf,0,'
    run 0 export --format perfetto -o - run.itmtop
    expect_json '[.traceEvents[] | select(.ph == "C")] | group_by(.name) | map([.[0].name, length, .[-1].args.value])' \
        '[["drive.gain",200,-10],["loads and stores, counted",100,25600],["state",101,5]]'
}

run_tests "$@"
