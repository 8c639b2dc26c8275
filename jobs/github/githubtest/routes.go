package githubtest

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

const (
	paged  = "page per_page"
	sorted = "sort direction " + paged
)

// routes is the part of the REST API that Errand calls, each with the query parameters that it may have.
// Paths are spelt as in GitHub's description, with R for /repos/{owner}/{repo}.
var routes = sync.OnceValue(func() []*route {
	var (
		readTopics  = reads("issues", "pull_requests")
		writeTopics = writes("issues", "pull_requests")
		readPulls   = reads("pull_requests")
		writePulls  = writes("pull_requests")
	)
	return []*route{
		on("GET /app", asApp, getApp),
		on("GET /app/installations", asApp, listInstallations, paged),
		on("POST /app/installations/{installation_id}/access_tokens", asApp, createToken),
		on("POST /app-manifests/{code}/conversions", access{}, convertManifest),
		on("GET /app/hook/config", asApp, getHookConfig),
		on("GET /app/hook/deliveries", asApp, listDeliveries, "cursor per_page status"),
		on("GET /app/hook/deliveries/{delivery_id}", asApp, getDelivery),
		on("GET R/installation", asApp, getRepoInstallation),
		on("GET /installation/repositories", reads("metadata").withToken(), listInstallationRepos, paged),
		on("GET /user", access{person: true}, getSignedInUser),
		on("GET /users/{username}", reads("metadata"), getUser),

		on("GET R", reads("metadata"), getRepo),
		on("GET R/collaborators/{username}/permission", reads("metadata").withToken(), getPermission),
		on("GET R/activity", reads("contents"), listActivity, "ref per_page"),
		on("GET R/branches/{branch}", reads("contents"), getBranch),
		on("GET R/rules/branches/{branch}", reads("metadata"), listRules, paged),

		on("GET /search/issues", readTopics, searchIssues, "q", paged),
		on("GET R/issues", reads("issues"), listIssues, "state", sorted),
		on("POST R/issues", writes("issues"), createIssue),
		on("GET R/issues/{issue_number}", reads("issues"), getIssue),
		on("PATCH R/issues/{issue_number}", writeTopics, updateIssue),
		on("POST R/issues/{issue_number}/sub_issues", writes("issues"), addSubIssue),
		on("GET R/issues/events", reads("issues"), listRepoEvents, paged),
		on("GET R/issues/{issue_number}/events", readTopics, listIssueEvents, paged),

		on("GET R/issues/comments", readTopics, listRepoComments, sorted),
		on("GET R/issues/{issue_number}/comments", readTopics, listComments, paged),
		on("POST R/issues/{issue_number}/comments", writeTopics, createComment),
		on("GET R/issues/comments/{comment_id}", readTopics, getComment),
		on("PATCH R/issues/comments/{comment_id}", writeTopics, updateComment),
		on("DELETE R/issues/comments/{comment_id}", writeTopics, deleteComment),

		on("DELETE R/labels/{name}", writeTopics, deleteLabel),
		on("POST R/issues/{issue_number}/labels", writeTopics, addLabels),
		on("DELETE R/issues/{issue_number}/labels/{name}", writeTopics, removeLabel),

		on("POST R/issues/{issue_number}/reactions", writes("issues"), reactToIssue),
		on("POST R/issues/comments/{comment_id}/reactions", writes("issues"), reactToComment),

		on("GET R/pulls", readPulls, listPulls, "state head", sorted),
		on("POST R/pulls", writePulls, createPull),
		on("GET R/pulls/{pull_number}", readPulls, getPull),
		on("PATCH R/pulls/{pull_number}", writePulls, updatePull),
		on("GET R/pulls/{pull_number}/files", readPulls, listPullFiles, paged),
		on("POST R/pulls/{pull_number}/requested_reviewers", writePulls, requestReviewers),

		on("GET R/pulls/{pull_number}/reviews", readPulls, listReviews, paged),
		on("POST R/pulls/{pull_number}/reviews", writePulls, createReview),
		on("DELETE R/pulls/comments/{comment_id}", writePulls, deleteReviewComment),
		on("GET R/pulls/{pull_number}/comments", readPulls, listReviewComments, paged),
		on("POST R/pulls/{pull_number}/comments/{comment_id}/replies", writePulls, createReply),

		on("POST R/check-runs", writes("checks"), createCheckRun),
		on("PATCH R/check-runs/{check_run_id}", writes("checks"), updateCheckRun),
		on("GET R/check-runs/{check_run_id}/annotations", reads("checks"), listAnnotations, paged),
		on("GET R/commits/{ref}/check-runs", reads("checks"), listCheckRuns, "check_name filter", paged),
		on("GET R/commits/{ref}/status", reads("statuses"), getCombinedStatus, paged),
		on("GET R/commits/{ref}", reads("contents"), getCommit),
		on("GET R/actions/runs/{run_id}/jobs", reads("actions"), listRunJobs, paged),
		on("GET R/actions/jobs/{job_id}/logs", reads("actions").withToken(), getJobLog),

		on("POST R/git/blobs", writes("contents"), createBlob),
		on("GET R/git/blobs/{file_sha}", reads("contents"), getBlob),
		on("GET R/git/trees/{tree_sha}", reads("contents"), getTree),
		on("POST R/git/trees", writes("contents"), createTree),
		on("POST R/git/commits", writes("contents"), createCommit),
		on("POST R/git/refs", writes("contents"), createRef),
		on("GET R/git/ref/{ref}", reads("contents"), getRef),
		on("GET R/git/matching-refs/{ref}", reads("contents"), listMatchingRefs),
		on("PATCH R/git/refs/{ref}", writes("contents"), updateRef),
	}
})

// Routes lists the REST routes as GitHub's description spells them, such as "GET /repos/{owner}/{repo}".
// Each one below a repository is also served below /repositories/{id}, where GitHub's redirects lead.
func Routes() []string { return each(routes(), func(r *route) string { return r.name }) }

type route struct {
	name    string
	pattern *regexp.Regexp
	access  access
	handle  func(*call) error
	query   []string
}

var (
	placeholder = regexp.MustCompile(`\{\w+\}`)
	repoPrefix  = regexp.MustCompile(`^/repos/[^/]+/[^/]+`)
)

func on(name string, access access, handle func(*call) error, query ...string) *route {
	pattern := placeholder.ReplaceAllStringFunc(name, func(param string) string {
		param = strings.Trim(param, "{}")
		switch {
		case strings.HasSuffix(param, "_id"), strings.HasSuffix(param, "_number"):
			return `(?P<` + param + `>\d+)`
		case param == "ref", param == "branch":
			return `(?P<` + param + `>.+)`
		}
		return `(?P<` + param + `>[^/]+)`
	})
	const repo = ` (?:/repos/(?P<owner>[^/]+)/(?P<repo>[^/]+)|/repositories/(?P<repository_id>\d+))`
	return &route{
		name:    strings.Replace(name, " R", " /repos/{owner}/{repo}", 1),
		pattern: regexp.MustCompile("^" + strings.Replace(pattern, " R", repo, 1) + "$"),
		access:  access, handle: handle, query: strings.Fields(strings.Join(query, " ")),
	}
}

func (c *call) findRoute() {
	for _, route := range routes() {
		values := route.pattern.FindStringSubmatch(c.request.Method + " " + c.path)
		if values == nil {
			continue
		}
		c.route = route
		c.params = map[string]string{}
		for i, name := range route.pattern.SubexpNames() {
			if name != "" && values[i] != "" {
				c.params[name], _ = url.PathUnescape(values[i]) // net/http has checked the escapes
			}
		}
		return
	}
}
