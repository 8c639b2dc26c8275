package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

// Proof is a signed proof and the job that made it. What its messages say of the checks comes from the statement alone.
type Proof struct {
	*proof.Statement
	record *job.Record
	work   job.Work
	webURL string
}

// About returns the messages about the proof of some work. WebURL is the page of the work's repository.
func About(statement *proof.Statement, record *job.Record, work job.Work, webURL string) Proof {
	return Proof{Statement: statement, record: record, work: work, webURL: webURL}
}

// PullRequest renders the title and the body.
func (p Proof) PullRequest() (title, body string, err error) {
	title = p.record.Thread.Request.Title
	if changes := p.record.Thread.Changes; len(changes) > 0 {
		title = changes[0].Title
	}
	body, err = templates.Comment("pull_request", p)
	return markdown.Commit(plaintext.OneLine(title)), body, err
}

// CheckRun renders the title and the summary.
func (p Proof) CheckRun() (title, summary string, err error) {
	summary, err = templates.Comment("check_run", p)
	return markdown.Plain(markdown.Clip(200, string(p.Verdict)+": "+p.Reason())), summary, err
}

// Report renders the comment of a job that pushed no change.
func (p Proof) Report() (string, error) { return templates.Comment("report", p) }

// The methods below are for the templates.

// Reason takes the place of the statement's, so that no verdict is shown without the base's failures.
func (p Proof) Reason() string { return p.Headline() }

// LeftOpen is what was not proved of this change, as against every change in its language.
func (p Proof) LeftOpen() []string {
	return slices.DeleteFunc(slices.Clone(p.NotProved), func(s string) bool { return strings.HasPrefix(s, proof.NoMutantsIn) })
}

// Unnoticed returns each mutant that the tests missed, with its place.
func (p Proof) Unnoticed() []string {
	if p.Mutants == nil {
		return nil
	}
	var places []string
	for _, s := range p.Mutants.Survivors {
		places = append(places, s.Place()+": "+s.Change())
	}
	return places
}

// Failures returns the proving tests that said something as they failed.
func (p Proof) Failures() []proof.Test {
	return slices.DeleteFunc(slices.Clone(p.Tests), func(t proof.Test) bool { return t.Failure == "" })
}

// ExpectationFiles returns the files in which a test now expects something else.
func (p Proof) ExpectationFiles() []string {
	var files []string
	for _, expectation := range p.Expectations {
		files = append(files, expectation.File)
	}
	return slices.Compact(files)
}

// Topics name what is worth unfolding the details for.
func (p Proof) Topics() []string {
	var topics []string
	note := func(count int, topic string) {
		if count > 0 {
			topics = append(topics, topic)
		}
	}
	note(len(p.Expectations)+len(p.EditedTests), "edited tests")
	note(len(p.Findings), "findings")
	note(len(p.Unnoticed())+len(p.UncoveredLines), "untested lines")
	note(len(p.LeftOut.Ignored)+len(p.LeftOut.Litter), "files left out")
	note(len(p.Artifacts), "artifacts")
	note(len(p.Answered()), "answers")
	return topics
}

// Exported returns the artifacts' paths in the proof.
func (p Proof) Exported() []string {
	var paths []string
	for _, artifact := range p.Artifacts {
		paths = append(paths, artifact.Path)
	}
	return paths
}

// To is the person to tell.
func (p Proof) To() string {
	if !job.IsPerson(p.Request.Requester) {
		return ""
	}
	return p.Request.Requester
}

// Round reports whether the thread already has a pull request.
func (p Proof) Round() bool { return p.target().PullRequest != nil }

// Description is the repository's template, filled in.
func (p Proof) Description() string { return p.target().Description }

// Ref is the git ref of the proof.
func (p Proof) Ref() string { return proof.Ref(p.Head.Commit) }

// ProofURL is the page that shows proof.md, or "" when the proof is only on the server.
func (p Proof) ProofURL() string {
	if p.work.ProofCommit == "" {
		return ""
	}
	return p.webURL + "/blob/" + p.work.ProofCommit + "/proof.md"
}

// HashedLogs reports whether the proof names logs that it does not hold.
func (p Proof) HashedLogs() bool {
	return slices.ContainsFunc(p.Runs, func(run proof.Run) bool { return run.Log != "" && p.Files[run.Log] == "" })
}

// Relation is how the pull request stands to its origin. Only one of a thread's pull requests closes the issue.
func (p Proof) Relation() string {
	first := slices.IndexFunc(p.record.Thread.Targets, func(t job.Target) bool { return t.Head != "" })
	switch {
	case p.record.Thread.Origin.Pull && p.Automation() != "":
		return "For"
	case p.record.Thread.Origin.Pull:
		return "Asked for in"
	case first == p.work.Target:
		return "Closes"
	}
	return "Part of"
}

// Origin refers to the thread's issue, if it has one.
func (p Proof) Origin() string {
	if p.record.Thread.Origin.Number == 0 {
		return ""
	}
	return p.refer(p.record.Thread.Origin)
}

// Automation names the one that asked for the change, if one did.
func (p Proof) Automation() string { return p.record.Thread.Request.Automation }

// Siblings refer to the thread's pull requests in other repositories.
func (p Proof) Siblings() []string {
	var siblings []string
	for i, target := range p.record.Thread.Targets {
		if place, ok := target.Place(); ok && i != p.work.Target {
			siblings = append(siblings, p.refer(place))
		}
	}
	return siblings
}

func (p Proof) refer(place job.Place) string {
	if place.Repo.ID == p.target().Repo.ID {
		return fmt.Sprintf("#%d", place.Number)
	}
	return place.String()
}

func (p Proof) target() job.Target { return p.record.Thread.Targets[p.work.Target] }

// Answered returns the questions that a person answered.
func (p Proof) Answered() []proof.Question {
	return slices.DeleteFunc(slices.Clone(p.Questions), func(q proof.Question) bool { return q.Answer == "" })
}
