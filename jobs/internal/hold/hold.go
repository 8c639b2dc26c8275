// Package hold keeps code that an outsider may have chosen away from a CI that has secrets.
//
// A change is held if someone without write access had a say in the thread, and the repository's CI would run Errand's
// branch with a secret, or may. Nothing is pushed then. The diff is posted as comments, which start no CI, and a
// maintainer approves that diff and no other.
package hold

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Push is a change that is about to go to a branch.
type Push struct {
	GitHub *github.Repo
	Git    *worktree.Repo
	Branch string
	Work   job.Work
	// Tips fetches the default branch and the base as they are now, since the job may have begun days ago.
	Tips func(context.Context) ([]string, error)
}

// Reasons returns who steered a push and what CI would give it. It must be held unless the second list is empty.
// Origin is the repository of the thread's issue.
func Reasons(ctx context.Context, record *job.Record, origin *github.Repo, push Push) (outsiders, exposures []string, err error) {
	outsiders = record.Thread.Steerers()
	if len(outsiders) == 0 {
		// Looking further takes several calls to GitHub, which a repository with no CI files is spared.
		files, err := push.ciFiles(ctx, push.Work.Head)
		if err != nil || len(files) == 0 {
			return nil, nil, err
		}
		outsiders, err = unnotedOutsiders(ctx, record, origin, push.GitHub)
		if err != nil || len(outsiders) == 0 {
			return nil, nil, err
		}
	}
	found, err := push.exposures(ctx)
	for _, exposure := range found {
		exposures = append(exposures, exposure.String())
	}
	slices.Sort(exposures)
	return outsiders, slices.Compact(exposures), err
}

// exposures reads three commits: a push runs the head's workflows, a pull request also the base's, and other events
// those of the default branch.
func (p Push) exposures(ctx context.Context) ([]ci.Exposure, error) {
	tips, err := p.Tips(ctx)
	if err != nil {
		return nil, err
	}
	mayWrite, err := p.GitHub.WorkflowTokenMayWrite(ctx)
	if mayPass(err) {
		return nil, err
	}
	setting := ci.Setting{Branch: p.Branch, TokenMayWrite: mayWrite || err != nil}
	var all []ci.Exposure
	for _, commit := range slices.Compact(append(slices.Clone(tips), p.Work.Head)) {
		found, err := p.inFiles(ctx, commit, setting)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(all) > 0 {
		return all, nil
	}
	// A system may be set up with no file, or one that is not known here. A new tip may have no results yet.
	return p.inResults(ctx, append(tips, p.Work.Base, p.Work.RemoteHead))
}

func (p Push) ciFiles(ctx context.Context, commit string) (files []string, err error) {
	err = p.Git.EachFile(ctx, commit, func(file worktree.File) {
		if ci.IsWorkflow(file.Path) || ci.IsOtherSystem(file.Path) {
			files = append(files, file.Path)
		}
	})
	return files, err
}

func (p Push) inFiles(ctx context.Context, commit string, setting ci.Setting) ([]ci.Exposure, error) {
	files, err := p.ciFiles(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree, err := p.Git.FS(commit)
	if err != nil {
		return nil, err
	}
	var others []ci.Exposure
	workflows := map[string][]byte{}
	for _, file := range files {
		if ci.IsWorkflow(file) {
			workflows[file] = ci.Read(tree, file)
		} else {
			others = append(others, ci.Exposure{Source: file, Certainty: ci.OtherSystem})
		}
	}
	return append(ci.Workflows(workflows, setting), others...), nil
}

// inResults finds the other systems that have reported on any of the commits.
func (p Push) inResults(ctx context.Context, commits []string) (found []ci.Exposure, _ error) {
	slices.Sort(commits)
	for _, commit := range slices.Compact(commits) {
		if commit == "" {
			continue
		}
		results, err := p.GitHub.CIResults(ctx, commit)
		if mayPass(err) {
			return nil, err
		} else if err != nil {
			results = []github.CIResult{{Name: "that GitHub would not show"}}
		}
		for _, result := range results {
			if !result.HasLog { // only GitHub Actions has one
				found = append(found, ci.Exposure{Source: "the result " + result.Name, Certainty: ci.OtherSystem})
			}
		}
	}
	return found, nil
}

// mayPass reports whether an error is one to try again after, as opposed to none or to GitHub's lasting refusal.
func mayPass(err error) bool {
	_, passes := github.Retry(err)
	return passes || err != nil && !retry.FromGitHub(err)
}
