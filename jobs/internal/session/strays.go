package session

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/stray"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
)

// unstageLitter takes the litter that the agent has been told of out of its index, in a sandbox that has just started.
// If it is there again when the session ends, the agent has added it on purpose.
func (s *Session) unstageLitter(ctx context.Context, b *workspace.Agent) error {
	for i, work := range s.run.Job.Work {
		if len(work.Strays.Told) == 0 {
			continue
		}
		piles, err := s.Repos[i].Litter(ctx, work, work.Strays.Wanted)
		if err != nil {
			return err
		}
		var files []string
		for _, pile := range piles {
			files = append(files, pile.Files...)
		}
		if err := b.Checkouts()[i].Unstage(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

// NoteStrays records what only the sandbox knows of each checkout's strays, once the session's files are saved.
func (s *Session) NoteStrays(ctx context.Context) error {
	if !s.Workspace.Started() || !s.run.Job.Kind.Changes() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SaveTime)
	defer cancel()
	arguments, err := s.callArguments(ctx)
	if err != nil {
		return err
	}
	for i, work := range s.run.Job.Work {
		before := work.Strays
		work.Strays.Captured = stray.Captured(s.Workspace.Checkouts()[i].Dir(), arguments)
		work.Strays.Ignored, err = s.ignoredWork(ctx, i, arguments)
		if err != nil {
			return err
		}
		work.Strays.Wanted, err = s.wantedLitter(ctx, i, work, arguments)
		if err != nil {
			return err
		}
		if reflect.DeepEqual(work.Strays, before) {
			continue
		}
		err = s.run.Save(ctx, func(record *job.Record) { record.Job.Work[i].Strays = work.Strays })
		if err != nil {
			return err
		}
	}
	return nil
}

// wantedLitter returns the litter that the agent typed, or has added to its index by force or since it was told.
func (s *Session) wantedLitter(ctx context.Context, i int, work job.Work, arguments []stray.Argument) (wanted []string, err error) {
	piles, err := s.Repos[i].Litter(ctx, work, nil)
	if err != nil || len(piles) == 0 {
		return nil, err
	}
	checkout := s.Workspace.Checkouts()[i]
	staged, err := checkout.Staged(ctx)
	wasTyped := stray.Typed(checkout.Dir(), arguments)
	wasTold, wasWanted := stray.Among(work.Strays.Told), stray.Among(work.Strays.Wanted)
	for _, pile := range piles {
		added := slices.DeleteFunc(slices.Clone(pile.Files), func(file string) bool {
			forced, isStaged := staged[file]
			onPurpose := forced || wasTold(file) || wasWanted(file)
			return !wasTyped(file) && (!isStaged || !onPurpose)
		})
		if len(added) == len(pile.Files) {
			added = []string{pile.Name}
		}
		wanted = append(wanted, added...)
	}
	return wanted, err
}

// ignoredWork returns the files that the agent wrote, or was asked for, and that its checkpoint lacks.
func (s *Session) ignoredWork(ctx context.Context, i int, arguments []stray.Argument) ([]string, error) {
	repo, checkout := s.Repos[i], s.Workspace.Checkouts()[i]
	at, err := repo.Checkpoint(s.run.Job.Work[i])
	if err != nil {
		return nil, err
	}
	written, err := checkout.Written(ctx)
	if err != nil {
		return nil, err
	}
	work := stray.Work{Dir: checkout.Dir(), Arguments: arguments, Read: func(name string) []byte {
		content, _ := s.Workspace.ReadFile(ctx, path.Join(checkout.Dir(), name)) // what cannot be read is named
		return content
	}}
	work.Files, err = repo.Paths(ctx, at.Commit)
	slices.Sort(work.Files)
	written = slices.DeleteFunc(written, func(name string) bool {
		_, saved := slices.BinarySearch(work.Files, name)
		return saved
	})
	locks := stray.AskedLocks(strings.Join(append(s.run.Thread.Instructions(), s.run.Thread.Request.Issue.Text), "\n"), work)
	if err != nil || len(written) == 0 {
		return locks, err
	}
	work.Patch, err = repo.Git.Patch(ctx, at.Start, at.Commit)
	if err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(append(locks, stray.Authored(written, work)...)))), nil
}

// callArguments returns those of every call in the thread's conversation, whichever engine made it.
func (s *Session) callArguments(ctx context.Context) (arguments []stray.Argument, err error) {
	state, err := s.run.ReadConversation(ctx, job.Author)
	if err != nil || state == nil {
		return nil, err
	}
	messages, err := engine.Transcript(state, func(text string) string { return text })
	for _, message := range messages {
		for _, call := range message.Calls {
			for _, argument := range call.Arguments {
				arguments = append(arguments, stray.Argument{Tool: call.Name, Name: argument.Name, Value: argument.Value})
			}
		}
	}
	return arguments, err
}
