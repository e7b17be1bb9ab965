package migratetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/textdiff"
)

const howToUpdate = "run the test with Suite.Update set, and review the change"

// Golden migrates each object that [Load] finds in dir, and compares it with
// NAME.after.yaml, .yml or .json. It reports every file that differs, and does
// not use [Suite.Objects].
//
// Both sides are read as a T and compared as JSON shows them, so comments, key
// order and quoting do not matter. With [Suite.Update], Golden writes the after
// files that are missing, unreadable or different, and leaves the others alone.
func (s Suite[T]) Golden(dir string) error {
	if _, _, err := s.setup(); err != nil {
		return err
	}
	before, after, err := listFiles(dir)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(before)) {
		got, err := s.migrated(before[name])
		switch path := filepath.Join(dir, name+".after.yaml"); {
		case err != nil:
		case after[name] != "":
			err = s.compareGolden(after[name], got)
		case s.Update:
			err = writeGolden(path, got)
		default:
			err = refuse.With(ErrStale, "%s is missing; to write it, %s", path, howToUpdate)
		}
		errs = append(errs, err)
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == "" {
			errs = append(errs, refuse.With(ErrInvalid, "%s has no %s.before.yaml; add that, or delete it", after[name], name))
		}
	}
	return errors.Join(errs...)
}

// migrated returns what becomes of a before file, as it would be read back from
// a file of its own. A step may have put a struct where a reader puts a map.
func (s Suite[T]) migrated(path string) (T, error) {
	var reread T
	obj, err := readObject[T](path)
	if err != nil {
		return reread, err
	}
	t, err := s.newTrial(obj)
	if err != nil {
		return reread, err
	}
	if err := t.run(t.cfg.Target); err != nil {
		return reread, refuse.In(err, "%s", path)
	}
	text, err := textdiff.YAML(t.store.Object())
	if err != nil {
		return reread, refuse.With(ErrInvalid, "%s: the migrated object cannot be saved: %w", path, err)
	}
	n, err := document.One(strings.NewReader(text), document.Options{Name: path + ", migrated"})
	if err == nil {
		err = n.Decode(&reread)
	}
	return reread, err
}

func (s Suite[T]) compareGolden(path string, got T) error {
	err := matchGolden(path, got)
	if err != nil && s.Update {
		return writeGolden(path, got)
	}
	return err
}

func matchGolden[T any](path string, got T) error {
	want, err := readObject[T](path)
	if err != nil {
		return err
	}
	a, errA := textdiff.YAML(want)
	b, errB := textdiff.YAML(got)
	if err := errors.Join(errA, errB); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if a != b {
		return refuse.With(ErrStale, "%s (-) differs from the migrated object (+); if the object is right, %s\n%s",
			path, howToUpdate, strings.TrimSuffix(textdiff.Lines(a, b), "\n"))
	}
	return nil
}

func writeGolden[T any](path string, obj T) error {
	text, err := textdiff.YAML(obj)
	if strings.EqualFold(filepath.Ext(path), ".json") {
		var data []byte
		data, err = json.MarshalIndent(obj, "", "  ")
		text = string(data) + "\n"
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return writeFile(path, text)
}
