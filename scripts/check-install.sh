#!/usr/bin/env bash
# Proves that the committed HEAD works for people outside the checkout: both modules
# from a git URL, and the root from a module zip served by a file proxy. Also
# that each example can be copied, and that an operator on the oldest supported
# versions can import kube and keep them.
set -euo pipefail
cd "$(dirname "$0")/.."

module=github.com/upgradekit/upgradekit
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
git init -q --bare -b main "$tmp/repo.git"
git push -q --tags "$tmp/repo.git" HEAD:refs/heads/main

# Module caches of their own keep this commit out of the user's, which still
# serves the dependencies.
others="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
GOFLAGS="$(go env GOFLAGS) -modcacherw -trimpath"
export GOFLAGS GOPROXY="$others" GOWORK=off GONOSUMDB=github.com/upgradekit

from_git() {
  export GOMODCACHE="$tmp/git-cache" GONOPROXY=github.com/upgradekit
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$tmp/repo.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
}

# use DIR MODULE@VERSION PACKAGE EXPRESSION builds and runs a new module that prints the expression.
use() {
  mkdir "$tmp/$1" && cd "$tmp/$1"
  go mod init example.com/user 2>/dev/null
  printf 'package main\n\nimport (\n\t"fmt"\n\n\t"%s"\n)\n\nfunc main() { fmt.Println(%s) }\n' "$3" "$4" >main.go
  go get "$2"
  go mod tidy
  go run .
}

use_root() {
  use "$1" "$module@$2" "$module/skew" 'skew.ValidateGKE("1.30") == nil'
  if grep k8s.io go.sum; then
    echo "The root module must not bring in Kubernetes." >&2
    exit 1
  fi
  GOBIN="$PWD" go install "$module/examples/preflight@$2"
  ./preflight | grep '^Target:'
}

(from_git; use_root from-git main)
echo "The root module works from a git URL."

version=$(sed -n "s|.*$module \(v[^ ]*\).*|\1|p" "$tmp/from-git/go.mod")
(
  export GOMODCACHE="$tmp/zip-cache" GONOPROXY=none GOVCS='*:off' GOPROXY="file://$tmp/git-cache/cache/download,$others"
  use_root from-zip "$version"
)
echo "The root module works from a module zip."

# copy_example NAME makes a module of one folder under examples/, and vets it with its tests.
copy_example() {
  mkdir "$tmp/example-$1"
  git -C "$tmp/repo.git" archive "main:examples/$1" | tar -x -C "$tmp/example-$1"
  cd "$tmp/example-$1"
  # Whoever copies an example points its imports of its own packages at the copy.
  find . -name '*.go' -exec sed -i.old "s|\"$module/examples/$1\([\"/]\)|\"example.com/copy\1|" {} +
  go mod init example.com/copy 2>/dev/null
  go get "$module@$version"
  go mod tidy
  go vet ./...
}

for name in $(git -C "$tmp/repo.git" ls-tree -d --name-only main:examples); do
  echo "Copying examples/$name."
  (from_git; copy_example "$name")
done
echo "Each example compiles in another module."

# Here kube's replace line is ignored, so this builds against the root version that its go.mod requires.
(from_git; use kube "$module/kube@main" "$module/kube" kube.ConditionMigrated)
echo "The kube module works from a git URL."

# versions prints the go and toolchain lines, and the version of each module in use.
versions() {
  { grep -E '^(go|toolchain) ' go.mod && go list -m all; } | LC_ALL=C sort
}

# An operator's module may gain modules by importing kube, but none that it had may move.
(
  from_git
  mkdir "$tmp/operator" && cd "$tmp/operator"
  go mod init example.com/operator 2>/dev/null
  go mod edit -go 1.25.0 -require sigs.k8s.io/controller-runtime@v0.23.1
  printf 'package operator\n\nimport _ "sigs.k8s.io/controller-runtime"\n' >operator.go
  go mod tidy
  versions >before

  printf 'package operator\n\nimport (\n\t_ "%s/kube"\n\t_ "%s/kube/kubetest"\n)\n' "$module" "$module" >upgrade.go
  go get "$module/kube@main"
  go mod tidy
  versions >after
  if [ -n "$(LC_ALL=C comm -23 before after)" ] || grep -q '^toolchain ' after; then
    diff before after >&2 || true
    echo "Importing kube moves an operator's versions." >&2
    exit 1
  fi
  go build .
)
echo "Importing kube moves no version of an operator on controller-runtime 0.23.1 and Go 1.25."

# The other way in docs/compatibility.md. An operator imports k8s.io itself, and must get kube's version of it.
clone=$(git rev-parse --show-toplevel)
mkdir "$tmp/on-disk" && cd "$tmp/on-disk"
export GOMODCACHE="$tmp/git-cache"
go mod init example.com/user 2>/dev/null
go mod edit -require "$module@v0.0.0" -replace "$module=$clone" -require "$module/kube@v0.0.0" -replace "$module/kube=$clone/kube"
printf 'package user\n\nimport (\n\t_ "%s/kube"\n\t_ "k8s.io/api/core/v1"\n)\n' "$module" >user.go
go mod tidy
go build .
echo "Both modules work from a clone on disk."
