package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// ReadCluster returns the API server that answers, named "control-plane", and each
// node pool once for each of its kubelet versions. A node whose version cannot be
// read is an error. nodes must not be a cache, since it is read in pages. A server
// that emulates an older minor counts as that minor.
//
// A control plane of several servers shows only the one that answered. kube-proxy
// is left out: what a node reports for it only ever echoed the kubelet.
//
// RBAC: list on nodes.
func ReadCluster(ctx context.Context, server discovery.ServerVersionInterface, nodes client.Reader) (skew.Cluster, error) {
	info, err := server.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the server's version: %w", err)
	}
	version, err := skew.ServerVersion(info.GitVersion, info.EmulationMajor, info.EmulationMinor)
	if err != nil {
		return nil, fmt.Errorf("API server: %w", err)
	}
	cluster := skew.Cluster{{Name: "control-plane", Component: skew.APIServer, Version: version}}
	if binary, _ := semverx.ParseRelease(info.GitVersion); binary.Minor() != version.Minor() { // It was read above.
		cluster[0].Binary = binary
	}
	seen := map[skew.Member]bool{}
	for token := ""; ; {
		var page corev1.NodeList
		if err := nodes.List(ctx, &page, client.Limit(500), client.Continue(token)); err != nil {
			return nil, fmt.Errorf("listing nodes: %w", err)
		}
		for _, node := range page.Items {
			version, err := semverx.ParseRelease(node.Status.NodeInfo.KubeletVersion)
			if err != nil {
				return nil, fmt.Errorf("kubelet of node %s: %w", node.Name, err)
			}
			m := skew.Member{
				Name:             skew.PoolOf(node.Labels),
				Component:        skew.Kubelet,
				Version:          version,
				ControlPlaneNode: skew.IsControlPlaneNode(node.Labels),
			}
			if !seen[m] {
				seen[m] = true
				cluster = append(cluster, m)
			}
		}
		token = page.Continue
		if token == "" {
			return cluster, nil
		}
	}
}
