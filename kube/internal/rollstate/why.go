package rollstate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// explain sums a result up for people. The topic leaves out the errors that it quotes.
func explain(r Result, stalls map[string]string, hookErr error) (why, topic string) {
	var states, holds clauses
	updated := 0
	deleted := sets.New(r.Deleted...)
	for _, m := range slices.SortedFunc(slices.Values(r.Members), rollout.ByOrdinal) {
		switch {
		case deleted.Has(m.ID):
			states.add(m.ID, "is restarting", "")
		case stalls[m.ID] != "":
			states.add(m.ID, stalls[m.ID], "")
		case m.State != rollout.StateUp:
			states.add(m.ID, "is "+string(m.State), "")
		case m.Prepared:
			states.add(m.ID, "is prepared", "")
		case !m.Outdated:
			updated++
		}
		for _, h := range r.Held[m.ID] {
			holds.add(m.ID, "is held by "+refuse.Plain(h.Guard), " ("+refuse.Plain(h.Err.Error())+")")
		}
	}
	lead := fmt.Sprintf("%d of %d pods are updated and up", updated, len(r.Members)) + states.String()
	why = lead
	topic = lead
	if hookErr != nil {
		why += "; a hook fails (" + refuse.Plain(hookErr.Error()) + ")"
		topic += "; a hook fails"
	}
	return why + holds.String(), topic + holds.topic.String()
}

// clauses are things said of pods. What holds for several is said once.
type clauses struct {
	order []string
	pods  map[string][]string
	topic strings.Builder
}

func (c *clauses) add(pod, predicate, detail string) {
	fmt.Fprintf(&c.topic, "; %s %s", pod, predicate)
	text := predicate + detail
	if c.pods == nil {
		c.pods = map[string][]string{}
	}
	if c.pods[text] == nil {
		c.order = append(c.order, text)
	}
	c.pods[text] = append(c.pods[text], pod)
}

func (c *clauses) String() string {
	const mostClauses, mostNamed = 20, 4
	var b strings.Builder
	for _, text := range c.order[:min(len(c.order), mostClauses)] {
		pods := c.pods[text]
		fmt.Fprintf(&b, "; %s %s", pods[0], text)
		if len(pods) > 1 {
			fmt.Fprintf(&b, ", like %s", strings.Join(pods[1:min(len(pods), mostNamed)], ", "))
		}
		if len(pods) > mostNamed {
			fmt.Fprintf(&b, " and %d more", len(pods)-mostNamed)
		}
	}
	if len(c.order) > mostClauses {
		fmt.Fprintf(&b, "; and %d more of that kind", len(c.order)-mostClauses)
	}
	return b.String()
}
