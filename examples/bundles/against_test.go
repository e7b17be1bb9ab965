package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// folders returns the bundle folders of package db, from pairs of a version and the one that it replaces.
func folders(dir string, pairs ...string) fstest.MapFS {
	const annotations = `annotations:
  operators.operatorframework.io.bundle.package.v1: db
  operators.operatorframework.io.bundle.channels.v1: stable`
	fsys := fstest.MapFS{}
	for _, pair := range pairs {
		version, replaces, _ := strings.Cut(pair, "<")
		csv := fmt.Sprintf("{kind: ClusterServiceVersion, metadata: {name: v%s}, spec: {version: %[1]s, replaces: %q}}", version, replaces)
		fsys[dir+"/db/"+version+"/manifests/csv.yaml"] = &fstest.MapFile{Data: []byte(csv)}
		fsys[dir+"/db/"+version+"/metadata/annotations.yaml"] = &fstest.MapFile{Data: []byte(annotations)}
	}
	return fsys
}

// limited returns a catalog of two bundles, with these values of olm.maxOpenShiftVersion.
func limited(first, second string) string {
	const bundle = `
---
{schema: olm.bundle, package: db, name: v%[1]d, properties: [
  {type: olm.package, value: {version: %[1]d.0.0}}, {type: olm.maxOpenShiftVersion, value: %[2]s}]}`
	return `{schema: olm.package, name: db, defaultChannel: s}
---
{schema: olm.channel, package: db, name: s, entries: [{name: v1}, {name: v2, replaces: v1}]}` +
		fmt.Sprintf(bundle, 1, first) + fmt.Sprintf(bundle, 2, second)
}

