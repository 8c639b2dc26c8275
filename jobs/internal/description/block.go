package description

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// openingMark ends the headline, so that the description still starts with a heading.
	openingMark = "<!-- errand-block -->"
	// The closing mark has a digest of the block, by which an untouched one is known even if Errand has no record of it.
	closingPrefix = "<!-- errand-block ends "
	closingAdvice = ": Errand rewrites all from the verdict to here, and keeps what you write elsewhere -->"
)

func closingMark(lines []string) string {
	return fmt.Sprintf("%s%.4x%s", closingPrefix, sha256.Sum256([]byte(strings.Join(lines, "\n"))), closingAdvice)
}

func mark(block string) string {
	lines := split(block)
	lines[0] += " " + openingMark
	return strings.Join(lines, "\n") + "\n\n" + closingMark(append(lines, ""))
}

// fit marks a block, and shortens it to the room that people have left. Its first and last lines, which give the
// verdict and the way to the proof, always stay. What is folded goes first, since half a fold would hide all below it.
func fit(block string, room int) string {
	first, rest, _ := strings.Cut(block, "\n")
	lastBreak := strings.LastIndexByte(rest, '\n')
	over := len(mark(block)) - room
	if over <= 0 || lastBreak < 0 {
		return mark(block)
	}
	unfolded, _, _ := strings.Cut(rest[:lastBreak], "\n<details>")
	middle := markdown.ClipDocument(max(lastBreak-over-1, 0), unfolded)
	return mark(first + "\n" + middle + "\n" + rest[lastBreak:])
}

// withoutBlock takes Errand's lines out of a description. The block's place is where the first was, or else the top.
func withoutBlock(present, lastBlock string) (body page, found bool) {
	lines := split(present)
	known := knownLines(lines, lastBlock)
	lines = restoreHeadline(lines, known)
	own := match(lines, known)
	afterOwn := false
	for i, line := range lines {
		switch {
		case own[i] && !found:
			body = body.insertParagraph(len(body), blockPlace)
			found = true
		case own[i], afterOwn && blank(line):
		case afterOwn:
			body = body.insertParagraph(len(body), line)
		default:
			body = append(body, line)
		}
		afterOwn = own[i] || (afterOwn && blank(line))
	}
	if !found {
		body = body.insertParagraph(0, blockPlace)
	}
	return body, found
}

// knownLines returns the block as Errand wrote it, with no blank lines.
func knownLines(lines []string, lastBlock string) []string {
	known := split(lastBlock)
	if lastBlock == "" || !slices.Contains(lines, known[len(known)-1]) {
		// The record is behind after a crash or a restored backup, and there is none from before the marks.
		if intact := intactBlock(lines); intact != nil {
			known = slices.Clone(intact)
		} else if lastBlock == "" {
			known = unmarkedBlock(strings.Join(lines, "\n"))
		}
	}
	return slices.DeleteFunc(known, blank)
}

func intactBlock(lines []string) []string {
	start := -1
	for i, line := range lines {
		if strings.HasSuffix(line, openingMark) {
			start = i
		} else if start >= 0 && strings.HasPrefix(line, closingPrefix) {
			if line == closingMark(lines[start:i]) {
				return lines[start : i+1]
			}
			start = -1
		}
	}
	return nil
}

// bare is what counts of a line when it is compared.
func bare(line string) string { return strings.TrimSpace(strings.Replace(line, openingMark, "", 1)) }

// restoreHeadline puts back a headline that a person has edited. Words that they added around it get a line of their own.
func restoreHeadline(lines, known []string) []string {
	if len(known) == 0 || slices.ContainsFunc(lines, func(line string) bool { return bare(line) == bare(known[0]) }) {
		return lines
	}
	words := strings.TrimPrefix(bare(known[0]), "### ")
	at := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "#") && strings.Contains(line, openingMark) || strings.Contains(line, "### "+words)
	})
	if at < 0 {
		return lines
	}
	restored := []string{known[0]}
	if before, after, intact := strings.Cut(bare(lines[at]), words); intact {
		restored = append(restored, strings.TrimSpace(strings.Trim(before, "# ")+" "+strings.TrimSpace(after)))
	}
	return slices.Replace(lines, at, at+1, restored...)
}

// match finds the known lines among a description's, as their longest common subsequence.
func match(lines, known []string) map[int]bool {
	ids, theirs := map[string]int{}, make([]int, len(known))
	for j, line := range known {
		if _, seen := ids[bare(line)]; !seen {
			ids[bare(line)] = j
		}
		theirs[j] = ids[bare(line)]
	}
	var places, ours []int
	for i, line := range lines {
		if id, isKnown := ids[bare(line)]; isKnown {
			places = append(places, i)
			ours = append(ours, id)
		}
	}
	var matched []int
	for _, i := range commonSubsequence(ours, theirs) {
		matched = append(matched, places[i])
	}
	// A fence or a rule could be anyone's, and counts only between lines that say something.
	telling := func(i int) bool {
		return strings.ContainsFunc(lines[i], unicode.IsLetter) && !strings.HasPrefix(lines[i], "```")
	}
	for len(matched) > 0 && !telling(matched[0]) {
		matched = matched[1:]
	}
	for len(matched) > 0 && !telling(matched[len(matched)-1]) {
		matched = matched[:len(matched)-1]
	}
	// With neither end of the block left, a few of its stock lines are more likely a person's own.
	isEnd := func(i int) bool {
		return bare(lines[i]) == bare(known[0]) || bare(lines[i]) == bare(known[len(known)-1])
	}
	if 2*len(matched) < len(known) && !slices.ContainsFunc(matched, isEnd) {
		return nil
	}
	own := map[int]bool{}
	for _, i := range matched {
		own[i] = true
	}
	return own
}

// commonSubsequence returns the indexes in a of a longest subsequence that b shares.
func commonSubsequence(a, b []int) (indexes []int) {
	// longest[i][j] is its length for a[i:] and b[j:].
	longest := make([][]uint16, len(a)+1)
	for i := len(a); i >= 0; i-- {
		longest[i] = make([]uint16, len(b)+1)
		for j := len(b) - 1; j >= 0 && i < len(a); j-- {
			if a[i] == b[j] {
				longest[i][j] = longest[i+1][j+1] + 1
			} else {
				longest[i][j] = max(longest[i+1][j], longest[i][j+1])
			}
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			indexes = append(indexes, i)
			i++
			j++
		case longest[i+1][j] > longest[i][j+1]:
			i++
		default:
			j++
		}
	}
	return indexes
}
