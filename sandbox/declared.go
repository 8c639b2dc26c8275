package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// The capabilities that a workspace's manifest can call for.
const (
	MovesRoot   Capability = "put the workspace at another root"
	HasAccounts Capability = "give a sandbox users and groups"
	GrantsPaths Capability = "grant paths of its machine"
	// ShowsRepositories means that a Share may lie inside Root and Home.
	ShowsRepositories Capability = "show another repository read-only"
)

// Grant shows a file or a folder of the backend's machine. Only the operator may name one.
type Grant struct {
	HostPath  string
	GuestPath string
	ReadOnly  bool
}

// DefaultUser is who commands run as, unless [Accounts.RunAs] says otherwise.
const DefaultUser = "errand"

// Accounts are the users and groups that a sandbox knows beside the system's own.
type Accounts struct {
	Users  []string
	Groups []Group
	// RunAs is the user of every command. It need not be among Users.
	RunAs string
}

// Group is a named set of users.
type Group struct {
	Name    string
	Members []string
}

// IsZero reports whether no account is declared.
func (a Accounts) IsZero() bool { return len(a.Users) == 0 && len(a.Groups) == 0 && a.RunAs == "" }

// Names returns the declared users, with RunAs last if it is not one of them.
func (a Accounts) Names() []string {
	if a.RunAs == "" || a.RunAs == DefaultUser || slices.Contains(a.Users, a.RunAs) {
		return a.Users
	}
	return append(slices.Clone(a.Users), a.RunAs)
}

var accountName = regexp.MustCompile(`^[a-z_][a-z0-9_-]*$`)

func (a Accounts) check() error {
	var groups []string
	for _, group := range a.Groups {
		groups = append(groups, group.Name)
		for _, member := range group.Members {
			if member != DefaultUser && !slices.Contains(a.Names(), member) {
				return fmt.Errorf("the group %s has the member %q, who is not among the users", group.Name, member)
			}
		}
	}
	for _, names := range [][]string{a.Names(), groups} {
		for i, name := range names {
			switch {
			case len(name) > 32 || !accountName.MatchString(name):
				return fmt.Errorf("%q is no name for a user or a group: use up to 32 of a-z, 0-9, - and _, and start with a letter", name)
			case slices.Contains([]string{"root", "nobody", "nogroup", DefaultUser}, name):
				return fmt.Errorf("the account %s belongs to the sandbox itself: choose another name", name)
			case slices.Contains(names[:i], name):
				return fmt.Errorf("the account %s is declared twice", name)
			}
		}
	}
	return nil
}

// systemFolders belong to the sandbox or its image. Neither a root nor a grant may lie in one, or cover one.
var systemFolders = []string{
	"/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/mirrors", "/proc", "/run", "/sbin", "/sys", "/tmp", "/usr",
	"/var/tmp", Root, Home,
}

// CheckDeclared returns what is wrong with Root, Accounts or Grants on any backend.
func (s Spec) CheckDeclared() error {
	taken := slices.Clone(systemFolders)
	place := func(what, p string) error {
		if !path.IsAbs(p) || path.Clean(p) != p || strings.ContainsAny(p, "\x00\n") {
			return fmt.Errorf("%s must be a clean absolute path, such as /srv/app, and not %q", what, p)
		}
		for _, other := range taken {
			if fsutil.Within(p, other) || fsutil.Within(other, p) {
				return fmt.Errorf("%s %s overlaps %s: choose a path of its own, such as one under /srv or /mnt", what, p, other)
			}
		}
		taken = append(taken, p)
		return nil
	}
	if s.MovesRoot() {
		if err := place("the root", s.Root); err != nil {
			return err
		}
	}
	for _, grant := range s.Grants {
		if err := place("the grant", grant.GuestPath); err != nil {
			return err
		}
	}
	return s.Accounts.check()
}

// MovesRoot reports whether commands find the worktree somewhere other than at [Root].
func (s Spec) MovesRoot() bool { return s.Root != "" && s.Root != Root }

// DeclaredCapabilities returns those that Root, Accounts and Grants call for.
func (s Spec) DeclaredCapabilities() (needed []Capability) {
	if s.MovesRoot() {
		needed = append(needed, MovesRoot)
	}
	if !s.Accounts.IsZero() {
		needed = append(needed, HasAccounts)
	}
	if len(s.Grants) > 0 {
		needed = append(needed, GrantsPaths)
	}
	return needed
}

// at spells a path under [Root], or relative to it, by the sandbox's own name for that folder.
func (s *Sandbox) at(name string) string {
	if s.root == "" {
		return name
	}
	if !path.IsAbs(name) {
		return s.root + "/" + name
	}
	if fsutil.Within(name, Root) {
		return s.root + strings.TrimPrefix(name, Root)
	}
	return name
}
