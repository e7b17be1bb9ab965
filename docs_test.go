package upgradekit_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// filesWith returns the content of every file in the repository with that extension.
func filesWith(t *testing.T, ext string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ext {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

// Go code in the docs is an excerpt of code that is compiled, so it cannot go stale.
func TestDocsQuoteRealCode(t *testing.T) {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	var all strings.Builder
	for _, source := range filesWith(t, ".go") {
		all.WriteString(squeeze(source))
	}
	block := regexp.MustCompile("(?s)```go\r?\n(.*?)```")
	for path, page := range filesWith(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(page, -1) {
			found := strings.Contains(all.String(), squeeze(match[1]))
			assert.True(t, found, "%s has code that is in no Go file:\n%s", path, match[1])
		}
	}
}

func TestDocsLinkToRealFiles(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`)
	for path, page := range filesWith(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), match[1]))
			assert.NoError(t, err, "link in %s", path)
		}
	}
}
