#!/usr/bin/env bash
# Proves that a module outside the checkout can depend on the committed HEAD.
set -euo pipefail
cd "$(dirname "$0")/.."

module=github.com/upgradekit/upgradekit
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
git init -q --bare -b main "$tmp/repo.git"
git push -q "$tmp/repo.git" HEAD:refs/heads/main

# A module cache of its own keeps this commit out of the user's, which still
# serves the dependencies.
GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOPROXY GOMODCACHE="$tmp/cache" GOFLAGS="-modcacherw -trimpath" GOWORK=off
export GOPRIVATE=github.com/upgradekit
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$tmp/repo.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"

mkdir "$tmp/user"
cd "$tmp/user"
go mod init example.com/user 2>/dev/null
cat >main.go <<GO
package main

import (
	"fmt"

	"$module/semverx"
	"$module/skew"
)

func main() { fmt.Println(skew.GKE().CheckNode(semverx.MustParse("1.27.1"), semverx.MustParse("1.30.1"))) }
GO
go get "$module@main"
go mod tidy
go run . | grep 'too old'
if grep k8s.io go.sum; then
  echo "The root module must not bring in Kubernetes." >&2
  exit 1
fi
echo "Installed from a git URL."
