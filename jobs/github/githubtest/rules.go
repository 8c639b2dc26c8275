package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

const maxFileBytes = 100 << 20

// Rule is a rule of a ruleset. Any type is listed; required_signatures and pull_request are also enforced.
type Rule struct {
	Branches   string // a glob, in which ** matches any branch
	Type       string
	Parameters any // sent as JSON
}

// RequireSignatures keeps the App from adding unverified commits to the branches.
func RequireSignatures(branches string) Rule {
	return Rule{Branches: branches, Type: "required_signatures"}
}

// RequireReviews lets the branches change only through pull requests with that many approvals.
func RequireReviews(branches string, approvals int) Rule {
	return Rule{Branches: branches, Type: "pull_request", Parameters: merge(
		object{"required_approving_review_count": approvals},
		fields(false, "dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval",
			"required_review_thread_resolution"),
	)}
}

// RequireCheck lets nothing be merged into the branches until the check has passed. It is only listed.
func RequireCheck(branches, name string) Rule {
	return Rule{Branches: branches, Type: "required_status_checks", Parameters: object{
		"required_status_checks": []object{{"context": name}}, "strict_required_status_checks_policy": false,
	}}
}

// MergeQueue has pull requests into the branches merged through a queue. It is only listed: see Pull.Enqueue.
func MergeQueue(branches string) Rule { return Rule{Branches: branches, Type: "merge_queue"} }

// Enqueue puts the pull request in the merge queue, which closes its branch to the App's pushes.
func (p *Pull) Enqueue() {
	defer p.server.change()()
	p.queued = true
}

// SeeSecretIn has push protection refuse the App's changes to a file.
func (r *Repo) SeeSecretIn(path string) {
	defer r.server.change()()
	r.secretPaths = append(r.secretPaths, path)
}

// UnfamiliarRule is a rule that GitHub has, of a type that is newer than common client libraries.
func UnfamiliarRule(branches string) Rule {
	return Rule{Branches: branches, Type: "copilot_code_review"}
}

// SetRules replaces the repository's rules.
func (r *Repo) SetRules(rules ...Rule) {
	defer r.server.change()()
	r.rules = slices.Clone(rules)
}

// Protect gives a branch classic protection: it shows among no rules, and the App cannot push to it.
func (r *Repo) Protect(branch string) {
	defer r.server.change()()
	r.protected = append(r.protected, branch)
}

func (r *Repo) rulesFor(branch string) []Rule {
	return where(r.rules, func(rule Rule) bool { return doublestar.MatchUnvalidated(rule.Branches, branch) })
}

func (r *Repo) isProtected(branch string) bool {
	return slices.Contains(r.protected, branch) || len(r.rulesFor(branch)) > 0
}

// rejection is why the App may not move a ref, in the words of a push and of the REST API.
type rejection struct {
	reason, detail string
	rest           *refusal
}

// vet judges the App's change to a ref, in a view of the repository that has its objects. Nil means yes.
func (r *Repo) vet(view bare.Repo, t *token, update bare.Update) (*rejection, error) {
	var novelty bare.Novelty
	if update.New != bare.Zero {
		var err error
		if novelty, err = view.Novelty(update.New, maxFileBytes); err != nil {
			return nil, err
		}
	}
	if len(novelty.TooBig) > 0 {
		detail := fmt.Sprintf("error: File %s exceeds GitHub's file size limit of 100.00 MB\n"+
			"error: GH001: Large files detected.\n", novelty.TooBig[0])
		return &rejection{reason: "pre-receive hook declined", detail: detail, rest: unprocessable("%s", detail)}, nil
	}
	if rejected, err := r.vetWorkflows(view, t, update, novelty.Paths); rejected != nil || err != nil {
		return rejected, err
	}
	if slices.ContainsFunc(novelty.Paths, func(path string) bool { return slices.Contains(r.secretPaths, path) }) {
		return violation(update.Ref, "GITHUB PUSH PROTECTION\n    Resolve the following violations before pushing again\n\n"+
			"    - Push cannot contain secrets"), nil
	}
	branch, isBranch := strings.CutPrefix(update.Ref, "refs/heads/")
	if !isBranch {
		return nil, nil
	}
	queued := slices.ContainsFunc(r.openPulls(), func(p *Pull) bool { return p.queued && p.headRepo == r && p.head == branch })
	if queued || slices.Contains(r.protected, branch) {
		message := "Protected branch update failed for " + update.Ref + "."
		if queued {
			message += "\n\n- A pull request for this branch has been added to a merge queue. Branches that\n" +
				"  are queued for merging cannot be updated. To modify this branch, dequeue the\n  associated pull request."
		}
		return &rejection{
			reason: "protected branch hook declined", detail: "error: GH006: " + message + "\n",
			rest: unprocessable("%s", message),
		}, nil
	}
	unsigned := slices.ContainsFunc(novelty.Commits, func(id string) bool { return !r.server.signed[id] })
	for _, rule := range r.rulesFor(branch) {
		switch {
		case rule.Type == "required_signatures" && unsigned:
			return violation(update.Ref, "Commits must have verified signatures."), nil
		case rule.Type == "pull_request" && update.Old != bare.Zero:
			return violation(update.Ref, "Changes must be made through a pull request."), nil
		}
	}
	return nil, nil
}

func violation(ref, rule string) *rejection {
	return &rejection{
		reason: "push declined due to repository rule violations",
		detail: fmt.Sprintf("error: GH013: Repository rule violations found for %s.\n\n- %s\n\n", ref, rule),
		rest:   unprocessable("Repository rule violations found\n\n%s\n\n", rule),
	}
}

func listRules(c *call) error {
	if c.repo.freePlan && c.repo.private {
		return refuse(http.StatusForbidden, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
	}
	return sendPage(c, c.repo.rulesFor(c.params["branch"]), func(rule Rule) object {
		return merge(
			object{"type": rule.Type, "ruleset_source_type": "Repository", "ruleset_source": c.repo.fullName(), "ruleset_id": 1},
			unlessZero("parameters", rule.Parameters),
		)
	})
}

func getBranch(c *call) error {
	name := c.params["branch"]
	head := c.repo.git.Branch(name)
	if head == "" {
		return refuse(http.StatusNotFound, "Branch not found")
	}
	commit, err := c.repo.renderCommit(head)
	if err != nil {
		return err
	}
	return c.ok(object{
		"name": name, "commit": commit, "protected": c.repo.isProtected(name),
		"protection":     object{"enabled": slices.Contains(c.repo.protected, name)},
		"protection_url": c.repo.url("/branches/%s/protection", name),
		"_links":         object{"self": c.repo.url("/branches/%s", name), "html": c.repo.htmlURL() + "/tree/" + name},
	})
}
