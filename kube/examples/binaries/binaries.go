// Package binaries fetches etcd, the Kubernetes servers and MongoDB, for the tests
// and demos. Package kubetest runs them, but downloads nothing itself.
package binaries

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The server that the tests are pinned to.
const (
	kubernetesMinor = "1.34"
	setupEnvtest    = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
)

// Find returns a folder with kube-apiserver and etcd: $KUBEBUILDER_ASSETS, else
// one from micromamba if that is installed, else one from setup-envtest, which
// has no kube-controller-manager. Downloads are kept in the user's cache folder.
func Find(ctx context.Context) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "upgradekit")
	if _, err := exec.LookPath("micromamba"); err != nil {
		return output(ctx, "go", "run", setupEnvtest, "use", "--print", "path", "--bin-dir", filepath.Join(cache, "envtest"), kubernetesMinor+".x")
	}

	return install(ctx, filepath.Join(cache, "kubernetes-"+kubernetesMinor), "kube-apiserver", "kubernetes-server="+kubernetesMinor, "etcd")
}

// ErrNoMongod is for a MongoDB that is not cached, without micromamba to fetch it.
var ErrNoMongod = errors.New("there is no mongod; install micromamba, which then fetches it from conda-forge")

// Mongod returns the path of a release's server, from the user's cache folder or else from micromamba.
func Mongod(ctx context.Context, version string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	bin, err := install(ctx, filepath.Join(cache, "upgradekit", "mongodb-"+version), "mongod", "mongodb="+version)
	if errors.Is(err, exec.ErrNotFound) {
		return "", ErrNoMongod
	}
	return filepath.Join(bin, "mongod"), err
}

// install returns the bin folder of an environment that has a program, and creates that if need be.
func install(ctx context.Context, env, program string, packages ...string) (string, error) {
	bin := filepath.Join(env, "bin")
	if has(bin, program) {
		return bin, nil
	}
	// The tests of several packages may get here at once, so the folder appears whole or not at all.
	partial := fmt.Sprint(env, ".", os.Getpid())
	defer os.RemoveAll(partial) //nolint:errcheck // It is only litter.
	if _, err := output(ctx, "micromamba", append([]string{"create", "-y", "-q", "-p", partial, "-c", "conda-forge"}, packages...)...); err != nil {
		return "", err
	}
	if err := os.Rename(partial, env); err != nil && !has(bin, program) {
		return "", err
	}
	return bin, nil
}

func has(dir, program string) bool {
	_, err := exec.LookPath(filepath.Join(dir, program))
	return err == nil
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	fmt.Fprintf(os.Stderr, "Fetching binaries with: %s %s\n", program, strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w; for kube-apiserver and etcd, you can set KUBEBUILDER_ASSETS instead", program, err)
	}
	return strings.TrimSpace(string(out)), nil
}
