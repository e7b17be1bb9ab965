package semverx_test

import (
	"cmp"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
)

// This file holds a slow, obvious reading of a version that Parse accepted,
// and the generators of the property tests.

type reference struct {
	numbers               []*big.Int // four, or none if unset
	revision              *big.Int   // -1 if there is none
	pre, metadata, vendor string
}

var (
	shapeRE  = regexp.MustCompile(`^[vV]?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:\.(\d+))?([^+@]*)(?:\+([^@]*?)\+?)?(?:@.*)?$`)
	headRE   = regexp.MustCompile(`^(|[a-zA-Z]|.+[^.])-(?:(gke\.|eksbuild\.|k3s\.?|rke2r|k0s\.)(\d+)|(eks)-[0-9a-fA-F]+)$`)
	metaRE   = regexp.MustCompile(`^(k3s\.?|rke2r|k0s\.|vmware\.)(\d+)$`)
	vendorRE = regexp.MustCompile(`gke|eks|k3s|rke2|k0s|vmware`)
	markerRE = regexp.MustCompile(`(?i)^\.(final|ga|release)$`)
	leadRE   = regexp.MustCompile(`^[-._]`)
	tokenRE  = regexp.MustCompile(`\d+|.`)
)

func number(s string) *big.Int {
	n, _ := new(big.Int).SetString(s, 10)
	return n
}

func newReference(text string) reference {
	r := reference{revision: big.NewInt(-1)}
	if text == "" {
		return r
	}
	m := shapeRE.FindStringSubmatch(text)
	for _, digits := range m[1:5] {
		r.numbers = append(r.numbers, number("0"+digits))
	}
	head := m[5]
	r.metadata = m[6]
	if b := headRE.FindStringSubmatch(head); b != nil {
		head, r.vendor = b[1], vendorRE.FindString(b[2]+b[4])
		if b[3] != "" {
			r.revision = number(b[3])
		}
	} else if b := metaRE.FindStringSubmatch(r.metadata); b != nil {
		r.vendor, r.revision = vendorRE.FindString(b[1]), number(b[2])
	}
	if !markerRE.MatchString(head) {
		r.pre = leadRE.ReplaceAllString(head, "")
	}
	return r
}

// sortKey is one list of integers, so its order is transitive by construction.
func (r reference) sortKey() []*big.Int {
	if r.numbers == nil {
		return nil
	}
	key := append(slices.Clone(r.numbers), r.revision)
	if r.pre == "" {
		return append(key, big.NewInt(1000))
	}
	for _, token := range tokenRE.FindAllString(r.pre, -1) {
		switch n := number(token); {
		case token == ".":
			key = append(key, big.NewInt(0))
		case n != nil:
			key = append(key, big.NewInt(1), n)
		default:
			key = append(key, big.NewInt(int64(token[0])))
		}
	}
	return key
}

func compareKeys(a, b []*big.Int) int {
	return cmp.Compare(slices.CompareFunc(a, b, (*big.Int).Cmp), 0)
}

func checkAgainstReference(t *testing.T, got semverx.Version) {
	t.Helper()
	want := newReference(got.String())
	require.Equal(t,
		[]uint64{want.numbers[0].Uint64(), want.numbers[1].Uint64(), want.numbers[2].Uint64()},
		[]uint64{got.Major(), got.Minor(), got.Patch()}, got.String())
	require.Equal(t,
		[]string{want.pre, want.metadata, want.vendor},
		[]string{got.Prerelease(), got.Metadata(), got.Vendor()}, got.String())
	require.Equal(t, v(got.Core().String()), got.Core())
	require.Zero(t, compareKeys(want.numbers, newReference(got.Core().String()).numbers), got.String())
}

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// repeat joins between one and n results of f.
func (g generator) repeat(n int, sep string, f func() string) string {
	parts := make([]string, 1+g.IntN(n))
	for i := range parts {
		parts[i] = f()
	}
	return strings.Join(parts, sep)
}

func (g generator) small() string { return g.pick("0", "1", "2") }

// number is mostly small, so that versions tie, and otherwise lies around the
// limits of the packed form.
func (g generator) number() string {
	if g.IntN(5) > 0 {
		return g.pick("0", "1")
	}
	return g.pick("01", "8189", "8190", "8191", "8192", "33554430", "33554431", "33554432", "18446744073709551615")
}

func (g generator) release() string { return g.small() + "." + g.small() + "." + g.small() }

func (g generator) suffix() string {
	return g.repeat(3, "", func() string {
		return g.pick("", "", "-rc", "-rc1", "-rc.1", "-0", "9", "10", "01", ".", "-", "_", "a", "Z", "+", "+b", ".Final",
			"-gke.1", "-gke.10", "+k3s1", "-k3s2", "+rke2r1", "-eks-a1", "-eks-b2", "-99999999999999999999", "@sha256:ab")
	})
}

// versions returns n versions of every kind, the first of them unset.
func (g generator) versions(n int, numbers func() string) []semverx.Version {
	versions := []semverx.Version{{}}
	for len(versions) < n {
		if parsed, err := semverx.Parse(g.pick("", "v") + numbers() + g.suffix()); err == nil {
			versions = append(versions, parsed)
		}
	}
	return versions
}

func (g generator) anyNumbers() string { return g.repeat(4, ".", g.number) }
