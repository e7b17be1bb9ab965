package roll

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
)

// readOwner reads the owner from the server. It makes sure that the spec which the policy
// came from, and the annotation that disables guards, are still the owner's.
func (c Call) readOwner(ctx context.Context) (client.Object, error) {
	stored, err := apiclient.Fresh(ctx, c.API, c.Owner)
	if err != nil {
		return nil, fmt.Errorf("reading the owner: %w", err)
	}
	const disabled = rollstate.DisabledGuardsAnnotation
	sameSpec := stored.GetUID() == c.Owner.GetUID() && stored.GetGeneration() == c.Owner.GetGeneration()
	sameGuards := stored.GetAnnotations()[disabled] == c.Owner.GetAnnotations()[disabled]
	if !sameSpec || !sameGuards {
		return nil, fmt.Errorf("the owner %w", errStale)
	}
	return stored, nil
}

// record makes the edits: on the owner, in one write or none, or else in memory.
func (c Call) record(ctx context.Context, facts *rollstate.Facts, edits ...rollstate.Edit) error {
	var onOwner []rollstate.Edit
	for _, e := range edits {
		if c.isRemembered(e.Annotation) {
			c.remember(facts, e)
		} else {
			onOwner = append(onOwner, e)
		}
	}
	err := c.write(ctx, facts, onOwner)
	// A program without Release need not have the permission to patch its owner.
	onlyPrepared := len(onOwner) == 1 && onOwner[0].Annotation == rollstate.PreparedAnnotation
	if apiclient.IsRefusal(err) && c.Release == nil && onlyPrepared {
		c.remember(facts, onOwner[0])
		return nil
	}
	return err
}

func (c Call) write(ctx context.Context, facts *rollstate.Facts, edits []rollstate.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	edit := func(owner client.Object) { owner.SetAnnotations(rollstate.Apply(owner.GetAnnotations(), edits...)) }
	return apiclient.OnConflict(func() error {
		stored, err := c.readOwner(ctx)
		if err != nil {
			return err
		}
		if err := c.API.PatchBoth(ctx, stored, c.Owner, edit); err != nil {
			return fmt.Errorf("recording the rollout on its owner: %w", err)
		}
		facts.Annotations = c.recall(stored.GetAnnotations())
		return nil
	})
}
