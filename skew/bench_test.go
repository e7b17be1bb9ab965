package skew_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// benchPools runs f on fleets whose pools come in no order, one in ten of them too old.
func benchPools(b *testing.B, f func(skew.Cluster) error) {
	b.Helper()
	for _, n := range []int{500, 5000} {
		c := cluster("cp=1.31.5")
		for i, id := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
			minor := []uint64{27, 28, 28, 29, 29, 30, 30, 31, 31, 31}[i%10]
			c = append(c, skew.Member{Name: fmt.Sprintf("pool-%05d", id), Component: skew.Kubelet, Version: semverx.New(1, minor, 5)})
		}
		b.Run(fmt.Sprint("pools=", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := f(c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	benchPools(b, func(c skew.Cluster) error {
		_, err := skew.Upstream().Check(c)
		return err
	})
}

func BenchmarkPlan(b *testing.B) {
	target, o := v("1.34.5"), offer(wide)
	benchPools(b, func(c skew.Cluster) error {
		_, err := skew.Upstream().Plan(c, target, o)
		return err
	})
}
