// Package spelling finds the name that someone meant to type. It imports nothing of Errand's.
package spelling

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// Distance counts the characters to add, drop, change or swap with a neighbour to turn one word into another.
func Distance(a, b string) int { return edlib.OSADamerauLevenshteinDistance(a, b) }

// IsNear reports whether word is a likely slip for name: at most one character in three is wrong. Letter case does not
// count, and a hyphen is as good as an underscore.
func IsNear(word, name string) bool {
	tolerance := max(1, len(name)/3)
	return len(word) <= len(name)+tolerance && Distance(fold(word), fold(name)) <= tolerance
}

// Nearest finds the name that word is most likely a slip for. Of two that are as near, it takes the first.
func Nearest(word string, names []string) (string, bool) {
	best, bestDistance := "", 0
	for _, name := range names {
		if !IsNear(word, name) {
			continue
		}
		if d := Distance(fold(word), fold(name)); best == "" || d < bestDistance {
			best, bestDistance = name, d
		}
	}
	return best, best != ""
}

func fold(word string) string { return strings.ReplaceAll(strings.ToLower(word), "-", "_") }
