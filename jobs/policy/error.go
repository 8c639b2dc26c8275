package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Error is a mistake in a repository's file. Its text names the file, the line and the fix.
type Error struct {
	// File begins with its repository and a colon, if it is an organisation's.
	File string
	// Line starts at 1. It is 0 when the mistake concerns the whole file.
	Line    int
	Problem string
	Fix     string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s; %s", e.File, e.Problem, e.Fix)
	}
	return fmt.Sprintf("%s:%d: %s; %s", e.File, e.Line, e.Problem, e.Fix)
}

// maxMistakes is more than anyone mends at one go.
const maxMistakes = 50

// joinMistakes returns a file's mistakes as one error with a line for each, from the top of the file down.
func joinMistakes(file string, mistakes []*Error) error {
	slices.SortStableFunc(mistakes, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var all []error
	seen := map[Error]bool{} // an alias repeats the mistakes of its anchor
	for _, mistake := range mistakes {
		mistake.File = file
		if !seen[*mistake] {
			all = append(all, mistake)
		}
		seen[*mistake] = true
	}
	if more := len(all) - maxMistakes; more > 0 {
		all = append(all[:maxMistakes], &Error{File: file, Problem: fmt.Sprintf("and %d more", more), Fix: "mend these first"})
	}
	return errors.Join(all...)
}

// quote shows a user's text on one short line.
func quote(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "…"
	}
	return fmt.Sprintf("%q", text)
}
