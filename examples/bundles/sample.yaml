schema: olm.package
name: vault
defaultChannel: stable
---
schema: olm.channel
package: vault
name: stable
entries:
- {name: vault.v1.0.0}
- {name: vault.v1.1.0, replaces: vault.v1.0.0}
- {name: vault.v1.1.1, replaces: vault.v1.1.0}
- {name: vault.v1.2.0, replaces: vault.v1.1.1, skips: [vault.v1.1.0]}
- {name: vault.v1.3.0, replaces: vault.v1.2.0}
- {name: vault.v1.4.0, replaces: vault.v1.3.0, skipRange: ">=1.2.0 <1.4.0"}
- {name: vault.v2.0.0, replaces: vault.v1.4.0}
---
schema: olm.channel
package: vault
name: fast
entries:
- {name: vault.v2.0.0}
- {name: vault.v2.1.0-rc.1, replaces: vault.v2.0.0}
---
schema: olm.deprecations
package: vault
entries:
- {reference: {schema: olm.bundle, name: vault.v1.0.0}, message: 1.0 gets no more fixes}
---
schema: olm.bundle
package: vault
name: vault.v1.0.0
image: registry.example.com/vault-bundle:v1.0.0
properties:
- {type: olm.package, value: {packageName: vault, version: 1.0.0}}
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
name: vault.v1.1.1
image: registry.example.com/vault-bundle:v1.1.1
properties:
- {type: olm.package, value: {packageName: vault, version: 1.1.1}}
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
name: vault.v1.3.0
image: registry.example.com/vault-bundle:v1.3.0
properties:
- {type: olm.package, value: {packageName: vault, version: 1.3.0}}
---
schema: olm.bundle
package: vault
name: vault.v1.4.0
image: registry.example.com/vault-bundle:v1.4.0
properties:
- {type: olm.package, value: {packageName: vault, version: 1.4.0}}
---
schema: olm.bundle
package: vault
name: vault.v2.0.0
image: registry.example.com/vault-bundle:v2.0.0
properties:
- {type: olm.package, value: {packageName: vault, version: 2.0.0}}
- {type: olm.csv.metadata, value: {minKubeVersion: 1.31.0}}
---
schema: olm.bundle
package: vault
name: vault.v2.1.0-rc.1
image: registry.example.com/vault-bundle:v2.1.0-rc.1
properties:
- {type: olm.package, value: {packageName: vault, version: 2.1.0-rc.1}}
- {type: olm.csv.metadata, value: {minKubeVersion: 1.31.0}}
