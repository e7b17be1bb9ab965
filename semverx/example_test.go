package semverx_test

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
)

func Example() {
	versions := []semverx.Version{
		semverx.MustParse("v1.29.3+k3s10"),
		semverx.MustParse("v1.29.3+k3s2"),
		semverx.MustParse("v1.29.3-rc10+k3s2"),
		semverx.MustParse("v1.29.3-rc9+k3s2"),
	}
	slices.SortFunc(versions, semverx.Version.Compare)
	fmt.Println(versions)
	// Output: [v1.29.3-rc9+k3s2 v1.29.3-rc10+k3s2 v1.29.3+k3s2 v1.29.3+k3s10]
}

func ExampleParse() {
	v, err := semverx.Parse("v1.30.4-eks-a737599")
	fmt.Printf("%s %s %q %v\n", v.Core(), v.Vendor(), v.Prerelease(), err)

	_, err = semverx.Parse("2024-01-05")
	fmt.Println(upgradekit.Reason(err)+":", err)
	// Output:
	// 1.30.4 eks "" <nil>
	// Malformed: malformed version "2024-01-05": it looks like a date
}

func ExampleParseRelease() {
	bare := semverx.MustParse("8.0.35")
	for _, text := range []string{"8.0.35-27", "8.0.35-rc1"} {
		v, err := semverx.ParseRelease(text)
		fmt.Println(v, v.Compare(bare), err)
	}
	// Output:
	// 8.0.35-27 1 <nil>
	// 8.0.35-rc1 -1 <nil>
}

func ExampleVersion_AsRelease() {
	v := semverx.MustParse("v1.31.2-15-gabcdef0")
	fmt.Printf("%q %q\n", v.Prerelease(), v.AsRelease().Prerelease())
	// Output: "15-gabcdef0" ""
}

func ExampleVersion_BaseOS() {
	fmt.Println(semverx.MustParse("15.4-alpine3.20").BaseOS())
	fmt.Println(semverx.MustParse("15.4.0-debian-12-r7").BaseOS())
	// Output:
	// alpine3.20
	// debian-12
}

func ExampleParseImageTag() {
	fmt.Println(semverx.ParseImageTag("registry.example:5000/app:v1.2.3"))
	// Output: v1.2.3 <nil>
}

func ExampleVersion_CompareSemVer() {
	gke, rc := semverx.MustParse("1.29.3-gke.1"), semverx.MustParse("1.29.3-rc.1")
	fmt.Println(gke.Compare(rc), gke.CompareSemVer(rc))
	// Output: 1 -1
}

func ExampleVersion_Within() {
	v := semverx.MustParse("1.30.4-gke.1")
	fmt.Println(v.Within(semverx.MustParse("1.30")), v.Within(semverx.MustParse("1.3")))
	// Output: true false
}

func ExampleDiff() {
	from := semverx.MustParse("v1.30.4-eks-a737599")
	fmt.Println(semverx.Diff(from, semverx.MustParse("v1.30.4-eks-036c24b")))
	fmt.Println(semverx.Diff(from, semverx.MustParse("1.29")))
	// Output:
	// {Rebuild 0}
	// {Minor -1}
}

func ExampleParseRange() {
	supported, err := semverx.ParseRange(">=1.29, <1.31")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(supported.Contains(semverx.MustParse("1.29.3-gke.1")))
	fmt.Println(supported.Check(semverx.MustParse("1.31.0-gke.1")))
	// Output:
	// true
	// version "1.31.0-gke.1" is out of range ">=1.29, <1.31": it does not satisfy "<1.31"
}

func ExampleParseMastermindsRange() {
	// Helm takes -gke.1 for a prerelease, which is why charts write "-0".
	for _, kubeVersion := range []string{">=1.29.0", ">=1.29.0-0"} {
		r, err := semverx.ParseMastermindsRange(kubeVersion)
		fmt.Println(r.Contains(semverx.MustParse("1.29.3-gke.1")), err)
	}
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleParseBlangRange() {
	skipRange, err := semverx.ParseBlangRange(">=3.6.x <3.10.0")
	fmt.Println(skipRange.Contains(semverx.MustParse("3.9.1")), err)

	_, err = semverx.ParseBlangRange("1.x.x")
	fmt.Println(err)
	// Output:
	// true <nil>
	// malformed range "1.x.x": "1.x.x": blang/semver would read N.x.x as N.0.x; write N.x
}

func ExampleVersion_Flavour() {
	for _, tag := range []string{"16.7.10-ce.0", "18beta2-bookworm", "8.0.35-27"} {
		fmt.Printf("%q\n", semverx.MustParse(tag).Flavour())
	}
	// Output:
	// "ce"
	// "bookworm"
	// ""
}

func ExampleRelease() {
	var stored struct{ Running semverx.Release }
	err := json.Unmarshal([]byte(`{"Running": "8.0.35-27"}`), &stored)
	fmt.Println(stored.Running.Compare(semverx.MustParse("8.0.35")), err)
	// Output: 1 <nil>
}
