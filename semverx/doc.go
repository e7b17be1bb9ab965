// Package semverx reads versions and ranges as clusters spell them.
//
// Under SemVer, 1.29.3-gke.1 is a prerelease, v1.29.3+k3s1 ties with
// v1.29.3+k3s2, and rc10 comes before rc9. Their publishers mean none of that.
// [Parse] takes these spellings, [Version.Compare] orders them as they are
// meant, and [Diff] says what kind of change lies between two of them.
// [ParseStrict] and [Version.CompareSemVer] keep to the specification.
//
// # Suffixes
//
// What follows the numbers is one of:
//
//   - A numbered vendor build: -gke.N, -eksbuild.N, +k3sN, -k3sN, +k3s.N,
//     -k3s.N, +rke2rN, -rke2rN, +k0s.N, -k0s.N or +vmware.N. It is a release
//     with revision N.
//   - An opaque build: -eks-<hex hash>, or any other +text. It is a release,
//     and has no order among other builds of that release.
//   - A release marker: .Final, .GA or .RELEASE, in any letter case.
//   - A prerelease: anything else, such as -rc.1, -SNAPSHOT, -ubi or .Alpha4.
//
// A build may follow a prerelease, as in -rc1+k3s1. A later release of this
// package may add a vendor.
//
// # Ranges
//
// [ParseRange] knows about vendor builds. [ParseMastermindsRange] and
// [ParseBlangRange] give the answers of the libraries that Helm, OLM and kops
// use, for ranges that were written for those tools.
//
// All values are immutable and safe for concurrent use.
package semverx
