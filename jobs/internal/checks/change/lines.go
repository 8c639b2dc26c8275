package change

import (
	"regexp"
	"slices"
	"strings"
)

// term is a token of a line that keeps its strings whole and its commas, which tell one value from the next.
var term = regexp.MustCompile(literalPattern + `|[\pL\pN_.]+|[^\s;]`)

// changedLines returns the lines that only one of two texts has.
func changedLines(old, now string) (lost, gained []string) {
	only := func(a, b string) (lines []string) {
		others := map[string]int{}
		for line := range strings.Lines(b) {
			others[lineKey(line)]++
		}
		for line := range strings.Lines(a) {
			key := lineKey(line)
			others[key]--
			if others[key] < 0 && key != "" {
				lines = append(lines, line)
			}
		}
		return lines
	}
	return only(old, now), only(now, old)
}

func lineKey(line string) string { return strings.Join(tokens(line), " ") }

// middles returns what two lines have between their common beginning and their common end.
func middles(old, now string) (a, b []string) {
	a, b = term.FindAllString(old, -1), term.FindAllString(now, -1)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// lengthens reports whether a line only gains an item of a list.
func lengthens(old, now string) bool {
	a, b := middles(old, now)
	return len(a) == 0 && len(b) > 1 && (b[0] == "," || b[len(b)-1] == ",") && strings.ContainsAny(old, "[{")
}

var (
	// notAValue matches a term that parts one value from another, or changes what is asked.
	notAValue = regexp.MustCompile(`^(?:[,()=!<>|&]|or|and|not)$`)
	// negation matches what lets an assertion hold for nearly any value.
	negation = regexp.MustCompile(`!=|\bnot\b|\bNot[A-Z]|\.not[A-Z]|\bor\b|\|\||-ne\b|_ne\b`)
)

// corrects reports whether a line differs from another in one value alone, as a corrected expectation does.
func corrects(old, now string) bool {
	a, b := middles(old, now)
	const maxTerms = 4
	return len(a) > 0 && len(b) > 0 && max(len(a), len(b)) <= maxTerms && !slices.ContainsFunc(slices.Concat(a, b), notAValue.MatchString)
}

var (
	innermostCall = regexp.MustCompile(`([\w.]*)\([^()]*\)`)
	assertion     = regexp.MustCompile(`(?i)assert|expect|require|raises|throws|equal|^\.|^t\.|^$`)
	tableRow      = regexp.MustCompile(`(?:^|[\[,]) *[({\[][^()]*,[^()]*[)}\]] *(?:,|\]|$)`)
	declaresTest  = regexp.MustCompile(`\b(?:def|func|fn) [Tt]est|\b(?:it|test)\(`)
)

// keepsInputs reports whether tests that lose some lines still try all that they tried: each line is corrected in one
// value, or the calls that it made are still made.
func keepsInputs(lost, gained []string) bool {
	// Beyond this a change is no mere correction, and every pair need not be looked at.
	const maxPairs = 250_000
	all := strings.Join(gained, "")
	negations := func(code string) int { return len(negation.FindAllString(withoutStrings(code), -1)) }
	isNegated := len(gained) <= len(lost) && negations(all) > negations(strings.Join(lost, ""))
	if len(gained) == 0 || len(lost)*len(gained) > maxPairs || isNegated {
		return false
	}
	if slices.ContainsFunc(lost, func(line string) bool { return isUnnamed(line, all) }) {
		return false
	}
	kept, free := lineKey(all), slices.Clone(gained)
	for _, line := range lost {
		if i := slices.IndexFunc(free, func(now string) bool { return corrects(line, now) || lengthens(line, now) }); i >= 0 {
			free = slices.Delete(free, i, i+1)
			continue
		}
		if tableRow.MatchString(strings.TrimSpace(line)) || declaresTest.MatchString(line) {
			return false
		}
		for _, call := range innermostCall.FindAllStringSubmatch(line, -1) {
			if (!assertion.MatchString(call[1]) || call[1] == "" && strings.Contains(line, "$"+call[0])) && !strings.Contains(kept, lineKey(call[0])) {
				return false
			}
		}
	}
	return true
}

// isUnnamed reports whether a line declared a test function that now has a name by which no runner finds it.
func isUnnamed(line, gained string) bool {
	isTest := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "test") }
	old := functionPattern.FindStringSubmatch(line)
	return old != nil && isTest(old[1]) && slices.ContainsFunc(functionPattern.FindAllStringSubmatch(gained, -1), func(now []string) bool {
		return !isTest(now[1]) && strings.Contains(now[1], old[1][len("test"):])
	})
}

func withoutStrings(code string) string { return literals.ReplaceAllString(code, `""`) }

// onlyGains reports whether a text keeps every line in order, though a list on one may have grown.
func onlyGains(old, now string, same func(old, now []string) bool) bool {
	lost, gained := changedLines(old, now)
	for _, line := range lost {
		if i := slices.IndexFunc(gained, func(longer string) bool { return lengthens(line, longer) }); i >= 0 {
			now = strings.Replace(now, gained[i], strings.TrimSuffix(line, "\n")+"\n", 1)
		} else if len(lost) > 100 {
			break
		}
	}
	return keepsLines(old, now, same)
}
