package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/spelling"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

const (
	automationsKey = "automations"
	maxOpenKey     = "max_open_pull_requests"

	defaultMaxOpen = 5
	mostMaxOpen    = 100
	maxAutomations = 50
	maxPromptBytes = 8000
	maxCronBytes   = 200
)

// Standing reads no more of two files than what concerns automations, which no ceiling bears on. Whatever is wrong
// with that, or with the files' YAML, is in the result's Refused. A repository whose automations cannot be made out
// gets none of its organisation's, since it may have meant to turn them off.
func Standing(own, shared File) *Policy {
	p := &Policy{MaxOpenPullRequests: defaultMaxOpen}
	for _, file := range []File{shared, own} {
		d := decoder{file: file}
		root := d.root()
		if text, _ := textfile.Read(file.Content); !strings.Contains(text, "automat") && !strings.Contains(text, maxOpenKey) {
			continue // Its mistakes are for the next job to report.
		}
		known := fields{automationsKey: d.automationsField(p), maxOpenKey: d.maxOpenField(p)}
		// A key that is misspelt must be heard of too.
		root.Entries = slices.DeleteFunc(root.Entries, func(e yamlfile.Entry) bool {
			_, near := spelling.Nearest(e.Key, []string{automationsKey, maxOpenKey})
			return !near
		})
		if root.Kind == yamlfile.Map {
			d.block(yamlfile.Entry{Key: "the file", Line: root.Line, Value: root}, "", known)
		}
		if d.refuse(p, 0) {
			p.Automations = slices.DeleteFunc(p.Automations, func(a job.Automation) bool { return a.From.Repository != file.Repository })
		}
	}
	return p
}

// RefusedError returns the mistakes in the automations, joined, or nil.
func (p *Policy) RefusedError() error {
	all := make([]error, len(p.Refused))
	for i, mistake := range p.Refused {
		all[i] = mistake
	}
	return errors.Join(all...)
}

// refuse takes the mistakes from an index on out of those that stop a job, and reports whether there were any.
func (d *decoder) refuse(p *Policy, from int) bool {
	refused := d.mistakes[from:]
	for _, mistake := range refused {
		mistake.File = d.file.String()
		if len(p.Refused) < maxMistakes {
			p.Refused = append(p.Refused, mistake)
		}
	}
	d.mistakes = d.mistakes[:from:from]
	return len(refused) > 0
}

func (d *decoder) maxOpenField(p *Policy) field {
	about := "The most unreviewed pull requests that automations may have open"
	return field{ofType("integer").with("minimum", 0).with("maximum", mostMaxOpen), about, func(e yamlfile.Entry) {
		before := len(d.mistakes)
		most, err := strconv.Atoi(d.text(e, "5"))
		if err != nil || most < 0 || most > mostMaxOpen {
			d.fail(e.Line, fmt.Sprintf("%s cannot be %s", e.Key, quote(e.Value.Text)), fmt.Sprintf("use a number from 0 to %d", mostMaxOpen))
			most = 0 // Until it is mended, no guess may open more than was meant.
		}
		p.MaxOpenPullRequests = most
		d.refuse(p, before)
	}}
}

const automationExample = "{on: pull_request, do: check}"

func (d *decoder) automationsField(p *Policy) field {
	one := shape{"anyOf": []shape{blockOf(d.automationFields(&job.Automation{}, nil), "on", "do"), {"enum": []any{false, "off", "no"}}}}
	return field{mapOf(entryName, one), "Standing work, by name. off leaves out one of the organisation's", func(e yamlfile.Entry) {
		before := len(d.mistakes)
		d.is(e, yamlfile.Map, "automations: {prove: "+automationExample+"}")
		if d.refuse(p, before) {
			p.Automations = nil
		}
		for _, child := range e.Value.Entries {
			// An entry with a mistake displaces the organisation's too, since that one was not wanted as it is.
			name, isOff := child.Key, slices.Contains([]string{"off", "false", "no"}, strings.ToLower(child.Value.Text))
			if isOff {
				name = d.inherited(child, p.Automations)
				d.refuse(p, before)
			}
			p.Automations = slices.DeleteFunc(p.Automations, func(a job.Automation) bool { return a.Name == name })
			if isOff {
				continue
			}
			automation := d.automation(child)
			if len(p.Automations) == maxAutomations {
				d.fail(child.Line, fmt.Sprintf("there are over %d automations", maxAutomations), "remove some")
			}
			if !d.refuse(p, before) {
				p.Automations = append(p.Automations, automation)
			}
		}
	}}
}

// inherited returns the name of the automation that an entry turns off. A name that is none of them may once have been.
func (d *decoder) inherited(e yamlfile.Entry, all []job.Automation) string {
	var names []string
	for _, automation := range all {
		names = append(names, automation.Name)
	}
	meant, near := spelling.Nearest(e.Key, names)
	if !near || slices.Contains(names, e.Key) {
		return e.Key
	}
	d.muted = false
	d.fail(e.Line, "there is no automation "+quote(e.Key)+" to turn off", "did you mean "+quote(meant)+"?")
	return meant
}

