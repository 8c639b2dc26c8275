package report

import (
	"regexp"
	"strconv"
	"strings"
)

// placeLines matches the end of a place: a line, or a block from one line and column to another.
var placeLines = regexp.MustCompile(`:(\d{1,9})(?:\.\d+,(\d{1,9})\.\d+)?$`)

// Missed returns those of a file's lines that hold code of which nothing ran. There are none if the report has no file
// of that name, or several that may be it.
func (c Coverage) Missed(file string, lines []int) (missed []int) {
	hits := map[string]map[int]bool{}
	for place, block := range c.places {
		name := place[:max(0, strings.LastIndexByte(place, ':'))]
		// A tool may name a file from above the repository's root, or from a folder below it.
		if !strings.HasSuffix("/"+name, "/"+file) && !strings.HasSuffix(file, "/"+name) {
			continue
		}
		m := placeLines.FindStringSubmatch(place)
		if m == nil || block.Total == 0 {
			continue
		}
		first, _ := strconv.Atoi(m[1])
		last, _ := strconv.Atoi(m[2])
		if hits[name] == nil {
			hits[name] = map[int]bool{}
		}
		for _, line := range lines {
			if first <= line && line <= max(first, last) {
				hits[name][line] = hits[name][line] || block.Covered > 0
			}
		}
	}
	own := hits[file]
	for _, only := range hits {
		if len(hits) == 1 {
			own = only
		}
	}
	for _, line := range lines {
		if hit, isCode := own[line]; isCode && !hit {
			missed = append(missed, line)
		}
	}
	return missed
}
