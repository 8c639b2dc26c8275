package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
)

// sampleBranch stands for the branches that jobs push.
const sampleBranch = "errand/1-sample"

func checkRepositories(
	ctx context.Context, cfg *config.Config, client *github.App, repos []github.RepoInfo, only []string, report Report,
) {
	for _, name := range only {
		if strings.Count(name, "/") != 1 {
			report.fail(name, "this is not a repository's full name", "write it as OWNER/REPO")
		} else if !slices.ContainsFunc(repos, func(info github.RepoInfo) bool { return strings.EqualFold(info.String(), name) }) {
			report.fail(name, "the App is not installed on it", "check the spelling, or add it to the App's installation")
		}
	}
	ceiling, ceilingErr := app.Ceiling(cfg) // checkSettings has reported a failure
	for _, info := range repos {
		chosen := slices.ContainsFunc(only, func(name string) bool { return strings.EqualFold(info.String(), name) })
		if ctx.Err() != nil || !chosen && (len(only) > 0 || info.Archived) {
			continue
		}
		r := repository{client.Repo(info.RepoRef), info, report, app.ProfileRules(cfg)}
		var rules policy.Policy
		if ceilingErr == nil {
			rules = r.checkPolicy(ctx, ceiling(info.String()))
		}
		base := cmp.Or(rules.Base, info.DefaultBranch)
		r.checkFeatures()
		r.checkProtection(ctx, base, slices.ContainsFunc(rules.Automations, func(a job.Automation) bool { return a.Do.Spec().ChecksOnly }))
		r.checkBaseWorkflows(ctx, base)
		r.checkOwnBranches(ctx)
		r.checkCI(ctx)
	}
}

type repository struct {
	client *github.Repo
	github.RepoInfo
	report   Report
	profiles settings.Settings
}

// checkPolicy returns what the repository's own file says, if it has one that is valid.
func (r repository) checkPolicy(ctx context.Context, ceiling policy.Ceiling) policy.Policy {
	files, err := r.client.Folder(ctx, r.DefaultBranch, ".github")
	files = slices.DeleteFunc(files, func(f github.File) bool { return f.Name != "errand.yml" && f.Name != "errand.yaml" })
	var content []byte
	if err == nil && len(files) == 1 {
		content, err = r.client.ReadFile(ctx, files[0])
	}
	switch {
	case err != nil:
		r.report.failCall(r.String(), err)
	case len(files) == 0:
		r.report.pass(r.String(), "it has no .github/errand.yml, so its commands are detected")
		r.checkProfile("")
	case len(files) > 1:
		r.report.fail(r.String(), "it has both .github/errand.yml and .github/errand.yaml", "keep only one of the two")
	case files[0].Mode == github.ModeSymlink:
		r.report.skip(r.String(), ".github/"+files[0].Name+" is a link", "run `errand config check` on it in a clone")
	default:
		rules, err := policy.Parse(".github/"+files[0].Name, content, ceiling, jobs.Ecosystems())
		if err == nil {
			for _, mistake := range rules.Refused {
				r.report.fail(r.String(), fmt.Sprintf("an automation is refused at %s:%d: %s", mistake.File, mistake.Line, mistake.Problem), mistake.Fix)
			}
			if len(rules.Refused) == 0 {
				r.report.pass(r.String(), "%s is valid", rules.File)
			}
			r.checkProfile(rules.Profile)
			return *rules
		}
		detail, fix := err.Error(), "correct the file"
		if mistake, ok := errors.AsType[*policy.Error](err); ok {
			detail, fix = fmt.Sprintf("%s:%d: %s", mistake.File, max(1, mistake.Line), mistake.Problem), mistake.Fix
		}
		r.report.fail(r.String(), "every job will stop at "+detail, fix)
	}
	return policy.Policy{}
}

func (r repository) checkProtection(ctx context.Context, branch string, provesPulls bool) {
	rules, err := r.client.BranchRules(ctx, branch)
	if slices.Contains(rules.RequiredChecks, job.ProofCheck) && !provesPulls {
		r.report.warn(r.String(),
			branch+" requires the check "+job.ProofCheck+", so a pull request of a person's waits until someone comments `/errand check`",
			"unless the organisation has one, add an automation {on: pull_request, do: check}, or take it out of the required checks at "+r.URL+"/settings/rules")
	}
	switch {
	case err != nil:
		r.report.failCall(r.String(), err)
	case rules.ReviewRequired:
		r.report.pass(r.String(), "%s changes only with a review", branch)
	case rules.ClassicHidden:
		r.report.skip(r.String(), branch+" has classic protection, whose settings the App may not read",
			"see that it requires an approval at "+r.URL+"/settings/branches")
	default:
		r.report.warn(r.String(), branch+" can change without a review. Errand never pushes there, but its key could",
			"if your plan has rulesets, require a pull request with an approval at "+r.URL+"/settings/rules")
	}
}

func (r repository) checkFeatures() {
	if r.PullsOff {
		r.report.warn(r.String(), "pull requests are switched off, so its issues can only ask for changes to other repositories",
			"if it is more than a tracker, switch them on at "+r.URL+"/settings")
	}
	if r.IssuesOff {
		r.report.warn(r.String(), "issues are switched off, so there is none to label", "switch them on at "+r.URL+"/settings")
	}
}

// checkBaseWorkflows looks for workflows that GitHub would count as changed by every new branch from the base.
func (r repository) checkBaseWorkflows(ctx context.Context, base string) {
	if base == r.DefaultBranch {
		return
	}
	onBase, baseErr := r.client.Folder(ctx, base, ci.WorkflowFolder)
	usual, err := r.client.Folder(ctx, r.DefaultBranch, ci.WorkflowFolder)
	if err := cmp.Or(baseErr, err); err != nil {
		r.report.failCall(r.String(), err)
		return
	}
	i := slices.IndexFunc(onBase, func(file github.File) bool { return !slices.Contains(usual, file) })
	if i < 0 {
		return
	}
	if _, err := r.client.GitToken(ctx, github.WriteWorkflows); errors.Is(err, github.ErrPermission) {
		r.report.warn(r.String(),
			fmt.Sprintf("the workflow %s on the base %s is not as on %s, so GitHub may refuse every new branch", onBase[i].Name, base, r.DefaultBranch),
			"give the App the workflows permission, or keep the workflows of the two branches the same")
	} else if err != nil {
		r.report.failCall(r.String(), err)
	}
}

func (r repository) checkOwnBranches(ctx context.Context) {
	rules, err := r.client.BranchRules(ctx, sampleBranch)
	if err != nil {
		r.report.failCall(r.String(), err)
	} else if rules.ReviewRequired || slices.Contains(rules.Other, "creation") || slices.Contains(rules.Other, "update") {
		r.report.warn(r.String(), "a ruleset restricts pushes to errand/ branches",
			"exclude errand/** from it at "+r.URL+"/settings/rules")
	}
}
