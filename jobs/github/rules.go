package github

import (
	"context"
	"errors"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v66/github"
)

// Rules is what a branch demands, from rulesets and classic protection together.
type Rules struct {
	SignaturesRequired bool
	ReviewRequired     bool // a person must approve before a merge
	// ClassicHidden means that the branch has classic protection whose settings the App may not read, so either of
	// the above may be required although it is false here.
	ClassicHidden bool
	// RequiredChecks names the checks that must pass before a merge.
	RequiredChecks []string
	Other          []string // the types of all other rules, known to us or not
}

// wireRule is our own because go-github fails on a type of rule that it does not know.
type wireRule struct {
	Type       string `json:"type"`
	Parameters struct {
		Approvals  int                        `json:"required_approving_review_count"`
		CodeOwners bool                       `json:"require_code_owner_review"`
		LastPush   bool                       `json:"require_last_push_approval"`
		Checks     []struct{ Context string } `json:"required_status_checks"`
	} `json:"parameters"`
}

// BranchRules reads the rules of a branch, which need not exist yet.
func (r *Repo) BranchRules(ctx context.Context, branch string) (Rules, error) {
	req := request{op: "read the branch rules", path: "/rules/branches/" + url.PathEscape(branch), oftenRefused: true}
	active, err := list(ctx, r.send, req, same[wireRule])
	if err != nil && !hasNone(err) {
		return Rules{}, err
	}
	var rules Rules
	for _, rule := range active {
		switch needs := rule.Parameters; {
		case rule.Type == "required_signatures":
			rules.SignaturesRequired = true
		case rule.Type == "pull_request":
			rules.ReviewRequired = rules.ReviewRequired || needs.Approvals > 0 || needs.CodeOwners || needs.LastPush
		case rule.Type == "required_status_checks":
			for _, check := range needs.Checks {
				rules.RequiredChecks = append(rules.RequiredChecks, check.Context)
			}
		case !slices.Contains(rules.Other, rule.Type):
			rules.Other = append(rules.Other, rule.Type)
		}
	}
	if err := r.addClassicProtection(ctx, branch, &rules); err != nil && !hasNone(err) {
		return rules, err
	}
	return rules, nil
}

// hasNone reports whether err only means that no rules can apply: a free plan, an old server or a new branch.
func hasNone(err error) bool { return errors.Is(err, ErrPlan) || errors.Is(err, ErrNotFound) }

func (r *Repo) addClassicProtection(ctx context.Context, branch string, rules *Rules) error {
	var summary struct {
		Protected  bool `json:"protected"` // also true under a ruleset
		Protection struct {
			Enabled *bool                       `json:"enabled"`
			Checks  struct{ Contexts []string } `json:"required_status_checks"`
		} `json:"protection"`
	}
	req := request{
		op: "read the branch protection", needs: permissions{contents: read},
		path: "/branches/" + url.PathEscape(branch), into: &summary, oftenRefused: true,
	}
	if err := r.do(ctx, req); err != nil {
		return err
	}
	if enabled := summary.Protection.Enabled; !summary.Protected || enabled != nil && !*enabled {
		return nil
	}
	rules.RequiredChecks = append(rules.RequiredChecks, summary.Protection.Checks.Contexts...)
	// The manifest does not ask for this permission, but an operator may have added it.
	req.needs = permissions{administration: read}
	req.path += "/protection"
	classic, err := one(ctx, r.send, req, same[gh.Protection])
	if errors.Is(err, ErrPermission) {
		rules.ClassicHidden = true
		return nil
	}
	rules.SignaturesRequired = rules.SignaturesRequired || classic.GetRequiredSignatures().GetEnabled()
	if reviews := classic.RequiredPullRequestReviews; reviews != nil {
		rules.ReviewRequired = rules.ReviewRequired || reviews.RequiredApprovingReviewCount > 0 ||
			reviews.RequireCodeOwnerReviews || reviews.RequireLastPushApproval
	}
	return err
}
