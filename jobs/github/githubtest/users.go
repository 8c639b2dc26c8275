package githubtest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// Role is what a user may do in a repository.
type Role string

// GitHub's built-in roles.
const (
	RoleAdmin    Role = "admin"
	RoleMaintain Role = "maintain"
	RoleWrite    Role = "write"
	RoleTriage   Role = "triage"
	RoleRead     Role = "read"
	RoleNone     Role = "none"
)

// User is a person, a bot or an organization.
type User struct {
	ID    int64
	Login string

	server *Server
	kind   string // User, Bot or Organization
	role   Role
}

// CreateUser adds a person who has the role in every repository; Repo.SetRole makes exceptions.
// If the login is taken, that user gets the role.
func (s *Server) CreateUser(login string, role Role) *User {
	defer s.change()()
	user := s.account(login, "User")
	user.role = role
	return user
}

// CreateBot adds another App's bot, whose login is the slug followed by "[bot]".
func (s *Server) CreateBot(slug string) *User {
	defer s.change()()
	return s.account(slug+"[bot]", "Bot")
}

// account returns the user with the login, whom it adds if there is none.
func (s *Server) account(login, kind string) *User {
	key := strings.ToLower(login)
	if s.users[key] == nil {
		s.users[key] = &User{ID: s.newID(), Login: login, server: s, kind: kind, role: RoleNone}
	}
	return s.users[key]
}

// SetRole gives a user another role in this repository.
func (r *Repo) SetRole(user *User, role Role) {
	defer r.server.change()()
	r.roles[user] = role
}

func (r *Repo) role(user *User) Role {
	if role, ok := r.roles[user]; ok {
		return role
	}
	if user == r.owner {
		return RoleAdmin
	}
	return user.role
}

// association is the same for a reader as for an admin: it says nothing of what a user may do.
func (r *Repo) association(user *User) string {
	switch {
	case user == r.owner:
		return "OWNER"
	case r.role(user) == RoleNone:
		return "NONE"
	}
	return "COLLABORATOR"
}

func (u *User) identity() bare.Identity {
	email := fmt.Sprintf("%d+%s@users.noreply.github.com", u.ID, u.Login)
	return bare.Identity{Name: u.Login, Email: email, When: u.server.now()}
}

// nodeID makes an opaque GraphQL id.
func nodeID(prefix string, id any) string {
	return prefix + "_" + base64.RawURLEncoding.EncodeToString(fmt.Append(nil, id))
}

func (u *User) render() wire.User {
	s, login := u.server, url.PathEscape(u.Login)
	return wire.User{
		Login: u.Login, ID: u.ID, NodeID: nodeID("U", u.ID), Type: u.kind,
		AvatarURL: fmt.Sprintf("%s/u/%d", s.storageURL, u.ID), HTMLURL: s.webURL + "/" + login,
		UserLinks: wire.Links[wire.UserLinks](s.apiURL + "/users/" + login),
	}
}

func (u *User) renderOptional() *wire.User {
	if u == nil {
		return nil
	}
	return new(u.render())
}

func getUser(c *call) error {
	user := c.users[strings.ToLower(c.params["username"])]
	if user == nil {
		return errNotFound
	}
	return c.ok(wire.Profile{
		User: user.render(), ViewType: "public", CreatedAt: wire.Time(c.started), UpdatedAt: wire.Time(c.started),
	})
}

func getPermission(c *call) error {
	user := c.users[strings.ToLower(c.params["username"])]
	if user == nil {
		return refuse(http.StatusNotFound, "%s is not a user", c.params["username"])
	}
	role := c.repo.role(user)
	if role == RoleNone && !c.repo.private && user.kind == "User" {
		role = RoleRead
	}
	permission, name := role, string(role)
	switch role {
	case RoleMaintain:
		permission = RoleWrite
	case RoleTriage:
		permission = RoleRead
	case RoleNone:
		name = ""
	}
	return c.ok(wire.Permission{
		Permission: string(permission), RoleName: name, User: wire.Collaborator{User: user.render(), RoleName: name},
	})
}
