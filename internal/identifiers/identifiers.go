// Package identifiers orders SemVer's dot-separated identifiers, which make up
// both a prerelease and a bundle's release.
package identifiers

import (
	"cmp"
	"strings"
)

// Compare orders two lists of identifiers one by one: numbers by value, and
// below all text. A list is below a longer one that starts with it.
func Compare(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if c := compareOne(x, y); c != 0 {
			return c
		}
	}
	return cmp.Compare(len(a), len(b))
}

func compareOne(a, b string) int {
	switch aNumeric, bNumeric := IsNumber(a), IsNumber(b); {
	case aNumeric && bNumeric:
		return CompareDigits(a, b)
	case aNumeric:
		return -1
	case bNumeric:
		return +1
	}
	return strings.Compare(a, b)
}

// IsNumber reports whether s is one or more digits.
func IsNumber(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// CompareDigits compares two runs of digits as numbers, of any size.
func CompareDigits(a, b string) int {
	for a != "" && a[0] == '0' {
		a = a[1:]
	}
	for b != "" && b[0] == '0' {
		b = b[1:]
	}
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}
