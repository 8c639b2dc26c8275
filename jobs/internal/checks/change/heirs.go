package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// LiveOn returns, by ID, those of the tests that are gone whose inputs, expected values and calls are all still in the
// tests, as when one was parametrised, put in a table, or renamed beyond recognition. It does not depend on how a
// runner spells a name.
func (c *Change) LiveOn(gone []report.Case) map[string]bool {
	if len(gone) == 0 {
		return nil
	}
	lost, kept := map[*file][]string{}, set{}
	for _, f := range c.files {
		if f.kind == Tests || f.inlineTestsChanged() {
			removed, added := changedLines(strings.Join(f.outline(base).code, "\n"), strings.Join(f.outline(head).code, "\n"))
			lost[f] = removed
			kept.add(tokens(strings.Join(added, "\n")))
		}
	}
	// A test's name is no input, however it was spelt.
	for _, t := range gone {
		kept.add(tokens(t.Name + " " + strings.ReplaceAll(t.Name, "_", " ")))
	}
	verdicts, alive := map[definitionKey]bool{}, map[string]bool{}
	for _, t := range gone {
		key := keyOf(base, t)
		if _, known := verdicts[key]; !known {
			lines := c.lostLines(t, lost)
			verdicts[key] = len(lines) > 0 && !slices.ContainsFunc(lines, func(line string) bool {
				return slices.ContainsFunc(essentials(tokens(line)), func(token string) bool { return !kept[token] })
			})
		}
		alive[t.ID()] = verdicts[key]
	}
	return alive
}

// KeepsRows reports whether no line is gone from where a test's table may be: its own file, and the tests' data.
func (c *Change) KeepsRows(t report.Case) bool {
	own := c.definition(base, t)
	return !slices.ContainsFunc(c.files, func(f *file) bool {
		holdsTest := slices.ContainsFunc(own, func(e excerpt) bool { return e.file == f })
		if !holdsTest && f.kind != Tests {
			return false
		}
		removed, _ := changedLines(strings.Join(f.outline(base).code, "\n"), strings.Join(f.outline(head).code, "\n"))
		mayHoldRows := holdsTest || len(own) == 0 || f.language == nil
		return mayHoldRows && slices.ContainsFunc(removed, func(line string) bool { return !importLine.MatchString(line) })
	})
}

// lostLines picks a test's own from the lines that the test files lost. If its source cannot be found, all may be.
func (c *Change) lostLines(t report.Case, lost map[*file][]string) []string {
	var lines []string
	d := c.definition(base, t)
	for f, removed := range lost {
		if len(d) == 0 && c.mayHold(base, f.path, t) {
			lines = append(lines, removed...)
		}
	}
	for _, e := range d {
		own := set{}
		for _, span := range e.spans {
			for _, line := range e.file.outline(base).code[span[0]:span[1]] {
				own[lineKey(line)] = true
			}
		}
		for _, line := range lost[e.file] {
			if own[lineKey(line)] {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// complaintCall starts a line that only reports a failure, in words that a rewritten test is free to change.
var complaintCall = regexp.MustCompile(`^t \. (?:Error|Fatal|Fail|Log)`)

// essentials picks from a line's tokens its numbers, the words in its strings, and the names that it calls.
func essentials(line []string) []string {
	if complaintCall.MatchString(strings.Join(line, " ")) {
		return nil
	}
	var picked []string
	inString := false
	for i, token := range line {
		isCall := i+1 < len(line) && line[i+1] == "(" && !commonWords[token] && token != "it"
		isEscape := i > 0 && line[i-1] == `\`
		switch {
		case token == `"`:
			inString = !inString
		case isEscape:
		case '0' <= token[0] && token[0] <= '9', wordPattern.MatchString(token) && (inString || isCall):
			picked = append(picked, token)
		}
	}
	return picked
}
