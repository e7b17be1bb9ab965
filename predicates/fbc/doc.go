// Package fbc reads the file-based catalogs of the Operator Lifecycle Manager
// (OLM) into the bundles that package predicates chooses from. It keeps only what
// that needs, and not the icons, descriptions and manifests that make up most of
// a catalog.
//
// Start with [Load] for a folder, or [Read] for a stream such as the output of opm
// render. [LoadBundles] reads the bundle folders that OperatorHub builds catalogs from.
//
// # What is read
//
// The schemas olm.package, olm.channel, olm.bundle and olm.deprecations are read,
// in any order, and others are skipped. A bundle's fields come from its properties:
//
//   - Version and Release from olm.package, as strict SemVer.
//   - MinKubeVersion from olm.csv.metadata, or from the ClusterServiceVersion in
//     olm.bundle.object. A ref is not followed.
//   - MaxOpenShiftVersion from olm.maxOpenShiftVersion.
//   - Provides from olm.gvk.
//   - Requires from olm.package.required and olm.gvk.required. An olm.constraint, an
//     olm.label.required or an unreadable requirement becomes a Constraint.
//
// # Problems
//
// A catalog file that cannot be parsed fails the load, since nothing says what it
// held. A problem is a smaller fault, which is listed in [Package.Problems] and
// leaves the rest usable:
//
//   - A bundle is left out if its version, release, package, platform limit or list of
//     properties is bad, or if it is in no channel.
//   - An entry without a usable bundle is never chosen. Its edges go to the LeftOut of
//     the other bundles, so that the channel keeps its head.
//   - An invalid edge or provided API, a deprecation of something unknown, and a
//     template beside a catalog are left out.
//   - Copies of a thing count as one if they agree, and otherwise none is used. But
//     differing dependencies and deprecations are merged.
//   - A deprecation without a message gets the message "deprecated".
//   - An unquoted olm.maxOpenShiftVersion that opm would round, and a release of over
//     20 characters, are read as written.
//
// An edge may name a bundle that is not in the catalog, which is no problem.
//
// In bundle folders, a bundle that is neither skipped nor reached by replaces is left out of
// that channel. If replaces names no bundle, or versions tie, the bundles stay, though opm
// refuses them. As in opm, the last of a repeated key counts, a broken dependencies.yaml is
// skipped, and of two files of annotations the first counts. Each is a problem. So is a default
// channel that is missing or unusable, which leaves DefaultChannel empty.
//
// A load is [ErrMalformed] if there is no package, or only a template that must be rendered
// first. A file-based catalog also fails on bad syntax, an object without a schema, a bad
// ignore pattern, a link loop, a pipe or a device.
package fbc
