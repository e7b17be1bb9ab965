package kube

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/predicates"
)

// InstalledBundle returns the bundle recorded on obj, for a query: by
// [API.InstallBundle], or else by OLM v1. It is nil if none is recorded, and an
// error if the record is broken.
func InstalledBundle(obj client.Object) (*predicates.Installed, error) {
	installed, err := predicates.ParseInstalled(obj.GetAnnotations())
	if errors.Is(err, predicates.ErrNotRecorded) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &installed, nil
}

// InstallBundle calls install, and records b on obj only if that succeeds. On
// success obj is as stored. A record of OLM v1 stays on it, but ours wins.
//
// The record on the server must be the one on obj, both before and after install.
// Otherwise b was chosen on stale facts, and the error wraps [ErrRaced].
//
// RBAC: get and patch on obj's resource.
func (a API) InstallBundle(ctx context.Context, obj client.Object, b *predicates.Bundle, install func(context.Context) error) error {
	record := b.Installed().Annotations()
	if _, err := predicates.ParseInstalled(record); err != nil {
		return err
	}
	if err := a.inner().Validate(); err != nil {
		return err
	}
	current := func() (client.Object, error) {
		stored, err := apiclient.Fresh(ctx, a.inner(), obj)
		if err != nil {
			return nil, err
		}
		return stored, checkSameRecord(stored, obj)
	}
	if _, err := current(); err != nil {
		return err
	}
	if err := install(ctx); err != nil {
		return err
	}
	return apiclient.OnConflict(func() error {
		stored, err := current()
		if err == nil {
			err = a.inner().Patch(ctx, stored, func() { apiclient.Annotate(stored, record) })
		}
		if err == nil {
			apiclient.Overwrite(obj, stored)
		}
		return err
	})
}

// checkSameRecord returns [ErrRaced] unless stored is obj and has the same record,
// whoever wrote it. A broken record is the same only as one with the same fault.
func checkSameRecord(stored, obj client.Object) error {
	now, nowErr := predicates.ParseInstalled(stored.GetAnnotations())
	before, beforeErr := predicates.ParseInstalled(obj.GetAnnotations())
	switch {
	case stored.GetUID() == obj.GetUID() && now == before && fmt.Sprint(nowErr) == fmt.Sprint(beforeErr):
		return nil
	case nowErr != nil:
		// Only as text: ErrNotRecorded would tell the caller to do a first install.
		return fmt.Errorf("%w: %s", ErrRaced, nowErr.Error())
	}
	return fmt.Errorf("%w: the installed version is now %q", ErrRaced, now.Version)
}
