package github

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/errand-bot/errand/templates/markdown"
)

// graphQL sends a query or a mutation whose one variable, $id, names a node.
func graphQL[Data any](ctx context.Context, r *Repo, req request, document, id string) (Data, error) {
	var answer struct {
		Data   Data
		Errors []graphQLError
	}
	req.method = http.MethodPost
	req.path = r.app.config.GraphQLURL
	req.body = map[string]any{"query": document, "variables": map[string]string{"id": id}}
	req.into = &answer
	err := r.do(ctx, req)
	if err == nil && len(answer.Errors) > 0 {
		err = answer.Errors[0].failure(req)
	}
	return answer.Data, err
}

// graphQLError is a failure that GraphQL reports with status 200.
type graphQLError struct{ Type, Message string }

func (g graphQLError) failure(req request) *Error {
	e := &Error{Kind: ErrRejected, Op: req.op, Message: markdown.Clip(maxMessageBytes, g.Message)}
	switch {
	case e.says("draft") && e.says("not supported"):
		e.Kind = ErrNoDrafts
	case strings.HasPrefix(g.Type, "RATE_LIMIT"):
		e.Kind = ErrRateLimited
		e.RetryAt = time.Now().Add(defaultRateLimitWait)
	case g.Type == "FORBIDDEN":
		e.Kind = ErrPermission
		e.Permission = req.needs.String()
	case g.Type == "NOT_FOUND":
		e.Kind = ErrNotFound
	case e.says("something went wrong"):
		e.Kind = ErrTemporary
	}
	return e
}
