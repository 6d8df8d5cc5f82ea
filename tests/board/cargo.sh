# shellcheck shell=bash
# For tests whose firmware is a crate in tests/fixtures.
# shellcheck source=tests/board/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

copy_crate() {
    command -v cargo >/dev/null || skip "cargo is missing: install Rust"
    need_program arm-none-eabi-gcc gcc-arm-none-eabi
    cp -r "$TOP_SRCDIR/tests/fixtures/$1/." .
    chmod -R u+w .
}

# build_crate TARGET [OPTION...]: without rustup's library for it, `core` is built from its source.
build_crate() {
    local options=()
    if [[ ! -d $(rustc --print target-libdir --target "$1") ]]; then
        [[ -d $(rustc --print sysroot)/lib/rustlib/src/rust/library ]] ||
            skip "Rust has no library for $1: run \`rustup target add $1\`, or install rust-src"
        options=(-Zbuild-std=core)
    fi
    cargo verify-project >/dev/null
    cargo fetch --quiet || skip "cargo cannot fetch the crates that Cargo.toml names"
    RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Dwarnings -Clink-arg=-Tlink.x' cargo build --quiet --release --target "$1" "${options[@]}" "${@:2}"
}
