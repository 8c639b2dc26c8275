// Package events turns webhook payloads into activities. It reads only the fields that Errand acts on, and gives each
// activity the key under which the inbox drops a repeat of it. It trusts its caller to have checked where a payload came from.
package events

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json" // nearly all of a payload is passed over, which this does several times as fast

	"github.com/errand-bot/errand/jobs/job"
)

// ErrMalformed means that a payload cannot be read.
var ErrMalformed = errors.New("malformed payload")

var readers = map[string]func(payload) []job.Activity{
	"issues":              issues,
	"issue_comment":       issueComment,
	"pull_request":        pullRequest,
	"pull_request_review": review,
	"check_run":           checkRun,
	"check_suite":         checkSuite, // every App that writes checks gets it, unasked
	"status":              status,
	"push":                push,
	"merge_group":         mergeGroup, // needs a permission that the manifest does without, since a push tells the same
}

// Names returns the events that can give an activity.
func Names() []string { return slices.Sorted(maps.Keys(readers)) }

// Parse returns what a delivery reports. Most give one activity or none.
func Parse(event, delivery string, body []byte) ([]job.Activity, error) {
	read, ok := readers[event]
	if !ok {
		return nil, nil
	}
	p := payload{delivery: cmp.Or(delivery, job.NewID())}
	if rest, err := json.Parse(body, &p, json.DontMatchCaseInsensitiveStructFields); err != nil {
		return nil, fmt.Errorf("%w: %s event: %w", ErrMalformed, event, err)
	} else if len(rest) > 0 {
		return nil, fmt.Errorf("%w: %s event with text after its end", ErrMalformed, event)
	}
	if p.Repository.ID == 0 {
		return nil, fmt.Errorf("%w: %s event without a repository", ErrMalformed, event)
	}
	return read(p), nil
}

func issues(p payload) []job.Activity {
	return append(conversation(p, p.Issue, false), noticed(p, p.Issue, false)...)
}

func pullRequest(p payload) []job.Activity {
	return append(pullChange(p), noticed(p, p.PullRequest, true)...)
}

// noticed tells the automations of a new issue or pull request, of its labels, and of what changes a pull request's diff.
func noticed(p payload, subject issue, pull bool) []job.Activity {
	isNews := p.Action == "opened" || p.Action == "labeled" || pull &&
		(slices.Contains([]string{"synchronize", "reopened", "ready_for_review"}, p.Action) || p.Action == "edited" && p.Changes.Base != nil)
	// Errand's own labels start nothing, and neither does an issue on which a person has asked for work.
	asked := slices.ContainsFunc(subject.Labels, func(l label) bool { _, asks := job.ParseLabel(l.Name); return asks })
	if !isNews || asked && !pull || job.IsOwnLabel(p.Label.Name) {
		return nil
	}
	activity := p.hint(job.Noticed, p.place(subject.Number, pull), cmp.Or(p.After, subject.Head.SHA))
	activity.Key += " noticed"
	activity.Label = p.Label.Name
	return []job.Activity{activity}
}

func pullChange(p payload) []job.Activity {
	place := p.place(p.PullRequest.Number, true)
	switch {
	case p.Action == "synchronize":
		return []job.Activity{p.hint(job.PullChanged, place, cmp.Or(p.After, p.PullRequest.Head.SHA))}
	case p.Action == "reopened", p.Action == "edited" && p.Changes.Base != nil:
		// It names no commit, because the sender is not who pushed it.
		return []job.Activity{p.hint(job.PullChanged, place, "")}
	}
	return conversation(p, p.PullRequest, true)
}

// conversation reads the actions that issues and pull requests have in common.
func conversation(p payload, subject issue, pull bool) []job.Activity {
	activity := job.Activity{
		Place: p.place(subject.Number, pull), Sender: p.Sender.sender(), At: orNow(subject.UpdatedAt),
		Issue: &job.Post{Title: subject.Title, Body: subject.Body},
	}
	labels := []label{p.Label}
	switch p.Action {
	case "opened":
		// GitHub does not always follow with a "labeled" for the labels that an issue is opened with.
		activity.Kind = job.Labelled
		labels = subject.Labels
	case "labeled":
		activity.Kind = job.Labelled
	case "unlabeled":
		activity.Kind = job.Unlabelled
	case "closed", "deleted", "transferred":
		activity.Kind = job.Closed
		activity.Issue = nil
		return []job.Activity{activity.Keyed()}
	default:
		return nil
	}
	var activities []job.Activity
	for _, label := range labels {
		if _, asks := job.ParseLabel(label.Name); asks {
			activity.Label = label.Name
			// A label can go off and on again within one of GitHub's seconds, so the delivery tells the two apart.
			keyed := activity.Keyed()
			keyed.Key += " " + p.delivery
			activities = append(activities, keyed)
		}
	}
	return activities
}

