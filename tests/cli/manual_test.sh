#!/bin/bash
# The manual is well-formed, and every command that it shows works as it is printed.
# shellcheck source=tests/board/live.sh
source "$(dirname "$0")/../board/live.sh"
# shellcheck source=tests/board/openocd.sh
source "$(dirname "$0")/../board/openocd.sh"

test_mandoc_finds_no_fault() {
    need_program mandoc
    mandoc -T lint "$TOP_SRCDIR"/man/*.[135]
}

# anchors FILE: as a heading's text gives them.
anchors() {
    sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

test_every_link_leads_somewhere() {
    local page file anchor links=0
    cd "$TOP_SRCDIR/docs" || exit
    for page in *.md; do
        grep -qF "docs/$page" ../README || fail "the README does not name $page"
        grep -qF "docs/$page" ../Makefile.am || fail "$page is not installed"
        while IFS='#' read -r file anchor; do
            [[ -f ${file:=$page} ]] || fail "$page: there is no $file"
            [[ -z $anchor ]] || grep -qxF -- "$anchor" <(anchors "$file") || fail "$page: $file has no $anchor"
            links=$((links + 1))
        done < <(grep -oP '\]\(\K[^)]+' "$page")
    done
    ((links > 50)) || fail "the links were not found"
}

test_every_field_of_json_is_described() {
    local field
    run 0 record --demo=broken -o broken.itmtop
    run 0 report --json --lines broken.itmtop && mv out report.json
    run 0 diff --json broken.itmtop broken.itmtop && mv out diff.json
    run 1 check --json --limit 'irq.load<1%' broken.itmtop
    jq -rs '[paths | last | strings] | unique[]' report.json diff.json out >fields
    expect_match fields '^late_by$'
    while read -r field; do
        grep -qF -e "\`$field\`" -e "\`${field/%_seconds/_cycles}\`" "$TOP_SRCDIR/docs/json.md" || echo "$field"
    done <fields >missing
    [[ ! -s missing ]] || fail "docs/json.md lacks these:" "$(cat missing)"
}

test_every_diagnostic_is_described() {
    local code
    grep -rhozP --include='*.c' '"\K[a-z-]+(?=",\s*SEVERITY_)|feed_notice\([^,]+,\s*"\K[a-z-]+' "$TOP_SRCDIR"/{src,probe} |
        tr '\0' '\n' | sort -u >codes
    expect_match codes '^elf-mismatch$'
    while read -r code; do
        grep -qw -- "$code" "$TOP_SRCDIR"/docs/{diagnostics,limits,json}.md "$TOP_SRCDIR/man/itmtop-recording.5" || echo "$code"
    done <codes >missing
    [[ ! -s missing ]] || fail "the manual lacks these:" "$(cat missing)"
}

examples() {
    sed -n 's|^    \./\(itmtop [^#]*[^# ]\).*|\1|p' "$TOP_SRCDIR/README"
    sed -n -E 's/^\.(Dl|Ql) (itmtop [a-z-].*(\.elf|\.bin.*))( \.)?$/\2/p' "$TOP_SRCDIR"/man/*.[135]
}

# try_live COMMAND: it is stopped once it has figures to show. The board cannot keep the host's time, so its clock is given.
try_live() {
    local status=0
    [[ $1 == *--clock* ]] || set -- "$1 --clock 16M"
    # Else the last example's figures may pass for this one's.
    : >out
    eval "exec ./$1" >out 2>err &
    if [[ $1 == *' record '* ]]; then
        await_report '.cycles > 1e6'
    else
        eventually expect_match out IRQHandler
    fi
    kill -TERM $!
    wait $! || status=$?
    [[ $status == 0 ]] || fail "$1: exit $status" "$(cat err)"
}

# try STATUS COMMAND
try() {
    local status=0
    (set -o pipefail && eval "./$2") >out 2>err || status=$?
    [[ $status == "$1" ]] || fail "$2: exit $status" "$(cat out err)"
}

# try_graph COMMAND: the demo has no hooks for calls. The duration includes the set-up, which a busy host may not finish.
try_graph() {
    try 3 "$1 --clock 16M --duration 600ms"
    expect_match err finstrument-functions
}

try_example() {
    case $1 in
    *ttyUSB0*)
        "$TOP_BUILDDIR/tests/support/serve-trace" serial swo.bin >served &
        local server=$!
        eventually test -s served
        try_live "${1/\/dev\/ttyUSB0/.\/port} -d 100ms"
        kill "$server"
        ;;
    *'-i openocd'*)
        start_openocd stlink stm32f4x
        try_live "$1 -d 100ms"
        kill "$openocd_pid"
        wait "$openocd_pid" || true
        ;;
    *' graph '*) eventually try_graph "$1" ;;
    *' doctor '*) try 0 "$1 --clock 16M" ;;
    *' record '*)
        : >live.err
        try_live "$1"
        cp run.itmtop before.itmtop
        cp run.itmtop after.itmtop
        ;;
    *firmware.elf*) try_live "$1 -d 100ms" ;;
    *' check '*) try 1 "$1" && expect_match out 'TIM2_IRQHandler' ;; # the demo's is slower than that
    *) try 0 "$1" ;;
    esac
}

# The examples name the ELF file, so swo.bin must be of that firmware, or its names are withheld.
capture_swo() {
    start_live firmware.elf --clock 16M
    await_report '.cycles > 4e6'
    stop_live INT
    run 0 export --format raw -o swo.bin run.itmtop
    rm run.itmtop
}

test_every_example_runs() {
    local example list
    start_rig stlink-v3 --patient --do 'fifo 4096'
    ln -s "$ITMTOP" itmtop
    cp "$FIRMWARE" firmware.elf
    arm-none-eabi-objcopy -O ihex firmware.elf signed.hex
    capture_swo
    mapfile -t list < <(examples | awk '!seen[$0]++')
    ((${#list[@]} > 10)) || fail "the examples were not found"
    for example in "${list[@]}"; do
        echo "$example"
        try_example "$example"
    done
    expect_no_harm
}

# Each line that stands under a command must be in its output.
test_the_tutorial_shows_what_its_commands_print() {
    local line commands=0
    ln -s "$ITMTOP" itmtop
    while IFS= read -r line; do
        case $line in
        '$ itmtop check '*) try 1 "${line#$ }" ;;
        '$ '*) try 0 "${line#$ }" && commands=$((commands + 1)) ;;
        *) grep -qxF -- "$line" out || fail "this is not printed: $line" "$(cat out)" ;;
        esac
    done < <(sed -n 's/^    //p' "$TOP_SRCDIR/docs/tutorial.md")
    ((commands > 5)) || fail "the commands were not found"
}

run_tests "$@"
