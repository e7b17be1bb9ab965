package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/preflight/input"
	"github.com/upgradekit/upgradekit/semverx"
)

func (g *given) addAddons(o options) error {
	if o.addons == "" {
		return nil
	}
	file, err := readFile(o.addons, o.sample, addons.Read)
	if err != nil {
		return err
	}
	var namespace input.Metadata // zero if the records are unknown
	if o.namespace != "" {
		if namespace, err = readFile(o.namespace, o.sample, input.Namespace); err != nil {
			return err
		}
	}
	planner := addons.Planner{Prefix: channel.Kops, Namespace: namespace.Name}
	g.Checks = append(g.Checks, preflight.Addons(file, planner, namespace.Annotations))
	return nil
}

func (g *given) addEKSAddons(o options) error {
	if o.eksAddons == "" {
		return nil
	}
	releases, err := readFile(o.eksAddons, false, input.EKSAddons)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, spec := range o.installedAddons {
		name, version, err := cutVersion(spec, "name@version")
		_, listed := releases[name]
		switch {
		case err != nil:
			return fmt.Errorf("-addon %s: %w", spec, err)
		case !listed:
			return fmt.Errorf("-addon %s: %s does not list it: see aws eks list-addons", spec, o.eksAddons)
		case seen[name]:
			return fmt.Errorf("-addon %s: the add-on is given twice", spec)
		}
		seen[name] = true
		g.Checks = append(g.Checks, preflight.Compatible(preflight.Component{Name: name, Installed: version, Releases: releases[name]}))
	}
	return nil
}

func cutVersion(spec, want string) (name string, version semverx.Version, err error) {
	name, text, ok := strings.Cut(spec, "@")
	if !ok {
		return "", version, errors.New("want " + want)
	}
	version, err = semverx.Parse(text)
	return name, version, err
}

func (g *given) addOperators(o options) error {
	if o.catalog == "" {
		return nil
	}
	fsys := os.DirFS(o.catalog)
	if o.sample {
		fsys, _ = fs.Sub(sample, o.catalog) // The name is valid.
	}
	catalog, err := fbc.Load(fsys, fbc.Options{})
	if err != nil {
		return fmt.Errorf("-catalog %s: %w", o.catalog, err)
	}
	g.problems = catalog.Problems
	bundles := catalog.Bundles()
	for _, spec := range o.operators {
		op, err := parseOperator(spec, catalog)
		if err != nil {
			return fmt.Errorf("-operator %s: %w", spec, err)
		}
		if slices.ContainsFunc(g.operators, func(other operator) bool { return other.Package == op.Package }) {
			return fmt.Errorf("-operator %s: the package is given twice", spec)
		}
		g.operators = append(g.operators, op)
		if pkg := catalog.Packages[op.Package]; pkg != nil {
			g.problems = append(g.problems, pkg.Problems...)
		}
		query := predicates.Query{Package: op.Package, Channels: []string{op.Channel}, Installed: &predicates.Installed{Version: op.From}}
		g.Checks = append(g.Checks, blame("-operator "+spec, preflight.Operator(bundles, query)))
	}
	return nil
}

func parseOperator(spec string, catalog *fbc.Catalog) (operator, error) {
	name, version, err := cutVersion(spec, "package[/channel]@version")
	if err != nil {
		return operator{}, err
	}
	op := operator{From: version, Path: []string{}}
	op.Package, op.Channel, _ = strings.Cut(name, "/")
	pkg := catalog.Packages[op.Package]
	if pkg == nil {
		return op, nil // The check says which packages there are.
	}
	op.Channel = cmp.Or(op.Channel, pkg.DefaultChannel)
	if op.Channel == "" {
		// The catalog has a problem for every package without a default.
		return op, fmt.Errorf("the package has no default channel, so give package/channel@version; the first of its problems: %w", cmp.Or(pkg.Problems...))
	}
	return op, nil
}

// blame puts the flag that made a check before its error.
func blame(flag string, check preflight.Check) preflight.Check {
	return func(versions []semverx.Version) ([]preflight.Finding, error) {
		findings, err := check(versions)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		return findings, nil
	}
}

// apiName splits apiversion/kind, where the apiVersion may have a group.
var apiName = regexp.MustCompile(`^((?:[^/]+/)?[vV]\d[^/]*)/([^/]+)$`)

func (g *given) addAPIs(o options) error {
	if len(o.manifests)+len(o.metrics) == 0 {
		return nil
	}
	used, err := g.readAPIs(o)
	if err != nil {
		return err
	}
	for _, spec := range o.ignoredAPIs {
		parts := apiName.FindStringSubmatch(spec)
		if parts == nil {
			return fmt.Errorf("-ignore-api %s: want apiversion/kind, such as batch/v1beta1/CronJob", spec)
		}
		before := len(used)
		used = slices.DeleteFunc(used, func(a preflight.API) bool { return a.Is(parts[1], parts[2]) })
		g.notes = append(g.notes, fmt.Sprintf("uses of %s that are ignored: %d", spec, before-len(used)))
	}
	g.Checks = append(g.Checks, preflight.RemovedAPIs(used...))
	return nil
}

func (g *given) readAPIs(o options) ([]preflight.API, error) {
	manifests := func(r io.Reader) ([]preflight.API, error) {
		apis, notes, err := input.ManifestsAndNotes(r)
		g.notes = append(g.notes, notes...)
		return apis, err
	}
	var used []preflight.API
	for _, place := range o.manifests {
		names, err := manifestFiles(place)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			apis, err := readFile(name, false, manifests)
			if err != nil {
				return nil, err
			}
			used = append(used, apis...)
		}
	}
	if len(o.manifests) > 0 && len(used) == 0 {
		g.unchecked = append(g.unchecked, gap{"manifests", "-manifests with some object in it"})
	}
	for _, name := range o.metrics {
		apis, err := readFile(name, o.sample, input.Requested)
		if err != nil {
			return nil, err
		}
		if len(apis) == 0 {
			g.notes = append(g.notes, name+": it names no deprecated API")
		}
		used = append(used, apis...)
	}
	return used, nil
}

// manifestFiles returns a file, or the YAML and JSON files in and below a folder. It leaves out
// what is hidden, and kustomize's own files.
func manifestFiles(place string) (names []string, _ error) {
	if place == "-" || !isFolder(place) {
		return []string{place}, nil // To open it gives the error.
	}
	err := fs.WalkDir(os.DirFS(place), ".", func(name string, entry fs.DirEntry, err error) error {
		base := strings.ToLower(path.Base(name))
		hidden := name != "." && strings.HasPrefix(base, ".")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir() || hidden || strings.HasPrefix(base, "kustomization."):
		case isFolder(filepath.Join(place, name)):
			return fmt.Errorf("%s is a link to a folder; give the folders one by one", name)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(base)):
			names = append(names, filepath.Join(place, name))
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the folder has no .yaml, .yml or .json file")
	}
	if err != nil {
		return nil, fmt.Errorf("-manifests %s: %w", place, err)
	}
	return names, nil
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (g *given) addBudgets(o options) error {
	if o.budgets == "" {
		return nil
	}
	budgets, err := readFile(o.budgets, false, input.Budgets)
	g.Checks = append(g.Checks, preflight.Drains(budgets...))
	return err
}
