package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha1"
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
)

const (
	// sealFile has the inventory that was taken when the mirror was last known to be sound.
	sealFile = "seal"
	// lifeFile has a random word that is new each time the mirror is emptied, by which an open Mirror learns of that.
	lifeFile = "life"
)

// mirrorFolders and mirrorFiles make a folder a mirror. The folders are never removed, as sandboxes have one mounted.
var (
	mirrorFolders = []string{".", "refs", "objects", "objects/info", "objects/pack", "shown", "shown/objects", "shown/objects/pack"}
	mirrorFiles   = map[string]string{
		"HEAD":                    "ref: refs/heads/none\n",
		"config":                  "[core]\nrepositoryformatversion = 0\nbare = true\nsharedrepository = 0644\n",
		"objects/info/alternates": "../shown/objects\n",
	}
)

// inventory has the size, mode and time of each file of a mirror, by its path there.
type inventory map[string]string

// count returns how many names have both a prefix and a suffix.
func (i inventory) count(prefix, suffix string) (n int) {
	for name := range i {
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			n++
		}
	}
	return n
}

func (m *Mirror) takeInventory() (inventory, error) {
	files := inventory{}
	err := fs.WalkDir(os.DirFS(m.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == sealFile {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case !entry.IsDir():
			files[name] = fmt.Sprint(info.Size(), info.Mode(), info.ModTime().UnixNano())
		case slices.Contains(mirrorFolders, name):
			files[name] = info.Mode().String()
		}
		return err
	})
	return files, err
}

// sealed returns nil if the seal is missing or damaged.
func (m *Mirror) sealed() (files inventory) {
	if json.Unmarshal([]byte(m.read(sealFile)), &files) != nil {
		return nil
	}
	return files
}

func (m *Mirror) seal() error {
	files, err := m.takeInventory()
	if err != nil {
		return err
	}
	text, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return m.write(sealFile, string(text))
}

// untouched reports whether the mirror is as Errand last left it.
func (m *Mirror) untouched() bool {
	files, err := m.takeInventory()
	return err == nil && maps.Equal(files, m.sealed())
}

// Verify reads the whole mirror, for damage that changed no file's size or time, and mends it. It reports whether the
// mirror has been emptied since it was opened, by this call or any other, so that its Repos have lost their history.
func (m *Mirror) Verify(ctx context.Context) (emptied bool, err error) {
	lock, err := m.lockMended(ctx, true)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	return m.read(lifeFile) != m.life, nil
}

// lockMended takes the lock under which the mirror is written, and sees that it is sound.
func (m *Mirror) lockMended(ctx context.Context, readAll bool) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(m.dir), 0o755); err != nil {
		return nil, fmt.Errorf("make the folder for mirrors: %w", err)
	}
	lock, err := waitForLock(ctx, m.dir+".write")
	if err != nil || (!readAll && m.untouched()) {
		return lock, err
	}
	if err := m.mend(ctx, lock, readAll); err != nil {
		lock.Close()
		return nil, fmt.Errorf("mend the mirror: %w", err)
	}
	return lock, nil
}

// mend repairs the mirror after a killed git, a lost write or an edit from outside. It writes the fixed files again. Any
// doubt about an object or a ref empties the mirror, for the next fetch to fill.
func (m *Mirror) mend(ctx context.Context, lock *os.File, readAll bool) error {
	if err := errors.Join(m.layOut(), m.clearLeftovers()); err != nil {
		return err
	}
	files, err := m.takeInventory()
	if err != nil {
		return err
	}
	sealed := m.sealed()
	sound := m.packsAreWhole(files, func(name string) bool { return readAll || files[name] != sealed[name] })
	// Git renews the time of a pack when a job writes an object that the pack has.
	alike := len(files) == len(sealed)
	for name, now := range files {
		alike = alike && (now == sealed[name] || (path.Ext(name) == ".pack" && sealed[name] != ""))
	}
	if sound && (readAll || !alike) && len(files) > len(mirrorFolders)+len(mirrorFiles) {
		_, err = m.call(nil, "fsck", "--connectivity-only", "--no-dangling", "--no-progress").run(ctx)
		if err == nil && !alike {
			err = m.showAgain(ctx, lock)
		}
		if _, refused := errors.AsType[*gitError](err); err != nil && !refused {
			return err
		}
		sound = err == nil
	}
	if !sound {
		if err := errors.Join(m.empty(), m.layOut()); err != nil {
			return err
		}
	}
	if m.read(lifeFile) == "" {
		if err := m.write(lifeFile, rand.Text()); err != nil {
			return err
		}
	}
	return m.seal()
}

// showAgain makes the shown part anew, since it may lack a pack that the other part happens to make up for.
func (m *Mirror) showAgain(ctx context.Context, lock *os.File) error {
	refs, err := m.showable(ctx, nil)
	if err != nil {
		return err
	}
	return m.showAnew(ctx, lock, showing{rand.Text(), refs})
}

// layOut makes the folders, which a sandbox's user can read whatever the server's umask, and writes the fixed files.
func (m *Mirror) layOut() error {
	for _, name := range mirrorFolders {
		dir := filepath.Join(m.dir, name)
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
				return err
			}
		}
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	for name, content := range mirrorFiles {
		if m.read(name) != content {
			if err := errors.Join(os.RemoveAll(filepath.Join(m.dir, name)), m.write(name, content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// clearLeftovers removes what a killed git leaves. The caller holds the write lock, so no git is using it.
func (m *Mirror) clearLeftovers() error {
	return filepath.WalkDir(m.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := entry.Name()
		// A tag may be called anything, but no ref's name ends in .lock.
		temporary := filepath.Ext(name) == ".keep" || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-")
		if filepath.Ext(name) == ".lock" || (temporary && !strings.HasPrefix(file, filepath.Join(m.dir, "refs"))) {
			return os.Remove(file)
		}
		return nil
	})
}

// packsAreWhole reports whether every object is in a pack with an index, and each suspect file ends in the checksum of
// the rest of it, as all of a pack's files do. Errand writes no loose object to a mirror.
func (m *Mirror) packsAreWhole(files inventory, suspect func(name string) bool) bool {
	for name := range files {
		within := strings.TrimPrefix(name, shownFolder+"/")
		if !strings.HasPrefix(within, "objects/") || slices.Contains(mirrorFolders, name) || mirrorFiles[name] != "" {
			continue
		}
		pack := strings.TrimSuffix(name, path.Ext(name))
		if files[pack+".pack"] == "" || files[pack+".idx"] == "" || (suspect(name) && !endsInChecksum(filepath.Join(m.dir, name))) {
			return false
		}
	}
	return true
}

func endsInChecksum(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	sum := sha1.New()
	if _, err := io.CopyN(sum, file, info.Size()-sha1.Size); err != nil {
		return false
	}
	stated, err := io.ReadAll(file)
	return err == nil && bytes.Equal(stated, sum.Sum(nil))
}

func (m *Mirror) empty() error {
	for _, folder := range mirrorFolders {
		entries, err := os.ReadDir(filepath.Join(m.dir, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if name := path.Join(folder, entry.Name()); !slices.Contains(mirrorFolders, name) {
				if err := os.RemoveAll(filepath.Join(m.dir, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
