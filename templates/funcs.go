package templates

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"
	"time"

	"github.com/errand-bot/errand/templates/markdown"
)

var funcs = template.FuncMap{
	"inline": markdown.Inline,
	"text":   markdown.Text,
	"quote":  markdown.Quote,
	"code":   markdown.Code,
	"fence":  markdown.Fence,
	"clip":   markdown.Clip,

	"linked":     markdown.Linked,
	"tasks":      markdown.Tasks,
	"suggesting": markdown.Suggesting,
	"suggestion": markdown.Suggestion,

	"join":     func(separator string, items []string) string { return strings.Join(items, separator) },
	"add":      func(a, b int) int { return a + b },
	"short":    func(commit string) string { return commit[:min(len(commit), 7)] },
	"usd":      func(dollars float64) string { return fmt.Sprintf("$%.2f", dollars) },
	"mention":  mention,
	"host":     host,
	"address":  address,
	"codes":    codes,
	"tail":     tail,
	"first":    first,
	"figure":   figure,
	"plural":   plural,
	"duration": duration,
}

// plural writes a count with its noun: "1 test", "2 tests".
func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// duration writes d in the largest unit that divides it.
func duration(d time.Duration) string {
	switch {
	case d >= 48*time.Hour && d%(24*time.Hour) == 0:
		return plural(int(d/(24*time.Hour)), "day")
	case d >= time.Hour && d%time.Hour == 0:
		return plural(int(d/time.Hour), "hour")
	case d >= time.Minute && d%time.Minute == 0:
		return plural(int(d/time.Minute), "minute")
	}
	return plural(int(d.Round(time.Second)/time.Second), "second")
}

var login = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// mention notifies a person. Anything that is not a login stays text.
func mention(name string) string {
	if !login.MatchString(name) {
		return markdown.Inline(name)
	}
	return "@" + name
}

var notInHost = regexp.MustCompile(`[^A-Za-z0-9.:\[\]-]`)

// host writes a host's name where it must be fit to copy, which defused text is not.
func host(name string) string { return notInHost.ReplaceAllString(name, "?") }

var plainAddress = regexp.MustCompile(`^https?://[\w.:/#%-]+$`)

// address writes a URL as inline code that is fit to copy. It is for files: in a comment, a bot could act on it.
func address(url string) string {
	if !plainAddress.MatchString(url) {
		return markdown.Code(url)
	}
	return "`" + url + "`"
}

// codes lists up to most items as inline code, and counts the rest.
func codes(most int, items []string) string {
	var shown []string
	for _, item := range items[:min(most, len(items))] {
		shown = append(shown, markdown.Code(markdown.Clip(200, item)))
	}
	if rest := len(items) - most; rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), rest)
	}
	return strings.Join(shown, ", ")
}

// tail keeps the end of a log, where its error is.
func tail(maxBytes int, text string) string {
	if len(text) <= maxBytes {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-maxBytes:], "")
}

// first returns up to most elements of any slice.
func first(most int, slice any) any {
	all := reflect.ValueOf(slice)
	return all.Slice(0, min(most, all.Len())).Interface()
}

// figure writes a count or a percentage that may not have been measured.
func figure(value *float64, unit string) string {
	switch {
	case value == nil:
		return "not measured"
	case unit == "":
		return fmt.Sprintf("%.0f", *value)
	}
	return fmt.Sprintf("%.1f%s", *value, unit)
}
