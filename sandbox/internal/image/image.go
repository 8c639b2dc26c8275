// Package image describes what commands find in a sandbox on any backend: the writable folders, the guest's path, the
// account and its variables. It also picks among the operator's container images.
package image

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

const (
	// GuestPath is where a container has the guest.
	GuestPath = "/run/errand/guest"
	// DefaultGuest is where an image that brings its own guest has it.
	DefaultGuest = "/usr/local/bin/errand"
	// ShmBytes is the size of /dev/shm.
	ShmBytes = 1 << 30
)

// Folders are the writable ones of a sandbox. Scratch ones start empty each time.
var Folders = []struct {
	Name, Path string
	Scratch    bool
}{
	{"workspace", sandbox.Root, false},
	{"home", sandbox.Home, false},
	{"tmp", "/tmp", true},
	{"var-tmp", "/var/tmp", true},
}

// Env goes over an image's own environment.
func Env() []string {
	return []string{"HOME=" + sandbox.Home, "USER=errand", "LOGNAME=errand", "LANG=C.UTF-8"}
}

// PasswdLine describes the sandbox's user.
func PasswdLine(uid, gid int) string {
	return fmt.Sprintf("errand:x:%d:%d:Errand:%s:/bin/sh\n", uid, gid, sandbox.Home)
}

// GroupLine describes the sandbox's group.
func GroupLine(gid int) string { return fmt.Sprintf("errand:x:%d:\n", gid) }

// Choose returns the reference that a Spec's Image stands for.
func Choose(name, fallback string, named map[string]string) (string, error) {
	if name == "" {
		return fallback, nil
	}
	if reference, ok := named[name]; ok {
		return reference, nil
	}
	return "", sandbox.Errorf(sandbox.CodeUnsupported, "start", "there is no image named %q; add it to sandbox.images, "+
		"or choose among those there: %s", name, strings.Join(slices.Sorted(maps.Keys(named)), ", "))
}
