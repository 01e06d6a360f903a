#!/usr/bin/env bash
# Measures how much of a profile outlives an edit: the bytes that arrive in the cold and mid-lived
# heaps after the edit, as a share of those that arrive without it. Each program is recorded once.
#
#   run.sh [PROGRAM...]
#
# It needs heapsplit on the PATH, a nightly Rust, clang and lld 19 and 22, and Debian's sources.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir -p "$here/target"
cd "$here/target"
# shellcheck source=benchmarks/sources.sh
source "$here/../sources.sh"
export CARGO_TARGET_DIR=$PWD/cargo
profile=$PWD/recorded.profile

hinted_bytes() { HEAPSPLIT_STATS=1 "$@" 2>&1 >/dev/null | awk '$2 ~ /^(cold|mid-lived):/ { sum += $3 } END { print sum + 0 }'; }
row() { awk -v kept="$3" -v all="$unedited" -v name="$1 | $2" 'BEGIN { printf "| %s | %.1f%% |\n", name, 100 * kept / all }'; }

# These work on a copy of a crate in ./crate, whose binary is $binary.
copy() { rm -rf crate && mkdir crate && tar -C "$1" --exclude=target -c . | tar -C crate -x; }
heapsplit_in_crate() { cargo heapsplit "$1" --manifest-path crate/Cargo.toml --bin "$binary" "${@:2}" >>log 2>&1; }
split() {
  heapsplit_in_crate build --use "$profile" --heaps all "$@"
  hinted_bytes "cargo/heapsplit/$binary" "${arguments[@]}"
}
record() {
  heapsplit_in_crate record -o "$profile" -- "${arguments[@]}"
  unedited=$(split)
}

# Each edit is made on top of those before it.
cold_index() {
  binary=cold-index arguments=(20000)
  copy "$here/../../examples/cold-index"
  record
  sed -i 's/^name = "cold-index"/&\nversion = "9.0.0"/; /^version = "0/d' crate/Cargo.toml
  row cold-index 'New version' "$(split)"
  cargo add --quiet --manifest-path crate/Cargo.toml itoa
  row cold-index 'New dependency' "$(split)"
  printf '[features]\nnew = []\n' >>crate/Cargo.toml
  row cold-index 'New feature' "$(split --features new)"
  printf '[profile.release]\ndebug = true\n' >>crate/Cargo.toml
  row cold-index 'Full debug info' "$(split)"
  sed -i 's/^fn main() {/fn main() {\n    run();\n}\n\nfn run() {/' crate/src/main.rs
  row cold-index "\`main\`'s body moved to a new function" "$(split)"
  row cold-index 'Nightly Rust' "$(RUSTUP_TOOLCHAIN=nightly split)"
}

# releases CRATE BINARY OLD NEW
releases() {
  binary=$2 arguments=(30000 1)
  copy "$here/../rust"
  cargo add --quiet --manifest-path crate/Cargo.toml "$1@=$3"
  record
  cargo add --quiet --manifest-path crate/Cargo.toml "$1@=$4"
  row "$1" "Release $3 to $4" "$(split)"
  row "$1" 'Nightly Rust' "$(RUSTUP_TOOLCHAIN=nightly split)"
}

# build_jsoncpp CLANG OPTION...: each compiler gets the sources in a folder of its own.
build_jsoncpp() {
  if [[ ! -d $1 ]]; then
    cp -r libjsoncpp "$1"
    (cd "$1" && HEAPSPLIT_CLANG=$1 heapsplit c++ --no-hints -O2 -w -I "$PWD/include" -c "$PWD"/src/lib_json/*.cpp "$here/../peaks/import.cpp")
  fi
  HEAPSPLIT_CLANG=$1 heapsplit c++ "${@:2}" -O2 "$1"/*.o -o import >>log 2>&1
}

jsoncpp() {
  fetch_debian libjsoncpp
  rm -f "$profile"
  build_jsoncpp clang-19 --record
  HEAPSPLIT_PROFILE=$profile ./import 20000 1 >/dev/null
  build_jsoncpp clang-19 --use "$profile" --heaps all
  unedited=$(hinted_bytes ./import 20000 1)
  build_jsoncpp clang-22 --use "$profile" --heaps all
  row jsoncpp 'clang 19 to 22, in another folder' "$(hinted_bytes ./import 20000 1)"
}

(($#)) || set -- cold-index lru bm25 jsoncpp
for program; do
  case $program in
    cold-index) cold_index ;;
    lru) releases lru cache 0.19.1 0.19.2 ;;
    bm25) releases bm25 search 2.3.1 2.3.2 ;;
    jsoncpp) jsoncpp ;;
  esac
done
