package input

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
)

// maxRelease bounds what one Helm release may unpack to. A Secret holds 1 MiB, and real
// releases unpack to about ten times that.
const maxRelease = 32 << 20

// typeMeta is all that is read of an object inside another, which may hold credentials.
type typeMeta struct{ APIVersion, Kind string }

// packedRelease returns the release in one of Helm 3's or 4's Secrets or ConfigMaps, or "".
func packedRelease(o Object, owner string) (string, error) {
	isSecret := strings.EqualFold(o.Kind, "Secret")
	if !isSecret && !strings.EqualFold(o.Kind, "ConfigMap") {
		return "", nil
	}
	var head struct{ Type document.Node }
	var kind string
	if o.Decode(&head) == nil && head.Type.Kind() == document.KindString {
		_ = head.Type.Decode(&kind) // It is text.
	}
	if kind != "helm.sh/release.v1" && (owner != "helm" || !strings.HasPrefix(o.Name, "sh.helm.release.v1.")) {
		return "", nil
	}
	var v struct{ Data, StringData struct{ Release string } }
	if o.Decode(&v) != nil || v.Data.Release+v.StringData.Release == "" {
		return "", errors.New("it has no data.release")
	}
	if !isSecret || v.Data.Release == "" {
		return v.Data.Release + v.StringData.Release, nil
	}
	packed, err := base64.StdEncoding.DecodeString(v.Data.Release)
	return string(packed), err
}

// releaseTypes returns the APIs in a release's manifest and hooks, if it is the deployed revision.
// Its errors repeat nothing of the release.
func releaseTypes(packed string) (types []typeMeta, err error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		return nil, errors.New("its data.release is not base64 of gzip")
	}
	data, err := io.ReadAll(io.LimitReader(unpacked, maxRelease+1))
	if len(data) > maxRelease {
		return nil, fmt.Errorf("%w: it unpacks to over %d bytes", ErrTooLarge, maxRelease)
	}
	var release struct {
		Info     struct{ Status string }
		Manifest string
		Hooks    []struct{ Manifest string }
	}
	if err != nil || json.Unmarshal(data, &release) != nil {
		return nil, errors.New("its data.release is damaged")
	}
	if release.Info.Status != "deployed" {
		return nil, nil
	}
	manifests := []string{release.Manifest}
	for _, hook := range release.Hooks {
		manifests = append(manifests, hook.Manifest)
	}
	err = eachDocument(strings.NewReader(strings.Join(manifests, "\n---\n")), 2*maxRelease, func(n document.Node) error {
		var v struct {
			typeMeta
			Items document.Node
		}
		err := n.Decode(&v)
		types = append(types, v.typeMeta)
		if err == nil && strings.HasSuffix(v.Kind, "List") && v.Items.Kind() == document.KindList {
			var items []typeMeta
			err = v.Items.Decode(&items)
			types = append(types, items...)
		}
		return err
	})
	if err != nil && !errors.Is(err, document.ErrEmpty) {
		return nil, errors.New("its manifest or a hook cannot be read; see helm get manifest and helm get hooks")
	}
	return slices.DeleteFunc(types, func(t typeMeta) bool { return t.Kind == "" || t.APIVersion == "" }), nil
}
