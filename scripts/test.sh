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
# One package at a time, as each starts a server.
go -C kube test "$race" -p 1 -timeout 30m "$@" ./...
go -C kube/examples/mongodb test "$race" -p 1 -timeout 30m "$@" ./...
