package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/examples/etcd"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
)

var (
	shared    *kubetest.Cluster
	program   string
	ensembles sync.Map // from namespace to *ensemble
	members   = []string{"etcd-0", "etcd-1", "etcd-2"}
)

var start = sync.OnceValue(func() error {
	assets, err := binaries.Find(context.Background())
	if err != nil {
		return err
	}
	program = filepath.Join(assets, "etcd")
	shared, err = kubetest.Start(context.Background(), kubetest.Options{
		Assets: assets, RealLimits: true,
		Run: func(ctx context.Context, pod *corev1.Pod, c corev1.Container, ready func(bool)) error {
			e, _ := ensembles.Load(pod.Namespace)
			return e.(*ensemble).run(ctx, pod.Name, c, ready)
		},
	})
	return err
})

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code := m.Run()
	if shared != nil && shared.Stop() != nil {
		code = 1
	}
	os.Exit(code)
}

// ensemble is three etcd processes as the pods of a StatefulSet. Their data outlives the pods.
type ensemble struct {
	testing.TB
	etcd.Gateway
	c     client.Client
	owner *corev1.ConfigMap
	dir   string
	ports map[string][2]int // for clients and for peers

	sidecarsFail atomic.Bool

	mu        sync.Mutex
	processes map[string]*os.Process
	serving   map[string]bool
	refusing  map[string]bool // to start
	// tooFew has each delete that stopped a member while fewer than two others served.
	tooFew []string
}

func newEnsemble(tb testing.TB, strategy appsv1.StatefulSetUpdateStrategyType, management appsv1.PodManagementPolicyType) *ensemble {
	tb.Helper()
	err := start()
	if errors.Is(err, kubetest.ErrNoControllers) && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	require.NoError(tb, err)
	e := &ensemble{
		TB: tb, c: shared.API.Client, dir: tb.TempDir(), ports: freePorts(tb),
		processes: map[string]*os.Process{}, serving: map[string]bool{}, refusing: map[string]bool{},
	}
	e.URL = func(pod string) string { return loopback(e.ports[pod][0]) }
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "etcd-"}}
	require.NoError(tb, e.c.Create(tb.Context(), ns))
	ensembles.Store(ns.Name, e)
	e.owner = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "etcd"}}
	fixture, _ := kubetest.OutdatedSet(ns.Name, "etcd", 3)
	set := &appsv1.StatefulSet{ObjectMeta: e.owner.ObjectMeta, Spec: fixture.Spec}
	set.Spec.UpdateStrategy.Type = strategy
	set.Spec.PodManagementPolicy = management
	set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "etcd", Image: "etcd:1"}, {Name: "sidecar", Image: "sidecar:1"}}
	require.NoError(tb, errors.Join(e.c.Create(tb.Context(), e.owner), e.c.Create(tb.Context(), set)))
	tb.Cleanup(func() {
		assert.NoError(tb, e.c.Delete(context.Background(), set))
		e.await("the end of the processes", func() bool { return locked(e, func() int { return len(e.processes) }) == 0 })
	})
	e.awaitRolledOut()
	return e
}

func loopback(port int) string { return fmt.Sprint("http://127.0.0.1:", port) }

// freePorts keeps below the ports that the system gives to outgoing connections, one of
// which could otherwise take a member's while it restarts.
func freePorts(tb testing.TB) map[string][2]int {
	tb.Helper()
	var free []int
	for port := 20000 + rand.IntN(10000); len(free) < 2*len(members); port++ {
		require.Less(tb, port, 32768)
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			require.NoError(tb, l.Close())
			free = append(free, port)
		}
	}
	ports := map[string][2]int{}
	for i, name := range members {
		ports[name] = [2]int(free[2*i:])
	}
	return ports
}

func locked[T any](e *ensemble, f func() T) T {
	e.mu.Lock()
	defer e.mu.Unlock()
	return f()
}

func (e *ensemble) change(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *ensemble) run(ctx context.Context, pod string, c corev1.Container, ready func(bool)) error {
	if c.Name == "etcd" {
		return e.runEtcd(ctx, pod, c.Image, ready)
	}
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		if c.Image == "sidecar:1" && e.sidecarsFail.Load() {
			return false, errors.New("its certificate has expired")
		}
		ready(true)
		return false, nil
	})
}

