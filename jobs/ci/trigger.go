package ci

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

var (
	// onBranch are the events whose workflows run on a branch's own code. A workflow_run has what such a one left.
	onBranch = []string{
		"pull_request", "push", "create", "pull_request_review", "pull_request_review_comment", "deployment",
		"deployment_status", "workflow_run",
	}
	// aboutBranch run the default branch's code, unless they fetch other code.
	aboutBranch = []string{"pull_request_target", "issue_comment", "check_run", "check_suite", "status"}

	fetchesCode = regexp.MustCompile(`(?i)\nref: .*\$|head[._](sha|ref|branch)|refs/pull/|merge_commit|pr (checkout|diff)|` +
		`\bgit\b.* (fetch|pull|checkout|switch|clone)\b|checkout[-_](pr|pull)|download-artifact|run download|(diff|patch)_url`)
)

// triggers returns the workflow's events by which a job may come to run the branch's code.
func (w workflow) triggers(branch string, jobFetches bool) []string {
	events := slices.Clone(onBranch)
	if jobFetches {
		events = append(events, aboutBranch...)
	}
	filters, _ := w.On.(map[string]any)
	return slices.DeleteFunc(events, func(event string) bool {
		filter, listed := filters[event]
		return !listed && !slices.Contains(texts(w.On), event) || event == "push" && !covers(filter, branch)
	})
}

// contextOf returns what a condition can know of an event that concerns the branch.
func contextOf(event, branch string) expression.Context {
	context := expression.Context{"github.event_name": event}
	switch event {
	case "push", "create":
		context["github.ref"] = "refs/heads/" + branch
		context["github.ref_name"] = branch
		context["github.ref_type"] = "branch"
		context["github.head_ref"] = ""
	case "pull_request":
		context["github.ref"] = "refs/pull/1/merge"
		fallthrough
	case "pull_request_target":
		context["github.head_ref"] = branch
		context["github.event.pull_request.head.ref"] = branch
	}
	return context
}

func covers(pushFilter any, branch string) bool {
	filter, _ := pushFilter.(map[string]any)
	switch {
	case filter["branches"] != nil:
		return matches(texts(filter["branches"]), branch) != expression.No
	case filter["branches-ignore"] != nil:
		return matches(texts(filter["branches-ignore"]), branch) != expression.Yes
	}
	return filter["tags"] == nil && filter["tags-ignore"] == nil
}

// GitHub's filters keep ?, +, [] and \ as regular expressions have them.
var filterSyntax = strings.NewReplacer(
	"**/", "(.*/)?", "**", ".*", "*", "[^/]*", ".", `\.`, "(", `\(`, ")", `\)`, "|", `\|`, "$", `\$`, "{", `\{`)

// matches lets the last pattern that matches decide.
func matches(patterns []string, branch string) expression.Truth {
	result := expression.No
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		hit, err := regexp.MatchString("^"+filterSyntax.Replace(pattern)+"$", branch)
		if err != nil {
			return expression.Maybe
		} else if hit {
			result = expression.Is(!negated)
		}
	}
	return result
}

// overridesNeeds finds the functions with which a job runs although one that it needs was skipped.
var overridesNeeds = regexp.MustCompile(`(?i)\b(always|cancelled|failure|success)\s*\(`)

// skipped reports whether a job is sure not to run. It follows needs, since a job is skipped when one that it needs
// is. Known has the answers so far, which also ends a cycle.
func (w workflow) skipped(id string, context expression.Context, known map[string]bool) bool {
	if answer, seen := known[id]; seen {
		return answer
	}
	known[id] = false
	condition := w.condition(id)
	known[id] = context.Condition(condition) == expression.No || !overridesNeeds.MatchString(condition) &&
		slices.ContainsFunc(texts(w.Jobs[id]["needs"]), func(needed string) bool { return w.skipped(needed, context, known) })
	return known[id]
}
