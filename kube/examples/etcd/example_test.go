package etcd_test

import (
	"fmt"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/etcd"
)

func ExampleRoller() {
	gateway := etcd.Gateway{URL: func(pod string) string { return "http://" + pod + ".etcd.shop.svc:2379" }}
	roller := etcd.Roller(kube.API{}, gateway, []string{"etcd-0", "etcd-1", "etcd-2"}) // Use kube.FromManager.

	// In each reconcile: roller.Roll(ctx, owner, rollout.Policy{}, set).
	fmt.Println(roller.Observe != nil)
	// Output: true
}
