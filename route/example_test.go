package route_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

func Example() {
	v := semverx.MustParse
	policy := route.Policy{Rules: []route.Rule{route.Stops(v("16.3"), v("16.7"))}}
	fmt.Println(policy.Check(v("16.1.2"), v("16.9.1")))

	releases := []semverx.Version{v("16.3.8"), v("16.3.9"), v("16.7.10"), v("16.9.1")}
	hops, err := policy.Path(v("16.1.2"), v("16.9"), releases)
	if err != nil {
		log.Fatal(upgradekit.Reason(err), ": ", err)
	}
	for _, hop := range hops {
		fmt.Printf("%s: %s\n", hop.To, hop.Why)
	}
	// Output:
	// from 16.1.2 to 16.9.1: skips a stop: 16.3 must come first
	// 16.3.9: cannot go straight to 16.7.10: skips a stop: 16.3 must come first
	// 16.7.10: cannot go straight to 16.9.1: skips a stop: 16.7 must come first
	// 16.9.1: reaches the target
}

func ExamplePolicy_Next() {
	v := semverx.MustParse
	policy := route.Policy{Rules: []route.Rule{route.Stops(v("16.3"))}}
	next := policy.Next(v("16.3.9"), v("16.7.10"))
	fmt.Println(next("16.1.2", "16.7"))
	fmt.Println(next("16.3.9", "16.7"))
	fmt.Println(next("16.7.10", "16.7"))
	_, err := next("16.7.10", "16.3.9")
	fmt.Println(upgradekit.Reason(err))
	_, err = next("16.7.10", "latest")
	fmt.Println(upgradekit.Reason(err))
	// Output:
	// 16.3.9 <nil>
	// 16.7.10 <nil>
	// 16.7.10 <nil>
	// Downgrade
	// Malformed
}

func ExampleRule() {
	preview := upgradekit.Refuse("Preview", "odd minors are previews")
	evenMinors := func(_, to semverx.Version) error {
		if to.Minor()%2 == 1 {
			return preview
		}
		return nil
	}
	policy := route.Policy{Rules: []route.Rule{evenMinors}}
	err := policy.Check(semverx.MustParse("4.2.0"), semverx.MustParse("4.3.0"))
	fmt.Println(upgradekit.Reason(err), err)
	// Output: Preview from 4.2.0 to 4.3.0: odd minors are previews
}

func ExampleGraph() {
	answer := []byte(`{
		"nodes": [{"version": "4.16.1"}, {"version": "4.16.9"}, {"version": "4.17.2"}],
		"edges": [[0, 1]],
		"conditionalEdges": [{
			"edges": [{"from": "4.16.9", "to": "4.17.2"}],
			"risks": [{"name": "SlowDrain", "message": "Nodes drain slowly.", "url": "https://example.com/1"}]
		}]
	}`)
	var graph route.Graph
	if err := json.Unmarshal(answer, &graph); err != nil {
		log.Fatal(err)
	}
	releases, err := graph.Releases()
	if err != nil {
		log.Fatal(err)
	}
	rule, err := graph.Rule("SlowDrain") // the risks that you accept
	if err != nil {
		log.Fatal(err)
	}
	policy := route.Policy{Rules: []route.Rule{rule}}
	hops, err := policy.Path(semverx.MustParse("4.16.1"), semverx.MustParse("4.17"), releases)
	if err != nil {
		log.Fatal(err)
	}
	for _, hop := range hops {
		fmt.Println(hop.From, "to", hop.To)
	}
	// Output:
	// 4.16.1 to 4.16.9
	// 4.16.9 to 4.17.2
}
