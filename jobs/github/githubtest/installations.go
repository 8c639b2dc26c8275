package githubtest

import (
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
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

func (a *app) render() *wire.App {
	s := a.bot.server
	page := s.webURL + "/apps/" + a.slug
	return &wire.App{
		ID: a.id, NodeID: nodeID("A", a.id), Slug: a.slug, Name: a.slug, Owner: a.owner.render(),
		ExternalURL: page, HTMLURL: page, CreatedAt: wire.Time(s.started), UpdatedAt: wire.Time(s.started),
		Permissions: a.permissions, Events: a.events,
	}
}

// via returns the App if user is its bot.
func (s *Server) via(user *User) *wire.App {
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
	none, this := []wire.RepositoryName{}, []wire.RepositoryName{r.renderName()}
	tell := func(in *Installation, action string, added, removed []wire.RepositoryName) {
		if in == nil {
			return
		}
		in.emit("installation_repositories", by, wire.Payload{
			Action: action, Installation: in.render(),
			RepositoriesChange: &wire.RepositoriesChange{Selection: "selected", Added: added, Removed: removed},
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
	in.emit("installation", by, wire.Payload{
		Action: action, Installation: in.render(), Repositories: each(in.repos(), (*Repo).renderName),
	})
}

func (in *Installation) render() wire.Installation {
	s, account := in.server, in.account
	return wire.Installation{
		ID: in.ID, AppID: s.app.id, AppSlug: s.app.slug, TargetID: account.ID, TargetType: account.kind,
		Account:             wire.Account{User: account.render(), Name: account.Login, Slug: account.Login},
		RepositorySelection: "selected",
		AccessTokensURL:     fmt.Sprintf("%s/app/installations/%d/access_tokens", s.apiURL, in.ID),
		RepositoriesURL:     s.apiURL + "/installation/repositories",
		HTMLURL:             fmt.Sprintf("%s/settings/installations/%d", s.webURL, in.ID),
		Permissions:         in.permissions, Events: s.app.events,
		CreatedAt: wire.Time(in.created), UpdatedAt: wire.Time(in.updated),
		SuspendedBy: in.suspendedBy.renderOptional(), SuspendedAt: wire.Time(in.suspendedAt),
	}
}

func (c *call) installation() *Installation {
	return find(c.installations, func(in *Installation) bool { return in.ID == c.id("installation_id") })
}

func (c *call) sendInstallation(in *Installation) error {
	if in == nil {
		return errNotFound
	}
	return c.ok(in.render())
}

func getApp(c *call) error              { return c.ok(c.app.render()) }
func listInstallations(c *call) error   { return sendPage(c, c.installations, (*Installation).render) }
func getInstallation(c *call) error     { return c.sendInstallation(c.installation()) }
func getRepoInstallation(c *call) error { return c.sendInstallation(c.repo.installation) }

func listInstallationRepos(c *call) error {
	repos := where(c.repos, c.token.covers)
	return c.ok(wire.Repositories{TotalCount: len(repos), Repositories: each(pageOf(c, repos), (*Repo).render)})
}
