package skew_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

func TestCheck(t *testing.T) {
	tests := []struct {
		policy        skew.Policy
		cluster, want string
	}{
		{skew.Policy{}, "cp=1.31.0 a=1.28.0 b=1.31.9", ""},
		{skew.Upstream(), "cp=1.31.0 a=1.27.9 b=1.32.0 a=1.27.9 a=1.30.0", "a=1.27.9:TooOld b=1.32.0:TooNew"},
		{skew.Upstream(), "cp=1.27.0 a=1.24.0 b=1.25.0", "a=1.24.0:TooOld"},
		{skew.Upstream(), "cp1=1.31.0 cp2=1.30.0 a=1.31.0 b=1.27.0 c=1.28.0", "a=1.31.0:TooNew b=1.27.0:TooOld"},
		{skew.Upstream(), "cp=1.31.0 cp=1.29.0", "cp=1.31.0:TooNew cp=1.29.0:TooOld"},
		{skew.Upstream(), "cp=1.31.0 s:kube-scheduler=1.29.0 m:kube-controller-manager=1.30.0 c:cloud-controller-manager=1.32.0", "s=1.29.0:TooOld c=1.32.0:TooNew"},
		{skew.Upstream(), "cp=1.31.0 a:kubectl=1.29.0 b:kubectl=1.30.0 c:kubectl=1.32.0 d:kubectl=1.33.0", "a=1.29.0:TooOld d=1.33.0:TooNew"},
		{skew.Upstream(), "cp=1.31.0 a=1.27.0 a:kube-proxy=1.31.0 b:kube-proxy=1.31.0", "a=1.27.0:TooOld a=1.31.0:TooNew"},
		{skew.Upstream().WithNodeLag(5), "cp=1.31.0 a=1.31.0 a:kube-proxy=1.27.0 b=1.26.0", "a=1.27.0:TooOld"},
		{skew.Upstream().WithNodeLag(5), "cp=1.27.0 a=1.27.0 a:kube-proxy=1.24.0", "a=1.24.0:TooOld"},
		{skew.Upstream().WithNodeLag(0), "cp=1.31.0 a=1.30.0", "a=1.30.0:TooOld"},
		{skew.EKS(), "cp=v1.31.2-eks-7f9249a a=v1.28.15-eks-a737599 b=v1.31.3-eks-59bf375", ""},
		{skew.GKE(), "cp=1.31.1-gke.5 a=1.29.0-gke.1 b=1.28.9-gke.1", "b=1.28.9-gke.1:TooOld"},
		{skew.AKS(), "cp=1.31.2 a=1.31.3 b=1.31.2 c=1.30.9 d:kube-proxy=1.31.3 e:kube-scheduler=1.31.3", "a=1.31.3:TooNew d=1.31.3:TooNew"},
		{skew.Kubeadm(), "cp=1.28.0 a=1.26.0 b=1.27.0", "a=1.26.0:TooOld"},
		{skew.Kubeadm(), "cp=1.29.0 a=1.26.0 b=1.25.0", "b=1.25.0:TooOld"},
		{skew.Kubeadm(), "cp=1.29.0 cp=1.28.0 a=1.26.0", "a=1.26.0:TooOld"},
		{skew.Upstream(), "cp=1.18446744073709551615.0 a=1.0.0", "a=1.0.0:TooOld"},
	}
	for _, tt := range tests {
		t.Run(tt.policy.String()+" "+tt.cluster, func(t *testing.T) {
			violations, err := tt.policy.Check(cluster(tt.cluster))
			require.NoError(t, err)
			var got []string
			for _, x := range violations {
				got = append(got, fmt.Sprintf("%s=%s:%s", x.Member.Name, x.Member.Version, upgradekit.Reason(x.Err)))
			}
			assert.Equal(t, tt.want, strings.Join(got, " "))

			again, _ := tt.policy.Check(cluster(tt.cluster))
			assert.Empty(t, cmp.Diff(violations, again))
		})
	}
}

func TestMalformedCluster(t *testing.T) {
	tests := []struct {
		policy        skew.Policy
		cluster, want string
	}{
		{skew.Upstream(), "", "no kube-apiserver"},
		{skew.Upstream(), "a=1.30.0", "no kube-apiserver"},
		{skew.Upstream(), "cp=1.30.0 a=", `kubelet "a" has no version`},
		{skew.Upstream(), "cp=1.30.0 a=0.30.0", "different majors"},
		{skew.Upstream(), "cp=1.30.0 a:etcd=1.30.0", `component "etcd"`},
		{skew.Upstream(), "cp=1.30.0 a=1.30.0/-1", "MaxStep -1"},
		{skew.GKE().WithNodeLag(-1), "cp=1.30.0", "node lag -1"},
	}
	for _, tt := range tests {
		t.Run(tt.cluster, func(t *testing.T) {
			c := cluster(tt.cluster)
			_, checkErr := tt.policy.Check(c)
			_, planErr := tt.policy.Plan(c, v("1.31.0"), offer("1.31.0"))
			for _, err := range []error{checkErr, planErr, tt.policy.Replay(c, nil)} {
				assert.ErrorIs(t, err, skew.ErrMalformed)
				assert.ErrorContains(t, err, tt.want)
			}
		})
	}
}

