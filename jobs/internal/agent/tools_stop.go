package agent

import (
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

var askTool = tool{
	name: "ask_human",
	description: "Ask the maintainers, and stop until they answer, which may take a day. Use it only when the request " +
		"has readings that lead to different changes and the repository cannot settle it. Put all that you need to " +
		"know in one question. The answer is this call's result.",
	parameters: objectOf(
		textField("question", "What you need to know and why, for someone who has not followed your work."),
		optional(listField("options", "Two to four possible answers, without numbers.", schema{Type: "string"})),
		textField("assumption", "What you will do if nobody answers.")),
	stop: func(_ Brief, _ *Question, args []byte) (SavedOutcome, error) {
		q, err := decodeArgs[Question](args)
		if err == nil && (isBlank(q.Text) || isBlank(q.Assumption)) {
			err = malformedError("Both question and assumption need text.")
		}
		q.Options = slices.DeleteFunc(q.Options, isBlank)
		if len(q.Options) == 0 {
			q.Options = nil
		}
		return SavedOutcome{Question: &q}, err
	},
}

var keepWaitingTool = tool{
	name: "keep_waiting",
	description: "Only after ask_human, when the reply does not answer the question (\"I'll look tomorrow\"): wait " +
		"for another reply without posting the question again.",
	parameters: objectOf(),
	stop: func(_ Brief, open *Question, _ []byte) (SavedOutcome, error) {
		if open == nil {
			return SavedOutcome{}, refusef("No question is open. Go on with the work, or use ask_human.")
		}
		return SavedOutcome{KeepWaiting: open}, nil
	},
}

var hostName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:\d{1,5})?$`)

var hostTool = tool{
	name: "request_host",
	description: "Ask the maintainers to allow a network host that was blocked, and stop until they decide. Use it " +
		"only when the work cannot be done without that host. The decision is this call's result.",
	parameters: objectOf(
		textField("host", "The host's name alone, with no scheme, path or wildcard."),
		textField("reason", "What you need from it, in a sentence.")),
	stop: func(_ Brief, _ *Question, args []byte) (SavedOutcome, error) {
		h, err := decodeArgs[HostRequest](args)
		h.Host = strings.ToLower(strings.TrimSpace(h.Host))
		if err == nil && (!hostName.MatchString(h.Host) || isBlank(h.Reason)) {
			err = malformedError("Give a host's name alone, such as example.com, and a reason.")
		}
		return SavedOutcome{Host: &h}, err
	},
}

func finishTool(brief Brief) tool {
	fields := []property{
		textField("title", "One line of at most 70 characters, in the style of the repository's commit subjects."),
		textField("summary", "For the reviewer, in Markdown: what you found, what you changed and why, what you "+
			"assumed, and what you could not check."),
	}
	if brief.Reviews {
		fields = append(fields, optional(listField("comments", "Comments on lines that the diff shows.", objectOf(
			textField("path", "The file, relative to the repository's root."),
			numberField("line", "The line in the new version of the file; for a range, its last line."),
			optional(numberField("start_line", "The first line of a range.")),
			textField("body", "The comment, in Markdown.")))))
	}
	if brief.ReviewThreads {
		fields = append(fields, optional(listField("replies", "One reply to each review thread.", objectOf(
			textField("thread_id", "The thread's ID, as you were given it."),
			textField("body", "What you changed for it, or why you did not.")))))
	}
	if brief.PullRequestTemplate != "" {
		fields = append(fields, optional(textField("pull_request_body", "The pull request template, filled in.")))
	}
	if brief.KeepsNotes && !brief.Reviews {
		fields = append(fields, optional(listField("notes", "Up to three notes of a sentence each for later jobs in the "+
			"first repository: a step of the build that cost you time, or a habit that reviewers asked for. Give only what "+
			"will stay true and is not written down already; usually there is none. They are shown in the pull request, and "+
			"kept if it is merged. This list replaces any that you gave before.", schema{Type: "string"})))
	}
	return tool{
		name: "finish",
		description: "End your work and hand the workspace to Errand, which commits it and runs the checks. Call it " +
			"by itself, after you have read your last results. If more is needed, that comes as this call's result.",
		parameters: objectOf(fields...),
		stop:       finish,
	}
}

func finish(brief Brief, _ *Question, args []byte) (SavedOutcome, error) {
	f, err := decodeArgs[Finished](args)
	if err != nil {
		return SavedOutcome{}, err
	}
	if !brief.Reviews || len(f.Comments) == 0 {
		f.Comments = nil
	}
	if !brief.ReviewThreads || len(f.Replies) == 0 {
		f.Replies = nil
	}
	if brief.PullRequestTemplate == "" {
		f.PullRequestBody = ""
	}
	if !brief.KeepsNotes || brief.Reviews {
		f.Notes = nil
	}
	if len(f.Notes) > maxNotes || slices.ContainsFunc(f.Notes, func(n string) bool { return utf8.RuneCountInString(n) > maxNoteRunes }) {
		return SavedOutcome{}, malformedError("Give at most three notes, of at most 300 characters each.")
	}
	f.Title = plaintext.OneLine(plaintext.Printable(f.Title))
	if f.Title == "" || isBlank(f.Summary) || utf8.RuneCountInString(f.Title) > maxTitleRunes {
		return SavedOutcome{}, malformedError("Give a short title and a summary.")
	}
	for i, c := range f.Comments {
		if isBlank(c.Path) || isBlank(c.Body) || c.Line < 1 || c.StartLine < 0 || c.StartLine > c.Line {
			return SavedOutcome{}, malformedError("Each comment needs a path, a body and a line, with start_line before it.")
		}
		if c.StartLine == c.Line {
			f.Comments[i].StartLine = 0
		}
	}
	if slices.ContainsFunc(f.Replies, func(t ThreadReply) bool { return isBlank(t.ThreadID) || isBlank(t.Body) }) {
		return SavedOutcome{}, malformedError("Each reply needs a thread_id and a body.")
	}
	return SavedOutcome{Finished: &f}, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
