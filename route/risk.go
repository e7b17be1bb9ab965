package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// These keep a refusal of ordinary text within a condition's message, which has 32 KiB.
const (
	maxRisks       = 20
	maxRiskName    = 128
	maxRiskMessage = 1024
	maxRiskLink    = 256
)

// hazardOf returns what stands against a group of conditional edges, or nil.
func hazardOf(risks []Risk, accepted []string) error {
	if len(risks) == 0 {
		return refuse.With(ErrRisky, "the update is conditional, and the graph names no risk to accept")
	}
	var open []Risk
	for _, risk := range risks {
		if risk.UnknownRules {
			return refuse.With(ErrNoEdge, "the risk %s has no rule that clusters know, so they drop this update", text.Quote(risk.Name, maxRiskName))
		}
		// An empty setting, split at its commas, must not accept a risk without a name.
		if risk.Name == "" || !slices.Contains(accepted, risk.Name) {
			open = append(open, risk)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return risky(open)
}

func risky(risks []Risk) error {
	var shown []string
	for _, risk := range risks[:min(len(risks), maxRisks)] {
		name := text.Quote(risk.Name, maxRiskName)
		message := text.Quote(risk.Message, maxRiskMessage)
		link := text.Quote(risk.URL, maxRiskLink)
		shown = append(shown, fmt.Sprintf("%s: %s (%s)", name, message, link))
	}
	return refuse.With(ErrRisky, "not accepted: %s", text.AndMore(strings.Join(shown, "; "), len(risks)-maxRisks))
}
