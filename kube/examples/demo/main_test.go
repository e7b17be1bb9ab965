package main

import (
	"context"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/examples/binaries"
)

// screen calls interrupt when a text is printed.
type screen struct {
	strings.Builder
	at        string
	interrupt func()
}

func (s *screen) Write(p []byte) (int, error) {
	if s.at != "" && strings.Contains(string(p), s.at) {
		s.interrupt()
	}
	return s.Builder.Write(p)
}

// assets returns a folder of binaries with or without kube-controller-manager.
func assets(t *testing.T, withController bool) string {
	t.Helper()
	all, err := binaries.Find(t.Context())
	require.NoError(t, err)
	if withController {
		_, err := exec.LookPath(filepath.Join(all, "kube-controller-manager"))
		if err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
		require.NoError(t, err)
		return all
	}
	some := t.TempDir()
	for _, program := range []string{"etcd", "kube-apiserver"} {
		require.NoError(t, os.Symlink(filepath.Join(all, program), filepath.Join(some, program)))
	}
	return some
}

// play runs the demo, and checks that it leaves nothing behind.
func play(t *testing.T, withController bool, interruptAt string) (string, error) {
	t.Helper()
	log.SetLogger(logr.Discard())
	t.Setenv("KUBEBUILDER_ASSETS", assets(t, withController))
	const unreadable = "{ not a kubeconfig"
	temp, kubeconfig := t.TempDir(), filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(unreadable), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("TMPDIR", temp)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &screen{at: interruptAt, interrupt: cancel}
	runErr := run(ctx, out)
	address := regexp.MustCompile(`https://\S+`).FindString(out.String())
	require.NotEmpty(t, address, "the server did not start: %v", runErr)

	server, err := url.Parse(address)
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1", server.Hostname())
	if port, err := net.Listen("tcp", server.Host); assert.NoError(t, err, "the server still has its port") {
		assert.NoError(t, port.Close())
	}
	litter, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, litter)
	after, err := os.ReadFile(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, unreadable, string(after))
	return strings.Join(strings.Fields(out.String()), " "), runErr
}

const migrated = "orders 1.3.0 True (Current) size=5 version=3.4 " +
	"archive 1.0.0 False (Manual) size=3 version=3.2 args=[--storage=v2]"

const dropped = "The CRD serves [v1], and objects may be stored as [v1]."

func TestDemo(t *testing.T) {
	out, err := play(t, true, "")
	require.NoError(t, err)
	for _, want := range []string{
		"orders 1.0.0 - size=5 version=3.4",
		"The CRD serves [v1beta1 v1], and objects may be stored as [v1 v1beta1].",
		`The server refuses to drop v1beta1: status.storedVersions[1]`,
		migrated,
		"convert the data to v3",
		"The template of orders has 10Gi, and its claims have [10Gi 10Gi 10Gi 10Gi 10Gi].",
		"shop/orders would change steps: refuse-v2-storage",
		"shop/archive would be refused Manual:",
		dropped,
		"The template of orders has 20Gi, and its claims have [20Gi 20Gi 20Gi 20Gi 20Gi]. 0 of 8 pods were restarted",
		"3.5 ready RolledOut=True: 5 of 5",
		"4 ready orders-4 3.6-broken CrashLoopBackOff Stalled=True",
		"first #### 4 ready orders-4 3.6-broken deleted",
		"5 ready orders-0 3.6 ready RolledOut=True: 5 of 5",
	} {
		assert.Contains(t, out, want)
	}
	assert.NotRegexp(t, ` [012] ready orders`, out)
}

func TestDemoWithoutController(t *testing.T) {
	out, err := play(t, false, "")
	require.NoError(t, err)
	assert.Contains(t, out, migrated)
	assert.Contains(t, out, dropped)
	assert.Contains(t, out, "stops here, with no pods to roll: there is no kube-controller-manager")
}

func TestDemoInterrupted(t *testing.T) {
	out, err := play(t, true, "deleted")
	require.ErrorIs(t, err, context.Canceled)
	assert.NotContains(t, out, "RolledOut=True")
}
