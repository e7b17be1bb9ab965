#!/usr/bin/env bash
# Compares both modules with the last release, and fails on an incompatible change to a name
# that its docs showed, unless CHANGELOG.md names it.
set -euo pipefail
cd "$(dirname "$0")/.."

released=6d1b7a4734140fd37fb96ecca002e6c7e5cdd0eb
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "The API is not compared: this checkout lacks the released commit $released. Try git fetch --unshallow." >&2
  [ -z "${CI:-}" ] # CI must not pass without the comparison.
  exit
fi

apidiff=$(scripts/tool.sh apidiff)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir "$tmp/released"
git archive "$released" | tar -x -C "$tmp/released"

# Today's kube is built on the release's controller-runtime, which a program that upgrades keeps.
# On another version, that library's own changes would count as ours.
runtime=$(go -C "$tmp/released/kube" list -m -f '{{.Path}}@{{.Version}}' sigs.k8s.io/controller-runtime)
cp -R kube "$tmp/kube"
go -C "$tmp/kube" mod edit -replace "$(go list -m)=$PWD"
go -C "$tmp/kube" get "$runtime" ./... 2> >(grep -Ev '^go: (upgraded|added) ' >&2)

cat "$tmp/released/README.md" "$tmp"/released/docs/*.md >"$tmp/shown"
# Only the code spans of the first section, which is about the changes since that release.
awk '/^## /{n++} n==1' CHANGELOG.md | { grep -o '`[^`]*`' || true; } >"$tmp/announced"

status=0
# compare takes the folders of one module, as released and as it is today.
compare() {
  module=$(go -C "$2" list -m)
  (cd "$1" && "$apidiff" -m -w "$tmp/released.api" "$module")
  changes=$(cd "$2" && "$apidiff" -m -incompatible "$tmp/released.api" "$module" 2> >(grep -v "^Ignoring internal" >&2))
  while read -r change; do
    # The Go packages of the examples are there to be copied, not imported.
    if grep -Eq '^(- (\./|package [^ ]*/)examples/|$)' <<<"$change"; then
      continue
    fi
    # From "- ./skew.Policy.Verify: removed" or "- package example.com/skew: removed", the last word before the colon.
    name=$(sed -E 's/: .*//; s/, method set of .*//; s/.*[^[:alnum:]_]//' <<<"$change")
    if [ -z "$name" ] || { grep -qwF "$name" "$tmp/shown" && ! grep -qwF "$name" "$tmp/announced"; }; then
      echo "$module breaks a name that its docs showed, and CHANGELOG.md does not say so: ${change#- }" >&2
      status=1
    fi
  done <<<"$changes"
}
compare "$tmp/released" .
compare "$tmp/released/kube" "$tmp/kube"
exit "$status"
