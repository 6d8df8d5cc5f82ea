#!/bin/bash
# JSON and every export carry the marks and errors of the text.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

READ=(--clock 72M --tasks dwt:0)

# Trace with losses, which make estimates. Sets INPUT, and ERROR to that of fir_filter in percent.
prepare() {
    need_fixture
    make_trace --elf "$ELF" --cycles 6000000 --lost 5 >trace.bin
    INPUT=(trace.bin "$ELF" "${READ[@]}")
    run 0 report --json "${INPUT[@]}"
    mv out report.json
    expect_json '.functions[] | select(.name == "fir_filter").certainty.share' '"estimate"' report.json
    printf -v ERROR %.1f "$(jq '.functions[] | select(.name == "fir_filter").error.share * 1000 | ceil / 10' report.json)"
}

test_json_has_an_error_beside_each_mark() {
    need_fixture
    make_trace --elf "$ELF" --cycles 4000000 >trace.bin
    run 0 report --json --lines "${READ[@]}" trace.bin "$ELF"
    expect_json '[.. | objects | select(has("certainty")) | has("error")] | unique' '[true]'
    expect_json '[.functions, .lines, .contexts, .contexts[0].functions, .contexts[0].lines
        | length > 0 and all(.certainty.share != null and .error.share > 0)]' '[true,true,true,true,true]'
    expect_json '[(.load.certainty | has("cpu")), (.tasks | map(.idle | type) | unique)]' '[true,["boolean"]]'
}

test_the_text_states_errors() {
    prepare
    run 0 report --lines "${INPUT[@]}"
    expect_match out '^ +CPU +± +SAMPLES +MOSTLY IN'
    expect_match out '^ +CPU +± +SAMPLES +LINE'
    expect_match out "^ +~[0-9.]+% +$ERROR% +[0-9]+ .* fir_filter$"
}

test_csv_has_the_marks_and_errors_of_json() {
    prepare
    run 0 export --format csv --table functions -o - "${INPUT[@]}"
    local row error
    row=$(grep fir_filter out | tr -d '\r')
    expect_equal "$(cut -d, -f6,7 <<<"$row")" 'load share,'
    error=${row##*share=}
    expect_json ".functions[] | select(.name == \"fir_filter\").error.share - $error | fabs < 1e-6" true report.json
}

test_exports_of_samples_say_that_shares_are_estimates() {
    prepare
    local format words='Shares of functions are estimates, within [0-9.]+% of the time'
    for format in folded callgrind flamegraph perfetto; do
        run 0 export --format "$format" -o "$format" "${INPUT[@]}"
    done
    expect_match folded "^# $words.*\.$"
    expect_match callgrind "^desc: Certainty: $words"
    expect_match flamegraph ">$words"
    expect_match flamegraph '<title>fir_filter \([0-9]+ samples, ~[0-9.]+% ±[0-9.]+%\)'
    expect_json "[.traceEvents[] | select(.cat == \"warning\").name] | [any(test(\"$words\")), any(test(\"dropped\"))]" \
        '[true,true]' perfetto
    expect_json '[.traceEvents[] | select(.ph == "C").name] | unique' \
        '["context switches (lower bound)","interrupts, % (lower bound)","unknown, %"]' perfetto
    run 0 samples "${INPUT[@]}"
    expect_match err "$words"
}

test_ctf_says_that_shares_are_estimates() {
    grep -q '^#define HAVE_BABELTRACE' "$TOP_BUILDDIR/config.h" || skip 'install the Debian package libbabeltrace2-dev'
    prepare
    run 0 export --format ctf -o ctf "${INPUT[@]}"
    expect_match ctf/metadata 'sample_shares = "Shares of functions are estimates'
    expect_match ctf/metadata 'warning_[0-9]+ = ".*dropped'
}

run_tests "$@"
