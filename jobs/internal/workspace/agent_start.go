package workspace

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

// unfinished exists in a new workspace until its first start has succeeded.
const unfinished = stateDir + "/unfinished"

func (a *Agent) readyForWork(ctx context.Context) (err error) {
	spares := a.factory.spares
	var spare *worktree.Spare
	if a.isJobsOwn() {
		var restock func()
		spare, restock = spares.borrow(ctx, a.Workspace, a.source.At.Start)
		defer restock()
	}
	if err := a.openSandbox(ctx, spare); err != nil {
		return err
	}
	if a.isNew, err = a.claimIfNew(ctx); err != nil {
		return err
	}
	if a.isNew && spare == nil {
		if err := spares.dropStranded(ctx, a.Workspace); err != nil {
			return err
		}
	}
	_, missing := a.box.Stat(ctx, sandbox.Root+"/.git")
	a.hadWorktree = missing == nil
	for _, c := range a.checkouts {
		if err := a.prepare(ctx, c); err != nil {
			return err
		}
	}
	if a.isNew {
		if err := a.box.Remove(ctx, unfinished); err != nil {
			return err
		}
	}
	if a.onStart != nil {
		if err := a.onStart(ctx, a); err != nil {
			return err
		}
	}
	return a.serve(ctx)
}

// claimIfNew reports whether nobody has worked in the workspace, and then marks it as unfinished. One whose first start
// was cut short is emptied, as half of a cache is worse than none.
func (a *Agent) claimIfNew(ctx context.Context) (isNew bool, err error) {
	if a.attached() {
		return false, nil
	}
	for _, name := range []string{unfinished, stateDir, sandbox.Root + "/.git"} {
		switch _, err := a.box.Stat(ctx, name); {
		case isFatal(err):
			return false, err
		case err == nil && name == unfinished:
			return true, a.empty(ctx)
		case err == nil:
			return false, nil
		}
	}
	return true, a.box.WriteFile(ctx, unfinished, nil)
}

// installed is a workspace's note of the set-up that one of its checkouts has had.
type installed struct {
	Version    int    `json:"version"`
	Repository string `json:"repository"`
	Recipe     string `json:"recipe"`
	Start      string `json:"start"`
	Branch     string `json:"branch"`
}

const installedVersion = 2

// prepare brings a checkout to its checkpoint, and sets it up unless its note says that this has been done.
func (a *Agent) prepare(ctx context.Context, c *Checkout) error {
	marker := fmt.Sprintf("%s/set-up/%s", stateDir, digest(c.Dir()))
	wanted := installed{
		Version: installedVersion, Repository: c.identity(), Start: c.source.At.Start, Branch: c.source.Branch,
		Recipe: digest(c.source.Policy.Setup, a.equipment()),
	}
	had, err := a.lastInstalled(ctx, c, marker, wanted.Repository)
	if err != nil {
		return err
	}
	reusable := had.Version == wanted.Version && had.Recipe == wanted.Recipe && had.Start == wanted.Start
	if reusable {
		err = c.resume(ctx)
	} else {
		err = a.reinstall(ctx, c, marker)
	}
	if err != nil || (reusable && had == wanted) {
		return err
	}
	if a.shared && c.source.Branch != "" {
		// Restoring leaves a worktree alone that has the right files, even on the branch of another thread.
		if _, err := a.script(ctx, sandbox.Command{Dir: c.Dir()}, switchBranch, c.source.Branch); err != nil {
			return err
		}
	}
	note, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	return a.box.WriteFile(ctx, marker, note)
}

const switchBranch = `git update-ref "refs/heads/$1" HEAD && git symbolic-ref HEAD "refs/heads/$1"`

// lastInstalled reads the marker, and returns nothing where the files that it speaks of are gone. It clears away
// another repository's files.
func (a *Agent) lastInstalled(ctx context.Context, c *Checkout, marker, repository string) (had installed, err error) {
	note, err := a.box.ReadFile(ctx, marker, 4096)
	if err != nil || json.Unmarshal(note, &had) != nil {
		return installed{}, onlyFatal(err)
	}
	if had.Repository != repository && a.shared {
		_, err := a.script(ctx, sandbox.Command{}, emptyFolders, c.Dir(), stateDir+"/git", outputDir)
		return installed{}, err
	}
	entries, err := a.box.List(ctx, c.Dir())
	if len(entries) == 0 {
		return installed{}, onlyFatal(err)
	}
	return had, nil
}

// resume brings a checkout that has been set up to its checkpoint.
func (c *Checkout) resume(ctx context.Context) error {
	if _, err := c.tree.Restore(ctx, c.source.At); err != nil {
		return err
	}
	return c.findTools(ctx, false)
}

// reinstall sets a checkout up at its start, and then brings it to its checkpoint.
func (a *Agent) reinstall(ctx context.Context, c *Checkout, marker string) error {
	start, err := c.source.Repo.At(c.source.At.Start)
	if err != nil {
		return err
	}
	if err := a.box.Remove(ctx, marker); err != nil {
		return err
	}
	var made []string
	if a.isNew {
		made, err = c.installNew(ctx, start)
	} else if err = c.checkOut(ctx, start); err == nil {
		err = c.setUp(ctx)
	}
	if err != nil {
		return err
	}
	if err := c.tree.IgnoreLeftovers(ctx, start, made); err != nil {
		return err
	}
	if err := c.findTools(ctx, true); err != nil || c.source.At == start {
		return err
	}
	_, err = c.tree.Restore(ctx, c.source.At)
	return err
}
