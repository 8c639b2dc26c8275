// Package version reads the versions that repositories ask for, and chooses among those that can be had.
//
// A [Range] is written as npm writes one: 22, 3.12.x, >=1.22, ^3.9, ">=3.9, <3.13" or "20 || 22". A number that is left
// out may be anything, so 3.12 stands for every 3.12.x. An ecosystem that spells ranges otherwise rewrites them first.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// MaxLength is that of the longest range.
const MaxLength = 200

// anyVersion are the words that leave the choice open. Which release is the latest depends on the day, and a check
// must not.
var anyVersion = []string{"", "*", "any", "stable", "oldstable", "latest", "current", "default", "system", "lts", "lts/*"}

// Range is a set of versions. The zero value allows none.
type Range struct {
	open        bool
	constraints *semver.Constraints
}

// ParseRange reads a range.
func ParseRange(text string) (Range, error) {
	if slices.Contains(anyVersion, strings.ToLower(text)) {
		return Range{open: true}, nil
	}
	if len(text) <= MaxLength {
		if constraints, err := semver.NewConstraint(text); err == nil {
			return Range{constraints: constraints}, nil
		}
	}
	return Range{}, fmt.Errorf("%.40q is not a version", text)
}

// IsOpen reports whether any version will do.
func (r Range) IsOpen() bool { return r.open }

// Allows reports whether a version is in the range.
func (r Range) Allows(version string) bool {
	if r.open || r.constraints == nil || Find(version) == "" {
		return r.open
	}
	n := numbers(version)
	return r.constraints.Check(semver.New(uint64(n[0]), uint64(n[1]), uint64(n[2]), "", ""))
}

var (
	dotted  = regexp.MustCompile(`\d+(?:\.\d+)+`)
	whole   = regexp.MustCompile(`\d+`)
	release = regexp.MustCompile(`^\d{1,9}(?:\.\d{1,9}){0,3}$`)
)

// Find returns the first version in a text, such as a program's own statement of it, or "".
func Find(text string) string { return cmp.Or(dotted.FindString(text), whole.FindString(text)) }

// IsRelease reports whether a text is nothing but a version's numbers, which rules out a preview.
func IsRelease(text string) bool { return release.MatchString(text) }

func numbers(version string) (n [4]int) {
	for i, part := range strings.SplitN(Find(version), ".", len(n)) {
		n[i], _ = strconv.Atoi(part) // what is no number counts as 0
	}
	return n
}

// Distance says how far a version's series is from that of another, as numbers to compare in order. Of two that are
// equally far the later is nearer, since it more often runs what was written for the earlier.
func Distance(version, from string) []int {
	apart := func(a, b int) int {
		if a < b {
			return 2*(b-a) + 1
		}
		return 2 * (a - b)
	}
	v, f := numbers(version), numbers(from)
	switch {
	case Find(from) == "":
		return []int{0, 0}
	case v[0] != f[0] || !strings.Contains(Find(from), "."):
		return []int{apart(v[0], f[0]), 0}
	}
	return []int{0, apart(v[1], f[1])}
}

// Compare puts first the version that is nearer to another, and within a series the newer.
func Compare(a, b, near string) int {
	first, second := numbers(a), numbers(b)
	return cmp.Or(slices.Compare(Distance(a, near), Distance(b, near)), slices.Compare(second[:], first[:]))
}