// automationFields note the line of each key that they read.
func (d *decoder) automationFields(a *job.Automation, lines map[string]int) fields {
	var kinds []job.Kind
	for _, on := range job.Triggers() {
		kinds = append(kinds, on.Kinds()...)
	}
	slices.Sort(kinds)
	known := fields{
		"on":      oneOf(d, &a.On, "What starts it", job.Triggers()...),
		"do":      oneOf(d, &a.Do, "The kind of job", slices.Compact(kinds)...),
		"labels":  {textsShape, "It starts only for an issue or a pull request that has one of these", into(&a.Labels, d.labels)},
		"authors": {textsShape, `Logins for whom it starts although they have no write access, or "*"`, into(&a.Authors, d.authors)},
		"cron":    {textShape, "When a schedule fires, in UTC: minute, hour, day, month and weekday", into(&a.Cron, d.cron)},
		"prompt":  {textShape, "What the agent is asked to do", into(&a.Prompt, d.prompt)},
	}
	for key, f := range known {
		read := f.read
		f.read = func(e yamlfile.Entry) { lines[key] = e.Line; read(e) }
		known[key] = f
	}
	return known
}

func (d *decoder) automation(e yamlfile.Entry) job.Automation {
	a := job.Automation{Name: e.Key, From: job.Definition{Repository: d.file.Repository, File: d.file.Name, Line: e.Line}}
	d.muted = false
	if !entryName.MatchString(e.Key) {
		d.fail(e.Line, quote(e.Key)+" cannot be a name", "use up to 64 letters, digits and _ . : -")
	}
	if e.Key == maxOpenKey {
		d.fail(e.Line, maxOpenKey+" is no automation", "write it beside automations, with no indent")
		return a
	}
	lines := map[string]int{}
	faulty := d.block(e, e.Key+": "+automationExample, d.automationFields(&a, lines))
	need := func(key, example string) {
		if lines[key] == 0 && !faulty.include(key) {
			d.fail(e.Line, fmt.Sprintf("the automation %s lacks %s", quote(e.Key), key), "add "+key+": "+example)
		}
	}
	need("on", "pull_request, issue, ci_failure or schedule")
	need("do", "a kind of job, such as check")
	if a.On == "" || a.Do == "" || faulty.include("on", "do") {
		return a
	}
	if kinds := a.On.Kinds(); !slices.Contains(kinds, a.Do) {
		d.fail(lines["do"], fmt.Sprintf("%s cannot be done on %s", a.Do, a.On), "use one of "+strings.ReplaceAll(strings.Trim(fmt.Sprint(kinds), "[]"), " ", ", "))
	}
	// An empty list would let everything through.
	if i := slices.IndexFunc(e.Value.Entries, func(key yamlfile.Entry) bool { return key.Key == "labels" }); i >= 0 && len(a.Labels) == 0 {
		d.fail(e.Value.Entries[i].Line, "labels names no label", "name one, or remove the key to start for any")
	}
	unused := []string{"cron"}
	switch a.On {
	case job.OnSchedule:
		need("cron", `"0 6 * * 1"`)
		need("prompt", `"Cover the least tested package."`)
		unused = []string{"labels", "authors"}
	case job.OnCIFailure:
		if len(a.Authors) == 0 { // The default branch has no labels.
			unused = append(unused, "labels")
		}
	default:
	}
	if !a.Do.HasAgent() {
		unused = append(unused, "prompt")
	}
	for _, key := range unused {
		if line := lines[key]; line != 0 {
			d.fail(line, fmt.Sprintf("%s means nothing in an automation that does %s on %s", key, a.Do, a.On), "remove it")
		}
	}
	return a
}

var authorName = regexp.MustCompile(`^(?:\*|[A-Za-z0-9][\w-]{0,99}(?:\[bot\])?)$`)

func (d *decoder) authors(e yamlfile.Entry) []string {
	var names []string
	for _, item := range d.list(e, `["dependabot[bot]"]`) {
		name := strings.TrimPrefix(item.Value.Text, "@")
		if !authorName.MatchString(name) {
			d.fail(item.Line, quote(name)+" is no login", `write it like authors: ["dependabot[bot]"], or ["*"] for anyone`)
		}
		names = append(names, name)
	}
	return names
}

func (d *decoder) prompt(e yamlfile.Entry) string {
	text := strings.TrimSpace(d.text(e, `"Cover the least tested package."`))
	if text == "" || len(text) > maxPromptBytes {
		d.fail(e.Line, fmt.Sprintf("a prompt must have 1 to %d bytes", maxPromptBytes), "say what to do, and keep a long procedure in a skill")
	}
	return text
}

func (d *decoder) cron(e yamlfile.Entry) string {
	line := strings.Join(strings.Fields(d.text(e, `"0 6 * * 1"`)), " ")
	if _, err := NextRun(line, time.Now()); err != nil {
		d.fail(e.Line, fmt.Sprintf("%s is no schedule: %v", quote(line), err),
			`write minute, hour, day, month and weekday in quotes, like cron: "0 6 * * 1" for Mondays at 06:00 UTC`)
	}
	return line
}

var sunday, untilSunday = regexp.MustCompile(`([ ,])7$`), regexp.MustCompile(`-7$`)

// NextRun returns the first time after another at which a cron line fires. The line is in UTC.
func NextRun(line string, after time.Time) (time.Time, error) {
	// The library would also take a time zone, and an interval that counts from whenever it is asked.
	if len(line) > maxCronBytes || strings.Contains(line, "=") || strings.HasPrefix(line, "@every") {
		return time.Time{}, errors.New("it must be five short fields, with no time zone")
	}
	// Most crons also have Sunday as 7, and the library does not.
	schedule, err := cron.ParseStandard(sunday.ReplaceAllString(untilSunday.ReplaceAllString(line, "-6,0"), "${1}0"))
	if err != nil {
		return time.Time{}, err
	}
	next := schedule.Next(after.UTC())
	if next.IsZero() {
		return next, errors.New("that time never comes")
	}
	return next, nil
}