func TestFoldersAndAgainst(t *testing.T) {
	fsys := folders("old", "1.0.0", "1.1.0<v1.0.0")
	maps.Copy(fsys, folders("good", "1.0.0", "1.1.0<v1.0.0", "1.2.0<v1.1.0"))
	maps.Copy(fsys, folders("forgot", "1.0.0", "1.1.0<v1.0.0", "1.2.0"))
	maps.Copy(fsys, folders("broken", "1.0.0", "1.1.0<v1.0.0", "1.2<v1.1.0"))
	maps.Copy(fsys, folders("moved", "1.0.0"))
	maps.Copy(fsys, folders("moved-next", "1.0.0", "1.1.0"))
	maps.Copy(fsys, folders("both", "1.0.0"))
	maps.Copy(fsys, folders("faulty", "1.0.0"))
	maps.Copy(fsys, folders("swapped", "1.0.0", "1.1.0<v1.0.0", "1.2.0<v1.1.0", "1.3<v1.2.0"))
	maps.Copy(fsys, folders("stray", "0.1.0", "1.0.0"))
	maps.Copy(fsys, folders("stray-next", "0.1.0", "1.0.0", "1.1.0<v1.0.0"))
	maps.Copy(fsys, folders("no-default", "1.0.0"))
	maps.Copy(fsys, folders("no-default-next", "1.0.0", "1.1.0<v1.0.0"))
	for _, dir := range []string{"no-default", "no-default-next"} {
		file := fsys[dir+"/db/1.0.0/metadata/annotations.yaml"]
		file.Data = append(file.Data, ",fast"...)
	}
	for name, text := range map[string]string{
		"first.yaml":            limited("4.20", `"4.20"`),
		"first-moved.yaml":      "# A new line.\n" + strings.ReplaceAll(limited("4.20", `"4.20"`), "properties: [", "properties: [{type: note}, "),
		"second.yaml":           limited(`"4.20"`, "4.20"),
		"sample.yaml":           sample,
		"cut.yaml":              strings.Replace(sample, "{name: vault.v2.1.0-rc.1, replaces: vault.v2.0.0}", "{name: vault.v2.1.0-rc.1}", 1),
		"image.yaml":            strings.Replace(sample, "registry.example.com/vault-bundle:v1.0.0", `"bundle:\e[2J"`, 1),
		"moved/db/ci.yaml":      "fbc: {enabled: true}",
		"moved-next/db/ci.yaml": "fbc: {enabled: true}",
		"stray/db/ci.yaml":      "updateGraph: replaces-mode",
		"no-default/db/ci.yaml": "updateGraph: replaces-mode",
		"two-heads.yaml":        sample + "\n---\n{schema: olm.channel, package: vault, name: nightly, entries: [{name: vault.v1.0.0}, {name: vault.v2.0.0}]}",
		"wide.yaml":             strings.Replace(sample, "{name: vault.v2.1.0-rc.1, ", "{name: vault.v2.1.0-rc.1, skipRange: '<9.0.0', ", 1),
		"fast.yaml":             strings.Replace(sample, "defaultChannel: stable", "defaultChannel: fast", 1),
		"needy.yaml":            strings.Replace(sample, "properties:\n", "properties:\n- {type: olm.package.required, value: {packageName: absent, versionRange: '>1.0.0'}}\n", 1),
		"too-new.yaml":          strings.Replace(sample, "properties:\n", "properties:\n- {type: olm.package.required, value: {packageName: vault, versionRange: '>9.0.0'}}\n", 1),
		"no-api.yaml":           strings.Replace(sample, "properties:\n", "properties:\n- {type: olm.gvk.required, value: {group: a.io, version: v1, kind: B}}\n", 1),
		"both/.indexignore":     "db",
		"both/catalog.yaml":     sample,
		"faulty/.indexignore":   "db",
		"faulty/catalog.yaml":   "{",
	} {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fsys))
	t.Chdir(dir)

	for _, tt := range []struct {
		args   string
		status int
		want   string
	}{
		{"-catalog good -installed 1.0.0", 0, "Next: v1.1.0"},
		{"-catalog good/db", 0, "Next: v1.2.0"},
		{"-catalog good/db/1.0.0", 2, "want VERSION/manifests"},
		{"-catalog moved", 1, "fbc.enabled"},
		{"-catalog both", 0, "Next: vault.v2.0.0"},
		{"-catalog faulty", 2, "catalog.yaml:1"},

		{"-catalog good -against old/db", 0, "Nothing gets worse."},
		{"-catalog forgot -against old", 1, "db  stable  v1.0.0  Stranded"},
		{"-catalog old -against good", 1, "v1.2.0  AboveHead"},
		{"-catalog broken -against old", 1, "New problem: db/1.2/manifests/csv.yaml:1"},
		{"-catalog broken -against broken", 0, "Problem: db/1.2/manifests/csv.yaml:1"},
		{"-catalog broken/db -against broken", 0, "Problem: 1.2/manifests/csv.yaml:1"},
		{"-catalog swapped -against broken", 1, "New problem: db/1.3/manifests/csv.yaml:1"},
		{"-catalog second.yaml -against first.yaml", 1, "added problems: 1"},
		{"-catalog first-moved.yaml -against first.yaml", 0, "is not in quotes"},
		{"-catalog stray-next -against stray", 0, "neither skipped nor on the chain"},
		{"-catalog no-default-next -against no-default", 0, "has no default channel"},
		{"-catalog good -against -", 1, "vault  -  -  PackageRemoved"},
		{"-catalog good -against - -package db", 0, "Nothing gets worse."},
		{"-catalog good -against - -package vault", 1, "PackageRemoved"},
		{"-catalog cut.yaml -against sample.yaml", 1, "vault  fast  vault.v2.0.0"},
		{"-catalog cut.yaml -against sample.yaml -channel stable", 0, "Nothing gets worse."},
		{"-catalog image.yaml -against sample.yaml -channel stable", 1, `bundle:\x1b[2J`},
		{"-against sample.yaml", 0, "This is a sample."},

		{"-catalog moved -against moved", 0, "Note: db: not compared"},
		{"-catalog moved-next -against moved", 1, "NotCompared"},
		{"-catalog moved -against old -accept db/-/-/NotCompared", 0, "Note: db: not compared"},
		{"-catalog too-new.yaml -against sample.yaml", 0, `depends on package "vault" in ">9.0.0"`},
		{"-catalog no-api.yaml -against sample.yaml", 0, "depends on the API a.io/v1 B"},
		{"-catalog wide.yaml -channel fast -installed oldname.v0.1.0@0.1.0", 0, "vault.v2.1.0-rc.1"},
		{"-catalog two-heads.yaml -against sample.yaml", 1, "vault  nightly"},
		{"-catalog two-heads.yaml -against two-heads.yaml", 0, "Nothing gets worse."},
		{"-catalog wide.yaml -against sample.yaml", 1, "SkipRange"},
		{"-catalog sample.yaml -against two-heads.yaml", 1, "-accept vault/nightly/-/ChannelRemoved"},
		{"-catalog sample.yaml -against two-heads.yaml -accept vault/nightly", 0, "Accepted: vault/nightly"},
		{"-catalog sample.yaml -against two-heads.yaml -accept vault/night", 1, "ChannelRemoved"},
		{"-catalog fast.yaml -against sample.yaml", 0, `the default channel changes from "stable" to "fast"`},
		{"-catalog needy.yaml -against sample.yaml", 0, `depends on package "absent"`},
		{"-catalog needy.yaml -against needy.yaml", 0, "Nothing gets worse."},
		{"-catalog good -accept db", 2, "-accept needs -against"},

		{"-catalog good -against old -package typo", 2, "neither catalog has it"},
		{"-catalog good -against old -channel typo", 2, "neither catalog has it"},
		{"-catalog good -against absent", 2, "-against absent"},
		{"-catalog good -against=", 2, "-against is empty"},
		{"-catalog - -against -", 2, "only one of"},
		{"-catalog good -against old -mermaid", 2, "-mermaid does not go with"},
	} {
		var out strings.Builder
		status := 0
		switch err := run(strings.Fields(tt.args), strings.NewReader(sample), &out); {
		case errors.Is(err, errRefused):
			status = 1
		case err != nil:
			status = 2
			out.WriteString(err.Error())
		}
		assert.Equal(t, tt.status, status, tt.args)
		assert.Contains(t, out.String(), tt.want, tt.args)
	}
}
