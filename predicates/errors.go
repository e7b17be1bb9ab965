package predicates

import "github.com/upgradekit/upgradekit"

// Every error of this package wraps one of these. Its reason, as read by
// [upgradekit.Reason], is the name without "Err", or a more exact one.
//
// The predicates' reasons are OtherPackage, OtherChannel, OutOfRange, Deprecated and
// Incompatible, and those of [FitsWith].
var (
	// ErrMalformed is for a bad policy, query or annotation.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed")
	// ErrNotRecorded is for annotations that name no installed bundle.
	ErrNotRecorded = upgradekit.Refuse("NotRecorded", "no installed bundle is recorded")
	// ErrUnknownPackage is for a package that no catalog has.
	ErrUnknownPackage = upgradekit.Refuse("UnknownPackage", "unknown package")
	// ErrUnknownChannel is for a package that has none of the asked channels.
	ErrUnknownChannel = upgradekit.Refuse("UnknownChannel", "unknown channel")
	// ErrNoMatch is for a bundle that is not what was asked for, and for a query
	// that no bundle matches. Its more exact reasons are UnknownInstalled, Outranked,
	// Skipped and OffChain on a first install, and those of the predicates.
	ErrNoMatch = upgradekit.Refuse("NoMatch", "no match")
	// ErrDowngrade is for a version that exists but is below the installed one.
	ErrDowngrade = upgradekit.Refuse("Downgrade", "downgrade")
	// ErrNotSuccessor is for a version that exists but is not one edge away. Its
	// reason is Skipped or OffChain if the edge does not lead onto the chain.
	ErrNotSuccessor = upgradekit.Refuse("NotSuccessor", "not a successor")
	// ErrAmbiguous is for a choice that only the input's order could make.
	ErrAmbiguous = upgradekit.Refuse("Ambiguous", "ambiguous")
	// ErrBrokenChannel is for a channel that has no single chain. Its reason is
	// NoHead, SeveralHeads or Cycle.
	ErrBrokenChannel = upgradekit.Refuse("BrokenChannel", "broken channel")
)
