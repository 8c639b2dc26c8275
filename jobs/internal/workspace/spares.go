package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

// SparePrefix begins the id of each workspace in which a spare is made.
const SparePrefix = "spare-"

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
