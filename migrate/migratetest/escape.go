package migratetest

import (
	"regexp"

	"github.com/upgradekit/upgradekit/internal/text"
)

var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

// escapeLines is [text.Escape] for text whose lines and tabs are its layout.
func escapeLines(s string) string {
	return betweenBreaks.ReplaceAllStringFunc(s, text.Escape)
}
