package githubtest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

const workflowsDir = ".github/workflows/"

// TimeOutWorkflowCheck has the next pushes refused because GitHub could not tell in time whether they change a
// workflow. A token that may change one is not checked. Times may be Always.
func (r *Repo) TimeOutWorkflowCheck(times int) {
	defer r.server.change()()
	r.workflowTimeouts = times
}

// RefuseMergedWorkflows makes a workflow count as changed even if it came into a branch with a merge of commits that
// GitHub has. Reports differ on whether GitHub does that.
func (r *Repo) RefuseMergedWorkflows() {
	defer r.server.change()()
	r.strictWorkflows = true
}

// vetWorkflows judges the paths that new commits change and, as GitHub's users report, those in which a new branch
// differs from the default branch, even if it is only behind.
func (r *Repo) vetWorkflows(view bare.Repo, t *token, update bare.Update, paths []string) (*rejection, error) {
	if t.may(writes("workflows")) || update.New == bare.Zero {
		return nil, nil
	}
	if r.workflowTimeouts != 0 {
		r.workflowTimeouts = max(r.workflowTimeouts-1, Always)
		reason := "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."
		return &rejection{reason: reason, rest: unprocessable("%s", reason)}, nil
	}
	var compared string
	if update.Old == bare.Zero && strings.HasPrefix(update.Ref, "refs/heads/") {
		compared = r.git.Branch(r.defaultBranch)
	} else if update.Old != bare.Zero && r.strictWorkflows {
		compared = update.Old
	}
	if compared != "" {
		written, err := view.Written(compared, update.New, workflowsDir)
		if err != nil {
			return nil, err
		}
		paths = slices.Concat(paths, written)
	}
	if path := cmp.Or(where(paths, func(path string) bool { return strings.HasPrefix(path, workflowsDir) })...); path != "" {
		reason := "refusing to allow a GitHub App to create or update workflow `" + path + "` without `workflows` permission"
		return &rejection{reason: reason, rest: errNotAccessible}, nil
	}
	return nil, nil
}
