package prepare

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// rivals are other people's open pull requests that say that they work on the thread's issue.
type rivals struct {
	// names are such as "#12".
	names []string
	err   error
}

// lookForRivals asks GitHub beside the job's first fetch, and returns what waits for the answer.
func lookForRivals(ctx context.Context, r *stage.Run) (await func() rivals) {
	origin := r.Thread.Origin
	pages := r.Forges.Pages(origin.Repo)
	if pages == nil || origin.Pull || origin.Number == 0 || origin.Repo.PullsOff || !r.Job.Kind.Changes() || !hasFreshRequest(r.Job) {
		return func() rivals { return rivals{} }
	}
	own, branch := r.Thread.Places(), r.Thread.Targets[0].Branch
	await = sync.OnceValue(func() (found rivals) {
		var pulls []github.Pull
		pulls, found.err = pages.OpenPullsAbout(ctx, origin.Number)
		for _, pull := range pulls {
			isOwn := slices.ContainsFunc(own, func(p job.Place) bool { return p.Repo.ID == origin.Repo.ID && p.Number == pull.Number })
			isOwn = isOwn || branch != "" && pull.Head.Name == branch && !pull.Fork // the job will adopt it
			if pull.Open && !isOwn && intake.Addresses(pull.Title, pull.Body, pull.Head.Name, origin) {
				found.names = append(found.names, fmt.Sprint("#", pull.Number))
			}
		}
		found.names = slices.Compact(slices.Sorted(slices.Values(found.names)))
		return found
	})
	go await()
	return await
}

// announce tells the requester, once for the same pull requests, and returns the note for the agent.
func (v rivals) announce(record *job.Record) []job.Input {
	if len(v.names) == 0 {
		return nil
	}
	const named = 5
	names, origin := plaintext.Some(v.names, named), record.Thread.Origin
	notice := job.Notice{Topic: job.AboutAddressed, To: record.Job.Requester, Subject: names}
	record.Effects = append(record.Effects, notice.Effect(fmt.Sprintf("addressed %s %s", origin.Key(), names), origin))
	return []job.Input{{Kind: job.NoteAddressed, Text: names}}
}
