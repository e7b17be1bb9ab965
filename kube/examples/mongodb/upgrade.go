package mongodb

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

// members is the name of the one workload.
const members = "members"

// product is what the phases act on: a cluster, or a model of one.
type product interface {
	survey(ctx context.Context, db *MongoDB) replicaSet
	podsRun(ctx context.Context, db *MongoDB, version string) error
	setFeatureVersion(ctx context.Context, db *MongoDB, primary member, series string) error
}

type phases struct{ product }

// newFlow follows MongoDB's pages on upgrading a replica set. A member starts only on the
// series of the feature version, or on the next one.
func newFlow(on product, releases []semverx.Version) (*workflow.Workflow[*MongoDB], error) {
	p := phases{on}
	policy := route.Policy{Rules: []route.Rule{route.MaxMajors(1)}, Rollback: semverx.LevelPatch}
	return workflow.New(workflow.Config[*MongoDB]{Next: policy.Next(releases...), Runs: p.runs},
		workflow.Phase[*MongoDB]{Name: "healthy", Do: p.checkHealth},
		workflow.Phase[*MongoDB]{Name: members, Moves: members},
		workflow.Phase[*MongoDB]{Name: "approval", When: changesSeries, Do: p.awaitApproval},
		workflow.Phase[*MongoDB]{Name: "finalize", When: changesSeries, Do: p.finalize, Commits: true},
	)
}

// series returns "7.0" for "7.0.34".
func series(version string) string {
	v, _ := semverx.Parse(version) // The route has read it before.
	return fmt.Sprintf("%d.%d", v.Major(), v.Minor())
}

func changesSeries(hop workflow.Hop) bool { return series(hop.From) != series(hop.To) }

func waitf(format string, args ...any) error {
	return workflow.Wait(2*time.Second, fmt.Sprintf(format, args...))
}

// healthy waits until all members are in sync, and have that feature version unless it is "".
func (rs replicaSet) healthy(features string) error {
	for _, m := range rs {
		switch {
		case !rs.inSync(m):
			return waitf("%s is not in sync with a primary", m.name)
		case features != "" && m.features != features:
			return waitf("%s has the feature version %q, not %s", m.name, m.features, features)
		}
	}
	return nil
}

func (p phases) checkHealth(ctx context.Context, db *MongoDB, hop workflow.Hop) error {
	return p.survey(ctx, db).healthy(series(hop.From))
}

// runs asks the members too, since a pod is ready before its member has joined.
func (p phases) runs(ctx context.Context, db *MongoDB, _, version string) error {
	if err := p.podsRun(ctx, db, version); err != nil {
		return err
	}
	return p.survey(ctx, db).healthy("")
}

func (p phases) awaitApproval(ctx context.Context, db *MongoDB, hop workflow.Hop) error {
	if db.Spec.FinalizeUpTo != "" {
		approved, err := semverx.Parse(db.Spec.FinalizeUpTo)
		if err != nil || approved.Compare(semverx.MustParse(series(hop.To))) < 0 {
			return workflow.Wait(time.Minute, "to go on for good, set spec.finalizeUpTo to "+series(hop.To))
		}
	}
	return p.runs(ctx, db, members, hop.To) // The approval may have taken days.
}

// finalize does not wait for every member. It cannot be skipped, so a broken one would keep out the patch that cures it.
func (p phases) finalize(ctx context.Context, db *MongoDB, hop workflow.Hop) error {
	primary, found := p.survey(ctx, db).primary()
	switch {
	case !found:
		return waitf("there is no primary")
	case primary.features == series(hop.To):
		return nil
	}
	return p.setFeatureVersion(ctx, db, primary, series(hop.To))
}

// restartPolicy takes one member at a time, keeps two in sync, and takes the primary last.
func restartPolicy(isPrimary, lags rollout.Selector, hasPrimary bool) rollout.Policy {
	var election error
	if !hasPrimary {
		election = upgradekit.Refuse("NoPrimary", "there is no primary")
	}
	return rollout.Policy{Guards: []rollout.Guard{
		rollout.Budget("one-at-a-time", rollout.Count(1), rollout.All),
		rollout.Quorum("majority", rollout.All, lags),
		rollout.After("primary-last", rollout.All, isPrimary),
		rollout.Gate("election", election, rollout.All),
	}}
}

func (r *reconciler) roller(db *MongoDB) kube.Roller {
	return kube.Roller{
		API: r.api,
		Observe: func(ctx context.Context, _ client.Object, o *kube.Observation) error {
			rs := r.survey(ctx, db)
			primary, hasPrimary := rs.primary()
			o.Policy = restartPolicy(func(m rollout.Member) bool { return m.ID == primary.name }, rs.lags, hasPrimary)
			return nil
		},
		Prepare: func(ctx context.Context, _ client.Object, going []*corev1.Pod) error {
			primary, _ := r.survey(ctx, db).primary()
			if !slices.ContainsFunc(going, func(pod *corev1.Pod) bool { return pod.Name == primary.name }) {
				return nil
			}
			return primary.stepDown(ctx)
		},
		// A step-down leaves nothing to undo. Saying so lets the plan choose another pod.
		Release: func(context.Context, client.Object, *corev1.Pod) error { return nil },
	}
}

// savedState returns the record, or its copy in the status.
func savedState(db *MongoDB) (state workflow.State, found bool, err error) {
	state, found, err = kube.UpgradeState(db)
	if found || db.Status.Upgrade == "" {
		return state, found, err
	}
	state, err = workflow.ParseState(db.Status.Upgrade)
	return state, true, err
}

// checkRecord refuses an old record, as an exported manifest brings back, whose version could not start.
func checkRecord(db *MongoDB, version string, rs replicaSet) error {
	var needed []string
	if copied, err := workflow.ParseState(db.Status.Upgrade); err == nil {
		needed = append(needed, series(copied.Version("")))
	}
	for _, m := range rs {
		needed = append(needed, m.features)
	}
	for _, features := range needed {
		if v, err := semverx.Parse(features); err == nil && v.Compare(semverx.MustParse(series(version))) > 0 {
			return upgradekit.Refuse("OldRecord", "%s cannot start on data of %s; remove the annotation %s", version, features, kube.UpgradeAnnotation)
		}
	}
	return nil
}

func (r *reconciler) initial(ctx context.Context, db *MongoDB) (workflow.State, error) {
	if state, found, err := savedState(db); found {
		return state, err
	}
	for i := range size {
		claim := client.ObjectKey{Namespace: db.Namespace, Name: volume + "-" + podName(db, i)}
		switch err := r.api.Reader.Get(ctx, claim, &corev1.PersistentVolumeClaim{}); {
		case err == nil:
			return workflow.State{}, fmt.Errorf(`volume %s has data of an unknown version; set the annotation %s to {"version":…}`, claim.Name, kube.UpgradeAnnotation)
		case !apierrors.IsNotFound(err):
			return workflow.State{}, err
		}
	}
	version, err := releaseOf(db.Spec.Version, r.Releases)
	return workflow.Start(version), err
}

// releaseOf returns the release to install: the highest that is within the wanted version.
func releaseOf(wanted string, releases []semverx.Version) (string, error) {
	within, err := semverx.Parse(wanted)
	if err != nil {
		return "", err
	}
	matches := slices.DeleteFunc(slices.Clone(releases), func(v semverx.Version) bool { return !v.Within(within) })
	if len(matches) == 0 {
		return "", upgradekit.Refuse("NotOffered", "%s is not among the releases %s", within, releases)
	}
	return slices.MaxFunc(matches, semverx.Version.Compare).String(), nil
}
