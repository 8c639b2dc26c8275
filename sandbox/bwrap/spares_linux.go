package bwrap

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/census"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/workdir"
)

// A spare is a workspace's folder that has been moved into the spares' folder, with a few more files beside its lock. It is fit
// to lend only under a name of the form ERA.STOCK.VERSION.RANDOM, and gets that last of all, so no crash leaves half of one.
const (
	noteName    = "note"
	missingName = "missing"
	// sealName is absent from a spare that is not to be taken back.
	sealName    = "seal"
	spareFormat = 1
	// maxMissing is the share of its files that a spare may lack. Beyond that, making a new one is cheaper.
	maxMissing = 0.05
)

var spareName = regexp.MustCompile(`^([0-9a-f]+)\.([a-z0-9]+)\.([a-z0-9]+)\.[A-Z0-9]+$`)

// seal records a new spare's files, for comparing them when it comes back.
type seal struct {
	Name  string
	Files census.Entry
	// Plain is what [census.Attributes] said of its top folder. A folder that differs from that is dropped.
	Plain string
}

// findEra returns a digest of the boot, the format and the user, or "" if spares are off. Only spares with this digest
// are lent. The boot counts because a loss of power can empty a file and leave its times alone.
func (b *Backend) findEra() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || b.config.NoMounts || b.config.Spares <= 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(boot, spareFormat, b.user)))
}

func (b *Backend) sparePath(name string) string {
	return filepath.Join(b.config.Dir, sandbox.SparesFolder, name)
}

func (b *Backend) labelOf(name string) sandbox.Label {
	if parts := spareName.FindStringSubmatch(name); parts != nil && parts[1] == b.era {
		return sandbox.Label{Stock: parts[2], Version: parts[3]}
	}
	return sandbox.Label{}
}

// MaxSpares implements sandbox.Lender.
func (b *Backend) MaxSpares() int {
	if b.era == "" {
		return 0
	}
	return b.config.Spares
}

// Spares implements sandbox.Lender.
func (b *Backend) Spares(context.Context) ([]sandbox.Spare, error) {
	entries, err := os.ReadDir(b.sparePath(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, sandbox.Typed("list spares", err)
	}
	var spares []sandbox.Spare
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			spares = append(spares, sandbox.Spare{ID: entry.Name(), Label: b.labelOf(entry.Name()), LastUsed: info.ModTime()})
		}
	}
	slices.SortFunc(spares, func(x, y sandbox.Spare) int { return y.LastUsed.Compare(x.LastUsed) })
	return spares, nil
}

// Seal implements sandbox.Lender.
func (b *Backend) Seal(ctx context.Context, id string, label sandbox.Label, note []byte) error {
	name := strings.Join([]string{b.era, label.Stock, label.Version, rand.Text()}, ".")
	if err := sandbox.CheckWorkspaceID(id); err != nil {
		return err
	} else if b.labelOf(name).Stock == "" {
		return sandbox.Errorf(sandbox.CodeInvalid, "seal", "spares are off, or %q is no label for one", label)
	}
	held, err := workdir.LockFolder(filepath.Join(b.config.Dir, id))
	if err == nil {
		err = b.setAside(held)
	}
	if err != nil {
		return sandbox.Typed("seal", err)
	}
	return sandbox.Typed("seal", b.shelve(ctx, held, func(dir *os.Root) (string, error) {
		err := errors.Join(dir.WriteFile(noteName, note, 0o600), dir.WriteFile(missingName, nil, 0o600))
		if err != nil || !census.Reliable(dir.Name()) {
			return name, err
		}
		return name, writeSeal(dir, name)
	}))
}

func writeSeal(dir *os.Root, name string) error {
	files, err := dir.Open(rootFolder)
	if err != nil {
		return err
	}
	defer files.Close()
	s := seal{Name: name}
	if s.Plain, err = census.Attributes(int(files.Fd())); err != nil {
		return err
	}
	if s.Files, err = census.Take(files, nil); err != nil {
		return err
	}
	file, err := dir.OpenFile(sealName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(s), census.AwaitTick(file, s.Files), file.Close())
}

// isSealed reports whether a workspace came from a spare that can be taken back.
func isSealed(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, sealName))
	return err == nil
}

// Return implements sandbox.Lender. A spare's files are left to finish, which keeps those that are untouched. Any others
// are deleted at once.
func (b *Backend) Return(ctx context.Context, id string) (finish func() error, err error) {
	finish = func() error { return nil }
	held, err := workdir.LockForRemoval(b.config.Dir, id)
	switch {
	case held == nil:
	case isSealed(held.Dir):
		err = b.setAside(held)
		finish = func() error { return sandbox.Typed("remove", b.shelve(ctx, held, b.pristineName)) }
	default:
		err = held.Delete()
	}
	return finish, sandbox.Typed("remove", err)
}

// pristineName deletes the files that a sandbox has touched, and returns the name under which the spare can be lent
// again, or "" if it must be deleted.
func (b *Backend) pristineName(dir *os.Root) (string, error) {
	if s, err := readSeal(dir); err == nil && b.labelOf(s.Name).Stock != "" && s.strip(dir) {
		return s.Name, nil
	}
	return "", nil
}

