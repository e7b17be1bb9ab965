#!/usr/bin/env bash
# kube/go.mod names the oldest controller-runtime that works. This vets kube against
# the newest that we support, and runs there the tests that need no server.
set -euo pipefail
cd "$(dirname "$0")/../kube"

newest=sigs.k8s.io/controller-runtime@v0.25.3
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cp go.mod go.sum "$tmp"
# No other step shares this build, so it is made as cheaply as can be.
GOFLAGS="$(go env GOFLAGS) -modfile=$tmp/go.mod -race=false '-gcflags=all=-N -l -dwarf=false'"
export GOFLAGS GOWORK=off

go get "$newest"
go mod tidy
go vet ./...
go test -count=1 -v -run '^(TestFake|Example)' . | tee "$tmp/log"

# "go test" also passes when no test has such a name.
for prefix in TestFake Example; do
  if ! grep -q "^--- PASS: $prefix" "$tmp/log"; then
    echo "No $prefix... ran." >&2
    exit 1
  fi
done
echo "The kube module works with $(go list -m "${newest%@*}")."
