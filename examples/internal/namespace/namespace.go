// Package namespace reads the output of kubectl get namespace NAME -o json or
// -o yaml, for the example programs.
package namespace

import (
	"io"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
)

// Namespace is the metadata of a namespace. It is a channel.Object.
type Namespace struct {
	Name, ResourceVersion string
	Annotations           map[string]string
}

// GetAnnotations returns the annotations.
func (n Namespace) GetAnnotations() map[string]string { return n.Annotations }

// GetResourceVersion returns the resourceVersion.
func (n Namespace) GetResourceVersion() string { return n.ResourceVersion }

// Read reads one namespace. An error names the file and the line.
func Read(r io.Reader, file string) (Namespace, error) {
	doc, err := document.One(r, document.Options{Name: file})
	if err != nil {
		return Namespace{}, err
	}
	var v struct {
		Kind     string
		Metadata Namespace
	}
	const want = "want the whole output of kubectl get namespace kube-system -o json or yaml"
	switch err := doc.Decode(&v); {
	case err != nil:
		return Namespace{}, err
	case !strings.EqualFold(v.Kind, "Namespace"):
		return Namespace{}, doc.Errorf("kind is %.64q: %s", v.Kind, want)
	case v.Metadata.Name == "":
		// kubectl prints it after the annotations, so this catches YAML that was cut short among them.
		return Namespace{}, doc.Errorf("no metadata.name: %s", want)
	}
	return v.Metadata, nil
}
