package migratetest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/document"
)

func FuzzLock(f *testing.F) {
	f.Add("format: 1\nthrough: 1.30\nsteps: []")
	f.Add(`{"format": 1, "through": "2.0.0-rc.1", "steps": [{"id": "a\u0085\t\u007f é", "version": "v2.0.0"}]}`)
	parse := func(text string) (lock, error) {
		n, err := document.One(strings.NewReader(text), document.Options{})
		if err != nil {
			return lock{}, err
		}
		return decodeLock(n)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := parse(text); err == nil {
			again, err := parse(l.String())
			require.NoError(t, err)
			require.Equal(t, l, again)
		}
	})
}
