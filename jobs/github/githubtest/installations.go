package githubtest

import (
	"fmt"
	"time"
)

// app is the App under test, or GitHub Actions.
type app struct {
	id          int64
	slug        string
	owner, bot  *User
	permissions map[string]string
	events      []string
}

func (s *Server) newApp(id int64, slug string, permissions map[string]string, events []string) *app {
	return &app{
		id: id, slug: slug, owner: s.account(slug+"-owner", "Organization"), bot: s.account(slug+"[bot]", "Bot"),
		permissions: permissions, events: append([]string{}, events...),
	}
}

func (a *app) render() object {
	s := a.bot.server
	page := s.webURL + "/apps/" + a.slug
	return object{
		"id": a.id, "node_id": nodeID("A", a.id), "slug": a.slug, "name": a.slug, "description": nil, "owner": a.owner.render(),
		"external_url": page, "html_url": page, "created_at": stamp(s.started), "updated_at": stamp(s.started),
		"permissions": a.permissions, "events": a.events,
	}
}

// via returns the App if user is its bot.
func (s *Server) via(user *User) object {
	if user != s.app.bot {
		return nil
	}
	return s.app.render()
}

// Installation is the App installed on one account.
type Installation struct {
	ID int64

	server  *Server
	account *User
	dates
	permissions map[string]string
	suspendedBy *User
	suspendedAt time.Time
	removed     bool
	quotaUsed   int
	quotaReset  time.Time
}

// Install returns the App's installation on an account. If there is none it makes one, for all the repositories
// that the account has. CreateRepo does this by itself.
func (s *Server) Install(account string) *Installation {
	defer s.change()()
	owner := s.account(account, "Organization")
	if in := s.installationOn(owner); in != nil {
		return in
	}
	return s.install(owner, where(s.repos, func(r *Repo) bool { return r.owner == owner }))
}

func (s *Server) install(owner *User, repos []*Repo) *Installation {
	in := &Installation{ID: s.newID(), server: s, account: owner, dates: s.newDates(), permissions: s.app.permissions}
	s.installations = append(s.installations, in)
	for _, repo := range repos {
		repo.installation = in
	}
	in.announce("created", owner)
	return in
}

func (s *Server) installationOn(owner *User) *Installation {
	return find(s.installations, func(in *Installation) bool { return in.account == owner })
}

// Suspend blocks the installation's tokens and stops its webhooks.
func (in *Installation) Suspend(by *User) {
	defer in.server.change()()
	in.suspendedBy = by
	in.suspendedAt = in.server.now()
	in.announce("suspend", by)
}

// Unsuspend undoes Suspend.
func (in *Installation) Unsuspend(by *User) {
	defer in.server.change()()
	in.suspendedBy = nil
	in.suspendedAt = time.Time{}
	in.announce("unsuspend", by)
}

// Remove uninstalls the App. Installing it again gives a new id.
func (in *Installation) Remove(by *User) {
	s := in.server
	defer s.change()()
	in.announce("deleted", by)
	in.removed = true
	for _, repo := range in.repos() {
		repo.installation = nil
	}
	s.installations = where(s.installations, func(other *Installation) bool { return other != in })
}

// SetPermissions replaces what the installation has granted, which on GitHub can lag behind what the App asks for.
func (in *Installation) SetPermissions(by *User, permissions map[string]string) {
	defer in.server.change()()
	in.permissions = withMetadata(permissions)
	in.announce("new_permissions_accepted", by)
}

// Installation returns the installation that covers the repository, or nil.
func (r *Repo) Installation() *Installation {
	return look(r.server, func() *Installation { return r.installation })
}

// Uninstall takes this one repository out of its installation.
func (r *Repo) Uninstall(by *User) {
	defer r.server.change()()
	r.moveTo(nil, by)
}

// moveTo puts the repository in an installation, or in none.
func (r *Repo) moveTo(in *Installation, by *User) {
	none, this := []object{}, []object{r.renderName()}
	tell := func(in *Installation, action string, added, removed []object) {
		if in == nil {
			return
		}
		in.emit("installation_repositories", by, object{
			"action": action, "installation": in.render(), "requester": nil,
			"repository_selection": "selected", "repositories_added": added, "repositories_removed": removed,
		})
	}
	tell(r.installation, "removed", none, this)
	r.installation = in
	tell(in, "added", this, none)
}

func (in *Installation) repos() []*Repo {
	return where(in.server.repos, func(r *Repo) bool { return r.installation == in })
}

func (in *Installation) announce(action string, by *User) {
	in.updated = in.server.now()
	in.emit("installation", by, object{
		"action": action, "installation": in.render(), "repositories": each(in.repos(), (*Repo).renderName),
	})
}

func (in *Installation) render() object {
	s, account := in.server, in.account
	// The description requires the account to be a user and an enterprise at once.
	asEnterprise := object{"name": account.Login, "slug": account.Login, "created_at": nil, "updated_at": nil}
	return object{
		"id": in.ID, "app_id": s.app.id, "app_slug": s.app.slug, "target_id": account.ID, "target_type": account.kind,
		"account": merge(account.render(), asEnterprise), "repository_selection": "selected", "single_file_name": nil,
		"access_tokens_url": fmt.Sprintf("%s/app/installations/%d/access_tokens", s.apiURL, in.ID),
		"repositories_url":  s.apiURL + "/installation/repositories",
		"html_url":          fmt.Sprintf("%s/settings/installations/%d", s.webURL, in.ID),
		"permissions":       in.permissions, "events": s.app.events, "created_at": stamp(in.created), "updated_at": stamp(in.updated),
		"suspended_by": in.suspendedBy.render(), "suspended_at": stamp(in.suspendedAt),
	}
}

func getApp(c *call) error            { return c.ok(c.app.render()) }
func listInstallations(c *call) error { return sendPage(c, c.installations, (*Installation).render) }

func getRepoInstallation(c *call) error {
	if c.repo.installation == nil {
		return errNotFound
	}
	return c.ok(c.repo.installation.render())
}

func listInstallationRepos(c *call) error {
	repos := where(c.repos, c.token.covers)
	return c.ok(object{"total_count": len(repos), "repositories": each(pageOf(c, repos), (*Repo).render)})
}
