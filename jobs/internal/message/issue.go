package message

import (
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// Issue renders the body of the issue that records a request which came by the API, MCP or the command line.
func Issue(request job.Request, description string) (string, error) {
	return templates.Comment("issue", struct {
		job.Request
		Description string
		ByOperator  bool
	}{request, description, request.Requester == job.Operator})
}
