package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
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
	// SparePrefix begins the id of each workspace in which a spare is made.
	SparePrefix = "spare-"
)

// Spares makes spare worktrees in the background, one at a time: see [sandbox.Lender]. What a stop interrupts is not
// taken up again, since a workspace that finds none does its own checkout and orders another.
type Spares struct {
	// scratch gets a folder for the spare that is being made, named like its workspace.
	scratch string
	log     *slog.Logger
	life    context.Context
	stop    context.CancelFunc
	turn    sync.Mutex

	mu sync.Mutex
	// ordered has the stocks of which one is being made, or waits to be.
	ordered map[string]bool
	makers  sync.WaitGroup
}

// NewSpares returns a maker of spares, which runs nothing while it has nothing to do.
func NewSpares(scratch string, log *slog.Logger) *Spares {
	s := &Spares{scratch: scratch, log: log, ordered: map[string]bool{}}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// Close ends the work, and returns once its sandbox has gone.
func (s *Spares) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.makers.Wait()
}

// order is a spare to make. Its label's version is a commit that the mirror has, so it holds nothing of any job's.
type order struct {
	repository string
	label      sandbox.Label
	mirror     *worktree.Mirror
	backend    sandbox.Backend
	spec       sandbox.Spec
}

func (s *Spares) place(o order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil || s.ordered[o.label.Stock] {
		return
	}
	s.ordered[o.label.Stock] = true
	s.makers.Go(func() {
		s.turn.Lock()
		defer s.turn.Unlock()
		if err := o.fill(s.life, s.scratch); err == nil {
			s.log.Info("made a spare worktree", "repository", o.repository, "commit", o.label.Version)
		} else if s.life.Err() == nil {
			s.log.Warn("could not make a spare worktree; jobs will check out their own", "repository", o.repository, "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ordered, o.label.Stock)
	})
}

// fill runs git, and nothing else, in a sandbox of its own.
func (o order) fill(ctx context.Context, scratch string) (err error) {
	o.spec.Workspace = SparePrefix + strings.ToLower(rand.Text())
	o.spec.Shares = []sandbox.Share{o.mirror.Share()}
	defer func() { err = errors.Join(err, o.backend.Remove(context.WithoutCancel(ctx), o.spec.Workspace)) }()
	box, err := sandbox.Open(ctx, o.backend, o.spec)
	if err != nil {
		return err
	}
	index, err := o.mirror.MakeSpare(ctx, box, o.label.Version, filepath.Join(scratch, o.spec.Workspace))
	if err = errors.Join(err, box.Close()); err != nil {
		return err
	}
	return sandbox.LenderOf(o.backend).Seal(ctx, o.spec.Workspace, o.label, index)
}

// borrowSpare gives the workspace, if it is new, a spare of its first repository.
// Restock, which is for when the workspace has started, orders another if too few are left.
//
// Trouble here costs only time, so none is reported.
func (w *Workspace) borrowSpare(ctx context.Context) (lent *worktree.Spare, restock func()) {
	config := w.factory.config
	files := w.filesWorthASpare(ctx)
	if files == 0 {
		return nil, func() {}
	}
	// The index names the files' owner as the sandbox sees them.
	label := sandbox.Label{Stock: digest(w.identity(), config.Declaration.Accounts), Version: w.source.Base}
	lender, commit := sandbox.LenderOf(config.Backend), w.source.At.Commit
	if w.forAgent {
		commit = w.source.At.Start
	}
	fits := func(spare sandbox.Spare, commit string) bool {
		return spare.Stock == label.Stock && w.source.Repo.SpareFits(ctx, spare.Version, commit, files/filesPerDifference)
	}
	borrow := func() *worktree.Spare {
		spares, _ := lender.Spares(ctx)
		for _, spare := range spares {
			if !fits(spare, commit) {
				continue
			}
			if loan, err := lender.Lend(ctx, spare.ID, w.id); err == nil {
				return &worktree.Spare{Commit: spare.Version, Index: loan.Note, Missing: loan.Missing}
			} else if !sandbox.IsCode(err, sandbox.CodeNotFound) {
				break
			}
		}
		return nil
	}
	lent = borrow()
	if lent == nil && !w.forAgent {
		w.factory.returning.Wait() // which is far quicker than a checkout
		lent = borrow()
	}
	return lent, func() {
		if lent != nil && !w.forAgent { // it comes back in time for the next check
			return
		}
		spares, _ := lender.Spares(ctx)
		spares = slices.DeleteFunc(spares, func(spare sandbox.Spare) bool { return !fits(spare, label.Version) })
		if len(spares) >= min(wantedSpares, lender.MaxSpares()) {
			return
		}
		config.Spares.place(order{
			repository: w.Name(), label: label, mirror: w.source.Repo.Mirror(), backend: config.Backend,
			spec: sandbox.Spec{Limits: config.Limits, Accounts: config.Declaration.Accounts},
		})
	}
}

// dropStrandedSpare empties a blank worktree that has files though it was lent none now. They are those of a spare whose
// borrower stopped before it began, and a checkout over them would keep what git ignores.
func (w *Workspace) dropStrandedSpare(ctx context.Context, lent bool) error {
	if lent || !w.blank || !w.forAgent || sandbox.LenderOf(w.factory.config.Backend) == nil {
		return nil
	}
	entries, err := w.box.List(ctx, sandbox.Root)
	if err != nil || len(entries) == 0 {
		return onlyFatal(err)
	}
	_, err = w.script(ctx, sandbox.Command{}, emptyFolders, sandbox.Root)
	return err
}

// Release is [Workspace.Remove], but a spare is taken back in the background. [Factory.Settle] waits for that.
func (w *Workspace) Release(ctx context.Context) error {
	f := w.factory
	lender := sandbox.LenderOf(f.config.Backend)
	if lender == nil {
		return w.Remove(ctx)
	}
	closeErr := w.Close()
	finish, err := lender.Return(context.WithoutCancel(ctx), w.id)
	if err == nil {
		f.returning.Go(func() {
			err := finish()
			f.mu.Lock()
			defer f.mu.Unlock()
			f.returnFailure = errors.Join(f.returnFailure, err)
		})
	}
	return errors.Join(closeErr, err)
}

// Settle returns once nothing is left of the workspaces that were released.
func (f *Factory) Settle() (err error) {
	f.returning.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.returnFailure
	f.returnFailure = nil
	return err
}

// filesWorthASpare returns the size of the first repository, or 0 if the workspace is to do without spares.
func (w *Workspace) filesWorthASpare(ctx context.Context) (files int) {
	config := w.factory.config
	lender := sandbox.LenderOf(config.Backend)
	if config.Spares == nil || lender == nil || lender.MaxSpares() == 0 || w.source.Base == "" || w.shared || w.attached() {
		return 0
	}
	if err := w.source.Repo.EachFile(ctx, w.source.Base, func(worktree.File) { files++ }); err != nil || files < manyFiles {
		return 0
	}
	return files
}
