#!/usr/bin/env bash
# Usage: fuzz/run.sh [SECONDS] [TARGET...]
#
# Fuzzes each target (by default all) for SECONDS (by default 600), and fails if any input makes
# one panic, run for 10 seconds or take 2 GiB. Such inputs are kept in fuzz/artifacts/TARGET.
# Needs `cargo install cargo-fuzz`, heapsplit on the PATH and the packages in scripts/debian-packages.txt.
set -euo pipefail
cd "$(dirname "$0")/.."

# Each seed_TARGET fills the folder $seeds. Programs that a target needs go in $scratch.

seed_llvm_text() {
  cp examples/annotated/*.ll crates/heapsplit/tests/data/*.ll "$seeds"
  clang-22 -S -emit-llvm -O1 -g crates/heapsplit/tests/data/cc/control_flow.c -o "$seeds/control_flow.ll"
}

seed_plan() {
  cp crates/heapsplit-graph/tests/fixtures/plan-*.json "$seeds"
}

seed_summary() {
  cp crates/heapsplit/tests/data/steps-v1/*.summary crates/heapsplit-decide/tests/fixtures/*.summary "$seeds"
}

seed_slice() {
  cp crates/heapsplit/tests/data/steps-v1/*.slice crates/heapsplit-decide/tests/fixtures/*.slice "$seeds"
}

build_workload() {
  export HEAPSPLIT_FUZZ_PROGRAM=$scratch/workload
  clang++-22 -O2 -pthread -fuse-ld=lld -Wl,--build-id -fno-omit-frame-pointer \
    -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls "$@" \
    crates/heapsplit-profile/tests/data/workload.cpp -o "$HEAPSPLIT_FUZZ_PROGRAM"
}

record_memprof() {
  build_workload -fmemory-profile -gmlt -fdebug-info-for-profiling -no-pie
  MEMPROF_OPTIONS=log_path=stdout "$HEAPSPLIT_FUZZ_PROGRAM" >"$1"
}

seed_raw() {
  record_memprof "$seeds/one"
  cat "$seeds/one" "$seeds/one" >"$seeds/two"
}

seed_indexed() {
  record_memprof "$scratch/raw"
  for version in 2 3 4; do
    llvm-profdata-22 merge "$scratch/raw" --profiled-binary="$HEAPSPLIT_FUZZ_PROGRAM" \
      --memprof-version="$version" -o "$seeds/version-$version"
  done
}

seed_yaml() {
  seeds=$scratch seed_indexed
  llvm-profdata-22 show --memory "$scratch/version-4" >"$seeds/whole"
  { head -n 60 "$seeds/whole" && echo ...; } >"$seeds/short"
}

seed_dhat() {
  # Older Valgrinds misread clang's DWARF 5.
  build_workload -gdwarf-4 -pie
  valgrind --quiet --tool=dhat --dhat-out-file="$seeds/valgrind" "$HEAPSPLIT_FUZZ_PROGRAM"
}

seed_stored() {
  cp crates/heapsplit-profile/tests/data/*.profile crates/heapsplit/tests/data/*.{profile,samples} "$seeds"
}

seed_jemalloc() {
  clang-22 -O2 -g -pthread crates/heapsplit/tests/data/cc/sampled.c -o "$scratch/sampled"
  LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true "$scratch/sampled" rise "$seeds/peak.heap" fall "$seeds/after.heap"
  cat "$seeds/peak.heap" <(printf ====) "$seeds/after.heap" >"$seeds/both"
}

seed_pprof() {
  seeds=$scratch seed_jemalloc
  for name in peak after; do
    heapsplit show "$scratch/$name.heap" --pprof - | tee "$seeds/$name.gz" | gunzip >"$seeds/$name"
  done
  cat "$seeds/peak" <(printf ====) "$seeds/after" >"$seeds/both"
}

seed_spirv() {
  for file in crates/spirv-inline/tests/cases/*.spvasm; do
    spirv-as --target-env spv1.3 "$file" -o "$seeds/${file##*/}"
  done
  for file in crates/spirv-inline/tests/cases/*.{comp,frag}; do
    local module=$seeds/${file##*/}
    glslangValidator --quiet -V "$file" -o "$module"
    glslangValidator --quiet -V -gVS "$file" -o "$module-debug"
    spirv-opt --ssa-rewrite --merge-blocks "$module" -o "$module-ssa"
  done
}

seed_mlir() {
  for file in crates/affine-fuse/tests/{cases,workloads}/*.mlir; do
    cp "$file" "$seeds"
    mlir-opt-22 --convert-linalg-to-affine-loops "$file" -o "$seeds/loops-${file##*/}"
  done
}

seconds=600
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
  seconds=$1
  shift
fi
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=()
for target in "${targets[@]}"; do
  if [[ ! -f fuzz/fuzz_targets/$target.rs ]]; then
    echo "no target is named $target; see \`cargo fuzz list\`" >&2
    exit 2
  fi
  seeds=fuzz/corpus/$target
  mkdir -p "$seeds"
  "seed_$target"
  # Sanitizers need a nightly compiler, and the parsers have no unsafe code for them to check.
  cargo fuzz run --sanitizer none --debug-assertions --codegen-units 16 \
    --no-default-features --features "$target" "$target" -- \
    -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 -max_len=65536 -print_final_stats=1 ||
    failed+=("$target")
done
if ((${#failed[@]})); then
  echo "failed: ${failed[*]}" >&2
  exit 1
fi
