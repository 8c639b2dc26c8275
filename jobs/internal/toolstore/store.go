// Package toolstore gives a sandbox the toolchains that its repository asks for.
//
// It looks at what the sandbox's machine or image has, and uses that wherever it satisfies the pin. Anything else is
// fetched once, by the server and without root, into a folder that all jobs share and none can write. Where the very
// version cannot be had, the nearest is used, and the [Kit] says so for the proof.
//
// A repository names only a version. Which package provides it is in the ecosystem's table, and where packages come from
// is the operator's setting. Nothing that a package holds is run to install it.
package toolstore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox/egress"
)

const (
	// guestDir can be written on every backend, for those that must be sent a copy, and is in no snapshot or set-up.
	guestDir = "/var/tmp/errand"
	// programsDir has links to an entry's own programs, so that those of its dependencies hide nothing on the PATH. It is
	// as deep as bin, for the programs that look for their files beside it.
	programsDir = "errand-bin"
	entryFile   = "entry.json"
	// keepUnused is how long an entry stays that no job has asked for.
	keepUnused   = 30 * 24 * time.Hour
	listTimeout  = 5 * time.Minute
	fetchTimeout = 20 * time.Minute
)

// Config is the operator's side of a store. With the zero value nothing is fetched.
type Config struct {
	Fetch bool
	Dir   string
	// Channel is conda-forge, or the address of a mirror of it.
	Channel string
	Server  Server
}

// Server is the part of an [egress.Proxy] that knows the server's package managers. One that has been fetched stands in
// for one that the server lacks.
type Server interface {
	Server() egress.Environment
	AddPrograms(dir string)
}

// Store is safe for concurrent use, also by several processes.
type Store struct {
	config Config
	// surveys has what each place was seen to have, and failures why a pin could not be met.
	surveys  memory[survey]
	failures memory[string]
}

// New returns a store. It opens nothing.
func New(config Config) *Store {
	return &Store{config: config, surveys: memory[survey]{lasts: 6 * time.Hour}, failures: memory[string]{lasts: 15 * time.Minute}}
}

// entry is one release of a toolchain in the store. Its folder has entry.json, and the installation in "files".
type entry struct {
	proof.Fetched
	Name  string `json:"name"`
	Glibc string `json:"glibc"`
	// Bin is the folder, in the installation, of its first program.
	Bin string `json:"bin"`

	dir string
}

func (e *entry) files() string { return filepath.Join(e.dir, "files") }

// guestDir is written into the programs when they are installed.
func (e *entry) guestDir() string { return path.Join(guestDir, e.Name+"-"+e.Release) }

// entries lists those of a toolchain that suit a platform.
func (s *Store) entries(name string, on platform) (found []*entry) {
	if !s.config.Fetch {
		return nil
	}
	folders, _ := os.ReadDir(s.config.Dir) // there is none before the first fetch
	for _, folder := range folders {
		if !strings.HasPrefix(folder.Name(), name+"-") {
			continue
		}
		e := &entry{dir: filepath.Join(s.config.Dir, folder.Name())}
		text, err := os.ReadFile(filepath.Join(e.dir, entryFile))
		if err == nil && json.Unmarshal(text, e) == nil && e.Name == name && e.Arch == on.arch && e.Glibc == on.glibc {
			found = append(found, e)
		}
	}
	return found
}

// suppliers lists, in order, where a toolchain can come from.
func (s *Store) suppliers(t *ecosystem.Toolchain) (all []ecosystem.Supplier) {
	if t.Supplier != nil {
		all = append(all, t.Supplier)
	}
	if len(t.Packages) > 0 {
		all = append(all, conda{toolchain: t, channel: s.config.Channel, cache: filepath.Join(s.config.Dir, ".micromamba")})
	}
	return all
}

// use keeps an entry from being pruned, and lets the server ask it what it would ask a package manager of its own.
func (s *Store) use(e *entry) {
	_ = os.Chtimes(e.dir, time.Now(), time.Now()) // at worst it is fetched again
	if runtime.GOOS == "linux" && runtime.GOARCH == e.Arch {
		s.config.Server.AddPrograms(filepath.Join(e.files(), programsDir))
	}
}

