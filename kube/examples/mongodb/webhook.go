package mongodb

import (
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

// Webhook returns the validating webhook of config/webhook.yaml.
func Webhook(releases []semverx.Version) (http.Handler, error) {
	flow, err := newFlow(nil, releases) // Check calls no phase.
	return admission.WithValidator[*MongoDB](NewScheme(), validator{flow, releases}), err
}

type validator struct {
	flow     *workflow.Workflow[*MongoDB]
	releases []semverx.Version
}

func (v validator) ValidateCreate(_ context.Context, db *MongoDB) (admission.Warnings, error) {
	if _, restored, err := savedState(db); restored {
		return nil, err
	}
	_, err := releaseOf(db.Spec.Version, v.releases)
	return nil, err
}

func (v validator) ValidateUpdate(ctx context.Context, old, db *MongoDB) (admission.Warnings, error) {
	if db.Spec.Version == old.Spec.Version {
		return nil, nil // Other edits, such as removing a finalizer, must always pass.
	}
	state, recorded, err := savedState(old)
	if err != nil {
		return nil, err
	}
	if !recorded {
		return v.ValidateCreate(ctx, db)
	}
	return nil, v.flow.Check(state, db.Spec.Version)
}

func (validator) ValidateDelete(context.Context, *MongoDB) (admission.Warnings, error) {
	return nil, nil
}
