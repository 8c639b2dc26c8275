//go:build slow && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// leftovers lists the processes, mounts, cgroups and folders that an idle server should not have.
func (s *scene) leftovers() (left []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		left = append(left, s.traces(process)...)
	}
	for _, group := range s.cgroups {
		for _, child := range subgroups(group) {
			left = append(left, "cgroup "+child)
		}
	}
	// Beside the workspaces lie a copy of the guest and the spare worktrees, which belong to no job.
	kept := []string{".guest", filepath.Base(s.shelf())}
	for _, pattern := range []string{s.DataDir + "/workspaces/*", s.DataDir + "/scratch/*", s.DataDir + "/mirrors/*.new", s.temp + "/*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if !slices.Contains(kept, filepath.Base(path)) {
				left = append(left, "folder "+path)
			}
		}
	}
	return append(left, s.shelfLeftovers()...)
}

// traces returns what one process under /proc has of the scene's. A process that has just ended has nothing.
func (s *scene) traces(process string) (left []string) {
	read := func(path string) string { content, _ := os.ReadFile(path); return string(content) }
	tables, isServer := []string{process + "/mountinfo"}, filepath.Base(process) == strconv.Itoa(s.PID())
	if isServer {
		tables, _ = filepath.Glob(process + "/task/*/mountinfo") // each thread can have mounts of its own
	}
	for _, table := range tables {
		for mount := range strings.Lines(read(table)) {
			if strings.Contains(mount, s.mark) {
				left = append(left, fmt.Sprintf("mount in %s: %s", table, strings.TrimSpace(mount)))
				break
			}
		}
	}
	command := read(process + "/cmdline")
	if !isServer && command != "" && strings.Contains(command+read(process+"/environ")+read(process+"/cgroup"), s.mark) {
		left = append(left, fmt.Sprintf("process %s: %q", process, command))
	}
	return left
}

// makeCgroups makes groups of the test's own for memory and processes, so that no other server sweeps them.
func makeCgroups(t *testing.T, mark string) (groups []string) {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || (fields[1] != "memory" && fields[1] != "pids") {
			continue
		}
		group := filepath.Join("/sys/fs/cgroup", fields[1], fields[2], "errand-faults-"+mark)
		if os.Mkdir(group, 0o755) != nil {
			continue
		}
		groups = append(groups, group)
		t.Cleanup(func() {
			assert.Eventually(t, func() bool {
				for _, child := range subgroups(group) {
					_ = os.Remove(child) // the removal of its parent tells
				}
				return os.Remove(group) == nil
			}, time.Minute, 20*time.Millisecond, "a process stays in %s", group)
		})
	}
	if len(groups) == 0 {
		t.Log("cgroups are not looked at: that needs version 1, and the right to make them")
	}
	return groups
}

func subgroups(group string) (children []string) {
	entries, _ := os.ReadDir(group)
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, filepath.Join(group, entry.Name()))
		}
	}
	return children
}
