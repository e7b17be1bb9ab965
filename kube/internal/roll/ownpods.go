package roll

import (
	"cmp"
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// ownPods is the source of RollPods.
type ownPods struct {
	Pods
	owner client.Object
}

func (p ownPods) namespace() string { return cmp.Or(p.Namespace, p.owner.GetNamespace()) }

func (p ownPods) validate() error {
	if p.Selector == nil || p.Outdated == nil {
		return refuse.Invalid("Pods needs a Selector and an Outdated")
	}
	if p.namespace() == "" {
		return refuse.Invalid("Pods needs a Namespace, as the owner has none")
	}
	seen := map[string]bool{}
	for _, m := range p.Want {
		if faults := validation.IsDNS1123Subdomain(m.ID); len(faults) > 0 {
			return refuse.Invalid("Pods.Want has the ID %.64q, which is no pod's name: %s", m.ID, strings.Join(faults, "; "))
		}
		if seen[m.ID] {
			return refuse.Invalid("Pods.Want has the ID %q twice", m.ID)
		}
		seen[m.ID] = true
	}
	return nil
}

func (ownPods) setNames() []string { return nil }

// namespaceOf also claims a pod that differs from a wanted one only in its number,
// as one that was scaled away does.
func (p ownPods) namespaceOf(pod string) (namespace string, ours bool) {
	for _, m := range p.Want {
		if m.ID == pod || setrules.Stem(pod) != "" && setrules.Stem(pod) == setrules.Stem(m.ID) {
			return p.namespace(), true
		}
	}
	return "", false
}

// current has nothing to check: Want comes from the owner's spec.
func (p ownPods) current(context.Context, apiclient.API) (source, error) { return p, nil }

func (p ownPods) read(ctx context.Context, from client.Reader, downAfter time.Duration) (snapshot, error) {
	pods, err := listControlled(ctx, from, p.owner, p.namespace(), p.Selector)
	if err != nil {
		return snapshot{}, err
	}
	seen := newSnapshot(downAfter)
	seen.add(group{want: p.Want, outdated: p.Outdated}, pods)
	return seen, nil
}
