#!/bin/bash
# A few seeds of the sweep. All are of files, so the host's speed does not matter.
# shellcheck source=tests/truth/needs.sh
source "$(dirname "$0")/needs.sh"

test_every_figure_keeps_its_mark() {
    sweep_script sweep.py --seeds 1-20,146,304,355,442,486 --sources file --jobs 1 --files runs
}

run_tests "$@"
