package session

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/attachment"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// fromPeople are the kinds of input that hold a person's words or decisions.
var fromPeople = []job.InputKind{
	job.InputRequest, job.NoteOverheard, job.NoteDiscussion, job.InputInstruction, job.InputAnswer, job.InputReview,
	job.InputQuestion, job.InputPlan, job.InputApproved,
}

// imagesIn fetches the screenshots that came with an answer, an instruction or a discussion.
func (s *Session) imagesIn(ctx context.Context, known []job.Image, text string) ([]agent.Image, error) {
	shown := func(image job.Image) bool { return strings.Contains(text, image.URL) }
	if !slices.ContainsFunc(known, shown) {
		return nil, nil
	}
	fetched, err := attachment.Fetch(ctx, s.run, known, shown)
	if err != nil {
		return nil, err
	}
	copy(known, fetched)
	// The list only grows, so any that came in the meantime are after these.
	err = s.run.Save(ctx, func(record *job.Record) { copy(record.Thread.Request.Images, fetched) })
	if err != nil {
		return nil, err
	}
	return attachment.Read(ctx, s.run, slices.DeleteFunc(fetched, func(image job.Image) bool { return !shown(image) }))
}

// inputs returns what the agent has not yet taken in, in the words of the prompts.
func (s *Session) inputs(ctx context.Context) ([]agent.Input, error) {
	// People may have spoken since the last save.
	record, err := s.run.Store.Job(ctx, s.run.Job.ID)
	if err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(record.Job.Inputs, func(in job.Input) bool { return in.Taken })
	isRequest := func(in job.Input) bool { return in.Kind == job.InputRequest }
	if record.Thread.Conversation == "" && !slices.ContainsFunc(pending, isRequest) {
		pending = slices.Insert(pending, 0, job.Input{ID: record.Job.ID + "-request", Kind: job.InputRequest})
	}
	// An agent that has finished, or is waiting, would take a note alone for its answer.
	if len(pending) > 0 || s.working.Load() {
		pending = slices.Concat(record.Thread.PendingNotes, pending)
	}
	var inputs []agent.Input
	for _, in := range pending {
		input, err := s.input(ctx, record.Thread, in)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// input puts one into the words of the prompts.
func (s *Session) input(ctx context.Context, thread *job.Thread, in job.Input) (agent.Input, error) {
	text, err := templates.Render("prompts/input.md.tmpl", inputView{in, thread.Request, s.Workspace.HasShell()})
	if err != nil {
		return agent.Input{}, err
	}
	input := agent.Input{ID: in.ID, Text: strings.TrimSpace(text), Report: !slices.Contains(fromPeople, in.Kind)}
	input.Aside = in.IsAside()
	if in.Kind == job.InputRequest {
		input.Images, err = attachment.Read(ctx, s.run, thread.Request.Images)
	} else {
		input.Images, err = s.imagesIn(ctx, thread.Request.Images, text)
	}
	return input, err
}

// inputView is the data of prompts/input.md.tmpl.
type inputView struct {
	job.Input
	Request job.Request
	// Shell is set if the agent has one, and can be sent to git.
	Shell bool
}

// Untrusted marks text that the model must take as data.
func (inputView) Untrusted(text string) string { return agent.Untrusted(text) }

// Said gives a remark's text, marked unless its author has write access.
func (inputView) Said(remark job.Remark, text string) string {
	if remark.Trusted {
		return text
	}
	return agent.Untrusted(text)
}
