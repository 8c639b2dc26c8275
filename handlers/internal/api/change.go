package api

import (
	"net/http"
	"strings"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

type words struct {
	Text string `json:"text"`
}

// Submit opens an issue and queues its job.
func Submit(c Call) (any, error) {
	var request jobs.Request
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	record, created, err := c.client.Submit(c.Context(), request)
	if err != nil {
		return nil, err
	}
	detail, err := c.client.Describe(c.Context(), record.Job.ID)
	if !created {
		return detail, err
	}
	return c.created(detail, err)
}

// Answer replies to a job's question.
func Answer(c Call) (any, error) {
	var body words
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if strings.TrimSpace(body.Text) == "" {
		return nil, invalid("the answer is empty: put it in `text`, or take the job's assumption with /continue")
	}
	return c.do(command.Answer{Text: body.Text})
}

// Instruct passes words to a live job.
func Instruct(c Call) (any, error) {
	var body words
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return c.do(command.Instruct{Text: body.Text})
}

// Ask puts a question to the agent of a job's thread.
func Ask(c Call) (any, error) {
	var body words
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return c.do(command.Ask{Text: body.Text})
}

// Plain returns the operation for a command that takes no argument.
func Plain(what command.Command) Operation {
	return func(c Call) (any, error) {
		if err := c.decode(&struct{}{}); err != nil {
			return nil, err
		}
		return c.do(what)
	}
}

// Grant allows a job a host or a budget.
func Grant(c Call) (any, error) {
	var body struct {
		Host *string  `json:"host"`
		USD  *float64 `json:"budget_usd"`
	}
	switch err := c.decode(&body); {
	case err != nil:
		return nil, err
	case (body.Host == nil) == (body.USD == nil):
		return nil, invalid("a grant is one thing: give either `host` or `budget_usd`")
	case body.Host != nil:
		return c.do(command.Allow{Host: *body.Host})
	}
	return c.do(command.Budget{USD: *body.USD})
}

// Retry queues a job that goes on from a stopped one.
func Retry(c Call) (any, error) {
	var body words
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return c.created(c.do(command.Retry{Instruction: body.Text}))
}

// do carries out a command on the job in the path, and returns the job that has the result.
func (c Call) do(what command.Command) (jobs.Detail, error) {
	return c.client.Steer(c.Context(), c.id(), what)
}

// created is the reply for a new job.
func (c Call) created(detail jobs.Detail, err error) (any, error) {
	if err == nil {
		c.replyHeader.Set("Location", "/api/v1/jobs/"+detail.ID)
	}
	return reply{http.StatusCreated, detail}, err
}
