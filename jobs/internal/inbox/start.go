package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// start begins a job for the sender, who has been authorised. Record is the thread as last read, or nil. With no
// kind, one is inferred.
func (h *handler) start(ctx context.Context, issue github.Issue, record *job.Record, kind job.Kind, parsed intake.Command) error {
	h.Place.Pull = issue.IsPull
	if !issue.Open {
		return job.Notice{Topic: job.AboutClosed}
	}
	if issue.IsPull && kind.Spec().Reproduces {
		return job.Notice{Topic: job.AboutHint, Subject: "A bug is reproduced on the mainline, so ask for that on its issue."}
	}
	if record != nil && record.Thread.TargetAt(h.Place) >= 0 {
		return h.startOnOwnPull(ctx, kind, parsed)
	}
	if err := h.readProfileLabel(issue); err != nil {
		return err
	}
	kind, err := h.settleKind(ctx, issue, kind, parsed.Text)
	if err != nil {
		return err
	}
	ofSender := slices.Clone(h.leftOut)
	instruction, inputs := parsed.Whole(), []job.Input{{Kind: job.InputRequest, By: h.Sender.Login}}
	if kind.Answers() && instruction != "" {
		inputs = append(inputs, job.Input{Kind: job.InputQuestion, By: h.Sender.Login, Text: instruction})
		instruction = ""
	}
	request, err := h.readRequest(ctx, issue, instruction)
	if err != nil {
		return err
	}
	if kind.Spec().ChecksOnly {
		h.leftOut = ofSender // no agent reads the request
	}
	others, err := h.otherRepositories(ctx, kind, request.Repositories)
	if err != nil {
		return err
	}
	// A tracker with no pull requests of its own can still ask for changes elsewhere.
	if kind.Changes() && h.Place.Repo.PullsOff && len(others) == 0 {
		return job.Notice{Topic: job.AboutPullsOff, Subject: h.Place.Repo.String()}
	}
	return h.accept(ctx, command.ToSubmit, func(record *job.Record) error {
		if record.Live() {
			return job.Notice{Topic: job.AboutBusy}
		}
		record.Thread.NoteOutsiders(record.Thread.Steerers()...)
		record.Shelve()
		// The request is read afresh, and so is its choice: a label may have been taken off.
		record.Thread.Request = request
		record.Thread.Profile = ""
		for _, repo := range others {
			record.Thread.AddTarget(repo)
		}
		h.noteImages(record, inputs[len(inputs)-1].Text)
		err := h.order(record, kind, inputs...)
		if thread := record.Thread; thread.Conversation == "" && len(thread.Changes) == 0 && thread.Shelved == nil {
			thread.Questions = nil
			thread.FollowUps = nil // they belong to work that was abandoned
		}
		return err
	})
}

// startOnOwnPull begins a further round on one of Errand's pull requests, where the request is already known.
func (h *handler) startOnOwnPull(ctx context.Context, kind job.Kind, parsed intake.Command) error {
	if kind == "" && !h.planFirst && intake.AsksReview(parsed.Text) {
		kind = job.Review
	}
	instruction := parsed.Whole()
	return h.accept(ctx, command.ToSubmit, func(record *job.Record) error {
		if record.Live() {
			return job.Notice{Topic: job.AboutBusy}
		}
		kind = cmp.Or(kind, record.Thread.Kind)
		if instruction == "" && kind.Changes() {
			return job.Notice{Topic: job.AboutHelp}
		}
		h.noteImages(record, instruction)
		return h.order(record, kind, job.Input{Kind: job.InputInstruction, By: h.Sender.Login, Text: instruction})
	})
}

func (h *handler) order(record *job.Record, kind job.Kind, inputs ...job.Input) error {
	if err := h.sender().ChooseProfile(record.Thread, h.profile); err != nil {
		return err
	}
	if h.Kind == job.Labelled {
		record.Thread.Labelled = h.At
	}
	order := job.Order{Kind: kind, Cause: job.ByPerson, Requester: h.Sender.Login, Place: h.Place, PlanFirst: h.planFirst}
	if !kind.Spec().ChecksOnly {
		order.Inputs = slices.DeleteFunc(inputs, func(in job.Input) bool { return in.Kind == job.InputInstruction && in.Text == "" })
	}
	return record.Start(order)
}

// settleKind infers the kind of job where none was named, and refuses one that cannot be done at this place.
func (h *handler) settleKind(ctx context.Context, issue github.Issue, kind job.Kind, instruction string) (job.Kind, error) {
	switch {
	case kind != "":
	case !h.planFirst && (intake.AsksReview(instruction) || issue.IsPull && instruction == ""):
		kind = job.Review
	default:
		kind = intake.InferFromIssue(instruction, issue.Title, issue.Type, issue.Labels)
	}
	if !issue.IsPull && kind.Spec().NeedsPull {
		return "", job.Notice{Topic: job.AboutNeedsPull, Subject: string(kind)}
	}
	if issue.IsPull && kind.Changes() {
		pull, err := h.repo.Pull(ctx, issue.Number)
		if err != nil {
			return "", err
		}
		if pull.Fork {
			return "", job.Notice{Topic: job.AboutFork}
		}
	}
	return kind, nil
}

// otherRepositories looks up the repositories that a request for a change names beside its own. The sender must be able
// to write to each, and all must be as public or as private as the request: an agent that has read one can
// quote it in any.
func (h *handler) otherRepositories(ctx context.Context, kind job.Kind, names []string) (others []job.Repo, _ error) {
	for _, name := range names {
		if !kind.Changes() || strings.EqualFold(name, h.Place.Repo.String()) {
			continue
		}
		owner, short, _ := strings.Cut(name, "/")
		// One answer for all three causes, so that it does not reveal a private repository.
		unavailable := job.Notice{Topic: job.AboutRepository, Subject: name}
		info, err := h.GitHub.FindRepo(ctx, owner, short)
		if errors.Is(err, github.ErrUninstalled) || github.IsGone(err) {
			return nil, unavailable
		} else if err != nil {
			return nil, err
		}
		if err := h.sender().May(ctx, command.ToSubmit, info.Repo()); command.Refused(err, command.Forbidden) {
			return nil, unavailable
		} else if err != nil {
			return nil, err
		}
		if info.Private != h.Place.Repo.Private {
			return nil, job.Notice{Topic: job.AboutVisibility}
		}
		if info.PullsOff {
			return nil, job.Notice{Topic: job.AboutPullsOff, Subject: name}
		}
		if !slices.Contains(others, info.Repo()) {
			others = append(others, info.Repo())
		}
	}
	return others, nil
}
