package input

import (
	"io"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
)

// Metadata is what the addon records need of a namespace. It is a channel.Object.
type Metadata struct {
	Name, ResourceVersion string
	Annotations           map[string]string
}

// GetAnnotations returns the annotations.
func (m Metadata) GetAnnotations() map[string]string { return m.Annotations }

// GetResourceVersion returns the resourceVersion.
func (m Metadata) GetResourceVersion() string { return m.ResourceVersion }

// Namespace reads the name, the annotations and the resourceVersion, which locks a patch, in the output of
//
//	kubectl get namespace kube-system -o json
//
// A namespace without annotations gives an empty map, since to preflight.Addons a nil
// one means that they are unknown. The limit is 64 MiB.
func Namespace(r io.Reader) (Metadata, error) {
	m, err := readNamespace(r)
	if err != nil {
		return Metadata{}, wantOutputOf("kubectl get namespace kube-system -o json or yaml", err)
	}
	if m.Annotations == nil {
		m.Annotations = map[string]string{}
	}
	return m, nil
}

func readNamespace(r io.Reader) (Metadata, error) {
	if r == nil {
		return Metadata{}, errNilReader
	}
	doc, err := document.One(r, document.Options{Name: nameOf(r), MaxInput: document.DefaultMaxDocument})
	if err != nil {
		return Metadata{}, err
	}
	var v struct {
		Kind     string
		Metadata Metadata
	}
	switch err := doc.Decode(&v); {
	case err != nil:
		return Metadata{}, err
	case !strings.EqualFold(strings.TrimSpace(v.Kind), "Namespace"):
		return Metadata{}, doc.Errorf("kind is %.64q", v.Kind)
	case v.Metadata.Name == "":
		// kubectl prints it after the annotations, so this catches YAML that was cut short among them.
		return Metadata{}, doc.Errorf("no metadata.name")
	}
	return v.Metadata, nil
}
