package controller_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/internal/sandbox"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

var cluster *sandbox.Cluster

var start = sync.OnceValue(func() (err error) {
	cluster, err = sandbox.Start(context.Background(), true)
	return err
})

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code := m.Run()
	if cluster != nil {
		if err := cluster.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// fixture is one Ensemble in a namespace of its own. The operator holds one lease
// and sees all namespaces, so tests do not run in parallel.
type fixture struct {
	*testing.T
	e *api.Ensemble

	// The operator's watches stall while these are locked, and with them its cache.
	podWatch, allWatches sync.RWMutex
	writes               atomic.Int32

	// user is whom the operator runs as, if not the one with today's role.yaml.
	user string
	// mayForbid ends the one path for which a 403 does not fail the test.
	mayForbid string
	// failOnce ends a path whose next request fails.
	failOnce atomic.Pointer[string]
	logged   sync.Map // The keys are the operator's lines.
}

func needCluster(t *testing.T) {
	t.Helper()
	err := start()
	if errors.Is(err, kubetest.ErrNoControllers) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	needCluster(t)
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, cluster.Admin.Create(t.Context(), ns))
	f := &fixture{T: t, e: &api.Ensemble{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "db"}}}
	t.Cleanup(func() { assert.NoError(t, client.IgnoreNotFound(cluster.Admin.Delete(context.Background(), f.e))) })
	return f
}

// oldFixture has five ready pods from release 1.0.0, and no operator yet.
func oldFixture(t *testing.T, args ...string) *fixture {
	t.Helper()
	f := newFixture(t)
	f.e.Annotations, f.e.Spec = map[string]string{"team": "shop"}, api.EnsembleSpec{Size: 5, Version: "3.4", Args: args}
	f.createOld("v1")
	return f
}

// createOld creates f.e through a version of the CRD, and waits for its pods.
func (f *fixture) createOld(version string) {
	require.NoError(f, cluster.CreateOldIn(f.Context(), version, f.e))
	require.NoError(f, cluster.AwaitPods(f.Context(), f.e))
}

func (f *fixture) pauseKubelet() (resume func()) { return cluster.PauseKubelet(f.e.Namespace) }

func (f *fixture) startOperator() (stop func()) {
	logger := funcr.New(func(_, line string) { f.logged.Store(line, nil) }, funcr.Options{})
	end, err := sandbox.StartOperator(log.IntoContext(f.Context(), logger), f.operatorConfig())
	require.NoError(f, err)
	stop = func() { assert.NoError(f, end()) }
	f.Cleanup(stop)
	return stop
}

// operatorConfig has only role.yaml's permissions. Any request beyond them fails
// the test, even one whose error the operator would swallow.
func (f *fixture) operatorConfig() *rest.Config {
	config := cluster.OperatorConfig()
	config.Impersonate.UserName = cmp.Or(f.user, config.Impersonate.UserName)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method != http.MethodGet {
				f.writes.Add(1)
			}
			path := f.failOnce.Load()
			if path != nil && strings.HasSuffix(req.URL.Path, *path) && f.failOnce.CompareAndSwap(path, nil) {
				return nil, errors.New("the network is down")
			}
			resp, err := next.RoundTrip(req)
			if err != nil {
				return nil, err
			}
			if f.mayForbid == "" || !strings.HasSuffix(req.URL.Path, f.mayForbid) {
				assert.NotEqual(f, http.StatusForbidden, resp.StatusCode, "%s %s", req.Method, req.URL)
			}
			if req.URL.Query().Get("watch") == "true" {
				resp.Body = gated{resp.Body, &f.allWatches}
				if strings.HasSuffix(req.URL.Path, "/pods") {
					resp.Body = gated{resp.Body, &f.podWatch}
				}
			}
			return resp, nil
		})
	})
	return config
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// gated holds back what it has read while its gate is locked.
type gated struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (g gated) Read(p []byte) (int, error) {
	n, err := g.ReadCloser.Read(p)
	g.gate.RLock()
	defer g.gate.RUnlock()
	return n, err
}

