#!/usr/bin/env bash
# Profiles Lua and yaml-cpp with LLVM's runtime, clones their optimised whole-program modules,
# verifies the hints, and checks that the output is unchanged.
#
#   run.sh HEAPSPLIT WORK-FOLDER LUA-SOURCE YAML-CPP-SOURCE
#
# LUA-SOURCE is lua-5.4.* in the lua-src crate. `apt-get source yaml-cpp` gives the other.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
heapsplit=$(realpath "$1") lua=$(realpath "$3") yaml=$(realpath "$4")
mkdir -p "$2"
work=$(realpath "$2")
export PATH="/usr/lib/llvm-22/bin:$PATH"

# measure NAME COMPILER INCLUDE-FOLDER ARGUMENT SOURCE...
measure() {
  local name=$1 compiler=$2 flags=(-O2 -gmlt -fdebug-info-for-profiling -w -I "$3") argument=$4
  shift 4
  echo "== $name"
  mkdir -p "$work/$name"
  cd "$work/$name"
  if [[ ! -f module.ll ]]; then
    "$compiler" "${flags[@]}" -fmemory-profile -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
      -fno-optimize-sibling-calls -fuse-ld=lld -Wl,--build-id "$@" -lm -o instrumented
    MEMPROF_OPTIONS=malloc_context_size=255:log_path=raw ./instrumented "$argument" >expected
    "$compiler" "${flags[@]}" -flto=full -c "$@"
    llvm-link ./*.o | opt -passes='internalize,lto<O2>' -internalize-public-api-list=main -S -o module.ll
  fi
  local profile=(--profile raw.* --binary instrumented --cold-lifetime 1s --cold-density 10)
  "$heapsplit" clone module.ll "${profile[@]}" -o split.ll --json report.json --report report.html
  "$heapsplit" verify module.ll split.ll "${profile[@]}" --top 0
  "$compiler" -O1 -w split.ll -lm -o split
  ./split "$argument" | cmp - expected
  echo "output unchanged"
}

measure lua clang "$lua" "$here/tables.lua" "$here/run_lua.c" "$lua"/*.c
measure yaml-cpp clang++ "$yaml/include" "" "$here/yaml_service.cpp" "$yaml"/src/*.cpp
