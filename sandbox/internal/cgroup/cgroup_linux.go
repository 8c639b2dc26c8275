// Package cgroup limits a tree of processes with cgroups, version 1 or 2, where this process may make them.
//
// Groups are made under the process's own, so that its limits still apply. Each is locked while it is in use, which
// is how one left by a killed server is told from a live one.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const (
	prefix        = "errand-sandbox-"
	cpuPeriod     = 100_000 // microseconds
	removeTimeout = 10 * time.Second
)

// Group is one sandbox's cgroups.
type Group struct {
	mu     sync.Mutex
	dirs   map[string]*os.File // by parent
	limits []limit
}

type limit struct {
	sandbox.HeldLimit
	parent               parent
	counterFile, counter string
}

// setting is a file to write. An optional one is missing from some kernels.
type setting struct {
	file, value string
	optional    bool
}

// New makes the groups for as many of the limits as cgroups can hold here.
func New(limits sandbox.Limits) *Group {
	g := &Group{dirs: map[string]*os.File{}}
	for _, asked := range limits.HeldBy(sandbox.ByCgroup) {
		if parent, ok := parents()[asked.Resource]; ok {
			if err := g.enforce(parent, asked); err != nil {
				slog.Debug("a cgroup cannot hold this limit", "resource", asked.Resource, "error", err)
			}
		}
	}
	return g
}

func (g *Group) enforce(parent parent, asked sandbox.HeldLimit) error {
	if g.dirs[parent.dir] == nil {
		dir, err := create(parent.dir)
		if err != nil {
			return err
		}
		g.dirs[parent.dir] = dir
	}
	dir := g.dirs[parent.dir].Name()
	settings, counterFile, counter := plan(asked.Resource, asked.Value, parent.unified)
	for _, s := range settings {
		if err := write(dir, s.file, s.value); err != nil && !s.optional {
			return err
		}
	}
	g.limits = append(g.limits, limit{asked, parent, filepath.Join(dir, counterFile), counter})
	return nil
}

// Start starts a command in the groups, from a thread that is locked. The command must not fork until that returns.
// A limit whose group it could not enter is not held.
//
// To move another process takes a lock that waits some ten milliseconds for every processor. In version 1 a thread can
// move itself without that, so this one steps in, forks, and steps out.
func (g *Group) Start(cmd *exec.Cmd) error {
	const thisThread = "0"
	g.enter(false, "tasks", thisThread)
	err := cmd.Start()
	for _, l := range g.limits {
		if !l.parent.unified {
			_ = write(l.parent.dir, "tasks", thisThread) // at worst it leaves when it ends, with the command
		}
	}
	if err == nil {
		g.enter(true, "cgroup.procs", strconv.Itoa(cmd.Process.Pid))
	}
	return err
}

func (g *Group) enter(unified bool, file, who string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limits = slices.DeleteFunc(g.limits, func(l limit) bool {
		if l.parent.unified != unified {
			return false
		}
		err := write(g.dirs[l.parent.dir].Name(), file, who)
		if err != nil {
			slog.Debug("a cgroup cannot hold this limit", "resource", l.Resource, "error", err)
		}
		return err != nil
	})
}

// plan returns the files that set a limit, and where the kernel counts its hits.
func plan(resource sandbox.Resource, value float64, unified bool) (settings []setting, counterFile, counter string) {
	bytes, quota := strconv.FormatInt(int64(value), 10), max(int64(value*cpuPeriod), 1000)
	switch {
	case resource == sandbox.Processes:
		return []setting{{file: "pids.max", value: strconv.Itoa(int(value) + wire.GuestThreads)}}, "pids.events", "max"
	case resource == sandbox.Memory && unified:
		return []setting{{"memory.max", bytes, false}, {"memory.swap.max", "0", true}}, "memory.events", "oom_kill"
	case resource == sandbox.Memory:
		return []setting{{"memory.limit_in_bytes", bytes, false}, {"memory.memsw.limit_in_bytes", bytes, true}},
			"memory.oom_control", "oom_kill"
	case unified:
		return []setting{{file: "cpu.max", value: fmt.Sprint(quota, cpuPeriod)}}, "", ""
	}
	return []setting{{"cpu.cfs_period_us", fmt.Sprint(cpuPeriod), false}, {"cpu.cfs_quota_us", fmt.Sprint(quota), false}},
		"", ""
}

// Held returns the limits that the group holds, with their hits so far.
func (g *Group) Held() []sandbox.HeldLimit {
	g.mu.Lock()
	defer g.mu.Unlock()
	var held []sandbox.HeldLimit
	for i := range g.limits {
		l := &g.limits[i]
		if l.counter != "" {
			text, _ := os.ReadFile(l.counterFile) // after Remove the last count stands
			for line := range strings.Lines(string(text)) {
				if count, ok := strings.CutPrefix(line, l.counter+" "); ok {
					l.Hits, _ = strconv.Atoi(strings.TrimSpace(count))
				}
			}
		}
		held = append(held, l.HeldLimit)
	}
	return held
}

// Remove deletes the cgroups, once their processes have been killed.
func (g *Group) Remove() error {
	g.Held()
	var errs []error
	for _, dir := range g.dirs {
		err := os.Remove(dir.Name())
		for began := time.Now(); errors.Is(err, unix.EBUSY) && time.Since(began) < removeTimeout; {
			time.Sleep(min(time.Since(began)+100*time.Microsecond, 10*time.Millisecond))
			err = os.Remove(dir.Name())
		}
		errs = append(errs, err, dir.Close())
	}
	return errors.Join(errs...)
}

// Sweep removes the empty groups that no running server owns.
func Sweep() {
	for _, parent := range parents() {
		stale, _ := filepath.Glob(filepath.Join(parent.dir, prefix+"*"))
		for _, path := range stale {
			if dir, err := lock(path); err == nil {
				_ = os.Remove(path) // one whose processes are still dying goes next time
				dir.Close()
			}
		}
	}
}

func create(parent string) (dir *os.File, err error) {
	for range 5 { // a sweep can take a new group before it is locked
		path := filepath.Join(parent, prefix+rand.Text())
		if err := os.Mkdir(path, 0o755); err != nil {
			return nil, err
		}
		if dir, err = lock(path); err != nil {
			continue
		}
		if _, err = os.Stat(path); err == nil {
			return dir, nil
		}
		dir.Close()
	}
	return nil, err
}

func lock(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
