package skew_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

const wide = "1.26.5 1.27.5 1.28.5 1.29.5 1.30.1 1.30.5 1.31.1 1.31.5 1.32.5 1.33.5 1.34.5"

func TestPlan(t *testing.T) {
	tests := []struct {
		name                         string
		policy                       skew.Policy
		cluster, target, offer, want string
	}{
		{name: "already there", cluster: "cp=1.30.2 a=1.30.2", target: "1.30.2"},
		{name: "within a partial target", cluster: "cp=v1.30.4-eks-a737599 a=v1.30.2-eks-1552ad0", target: "1.30", offer: wide},
		{name: "each pool rolls only when it must", cluster: "b=1.31.1 a=1.29.5 cp=1.31.1", target: "1.34.5", offer: wide,
			want: "cp>1.32.5 a>1.32.5 cp>1.33.5 cp>1.34.5 a>1.34.5 b>1.34.5"},
		{name: "partial target takes the newest", cluster: "cp=1.29.5 a=1.29.5", target: "1.31", offer: wide,
			want: "cp>1.30.5 cp>1.31.5 a>1.31.5"},
		{name: "never above the control plane", cluster: "cp=1.31.2 a=1.28.5", target: "1.32.5", offer: wide,
			want: "a>1.31.1 cp>1.32.5 a>1.32.5"},
		{name: "nodes have their own list", cluster: "cp=1.30.5 a=1.27.5", target: "1.31", offer: "1.31.5 | 1.29.1 1.31.2",
			want: "a>1.29.1 cp>1.31.5 a>1.31.2"},
		{name: "prereleases are passed over", cluster: "cp=1.29.5", target: "1.31", offer: "1.30.1 1.30.2-rc.1 1.31.0 1.31.1-rc.0",
			want: "cp>1.30.1 cp>1.31.0"},
		{name: "a named prerelease", cluster: "cp=1.30.5 a=1.30.5", target: "1.31.0-rc.1", offer: "1.31.0-rc.1 1.31.0",
			want: "cp>1.31.0-rc.1 a>1.31.0-rc.1"},
		{name: "from a release candidate", cluster: "cp=1.31.0-rc.1 a=1.31.0-rc.0", target: "1.31.0", offer: "1.31.0-rc.1 1.31.0",
			want: "cp>1.31.0 a>1.31.0"},
		{name: "minors on offer, as on EKS", cluster: "cp=v1.29.4-eks-036c24b a=v1.29.3-eks-ae9a62a", target: "1.31", offer: "1.29 1.30 1.31",
			want: "cp>1.30 cp>1.31 a>1.31"},
		{name: "a rebuild", cluster: "cp=1.30.4-eks-bbbbbbb a=1.30.4-eks-aaaaaaa a=1.30.4-eks-bbbbbbb", target: "1.30.4-eks-aaaaaaa",
			offer: "1.30.4-eks-bbbbbbb 1.30.4-eks-aaaaaaa", want: "cp>1.30.4-eks-aaaaaaa a>1.30.4-eks-aaaaaaa"},
		{name: "a vendor revision", cluster: "cp=v1.30.4+k3s1", target: "v1.30.4+k3s2", offer: "v1.30.4+k3s2 v1.30.4+k3s10",
			want: "cp>v1.30.4+k3s2"},
		{name: "MaxStep", cluster: "cp=1.30.5 a=1.27.5/1", target: "1.31.5", offer: wide,
			want: "a>1.28.5 cp>1.31.5 a>1.29.5 a>1.30.5 a>1.31.5"},
		{name: "controllers follow each hop", cluster: "cp=1.30.5 s:kube-scheduler=1.30.5 a=1.30.5", target: "1.32.5", offer: wide,
			want: "cp>1.31.5 s:kube-scheduler>1.31.5 cp>1.32.5 s:kube-scheduler>1.32.5 a>1.32.5"},
		{name: "kubectl is ignored", cluster: "cp=1.30.5 k:kubectl=4.1.0 l:kubectl=", target: "1.31.5", offer: wide, want: "cp>1.31.5"},
		{name: "half-upgraded control plane", cluster: "cp1=1.31.1 cp2=1.30.5 a=1.27.5", target: "1.32.5", offer: wide,
			want: "cp2>1.31.1 a>1.31.1 cp1>1.32.5 cp2>1.32.5 a>1.32.5"},
		{name: "half-upgraded under one name", cluster: "cp=1.31.1 cp=1.30.5", target: "1.31.1", offer: wide, want: "cp>1.31.1"},
		{name: "half-upgraded to a withdrawn version", cluster: "cp1=1.31.2 cp2=1.30.5", target: "1.32.5", offer: wide,
			want: "cp2>1.31.5 cp1>1.31.5 cp1>1.32.5 cp2>1.32.5"},
		{name: "one server is past the offered revision", cluster: "cp1=1.30.4+k3s2 cp2=1.30.3+k3s1", target: "1.30.4", offer: "1.30.4+k3s1",
			want: "cp2>1.30.4+k3s1"},
		{name: "finish, repair, then rebuild", policy: skew.GKE(), cluster: "cp1=1.24.0-eks-a1 cp2=1.25.2-eks-a1 a=1.22.0", target: "1.25.2-eks-b2",
			offer: "1.25.2-eks-b2", want: "cp1>1.25.2-eks-b2 a>1.25.2-eks-b2 cp2>1.25.2-eks-b2"},
		{name: "API servers far apart", cluster: "cp1=1.31.5 cp2=1.29.5", target: "1.31.5", offer: wide, want: "cp2>1.30.5 cp2>1.31.5"},
		{name: "mixed pool counts at its lowest", cluster: "cp=1.30.5 a=1.30.1 a=1.27.5", target: "1.31.5", offer: wide,
			want: "a>1.30.5 cp>1.31.5 a>1.31.5"},
		{name: "too old is repaired first", cluster: "cp=1.30.1 a=1.27.5 z=1.20.0", target: "1.31.5", offer: wide,
			want: "z>1.30.1 a>1.30.1 cp>1.31.5 a>1.31.5 z>1.31.5"},
		{name: "too new is repaired by the hop", cluster: "cp=1.30.1 a=1.31.1", target: "1.31.5", offer: wide, want: "cp>1.31.5 a>1.31.5"},
		{name: "kube-proxy far behind with its kubelet", cluster: "cp=1.30.5 a=1.19.3 a:kube-proxy=1.19.3", target: "1.30.5", offer: "1.30.5",
			want: "a>1.30.5 a:kube-proxy>1.30.5"},
		{name: "kubelet and kube-proxy take turns", policy: skew.Upstream().WithNodeLag(5), cluster: "cp=1.31.5 a=1.26.5 a:kube-proxy=1.26.5",
			target: "1.31.5", offer: wide, want: "a>1.29.5 a:kube-proxy>1.31.5 a>1.31.5"},
		{name: "kubeadm widens at 1.29", policy: skew.Kubeadm(), cluster: "cp=1.27.5 a=1.26.5", target: "1.30.5", offer: wide,
			want: "a>1.27.5 cp>1.28.5 cp>1.29.5 cp>1.30.5 a>1.30.5"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c, o := cluster(tt.cluster), offer(tt.offer)
			got, err := tt.policy.Plan(c, v(tt.target), o)
			require.NoError(t, err)
			assert.Equal(t, tt.want, brief(got))
			assert.NoError(t, tt.policy.Replay(c, got))
			assert.Equal(t, cluster(tt.cluster), c)
			assert.Equal(t, offer(tt.offer), o)
		})
	}
}

