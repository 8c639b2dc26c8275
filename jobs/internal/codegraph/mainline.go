package codegraph

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

const (
	// fewFiles is the size below which a job indexes a repository in about the time that a sandbox takes to start.
	fewFiles  = 50
	indexTime = time.Hour
	// WorkspacePrefix begins the id of each workspace in which a mainline commit is indexed.
	WorkspacePrefix = "index-"
)

// Mainline is a commit of a default branch, and the kind of sandbox in which to index it.
type Mainline struct {
	// Key is the repository's identity, which never passes to another, and Name is "owner/name".
	Key, Name string
	Mirror    *worktree.Mirror
	Commit    string
	Backend   sandbox.Backend
	Limits    sandbox.Limits
}

// Indexer indexes mainline commits in the background, one at a time. What a stop interrupts is not taken up again:
// no answer depends on it, and the next job or push asks anew.
type Indexer struct {
	blobs blob.Store
	log   *slog.Logger
	life  context.Context
	stop  context.CancelFunc

	mu      sync.Mutex
	waiting []request
	working bool
	worker  sync.WaitGroup
}

type request struct {
	name string
	find func(context.Context) (*Mainline, error)
}

// NewIndexer returns an indexer, which runs nothing while it has nothing to do.
func NewIndexer(blobs blob.Store, log *slog.Logger) *Indexer {
	x := &Indexer{blobs: blobs, log: log}
	x.life, x.stop = context.WithCancel(context.Background())
	return x
}

// Schedule returns at once. In its turn, find says what to index, or gives nil for nothing. A request replaces one of
// the same name that is still waiting.
func (x *Indexer) Schedule(name string, find func(context.Context) (*Mainline, error)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.life.Err() != nil {
		return
	}
	if i := slices.IndexFunc(x.waiting, func(r request) bool { return r.name == name }); i >= 0 {
		x.waiting[i].find = find
	} else {
		x.waiting = append(x.waiting, request{name, find})
	}
	if !x.working {
		x.working = true
		x.worker.Go(x.work)
	}
}

// Busy reports whether there is anything left to do.
func (x *Indexer) Busy() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.working
}

// Close ends the work, and returns once its sandbox has gone.
func (x *Indexer) Close() {
	x.mu.Lock()
	x.stop()
	x.mu.Unlock()
	x.worker.Wait()
}

// Has reports whether any commit of a repository has a stored index.
func (x *Indexer) Has(ctx context.Context, key string) (bool, error) {
	keys, err := x.blobs.List(ctx, versionFolder+key)
	return len(keys) > 0, err
}

func (x *Indexer) next() (r request, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.working = len(x.waiting) > 0 && x.life.Err() == nil
	if x.working {
		r = x.waiting[0]
		x.waiting = x.waiting[1:]
	}
	return r, x.working
}

func (x *Indexer) work() {
	for r, ok := x.next(); ok; r, ok = x.next() {
		mainline, err := r.find(x.life)
		if err == nil && mainline != nil {
			err = x.index(x.life, *mainline)
		}
		if err != nil && x.life.Err() == nil {
			x.log.Warn("could not index a default branch; jobs will index it for themselves", "repository", r.name, "error", err)
		}
	}
}

func (x *Indexer) index(ctx context.Context, m Mainline) (err error) {
	began, key := time.Now(), versionFolder+m.Key+"/"+m.Commit
	earlier, err := stored(ctx, x.blobs, m.Key)
	if err != nil || slices.Contains(earlier, key) {
		return err
	}
	commit := index.Repo{Name: m.Name}
	err = m.Mirror.EachFile(ctx, m.Commit, func(path, id string) {
		if index.IsSource(path) {
			commit.Files = append(commit.Files, index.File{Path: path, ID: id})
		}
	})
	if err != nil || len(commit.Files) < fewFiles {
		return err
	}

	workspace := WorkspacePrefix + strings.ToLower(rand.Text())
	defer func() { err = errors.Join(err, m.Backend.Remove(context.WithoutCancel(ctx), workspace)) }()
	box, err := sandbox.Open(ctx, m.Backend, sandbox.Spec{Workspace: workspace, Limits: m.Limits})
	if err != nil {
		return fmt.Errorf("open a sandbox for the index: %w", err)
	}
	defer box.Close()
	var cpu time.Duration
	run := RunErrand(func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
		command.Args = append([]string{box.GuestPath()}, command.Args...)
		result, err := box.Run(ctx, command)
		cpu += result.Used.CPU
		return result, err
	})
	seeded, err := seed(ctx, x.blobs, m.Key, run)
	if err != nil {
		x.log.Warn("could not use the last index", "repository", m.Name, "error", err)
	}
	if err := build(ctx, run, m.Mirror, commit); err != nil {
		return err
	}
	if err := x.store(ctx, run, key); err != nil {
		return fmt.Errorf("store the index: %w", err)
	}
	x.log.Info("indexed a default branch", "repository", m.Name, "commit", m.Commit, "files", len(commit.Files),
		"incremental", seeded, "took", time.Since(began).Round(time.Millisecond), "cpu", cpu.Round(time.Millisecond))
	for _, old := range earlier[min(len(earlier), keptIndexes-1):] {
		if err := x.blobs.Delete(ctx, old); err != nil {
			return err
		}
	}
	return nil
}

// build indexes a commit without a checkout. The sandbox asks for the files that it needs, which after a small commit
// are few.
func build(ctx context.Context, run RunErrand, mirror *worktree.Mirror, commit index.Repo) error {
	listing, err := json.Marshal(commit)
	if err != nil {
		return err
	}
	// A sandbox that asks and does not read would otherwise hold up both ends for ever.
	ctx, cancel := context.WithTimeout(ctx, indexTime)
	defer cancel()
	ids, idWriter := io.Pipe()
	contents, contentWriter := io.Pipe()
	served := make(chan error, 1)
	go func() {
		err := mirror.ServeBlobs(ctx, ids, contentWriter)
		contentWriter.Close()
		served <- err
	}()
	defer context.AfterFunc(ctx, func() { ids.Close() })()
	err = run.verb(ctx, index.Build, sandbox.Command{Stdin: io.MultiReader(bytes.NewReader(append(listing, '\n')), contents), Stdout: idWriter})
	idWriter.Close()
	contents.Close()
	return errors.Join(err, <-served)
}

func (x *Indexer) store(ctx context.Context, run RunErrand, key string) error {
	return blob.WriteFrom(ctx, x.blobs, key, func(stored io.Writer) error {
		dump := capped.Writer(stored, maxIndexBytes, fmt.Errorf("the index is over %d MiB", maxIndexBytes>>20))
		return run.verb(ctx, index.Dump, sandbox.Command{Stdout: dump, Timeout: copyTime})
	})
}
