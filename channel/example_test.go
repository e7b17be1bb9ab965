package channel_test

import (
	"fmt"
	"log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/channel"
)

func Example() {
	ns := namespace{"4711", map[string]string{"addons.k8s.io/dns": `{"version":"1.9.0"}`}}

	installed, err := channel.Kops.Get(ns.GetAnnotations(), "dns")
	if err != nil {
		log.Fatal(err)
	}
	decision, err := channel.Policy{}.Decide(installed, channel.Record{Version: "1.10.0"})
	if err != nil {
		log.Fatal(err)
	}
	if decision.ShouldApply() {
		fmt.Println(decision.Action, "because", decision.Why) // Apply the manifest here.
		patch, err := channel.Kops.Patch(ns, "dns", decision.Record)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(patch)) // Send it as a JSON merge patch.
	}
	// Output:
	// Upgrade because 1.10.0 is above the installed 1.9.0
	// {"metadata":{"annotations":{"addons.k8s.io/dns":"{\"version\":\"1.10.0\"}"},"resourceVersion":"4711"}}
}

func ExamplePolicy_Decide() {
	_, err := channel.Policy{}.Decide(&channel.Record{Version: "1.10.0"}, channel.Record{Version: "1.9.0"})
	fmt.Println(upgradekit.Reason(err))
	fmt.Println(err)
	// Output:
	// Downgrade
	// downgrade: 1.9.0 is below the installed 1.10.0; offer 1.10.0 or later, or allow downgrades
}
