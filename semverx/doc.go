// Package semverx reads and orders versions as clusters and registries spell them.
//
// Under SemVer, 1.29.3-gke.1 is a prerelease, v1.29.3+k3s1 ties with
// v1.29.3+k3s2, and rc10 comes before rc9. Their publishers mean none of that.
// Read a version with [Parse], and [Version.Compare] orders it as its publisher
// does. [Diff] says what kind of change lies between two versions.
// [ParseStrict] and [Version.CompareSemVer] follow the specification instead.
//
// # Suffixes
//
// [Parse] reads what follows the numbers as one of these:
//
//   - A vendor build, such as -gke.N, -eks-N, +k3sN, -aliyun.N or +vmware.N, is
//     a release. N is its revision, which orders it among the builds of that
//     release. [Version.Vendor] lists the vendors.
//   - An opaque build is a release that sorts equal to the bare numbers:
//     -eks-<hex hash>, a base OS such as -alpine (see [Version.BaseOS]), Debian's
//     ~ds1, ~dfsg or ~repack, or any other +text. Two versions that differ only
//     in this are rebuilds of each other.
//   - A release marker is .Final, .GA or .RELEASE, in any letter case.
//   - Anything else is a prerelease, such as -rc.1, rc1, ~rc1, -SNAPSHOT, -kops.1,
//     -27, .Alpha4 or _build5.
//
// A build may follow a prerelease, as in -rc1+k3s1, -rc1-k3s1 or -rc1-alpine.
// A later release of this package may add a vendor or a base OS, which changes
// how that suffix sorts.
//
// Other text beside a revision is opaque: +vmware.3-fips.1 sorts equal to
// +vmware.3, and -gke.5+preview to -gke.5. But if the text after a revision names
// a prerelease before any further "+", as in -gke.1-rc1, the suffix is not a
// vendor build.
//
// Use [ParseRelease] for text that is known to name a release. It reads an unknown
// suffix, such as that of 8.0.35-27, as a packager's build: a release that sorts
// above the bare numbers.
//
// # Vendors
//
// These are the spellings of each [Version.Vendor], with the revision N:
//
//	aliyun    -aliyun.N
//	cce       -rN-CCE20.7.1…, ordered by all of it
//	do        -do.N
//	docker    -docker-N
//	eks       -eksbuild.N, -minimal-eksbuild.N, -eks-N of up to four digits, -eks-1-24-7;
//	          opaque: -eks-<hex hash>, such as -eks-1234567
//	gke       -gke.N
//	iks       opaque: +IKS
//	k0s       +k0s.N, -k0s.N; opaque: +k0s
//	k3s       +k3sN, -k3sN, +k3s.N, -k3s.N
//	mirantis  -mirantis-N
//	rancher   +up1.2.3, ordered by all of it
//	rke2      +rke2rN, -rke2rN
//	tke       -tke.N
//	vmware    +vmware.N; with -tkg.N or -vkr.N after it, ordered by all of it
//
// # Ranges
//
// Use [ParseRange] for your own ranges, as it knows about vendor builds. For ranges
// that were written for Helm, OLM or kops, [ParseMastermindsRange] and
// [ParseBlangRange] give the answers of the libraries that those tools use. The
// parser that made a range is its dialect.
//
// All values are immutable and safe for concurrent use, and work with testify's
// assert.Equal and with cmp.Diff.
package semverx
