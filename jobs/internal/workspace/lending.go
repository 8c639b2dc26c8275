package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

const (
	// manyFiles is the size from which a checkout takes long enough for a spare to be worth its disk.
	manyFiles = 1000
	// A spare fits a commit from which it differs in at most one of so many files.
	filesPerDifference = 30
	// wantedSpares lets one check open while the spare of the one before is being taken back.
	wantedSpares = 2
)

// spareSource is all that the workspaces of a job know of spare worktrees.
type spareSource interface {
	// borrow gives a workspace, if it is new, a spare of its first repository that is close to a commit, or returns
	// nil. Restock, which is for when the workspace has started, orders another if too few are left. Trouble here
	// costs only time, so none is reported.
	borrow(ctx context.Context, w *Workspace, commit string) (lent *worktree.Spare, restock func())
	// dropStranded empties the worktree of a new workspace that was lent nothing now. Any files there are those of a
	// spare whose borrower stopped before it began, and a checkout over them would keep what git ignores.
	dropStranded(ctx context.Context, w *Workspace) error
	// remove deletes a closed workspace. It may finish in the background, and settle waits for that.
	remove(ctx context.Context, id string) error
	settle() error
}

// noSpares is the source for a backend that has none.
type noSpares struct{ backend sandbox.Backend }

func (noSpares) borrow(context.Context, *Workspace, string) (*worktree.Spare, func()) {
	return nil, func() {}
}
func (noSpares) dropStranded(context.Context, *Workspace) error { return nil }
func (n noSpares) remove(ctx context.Context, id string) error  { return n.backend.Remove(ctx, id) }
func (noSpares) settle() error                                  { return nil }

// lending is the source for a backend that keeps spares. A check gives its spare back, and the agent keeps its own.
type lending struct {
	lender sandbox.Lender
	// returning is held for reading by each spare on its way back, and failure has what went wrong with them.
	returning sync.RWMutex
	mu        sync.Mutex
	failure   error
}

func (l *lending) borrow(ctx context.Context, w *Workspace, commit string) (lent *worktree.Spare, restock func()) {
	config, repo, base := w.factory.config, w.source.Repo, w.source.Base
	files := 0
	if config.Spares == nil || l.lender.MaxSpares() == 0 || base == "" ||
		repo.EachFile(ctx, base, func(worktree.File) { files++ }) != nil || files < manyFiles {
		return nil, func() {}
	}
	// The index names the files' owner as the sandbox sees them.
	label := sandbox.Label{Stock: digest(w.identity(), config.Declaration.Accounts), Version: base}
	fits := func(spare sandbox.Spare, commit string) bool {
		return spare.Stock == label.Stock && repo.SpareFits(ctx, spare.Version, commit, files/filesPerDifference)
	}
	borrow := func() *worktree.Spare {
		spares, _ := l.lender.Spares(ctx)
		for _, spare := range spares {
			if !fits(spare, commit) {
				continue
			}
			if loan, err := l.lender.Lend(ctx, spare.ID, w.id); err == nil {
				return &worktree.Spare{Commit: spare.Version, Index: loan.Note, Missing: loan.Missing}
			} else if !sandbox.IsCode(err, sandbox.CodeNotFound) {
				break
			}
		}
		return nil
	}
	lent = borrow()
	if lent == nil && !w.holdsWork {
		l.awaitReturns() // which is far quicker than a checkout
		lent = borrow()
	}
	return lent, func() {
		if lent != nil && !w.holdsWork { // it comes back in time for the next check
			return
		}
		spares, _ := l.lender.Spares(ctx)
		spares = slices.DeleteFunc(spares, func(spare sandbox.Spare) bool { return !fits(spare, base) })
		if len(spares) < min(wantedSpares, l.lender.MaxSpares()) {
			config.Spares.place(order{
				repository: w.Name(), label: label, mirror: repo.Mirror(), backend: config.Backend,
				spec: sandbox.Spec{Limits: config.Limits, Accounts: config.Declaration.Accounts},
			})
		}
	}
}

func (*lending) dropStranded(ctx context.Context, w *Workspace) error {
	entries, err := w.box.List(ctx, sandbox.Root)
	if err != nil || len(entries) == 0 {
		return onlyFatal(err)
	}
	_, err = w.script(ctx, sandbox.Command{}, emptyFolders, sandbox.Root)
	return err
}

func (l *lending) remove(ctx context.Context, id string) error {
	finish, err := l.lender.Return(ctx, id)
	if err == nil {
		l.returning.RLock()
		go func() {
			defer l.returning.RUnlock()
			err := finish()
			l.mu.Lock()
			defer l.mu.Unlock()
			l.failure = errors.Join(l.failure, err)
		}()
	}
	return err
}

func (l *lending) awaitReturns() {
	l.returning.Lock()
	defer l.returning.Unlock()
}

func (l *lending) settle() error {
	l.awaitReturns()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.failure
	l.failure = nil
	return err
}
