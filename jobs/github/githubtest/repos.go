package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// RepoOptions describes a new repository. With no Folder, Files or ForkOf it has no commits.
type RepoOptions struct {
	Folder        string            // the first commit has this folder's files
	Files         map[string]string // and these, by path
	DefaultBranch string            // default "main"
	Private       bool
	ForkOf        *Repo // copy this repository's branches; the App is not installed on a fork
	NotInstalled  bool  // leave the App off it
	NoDrafts      bool  // refuse draft pull requests, as some plans do
	FreePlan      bool  // with Private: refuse to list branch rules
}

// Repo is a repository.
type Repo struct {
	ID int64

	server *Server
	git    bare.Repo
	dates
	pushed              time.Time
	owner               *User
	name                string
	formerNames         []string // full names, in lower case
	defaultBranch       string
	private             bool
	noDrafts            bool
	freePlan            bool
	archived            bool
	parent              *Repo
	installation        *Installation
	roles               map[*User]Role
	rules               []Rule
	protected           []string
	secretPaths         []string
	issuesOff, pullsOff bool
	workflowTimeouts    int
	strictWorkflows     bool

	issues         []*Issue // pull requests too; issue N is at N-1
	labels         []*label
	comments       []*comment
	reviewComments []*reviewComment
	events         []*issueEvent
	checkRuns      []*checkRun
	statuses       []*status
	activity       []refChange
}

var repoName = regexp.MustCompile(`^([\w-]+)/([\w.-]+)$`)

// CreateRepo adds the repository "owner/name" and installs the App on it.
// An owner who is not a user yet becomes an organization.
func (s *Server) CreateRepo(fullName string, options RepoOptions) (*Repo, error) {
	defer s.change()()
	r, err := s.createRepo(fullName, options)
	if err != nil {
		return nil, fmt.Errorf("create repository %s: %w", fullName, err)
	}
	s.repos = append(s.repos, r)
	if options.NotInstalled || options.ForkOf != nil {
		return r, nil
	}
	if in := s.installationOn(r.owner); in != nil {
		r.moveTo(in, r.owner)
	} else {
		s.install(r.owner, []*Repo{r})
	}
	return r, nil
}

func (s *Server) createRepo(fullName string, options RepoOptions) (*Repo, error) {
	owner, name, err := s.freeName(fullName)
	if err != nil {
		return nil, err
	}
	r := &Repo{
		ID: s.newID(), server: s, dates: s.newDates(), pushed: s.now(), owner: owner, name: name,
		defaultBranch: cmp.Or(options.DefaultBranch, "main"), private: options.Private,
		noDrafts: options.NoDrafts, freePlan: options.FreePlan, parent: options.ForkOf, roles: map[*User]Role{},
	}
	if r.parent != nil {
		r.defaultBranch = r.parent.defaultBranch
		r.private = r.parent.private
	}
	if r.git, err = bare.Init(filepath.Join(s.dir, fmt.Sprintf("%d.git", r.ID)), r.defaultBranch); err != nil {
		return nil, err
	}
	if r.parent != nil {
		if err := r.git.Fetch(r.parent.git, "refs/heads/*:refs/heads/*"); err != nil {
			return nil, err
		}
	}
	if options.Folder != "" || len(options.Files) > 0 {
		_, err = r.push(owner, Commit{Message: "Start", Folder: options.Folder, Files: options.Files})
	}
	return r, err
}

func (s *Server) freeName(fullName string) (owner *User, name string, err error) {
	parts := repoName.FindStringSubmatch(fullName)
	if parts == nil {
		return nil, "", fmt.Errorf("%q is not of the form owner/name", fullName)
	}
	if r := s.repoNamed(fullName); r != nil && strings.EqualFold(r.fullName(), fullName) {
		return nil, "", fmt.Errorf("the name %s is taken", fullName)
	}
	return s.account(parts[1], "Organization"), parts[2], nil
}

// repoNamed finds the repository that has the name, or else one that had it.
func (s *Server) repoNamed(fullName string) *Repo {
	return cmp.Or(
		find(s.repos, func(r *Repo) bool { return strings.EqualFold(r.fullName(), fullName) }),
		find(s.repos, func(r *Repo) bool { return slices.Contains(r.formerNames, strings.ToLower(fullName)) }),
	)
}

// Rename changes the repository's name. The old one redirects until another repository takes it.
func (r *Repo) Rename(_ *User, name string) error {
	defer r.server.change()()
	return r.rename(r.owner.Login + "/" + name)
}

// Transfer gives the repository to another account, and the old name redirects. The App keeps access only if it is
// installed there (see Install), and then through that installation.
func (r *Repo) Transfer(by *User, account string) error {
	defer r.server.change()()
	if err := r.rename(account + "/" + r.name); err != nil {
		return err
	}
	r.moveTo(r.server.installationOn(r.owner), by)
	return nil
}

// Archive makes the repository read-only for the App.
func (r *Repo) Archive(_ *User) {
	defer r.server.change()()
	r.archived = true
	r.updated = r.server.now()
}

func (r *Repo) rename(fullName string) error {
	owner, name, err := r.server.freeName(fullName)
	if err != nil {
		return fmt.Errorf("move %s: %w", r.fullName(), err)
	}
	r.formerNames = append(r.formerNames, strings.ToLower(r.fullName()))
	r.owner = owner
	r.name = name
	r.updated = r.server.now()
	return nil
}

