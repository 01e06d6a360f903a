# shellcheck shell=bash
# Running a program as `prepare` in programs.sh has set it up, and reading its memory.

# After a peak, memory is read once the program has idled for this many seconds.
idle=2

# Prints the seconds since its start and the resident MiB, ten times a second, until a process ends.
sample() {
  local start=${EPOCHREALTIME/./} pages
  while read -r _ pages _ 2>/dev/null <"/proc/$1/statm" && ((pages > 0)); do
    echo "$((${EPOCHREALTIME/./} - start))e-6 $((pages * 4))"
    sleep 0.1
  done | awk '{ print $1 + 0, $2 / 1024 }'
}

# run STYLE RESULT COMMAND...: writes RESULT.output and RESULT.samples, and prints the peak and
# after-peak MiB and the CPU seconds.
# shellcheck disable=SC2154
run() {
  local style=$1 result=$2 pid after
  rm -f pid
  # shellcheck disable=SC2016
  /usr/bin/time -q -f '%M %U %S' -o usage sh -c 'echo $$ >pid; exec "$@"' sh "${@:3}" "${arguments[@]}" \
    >"$result.output" 2>"$result.errors" &
  until [[ -s pid ]]; do sleep 0.01; done
  pid=$(<pid)
  sample "$pid" >"$result.samples" &
  case $style in
    server) "${load[@]}" || { kill "$pid"; return 1; } ;;
    resting) until grep -q resting "$result.output"; do kill -0 "$pid" || return 1; sleep 0.1; done ;;
  esac
  if [[ $style != control ]]; then
    sleep "$idle"
    after=$(awk '{ print $2 / 256 }' "/proc/$pid/statm")
    [[ $style == resting ]] || kill "$pid"
  fi
  wait
  # A control has no rest, so it is read three quarters of the way through.
  [[ $style != control ]] || after=$(awk '{ seen[NR] = $2 } END { print seen[int((3 * NR + 3) / 4)] }' "$result.samples")
  awk -v after="$after" '{ print $1 / 1024, after, $2 + $3 }' usage
}

median() { cut -d ' ' -f "$2" "$1" | sort -g | awk '{ seen[NR] = $1 } END { print seen[int((NR + 1) / 2)] }'; }

code_size() { size -A "$1" | awk '$1 == ".text" { print $2 }'; }
