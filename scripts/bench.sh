#!/usr/bin/env bash
# Runs every benchmark of both modules beside its peer, and prints the medians.
# The argument is the number of rounds. Rounds alternate between the benchmarks of a
# package, so that a slow spell of the machine hits both sides of a ratio.
set -euo pipefail
cd "$(dirname "$0")/.."

for _ in $(seq "${1:-5}"); do
  go test -run '^$' -bench . -benchtime 200ms -cpu 1 -p 1 ./...
  go -C kube test -run '^$' -bench . -benchtime 1x .
done | awk '
  /^(FAIL|panic)/ { print; failed = 1 }
  /^pkg:/ { n = split($2, path, "/"); pkg = path[n] }
  /^Benchmark/ && NF >= 4 {
    name = pkg "/" substr($1, 10)
    if (!(name in runs)) order[++names] = name
    run = ++runs[name]
    columns[name] = NF
    for (i = 3; i < NF; i += 2) { value[name, i, run] = $i + 0; unit[name, i] = $(i + 1) }
  }
  function median(name, column,    i, j, sorted) {
    for (i = 1; i <= runs[name]; i++) {
      for (j = i; j > 1 && sorted[j - 1] > value[name, column, i]; j--) sorted[j] = sorted[j - 1]
      sorted[j] = value[name, column, i]
    }
    return sorted[int((runs[name] + 1) / 2)]
  }
  END {
    for (k = 1; k <= names; k++) {
      printf "%-60s", order[k]
      for (c = 3; c < columns[order[k]]; c += 2) printf " %12.10g %s", median(order[k], c), unit[order[k], c]
      print ""
    }
    exit failed
  }'
