#!/bin/bash
# What is the J-Link's own: raw SWD, its serial numbers and its lesser models. usb_test.sh has the rest.
# shellcheck source=tests/board/usb.sh
source "$(dirname "$0")/usb.sh"
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/live.sh"

attach_jlink() {
    kind=$1
    attach "$@"
}

test_two_are_listed_and_chosen_by_the_number_on_the_label() {
    start_rig jlink --also jlink-ob
    run 0 probes
    expect_match out '^ *usb:801012341 +J-Link +Mar 14 2024 +8.19 Mbaud \(12 at most\) +ready$'
    expect_match out '^ *usb:683456782 +J-Link +Mar 14 2024 +3.07 Mbaud \(4.5 at most\) +ready$'
    expect_equal "$(cat err)" ''
    expect_board log .entries '[]'
    refuses 3 'no probe has the serial number 83456782' 83456782
    boardctl busy on >/dev/null
    refuses 3 'J-Link is in use by another program' 000801012341
    expect_equal "$("$USE_PROBE" 683456782 <<<connect)" 'ok 2ba01477'
    boardctl forbid on >/dev/null
    run 0 probes
    expect_match out '^ *usb:801012341 .* no permission$'
    refuses 3 'no permission to use the J-Link.*60-itmtop.rules' 801012341
    expect_no_harm
}

test_firmware_without_swd_is_refused() {
    start_rig jlink --do old-firmware
    unusable unusable 'cannot do SWD'
    expect_no_harm
}

# The probe with no SWO has room for only a few packets at a time.
test_waits_faults_and_bad_parity_give_no_wrong_word() {
    local every
    attach_jlink jlink-no-swo
    for every in 0 1 2 7; do
        boardctl waits $every >/dev/null
        ask "ok$(flash_words 0x3f4 80)" read 0x080003f4 80
        ask ok write 0xe000edfc $((every << 24 & 1 << 24))
        ask "ok 0$((every & 1))000000" read 0xe000edfc 1
        ask 'fault: the target refused*' read 0x2001fff0 8
    done
    boardctl garble >/dev/null
    ask 'no-target: bits are damaged*' read 0x08000000 8
    ask 'ok 2ba01477' connect
    boardctl voltage 0 >/dev/null
    ask 'no-target: *does not answer on SWD*' read 0xe000ed00 1
    ask 'no-target: *does not answer on SWD*' connect
    boardctl voltage 3.3 >/dev/null
    ask 'ok 2ba01477' connect
    ask "ok$(flash_words 0 8)" read 0x08000000 8
    close_probe
    expect_no_harm
}

test_a_bus_that_waits_for_ever_is_given_up() {
    kind=jlink
    start_rig jlink --chip ra6m5
    open_probe
    ask 'ok *' connect
    ask 'fault: *stayed busy*' read 0xe0040000 2
    close_probe
    expect_no_violations
}

test_a_reset_line_that_is_low_explains_a_failure_and_nothing_else() {
    start_rig jlink --do 'lock on'
    refuses 3 'itmtop never does\.$'
    boardctl reset-line low >/dev/null
    refuses 3 'sees the reset line low'
    boardctl lock off >/dev/null
    run 0 setup --clock 16M
}

test_the_probe_is_left_free_for_the_next_user() {
    start_rig jlink
    for _ in {1..5}; do
        expect_equal "$("$USE_PROBE" <<<connect)" 'ok 2ba01477'
    done
    expect_no_harm
}

# A program that is killed stays on the probe's list, which has room for four.
test_a_full_list_of_users_is_named() {
    kind=jlink
    start_rig jlink
    for _ in {1..4}; do
        open_probe
        ask 'ok *' connect
        pkill -KILL -P "$user"
        close_probe 2>killed || true
    done
    refuses 3 'J-Link has too many users'
    boardctl unplug >/dev/null
    boardctl plug >/dev/null
    expect_equal "$("$USE_PROBE" <<<connect)" 'ok 2ba01477'
    expect_no_harm
}

# It has serial ports before its own interface, and CMSIS-DAP after it.
test_a_current_on_board_probe_is_used_as_a_j_link() {
    attach_jlink jlink-ob-current --patient
    ask "ok$(flash_words 0x3f4 600)" read 0x080003f4 600
    start_trace
    ask 'ok 00000000' capture 8000
    close_probe
    run 0 report --json trace
    expect_json '[.packets.invalid, .packets.exception > 500]' '[0,true]'
    run 0 probes
    expect_match out '^ *usb:1057712341 +J-Link +Mar 14 2024 .* ready$'
    expect_no_harm
}

slow_test_the_doctor_finds_a_rate_for_a_slow_probe() {
    start_rig jlink-ob --patient --do 'fifo 4096'
    note_registers
    run 0 doctor --clock 16M "$FIRMWARE"
    expect_match out '^ok +probe +J-Link'
    expect_match out '^ok +voltage +3\.3'
    expect_match out '^ok +ELF match'
    expect_board probe-status '[.baud, .capturing]' '[900000,false]'
    expect_registers_restored
    expect_no_harm
}

test_without_swo_the_core_is_polled() {
    start_rig jlink-no-swo
    start_live "$FIRMWARE" --clock 16M -i usb:20090921
    await_report '.polled.contexts > 100'
    stop_live INT
    expect_match err 'probe cannot capture SWO'
    expect_json '[.cycles, ([.functions[].name] | index("fir_filter") != null), .load.sleep > 0.1]' '[null,true,true]'
    expect_no_harm
}

test_an_overrun_and_a_replug_make_up_no_duration() {
    start_rig jlink --patient --do 'fifo 4096'
    start_live "$FIRMWARE" --clock 16M
    await_trace 10000
    boardctl overrun >/dev/null
    await_trace $(($(boardctl probe-status | jq .delivered) + 20000))
    boardctl unplug >/dev/null
    boardctl plug >/dev/null
    await_trace $(($(boardctl probe-status | jq .delivered) + 20000))
    stop_live INT
    boardctl ledger >ledger.json
    expect_json '[.losses.probe_overruns > 0, ([.interrupts[].measured] | add > 1000)]' '[true,true]'
    expect_no_duration_outside_the_ledger
    expect_no_harm
}

# fails_in_capture LINE PATTERN
fails_in_capture() {
    attach_jlink jlink
    start_trace
    boardctl "$1" >/dev/null
    ask "broken: the J-Link $2*" capture 100000000
    ask "broken: the J-Link $2*" read 0 1
    close_probe
}

fails_from_the_start() {
    start_rig jlink --do "misbehave $1"
    refuses 3 'J-Link does not answer\. Unplug it'
}

# beside COMMAND...: starts it as a test of its own, and adds it to `jobs`.
beside() {
    (
        cleanups=()
        trap clean_up EXIT
        cd "$(mktemp -d -p .)"
        "$@"
    ) &
    jobs+=($!)
}

# Side by side, since itmtop waits a second for the rest of a reply.
test_short_absurd_and_missing_replies() {
    local way job jobs=() failed=0
    need_rig
    # A header that is cut short is filled up by the trace behind it, if there is any.
    beside fails_in_capture 'misbehave short' '@(does not answer|sent a reply that makes no sense)'
    beside fails_in_capture 'misbehave absurd' 'sent a reply that makes no sense'
    beside fails_in_capture 'misbehave silent' 'does not answer'
    beside fails_in_capture unplug 'was unplugged'
    for way in short absurd silent; do
        beside fails_from_the_start $way
    done
    for job in "${jobs[@]}"; do
        wait "$job" || failed=$((failed + 1))
    done
    expect_equal $failed 0
}

run_tests "$@"
