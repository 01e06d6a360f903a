#!/usr/bin/env bash
# Installs what the tests need (Debian), then runs every lint and test.
set -euo pipefail
cd "$(dirname "$0")/.."

install_tools() {
  local missing=() as_root=() package
  while read -r package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done <scripts/debian-packages.txt
  command -v npm >/dev/null || missing+=(npm)
  if ((${#missing[@]})); then
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
  # The report page's linters and its browser driver come from npm.
  npm ci --silent --prefix crates/heapsplit-report
}

# Compiling takes minutes and needs none of the tools. It may fail while they replace the C compiler's
# files, so only the second try counts.
cargo test --locked --workspace --no-run --quiet &
install_tools
wait
cargo test --locked --workspace --no-run

# The tests often wait, so the lints run beside them, and print afterwards.
lint_log=$(mktemp)
trap 'rm -f "$lint_log"' EXIT
nice scripts/lint.sh >"$lint_log" 2>&1 &
status=0
cargo test --locked --workspace || status=$?
wait $! || status=$?
cat "$lint_log"
exit "$status"
