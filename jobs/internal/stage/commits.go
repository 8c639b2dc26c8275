package stage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/commitmsg"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	maxMessageBytes = 8000
	// A repository's custom is read from its latest commits by people, among which there may be many merges and bots'.
	customCommits, searchedCommits = 10, 60
)

// CommitMessage returns that of the commit which Errand makes of some work.
func (r *Run) CommitMessage(work job.Work) string {
	if r.Job.Kind.Reverts() {
		verb := "Undo "
		if len(r.Thread.Changes) > 0 && commitmsg.Conventional(r.Thread.Changes[0].Title) {
			verb = "revert: undo "
		}
		return commitmsg.Clean(verb + r.Job.Undo.What + "\n\nAsked for by " + r.Job.Requester + ".")
	}
	claims := r.Job.Claims
	if claims.Title == "" {
		// These are git's own words, which commit linters let through.
		return "Merge branch '" + r.Thread.Targets[work.Target].Base + "'"
	}
	subject, body := claims.Title, cmp.Or(claims.Round, claims.Summary)
	followsUp := work.RemoteHead != "" && !work.Carried
	if followsUp && slices.ContainsFunc(r.Thread.Changes, func(earlier job.Claims) bool { return earlier.Title == subject }) {
		// The agent has named the whole change again, of which this commit is only the latest part.
		sentence, rest := commitmsg.FirstSentence(claims.Round)
		subject = commitmsg.Restate(claims.Title, sentence)
		if sentence != "" && commitmsg.FitsSubject(subject) {
			body = rest
		} else {
			subject = commitmsg.Restate(claims.Title, cmp.Or(purposes[r.Job.Cause], "Make the requested changes"))
		}
	}
	return commitmsg.Clean(markdown.Clip(maxMessageBytes, subject+"\n\n"+body))
}

// purposes say what the rounds are for that nobody asked for.
var purposes = map[job.Cause]string{job.ByCI: "Repair the failing checks", job.ByConflict: "Resolve the conflicts with the base"}

// CommitTrailers returns the lines that end each commit which is published of some work, up to head.
func (r *Run) CommitTrailers(ctx context.Context, repo *clone.Repo, work job.Work, head string) string {
	var lines []string
	if r.Job.Cause == job.ByPerson && r.Job.Requester != job.Operator {
		// Credit is no reason to hold the work up.
		if address, err := repo.Forge.NoReplyAddress(ctx, r.Job.Requester); err != nil {
			r.Logf("could not name the requester as co-author: %v", err)
		} else {
			lines = append(lines, fmt.Sprintf("Co-authored-by: %s <%s>", r.Job.Requester, address))
		}
	}
	// A proof is filed under its commit, and two jobs can make the same change in the same second.
	lines = append(lines, "Errand-Job: "+r.Job.ID)
	if by := r.Signature(ctx); r.signsOff(repo, work, head, by) {
		lines = append(lines, fmt.Sprintf("Signed-off-by: %s <%s>", by.Name, by.Email))
	}
	return strings.Join(lines, "\n")
}

// signsOff reports whether the repository wants a DCO sign-off, by its file, by the agent's word or by its history.
func (r *Run) signsOff(repo *clone.Repo, work job.Work, head string, by worktree.Signature) bool {
	if wanted := repo.Policy.SignOff; wanted != nil {
		return *wanted
	}
	if commitmsg.SignedOff(r.Job.Claims.Summary + "\n" + r.Job.Claims.Round) {
		return true
	}
	signed, seen, unpublished := 0, 0, true
	for range searchedCommits {
		commit, err := repo.Git.Commit(head)
		if err != nil || seen == customCommits {
			break // the history ends here, or is shallow
		}
		unpublished = unpublished && head != work.Start
		inPull := unpublished || (commit.Author.Email == by.Email && work.RemoteHead != "" && seen == 0)
		if inPull && commitmsg.SignedOff(commit.Message) {
			return true
		}
		if !inPull && len(commit.Parents) < 2 && !strings.HasSuffix(commit.Author.Name, "[bot]") {
			seen++
			if commitmsg.SignedOff(commit.Message) {
				signed++
			}
		}
		switch {
		case len(commit.Parents) == 0:
			head = ""
		case inPull:
			head = commit.Parents[0]
		default:
			head = commit.Parents[len(commit.Parents)-1] // what was merged has the sign-offs
		}
	}
	return 2*signed > seen
}
