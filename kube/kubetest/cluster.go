package kubetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
)

var (
	// ErrNoServer is for binaries that lack etcd or kube-apiserver. Its reason is
	// "NoServer".
	ErrNoServer = upgradekit.Refuse("NoServer", "there is no etcd or no kube-apiserver")
	// ErrNoControllers is for binaries that would do without [Options.Pods], but
	// lack kube-controller-manager. Its reason is "NoControllers".
	ErrNoControllers = upgradekit.Refuse("NoControllers", "there is no kube-controller-manager")
)

const (
	getServer = "set Options.Assets or KUBEBUILDER_ASSETS to a folder with both, such as the one that " +
		`"go run sigs.k8s.io/controller-runtime/tools/setup-envtest@latest use -p path" prints`
	getControllers = "setup-envtest has none, so add it from a Kubernetes server release, or use DIR/bin after " +
		`"micromamba create -p DIR -c conda-forge kubernetes-server etcd"`
)

// startTimeout is for each stage of a start. It is far more than a busy machine needs.
const startTimeout = 2 * time.Minute

// Options says what [Start] runs.
type Options struct {
	// CRDs has the files or folders of the CustomResourceDefinitions to install.
	// Of a folder, the .yaml, .yml and .json files are read, and no subfolder.
	// Objects of other kinds are skipped, but each path must hold a CRD.
	//
	// A file is YAML or JSON, with "---" between documents, in UTF-8 or in UTF-16
	// with a byte order mark. A List counts as its items, so the output of
	// "kubectl get crd -o yaml" works. It is [kube.ErrInvalid] if a document is
	// malformed or has no kind, or if a CRD has an unknown field, is defined twice
	// or is refused by the server.
	//
	// A CRD's conversion webhook is removed, as nothing here would serve it. The
	// server then converts between versions by changing apiVersion alone. To test
	// a webhook, serve it yourself and patch the CRD after Start.
	CRDs []string
	// Scheme has the types of the cluster's client. Nil means client-go's.
	Scheme *runtime.Scheme
	// Assets is the folder with etcd, kube-apiserver and, for Pods,
	// kube-controller-manager. Only if it is "" is $KUBEBUILDER_ASSETS used.
	Assets string
	// Pods also runs the real StatefulSet, garbage collector and disruption
	// controllers, and a stand-in for the kubelet. That runs no container. It makes
	// each new pod ready after a moment, unless the pod's first image has "broken"
	// in its name: then the pod reports CrashLoopBackOff.
	Pods bool
	// Run, if set, is each container of each pod. It blocks while the container runs, and
	// calls ready as a readiness probe would. Its context ends when the pod is deleted, and
	// the pod is Terminating until it returns. If it returns sooner, that is a crash: it is
	// called again after a back-off of up to eight seconds, and the pod's status says what a
	// kubelet's would. A panic in it ends the test binary.
	//
	// Run implies Pods, and adds the controllers of Deployments and Jobs. An init container,
	// or a Job's, that returns nil has succeeded.
	Run func(ctx context.Context, pod *corev1.Pod, container corev1.Container, ready func(bool)) error
	// RealLimits holds each controller to 20 requests a second, as in a real cluster.
	// Otherwise they get 200, which makes tests faster and hides races with them.
	RealLimits bool
}

// Cluster is a real API server on 127.0.0.1. Get one from [Start]. Its methods are
// safe for concurrent use.
type Cluster struct {
	// Config is an administrator's, and has no rate limit.
	Config *rest.Config
	// API has one client as both Client and Reader. That is a [client.WithWatch]
	// made from Config, without a cache. Events is nil.
	API kube.API
	// Kubeconfig is the path of a file with Config, for an operator in its own process.
	Kubeconfig string

	kubelet kubelet

	mu       sync.Mutex
	cleanups []func() error // in the order of the start
}

