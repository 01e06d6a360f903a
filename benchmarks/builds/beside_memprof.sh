#!/usr/bin/env bash
# Builds C++ programs with LLVM's ThinLTO MemProf flow and with `heapsplit c++ --tcmalloc`, from one
# profile of LLVM's and with the same thresholds. Prints the cold MiB that reach `operator new`'s
# hinted form, and the CPU seconds from the raw profile to the program.
#
# It needs what run.sh needs, and libclang-rt-22-dev, iso-codes and nlohmann-json3-dev.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
export PATH=$here/../../target/release:/usr/lib/llvm-22/bin:$PATH HEAPSPLIT_CACHE_SIZE=0
mkdir -p "$here/target"
cd "$here/target"
# shellcheck source=benchmarks/sources.sh
source "$here/../sources.sh"
flags=(-O2 -gmlt -fdebug-info-for-profiling -w)

with_llvm() {
  llvm-profdata merge raw.* --profiled-binary instrumented -o indexed
  clang++ "${flags[@]}" -flto=thin -fmemory-profile-use=indexed -c "$@" \
    -mllvm -memprof-ave-lifetime-cold-threshold=1 -mllvm -memprof-lifetime-access-density-cold-threshold=10
  clang++ -O2 -flto=thin -fuse-ld=lld ./*.o ../counter.so -o program \
    -Wl,-mllvm,-{enable-memprof-context-disambiguation,supports-hot-cold-new,optimize-hot-cold-new}
}

with_heapsplit() {
  local cxx=(heapsplit c++ --use raw.* --binary instrumented --cold-lifetime 1s --cold-density 10 --tcmalloc)
  "${cxx[@]}" "${flags[@]}" -flto=thin -c "$@"
  "${cxx[@]}" -O2 -flto=thin ./*.o ../counter.so -o program
}

# measure NAME ARGUMENT SOURCE...
measure() (
  rm -rf "memprof-$1" && mkdir "memprof-$1" && cd "memprof-$1"
  clang++ "${flags[@]}" -fmemory-profile -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
    -fno-optimize-sibling-calls -fuse-ld=lld -no-pie -Wl,--build-id "${@:3}" -o instrumented
  MEMPROF_OPTIONS=malloc_context_size=255:log_path=raw ./instrumented "$2" >expected
  TIMEFORMAT='%U %S'
  for _ in 1 2 3; do
    for way in with_heapsplit with_llvm; do
      { time "$way" "${@:3}" >>log 2>&1; } 2>&1 | awk '{ print $1 + $2 }' >>"$way.seconds"
      ./program "$2" >"$way.output"
      grep -v ' cold$' "$way.output" | cmp - expected
    done
  done
  printf '| %s ' "$1"
  for way in with_heapsplit with_llvm; do awk '$2 == "cold" { printf "| %.1f ", $1 / 2^20 }' "$way.output"; done
  for way in with_heapsplit with_llvm; do printf '| %.1f ' "$(sort -g "$way.seconds" | sed -n 2p)"; done
  echo '|'
)

fetch_debian yaml-cpp
clang++ -O2 -shared -fPIC "$here/../../crates/heapsplit/tests/data/cc/hot_cold_new.cpp" -o counter.so
echo "| Program | Cold MiB, heapsplit | LLVM | Seconds, heapsplit | LLVM |"
echo '|---|--:|--:|--:|--:|'
measure nlohmann-json 200 "$here/../c/json_service.cpp"
measure yaml-cpp '' -I "$PWD/yaml-cpp/include" "$here/../real/yaml_service.cpp" "$PWD"/yaml-cpp/src/*.cpp
