package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxErrors = 20

// Error is one thing that is wrong with a file. Line is 0 when it concerns the whole file.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// A report collects errors, and knows the line of each key, such as "github.mode" or "egress.hosts[0]".
type report struct {
	file    string
	lines   map[string]int
	presets []string
	errors  []*Error
	// faulted holds the keys that have an error, since a second one would only follow from the first.
	faulted []string
}

func (r *report) given(key string) bool { return r.lines[key] > 0 }

func (r *report) atLine(line int, format string, args ...any) {
	if len(r.errors) < maxErrors {
		r.errors = append(r.errors, &Error{r.file, line, fmt.Sprintf(format, args...)})
	}
}

// at reports on a key, at its line or, if it was left out, at that of the nearest section.
func (r *report) at(key, format string, args ...any) {
	within := func(faulted string) bool { return key == faulted || strings.HasPrefix(key, faulted+".") }
	if len(r.errors) == maxErrors || slices.ContainsFunc(r.faulted, within) {
		return
	}
	r.faulted = append(r.faulted, key)
	section := key
	for section != "" && !r.given(section) {
		section = section[:max(0, strings.LastIndexAny(section, ".["))]
	}
	r.atLine(r.lines[section], "%s %s", cmp.Or(key, "the file"), fmt.Sprintf(format, args...))
}

func (r *report) err() error {
	slices.SortStableFunc(r.errors, func(a, b *Error) int { return a.Line - b.Line })
	joined := make([]error, len(r.errors))
	for i, err := range r.errors {
		joined[i] = err
	}
	return errors.Join(joined...)
}
