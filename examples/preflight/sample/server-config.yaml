# Invented versions, as from: gcloud container get-server-config
channels:
- channel: REGULAR
  defaultVersion: 1.32.4-gke.1415000
  validVersions:
  - 1.33.1-gke.1107000
  - 1.32.4-gke.1415000
  - 1.31.9-gke.1176000
  - 1.30.12-gke.1246000
  - 1.30.9-gke.1127000
- channel: STABLE
  defaultVersion: 1.31.8-gke.1045000
  validVersions:
  - 1.32.2-gke.1297000
  - 1.31.8-gke.1045000
  - 1.30.12-gke.1246000
  - 1.30.9-gke.1127000
defaultClusterVersion: 1.32.4-gke.1415000
validMasterVersions:
- 1.33.2-gke.1240000
- 1.32.4-gke.1415000
- 1.31.9-gke.1176000
- 1.31.8-gke.1045000
- 1.30.12-gke.1246000
validNodeVersions:
- 1.33.2-gke.1240000
- 1.32.4-gke.1415000
- 1.31.9-gke.1176000
- 1.31.8-gke.1045000
- 1.30.12-gke.1246000
- 1.30.9-gke.1127000
- 1.29.13-gke.1038000
