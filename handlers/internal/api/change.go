package api

import (
	"net/http"
	"strings"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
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
	record, created, err := c.door.Submit(c.r.Context(), request)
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
	return c.change(&body, func() error {
		if strings.TrimSpace(body.Text) == "" {
			return invalid("the answer is empty: put it in `text`, or take the job's assumption with /continue")
		}
		return c.door.Answer(c.r.Context(), c.id(), body.Text)
	})
}

// Instruct passes words to a live job.
func Instruct(c Call) error {
	var body words
	return c.change(&body, func() error { return c.door.Instruct(c.r.Context(), c.id(), body.Text) })
}

// Continue ends a job's wait.
func Continue(c Call) error {
	return c.change(&struct{}{}, func() error { return c.door.Continue(c.r.Context(), c.id()) })
}

// Grant allows a job a host or a budget.
func Grant(c Call) error {
	var body struct {
		Host *string  `json:"host"`
		USD  *float64 `json:"budget_usd"`
	}
	return c.change(&body, func() error {
		switch {
		case (body.Host == nil) == (body.USD == nil):
			return invalid("a grant is one thing: give either `host` or `budget_usd`")
		case body.Host != nil:
			return c.door.Grant(c.r.Context(), c.id(), job.Grant{Kind: job.GrantHost, Host: *body.Host})
		}
		return c.door.Grant(c.r.Context(), c.id(), job.Grant{Kind: job.GrantBudget, USD: *body.USD})
	})
}

// Cancel stops a job.
func Cancel(c Call) error {
	return c.change(&struct{}{}, func() error { return c.door.Cancel(c.r.Context(), c.id()) })
}

// Retry queues a job that goes on from a stopped one.
func Retry(c Call) error {
	var body words
	if err := c.decode(&body); err != nil {
		return err
	}
	next, err := c.door.Retry(c.r.Context(), c.id(), body.Text)
	if err != nil {
		return err
	}
	return c.show(http.StatusCreated, next)
}

// change reads the body, acts, and replies with the job as it then stands.
func (c Call) change(body any, act func() error) error {
	if err := c.decode(body); err != nil {
		return err
	}
	if err := act(); err != nil {
		return err
	}
	return c.show(http.StatusOK, c.id())
}

func (c Call) show(status int, id string) error {
	detail, err := c.door.Describe(c.r.Context(), id)
	if err != nil {
		return err
	}
	if status == http.StatusCreated {
		c.w.Header().Set("Location", "/api/v1/jobs/"+id)
	}
	return c.reply(status, detail)
}
