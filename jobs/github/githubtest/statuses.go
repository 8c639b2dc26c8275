package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const maxStatusDescriptionBytes = 140

// Status is a commit status, the older way for CI to report.
type Status struct {
	Context     string
	State       string // error, failure, pending or success
	Description string
	TargetURL   string
}

type status struct {
	Status
	id      int64
	repo    *Repo
	commit  string
	created time.Time
}

// ReportStatus sets a status on a branch or commit.
func (r *Repo) ReportStatus(by *User, ref string, report Status) error {
	defer r.server.change()()
	commit := r.git.Resolve(ref, "commit")
	knownState := slices.Contains([]string{"error", "failure", "pending", "success"}, report.State)
	if commit == "" || !knownState || len(report.Description) > maxStatusDescriptionBytes {
		return fmt.Errorf("report a status on %s: GitHub would refuse %+v", ref, report)
	}
	report.Context = cmp.Or(report.Context, "default")
	s := &status{Status: report, id: r.server.newID(), repo: r, commit: commit, created: r.server.now()}
	r.statuses = append(r.statuses, s)
	return s.announce(by)
}

func (s *status) announce(by *User) error {
	r := s.repo
	commit, err := r.renderCommit(s.commit)
	if err != nil {
		return err
	}
	refs, err := r.git.Refs()
	if err != nil {
		return err
	}
	branches := []object{}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && refs[ref] == s.commit {
			branches = append(branches, object{
				"name": name, "commit": object{"sha": s.commit, "url": commit["url"]}, "protected": r.isProtected(name),
			})
		}
	}
	r.emit("status", by, merge(s.render(), object{"sha": s.commit, "name": r.fullName(), "commit": commit, "branches": branches}))
	return nil
}

// render gives what the webhook and the combined status share.
func (s *status) render() object {
	return object{
		"id": s.id, "state": s.State, "context": s.Context, "description": orNull(s.Description), "target_url": orNull(s.TargetURL),
		"created_at": stamp(s.created), "updated_at": stamp(s.created),
	}
}

func getCombinedStatus(c *call) error {
	commit := c.repo.git.Resolve(c.params["ref"], "commit")
	if commit == "" {
		return errNotFound
	}
	var latest []*status
	contexts, states := map[string]bool{}, map[string]bool{}
	for _, s := range slices.Backward(c.repo.statuses) {
		if context := strings.ToLower(s.Context); s.commit == commit && !contexts[context] {
			contexts[context], states[s.State] = true, true
			latest = append(latest, s)
		}
	}
	state := "success"
	if states["error"] || states["failure"] {
		state = "failure"
	} else if states["pending"] || len(latest) == 0 {
		state = "pending"
	}
	listed := each(pageOf(c, latest), func(s *status) object {
		return merge(s.render(), object{"node_id": nodeID("SC", s.id), "url": c.repo.url("/statuses/%s", commit), "avatar_url": nil})
	})
	return c.ok(object{
		"state": state, "sha": commit, "total_count": len(latest), "statuses": listed, "repository": c.repo.render(),
		"commit_url": c.repo.url("/commits/%s", commit), "url": c.repo.url("/commits/%s/status", commit),
	})
}