func TestCheckNode(t *testing.T) {
	assert.NoError(t, skew.GKE().CheckNode(v("1.29.1-gke.1"), v("1.31.0-gke.1")))
	assert.EqualError(t, skew.GKE().CheckNode(v("1.28.1"), v("1.31.0")),
		"too old: kubelet at 1.28.1 is 3 minors behind kube-apiserver 1.31.0; policy gke allows 2")
	assert.EqualError(t, skew.Upstream().CheckNode(v("1.32.0"), v("1.31.0")),
		"too new: kubelet at 1.32.0 is 1 minor ahead of kube-apiserver 1.31.0; policy upstream allows 0")
	assert.ErrorIs(t, skew.GKE().CheckNode(semverx.Version{}, v("1.31.0")), skew.ErrMalformed)
	assert.ErrorIs(t, skew.GKE().CheckNode(v("1.31.0"), semverx.Version{}), skew.ErrMalformed)
}

func TestCheckUpgrade(t *testing.T) {
	tests := []struct {
		component skew.Component
		from, to  string
		want      error
	}{
		{skew.APIServer, "1.30.4", "1.31.0", nil},
		{skew.APIServer, "1.30.4", "1.32.0", skew.ErrSkipsMinor},
		{skew.Scheduler, "1.30.4", "1.32.0", skew.ErrSkipsMinor},
		{skew.Kubelet, "1.28.4", "1.31.0", nil},
		{skew.Kubectl, "1.20.4", "1.31.0", nil},
		{skew.Kubelet, "1.30.4", "1.30.3", skew.ErrDowngrade},
		{skew.APIServer, "1.30.4-gke.1000", "1.30.4-gke.900", skew.ErrDowngrade},
		{skew.APIServer, "v1.30.4+k3s2", "v1.30.4+k3s1", skew.ErrDowngrade},
		{skew.APIServer, "v1.30.4+k3s1", "v1.30.4+k3s2", nil},
		{skew.APIServer, "2.0.0", "1.30.0", skew.ErrDowngrade},
		{skew.APIServer, "1.30.0", "2.0.0", skew.ErrMalformed},
		{skew.APIServer, "v1.30.0", "1.30", skew.ErrNoChange},
		{skew.APIServer, "v1.30.4-eks-a737599", "v1.30.4-eks-036c24b", nil},
		{"etcd", "3.5.0", "3.6.0", skew.ErrMalformed},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprint(tt.component, " ", tt.from, ">", tt.to), func(t *testing.T) {
			assert.ErrorIs(t, skew.Upstream().CheckUpgrade(tt.component, v(tt.from), v(tt.to)), tt.want)
		})
	}
	assert.ErrorIs(t, skew.GKE().CheckUpgrade(skew.Kubelet, semverx.Version{}, v("0.1.0")), skew.ErrMalformed)
	assert.ErrorIs(t, skew.GKE().CheckUpgrade(skew.Kubelet, v("1.30.0"), semverx.Version{}), skew.ErrMalformed)
}

func TestPolicyNames(t *testing.T) {
	for _, p := range policies {
		got, err := skew.ParsePolicy(strings.ToUpper(p.String()))
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(p, got))
	}
	_, err := skew.ParsePolicy("rancher")
	assert.EqualError(t, err, `malformed: policy "rancher", want one of upstream, kubeadm, gke, eks, aks, k3s, openshift`)
	assert.Equal(t, skew.GKE(), skew.PolicyFor(v("v1.30.4-gke.1")))
	assert.Equal(t, skew.EKS(), skew.PolicyFor(v("v1.30.4-eks-a737599")))
	assert.Equal(t, skew.K3s(), skew.PolicyFor(v("v1.30.4+k3s1")))
	assert.Equal(t, skew.K3s(), skew.PolicyFor(v("v1.30.4+rke2r1")))
	assert.Equal(t, skew.Upstream(), skew.PolicyFor(v("v1.30.4+k0s")))
	rke2, err := skew.ParsePolicy("RKE2")
	assert.Equal(t, skew.K3s(), rke2, err)
}

func TestPoolOf(t *testing.T) {
	const role = "node-role.kubernetes.io/"
	tests := map[string]map[string]string{
		"gke":           {"cloud.google.com/gke-nodepool": "gke", role + "worker": ""},
		"eks":           {"eks.amazonaws.com/nodegroup": "eks"},
		"eksctl":        {"alpha.eksctl.io/nodegroup-name": "eksctl"},
		"aks":           {"kubernetes.azure.com/agentpool": "aks", "agentpool": "old"},
		"karpenter":     {"kubernetes.azure.com/agentpool": "", "karpenter.sh/nodepool": "karpenter"},
		"kops":          {"kops.k8s.io/instancegroup": "kops", role + "control-plane": ""},
		"control-plane": {role + "app": "", role + "master": "", role + "worker": ""},
		"infra":         {role + "worker": "", role + "infra": ""},
		"node":          {"kubernetes.io/role": "node"},
		"worker":        nil,
	}
	for want, labels := range tests {
		assert.Equal(t, want, skew.PoolOf(labels))
	}
}
