#!/usr/bin/env bash
# Runs every test, under the race detector. Arguments go to "go test".
set -euo pipefail
cd "$(dirname "$0")/.."

race=-race
if [ "$(go env CGO_ENABLED)" != 1 ] && [ "$(go env GOOS)" != darwin ]; then
  echo "The race detector needs cgo and a C compiler; testing without it." >&2
  race=-race=false
fi

go test "$race" "$@" ./...
