package mongodb_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/examples/mongodb"
	"github.com/upgradekit/upgradekit/kube/examples/mongodb/internal/lab"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

var shared *lab.Lab

var start = sync.OnceValue(func() (err error) {
	shared, err = lab.Start(context.Background())
	return err
})

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	code := m.Run()
	if shared != nil && shared.Stop() != nil {
		code = 1
	}
	os.Exit(code)
}

type fixture struct {
	*testing.T
	*lab.Set
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	err := start()
	if (errors.Is(err, binaries.ErrNoMongod) || errors.Is(err, kubetest.ErrNoControllers)) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	set, err := shared.NewSet(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, set.Remove(context.Background())) })
	return fixture{t, set}
}

// background runs f until the test ends.
func (f fixture) background(run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(f.Context()) })
	f.Cleanup(running.Wait)
}

func (f fixture) operate() {
	f.background(func(ctx context.Context) { assert.NoError(f, f.Operate(ctx, nil)) })
}

// underLoad checks that a story loses no acknowledged write, and that two members always run.
func (f fixture) underLoad(story func()) {
	f.Helper()
	load, err := f.StartLoad(f.Context())
	require.NoError(f, err)
	f.awaitVersions("6.0.16 6.0.16 6.0.16")
	f.Fewest()
	began := time.Now()
	defer func() {
		counts, err := load.Stop(f.Context())
		f.Logf("%s, %+v", time.Since(began).Round(time.Second), counts)
		assert.NoError(f, err)
		assert.Zero(f, counts.Lost)
		assert.Positive(f, counts.Acknowledged)
		assert.GreaterOrEqual(f, f.Fewest(), 2)
	}()
	story()
}

func (f fixture) edit(spec string) { require.NoError(f, f.Edit(f.Context(), spec)) }

func (f fixture) await(condition, text string) {
	f.Helper()
	var got string
	err := lab.Await(f.Context(), func() bool {
		got = cmp.Or(f.Condition(f.Context(), condition), got)
		return strings.Contains(got, text)
	})
	require.NoError(f, err, "%s is %q, and the rollout %q", condition, got, f.Condition(f.Context(), kube.ConditionRolledOut))
}

func (f fixture) awaitVersions(want string) {
	f.Helper()
	require.NoError(f, lab.Await(f.Context(), func() bool { return strings.Join(f.Versions(), " ") == want }), want)
}

// awaitRest waits for the end of all upgrades, and asks the members themselves.
func (f fixture) awaitRest(version string) {
	f.Helper()
	f.await(kube.ConditionUpgraded, "True: at version "+version)
	f.await(kube.ConditionRolledOut, "True")
	for i := range f.Hosts {
		info, err := f.Command(f.Context(), i, bson.D{{Key: "buildInfo", Value: 1}})
		require.NoError(f, err)
		assert.Equal(f, version, info.Lookup("version").StringValue())
	}
	features, err := f.FeatureVersion(f.Context())
	require.NoError(f, err)
	assert.Equal(f, version[:3], features)
}

func (f fixture) pod(name string) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(f, client.IgnoreNotFound(shared.Admin.Get(f.Context(), client.ObjectKey{Namespace: f.Key.Namespace, Name: name}, pod)))
	return pod
}

func TestOneEditGoesThroughEachSeries(t *testing.T) {
	f := newFixture(t)
	f.operate()
	f.underLoad(func() {
		f.edit(`{"version":"8.0"}`)
		f.await(kube.ConditionUpgraded, "6.0.16 to 7.0.34")
		f.awaitRest("8.0.23")
	})
}

// killer ends an operator before each save of a state, and the next one just after it.
type killer struct {
	http.RoundTripper
	ctx   context.Context
	kill  func()
	tried *sync.Map
}

