package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/errand-bot/errand/jobs/job"
)

// tones colours the states, verdicts, results and events that have a colour. Each is always named in words as well.
var tones = map[string]string{
	"proven": "good", "pass": "good", "allowed": "good", "merged": "good",
	"failed": "bad", "fail": "bad", "did-not-build": "bad", "blocked": "bad", job.BrokeDown: "broken",
	"waiting": "warn", "reproduced": "warn", "unverified": "warn", "timed-out": "warn", "unreadable": "warn", "incomplete": "warn",
	"checked": "fair", "running": "busy",
}

// eventTone is that of the verdict which an event gives, or else that of its action.
func eventTone(event job.Event) string {
	if event.Action == "checked" {
		verdict, _, _ := strings.Cut(event.Detail, ":")
		return tones[verdict]
	}
	return tones[event.Action]
}

var steps = map[job.Step]string{
	job.Prepare: "preparing", job.Agent: "the agent works", job.Revert: "undoing", job.Collect: "collecting the change",
	job.Check: "running the checks", job.Push: "pushing", job.CleanUp: "cleaning up", job.Sign: "signing the proof",
	job.Reviewing: "the independent review", job.Deliver: "delivering", job.Delivering: "posting the results",
}

func (d *Dashboard) funcs() template.FuncMap {
	return template.FuncMap{
		"tone":  func(value any) string { return tones[fmt.Sprint(value)] },
		"words": func(value any) string { return strings.ReplaceAll(fmt.Sprint(value), "-", " ") },
		"step":  func(step any) string { return cmp.Or(steps[job.Step(fmt.Sprint(step))], fmt.Sprint(step)) },
		"stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"date":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"clock": func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"add":   func(a, b int) int { return a + b },
		"mib":   func(bytes int64) string { return humanize.Comma(bytes>>20) + " MiB" },
		"ms":    func(ms int64) string { return duration(time.Duration(ms) * time.Millisecond) },
		"place": d.placeURL,
		"brief": brief,
		"size":  size,

		"ago": ago, "duration": duration, "count": humanize.Comma, "spend": spend, "measure": measure, "clip": clip,
		"capital": capital, "spans": spans, "person": person, "title": title, "stage": stage, "standing": standing,
		"eventTone": eventTone, "lead": lead, "occasion": occasion, "plural": english.Plural, "reveal": reveal, "anchor": anchor,
		"boxes": boxes.Replace, "sentence": sentence, "provenShare": provenShare,
		"before": before, "after": after, "mergeRate": mergeRate, "timeToPull": timeToPull, "costPerMerge": costPerMerge,
	}
}

// placeURL is empty for a local run. GitHub leads from an issue's address to the pull request of that number.
func (d *Dashboard) placeURL(place job.Place) string {
	if place.Repo.Local() {
		return ""
	} else if place.Number == 0 {
		return fmt.Sprintf("%s/%s", d.github.WebURL, place.Repo)
	}
	return fmt.Sprintf("%s/%s/issues/%d", d.github.WebURL, place.Repo, place.Number)
}

func title(record *job.Record) string {
	return cmp.Or(record.Thread.Request.Title, record.Job.Place.String())
}

func person(login string) string {
	if login == job.Operator {
		return "the operator"
	} else if strings.HasPrefix(login, "(automation ") {
		return "the " + strings.Trim(login, "()")
	}
	return login
}

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%d min ago", int(since.Minutes()))
	case since < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(since.Hours()))
	}
	return t.UTC().Format("2 Jan 2006")
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
}

// spend never shows calls that had no price as free, nor an estimate as a cost.
func spend(usd float64, unpriced, atHighestPrice bool) string {
	switch {
	case atHighestPrice && unpriced:
		return spend(usd, false, true) + ", and calls with no price"
	case atHighestPrice:
		return spend(usd, false, false) + ", estimated at the highest price"
	case unpriced && usd == 0:
		return "no price known"
	case unpriced:
		return fmt.Sprintf("over $%.2f", usd)
	case usd > 0 && usd < 0.005:
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}

func measure(value *float64, unit string) string {
	if value == nil {
		return "not measured"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", *value), ".0") + unit
}

func clip(runes int, text string) string {
	for i := range text {
		runes--
		if runes < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

var commitID = regexp.MustCompile(`\b([0-9a-f]{7})[0-9a-f]{33}\b`)

// brief shortens an event's detail for the timeline. The audit trail has it whole.
func brief(detail string) string {
	if detail == string(job.CancelAsked) {
		return ""
	}
	return clip(200, commitID.ReplaceAllString(strings.TrimSuffix(detail, " (cause: person)"), "$1"))
}

func capital(text string) string {
	letters := []rune(text)
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return string(letters)
}

// sentence gives a text its capital and its full stop, unless it has them.
func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

// boxes draws the steps of a plan as those of a checklist are drawn.
var boxes = strings.NewReplacer("- [ ] ", "○ ", "- [x] ", "✓ ")

type span struct {
	Text string
	Code bool
}

// spans splits a message at its pairs of backticks, which is all the Markdown that the pages show as such.
func spans(message string) []span {
	parts := strings.Split(message, "`")
	if len(parts)%2 == 0 || strings.Contains(message, "``") {
		return []span{{Text: message}}
	}
	all := make([]span, len(parts))
	for i, part := range parts {
		all[i] = span{Text: part, Code: i%2 == 1}
	}
	return all
}
