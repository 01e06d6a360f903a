#!/usr/bin/env bash
# Measures cargo heapsplit on the two examples and on six crates from crates.io: records on one
# input, and compares on another. Needs cargo-heapsplit on the PATH, and Valgrind.
# Usage: run.sh [NAME...]
set -euo pipefail
cd "$(dirname "$0")"

# A name, its package's folder, and the arguments to record and to measure with.
workloads="\
cold-index|../../examples/cold-index|20000|100000
batch-load|../../examples/batch-load|200000|600000
rhai-run|target/rhai|target/small.rhai|target/large.rhai
script|.|30000 1|120000 2
cache|.|50000 1|140000 2
suggest|.|30000 1|120000 2
search|.|30000 1|120000 2
pulldown-cmark|target/pulldown-cmark|target/small.md|target/large.md"

# Unpacks a crate that has a command of its own, to build it as it is.
fetch() {
  [[ -d target/$1 ]] && return
  mkdir -p target/fetch
  touch target/fetch/lib.rs
  printf '%s\n' '[package]' 'name = "fetch"' 'edition = "2024"' '[lib]' 'path = "lib.rs"' \
    '[dependencies]' "$1 = \"=$2\"" '[workspace]' >target/fetch/Cargo.toml
  cargo vendor --quiet --respect-source-config --manifest-path target/fetch/Cargo.toml target/fetch/vendor
  mv "target/fetch/vendor/$1" target
  echo '[workspace]' >>"target/$1/Cargo.toml"
}

fetch rhai 1.27.0
fetch pulldown-cmark 0.13.6
echo 'const CUSTOMERS = 15000; const SEED = 1;' | cat - shop.rhai >target/small.rhai
echo 'const CUSTOMERS = 60000; const SEED = 2;' | cat - shop.rhai >target/large.rhai
cargo run --quiet --release --bin book 30000 1 >target/small.md
cargo run --quiet --release --bin book 150000 2 >target/large.md

while IFS='|' read -r -u 3 name folder recorded measured; do
  (($# == 0)) || [[ " $* " == *" $name "* ]] || continue
  read -r -a recorded <<<"$recorded"
  read -r -a measured <<<"$measured"
  program=(--manifest-path "$folder/Cargo.toml" --bin "$name" --target-dir target)
  echo "== $name"
  cargo heapsplit record "${program[@]}" -o "target/$name.profile" -- "${recorded[@]}" >/dev/null
  cargo heapsplit compare "${program[@]}" --use "target/$name.profile" --pairs 3 \
    --json "target/$name.json" -- "${measured[@]}"
  echo "On the recorded input, the CPU time of the baseline and the recorder, the instructions of"
  echo "the baseline and the split build, and the arrivals to set against the bytes hinted above:"
  for build in "$name.baseline" "$name.recorder"; do
    TIMEFORMAT='%U s user, %S s system'
    time HEAPSPLIT_PROFILE=/dev/null "target/heapsplit/$build" "${recorded[@]}" >/dev/null
  done
  for build in "$name.baseline" "$name"; do
    valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null \
      "target/heapsplit/$build" "${recorded[@]}" 2>&1 >/dev/null | grep 'I *refs'
  done
  HEAPSPLIT_STATS=1 "target/heapsplit/$name" "${recorded[@]}" >/dev/null
done 3<<<"$workloads"
