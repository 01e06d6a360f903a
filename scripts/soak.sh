#!/usr/bin/env bash
# Usage: scripts/soak.sh [SECONDS] [SEED] [PERCENT]
#
# Runs scripts/soak/soak.c on the heaps, the recorder and the sampler at once, for SECONDS (by default 1200), each using
# PERCENT of a core (by default 100). It fails on a hang, a damaged block, a warning, or memory that
# keeps growing. It needs `heapsplit` on the path. The cold heap's files go in TMPDIR.
set -euo pipefail
sources=$(cd "$(dirname "$0")/soak" && pwd)
seconds=${1:-1200} seed=${2:-$RANDOM} percent=${3:-100}
work=$(mktemp -d "${TMPDIR:-/var/tmp}/soak.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

cc -O1 -shared -fPIC "$sources/plugin.c" -o plugin.so
heapsplit cc --no-hints -O1 -pthread "$sources/soak.c" -o heaps
heapsplit cc --record -O1 -pthread "$sources/soak.c" -o recorder
heapsplit cc --print-header >heapsplit.h
cc -O1 -g -pthread -I. "$sources"/{soak,plain}.c -o sampler
heapsplit record --library sampler.so

echo "seed $seed"
HEAPSPLIT_COLD_DIR=. HEAPSPLIT_COLD_ADVICE=pageout HEAPSPLIT_METRICS=metrics.prom HEAPSPLIT_METRICS_SECONDS=1 \
  ./heaps "$seconds" "$seed" "$percent" >heaps.out 2>heaps.err &
heaps=$!
LD_PRELOAD=./sampler.so HEAPSPLIT_EVERY_SECONDS=1 ./sampler "$seconds" "$seed" "$percent" >sampler.out 2>sampler.err &
sampler=$!
status=0
HEAPSPLIT_EVERY_SECONDS=5 ./recorder "$seconds" "$seed" "$percent" >recorder.out 2>recorder.err || status=$?
wait "$heaps" || status=$?
wait "$sampler" || status=$?
# A child under a memory limit says, as it should, that it cannot map a file.
sed -i '/HEAPSPLIT_COLD_DIR: .*: Cannot allocate memory; new cold/d' heaps.err
for runtime in heaps recorder sampler; do
  echo "$runtime: $(cat "$runtime.out" "$runtime.err")"
  [[ ! -s $runtime.err ]] || status=1
done
heapsplit show heapsplit.profile heapsplit.samples >/dev/null
exit "$status"