func (e *ensemble) runEtcd(ctx context.Context, pod, image string, ready func(bool)) error {
	if image == "etcd:bad" || locked(e, func() bool { return e.refusing[pod] }) {
		return errors.New("etcd does not start")
	}
	var peers []string
	for _, name := range members {
		peers = append(peers, name+"="+loopback(e.ports[name][1]))
	}
	peer := loopback(e.ports[pod][1])
	cmd := exec.CommandContext(ctx, program, "--name", pod, "--data-dir", filepath.Join(e.dir, pod),
		"--listen-client-urls", e.URL(pod), "--advertise-client-urls", e.URL(pod),
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", strings.Join(peers, ","))
	cmd.WaitDelay = 30 * time.Second
	cmd.Cancel = func() error {
		e.change(func() {
			wasServing := e.serving[pod]
			delete(e.serving, pod)
			if wasServing && len(e.serving) < 2 {
				e.tooFew = append(e.tooFew, pod)
			}
		})
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	e.change(func() { e.processes[pod] = cmd.Process })
	probing, stopProbing := context.WithCancel(ctx)
	var probe sync.WaitGroup
	probe.Go(func() { e.probe(probing, pod, ready) })
	err := cmd.Wait()
	stopProbing()
	probe.Wait()
	e.change(func() {
		delete(e.processes, pod)
		delete(e.serving, pod)
	})
	return err
}

// probe calls a member ready once it knows of a leader. The first two of an OrderedReady set
// cannot wait for that, so until three have run it is enough to have started.
func (e *ensemble) probe(ctx context.Context, pod string, ready func(bool)) {
	_, err := os.Stat(filepath.Join(e.dir, members[2], "member"))
	if err != nil && pod != members[2] {
		ready(true)
	}
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		status, err := e.Status(ctx, pod)
		if err != nil || status.Leader == 0 {
			return false, nil
		}
		e.change(func() { e.serving[pod] = true })
		ready(true)
		return true, nil
	})
}

// crash kills a member, and keeps it from starting until mend is called.
func (e *ensemble) crash(pod string) (mend func()) {
	e.change(func() {
		e.refusing[pod] = true
		delete(e.serving, pod)
		assert.NoError(e, e.processes[pod].Kill())
	})
	return func() { e.change(func() { delete(e.refusing, pod) }) }
}

func (e *ensemble) await(what string, holds func() bool) {
	e.Helper()
	require.Eventually(e, holds, 3*time.Minute, 50*time.Millisecond, what)
}

func (e *ensemble) set() *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{}
	assert.NoError(e, e.c.Get(context.Background(), client.ObjectKeyFromObject(e.owner), set))
	return set
}

func (e *ensemble) pod(name string) *corev1.Pod {
	pod := &corev1.Pod{}
	assert.NoError(e, client.IgnoreNotFound(e.c.Get(e.Context(), client.ObjectKey{Namespace: e.owner.Namespace, Name: name}, pod)))
	return pod
}

func (e *ensemble) ship(container, image string) {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":%q,"image":%q}]}}}}`, container, image)
	require.NoError(e, e.c.Patch(e.Context(), e.set(), client.RawPatch(types.StrategicMergePatchType, patch)))
}

func (e *ensemble) awaitRolledOut() {
	e.Helper()
	e.await("the rollout", func() bool {
		set := e.set()
		counted := set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedReplicas == 3 && set.Status.ReadyReplicas == 3
		return counted && locked(e, func() int { return len(e.serving) }) == 3
	})
}

// term counts the elections so far, hand-overs included.
func (e *ensemble) term() (term uint64) {
	for _, name := range members {
		status, _ := e.Status(e.Context(), name) // One that answers is enough.
		term = max(term, status.Term)
	}
	return term
}

// operate reconciles until ctx ends. It returns the latest result, and a wait for its end.
func (e *ensemble) operate(ctx context.Context, c client.Client) (latest func() kube.RolloutResult, ended func()) {
	var result atomic.Pointer[kube.RolloutResult]
	result.Store(&kube.RolloutResult{})
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			owner := e.owner.DeepCopy()
			if c.Get(ctx, client.ObjectKeyFromObject(owner), owner) == nil {
				// An error is tried again, as in a reconciler.
				rolled, _ := etcd.Roller(kube.API{Client: c, Reader: c}, e.Gateway, members).Roll(ctx, owner, rollout.Policy{}, e.set())
				result.Store(&rolled)
			}
		}, 100*time.Millisecond)
	})
	e.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return func() kube.RolloutResult { return *result.Load() }, running.Wait
}
