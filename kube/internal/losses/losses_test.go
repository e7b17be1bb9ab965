package losses_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/losses"
)

func parse(t *testing.T, spec string) (obj fields.Object) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte("spec: "+spec), &obj))
	return obj
}

// write is a step's change of a type whose fields are all plain and omitempty.
func write(t *testing.T, stored, sent string) losses.Write {
	t.Helper()
	return losses.Write{
		Stored: parse(t, stored), Known: parse(t, strings.ReplaceAll(stored, "up: false", "")), Sent: parse(t, sent), Wanted: parse(t, sent),
		Lacks:   func(string) bool { return false },
		IsPlain: func(fields.Path, any) bool { return true },
	}
}

func paths(findings []losses.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Path.String())
	}
	return all
}

func TestCheck(t *testing.T) {
	for _, tt := range []struct {
		name, stored, sent, reply string
		want                      []string
	}{
		{"kept", `{a: 5}`, `{b: 5}`, `{b: 5}`, nil},
		{"dropped", `{a: 5}`, `{b: 5}`, `{}`, []string{"spec.b"}},
		{"replaced", `{a: 5}`, `{b: 5}`, `{b: 1}`, []string{"spec.b"}},
		{"a zero that is sent", `{a: 0}`, `{b: 0}`, `{}`, []string{"spec.b"}},
		{"a default of what was never set", `{a: 5}`, `{b: 5}`, `{b: 5, c: true}`, nil},
		{"a default of what has moved", `{a: 5}`, `{b: 5}`, `{a: 3, b: 5}`, nil},
		{"a default of cleared text", `{a: x}`, `{}`, `{a: z}`, nil},
		{"a default of a cleared bool", `{a: true}`, `{}`, `{a: true}`, []string{"spec.a"}},
		{"a default of a false that was left behind", `{a: {up: false}}`, `{b: {c: x}}`, `{b: {c: x, up: true}}`, []string{"spec.b.up"}},
	} {
		reply := parse(t, tt.reply)
		findings, _ := write(t, tt.stored, tt.sent).Check(losses.Reply{Whole: reply, Typed: reply})
		assert.Equal(t, tt.want, paths(findings), tt.name)
	}
}

func TestLaterRepliesMustAgree(t *testing.T) {
	reply := parse(t, `{a: 3, c: 1}`)
	lost, extra := losses.Verdict{}.Disagreements(write(t, `{a: 5}`, `{b: 5}`), losses.Reply{Whole: reply, Typed: reply})
	assert.ElementsMatch(t, []string{"spec.a", "spec.b"}, paths(lost), "a removal counts too")
	assert.Equal(t, []string{"spec.c"}, paths(extra))
}

func TestAllowed(t *testing.T) {
	obj := &metav1.ObjectMeta{Annotations: map[string]string{losses.Annotation: " .spec.a,\r\nspec.ports[*].weight,"}}
	allowed := losses.AllowedFor([]string{"spec.list[1]"}, obj)
	for path, want := range map[string]bool{
		"spec.a": true, "spec.a.b": true, "spec.a[0]": true, "spec.ab": false, "spec": false,
		"spec.ports[3].weight": true, "spec.ports[3].port": false, "spec.list[1].x": true, "spec.list[10]": false,
	} {
		assert.Equal(t, want, allowed.Has(path), path)
	}
}
