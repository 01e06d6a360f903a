#!/usr/bin/env bash
# Measures what building by module costs beside ordinary builds, and what it delivers beside one module.
#
#   run.sh [NAME...]        sessions, xapian or redis
#
# It needs a release build of this workspace, Debian's sources (deb-src), and the packages clang-22,
# lld-22, llvm-22, dpkg-dev, jq, time, uuid-dev, valgrind and zlib1g-dev. It works in target/ here.
set -euo pipefail
builds=$(realpath "$(dirname "$0")")
here=$builds/../peaks release=$builds/../../target/release
export PATH=$release:$PATH
mkdir -p "$builds/target"
cd "$builds/target"
# shellcheck source=benchmarks/sources.sh
source "$builds/../sources.sh"
# shellcheck source=benchmarks/peaks/programs.sh
source "$here/programs.sh"
# shellcheck source=benchmarks/peaks/running.sh
source "$here/running.sh"
# shellcheck source=benchmarks/builds/programs.sh
source "$builds/programs.sh"
ulimit -n 10000

# The sizes to record with, to measure with, and to count instructions with.
declare -A sizes=([sessions]='20000 150000 10000' [xapian]='2000 10000 1000' [redis]='100000 400000 50000')
# Our allocator with no hints, as one object that an ordinary link can take.
runtime=$(find "$release/build" -name heaps-c.o -printf '%T@ %p\n' | sort -g | tail -1 | cut -d ' ' -f 2-)

# Runs a function, and prints the CPU seconds of all that it started.
seconds() {
  local TIMEFORMAT='%U %S'
  { time "$@" >>log 2>&1; } 2>&1 | awk '{ print $1 + $2 }'
}

rebuilds() {
  for number in 1 2 3; do
    edit "$1" "$2" "$number"
    seconds build "$@"
  done | sort -g | sed -n 2p
}

# row NAME WHAT OURS THEIRS
row() { awk -v name="$1" -v what="$2" "BEGIN { printf \"| %s | %s | %.1f | %.1f | %.3f |\\n\", name, what, $3, $4, $3 / $4 }"; }

# delivered NAME WAY SIZE: the MiB that arrive with a hint, and the median MiB after the peak.
delivered() {
  rm -f stats
  exercise "$1" "$3" 2 env "HEAPSPLIT_STATS=$PWD/stats" "$1-$2/program" >/dev/null
  for _ in 1 2 3; do exercise "$1" "$3" 2 "$1-$2/program"; done >figures
  echo "$(awk '$2 != "not-cold:" { sum += $3 } END { print sum / 2^20 }' stats) $(median figures 2)"
}

# millions NAME WAY SIZE: of instructions that the program executes.
millions() {
  strip -g "$1-$2/program" -o counted
  exercise "$1" "$3" 2 valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts ./counted >/dev/null
  awk '$1 == "summary:" { print $2 / 1e6 }' counts
}

# record NAME WAY SIZE: writes NAME-WAY.profile.
record() {
  build "$1" "$2" --record >>log 2>&1
  rm -f "$1-$2.profile"
  exercise "$1" "$3" 1 env "HEAPSPLIT_PROFILE=$PWD/$1-$2.profile" "$1-$2/program" >/dev/null
}

measure() {
  local name=$1 recorded measured counted use ordinary ours theirs usual=ordinary
  read -r recorded measured counted <<<"${sizes[$name]}"
  use=(--use "$PWD/$name-whole.profile")
  for way in whole ordinary thin; do unpack "$name" "$way" >>log 2>&1; done
  record "$name" whole "$recorded"
  build "$name" whole "${use[@]}" >>log 2>&1

  ordinary=$(RUNTIME=$runtime seconds build "$name" ordinary)
  row "$name" 'Full build, s' "$(seconds build "$name" thin "${use[@]}")" "$ordinary"
  if [[ $name != sessions ]]; then
    unpack "$name" fat >>log 2>&1
    row "$name" 'The same with fat objects, s' "$(seconds build "$name" fat "${use[@]}")" "$ordinary"
  fi
  row "$name" 'Instructions, millions' "$(millions "$name" thin "$counted")" "$(millions "$name" ordinary "$counted")"
  row "$name" 'Code, KiB' "$(($(code_size "$name-thin/program") / 1024))" "$(($(code_size "$name-ordinary/program") / 1024))"

  # Each way is given its own recording, as a user's would be.
  record "$name" thin "$recorded"
  use=(--use "$PWD/$name-thin.profile")
  build "$name" thin "${use[@]}" >>log 2>&1
  read -ra ours <<<"$(delivered "$name" thin "$measured")"
  read -ra theirs <<<"$(delivered "$name" whole "$measured")"
  [[ ${theirs[0]} == 0 ]] || row "$name" 'Hinted, MiB' "${ours[0]}" "${theirs[0]}"
  row "$name" 'After the peak, MiB' "${ours[1]}" "${theirs[1]}"

  if [[ $name == sessions ]]; then
    usual=default
    unpack "$name" default && RUNTIME=$runtime build "$name" default >>log 2>&1
  fi
  row "$name" 'Rebuild, s' "$(rebuilds "$name" thin "${use[@]}")" "$(RUNTIME=$runtime rebuilds "$name" "$usual")"
}

: >log
(($#)) || set -- sessions xapian redis
echo '| Program | Figure | By module | Peer | Ratio |'
echo '|---|---|--:|--:|--:|'
for name; do measure "$name"; done
