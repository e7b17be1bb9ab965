package roll

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/podstate"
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

// Members is kube.Roller.Members.
func (r Roller) Members(ctx context.Context, sets StatefulSets) ([]rollout.Member, error) {
	if err := cmp.Or(r.validate(), sets.validate(nil)); err != nil {
		return nil, err
	}
	stored, err := sets.stored(ctx, r.API)
	if err != nil {
		return nil, err
	}
	seen := r.snapshot()
	if err := stored.read(ctx, r.API.Reader, nil, &seen); err != nil {
		return nil, err
	}
	return seen.Members, nil
}

func (r Roller) validate() error {
	if r.DownAfter < 0 || r.StalledAfter < 0 || r.DeleteTimeout < 0 {
		return refuse.Invalid("Roller needs a DownAfter, a StalledAfter and a DeleteTimeout that are not negative")
	}
	return r.API.Validate()
}

// snapshot returns one of this moment, without pods.
func (r Roller) snapshot() podstate.Snapshot {
	return podstate.Snapshot{Now: r.API.Now(), DownAfter: cmp.Or(r.DownAfter, 10*time.Minute)}
}
