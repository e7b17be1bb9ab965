#!/usr/bin/env bash
# Runs every test of the three modules, under the race detector. Arguments go to "go test".
# The tests of kube find their own API server: see CONTRIBUTING.md.
set -euo pipefail
cd "$(dirname "$0")/.."

race=-race
if [ "$(go env CGO_ENABLED)" != 1 ] && [ "$(go env GOOS)" != darwin ]; then
  echo "The race detector needs cgo and a C compiler; testing without it." >&2
  race=-race=false
fi

go test "$race" "$@" ./...
for module in kube kube/examples/mongodb; do
  # Compile on all cores, and then test one package at a time, as each starts a server.
  go -C "$module" list "$race" -test -export ./... >/dev/null
  go -C "$module" test "$race" -p 1 -timeout 30m "$@" ./...
done
