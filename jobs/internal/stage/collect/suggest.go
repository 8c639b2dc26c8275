package collect

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// A larger change is easier to read, and to take, as a pull request.
	maxSuggestions    = 8
	maxSuggestedLines = 40
	maxSuggestedBytes = 8000
	// diffContext is how many unchanged lines GitHub shows around a change, and takes comments on.
	diffContext = 3
)

// suggestions returns a change to a person's pull request as suggestions on it, or nil unless they are few and give
// exactly the files that were collected.
func suggestions(ctx context.Context, r *stage.Run, works []job.Work) ([]job.Suggestion, error) {
	work := works[0]
	if !r.Thread.Origin.Pull || len(works) > 1 || !work.Changed || work.RemoteHead != "" || !r.Job.Kind.HasAgent() ||
		r.Job.Automation != nil {
		return nil, nil
	}
	repo := r.Repos[work.Target]
	changes, err := repo.Git.Changes(ctx, work.Start, work.Head)
	if err != nil || !isSmallEdit(changes) {
		return nil, err
	}
	shown, err := pullDiff(ctx, repo, r.Thread.Origin.Number, work.Start)
	if err != nil {
		return nil, err
	}
	tree, err := repo.Git.FS(work.Start)
	if err != nil {
		return nil, err
	}
	var all []job.Suggestion
	for _, change := range changes {
		i := slices.IndexFunc(shown, func(theirs worktree.Change) bool { return theirs.Path == change.Path })
		if i < 0 {
			return nil, nil
		}
		content, err := fs.ReadFile(tree, change.Path)
		if err != nil {
			return nil, err
		}
		found := suggest(change, slices.Collect(strings.Lines(string(content))), shown[i].Hunks)
		if found == nil {
			return nil, nil
		}
		all = append(all, found...)
	}
	return all, nil
}

// isSmallEdit reports whether changes only replace a few lines in files that stay where they are.
func isSmallEdit(changes []worktree.Change) bool {
	var hunks, lines, size int
	for _, change := range changes {
		if len(change.Hunks) == 0 || change.OldPath != "" || change.Old.Mode != change.New.Mode || change.New.Mode == worktree.Symlink {
			return false
		}
		hunks += len(change.Hunks)
		for _, hunk := range change.Hunks {
			lines += max(len(hunk.Added), len(hunk.Removed))
			size += len(strings.Join(hunk.Added, ""))
		}
	}
	return hunks <= maxSuggestions && lines <= maxSuggestedLines && size <= maxSuggestedBytes
}

// pullDiff returns what a pull request changes, or nil if it is no longer open at that head.
func pullDiff(ctx context.Context, repo *clone.Repo, number int, head string) ([]worktree.Change, error) {
	pull, err := repo.Forge.Pull(ctx, number)
	if github.IsSurelyGone(err) || err == nil && (!pull.Open || pull.Head.SHA != head) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	tip, err := repo.FetchIfThere(ctx, pull.Base.Name)
	if err != nil || tip == "" {
		return nil, err
	}
	base, err := repo.Git.MergeBase(ctx, tip, head)
	if err != nil {
		return nil, err
	}
	return repo.Git.Changes(ctx, base, head)
}

// suggest returns a suggestion for each hunk of a change to the lines, or nil if one of them cannot be made.
func suggest(change worktree.Change, lines []string, shown []worktree.Hunk) (all []job.Suggestion) {
	taken := 0
	for _, hunk := range change.Hunks {
		one := job.Suggestion{Path: change.Path, First: hunk.OldStart, Last: hunk.OldStart + len(hunk.Removed) - 1, Lines: strings.Join(hunk.Added, "")}
		// A suggestion needs a line to stand on, so an insertion repeats one of its neighbours.
		switch inserts := len(hunk.Removed) == 0; {
		case inserts && one.Last > taken && isShown(shown, one.Last, one.Last):
			one.First = one.Last
			one.Lines = lines[one.First-1] + one.Lines
		case inserts && one.First <= len(lines):
			one.Last = one.First
			one.Lines += lines[one.First-1]
		case inserts:
			return nil
		}
		// What GitHub does with a last line that has no line break is not documented.
		replaced := lines[one.Last-1]
		if !strings.HasSuffix(replaced, "\n") || !markdown.Suggestible(one.Lines) || !isShown(shown, one.First, one.Last) {
			return nil
		}
		taken = one.Last
		all = append(all, one)
	}
	return all
}

// isShown reports whether a diff shows all of some lines on its new side, with no gap.
func isShown(hunks []worktree.Hunk, first, last int) bool {
	for _, hunk := range hunks {
		from, to := hunk.NewStart-diffContext, hunk.NewStart+len(hunk.Added)-1+diffContext
		if from <= first && first <= to {
			first = to + 1
		}
	}
	return first > last
}