func issueComment(p payload) []job.Activity {
	// An edit starts nothing: what counts is what was first written.
	if p.Action != "created" || p.Sender.sender().Bot {
		return nil
	}
	return []job.Activity{job.Activity{
		Kind: job.Commented, Place: p.place(p.Issue.Number, p.Issue.PullRequest != nil), Sender: p.Sender.sender(),
		At: orNow(p.Comment.CreatedAt), ID: p.Comment.ID, Text: p.Comment.Body,
		Issue: &job.Post{Title: p.Issue.Title, Body: p.Issue.Body},
	}.Keyed()}
}

func review(p payload) []job.Activity {
	if p.Action != "submitted" || p.Sender.sender().Bot {
		return nil
	}
	return []job.Activity{job.Activity{
		Kind: job.ReviewWritten, Place: p.place(p.PullRequest.Number, true), Sender: p.Sender.sender(),
		At: orNow(p.Review.SubmittedAt), ID: p.Review.ID, Text: p.Review.Body,
		ChangesRequested: strings.EqualFold(p.Review.State, "changes_requested"),
		Issue:            &job.Post{Title: p.PullRequest.Title, Body: p.PullRequest.Body},
	}.Keyed()}
}

func checkRun(p payload) []job.Activity {
	if p.Action == "rerequested" && p.CheckRun.Name == job.ProofCheck {
		return rerun(p, p.CheckRun)
	}
	if conclusion := p.CheckRun.Conclusion; p.Action != "completed" || (conclusion != "failure" && conclusion != "timed_out") {
		return nil
	}
	return []job.Activity{p.hint(job.RepoChanged, p.place(0, false), p.CheckRun.HeadSHA)}
}

// checkSuite reads "Re-run all checks", of which GitHub tells only the App that has the suite.
func checkSuite(p payload) []job.Activity {
	if p.Action != "rerequested" {
		return nil
	}
	return rerun(p, p.CheckSuite)
}

func rerun(p payload, asked check) []job.Activity {
	place := p.place(0, false)
	for _, pull := range asked.Pulls {
		// The list also has pull requests from this repository into others.
		if place.Number == 0 && pull.Base.Repo.ID == p.Repository.ID {
			place = p.place(pull.Number, true)
		}
	}
	activity := p.hint(job.RerunAsked, place, asked.HeadSHA)
	activity.At = time.Now().UTC()
	return []job.Activity{activity}
}

func status(p payload) []job.Activity {
	if p.State != "failure" && p.State != "error" {
		return nil
	}
	return []job.Activity{p.hint(job.RepoChanged, p.place(0, false), p.SHA)}
}

func push(p payload) []job.Activity {
	branch, ok := strings.CutPrefix(p.Ref, "refs/heads/")
	if !ok {
		return nil
	}
	if job.QueueBase(branch) != "" {
		if p.Deleted {
			return nil
		}
		return []job.Activity{job.MergeGroup(p.place(0, false).Repo, branch, p.After, p.Sender.sender())}
	}
	activity := p.hint(job.RepoChanged, p.place(0, false), "")
	activity.Branch = branch
	return []job.Activity{activity}
}

// mergeGroup names no pusher: its sender is the person who queued the pull request.
func mergeGroup(p payload) []job.Activity {
	if p.Action != "checks_requested" {
		return nil
	}
	branch := strings.TrimPrefix(p.MergeGroup.HeadRef, "refs/heads/")
	return []job.Activity{job.MergeGroup(p.place(0, false).Repo, branch, p.MergeGroup.HeadSHA, job.Sender{})}
}

func orNow(at time.Time) time.Time {
	if at.IsZero() {
		return time.Now().UTC()
	}
	return at
}
