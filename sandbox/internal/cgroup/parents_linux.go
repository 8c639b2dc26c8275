package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// serverLeaf is where the server moves itself: in version 2 a group cannot both hold processes and limit children.
const serverLeaf = "errand-server"

var controllers = map[sandbox.Resource]string{sandbox.Memory: "memory", sandbox.Processes: "pids", sandbox.CPU: "cpu"}

// parent is a group under which this process may make others.
type parent struct {
	dir     string
	unified bool
	top     bool // of the hierarchy, as this process sees it
}

var parents = sync.OnceValue(func() map[sandbox.Resource]parent {
	membership, _ := os.ReadFile("/proc/self/cgroup") // without these files there are no cgroups to use
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	usable := map[sandbox.Resource]parent{}
	for resource, controller := range controllers {
		own, ok := ownGroup(controller, string(membership), string(mounts))
		if ok && unix.Access(own.dir, unix.W_OK) == nil && (!own.unified || enable(own, controller)) {
			usable[resource] = own
		}
	}
	return usable
})

// ownGroup finds the folder of this process's group for a controller, from /proc/self/cgroup and mountinfo.
func ownGroup(controller, membership, mounts string) (parent, bool) {
	group, unified := "", true
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) != 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			group, unified = fields[2], false
		case fields[1] == "" && unified:
			group = fields[2]
		}
	}
	if filepath.Base(group) == serverLeaf {
		group = filepath.Dir(group)
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || group == "" || !fsutil.Within(group, mount[3]) {
			continue
		}
		if unified && kind[0] == "cgroup2" ||
			!unified && kind[0] == "cgroup" && slices.Contains(strings.Split(kind[2], ","), controller) {
			dir := filepath.Join(mount[4], strings.TrimPrefix(group, mount[3]))
			return parent{dir: dir, unified: unified, top: dir == mount[4]}, true
		}
	}
	return parent{}, false
}

// enable hands a version 2 controller down to the group's children.
func enable(own parent, controller string) bool {
	if !delegated(own) || !slices.Contains(words(own.dir, "cgroup.controllers"), controller) {
		return false
	}
	// A group that is shared, with a login shell for one, is not ours to rearrange.
	pid := strconv.Itoa(os.Getpid())
	if slices.Equal(words(own.dir, "cgroup.procs"), []string{pid}) {
		leaf := filepath.Join(own.dir, serverLeaf)
		if os.MkdirAll(leaf, 0o755) != nil || write(leaf, "cgroup.procs", pid) != nil {
			return false
		}
	}
	if slices.Contains(words(own.dir, "cgroup.subtree_control"), controller) {
		return true
	}
	return len(words(own.dir, "cgroup.procs")) == 0 && write(own.dir, "cgroup.subtree_control", "+"+controller) == nil
}

// delegated tells whether a writable group is ours to manage. Root can write to all, so it needs systemd's mark.
func delegated(own parent) bool {
	if os.Geteuid() != 0 || own.top {
		return true
	}
	return slices.ContainsFunc([]string{"trusted.delegate", "user.delegate"}, func(mark string) bool {
		_, err := unix.Getxattr(own.dir, mark, nil)
		return err == nil
	})
}

func words(dir, name string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Fields(string(text))
}