func TestPlanRefuses(t *testing.T) {
	tests := []struct {
		policy                                skew.Policy
		cluster, target, offer, reason, cause string
	}{
		{skew.Upstream(), "cp=1.31.2", "1.30.5", wide, "Downgrade", `kube-apiserver "cp" is at 1.31.2, above the target 1.30.5`},
		{skew.Upstream(), "cp=1.31.1 a=1.31.2", "1.31.1", "", "Downgrade", `kubelet "a" is at 1.31.2`},
		{skew.Upstream(), "cp=1.31.1", "2.0.0", "2.0.0", "Malformed", "different majors"},
		{skew.Upstream(), "cp=1.30.1", "1.31.3", wide, "NotOffered", "within 1.31.3; the offer has 1.31.5, 1.31.1"},
		{skew.Upstream(), "cp=1.30.1", "1.31", "1.31.0-rc.1", "NotOffered", "name it as the target"},
		{skew.Upstream(), "cp=1.30.1", "1.31", "", "NotOffered", "the offer is empty"},
		{skew.Upstream(), "cp=1.30.1 a=1.30.1", "1.31", "1.31.1 | 1.30.1", "NotOffered", `kubelet "a" needs a release within 1.31; the offer has 1.30`},
		{skew.Upstream(), "cp=1.30.1", "1.32.0", "1.31.0-rc.1 1.32.0", "NoPath", "must pass through 1.31"},
		{skew.Upstream(), "cp=1.30.1 a=1.27.0", "1.31.0", "1.31.0", "NoPath",
			`kubelet "a" at 1.27.0 would be too old for control plane 1.31; it needs a release from 1.28 up to 1.30.1, and that is not offered`},
		{skew.Upstream(), "cp=1.30.1 a=1.28.0/1", "1.30.1", "1.30.1", "NoPath", "from 1.29 up to 1.29"},
		{skew.Upstream(), "cp=1.30.1 a=1.27.0 a=1.30.5", "1.31.5", "1.30.1 1.31.5", "NoPath", "part of it is at 1.30.5, above the control plane"},
		{skew.Upstream(), "cp=1.30.5 a=1.27.0/1 a=1.30.5", "1.31.5", wide, "NoPath", "at most 1 minor at a time"},
		{skew.Upstream(), "cp=1.29.5 cp=1.31.5", "1.31.5", wide, "NoPath", "runs both 1.29.5 and 1.31.5"},
		{skew.Upstream().WithNodeLag(0), "cp=1.30.5 a=1.30.5", "1.31.5", wide, "NoPath", "may not go ahead of the control plane"},
		{skew.Upstream(), "cp1=1.28.5 cp2=1.31.5", "1", wide, "NoPath", "all members would be within 1,"},
		{skew.AKS(), "cp=1.30.1 a=1.30.5", "1.30", wide, "NoPath", `kubelet "a" at 1.30.5 has a newer patch`},
	}
	for _, tt := range tests {
		t.Run(tt.cause, func(t *testing.T) {
			got, err := tt.policy.Plan(cluster(tt.cluster), v(tt.target), offer(tt.offer))
			assert.Empty(t, got)
			assert.Equal(t, tt.reason, upgradekit.Reason(err))
			assert.ErrorContains(t, err, tt.cause)
		})
	}
	_, err := skew.GKE().Plan(cluster("cp=1.30.1"), semverx.Version{}, offer(wide))
	assert.ErrorIs(t, err, skew.ErrMalformed)
	_, err = skew.GKE().Plan(cluster("cp=1.30.1"), v("1.30"), skew.Offer{Nodes: make([]semverx.Version, 1)})
	assert.ErrorIs(t, err, skew.ErrMalformed)
}

