# An invented cluster, as from: kubectl version -o yaml
clientVersion:
  gitVersion: v1.31.6
serverVersion:
  gitVersion: v1.30.9-gke.1127000
