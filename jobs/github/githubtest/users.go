package githubtest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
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

// owner returns the account that has a commit's address, or nil. GitHub goes by the id in it.
func (s *Server) owner(author bare.Identity) *User {
	for _, user := range s.users {
		if user.identity().Email == author.Email {
			return user
		}
	}
	return nil
}

// nodeID makes an opaque GraphQL id.
func nodeID(prefix string, id any) string {
	return prefix + "_" + base64.RawURLEncoding.EncodeToString(fmt.Append(nil, id))
}

var userLinks = map[string]string{
	"url": "", "followers_url": "/followers", "following_url": "/following{/other_user}",
	"gists_url": "/gists{/gist_id}", "starred_url": "/starred{/owner}{/repo}",
	"subscriptions_url": "/subscriptions", "organizations_url": "/orgs", "repos_url": "/repos",
	"events_url": "/events{/privacy}", "received_events_url": "/received_events",
}

// render gives null for a nil user.
func (u *User) render() object {
	if u == nil {
		return nil
	}
	s, login := u.server, url.PathEscape(u.Login)
	return merge(links(s.apiURL+"/users/"+login, userLinks), object{
		"login": u.Login, "id": u.ID, "node_id": nodeID("U", u.ID), "type": u.kind, "site_admin": false,
		"avatar_url": fmt.Sprintf("%s/u/%d", s.storageURL, u.ID), "gravatar_id": "", "html_url": s.webURL + "/" + login,
	})
}

func getUser(c *call) error {
	user := c.users[strings.ToLower(c.params["username"])]
	if user == nil {
		return errNotFound
	}
	return c.ok(merge(user.render(),
		object{"user_view_type": "public", "created_at": stamp(c.started), "updated_at": stamp(c.started)},
		fields(nil, "name", "company", "blog", "location", "email", "hireable", "bio"),
		fields(0, "public_repos", "public_gists", "followers", "following"),
	))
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
	return c.ok(object{"permission": permission, "role_name": name, "user": merge(user.render(), object{"role_name": name})})
}
