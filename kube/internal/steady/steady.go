package steady

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// refreshAfter is how long a status keeps a message that is out of date only in
// its details. A status write wakes the reconciler. If each try had a new message
// to write, it would never sleep, however long a wait it had asked for.
const refreshAfter = 30 * time.Second

// StatusIsRecent reports whether obj's status was written less than refreshAfter
// ago. It also does if nothing says when, as on the fake client.
func StatusIsRecent(ctx context.Context, a apiclient.API, obj client.Object) bool {
	if len(obj.GetManagedFields()) == 0 { // A cache may strip them.
		obj, _ = apiclient.Fresh(ctx, a, obj) // After an error it has none either.
	}
	var last time.Time
	for _, e := range obj.GetManagedFields() {
		if e.Subresource == "status" && e.Time != nil && e.Time.After(last) {
			last = e.Time.Time
		}
	}
	return last.IsZero() || time.Since(last).Abs() < refreshAfter
}

// StatusOf returns obj's status as decoded JSON, with each text put through f.
// It is nil if there is none.
func StatusOf(obj client.Object, f func(string) string) any {
	whole, _ := fields.Of(obj) // One that fails here fails at its write too.
	return mapTexts(whole["status"], f)
}

func mapTexts(v any, f func(string) string) any {
	switch v := v.(type) {
	case string:
		return f(v)
	case []any:
		for i := range v {
			v[i] = mapTexts(v[i], f)
		}
	case fields.Object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = mapTexts(v[key], f)
		}
	}
	return v
}

// Topic is the parts of a message that stay the same from try to try, in order.
// After each come details in brackets, such as a byte count.
type Topic []string

// find returns the message on this topic that text ends with, or "".
func (t Topic) find(text string) string {
	start := strings.Index(text, t[0])
	if start < 0 {
		return ""
	}
	if len(text) > 32768-len("...")-utf8.UTFMax {
		return text[start:] // Its end was cut off.
	}
	rest := text[start:]
	for _, part := range t {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			return ""
		}
	}
	if !strings.HasSuffix(rest, ")") {
		return ""
	}
	return text[start:]
}

// Message returns the message to show in obj's status: one on the same
// Topic that was written there a moment ago, or else the latest.
func Message(ctx context.Context, a apiclient.API, obj client.Object, latest string, t Topic) string {
	shown := ""
	StatusOf(obj, func(text string) string {
		shown = cmp.Or(shown, t.find(text))
		return text
	})
	if shown != "" && shown != latest && StatusIsRecent(ctx, a, obj) {
		return shown
	}
	return latest
}
