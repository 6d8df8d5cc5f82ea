#!/bin/bash
# The demo: sound figures, a label that says what it is, its sources, and a seam that does not show.
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

test_the_recording_is_of_these_sources() {
    cd "$TOP_SRCDIR"
    sha256sum --quiet -c firmware/demo/demo.sums || fail 'the firmware has changed: run make demo-recording'
}

# After the fault no interrupt vouches for the trace, so its packets are counted later than their bytes came.
test_each_window_has_the_link_use_of_its_own_packets() {
    run 0 --demo=broken
    expect_match out '^Source .* 1[0-9]\.[0-9]% used'
    expect_no_match out ' 0\.0% used'
}

test_reports_say_that_it_is_simulated() {
    run 0 report --demo --lines
    expect_match out '^Source +simulated board'
    # Only what rests on samples is an estimate.
    sed -n '/^Interrupts/,/^Functions/p' out >timed
    expect_match timed '^Tasks'
    expect_no_match timed '~ ?[0-9]'
    run 0 report --demo --json --lines
    expect_json '[.diagnostics[].code]' '["simulated"]'
    expect_json '[([.losses[]] | add), (.seconds | round), .clock_hz]' '[0,6,16000000]'
    expect_json 'all(.interrupts[]; .count == .measured) and all(.tasks[]; .name | test("^[A-Za-z]"))' true
    expect_json '.packets.instrumentation > 0 and all(.lines[]; .file // "" | startswith("/") | not)' true
    expect_json '[.spans[] | [.name, .measured > 0]] | sort' '[["flash scan",true],["uart",true]]'
    expect_json '.variables[] | [.name, .writes > 100, .min < .max]' '["motor.speed",true,true]'
    expect_json '.interrupts[] | select(.name == "ADC_IRQHandler") | .latest[0] | [.task, .function, .late_cycles > 4000]' \
        '["monitor","save_settings",true]'
    run 2 report --demo out
    expect_match err 'two inputs'
}

test_it_loops_with_no_loss_at_the_seam() {
    run 0 report --demo --json
    mv out once
    open_terminal 100 30
    # With --follow it is not paced.
    type_line "./top --demo --follow --duration 15s -o looped.itmtop; echo status \$?"
    see ENDED SIMULATED 'nothing lost' '!^ ! '
    press q
    see '^status 0'
    run 0 report --json looped.itmtop --duration 15s
    expect_json '[.seconds, ([.losses[]] | add), [.diagnostics[].code]]' '[15,0,["simulated"]]'
    local extremes='[.interrupts[] | .self_cycles, .wall_cycles, .period_cycles | .min, .max]'
    expect_json "$extremes" "$(jq -c "$extremes" once)"
}

# show_broken WIDTH HEIGHT: at its end.
show_broken() {
    open_terminal "$1" "$2"
    type_line './top --demo=broken --follow --trigger off --duration 5900ms'
    see ENDED SIMULATED
}

test_each_trouble_of_the_broken_demo_is_a_key_or_two_away() {
    run 2 report --demo=crashed
    show_broken 80 24
    see 'FAULT  Enter In call_for_service, broken\.c:[0-9]+: a read at 0x30000000'
    press Down Enter
    see '─ logger ' 'write_page +broken\.c:' 'WHERE THE HOLDER, updater, WAITS' 'updater_task +broken\.c:'
    press 4 / m e m c Enter u
    see 'Callers of memcpy' 'OF IT' '!SELF' '~[78][0-9]\.[0-9]% .* write_page' '~[12][0-9]\.[0-9]% .* queue_record'
    press 4 / f i r _ f Enter Enter
    see 'sum = multiply_accumulate\(sum, sample'
}

test_a_tall_screen_has_the_detail_beneath_and_lanes_by_priority() {
    show_broken 130 44
    press 3 / u p d Enter
    see '3 Tasks' '─ updater ' 'WHERE THE HOLDER, logger, WAITS' '!ENTER SHOWS'
    press 5
    see Timeline
    expect_equal "$(in_tmux capture-pane -p | grep -oE '^│ (watchdog|control|telemetry|logger|IDLE) ' | tr -d '│ ' | xargs)" \
        'watchdog control telemetry logger IDLE'
}

# The screen's source view, with only what make install copies.
test_an_installed_demo_finds_its_sources() {
    mkdir -p prefix/bin
    cp "$ITMTOP" prefix/bin/
    MAKEFLAGS='' make -s -C "$TOP_BUILDDIR" install-demoDATA demodir="$PWD/prefix/share/itmtop/demo" DESTDIR= >/dev/null
    sed -i 's|$| /* installed */|' prefix/share/itmtop/demo/*.[ch]
    ITMTOP=$PWD/prefix/bin/itmtop
    open_terminal 140 30
    type_line './top --demo --duration 1s'
    see ENDED SIMULATED
    press 4 Down Enter
    see 'installed \*/'
}

run_tests "$@"
