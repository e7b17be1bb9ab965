package kube

import (
	"github.com/upgradekit/upgradekit/kube/internal/losses"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
)

const annotationPrefix = "upgradekit.github.io/"

// AllowLossAnnotation is set by people, to the paths in an object that a migration may
// lose, with commas. See [Migrator.AllowLoss].
const AllowLossAnnotation = losses.Annotation

// The annotations of an [Upgrader].
const (
	// UpgradeAnnotation has the text of the workflow's state. Keep it out of git.
	UpgradeAnnotation = annotationPrefix + "upgrade"
	// SkipPhasesAnnotation is set by people, to the names of phases, with commas.
	SkipPhasesAnnotation = annotationPrefix + "skip-phases"
)

// The annotations on the owner of the pods. [Roller] writes all but the first, as
// lists that are sorted by name and joined with commas. A pod outside the owner's
// namespace is named NAMESPACE/NAME.
//
// Several calls can share an owner. Each takes the entries whose names differ from
// its own pods' only in the final number, so two calls of [Roller.RollPods] need
// different prefixes.
const (
	// DisabledGuardsAnnotation is set by people, to guard names with commas, or "*".
	DisabledGuardsAnnotation = rollstate.DisabledGuardsAnnotation
	// FullRestartAnnotation has the names of the StatefulSets of a full restart,
	// while that is under way.
	FullRestartAnnotation = rollstate.FullRestartAnnotation
	// FullRestartPodsAnnotation has NAME=UID for each pod that the full restart is for.
	// The server's 256 KiB for annotations hold about 4,000 of them.
	FullRestartPodsAnnotation = rollstate.FullRestartPodsAnnotation
	// PreparedAnnotation has the names of the pods that were prepared, and are not
	// yet released.
	PreparedAnnotation = rollstate.PreparedAnnotation
	// MissingSinceAnnotation has NAME=TIME for each missing pod, in RFC 3339.
	MissingSinceAnnotation = rollstate.MissingSinceAnnotation
)
