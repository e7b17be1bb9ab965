package kubetest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

const ensembleCRD = "../examples/operator/config/crd.yaml"

var (
	shared *kubetest.Cluster
	// noPods says why shared runs without Options.Pods, if it does.
	noPods error
)

// startShared is lazy, as not every test needs a server.
var startShared = sync.OnceValue(func() error {
	scheme := runtime.NewScheme()
	err := errors.Join(clientscheme.AddToScheme(scheme), api.AddToScheme(scheme))
	if err != nil {
		return err
	}
	options := kubetest.Options{CRDs: []string{ensembleCRD}, Scheme: scheme, Pods: true, RealLimits: true}
	shared, err = kubetest.Start(context.Background(), options)
	if errors.Is(err, kubetest.ErrNoControllers) {
		noPods = err
		options.Pods = false
		shared, err = kubetest.Start(context.Background(), options)
	}
	return err
})

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	assets, err := binaries.Find(context.Background())
	if err != nil {
		return 0, err
	}
	// The examples find the binaries as a user's tests would.
	if err := os.Setenv("KUBEBUILDER_ASSETS", assets); err != nil {
		return 0, err
	}
	code = m.Run()
	if shared == nil {
		return code, nil
	}
	return code, shared.Stop()
}

// cluster returns the server that the tests share. It has the example operator's
// CRD and types, and does not run that operator.
func cluster(t *testing.T) *kubetest.Cluster {
	t.Helper()
	require.NoError(t, startShared())
	return shared
}

// clusterWithPods is like cluster, for a test that needs the controllers.
func clusterWithPods(t *testing.T) *kubetest.Cluster {
	t.Helper()
	c := cluster(t)
	if noPods != nil && os.Getenv("CI") == "" {
		t.Skip(noPods)
	}
	require.NoError(t, noPods)
	return c
}

// namespace returns a new namespace on the shared server.
func namespace(t *testing.T) string {
	t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, cluster(t).API.Client.Create(t.Context(), ns))
	return ns.Name
}
