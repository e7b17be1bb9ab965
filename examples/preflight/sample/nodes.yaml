# An invented cluster, as from: kubectl get nodes -o yaml
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: batch
    name: gke-shop-batch-1
  status:
    nodeInfo:
      kubeletVersion: v1.28.15-gke.1480000
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: batch
    name: gke-shop-batch-2
  status:
    nodeInfo:
      kubeletVersion: v1.29.13-gke.1038000
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: gpu
    name: gke-shop-gpu-1
  status:
    nodeInfo:
      kubeletVersion: v1.29.13-gke.1038000
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: web
    name: gke-shop-web-1
  status:
    nodeInfo:
      kubeletVersion: v1.30.9-gke.1127000
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: web
    name: gke-shop-web-2
  status:
    nodeInfo:
      kubeletVersion: v1.30.9-gke.1127000
kind: List
