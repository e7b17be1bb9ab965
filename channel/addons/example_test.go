package addons_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/semverx"
)

func ExamplePlanner_Plan() {
	r := strings.NewReader(`
kind: Addons
spec:
  addons:
  - {name: dns, version: 1.11.3}
  - {name: dns, version: 1.12.0, kubernetesVersion: ">=1.31.0"}
  - {name: psp, version: 1.0.0, kubernetesVersion: "<1.25.0"}`)
	annotations := map[string]string{"addons.k8s.io/dns": `{"version":"1.11.1"}`}

	file, err := addons.Read(r)
	if err != nil {
		log.Fatal(err)
	}
	planner := addons.Planner{Prefix: channel.Kops, Channel: "s3://state/addons.yaml"}
	for _, c := range planner.Plan(file, semverx.MustParse("v1.30.4"), annotations) {
		if c.Err != nil {
			fmt.Println(c.Err)
			continue
		}
		fmt.Println(c.Decision.Action, c.Name, "because", c.Decision.Why)
	}
	// Output:
	// Upgrade dns because 1.11.3 is above the installed 1.11.1
	// unsupported Kubernetes version: no entry of psp is for v1.30.4, only for "<1.25.0"
}
