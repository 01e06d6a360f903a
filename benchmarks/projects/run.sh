#!/usr/bin/env bash
# Takes popular programs through record, build and a smoke test, as they are published. The recorder
# and the split build must both print what the ordinary build prints.
#
#   run.sh [NAME...]
#
# It needs heapsplit on the PATH, Debian's sources (deb-src), and the packages autoconf, automake,
# clang-22, cmake, dpkg-dev, libtool, lld-22, meson, openssl and texinfo. The logs go to target/ here.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir -p "$here/target"
cd "$here/target"
# shellcheck source=benchmarks/sources.sh
source "$here/../sources.sh"
# shellcheck source=benchmarks/projects/programs.sh
source "$here/programs.sh"
write_inputs

# Every heap is kept, so that the copies and the hints are tried even where they would not pay.
splitting=(--heaps all --min-matched 99%)

# try NAME BUILD: runs the smoke test, and holds its output against the ordinary build's.
try() {
  local out=$PWD/out/$1
  rm -rf scratch && mkdir scratch
  (cd scratch && HEAPSPLIT_PROFILE=$out/heapsplit.profile smoke "$1" "$out/$2/program") >"$out/$2/output"
  [[ -s $out/$2/output ]] && cmp "$out/ordinary/output" "$out/$2/output"
}

build_crate() {
  local options=(--manifest-path "$name/Cargo.toml" --bin "$program" --target-dir cargo --features "$features")
  # As with `cargo install`, the dependencies are the newest, and so are shared. zeekstd needs its own.
  [[ $1 != ordinary || $name == zeekstd_cli ]] || rm -f "$name/Cargo.lock"
  case $1 in
    # Only its output is wanted, so it is not optimised.
    ordinary) cargo build --config profile.dev.debug=0 "${options[@]}" && cp "cargo/debug/$program" "$2" ;;
    recorder) cargo heapsplit record --no-run "${options[@]}" && cp "cargo/heapsplit/$program.recorder" "$2" ;;
    split) cargo heapsplit build --use "$profile" "${splitting[@]}" "${options[@]}" && cp "cargo/heapsplit/$program" "$2" ;;
  esac
}

# Only the compiler differs between the builds. A package's tools and tests have no profile to match.
build_package() (
  case $1 in
    ordinary) export CC=clang-22 ;;
    recorder) export CC="heapsplit cc --record" ;;
    split) export CC="heapsplit cc --use $profile --heaps all" ;;
  esac
  folder=$(dirname "$2")/build
  if [[ $kind == make ]]; then cp -r "$name" "$folder"; else mkdir "$folder"; fi
  source=$PWD/$name
  cd "$folder"
  case $name/$kind in
    lz4/make) make -C lib CC="$CC" liblz4.a && make -C programs CC="$CC" LDFLAGS=-L../lib lz4 ;;
    */make) make CC="$CC" ;;
    */CMake) cmake -G Ninja -DCMAKE_BUILD_TYPE=Release "$source" && ninja ;;
    */Meson) meson setup --buildtype release -Dtests=false . "$source" && ninja ;;
    jq/Autotools)
      [[ -x $source/configure ]] || autoreconf --install "$source"
      "$source/configure" --disable-shared --disable-docs --disable-maintainer-mode --without-oniguruma && make ;;
    */Autotools) "$source/configure" && make ;;
  esac
  ln -s "$folder/$program" "$2"
)

# check BUILDER: takes the program that the caller's variables describe through all three builds.
check() {
  local build out=$PWD/out/$name
  profile=$out/heapsplit.profile
  rm -rf "$out"
  for build in ordinary recorder split; do
    mkdir -p "$out/$build"
    "$1" "$build" "$out/$build/program" >"$out/$build/log" 2>&1
    try "$name" "$build" 2>>"$out/$build/log"
  done
}

# Errors end only the subshell, and only because it is not a condition.
row() {
  [[ ${#chosen[@]} == 0 || " ${chosen[*]} " == *" $name "* ]] || return 0
  set +e
  (set -e; "$1" "$name" "$version" >/dev/null 2>&1; check "$2")
  local status=$? result=same
  set -e
  ((status == 0)) || result="FAILED: see $PWD/out/$name" failures=$((failures + 1))
  echo "| $name | $kind | $result |"
}

chosen=("$@") failures=0
while read -r -u 3 name version program kind features; do
  row fetch_crate build_crate
done 3<<<"$crates"
while read -r -u 3 name kind program; do
  row fetch_debian build_package
done 3<<<"$packages"
((failures == 0))
