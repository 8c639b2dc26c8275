package templates

import (
	"fmt"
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
	"plain":  markdown.Plain,
	"clip":   markdown.Clip,

	"join":     func(separator string, items []string) string { return strings.Join(items, separator) },
	"add":      func(a, b int) int { return a + b },
	"short":    func(commit string) string { return commit[:min(len(commit), 7)] },
	"usd":      func(dollars float64) string { return fmt.Sprintf("$%.2f", dollars) },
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
