package jobs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// logPoll is how often a log that another process writes is looked at.
	logPoll = 250 * time.Millisecond
	// logPageBytes is the size at which a page of a log takes no further chunk.
	logPageBytes = 256 << 10
)

// Job returns a job with its thread.
func (c *Client) Job(ctx context.Context, id string) (*job.Record, error) {
	return c.caller.Job(ctx, command.ToSee, id)
}

// Events returns a job's audit trail, oldest first. The empty id gives the operator the events that concern no job.
func (c *Client) Events(ctx context.Context, id string) ([]job.Event, error) {
	if id != "" || c.May(ctx, command.ToReadInstallation) != nil {
		if _, err := c.Job(ctx, id); err != nil {
			return nil, err
		}
	}
	return c.service.store.Events(ctx, id)
}

// Backlog counts the activities and effects that are due and have yet to be dealt with.
func (s *Service) Backlog(ctx context.Context) (int, error) { return s.store.Backlog(ctx) }

// Explain says what a job waits for, or why it stopped, in the words that it would post.
func (s *Service) Explain(ctx context.Context, record *job.Record) (string, error) {
	record = record.Keeping(func(key string) bool { return blob.Missing(ctx, s.blobs, key) })
	switch one := record.Job; {
	case one.Wait != nil:
		return message.Awaited(record)
	case one.Stop != nil && record.Live():
		return "It has been asked to stop, and ends when its worker has saved the work.", nil
	case one.Stop != nil:
		return message.Notice(job.Notice{Topic: job.AboutStop, Stop: one.Stop}, record)
	}
	return "", nil
}

// LogPage is a part of a job's log.
type LogPage struct {
	Text string `json:"text"`
	// Next is the offset from which to go on. It counts the log's stored pieces, not its bytes.
	Next int `json:"next_offset"`
	// More is set when there is more to read already, and Active while the job is queued or running.
	More   bool `json:"more"`
	Active bool `json:"active"`
}

// Log returns a job's log from an offset, which is zero or the Next of an earlier page.
func (c *Client) Log(ctx context.Context, id string, offset int) (LogPage, error) {
	if offset < 0 {
		return LogPage{}, command.Refuse(command.Invalid, "the offset is %d: use 0, or the one that the last page gave", offset)
	}
	// The state is read first, so that a page which is not active has all that the job wrote.
	record, err := c.Job(ctx, id)
	if err != nil {
		return LogPage{}, err
	}
	if record.Job.LogRemoved && offset == 0 {
		return LogPage{Text: logRemoved, Next: 1}, nil
	}
	keys, err := c.service.blobs.List(ctx, record.Job.Log())
	if err != nil {
		return LogPage{}, err
	}
	var text []byte
	for ; offset < len(keys) && len(text) < logPageBytes; offset++ {
		chunk, err := blob.Read(ctx, c.service.blobs, keys[offset])
		if err != nil {
			return LogPage{}, err
		}
		text = append(text, chunk...)
	}
	active := record.Job.State == job.Queued || record.Job.State == job.Running
	return LogPage{Text: string(text), Next: offset, More: offset < len(keys), Active: active}, nil
}

// CopyLog writes a job's log to w. With follow, it goes on for as long as the job is queued or running.
func (c *Client) CopyLog(ctx context.Context, id string, follow bool, w io.Writer) error {
	for offset := 0; ; {
		page, err := c.Log(ctx, id, offset)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, page.Text); err != nil {
			return err
		}
		offset = page.Next
		if page.More {
			continue
		}
		if !follow || !page.Active {
			return nil
		}
		if !sleep(ctx, logPoll) {
			return ctx.Err()
		}
	}
}

// Patch returns a job's changes to one of its repositories, as text that git apply takes. With no name it is the
// only one that was changed.
func (c *Client) Patch(ctx context.Context, id, repository string) ([]byte, error) {
	key, err := c.outputKey(ctx, id, repository, "changed file", func(work job.Work) string {
		if work.Checkpoint == nil {
			return ""
		}
		return work.Checkpoint.Patch
	})
	if err != nil {
		return nil, err
	}
	patch, err := blob.Read(ctx, c.service.blobs, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, command.Refuse(command.NotFound, "the patch of job %s was removed when limits.keep_work ran out, or has been lost: see its pull request, if it has one", id)
	}
	return patch, err
}

// Proof returns the files of a job's signed proof for one of its repositories, by their paths. With no name it is
// the only one that has a proof.
func (c *Client) Proof(ctx context.Context, id, repository string) (map[string][]byte, error) {
	prefix, err := c.outputKey(ctx, id, repository, "proof", func(work job.Work) string { return work.Proof })
	if err != nil {
		return nil, err
	}
	files, err := blob.ReadFolder(ctx, c.service.blobs, prefix)
	if err == nil && len(files) == 0 {
		return nil, command.Refuse(command.NotFound, "the server no longer keeps the proof of job %s: "+
			"`errand verify` fetches it from the pull request's repository", id)
	}
	return files, err
}

// outputKey returns the blob key of something that a job made in one of its repositories. What names it in a refusal.
func (c *Client) outputKey(ctx context.Context, id, repository, what string, keyOf func(job.Work) string) (string, error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return "", err
	}
	keys := map[string]string{}
	for _, work := range record.Job.Work {
		if key := keyOf(work); key != "" {
			keys[record.Thread.Targets[work.Target].Repo.String()] = key
		}
	}
	names := slices.Sorted(maps.Keys(keys))
	for _, name := range names {
		if strings.EqualFold(name, repository) || (repository == "" && len(names) == 1) {
			return keys[name], nil
		}
	}
	switch {
	case len(names) > 0:
		return "", command.Refuse(command.Invalid, "job %s has a %s in %s: name one of these as the repository", id, what, strings.Join(names, ", "))
	case record.Live():
		return "", command.Refuse(command.NotFound, "job %s %s, and has no %s yet: ask again when it has ended", id, record.Job.State.Phrase(), what)
	}
	return "", command.Refuse(command.NotFound, "job %s has ended with no %s: its log says why", id, what)
}
