package migratetest

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// Load reads the object in each NAME.before.yaml, .yml or .json in dir, and returns
// them by NAME. It is an error if there is none. The error for a file that cannot
// be read names the file and the line.
//
// T is filled as by encoding/json, including ",string" fields, arrays, integer or
// text keys and your own unmarshalers. As in Kubernetes, letter case counts. A key that T
// lacks is an error, as its value would be lost unseen. To allow one, pass its path, such as
// "spec.legacy" or "spec.ports[*].weight". A file that sets no field at all is an error too.
//
// A string field takes a number as it is spelled, so 1.30 stays "1.30". In an
// unstructured object it is a number, so quote it there.
func Load[T any](dir string, ignoredKeys ...string) (map[string]T, error) {
	before, _, err := listFiles(dir)
	if err != nil {
		return nil, err
	}
	objects := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if objects[name], err = readObject[T](before[name], ignoredKeys); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

var goldenName = regexp.MustCompile(`(?i)^([^.].*)\.(before|after)\.(?:ya?ml|json)$`)

// listFiles returns the paths of the before and after files by name.
func listFiles(dir string) (before, after map[string]string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, refuse.With(ErrInvalid, "%w", err)
	}
	before, after = map[string]string{}, map[string]string{}
	for _, e := range entries {
		match := goldenName.FindStringSubmatch(e.Name())
		if match == nil {
			continue
		}
		paths, name, path := after, match[1], filepath.Join(dir, e.Name())
		if strings.EqualFold(match[2], "before") {
			paths = before
		}
		if paths[name] != "" {
			return nil, nil, refuse.With(ErrInvalid, "both %s and %s exist; keep one", paths[name], path)
		}
		paths[name] = path
	}
	if len(before) == 0 {
		return nil, nil, refuse.With(ErrInvalid, "%s has no file named NAME.before.yaml or NAME.before.json", dir)
	}
	return before, after, nil
}

func readDocument(path string) (document.Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return document.Node{}, text.Escaped(err)
	}
	defer f.Close() //nolint:errcheck // It is only read.
	return document.One(f, document.Options{Name: path})
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func readObject[T any](path string, ignoredKeys []string) (obj T, err error) {
	n, err := readDocument(path)
	if err == nil {
		err = n.DecodeExactly(&obj, func(key string, value document.Node) error {
			if slices.Contains(ignoredKeys, key) || slices.Contains(ignoredKeys, listIndex.ReplaceAllString(key, "[*]")) {
				return nil
			}
			return value.Errorf("a %T has no such field, and would drop it; correct the key, or list it in Load and Suite.IgnoredKeys", obj)
		})
	}
	if err != nil {
		return obj, err
	}
	// Such a file would pass for a new object, on which no step runs.
	if v := reflect.Indirect(reflect.ValueOf(obj)); v.IsZero() || v.Kind() == reflect.Map && v.Len() == 0 {
		return obj, n.Errorf("it sets no field of a %T", obj)
	}
	return obj, nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return text.Escaped(err)
	}
	return text.Escaped(os.WriteFile(path, []byte(content), 0o666))
}
