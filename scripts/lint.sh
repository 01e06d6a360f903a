#!/usr/bin/env bash
# Runs every formatter's check and every linter. test.sh installs them, and calls this.
set -euo pipefail
cd "$(dirname "$0")/.."
# The crates outside the workspace share what it has built.
export CARGO_TARGET_DIR=$PWD/target

npm run --silent --prefix crates/heapsplit-report lint

tracked() { find benchmarks crates examples fuzz scripts -name "$1" -not -path '*/node_modules/*' -not -path '*/target/*' -print0; }
tracked '*.sh' | xargs -0 shellcheck .ci/run
tracked '*.lua' | xargs -0 luacheck --quiet
clang-tidy-22 --quiet --warnings-as-errors='*' examples/{annotated,ninja}/*.cpp crates/heapsplit/tests/data/*.cpp \
  -- -std=c++17 -Wall -Wextra -Werror
clang-tidy-22 --quiet --warnings-as-errors='*' crates/heapsplit/tests/data/cc/{,*/}*.cpp benchmarks/{c,peaks}/*.cpp \
  -- -isystem /usr/include/jsoncpp -std=c++17 -Wall -Wextra -Werror
clang-tidy-22 --quiet --warnings-as-errors='*' crates/heapsplit/tests/data/cc/{,*/}*.c benchmarks/c/*.c examples/c-store/*.c \
  scripts/soak/*.c crates/heapsplit-runtime/native/stand_ins.c crates/heapsplit-runtime/{tests/heaps,benches}/*.c -- -Icrates/heapsplit-runtime/include -DRECORDER -mavx2 -Wall -Wextra -Werror
for crate in examples/{cold-index,batch-load,sessions} benchmarks/rust fuzz crates/heapsplit/tests/data/rust-{mixed,service,workspace}; do
  cargo fmt --all --check --manifest-path "$crate/Cargo.toml"
  cargo clippy --locked --workspace --all-targets --manifest-path "$crate/Cargo.toml" -- -D warnings
done
cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps
