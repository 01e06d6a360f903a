#!/usr/bin/env bash
# Measures resident memory at a peak and after it, under glibc, jemalloc, heapsplit's allocator with
# one heap, and the split. Each program is recorded on one input, and measured on a larger one.
#
#   run.sh [NAME...]
#
# It needs heapsplit on the PATH, Debian's sources (deb-src), and the packages clang-22, lld-22,
# dpkg-dev, gnuplot-nox, iso-codes, jq, libjemalloc2, nlohmann-json3-dev and time. The table and the
# plots go to target/ here. REPEATS sets how many runs each figure is the median of.
# With INSTRUCTIONS=1 it only counts the instructions that sampling adds, which needs valgrind.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir -p "$here/target"
cd "$here/target"
# shellcheck source=benchmarks/sources.sh
source "$here/../sources.sh"
# shellcheck source=benchmarks/peaks/programs.sh
source "$here/programs.sh"
# shellcheck source=benchmarks/peaks/running.sh
source "$here/running.sh"
ulimit -n 10000
# With frame pointers, a tracer or a profiler can look into these same builds.
export RUSTFLAGS=-Cforce-frame-pointers=yes CFLAGS=-fno-omit-frame-pointer
export CARGO_PROFILE_RELEASE_DEBUG=line-tables-only

jemalloc=/usr/lib/x86_64-linux-gnu/libjemalloc.so.2
builds=(glibc jemalloc no-hints split sampled)
repeats=${REPEATS:-3}

# build NAME KIND OPTION...: writes out/NAME/KIND. The options are heapsplit's.
build() {
  local name=$1 kind=$2 options=("${@:3}") command output=$PWD/out/$1/$2
  if ((${#cargo_options[@]})); then
    case $kind in
      glibc) CARGO_PROFILE_RELEASE_DEBUG=1 cargo build --release "${cargo_options[@]}" && cp "cargo/release/$cargo_binary" "$output" ;;
      recorder) cargo heapsplit record --no-run "${cargo_options[@]}" &&
        cp "cargo/heapsplit/$cargo_binary.recorder" "$output" ;;
      *) cargo heapsplit build "${options[@]}" "${cargo_options[@]}" && cp "cargo/heapsplit/$cargo_binary" "$output" ;;
    esac
    return
  fi
  # heapsplit's objects serve all three of its builds, which differ only in the link.
  local objects=objects/$name-heapsplit
  command=(heapsplit "$compiler" "${options[@]}")
  [[ $kind == glibc ]] && objects=objects/$name-glibc command=("$compiler" -g1)
  if [[ $name == redis ]]; then
    [[ -d $objects ]] || cp -r redis "$objects"
    rm -f "$objects/src/redis-server"
    make -C "$objects/src" MALLOC=libc CC="${command[*]}" redis-server
    cp "$objects/src/redis-server" "$output"
  else
    if [[ ! -d $objects ]]; then
      mkdir -p "$objects.new"
      (cd "$objects.new" && "${command[@]}" -O2 "$CFLAGS" -w -c "${sources[@]}")
      mv "$objects.new" "$objects"
    fi
    "${command[@]}" -O2 "$objects"/*.o -lm -o "$output"
  fi
}

measure() {
  local name=$1 style=$2 out=out/$1 kind command round
  for kind in "${builds[@]}"; do : >"$out/$kind.figures"; done
  for ((round = 0; round < repeats; round++)); do
    for kind in "${builds[@]}"; do
      command=("$out/$kind")
      [[ $kind == jemalloc ]] && command=(env "LD_PRELOAD=$jemalloc" "$out/glibc")
      run "$style" "$out/$kind" "${command[@]}" >>"$out/$kind.figures"
      # A server's output has times in it, and its load checks the replies.
      [[ $style == server ]] || cmp "$out/glibc.output" "$out/$kind.output"
    done
  done
}

time_ratio() {
  awk -v own="$(median "$1" 3)" -v base="$(median "$2" 3)" 'BEGIN { printf "| %.2f ", own / base }'
}

change() {
  awk -v before="$1" -v after="$2" 'BEGIN { printf "| %+.0f%% ", 100 * (after / before - 1) }' |
    sed 's/[-+]0%/0%/; s/-/−/'
}

# What the build said that it would save, if anything.
estimate() { printf '| %s ' "$(sed -n "s/.*about \([0-9]*%\) $2.*/−\1/p" "$1" | grep . || echo none)"; }

