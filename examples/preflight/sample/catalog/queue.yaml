schema: olm.package
name: queue
defaultChannel: stable
---
schema: olm.channel
package: queue
name: stable
entries:
- {name: queue.v1.0.0}
- {name: queue.v1.1.0, replaces: queue.v1.0.0}
---
schema: olm.bundle
package: queue
name: queue.v1.0.0
image: registry.example.com/queue-bundle:v1.0.0
properties:
- {type: olm.package, value: {packageName: queue, version: 1.0.0}}
---
schema: olm.bundle
package: queue
name: queue.v1.1.0
image: registry.example.com/queue-bundle:v1.1.0
properties:
- {type: olm.package, value: {packageName: queue, version: 1.1.0}}
