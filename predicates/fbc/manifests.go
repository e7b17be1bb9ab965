package fbc

import (
	"cmp"
	"path"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/predicates"
)

const (
	kindCSV = "ClusterServiceVersion"
	kindCRD = "CustomResourceDefinition"
)

// readManifests needs one ClusterServiceVersion. A fault in another file can only
// hide a provided API, so it leaves the bundle usable.
func (r *sourceReader) readManifests(folder bundleFolder) error {
	var csvErr, suspect error
	for _, name := range folder.manifests {
		hasCSV := false
		err := r.eachDocument(name, func(n document.Node) error {
			var head struct{ Kind string }
			if err := n.Decode(&head); err != nil {
				return err
			}
			switch head.Kind {
			case kindCSV:
				hasCSV = true
				return r.readCSV(n, place{name, n.Line()})
			case kindCRD:
				return r.readCRD(n)
			}
			return nil
		})
		namedLikeCSV := strings.Contains(strings.ToLower(path.Base(name)), strings.ToLower(kindCSV))
		if namedLikeCSV && isDataFile(name) {
			suspect = cmp.Or(suspect, err, place{file: name}.errorf("no object of kind %s", kindCSV))
		}
		switch {
		case hasCSV:
			csvErr = cmp.Or(csvErr, err)
		case err != nil && isDataFile(name):
			r.notes = append(r.notes, so(err, "the file is skipped, with any API that it defines"))
			r.objectErr = cmp.Or(r.objectErr, err)
		}
	}
	if r.source.at == (place{}) {
		return cmp.Or(suspect, r.objectErr, place{file: path.Join(folder.dir, manifestsFolder)}.errorf("no %s", kindCSV))
	}
	return csvErr
}

// readCSV goes on after a fault, to learn the name, version and edges if it can.
func (r *sourceReader) readCSV(n document.Node, at place) error {
	if first := r.source.at; first != (place{}) {
		return n.Errorf("a second %s, after that at %s; want one", kindCSV, first)
	}
	r.source.at = at
	var csv struct {
		Metadata struct {
			Name        string
			Annotations struct {
				SkipRange  document.Node `json:"olm.skipRange"`
				Properties document.Node `json:"olm.properties"`
			}
		}
		Spec document.Node
	}
	csvErr := n.Decode(&csv)
	if csvErr == nil && csv.Metadata.Name == "" {
		csvErr = n.Errorf("no metadata.name")
	}
	if csvErr == nil && csv.Spec.IsZero() {
		csvErr = n.Errorf("no spec")
	}
	r.bundle.Name = csv.Metadata.Name
	if csvErr != nil {
		return csvErr
	}
	var spec struct {
		Version, Release                                 string
		Replaces, Skips                                  document.Node
		CustomResourceDefinitions, APIServiceDefinitions document.Node
	}
	specErr := csv.Spec.Decode(&spec)
	r.source.edges = readEdges(spec.Replaces, spec.Skips, csv.Metadata.Annotations.SkipRange, func(err error) {
		r.notes = append(r.notes, so(err, "this edge to %s is left out", quote(r.bundle.Name)))
	})
	r.source.replacesKnown = specErr == nil && spec.Replaces.Decode(new(string)) == nil
	r.readDefinitions(spec.CustomResourceDefinitions, readNamedCRD)
	r.readDefinitions(spec.APIServiceDefinitions, readAPI)
	return cmp.Or(
		specErr,
		r.setVersion(csv.Spec, spec.Version, spec.Release),
		r.readCSVSpec(csv.Spec),
		r.readPropertiesAnnotation(csv.Metadata.Annotations.Properties),
	)
}

// readDefinitions reads the APIs that a ClusterServiceVersion owns and requires.
func (r *sourceReader) readDefinitions(n document.Node, read func(document.Node) (predicates.API, error)) {
	var lists struct{ Owned, Required document.Node }
	if n.Decode(&lists) != nil {
		r.constrain(n)
		return
	}
	var owned, required []document.Node
	if err := lists.Owned.Decode(&owned); err != nil {
		r.provide(predicates.API{}, err)
	}
	for _, item := range owned {
		r.provide(read(item))
	}
	if lists.Required.Decode(&required) != nil {
		r.constrain(lists.Required)
	}
	for _, item := range required {
		r.requireAPI(item, read)
	}
}

// readNamedCRD reads a reference to a CustomResourceDefinition, whose name holds the group.
func readNamedCRD(n document.Node) (predicates.API, error) {
	var raw struct{ Name, Version, Kind string }
	if err := n.Decode(&raw); err != nil {
		return predicates.API{}, err
	}
	_, group, _ := strings.Cut(raw.Name, ".")
	if group == "" {
		return predicates.API{}, n.Errorf("name is %s, want plural.group", quote(raw.Name))
	}
	api := predicates.API{Group: group, Version: raw.Version, Kind: raw.Kind}
	return api, checkAPI(n, api)
}

// readCRD provides every version that is listed, served or not, as opm does.
func (r *sourceReader) readCRD(n document.Node) error {
	type version struct{ Name string }
	var crd struct {
		Spec struct {
			Group    string
			Names    struct{ Kind string }
			Version  string // in apiextensions.k8s.io/v1beta1
			Versions []version
		}
	}
	if err := n.Decode(&crd); err != nil {
		return err
	}
	spec := crd.Spec
	if spec.Version != "" || len(spec.Versions) == 0 {
		spec.Versions = append(spec.Versions, version{spec.Version})
	}
	for _, v := range spec.Versions {
		api := predicates.API{Group: spec.Group, Version: v.Name, Kind: spec.Names.Kind}
		r.provide(api, checkAPI(n, api))
	}
	return nil
}

// readPropertiesAnnotation reads olm.properties, which is a JSON list inside a string.
func (r *sourceReader) readPropertiesAnnotation(n document.Node) error {
	var text string
	if err := n.Decode(&text); err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	before := len(r.notes)
	var properties []document.Node
	list, err := document.One(strings.NewReader(text), document.Options{})
	if err == nil {
		err = list.Decode(&properties)
	}
	if err == nil {
		err = r.readProperties(properties)
	}
	// The inner document's faults know neither the file nor its lines.
	for i := before; i < len(r.notes); i++ {
		r.notes[i] = refusal(n.Errorf("in its text: %w", r.notes[i]))
	}
	if err != nil {
		return n.Errorf("in its text: %w", err)
	}
	return nil
}
