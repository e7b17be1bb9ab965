// Package lab runs the operator on a local API server, with a real mongod for each pod, for the
// tests and the demo. All of it listens on 127.0.0.1 only.
package lab

import (
	"context"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/examples/mongodb"
	"github.com/upgradekit/upgradekit/kube/examples/mongodb/config"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/semverx"
)

// Broken is a release on offer that does not start.
const Broken = "7.0.0"

const operatorUser = "mongodb-operator"

// Lab is a cluster with the operator's CRD, role and webhook.
type Lab struct {
	Admin client.Client

	cluster  *kubetest.Cluster
	webhook  *httptest.Server
	dir      string
	programs map[string]string // by image
	releases []semverx.Version
	sets     sync.Map // from namespace to *Set
}

// Start fetches the binaries if they are not cached. After an error there is nothing to stop.
func Start(ctx context.Context) (_ *Lab, err error) {
	l := &Lab{programs: map[string]string{}, releases: []semverx.Version{semverx.MustParse(Broken)}}
	for _, version := range []string{"6.0.16", "7.0.34", "8.0.23"} {
		l.releases = append(l.releases, semverx.MustParse(version))
		l.programs["mongo:"+version], err = binaries.Mongod(ctx, version)
		if err != nil {
			return nil, err
		}
	}
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context) error {
	assets, err := binaries.Find(ctx)
	if err != nil {
		return err
	}
	l.dir, err = os.MkdirTemp("", "mongodb-lab")
	if err != nil {
		return err
	}
	if err := os.CopyFS(l.dir, config.Files); err != nil {
		return err
	}
	l.cluster, err = kubetest.Start(ctx, kubetest.Options{
		CRDs: []string{l.dir}, Scheme: mongodb.NewScheme(), Assets: assets, RealLimits: true,
		Run: func(ctx context.Context, pod *corev1.Pod, c corev1.Container, ready func(bool)) error {
			set, _ := l.sets.Load(pod.Namespace)
			return set.(*Set).run(ctx, pod.Name, c, ready)
		},
	})
	if err != nil {
		return err
	}
	l.Admin = l.cluster.API.Client
	return l.install(ctx)
}

func (l *Lab) install(ctx context.Context) error {
	handler, err := mongodb.Webhook(l.releases)
	if err != nil {
		return err
	}
	l.webhook = httptest.NewTLSServer(handler)
	role, hook := &rbacv1.ClusterRole{}, &registrationv1.ValidatingWebhookConfiguration{}
	if err := errors.Join(read("role.yaml", role), read("webhook.yaml", hook)); err != nil {
		return err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.webhook.Certificate().Raw})
	hook.Webhooks[0].ClientConfig = registrationv1.WebhookClientConfig{URL: &l.webhook.URL, CABundle: certificate}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: role.ObjectMeta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorUser}},
	}
	return errors.Join(l.Admin.Create(ctx, role), l.Admin.Create(ctx, binding), l.Admin.Create(ctx, hook))
}

func read(file string, into client.Object) error {
	data, err := config.Files.ReadFile(file)
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict(data, into)
}

// Stop ends all processes, and removes their files.
func (l *Lab) Stop() (err error) {
	if l.cluster != nil {
		err = l.cluster.Stop()
	}
	if l.webhook != nil {
		l.webhook.Close()
	}
	return errors.Join(err, os.RemoveAll(l.dir))
}

// Operate runs an operator for this set until ctx ends, with only the example's role. wrap is optional.
func (s *Set) Operate(ctx context.Context, wrap func(http.RoundTripper) http.RoundTripper) error {
	user := rest.CopyConfig(s.lab.cluster.Config)
	user.Impersonate.UserName = operatorUser
	user.Wrap(wrap)
	mgr, err := ctrl.NewManager(user, ctrl.Options{
		Scheme:     mongodb.NewScheme(),
		Cache:      ctrlcache.Options{DefaultNamespaces: map[string]ctrlcache.Config{s.Key.Namespace: {}}},
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: ptr.To(true)},
	})
	if err != nil {
		return err
	}
	host := func(_ *mongodb.MongoDB, ordinal int) string { return s.Hosts[ordinal] }
	if err := mongodb.Setup(mgr, mongodb.Options{Releases: s.lab.releases, Host: host}); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
