schema: olm.package
name: vault
defaultChannel: stable
---
schema: olm.channel
package: vault
name: stable
entries:
- {name: vault.v1.1.0}
- {name: vault.v1.2.0, replaces: vault.v1.1.0}
- {name: vault.v2.0.0, replaces: vault.v1.2.0}
---
schema: olm.bundle
package: vault
name: vault.v1.1.0
image: registry.example.com/vault-bundle:v1.1.0
properties:
- {type: olm.package, value: {packageName: vault, version: 1.1.0}}
---
schema: olm.bundle
package: vault
name: vault.v1.2.0
image: registry.example.com/vault-bundle:v1.2.0
properties:
- {type: olm.package, value: {packageName: vault, version: 1.2.0}}
---
schema: olm.bundle
package: vault
name: vault.v2.0.0
image: registry.example.com/vault-bundle:v2.0.0
properties:
- {type: olm.package, value: {packageName: vault, version: 2.0.0}}
- {type: olm.csv.metadata, value: {minKubeVersion: 1.32.0}}
