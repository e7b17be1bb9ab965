package apiclient

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upgradekit/upgradekit/migrate"
)

// Classify wraps an error of the server in the sentinel that migrate acts on.
func Classify(err error) error {
	switch {
	case apierrors.IsConflict(err):
		return fmt.Errorf("%w: %w", migrate.ErrConflict, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", migrate.ErrGone, err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		return fmt.Errorf("%w: %w", migrate.ErrRejected, withoutObject(err))
	}
	return err
}

// withoutObject shortens the server's complaint about unknown fields. That quotes
// the whole object, which belongs in no condition or event.
func withoutObject(err error) error {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return err
	}
	start := strings.LastIndex(status.ErrStatus.Message, "strict decoding error: ")
	if start < 0 {
		return err
	}
	short := *status
	short.ErrStatus.Message = status.ErrStatus.Message[start:] + "; apply the CRD of this release"
	return &short
}

// IsRefusal reports whether the server has judged a request, and said no.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}
