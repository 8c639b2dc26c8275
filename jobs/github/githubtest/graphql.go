package githubtest

import (
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/graphql"
)

// draftAfter holds the mutations that the stand-in implements, and what each makes of a pull request.
var draftAfter = map[string]bool{"markPullRequestReadyForReview": false, "convertPullRequestToDraft": true}

type graphQLError struct {
	Type    string   `json:"type,omitempty"`
	Path    []string `json:"path,omitempty"`
	Message string   `json:"message"`
}

// graphQLReply comes with status 200, whether or not it has errors.
type graphQLReply struct {
	Data   object         `json:"data,omitempty"`
	Errors []graphQLError `json:"errors,omitempty"`
}

func (c *call) serveGraphQL() (err error) {
	if c.token, err = c.liveToken(c.credential()); err != nil {
		return err
	}
	var body struct {
		Query         string `json:"query"`
		Variables     object `json:"variables"`
		OperationName string `json:"operationName"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	answer := c.mutate
	if strings.HasPrefix(body.Query, "query") {
		answer = c.lookUp
	}
	reply, err := answer(body.Query, body.Variables)
	if err != nil {
		c.complain("%v", err)
		reply.Errors = []graphQLError{{Message: err.Error()}}
	}
	return c.ok(reply)
}

// mutate returns an error for a query that is malformed or beyond the stand-in.
func (c *call) mutate(query string, variables object) (graphQLReply, error) {
	field, err := graphql.ParseMutation(query, variables)
	if err != nil {
		return graphQLReply{}, err
	}
	draft, known := draftAfter[field.Name]
	if !known {
		return graphQLReply{}, fmt.Errorf("unknown mutation %q", field.Name)
	}
	input, _ := field.Arguments["input"].(object)
	id, ok := input["pullRequestId"].(string)
	if !ok {
		return graphQLReply{}, fmt.Errorf("%s needs input.pullRequestId", field.Name)
	}

	p, failure := c.pullToMutate(id, draft)
	if p == nil {
		failure.Path = []string{field.Alias}
		return graphQLReply{Data: object{field.Alias: nil}, Errors: []graphQLError{failure}}, nil
	}
	result, err := field.Select(object{
		"clientMutationId": input["clientMutationId"],
		"pullRequest": object{
			"id": id, "number": p.Number, "url": p.htmlURL(), "state": strings.ToUpper(p.state()), "isDraft": draft,
		},
	})
	if err != nil {
		return graphQLReply{}, err
	}
	p.setDraft(c.app.bot, draft)
	return graphQLReply{Data: object{field.Alias: result}}, nil
}

// pullToMutate returns the pull request, or nil and the reason.
func (c *call) pullToMutate(id string, draft bool) (*Pull, graphQLError) {
	var visible []*Pull
	for _, repo := range where(c.repos, func(r *Repo) bool { return !r.private || c.token.covers(r) }) {
		visible = append(visible, repo.pulls()...)
	}
	p := find(visible, func(p *Pull) bool { return p.nodeID() == id })
	switch {
	case p == nil:
		message := "Could not resolve to a node with the global id of '" + id + "'"
		return nil, graphQLError{Type: "NOT_FOUND", Message: message}
	case !c.token.covers(p.repo), !c.token.may(writes("pull_requests")), !c.token.may(writes("contents")):
		return nil, graphQLError{Type: "FORBIDDEN", Message: errNotAccessible.Error()}
	case !p.isOpen():
		return nil, graphQLError{Type: "UNPROCESSABLE", Message: "Pull request is closed"}
	case draft && p.repo.noDrafts:
		return nil, graphQLError{Type: "UNPROCESSABLE", Message: noDraftsMessage}
	}
	return p, graphQLError{}
}
