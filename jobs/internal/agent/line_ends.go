package agent

import (
	"slices"
	"strings"
)

// splitEnds returns a file's text with "\n" for each line end, and those ends as they were. A carriage return alone
// ends a line only in a file that has no line feed; elsewhere it is part of the text.
func splitEnds(text string) (plain string, ends []string) {
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n"), slices.Repeat([]string{"\r"}, strings.Count(text, "\r"))
	}
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\r\n") {
			ends = append(ends, "\r\n")
		} else if strings.HasSuffix(line, "\n") {
			ends = append(ends, "\n")
		}
	}
	return withLineFeeds(text), ends
}

func withLineFeeds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// restoreEnds gives the lines of a new text the ends of the old one. Where those are mixed, a line that stays keeps its
// own, a changed line takes that of the line that it replaces, and an added line that of the line above.
func restoreEnds(oldText string, ends []string, newText string) string {
	if len(ends) == 0 {
		return newText
	}
	oldLines, newLines := strings.Split(oldText, "\n"), strings.Split(newText, "\n")
	origins, taken := matchLines(oldLines, newLines)
	var out strings.Builder
	from := -1
	for i, line := range newLines {
		if origins[i] >= 0 {
			from = origins[i]
		} else if from+1 < len(oldLines) && !taken[from+1] {
			from++
		}
		out.WriteString(line)
		if i < len(newLines)-1 {
			out.WriteString(ends[min(max(from, 0), len(ends)-1)])
		}
	}
	return out.String()
}

// matchLines returns the index of the old line that each new one is, or -1, and which old lines were so matched. It
// takes linear time: matches spread from both ends of the text, and then from each line that both texts have once.
func matchLines(oldLines, newLines []string) (origins []int, taken []bool) {
	origins, taken = slices.Repeat([]int{-1}, len(newLines)), make([]bool, len(oldLines))
	spread := func(o, n, step int) {
		for 0 <= o && o < len(oldLines) && 0 <= n && n < len(newLines) && !taken[o] && origins[n] < 0 && oldLines[o] == newLines[n] {
			origins[n], taken[o] = o, true
			o, n = o+step, n+step
		}
	}
	spread(0, 0, 1)
	spread(len(oldLines)-1, len(newLines)-1, -1)
	inOld, inNew := placesOfUnique(oldLines), placesOfUnique(newLines)
	for n, line := range newLines {
		if o, found := inOld[line]; found && o >= 0 && inNew[line] >= 0 && origins[n] < 0 {
			spread(o, n, 1)
			spread(o-1, n-1, -1)
		}
	}
	return origins, taken
}

// placesOfUnique maps each line to its index, or to -1 if it is repeated.
func placesOfUnique(lines []string) map[string]int {
	places := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, repeated := places[line]; repeated {
			places[line] = -1
		} else {
			places[line] = i
		}
	}
	return places
}