func TestVerify(t *testing.T) {
	tests := []struct {
		cluster, steps string
		want           error
		cause          string
	}{
		{"cp=1.30.1 a=1.28.0", "cp=1.30.1>1.31.0 a=1.28.0>1.31.0", nil, ""},
		{"cp=v1.30.4-eks-a737599 k:kubectl=1.20.0", "cp=1.30>1.31 k:kubectl=1.20.0>1.21.0", nil, ""},
		{"cp=1.30.1 a=1.25.0/1", "a=1.25.0>1.26.0 a=1.26.0>1.27.0", nil, ""},
		{"cp=1.30.1 a=1.27.0", "cp=1.30.1>1.31.0 a=1.27.0>1.31.0", skew.ErrTooOld, `step 1: too old: kubelet "a"`},
		{"cp=1.30.1 a=1.20.0", "cp=1.30.1>1.31.0 a=1.20.0>1.31.0", skew.ErrTooOld, "step 1"},
		{"cp=1.30.1 a=1.30.1", "a=1.30.1>1.31.0 cp=1.30.1>1.31.0", skew.ErrTooNew, "step 1"},
		{"cp1=1.30.1 cp2=1.30.1", "cp1=1.30.1>1.31.0 cp1=1.31.0>1.32.0", skew.ErrTooOld, `step 2: too old: kube-apiserver "cp2"`},
		{"cp=1.30.1 a=1.20.0", "", skew.ErrTooOld, "at the end"},
		{"cp=1.30.1", "cp=1.30.1>1.32.0", skew.ErrSkipsMinor, "can reach 1.31 but not 1.32.0"},
		{"cp=1.30.1 a=1.28.0/1", "a=1.28.0>1.30.1", skew.ErrSkipsMinor, "at most 1 minor"},
		{"cp=1.30.1 a=1.28.0 a=1.30.1", "a=1.28.0>1.29.0", skew.ErrDowngrade, "is at 1.30.1"},
		{"cp=1.30.1", "cp=1.30.1>1.30.1", skew.ErrNoChange, "step 1"},
		{"cp=1.30.1", "cp=1.29.0>1.30.2", skew.ErrMalformed, "starts from"},
		{"cp=1.30.1", "a=1.29.0>1.30.1", skew.ErrMalformed, `no kubelet "a"`},
	}
	for _, tt := range tests {
		t.Run(tt.cluster+" "+tt.steps, func(t *testing.T) {
			err := skew.Upstream().Replay(cluster(tt.cluster), steps(tt.steps))
			require.ErrorIs(t, err, tt.want)
			if tt.want != nil {
				assert.ErrorContains(t, err, tt.cause)
			}
		})
	}
	pair := cluster("cp=1.31.0 a=1.26.0 a:kube-proxy=1.26.0")
	assert.ErrorIs(t, skew.Upstream().WithNodeLag(5).Replay(pair, steps("a=1.26.0>1.31.0 a:kube-proxy=1.26.0>1.31.0")), skew.ErrTooOld)
	assert.ErrorIs(t, skew.Upstream().WithNodeLag(5).Replay(pair, steps("a:kube-proxy=1.26.0>1.31.0 a=1.26.0>1.31.0")), skew.ErrTooNew)
}

func TestStepsKeepTheirMeaningInJSON(t *testing.T) {
	step := skew.Step{From: semverx.MustParse("1.30.4-9").AsRelease(), To: semverx.MustParse("1.31.1-27").AsRelease()}
	data, err := json.Marshal(step)
	require.NoError(t, err)
	var got skew.Step
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, step, got)
}
