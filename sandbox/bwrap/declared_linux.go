package bwrap

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// The ids from which declared users and groups are numbered.
const (
	firstUID = 1000
	firstGID = 2000
)

// identity is who commands are inside the sandbox. Outside it, they are always the backend's user.
type identity struct {
	name     string
	uid, gid int
}

// checkDeclared refuses what bubblewrap cannot honour on this machine.
func (b *Backend) checkDeclared(spec sandbox.Spec) error {
	if groups := groupsOf(spec.Accounts, cmp.Or(spec.Accounts.RunAs, sandbox.DefaultUser)); len(groups) > 1 {
		return sandbox.Errorf(sandbox.CodeUnsupported, "start",
			"bubblewrap gives commands one group, and their user is in %d: take the user out of all but one", len(groups))
	}
	places := []string{spec.Root}
	for _, grant := range spec.Grants {
		if err := b.checkGrant(grant); err != nil {
			return err
		}
		places = append(places, grant.GuestPath)
	}
	for _, place := range places {
		for _, shown := range b.view.Places() {
			if place != "" && place != sandbox.Root && (fsutil.Within(place, shown) || fsutil.Within(shown, place)) {
				return sandbox.Errorf(sandbox.CodeInvalid, "start", "%s overlaps the toolchain %s: choose another path", place, shown)
			}
		}
	}
	return nil
}

func (b *Backend) checkGrant(grant sandbox.Grant) error {
	real, err := filepath.EvalSymlinks(grant.HostPath)
	if err != nil {
		return sandbox.Errorf(sandbox.CodeNotFound, "start", "grant a path: %w; make it, or remove the grant", err)
	}
	info, err := os.Stat(real)
	if err != nil || !filepath.IsAbs(real) || !info.IsDir() && !info.Mode().IsRegular() {
		return sandbox.Errorf(sandbox.CodeInvalid, "start", "the grant %s is not a file's or a folder's absolute path", grant.HostPath)
	}
	for _, hidden := range b.config.Hide {
		hidden, _ = fsutil.Resolve(hidden, nil)
		if hidden != "" && (fsutil.Within(hidden, real) || fsutil.Within(real, hidden)) {
			return sandbox.Errorf(sandbox.CodeInvalid, "start",
				"the grant %s overlaps %s, which no sandbox may see: grant another path", grant.HostPath, hidden)
		}
	}
	needed := read
	if info.IsDir() {
		needed |= search
	}
	if !grant.ReadOnly {
		needed |= write
	}
	if !b.user.may(info, needed) {
		return sandbox.Errorf(sandbox.CodeInvalid, "start",
			"the sandbox's user %d lacks permission on the grant %s: run chown -R %[1]d on it", b.user.uid, grant.HostPath)
	}
	return nil
}

// withDeclared adds the grants, and shows the worktree's folder, with all that is mounted in it, at the root too.
func (l layout) withDeclared(spec sandbox.Spec) layout {
	if spec.MovesRoot() {
		for _, m := range l {
			if fsutil.Within(m.to, sandbox.Root) {
				m.to = spec.Root + strings.TrimPrefix(m.to, sandbox.Root)
				l = append(l, m)
			}
		}
	}
	for _, grant := range spec.Grants {
		m := mount{kind: writable, from: grant.HostPath, to: grant.GuestPath}
		if grant.ReadOnly {
			m.kind = readOnly
		}
		l = append(l, m)
	}
	return l
}

// users returns the sandbox's own user, and then those that are declared.
func (b *Backend) users(accounts sandbox.Accounts) []identity {
	users := []identity{{sandbox.DefaultUser, b.user.uid, b.user.gid}}
	for i, name := range accounts.Names() {
		users = append(users, identity{name, avoiding(firstUID+i, firstUID, b.user.uid), b.user.gid})
	}
	for i, user := range users {
		if groups := groupsOf(accounts, user.name); len(groups) > 0 {
			users[i].gid = b.groupID(groups[0])
		}
	}
	return users
}

func (b *Backend) groupID(index int) int { return avoiding(firstGID+index, firstGID, b.user.gid) }

// avoiding moves an id of a series up by one, if the series would otherwise run into the id that is taken.
func avoiding(id, first, taken int) int {
	if first <= taken && taken <= id {
		return id + 1
	}
	return id
}

// groupsOf returns the indexes of a user's groups.
func groupsOf(accounts sandbox.Accounts, user string) (indexes []int) {
	for i, group := range accounts.Groups {
		if slices.Contains(group.Members, user) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// accountFiles returns the content of /etc/passwd and /etc/group.
func (b *Backend) accountFiles(accounts sandbox.Accounts) (passwd, group string) {
	passwd, group = "root:x:0:0::/root:/bin/sh\n", fmt.Sprintf("root:x:0:\n%s:x:%d:\n", sandbox.DefaultUser, b.user.gid)
	for _, user := range b.users(accounts) {
		passwd += fmt.Sprintf("%s:x:%d:%d:Errand:%s:/bin/sh\n", user.name, user.uid, user.gid, sandbox.Home)
	}
	for i, declared := range accounts.Groups {
		group += fmt.Sprintf("%s:x:%d:%s\n", declared.Name, b.groupID(i), strings.Join(declared.Members, ","))
	}
	return passwd + "nobody:x:65534:65534::/nonexistent:/bin/false\n", group + "nogroup:x:65534:\n"
}

// runAs returns the options that give commands their user. They follow the others, whose variables they replace.
func (b *Backend) runAs(accounts sandbox.Accounts) []string {
	if accounts.IsZero() {
		return nil
	}
	users := b.users(accounts)
	user := users[max(0, slices.IndexFunc(users, func(u identity) bool { return u.name == accounts.RunAs }))]
	return []string{
		"--uid", strconv.Itoa(user.uid), "--gid", strconv.Itoa(user.gid),
		"--setenv", "USER", user.name, "--setenv", "LOGNAME", user.name,
	}
}
