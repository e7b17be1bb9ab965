package roll

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// Roller has the settings of a kube.Roller.
type Roller struct {
	API           apiclient.API
	DownAfter     time.Duration
	Prepare       func(ctx context.Context, owner client.Object, pods []*corev1.Pod) error
	ReadyToGo     func(ctx context.Context, owner client.Object, pod *corev1.Pod) error
	Observe       func(ctx context.Context, owner client.Object, o *Observation) error
	Release       func(ctx context.Context, owner client.Object, pod *corev1.Pod) error
	Evict         bool
	StalledAfter  time.Duration
	DeleteTimeout time.Duration
}

// Observation is kube.Observation.
type Observation struct {
	Members []rollout.Member
	Pods    map[string]*corev1.Pod
	Policy  rollout.Policy
}

// Pods is kube.Pods.
type Pods struct {
	Namespace string
	Selector  labels.Selector
	Want      []rollout.Member
	Outdated  func(*corev1.Pod) bool
}

// RolloutResult is kube.RolloutResult.
type RolloutResult struct {
	Status       rollout.Status
	Why          string
	Deleted      []string
	Held         map[string][]rollout.Hold
	Warnings     []rollout.Hold
	RequeueAfter time.Duration
	Members      []rollout.Member
}

// The annotations on the owner, which package kube describes.
const (
	DisabledGuardsAnnotation  = "upgradekit.github.io/disabled-guards"
	FullRestartAnnotation     = "upgradekit.github.io/full-restart"
	FullRestartPodsAnnotation = "upgradekit.github.io/full-restart-pods"
	PreparedAnnotation        = "upgradekit.github.io/prepared"
	MissingSinceAnnotation    = "upgradekit.github.io/missing-since"
)

// Roll is kube.Roller.Roll.
func (r Roller) Roll(ctx context.Context, owner client.Object, policy rollout.Policy, sets ...*appsv1.StatefulSet) (RolloutResult, error) {
	a := &attempt{Roller: r, owner: owner, policy: policy, source: statefulSets(sets)}
	return a.run(ctx)
}

// RestartAll is kube.Roller.RestartAll.
func (r Roller) RestartAll(ctx context.Context, owner client.Object, policy rollout.Policy, sets ...*appsv1.StatefulSet) (RolloutResult, error) {
	a := &attempt{Roller: r, owner: owner, policy: policy, source: statefulSets(sets), full: true}
	return a.run(ctx)
}

// RollPods is kube.Roller.RollPods.
func (r Roller) RollPods(ctx context.Context, owner client.Object, policy rollout.Policy, pods Pods) (RolloutResult, error) {
	a := &attempt{Roller: r, owner: owner, policy: policy, source: ownPods{Pods: pods, owner: owner}}
	return a.run(ctx)
}

// Members is kube.Roller.Members.
func (r Roller) Members(ctx context.Context, sets ...*appsv1.StatefulSet) ([]rollout.Member, error) {
	if err := r.validate(statefulSets(sets)); err != nil {
		return nil, err
	}
	stored, err := statefulSets(sets).stored(ctx, r.API)
	if err != nil {
		return nil, err
	}
	seen, err := stored.read(ctx, r.API.Reader, r.downAfter())
	return seen.members, err
}

func (r Roller) validate(s source) error {
	if r.DownAfter < 0 || r.StalledAfter < 0 || r.DeleteTimeout < 0 {
		return refuse.Invalid("Roller needs a DownAfter, a StalledAfter and a DeleteTimeout that are not negative")
	}
	return cmp.Or(s.validate(), r.API.Validate())
}

func (r Roller) downAfter() time.Duration { return cmp.Or(r.DownAfter, 10*time.Minute) }