func (k killer) RoundTrip(req *http.Request) (*http.Response, error) {
	if k.ctx.Err() != nil {
		return nil, k.ctx.Err()
	}
	if req.Method != http.MethodPatch || !strings.HasSuffix(req.URL.Path, "/mongodbs/db") {
		return k.RoundTripper.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	_, state, isSave := strings.Cut(string(body), kube.UpgradeAnnotation)
	if !isSave {
		return k.RoundTripper.RoundTrip(req)
	}
	defer k.kill()
	if _, again := k.tried.LoadOrStore(state, true); !again {
		return nil, context.Canceled
	}
	if reply, err := k.RoundTripper.RoundTrip(req); err == nil {
		_ = reply.Body.Close() // The reply is lost.
	}
	return nil, context.Canceled
}

func TestOperatorIsKilledInEveryPhase(t *testing.T) {
	f := newFixture(t)
	var tried sync.Map
	var lives atomic.Int32
	f.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			// It also dies every few seconds, and so in the middle of each move.
			life, kill := context.WithTimeout(ctx, 6*time.Second)
			_ = f.Operate(life, func(rt http.RoundTripper) http.RoundTripper { return killer{rt, life, kill, &tried} }) // Its end is no clean one.
			kill()
			lives.Add(1)
		}
	})
	f.underLoad(func() {
		f.edit(`{"version":"8.0"}`)
		f.awaitRest("8.0.23")
	})
	assert.GreaterOrEqual(t, lives.Load(), int32(2*2*10), "twice at each of a hop's ten saves")
}

func TestGoingBack(t *testing.T) {
	f := newFixture(t)
	f.operate()
	f.underLoad(func() {
		f.edit(`{"version":"7.0","finalizeUpTo":"6.0"}`)
		f.await(kube.ConditionUpgraded, "set spec.finalizeUpTo to 7.0")
		f.awaitVersions("7.0.34 7.0.34 7.0.34")
		f.edit(`{"version":"6.0"}`)
		f.awaitRest("6.0.16")

		f.edit(`{"version":"7.0","finalizeUpTo":"7.0"}`)
		f.awaitRest("7.0.34")
		assert.ErrorContains(t, f.Edit(t.Context(), `{"version":"6.0"}`), "downgrade")
	})
}

func TestEvictionAndAVersionThatDoesNotStart(t *testing.T) {
	f := newFixture(t)
	f.operate()
	f.underLoad(func() {
		f.Break("db-1")
		f.awaitVersions("6.0.16 - 6.0.16")
		f.edit(`{"version":"` + lab.Broken + `"}`)
		f.await(kube.ConditionUpgraded, "phase healthy")
		old := f.pod("db-1")
		require.NoError(t, shared.Admin.SubResource("eviction").Create(t.Context(), old, &policyv1.Eviction{}))
		var now *corev1.Pod
		require.NoError(t, lab.Await(t.Context(), func() bool {
			now = f.pod("db-1")
			return now.UID != "" && now.UID != old.UID
		}))
		assert.Equal(t, "mongo:6.0.16", now.Spec.Containers[0].Image, "the move has not started")

		f.Break("")
		f.await(kube.ConditionUpgraded, "phase members")
		f.await(kube.ConditionStalled, "True")
		assert.ElementsMatch(t, []string{"6.0.16", "6.0.16", "-"}, f.Versions())
		f.edit(`{"version":"6.0"}`)
		f.awaitRest("6.0.16")
	})
}

// For comparison, the StatefulSet controller gets a new image, and there is no operator.
func TestPlainRollingUpdate(t *testing.T) {
	f := newFixture(t)
	db := &mongodb.MongoDB{}
	require.NoError(t, shared.Admin.Get(t.Context(), f.Key, db))
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, Name: db.Name}, Spec: mongodb.NewSetSpec(db, "6.0.16")}
	set.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
	require.NoError(t, shared.Admin.Create(t.Context(), set))
	f.awaitVersions("6.0.16 6.0.16 6.0.16")
	var hosts bson.A
	for i, host := range f.Hosts {
		hosts = append(hosts, bson.M{"_id": i, "host": host})
	}
	_, err := f.Command(t.Context(), 0, bson.D{{Key: "replSetInitiate", Value: bson.M{"_id": db.Name, "members": hosts}}})
	require.NoError(t, err)
	setImage := func(version string) {
		patch := `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mongo:` + version + `"}]`
		require.NoError(t, shared.Admin.Patch(t.Context(), set, client.RawPatch(types.JSONPatchType, []byte(patch))))
	}
	awaitCrashes := func() {
		require.NoError(t, lab.Await(t.Context(), func() bool {
			return slices.ContainsFunc(f.pod("db-2").Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount >= 3 })
		}))
	}
	f.underLoad(func() {
		setImage("8.0.23")
		awaitCrashes()
		assert.Equal(t, []string{"6.0.16", "6.0.16", "-"}, f.Versions(), "8.0 does not start on the data of 6.0")
	})
}