func (f *fixture) edit(change func()) { require.NoError(f, cluster.Edit(f.Context(), f.e, change)) }

func (f *fixture) upgrade(tag string, budget int32) {
	f.edit(func() {
		f.e.Spec.Version = ""
		f.e.Spec.Image = sandbox.Repository + tag
		f.e.Spec.MaxUnavailable = budget
	})
}

// await waits until a condition is true of the present spec, with some texts in its
// message. It validates the conditions that it sees on the way.
func (f *fixture) await(condition string, texts ...string) {
	f.Helper()
	err := sandbox.Await(f.Context(), func(ctx context.Context) (bool, error) {
		if err := cluster.Reload(ctx, f.e); err != nil {
			return false, err
		}
		found := sandbox.Has(f.e, condition, metav1.ConditionTrue)
		for _, text := range texts {
			found = found && strings.Contains(meta.FindStatusCondition(f.e.Status.Conditions, condition).Message, text)
		}
		return found, validation.ValidateConditions(f.e.Status.Conditions, field.NewPath("conditions")).ToAggregate()
	})
	require.NoError(f, err, "waiting for %s %q; the status is %+v", condition, texts, f.e.Status)
	assert.Equal(f, f.e.Generation, f.e.Status.ObservedGeneration)
}

// awaitDone waits for the rollout's end, and checks that against the pods.
func (f *fixture) awaitDone(tag string) {
	f.Helper()
	f.await(kube.ConditionRolledOut)
	assert.True(f, sandbox.Has(f.e, kube.ConditionReconciling, metav1.ConditionFalse))
	assert.True(f, sandbox.Has(f.e, kube.ConditionStalled, metav1.ConditionFalse))
	var pods corev1.PodList
	require.NoError(f, cluster.Admin.List(f.Context(), &pods, client.InNamespace(f.e.Namespace), client.HasLabels{controller.Label}))
	assert.Len(f, pods.Items, 5)
	for _, pod := range pods.Items {
		assert.True(f, sandbox.Ready(&pod), pod.Name)
		assert.Equal(f, sandbox.Repository+tag, pod.Spec.Containers[0].Image, pod.Name)
	}
}

func (f *fixture) awaitEvent(kind, reason, text string) {
	f.Helper()
	require.NoError(f, sandbox.Await(f.Context(), func(ctx context.Context) (bool, error) {
		var events eventsv1.EventList
		err := cluster.Admin.List(ctx, &events, client.InNamespace(f.e.Namespace))
		for _, e := range events.Items {
			if e.Regarding.UID == f.e.UID && e.Type == kind && e.Reason == reason && strings.Contains(e.Note, text) {
				return true, nil
			}
		}
		return false, err
	}), "waiting for the event %s %s %q", kind, reason, text)
}

// history is what a watch on five pods saw.
type history struct {
	fewestReady int
	deleted     []string
}

func (f *fixture) watchPods() (stop func() history) {
	end, err := cluster.WatchPods(f.Context(), f.e)
	require.NoError(f, err)
	return func() history {
		seen, err := end()
		require.NoError(f, err)
		return history{fewestReady: seen.FewestReady, deleted: seen.Deleted}
	}
}

// report sets an annotation on a pod, as a member of the store would.
func (f *fixture) report(name, annotation, value string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: f.e.Namespace, Name: name}}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, value)
	require.NoError(f, cluster.Admin.Patch(f.Context(), pod, client.RawPatch("application/merge-patch+json", patch)))
}

func (f *fixture) setReady(status corev1.ConditionStatus, names ...string) {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`, status, time.Now().Format(time.RFC3339))
	for _, name := range names {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: f.e.Namespace, Name: name}}
		require.NoError(f, cluster.Admin.Status().Patch(f.Context(), pod, client.RawPatch("application/merge-patch+json", patch)))
	}
}
