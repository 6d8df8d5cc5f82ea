# shellcheck shell=bash
# Real GDB beside a live run, for tests that have sourced live.sh.

await_mark() {
    await_report "[.marks[] | select(.kind == \"$1\")] | length >= ${2:-1}"
}

# await_more FILTER N: until that figure has grown by so much.
await_more() {
    await_report "$1 >= 0"
    await_report "$1 >= $(jq "$1 + $2" so-far.json)"
}

# shellcheck disable=SC2034 # for the tests that source this
RUNS='([.interrupts[].measured] | add // 0)'

# start_gdb PORT
start_gdb() {
    need_program gdb-multiarch
    mkfifo gdb.fifo
    gdb-multiarch -q -nx -iex 'set debuginfod enabled off' -iex 'set osabi none' -ex 'set confirm off' -ex 'set remotetimeout 60' \
        "$FIRMWARE" <gdb.fifo >gdb.log 2>&1 &
    at_exit "kill -KILL $!"
    exec {gdb_input}>gdb.fifo
    gdb "target extended-remote 127.0.0.1:$1"
}

# gdb COMMAND...: returns once GDB has done them.
gdb() {
    gdb_batches=$((${gdb_batches:-0} + 1))
    printf '%s\n' "$@" "echo done $gdb_batches\\n" >&"$gdb_input"
    eventually expect_match gdb.log "done $gdb_batches\$"
}

interrupt_gdb() {
    local before
    before=$(grep -c SIGINT gdb.log || true)
    gdb interrupt
    eventually awk -v before="$before" '/SIGINT/ { count++ } END { exit count <= before }' gdb.log
}