// withTurn calls work while no other job or process is fetching, with an order that has a scratch folder.
func (s *Store) withTurn(ctx context.Context, on platform, limit time.Duration, work func(context.Context, ecosystem.Order) error) error {
	held, err := lock.Take(filepath.Join(s.config.Dir, ".lock"))
	for errors.Is(err, lock.ErrHeld) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
			held, err = lock.Take(filepath.Join(s.config.Dir, ".lock"))
		}
	}
	if err != nil {
		return err
	}
	defer held.Close()
	staging := filepath.Join(s.config.Dir, ".staging")
	o := ecosystem.Order{
		Server: s.config.Server.Server(), Arch: on.arch, Glibc: on.glibc,
		Dir: filepath.Join(staging, "entry", "files"), Scratch: filepath.Join(staging, "scratch"),
	}
	// What is there was left by a crash.
	if err := errors.Join(os.RemoveAll(staging), os.MkdirAll(o.Scratch, 0o700), os.MkdirAll(filepath.Dir(o.Dir), 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return work(ctx, o)
}

func (s *Store) releases(ctx context.Context, from ecosystem.Supplier, asked string, on platform) (found []string, err error) {
	err = s.withTurn(ctx, on, listTimeout, func(ctx context.Context, o ecosystem.Order) (err error) {
		o.Version = asked
		found, err = from.Releases(ctx, o)
		return err
	})
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(release string) bool { return !version.IsRelease(release) }), err
}

// errOtherPackages means that a supplier no longer has what a proof recorded.
var errOtherPackages = errors.New("its packages are not those that the proof records")

// fetch adds a release to the store, unless another job just has. An entry appears whole or not at all.
func (s *Store) fetch(
	ctx context.Context, t *ecosystem.Toolchain, from ecosystem.Supplier, release string, recorded []proof.Package, on platform,
) (e *entry, err error) {
	isIt := func(e *entry) bool {
		return e.Release == release && (recorded == nil || slices.Equal(e.Packages, recorded))
	}
	err = s.withTurn(ctx, on, fetchTimeout, func(ctx context.Context, o ecosystem.Order) error {
		stored := s.entries(t.Name, on)
		if i := slices.IndexFunc(stored, isIt); i >= 0 {
			e = stored[i]
			return nil
		}
		s.prune()
		e = &entry{Name: t.Name, Glibc: on.glibc, Fetched: proof.Fetched{Supplier: from.Name(), Release: release, Arch: on.arch}}
		o.Version = release
		o.Packages = recorded
		o.GuestDir = e.guestDir()
		packages, programs, err := from.Fetch(ctx, o)
		if err != nil {
			return err
		}
		e.Packages = packages
		if !isIt(e) {
			return errOtherPackages
		}
		if programs[t.Programs[0]] == "" {
			return fmt.Errorf("its package has no program %s", t.Programs[0])
		}
		e.Bin = path.Dir(programs[t.Programs[0]])
		return s.add(e, o.Dir, programs)
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (s *Store) add(e *entry, files string, programs map[string]string) error {
	if err := errors.Join(linkPrograms(files, programs), openToAll(files)); err != nil {
		return err
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	staged := filepath.Dir(files)
	if err := os.WriteFile(filepath.Join(staged, entryFile), text, 0o600); err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	e.dir = filepath.Join(s.config.Dir, fmt.Sprintf("%s-%s-%x", e.Name, e.Release, sum[:6]))
	// One that is in the way is damaged, or it would have been found.
	return errors.Join(os.RemoveAll(e.dir), os.Rename(staged, e.dir))
}

func linkPrograms(files string, programs map[string]string) error {
	root, err := os.OpenRoot(files)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Mkdir(programsDir, 0o755); err != nil {
		return err
	}
	for name, file := range programs {
		_ = root.Chmod(file, 0o755) // fails for a link to the guest's path, whose target has its mode
		if err := root.Symlink(path.Join("..", file), path.Join(programsDir, path.Base(name))); err != nil {
			return err
		}
	}
	return nil
}

// openToAll lets a sandbox's user read everything, whatever the server's umask, and nobody else write anything.
func openToAll(files string) error {
	return filepath.WalkDir(files, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}

// prune removes the entries that have long gone unused. Each stops being one before its files go.
func (s *Store) prune() {
	folders, _ := os.ReadDir(s.config.Dir) // the turn's lock is in it
	for _, folder := range folders {
		if info, err := folder.Info(); err == nil && !strings.HasPrefix(folder.Name(), ".") && time.Since(info.ModTime()) > keepUnused {
			dir := filepath.Join(s.config.Dir, folder.Name())
			_ = errors.Join(os.Remove(filepath.Join(dir, entryFile)), os.RemoveAll(dir)) // a later fetch tries again
		}
	}
}

// memory keeps values for a while.
type memory[T any] struct {
	lasts time.Duration
	known sync.Map
}

type remembered[T any] struct {
	value T
	at    time.Time
}

func (m *memory[T]) remember(key string, value T) {
	m.known.Store(key, remembered[T]{value, time.Now()})
}

func (m *memory[T]) recall(key string) (value T, ok bool) {
	found, _ := m.known.Load(key)
	r, ok := found.(remembered[T])
	return r.value, ok && time.Since(r.at) < m.lasts
}
