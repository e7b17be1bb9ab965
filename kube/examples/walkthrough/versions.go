package walkthrough

import (
	"context"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

var releases = []semverx.Version{semverx.MustParse("4.2.1"), semverx.MustParse("5.0.3")}

func (r *CacheReconciler) setUpUpgrader() error {
	rules := route.Policy{Rules: []route.Rule{route.MaxMajors(1)}}
	flow, err := workflow.New(
		workflow.Config[*Cache]{Next: rules.Next(releases...), Runs: r.runs},
		workflow.Phase[*Cache]{Name: "servers", Moves: "servers"},
	)
	r.upgrader = kube.Upgrader[*Cache]{API: r.api, Workflow: flow, Initial: r.initial}
	return err
}

var tag = regexp.MustCompile(`(:[\w.-]+)?(@.*)?$`)

func imageOf(c *Cache, version string) string {
	return tag.ReplaceAllLiteralString(c.Spec.Image, ":"+version)
}

func (r *CacheReconciler) runs(ctx context.Context, c *Cache, _, version string) error {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name}}
	return r.api.Runs(ctx, set, imageOf(c, version))
}

func (r *CacheReconciler) initial(ctx context.Context, c *Cache) (workflow.State, error) {
	if c.Status.Upgrade != "" {
		return workflow.ParseState(c.Status.Upgrade)
	}
	set := &appsv1.StatefulSet{}
	err := r.api.Reader.Get(ctx, client.ObjectKeyFromObject(c), set)
	if apierrors.IsNotFound(err) { // A first install.
		if !slices.ContainsFunc(releases, func(v semverx.Version) bool { return v.String() == c.Spec.Version }) {
			return workflow.State{}, upgradekit.Refuse("NotOffered", "want one of the versions %s", releases)
		}
		return workflow.Start(c.Spec.Version), nil
	}
	if err != nil {
		return workflow.State{}, err
	}
	running, err := semverx.ParseImageTag(set.Spec.Template.Spec.Containers[0].Image)
	return workflow.Start(running.String()), err
}

func (r *CacheReconciler) upgrade(ctx context.Context, cache, view *Cache) (kube.UpgradeResult, error) {
	if cache.Spec.Version == "" && cache.Status.Upgrade == "" {
		return kube.UpgradeResult{}, nil // It still goes by spec.image.
	}
	upgraded, err := r.upgrader.Reconcile(ctx, cache, cache.Spec.Version)
	if err != nil {
		return upgraded, err
	}
	view.Spec.Image = imageOf(cache, upgraded.State.Version("servers"))
	return upgraded, r.api.PatchStatus(ctx, cache, func() {
		cache.Status.Upgrade = upgraded.State.String()
		kube.SetProgress(&cache.Status.Conditions, cache.Generation, upgraded.Condition())
	})
}
