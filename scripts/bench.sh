#!/usr/bin/env bash
# Runs every benchmark beside its peer, and prints benchstat's medians.
# The argument is the number of rounds. Rounds alternate between the benchmarks of a
# package, so that a slow spell of the machine hits both sides of a ratio.
set -euo pipefail
cd "$(dirname "$0")/.."

benchstat=$(scripts/tool.sh benchstat)
results=$(mktemp)
trap 'rm -f "$results"' EXIT

for _ in $(seq "${1:-6}"); do
  go test -run '^$' -bench . -benchtime 200ms -cpu 1 -p 1 ./...
  go -C kube test -run '^$' -bench . -benchtime 1x .
  go -C kube test -run '^$' -bench . -benchtime 10x ./examples/etcd
done | tee "$results" >&2
"$benchstat" "upgradekit=$results"
