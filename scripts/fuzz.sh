#!/usr/bin/env bash
# Runs each fuzz target for a time, 2m by default. A failing input lands in the
# package's testdata/fuzz, where it stays as a test once it is committed.
set -euo pipefail
cd "$(dirname "$0")/.."

git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file declaration; do
  target=${declaration#func }
  echo "$file: $target"
  go -C "$(dirname "$file")" test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-2m}" . </dev/null | tail -n 12
done
