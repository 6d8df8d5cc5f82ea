#!/bin/bash
# The sweep's judge passes what is true, and finds what is false.
# shellcheck source=tests/truth/needs.sh
source "$(dirname "$0")/needs.sh"

test_the_judge() {
    sweep_script judge_test.py
}

run_tests "$@"
