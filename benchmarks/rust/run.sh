#!/usr/bin/env bash
# Measures cargo heapsplit on the two examples and on four crates from crates.io: records on one
# input, and compares on another. Needs cargo-heapsplit on the PATH, and Valgrind.
# Usage: run.sh [NAME...]
set -euo pipefail
cd "$(dirname "$0")"

# A name, its package's folder, and the arguments to record and to measure with.
workloads="\
cold-index|../../examples/cold-index|20000|100000
batch-load|../../examples/batch-load|200000|600000
search|.|30000 1|120000 2
cache|.|50000 1|140000 2
script|.|30000 1|120000 2
markdown|.|60 1|150 2"

mkdir -p target
while IFS='|' read -r -u 3 name folder recorded measured; do
  (($# == 0)) || [[ " $* " == *" $name "* ]] || continue
  read -r -a recorded <<<"$recorded"
  read -r -a measured <<<"$measured"
  program=(--manifest-path "$folder/Cargo.toml" --bin "$name" --target-dir target)
  echo "== $name"
  cargo heapsplit record "${program[@]}" -o "target/$name.profile" -- "${recorded[@]}" >/dev/null
  cargo heapsplit compare "${program[@]}" --use "target/$name.profile" --pairs 3 \
    --json "target/$name.json" -- "${measured[@]}"
  echo "Instructions of the baseline and the split build, on the recorded input:"
  for build in "$name.baseline" "$name"; do
    valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null \
      "target/heapsplit/$build" "${recorded[@]}" 2>&1 >/dev/null | grep 'I *refs'
  done
  echo "Arrivals on the recorded input, to set against the bytes hinted above:"
  HEAPSPLIT_STATS=1 "target/heapsplit/$name" "${recorded[@]}" >/dev/null
done 3<<<"$workloads"
