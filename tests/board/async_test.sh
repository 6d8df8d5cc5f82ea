#!/bin/bash
# The tasks of Embassy and RTIC, on the real crates. Those come from cargo's registry, so only .ci/release runs it.
# shellcheck source=tests/board/cargo.sh
source "$(dirname "$0")/cargo.sh"

TARGET=thumbv7em-none-eabihf

# report_on PROGRAM PROBE OPTION...
report_on() {
    start_rig "$2" --firmware "target/$TARGET/release/$1" --do 'run 50' --do 'timing on'
    run 0 report --json --clock 16M --duration 3s "target/$TARGET/release/$1" "${@:3}"
    expect_no_harm
}

task() {
    echo "(.tasks[] | select(.name == \"$1\"))"
}

# expect_load TASK ROUNDS PERIOD: a round of work() takes 4 cycles. What else the task does takes under 0.3 points.
expect_load() {
    expect_json "$(task "$1") | (.load - 4 * $2 / $3 | fabs) <= .error.load + 0.003" true
}

# expect_wakes TASK INTERRUPT PERIOD
expect_wakes() {
    expect_json "$(task "$1").wakes | [(.woken_by | map(.name)), (.count - .polls | fabs) <= 1, .count > 16000000 / $3]" \
        "[[\"$2\"],true,true]"
}

line_of() {
    grep -n "// $1\$" src/bin/embassy.rs | cut -d: -f1
}

expect_awaits() {
    expect_json "[$(task main), $(task 'client[1]'), $(task greet)] | map([.state, .blocked_on])" \
        "[[\"blocked\",\"embassy.rs:$(line_of main)\"],[\"blocked\",\"embassy.rs:$(line_of client)\"],[\"ended\",null]]"
    expect_json "$(task 'client[0]').places | map(select(.file | endswith(\"embassy.rs\")) | .line)" \
        "[$(line_of receive),$(line_of client)]"
    expect_json '[.tasks[].name | select(test("client"))] | sort' '["client","client[0]","client[1]"]'
}

expect_embassy() {
    report_on embassy stlink-v3 --wakes sensor -o run.itmtop --force
    expect_load sensor 2000 80021
    expect_load radio 9000 160001
    expect_load motor 1000 100003
    expect_awaits
    expect_wakes sensor TIMER0 80021
    # The longest that it can wait is for all of radio, with motor preempting that.
    expect_json "$(task sensor).wakes.delay_cycles | [.min < 200, .max > 36000, .max < 42000]" '[true,true,true]'
    expect_json '[.functions[].name | select(test("TaskStorage"))]' '[]'
    run 0 report --json run.itmtop
    expect_awaits
}

test_embassy_and_rtic() {
    copy_crate async_rust
    build_crate $TARGET
    expect_embassy

    report_on embassy cmsis-dap-no-swo
    expect_load radio 9000 160001
    expect_awaits

    report_on rtic stlink-v3 --wakes filter --sleep-debug
    expect_load filter 2000 80021
    expect_load logger 6000 160001
    expect_load on_sample 500 80021
    expect_wakes filter TIMER0 80021
}

test_embassy_built_for_speed_with_no_lto() {
    copy_crate async_rust
    CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_OPT_LEVEL=3 build_crate $TARGET
    expect_embassy
}

run_tests "$@"
