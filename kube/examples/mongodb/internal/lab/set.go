package lab

import (
	"cmp"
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
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/examples/mongodb"
)

// Set is the processes of one replica set. Their data outlives the pods.
type Set struct {
	// Key names its MongoDB.
	Key   client.ObjectKey
	Hosts []string

	lab *Lab

	mu        sync.Mutex
	processes map[string]*os.Process
	versions  map[string]string // of the members that listen
	refused   string            // the pod that does not start
	fewest    int
}

// NewSet creates a MongoDB on 6.0, in a namespace of its own.
func (l *Lab) NewSet(ctx context.Context) (*Set, error) {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "mongodb-"}}
	if err := l.Admin.Create(ctx, ns); err != nil {
		return nil, err
	}
	s := &Set{
		Key: client.ObjectKey{Namespace: ns.Name, Name: "db"}, Hosts: freeHosts(), lab: l,
		processes: map[string]*os.Process{}, versions: map[string]string{},
	}
	l.sets.Store(ns.Name, s)
	return s, l.Admin.Create(ctx, &mongodb.MongoDB{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: s.Key.Name},
		Spec:       mongodb.Spec{Version: "6.0", VolumeSize: resource.MustParse("1Gi")},
	})
}

// freeHosts keeps below the ports that the system gives to outgoing connections, one of which
// could otherwise take a member's while it restarts.
func freeHosts() (hosts []string) {
	for port := 20000 + rand.IntN(10000); len(hosts) < 3 && port < 32768; port++ {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && l.Close() == nil {
			hosts = append(hosts, l.Addr().String())
		}
	}
	return hosts
}

// Edit merges a JSON object into the spec.
func (s *Set) Edit(ctx context.Context, spec string) error {
	db := &mongodb.MongoDB{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: s.Key.Name}}
	return s.lab.Admin.Patch(ctx, db, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
}

// Condition returns a condition as "Status: message", or "" if it is not about the present spec.
func (s *Set) Condition(ctx context.Context, kind string) string {
	db := &mongodb.MongoDB{}
	err := s.lab.Admin.Get(ctx, s.Key, db)
	c := meta.FindStatusCondition(db.Status.Conditions, kind)
	if err != nil || c == nil || c.ObservedGeneration != db.Generation {
		return ""
	}
	return string(c.Status) + ": " + c.Message
}

// Await waits up to five minutes.
func Await(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
}

// Versions returns what each member runs, with "-" for one that does not listen.
func (s *Set) Versions() (versions []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.Hosts {
		versions = append(versions, cmp.Or(s.versions[fmt.Sprint(s.Key.Name, "-", i)], "-"))
	}
	return versions
}

// Fewest returns how few members have listened at once since the last call.
func (s *Set) Fewest() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	fewest := s.fewest
	s.fewest = len(s.versions)
	return fewest
}

// Break kills a pod's process, and keeps it from starting until another pod, or "", is named.
func (s *Set) Break(pod string) {
	s.change(func() {
		s.refused = pod
		if p := s.processes[pod]; p != nil {
			_ = p.Kill() // It may have ended by itself.
		}
	})
}

// Remove deletes the MongoDB, and waits until its processes have ended.
func (s *Set) Remove(ctx context.Context) error {
	name := metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: s.Key.Name}
	errOwner := s.lab.Admin.Delete(ctx, &mongodb.MongoDB{ObjectMeta: name})
	errSet := client.IgnoreNotFound(s.lab.Admin.Delete(ctx, &appsv1.StatefulSet{ObjectMeta: name}))
	return errors.Join(errOwner, errSet, Await(ctx, func() (ended bool) {
		s.change(func() { ended = len(s.processes) == 0 })
		return ended
	}), os.RemoveAll(filepath.Join(s.lab.dir, s.Key.Namespace)))
}

func (s *Set) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.fewest = min(s.fewest, len(s.versions))
}

// run is a pod's container. Of its arguments it takes only the set's name.
func (s *Set) run(ctx context.Context, pod string, c corev1.Container, ready func(bool)) error {
	host := s.Hosts[pod[len(pod)-1]-'0']
	data := filepath.Join(s.lab.dir, s.Key.Namespace, pod)
	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, s.lab.programs[c.Image], c.Args[0], "--dbpath="+data, "--logpath="+data+".log", "--logappend",
		"--bind_ip=127.0.0.1", "--port="+strings.TrimPrefix(host, "127.0.0.1:"), "--nounixsocket", "--wiredTigerCacheSizeGB=0.25", "--oplogSize=50",
		"--setParameter=diagnosticDataCollectionEnabled=false", "--setParameter=shutdownTimeoutMillisForSignaledShutdown=1000")
	cmd.WaitDelay = time.Minute
	cmd.Cancel = func() error {
		s.change(func() { delete(s.versions, pod) })
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	err := errors.New("it does not start")
	s.change(func() {
		if s.refused != pod && cmd.Path != "" {
			err = cmd.Start()
		}
		if err == nil {
			s.processes[pod] = cmd.Process
		}
	})
	if err != nil {
		return err
	}

	probing, stopProbing := context.WithCancel(ctx)
	var probe sync.WaitGroup
	probe.Go(func() {
		if Await(probing, func() bool { return listens(host) }) == nil {
			s.change(func() { s.versions[pod] = strings.TrimPrefix(c.Image, "mongo:") })
			ready(true)
		}
	})
	err = cmd.Wait()
	stopProbing()
	probe.Wait()
	s.change(func() {
		delete(s.processes, pod)
		delete(s.versions, pod)
	})
	return err
}

func listens(host string) bool {
	conn, err := net.DialTimeout("tcp", host, time.Second)
	return err == nil && conn.Close() == nil
}
