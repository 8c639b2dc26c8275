package policy

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/yamlfile"
	"github.com/errand-bot/errand/sandbox/egress"
)

// YAML gives every setting that results, in the form of a repository's file.
func (p *Policy) YAML() []byte {
	w := printer{origins: p.Origins}
	if p.Base == "" {
		w.line(0, "# base: the default branch")
	}
	w.text(0, "base", p.Base)
	w.text(0, "profile", p.Profile)
	w.text(0, "question_timeout", yamlfile.FormatDuration(p.QuestionTimeout))
	w.text(0, "on_timeout", string(p.OnTimeout))
	w.toolchains(p.Toolchains)
	w.setup(p.Setup)
	w.heading("services", "{}", len(p.Services), false)
	for _, s := range p.Services {
		w.service(s)
	}
	w.heading("commands", "{}", len(p.Commands), p.Commands == nil)
	for _, c := range p.Commands {
		w.command(c)
	}
	w.heading("test_files", "[]", len(p.TestFiles), false)
	for _, glob := range p.TestFiles {
		w.line(1, "- "+scalar(glob))
	}
	w.text(0, "image", p.Image)
	w.line(0, "agent:")
	w.egress(1, p.Agent.Egress)
	w.flag(1, "shell", p.Agent.Shell)
	w.line(0, "gates:")
	for _, gate := range allGates() {
		w.flag(1, string(gate), *p.Gates.field(gate))
	}
	w.flag(0, "require_plan", p.RequirePlan)
	if p.Publish == PublishUnset {
		w.line(0, "# publish: chosen for each job")
	}
	w.text(0, "publish", string(p.Publish))
	w.flag(0, "publish_logs", p.PublishLogs)
	w.line(0, "reviewers: "+flowList(p.Reviewers))
	w.line(0, "labels: "+flowList(p.Labels))
	if p.SignOff == nil {
		w.line(0, "# sign_off: as the agent and the history do")
	} else {
		w.flag(0, "sign_off", *p.SignOff)
	}
	w.line(0, "protected_paths: "+flowList(p.AddedProtectedPaths))
	w.line(0, "# The operator also protects "+flowList(p.ProtectedPaths)+", except "+flowList(p.AllowedPaths)+".")
	w.automations(p.Automations)
	w.line(0, maxOpenKey+": "+strconv.Itoa(p.MaxOpenPullRequests))
	return []byte(w.String())
}

type printer struct {
	strings.Builder
	brief bool // leave out what a detected command has by default
	// origins is [Policy.Origins].
	origins map[string]string
}

func (w *printer) line(depth int, text string) {
	if key, _, _ := strings.Cut(text, ":"); depth == 0 && w.origins != nil && text[0] != '#' {
		text += " # " + strings.Trim(strconv.Quote(cmp.Or(w.origins[key], "not written in either file")), `"`)
	}
	w.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (w *printer) heading(key, none string, count int, leftOut bool) {
	switch {
	case leftOut:
		w.line(0, "# "+key+": whatever is detected in the repository")
	case count == 0:
		w.line(0, key+": "+none)
	default:
		w.line(0, key+":")
	}
}

func (w *printer) text(depth int, key, text string) {
	if text != "" {
		w.line(depth, key+": "+scalar(text))
	}
}

func (w *printer) flag(depth int, key string, on bool) {
	w.line(depth, key+": "+strconv.FormatBool(on))
}

func (w *printer) list(depth int, key string, items []string) {
	if len(items) > 0 {
		w.line(depth, key+": "+flowList(items))
	}
}

func (w *printer) env(env map[string]string) {
	if len(env) > 0 {
		w.line(2, "env:")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		w.line(3, name+": "+scalar(env[name]))
	}
}

func (w *printer) egress(depth int, d egress.Declaration) {
	if d.Mode == egress.Allowlist {
		w.list(depth, "egress", d.Entries())
	} else {
		w.text(depth, "egress", d.String())
	}
}

func (w *printer) setup(steps []Command) {
	w.heading("setup", "[]", len(steps), steps == nil)
	for _, c := range steps {
		w.origin(c.From)
		w.line(1, "- run: "+flowList(c.Run))
		w.process(c)
		if !c.Required {
			w.flag(2, "required", false)
		}
	}
}

// origin says where what follows was detected. A file's name may hold anything, and must stay inside the comment.
func (w *printer) origin(from string) {
	if from != "" {
		w.line(1, "# From "+strings.Trim(strconv.Quote(from), `"`))
	}
}

func (w *printer) command(c Command) {
	w.origin(c.From)
	w.line(1, scalar(c.Name)+":")
	w.list(2, "run", c.Run)
	w.text(2, "use", c.Use)
	w.process(c)
	w.list(2, "when", c.When)
	w.list(2, "writes", c.Writes)
	if c.Use == "" {
		w.text(2, "report", string(c.Report))
	}
	w.text(2, "report_file", c.ReportFile)
	if c.Coverage != nil {
		w.line(2, fmt.Sprintf("coverage: {format: %s, file: %s}", c.Coverage.Format, scalar(c.Coverage.File)))
	}
	if !w.brief || !c.Check || !c.Required {
		w.flag(2, "check", c.Check)
		w.flag(2, "required", c.Required)
	}
}

func (w *printer) automations(all []job.Automation) {
	w.heading(automationsKey, "{}", len(all), false)
	for _, a := range all {
		w.origin(fmt.Sprintf("%s:%d", File{Repository: a.From.Repository, Name: a.From.File}, a.From.Line))
		w.line(1, scalar(a.Name)+":")
		w.text(2, "on", string(a.On))
		w.text(2, "do", string(a.Do))
		w.list(2, "labels", a.Labels)
		w.list(2, "authors", a.Authors)
		w.text(2, "cron", a.Cron)
		w.text(2, "prompt", a.Prompt)
	}
}

func (w *printer) process(c Command) {
	w.text(2, "dir", c.Dir)
	if c.Use == "" {
		w.env(c.Env)
	}
	if !w.brief || c.Check && !c.Required { // which is detected with a shorter limit
		w.text(2, "timeout", yamlfile.FormatDuration(c.Timeout))
	}
	if c.Use == "" || c.Egress.IsClosed() {
		w.egress(2, c.Egress)
	} else {
		w.line(2, "# egress: "+flowList(c.Egress.Entries()))
	}
	w.list(2, "reads", c.Reads)
	var requires []string
	for _, gate := range c.Requires.Gates {
		requires = append(requires, string(gate))
	}
	w.list(2, "requires", append(requires, c.Requires.Secrets...))
}

var needsNoQuotes = regexp.MustCompile(`^(-{0,2}[A-Za-z0-9_/]|\.[A-Za-z/])[A-Za-z0-9_./=-]*$`)

func scalar(text string) string {
	if needsNoQuotes.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func flowList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = scalar(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
