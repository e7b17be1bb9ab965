package input

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/preflight"
)

// Manifests reads any Kubernetes objects or lists, such as the output of
//
//	helm get manifest RELEASE
//	kustomize build DIRECTORY
//	kubectl get secrets -A -l owner=helm -o json
//
// and returns the API of each, in order and without exact repeats. UsedBy names the
// file and the object. Beyond the result, memory follows the largest document.
//
// It also finds the APIs in a deployed Helm release's manifest and hooks, in an OpenShift
// Template, and in a last-applied-configuration annotation, which may be stale. Of a release
// it reads only the names of APIs, and unpacks at most 32 MiB. Input without a document is
// clean, as a chart may render nothing.
//
// Objects from kubectl get come in the server's preferred version, and prove nothing
// about removals. [ManifestsAndNotes] tells when there are some.
//
// The limits are those of [Objects], and 1,000,000 different objects.
func Manifests(r io.Reader) ([]preflight.API, error) {
	used, _, err := ManifestsAndNotes(r)
	return used, err
}

// ManifestsAndNotes is like [Manifests], and adds a note if there is no object, if objects
// came from an API server, or if a Helm release has only failed.
func ManifestsAndNotes(r io.Reader) (used []preflight.API, notes []string, err error) {
	u := uses{file: nameOf(r)}
	served, isBlank := 0, false
	statuses := map[string][]string{} // of each Helm release
	for o, err := range Objects(r) {
		if errors.Is(err, document.ErrEmpty) || err == nil && isPullReport(o) {
			isBlank = true
			continue
		}
		var status string
		if err == nil {
			err = addObject(&u, o)
		}
		if err == nil {
			status, err = addInner(&u, o)
		}
		if err != nil {
			return nil, nil, wantOutputOf("helm get manifest, helm template or kustomize build, or other Kubernetes objects", err)
		}
		if status != "" {
			release := o.Namespace + "/" + revision.ReplaceAllString(o.Name, "")
			statuses[release] = append(statuses[release], status)
		} else if o.Served {
			served++
		}
	}
	for _, release := range slices.Sorted(maps.Keys(statuses)) {
		// Helm upgrades such a release from its last failed revision.
		if all := statuses[release]; slices.Contains(all, "failed") && !slices.Contains(all, "deployed") {
			notes = append(notes, u.inFile(fmt.Sprintf("Helm release %.300q has no deployed revision, and is not checked; give helm get manifest's output", release)))
		}
	}
	if isBlank && len(u.list) == 0 {
		notes = append(notes, u.inFile("there is no object, so nothing was checked here"))
	}
	if served > 0 {
		notes = append(notes, u.inFile(fmt.Sprintf("objects from kubectl get (%d here) come in the server's preferred version, "+
			"and prove nothing about removed APIs; give the manifests that they were made from", served)))
	}
	return u.list, notes, nil
}

// revision matches what Helm puts around a release's name in the name of a Secret.
var revision = regexp.MustCompile(`^sh\.helm\.release\.v1\.|\.v\d+$`)

// isPullReport recognizes the lines that Helm prints before a chart from a registry.
func isPullReport(o Object) bool {
	var lines map[string]string
	if o.Kind != "" || o.Decode(&lines) != nil || lines["Pulled"] == "" {
		return false
	}
	delete(lines, "Pulled")
	delete(lines, "Digest")
	return len(lines) == 0
}

func describe(o Object) string {
	name := o.Name
	if o.Namespace != "" {
		name = o.Namespace + "/" + name
	}
	name, ellipsis := text.Clip(name, maxName)
	return strings.TrimSpace(o.Kind + " " + name + ellipsis)
}

func addObject(u *uses, o Object) error {
	switch {
	case o.Kind+o.APIVersion == "" && firstLine(o.node) != "":
		return o.Errorf("no kind, so this is no manifest: %.80q", firstLine(o.node))
	case o.Kind == "":
		// kubectl prints the kind after the items, so this also catches YAML that was cut short.
		return o.Errorf("no kind")
	case o.APIVersion == "":
		return o.Errorf("the %.64q has no apiVersion", o.Kind)
	case o.APIVersion == "v1" && o.Kind == "Status", strings.HasPrefix(o.APIVersion, "meta.k8s.io/"):
		return o.Errorf("kind is %.64q, which a server sends in place of objects", o.Kind)
	case strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/"):
		return o.Errorf("kind is %.64q, which only names the files that hold the objects", o.Kind)
	}
	api := preflight.API{APIVersion: o.APIVersion, Kind: o.Kind, UsedBy: describe(o)}
	if err := u.add(api); err != nil {
		return o.Errorf("%w", err)
	}
	return nil
}

// firstLine returns the first entry of a map whose value is text, such as a warning that a tool printed.
func firstLine(n document.Node) (line string) {
	_ = n.DecodeExactly(new(struct{}), func(key string, value document.Node) error { // Its error only ends the visit.
		var s string
		if value.Decode(&s) == nil {
			line = key + ": " + s
		}
		return io.EOF
	})
	return line
}
