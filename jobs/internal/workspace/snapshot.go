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

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

const (
	marksFile = stateDir + "/snapshot/marks"
	// stampFile names the archives that the workspace is at least as new as. It has two while one replaces the other.
	stampFile = stateDir + "/snapshot/stamp"
)

// ErrDamaged means that a snapshot's archive is missing, or is not what was stored.
var ErrDamaged = errors.New("the snapshot is damaged")

// Archive is a stored set of the files that differ from what set-up and a checkpoint make.
type Archive struct {
	// Key is the blob's. Without a checksum there is no blob yet, and Key only tells this work from any other.
	Key, SHA256 string
	Bytes       int64
	sandbox.Archived
}

// Snapshots saves and restores what checkpoints do not see: ignored files, modes, empty folders, the agent's own git
// state and its home folder.
type Snapshots struct {
	Blobs    Blobs
	MaxBytes int64
}

func (s Snapshots) scope(w *Workspace) sandbox.Scope {
	scope := sandbox.Scope{Marks: marksFile, MaxBytes: s.MaxBytes, Exclude: append(w.Ephemeral(), stateDir)}
	if !w.shared { // other jobs may have changed that home folder since
		scope.Folders = []string{sandbox.Home}
		for _, dir := range slices.Concat(known.Scratch, cacheDirs) {
			scope.Exclude = append(scope.Exclude, path.Join(sandbox.Home, dir))
		}
	}
	for _, c := range w.checkouts {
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
func (s Snapshots) Take(ctx context.Context, w *Workspace, key, last string) (Archive, error) {
	for _, c := range w.checkouts {
		if err := c.tree.PackBorrowed(ctx, c.source.At.Start); err != nil {
			return Archive{}, err
		}
	}
	archive, sum := Archive{Key: key}, sha256.New()
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packer, err := zstd.NewWriter(io.MultiWriter(writer, sum, counter{&archive.Bytes}),
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		if err == nil {
			archive.Archived, err = w.box.Snapshot(ctx, s.scope(w), packer)
			err = cmp.Or(err, packer.Close())
		}
		writer.CloseWithError(err)
		packed <- err
	}()
	err := s.Blobs.Put(ctx, key, reader)
	reader.CloseWithError(err)
	if err = cmp.Or(<-packed, err); err != nil {
		return Archive{}, fmt.Errorf("take a snapshot: %w", err)
	}
	archive.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	// A workspace with no stamp is only restored when it need not be.
	return archive, onlyFatal(w.box.WriteFile(ctx, stampFile, []byte(last+"\n"+key)))
}

type counter struct{ bytes *int64 }

func (c counter) Write(p []byte) (int, error) {
	*c.bytes += int64(len(p))
	return len(p), nil
}

// Resume lays an archive over a workspace that has just been set up, unless it is intact and has it all already.
// The checkpoints have the last word on the files that git sees, so after [ErrDamaged] the workspace is fit to use.
func (s Snapshots) Resume(ctx context.Context, w *Workspace, archive Archive) (intact bool, err error) {
	stamp, err := w.box.ReadFile(ctx, stampFile, 4096)
	if isFatal(err) {
		return false, err
	}
	if !w.emptied && slices.Contains(strings.Split(string(stamp), "\n"), archive.Key) {
		return true, nil
	}
	scope := s.scope(w)
	if err := cmp.Or(w.box.Remove(ctx, stampFile), w.box.Mark(ctx, scope)); err != nil {
		return false, err
	}
	var damage error
	if archive.SHA256 != "" {
		damage = s.apply(ctx, w, scope, archive)
		if damage != nil && !errors.Is(damage, ErrDamaged) {
			return false, damage
		}
		for _, c := range w.checkouts {
			if err := c.tree.UnpackBorrowed(ctx); err != nil {
				return false, err
			}
			if _, err := c.tree.Restore(ctx, c.source.At); err != nil {
				return false, err
			}
		}
	}
	return false, cmp.Or(w.box.WriteFile(ctx, stampFile, []byte(archive.Key)), damage)
}

// ResumeHome lays the home folder of another job's archive over a workspace on which [Snapshots.Resume] has just run. The
// worktrees stay as they are, since that job's started from other commits. After [ErrDamaged] the workspace is fit to use.
func (s Snapshots) ResumeHome(ctx context.Context, w *Workspace, archive Archive) error {
	scope := s.scope(w)
	scope.Folders = []string{sandbox.Home}
	scope.Exclude = append(scope.Exclude, worktree.OtherDir(""))
	return s.apply(ctx, w, scope, archive)
}

func (s Snapshots) apply(ctx context.Context, w *Workspace, scope sandbox.Scope, archive Archive) error {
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
	if err = w.box.Restore(ctx, scope, unpacker); err != nil && !isFatal(err) {
		return fmt.Errorf("%w: %v", ErrDamaged, err) //nolint:errorlint // the sandbox itself is sound
	}
	return err
}

// verify reads the whole archive, so that none of a damaged one is applied.
func (s Snapshots) verify(ctx context.Context, archive Archive) error {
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
