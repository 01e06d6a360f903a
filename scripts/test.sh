#!/usr/bin/env bash
# Installs what the tests need (Debian), then runs every lint and test.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
while read -r package; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done <scripts/debian-packages.txt
command -v npm >/dev/null || missing+=(npm)
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# The report page's linters and its browser driver come from npm.
npm ci --silent --prefix crates/heapsplit-report
npm run --silent --prefix crates/heapsplit-report lint

tracked() { find benchmarks crates examples fuzz scripts -name "$1" -not -path '*/node_modules/*' -not -path '*/target/*' -print0; }
tracked '*.sh' | xargs -0 shellcheck .ci/run
tracked '*.lua' | xargs -0 luacheck --quiet
clang-tidy-22 --quiet --warnings-as-errors='*' examples/annotated/*.cpp crates/heapsplit/tests/data/*.cpp \
  -- -std=c++17 -Wall -Wextra -Werror
clang-tidy-22 --quiet --warnings-as-errors='*' crates/heapsplit/tests/data/cc/{,cmake/}*.cpp benchmarks/{c,peaks}/*.cpp \
  -- -isystem /usr/include/jsoncpp -std=c++17 -Wall -Wextra -Werror
clang-tidy-22 --quiet --warnings-as-errors='*' crates/heapsplit/tests/data/cc/{,*/}*.c benchmarks/c/*.c examples/c-store/*.c \
  crates/heapsplit-runtime/{tests/heaps,benches}/*.c -- -Icrates/heapsplit-runtime/include -mavx2 -Wall -Wextra -Werror
for crate in examples/{cold-index,batch-load,sessions} benchmarks/rust fuzz crates/heapsplit/tests/data/rust-service; do
  cargo fmt --all --check --manifest-path "$crate/Cargo.toml"
  cargo clippy --locked --workspace --all-targets --all-features --manifest-path "$crate/Cargo.toml" -- -D warnings
done
cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps
cargo test --locked --workspace
