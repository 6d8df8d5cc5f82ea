#!/bin/bash
# A rebuilt ELF file names the trace from when it is whole, and none before.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/../board/live.sh"

RELOADS='([.marks[] | select(.kind == "reload")] | length)'
SAMPLES='([.functions[].samples] | add)'

# The functions of one build, with their samples.
functions_of() {
    echo "([.functions[] | select(.build == $1) | [(.name | rtrimstr(\" [build $1]\")), .address, .samples]] | sort)"
}

# make_build NAME ELF: NAME.bin is its trace, and NAME.json what that gives alone.
make_build() {
    make_trace --elf "$2" >"$1.bin"
    run 0 report --json --lines --clock 72M --tasks dwt:0 "$1.bin" "$2"
    mv out "$1.json"
}

# start_on_old_build [OPTION...]: returns once its trace is decoded. More goes to descriptor 3.
start_on_old_build() {
    need_fixture
    need_program jq
    REBUILT=$TOP_BUILDDIR/tests/fixtures/rebuilt.elf
    make_build old "$ELF"
    make_build new "$REBUILT"
    cp "$ELF" app.elf
    mkfifo trace.fifo
    start_live --lines --clock 72M --tasks dwt:0 -i trace.fifo app.elf "$@"
    exec 3>trace.fifo
    send old
}

send() {
    sent=$((${sent:-0} + $(jq "$SAMPLES" "$1.json")))
    cat "$1.bin" >&3
    await_report "$SAMPLES == $sent"
}

# let_it_look: a slow host only makes this check weaker.
let_it_look() {
    sleep 0.7
    await_report "$RELOADS == 0"
}

expect_each_build_named() {
    expect_json "$(functions_of 0)" "$(jq -c "$(functions_of 0)" old.json)"
    expect_json "$(functions_of 1)" "$(jq -c "$(functions_of 0)" new.json)"
}

expect_replay_of_live() {
    cp out live.json
    run 0 report --json --lines run.itmtop
    diff live.json out
}

test_a_file_is_taken_once_it_is_whole() {
    start_on_old_build
    rm app.elf
    let_it_look
    head -c $(($(stat -c %s "$REBUILT") - 100)) "$REBUILT" >app.elf
    let_it_look
    tail -c 100 "$REBUILT" >>app.elf
    await_report "$RELOADS == 1"
    send new
    stop_live
    expect_each_build_named
    expect_json '[.functions[].name | select(test("^fir_filter"))] | sort' '["fir_filter","fir_filter [build 0]"]'
    local lines='[.line, .function, .samples]'
    expect_json "[.lines[] | select(.build == 0) | $lines] | sort" "$(jq -c "[.lines[] | $lines] | sort" old.json)"
    expect_json "[.lines[] | select(.build == 1) | $lines] | sort" "$(jq -c "[.lines[] | $lines] | sort" new.json)"
    expect_json '[.tasks[].name] | sort' '["control_task","idle_task","logger_task"]'
    expect_json '[.diagnostics[].code | select(test("elf|firmware|build"))]' '[]'
    rm app.elf
    expect_replay_of_live

    run 0 report --json --time ",$(($(jq .cycles old.json) / 2))cycles" run.itmtop
    expect_json '[.build, ([.functions[].build] | unique), any(.functions[]; .name == "fir_filter")]' '[0,[0],true]'
    run 0 report --json --time "$(($(jq .cycles old.json) * 3 / 2))cycles," run.itmtop
    expect_json '[.build, ([.functions[].build] | unique), any(.functions[]; .name == "fir_filter")]' '[1,[1],true]'

    run 0 record -o copy.itmtop run.itmtop
    run 0 report --json copy.itmtop
    expect_each_build_named
    run 0 report --lines run.itmtop
    expect_match out 'simple.c:[0-9]+ +fir_filter \[build 0\]$'
}

test_the_same_bytes_are_no_new_build() {
    start_on_old_build
    cp "$ELF" app.elf
    let_it_look
    cp "$REBUILT" app.elf
    await_report "$RELOADS == 1"
    send new
    cp "$ELF" app.elf
    await_report "$RELOADS == 2"
    send old
    stop_live
    expect_json '[.build, ([.functions[].build] | unique)]' '[0,[0,1]]'
    expect_json "$(functions_of 0)" "$(jq -c "$(functions_of 0) | map(.[2] *= 2)" old.json)"
    expect_replay_of_live
}

test_interrupts_and_tasks_keep_the_names_of_the_build_that_ran_them() {
    start_on_old_build
    arm-none-eabi-objcopy --redefine-sym TIM2_IRQHandler=TIM3_IRQHandler --redefine-sym logger_task=radio_task \
        "$ELF" app.elf
    await_report "$RELOADS == 1"
    local called='[(.interrupts[] | select(.number == 44).name), ([.tasks[].name] | sort)]'
    expect_json "$called" '["TIM2_IRQHandler",["control_task","idle_task","logger_task"]]' so-far.json
    send old
    stop_live
    expect_json "$called" '["TIM3_IRQHandler",["control_task","idle_task","logger_task","radio_task"]]'
    expect_json '.tasks[] | select(.name == "logger_task").samples' \
        "$(jq '.tasks[] | select(.name == "logger_task").samples' old.json)"
    expect_replay_of_live
}

test_a_recording_without_elf_files_lends_no_build_the_names_of_another() {
    start_on_old_build --no-elf
    cp "$REBUILT" app.elf
    await_report "$RELOADS == 1"
    send new
    stop_live
    expect_each_build_named
    run 0 report --json run.itmtop
    expect_json 'all(.functions[]; .name | startswith("0x"))' true
    run 0 report --json run.itmtop "$ELF"
    expect_json "$(functions_of 0)" "$(jq -c "$(functions_of 0)" old.json)"
    expect_json "all(.functions[] | select(.build == 1); .name | startswith(\"0x\")) and $(has build-unnamed)" true
    run 0 report --json run.itmtop "$REBUILT"
    expect_json "$(functions_of 1)" "$(jq -c "$(functions_of 0)" new.json)"
    expect_json "$(has firmware-changed)" true
}

run_tests "$@"
