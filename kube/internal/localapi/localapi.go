// Package localapi runs a real API server, etcd and StatefulSet controller on
// 127.0.0.1, for the tests and the demo. It never reads or writes a kubeconfig of
// the user's.
package localapi

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// ErrNoControllers says that the binaries lack kube-controller-manager.
var ErrNoControllers = errors.New("there is no kube-controller-manager, as setup-envtest has none; install micromamba, or put it in KUBEBUILDER_ASSETS")

// Server is a running API server.
type Server struct {
	// Config is an administrator's, without a rate limit.
	Config *rest.Config

	env         *envtest.Environment
	dir         string
	controllers *exec.Cmd
}

// Start starts etcd and an API server, with the CRDs in some folders.
func Start(ctx context.Context, crdFolders ...string) (*Server, error) {
	return StartWithFlags(ctx, nil, crdFolders...)
}

// StartWithFlags is like [Start], with more flags for kube-apiserver.
func StartWithFlags(ctx context.Context, flags map[string]string, crdFolders ...string) (*Server, error) {
	bin, err := assets(ctx)
	if err != nil {
		return nil, err
	}
	env := &envtest.Environment{
		BinaryAssetsDirectory: bin, CRDDirectoryPaths: crdFolders, ErrorIfCRDPathMissing: true,
		UseExistingCluster: ptr.To(false), ControlPlaneStartTimeout: 2 * time.Minute,
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1")
	for name, value := range flags {
		env.ControlPlane.GetAPIServer().Configure().Set(name, value)
	}
	config, err := env.Start()
	if err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	config.QPS = -1
	return &Server{Config: config, env: env}, nil
}

// StartStatefulSetController starts the real controller, or returns [ErrNoControllers].
func (s *Server) StartStatefulSetController() (err error) {
	if !has(s.env.BinaryAssetsDirectory, "kube-controller-manager") {
		return ErrNoControllers
	}
	if s.dir, err = os.MkdirTemp("", "localapi"); err != nil {
		return err
	}
	kubeconfig := filepath.Join(s.dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, s.env.KubeConfig, 0o600); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(s.env.BinaryAssetsDirectory, "kube-controller-manager"),
		"--kubeconfig", kubeconfig, "--controllers=statefulset", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400")
	if err := cmd.Start(); err != nil {
		return err
	}
	s.controllers = cmd
	return nil
}

// Stop stops everything and removes its files.
func (s *Server) Stop() error {
	if s.controllers != nil {
		_ = s.controllers.Process.Kill() // It may have ended already.
		_ = s.controllers.Wait()         // This reports the kill.
	}
	return errors.Join(s.env.Stop(), os.RemoveAll(s.dir))
}
