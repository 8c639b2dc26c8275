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
func Submit(c Call) error {
	var request jobs.Request
	if err := c.decode(&request); err != nil {
		return err
	}
	record, created, err := c.client.Submit(c.r.Context(), request)
	switch {
	case err != nil:
		return err
	case created:
		return c.show(http.StatusCreated, record.Job.ID)
	}
	return c.show(http.StatusOK, record.Job.ID)
}

// Answer replies to a job's question.
func Answer(c Call) error {
	var body words
	if err := c.decode(&body); err != nil {
		return err
	}
	if strings.TrimSpace(body.Text) == "" {
		return invalid("the answer is empty: put it in `text`, or take the job's assumption with /continue")
	}
	return c.do(http.StatusOK, command.Answer{Text: body.Text})
}

// Instruct passes words to a live job.
func Instruct(c Call) error {
	var body words
	if err := c.decode(&body); err != nil {
		return err
	}
	return c.do(http.StatusOK, command.Instruct{Text: body.Text})
}

// Plain returns the operation for a command that takes no argument.
func Plain(what command.Command) func(Call) error {
	return func(c Call) error {
		if err := c.decode(&struct{}{}); err != nil {
			return err
		}
		return c.do(http.StatusOK, what)
	}
}

// Grant allows a job a host or a budget.
func Grant(c Call) error {
	var body struct {
		Host *string  `json:"host"`
		USD  *float64 `json:"budget_usd"`
	}
	switch err := c.decode(&body); {
	case err != nil:
		return err
	case (body.Host == nil) == (body.USD == nil):
		return invalid("a grant is one thing: give either `host` or `budget_usd`")
	case body.Host != nil:
		return c.do(http.StatusOK, command.Allow{Host: *body.Host})
	}
	return c.do(http.StatusOK, command.Budget{USD: *body.USD})
}

// Retry queues a job that goes on from a stopped one.
func Retry(c Call) error {
	var body words
	if err := c.decode(&body); err != nil {
		return err
	}
	return c.do(http.StatusCreated, command.Retry{Instruction: body.Text})
}

// do carries out a command on the job in the path, and replies with the job that has the result.
func (c Call) do(status int, what command.Command) error {
	result, err := c.client.Do(c.r.Context(), c.id(), what)
	if err != nil {
		return err
	}
	return c.show(status, result)
}

func (c Call) show(status int, id string) error {
	detail, err := c.client.Describe(c.r.Context(), id)
	if err != nil {
		return err
	}
	if status == http.StatusCreated {
		c.w.Header().Set("Location", "/api/v1/jobs/"+id)
	}
	return c.reply(status, detail)
}
