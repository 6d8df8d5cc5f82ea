#!/bin/bash
# The Tab key, in real shells.
# shellcheck source=tests/screen/tmux.sh
source "$(dirname "$0")/../screen/tmux.sh"

# completes TYPED PATTERN
completes() {
    press C-u
    press -l "$1"
    press Tab
    see "^ready> $2"
}

expect_completion() {
    touch firmware.elf
    see '^ready>'
    completes 'itmtop rep' 'itmtop report'
    completes 'itmtop firm' 'itmtop firmware\.elf'
    completes 'itmtop --no-sl' 'itmtop --no-sleep-debug'
    completes 'itmtop graph --min' 'itmtop graph --min-duration'
    completes 'itmtop export --format flam' 'itmtop export --format flamegraph'
    completes 'itmtop export --format=ra' 'itmtop export --format=raw'
    completes 'itmtop setup --chip RP20' 'itmtop setup --chip RP2040'
    completes 'itmtop report -i ope' 'itmtop report -i openocd'
    completes 'itmtop report --json -e firm' 'itmtop report --json -e firmware\.elf'
}

test_bash() {
    open_terminal 100 24
    echo "source '$TOP_SRCDIR/completion/bash/itmtop'; PS1='ready> '; unset HISTFILE" >bashrc
    type_line "clear; PATH=\$PWD:\$PATH INPUTRC=/dev/null exec bash --rcfile bashrc"
    expect_completion
}

test_zsh() {
    need_program zsh
    open_terminal 100 24
    echo "fpath+=('$TOP_SRCDIR/completion/zsh'); autoload -U compinit; compinit -u -D; bindkey -e; PS1='ready> '" >.zshrc
    type_line "clear; PATH=\$PWD:\$PATH ZDOTDIR=\$PWD exec zsh --no-globalrcs"
    expect_completion
}

run_tests "$@"