// Start starts a cluster, which runs until [Cluster.Stop]. It downloads nothing:
// missing binaries give [ErrNoServer] or [ErrNoControllers], with a way to get
// them. A path in o.CRDs that cannot be used gives [kube.ErrInvalid].
//
// The context bounds only the start. If it ends while the server is coming up,
// Start lets that stage finish, so as to stop it cleanly. After an error there is
// nothing left to stop.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	o.Pods = o.Pods || o.Run != nil
	crds, err := readCRDs(o.CRDs)
	if err != nil {
		return nil, err
	}
	bin, err := findPrograms(o)
	if err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := c.start(ctx, o, bin, crds); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends the cluster's processes and removes their files. Later calls do nothing.
// Without a call, as after a panic, the processes outlive the test binary.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}

func (c *Cluster) onStop(cleanup func() error) { c.cleanups = append(c.cleanups, cleanup) }

func (c *Cluster) start(ctx context.Context, o Options, bin programs, crds []*definition) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Left to choose its own folders, envtest keeps them after a failed start.
	dir, err := os.MkdirTemp("", "kubetest")
	if err != nil {
		return err
	}
	c.onStop(func() error { return os.RemoveAll(dir) })

	env := environment(bin, dir)
	c.onStop(env.Stop)
	c.Config, err = env.Start()
	if err != nil {
		return fmt.Errorf("starting etcd and kube-apiserver: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.Config.QPS = -1

	// As part of env.Start, this would point conversions at a port that nobody serves.
	_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: startTimeout})
	if err != nil {
		return refuse(kube.ErrInvalid, "Options.CRDs: %w", err)
	}
	admin, err := client.NewWithWatch(c.Config, client.Options{Scheme: o.Scheme})
	if err != nil {
		return err
	}
	// The user's scheme may lack pods.
	builtin, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	c.API = kube.API{Client: admin, Reader: admin, Discovery: builtin.Discovery()}
	c.Kubeconfig = filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		return err
	}
	if !o.Pods {
		return ctx.Err()
	}
	c.startKubelet(builtin, o)
	return c.startControllers(ctx, builtin, bin.controllers, o)
}

// environment sets each path itself, or envtest would prefer environment variables.
func environment(bin programs, dir string) *envtest.Environment {
	server := &envtest.APIServer{Path: bin.server, CertDir: dir}
	server.Configure().Set("advertise-address", "127.0.0.1")
	return &envtest.Environment{
		ControlPlane: envtest.ControlPlane{
			APIServer: server,
			Etcd:      &envtest.Etcd{Path: bin.etcd, DataDir: filepath.Join(dir, "etcd")},
		},
		UseExistingCluster:       ptr.To(false),
		ControlPlaneStartTimeout: startTimeout,
	}
}

// programs has the paths of the binaries.
type programs struct{ etcd, server, controllers string }

func findPrograms(o Options) (programs, error) {
	dir := cmp.Or(o.Assets, os.Getenv("KUBEBUILDER_ASSETS"))
	if dir == "" {
		return programs{}, refuse(ErrNoServer, "%s", getServer)
	}
	// In ".", a program's path would be a bare name, which is sought in $PATH.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return programs{}, err
	}
	var bin programs
	bin.etcd, err = exec.LookPath(filepath.Join(dir, "etcd"))
	if err != nil {
		return programs{}, refuse(ErrNoServer, "%w; %s", err, getServer)
	}
	bin.server, err = exec.LookPath(filepath.Join(dir, "kube-apiserver"))
	if err != nil {
		return programs{}, refuse(ErrNoServer, "%w; %s", err, getServer)
	}
	if !o.Pods {
		return bin, nil
	}
	bin.controllers, err = exec.LookPath(filepath.Join(dir, "kube-controller-manager"))
	if err != nil {
		return programs{}, refuse(ErrNoControllers, "%w; %s", err, getControllers)
	}
	return bin, nil
}

// refuse returns "sentinel: detail", with the sentinel's reason.
func refuse(sentinel error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", sentinel, fmt.Errorf(format, args...))
}
