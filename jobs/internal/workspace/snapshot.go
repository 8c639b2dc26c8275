package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

const (
	marksFile = stateDir + "/snapshot/marks"
	// stampFile lists the archives whose content the workspace already has. It keeps the one before the newest, in
	// case the server stops before the job has recorded the newest.
	stampFile = stateDir + "/snapshot/stamp"
)

// ErrDamaged means that a snapshot's archive is missing, or is not what was stored.
var ErrDamaged = errors.New("the snapshot is damaged")

// Snapshots saves and restores what checkpoints do not see: ignored files, modes, empty folders, the agent's own git
// state and its home folder.
type Snapshots struct {
	Blobs    blob.Store
	MaxBytes int64
}

func (s Snapshots) scope(a *Agent) sandbox.Scope {
	scope := sandbox.Scope{Marks: marksFile, MaxBytes: s.MaxBytes, Exclude: []string{stateDir}}
	for _, entry := range a.factory.config.Declaration.Entries {
		if entry.Ephemeral || entry.Commit != "" {
			scope.Exclude = append(scope.Exclude, entry.Path)
		}
	}
	if !a.shared { // other jobs may have changed that home folder since
		scope.Folders = []string{sandbox.Home}
		for _, dir := range slices.Concat(known.Scratch, cacheDirs) {
			scope.Exclude = append(scope.Exclude, path.Join(sandbox.Home, dir))
		}
	}
	for _, c := range a.checkouts {
		scope.Folders = append(scope.Folders, c.Dir(), c.tree.BorrowedDir())
		if tree, err := c.source.Repo.FS(c.source.At.Start); err == nil {
			for manifest, folder := range known.BuildFolders {
				if _, err := fs.Stat(tree, manifest); err == nil {
					scope.Exclude = append(scope.Exclude, c.Dir()+"/"+folder)
				}
			}
		}
	}
	return scope
}

// Take stores an archive under key. Last is the key of the one that it follows.
func (s Snapshots) Take(ctx context.Context, a *Agent, key, last string) (job.Archive, error) {
	for _, c := range a.checkouts {
		if err := c.tree.PackBorrowed(ctx, c.source.At.Start); err != nil {
			return job.Archive{}, err
		}
	}
	archive, sum := job.Archive{Key: key}, sha256.New()
	err := blob.WriteFrom(ctx, s.Blobs, key, func(stored io.Writer) error {
		return compress(io.MultiWriter(stored, sum, counter{&archive.Bytes}), func(plain io.Writer) error {
			taken, err := a.box.Snapshot(ctx, s.scope(a), plain)
			archive.Entries = taken.Entries
			archive.LeftOut = taken.LeftOut
			for _, name := range taken.Examples[:min(len(taken.Examples), 3)] {
				archive.Examples = append(archive.Examples, fmt.Sprintf("%.200s", name))
			}
			return err
		})
	})
	if err != nil {
		return job.Archive{}, fmt.Errorf("take a snapshot: %w", err)
	}
	archive.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	// If the stamp cannot be written, the only cost is a needless restore.
	return archive, onlyFatal(a.box.WriteFile(ctx, stampFile, []byte(last+"\n"+key)))
}

type counter struct{ bytes *int64 }

func (c counter) Write(p []byte) (int, error) {
	*c.bytes += int64(len(p))
	return len(p), nil
}

// Resume lays an archive over a workspace that has just been set up, unless it is intact and has it all already.
// The checkpoints have the last word on the files that git sees, so after [ErrDamaged] the workspace is fit to use.
func (s Snapshots) Resume(ctx context.Context, a *Agent, archive job.Archive) (intact bool, err error) {
	stamp, err := a.box.ReadFile(ctx, stampFile, 4096)
	if isFatal(err) {
		return false, err
	}
	if a.hadWorktree && slices.Contains(strings.Split(string(stamp), "\n"), archive.Key) {
		return true, nil
	}
	scope := s.scope(a)
	if err := cmp.Or(a.box.Remove(ctx, stampFile), a.box.Mark(ctx, scope)); err != nil {
		return false, err
	}
	var damage error
	if archive.SHA256 != "" {
		damage = s.apply(ctx, a, scope, archive)
		if damage != nil && !errors.Is(damage, ErrDamaged) {
			return false, damage
		}
		for _, c := range a.checkouts {
			if err := c.tree.UnpackBorrowed(ctx); err != nil {
				return false, err
			}
			if _, err := c.tree.Restore(ctx, c.source.At); err != nil {
				return false, err
			}
		}
	}
	return false, cmp.Or(a.box.WriteFile(ctx, stampFile, []byte(archive.Key)), damage)
}

// ResumeHome lays the home folder of another job's archive over a workspace on which [Snapshots.Resume] has just run. The
// worktrees stay as they are, since that job's started from other commits. After [ErrDamaged] the workspace is fit to use.
func (s Snapshots) ResumeHome(ctx context.Context, a *Agent, archive job.Archive) error {
	scope := s.scope(a)
	scope.Folders = []string{sandbox.Home}
	scope.Exclude = append(scope.Exclude, worktree.OtherDir(""))
	return s.apply(ctx, a, scope, archive)
}

func (s Snapshots) apply(ctx context.Context, a *Agent, scope sandbox.Scope, archive job.Archive) error {
	if err := s.verify(ctx, archive); err != nil {
		return err
	}
	stored, err := s.Blobs.Open(ctx, archive.Key)
	if err != nil {
		return err
	}
	defer stored.Close()
	unpacker, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	if err = a.box.Restore(ctx, scope, unpacker); err != nil && !isFatal(err) {
		return fmt.Errorf("%w: %v", ErrDamaged, err) //nolint:errorlint // the sandbox itself is sound
	}
	return err
}

// verify reads the whole archive, so that none of a damaged one is applied.
func (s Snapshots) verify(ctx context.Context, archive job.Archive) error {
	stored, err := s.Blobs.Open(ctx, archive.Key)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: its archive is missing", ErrDamaged)
	} else if err != nil {
		return err
	}
	defer stored.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, stored); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != archive.SHA256 {
		return fmt.Errorf("%w: its checksum is wrong", ErrDamaged)
	}
	return nil
}
