# shellcheck shell=bash
# For the sweep's tests. Source this in place of the harness.
# shellcheck source=tests/board/rig.sh
source "$(dirname "${BASH_SOURCE[0]}")/../board/rig.sh"

# sweep_script NAME [ARGUMENT...]: runs that file of the sweep, which must succeed.
sweep_script() {
    need_rig
    need_program python3
    ITMTOP=$ITMTOP python3 -B "$TOP_SRCDIR/tests/truth/$1" "${@:2}" >out 2>&1 || fail "$(cat out)"
}
