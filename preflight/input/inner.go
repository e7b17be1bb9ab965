package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight"
)

// addInner adds the APIs of the objects inside o. If o is a Helm release, it returns its status.
func addInner(u *uses, o Object) (status string, err error) {
	var v struct {
		Metadata struct{ Labels, Annotations document.Node }
	}
	if err := o.Decode(&v); err != nil {
		return "", err
	}
	if applied := lastApplied(v.Metadata.Annotations); applied.Kind != "" && applied.APIVersion != o.APIVersion {
		// An annotation that names no API is not what kubectl wrote.
		_ = u.add(preflight.API{APIVersion: applied.APIVersion, Kind: applied.Kind, UsedBy: "the last-applied-configuration of " + describe(o), MayBeStale: true})
	}
	if o.Kind == "Template" && (o.APIVersion == "template.openshift.io/v1" || o.APIVersion == "v1") {
		return "", addTemplate(u, o)
	}
	var labels struct{ Owner, Status string }
	_ = v.Metadata.Labels.Decode(&labels) // Then they are not Helm's.
	packed, err := packedRelease(o, labels.Owner)
	if err == nil && packed == "" {
		return "", nil
	}
	status = cmp.Or(labels.Status, "deployed")
	if err == nil && status != "deployed" {
		return status, nil
	}
	var types []typeMeta
	if err == nil {
		types, err = releaseTypes(packed)
	}
	for _, t := range types {
		if u.add(preflight.API{APIVersion: t.APIVersion, Kind: t.Kind, UsedBy: "the Helm release in " + describe(o)}) != nil {
			err = errors.New("an apiVersion or a kind in it is no name, or there are too many")
		}
	}
	if err != nil {
		return status, o.Errorf("the Helm release in %s: %w", describe(o), err)
	}
	return status, nil
}

func lastApplied(annotations document.Node) (applied typeMeta) {
	var v struct {
		Applied string `json:"kubectl.kubernetes.io/last-applied-configuration"`
	}
	if annotations.Decode(&v) != nil || v.Applied == "" || json.Unmarshal([]byte(v.Applied), &applied) != nil {
		return typeMeta{}
	}
	return applied
}

type templateObject struct {
	typeMeta
	Metadata struct{ Name string }
	Items    document.Node
}

func addTemplate(u *uses, o Object) error {
	var v struct {
		Objects    []templateObject
		Parameters []struct{ Name, Value string }
	}
	if err := o.Decode(&v); err != nil {
		return err
	}
	var pairs []string
	for _, p := range v.Parameters {
		pairs = append(pairs, "${"+p.Name+"}", p.Value)
	}
	defaults := strings.NewReplacer(pairs...)
	for i := 0; i < len(v.Objects); i++ {
		inner := v.Objects[i]
		if strings.HasSuffix(inner.Kind, "List") && inner.Items.Kind() == document.KindList {
			var items []templateObject
			if err := inner.Items.Decode(&items); err != nil {
				return err
			}
			v.Objects = append(v.Objects, items...)
			continue
		}
		usedBy := describe(Object{Kind: inner.Kind, Name: inner.Metadata.Name}) + " in " + describe(o)
		if err := u.add(preflight.API{APIVersion: defaults.Replace(inner.APIVersion), Kind: defaults.Replace(inner.Kind), UsedBy: usedBy}); err != nil {
			return o.Errorf("%s: %w", usedBy, err)
		}
	}
	return nil
}