// FullName is "owner/name".
func (r *Repo) FullName() string { return look(r.server, r.fullName) }

// CloneURL is the repository's address for git.
func (r *Repo) CloneURL() string { return look(r.server, r.htmlURL) + ".git" }

// Dir is the path of the bare repository. Changes made there directly fire no webhooks.
func (r *Repo) Dir() string { return r.git.Dir }

// Resolve returns the commit that a branch, a full ref name or an id leads to, or "" if there is none.
func (r *Repo) Resolve(ref string) string {
	return look(r.server, func() string { return r.git.Resolve(ref, "commit") })
}

// Refs maps the full name of every ref to its object.
func (r *Repo) Refs() (map[string]string, error) { return r.git.Refs() }

// ReadFile returns a file's content at a branch, a full ref name or a commit.
func (r *Repo) ReadFile(ref, path string) (string, error) { return r.git.ReadFile(ref, path) }

func (r *Repo) fullName() string { return r.owner.Login + "/" + r.name }
func (r *Repo) htmlURL() string  { return r.server.webURL + "/" + r.fullName() }

// url is the API address of something in the repository.
func (r *Repo) url(format string, args ...any) string {
	return r.server.apiURL + "/repos/" + r.fullName() + fmt.Sprintf(format, args...)
}

// renderName gives the short form that installations' webhooks have.
func (r *Repo) renderName() object {
	return object{"id": r.ID, "node_id": nodeID("R", r.ID), "name": r.name, "full_name": r.fullName(), "private": r.private}
}

var repositoryLinks = map[string]string{
	"url": "", "archive_url": "/{archive_format}{/ref}", "assignees_url": "/assignees{/user}",
	"blobs_url": "/git/blobs{/sha}", "branches_url": "/branches{/branch}",
	"collaborators_url": "/collaborators{/collaborator}", "comments_url": "/comments{/number}",
	"commits_url": "/commits{/sha}", "compare_url": "/compare/{base}...{head}",
	"contents_url": "/contents/{+path}", "contributors_url": "/contributors", "deployments_url": "/deployments",
	"downloads_url": "/downloads", "events_url": "/events", "forks_url": "/forks",
	"git_commits_url": "/git/commits{/sha}", "git_refs_url": "/git/refs{/sha}",
	"git_tags_url": "/git/tags{/sha}", "hooks_url": "/hooks", "issue_comment_url": "/issues/comments{/number}",
	"issue_events_url": "/issues/events{/number}", "issues_url": "/issues{/number}",
	"keys_url": "/keys{/key_id}", "labels_url": "/labels{/name}", "languages_url": "/languages",
	"merges_url": "/merges", "milestones_url": "/milestones{/number}",
	"notifications_url": "/notifications{?since,all,participating}", "pulls_url": "/pulls{/number}",
	"releases_url": "/releases{/id}", "stargazers_url": "/stargazers", "statuses_url": "/statuses/{sha}",
	"subscribers_url": "/subscribers", "subscription_url": "/subscription", "tags_url": "/tags",
	"teams_url": "/teams", "trees_url": "/git/trees{/sha}",
}

var unusedRepositoryFields = merge(
	object{"topics": []string{}},
	fields(nil, "description", "homepage", "language", "license", "mirror_url"),
	fields(false, "has_discussions", "has_downloads", "has_pages", "has_projects", "has_wiki", "disabled"),
	fields(0, "size", "forks", "forks_count", "network_count", "open_issues", "open_issues_count", "stargazers_count",
		"subscribers_count", "watchers", "watchers_count"),
)

// render satisfies each of the description's several schemas for a repository.
func (r *Repo) render() object {
	visibility := "public"
	if r.private {
		visibility = "private"
	}
	return merge(links(r.url(""), repositoryLinks), r.renderName(), unusedRepositoryFields, object{
		"owner": r.owner.render(), "fork": r.parent != nil, "default_branch": r.defaultBranch, "visibility": visibility,
		"html_url": r.htmlURL(), "svn_url": r.htmlURL(), "clone_url": r.htmlURL() + ".git",
		"git_url": "git://127.0.0.1/" + r.fullName() + ".git", "ssh_url": "git@127.0.0.1:" + r.fullName() + ".git",
		"created_at": stamp(r.created), "updated_at": stamp(r.updated), "pushed_at": stamp(r.pushed), "archived": r.archived,
		"has_issues": !r.issuesOff, "has_pull_requests": !r.pullsOff,
	})
}

func getRepo(c *call) error { return c.ok(c.repo.render()) }

// SetPrivate changes the repository's visibility, and sends no event.
func (r *Repo) SetPrivate(private bool) {
	defer r.server.change()()
	r.private = private
}

// SetFeatures switches issues and pull requests on or off, and sends no event.
func (r *Repo) SetFeatures(issues, pulls bool) {
	defer r.server.change()()
	r.issuesOff = !issues
	r.pullsOff = !pulls
}

// checkFeatures refuses a route whose feature is switched off.
func (c *call) checkFeatures() error {
	switch route := c.route.name; {
	case c.repo == nil:
	case c.repo.pullsOff && (strings.Contains(route, "/pulls") || c.repo.issuesOff && strings.Contains(route, "/issues")):
		return errNotFound
	case c.repo.issuesOff && route == "POST /repos/{owner}/{repo}/issues":
		return refuse(http.StatusGone, "Issues are disabled for this repo")
	}
	return nil
}
