// Package losses judges by value whether the server's reply holds what a migration wrote.
// It is pure: package save asks the questions that it raises.
package losses

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// Write is one write of a migration. Each object is its [fields.Content].
type Write struct {
	// Stored and Sent are the whole object before and after. Known and Wanted are the same
	// as the Go type sees them.
	Stored, Sent, Known, Wanted fields.Object
	// Repairs are the parts of the change that repeatable steps have made.
	Repairs []migrate.Change[fields.Object]
	// Lacks reports whether the Go type lacks a stored field of that name.
	Lacks func(key string) bool
	// IsPlain reports whether Wanted is the same Go value with that zero as without it.
	IsPlain func(path fields.Path, zero any) bool
	// ReplayWith returns what the steps make of Known with another value at a path, without
	// the metadata. It is nil, or returns nil, if there is no telling.
	ReplayWith func(path fields.Path, value any) fields.Object
	Allowed    Allowed
}

// Reply is the server's answer, whole and as the Go type sees it.
type Reply struct{ Whole, Typed fields.Object }

// Finding is a difference that may be a loss.
type Finding struct {
	fields.Difference
	// Touched says that a step has written this value, or something in the same list.
	Touched bool
}

// In reports whether a list has a finding at the same path.
func (f Finding) In(list []Finding) bool {
	return slices.ContainsFunc(list, func(other Finding) bool { return slices.Equal(other.Path, f.Path) })
}

// Check returns where a reply may have lost a value, and the defaults that it has added.
//
//	sent        reply          finding
//	size: 5     none           it was dropped
//	size: 5     size: 1        it was rewritten, or dropped and defaulted: ask again
//	tls: false  none           it was dropped, unless the Go type leaves it out anyway
//	none        tls: true      a default, unless the step has meant false
func (w Write) Check(reply Reply) (findings []Finding, defaults []fields.Difference) {
	for _, d := range fields.Differences(w.Sent, reply.Whole) {
		whole := d.Path[:len(d.Path.Keys())]
		touched := !reflect.DeepEqual(whole.Get(w.Stored), whole.Get(w.Sent))
		wanted := d.Path.Get(w.Wanted)
		switch {
		case d.Path[0] == "metadata" && (!touched || d.Sent == nil): // Webhooks tend labels and annotations of their own.
		case w.Allowed.Has(d.Path.String()):
		case d.Sent == nil && fields.IsEmpty(d.Got):
		case d.Sent == nil && w.meansZero(d):
			findings = append(findings, Finding{d, true})
		case d.Sent == nil:
			defaults = append(defaults, d)
		case wanted != nil && reflect.DeepEqual(wanted, d.ReplyPath.Get(reply.Typed)): // It is only spelled otherwise.
		case d.Got != nil || w.counts(d, wanted):
			findings = append(findings, Finding{d, touched})
		}
	}
	return findings, defaults
}

// counts reports whether to drop a value is to lose something.
func (w Write) counts(d fields.Difference, wanted any) bool {
	_, isList := d.Sent.([]any)
	key, _ := d.Path[len(d.Path)-1].(string)
	return !fields.IsEmpty(d.Sent) || !isList && d.Path[0] != "metadata" && (wanted != nil || w.Lacks(key))
}

// Err says what is lost, and what to do about it.
func (f Finding) Err() error {
	const upgrade = "upgrade the mutating or conversion webhook that does not know the field, or add it to the CRD's storage version"
	got := fields.Field{Path: f.Path.String(), Value: f.Got}
	switch {
	case f.Got == nil:
		return Refusal(got.Path, "the server drops %s; %s", f.Field(), upgrade)
	case f.Sent == nil:
		return Refusal(got.Path, "the step has left no value, and the server puts %s there; make the field a pointer, or remove its default", got)
	}
	return Refusal(got.Path, "the server replaces %s with %s, whatever is sent; %s", f.Field(), got, upgrade)
}

// Refusal returns a [migrate.ErrLossy] that ends with the way out.
func Refusal(path, format string, args ...any) error {
	return WithWayOut(path, fmt.Errorf("%w: %w", migrate.ErrLossy, fmt.Errorf(format, args...)))
}

// WithWayOut says how to allow a loss.
func WithWayOut(path string, loss error) error {
	return fmt.Errorf("%w; if that is intended, list %s in Migrator.AllowLoss or in the annotation %s", loss, path, Annotation)
}

// Annotation lists the paths of one object whose loss is intended.
const Annotation = "upgradekit.github.io/allow-loss"

// Allowed has the paths whose loss is intended. Each covers all below it, and [*] any index.
type Allowed []string

// AllowedFor returns the paths of a Migrator, and those in an object's annotation.
func AllowedFor(paths []string, obj metav1.Object) Allowed {
	all := slices.Concat(paths, strings.FieldsFunc(obj.GetAnnotations()[Annotation], func(r rune) bool { return r == ',' || r == '\n' }))
	for i := range all {
		all[i] = strings.TrimPrefix(strings.TrimSpace(all[i]), ".")
	}
	return all
}

var index = regexp.MustCompile(`\[\d+\]`)

// Has reports whether the loss of a path is intended.
func (a Allowed) Has(path string) bool {
	return slices.ContainsFunc(a, func(allowed string) bool {
		return allowed != "" && (isBelow(path, allowed) || isBelow(index.ReplaceAllString(path, "[*]"), allowed))
	})
}

func isBelow(path, parent string) bool {
	rest, found := strings.CutPrefix(path, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
