#!/bin/bash
# Random keys in every view, at sizes from 1x1 to 300x100. The sanitized build makes this a search for bad accesses.
# shellcheck source=tests/screen/tmux.sh
. "$(dirname "$0")/tmux.sh"

WIDTHS=(1 2 39 40 41 59 60 79 80 99 100 120 159 160 300)
HEIGHTS=(1 2 11 12 13 17 23 24 30 50 100)
# Each route opens a view from anywhere. No key here quits or starts an editor.
ROUTES=(1 2 3 4 5 6 '2 i' '2 i Enter' '2 i Enter Enter' '3 i' '2 Enter Enter' '3 Enter Enter s' '4 Enter Enter' '4 o'
    '4 t' '!' '?' '2 / t' '4 F4 f Enter' '2 b')
KEYS=(Up Down Left Right PageUp PageDown Home End Tab BTab Enter '<' '>' I p z c b B n N H s i + - m o t F '[' ']' ',' .)

# Every row between the header and the key bar belongs to a frame, and nothing runs over its right edge.
shows_whole_frames() {
    shows '^ +CPU '
    in_tmux capture-pane -p -E $(($2 - 2)) | sed -n '/^╭/,$p' >body
    expect_equal "$(grep -cvE "^(╭|│|╰).{$(($1 - 2))}(╮|│|╯)\$" body)" 0
    tail -n 1 body >last
    expect_match last '^╰'
}

test_random_keys_at_every_size() {
    open_terminal 300 100
    type_line "./top '$DEMO' -d 100ms; echo \"status \$?\""
    see 'TIM2_IRQHandler'
    local tty route keys round
    tty=$(in_tmux display -p '#{pane_tty}')
    RANDOM=${SEED:-1}
    for ((round = 0; round < ${ROUNDS:-6} * ${#ROUTES[@]}; round++)); do
        read -ra route <<<"${ROUTES[round % ${#ROUTES[@]}]}"
        # Enter ends a search that is being typed.
        keys=(Enter "${route[@]}")
        for _ in {1..6}; do keys+=("${KEYS[RANDOM % ${#KEYS[@]}]}"); done
        local width=${WIDTHS[RANDOM % ${#WIDTHS[@]}]} height=${HEIGHTS[RANDOM % ${#HEIGHTS[@]}]}
        # tmux would hold back resizes that follow each other so closely.
        stty -F "$tty" cols "$width" rows "$height"
        press "${keys[@]}" C-l
        ((width < 40 || height < 12)) || eventually shows_whole_frames "$width" "$height"
    done
    stty -F "$tty" cols 300 rows 100
    press Enter Q
    see '^status 0$'
}

run_tests "$@"
