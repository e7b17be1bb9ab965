package migratetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/internal/textdiff"
)

const howToUpdate = "run the test with Suite.Update set, and review the change"

// Golden migrates each object that [Load] finds in dir, and compares it with
// NAME.after.yaml, .yml or .json. It reports every file that differs, and does
// not use [Suite.Objects].
//
// An after file holds the view. Both sides are read as a T and compared as JSON shows them,
// so comments, key order and quoting do not matter. A key that T would drop fails in either
// file, as it could hide a lost value, unless it is in [Suite.IgnoredKeys].
//
// With [Suite.Update], Golden writes the after
// files that are missing, unreadable or different, and leaves the others alone.
// It writes none for an object that can end in two ways.
//
// The world and the notes are not compared. An after file without a before file is
// always an error.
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
		errs = append(errs, s.golden(before[name], after[name], filepath.Join(dir, name+".after.yaml")))
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == "" {
			errs = append(errs, refuse.With(ErrInvalid, "%s has no %s.before.yaml; add that, or delete it", after[name], name))
		}
	}
	return errors.Join(errs...)
}

// golden checks one pair of files. If after is "", it belongs at the usual path.
func (s Suite[T]) golden(before, after, usual string) error {
	obj, err := readObject[T](before, s.IgnoredKeys)
	if err != nil {
		return err
	}
	// A file also shows what Config.Equal ignores.
	sc := jump[T]()
	sc.asJSON = true
	t, err := s.try(obj, sc)
	if err != nil {
		return err
	}
	if t.failure != nil {
		return refuse.In(s.blame(t, t.failure), "%s", before)
	}
	got, err := reread(text.Escape(before), t.end.obj)
	if err != nil {
		return err
	}

	mismatch := refuse.With(ErrStale, "%s is missing; to write it, %s", usual, howToUpdate)
	if after != "" {
		mismatch = s.matchGolden(after, got)
	}
	if mismatch == nil {
		return nil
	}
	if err := s.ruleOutChance(t); err != nil {
		return refuse.In(err, "%s", before)
	}
	if s.Update {
		return writeGolden(cmp.Or(after, usual), got)
	}
	return mismatch
}

// reread returns what became of a before file, as it would be read back from a
// file of its own. A step may have put a struct where a reader puts a map.
func reread[T any](name string, migrated T) (T, error) {
	var obj T
	content, err := textdiff.YAML(migrated)
	if err != nil {
		return obj, refuse.With(ErrInvalid, "%s: the migrated object cannot be saved: %w", name, err)
	}
	n, err := document.One(strings.NewReader(content), document.Options{Name: name + ", migrated"})
	if err == nil {
		err = n.Decode(&obj)
	}
	return obj, err
}

func (s Suite[T]) matchGolden(after string, got T) error {
	want, err := readObject[T](after, s.IgnoredKeys)
	if err != nil {
		return err
	}
	a, errA := textdiff.YAML(want)
	b, errB := textdiff.YAML(got)
	if err := errors.Join(errA, errB); err != nil {
		return fmt.Errorf("%s: %w", text.Escape(after), err)
	}
	if a != b {
		return refuse.Lines(ErrStale, "%s (-) differs from the migrated object (+); if the object is right, %s\n%s",
			text.Escape(after), howToUpdate, strings.TrimSuffix(textDiff(a, b), "\n"))
	}
	return nil
}

func writeGolden[T any](path string, obj T) error {
	content, err := textdiff.YAML(obj)
	if strings.EqualFold(filepath.Ext(path), ".json") {
		var data []byte
		data, err = json.MarshalIndent(obj, "", "  ")
		content = string(data) + "\n"
	}
	if err != nil {
		return fmt.Errorf("%s: %w", text.Escape(path), err)
	}
	return writeFile(path, content)
}
