package agent

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	maxTitleRunes = 200
	maxNotes      = 3
	maxNoteRunes  = 300
)

// stopTool makes a tool whose call, if it is in order, stops the agent.
func stopTool[Args any](name, description string, stop func(Args) (*Outcome, error)) Tool {
	t := NewTool(name, description, func(_ context.Context, args Args) (Reply, error) {
		outcome, err := stop(args)
		return Reply{Outcome: outcome}, err
	})
	t.stops = true
	return t
}

func askTool() Tool {
	const description = "Ask the maintainers, and stop until they answer, which may take a day. Use it only when the request " +
		"has readings that lead to different changes and the repository cannot settle it. Put all that you need to " +
		"know in one question."
	return stopTool("ask_human", description, func(q Question) (*Outcome, error) {
		if isBlank(q.Text) || isBlank(q.Assumption) {
			return nil, malformedError("Both question and assumption need text.")
		}
		q.Options = slices.DeleteFunc(q.Options, isBlank)
		if len(q.Options) == 0 {
			q.Options = nil
		}
		return &Outcome{Question: &q}, nil
	})
}

func (b *Toolbox) keepWaitingTool() Tool {
	const description = "Only after ask_human, when the reply does not answer the question (\"I'll look tomorrow\"): wait " +
		"for another reply without posting the question again."
	return stopTool("keep_waiting", description, func(struct{}) (*Outcome, error) {
		if b.open == nil {
			return nil, refusef("No question is open. Go on with the work, or use ask_human.")
		}
		return &Outcome{KeepWaiting: b.open}, nil
	})
}

var hostName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:\d{1,5})?$`)

func hostTool() Tool {
	const description = "Ask the maintainers to allow a network host that was blocked, and stop until they decide. Use it " +
		"only when the work cannot be done without that host."
	return stopTool("request_host", description, func(h HostRequest) (*Outcome, error) {
		h.Host = strings.ToLower(strings.TrimSpace(h.Host))
		if !hostName.MatchString(h.Host) || isBlank(h.Reason) {
			return nil, malformedError("Give a host's name alone, such as example.com, and a reason.")
		}
		return &Outcome{Host: &h}, nil
	})
}

// finishTool has the same arguments in every job of a thread, whichever of them the job calls for.
func finishTool(brief Brief) Tool {
	const description = "End your work and hand the workspace to Errand, which commits it and runs the checks. Call it " +
		"by itself, after you have read your last results. If more is needed, you will be told."
	t := stopTool("finish", description, func(f Finished) (*Outcome, error) { return finish(brief, f) })
	arguments := t.Schema.Properties
	arguments["summary"].Description = "For the reviewer, in Markdown: what you found, what you changed and why, what you " +
		"assumed, and what you could not check. With a change, it replaces the pull request's account, so describe the " +
		"whole change as it now stands."
	arguments["notes"].Description = "Up to three notes of a sentence each for later jobs in the " +
		"first repository: a step of the build that cost you time, or a habit that reviewers asked for. Give only what " +
		"will stay true and is not written down already; usually there is none. They are shown in the pull request, and " +
		"kept if it is merged. This list replaces any that you gave before."
	if !brief.KeepsNotes {
		delete(arguments, "notes")
	}
	return t
}

// finish drops what the job does not call for, and checks the rest.
func finish(brief Brief, f Finished) (*Outcome, error) {
	onlyWords := brief.Reviews || brief.Answers
	if !onlyWords || len(f.Comments) == 0 {
		f.Comments = nil
	}
	if !brief.ReviewThreads || len(f.Replies) == 0 {
		f.Replies = nil
	}
	if brief.PullRequestTemplate == "" {
		f.PullRequestBody = ""
	}
	if !brief.KeepsNotes || onlyWords {
		f.Notes = nil
	}
	if len(f.Notes) > maxNotes || slices.ContainsFunc(f.Notes, func(n string) bool { return utf8.RuneCountInString(n) > maxNoteRunes }) {
		return nil, malformedError("Give at most three notes, of at most 300 characters each.")
	}
	f.Title = plaintext.OneLine(plaintext.Printable(f.Title))
	if f.Title == "" || isBlank(f.Summary) || utf8.RuneCountInString(f.Title) > maxTitleRunes {
		return nil, malformedError("Give a short title and a summary.")
	}
	for i, c := range f.Comments {
		if isBlank(c.Path) || isBlank(c.Body) || c.Line < 1 || c.StartLine < 0 || c.StartLine > c.Line {
			return nil, malformedError("Each comment needs a path, a body and a line, with start_line before it.")
		}
		if c.StartLine == c.Line {
			f.Comments[i].StartLine = 0
		}
	}
	if slices.ContainsFunc(f.Replies, func(t ThreadReply) bool { return isBlank(t.ThreadID) || isBlank(t.Body) }) {
		return nil, malformedError("Each reply needs a thread_id and a body.")
	}
	return &Outcome{Finished: &f}, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
