package walkthrough

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
)

func TestImageKeepsItsRepository(t *testing.T) {
	for _, image := range []string{"host:5000/cache", "host:5000/cache:4.2.1-alpine", "host:5000/cache:4@sha256:ab"} {
		assert.Equal(t, "host:5000/cache:5.0.3", imageOf(&Cache{Spec: CacheSpec{Image: image}}, "5.0.3"))
	}
}

func TestAFirstInstallMustBeARelease(t *testing.T) {
	r := &CacheReconciler{api: kube.API{Reader: fake.NewFakeClient()}}
	for version, want := range map[string]string{"5.0.3": "", "5.0.4": "NotOffered", "five": "NotOffered"} {
		_, err := r.initial(t.Context(), &Cache{Spec: CacheSpec{Version: version}})
		assert.Equal(t, want, upgradekit.Reason(err), version)
	}
}
