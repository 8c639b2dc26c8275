package runner

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/stray"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// litter returns what tools have left among the files that some work's checkpoint adds, less the wanted.
func (s *site) litter(ctx context.Context, work job.Work, wanted []string) ([]stray.Pile, error) {
	if work.Checkpoint == nil {
		return nil, nil
	}
	added, err := s.git.NewFiles(ctx, work.Checkpoint.Commit, work.Start, work.BaseTip, work.RemoteHead)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	tracked, err := s.paths(ctx, work.Start)
	if err != nil {
		return nil, err
	}
	var files []stray.NewFile
	ids, isWanted := map[string]string{}, among(wanted)
	for _, file := range added {
		if !isWanted(file.Path) {
			ids[file.Path] = file.ID
			files = append(files, stray.NewFile{Path: file.Path, Executable: file.Mode == worktree.Executable})
		}
	}
	return stray.Litter(files, tracked, func(name string) []byte {
		content, _ := s.git.Blob(ids[name]) // one that cannot be read stays in, and is refused there
		return content
	}), nil
}

func (s *site) paths(ctx context.Context, commit string) (paths []string, err error) {
	err = s.git.EachFile(ctx, commit, func(file worktree.File) { paths = append(paths, file.Path) })
	return paths, err
}

// among returns the test of whether a file is one of the names, or lies in one that is a folder.
func among(names []string) func(file string) bool {
	listed := map[string]bool{}
	for _, name := range names {
		listed[path.Clean(name)] = true
	}
	return func(file string) bool {
		for file != "." && !listed[file] {
			file = path.Dir(file)
		}
		return file != "."
	}
}

// sweep returns some work's checkpoint without its litter, which it notes in the work.
func (s *site) sweep(ctx context.Context, work *job.Work, at worktree.Checkpoint) (worktree.Checkpoint, error) {
	piles, err := s.litter(ctx, *work, work.Strays.Wanted)
	if err != nil {
		return at, err
	}
	var files []string
	work.Strays.Litter = nil
	for _, pile := range piles {
		work.Strays.Litter = append(work.Strays.Litter, pile.Name)
		files = append(files, pile.Files...)
	}
	if len(files) == 0 {
		return at, nil
	}
	committed, err := s.git.Differences(ctx, at.Start, at.Head)
	if err != nil {
		return at, err
	}
	isLitter := among(files)
	work.Squash = work.Squash || slices.ContainsFunc(committed, func(d worktree.Difference) bool { return isLitter(d.Path) })
	return s.git.Without(ctx, at, files)
}

// unstageLitter takes the litter that the agent has been told of out of its index, in a sandbox that has just started.
// If it is there again when the shift ends, the agent has added it on purpose.
func (s *shift) unstageLitter(ctx context.Context, b *bench.Bench) error {
	for i, work := range s.Job.Work {
		if len(work.Strays.Told) == 0 {
			continue
		}
		piles, err := s.sites[i].litter(ctx, work, work.Strays.Wanted)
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

// noteStrays records what only the sandbox knows of each checkout's strays, once the shift's files are saved.
func (s *shift) noteStrays(ctx context.Context) error {
	if !s.bench.Started() || !s.Job.Kind.Changes() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	for i, work := range s.Job.Work {
		ignored, err := s.ignoredWork(ctx, i)
		if err != nil {
			return err
		}
		wanted, err := s.wantedLitter(ctx, i)
		if err != nil {
			return err
		}
		if slices.Equal(ignored, work.Strays.Ignored) && slices.Equal(wanted, work.Strays.Wanted) {
			continue
		}
		err = s.update(ctx, func(record *job.Record) error {
			strays := &record.Job.Work[i].Strays
			strays.Ignored, strays.Wanted = ignored, wanted
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// wantedLitter returns the litter that the agent has added to its index by force, or since it was told of it.
func (s *shift) wantedLitter(ctx context.Context, i int) (wanted []string, err error) {
	work := s.Job.Work[i]
	piles, err := s.sites[i].litter(ctx, work, nil)
	if err != nil || len(piles) == 0 {
		return nil, err
	}
	staged, err := s.bench.Checkouts()[i].Staged(ctx)
	wasTold, wasWanted := among(work.Strays.Told), among(work.Strays.Wanted)
	for _, pile := range piles {
		added := slices.DeleteFunc(slices.Clone(pile.Files), func(file string) bool {
			forced, isStaged := staged[file]
			onPurpose := forced || wasTold(file) || wasWanted(file)
			return !isStaged || !onPurpose
		})
		if len(added) == len(pile.Files) {
			added = []string{pile.Name}
		}
		wanted = append(wanted, added...)
	}
	return wanted, err
}

// ignoredWork returns the files that the agent wrote, or was asked for, and that its checkpoint lacks.
func (s *shift) ignoredWork(ctx context.Context, i int) ([]string, error) {
	site, checkout := s.sites[i], s.bench.Checkouts()[i]
	at, err := site.checkpoint(s.Job.Work[i])
	if err != nil {
		return nil, err
	}
	written, err := checkout.Written(ctx)
	if err != nil {
		return nil, err
	}
	work := stray.Work{Dir: checkout.Dir(), Read: func(name string) []byte {
		content, _ := s.bench.ReadFile(ctx, path.Join(checkout.Dir(), name)) // what cannot be read is named
		return content
	}}
	work.Files, err = site.paths(ctx, at.Commit)
	slices.Sort(work.Files)
	written = slices.DeleteFunc(written, func(name string) bool {
		_, saved := slices.BinarySearch(work.Files, name)
		return saved
	})
	locks := stray.AskedLocks(strings.Join(append(s.Thread.Instructions(), s.Thread.Request.Issue.Text), "\n"), work)
	if err != nil || len(written) == 0 {
		return locks, err
	}
	work.Patch, err = site.git.Patch(ctx, at.Start, at.Commit)
	if err != nil {
		return nil, err
	}
	work.Arguments, err = s.callArguments(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(locks, stray.Authored(written, work)...)))), err
}

// callArguments returns those of every call in the thread's conversation, whichever engine made it.
func (r *run) callArguments(ctx context.Context) (arguments []stray.Argument, err error) {
	if r.Thread.Conversation == "" {
		return nil, nil
	}
	state, err := blob.Read(ctx, r.Blobs, r.Thread.Conversation)
	if err != nil {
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

// leftOut names some work's strays for its proof.
func (r *run) leftOut(work job.Work) proof.LeftOut {
	publishable := func(names []string) (shown []string) {
		for _, name := range names {
			shown = append(shown, r.publishable(name))
		}
		return shown
	}
	return proof.LeftOut{Ignored: publishable(work.Strays.Ignored), Litter: publishable(work.Strays.Litter)}
}
