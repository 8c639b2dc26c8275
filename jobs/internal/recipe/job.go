package recipe

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/actions"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// job is one of a workflow, with the meaning of its calls.
type job struct {
	actions.Job
	steps []step
}

// copilotFile has the steps that prepare a machine for GitHub's own agent.
const copilotFile = "copilot-setup-steps"

var (
	plainName = regexp.MustCompile(`(?i)^(?:(?:run[-_])?(?:unit[-_]?)?tests?|unit|build|ci|main|linux|ubuntu|build[-_](?:and[-_])?test)$`)
	sideName  = regexp.MustCompile(`(?i)cov|integration|race|compat|example|codeql|sonar`)
	sendsName = regexp.MustCompile(`(?i)release|publish|deploy`)
)

func (j *job) names() string { return path.Base(j.File) + " " + j.ID + " " + j.Title }

func (j *job) isStandIn() bool {
	return strings.HasPrefix(path.Base(j.File), copilotFile+".") || j.ID == devContainerID
}

// isSpecial reports whether a job is there for something other than checking a change in the ordinary way.
func (j *job) isSpecial() bool {
	return !j.OnChanges || j.Unusual || j.isStandIn() || actions.Rare.MatchString(j.names()) || sendsName.MatchString(j.ID) ||
		strings.Contains(j.names(), "autofix")
}

func (j *job) onPreview() bool {
	return slices.ContainsFunc(j.Steps, func(s actions.Step) bool { return channel.MatchString(cmp.Or(s.With["toolchain"], s.Ref)) })
}

// doubt orders the jobs, the likeliest to be the ordinary one first.
func (j *job) doubt() int {
	tests := slices.DeleteFunc(slices.Clone(j.steps), func(s step) bool { return s.Purpose != ecosystem.Test })
	return weight(16, j.isSpecial()) +
		weight(4, j.onPreview() || sendsName.MatchString(j.names())) +
		weight(4, !slices.ContainsFunc(tests, func(s step) bool { return !s.Partial })) +
		weight(2, sideName.MatchString(j.names())) +
		weight(1, !plainName.MatchString(j.ID)) +
		weight(1, j.Doubtful)
}

func weight(n int, applies bool) int {
	if applies {
		return n
	}
	return 0
}

// jobFor returns the job that tests a project, or else what stands in for one, or nil.
func (f *finder) jobFor(p *project) *job {
	for _, j := range f.jobs {
		if !j.isSpecial() && j.tests(f, p) >= 0 {
			return j
		}
	}
	if standIns := f.standIns(); len(standIns) > 0 {
		return standIns[0]
	}
	// A job's name may only seem special, but a leg that tries something rare is no guide.
	for _, j := range f.jobs {
		if !j.Unusual && !actions.Rare.MatchString(j.ID) && j.tests(f, p) >= 0 {
			return j
		}
	}
	return nil
}

// standIns are Copilot's set-up steps, and then the development container.
func (f *finder) standIns() []*job {
	jobs := slices.DeleteFunc(slices.Clone(f.jobs), func(j *job) bool { return !j.isStandIn() })
	slices.SortStableFunc(jobs, func(a, b *job) int { return weight(1, a.ID == devContainerID) - weight(1, b.ID == devContainerID) })
	return jobs
}

// tests returns the index of the last step that tests a project, or -1. One that no ecosystem could read counts only
// in a job that has no other, since it may be for any project in its folder.
func (j *job) tests(f *finder, p *project) int {
	own, unread, others := -1, -1, false
	for i, s := range j.steps {
		switch {
		case s.Purpose != ecosystem.Test:
		case s.ecosystem == nil && s.folder.Dir() == p.Folder.Dir():
			unread = i
		case s.ecosystem == p.Ecosystem && f.owner(p.Ecosystem, s.dir) == p:
			own = i
		case s.ecosystem != nil && f.owner(s.ecosystem, s.dir) != nil:
			others = true
		}
	}
	if own >= 0 || others {
		return own
	}
	return unread
}

// lastTest is the end of the steps that bear on a project's tests. In a stand-in they all do.
func (j *job) lastTest(f *finder, p *project) int {
	if j.isStandIn() {
		return len(j.steps) - 1
	}
	return j.tests(f, p)
}

func (j *job) lastEnv() map[string]string {
	if len(j.Steps) == 0 {
		return nil
	}
	return j.Steps[len(j.Steps)-1].Env
}
