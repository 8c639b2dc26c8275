package jobs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	maxTitleRunes   = 256
	maxRepositories = 20
	maxKeyBytes     = 200
)

var repositoryShape = regexp.MustCompile(`^\w[\w-]*/[\w.-]*[\w-][\w.-]*$`)

// Request asks for a job. Its JSON is a promise, and its descriptions are what an assistant reads. The fields are
// all optional to a decoder, so that [Client.Submit] can name everything that is missing at once.
type Request struct {
	Title              string   `json:"title,omitempty" jsonschema:"Required. One line that says what is wanted. It becomes the issue's title."`
	Description        string   `json:"description,omitempty" jsonschema:"Background in Markdown: what you know, where to look, what to leave alone. The agent has not seen your conversation or any uncommitted file."`
	Repositories       []string `json:"repositories,omitempty" jsonschema:"Required. The repositories to change, each as owner/name. The issue is opened in the first. They must be all private or all public."`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty" jsonschema:"Required, except to ask. What must be true when the work is done, one checkable statement each."`
	Reproduction       string   `json:"reproduction,omitempty" jsonschema:"Required for a fix. The commands or steps that show the fault, with what happens and what should."`
	Environment        string   `json:"environment,omitempty" jsonschema:"The versions, platform or settings that matter, if any."`
	Kind               job.Kind `json:"kind,omitempty" jsonschema:"fix, enhance, coverage or security; or ask, for an answer about the code and no change; or reproduce, for a test that shows a bug and no fix. If left out, it is inferred from the title, and in doubt is fix."`
	Plan               bool     `json:"plan,omitempty" jsonschema:"Have the job post a plan, and wait for a person to approve it before it changes anything."`
	Profile            string   `json:"profile,omitempty" jsonschema:"One of the operator's profiles, which sets the agent, model and limits. Leave it out unless the user names one."`
	Snapshot           string   `json:"snapshot,omitempty" jsonschema:"The id of another job's snapshot whose files this one starts from. It must be of the same repositories."`
	Key                string   `json:"idempotency_key,omitempty" jsonschema:"Any text that is unique to this request. Sending it again returns the same job. If left out, an identical request within a day counts as a repeat."`
}

// validated returns the request tidied and with its kind, or a refusal that says all that it lacks.
func (r Request) validated() (Request, error) {
	r.Title = strings.Join(strings.Fields(r.Title), " ")
	r.Description = tidy(r.Description)
	r.Reproduction = tidy(r.Reproduction)
	r.Environment = tidy(r.Environment)
	r.Repositories = tidyAll(r.Repositories)
	r.AcceptanceCriteria = tidyAll(r.AcceptanceCriteria)
	r.Kind = cmp.Or(r.Kind, intake.InferChange(r.Title))
	if err := checkKind(r.Kind, r.Plan, r.Snapshot); err != nil {
		return r, err
	}
	if err := r.complete(); err != nil {
		return r, err
	}
	for _, name := range r.Repositories {
		if !repositoryShape.MatchString(name) {
			return r, command.Refuse(command.Invalid, "%q is not a repository: write it as owner/name", markdown.Clip(200, name))
		}
	}
	switch {
	case utf8.RuneCountInString(markdown.Plain(r.Title)) > maxTitleRunes:
		return r, command.Refuse(command.Invalid, "the title is over GitHub's %d characters: move some of it to the description", maxTitleRunes)
	case len(r.Repositories) > maxRepositories:
		return r, command.Refuse(command.Invalid, "a job can span %d repositories: split the request", maxRepositories)
	case len(r.Repositories) > 1 && !r.Kind.Changes():
		return r, command.Refuse(command.Invalid, "%s is about one repository: ask in each", r.Kind)
	case len(r.Key) > maxKeyBytes:
		return r, command.Refuse(command.Invalid, "the idempotency key is too long: use at most %d bytes", maxKeyBytes)
	}
	return r, nil
}

// checkKind refuses a kind of job that cannot begin a thread, and the options that a question has no use for.
func checkKind(kind job.Kind, plan bool, snapshot string) error {
	switch {
	case !slices.Contains(job.Kinds(), kind) || !kind.HasAgent() || kind.Spec().NeedsPull:
		return command.Refuse(command.Invalid, "the kind is %q: use fix, enhance, coverage, security, ask or reproduce "+
			"(a review is asked for on its pull request, with the label errand:review)", kind)
	case !kind.Changes() && (plan || snapshot != ""):
		return command.Refuse(command.Invalid, "%s changes nothing, so it takes neither a plan nor a snapshot: leave those out", kind)
	}
	return nil
}

func (r Request) complete() error {
	var missing, wanted []string
	for _, field := range []struct {
		name, what string
		lacking    bool
	}{
		{"title", "one line that says what is wanted", r.Title == ""},
		{"repositories", "each as owner/name", len(r.Repositories) == 0},
		{"acceptance_criteria", "what must be true when it is done", r.Kind.Changes() && len(r.AcceptanceCriteria) == 0},
		{"reproduction", "how to see the fault; only a fix needs it, so name the kind if this is none", r.Kind.Spec().NeedsReproduction && r.Reproduction == ""},
	} {
		if field.lacking {
			missing, wanted = append(missing, field.name), append(wanted, field.name+" ("+field.what+")")
		}
	}
	if missing == nil {
		return nil
	}
	refusal := command.Refuse(command.Invalid, "nothing was queued, because the request lacks: %s", strings.Join(wanted, ", "))
	refusal.Missing = missing
	return refusal
}

// text is the whole request as it was typed, for the agent and the proof.
func (r Request) text() string {
	parts := []string{r.Description}
	var criteria string
	if len(r.AcceptanceCriteria) > 0 {
		criteria = "- " + strings.Join(r.AcceptanceCriteria, "\n- ")
	}
	for _, section := range [][2]string{
		{"Environment", r.Environment},
		{"Reproduction", r.Reproduction},
		{"Acceptance criteria", criteria},
	} {
		if section[1] != "" {
			parts = append(parts, "### "+section[0], section[1])
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// forThread returns the request as a thread keeps it.
func (r Request) forThread(by string) job.Request {
	return job.Request{
		Title: r.Title, Requester: by, Issue: job.Remark{Author: by, Trusted: true, Text: r.text()},
		Repositories: r.Repositories, Environment: r.Environment, AcceptanceCriteria: r.AcceptanceCriteria,
		Reproduction: r.Reproduction,
	}
}

// tidy drops the space around a text, but not the indentation that may make its first line code.
func tidy(text string) string {
	return strings.TrimLeft(strings.TrimRight(text, " \t\r\n"), "\r\n")
}

func tidyAll(texts []string) []string {
	var kept []string
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text != "" {
			kept = append(kept, text)
		}
	}
	return kept
}
