package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/durable"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/store"
)

const (
	maxHeaderBytes = 64 << 10
	maxSumsBytes   = 1 << 30
)

var errNotBackup = errors.New("it is not a file that `errand backup` wrote")

// Restore unpacks a backup into dataDir, which must be empty or absent. If it fails, it leaves no file there.
//
// A backup cannot know which of its tokens and sessions were ended after it was made, so a restore ends them all.
func Restore(ctx context.Context, file, dataDir string) (Summary, error) {
	return restore(ctx, file, dataDir, func(restored string) (int64, error) {
		return store.EndAccess(ctx, restored, "because a backup was restored")
	})
}

// restore gives endAccess the path of the database before any server can open it.
func restore(ctx context.Context, file, dataDir string, endAccess func(restored string) (int64, error)) (Summary, error) {
	in, err := os.Open(file)
	if err != nil {
		return Summary{}, fmt.Errorf("read the backup: %w", err)
	}
	defer in.Close()
	if err := claimEmpty(dataDir); err != nil {
		return Summary{}, err
	}
	// Inside the data folder, since its user may not be able to write beside it.
	draft := filepath.Join(dataDir, ".restoring")
	if err := os.Mkdir(draft, 0o700); err != nil {
		return Summary{}, err
	}
	defer os.RemoveAll(draft)
	root, err := os.OpenRoot(draft)
	if err != nil {
		return Summary{}, err
	}
	defer root.Close()
	summary, err := unpack(interruptible{ctx, in}, root)
	if err == nil {
		summary.Revoked, err = endAccess(filepath.Join(draft, database))
	}
	if err != nil {
		return summary, fmt.Errorf("nothing was restored from %s: %w", file, err)
	}
	return summary, moveIn(draft, dataDir)
}

func claimEmpty(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != "lost+found" { // the top of a new volume has one
			return fmt.Errorf("%s holds %s, and a restore overwrites nothing: stop the server and move what is there "+
				"away, or set data_dir to an empty folder", dir, entry.Name())
		}
	}
	return nil
}

func unpack(in io.Reader, root *os.Root) (summary Summary, err error) {
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return summary, errNotBackup
	}
	archive := tar.NewReader(zipped)
	if entry, err := archive.Next(); err != nil || entry.Name != headerName {
		return summary, errNotBackup
	}
	header, err := io.ReadAll(io.LimitReader(archive, maxHeaderBytes))
	if err != nil || json.Unmarshal(header, &summary) != nil {
		return summary, errNotBackup
	}
	if summary.Format != format {
		return summary, fmt.Errorf("it has format %d, and this Errand knows format %d: restore it with Errand %.40q or later",
			summary.Format, format, summary.Version)
	}

	sums := map[string]string{headerName: fmt.Sprintf("%x", sha256.Sum256(header))}
	for {
		entry, err := archive.Next()
		if err != nil {
			return summary, damaged(err)
		}
		if entry.Name == sumsName {
			break
		}
		if entry.Typeflag != tar.TypeReg || !belongs(entry.Name) {
			return summary, fmt.Errorf("it holds %.100q, which no backup does", entry.Name)
		}
		if sums[entry.Name], err = extract(root, entry.Name, archive); err != nil {
			return summary, err
		}
		summary.Files++
		summary.Bytes += entry.Size
	}
	return summary, checkSums(archive, zipped, sums)
}

func belongs(name string) bool {
	return name == database || slices.Contains(smallFiles, name) || (fs.ValidPath(name) &&
		slices.ContainsFunc(lastingBlobs, func(prefix string) bool { return strings.HasPrefix(name, "blobs/"+prefix+"/") }))
}

// extract writes one file, and returns its checksum.
func extract(root *os.Root, name string, content io.Reader) (string, error) {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return "", err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), content)
	return fmt.Sprintf("%x", sum.Sum(nil)), errors.Join(damaged(err), file.Sync(), file.Close())
}

func checkSums(entry, rest io.Reader, found map[string]string) error {
	var listed map[string]string
	if err := json.NewDecoder(io.LimitReader(entry, maxSumsBytes)).Decode(&listed); err != nil {
		return damaged(err)
	}
	// gzip compares its own checksum at the end.
	if _, err := io.Copy(io.Discard, rest); err != nil {
		return damaged(err)
	}
	names := slices.Concat(slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(found)), []string{database, keyring.CurrentFile})
	for _, name := range names {
		if found[name] == "" || found[name] != listed[name] {
			return damaged(fmt.Errorf("%.100q is missing or does not match its checksum", name))
		}
	}
	return nil
}

// damaged blames the backup for an error, unless it is the disk's or an interruption.
func damaged(err error) error {
	var fromDisk *fs.PathError
	if err == nil || errors.As(err, &fromDisk) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("it is damaged or cut short (%w): copy it again, or use another backup", err)
}

// moveIn moves the database last, so that a folder which has one has everything.
func moveIn(draft, dataDir string) error {
	err := filepath.WalkDir(draft, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return durable.SyncFolder(dir)
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(smallFiles, []string{"blobs", database}) {
		if err := os.Rename(filepath.Join(draft, name), filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return durable.SyncFolder(dataDir)
}
