#!/bin/bash
# The sources depend on each other only as docs/architecture.md says.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# search PATTERN FOLDER...: prints "FILE:MATCH".
search() {
    (cd "$TOP_SRCDIR" && grep -rEo --include='*.[ch]' "$@") || (($? == 1))
}

# Reads "FILE:#include "PATH"", and prints the lines that break the order.
wrong_includes() {
    sed -n '/^Includes point/,/^`/s/^    //p' "$TOP_SRCDIR/docs/architecture.md" >layers
    awk -F '[:"]' 'function layer(path, folder) {
            for (folder in rank) if (index(path, folder "/") == 1) return rank[folder]
            return path == "src/main.c" ? 99 : 0
        }
        NR == FNR { for (i = split($0, folders, " "); i; i--) rank[folders[i]] = NR; next }
        !layer($1) || !layer($3) || layer($3) > layer($1)' layers -
}

test_includes_point_one_way() {
    search '#include "[^"]*"' probe src ui >includes
    expect_match includes '^ui/screen.c:#include "probe/'
    expect_equal "$(wrong_includes <includes)" ''
}

test_a_wrong_include_would_be_found() {
    printf '%s\n' 'probe/a.c:#include "src/util/a.h"' 'src/report/a.c:#include "src/session/a.h"' \
        'src/new/a.c:#include "probe/a.h"' 'ui/a.c:#include "tests/a.h"' >wrong
    expect_equal "$(wrong_includes <wrong)" "$(<wrong)"
}

test_the_core_does_no_io() {
    expect_equal "$(search '<(unistd|fcntl|poll|pthread|sys/.*)\.h>|\b(f?printf|f?puts|fopen|fread|fwrite)\(' \
        src/trace src/profile src/timeline)" ''
}

test_only_the_screen_uses_curses() {
    expect_equal "$(search '<n?curses.*>' probe src)" ''
    expect_match <(search '<n?curses.*>' ui) 'curses'
}

# The CTF writer's is that of a child process, and the other that of a signal handler.
test_only_main_exits() {
    expect_equal "$(search '\b_?[eE]xit\(' probe src ui | sort -u)" $'src/cmd/crash.c:_Exit(\nsrc/export/ctf_process.c:_exit('
}

run_tests "$@"
