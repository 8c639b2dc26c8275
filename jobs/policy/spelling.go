package policy

import "strings"

// nearest finds the name that word is most likely a misspelling of.
func nearest(word string, names []string) (string, bool) {
	best, bestDistance := "", 0
	for _, name := range names {
		if d := editDistance(fold(word), fold(name)); isNear(word, name) && (best == "" || d < bestDistance) {
			best, bestDistance = name, d
		}
	}
	return best, best != ""
}

func isNear(word, name string) bool {
	tolerance := max(1, len(name)/3)
	if len(word) > len(name)+tolerance {
		return false
	}
	return editDistance(fold(word), fold(name)) <= tolerance
}

func fold(word string) string { return strings.ReplaceAll(strings.ToLower(word), "-", "_") }

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	beforeLast, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := last[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(last[j]+1, row[j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], beforeLast[j-2]+1)
			}
		}
		beforeLast, last, row = last, row, beforeLast
	}
	return last[len(b)]
}
