#!/usr/bin/env bash
# JSON and every export carry the marks and errors of the text.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

SNAPSHOT=$TOP_SRCDIR/tests/fixtures/snapshot-1.itmtop

test_json_has_an_error_beside_each_mark() {
    run 0 report --json --lines "$SNAPSHOT"
    expect_json '[.. | objects | select(has("certainty")) | has("error")] | unique' '[true]'
    expect_json '[.functions, .lines, .contexts, .contexts[0].functions, .contexts[0].lines
        | length > 0 and all(.certainty.share != null and .error.share > 0)]' '[true,true,true,true,true]'
    expect_json '[(.load.certainty | has("cpu")), (.tasks | map(.idle | type) | unique)]' '[true,["boolean"]]'
}

run_tests "$@"
