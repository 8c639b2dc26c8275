package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

const maxStatusDescriptionBytes = 140

// Status is a commit status, the older way for CI to report.
type Status struct {
	Context     string `json:"context"`
	State       string `json:"state"` // error, failure, pending or success
	Description string `json:"description"`
	TargetURL   string `json:"target_url"`
}

type status struct {
	Status
	id      int64
	repo    *Repo
	commit  string
	creator *User
	created time.Time
}

// ReportStatus sets a status on a branch or commit.
func (r *Repo) ReportStatus(by *User, ref string, report Status) error {
	defer r.server.change()()
	if _, err := r.addStatus(by, ref, report); err != nil {
		return fmt.Errorf("report status %q: %w", report.Context, err)
	}
	return nil
}

// Statuses lists the statuses of a branch or commit, newest first.
func (r *Repo) Statuses(ref string) []Status {
	return look(r.server, func() []Status {
		return each(r.statusesOf(r.git.Resolve(ref, "commit")), func(s *status) Status { return s.Status })
	})
}

func (r *Repo) statusesOf(commit string) []*status {
	return reversed(where(r.statuses, func(s *status) bool { return s.commit == commit }))
}

func (r *Repo) addStatus(by *User, ref string, report Status) (*status, error) {
	commit := r.git.Resolve(ref, "commit")
	switch {
	case commit == "":
		return nil, unprocessable("No commit found for SHA: %s", ref)
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, report.State):
		return nil, invalid("Status", "state", "state is not included in the list")
	case len(report.Description) > maxStatusDescriptionBytes:
		return nil, invalid("Status", "description", "description is too long (maximum is 140 characters)")
	}
	report.Context = cmp.Or(report.Context, "default")
	s := &status{Status: report, id: r.server.newID(), repo: r, commit: commit, creator: by, created: r.server.now()}
	r.statuses = append(r.statuses, s)
	return s, s.announce()
}

func (s *status) announce() error {
	r := s.repo
	commit, err := r.renderCommit(s.commit)
	if err != nil {
		return err
	}
	refs, err := r.git.Refs()
	if err != nil {
		return err
	}
	branches := []wire.StatusBranch{}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && refs[ref] == s.commit {
			branches = append(branches, wire.StatusBranch{
				Name: name, Commit: wire.Object{SHA: s.commit, URL: commit.URL}, Protected: r.isProtected(name),
			})
		}
	}
	r.emit("status", s.creator, wire.Payload{StatusChange: &wire.StatusChange{
		ID: s.id, SHA: s.commit, Name: r.fullName(), State: s.State, Context: s.Context, Commit: commit, Branches: branches,
		Description: wire.Text(s.Description), TargetURL: wire.Text(s.TargetURL),
		CreatedAt: wire.Time(s.created), UpdatedAt: wire.Time(s.created),
	}})
	return nil
}

func (s *status) render() wire.Status {
	return wire.Status{
		ID: s.id, NodeID: nodeID("SC", s.id), URL: s.repo.url("/statuses/%s", s.commit), State: s.State,
		Context: s.Context, Description: wire.Text(s.Description), TargetURL: wire.Text(s.TargetURL),
		CreatedAt: wire.Time(s.created), UpdatedAt: wire.Time(s.created), Creator: s.creator.renderOptional(),
	}
}

func createStatus(c *call) error {
	var body Status
	if err := c.decode(&body); err != nil {
		return err
	}
	s, err := c.repo.addStatus(c.app.bot, c.params["sha"], body)
	if err != nil {
		return err
	}
	return c.created(s.render())
}

func listStatuses(c *call) error {
	commit := c.repo.git.Resolve(c.params["ref"], "commit")
	if commit == "" {
		return errNotFound
	}
	return sendPage(c, c.repo.statusesOf(commit), (*status).render)
}

func getCombinedStatus(c *call) error {
	commit := c.repo.git.Resolve(c.params["ref"], "commit")
	if commit == "" {
		return errNotFound
	}
	var latest []wire.Status
	contexts, states := map[string]bool{}, map[string]bool{}
	for _, s := range c.repo.statusesOf(commit) {
		if context := strings.ToLower(s.Context); !contexts[context] {
			contexts[context], states[s.State] = true, true
			rendered := s.render()
			rendered.Creator = nil
			latest = append(latest, rendered)
		}
	}
	state := "success"
	if states["error"] || states["failure"] {
		state = "failure"
	} else if states["pending"] || len(latest) == 0 {
		state = "pending"
	}
	return c.ok(wire.CombinedStatus{
		State: state, SHA: commit, TotalCount: len(latest), Statuses: append([]wire.Status{}, pageOf(c, latest)...),
		Repository: c.repo.render(), CommitURL: c.repo.url("/commits/%s", commit),
		URL: c.repo.url("/commits/%s/status", commit),
	})
}
