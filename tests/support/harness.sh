# shellcheck shell=bash
# For tests that drive the program. A test file sources this, defines test_* functions and ends with `run_tests "$@"`.
# Each test runs in a subshell under `set -e`, in an empty folder of its own. `bash FILE NAME...` runs only those.
# With KEEP_FAILED=1, the folder of one that fails is kept. NAP_LIMIT=100 makes a wait that fails end sooner.

TOP_SRCDIR=${TOP_SRCDIR:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
TOP_BUILDDIR=${TOP_BUILDDIR:-$TOP_SRCDIR}
ITMTOP=${ITMTOP:-$TOP_BUILDDIR/itmtop}
# Captures from real chips are kept outside the tree.
CAPTURES=${CAPTURES:-$TOP_SRCDIR/../shared/captures}
export LC_ALL=C.UTF-8
# No test may reach an OpenOCD that it did not start. Nothing listens on this port.
export ITMTOP_OPENOCD=127.0.0.1:1
# Of the host's time, after which a program counts as hung. On the virtual board, a busy host slows one down many times.
HANG_SECONDS=600

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

skip() {
    echo "$*" >&2
    exit 77
}

need_captures() {
    [[ -d $CAPTURES ]] || skip "no captures in $CAPTURES"
}

need_program() {
    command -v "$1" >/dev/null || skip "$1 is missing: install the Debian package ${2:-$1}"
}

# Sets ELF to the firmware that make_trace's samples fall in.
need_fixture() {
    ELF=$TOP_BUILDDIR/tests/fixtures/simple.elf
    [[ -f $ELF ]] || skip "there is no $ELF: install the Debian package gcc-arm-none-eabi"
}

# Unless it is told the format, nm loads every linker plugin, and so all of LLVM.
arm_nm() {
    arm-none-eabi-nm --target=elf32-littlearm "$@"
}

make_trace() {
    "$TOP_BUILDDIR/tests/support/make-trace" "$@"
}

# run STATUS ARGUMENT...: runs itmtop, expects that exit status, and leaves its output in the files out and err.
run() {
    local want=$1 got=0
    shift
    timeout "$HANG_SECONDS" "$ITMTOP" "$@" >out 2>err || got=$?
    [[ $got == "$want" ]] || fail "itmtop $*: exit $got, not $want" "$(cat err)"
}

expect_equal() {
    [[ $1 == "$2" ]] || fail "got:  $1" "want: $2"
}

# expect_match FILE REGEX
expect_match() {
    grep -Eq -- "$2" "$1" || fail "no /$2/ in $1:" "$(head -n 60 "$1")"
}

expect_no_match() {
    local status=0
    grep -Eq -- "$2" "$1" || status=$?
    ((status != 2)) || fail "cannot search $1 for /$2/"
    ((status == 1)) || fail "unexpected /$2/ in $1:" "$(head -n 60 "$1")"
}

# expect_json FILTER VALUE [FILE]
expect_json() {
    local got
    # From 1.7 on, jq prints 15.0 as it was written, unless it has computed with it.
    got=$(jq -c "($1) | (.. | numbers) += 0" "${3:-out}")
    [[ $got == "$2" ]] || fail "$1" "got:  $got" "want: $2"
}

# eventually COMMAND...: retries until it succeeds. The limit only ends a hang. It counts naps, so that slow tries do
# not use it up. A caller whose command is costly may name in `pause` a function that naps until another try is worthwhile.
eventually() {
    local last_nap=$((naps + ${NAP_LIMIT:-1200}))
    until ("$@") 2>eventually.err; do
        ((naps < last_nap)) || fail "never true: $*" "$(cat eventually.err)"
        "${pause:-nap}"
    done
}

naps=0

# 50 ms, by the program that `nap_by` names. Else it is a read that times out, since starting one costs more than most
# tries. Nothing writes to the pipe.
nap() {
    naps=$((naps + 1))
    if [[ -n ${nap_by-} ]]; then
        "$nap_by" 0.05
    else
        read -rt 0.05 -u "$never_ready" || true
    fi
}

# at_exit COMMAND: runs when the test ends, however it ends.
at_exit() {
    cleanups=("$1" "${cleanups[@]}")
}

clean_up() {
    local command pids
    for command in "${cleanups[@]}"; do
        eval "$command" >/dev/null 2>&1 || true
    done
    mapfile -t pids < <(jobs -p)
    ((${#pids[@]})) || return 0
    kill "${pids[@]}" 2>/dev/null || true
    # A test may have failed while it had one stopped.
    kill -CONT "${pids[@]}" 2>/dev/null || true
}

# Sets cpu_ms to what this shell's ended children have used. The kernel counts in ticks of 10 ms.
read_cpu_time() {
    local fields
    read -ra fields </proc/$$/stat
    cpu_ms=$(((fields[15] + fields[16]) * 10))
}

# Cases named slow_test_* run only with SLOW_TESTS set, as .ci/release does.
run_tests() {
    local name folder status began took cpu_ms=0 cpu_before failed=0 passed=0 names=("$@")
    (($#)) || mapfile -t names < <(compgen -A function test_ && [[ -n ${SLOW_TESTS-} ]] && compgen -A function slow_test_)
    exec {never_ready}<> <(:)
    for name in "${names[@]}"; do
        folder=$(mktemp -d)
        began=${EPOCHREALTIME/[.,]/}
        (
            set -e
            cleanups=()
            trap clean_up EXIT
            cd "$folder"
            # Every virtual probe of a kind has the same serial number, so a killed run's journal must stay here.
            export XDG_RUNTIME_DIR=$folder
            "$name"
        ) </dev/null
        status=$?
        if [[ -n ${KEEP_FAILED-} && $status != 0 ]]; then
            echo "its files are in $folder"
        else
            rm -rf "$folder"
        fi
        cpu_before=$cpu_ms
        read_cpu_time
        took="$(((${EPOCHREALTIME/[.,]/} - began) / 1000)) ms; CPU $((cpu_ms - cpu_before)) ms"
        case $status in
        0) echo "ok - $name ($took)" && passed=1 ;;
        77) echo "skipped - $name" ;;
        *) echo "not ok - $name ($took)" && failed=1 ;;
        esac
    done
    ((failed)) && exit 1
    ((passed)) || exit 77
}
