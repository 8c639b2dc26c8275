package agent

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// What edit_file shows of a file is bounded, since the model has just written most of it.
const (
	linesAround     = 2
	maxPassages     = 5
	maxPassageBytes = 4000
)

// span is a part of a text, by the offsets of its first byte and of the one after its last.
type span struct{ from, to int }

// showEdit shows the places at which a text was changed, as they now read.
func showEdit(text string, places []span) Reply {
	heading := "The file was edited."
	if len(places) > 1 {
		heading = fmt.Sprintf("The file was edited in %d places.", len(places))
	}
	if len(places) > maxPassages {
		heading += fmt.Sprintf(" These are the first %d.", maxPassages)
	}
	return Reply{Text: heading + "\n" + Untrusted(passages(text, places))}
}

// passages shows the first of some places, which are in order, with their line numbers and the lines around them.
func passages(text string, places []span) string {
	lines := slices.Collect(strings.Lines(text))
	var shown strings.Builder
	next := 0
	for _, place := range places[:min(len(places), maxPassages)] {
		first := strings.Count(text[:place.from], "\n")
		last := first + strings.Count(strings.TrimSuffix(text[place.from:place.to], "\n"), "\n")
		if next > 0 && first-linesAround > next {
			shown.WriteString("…\n")
		}
		for next = max(next, first-linesAround); next <= min(last+linesAround, len(lines)-1); next++ {
			shown.WriteString(numbered(next+1, lines[next]))
		}
	}
	return plaintext.ClipMiddle(shown.String(), maxPassageBytes)
}

var lineNumber = regexp.MustCompile(`(?m)^ *\d+\t`)

// notFound refuses an edit whose old text is not in the file, and shows what was probably meant.
func notFound(text, old string) error {
	const missing = "The old text is not in the file, so nothing was written."
	bare := lineNumber.ReplaceAllString(old, "")
	place, found := nearest(text, bare)
	if !found {
		return refusef("%s Nothing in it is much like that: check the path, and read the file again.", missing)
	}
	hint := "This is the nearest match."
	if bare != old && strings.Contains(text, bare) {
		hint = "Leave out the line numbers, which are not in the file."
	} else if strings.Contains(withoutSpace(text[place.from:place.to]), withoutSpace(bare)) {
		hint = "This passage differs from it only in white space."
	}
	return &RefusedError{Reason: missing + " " + hint, Data: passages(text, []span{place})}
}

// nearest finds the run of lines, as long as the wanted text, that shares the most trigrams with it, and of two such
// the one with less else in it. It takes linear time. Less than half in common is no match.
func nearest(text, wanted string) (_ span, found bool) {
	lacking, total, height := map[string]int{}, 0, 0
	for line := range strings.Lines(strings.Trim(wanted, "\n")) {
		height++
		for trigram := range trigrams(line) {
			lacking[trigram]++
			total++
		}
	}
	var window, best span
	var shared, mostShared int
	// move takes a line into the window with a step of 1, or out of it with -1.
	move := func(line string, step int) {
		for trigram := range trigrams(line) {
			if before, isWanted := lacking[trigram]; isWanted {
				lacking[trigram] = before - step
				shared += max(before, 0) - max(before-step, 0)
			}
		}
	}
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		move(line, 1)
		window.to += len(line)
		if i >= height {
			move(lines[i-height], -1)
			window.from += len(lines[i-height])
		}
		if shared > mostShared || shared == mostShared && window.to-window.from < best.to-best.from {
			best, mostShared = window, shared
		}
	}
	return best, total > 0 && 2*mostShared >= total
}

// trigrams yields each three bytes in a row of a line without its white space, or all of a shorter one.
func trigrams(line string) iter.Seq[string] {
	line = withoutSpace(line)
	return func(yield func(string) bool) {
		for i := range max(len(line)-2, min(len(line), 1)) {
			if !yield(line[i:min(i+3, len(line))]) {
				return
			}
		}
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