func readSeal(dir *os.Root) (s seal, err error) {
	file, err := dir.Open(sealName)
	if err != nil {
		return s, err
	}
	defer file.Close()
	return s, gob.NewDecoder(bufio.NewReader(file)).Decode(&s)
}

// strip reports whether what is left is pristine, and worth keeping.
func (s seal) strip(dir *os.Root) bool {
	files, err := dir.OpenRoot(rootFolder)
	if err != nil {
		return false
	}
	defer files.Close()
	missing, err := census.Strip(files, &s.Files, s.Plain)
	if err != nil || float64(missing.Entries) > maxMissing*float64(s.Files.Count()) {
		return false
	}
	return fsutil.RemoveAll(dir, missingName) == nil && dir.WriteFile(missingName, []byte(strings.Join(missing.Paths, "\x00")), 0o600) == nil
}

// setAside moves a locked folder among the spares, under a name by which none is lent. If it fails, it ends the lock.
func (b *Backend) setAside(held *workdir.Lock) error {
	err := os.MkdirAll(b.sparePath(""), 0o700)
	if err == nil {
		err = held.Move(b.sparePath(rand.Text()))
	}
	if err != nil {
		return errors.Join(err, held.Unlock())
	}
	return nil
}

// shelve drops all but the Root of a folder that was set aside, and gives it the name that ready returns. With no name
// it deletes the folder. It ends the lock.
func (b *Backend) shelve(ctx context.Context, held *workdir.Lock, ready func(*os.Root) (name string, err error)) error {
	name, err := makeReady(held.Dir, ready)
	if err == nil && name != "" {
		err = os.Rename(held.Dir, b.sparePath(name))
	}
	if err = errors.Join(err, held.Unlock()); err != nil || name == "" {
		return errors.Join(err, b.Discard(ctx, filepath.Base(held.Dir)))
	}
	return b.trim(ctx, b.labelOf(name).Stock)
}

func makeReady(path string, ready func(*os.Root) (string, error)) (string, error) {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	for _, folder := range image.Folders {
		if folder.Name != rootFolder {
			if err := fsutil.RemoveAll(dir, folder.Name); err != nil {
				return "", err
			}
		}
	}
	return ready(dir)
}

// trim discards the least recently used of a stock that has too many.
func (b *Backend) trim(ctx context.Context, stock string) error {
	spares, err := b.Spares(ctx)
	spares = slices.DeleteFunc(spares, func(s sandbox.Spare) bool { return s.Stock != stock })
	for _, spare := range spares[min(len(spares), b.config.Spares):] {
		err = errors.Join(err, b.Discard(ctx, spare.ID))
	}
	return err
}

// Lend implements sandbox.Lender.
func (b *Backend) Lend(_ context.Context, spareID, id string) (loan sandbox.Loan, err error) {
	if err := sandbox.CheckWorkspaceID(id); err != nil {
		return loan, err
	}
	gone := sandbox.Errorf(sandbox.CodeNotFound, "lend", "the spare %q has gone", spareID)
	exists := sandbox.Errorf(sandbox.CodeBusy, "lend", "the workspace %s exists", id)
	dir := filepath.Join(b.config.Dir, id)
	if _, err := os.Lstat(dir); err == nil {
		return loan, exists
	} else if b.labelOf(spareID).Stock == "" {
		return loan, gone
	}
	held, err := workdir.LockFolder(b.sparePath(spareID))
	if err != nil {
		return loan, gone
	}
	if loan, err = readLoan(b.sparePath(spareID)); err == nil {
		err = os.Rename(b.sparePath(spareID), dir)
	}
	if err = errors.Join(err, held.Unlock()); errors.Is(err, fs.ErrExist) {
		return loan, exists
	}
	return loan, sandbox.Typed("lend", err)
}

func readLoan(dir string) (sandbox.Loan, error) {
	note, err := os.ReadFile(filepath.Join(dir, noteName))
	if err != nil {
		return sandbox.Loan{}, err
	}
	missing, err := os.ReadFile(filepath.Join(dir, missingName))
	return sandbox.Loan{Note: note, Missing: strings.FieldsFunc(string(missing), func(r rune) bool { return r == 0 })}, err
}

// Discard implements sandbox.Lender.
func (b *Backend) Discard(_ context.Context, spareID string) error {
	if err := sandbox.CheckWorkspaceID(spareID); err != nil {
		return err
	}
	held, err := workdir.LockFolder(b.sparePath(spareID))
	if errors.Is(err, fs.ErrNotExist) || sandbox.IsCode(err, sandbox.CodeBusy) { // it is being lent, or taken back
		return nil
	} else if err != nil {
		return sandbox.Typed("discard", err)
	}
	if err = held.Move(b.sparePath(rand.Text())); err == nil { // so that no crash leaves half of one to lend
		err = fsutil.RemovePath(held.Dir)
	}
	return sandbox.Typed("discard", errors.Join(err, held.Unlock()))
}
