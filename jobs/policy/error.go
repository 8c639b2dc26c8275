package policy

import "fmt"

// Error is a mistake in a repository's file. Its text names the file, the line and the fix.
type Error struct {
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

// quote shows a user's text on one short line.
func quote(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "…"
	}
	return fmt.Sprintf("%q", text)
}
