#!/bin/bash
# JSON and every export carry the marks and errors of the text.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

READ=(--clock 72M --tasks dwt:0)

test_json_has_an_error_beside_each_mark() {
    need_fixture
    make_trace --elf "$ELF" --cycles 4000000 >trace.bin
    run 0 report --json --lines "${READ[@]}" trace.bin "$ELF"
    expect_json '[.. | objects | select(has("certainty")) | has("error")] | unique' '[true]'
    expect_json '[.functions, .lines, .contexts, .contexts[0].functions, .contexts[0].lines
        | length > 0 and all(.certainty.share != null and .error.share > 0)]' '[true,true,true,true,true]'
    expect_json '[(.load.certainty | has("cpu")), (.tasks | map(.idle | type) | unique)]' '[true,["boolean"]]'
}

run_tests "$@"
