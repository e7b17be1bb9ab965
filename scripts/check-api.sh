#!/usr/bin/env bash
# Compares both modules with their snapshots in api/, and fails on an incompatible
# change. With -w it then rewrites the snapshots, to take in what was added.
set -euo pipefail
cd "$(dirname "$0")/.."

apidiff=$(scripts/tool.sh apidiff)
export GOFLAGS=-trimpath # A snapshot holds file names.
status=0
for dir in . kube; do
  module=$(go -C "$dir" list -m)
  snapshot="$PWD/api/$(basename "$module").apidiff"
  changes=$(cd "$dir" && "$apidiff" -m -incompatible "$snapshot" "$module" 2> >(grep -v "^Ignoring internal" >&2))
  # The Go packages of the examples are there to be copied, not imported.
  if grep -Ev '^(- (\./|package [^ ]*/)examples/|$)' <<<"$changes"; then
    echo "$module has changed incompatibly." >&2
    status=1
  elif [ "${1:-}" = -w ]; then
    (cd "$dir" && "$apidiff" -m -w "$snapshot" "$module")
  fi
done
exit "$status"