write_row() {
  local style=$2 out=out/$1 kind pages
  printf '| %s ' "$1"
  for kind in "${builds[@]}"; do
    printf '| %.0f / %.0f ' "$(median "$out/$kind.figures" 1)" "$(median "$out/$kind.figures" 2)"
  done
  change "$(median "$out/no-hints.figures" 2)" "$(median "$out/split.figures" 2)"
  estimate "$out/split.log" 'less resident'
  if [[ $style == control ]]; then
    heapsplit compare "$out/no-hints" "$out/split" --runs 1 --json "$out/pages.json" \
      -- "${arguments[@]}" >"$out/pages.log" 2>&1
    mapfile -t pages < <(jq '.builds[].touched_pages' "$out/pages.json")
    change "${pages[@]}"
    estimate "$out/split.log" 'fewer pages'
  else
    printf '| | '
  fi
  change "$(code_size "$out/no-hints")" "$(code_size "$out/split")"
  time_ratio "$out/split.figures" "$out/glibc.figures"
  time_ratio "$out/recording" "$out/unrecorded"
  echo '|'
}

# The split from samples, and the sampler's peak MiB and CPU time beside those of the program alone.
write_sampling_row() {
  local out=out/$1 kind
  printf '| %s ' "$1"
  for kind in no-hints split sampled; do printf '| %.0f ' "$(median "$out/$kind.figures" 2)"; done
  estimate "$out/sampled.log" 'less resident'
  awk 'NR == 1 { alone = $1 } NR == 2 { printf "| %.0f | %+.1f ", alone, $1 - alone }' "$out/unrecorded" "$out/sampling.figures"
  time_ratio "$out/sampling.figures" "$out/unrecorded"
  echo '|'
}

# count_instructions NAME STYLE: the ordinary build's, with our sampler and with jemalloc's, against each alone.
count_instructions() {
  local out=out/$1 setting counts=()
  strip -g "$out/glibc" -o "$out/counted"
  for setting in LD_PRELOAD= "${with_sampler[*]:1} HEAPSPLIT_SAMPLES=$out/counted-samples" \
    "LD_PRELOAD=$jemalloc" "LD_PRELOAD=$jemalloc MALLOC_CONF=prof:true"; do
    # shellcheck disable=SC2086
    run "$2" "$out/counted" env $setting valgrind --tool=cachegrind --cache-sim=no \
      --cachegrind-out-file="$out/counts" "$out/counted" >/dev/null
    counts+=("$(awk '$1 == "summary:" { print $2 }' "$out/counts")")
  done
  echo "$1 ${counts[*]}" | awk '{ printf "| %s | %+.1f%% | %+.1f%% |\n", $1, 100 * ($3 / $2 - 1), 100 * ($5 / $4 - 1) }'
}

heapsplit record --library sampler.so
with_sampler=(env "LD_PRELOAD=$PWD/sampler.so" HEAPSPLIT_EVERY_SECONDS=0.2)
mkdir -p objects
while read -r -u 3 name style recorded measured; do
  (($# == 0)) || [[ " $* " == *" $name "* ]] || continue
  echo "== $name" >&2
  out=out/$name
  mkdir -p "$out"
  describe "$name"
  build "$name" glibc >"$out/glibc.log" 2>&1
  if [[ ${INSTRUCTIONS:-} ]]; then
    prepare "$name" "$recorded" 1
    count_instructions "$name" "$style"
    continue
  fi
  build "$name" recorder --record >"$out/recorder.log" 2>&1
  build "$name" no-hints --no-hints >"$out/no-hints.log" 2>&1

  prepare "$name" "$recorded" 1
  rm -f "$out/heapsplit.profile"
  run "$style" "$out/glibc" "$out/glibc" >"$out/unrecorded"
  run "$style" "$out/recorder" env "HEAPSPLIT_PROFILE=$out/heapsplit.profile" "$out/recorder" >"$out/recording"
  build "$name" split --use "$PWD/$out/heapsplit.profile" --json "$PWD/$out/split.json" >"$out/split.log" 2>&1
  # The ordinary build is sampled on the same input, and gives a second split.
  rm -rf "$out/samples"
  run "$style" "$out/sampling" "${with_sampler[@]}" "HEAPSPLIT_SAMPLES=$out/samples" "$out/glibc" >"$out/sampling.figures"
  build "$name" sampled --use "$PWD/$out/samples" >"$out/sampled.log" 2>&1

  prepare "$name" "$measured" 2
  measure "$name" "$style"
  write_row "$name" "$style" | tee "$out/row.md"
  write_sampling_row "$name" | tee "$out/sampling.md"
  gnuplot -e "name = '$name'" "$here/plot.gnuplot"
done 3<<<"$programs"
[[ ! ${INSTRUCTIONS:-} ]] || exit 0

{
  echo '| Program | glibc | jemalloc | One heap | Split | Change | Estimate | Pages | Estimate | Code | CPU | Recording |'
  echo '|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|'
  while read -r name _; do
    [[ ! -f out/$name/row.md ]] || cat "out/$name/row.md"
  done <<<"$programs"
  printf '\n| Program | One heap | Exact | Sampled | Estimate | Peak alone | Added | CPU |\n|---|--:|--:|--:|--:|--:|--:|--:|\n'
  while read -r name _; do
    [[ ! -f out/$name/sampling.md ]] || cat "out/$name/sampling.md"
  done <<<"$programs"
} | tee table.md
