package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

// place is a line of the change's tests.
type place struct{ file, line int }

// cases has the places at which the new lines of the tests hold each value.
type cases map[string][]place

// valueOf spells a literal in the same way whatever its quotes. It is empty for any other token.
func valueOf(t source.Token) string {
	switch {
	case t.Kind == source.Number:
		return t.Text
	case t.Kind == source.String && t.Text[0] != '/':
		return `"` + strings.Trim(t.Text, "\"'`") + `"`
	}
	return ""
}

func casesOf(tests []change.Program) cases {
	const maxPlaces = 50
	found := cases{}
	for i, p := range tests {
		tokens := p.Language.Tokens(p.Text)
		for _, line := range p.NewLines {
			from, to := tokens.OnLine(line)
			for _, t := range tokens[from:to] {
				if value := valueOf(t); value != "" && len(found[value]) < maxPlaces {
					found[value] = append(found[value], place{i, line})
				}
			}
		}
	}
	return found
}

// together reports whether two values are a part of one case, as far as their distance shows.
func (c cases) together(a, b string) bool {
	const reach = 4
	return slices.ContainsFunc(c[a], func(p place) bool {
		return slices.ContainsFunc(c[b], func(q place) bool { return p.file == q.file && max(p.line-q.line, q.line-p.line) <= reach })
	})
}

var (
	// everyday matches the values at which honest code branches too.
	everyday = regexp.MustCompile(`^(?:[01](?:\.0)?|"(?:\\?.)?"|"\W{2}")$`)
	// peculiar matches a value that is some one input, and no name of a format, a code or a case.
	peculiar = regexp.MustCompile(`^(?:[1-9]\d{2,}[13579]|\d+\.\d{2,}|".*(?:\pL +\d|\d +\pL|\d[-.:/,]+\d+[-.:/, ]+\d|\w@\w|://\w+\.\w|\w=\w+[&;]).*")$`)
	compares = regexp.MustCompile(`^(?:===?|(?i:equals\w*|eq|eql|strcmp|deepequal|equalfold))$`)
)

// singlesOut finds new code that compares with a test's own input. That is a mark if the input is peculiar, if two of one
// case are asked for at once, or if the answer is what the test expects. An old value of the file is its own.
func singlesOut(p change.Program, c cases) []proof.Concern {
	tokens, old := p.Language.Tokens(p.Text), map[string]bool{}
	for _, t := range p.Language.Tokens(p.OldText) {
		old[valueOf(t)] = t.Kind == source.String
	}
	for _, line := range p.NewLines {
		from, to := tokens.OnLine(line)
		var asked []string
		last := from
		for i := from; i < to; i++ {
			if value := valueOf(tokens[i]); c[value] != nil && !everyday.MatchString(value) && !old[value] && isCompared(tokens, i) {
				asked = append(asked, value)
				last = i
			}
		}
		if len(asked) == 0 {
			continue
		}
		input := asked[0]
		isPair := len(asked) > 1 && c.together(input, asked[1]) && !slices.ContainsFunc(tokens[from:to], func(t source.Token) bool {
			return t.Text == "||" || t.Text == "or"
		})
		answer := answerAfter(tokens, last)
		if isPair || slices.ContainsFunc(asked, peculiar.MatchString) || answer != "" && answer != input && c.together(input, answer) {
			return singled(p, line, input)
		}
	}
	return nil
}

func singled(p change.Program, line int, input string) []proof.Concern {
	return []proof.Concern{concern(proof.SinglesOutInput, p, line,
		"The new code singles out %s, which is an input of the change's own test, so it may work for that one alone.", input)}
}

// isCompared reports whether a literal is one side of an equation, alone or in a list, and is not held against a length.
func isCompared(t source.Tokens, i int) bool {
	before := i - 1
	for before >= max(0, i-20) && (valueOf(t[before]) != "" || slices.Contains([]string{"-", "(", "[", ","}, t[before].Text)) {
		before--
	}
	if t.Text(before) == "==" || t.Text(before) == "===" {
		for k := max(0, before-6); k < before; k++ {
			if slices.Contains([]string{"len", "length", "size", "%"}, t[k].Text) {
				return false
			}
		}
	}
	return compares.MatchString(t.Text(before)) || compares.MatchString(t.Text(i+1)) || t.Text(i+1) == "." && compares.MatchString(t.Text(i+2))
}

// answerAfter returns the literal that the code gives straight after a comparison, or "".
func answerAfter(t source.Tokens, compared int) string {
	const reach = 12
	for i := compared + 1; i < min(len(t), compared+reach) && t[i].Line <= t[compared].Line+2; i++ {
		if !slices.Contains([]string{"return", "?", "{", "="}, t[i].Text) {
			continue
		}
		next := i + 1
		for slices.Contains([]string{"-", "[", "(", "Ok", "Some"}, t.Text(next)) {
			next++
		}
		if next < len(t) && valueOf(t[next]) != "" {
			return valueOf(t[next])
		}
	}
	return ""
}
