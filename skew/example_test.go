package skew_test

import (
	"fmt"
	"log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

func Example() {
	cluster := skew.Cluster{
		{Name: "control-plane", Component: skew.APIServer, Version: semverx.MustParse("v1.30.4-gke.100")},
		{Name: "batch", Component: skew.Kubelet, Version: semverx.MustParse("v1.28.9-gke.200")},
	}
	offer, _ := skew.ParseOffer("1.30.4-gke.100", "1.31.6-gke.300", "1.32.2-gke.400")
	steps, err := skew.GKE().Plan(cluster, semverx.MustParse("1.32"), offer)
	if err != nil {
		log.Fatal(upgradekit.Reason(err), ": ", err)
	}
	for _, s := range steps {
		fmt.Printf("%s to %s: %s\n", s.Name, s.To, s.Why)
	}
	// Output:
	// batch to 1.30.4-gke.100: would be too old for control plane 1.31
	// control-plane to 1.31.6-gke.300: the control plane cannot skip 1.31
	// control-plane to 1.32.2-gke.400: reaches the target
	// batch to 1.32.2-gke.400: reaches the target
}

func ExamplePolicy_Check() {
	violations, err := skew.Upstream().Check(skew.Cluster{
		{Component: skew.APIServer, Version: semverx.MustParse("v1.31.2")},
		{Name: "gpu", Component: skew.Kubelet, Version: semverx.MustParse("v1.27.9")},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range violations {
		fmt.Println(upgradekit.Reason(v.Err))
		fmt.Println(v.Err)
	}
	// Output:
	// TooOld
	// too old: kubelet "gpu" at v1.27.9 is 4 minors behind kube-apiserver v1.31.2; policy upstream allows 3
}

func ExamplePolicy_VerifyPlan() {
	from, to := semverx.MustParse("1.30.4"), semverx.MustParse("1.31.1")
	cluster := skew.Cluster{
		{Name: "cp", Component: skew.APIServer, Version: from},
		{Name: "web", Component: skew.Kubelet, Version: from},
	}
	offer, err := skew.ParseOffer("1.31.1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(skew.Upstream().VerifyPlan(cluster, to, offer, []skew.Step{
		{Name: "web", Component: skew.Kubelet, From: from, To: to},
		{Name: "cp", Component: skew.APIServer, From: from, To: to},
	}))
	// Output:
	// step 1: too new: kubelet "web" at 1.31.1 is 1 minor ahead of kube-apiserver 1.30.4; policy upstream allows 0
}

func ExampleServerConfig_Offer() {
	config := skew.ServerConfig{Channels: []skew.ChannelConfig{
		{Channel: "REGULAR", ValidVersions: []string{"1.31.6-gke.300", "1.30.10-gke.90", "1.30.9-gke.100"}},
	}}
	offer, err := config.Offer("regular")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(offer.ResolveControlPlane("1.30"))
	fmt.Println(offer.ResolveNode("latest", semverx.MustParse("1.30.9-gke.100")))
	// Output:
	// 1.30.10-gke.90 <nil>
	// 1.30.9-gke.100 <nil>
}
